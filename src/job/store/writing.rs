//! Changing a store.

use redb::{Database, ReadableTable, Table, WriteTransaction};

use super::{
    BATCHES, BLOCK_ROWS, BLOCKS, Batch, FINISHED, FORMAT, Fallible, Finished, MEMBERS, SENT,
    TOTALS, Totals, UNFINISHED, Unfinished, VERSION,
};

/// With redb's own few bytes, a full block takes four pages.
const BLOCK_BYTES: usize = 4 * 4096 - 64;

/// A change to a row also takes it out of any batch.
pub enum StoreChange {
    PutFinished(String, Finished),
    PutUnfinished(String, Unfinished),
    /// A new batch, and the ids of its rows.
    AddBatch(Batch, Vec<String>),
    UpdateBatch(Batch),
    /// Rows that are still in the batch with this mark are due again.
    RemoveBatch(String),
    SetTotals(Totals),
}

pub(super) fn create_tables(database: &Database) -> Fallible<()> {
    let transaction = database.begin_write()?;
    transaction.open_table(FORMAT)?.insert((), VERSION)?;
    Tables::open(&transaction)?;
    Ok(transaction.commit()?)
}

pub(super) fn commit(database: &Database, changes: Vec<StoreChange>) -> Fallible<()> {
    let transaction = database.begin_write()?;
    let mut tables = Tables::open(&transaction)?;
    let mut finished = Vec::new();
    for change in changes {
        match change {
            StoreChange::PutFinished(id, row) => {
                tables.remove_row(&id)?;
                finished.push((id, row));
            }
            StoreChange::PutUnfinished(id, row) => {
                tables.remove_row(&id)?;
                let bytes = postcard::to_vec(&row)?;
                tables.unfinished.insert(&*id, &*bytes)?;
            }
            StoreChange::AddBatch(batch, ids) => tables.add_batch(&batch, &ids)?,
            StoreChange::UpdateBatch(batch) => tables.put_batch(&batch)?,
            StoreChange::RemoveBatch(mark) => tables.remove_batch(&mark)?,
            StoreChange::SetTotals(totals) => {
                tables.totals.insert((), &*postcard::to_vec(&totals)?)?;
            }
        }
    }
    // Added together, so that each block is written once.
    tables.add_finished(&finished)?;
    drop(tables);
    Ok(transaction.commit()?)
}

struct Tables<'t> {
    totals: Table<'t, (), &'static [u8]>,
    finished: Table<'t, &'static str, (u32, u16)>,
    blocks: Table<'t, u32, &'static [u8]>,
    block_rows: Table<'t, u32, u32>,
    unfinished: Table<'t, &'static str, &'static [u8]>,
    sent: Table<'t, &'static str, &'static str>,
    batches: Table<'t, &'static str, &'static [u8]>,
    members: Table<'t, &'static str, &'static [u8]>,
}

/// Finished rows, end to end.
#[derive(Default)]
struct Block {
    number: u32,
    rows: u32,
    bytes: Vec<u8>,
}

impl<'t> Tables<'t> {
    fn open(transaction: &'t WriteTransaction) -> Fallible<Self> {
        Ok(Self {
            totals: transaction.open_table(TOTALS)?,
            finished: transaction.open_table(FINISHED)?,
            blocks: transaction.open_table(BLOCKS)?,
            block_rows: transaction.open_table(BLOCK_ROWS)?,
            unfinished: transaction.open_table(UNFINISHED)?,
            sent: transaction.open_table(SENT)?,
            batches: transaction.open_table(BATCHES)?,
            members: transaction.open_table(MEMBERS)?,
        })
    }

    fn remove_row(&mut self, id: &str) -> Fallible<()> {
        self.unfinished.remove(id)?;
        self.sent.remove(id)?;
        let Some((number, _)) = self.finished.remove(id)?.map(|place| place.value()) else {
            return Ok(());
        };
        // Other rows have offsets into the block, so it is freed only as a whole.
        let rows = self.rows_in(number)?;
        if rows > 1 {
            self.block_rows.insert(number, rows - 1)?;
        } else {
            self.block_rows.remove(number)?;
            self.blocks.remove(number)?;
        }
        Ok(())
    }

    fn add_finished(&mut self, rows: &[(String, Finished)]) -> Fallible<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let mut block = self.last_block()?;
        for (id, row) in rows {
            let bytes = postcard::to_vec(row)?;
            if block.rows > 0 && block.bytes.len() + bytes.len() > BLOCK_BYTES {
                self.put_block(&block)?;
                block = Block {
                    number: block.number.checked_add(1).ok_or("the store is full")?,
                    ..Block::default()
                };
            }
            let offset = u16::try_from(block.bytes.len())?;
            self.finished.insert(&**id, (block.number, offset))?;
            block.bytes.extend(bytes);
            block.rows += 1;
        }
        self.put_block(&block)
    }

    fn last_block(&self) -> Fallible<Block> {
        let Some((number, bytes)) = self.blocks.last()? else {
            return Ok(Block::default());
        };
        Ok(Block {
            number: number.value(),
            rows: self.rows_in(number.value())?,
            bytes: bytes.value().to_vec(),
        })
    }

    fn rows_in(&self, block: u32) -> Fallible<u32> {
        Ok(self.block_rows.get(block)?.map_or(0, |rows| rows.value()))
    }

    fn put_block(&mut self, block: &Block) -> Fallible<()> {
        self.blocks.insert(block.number, &*block.bytes)?;
        self.block_rows.insert(block.number, block.rows)?;
        Ok(())
    }

    fn add_batch(&mut self, batch: &Batch, ids: &[String]) -> Fallible<()> {
        for id in ids {
            self.sent.insert(&**id, &*batch.mark)?;
        }
        self.members
            .insert(&*batch.mark, &*postcard::to_vec(ids)?)?;
        self.put_batch(batch)
    }

    fn put_batch(&mut self, batch: &Batch) -> Fallible<()> {
        self.batches
            .insert(&*batch.mark, &*postcard::to_vec(batch)?)?;
        Ok(())
    }

    fn remove_batch(&mut self, mark: &str) -> Fallible<()> {
        self.batches.remove(mark)?;
        let Some(members) = self.members.remove(mark)? else {
            return Ok(());
        };
        for id in postcard::from_bytes::<Vec<&str>>(members.value())? {
            if self.sent.get(id)?.is_some_and(|sent| sent.value() == mark) {
                self.sent.remove(id)?;
            }
        }
        Ok(())
    }
}
