use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use formwork::model::{ChatModel, ConcurrencyLimit, Failover, ModelError, Reply, Request};
use formwork::{Dialect, ErrorKind, Event, MockModel};
use futures_util::{StreamExt, future};

use super::*;

#[tokio::test]
async fn failover_passes_on_outages_but_not_mistakes() {
    let first = MockModel::new()
        .error(ErrorKind::QuotaExceeded, "Spent.")
        .error(ErrorKind::Timeout, "Slow.")
        .error(ErrorKind::BadRequest, "No.");
    let second = MockModel::new().answer(ada()).answer(ada());
    let agent = Agent::new(Failover::new(first, second.clone()));
    assert_eq!(agent.run::<Person>("Who?").await.unwrap().output, ada());
    let last = agent
        .run::<Person>("Who?")
        .stream()
        .collect::<Vec<_>>()
        .await
        .pop();
    assert!(matches!(last, Some(Ok(Event::Done(answer))) if answer.output == ada()));
    assert_eq!(
        (
            agent.run::<Person>("Who?").await.unwrap_err().code(),
            second.requests().len()
        ),
        ("BAD_REQUEST", 2)
    );
}

#[test]
fn a_pair_is_asked_only_in_ways_that_both_take() {
    let speaking = |dialect| native().with_capabilities(|can| can.dialect = dialect);
    let pair = |second| Failover::new(speaking(Dialect::OpenAi), speaking(second)).capabilities();
    let [same, mixed] = [Dialect::OpenAi, Dialect::Gemini]
        .map(pair)
        .map(|can| (can.native_schema, can.dialect));
    assert_eq!(
        (same, mixed),
        ((true, Dialect::OpenAi), (false, Dialect::Plain))
    );
}

#[tokio::test(start_paused = true)]
async fn the_limit_holds_for_awaited_and_streamed_runs() {
    #[derive(Default)]
    struct Slow {
        running: AtomicUsize,
        most: AtomicUsize,
    }
    #[formwork::async_trait]
    impl ChatModel for Slow {
        async fn chat(&self, _: &Request) -> Result<Reply, ModelError> {
            self.most
                .fetch_max(self.running.fetch_add(1, SeqCst) + 1, SeqCst);
            tokio::time::sleep(Duration::from_secs(1)).await;
            self.running.fetch_sub(1, SeqCst);
            Ok(Reply::text("Hi."))
        }
    }
    let model = Arc::new(Slow::default());
    let agent = Agent::new(ConcurrencyLimit::new(model.clone(), 3));
    let awaited = future::try_join_all((0..10).map(|_| agent.run::<String>("Hi.").into_future()));
    let streamed = future::join_all((0..10).map(|_| agent.run::<String>("Hi.").stream().count()));
    assert!(future::join(awaited, streamed).await.0.is_ok());
    assert_eq!(model.most.load(SeqCst), 3);
}
