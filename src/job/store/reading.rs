//! Reading a store.

use std::ops::Bound;

use redb::{Database, ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable};

use super::{
    BATCHES, BLOCKS, Batch, DAMAGED, FINISHED, Fallible, MEMBERS, SENT, Stored, TOTALS, Totals,
    UNFINISHED, Unfinished,
};
use crate::job::JobError;

/// The store as it was at one moment.
pub struct Snapshot {
    transaction: ReadTransaction,
    finished: ReadOnlyTable<&'static str, (u32, u16)>,
    blocks: ReadOnlyTable<u32, &'static [u8]>,
    unfinished: ReadOnlyTable<&'static str, &'static [u8]>,
    sent: ReadOnlyTable<&'static str, &'static str>,
}

impl Snapshot {
    pub(super) fn new(database: &Database) -> Fallible<Self> {
        let transaction = database.begin_read()?;
        Ok(Self {
            finished: transaction.open_table(FINISHED)?,
            blocks: transaction.open_table(BLOCKS)?,
            unfinished: transaction.open_table(UNFINISHED)?,
            sent: transaction.open_table(SENT)?,
            transaction,
        })
    }

    pub fn row(&self, id: &str) -> Result<Option<Stored>, JobError> {
        if let Some(place) = self.finished.get(id).map_err(JobError::store)? {
            let row = self.finished_at(place.value()).map_err(JobError::Store)?;
            return Ok(Some(row));
        }
        Ok(self.unfinished(id)?.map(Stored::Unfinished))
    }

    pub fn unfinished(&self, id: &str) -> Result<Option<Unfinished>, JobError> {
        read(|| match self.unfinished.get(id)? {
            Some(bytes) => Ok(Some(postcard::from_bytes(bytes.value())?)),
            None => Ok(None),
        })
    }

    /// The mark of the batch that the row's request is in.
    pub fn batch_of(&self, id: &str) -> Result<Option<String>, JobError> {
        read(|| Ok(self.sent.get(id)?.map(|mark| mark.value().to_owned())))
    }

    /// The next ids of unfinished rows, in their order.
    pub fn unfinished_ids(
        &self,
        after: Option<&str>,
        count: usize,
    ) -> Result<Vec<String>, JobError> {
        read(|| {
            let start = after.map_or(Bound::Unbounded, Bound::Excluded);
            let rows = self.unfinished.range((start, Bound::Unbounded))?;
            let mut ids = Vec::new();
            for row in rows.take(count) {
                let (id, _) = row?;
                ids.push(id.value().to_owned());
            }
            Ok(ids)
        })
    }

    pub fn batches(&self) -> Result<Vec<Batch>, JobError> {
        read(|| {
            let mut batches = Vec::new();
            for entry in self.transaction.open_table(BATCHES)?.iter()? {
                let (_, bytes) = entry?;
                batches.push(postcard::from_bytes(bytes.value())?);
            }
            Ok(batches)
        })
    }

    /// The ids of the batch's rows, in the order of their requests.
    pub fn members(&self, mark: &str) -> Result<Vec<String>, JobError> {
        read(|| {
            let members = self.transaction.open_table(MEMBERS)?.get_owned(mark)?;
            Ok(postcard::from_bytes(members.ok_or(DAMAGED)?.value())?)
        })
    }

    pub fn totals(&self) -> Result<Totals, JobError> {
        read(|| match self.transaction.open_table(TOTALS)?.get(())? {
            Some(bytes) => Ok(postcard::from_bytes(bytes.value())?),
            None => Ok(Totals::default()),
        })
    }

    /// Every row with its id: the finished, and then the others.
    pub fn into_rows(
        self,
    ) -> Result<impl Iterator<Item = Result<(String, Stored), JobError>>, JobError> {
        let finished = self.finished.range_owned(..).map_err(JobError::store)?;
        let unfinished = self.unfinished.range_owned(..).map_err(JobError::store)?;
        let finished = finished.map(move |entry| {
            read(|| {
                let (id, place) = entry?;
                Ok((id.value().to_owned(), self.finished_at(place.value())?))
            })
        });
        let unfinished = unfinished.map(|entry| {
            read(|| {
                let (id, bytes) = entry?;
                let row = postcard::from_bytes(bytes.value())?;
                Ok((id.value().to_owned(), Stored::Unfinished(row)))
            })
        });
        Ok(finished.chain(unfinished))
    }

    fn finished_at(&self, (number, offset): (u32, u16)) -> Fallible<Stored> {
        let block = self.blocks.get(number)?.ok_or(DAMAGED)?;
        let bytes = block.value().get(usize::from(offset)..).ok_or(DAMAGED)?;
        let (row, _later_rows) = postcard::take_from_bytes(bytes)?;
        Ok(Stored::Finished(row))
    }
}

/// Lets `?` be used on the several error types of redb and postcard.
fn read<T>(read: impl FnOnce() -> Fallible<T>) -> Result<T, JobError> {
    read().map_err(JobError::Store)
}
