//! How many tokens a request has, before the vendor has counted them.

use crate::model::{Message, Request};

/// A guess that needs no tokenizer: four bytes to a token, and a thousand tokens to an attachment.
pub(crate) fn estimated_input_tokens(request: &Request) -> u64 {
    const BYTES_PER_TOKEN: usize = 4;
    const TOKENS_PER_ATTACHMENT: usize = 1000;

    let mut bytes = request.system.as_ref().map_or(0, String::len);
    if !request.tools.is_empty() {
        bytes += serde_json::to_vec(&request.tools).map_or(0, |json| json.len());
    }
    let mut attachments = 0;
    for message in &request.messages {
        bytes += message.text().len();
        attachments += message.attachments().len();
        if let Message::Assistant(turn) = message {
            bytes += turn
                .tool_calls
                .iter()
                .map(|call| call.arguments.len())
                .sum::<usize>();
        }
    }
    (bytes.div_ceil(BYTES_PER_TOKEN) + attachments * TOKENS_PER_ATTACHMENT) as u64
}
