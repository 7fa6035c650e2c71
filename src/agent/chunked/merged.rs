//! What follows the parts: settling their disputes, and checking and correcting the whole.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use serde::de::{DeserializeOwned, IgnoredAny};

use super::transcript::Transcript;
use super::{ChunkedRun, is_local};
use crate::agent::answer::Outcome;
use crate::agent::error::Cause;
use crate::agent::extract;
use crate::agent::machine::Task;
use crate::agent::receive::Signal;
use crate::agent::validator::Declined;
use crate::model::ErrorKind;
use crate::schema::Problems;
use crate::source::chunk::{self, Merged, Settlement};
use crate::source::{Extracted, Extraction, Goal, Node, OnProblem, Question, Source};

pub(super) struct Accepted<T> {
    pub output: T,
    pub extracted: Extracted,
    pub is_merged: bool,
}

impl<T: DeserializeOwned + Send + 'static, D: Send + Sync + 'static> ChunkedRun<T, D> {
    /// No prompt is much longer than `most_bytes`, which is known to fit.
    pub(super) async fn conclude(
        &self,
        mut merged: Merged,
        most_bytes: usize,
        transcript: &mut Transcript,
    ) -> Result<Accepted<T>, Cause> {
        self.settle(&mut merged, most_bytes, transcript).await?;
        let (output, extracted) = self.check(merged.finish(), most_bytes, transcript).await?;
        self.listener
            .tell(|| Signal::Checked(extracted.value.to_json()))
            .await;
        Ok(Accepted {
            output,
            extracted,
            is_merged: true,
        })
    }

    async fn settle(
        &self,
        merged: &mut Merged,
        most_bytes: usize,
        transcript: &mut Transcript,
    ) -> Result<(), Cause> {
        loop {
            let settlements = merged.disputes(most_bytes);
            if settlements.is_empty() {
                return Ok(());
            }
            let mut outcomes = stream::iter(settlements)
                .map(|settlement| self.ask_to_settle(settlement))
                .buffered(self.agent.settings.max_concurrent_parts);
            let mut rulings = Vec::new();
            while let Some((settlement, outcome)) = outcomes.next().await {
                match transcript.add(outcome) {
                    Ok((_, extracted)) => rulings.extend(settlement.rulings(extracted.value)),
                    Err(cause) if self.task.salvages && is_local(&cause) => {
                        rulings.extend(settlement.unsettled(cause.kind().code()));
                    }
                    Err(cause) => return Err(cause),
                }
            }
            merged.settle(rulings);
        }
    }

    async fn ask_to_settle(&self, settlement: Settlement) -> (Settlement, Outcome<IgnoredAny>) {
        let question = Question::settlement(&self.schema, settlement.schema.clone());
        let source = Arc::new(Source::new(settlement.excerpt.text.as_str()));
        let extraction = Extraction::new(self.schema.clone(), &question, source, Goal::Part);
        let driver = self.driver(
            self.side_task(&question),
            settlement.prompt.clone(),
            extraction,
        );
        (settlement, driver.run().await)
    }

    /// A task that asks for something else than the examples show.
    fn side_task(&self, question: &Question) -> Task {
        Task {
            guidance: question.guidance.clone(),
            examples: Vec::new(),
            salvages: false,
            ..self.task.clone()
        }
    }

    /// Checks the merged value as a first attempt, has it corrected, and salvages it as a last
    /// resort.
    async fn check(
        &self,
        merged: Node,
        most_bytes: usize,
        transcript: &mut Transcript,
    ) -> Result<(T, Extracted), Cause> {
        // What no part stated could only be invented, by a model that does not see the text.
        let is_correctable = self.agent.settings.max_attempts > 1 && !merged.has_problems();
        let mut extracted = Extracted::from(merged);
        let mut failure = None;
        if is_correctable {
            let problems = match self.accept(&mut extracted, OnProblem::Fail).await {
                Ok(output) => return Ok((output, extracted)),
                Err(Declined::Failure(cause)) => return Err(cause),
                Err(Declined::Problems(problems)) => problems,
            };
            transcript.add_failed_attempt(extracted.value.to_string(), problems.clone());
            match transcript.add(
                self.ask_to_correct(&extracted.value, &problems, most_bytes)
                    .await,
            ) {
                Err(cause) if self.task.salvages && is_local(&cause) => failure = Some(cause),
                outcome => return outcome,
            }
        }
        let on_problem = if self.task.salvages {
            OnProblem::LeaveOut
        } else {
            OnProblem::Fail
        };
        match (self.accept(&mut extracted, on_problem).await, failure) {
            (Ok(output), _) => Ok((output, extracted)),
            (Err(Declined::Failure(cause)), _) | (Err(_), Some(cause)) => Err(cause),
            (Err(Declined::Problems(problems)), None) => {
                let message = format!(
                    "the parts' answers do not make a valid whole: {}",
                    problems.redacted()
                );
                transcript.add_failed_attempt(extracted.value.to_string(), problems);
                Err(Cause::new(ErrorKind::Invalid, message))
            }
        }
    }

    async fn accept(
        &self,
        extracted: &mut Extracted,
        on_problem: OnProblem,
    ) -> Result<T, Declined> {
        let question = Question::answer(&self.schema);
        let extraction = Extraction::new(
            self.schema.clone(),
            question,
            self.source.clone(),
            Goal::Answer,
        );
        let mut context = self.context.clone();
        context.usage = context.budget.spending().usage;
        extract::accept(
            &extraction,
            extracted,
            on_problem,
            self.agent.settings.parsing,
            &self.validators,
            &context,
        )
        .await
    }

    /// Asks for changes, as an update does, so that the rest of a long value cannot be lost.
    async fn ask_to_correct(
        &self,
        merged: &Node,
        problems: &Problems,
        most_bytes: usize,
    ) -> Outcome<T> {
        let question = Question::changes(&self.schema);
        let goal = Goal::Update(merged.clone());
        let extraction = Extraction::new(self.schema.clone(), question, self.source.clone(), goal);
        let prompt = chunk::correction(merged, problems, &self.schema, &self.source, most_bytes);
        let attempts_left = self.agent.settings.max_attempts - 1;
        let agent = self.agent.clone().max_attempts(attempts_left);
        let driver = self.driver_for(agent, self.side_task(question), prompt, extraction);
        driver.with_validators(self.validators.clone()).run().await
    }
}
