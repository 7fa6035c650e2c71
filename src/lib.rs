//! Typed, validated answers from language models.

pub mod model;
#[cfg(feature = "providers")]
pub mod providers;
mod schema;

pub use async_trait::async_trait;
#[cfg(feature = "providers")]
pub use providers::spec::{model, model_from_env};
pub use schema::{Dialect, WireSchema};
