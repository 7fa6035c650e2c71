//! A run that waits for approval of a tool call. The floor's tool needs none.

use formwork::model::{Message, Reply};
use formwork::{Agent, Answer, Paused, Tool};
use tokio::runtime::Runtime;

use super::{instant, scaling};
use crate::shared::Fallible;
use crate::shared::measure::{Contender, Timing, race};
use crate::shared::workload::{Contact, PROMPT, contact, history, to_json};

const TOOL_RESULT: &str = "Refunded.";

/// Where the paused run is while it waits.
#[derive(Clone, Copy)]
enum Kept {
    InMemory,
    AsJson,
}

pub fn run() -> Fallible<()> {
    scaling::begin(
        "pause: a tool call is approved",
        "turns of history",
        "with no approval",
    );
    for (label, kept) in [
        ("pause and resume", Kept::InMemory),
        ("pause, write as JSON, read and resume", Kept::AsJson),
    ] {
        scaling::rows(label, 10, |runtime, turns| Ok(time(runtime, turns, kept)))?;
    }
    Ok(())
}

fn time(runtime: &Runtime, turns: usize, kept: Kept) -> Vec<Timing> {
    let history = history(turns);
    let refund = Tool::new("refund", "Refunds the order.", async |_euros: u32| {
        Ok(TOOL_RESULT)
    });
    let trusting = agent(refund.clone());
    let wary = agent(refund.needs_approval());
    race([
        instant::contender(runtime, has_refunded, || {
            trusting.run(PROMPT).history(history.clone())
        }),
        Contender::awaited("formwork", runtime, has_refunded, async || {
            pause_and_resume(&wary, &history, kept).await
        }),
    ])
}

/// Its model calls the tool, and then answers.
fn agent(refund: Tool) -> Agent {
    let answer = to_json(&contact());
    let model = instant::model(move |request| match request.messages.last() {
        Some(Message::Tool(_)) => Reply::text(&answer),
        _ => Reply::default().with_tool_call("refund", r#"{"value": 30}"#),
    });
    Agent::new(model).tool(refund)
}

fn has_refunded(answer: &Answer<Contact>) -> bool {
    let mut texts = answer.messages.iter().map(Message::text);
    answer.output == contact() && texts.any(|text| text == TOOL_RESULT)
}

async fn pause_and_resume(
    agent: &Agent,
    history: &[Message],
    kept: Kept,
) -> Fallible<Answer<Contact>> {
    let result = agent.run::<Contact>(PROMPT).history(history.to_vec()).await;
    let error = result.err().ok_or("the run did not pause")?;
    let paused = error.paused().ok_or("the run failed")?;
    let mut paused: Paused = match kept {
        Kept::InMemory => paused.clone(),
        Kept::AsJson => serde_json::from_str(&to_json(paused))?,
    };
    for call in paused.calls() {
        paused.approve(&call.id);
    }
    Ok(agent.resume(paused).await?)
}
