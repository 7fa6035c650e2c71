//! Models that add one behaviour to another model.

mod concurrency;
#[cfg(any(feature = "providers", feature = "quotas"))]
mod estimate;
mod priced;
#[cfg(feature = "quotas")]
mod quota;
#[cfg(feature = "limits")]
mod rate_limit;
#[cfg(feature = "limits")]
mod retrying;
#[cfg(feature = "limits")]
mod slowdown;

pub use concurrency::ConcurrencyLimit;
#[cfg(feature = "providers")]
pub(crate) use estimate::estimated_input_tokens;
pub use priced::{Priced, Prices};
#[cfg(feature = "limits")]
pub use {rate_limit::RateLimit, retrying::Retrying};
