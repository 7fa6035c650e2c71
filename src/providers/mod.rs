//! Models that are reached over HTTP.
//!
//! [`model`](crate::model()) makes a [`Provider`] from a string and the environment, and
//! [`Provider::builder`] makes one by hand. Either way it starts from a [`Preset`], which says
//! which [`Api`] a vendor speaks and how it differs from the others.
//!
#![doc = include_str!("../manual_links.md")]
#![doc = include_str!("../../docs/vendors.md")]

mod api;
mod attempt;
mod backend;
#[cfg(feature = "job")]
pub(crate) mod batch;
mod builder;
mod cloud;
mod cost;
mod credentials;
mod environment;
mod failure;
mod http;
mod ollama;
mod preset;
mod provider;
mod quirks;
mod response;
mod routes;
pub(crate) mod spec;
mod urls;
mod vendors;
mod wire;

pub use api::{Api, Auth};
pub use builder::ProviderBuilder;
pub use credentials::{Credential, Freshness};
pub use preset::Preset;
pub use provider::Provider;
pub use quirks::{CallIds, Quirks, ReasoningEcho, ReasoningSwitch, StrictTools};

pub use crate::model::Prices;
use crate::model::{ErrorKind, ModelError};

fn misconfigured(message: impl Into<String>) -> ModelError {
    ModelError::new(ErrorKind::Config, message)
}
