//! Counts the fields of answers as right, wrong, invented or missed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use formwork::model::Usage;
use serde_json::Value;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Lists {
    #[default]
    ByPosition,
    /// Order and repeats do not count, and an item is one field.
    AsSets,
}

#[derive(Default)]
pub struct Score {
    lists: Lists,
    tasks: usize,
    valid: usize,
    whole: usize,
    right: usize,
    wrong: usize,
    /// Given, where null was expected.
    invented: usize,
    /// Null, where a value was expected.
    missed: usize,
    /// Changed by an update that should have left them alone.
    damaged: usize,
    usage: Usage,
}

impl Score {
    pub const HEADING: &str = "| strategy | valid | whole | right | wrong | invented | missed | damaged \
        | precision | recall | calls | tokens in | tokens out |\n\
        |---|---|---|---|---|---|---|---|---|---|---|---|---|";

    pub fn new(lists: Lists) -> Self {
        Self {
            lists,
            ..Self::default()
        }
    }

    /// Counts one task, whose run may have given no value. Returns whether it is wholly right.
    pub fn add(
        &mut self,
        given: Option<&Value>,
        expected: &Value,
        before: Option<&Value>,
        usage: Usage,
    ) -> bool {
        let is_valid = given.is_some();
        let is_an_update = before.is_some();
        let [given, expected, before] =
            [given, Some(expected), before].map(|value| self.fields(value));

        let mut is_whole = is_valid;
        for path in given.keys().chain(expected.keys()).collect::<BTreeSet<_>>() {
            match (given.get(path), expected.get(path)) {
                (Some(ours), Some(theirs)) if ours == theirs => {
                    self.right += 1;
                    continue;
                }
                (Some(_), Some(_)) => self.wrong += 1,
                (Some(_), None) => self.invented += 1,
                (None, _) => self.missed += 1,
            }
            is_whole = false;
            if is_valid && is_an_update && before.get(path) == expected.get(path) {
                self.damaged += 1;
            }
        }
        self.tasks += 1;
        self.valid += usize::from(is_valid);
        self.whole += usize::from(is_whole);
        self.usage += usage;
        is_whole
    }

    /// Each value that is not null, under its path, in a form that can be compared.
    fn fields(&self, value: Option<&Value>) -> BTreeMap<String, String> {
        let mut fields = BTreeMap::new();
        let mut waiting = Vec::from_iter(value.map(|value| (String::new(), value)));
        while let Some((path, value)) = waiting.pop() {
            match value {
                Value::Null => {}
                Value::Object(members) => {
                    waiting.extend(
                        members
                            .iter()
                            .map(|(key, member)| (format!("{path}/{key}"), member)),
                    );
                }
                Value::Array(items) if self.lists == Lists::AsSets => {
                    for item in items {
                        fields.insert(
                            format!("{path}/{:?}", self.fields(Some(item))),
                            String::new(),
                        );
                    }
                }
                Value::Array(items) => {
                    waiting.extend(
                        items
                            .iter()
                            .enumerate()
                            .map(|(index, item)| (format!("{path}/{index}"), item)),
                    );
                }
                scalar => {
                    fields.insert(path, comparable(scalar));
                }
            }
        }
        fields
    }
}

/// Without letter case, the kind of white space, and the ".0" of a whole number.
fn comparable(scalar: &Value) -> String {
    match scalar {
        Value::String(text) => {
            let words: Vec<&str> = text.split_whitespace().collect();
            format!("{:?}", words.join(" ").to_lowercase())
        }
        other => other.to_string().trim_end_matches(".0").to_owned(),
    }
}

/// A row under [`Score::HEADING`], without its first cell.
impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent_of = |all: usize| 100.0 * self.right as f64 / all.max(1) as f64;
        let precision = percent_of(self.right + self.wrong + self.invented);
        let recall = percent_of(self.right + self.wrong + self.missed);
        write!(
            f,
            "| {}/{tasks} | {}/{tasks} ",
            self.valid,
            self.whole,
            tasks = self.tasks
        )?;
        for count in [
            self.right,
            self.wrong,
            self.invented,
            self.missed,
            self.damaged,
        ] {
            write!(f, "| {count} ")?;
        }
        let Usage {
            requests,
            input_tokens,
            output_tokens,
            ..
        } = self.usage;
        write!(
            f,
            "| {precision:.0}% | {recall:.0}% | {requests} | {input_tokens} | {output_tokens} |"
        )
    }
}
