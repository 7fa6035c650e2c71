//! All that the conversations of a chunked run were paid for, gathered for its answer or error.

use super::FinishedPart;
use super::merged::Accepted;
use crate::agent::answer::Outcome;
use crate::agent::error::{Cause, RunLog};
use crate::agent::{Answer, FailedAttempt, Strategy, StructuredError};
use crate::json::Repair;
use crate::model::{Message, Usage};
use crate::schema::{Problem, Problems};
use crate::source::Extracted;

pub(super) struct Transcript {
    /// The history, and then each conversation without it.
    log: RunLog,
    history_length: usize,
    repairs: Vec<Repair>,
    /// The last model that was asked, and how.
    asked: Option<(String, Strategy)>,
    pub dropped: Vec<Problem>,
    pub finished_parts: Vec<FinishedPart>,
}

impl Transcript {
    pub fn new(history: Vec<Message>) -> Self {
        Self {
            history_length: history.len(),
            log: RunLog {
                messages: history,
                ..RunLog::default()
            },
            repairs: Vec::new(),
            asked: None,
            dropped: Vec::new(),
            finished_parts: Vec::new(),
        }
    }

    /// Keeps one conversation, and returns what it came to.
    pub fn add<T>(&mut self, outcome: Outcome<T>) -> Result<(T, Extracted), Cause> {
        let Outcome {
            result,
            log,
            model,
            strategy,
            ..
        } = outcome;
        // A text that was too long is sent again in parts, and would only stand here twice.
        if !result.as_ref().is_err_and(super::is_too_long) {
            let own = log.messages.into_iter().skip(self.history_length);
            self.log.messages.extend(own);
        }
        self.log.failed_attempts.extend(log.failed_attempts);
        self.log.text = log.text;
        self.asked = Some((model, strategy));
        let passed = result?;
        self.repairs.extend(passed.repairs);
        Ok((passed.value, *passed.extracted.unwrap_or_default()))
    }

    pub fn add_failed_attempt(&mut self, text: String, problems: Problems) {
        self.log.text.clone_from(&text);
        self.log
            .failed_attempts
            .push(FailedAttempt { text, problems });
    }

    pub fn finish<T>(
        mut self,
        result: Result<Accepted<T>, Cause>,
        usage: Usage,
    ) -> Result<Answer<T>, StructuredError> {
        self.log.usage = usage;
        let (accepted, (model, strategy)) = match (result, self.asked) {
            (Ok(accepted), Some(asked)) => (accepted, asked),
            (result, asked) => {
                let cause = result
                    .err()
                    .unwrap_or_else(|| Cause::config("the prompt has no parts"));
                self.finished_parts.sort_by_key(|part| part.span.start);
                let error = StructuredError::new(cause, self.log).with_parts(self.finished_parts);
                return Err(match asked {
                    Some((model, strategy)) => error.of_model(model, strategy),
                    None => error,
                });
            }
        };
        let Accepted {
            output,
            mut extracted,
            is_merged,
        } = accepted;
        self.dropped.append(&mut extracted.dropped);
        let failed = self.log.failed_attempts.len();
        Ok(Answer {
            output,
            text: if is_merged {
                extracted.value.to_string()
            } else {
                self.log.text
            },
            model,
            strategy,
            attempts: u32::try_from(failed + 1).unwrap_or(u32::MAX),
            repairs: self.repairs,
            evidence: extracted.evidence(),
            dropped: Problems::all(self.dropped),
            changes: Vec::new(),
            failed_attempts: self.log.failed_attempts,
            usage,
            messages: self.log.messages,
        })
    }
}
