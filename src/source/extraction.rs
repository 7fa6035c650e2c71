//! What follows the schema's check: locating, applying changes, and salvage.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::Evidence;
use super::contested;
use super::cursor::ShapeCursor;
use super::ground::{self, Sought};
use super::locate::Source;
use super::node::{Json, Node};
use super::question::Question;
use super::salvage::{self, Optional};
use super::update::{self, CHANGES, Edit};
use crate::json::{ExactJson, Segment};
use crate::schema::{Compiled, Parsing, Problem, Problems};

/// How one run turns a reply into a value of the user's schema.
pub(crate) struct Extraction {
    /// What the value must fit in the end.
    pub schema: Arc<Compiled>,
    /// What a reply must fit. It may be the same.
    pub asked: Arc<Compiled>,
    /// What the system prompt must say.
    pub guidance: Option<String>,
    source: Arc<Source>,
    goal: Goal,
}

pub(crate) enum Goal {
    Answer,
    /// The reply lists changes to this record.
    Update(Node),
    /// The value is merged with others, and only then checked against the schema.
    #[cfg(feature = "chunking")]
    Part,
}

/// What becomes of an optional value or a list item that has a problem.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnProblem {
    Fail,
    LeaveOut,
}

/// A value on its way to being accepted.
#[derive(Default)]
pub(crate) struct Extracted {
    pub value: Node,
    pub dropped: Vec<Problem>,
    /// In an update, the changes that are still in.
    changes: Vec<Node>,
    /// What those did, each with the position of its change.
    edits: Vec<(usize, Edit)>,
    /// The changes that have problems, by their positions.
    faulty_changes: BTreeMap<usize, Vec<Problem>>,
}

impl From<Node> for Extracted {
    fn from(value: Node) -> Self {
        Self {
            value,
            ..Self::default()
        }
    }
}

impl Extracted {
    pub fn evidence(&self) -> Evidence {
        Evidence::of(&self.value)
    }

    pub fn edits(&self) -> Vec<Edit> {
        self.edits.iter().map(|(_, edit)| edit.clone()).collect()
    }
}

impl Extraction {
    pub fn new(
        schema: Arc<Compiled>,
        question: &Question,
        source: Arc<Source>,
        goal: Goal,
    ) -> Self {
        Self {
            asked: question.asked_in_place_of(&schema),
            guidance: question.guidance.clone(),
            schema,
            source,
            goal,
        }
    }

    /// In an update, what stands before the user's message.
    pub fn introduce_record(&self) -> Option<String> {
        match &self.goal {
            Goal::Update(record) => Some(update::introduce(record, &self.schema, usize::MAX, &[])),
            _ => None,
        }
    }

    /// The optional values that have a place, but only one that another field has too.
    pub fn doubts(&self, extracted: &Extracted) -> Vec<Problem> {
        contested::doubts(
            &extracted.value,
            ShapeCursor::root(&self.schema.shapes),
            &self.source,
        )
    }

    /// Locates the values of a reply, which was read under the asked schema with these problems.
    pub fn read(&self, reply: &ExactJson, problems: &[Problem]) -> Result<Extracted, Problems> {
        let mut reply = Node::parse(reply.as_str())
            .map_err(|_| Problems::whole("the reply is nested too deeply"))?;
        let mut extracted = Extracted::default();
        if let Goal::Update(_) = self.goal {
            for problem in problems {
                let [_, Segment::Index(position), ..] = problem.path.segments() else {
                    return Err(capped(problems.to_vec()));
                };
                let faults = extracted.faulty_changes.entry(*position).or_default();
                faults.push(problem.clone());
            }
        } else {
            reply.attach(problems);
        }
        self.locate(&mut reply, ShapeCursor::root(&self.asked.shapes));

        if !matches!(self.goal, Goal::Update(_)) {
            extracted.value = reply;
        } else if let Some(list) = reply.child_mut(&Segment::Key(CHANGES.into()))
            && let Json::List(changes) = &mut list.value
        {
            extracted.changes = std::mem::take(changes);
        }
        Ok(extracted)
    }

    fn locate(&self, reply: &mut Node, cursor: ShapeCursor<'_>) {
        let sought = match self.goal {
            #[cfg(feature = "chunking")]
            Goal::Part => Sought::All,
            _ if self.asked.shapes.has_marks() => Sought::Marked,
            _ => return,
        };
        ground::locate(reply, cursor.clone(), &self.source, sought);
        if !Arc::ptr_eq(&self.asked, &self.schema) {
            ground::unwrap_citations(reply, cursor);
        }
    }

    /// The value as a `T`, once it passes the user's whole schema.
    ///
    /// Leaving one value out can break a rule on its parent, such as `minItems`, so the rest is
    /// checked again until it passes or nothing more can go.
    pub fn finish<T: DeserializeOwned>(
        &self,
        extracted: &mut Extracted,
        on_problem: OnProblem,
        parsing: Parsing,
    ) -> Result<T, Problems> {
        loop {
            match &self.goal {
                Goal::Update(record) => self.apply_changes(extracted, record, on_problem)?,
                _ => self.prune(extracted, on_problem)?,
            }
            match self.check(&extracted.value, parsing) {
                Ok(value) => return Ok(value),
                Err(problems) if problems.is_setup_mistake() => return Err(problems),
                Err(problems) if on_problem == OnProblem::Fail => {
                    return Err(capped(problems.to_vec()));
                }
                Err(problems) => self.blame(extracted, &problems)?,
            }
        }
    }

    /// Marks what these problems are about, for [`finish`](Self::finish) to leave out.
    pub fn blame(&self, extracted: &mut Extracted, problems: &[Problem]) -> Result<(), Problems> {
        if problems.is_empty() {
            return Err(capped(problems.to_vec()));
        }
        let Goal::Update(_) = self.goal else {
            extracted.value.attach(problems);
            return Ok(());
        };
        for problem in problems {
            let positions = changes_behind(problem, &extracted.edits);
            if positions.is_empty() {
                return Err(capped(problems.to_vec()));
            }
            for position in positions {
                let faults = extracted.faulty_changes.entry(position).or_default();
                faults.push(problem.clone());
            }
        }
        Ok(())
    }

    fn prune(&self, extracted: &mut Extracted, on_problem: OnProblem) -> Result<(), Problems> {
        if on_problem == OnProblem::LeaveOut {
            let optional = match self.goal {
                #[cfg(feature = "chunking")]
                Goal::Part => Optional::InAPart,
                Goal::Answer | Goal::Update(_) => Optional::BySchema,
            };
            let cursor = ShapeCursor::root(&self.schema.shapes);
            salvage::prune(
                &mut extracted.value,
                cursor,
                optional,
                &mut extracted.dropped,
            );
        }
        match extracted.value.all_problems(&[]) {
            problems if problems.is_empty() => Ok(()),
            problems => Err(capped(problems)),
        }
    }

    /// Salvage leaves out whole changes. It never touches what the record had.
    fn apply_changes(
        &self,
        extracted: &mut Extracted,
        record: &Node,
        on_problem: OnProblem,
    ) -> Result<(), Problems> {
        loop {
            let faulty = std::mem::take(&mut extracted.faulty_changes);
            if !faulty.is_empty() && on_problem == OnProblem::Fail {
                return Err(capped(faulty.into_values().flatten().collect()));
            }
            let changes = std::mem::take(&mut extracted.changes)
                .into_iter()
                .enumerate();
            let sound = changes.filter(|(position, _)| !faulty.contains_key(position));
            extracted.changes = sound.map(|(_, change)| change).collect();
            for problems in faulty.into_values() {
                let path = problems[0].path.clone();
                extracted
                    .dropped
                    .push(salvage::left_out(path.segments(), problems));
            }

            let applied = update::apply(record, &extracted.changes, &self.schema.shapes);
            if applied.refused.is_empty() {
                extracted.value = applied.record;
                extracted.edits = applied.edits;
                return Ok(());
            }
            for (position, problem) in applied.refused {
                extracted
                    .faulty_changes
                    .entry(position)
                    .or_default()
                    .push(problem);
            }
        }
    }

    fn check<T: DeserializeOwned>(&self, value: &Node, parsing: Parsing) -> Result<T, Problems> {
        match self.goal {
            Goal::Answer => check(value, &self.schema, parsing),
            Goal::Update(_) => update::check(value, &self.schema, parsing),
            #[cfg(feature = "chunking")]
            Goal::Part => T::deserialize(serde_json::Value::Null).map_err(|_| Problems::default()),
        }
    }

    /// One item of a list that is still being written, in the user's shape, if it has its places.
    pub fn read_item(&self, item: &ExactJson, path: &[Segment]) -> Option<Node> {
        if !matches!(self.goal, Goal::Answer) {
            return None;
        }
        let mut cursor = ShapeCursor::root(&self.asked.shapes);
        for segment in path {
            cursor = cursor.child(segment);
        }
        let mut item = Node::parse(item.as_str()).ok()?;
        self.locate(&mut item, cursor);
        item.all_problems(&[]).is_empty().then_some(item)
    }
}

/// Checks a value that is in the user's shape. The reply that it came from has had its doubts.
pub(super) fn check<T: DeserializeOwned>(
    value: &Node,
    schema: &Compiled,
    parsing: Parsing,
) -> Result<T, Problems> {
    Ok(schema.check_json(&value.to_json(), parsing)?.value)
}

/// The changes that made the value with this problem, or else those that were made near it.
fn changes_behind(problem: &Problem, edits: &[(usize, Edit)]) -> Vec<usize> {
    let path = problem.path.segments();
    let Some((_, parent)) = path.split_last() else {
        return Vec::new();
    };
    let mut direct = Vec::new();
    let mut beside = Vec::new();
    for (position, edit) in edits {
        let edited = edit.path.segments();
        if path.starts_with(edited) || edited.starts_with(path) {
            direct.push(*position);
        } else if !parent.is_empty() && edited.starts_with(parent) {
            // Setting only the city of an address that was null leaves its street missing.
            beside.push(*position);
        }
    }
    if direct.is_empty() { beside } else { direct }
}

fn capped(problems: Vec<Problem>) -> Problems {
    let total = problems.len();
    Problems::capped(problems.into_iter(), total)
}
