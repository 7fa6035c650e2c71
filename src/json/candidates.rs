//! Every value that a whole reply holds, before any schema says which is the answer.

use std::ops::Range;

use super::build::{Builder, Built};
use super::chars::{Container, is_space};
use super::document::{Document, Node};
use super::error::{MOST_VALUES, SyntaxError, SyntaxErrorKind};
use super::find::{Event, Finder};
use super::input::{Input, Stop};
use super::prose::{
    Place, follows_a_key, is_blank, is_citation_number, is_standalone_after,
    is_the_rest_of_a_value, precedes_a_key,
};
use super::reader::Reader;
use super::{Path, Repair};

/// A value that was read to its end and is part of no other.
#[derive(Debug)]
pub(crate) struct Candidate {
    pub node: Node,
    pub range: Range<usize>,
    pub place: Place,
    pub repairs: Vec<Repair>,
    /// A key that it has twice, with different values.
    pub conflict: Option<Path>,
}

/// JSON that cannot be read.
#[derive(Debug)]
pub(crate) struct Broken {
    pub start: usize,
    pub container: Container,
    pub place: Place,
    pub error: SyntaxError,
    pub path: Path,
}

/// What a reply holds, outside the reasoning that it begins with.
#[derive(Debug, Default)]
pub(crate) struct Found {
    pub candidates: Vec<Candidate>,
    pub broken: Vec<Broken>,
    /// The first unreadable bracket that looks like prose but starts a line, as `[yes, no]` may.
    /// If the reply has nothing else, the correction is about this.
    pub false_start: Option<Broken>,
    /// Where the text begins that follows the reasoning.
    pub body_start: usize,
    /// Whether the text ends inside a block of reasoning.
    pub ends_in_reasoning: bool,
    /// Whether reasoning that comes after a value has brackets, and so may replace that value.
    pub has_json_in_later_reasoning: bool,
}

impl Broken {
    /// Whether no other value of the reply can be trusted beside this.
    pub fn is_fatal(&self) -> bool {
        let kind = self.error.kind;
        kind.is_a_limit() || matches!(kind, SyntaxErrorKind::CutOff | SyntaxErrorKind::Unbalanced)
    }
}

impl Found {
    /// Reads all the values of the document's source.
    pub fn scan(document: &mut Document<'_>, max_depth: usize) -> Self {
        let text = document.source();
        document.reserve_for(text);
        let mut scan = Scan {
            text,
            finder: Finder::new(max_depth),
            builder: Builder::new(document),
            found: Self::default(),
            start: 0,
            container: Container::Object,
            prose_start: None,
        };
        while let Some(event) = scan.finder.next(Input::whole(text), &mut scan.builder) {
            scan.handle(event);
            if scan.found.candidates.len() + scan.found.broken.len() > MOST_VALUES {
                scan.found.broken =
                    vec![scan.broken(SyntaxErrorKind::TooManyValues.at(scan.start))];
            }
            if scan
                .found
                .broken
                .last()
                .is_some_and(|broken| broken.error.kind.is_a_limit())
            {
                break;
            }
        }
        if let Some(opened_at) = scan.finder.inside_broken_json() {
            scan.forget_values_after(opened_at);
        }
        scan.found.ends_in_reasoning = scan.finder.is_in_reasoning();
        scan.found
    }
}

struct Scan<'d, 'a> {
    text: &'a str,
    finder: Finder,
    builder: Builder<'d, 'a>,
    found: Found,
    /// Where the latest value starts, and with which bracket.
    start: usize,
    container: Container,
    /// Where the prose begins that follows the latest whole value, or the stray bracket after that.
    prose_start: Option<usize>,
}

impl Scan<'_, '_> {
    fn handle(&mut self, event: Event) {
        match event {
            Event::ValueStart { at, container } => {
                self.start = at;
                self.container = container;
                self.prose_start = None;
            }
            Event::ValueEnd { at } => self.note_value(at),
            Event::Broken {
                error,
                looks_like_json,
            } => self.note_broken(error, looks_like_json),
            Event::ClosingBracket { at, opened_at } => match opened_at {
                Some(opened_at) => self.forget_values_after(opened_at),
                None => self.note_stray_closer(at),
            },
            Event::ReasoningEnd { at, opened_at } => self.note_reasoning(opened_at, at),
        }
    }

    fn note_value(&mut self, end: usize) {
        let before = &self.text[self.found.body_start..self.start];
        let after = &self.text[end..];
        // A value with a key before or after it is only a part of an object that lost a brace.
        if self.finder.inside_broken_json().is_none()
            && (follows_a_key(before) || precedes_a_key(after))
        {
            let unbalanced = self.broken(SyntaxErrorKind::Unbalanced.at(self.start));
            self.found.broken.push(unbalanced);
        }
        self.prose_start = Some(end);
        let mut candidate = Candidate::new(self.builder.finish(), self.start..end);
        candidate.place = Place::between(before, after);

        // `[1] Materials handbook` is a footnote, and `- [ ] check the seals` a checkbox.
        let next = after.trim_start_matches(is_blank).chars().next();
        let has_words_after =
            next.is_some_and(|c| !matches!(c, '\n' | '`' | '<' | '.' | '[' | ']'));
        if has_words_after && &self.text[self.start..end] == "[ ]" {
            return;
        }
        if has_words_after && candidate.could_be_a_citation(self.builder.document) {
            candidate.place = Place::InSentence;
        }
        if self.is_part_of_code(&candidate, before, after) {
            candidate.place = Place::InSentence;
        }
        if self.continues_standalone_values() {
            candidate.place = Place::Standalone;
        }
        self.found.candidates.push(candidate);
    }

    /// In `{"a": 1}, {"b": 2}` the second value stands where the first does.
    fn continues_standalone_values(&self) -> bool {
        let Some(previous) = self.found.candidates.last() else {
            return false;
        };
        let between = &self.text[previous.range.end..self.start];
        previous.place == Place::Standalone && between.chars().all(|c| c == ',' || is_blank(c))
    }

    /// Whether it is the `[]` of Go's `[]string{"nuts"}`, or an indented `[]` under a key of YAML.
    fn is_part_of_code(&self, candidate: &Candidate, before: &str, after: &str) -> bool {
        let is_empty = matches!(&self.text[candidate.range.clone()], "[]" | "{}");
        let is_under_a_key = before.ends_with("  ") && before.trim_end().ends_with(':');
        is_empty && (is_under_a_key || after.starts_with(char::is_alphabetic))
    }

    fn note_broken(&mut self, error: SyntaxError, looks_like_json: bool) {
        let mut broken = self.broken(error);
        // A path takes time in proportion to its depth, so only the first broken value gets one.
        if self.found.broken.is_empty() {
            broken.path = self.builder.path();
        }
        self.builder.finish();
        // `{error}` at the start of a line is an object gone wrong. `[the guide](..)` is a link.
        // `{\"a\": 1}` is read later, as the string that it was escaped for.
        let stands_for_an_object = broken.place == Place::Standalone
            && broken.container == Container::Object
            && !self.text[self.start..].starts_with("{\\\"");
        if looks_like_json || stands_for_an_object || broken.is_fatal() {
            self.found.broken.push(broken);
        } else if broken.place == Place::Standalone && self.found.false_start.is_none() {
            self.found.false_start = Some(broken);
        }
    }

    fn note_stray_closer(&mut self, at: usize) {
        let Some(from) = self.prose_start else {
            return;
        };
        let after = self.text.get(at + 1..).unwrap_or_default();
        if is_the_rest_of_a_value(&self.text[from..at], after) {
            let unbalanced = self.broken(SyntaxErrorKind::Unbalanced.at(from));
            self.found.broken.push(unbalanced);
        }
        self.prose_start = Some(at);
    }

    fn note_reasoning(&mut self, opened_at: Option<usize>, end: usize) {
        let is_leading = self.found.candidates.is_empty() && self.found.broken.is_empty();
        match opened_at {
            Some(opened_at) if !is_leading => {
                // The first character may be the bracket of `[think]`.
                let mut inside = self.text[opened_at..end].chars().skip(1);
                self.found.has_json_in_later_reasoning |= inside.any(|c| matches!(c, '{' | '['));
            }
            // The answer comes after leading reasoning, so all that was found so far was a draft.
            _ => {
                self.prose_start = None;
                self.found = Found {
                    body_start: end,
                    ..Found::default()
                };
            }
        }
    }

    fn broken(&self, error: SyntaxError) -> Broken {
        let before = self.text.get(self.found.body_start..self.start);
        Broken {
            start: self.start,
            container: self.container,
            place: if before.is_some_and(is_standalone_after) {
                Place::Standalone
            } else {
                Place::InSentence
            },
            error,
            path: Path::default(),
        }
    }

    /// Forgets the values that turn out to lie inside a broken one.
    fn forget_values_after(&mut self, at: usize) {
        let candidates = &mut self.found.candidates;
        candidates.truncate(candidates.partition_point(|candidate| candidate.range.start <= at));
    }
}

impl Candidate {
    fn new(built: Built, range: Range<usize>) -> Self {
        Self {
            node: built.node,
            range,
            place: Place::Standalone,
            repairs: built.repairs,
            conflict: built.conflict,
        }
    }

    /// Reads a text that is one value and nothing else. It need not be the document's source.
    pub fn read(
        document: &mut Document<'_>,
        text: &str,
        max_depth: usize,
    ) -> Result<Self, SyntaxError> {
        let mut reader = Reader::new(max_depth);
        let mut builder = Builder::new(document);
        match reader.read(Input::whole(text), &mut builder) {
            Ok(()) if text[reader.position()..].chars().all(is_space) => {
                Ok(Self::new(builder.finish(), 0..text.len()))
            }
            Err(Stop::Error(error)) => Err(error),
            _ => Err(SyntaxErrorKind::Unbalanced.at(reader.position())),
        }
    }

    /// Reads a text that is one string, number or literal and nothing else.
    pub fn read_scalar(document: &mut Document<'_>, text: &str) -> Option<Self> {
        Self::read(document, text, 0).ok()
    }

    /// Whether it is a list of small numbers, such as `[2, 3]`.
    pub fn could_be_a_citation(&self, document: &Document<'_>) -> bool {
        let Node::List(items) = self.node else {
            return false;
        };
        let items = document.nodes(items);
        !items.is_empty()
            && items
                .iter()
                .all(|item| matches!(*item, Node::Integer(number) if is_citation_number(number)))
    }
}
