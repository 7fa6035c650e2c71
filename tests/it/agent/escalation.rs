use formwork::model::{
    ChatModel, Chunk, ConcurrencyLimit, Failover, Finish, Format, ModelError, Recording, Reply,
    ReplyStream, Request, Usage,
};
use formwork::{Dialect, ErrorKind, Event, Reset, Strategy};
use futures_util::{StreamExt, stream};

use super::*;

/// A mock with a name of its own.
struct Named(&'static str, MockModel);

fn named(name: &'static str, mock: &MockModel) -> Named {
    Named(name, mock.clone())
}

#[formwork::async_trait]
impl ChatModel for Named {
    async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
        self.1.chat(request).await
    }

    fn inner(&self) -> Option<&dyn ChatModel> {
        Some(&self.1)
    }

    fn name(&self) -> &str {
        self.0
    }
}

fn speaking(dialect: Dialect) -> MockModel {
    native().with_capabilities(|can| can.dialect = dialect)
}

fn always(value: Value) -> MockModel {
    MockModel::new()
        .respond(move |request| Ok(Reply::answer(request, &value).with_usage(Usage::new(10, 1))))
}

#[tokio::test]
async fn each_model_gets_its_attempts_and_is_asked_in_its_own_way() {
    let small = always(bad());
    let medium = always(bad()).with_capabilities(|can| can.tools = false);
    let large = always(good()).with_capabilities(|can| can.native_schema = true);
    let agent = Agent::new(named("small", &small))
        .escalate_to(named("medium", &medium))
        .escalate_to(named("large", &large))
        .max_attempts(2);

    let answer = agent.run::<Person>("Who?").await.unwrap();

    assert_eq!(
        (&*answer.model, answer.strategy),
        ("mock:large", Strategy::Provider)
    );
    assert_eq!((answer.attempts, answer.usage.input_tokens), (5, 50));
    let first_of_medium = medium.requests().remove(0);
    let told = first_of_medium.messages.last().unwrap().text();
    assert!(told.contains("age") && told.ends_with("Reply with corrected JSON only."));
    assert!(first_of_medium.tools.is_empty() && first_of_medium.response_format.is_none());
    assert_valid_history(&answer.messages);
}

#[tokio::test]
async fn the_error_names_the_last_model_and_steps_span_them_all() {
    let agent = Agent::new(always(bad())).escalate_to(named("large", &always(bad())));
    let error = agent.run::<Person>("Who?").await.unwrap_err();
    assert_eq!(
        (error.model(), error.strategy()),
        (Some("mock:large"), Some(Strategy::Tool))
    );
    assert_eq!(
        (error.failed_attempts().len(), error.usage().requests),
        (6, 6)
    );

    let error = agent.max_steps(4).run::<Person>("Who?").await.unwrap_err();
    assert_eq!(error.usage().requests, 4);
}

#[tokio::test]
async fn a_cut_off_reply_goes_to_the_next_model_but_a_refusal_does_not() {
    let cut = Reply::text(r#"{"name": "A"#).with_finish(Finish::Length);
    let refusal = Reply::default().with_finish(Finish::Refusal("No.".into()));
    let large = native().answer(ada());
    let agent = Agent::new(native().reply(cut).reply(refusal)).escalate_to(large.clone());

    let events: Vec<_> = agent
        .run::<Person>("Who?")
        .stream()
        .map(Result::unwrap)
        .collect()
        .await;
    assert!(
        events
            .iter()
            .any(|event| matches!(event, Event::Reset(Reset::Correction(_))))
    );
    let Some(Event::Done(answer)) = events.last() else {
        panic!("{events:?}")
    };
    assert_eq!(answer.failed_attempts[0].text, r#"{"name": "A"#);
    assert!(last_sent(&large).contains("cut off"));

    let error = agent.run::<Person>("Who?").await.unwrap_err();
    assert_eq!((error.code(), large.requests().len()), ("REFUSED", 1));
}

#[tokio::test]
async fn tools_that_have_run_do_not_run_again_for_the_next_model() {
    let small = MockModel::new().tool_call("double", 21).answer(bad());
    let large = MockModel::new().answer(ada());
    let agent = agent(&small)
        .tool(double())
        .max_attempts(1)
        .escalate_to(large.clone());
    agent.run::<Person>("Who?").await.unwrap();
    assert_eq!(large.requests()[0].messages[2].text(), "42");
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

    assert_eq!((&*answer.model, answer.attempts), ("mock:first", 2));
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
    assert_eq!(
        (&*answer.model, answer.strategy),
        ("mock:second", Strategy::Provider)
    );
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
    assert_eq!((error.code(), &*error.to_string()), ("TIMEOUT", expected));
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
    struct SameLimit(std::sync::Arc<ConcurrencyLimit<Breaking>>);

    #[formwork::async_trait]
    impl ChatModel for SameLimit {
        async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
            self.0.chat(request).await
        }
    }

    let limited = std::sync::Arc::new(ConcurrencyLimit::new(Breaking, 1));
    let pair = Failover::new(limited.clone(), SameLimit(limited));
    let minute = std::time::Duration::from_secs(60);
    let request = Request::new("Hi.");
    let chunks = tokio::time::timeout(minute, pair.stream(&request).collect::<Vec<_>>()).await;
    assert!(matches!(
        chunks.unwrap()[..],
        [_, Ok(Chunk::Restart), .., Ok(Chunk::Done(_))]
    ));

    let run = Agent::new(pair).deadline(minute).run::<String>("Hi.");
    let events: Vec<_> = run.stream().map(Result::unwrap).collect().await;
    assert!(
        events
            .iter()
            .any(|event| matches!(event, Event::Reset(Reset::Retry)))
    );
    let Some(Event::Done(answer)) = events.last() else {
        panic!("{events:?}")
    };
    assert_eq!((&*answer.output, answer.usage.requests), ("Still here.", 1));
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

    assert_eq!((answer.output, &*answer.model), (ada(), "mock:second"));
}
