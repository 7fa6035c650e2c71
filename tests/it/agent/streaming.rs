//! The events and partial values of a streamed run.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use formwork::model::{ChatModel, Chunk, ModelError, Reply, ReplyStream, Request};
use formwork::{Answer, AnswerStream, Change, Event, MockModel, Reset, StructuredError};
use futures_util::{StreamExt, stream};

use super::*;
use crate::grows;

struct Watched<T> {
    /// The partial values between resets.
    drafts: Vec<Vec<Value>>,
    resets: Vec<Reset>,
    others: Vec<Event<T>>,
    result: Result<Answer<T>, StructuredError>,
}

/// Drains the stream, and checks that partial values grow and that the changes rebuild them.
async fn watch<T>(mut stream: AnswerStream<T>) -> Watched<T> {
    let mut drafts = vec![Vec::new()];
    let mut resets = Vec::new();
    let mut others = Vec::new();
    let mut copy = Value::Null;
    let result = loop {
        match stream.next().await.unwrap() {
            Ok(Event::Changed(change)) => {
                // A change is meant to be sent on, as to a browser.
                let change: Change = serde_json::from_value(json!(change)).unwrap();
                assert!(change.apply(&mut copy));
                assert_eq!(stream.partial(), Some(&copy));
                let draft = drafts.last_mut().unwrap();
                if let Some(before) = draft.last() {
                    assert!(grows(before, &copy));
                    assert_ne!(*before, copy);
                }
                draft.push(copy.clone());
            }
            Ok(Event::Reset(why)) => {
                assert_eq!(stream.partial(), None);
                resets.push(why);
                drafts.push(Vec::new());
            }
            Ok(Event::Done(answer)) => break Ok(answer),
            Ok(event) => others.push(event),
            Err(error) => break Err(error),
        }
    };
    assert!(stream.next().await.is_none());
    Watched {
        drafts,
        resets,
        others,
        result,
    }
}

/// Streams whatever the closure makes of the number of the request.
struct Scripted<F> {
    requests: AtomicUsize,
    chunks: F,
}

fn scripted(chunks: impl Fn(usize) -> ReplyStream<'static> + Send + Sync + 'static) -> Agent {
    Agent::new(Scripted {
        requests: AtomicUsize::new(0),
        chunks,
    })
}

#[formwork::async_trait]
impl<F: Fn(usize) -> ReplyStream<'static> + Send + Sync + 'static> ChatModel for Scripted<F> {
    async fn chat(&self, _: &Request) -> Result<Reply, ModelError> {
        unreachable!("it is only streamed")
    }

    fn stream<'a>(&'a self, _: &'a Request) -> ReplyStream<'a> {
        (self.chunks)(self.requests.fetch_add(1, SeqCst))
    }
}

fn text(text: &str) -> Result<Chunk, ModelError> {
    Ok(Chunk::Text(text.into()))
}

fn whole() -> [Result<Chunk, ModelError>; 2] {
    [
        text(&good().to_string()),
        Ok(Chunk::Done(Box::new(Reply::text(good().to_string())))),
    ]
}

#[tokio::test]
async fn every_strategy_fills_in_corrects_and_ends_as_awaiting_does() {
    for format in EXPLICIT_FORMATS {
        let run = || {
            agent(&MockModel::new().answer([bad()]).answer([ada()]))
                .response_format(format)
                .run::<Vec<Person>>("Who?")
        };
        let watched = tokio::spawn(watch(run().stream())).await.unwrap();
        assert_eq!(
            format!("{:?}", watched.result),
            format!("{:?}", run().await)
        );
        let [Reset::Correction(problems)] = &watched.resets[..] else {
            panic!("{:?}", watched.resets)
        };
        assert!(problems.to_string().contains("age"));
        assert!(watched.drafts[1].contains(&json!([{"name": "Ada"}])));
        assert_eq!(watched.drafts[1].last(), Some(&json!([ada()])));
    }
}

#[tokio::test]
async fn partial_values_show_no_prose_reasoning_or_wrapper() {
    let reply = r#"<think>{"value": ["draft"]}</think>As [1] says: ```json {"value": ["Tagus"]}``` [2] Atlas"#;
    let run = agent(&native().text(reply)).run::<Vec<String>>("Rivers?");
    let watched = watch(run.stream()).await;

    assert!(watched.resets.is_empty());
    for partial in &watched.drafts[0] {
        assert!(grows(partial, &json!(["Tagus"])), "{partial}");
    }
    let mut said = String::new();
    for event in &watched.others {
        if let Event::Text(text) = event {
            said += text;
        }
    }
    assert_eq!(said, reply);
}

#[tokio::test]
async fn text_before_a_tool_call_was_only_a_draft() {
    let mut reply = Reply::text(r#"{"name": "Bo"}"#).with_tool_call("double", 2);
    reply.turn.reasoning = "Hm.".into();
    let run = agent(&MockModel::new().reply(reply).answer(ada()))
        .tool(double())
        .run::<Person>("Who?");
    let watched = watch(run.stream()).await;
    assert_eq!(watched.resets, [Reset::Draft]);
    assert_eq!(watched.drafts[1].last(), Some(&good()));
    let [
        Event::Reasoning(_),
        ..,
        Event::ToolCall(call),
        Event::ToolResult(result),
    ] = &watched.others[..]
    else {
        panic!("{:?}", watched.others)
    };
    assert_eq!(result.call_id, call.id);
    assert_eq!(result.content, "4");
}

#[tokio::test]
async fn plain_text_is_its_own_partial() {
    for reply in ["Good day.", " <think>Be polite.</think>\n\nGood day."] {
        let run = agent(&MockModel::new().text(reply)).run::<String>("Hi.");
        let watched = watch(run.stream()).await;
        assert_eq!(watched.drafts, [["Good", "Good day", "Good day."]]);
        assert_eq!(watched.result.unwrap().output, "Good day.");
    }
}

#[tokio::test]
async fn a_model_that_cannot_stream_still_works() {
    struct Whole;
    #[formwork::async_trait]
    impl ChatModel for Whole {
        async fn chat(&self, request: &Request) -> Result<Reply, ModelError> {
            Ok(Reply::answer(request, good()))
        }
    }
    let watched = watch(Agent::new(Whole).run::<Person>("Who?").stream()).await;
    assert_eq!(watched.drafts[0].last(), Some(&good()));
    assert_eq!(watched.result.unwrap().output, ada());
}

#[tokio::test]
async fn a_retried_request_resets_and_is_no_failed_attempt() {
    let retried = scripted(|_| {
        stream::iter([text(r#"{"name": "Bo"#), Ok(Chunk::Restart)])
            .chain(stream::iter(whole()))
            .boxed()
    });
    let watched = watch(retried.run::<Person>("Who?").stream()).await;
    assert_eq!(watched.resets, [Reset::Retry]);
    assert_eq!(watched.result.unwrap().attempts, 1);
}

#[tokio::test]
async fn a_stream_that_breaks_off_fails_even_if_its_text_is_whole() {
    let broken = scripted(|_| stream::iter(whole()).take(1).boxed());
    let error = watch(broken.run::<Person>("Who?").stream())
        .await
        .result
        .unwrap_err();
    assert_eq!(error.code(), "CONNECTION");
    assert_eq!(error.text(), &*good().to_string());
}

#[tokio::test]
async fn endless_whitespace_is_a_failed_attempt() {
    let agent = scripted(|request| match request {
        0 => stream::iter([text(r#"{"name": "Ada","#)])
            .chain(stream::repeat_with(|| text(" \n")))
            .boxed(),
        _ => stream::iter(whole()).boxed(),
    });
    let answer = watch(agent.run::<Person>("Who?").stream())
        .await
        .result
        .unwrap();
    assert_eq!(answer.attempts, 2);
    assert_eq!(answer.failed_attempts[0].text, r#"{"name": "Ada","#);
}

#[tokio::test]
async fn a_slow_consumer_slows_the_read() {
    let read = Arc::new(AtomicUsize::new(0));
    let count = read.clone();
    let agent = scripted(move |_| {
        let count = count.clone();
        stream::repeat_with(|| text("word "))
            .inspect(move |_| _ = count.fetch_add(1, SeqCst))
            .boxed()
    });
    let mut stream = agent.run::<Person>("Who?").stream();
    for _ in 0..10 {
        stream.next().await;
        tokio::task::yield_now().await;
    }
    assert_eq!(read.load(SeqCst), 10);
}

#[tokio::test]
async fn a_partial_reads_as_a_struct_of_options() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct SoFar {
        host: Option<std::net::Ipv6Addr>,
        note: Option<String>,
    }
    let mock = MockModel::new().answer(json!({"host": "1:2:3:4:5:6:7:8", "note": "primary"}));
    let mut stream = agent(&mock).run::<Value>("Where?").stream();
    let mut seen = Vec::new();
    while stream.next().await.is_some() {
        seen.extend(stream.partial_as::<SoFar>().unwrap());
    }
    seen.dedup();
    assert_eq!(
        seen[..2],
        [
            SoFar {
                host: None,
                note: None
            },
            SoFar {
                host: "1:2:3:4:5:6:7:8".parse().ok(),
                note: None
            }
        ]
    );
    assert!(seen.len() > 3);
    assert!(stream.partial_as::<u8>().is_err());
}
