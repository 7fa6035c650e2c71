//! The ids of a run's inputs, of which there may be many millions.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

/// Each id is kept as a 128-bit hash, however long it is.
#[derive(Default)]
pub(super) struct IdSet {
    hasher: RandomState,
    hashes: HashSet<[u64; 2]>,
}

impl IdSet {
    /// Returns whether the id is new.
    pub fn insert(&mut self, id: &str) -> bool {
        self.hashes.insert(self.hash(id))
    }

    pub fn contains(&self, id: &str) -> bool {
        self.hashes.contains(&self.hash(id))
    }

    fn hash(&self, id: &str) -> [u64; 2] {
        [0_u8, 1].map(|half| self.hasher.hash_one((half, id)))
    }
}
