//! A shape, and the forms in which vendors are sent it.

mod dialect;
mod wire;

pub use dialect::Dialect;
pub use wire::WireSchema;
