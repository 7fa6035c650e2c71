//! Fits a value to its shape: lifts the form that was sent, coerces what has one reading, and notes
//! what is wrong with the rest.

mod coerce;
mod explain;
mod ledger;
mod lift;
mod object;
mod union;
mod wrapper;

use std::collections::HashMap;

pub(super) use explain::describe;
use ledger::{Flaw, Hop, Ledger, Trial};
pub(super) use wrapper::arguments_of_a_call;

use super::lower::Form;
use super::shape::{Id, Kind, List, Shapes};
use super::{Parsing, Problems};
use crate::json::{Document, Node, Repair, RepairKind, Span, number};

/// What a [`Fitter`] goes by.
#[derive(Clone, Copy)]
pub(super) struct Terms<'s> {
    pub shapes: &'s Shapes,
    pub parsing: Parsing,
    /// The lowered form that the reply may be in.
    pub form: Option<&'s Form>,
    /// Whether that form is known to have been sent. If not, lifting is reported as a repair.
    pub was_sent: bool,
}

pub(super) enum Fit {
    Fits {
        node: Node,
        repairs: Vec<Repair>,
    },
    /// It `is_accident` if the value is wrong even where the schema passes it.
    Flawed {
        problems: Problems,
        is_accident: bool,
    },
}

/// Fits a whole answer. If it `is_valid` already, harmless differences are left as they are.
pub(super) fn fit(
    document: &mut Document<'_>,
    node: Node,
    terms: Terms<'_>,
    is_valid: bool,
) -> Fit {
    let (ledger, scratch, seen, trials, decoded) = Default::default();
    let mut fitter = Fitter {
        document,
        terms,
        is_valid,
        ledger,
        scratch,
        seen,
        trials,
        decoded,
        trying: 0,
        depth: 0,
        bare: None,
    };
    let node = fitter.root(node);
    match fitter.ledger.tally {
        tally if tally.problems > 0 => Fit::Flawed {
            problems: fitter.problems(),
            is_accident: fitter.ledger.saw_accident,
        },
        _ => Fit::Fits {
            node,
            repairs: fitter.ledger.repairs(fitter.document),
        },
    }
}

struct Fitter<'s, 'd, 'a> {
    document: &'d mut Document<'a>,
    terms: Terms<'s>,
    is_valid: bool,
    ledger: Ledger<'s>,
    /// The children of the containers being fitted, and which of their fields have been seen.
    scratch: Vec<Node>,
    seen: Vec<bool>,
    /// What came of each container under each shape. Nested unions would otherwise take exponential time.
    trials: HashMap<(Node, Id), Trial<'s>>,
    /// What came of reading each string as JSON.
    decoded: HashMap<Node, Option<Node>>,
    /// How many attempts are under way.
    trying: usize,
    depth: usize,
    /// The value that has just been taken out of a wrapper, which is not unwrapped again.
    bare: Option<Node>,
}

impl<'s> Fitter<'s, '_, '_> {
    fn fit(&mut self, node: Node, id: Id) -> Node {
        let shapes = self.terms.shapes;
        let id = shapes.target(id);
        if matches!(node, Node::Object(_))
            && let Some(lifted) = self.lift_json_text(node, id)
        {
            return lifted;
        }
        let fitted = match (&shapes[id].kind, node) {
            (Kind::Union(_), _) => return self.union(node, id),
            (Kind::Any, _) => self.any(node),
            (Kind::Object(object), Node::Object(members)) => {
                return self.object_or_wrapper(members, object, id);
            }
            (Kind::List(list), Node::List(items)) => self.list(items, list, id),
            (Kind::Integer, Node::Number(text)) if number::is_whole(self.document.text(text)) => {
                self.whole_number(text, id)
            }
            (kind, _) if self.is_of(kind, node) => node,
            _ => return self.mismatch(node, id),
        };
        self.ruled(fitted, id)
    }

    /// Whether the node is of this kind, as far as can be told without looking inside it.
    #[inline]
    fn is_of(&self, kind: &Kind, node: Node) -> bool {
        match (kind, node) {
            (Kind::Any, _)
            | (Kind::Null, Node::Null)
            | (Kind::Boolean, Node::Bool(_))
            | (Kind::Integer | Kind::Number, Node::Integer(_))
            | (Kind::Number, Node::Number(_))
            | (Kind::String, Node::String(_))
            | (Kind::List(_), Node::List(_))
            | (Kind::Object(_), Node::Object(_)) => true,
            (Kind::Integer, Node::Number(text)) => number::is_whole(self.document.text(text)),
            (Kind::Enum(choices), Node::String(text)) => {
                choices.has_string(self.document.text(text))
            }
            (Kind::Enum(choices), _) => choices
                .values
                .iter()
                .any(|value| jsonschema::json::Node::equals_value(&self.document.at(&node), value)),
            _ => false,
        }
    }

    #[inline]
    fn ruled(&mut self, node: Node, id: Id) -> Node {
        // Outside a union, the full validator has already said all that the rules could.
        let is_settled = self.is_valid && self.trying == 0;
        if !is_settled
            && self.terms.shapes[id]
                .rules
                .validator()
                .is_some_and(|rules| !rules.is_valid(self.document.at(&node)))
        {
            self.ledger.flaw(Flaw::Rule(node, id));
        }
        node
    }

    /// Fits a child that lies one hop further in.
    #[inline]
    fn child(&mut self, hop: Hop<'s>, node: Node, id: Id) -> Node {
        self.within(hop, |this| this.fit(node, id))
    }

    #[inline]
    fn within<R>(&mut self, hop: Hop<'s>, work: impl FnOnce(&mut Self) -> R) -> R {
        self.ledger.enter(hop);
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        self.ledger.leave();
        result
    }

    fn list(&mut self, items: Span, list: &List, id: Id) -> Node {
        self.note_if_not_as_sent(id);
        let start = self.scratch.len();
        for index in 0..items.len() {
            let item = self.document.nodes(items)[index];
            let fitted = self.child(Hop::index(index), item, list.item(index));
            self.scratch.push(fitted);
        }
        Node::List(self.gather(start, Some(items)))
    }

    /// Takes the scratch nodes from `start` on as a container's children. Unchanged, they stay where they `were`.
    fn gather(&mut self, start: usize, were: Option<Span>) -> Span {
        let children = &self.scratch[start..];
        let span = were
            .filter(|&were| self.document.nodes(were) == children)
            .unwrap_or_else(|| self.document.add_nodes(children));
        self.scratch.truncate(start);
        span
    }

    /// An integer that is long, or written with a point or an exponent.
    fn whole_number(&mut self, span: Span, id: Id) -> Node {
        let (text, node) = (self.document.text(span), Node::Number(span));
        if text.len() < 19 && number::is_written_whole(text) && text != "-0" {
            return node;
        }
        let exact = number::whole(text);
        let survives_as_a_float = exact.map_or(!number::is_written_whole(text), |exact| {
            number::float(text) as i128 == exact
        });
        match exact.and_then(number::narrow) {
            Some(_) if number::is_written_whole(text) && text != "-0" => {}
            Some(_) if self.is_valid && !self.terms.shapes.is_typed && survives_as_a_float => {}
            Some(exact) if self.terms.parsing.coerce => {
                self.ledger.repair(RepairKind::WholeNumber);
                return Node::Number(self.document.add_text(&exact.to_string()));
            }
            _ if survives_as_a_float || self.terms.shapes.is_typed => {}
            _ => self.ledger.flaw(Flaw::Inexact(node, id)),
        }
        node
    }

    /// Does the work, and sets its notes aside until it is known whether they count.
    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Node) -> Trial<'s> {
        let mark = self.ledger.mark();
        self.trying += 1;
        let node = work(self);
        self.trying -= 1;
        self.ledger.set_aside(mark, node)
    }

    fn attempt_fit(&mut self, node: Node, id: Id) -> Trial<'s> {
        let may_recur = self.trying > 0
            && matches!(node, Node::Object(span) | Node::List(span) if span.len() > 0);
        if may_recur && let Some(known) = self.trials.get(&(node, id)) {
            return known.clone();
        }
        let trial = self.attempt(|this| this.fit(node, id));
        if may_recur {
            self.trials.insert((node, id), trial.clone());
        }
        trial
    }

    /// Keeps the one reading among the trials. Several that differ are no better than none.
    fn only_reading(&mut self, mut fitting: Vec<Trial<'s>>, node: Node, id: Id) -> Node {
        match fitting.pop() {
            Some(last)
                if fitting
                    .iter()
                    .all(|other| self.document.equal(other.node, last.node)) =>
            {
                self.ledger.keep(last)
            }
            _ => {
                self.ledger.flaw(Flaw::Mismatch(node, id));
                node
            }
        }
    }
}
