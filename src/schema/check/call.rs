//! A tool call that is written out as JSON: `{"name": "look", "arguments": {"word": "x"}}`.

use super::context::Context;
use crate::json::{Candidate, Document, Node, Path, Slice, ends_with_a_call_tag};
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
const METADATA_KEYS: [&str; 7] = [
    "id", "call_id", "index", "type", "role", "content", "thought",
];

struct Call<'d> {
    name: &'d str,
    arguments: Node,
    /// Whether it has a key that calls do not have.
    has_unknown_keys: bool,
}

/// The arguments if the value is a call of the answer tool, and an error if it is any other call.
pub(super) fn arguments(
    document: &Document<'_>,
    context: &Context<'_>,
    candidate: &Candidate,
) -> Result<Option<Node>, Problems> {
    let before = document
        .source()
        .get(..candidate.range.start)
        .unwrap_or_default();
    let is_tagged = ends_with_a_call_tag(before);
    let reader = CallReader {
        document,
        shapes: context.shapes,
        is_tagged,
    };
    let calls = reader.calls(candidate.node, 0).unwrap_or_default();
    let Some(first) = calls.first() else {
        return Ok(None);
    };
    // For a map, `{"name": "run", "args": {..}}` may be just the data that was asked for.
    let takes_any_keys = reader.answer_can_be(|kind| match kind {
        Kind::Object(object) => object.is_map(),
        _ => matches!(kind, Kind::Any),
    });
    if takes_any_keys && !is_tagged && !context.names.is_the_answer_tool(first.name) {
        return Ok(None);
    }
    for call in &calls {
        if call.has_unknown_keys || !context.names.is_the_answer_tool(call.name) {
            return Err(another_call(call.name));
        }
        if !document.equal(call.arguments, first.arguments) {
            return Err(Problems::whole(wording::SEVERAL));
        }
    }
    Ok(Some(first.arguments))
}

pub(super) fn another_call(name: &str) -> Problems {
    let message = wording::another_call(name);
    Problems::one(Problem::new(
        Path::default(),
        &message,
        wording::CALL_AS_TEXT,
    ))
}

struct CallReader<'r> {
    document: &'r Document<'r>,
    shapes: &'r Shapes,
    /// Whether the value follows a tag such as `<tool_call>`.
    is_tagged: bool,
}

impl<'r> CallReader<'r> {
    /// The calls that the node holds, or `None` if it holds anything else.
    fn calls(&self, node: Node, depth: usize) -> Option<Vec<Call<'r>>> {
        // No call lies deeper than in `{"tool_calls": [{"function": {..}}]}`.
        if depth > 3 {
            return None;
        }
        match node {
            Node::List(items) => {
                let mut calls = Vec::new();
                for &item in self.document.nodes(items) {
                    calls.extend(self.calls(item, depth + 1)?);
                }
                Some(calls)
            }
            // No call has more than a few keys.
            Node::Object(members) if self.document.pairs(members).len() <= 8 => {
                self.calls_in_object(members, depth)
            }
            _ => None,
        }
    }

    fn calls_in_object(&self, members: Slice, depth: usize) -> Option<Vec<Call<'r>>> {
        let mut name = None;
        let mut arguments = None;
        let mut envelope = None;
        let mut has_unknown_keys = false;
        for (key, value) in self.document.members(members) {
            if value.is_container() && ENVELOPE_KEYS.contains(&key) && !self.is_a_field(key) {
                envelope = Some(value);
            } else if matches!(value, Node::String(_)) && NAME_KEYS.contains(&key) {
                name = Some(self.document.string(value));
            } else if ARGUMENT_KEYS.contains(&key) && !self.is_a_field(key) {
                arguments = Some(value);
            } else if value.is_container() || !METADATA_KEYS.contains(&key) {
                // With a field of the answer beside it, `"parameters"` is only an extra key.
                if self.is_a_field(key) {
                    return None;
                }
                has_unknown_keys = true;
            }
        }
        if let Some(envelope) = envelope {
            let mut calls = self.calls(envelope, depth + 1)?;
            for call in &mut calls {
                call.has_unknown_keys |= has_unknown_keys;
            }
            return Some(calls);
        }
        let name = name?;
        let has_only_a_name = self.document.pairs(members).len() == 1;
        let arguments = match arguments {
            Some(arguments) if self.could_be_arguments(arguments) => arguments,
            // `<tool_call>{"name": "list_orders"}</tool_call>` calls a tool that takes nothing.
            None if (self.is_tagged && has_only_a_name) || self.says_it_is_a_call(members) => {
                Node::Null
            }
            _ => return None,
        };
        Some(vec![Call {
            name,
            arguments,
            has_unknown_keys,
        }])
    }

    /// `{"type": "function", "name": "look"}`
    fn says_it_is_a_call(&self, members: Slice) -> bool {
        let kind = self
            .document
            .member(Node::Object(members), "type")
            .map(|kind| self.document.string(kind));
        matches!(kind, Some("function" | "function_call" | "tool_use")) && !self.is_a_field("type")
    }

    /// Arguments are an object, or the text of one. `{"name": "Ada", "input": 3}` is no call.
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
