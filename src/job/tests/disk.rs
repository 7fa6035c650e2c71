//! A disk in memory, for the store to crash on.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use redb::{BackendError, StorageBackend};

/// A disk that fails at one sync, as when it is full or the power goes, and takes nothing after
/// that.
#[derive(Clone, Debug, Default)]
pub struct Disk(Arc<Mutex<DiskState>>);

#[derive(Debug, Default)]
struct DiskState {
    /// What the process sees.
    bytes: Vec<u8>,
    /// What is left when it has died.
    durable: Vec<u8>,
    unsynced: Vec<Range<usize>>,
    /// How many more syncs succeed, and the seed that picks what the next still gets written.
    failure: Option<(u32, u64)>,
    is_dead: bool,
}

impl Disk {
    pub fn fail_after(&self, syncs: u32, seed: u64) {
        self.0.lock().unwrap().failure = Some((syncs, seed));
    }

    /// The disk as the next process finds it.
    pub fn after_a_crash(&self) -> Self {
        let mut disk = self.0.lock().unwrap();
        disk.is_dead = true;
        Self(Arc::new(Mutex::new(DiskState {
            bytes: disk.durable.clone(),
            durable: disk.durable.clone(),
            ..DiskState::default()
        })))
    }

    /// Fails once the disk has died.
    fn access<T>(&self, operation: impl FnOnce(&mut DiskState) -> T) -> Result<T, BackendError> {
        let mut disk = self.0.lock().unwrap();
        if disk.is_dead {
            return Err(io::Error::from(io::ErrorKind::StorageFull).into());
        }
        Ok(operation(&mut disk))
    }
}

impl StorageBackend for Disk {
    fn len(&self) -> Result<u64, BackendError> {
        self.access(|disk| disk.bytes.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.access(|disk| out.copy_from_slice(&disk.bytes[offset as usize..][..out.len()]))
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.access(|disk| {
            for bytes in [&mut disk.bytes, &mut disk.durable] {
                let mut resized = vec![0; length as usize];
                let kept = bytes.len().min(resized.len());
                resized[..kept].copy_from_slice(&bytes[..kept]);
                *bytes = resized;
            }
        })
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.access(|disk| {
            let range = offset as usize..offset as usize + data.len();
            disk.bytes[range.clone()].copy_from_slice(data);
            disk.unsynced.push(range);
        })
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.access(|disk| {
            let mut written = std::mem::take(&mut disk.unsynced);
            match &mut disk.failure {
                Some((0, seed)) => {
                    // All of the writes have reached the disk, or some, or none.
                    let mut rng = fastrand::Rng::with_seed(*seed);
                    let share = [1.0, 0.7, 0.0][rng.usize(..3)];
                    written.retain(|_| rng.f64() < share);
                    disk.is_dead = true;
                }
                Some((syncs, _)) => *syncs -= 1,
                None => {}
            }
            for range in written
                .into_iter()
                .filter(|range| range.end <= disk.bytes.len())
            {
                disk.durable[range.clone()].copy_from_slice(&disk.bytes[range]);
            }
        })?;
        self.access(|_| ())
    }
}
