//! Many runs, each with a prompt of its own, through a `Recording`. Opening the file is timed too.

use formwork::Agent;
use formwork::model::Recording;
use tokio::runtime::Runtime;

use super::{instant, scaling};
use crate::shared::Fallible;
use crate::shared::measure::{Contender, Timing, race};
use crate::shared::workload::{Contact, PROMPT, contact};

pub fn run() -> Fallible<()> {
    scaling::begin(
        "recording: runs through one file",
        "runs",
        "with no recording",
    );
    scaling::rows("record", 500, record)?;
    scaling::rows("replay", 500, replay)
}

fn record(runtime: &Runtime, runs: usize) -> Fallible<Vec<Timing>> {
    let recording = Contender::awaited(
        "formwork",
        runtime,
        |right| *right == runs,
        async || {
            let folder = tempfile::tempdir()?;
            let path = folder.path().join("replies.jsonl");
            let model = Recording::new(instant::answering(&contact()), path)?;
            count_right_answers(&Agent::new(model), runs).await
        },
    );
    Ok(race([unrecorded(runtime, runs), recording]))
}

fn replay(runtime: &Runtime, runs: usize) -> Fallible<Vec<Timing>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("replies.jsonl");
    let model = Recording::new(instant::answering(&contact()), &path)?;
    runtime.block_on(count_right_answers(&Agent::new(model), runs))?;

    let replaying = Contender::awaited(
        "formwork",
        runtime,
        |right| *right == runs,
        async || count_right_answers(&Agent::new(Recording::replay(&path)?), runs).await,
    );
    Ok(race([unrecorded(runtime, runs), replaying]))
}

fn unrecorded(runtime: &Runtime, runs: usize) -> Contender<'_> {
    let agent = Agent::new(instant::answering(&contact()));
    Contender::awaited(
        "floor",
        runtime,
        |right| *right == runs,
        async move || count_right_answers(&agent, runs).await,
    )
}

async fn count_right_answers(agent: &Agent, runs: usize) -> Fallible<usize> {
    let expected = contact();
    let mut right = 0;
    for number in 0..runs {
        let answer = agent.run::<Contact>(format!("{PROMPT} ({number})")).await?;
        if answer.output == expected {
            right += 1;
        }
    }
    Ok(right)
}
