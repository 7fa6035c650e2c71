//! Typed, validated answers from language models.

pub mod model;
mod schema;

pub use async_trait::async_trait;
pub use schema::{Dialect, WireSchema};
