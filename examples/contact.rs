//! Extracts a contact. Without `FORMWORK_MODEL`, a mock shows a correction and some repairs.

mod support;

use formwork::{Agent, MockModel};
use schemars::JsonSchema;
use serde::Deserialize;

/// A person's contact details.
#[derive(Debug, Deserialize, JsonSchema)]
#[allow(dead_code)] // It is only printed.
struct Contact {
    /// Full name
    name: String,
    #[schemars(email)]
    email: String,
    phone: Option<String>,
}

const LETTER: &str = "Thanks for the notes. Best regards, Ada Lovelace (ada@example.com, 555-0142)";

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mock = MockModel::new()
        .text(r#"{"name": "Ada Lovelace", "email": "ada at example.com"}"#)
        .text("Sorry! ```json\n{name: 'Ada Lovelace', email: 'ada@example.com', phone: '555-0142',}\n```");
    let agent =
        Agent::new(support::model_or(mock)?).instructions("Extract the sender's contact details.");

    let answer = agent.run::<Contact>(LETTER).await?;

    for attempt in &answer.failed_attempts {
        println!("sent back to the model: {}", attempt.problems);
    }
    for repair in &answer.repairs {
        println!("repaired locally: {repair}");
    }
    println!("{:#?}", answer.output);
    println!(
        "attempts: {}, tokens: {}",
        answer.attempts,
        answer.usage.total_tokens()
    );
    Ok(())
}
