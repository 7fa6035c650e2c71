//! The runs in `tests/it/stored/recording-1-*.jsonl`. The first release recorded them from this
//! very file, so it must not change.

use std::collections::BTreeMap;

use formwork::model::Recording;
use formwork::{Agent, Answer, ResponseFormat, Retry, StructuredError, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const FORMATS: [ResponseFormat; 4] = [
    ResponseFormat::Auto,
    ResponseFormat::Provider,
    ResponseFormat::Tool,
    ResponseFormat::Text,
];

/// An order in a shop.
#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Order {
    /// As the customer spells it.
    pub customer: String,
    #[schemars(range(min = 1, max = 20))]
    pub quantity: u8,
    pub size: Size,
    pub note: Option<String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Size {
    Small,
    Large,
}

#[derive(Deserialize, JsonSchema)]
struct Item {
    /// The article number.
    sku: u32,
}

pub fn agent(model: Recording, format: ResponseFormat) -> Agent {
    let stock = async |item: Item| match item.sku {
        0 => Err(Retry::new("There is no article 0.").into()),
        sku => Ok(sku * 2),
    };
    Agent::new(model)
        .instructions("Take orders.\n\nBe exact.")
        .temperature(0.5)
        .max_attempts(4)
        .response_format(format)
        .tool(Tool::new("stock", "Counts what is in stock.", stock))
}

pub fn prompt(format: ResponseFormat) -> String {
    format!("Two large ones for Ada, by {format:?}.")
}

/// Calls of an unknown tool, with bad arguments, with a hint and with a result. Then answers that
/// break the schema and the rule. Then a second run, which goes on from that conversation.
pub async fn orders(
    agent: &Agent,
    format: ResponseFormat,
) -> Result<[Answer<Order>; 2], StructuredError> {
    let rule = |_: &_, order: Order| match order.customer.as_str() {
        "Ada" => Ok(order),
        _ => Err(Retry::new("Use the name in the text.").into()),
    };
    let first = agent.run::<Order>(prompt(format)).validate(rule).await?;
    let again = agent.run::<Order>("Make it three.");
    let second = again.history(first.messages.clone()).await?;
    Ok([first, second])
}

/// One prompt, asked for in three types and without tools. Each needs a correction.
pub async fn counts(
    model: Recording,
    format: ResponseFormat,
) -> Result<(u8, BTreeMap<String, bool>, String), StructuredError> {
    let agent = Agent::new(model).response_format(format);
    let prompt = format!("Count them, by {format:?}.");
    let text = agent
        .run::<String>(&prompt)
        .validate(|_, text| match text.len() {
            0..4 => Err(Retry::new("Say more.").into()),
            _ => Ok(text),
        });
    Ok((
        agent.run(&prompt).await?.output,
        agent.run(&prompt).await?.output,
        text.await?.output,
    ))
}
