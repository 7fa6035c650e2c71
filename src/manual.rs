//! The manual, with one topic to a page. The `providers` and `job` modules have their own pages.

// A page links to its neighbours as files. `manual_links.md` comes first and defines the same
// labels, so in rustdoc the links lead to these modules instead. A failing doctest is reported
// under that file's name, so find its page by the module.

#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/types.md")]
pub mod types {}

#[cfg(feature = "evidence")]
#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/evidence.md")]
pub mod evidence {}

#[cfg(feature = "chunking")]
#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/long-documents.md")]
pub mod long_documents {}

#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/tools.md")]
pub mod tools {}

#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/pausing.md")]
pub mod pausing {}

#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/prompts.md")]
pub mod prompts {}

#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/updates.md")]
pub mod updates {}

#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/streaming.md")]
pub mod streaming {}

#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/testing.md")]
pub mod testing {}

#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/errors.md")]
pub mod errors {}

#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/strategies.md")]
pub mod strategies {}

#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/repair.md")]
pub mod repair {}

#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/schemas.md")]
pub mod schemas {}

#[cfg(feature = "providers")]
#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/ollama.md")]
pub mod ollama {}

#[cfg(feature = "providers")]
#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/clouds.md")]
pub mod clouds {}

#[cfg(all(feature = "providers", feature = "quotas"))]
#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/rate-limits.md")]
pub mod rate_limits {}

#[cfg(feature = "quotas")]
#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/custom-models.md")]
pub mod custom_models {}

#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/stored-formats.md")]
pub mod stored_formats {}

#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/evaluation.md")]
pub mod evaluation {}

#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/performance.md")]
pub mod performance {}

#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/comparison.md")]
pub mod comparison {}

#[doc = include_str!("manual_links.md")]
#[doc = include_str!("../docs/architecture.md")]
pub mod architecture {}

#[cfg(all(doctest, feature = "evidence"))]
#[doc = include_str!("../README.md")]
mod readme {}
