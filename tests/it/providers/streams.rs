//! What holds for the streams of every API.

use std::assert_matches;
use std::time::Duration;

use formwork::ErrorKind;
use formwork::model::Finish;
use futures_util::StreamExt;

use super::*;
use crate::server::Ending;

/// Each API's event for the text "Half".
fn halves() -> [(&'static str, String); 4] {
    let block =
        json!({"type": "content_block_start", "content_block": {"type": "text", "text": "Half"}});
    [
        ("openai-chat", delta(json!({"content": "Half"}))),
        (
            "openai",
            json!({"type": "response.output_text.delta", "delta": "Half"}).to_string(),
        ),
        ("anthropic", block.to_string()),
        (
            "gemini",
            json!({"candidates": [{"content": {"parts": [{"text": "Half"}]}}]}).to_string(),
        ),
    ]
}

fn whole_stream() -> Response {
    Response::events([delta(json!({"content": "Whole"})), "[DONE]".into()])
}

async fn error_after_half(vendor: &str, response: Response) -> ModelError {
    let server = Server::script([response]).await;
    let model = builder(vendor, &server).max_retries(0).build().unwrap();
    let items: Vec<_> = model.stream(&hello()).collect().await;
    match &items[..] {
        [Ok(half), Err(error)] if *half == text("Half") => error.clone(),
        _ => panic!("{vendor} gave {items:?}"),
    }
}

#[tokio::test]
async fn a_stream_that_breaks_off_is_an_error() {
    for (vendor, half) in halves() {
        for ending in [Ending::Complete, Ending::HangUp] {
            let error = error_after_half(vendor, Response::events([&half]).then(ending)).await;
            assert_eq!(error.kind(), ErrorKind::Connection);
        }
    }
}

#[tokio::test]
async fn an_error_in_a_stream_is_an_error() {
    let error = json!({"type": "overloaded_error", "message": "Busy."});
    for (vendor, half) in halves() {
        let named = format!("data: {half}\n\nevent: error\ndata: {error}\n\ndata: [DONE]\n\n");
        let own = match vendor {
            "openai" => json!({"type": "response.failed", "response": {"error": error}}),
            "openai-chat" => json!({"choices": [{"finish_reason": "error", "error": error}]}),
            _ => json!({"error": error}),
        };
        for response in [
            Response::new("text/event-stream", vec![named.into()]),
            Response::events([half, own.to_string()]),
        ] {
            let error = error_after_half(vendor, response).await;
            assert_eq!(error.kind(), ErrorKind::Unavailable);
            assert_eq!(error.to_string(), "Busy.");
        }
    }
}

#[tokio::test]
async fn a_retry_voids_the_chunks_before_it() {
    let busy = Response::json("").status(503).header("retry-after", "0");
    let server = Server::script([
        busy,
        Response::events([delta(json!({"content": "Half"}))]),
        whole_stream(),
    ])
    .await;
    let chunks: Vec<_> = model("groq", &server)
        .stream(&hello())
        .try_collect()
        .await
        .unwrap();
    assert_eq!(chunks[..3], [text("Half"), Chunk::Restart, text("Whole")]);
    assert_matches!(&chunks[3..], [Chunk::Done(reply)] if reply.turn.text == "Whole");
}

#[tokio::test]
async fn bad_output_in_a_stream_is_a_reply() {
    let failed = json!({"error": {"message": "Failed.", "code": "json_validate_failed", "failed_generation": "{x"}});
    let events = [delta(json!({"content": "{x"})), failed.to_string()];
    let (chunks, reply) = read_stream("groq", Response::events(events)).await;
    assert_eq!(chunks, vec![text("{x")]);
    assert_eq!(reply.turn.text, "{x");
    assert_eq!(reply.finish, Finish::Malformed("Failed.".into()));
}

#[tokio::test]
async fn what_the_server_sends_decides_how_it_is_read() {
    assert_eq!(read_stream("groq", says("Whole")).await.0, [text("Whole")]);
    assert_eq!(
        outcome("groq", &hello(), whole_stream())
            .await
            .unwrap()
            .turn
            .text,
        "Whole"
    );
}

#[tokio::test]
async fn comments_and_a_missing_last_blank_line_do_no_harm() {
    let body = format!(
        ": busy\n\ndata:\n\ndata: {}\n\ndata: [DONE]",
        delta(json!({"content": "Whole"}))
    );
    let response = Response::new("text/event-stream; charset=utf-8", vec![body.into()]);
    assert_eq!(read_stream("openrouter", response).await.0, [text("Whole")]);
}

#[tokio::test]
async fn dropping_a_stream_closes_its_connection() {
    for ending in [Ending::Stall, Ending::RepeatLast] {
        let server =
            Server::script([Response::events([delta(json!({"content": "More"}))]).then(ending)])
                .await;
        let model = model("groq", &server);
        assert_eq!(
            model.stream(&hello()).try_next().await.unwrap(),
            Some(text("More"))
        );
        server.client_closed().await;
    }
}

#[tokio::test]
async fn a_stream_ends_at_its_last_event_though_the_body_does_not() {
    assert_eq!(
        read_stream("groq", whole_stream().then(Ending::Stall))
            .await
            .1
            .turn
            .text,
        "Whole"
    );
}

#[tokio::test]
async fn finished_streams_leave_their_connection_for_the_next() {
    let server = Server::script([whole_stream()]).await;
    let model = model("groq", &server);
    for _ in 0..10 {
        model
            .stream(&hello())
            .try_collect::<Vec<_>>()
            .await
            .unwrap();
    }
    assert!(
        server.connections() < 5,
        "{} connections",
        server.connections()
    );
}

#[tokio::test]
async fn a_slow_consumer_is_not_a_silent_server() {
    let idle_timeout = Duration::from_millis(500);
    let mut events = vec![delta(json!({"content": "a"})); 8];
    events.push("[DONE]".into());
    let server = Server::script([Response::events(events)]).await;
    let builder = builder("groq", &server).max_retries(0);
    let model = builder.idle_timeout(idle_timeout).build().unwrap();

    let request = hello();
    let mut chunks = model.stream(&request);
    assert_eq!(chunks.try_next().await.unwrap(), Some(text("a")));
    tokio::time::sleep(2 * idle_timeout).await;
    let rest: Vec<_> = chunks.try_collect().await.unwrap();
    assert_matches!(rest.last(), Some(Chunk::Done(reply)) if reply.turn.text == "aaaaaaaa");
}

#[tokio::test]
async fn the_idle_timeout_may_be_endless() {
    let server = Server::script([whole_stream()]).await;
    let builder = builder("groq", &server).idle_timeout(Duration::MAX);
    let reply = builder.build().unwrap().chat(&hello()).await.unwrap();
    assert_eq!(reply.turn.text, "Whole");
}
