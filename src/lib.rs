//! Typed, validated answers from language models.

mod json;
pub mod model;
mod schema;

pub use async_trait::async_trait;
pub use json::{Change, PartialParser, Path, Repair, RepairKind, Segment, parse_partial};
pub use schema::{Dialect, Parsed, Parsing, Problem, Problems, Schema, SchemaError, WireSchema};
