//! Tests of the public API, in one binary.

#[cfg(feature = "providers")]
mod providers;
#[cfg(feature = "providers")]
mod server;
mod zoo;
