//! Replies in the form of each API, as whole HTTP responses.

use serde_json::{Value, json};

use super::Api;
use super::workload::{MODEL, chunks};

/// The answer as the model's text.
pub fn text(api: Api, answer: &str) -> String {
    http_response(text_body(api, answer))
}

/// The body alone, as a batch's results hold it.
pub fn text_body(api: Api, answer: &str) -> Value {
    match api {
        Api::Chat => chat(
            json!({"role": "assistant", "content": answer, "refusal": null}),
            "stop",
        ),
        Api::Responses => response(response_message(answer)),
        Api::Messages => message(json!([{"type": "text", "text": answer}]), Some("end_turn")),
        Api::Gemini => gemini(json!({"text": answer}), Some("STOP")),
    }
}

/// The answer as the arguments of a tool call.
pub fn tool_call(api: Api, name: &str, answer: &str) -> String {
    let object: Value = serde_json::from_str(answer).expect("an answer is JSON");
    http_response(match api {
        Api::Chat => {
            let call = json!({"id": "call_1", "type": "function", "function": {"name": name, "arguments": answer}});
            chat(
                json!({"role": "assistant", "content": null, "tool_calls": [call]}),
                "tool_calls",
            )
        }
        Api::Responses => response(
            json!({"type": "function_call", "call_id": "call_1", "name": name, "arguments": answer}),
        ),
        Api::Messages => message(
            json!([{"type": "tool_use", "id": "toolu_1", "name": name, "input": object}]),
            Some("tool_use"),
        ),
        Api::Gemini => gemini(
            json!({"functionCall": {"name": name, "args": object}}),
            Some("STOP"),
        ),
    })
}

/// The answer as server-sent events, each in an HTTP chunk of its own.
pub fn stream(api: Api, answer: &str) -> String {
    let mut events = opening(api);
    events.extend(chunks(answer).into_iter().map(|text| delta(api, text)));
    events.extend(closing(api, answer));

    let mut body = String::new();
    for event in events {
        body += &http_chunk(&match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        });
    }
    if api == Api::Chat {
        body += &http_chunk("data: [DONE]\n\n");
    }
    format!(
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n{body}0\r\n\r\n"
    )
}

fn http_chunk(text: &str) -> String {
    format!("{:x}\r\n{text}\r\n", text.len())
}

fn http_response(body: Value) -> String {
    let body = body.to_string();
    format!(
        "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}

fn opening(api: Api) -> Vec<Value> {
    match api {
        Api::Messages => vec![
            json!({"type": "message_start", "message": message(json!([]), None)}),
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
        ],
        Api::Chat | Api::Responses | Api::Gemini => Vec::new(),
    }
}

fn delta(api: Api, text: &str) -> Value {
    match api {
        Api::Chat => chat_chunk(json!({"content": text}), None),
        Api::Responses => {
            json!({"type": "response.output_text.delta", "item_id": "msg_1", "output_index": 0, "delta": text})
        }
        Api::Messages => {
            json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}})
        }
        Api::Gemini => gemini(json!({"text": text}), None),
    }
}

fn closing(api: Api, answer: &str) -> Vec<Value> {
    match api {
        Api::Chat => vec![chat_chunk(json!({}), Some("stop"))],
        Api::Responses => {
            vec![
                json!({"type": "response.completed", "response": response(response_message(answer))}),
            ]
        }
        Api::Messages => vec![
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 40}}),
            json!({"type": "message_stop"}),
        ],
        Api::Gemini => vec![gemini(json!({"text": ""}), Some("STOP"))],
    }
}

fn chat(message: Value, finish: &str) -> Value {
    json!({
        "id": "chatcmpl-1", "object": "chat.completion", "created": 1_700_000_000, "model": MODEL,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": 90, "completion_tokens": 40, "total_tokens": 130},
    })
}

fn chat_chunk(delta: Value, finish: Option<&str>) -> Value {
    json!({
        "id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1_700_000_000, "model": MODEL,
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
    })
}

fn response(item: Value) -> Value {
    json!({
        "id": "resp_1", "object": "response", "model": MODEL, "status": "completed", "output": [item],
        "usage": {"input_tokens": 90, "output_tokens": 40, "total_tokens": 130},
    })
}

fn response_message(text: &str) -> Value {
    json!({"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
}

fn message(content: Value, stop: Option<&str>) -> Value {
    json!({
        "id": "msg_1", "type": "message", "role": "assistant", "model": MODEL, "content": content,
        "stop_reason": stop, "usage": {"input_tokens": 90, "output_tokens": 40},
    })
}

fn gemini(part: Value, finish: Option<&str>) -> Value {
    json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": finish}],
        "usageMetadata": {"promptTokenCount": 90, "candidatesTokenCount": 40, "totalTokenCount": 130},
        "modelVersion": MODEL, "responseId": "resp_1",
    })
}
