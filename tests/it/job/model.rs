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
    let mut lists = ["messages", "input", "contents"].iter();
    let messages = lists.find_map(|name| body[name].as_array()).unwrap();
    let prompt = messages.iter().find(|message| message["role"] == "user");
    let prompt = prompt.unwrap().to_string();
    let (_, after_row) = prompt.split_once("row ").unwrap();
    let digits: String = after_row.chars().take_while(char::is_ascii_digit).collect();
    let turns = messages.iter().filter(|message| is_the_models(message));
    (digits.parse().unwrap(), turns.count())
}

fn is_the_models(message: &Value) -> bool {
    message["role"] == "assistant"
        || message["role"] == "model"
        || message["type"] == "function_call"
}

/// What the model does with its `{"n": ..}`.
#[derive(Clone, Copy)]
enum Turn {
    Answer,
    CallTool,
}

/// The reply in the API of the request. Each takes 100 tokens and gives 10.
pub fn reply(body: &Value) -> Option<Value> {
    let (row, turns) = question(body);
    if row == TOO_LONG {
        return None;
    }
    let (turn, n) = match (row % 3, turns) {
        (1, 0) => (Turn::Answer, row + ERROR),
        (2, 0) => (Turn::CallTool, row),
        _ => (Turn::Answer, row),
    };
    let value = json!({"n": n});
    Some(if body["contents"].is_array() {
        gemini_reply(turn, &value)
    } else if body["input"].is_array() {
        responses_reply(turn, &value)
    } else if body["model"] == "claude" {
        messages_reply(turn, &value)
    } else {
        chat_reply(turn, &value, &body["model"])
    })
}

fn gemini_reply(turn: Turn, value: &Value) -> Value {
    let part = match turn {
        Turn::Answer => json!({"text": value.to_string()}),
        Turn::CallTool => json!({"functionCall": {"name": "look", "args": value}}),
    };
    json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110},
    })
}

fn responses_reply(turn: Turn, value: &Value) -> Value {
    let item = match turn {
        Turn::Answer => json!({
            "type": "message", "id": "msg_1", "role": "assistant", "status": "completed",
            "content": [{"type": "output_text", "text": value.to_string(), "annotations": []}],
        }),
        Turn::CallTool => json!({
            "type": "function_call", "id": "fc_1", "call_id": "call_1",
            "name": "look", "arguments": value.to_string(),
        }),
    };
    json!({
        "id": "resp_1", "object": "response", "status": "completed", "output": [item],
        "usage": {"input_tokens": 100, "output_tokens": 10},
    })
}

fn messages_reply(turn: Turn, value: &Value) -> Value {
    let (block, stop_reason) = match turn {
        Turn::Answer => (
            json!({"type": "text", "text": value.to_string()}),
            "end_turn",
        ),
        Turn::CallTool => (
            json!({"type": "tool_use", "id": "toolu_1", "name": "look", "input": value}),
            "tool_use",
        ),
    };
    json!({
        "id": "msg_1", "type": "message", "role": "assistant", "model": "claude",
        "content": [block], "stop_reason": stop_reason,
        "usage": {"input_tokens": 100, "output_tokens": 10},
    })
}

fn chat_reply(turn: Turn, value: &Value, model: &Value) -> Value {
    let text = value.to_string();
    let (message, finish_reason) = match turn {
        Turn::Answer => (json!({"role": "assistant", "content": text}), "stop"),
        Turn::CallTool => {
            let function = json!({"name": "look", "arguments": text});
            let call = json!({"id": "call_1", "type": "function", "function": function});
            (
                json!({"role": "assistant", "tool_calls": [call]}),
                "tool_calls",
            )
        }
    };
    json!({
        "id": "chat_1", "object": "chat.completion", "created": 1, "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    })
}
