//! How a reply ends, what it cost, and what compatible servers put in odd places.

use std::assert_matches;

use formwork::ErrorKind;
use formwork::model::Finish;

use super::*;

fn ending_with(reason: &str) -> Value {
    json!({"choices": [{"message": {"content": "12"}, "finish_reason": reason}]})
}

fn call_delta(index: u8, id: &str, arguments: &str) -> String {
    let function = json!({"name": "find", "arguments": arguments});
    delta(json!({"tool_calls": [{"index": index, "id": id, "function": function}]}))
}

#[tokio::test]
async fn only_a_known_normal_reason_is_a_stop() {
    let refusal = "a filter blocked the reply (guardrail_intervened).";
    for (reason, finish) in [
        ("eos", Finish::Stop),
        ("END_TURN", Finish::Stop),
        ("MAX_TOKENS", Finish::Length),
        ("model_context_window_exceeded", Finish::Length),
        ("guardrail_intervened", Finish::Refusal(refusal.into())),
        ("abort", Finish::Interrupted("abort".into())),
        ("preempted", Finish::Other("preempted".into())),
    ] {
        assert_eq!(read("groq", ending_with(reason)).await.finish, finish);
    }
    let failed = Response::json(ending_with("network_error"));
    let error = outcome("groq", &hello(), failed).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);

    let mut upstream = ending_with("stop");
    upstream["choices"][0]["native_finish_reason"] = "MAX_TOKENS".into();
    assert_eq!(read("openrouter", upstream).await.finish, Finish::Length);
}

#[tokio::test]
async fn a_reply_without_the_reason_that_its_api_always_gives_is_in_doubt() {
    for (vendor, body) in [
        (
            "anthropic",
            json!({"content": [{"type": "text", "text": "12"}]}),
        ),
        (
            "gemini",
            json!({"candidates": [{"content": {"parts": [{"text": "12"}]}}]}),
        ),
    ] {
        assert_eq!(
            read(vendor, body).await.finish,
            Finish::Other(String::new())
        );
    }
    let events = [
        delta(json!({"content": "12"})),
        r#"{"code": 7}"#.into(),
        "[DONE]".into(),
    ];
    let (_, reply) = read_stream("groq", Response::events(events)).await;
    assert_eq!(reply.finish, Finish::Other(String::new()));
}

#[tokio::test]
async fn an_error_in_a_stream_counts_in_whatever_field_it_comes() {
    for error in [
        "error: {\"code\": 500, \"message\": \"Died.\"}\n\n",
        "error: Died.\n",
        "event: error\ndata: Died.\n\n",
        "data: {\"code\": 500, \"message\": \"Died.\"}\n\n",
        "data: {\"detail\": \"Died.\"}\n\n",
        "{\r\n  \"error\": {\r\n    \"message\": \"Died.\"\r\n  }\r\n}\r\n",
    ] {
        for vendor in ["groq", "openai", "anthropic", "gemini"] {
            let response = event_stream(format!("note: ignored\n\n{error}data: [DONE]\n\n"));
            let outcome = outcome(vendor, &hello(), response).await;
            let message = outcome.unwrap_err().to_string();
            assert!(
                message.starts_with("Died."),
                "{vendor} on {error}: {message}"
            );
        }
    }
}

#[tokio::test]
async fn events_that_were_glued_together_are_a_broken_connection() {
    let glued = format!("data: {{\"id\": \"cdata: {}\n\n", delta(json!({})));
    let error = outcome("groq", &hello(), event_stream(glued))
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Connection);
}

#[tokio::test]
async fn only_json_that_stands_alone_in_the_reasoning_is_the_answer() {
    for (reasoning, content, text) in [
        (" {\"a\": 1}\n", "", " {\"a\": 1}\n"),
        ("```json\n[1]\n```", "", "```json\n[1]\n```"),
        ("Perhaps {\"a\": 1}.", "", ""),
        ("{\"a\": 1}", "{\"a\": 2}", "{\"a\": 2}"),
    ] {
        let message = json!({"content": content, "reasoning_content": reasoning});
        assert_eq!(read("lmstudio", completion(message)).await.turn.text, text);
    }
}

#[tokio::test]
async fn content_and_arguments_that_are_no_strings_keep_their_text() {
    let token = |json| format!(r#"{{"choices": [{{"delta": {{"content": {json}}}}}]}}"#);
    let events = [token("1.50"), token("1"), token("true"), "[DONE]".into()];
    let (_, reply) = read_stream("groq", Response::events(events)).await;
    assert_eq!(reply.turn.text, "1.501true");

    let arguments = r#"{"n": 89014103211118510721, "n": 2}"#;
    let call = format!(r#"{{"function": {{"name": "find", "arguments": {arguments}}}}}"#);
    let body = format!(r#"{{"choices": [{{"message": {{"tool_calls": [{call}]}}}}]}}"#);
    let reply = outcome("groq", &hello(), Response::json(body))
        .await
        .unwrap();
    assert_eq!(calls(&reply), [["", "find", arguments]]);
}

#[tokio::test]
async fn markup_is_taken_off_the_name_of_a_tool() {
    let mut request = hello();
    request.tools.push(tool("find"));
    for (called, name) in [
        ("functions.find", "find"),
        ("functions.find:0", "find"),
        ("find<|channel|>commentary", "find"),
        ("find<|channel|>{\"a\": 1}", "find<|channel|>{\"a\": 1}"),
        ("functions.other", "functions.other"),
    ] {
        let body = completion(json!({"tool_calls": [{"function": {"name": called}}]}));
        let reply = outcome("groq", &request, Response::json(body))
            .await
            .unwrap();
        assert_eq!(reply.turn.tool_calls[0].name, name);
    }
}

#[tokio::test]
async fn calls_are_neither_doubled_nor_lost() {
    let (one, two) = (r#"{"n":1}"#, r#"{"n":2}"#);
    for (events, expected) in [
        (
            [call_delta(0, "a", one), call_delta(1, "a", one)],
            vec![["a", "find", one]],
        ),
        (
            [call_delta(0, "a", "{}"), call_delta(0, "a", one)],
            vec![["a", "find", one]],
        ),
        (
            [call_delta(0, "a", one), call_delta(1, "a", two)],
            vec![["a", "find", one], ["a", "find", two]],
        ),
        (
            [call_delta(0, "", "{}"), call_delta(0, "", "{}")],
            vec![["", "find", "{}"]; 2],
        ),
    ] {
        let events = events.into_iter().chain(["[DONE]".into()]);
        assert_eq!(
            calls(&read_stream("groq", Response::events(events)).await.1),
            expected
        );
    }

    let call = json!({"id": "a", "function": {"name": "find", "arguments": one}});
    let body = json!({"choices": [
        {"index": 0, "message": {"content": "One moment."}},
        {"index": 1, "message": {"tool_calls": [call]}},
    ]});
    assert_eq!(calls(&read("groq", body).await), [["a", "find", one]]);
}

#[tokio::test]
async fn tokens_that_are_counted_apart_are_counted() {
    let reasoning = json!({"reasoning_tokens": 50});
    for (usage, output) in [
        (
            json!({"total_tokens": 62, "completion_tokens_details": reasoning}),
            52,
        ),
        (json!({"completion_tokens_details": reasoning}), 52),
        (json!({"total_tokens": 40}), 30),
        (json!({"total_tokens": 12}), 2),
    ] {
        let mut body = ending_with("stop");
        body["usage"] = usage;
        body["usage"]["prompt_tokens"] = 10.into();
        body["usage"]["completion_tokens"] = 2.into();
        assert_eq!(read("xai", body).await.usage.output_tokens, output);
    }

    let step = |kind| json!({"type": kind, "input_tokens": 10, "output_tokens": 2});
    let usage = json!({"input_tokens": 10, "output_tokens": 2, "iterations": [step("compaction"), step("message")]});
    let reply = read("anthropic", json!({"content": [], "usage": usage})).await;
    assert_eq!(tokens(reply.usage), [20, 0, 0, 4, 0]);
}

#[tokio::test]
async fn a_broken_stream_is_billed() {
    let start = json!({"type": "message_start", "message": {"usage": {"input_tokens": 1_000_000}}});
    let broken = Response::events([start]);
    let whole =
        json!({"content": [], "stop_reason": "end_turn", "usage": {"input_tokens": 1_000_000}});
    let priced = |server| {
        builder("anthropic", server).prices(formwork::providers::Prices::per_million(3.0, 15.0))
    };

    let server = Server::script([broken.clone(), Response::json(whole)]).await;
    let usage = priced(&server)
        .build()
        .unwrap()
        .chat(&hello())
        .await
        .unwrap()
        .usage;
    assert_eq!(usage.requests, 1);
    assert_eq!(usage.input_tokens, 2_000_000);
    assert_eq!(usage.cost, Some(6.0));

    let server = Server::script([broken]).await;
    let model = priced(&server).max_retries(1).build().unwrap();
    let usage = model.chat(&hello()).await.unwrap_err().usage();
    assert_eq!(usage.requests, 0);
    assert_eq!(usage.input_tokens, 2_000_000);
    assert_eq!(usage.cost, Some(6.0));
}

/// This took minutes while each block looked at all the text before it.
#[tokio::test]
async fn many_blank_blocks_are_read_in_linear_time() {
    let mut content = vec![json!({"type": "text", "text": " ".repeat(100)}); 60_000];
    content.push(json!({"type": "text", "text": "{}"}));
    let mut request = hello();
    request.response_format = format(true);
    let body = Response::json(json!({"content": content, "stop_reason": "end_turn"}));
    let reply = outcome("anthropic", &request, body).await.unwrap();
    assert_eq!(reply.turn.text.trim(), "{}");
}

#[tokio::test]
async fn a_normal_reason_does_not_count_where_the_reply_contradicts_it() {
    let mut request = hello();
    request.tools = vec![tool("find")];
    let without_its_call = Response::json(ending_with("tool_calls"));
    let reply = outcome("groq", &request, without_its_call).await.unwrap();
    assert!(matches!(reply.finish, Finish::Malformed(_)), "{reply:?}");

    let mut odd = ending_with("");
    odd["choices"][0]["finish_reason"] = json!({"type": "length"});
    assert_matches!(read("groq", odd).await.finish, Finish::Other(_));

    let item = json!({"type": "message", "status": "incomplete", "content": [{"type": "output_text", "text": "12"}]});
    let response = json!({"status": "completed", "output": [item]});
    assert_eq!(read("openai", response).await.finish, Finish::Length);
}

#[tokio::test]
async fn each_call_keeps_its_own_arguments_when_only_some_are_objects() {
    let chat = r#"{"choices": [{"finish_reason": "tool_calls", "message": {"tool_calls": [
        {"id": "a", "function": {"name": "find", "arguments": "{}"}},
        {"id": "b", "function": {"name": "find", "arguments": {"n": 1.50, "n": 1e999}}}
    ]}}]}"#;
    let responses = r#"{"status": "completed", "output": [
        {"type": "function_call", "call_id": "a", "name": "find", "arguments": "{}"},
        {"type": "function_call", "call_id": "b", "name": "find", "arguments": {"n": 1.50, "n": 2}}
    ]}"#;
    for (vendor, body, written) in [
        ("openai-chat", chat, r#"{"n": 1.50, "n": 1e999}"#),
        ("openai", responses, r#"{"n": 1.50, "n": 2}"#),
    ] {
        let reply = outcome(vendor, &hello(), Response::json(body))
            .await
            .unwrap();
        assert_eq!(calls(&reply), [["a", "find", "{}"], ["b", "find", written]]);
    }
}
