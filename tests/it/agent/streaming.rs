use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use formwork::model::{ChatModel, Chunk, ModelError, Reply, ReplyStream, Request};
use formwork::{Answer, AnswerStream, Event, MockModel, Reset, ResponseFormat, StructuredError};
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
    let (mut drafts, mut resets, mut others, mut copy) =
        (vec![Vec::new()], Vec::new(), Vec::new(), Value::Null);
    let result = loop {
        match stream.next().await.unwrap() {
            Ok(Event::Changed(change)) => {
                assert!(
                    serde_json::from_value::<formwork::Change>(json!(change))
                        .unwrap()
                        .apply(&mut copy)
                );
                assert_eq!(stream.partial(), Some(&copy));
                let draft = drafts.last_mut().unwrap();
                assert!(
                    draft
                        .last()
                        .is_none_or(|before| grows(before, &copy) && *before != copy)
                );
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
struct Scripted<F>(AtomicUsize, F);

fn scripted(chunks: impl Fn(usize) -> ReplyStream<'static> + Send + Sync + 'static) -> Agent {
    Agent::new(Scripted(AtomicUsize::new(0), chunks))
}

#[formwork::async_trait]
impl<F: Fn(usize) -> ReplyStream<'static> + Send + Sync + 'static> ChatModel for Scripted<F> {
    async fn chat(&self, _: &Request) -> Result<Reply, ModelError> {
        unreachable!("it is only streamed")
    }

    fn stream<'a>(&'a self, _: &'a Request) -> ReplyStream<'a> {
        self.1(self.0.fetch_add(1, SeqCst))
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
    for format in [
        ResponseFormat::Provider,
        ResponseFormat::Tool,
        ResponseFormat::Text,
    ] {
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
        assert!(
            matches!(&watched.resets[..], [Reset::Correction(problems)] if problems.to_string().contains("age"))
        );
        assert!(
            watched.drafts[1].contains(&json!([{"name": "Ada"}]))
                && watched.drafts[1].last() == Some(&json!([ada()]))
        );
    }
}

#[tokio::test]
async fn prose_reasoning_and_the_wrapper_never_show() {
    let reply = r#"<think>{"value": ["draft"]}</think>As [1] says: ```json {"value": ["Tagus"]}``` [2] Atlas"#;
    let watched = watch(
        agent(&native().text(reply))
            .run::<Vec<String>>("Rivers?")
            .stream(),
    )
    .await;
    assert!(
        watched.resets.is_empty()
            && watched.drafts[0]
                .iter()
                .all(|partial| grows(partial, &json!(["Tagus"])))
    );
    let said: String = watched
        .others
        .iter()
        .map(|event| {
            if let Event::Text(text) = event {
                &**text
            } else {
                ""
            }
        })
        .collect();
    assert_eq!(said, reply);
}

#[tokio::test]
async fn text_before_a_tool_call_was_only_a_draft() {
    let mut reply = Reply::text(r#"{"name": "Bo"}"#).with_tool_call("double", 2);
    reply.turn.reasoning = "Hm.".into();
    let watched = watch(
        agent(&MockModel::new().reply(reply).answer(ada()))
            .tool(double())
            .run::<Person>("Who?")
            .stream(),
    )
    .await;
    assert_eq!(
        (watched.resets, watched.drafts[1].last()),
        (vec![Reset::Draft], Some(&good()))
    );
    assert!(
        matches!(&watched.others[..], [Event::Reasoning(_), .., Event::ToolCall(call), Event::ToolResult(result)] if call.id == result.call_id && result.content == "4")
    );
}

#[tokio::test]
async fn plain_text_is_its_own_partial() {
    for reply in ["Good day.", " <think>Be polite.</think>\n\nGood day."] {
        let watched = watch(
            agent(&MockModel::new().text(reply))
                .run::<String>("Hi.")
                .stream(),
        )
        .await;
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
    assert_eq!(
        (watched.drafts[0].last(), watched.result.unwrap().output),
        (Some(&good()), ada())
    );
}

#[tokio::test]
async fn a_retried_request_resets_and_a_broken_one_fails() {
    let retried = scripted(|_| {
        stream::iter([text(r#"{"name": "Bo"#), Ok(Chunk::Restart)])
            .chain(stream::iter(whole()))
            .boxed()
    });
    let watched = watch(retried.run::<Person>("Who?").stream()).await;
    assert_eq!(
        (watched.resets, watched.result.unwrap().attempts),
        (vec![Reset::Retry], 1)
    );

    let broken = scripted(|_| stream::iter(whole()).take(1).boxed());
    let error = watch(broken.run::<Person>("Who?").stream())
        .await
        .result
        .unwrap_err();
    assert_eq!(
        (error.code(), error.text()),
        ("CONNECTION", &*good().to_string())
    );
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
    assert_eq!(
        (answer.attempts, &*answer.failed_attempts[0].text),
        (2, r#"{"name": "Ada","#)
    );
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
    let (mut stream, mut seen) = (agent(&mock).run::<Value>("Where?").stream(), Vec::new());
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
    assert!(seen.len() > 3 && stream.partial_as::<u8>().is_err());
}
