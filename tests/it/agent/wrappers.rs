//! `ConcurrencyLimit`.

use std::time::Duration;

use formwork::model::{ChatModel, ConcurrencyLimit, ModelError, Reply, Request};
use futures_util::future;

use super::*;
use crate::overlap::Overlap;

#[tokio::test(start_paused = true)]
async fn the_limit_holds_for_awaited_and_streamed_runs() {
    struct Slow(Overlap);

    #[formwork::async_trait]
    impl ChatModel for Slow {
        async fn chat(&self, _: &Request) -> Result<Reply, ModelError> {
            self.0.sleep(Duration::from_secs(1)).await;
            Ok(Reply::text("Hi."))
        }
    }

    let overlap = Overlap::default();
    let agent = Agent::new(ConcurrencyLimit::new(Slow(overlap.clone()), 3));
    let awaited = future::try_join_all((0..10).map(|_| agent.run::<String>("Hi.").into_future()));
    let streamed = future::join_all((0..10).map(|_| agent.run::<String>("Hi.").stream().count()));
    let (answers, _) = future::join(awaited, streamed).await;
    assert_eq!(answers.unwrap().len(), 10);
    assert_eq!(overlap.most(), 3);
}

#[test]
fn a_request_can_cross_catch_unwind() {
    let request = formwork::model::Request::new("Hello.");
    let borrowed = std::panic::catch_unwind(|| request.clone()).unwrap();
    let moved = std::panic::catch_unwind(move || borrowed).unwrap();
    assert_eq!(moved.messages[0].text(), "Hello.");
}
