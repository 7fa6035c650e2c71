//! Credentials that rotate.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use formwork::providers::{Credential, Freshness};
use formwork::{Agent, ErrorKind, ResponseFormat, Retry};
use futures_util::future::try_join_all;

use super::*;

/// A cloud that takes only its latest token, and a client's cache of one.
#[derive(Default)]
struct Identity {
    valid: AtomicUsize,
    cached: AtomicUsize,
    refreshes: AtomicUsize,
}

impl Identity {
    fn expire(&self) {
        self.valid.fetch_add(1, SeqCst);
    }

    async fn token(
        self: Arc<Self>,
        freshness: Freshness,
    ) -> Result<Credential, Box<dyn Error + Send + Sync>> {
        if freshness == Freshness::Fresh {
            tokio::task::yield_now().await;
            self.refreshes.fetch_add(1, SeqCst);
            self.cached.store(self.valid.load(SeqCst), SeqCst);
        }
        Ok(Credential::token(format!(
            "token-{}",
            self.cached.load(SeqCst)
        )))
    }
}

async fn cloud(vendor: &str) -> (Server, Provider, Arc<Identity>) {
    let identity = Arc::new(Identity::default());
    let issuer = Arc::clone(&identity);
    let server = Server::answering(move |request| {
        if request.headers["authorization"] == format!("Bearer token-{}", issuer.valid.load(SeqCst))
        {
            says_on_any_api("8")
        } else {
            saying(401, "The token has expired.")
        }
    })
    .await;
    let cache = Arc::clone(&identity);
    let model =
        builder(vendor, &server).credentials(move |freshness| Arc::clone(&cache).token(freshness));
    (server, model.max_retries(0).build().unwrap(), identity)
}

#[tokio::test]
async fn a_token_that_expires_in_the_middle_of_a_run_is_renewed() {
    for vendor in [
        "azure",
        "azure-responses",
        "vertex",
        "vertex-anthropic",
        "bedrock",
        "bedrock-responses",
        "bedrock-anthropic",
    ] {
        let (_server, model, identity) = cloud(vendor).await;
        let issuer = Arc::clone(&identity);
        let run = Agent::new(model)
            .response_format(ResponseFormat::Text)
            .run::<u8>("How many?");
        let run = run.validate(move |context, count| {
            if context.attempt > 1 {
                return Ok(count);
            }
            issuer.expire();
            Err(Retry::new("Count again.").into())
        });
        let answer = run.await.unwrap();
        assert_eq!(answer.attempts, 2, "{vendor}");
        assert_eq!(identity.refreshes.load(SeqCst), 1, "{vendor}");
    }
}

#[tokio::test]
async fn many_refused_calls_share_one_renewal() {
    let (_server, model, identity) = cloud("azure-responses").await;
    identity.expire();
    let request = hello();
    try_join_all((0..50).map(|_| model.chat(&request)))
        .await
        .unwrap();
    assert_eq!(identity.refreshes.load(SeqCst), 1);
}

#[tokio::test]
async fn the_source_is_asked_for_each_attempt_and_renewed_only_once() {
    let busy = saying(503, "Busy.").header("retry-after", "0");
    let server = Server::script([busy, saying(401, "Not key-1."), saying(401, "Nor key-2.")]).await;
    let asked = AtomicUsize::new(0);
    let model = builder("anthropic", &server).credentials(move |_| {
        let key = Credential::key(format!("key-{}\n", asked.fetch_add(1, SeqCst)));
        assert!(!format!("{key:?}").contains("key-"));
        async { Ok(key) }
    });
    let error = model.build().unwrap().chat(&hello()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Auth);
    assert_eq!(error.to_string(), "Nor [redacted]. (HTTP 401)");
    let requests = server.requests();
    let keys: Vec<_> = requests
        .iter()
        .map(|sent| &sent.headers["x-api-key"])
        .collect();
    assert_eq!(keys, ["key-0", "key-1", "key-2"]);
}

#[tokio::test]
async fn a_source_that_fails_or_hangs_ends_the_call() {
    let server = Server::script([says("Hello.")]).await;
    let failing = builder("azure", &server).credentials(|_| async { Err("Not logged in.".into()) });
    let error = failing.build().unwrap().chat(&hello()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Auth);
    assert_eq!(error.source().unwrap().to_string(), "Not logged in.");
    assert!(!error.to_string().contains("Not logged in."));

    let hanging = builder("azure", &server)
        .credentials(|_| std::future::pending())
        .idle_timeout(std::time::Duration::from_millis(10))
        .max_retries(0);
    let error = hanging.build().unwrap().chat(&hello()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
    assert_eq!(server.connections(), 0);
}

#[tokio::test]
async fn an_earlier_token_is_redacted_of_errors_too() {
    let server = Server::answering(|_| saying(401, "Neither old secret nor new+secret.")).await;
    let model = builder("azure", &server).credentials(async |freshness| {
        let is_fresh = freshness == Freshness::Fresh;
        Ok(Credential::token(if is_fresh {
            "new+secret"
        } else {
            "old+secret"
        }))
    });
    let error = model.build().unwrap().chat(&hello()).await.unwrap_err();
    assert!(
        error
            .to_string()
            .contains("Neither [redacted] nor [redacted]."),
        "{error}"
    );
}
