//! The marks that tie a value to the prompt. Shapes only carry them: `source` acts on them.

use serde_json::Value;

use super::{Id, Shapes};

pub(crate) const MARK_KEYWORD: &str = "x-source";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    Quoted,
    Cited,
}

impl Mark {
    /// Other tools use the keyword too, so any other value is no mark.
    pub(super) fn parse(value: &Value) -> Option<Self> {
        match value.as_str()? {
            "quoted" => Some(Self::Quoted),
            "cited" => Some(Self::Cited),
            _ => None,
        }
    }

    /// Whether the value is "qouted" or "Cite", which would leave a field unchecked by mistake.
    pub(super) fn is_misspelt(value: &Value) -> bool {
        let word = value.as_str().unwrap_or_default().to_lowercase();
        let is_near_a_mark = ["quoted", "cited"]
            .into_iter()
            .any(|mark| strsim::osa_distance(&word, mark) <= 1);
        is_near_a_mark && Self::parse(value).is_none()
    }
}

/// Which marks a schema has anywhere.
#[derive(Default)]
pub(super) struct MarksFound {
    pub quoted: bool,
    pub cited: bool,
    pub misspelt: bool,
}

impl MarksFound {
    /// Takes note of the keyword's value on one shape, and returns the mark that it is.
    pub fn note(&mut self, value: &Value) -> Option<Mark> {
        let mark = Mark::parse(value);
        self.quoted |= mark == Some(Mark::Quoted);
        self.cited |= mark == Some(Mark::Cited);
        self.misspelt |= Mark::is_misspelt(value);
        mark
    }
}

impl Shapes {
    pub fn has_marks(&self) -> bool {
        self.marks.quoted || self.marks.cited
    }

    pub fn has_mark(&self, mark: Mark) -> bool {
        match mark {
            Mark::Quoted => self.marks.quoted,
            Mark::Cited => self.marks.cited,
        }
    }

    pub fn has_a_misspelt_mark(&self) -> bool {
        self.marks.misspelt
    }

    /// The shapes that have this mark.
    pub fn marked(&self, mark: Mark) -> impl Iterator<Item = Id> {
        let ids = self.all.ids();
        ids.filter(move |&id| self[id].mark == Some(mark))
    }
}
