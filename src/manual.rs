//! The manual, a topic to a page. Vendors have theirs in the `providers` module.

#[doc = include_str!("../docs/strategies.md")]
pub mod strategies {}

#[doc = include_str!("../docs/tools.md")]
pub mod tools {}

#[doc = include_str!("../docs/pausing.md")]
pub mod pausing {}

#[doc = include_str!("../docs/prompts.md")]
pub mod prompts {}

#[doc = include_str!("../docs/evidence.md")]
pub mod evidence {}

#[doc = include_str!("../docs/updates.md")]
pub mod updates {}

#[doc = include_str!("../docs/repair.md")]
pub mod repair {}

#[doc = include_str!("../docs/schemas.md")]
pub mod schemas {}

#[cfg(feature = "chunking")]
#[doc = include_str!("../docs/long-documents.md")]
pub mod long_documents {}

#[doc = include_str!("../docs/streaming.md")]
pub mod streaming {}

#[doc = include_str!("../docs/testing.md")]
pub mod testing {}

#[cfg(feature = "providers")]
#[doc = include_str!("../docs/ollama.md")]
pub mod ollama {}

#[cfg(feature = "providers")]
#[doc = include_str!("../docs/clouds.md")]
pub mod clouds {}

#[cfg(feature = "providers")]
#[doc = include_str!("../docs/rate-limits.md")]
pub mod rate_limits {}

#[doc = include_str!("../docs/errors.md")]
pub mod errors {}

#[doc = include_str!("../docs/stored-formats.md")]
pub mod stored_formats {}

#[doc = include_str!("../docs/evaluation.md")]
pub mod evaluation {}

#[doc = include_str!("../docs/performance.md")]
pub mod performance {}

#[doc = include_str!("../docs/comparison.md")]
pub mod comparison {}

#[doc = include_str!("../docs/architecture.md")]
pub mod architecture {}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}
