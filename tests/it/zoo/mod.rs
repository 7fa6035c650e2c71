//! Many types and schemas, lowered to every dialect and lifted back.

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
    types::exhibits()
        .into_iter()
        .chain(schemas::exhibits())
        .collect()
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
