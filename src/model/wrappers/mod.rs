//! Models that add one behaviour to another model.

mod concurrency;
mod priced;
#[cfg(feature = "limits")]
mod quota;
#[cfg(feature = "limits")]
mod rate_limit;
#[cfg(feature = "limits")]
mod retrying;
#[cfg(feature = "limits")]
mod slowdown;

pub use concurrency::ConcurrencyLimit;
pub use priced::{Priced, Prices};
#[cfg(feature = "providers")]
pub(crate) use rate_limit::estimated_input_tokens;
#[cfg(feature = "limits")]
pub use {rate_limit::RateLimit, retrying::Retrying};

/// The longest wait that a vendor may ask for. A longer one is the caller's to decide on.
#[cfg(feature = "limits")]
const LONGEST_WAIT: std::time::Duration = std::time::Duration::from_secs(60);
