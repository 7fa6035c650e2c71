//! Values that the model put inside an object of its own making.

use super::Fitter;
use super::ledger::{Hop, Trial};
use crate::json::{Document, Node, RepairKind, Span};
use crate::schema::shape::{Id, Kind, Object, Shapes, fold};

/// Keys that say nothing about what they hold.
const NEUTRAL: [&str; 11] = [
    "result",
    "results",
    "data",
    "value",
    "values",
    "answer",
    "response",
    "output",
    "items",
    "json",
    "structuredresponse",
];

/// A key with one of these in it says that what it holds is not the answer.
const NEGATIVE: [&str; 9] = [
    "error", "fail", "invalid", "missing", "refus", "reject", "warning", "example", "schema",
];

/// The keys that may stand beside `properties` when the model fills its values into the schema.
const SKELETON: [&str; 8] = [
    "type",
    "title",
    "description",
    "required",
    "additionalProperties",
    "$schema",
    "$defs",
    "properties",
];

impl<'s> Fitter<'s, '_, '_> {
    #[inline]
    pub(super) fn object_or_wrapper(&mut self, members: Span, object: &'s Object, id: Id) -> Node {
        let Some((key, inner)) = self.wrapped(Node::Object(members), id) else {
            return self.object(members, object, id);
        };
        let as_it_is = self.attempt(|this| this.object(members, object, id));
        if as_it_is.fits() {
            return self.ledger.keep(as_it_is);
        }
        let name = self.document.string(key);
        let own_field = object
            .names
            .exact(name)
            .or(object.names.respelt(name))
            .map(|position| &object.fields[position]);
        // In a recursive shape, a lone child is not its parent.
        if own_field.is_some_and(|field| self.attempt_fit(inner, field.shape).fits()) {
            return self.ledger.keep(as_it_is);
        }
        let unwrapped = self.unwrapped(key, inner, id);
        let is_closer = own_field.is_none() && unwrapped.tally.strays == 0;
        self.ledger.keep(if unwrapped.fits() || is_closer {
            unwrapped
        } else {
            as_it_is
        })
    }

    /// The key and content of a wrapper that could be taken off a value of this shape with nothing lost.
    #[inline]
    pub(super) fn wrapped(&self, node: Node, id: Id) -> Option<(Node, Node)> {
        let Node::Object(members) = node else {
            return None;
        };
        let shape = &self.terms.shapes[id];
        if !self.terms.parsing.coerce || self.bare == Some(node) {
            return None;
        }
        let &[key, inner] = match self.document.nodes(members).as_chunks().0 {
            [only] => only,
            all if self.depth <= 1
                && all
                    .iter()
                    .all(|member| SKELETON.contains(&self.document.string(member[0]))) =>
            {
                let is_a_field = |key: Node| {
                    shape
                        .kind
                        .as_object()
                        .is_some_and(|object| object.field(self.document.string(key)).is_some())
                };
                let content = all
                    .iter()
                    .find(|member| self.document.string(member[0]) == "properties");
                content.filter(|_| !all.iter().any(|member| is_a_field(member[0])))?
            }
            _ => return None,
        };
        let could_be_it = match (&shape.kind, inner) {
            (Kind::Object(_), Node::Object(content)) => content.len() > 0,
            (Kind::Object(_) | Kind::List(_), Node::String(text)) => {
                self.document.text(text).starts_with(['{', '['])
            }
            (Kind::List(_), _) => matches!(inner, Node::List(_)),
            (Kind::Object(_), _) | (_, Node::Object(_) | Node::List(_)) => false,
            _ => true,
        };
        if !could_be_it {
            return None;
        }
        // Below the root, or around a map, an arbitrary key is likely to be data.
        let name = fold(self.document.string(key));
        let is_map = matches!(&shape.kind, Kind::Object(object) if object.is_map());
        let is_its_name = || {
            [&shape.name, &shape.title]
                .into_iter()
                .flatten()
                .any(|own| fold(own) == name)
        };
        let says_nothing = NEUTRAL.contains(&name.as_str()) || is_its_name();
        (says_nothing
            || (!is_map
                && self.ledger.is_at_root()
                && !NEGATIVE.iter().any(|word| name.contains(word))))
        .then_some((key, inner))
    }

    pub(super) fn unwrapped(&mut self, key: Node, inner: Node, id: Id) -> Trial<'s> {
        self.attempt(|this| {
            this.ledger.repair(RepairKind::Wrapper);
            let outer = this.bare.replace(inner);
            let trial = this.within(Hop::key(key).for_model_only(), |this| {
                this.attempt_fit(inner, id)
            });
            this.bare = outer;
            this.ledger.keep(trial)
        })
    }
}

/// The arguments, if the node is a tool call written out as JSON, and `is_ours` accepts its name.
pub(in crate::schema) fn arguments_of_a_call(
    document: &Document<'_>,
    node: Node,
    shapes: &Shapes,
    is_ours: impl Fn(&str) -> bool,
) -> Option<Node> {
    let outer = match node {
        Node::List(calls) if calls.len() == 1 => document.nodes(calls)[0],
        Node::Object(members) if members.len() <= 8 => node,
        _ => return None,
    };
    let call = document.member(outer, "function").unwrap_or(outer);
    let Node::String(name) = ["name", "tool"]
        .into_iter()
        .find_map(|key| document.member(call, key))?
    else {
        return None;
    };
    let (key, arguments) = ["arguments", "parameters", "input", "args"]
        .into_iter()
        .find_map(|key| Some((key, document.member(call, key)?)))?;
    let holds_nothing_else = [outer, call].iter().all(|&part| {
        let is_expected =
            |name: &str| name == key || matches!(name, "name" | "tool" | "id" | "type" | "function");
        matches!(part, Node::Object(members) if document.members(members).all(|(name, _)| is_expected(name)))
    });
    let could_be_the_value = |id| {
        shapes.can_be(id, |kind| match kind {
            Kind::Object(object) => {
                object.is_map()
                    || [key, "function"].iter().any(|key| {
                        object.field(key).is_some() && document.member(outer, key).is_some()
                    })
            }
            _ => matches!(kind, Kind::Any),
        })
    };
    let is_meant = could_be_the_value(shapes.root)
        || shapes.can_be(
            shapes.root,
            |kind| matches!(kind, Kind::List(list) if could_be_the_value(list.rest)),
        );
    let is_a_call =
        matches!(arguments, Node::Object(_)) || document.string(arguments).starts_with('{');
    (is_a_call && holds_nothing_else && !is_meant && is_ours(document.text(name)))
        .then_some(arguments)
}
