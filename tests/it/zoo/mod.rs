//! Many types and schemas, lowered to every dialect and lifted back.

mod corners;
mod dialects;
mod encode;
mod exhibit;
mod generate;
mod limits;
#[cfg(feature = "providers")]
mod live;
mod round_trip;
mod schemas;
mod types;
mod wording;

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

fn model_of(dialect: Dialect) -> MockModel {
    MockModel::new().with_capabilities(|capabilities| {
        capabilities.native_schema = true;
        capabilities.native_schema_with_tools = true;
        capabilities.dialect = dialect;
    })
}
