//! Many types and schemas, lowered to every dialect and lifted back.
//!
//! The *zoo* is the collection in `types.rs` and `schemas.rs`, and an *exhibit* is one of them.
//! `dialects.rs`, `encode.rs` and `generate.rs` play the vendor and the model, and share no code
//! with the crate.

mod corners;
mod dialects;
mod encode;
mod exhibit;
mod generate;
mod limits;
#[cfg(feature = "providers")]
mod live;
mod oracle;
mod round_trip;
mod schemas;
mod types;
mod wording;

use formwork::model::Reply;
use formwork::{Dialect, MockModel};

const ENFORCED: [Dialect; 6] = [
    Dialect::OpenAi,
    Dialect::OpenAiCompatible,
    Dialect::Anthropic,
    Dialect::Gemini,
    Dialect::LlamaCpp,
    Dialect::Vllm,
];

fn all_dialects() -> impl Iterator<Item = Dialect> {
    ENFORCED.into_iter().chain([Dialect::Plain])
}

fn zoo() -> Vec<exhibit::Exhibit> {
    let mut exhibits = types::exhibits();
    exhibits.extend(schemas::exhibits());
    exhibits
}

/// Fails with all the faults at once, since one cause tends to show in many exhibits.
#[track_caller]
fn assert_none(faults: Vec<String>) {
    let count = faults.len();
    assert!(count == 0, "{count} faults:\n{}", faults.join("\n"));
}

/// A model that writes just this JSON as its answer, in whichever form that is.
fn model_writing(dialect: Dialect, json: &serde_json::Value) -> MockModel {
    let text = json.to_string();
    model_of(dialect).respond(move |request| {
        Ok(match request.tools.iter().find(|tool| tool.is_answer) {
            Some(tool) => Reply::default().with_tool_call(&*tool.name, &text),
            None => Reply::text(&text),
        })
    })
}

fn model_of(dialect: Dialect) -> MockModel {
    MockModel::new().with_capabilities(|capabilities| {
        capabilities.native_schema = true;
        capabilities.native_schema_with_tools = true;
        capabilities.dialect = dialect;
    })
}
