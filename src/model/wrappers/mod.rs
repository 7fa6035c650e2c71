//! Models that add one behaviour to another model.

mod concurrency;

pub use concurrency::ConcurrencyLimit;
