//! JSON as text, which keeps the digits that a `serde_json::Value` would round.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::step::{Grow, Step, Walk};
use super::{Candidate, Container, Document, Node, Segment, number};

/// One value as strict JSON text. Two are equal if they say the same, in whatever order of keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct ExactJson(String);

impl ExactJson {
    /// Lifting and coercing may each nest a value a little deeper than it was written.
    pub const MAX_DEPTH: usize = 512;

    pub fn of(document: &Document<'_>, node: Node) -> Self {
        let mut writer = JsonWriter::default();
        let mut walk = Walk::new(node);
        while let Some(step) = walk.next(document) {
            writer.grow(step);
        }
        writer.finish()
    }

    /// Takes text that serde_json has written.
    pub fn from_serialized(json: String) -> Self {
        Self(json)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The value in a document, or `None` if stored text was damaged.
    pub fn read(&self, document: &mut Document<'_>) -> Option<Node> {
        let candidate = Candidate::read(document, &self.0, Self::MAX_DEPTH).ok()?;
        Some(candidate.node)
    }

    pub fn is_object(&self) -> bool {
        self.0.starts_with('{')
    }

    pub fn is_array(&self) -> bool {
        self.0.starts_with('[')
    }

    pub fn is_null(&self) -> bool {
        self.0 == "null"
    }

    /// The items of the list that these steps of a JSON Pointer lead to, or none.
    pub fn items_at(&self, steps: &[String]) -> Vec<Self> {
        let mut document = Document::new(&self.0);
        let mut node = self.read(&mut document);
        for step in steps {
            node = match (node, step.parse()) {
                (Some(list @ Node::List(_)), Ok(index)) => {
                    document.child(list, &Segment::Index(index))
                }
                (Some(object), _) => document.member(object, step),
                (None, _) => None,
            };
        }
        let Some(Node::List(items)) = node else {
            return Vec::new();
        };
        let items = document.nodes(items).iter();
        items.map(|&item| Self::of(&document, item)).collect()
    }

    /// The nearest `Value`.
    pub fn to_value(&self) -> Value {
        let mut document = Document::new(&self.0);
        match self.read(&mut document) {
            Some(node) => document.to_value(node),
            None => Value::Null,
        }
    }
}

impl Default for ExactJson {
    fn default() -> Self {
        Self("null".into())
    }
}

impl fmt::Display for ExactJson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl PartialEq for ExactJson {
    fn eq(&self, other: &Self) -> bool {
        if self.0 == other.0 {
            return true;
        }
        let mut document = Document::new(&self.0);
        match (self.read(&mut document), other.read(&mut document)) {
            (Some(own), Some(other)) => document.equal(own, other),
            _ => false,
        }
    }
}

/// Writes steps as compact JSON.
#[derive(Default)]
pub(crate) struct JsonWriter {
    text: String,
    open: Vec<Container>,
    needs_comma: bool,
}

impl JsonWriter {
    pub fn finish(self) -> ExactJson {
        ExactJson(self.text)
    }

    fn push_escaped(&mut self, text: &str) {
        if text.bytes().any(|b| b < b' ' || b == b'"' || b == b'\\') {
            let quoted = Value::from(text).to_string();
            self.text += &quoted[1..quoted.len() - 1];
        } else {
            self.text += text;
        }
    }
}

impl Grow for JsonWriter {
    fn grow(&mut self, step: Step<'_>) {
        if step == Step::Comment {
            return;
        }
        if self.needs_comma && step != Step::Close {
            self.text.push(',');
        }
        self.needs_comma = true;
        match step {
            Step::Key(key) => {
                self.text.push('"');
                self.push_escaped(&key);
                self.text += "\":";
                self.needs_comma = false;
            }
            Step::Open(container) => {
                self.text.push(match container {
                    Container::Object => '{',
                    Container::List => '[',
                });
                self.open.push(container);
                self.needs_comma = false;
            }
            Step::Close => self.text.push(match self.open.pop() {
                Some(Container::Object) => '}',
                _ => ']',
            }),
            Step::Null => self.text += "null",
            Step::Bool(flag) => self.text += if flag { "true" } else { "false" },
            Step::Integer(integer) => self.text += &integer.to_string(),
            Step::Number(digits) => self.text += &number::as_json(&digits),
            Step::Text {
                piece,
                is_first,
                is_last,
            } => {
                if is_first {
                    self.text.push('"');
                }
                self.push_escaped(&piece);
                if is_last {
                    self.text.push('"');
                }
                self.needs_comma = is_last;
            }
            Step::Comment => {}
            Step::Reset => *self = Self::default(),
        }
    }
}
