//! Runs that move on to another model after an outage.

use std::assert_matches;
use std::sync::Arc;
use std::time::Duration;

use formwork::model::{
    ChatModel, Chunk, ConcurrencyLimit, Failover, Format, ModelError, Recording, Reply,
    ReplyStream, Request,
};
use formwork::{ErrorKind, Reset, Strategy};
use futures_util::stream;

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
    let events = events_of(agent.run::<Person>("Who?")).await;
    assert_eq!(final_answer(&events).output, ada());

    let error = agent.run::<Person>("Who?").await.unwrap_err();
    assert_eq!(error.code(), "BAD_REQUEST");
    assert_eq!(second.requests().len(), 2);
}

#[test]
fn a_pair_is_asked_only_in_ways_that_both_take() {
    let same = Failover::new(speaking(Dialect::OpenAi), speaking(Dialect::OpenAi)).capabilities();
    assert!(same.native_schema);
    assert_eq!(same.dialect, Dialect::OpenAi);

    let mixed = Failover::new(speaking(Dialect::OpenAi), speaking(Dialect::Gemini)).capabilities();
    assert!(!mixed.native_schema);
    assert_eq!(mixed.dialect, Dialect::Plain);
}

#[tokio::test]
async fn each_side_of_a_failover_is_asked_in_its_own_way_through_any_wrapper() {
    let first = speaking(Dialect::OpenAi)
        .error(ErrorKind::Unavailable, "Down.")
        .answer(ada());
    let second = MockModel::new().error(ErrorKind::Timeout, "Slow.");
    let third = speaking(Dialect::Gemini).answer(bad());
    let chain = Failover::new(named("second", &second), named("third", &third));
    let model: Box<dyn ChatModel> = Box::new(Failover::new(named("first", &first), chain));

    let agent = Agent::new(ConcurrencyLimit::new(model, 1));
    let answer = agent.run::<Person>("Who?").await.unwrap();

    assert_eq!(answer.model, "mock:first");
    assert_eq!(answer.attempts, 2);
    assert!(second.requests()[0].tools[0].is_answer);
    for (mock, dialect) in [(first, Dialect::OpenAi), (third, Dialect::Gemini)] {
        let Some(Format::Schema { schema, .. }) = &mock.requests()[0].response_format else {
            panic!("{dialect:?} was sent no schema")
        };
        let own = formwork::Schema::<Person>::of().lowered(dialect);
        assert_eq!(schema.as_value(), own.as_value());
    }
}

#[tokio::test]
async fn what_one_side_rejects_is_not_held_against_the_other() {
    let first = native()
        .error(ErrorKind::FormatRejected, "No.")
        .answer(ada())
        .error(ErrorKind::Unavailable, "Down.");
    let second = native().answer(ada());
    let agent = Agent::new(Failover::new(first.clone(), named("second", &second)));
    agent.run::<Person>("Who?").await.unwrap();

    let answer = agent.run::<Person>("Who?").await.unwrap();

    assert!(first.requests()[2].response_format.is_none());
    assert_eq!(answer.model, "mock:second");
    assert_eq!(answer.strategy, Strategy::Provider);
}

#[tokio::test]
async fn when_both_sides_fail_the_error_tells_of_both() {
    let failing = |kind, message: &'static str| {
        MockModel::new().respond(move |_| Err(ModelError::new(kind, message)))
    };
    let pair = Failover::new(
        failing(ErrorKind::Auth, "Bad key."),
        failing(ErrorKind::Timeout, "Slow."),
    );
    let direct = pair.chat(&Request::new("Hi.")).await.unwrap_err();
    let error = Agent::new(pair).run::<String>("Hi.").await.unwrap_err();

    let expected = "mock:mock failed: Bad key.; then the next model failed: Slow.";
    assert_eq!(error.code(), "TIMEOUT");
    assert_eq!(error.to_string(), expected);
    assert_eq!(direct.to_string(), expected);
}

/// Its stream breaks after a few words, and then never ends.
struct Breaking;

#[formwork::async_trait]
impl ChatModel for Breaking {
    async fn chat(&self, _: &Request) -> Result<Reply, ModelError> {
        Ok(Reply::text("Still here."))
    }

    fn stream<'a>(&'a self, _: &'a Request) -> ReplyStream<'a> {
        let chunks = [
            Ok(Chunk::Text("The first half".into())),
            Err(ModelError::new(ErrorKind::Connection, "Broke.")),
        ];
        stream::iter(chunks).chain(stream::pending()).boxed()
    }
}

#[tokio::test(start_paused = true)]
async fn a_broken_stream_gives_up_its_permit_before_the_second_model_runs() {
    /// It needs the very permit that the first model's stream had.
    struct SameLimit(Arc<ConcurrencyLimit<Breaking>>);

    #[formwork::async_trait]
    impl ChatModel for SameLimit {
        async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
            self.0.chat(request).await
        }
    }

    let limited = Arc::new(ConcurrencyLimit::new(Breaking, 1));
    let pair = Failover::new(limited.clone(), SameLimit(limited));
    let minute = Duration::from_mins(1);
    let request = Request::new("Hi.");
    let chunks = tokio::time::timeout(minute, pair.stream(&request).collect::<Vec<_>>()).await;
    assert_matches!(
        chunks.unwrap()[..],
        [_, Ok(Chunk::Restart), .., Ok(Chunk::Done(_))]
    );

    let run = Agent::new(pair).deadline(minute).run::<String>("Hi.");
    let events = events_of(run).await;
    assert!(
        events
            .iter()
            .any(|event| matches!(event, Event::Reset(Reset::Retry)))
    );
    let answer = final_answer(&events);
    assert_eq!(answer.output, "Still here.");
    assert_eq!(answer.usage.requests, 1);
    assert!(
        answer.usage.output_tokens > 0,
        "the broken stream's tokens count"
    );
}

#[tokio::test]
async fn a_recorded_failover_replays_as_the_side_that_answered() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("replies.jsonl");
    let first = native().error(ErrorKind::Unavailable, "Down.");
    let pair = Failover::new(first, named("second", &native().answer(ada())));
    let live = Agent::new(Recording::new(pair, &path).unwrap());
    live.run::<Person>("Who?").await.unwrap();

    let offline = Agent::new(Recording::replay(&path).unwrap());
    let answer = offline.run::<Person>("Who?").await.unwrap();

    assert_eq!(answer.output, ada());
    assert_eq!(answer.model, "mock:second");
}
