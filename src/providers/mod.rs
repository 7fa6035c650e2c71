//! Models that are reached over HTTP.
//!
//! [`model`](crate::model()) makes a [`Provider`] from a string and the environment, and
//! [`Provider::builder`] makes one by hand. Either way it starts from a [`Preset`], which says which
//! [`Api`] a vendor speaks and how it differs from the others.
//!
#![doc = include_str!("../../docs/vendors.md")]

mod builder;
mod cost;
mod exchange;
mod failure;
mod http;
mod preset;
mod provider;
pub(crate) mod spec;
mod vendors;
mod wire;

pub use builder::ProviderBuilder;
pub use cost::Prices;
pub use preset::{Api, Auth, CallIds, Preset, Quirks, StrictTools};
pub use provider::Provider;

use crate::model::{ErrorKind, ModelError};

fn misconfigured(message: impl Into<String>) -> ModelError {
    ModelError::new(ErrorKind::Config, message)
}
