//! Runs the parts concurrently, and merges their answers in the document's order.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::transcript::Transcript;
use super::{ChunkedRun, Chunking, FinishedPart, Progress, is_local, is_too_long};
use crate::agent::answer::Outcome;
use crate::agent::error::Cause;
use crate::agent::machine::Task;
use crate::agent::receive::Signal;
use crate::json::Path;
use crate::model::ErrorKind;
use crate::schema::Problem;
use crate::source::chunk::{self, Addition, FinalItems, Merged, Part, Purpose, Schedule};
use crate::source::{Extracted, Extraction, Goal, Node, Question, Source};

/// The size of a run's parts.
pub(super) struct Size {
    pub most_bytes: usize,
    /// Whether a part of this size has worked. Until one has, they are tried one at a time.
    pub is_proven: bool,
    /// The fewest bytes that have overflowed the context.
    pub overflowed_at: Option<usize>,
}

impl Size {
    /// Takes note that this many bytes failed. Returns whether fewer are worth a try.
    pub fn shrink_after(&mut self, cause: &Cause, bytes: usize) -> bool {
        let Some(smaller) = Schedule::smaller_than(bytes).filter(|_| is_too_long(cause)) else {
            return false;
        };
        if cause.kind() == ErrorKind::ContextOverflow {
            self.overflowed_at = Some(bytes.min(self.overflowed_at.unwrap_or(bytes)));
        }
        if smaller < self.most_bytes {
            self.most_bytes = smaller;
            self.is_proven = false;
        }
        true
    }
}

/// The parts of one run, from waiting to merged.
struct Parts<'r> {
    schedule: Schedule<'r>,
    /// Those that wait for an earlier one, before they can be merged.
    finished: BTreeMap<(usize, usize), (Part, Node)>,
    merged: Merged,
    /// Less than the parts' size, once a bridge has been too long.
    most_bridge_bytes: usize,
    done: usize,
    /// Why the run fails. No more parts are started, but those under way are kept.
    failure: Option<Cause>,
    /// Why the first part failed that was left out.
    first_skipped: Option<Cause>,
}

impl<T: DeserializeOwned + Send + 'static, D: Send + Sync + 'static> ChunkedRun<T, D> {
    pub(super) async fn read_parts(
        &self,
        size: &mut Size,
        transcript: &mut Transcript,
    ) -> Result<Merged, Cause> {
        let overlaps = chunk::can_overlap(&self.schema.shapes);
        let mut parts = Parts {
            schedule: Schedule::new(self.source.text(), size.most_bytes, overlaps),
            finished: BTreeMap::new(),
            merged: Merged::new(self.schema.clone(), self.source.clone()),
            most_bridge_bytes: size.most_bytes,
            done: 0,
            failure: None,
            first_skipped: None,
        };
        let task = Task {
            guidance: Question::part(&self.schema).guidance.clone(),
            examples: self.examples(),
            ..self.task.clone()
        };
        let mut final_items = FinalItems::default();
        let mut running = FuturesUnordered::new();
        loop {
            self.tell_progress(&parts, &mut final_items).await;
            let most_running = if size.is_proven {
                self.agent.settings.max_concurrent_parts
            } else {
                1
            };
            while running.len() < most_running
                && parts.failure.is_none()
                && let Some(part) = parts.schedule.take()
            {
                running.push(self.read_part(part, task.clone()));
            }
            let Some((part, outcome)) = running.next().await else {
                break;
            };
            parts.schedule.done(&part);
            match transcript.add(outcome) {
                Ok((_, extracted)) => {
                    size.is_proven = true;
                    parts.keep(part, extracted, transcript);
                }
                Err(cause) => self.on_failed_part(&part, cause, size, &mut parts, transcript),
            }
            parts.merge_those_in_order(size.most_bytes);
        }
        match (parts.failure, parts.first_skipped) {
            (Some(cause), _) => Err(cause),
            // With every part left out, nothing is left to salvage.
            (None, Some(cause)) if transcript.finished_parts.is_empty() => Err(cause),
            _ => Ok(parts.merged),
        }
    }

    async fn read_part(&self, part: Part, task: Task) -> (Part, Outcome<IgnoredAny>) {
        let excerpt = part.excerpt(self.source.text());
        let source = Arc::new(Source::new(excerpt.text.as_str()));
        let question = Question::part(&self.schema);
        let extraction = Extraction::new(self.schema.clone(), question, source, Goal::Part);
        let prompt = chunk::prompt(&excerpt, self.instructions());
        let mut outcome = self.driver(task, prompt, extraction).run().await;
        if let Ok(passed) = &mut outcome.result
            && let Some(extracted) = &mut passed.extracted
        {
            excerpt.relocate(&mut extracted.value);
        }
        (part, outcome)
    }

    /// The run's instructions, or else the agent's.
    fn instructions(&self) -> Option<&str> {
        let of_the_run = self.task.instructions.as_deref();
        of_the_run.or(self.agent.settings.instructions.as_deref())
    }

    fn on_failed_part(
        &self,
        part: &Part,
        cause: Cause,
        size: &mut Size,
        parts: &mut Parts<'_>,
        transcript: &mut Transcript,
    ) {
        let bytes = part.span.len();
        let smaller = Schedule::smaller_than(bytes).filter(|_| is_too_long(&cause));
        // With a size of the user's own, one dense part's long reply says nothing of the others.
        let concerns_all =
            self.chunking == Chunking::AsNeeded || cause.kind() == ErrorKind::ContextOverflow;
        // An overlap tells nothing unless it is read whole.
        if let Some(smaller) = smaller
            && part.purpose != Purpose::Overlap
        {
            if part.purpose == Purpose::Bridge {
                // The part that waits for it asks again.
                parts.most_bridge_bytes = smaller;
                return;
            }
            parts.schedule.split_again(part, smaller);
            if concerns_all && size.shrink_after(&cause, bytes) {
                parts.schedule.shrink(size.most_bytes);
            }
            return;
        }
        // If the shortest part overflows before any has worked, it is the rest of the request.
        let is_hopeless = is_too_long(&cause) && transcript.finished_parts.is_empty();
        if !self.task.salvages || !is_local(&cause) || is_hopeless {
            parts.failure.get_or_insert(cause);
            return;
        }
        let message = format!(
            "bytes {:?} were left out, since their part failed with {}",
            part.span,
            cause.kind().code()
        );
        transcript.dropped.push(Problem::new(
            Path::default(),
            &message,
            "a part was left out",
        ));
        if part.purpose != Purpose::Whole {
            parts.merged.add_extra(part, Node::default());
        }
        parts.done += 1;
        parts.first_skipped.get_or_insert(cause);
    }

    async fn tell_progress(&self, parts: &Parts<'_>, final_items: &mut FinalItems) {
        let progress = Progress {
            done: parts.done,
            total: parts.done + parts.schedule.remaining(),
        };
        self.listener.tell(|| Signal::Progress(progress)).await;
        if let Some(path) = self.listener.followed_list() {
            let unmerged = parts.finished.values().map(|(part, _)| part.span.start);
            let open_byte = unmerged.fold(parts.schedule.first_open_byte(), usize::min);
            let items = final_items.take(&parts.merged, path, open_byte);
            self.listener.tell(|| Signal::Items(items)).await;
        }
    }
}

impl Parts<'_> {
    fn keep(&mut self, part: Part, extracted: Extracted, transcript: &mut Transcript) {
        for problem in &extracted.dropped {
            let message = format!("in bytes {:?}: {}", part.span, problem.message);
            transcript.dropped.push(Problem::new(
                problem.path.clone(),
                &message,
                "a value was left out",
            ));
        }
        self.done += 1;
        if part.purpose != Purpose::Whole {
            self.merged.add_extra(&part, extracted.value);
            return;
        }
        transcript.finished_parts.push(FinishedPart {
            span: part.span.clone(),
            json: extracted.value.to_string(),
        });
        // Two parts can have one span once a failed one is split again. Either will do.
        self.finished.insert(part.order(), (part, extracted.value));
    }

    fn merge_those_in_order(&mut self, most_bytes: usize) {
        let most_bridge_bytes = self.most_bridge_bytes.min(most_bytes);
        let most_bridge_bytes = self.schedule.without_header(most_bridge_bytes);
        while let Some(mut first) = self.finished.first_entry()
            && self.schedule.is_next(&first.get().0)
        {
            let (part, found) = first.get_mut();
            match self.merged.add(part, found, most_bridge_bytes) {
                Addition::Merged => {
                    first.remove();
                }
                Addition::ReadFirst(extra) => self.schedule.put_first(extra),
            }
        }
    }
}
