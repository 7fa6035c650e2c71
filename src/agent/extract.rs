//! Checks an answer that has marks, lists changes, or may be salvaged.

use std::sync::Arc;

use serde::de::{DeserializeOwned, IgnoredAny};

use super::Context;
use super::check::{self, Passed};
use super::error::Cause;
use super::machine::{Machine, State, Verdict};
use super::validator::{self, Declined, Validators};
use crate::json::Repair;
use crate::schema::{Asked, Compiled, Parsing, Problems};
use crate::source::{Extracted, Extraction, Goal, Node, OnProblem, Question, Source};

/// The extraction that a run needs. Most need none, and pay nothing for it.
pub(super) fn of(
    schema: Option<&Arc<Compiled>>,
    state: &State,
) -> Result<Option<Extraction>, Cause> {
    let task = &state.task;
    let Some(schema) = schema else {
        return Ok(None);
    };
    if !schema.shapes.has_marks() && !task.salvages && task.record.is_none() {
        return Ok(None);
    }
    let prompt = task
        .prompt
        .and_then(|index| state.conversation.messages.get(index));
    let text = prompt.and_then(|prompt| prompt.text().get(task.prompt_offset..));
    let text = text.unwrap_or_default();
    if schema.shapes.has_marks() && text.trim().is_empty() {
        return Err(Cause::config(
            "the output has `quoted` or `cited` values, but the prompt has no text to look in; \
             a history, an example and an attachment do not count",
        ));
    }
    let (question, goal) = match &task.record {
        Some(record) => (
            Question::changes(schema),
            Goal::Update(parse_record(record)?),
        ),
        None => (Question::answer(schema), Goal::Answer),
    };
    let source = Arc::new(Source::new(text));
    Ok(Some(Extraction::new(
        schema.clone(),
        question,
        source,
        goal,
    )))
}

fn parse_record(record: &str) -> Result<Node, Cause> {
    Node::parse(record).map_err(|_| Cause::config("the record to update is nested too deeply"))
}

/// Puts the answer in the open turn to the source, to its schema and to the validators.
pub(super) async fn judge<T: DeserializeOwned + 'static, D: 'static>(
    machine: &Machine,
    extraction: &Extraction,
    validators: &Validators<T, D>,
    context: &Context<D>,
) -> Result<Passed<T>, Verdict> {
    let on_problem = if machine.state().task.salvages && machine.is_last_attempt() {
        OnProblem::LeaveOut
    } else {
        OnProblem::Fail
    };
    let (mut extracted, repairs) = read::<T>(machine, extraction, on_problem)?;
    let parsing = machine.settings().parsing;
    let value = accept(
        extraction,
        &mut extracted,
        on_problem,
        parsing,
        validators,
        context,
    )
    .await?;
    Ok(Passed {
        value,
        repairs,
        json: None,
        extracted: Some(Box::new(extracted)),
    })
}

/// Reads the answer in the open turn, and locates its values.
fn read<T: DeserializeOwned + 'static>(
    machine: &Machine,
    extraction: &Extraction,
    on_problem: OnProblem,
) -> Result<(Extracted, Vec<Repair>), Verdict> {
    // A derived schema has no Rust type behind it. `T` has its say in `accept`.
    let (mut extracted, repairs) = if Arc::ptr_eq(&extraction.asked, &extraction.schema) {
        read_as::<T>(machine, extraction, on_problem)?
    } else {
        read_as::<IgnoredAny>(machine, extraction, on_problem)?
    };
    if machine.state().task.salvages {
        let earlier = machine.state().own_attempts().iter();
        let told: Vec<_> = earlier
            .flat_map(|attempt| attempt.problems.iter())
            .collect();
        // A doubt costs one correction. The same value, given again, is accepted.
        let mut doubts = extraction.doubts(&extracted);
        doubts.retain(|doubt| !told.contains(&doubt));
        extracted.value.attach(&doubts);
    }
    Ok((extracted, repairs))
}

fn read_as<T: DeserializeOwned + 'static>(
    machine: &Machine,
    extraction: &Extraction,
    on_problem: OnProblem,
) -> Result<(Extracted, Vec<Repair>), Verdict> {
    let verdict = match check::answer::<T>(machine, true) {
        Ok(fitting) => {
            let extracted = extraction.read(&fitting.json.unwrap_or_default(), &[]);
            return Ok((extracted.map_err(Verdict::Misfit)?, fitting.repairs));
        }
        Err(verdict) => verdict,
    };
    if on_problem == OnProblem::Fail {
        return Err(verdict);
    }
    read_despite::<T>(&verdict, machine, extraction).ok_or(verdict)
}

/// Reads an answer that has problems, for salvage. It must surely be the reply's one whole value.
fn read_despite<T: DeserializeOwned>(
    verdict: &Verdict,
    machine: &Machine,
    extraction: &Extraction,
) -> Option<(Extracted, Vec<Repair>)> {
    let state = machine.state();
    if state.unknown_ending.is_some() || machine.answer_calls().count() > 1 {
        return None;
    }
    let parsing = machine.settings().parsing;
    let tools: Vec<&str> = machine
        .settings()
        .tools
        .iter()
        .map(|tool| &*tool.name)
        .collect();
    let asked = Asked {
        parsing,
        sent: machine.sent(),
        name: Some(&state.task.output_name),
        tools: &tools,
        keeps_json: true,
    };
    let (json, repairs) = extraction.asked.read(&state.text, asked).ok()?;
    // The verdict speaks of the form that the vendor was sent, so the problems are found anew.
    let (problems, lost) = match (verdict, extraction.asked.check_json::<T>(&json, parsing)) {
        (Verdict::Misfit(_), Err(problems)) if !problems.is_setup_mistake() => (problems, &[][..]),
        (Verdict::Doubtful { problems, .. }, Ok(checked)) => match checked.doubt {
            Some(doubt) => (doubt, &[][..]),
            // Fields that a correction lost are out already, and need only be listed.
            None => (Problems::default(), &problems[..]),
        },
        _ => return None,
    };
    let mut extracted = extraction.read(&json, &problems).ok()?;
    extracted.dropped.extend_from_slice(lost);
    Some((extracted, repairs))
}

/// Puts an extracted value to the user's whole schema and to the validators.
pub(super) async fn accept<T: DeserializeOwned + 'static, D: 'static>(
    extraction: &Extraction,
    extracted: &mut Extracted,
    on_problem: OnProblem,
    parsing: Parsing,
    validators: &Validators<T, D>,
    context: &Context<D>,
) -> Result<T, Declined> {
    loop {
        let value = extraction
            .finish(extracted, on_problem, parsing)
            .map_err(Declined::Problems)?;
        match validator::run_all(validators, context, value).await {
            // Salvage leaves out what the validator points at, and tries again.
            Err(Declined::Problems(problems)) if on_problem == OnProblem::LeaveOut => {
                if extraction.blame(extracted, &problems).is_err() {
                    return Err(Declined::Problems(problems));
                }
            }
            outcome => return outcome,
        }
    }
}
