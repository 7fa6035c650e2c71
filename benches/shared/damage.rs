//! A value written in the ways that models get it wrong.

use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Damage {
    /// Valid JSON in a fence, with prose around it.
    Fenced,
    /// Fenced, with a comma at the end of every object and list.
    TrailingCommas,
    /// Fenced, with single quotes, bare keys and Python's literals throughout.
    Python,
    /// Valid JSON with every number and boolean in a string, which only coercion mends.
    Quoted,
}

impl Damage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fenced => "fence and prose",
            Self::TrailingCommas => "fence, trailing commas",
            Self::Python => "fence, Python style",
            Self::Quoted => "coerced throughout",
        }
    }

    pub fn render(self, value: &impl Serialize) -> String {
        let text = self.write(&serde_json::to_value(value).expect("workloads are plain data"));
        match self {
            Self::Quoted => text,
            _ => format!(
                "Sure! Here is the record:\n\n```json\n{text}\n```\n\nTell me if you need more."
            ),
        }
    }

    fn write(self, value: &Value) -> String {
        match (self, value) {
            (_, Value::Array(items)) => {
                format!("[{}]", self.join(items.iter().map(|item| self.write(item))))
            }
            (_, Value::Object(members)) => {
                format!(
                    "{{{}}}",
                    self.join(members.iter().map(|(key, value)| self.member(key, value)))
                )
            }
            (Self::Python, Value::Null) => "None".into(),
            (Self::Python, Value::Bool(true)) => "True".into(),
            (Self::Python, Value::Bool(false)) => "False".into(),
            (Self::Python, Value::String(text)) => {
                format!(
                    "'{}'",
                    text.replace('\\', r"\\")
                        .replace('\'', r"\'")
                        .replace('\n', r"\n")
                )
            }
            (Self::Quoted, Value::Number(_) | Value::Bool(_)) => format!("\"{value}\""),
            _ => value.to_string(),
        }
    }

    fn member(self, key: &str, value: &Value) -> String {
        let quote = if self == Self::Python { "" } else { "\"" };
        format!("{quote}{key}{quote}:{}", self.write(value))
    }

    fn join(self, parts: impl Iterator<Item = String>) -> String {
        let joined = parts.collect::<Vec<_>>().join(",");
        if self == Self::TrailingCommas && !joined.is_empty() {
            joined + ","
        } else {
            joined
        }
    }
}
