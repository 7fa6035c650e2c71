//! Worked examples, each of which is checked against the schema. The floor writes the same
//! prompts and answers into its history, with no checks.

use formwork::model::{Message, Reply};
use formwork::{Agent, Answer};
use tokio::runtime::Runtime;

use super::{instant, scaling};
use crate::shared::Fallible;
use crate::shared::measure::{Timing, race};
use crate::shared::workload::{Contact, PROMPT, contact, to_json};

pub fn run() -> Fallible<()> {
    scaling::begin("examples: a run that shows them", "examples", "as history");
    scaling::rows("`example`", 5, |runtime, count| Ok(time(runtime, count)))
}

fn time(runtime: &Runtime, count: usize) -> Vec<Timing> {
    let example = contact();
    let reply = to_json(&example);
    // The answer is right only if the model is shown every example.
    let agent = Agent::new(instant::model(move |request| {
        if request.messages.len() == 2 * count + 1 {
            Reply::text(&reply)
        } else {
            Reply::text("Some examples are missing.")
        }
    }));

    let is_right = |answer: &Answer<Contact>| answer.output == example;
    race([
        instant::contender(runtime, is_right, || {
            let mut history = Vec::new();
            for _ in 0..count {
                history.push(Message::user(PROMPT));
                history.push(Message::assistant(to_json(&example)));
            }
            agent.run(PROMPT).history(history)
        }),
        instant::contender(runtime, is_right, || {
            let mut run = agent.run::<Contact>(PROMPT);
            for _ in 0..count {
                run = run.example(PROMPT, &example);
            }
            run
        }),
    ])
}
