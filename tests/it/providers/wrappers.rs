//! Retries and prices for a model of one's own.

use std::time::Duration;

use formwork::model::{Priced, Prices, Retrying};
use formwork::{ErrorKind, MockModel};

use super::*;

/// A model that is billed a million tokens for each call, and fails this often at first.
fn failing(times: usize, kind: ErrorKind) -> MockModel {
    let usage = Usage::new(1_000_000, 0);
    let failed = std::sync::atomic::AtomicUsize::new(0);
    MockModel::new().respond(move |_| {
        if failed.fetch_add(1, std::sync::atomic::Ordering::SeqCst) < times {
            let error = ModelError::new(kind, "No.").with_retry_after(Duration::from_secs(1));
            return Err(error.with_usage(usage));
        }
        Ok(Reply::text("Hello.").with_usage(usage))
    })
}

fn wrapped(own: MockModel) -> impl ChatModel {
    Retrying::new(Priced::new(own, Prices::per_million(2.0, 8.0)).unwrap(), 2)
}

#[tokio::test(start_paused = true)]
async fn every_attempt_is_priced_whole_and_streamed() {
    let whole = wrapped(failing(2, ErrorKind::Unavailable))
        .chat(&hello())
        .await
        .unwrap();
    assert_eq!(whole.usage.requests, 1);
    assert_eq!(whole.usage.cost, Some(6.0));

    let model = wrapped(failing(2, ErrorKind::Unavailable));
    let chunks: Vec<_> = model.stream(&hello()).try_collect().await.unwrap();
    assert_eq!(chunks.last(), Some(&Chunk::Done(Box::new(whole))));
}

#[tokio::test(start_paused = true)]
async fn retries_run_out_and_a_lasting_failure_has_none() {
    for (kind, cost) in [(ErrorKind::Unavailable, 6.0), (ErrorKind::Auth, 2.0)] {
        let error = wrapped(failing(3, kind)).chat(&hello()).await.unwrap_err();
        assert_eq!(error.kind(), kind);
        assert_eq!(error.usage().cost, Some(cost));
    }
}

#[test]
fn a_wrapped_model_is_still_itself() {
    let own = MockModel::new().with_capabilities(|can| can.native_schema = true);
    let model = wrapped(own.clone());
    assert_eq!(model.name(), own.name());
    assert!(model.capabilities().native_schema);
    assert!(Priced::new(own, Prices::per_million(-1.0, 0.0)).is_err());
}
