//! A real llama-server, at `LLAMA_CPP_BASE_URL`.

use formwork::Dialect;
use formwork::model::{ChatModel, Format, Request};

use super::{assert_none, zoo};

#[tokio::test]
#[ignore = "needs a llama-server at LLAMA_CPP_BASE_URL"]
async fn llama_server_enforces_every_schema_of_the_zoo() {
    let model = formwork::model("llama.cpp:any").unwrap();
    let mut faults = Vec::new();
    for exhibit in zoo() {
        let mut request = Request::new("Say hello.");
        let schema = exhibit.schema.lowered(Dialect::LlamaCpp);
        request.response_format = Some(Format::Schema {
            name: "answer".into(),
            schema,
        });
        request.max_tokens = Some(2);
        request.temperature = Some(0.0);
        match model.chat(&request).await {
            Ok(reply) if follows_a_grammar(&reply.turn.text) => {}
            outcome => faults.push(format!("{}: {outcome:?}", exhibit.name)),
        }
    }
    assert_none(faults);
}

/// Under a grammar that failed to load, the model says hello. The server allows a fence.
fn follows_a_grammar(text: &str) -> bool {
    let text = text.trim_start();
    text.is_empty() || text.starts_with(['{', '`'])
}
