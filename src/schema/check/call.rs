//! A tool call that is written out as JSON: `{"name": "look", "arguments": {"word": "x"}}`.

use super::pipeline::Pipeline;
use crate::json::{Candidate, Document, Node, Span};
use crate::schema::shape::{Kind, Shapes};
use crate::schema::{Problem, Problems, wording};

const NAME_KEYS: [&str; 5] = ["name", "tool", "tool_name", "function", "recipient_name"];
const ARGUMENT_KEYS: [&str; 6] = [
    "arguments",
    "parameters",
    "params",
    "input",
    "args",
    "tool_input",
];
/// The keys that hold a call, or a list of calls.
const ENVELOPE_KEYS: [&str; 5] = [
    "tool_calls",
    "tool_uses",
    "tool_call",
    "function_call",
    "function",
];
/// The keys that may stand beside those, and hold nothing of the answer.
const OTHER_KEYS: [&str; 7] = [
    "id", "call_id", "index", "type", "role", "content", "thought",
];

struct Call {
    name: Node,
    arguments: Node,
    /// Whether it has a key that calls do not have.
    has_more: bool,
}

/// The arguments if the value is a call of the answer tool, and an error if it is any other call.
pub(super) fn arguments(
    document: &Document<'_>,
    candidate: &Candidate,
    pipeline: &Pipeline<'_>,
) -> Result<Option<Node>, Problems> {
    let before = document
        .source()
        .get(..candidate.range.start)
        .unwrap_or_default();
    let is_tagged = ["call>", "calls>", "call|>", "CALLS]", "CALL>"]
        .iter()
        .any(|end| before.trim_end().ends_with(end));
    let reader = CallReader {
        document,
        shapes: pipeline.shapes,
        is_tagged,
    };
    let Some(calls) = reader.calls(candidate.node, 0) else {
        return Ok(None);
    };
    let Some(first) = calls.first() else {
        return Ok(None);
    };
    let name = |call: &Call| document.string(call.name);
    let takes_any_keys = reader.answer_can_be(|kind| match kind {
        Kind::Object(object) => object.is_map(),
        _ => matches!(kind, Kind::Any),
    });
    if takes_any_keys && !is_tagged && !pipeline.names.is_the_answer_tool(name(first)) {
        return Ok(None);
    }
    for call in &calls {
        if call.has_more || !pipeline.names.may_be_the_answer_tool(name(call)) {
            return Err(another_call(name(call)));
        }
        if !document.equal(call.arguments, first.arguments) {
            return Err(Problems::whole(wording::SEVERAL));
        }
    }
    Ok(Some(first.arguments))
}

pub(super) fn another_call(name: &str) -> Problems {
    let summary = "found a tool call written as text";
    Problems::one(Problem::new(
        Default::default(),
        &wording::another_call(name),
        summary,
    ))
}

struct CallReader<'r> {
    document: &'r Document<'r>,
    shapes: &'r Shapes,
    /// Whether the value follows a tag such as `<tool_call>`.
    is_tagged: bool,
}

impl CallReader<'_> {
    /// The calls that the node holds, or `None` if it holds anything else.
    fn calls(&self, node: Node, depth: usize) -> Option<Vec<Call>> {
        match node {
            // As deep as `{"tool_calls": [{"function": {..}}]}`.
            _ if depth > 3 => None,
            Node::List(items) => {
                let mut calls = Vec::new();
                for &item in self.document.nodes(items) {
                    calls.extend(self.calls(item, depth + 1)?);
                }
                Some(calls)
            }
            Node::Object(members) if members.len() <= 16 => self.calls_in_object(members, depth),
            _ => None,
        }
    }

    fn calls_in_object(&self, members: Span, depth: usize) -> Option<Vec<Call>> {
        let (mut name, mut arguments, mut inner) = (None, None, None);
        let mut other_keys = Vec::new();
        for (key, value) in self.document.members(members) {
            let is_a_container = matches!(value, Node::Object(_) | Node::List(_));
            if is_a_container && ENVELOPE_KEYS.contains(&key) && !self.is_a_field(key) {
                inner = Some(value);
            } else if matches!(value, Node::String(_)) && NAME_KEYS.contains(&key) {
                name = Some(value);
            } else if ARGUMENT_KEYS.contains(&key) && !self.is_a_field(key) {
                arguments = Some(value);
            } else if is_a_container || !OTHER_KEYS.contains(&key) {
                // With a field of the answer beside it, `"parameters"` is only an extra key.
                if self.is_a_field(key) {
                    return None;
                }
                other_keys.push(key);
            }
        }
        let mut calls = match (inner, name, arguments) {
            (Some(inner), ..) => self.calls(inner, depth + 1)?,
            (_, Some(name), Some(arguments)) if self.could_be_arguments(arguments) => {
                vec![Call {
                    name,
                    arguments,
                    has_more: false,
                }]
            }
            // `<tool_call>{"name": "list_orders"}</tool_call>` calls a tool that takes nothing.
            (_, Some(name), None)
                if (self.is_tagged && members.len() == 2) || self.says_it_is_a_call(members) =>
            {
                vec![Call {
                    name,
                    arguments: Node::Null,
                    has_more: false,
                }]
            }
            _ => return None,
        };
        for call in &mut calls {
            call.has_more |= !other_keys.is_empty();
        }
        Some(calls)
    }

    fn says_it_is_a_call(&self, members: Span) -> bool {
        let kind = self
            .document
            .member(Node::Object(members), "type")
            .map(|kind| self.document.string(kind));
        matches!(kind, Some("function" | "function_call" | "tool_use")) && !self.is_a_field("type")
    }

    fn could_be_arguments(&self, node: Node) -> bool {
        self.is_tagged
            || matches!(node, Node::Object(_))
            || self.document.string(node).starts_with('{')
    }

    fn is_a_field(&self, key: &str) -> bool {
        self.answer_can_be(|kind| {
            kind.as_object()
                .is_some_and(|object| object.field(key).is_some())
        })
    }

    /// Whether the answer, or an item of it, can be of such a kind.
    fn answer_can_be(&self, is_wanted: impl Fn(&Kind) -> bool) -> bool {
        self.shapes.can_be(self.shapes.root, |kind| match kind {
            Kind::List(list) => self.shapes.can_be(list.rest, &is_wanted),
            _ => is_wanted(kind),
        })
    }
}
