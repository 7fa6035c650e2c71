//! A job's store: one redb file, which is changed only by whole, durable transactions.

mod reading;
mod records;
mod writing;

use std::error::Error;
use std::io;
use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock};

use redb::backends::FileBackend;
use redb::{
    Builder, CompactionError, CompactionMode, Database, DatabaseError, ReadableDatabase,
    ReadableTable, StorageError, TableDefinition,
};
use tempfile::NamedTempFile;
use tokio::sync::Mutex;

pub(super) use self::reading::Snapshot;
pub(super) use self::records::{Batch, Failed, Fingerprint, Finished, Stored, Totals, Unfinished};
pub(super) use self::writing::StoreChange;
use super::JobError;

const VERSION: u32 = 1;

const DAMAGED: &str = "the file is damaged";
const CLOSED: &str = "the store is closed";

/// redb's own default is a gigabyte.
const CACHE_BYTES: usize = 32 << 20;

const FORMAT: TableDefinition<(), u32> = TableDefinition::new("formwork_job");
const TOTALS: TableDefinition<(), &[u8]> = TableDefinition::new("totals");
/// For each row with a value, the number of its block and its offset in that.
const FINISHED: TableDefinition<&str, (u32, u16)> = TableDefinition::new("finished");
/// Finished rows end to end. In a table of their own they would leave its pages half empty.
const BLOCKS: TableDefinition<u32, &[u8]> = TableDefinition::new("blocks");
/// How many rows of each block have not been replaced since.
const BLOCK_ROWS: TableDefinition<u32, u32> = TableDefinition::new("block_rows");
const UNFINISHED: TableDefinition<&str, &[u8]> = TableDefinition::new("unfinished");
/// For each row whose request is in a batch, the mark of that.
const SENT: TableDefinition<&str, &str> = TableDefinition::new("sent");
const BATCHES: TableDefinition<&str, &[u8]> = TableDefinition::new("batches");
/// For each batch, the ids of its rows, in the order of their requests.
const MEMBERS: TableDefinition<&str, &[u8]> = TableDefinition::new("members");

type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

pub(super) struct Store {
    /// Only compacting and closing need it alone. It is `None` once the store is dropped.
    database: Arc<RwLock<Option<Database>>>,
    /// Held by a write, which goes on even if the run that began it is dropped.
    writing: Arc<Mutex<()>>,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self, JobError> {
        if !path.exists() {
            create(path).map_err(JobError::Store)?;
        }
        match builder().create(path) {
            Ok(database) => Self::new(database),
            Err(DatabaseError::DatabaseAlreadyOpen) => Err(JobError::InUse),
            Err(DatabaseError::Storage(StorageError::Io(error)))
                if error.kind() == io::ErrorKind::InvalidData =>
            {
                Err(JobError::store("it is some other kind of file"))
            }
            Err(DatabaseError::Storage(StorageError::Corrupted(_))) => {
                Err(JobError::store(DAMAGED))
            }
            Err(error) => Err(JobError::store(error)),
        }
    }

    pub fn new(database: Database) -> Result<Self, JobError> {
        check_format(&database).map_err(JobError::Store)?;
        Ok(Self {
            database: Arc::new(RwLock::new(Some(database))),
            writing: Arc::default(),
        })
    }

    /// The store as it is now. Pages are not reused while a snapshot lives, so drop it soon.
    pub fn read(&self) -> Result<Snapshot, JobError> {
        let database = self.database.read().unwrap_or_else(PoisonError::into_inner);
        let database = database.as_ref().ok_or(CLOSED).map_err(JobError::store)?;
        Snapshot::new(database).map_err(JobError::Store)
    }

    /// Makes all these changes or none. They are on the disk when it returns.
    pub async fn commit(&self, changes: Vec<StoreChange>) -> Result<(), JobError> {
        self.write(move |database| {
            let database = database.read().unwrap_or_else(PoisonError::into_inner);
            writing::commit(database.as_ref().ok_or(CLOSED)?, changes)
        })
        .await
    }

    /// Gives back the room that inputs and states took.
    pub async fn compact(&self) -> Result<(), JobError> {
        self.write(|database| {
            let mut database = database.write().unwrap_or_else(PoisonError::into_inner);
            match database
                .as_mut()
                .ok_or(CLOSED)?
                .compact(CompactionMode::Balanced)
            {
                // Someone is reading results.
                Ok(_) | Err(CompactionError::TransactionInProgress) => Ok(()),
                Err(error) => Err(error.into()),
            }
        })
        .await
    }

    /// Waits for a write that a dropped run has begun.
    pub async fn wait_for_writes(&self) {
        drop(self.writing.lock().await);
    }

    async fn write(
        &self,
        write: impl FnOnce(&RwLock<Option<Database>>) -> Fallible<()> + Send + 'static,
    ) -> Result<(), JobError> {
        let writing = self.writing.clone().lock_owned().await;
        let database = self.database.clone();
        let task = tokio::task::spawn_blocking(move || {
            let _writing = writing;
            write(&database)
        });
        task.await
            .map_err(JobError::store)?
            .map_err(JobError::Store)
    }
}

impl Drop for Store {
    /// Waits for a write that a dropped run has begun, so that the file can be opened again at
    /// once.
    fn drop(&mut self) {
        let mut database = self
            .database
            .write()
            .unwrap_or_else(PoisonError::into_inner);
        *database = None;
    }
}

pub(super) fn builder() -> Builder {
    let mut builder = Database::builder();
    builder.set_cache_size(CACHE_BYTES);
    builder
}

/// A store gets its name only when it is whole, since redb cannot open one that it half made.
///
/// It keeps the permissions of a temporary file, so only its owner can read it.
fn create(path: &Path) -> Fallible<()> {
    let folder = match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    };
    std::fs::create_dir_all(folder)?;
    let file = NamedTempFile::new_in(folder)?;
    let backend = FileBackend::new(file.reopen()?);
    check_format(&builder().create_with_backend(backend)?)?;
    match file.persist_noclobber(path) {
        Ok(_) => Ok(()),
        // Another process has made the store meanwhile.
        Err(failed) if failed.error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        Err(failed) => Err(failed.error.into()),
    }
}

/// Checks that the database is a store of this version, or makes an empty one into a store.
fn check_format(database: &Database) -> Fallible<()> {
    let transaction = database.begin_read()?;
    if transaction.list_tables()?.next().is_none() {
        return writing::create_tables(database);
    }
    let Ok(format) = transaction.open_table(FORMAT) else {
        return Err("it is some other kind of database".into());
    };
    let version = format.get(())?;
    match version.map(|version| version.value()) {
        Some(VERSION) => Ok(()),
        _ => Err("a later version of formwork wrote it".into()),
    }
}
