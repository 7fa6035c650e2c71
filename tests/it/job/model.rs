//! The model behind the loopback vendor. Asked about `row N`, it answers `{"n": N}` in the end.
//!
//! Of every three rows one is right at once, one needs a correction, and one calls a tool first.

use serde_json::{Value, json};

/// A row that no vendor takes.
pub const TOO_LONG: u32 = 999;

/// What a wrong answer adds to the right one.
pub const ERROR: u32 = 1_000_000;

/// A row, and how many turns the model has had in it.
pub type Question = (u32, usize);

pub fn questions_of(row: u32) -> Vec<Question> {
    match row % 3 {
        0 => vec![(row, 0)],
        _ => vec![(row, 0), (row, 1)],
    }
}

pub fn question(body: &Value) -> Question {
    let messages = ["messages", "input", "contents"]
        .iter()
        .find_map(|name| body[name].as_array());
    let messages = messages.unwrap();
    let prompt = messages
        .iter()
        .find(|message| message["role"] == "user")
        .unwrap()
        .to_string();
    let digits = prompt
        .split_once("row ")
        .unwrap()
        .1
        .split(|c: char| !c.is_ascii_digit())
        .next();
    let is_the_models = |message: &&Value| {
        message["role"] == "assistant"
            || message["role"] == "model"
            || message["type"] == "function_call"
    };
    (
        digits.unwrap().parse().unwrap(),
        messages.iter().filter(is_the_models).count(),
    )
}

/// The reply in the API of the request. Each takes 100 tokens and gives 10.
pub fn reply(body: &Value) -> Option<Value> {
    let (row, turns) = question(body);
    if row == TOO_LONG {
        return None;
    }
    let calls = row % 3 == 2 && turns == 0;
    let is_wrong = row % 3 == 1 && turns == 0;
    let value = json!({"n": if is_wrong { row + ERROR } else { row }});
    let text = value.to_string();

    let reply = if body["contents"].is_array() {
        let part = if calls {
            json!({"functionCall": {"name": "look", "args": value}})
        } else {
            json!({"text": text})
        };
        json!({
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110},
        })
    } else if body["input"].is_array() {
        let item = if calls {
            json!({"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "look", "arguments": text})
        } else {
            let content = json!({"type": "output_text", "text": text, "annotations": []});
            json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [content]})
        };
        json!({"id": "resp_1", "object": "response", "status": "completed", "output": [item],
               "usage": {"input_tokens": 100, "output_tokens": 10}})
    } else if body["model"] == "claude" {
        let (block, reason) = if calls {
            (
                json!({"type": "tool_use", "id": "toolu_1", "name": "look", "input": value}),
                "tool_use",
            )
        } else {
            (json!({"type": "text", "text": text}), "end_turn")
        };
        json!({"id": "msg_1", "type": "message", "role": "assistant", "model": "claude", "content": [block],
               "stop_reason": reason, "usage": {"input_tokens": 100, "output_tokens": 10}})
    } else {
        let call = json!({"id": "call_1", "type": "function", "function": {"name": "look", "arguments": text}});
        let (message, reason) = if calls {
            (
                json!({"role": "assistant", "tool_calls": [call]}),
                "tool_calls",
            )
        } else {
            (json!({"role": "assistant", "content": text}), "stop")
        };
        json!({"id": "chat_1", "object": "chat.completion", "created": 1, "model": body["model"],
               "choices": [{"index": 0, "message": message, "finish_reason": reason}],
               "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}})
    };
    Some(reply)
}
