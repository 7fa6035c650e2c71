//! A document that is read in parts: splitting it, and merging the parts' answers.

mod complete;
mod doubt;
mod excerpt;
mod merge;
mod overlap;
mod pair;
mod schedule;
mod settle;
mod split;
mod table;

use std::collections::HashSet;
use std::sync::Arc;

use self::complete::IN_NO_PART;
pub(crate) use self::overlap::can_overlap;
pub(crate) use self::schedule::Schedule;
pub(crate) use self::settle::{Ruling, Settlement};
pub(crate) use self::split::Part;
use super::cursor::Cursor;
use super::locate::Source;
use super::node::{Json, Node};
use super::update;
use crate::json::{Path, Segment};
use crate::schema::{Compiled, Problems};

/// The answers of the parts so far, as one value.
pub(crate) struct Merged {
    schema: Arc<Compiled>,
    source: Arc<Source>,
    value: Node,
}

impl Merged {
    pub fn new(schema: Arc<Compiled>, source: Arc<Source>) -> Self {
        Self {
            schema,
            source,
            value: Node::default(),
        }
    }

    /// The part to read in place of this one, if its answer cannot be merged with certainty.
    ///
    /// That starts at the line after the doubtful text, or else where the overlap ends.
    pub fn part_without_doubt(&self, part: &Part, found: &Node) -> Option<Part> {
        let cursor = Cursor::root(&self.schema.shapes);
        let doubt_ends = doubt::end_of_doubt(&self.value, found, &part.span, cursor)
            .filter(|&end| end > part.span.start)?;
        let overlap_ends = self.value.part.end.min(part.span.end).max(doubt_ends);
        let start = match self.source.text()[doubt_ends..overlap_ends].find('\n') {
            Some(offset) => doubt_ends + offset + 1,
            None => overlap_ends,
        };
        Some(Part {
            span: start..part.span.end,
            header: None,
        })
    }

    /// Takes in the next part's answer, whose places are those of the document.
    pub fn add(&mut self, part: &Part, found: Node) {
        let document = self.source.text();
        merge::merge(&mut self.value, found, part, document, &self.schema.shapes);
    }

    /// The next round of calls that settle what the parts disagree on. It is empty at the end.
    pub fn disputes(&mut self, most_bytes: usize) -> Vec<Settlement> {
        settle::open(
            &mut self.value,
            &self.schema.shapes,
            &self.source,
            most_bytes,
        )
    }

    pub fn settle(&mut self, rulings: Vec<Ruling>) {
        settle::close(&mut self.value, &self.schema.shapes, rulings);
    }

    /// The value in the user's shape. It has yet to be checked.
    pub fn finish(mut self) -> Node {
        let shapes = &self.schema.shapes;
        if self.value.is_null() {
            match complete::empty(shapes, shapes.root, &mut Vec::new()) {
                Some(empty) => self.value.value = empty,
                None => self.value.add_problem(IN_NO_PART, IN_NO_PART),
            }
        }
        complete::complete(&mut self.value, Cursor::root(shapes));
        self.value
    }
}

/// The prompt that asks for a merged value to be corrected, with passages in place of the document.
pub(crate) fn correction(
    merged: &Node,
    problems: &Problems,
    schema: &Compiled,
    source: &Source,
    most_bytes: usize,
) -> String {
    let paths: Vec<&Path> = problems.iter().map(|problem| &problem.path).collect();
    let mut prompt = update::introduce(merged, schema, most_bytes / 2, &paths);
    prompt +=
        "This record was put together from the parts of a long text. Correct these problems: ";
    prompt += &problems.to_string();
    for path in paths {
        let value = path.segments().iter().try_fold(merged, Node::child);
        if let Some(span) = value.and_then(pair::extent).filter(|span| span.len() < 400)
            && !path.segments().is_empty()
            && prompt.len() < most_bytes
        {
            let passage = serde_json::Value::from(&source.text()[source.widened(span, 80)]);
            prompt += &format!("\n{path} comes from the passage {passage}");
        }
    }
    prompt
}

/// Gives out the items of one list of a [`Merged`] value, as soon as no later part can change them.
#[derive(Default)]
pub(crate) struct FinalItems {
    passed: usize,
    /// The items so far, if the schema wants no repeats.
    seen: HashSet<String>,
}

impl FinalItems {
    /// The items that have become final, now that all parts before `open_byte` are merged.
    pub fn take(&mut self, merged: &Merged, steps: &[String], open_byte: usize) -> Vec<Node> {
        let mut cursor = Cursor::root(&merged.schema.shapes);
        let mut list = &merged.value;
        for step in steps {
            let segment = match (&list.value, step.parse()) {
                (Json::List(_), Ok(index)) => Segment::Index(index),
                _ => Segment::Key(step.clone()),
            };
            cursor = cursor.narrowed(list).child(&segment);
            match list.child(&segment) {
                Some(child) if list.rivals.is_empty() => list = child,
                _ => return Vec::new(),
            }
        }
        let Json::List(items) = &list.value else {
            return Vec::new();
        };
        let is_final = |item: &&Node| {
            let end = pair::extent(item).map_or(item.part.end, |extent| extent.end);
            end <= open_byte && !settle::has_disputes(item)
        };
        let mut taken = Vec::new();
        for item in items.iter().skip(self.passed).take_while(is_final) {
            let mut item = item.clone();
            complete::complete(&mut item, cursor.child(&Segment::Index(self.passed)));
            // It is left to the end, where it is salvaged or fails the run.
            if item.has_problems() {
                break;
            }
            self.passed += 1;
            if !cursor.wants_unique_items() || self.seen.insert(item.identity()) {
                taken.push(item);
            }
        }
        taken
    }
}
