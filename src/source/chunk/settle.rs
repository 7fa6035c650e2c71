//! Puts the values on which parts disagree to the model.

use std::sync::Arc;

use serde_json::json;

use super::excerpt::Excerpt;
use super::pair;
use crate::json::{Path, Segment, clip};
use crate::schema::shape::Shapes;
use crate::schema::{Compiled, Problem};
use crate::source::cursor::{ShapeCursor, Use};
use crate::source::form::{Completeness, Writer, any_of, closed_object};
use crate::source::locate::{Needle, Source, Span};
use crate::source::node::{Json, Node};
use crate::source::wording;

/// How much of the text is shown on each side of a candidate, in bytes.
const CONTEXT: usize = 120;
/// How many characters are shown of a candidate that is chosen by its number.
const LONGEST_SHOWN: usize = 300;

/// One call's worth of disputes.
pub(crate) struct Settlement {
    pub prompt: String,
    /// An object with a field for each dispute.
    pub schema: Arc<Compiled>,
    /// The passages, in which a quoted value must stand.
    pub excerpt: Excerpt,
    disputes: Vec<Dispute>,
}

/// Some or all of the candidates for one value.
struct Dispute {
    /// The position of the value among those that are disputed.
    ticket: usize,
    label: String,
    uses: Vec<Use>,
    answer: AnswerForm,
    candidates: Vec<Node>,
    passages: Vec<Span>,
    text: String,
}

/// How the model settles a dispute.
#[derive(Clone, Copy)]
enum AnswerForm {
    /// It writes the value, which may be a new one, such as a summary of the candidates.
    Value,
    /// It gives a candidate's number. Made to copy an invoice of 300 lines, it might lose some.
    Number,
}

/// What the model decided, by the position of the disputed value.
pub(crate) struct Ruling {
    ticket: usize,
    value: Node,
}

/// The calls that settle the open disputes, each with a prompt of about `most_bytes`.
///
/// The candidates for one value may fill several calls. Their rulings are then the next round's.
pub(super) fn open(
    merged: &mut Node,
    shapes: &Shapes,
    source: &Source,
    most_bytes: usize,
) -> Vec<Settlement> {
    let mut disputes = Vec::new();
    for (ticket, disputed) in disputed(merged, shapes).into_iter().enumerate() {
        disputed.divide(ticket, source, most_bytes, &mut disputes);
    }

    let mut batches: Vec<Vec<Dispute>> = Vec::new();
    let mut bytes = 0;
    for dispute in disputes {
        bytes += dispute.text.len();
        match batches.last_mut() {
            Some(batch)
                if bytes <= most_bytes
                    && batch.iter().all(|other| other.label != dispute.label) =>
            {
                batch.push(dispute);
            }
            _ => {
                bytes = dispute.text.len();
                batches.push(vec![dispute]);
            }
        }
    }
    let batches = batches.into_iter();
    batches
        .map(|batch| Settlement::new(batch, shapes, source.text()))
        .collect()
}

/// Puts the rulings of one round in place of their candidates.
pub(super) fn close(merged: &mut Node, shapes: &Shapes, rulings: Vec<Ruling>) {
    let mut disputed = disputed(merged, shapes);
    let mut decided: Vec<Vec<Node>> = vec![Vec::new(); disputed.len()];
    for Ruling { ticket, value } in rulings {
        if !decided[ticket].iter().any(|other| other.equals(&value)) {
            decided[ticket].push(value);
        }
    }
    for (disputed, mut values) in disputed.iter_mut().zip(decided) {
        if !values.is_empty() {
            *disputed.node = values.remove(0);
            disputed.node.rivals = values;
        }
    }
}

impl Settlement {
    fn new(disputes: Vec<Dispute>, shapes: &Shapes, document: &str) -> Self {
        let mut writer = Writer::new(shapes, Completeness::Whole);
        let mut prompt = String::from(wording::SETTLE);
        let mut fields = Vec::new();
        let mut passages = Vec::new();
        for dispute in &disputes {
            let schema = match dispute.answer {
                AnswerForm::Value => {
                    let branches = dispute.uses.iter().map(|&used| writer.value(used));
                    any_of(branches.collect())
                }
                AnswerForm::Number => {
                    let numbers: Vec<usize> = (1..=dispute.candidates.len()).collect();
                    json!({"type": "integer", "enum": numbers})
                }
            };
            fields.push((dispute.label.clone(), schema));
            prompt += &dispute.text;
            passages.extend_from_slice(&dispute.passages);
        }
        Self {
            prompt,
            schema: writer.finish(closed_object(fields)),
            excerpt: Excerpt::new(document, joined(passages)),
            disputes,
        }
    }

    /// Reads the model's answer. A candidate that it chose keeps the places that its part found.
    pub fn rulings(self, mut answer: Node) -> Vec<Ruling> {
        self.excerpt.relocate(&mut answer);
        let mut rulings = Vec::new();
        for dispute in self.disputes {
            let given = answer.child_mut(&Segment::Key(dispute.label.clone()));
            let given = given.map(std::mem::take).unwrap_or_default();
            rulings.push(Ruling {
                ticket: dispute.ticket,
                value: dispute.decided_value(given),
            });
        }
        rulings
    }

    /// Gives each value a problem instead of a ruling, so that it can be left out.
    pub fn unsettled(self, why: &str) -> Vec<Ruling> {
        let message = format!("the parts disagree, and that could not be settled: {why}");
        let problem = Problem::new(Path::default(), &message, "the parts disagree");
        let mut rulings = Vec::new();
        for mut dispute in self.disputes {
            let mut value = dispute.candidates.swap_remove(0);
            value.problems.push(problem.clone());
            rulings.push(Ruling {
                ticket: dispute.ticket,
                value,
            });
        }
        rulings
    }
}

impl Dispute {
    fn decided_value(self, mut given: Node) -> Node {
        given.part = self.candidates[0].part.clone();
        for (position, candidate) in self.candidates.into_iter().enumerate() {
            let is_chosen = match self.answer {
                AnswerForm::Value => candidate.equals(&given),
                AnswerForm::Number => given.to_string().parse() == Ok((position + 1) as f64),
            };
            if is_chosen {
                return candidate;
            }
        }
        given
    }
}

/// The spans in order, with those that overlap made one.
fn joined(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_by_key(|span| span.start);
    let mut joined: Vec<Span> = Vec::new();
    for span in spans {
        match joined.last_mut() {
            Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
            _ => joined.push(span),
        }
    }
    joined
}

/// A value with rivals.
struct Disputed<'n> {
    node: &'n mut Node,
    path: Path,
    uses: Vec<Use>,
    /// Where the list item stands that it belongs to.
    item: Option<Span>,
}

/// The disputed values that have no dispute inside them, in a fixed order.
fn disputed<'n>(root: &'n mut Node, shapes: &Shapes) -> Vec<Disputed<'n>> {
    let mut finder = DisputeFinder {
        path: Vec::new(),
        found: Vec::new(),
    };
    finder.find(root, ShapeCursor::root(shapes), None);
    finder.found
}

struct DisputeFinder<'n> {
    path: Vec<Segment>,
    found: Vec<Disputed<'n>>,
}

impl<'n> DisputeFinder<'n> {
    fn find(&mut self, node: &'n mut Node, cursor: ShapeCursor<'_>, item: Option<Span>) {
        if !has_disputes_inside(node) && !node.rivals.iter().any(has_disputes_inside) {
            if !node.rivals.is_empty() {
                self.found.push(Disputed {
                    node,
                    path: self.path.iter().cloned().collect(),
                    uses: cursor.uses,
                    item,
                });
            }
            return;
        }
        let variant = cursor.clone().narrowed(node);
        for rival in &mut node.rivals {
            self.find(rival, cursor.clone(), item.clone());
        }
        for (segment, child) in node.value.children_mut() {
            let item = match segment {
                Segment::Index(_) if has_disputes(child) => pair::extent(child),
                _ => item.clone(),
            };
            let cursor = variant.child(&segment);
            self.path.push(segment);
            self.find(child, cursor, item);
            self.path.pop();
        }
    }
}

pub(super) fn has_disputes(node: &Node) -> bool {
    !node.rivals.is_empty() || has_disputes_inside(node)
}

fn has_disputes_inside(node: &Node) -> bool {
    match &node.value {
        Json::List(items) => items.iter().any(has_disputes),
        Json::Object(members) => members.values().any(has_disputes),
        _ => false,
    }
}

impl Disputed<'_> {
    /// Divides the candidates into groups that fit a call. Each takes two at least, so rounds end.
    fn divide(
        self,
        ticket: usize,
        source: &Source,
        most_bytes: usize,
        disputes: &mut Vec<Dispute>,
    ) {
        let label = match self.path.segments() {
            [] => "value".to_owned(),
            _ => self.path.to_string(),
        };
        let first = Node {
            rivals: Vec::new(),
            ..self.node.clone()
        };
        let count = 1 + self.node.rivals.len();
        let answer = self.answer_form();
        let candidates = std::iter::once(first).chain(self.node.rivals.iter().cloned());
        for (position, candidate) in candidates.enumerate() {
            let passage = self.passage(&candidate, source);
            let mut json = candidate.to_string();
            if matches!(answer, AnswerForm::Number) {
                json = clip(&json, LONGEST_SHOWN).into_owned();
            }
            let line = wording::candidate(&json, &source.text()[passage.clone()]);

            let is_full = |group: &Dispute| {
                group.candidates.len() > 1
                    && position + 1 < count
                    && group.text.len() + line.len() > most_bytes
            };
            if position == 0 || disputes.last().is_some_and(is_full) {
                disputes.push(Dispute {
                    ticket,
                    label: label.clone(),
                    uses: self.uses.clone(),
                    answer,
                    candidates: Vec::new(),
                    passages: Vec::new(),
                    text: match answer {
                        AnswerForm::Value => wording::give_the_value(&label),
                        AnswerForm::Number => wording::give_the_number(&label),
                    },
                });
            }
            if let Some(group) = disputes.last_mut() {
                group.candidates.push(candidate);
                group.passages.push(passage);
                group.text += &match answer {
                    AnswerForm::Value => format!("- {line}"),
                    AnswerForm::Number => format!("{}. {line}", group.candidates.len()),
                };
            }
        }
    }

    /// Lists and objects are rivals only if they are different variants of an enum.
    fn answer_form(&self) -> AnswerForm {
        let mut candidates = std::iter::once(&*self.node).chain(&self.node.rivals);
        if candidates.any(|one| matches!(one.value, Json::List(_) | Json::Object(_))) {
            AnswerForm::Number
        } else {
            AnswerForm::Value
        }
    }

    /// Around the candidate's place, or else its item's, or else wherever its part names the field.
    fn passage(&self, candidate: &Node, source: &Source) -> Span {
        let own = pair::place_of(candidate).map(|places| places.likeliest.clone());
        let item = self.item.clone().filter(|item| item.len() <= 4 * CONTEXT);
        if let Some(span) = own.or(item) {
            return source.widened(span, CONTEXT);
        }
        let part = Source::new(&source.text()[candidate.part.clone()]);
        let key = match self.path.segments().last() {
            Some(Segment::Key(key)) => Some(key.replace('_', " ")),
            _ => None,
        };
        let words = [candidate.as_str(), key.as_deref()].into_iter().flatten();
        let mut found = words.filter_map(|words| part.nearest_span(&Needle::text(words)));
        let span = part.widened(found.next().unwrap_or(0..CONTEXT), CONTEXT);
        candidate.part.start + span.start..candidate.part.start + span.end
    }
}
