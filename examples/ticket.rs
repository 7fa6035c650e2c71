//! Routes a support ticket by a schema that is known only at run time.
//!
//! The arguments are the queues: `cargo run --example ticket -- billing legal sales`.

mod support;

use formwork::{Agent, MockModel, Schema};
use serde_json::json;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut queues: Vec<String> = std::env::args().skip(1).collect();
    if queues.is_empty() {
        queues = ["billing", "bug", "shipping"].map(String::from).into();
    }
    let schema = Schema::from_value(json!({
        "type": "object",
        "properties": {
            "summary": {"type": "string", "maxLength": 80},
            "queue": {"enum": queues},
            "priority": {
                "type": "integer",
                "minimum": 1,
                "maximum": 3,
                "description": "1 is the most urgent",
            },
        },
        "required": ["summary", "queue", "priority"],
    }))?;

    // The queue's letter case and the quoted number are both repaired without another call.
    let mock = MockModel::new().answer(json!({
        "summary": "Charged twice",
        "queue": queues[0].to_uppercase(),
        "priority": "1",
    }));
    let agent = Agent::new(support::model_or(mock)?).instructions("Route the support ticket.");

    let answer = agent
        .run_as(&schema, "My card was charged twice this month!")
        .await?;

    for repair in &answer.repairs {
        println!("repaired locally: {repair}");
    }
    println!("{:#}", answer.output);
    Ok(())
}
