//! Peers that make a whole call, each built once and pointed at Chat Completions on loopback.

use rig::AgentBuilder;
use rig::extractor::ExtractorBuilder;
use rig::providers::openai::{OpenAI, OpenAIConfig};
use rstructor::{Instructor, LLMClient, OpenAIClient};
use tokio::runtime::Runtime;

use crate::shared::Fallible;
use crate::shared::measure::Contender;
use crate::shared::server::Server;
use crate::shared::workload::{API_KEY, MODEL, Output, PROMPT};

/// The tool that rig's extractor takes its answer from.
pub const RIG_TOOL: &str = "submit";

pub fn rstructor<'a, T: Output + Instructor>(
    runtime: &'a Runtime,
    server: &Server,
    expected: &T,
) -> Fallible<Contender<'a>> {
    let client = OpenAIClient::new(API_KEY)?
        .base_url(&server.url)
        .model(MODEL);
    let extract = async move || Ok(client.extract::<T>(PROMPT).await?);
    Ok(Contender::awaited(
        "rstructor",
        runtime,
        |value| value == expected,
        extract,
    ))
}

/// Asks by the native schema field, as the floor, formwork and rstructor do.
pub fn rig_typed_prompt<'a, T: Output>(
    runtime: &'a Runtime,
    server: &Server,
    expected: &T,
) -> Contender<'a> {
    let agent = AgentBuilder::new(rig_client(server).chat(MODEL)).build();
    let prompt = async move || Ok(agent.prompt_typed::<T>(PROMPT).await?.output);
    Contender::awaited(
        "rig `prompt_typed`",
        runtime,
        |value| value == expected,
        prompt,
    )
}

/// Asks by a tool, so its server must reply with a call of [`RIG_TOOL`].
pub fn rig_extractor<'a, T: Output>(
    runtime: &'a Runtime,
    server: &Server,
    expected: &T,
) -> Contender<'a> {
    let extractor = ExtractorBuilder::<T>::new(rig_client(server).chat(MODEL)).build();
    let extract = async move || Ok(extractor.extract(PROMPT).await?.output);
    Contender::awaited(
        "rig `Extractor`",
        runtime,
        |value| value == expected,
        extract,
    )
}

fn rig_client(server: &Server) -> OpenAI {
    OpenAIConfig::new(API_KEY)
        .with_base_url(&server.url)
        .client()
}
