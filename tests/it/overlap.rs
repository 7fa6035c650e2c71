//! For the tests of limits on concurrency.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

/// Counts how many tasks sleep at once. Clones share the count.
#[derive(Clone, Default)]
pub struct Overlap {
    now: Arc<AtomicUsize>,
    most: Arc<AtomicUsize>,
}

impl Overlap {
    pub async fn sleep(&self, duration: Duration) {
        let sleeping = self.now.fetch_add(1, SeqCst) + 1;
        self.most.fetch_max(sleeping, SeqCst);
        tokio::time::sleep(duration).await;
        self.now.fetch_sub(1, SeqCst);
    }

    pub fn most(&self) -> usize {
        self.most.load(SeqCst)
    }
}
