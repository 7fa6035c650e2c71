//! The errors of a connection, as opposed to those that a vendor reports.

use crate::model::{ErrorKind, ModelError};

pub(super) const BROKEN_OFF: &str = "the response broke off before the reply was whole";

pub fn broken_off() -> ModelError {
    ModelError::new(ErrorKind::Connection, BROKEN_OFF)
}

pub fn not_text() -> ModelError {
    ModelError::new(ErrorKind::BadResponse, "the response is not UTF-8")
}

pub(super) fn too_large(limit: usize) -> ModelError {
    let message = format!("the response is larger than the limit of {limit} bytes");
    ModelError::new(ErrorKind::BadResponse, message)
}

pub(super) fn no_response(server: &str, cause: reqwest::Error) -> ModelError {
    let message = if cause.is_connect() {
        format!("cannot connect to {server}; check that the server is up, and its address")
    } else {
        format!("no response from {server}")
    };
    transport_error(&message, cause)
}

/// The URL is left out, since its path or query may hold a secret.
pub(super) fn transport_error(message: &str, cause: reqwest::Error) -> ModelError {
    let kind = if cause.is_timeout() {
        ErrorKind::Timeout
    } else {
        ErrorKind::Connection
    };
    ModelError::new(kind, message).with_source(cause.without_url())
}
