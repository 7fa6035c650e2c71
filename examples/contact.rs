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
    let model = support::model_or(mock())?;
    let agent = Agent::new(model).instructions("Extract the sender's contact details.");

    let answer = agent.run::<Contact>(LETTER).await?;

    for attempt in &answer.failed_attempts {
        println!("sent back to the model: {}", attempt.problems);
    }
    for repair in &answer.repairs {
        println!("repaired locally: {repair}");
    }
    println!("{:#?}", answer.output);
    println!("attempts: {}", answer.attempts);
    println!("tokens: {}", answer.usage.total_tokens());
    Ok(())
}

/// Its first answer has an invalid email address. Its second is right, but is not valid JSON.
fn mock() -> MockModel {
    let invalid = r#"{"name": "Ada Lovelace", "email": "ada at example.com"}"#;
    let untidy = "Sorry! ```json
{name: 'Ada Lovelace', email: 'ada@example.com', phone: '555-0142',}
```";
    MockModel::new().text(invalid).text(untidy)
}
