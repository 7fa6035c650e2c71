//! Tests of the public API, in one binary.

mod agent;
#[cfg(feature = "job")]
mod job;
#[cfg(feature = "providers")]
mod live;
mod overlap;
#[cfg(feature = "providers")]
mod providers;
mod repair;
#[cfg(feature = "providers")]
mod server;
#[cfg(feature = "providers")]
mod soak;
mod source;
mod zoo;

use serde_json::Value;

/// Whether `after` holds all that `before` did.
fn grows(before: &Value, after: &Value) -> bool {
    match (before, after) {
        (Value::Object(before), Value::Object(after)) => before
            .iter()
            .all(|(key, was)| after.get(key).is_some_and(|is| grows(was, is))),
        (Value::Array(before), Value::Array(after)) => {
            before.len() <= after.len() && before.iter().zip(after).all(|(was, is)| grows(was, is))
        }
        (Value::String(before), Value::String(after)) => after.starts_with(before.as_str()),
        _ => before == after,
    }
}
