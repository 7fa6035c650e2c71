//! An HTTP client for each runtime that calls a model.
//!
//! A pooled connection is driven by the runtime that opened it. A request from another runtime
//! would stall on it for as long as the first is not running, as between two calls of `block_on`.

use std::net::IpAddr;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use reqwest::{Client, Url, redirect, retry};
use tokio::runtime::{self, Handle};
use tokio::sync::oneshot;

use crate::model::ModelError;
use crate::providers::misconfigured;

pub enum Clients {
    /// The user's own, which serves every runtime.
    Own(Client),
    PerRuntime {
        base: Url,
        connect_timeout: Duration,
        slots: Mutex<Vec<RuntimeClient>>,
    },
}

pub struct RuntimeClient {
    client: Client,
    owner: Option<Owner>,
}

/// A runtime, and a channel that closes when it shuts down.
struct Owner {
    id: runtime::Id,
    alive: oneshot::Sender<()>,
}

impl Owner {
    fn new(runtime: &Handle) -> Self {
        let (alive, dropped) = oneshot::channel();
        // This task ends with the runtime or with the model, whichever goes first.
        runtime.spawn(dropped);
        Self {
            id: runtime.id(),
            alive,
        }
    }
}

impl RuntimeClient {
    /// The runtime that the client belongs to, unless it has none or that has shut down.
    fn runtime(&self) -> Option<runtime::Id> {
        let owner = self.owner.as_ref()?;
        if owner.alive.is_closed() {
            return None;
        }
        Some(owner.id)
    }
}

impl Clients {
    /// Builds the first client at once, so that a mistake surfaces before any call.
    pub fn per_runtime(base: &Url, connect_timeout: Duration) -> Result<Self, ModelError> {
        let client = build(base, connect_timeout)?;
        Ok(Self::PerRuntime {
            base: base.clone(),
            connect_timeout,
            slots: Mutex::new(vec![RuntimeClient {
                client,
                owner: None,
            }]),
        })
    }

    /// Any of the clients, for what needs no connection.
    pub fn any(&self) -> Client {
        match self {
            Self::Own(client) => client.clone(),
            Self::PerRuntime { slots, .. } => {
                let slots = slots.lock().unwrap_or_else(PoisonError::into_inner);
                slots[0].client.clone()
            }
        }
    }

    pub fn for_this_runtime(&self) -> Result<Client, ModelError> {
        let Self::PerRuntime {
            base,
            connect_timeout,
            slots,
        } = self
        else {
            return Ok(self.any());
        };
        let runtime = Handle::try_current().map_err(|cause| {
            misconfigured("a model must be called within a Tokio runtime").with_source(cause)
        })?;
        let mut slots = slots.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(slot) = slots
            .iter()
            .find(|slot| slot.runtime() == Some(runtime.id()))
        {
            return Ok(slot.client.clone());
        }
        // Loading certificates is slow, so the client of a runtime that has shut down is taken
        // over.
        let client = match slots.iter().position(|slot| slot.runtime().is_none()) {
            Some(free) => slots.swap_remove(free).client,
            None => build(base, *connect_timeout)?,
        };
        slots.push(RuntimeClient {
            client: client.clone(),
            owner: Some(Owner::new(&runtime)),
        });
        Ok(client)
    }
}

fn build(base: &Url, connect_timeout: Duration) -> Result<Client, ModelError> {
    let mut builder = Client::builder()
        .redirect(redirect::Policy::none())
        .connect_timeout(connect_timeout);
    if base.scheme() == "http" {
        // reqwest copies each request in case HTTP/2 turns it away, but only HTTPS has HTTP/2.
        builder = builder.retry(retry::never());
    }
    if is_loopback(base) {
        // To a proxy, `localhost` is the proxy's own machine.
        builder = builder.no_proxy();
        #[cfg(feature = "rustls")]
        if base.scheme() == "http" {
            // Loading the system's certificates is slow, and fails in a container that has none.
            builder = builder.tls_certs_only([]);
        }
    }
    builder
        .build()
        .map_err(|cause| misconfigured("the HTTP client cannot be set up").with_source(cause))
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}
