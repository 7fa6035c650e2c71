//! A real llama-server, at `LLAMA_CPP_BASE_URL`.

use formwork::Dialect;
use formwork::model::{ChatModel, Format, Request};

use super::zoo;

#[tokio::test]
#[ignore = "needs a llama-server at LLAMA_CPP_BASE_URL"]
async fn llama_server_enforces_every_schema_of_the_zoo() {
    let (model, mut faults) = (formwork::model("llama.cpp:any").unwrap(), Vec::new());
    for exhibit in zoo() {
        let mut request = Request::new("Say hello.");
        let schema = exhibit.schema.lowered(Dialect::LlamaCpp);
        request.response_format = Some(Format::Schema {
            name: "answer".into(),
            schema,
        });
        (request.max_tokens, request.temperature) = (Some(2), Some(0.0));
        // Under a grammar that failed to load, the model says hello. The server allows a fence.
        match model.chat(&request).await {
            Ok(reply)
                if reply
                    .turn
                    .text
                    .trim_start()
                    .chars()
                    .next()
                    .is_none_or(|first| "{`".contains(first)) => {}
            outcome => faults.push(format!("{}: {outcome:?}", exhibit.name)),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
