//! Every value that a whole reply holds, before any schema says which is the answer.

use std::ops::Range;

use super::build::{Builder, Built};
use super::document::{Document, Node};
use super::fault::{Fault, FaultKind};
use super::find::{Find, Finder};
use super::mark::{Container, is_space};
use super::prose::{
    Place, could_be_cited, follows_a_key, is_blank, is_set_apart, is_the_rest_of_a_value,
    precedes_a_key,
};
use super::reader::{Input, Reader, Stop};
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

/// JSON that has no single reading.
#[derive(Debug)]
pub(crate) struct Broken {
    pub start: usize,
    pub container: Container,
    pub place: Place,
    pub fault: Fault,
    pub path: Path,
}

/// What a reply holds, outside the reasoning that it begins with.
#[derive(Debug, Default)]
pub(crate) struct Found {
    pub candidates: Vec<Candidate>,
    pub broken: Vec<Broken>,
    /// The first bracket that may have been prose, in case it was the answer.
    pub false_start: Option<Broken>,
    /// Where the text begins that follows the reasoning.
    pub body_start: usize,
    /// Whether the text ends inside a block of reasoning.
    pub ends_in_reasoning: bool,
    /// Whether reasoning that comes after a value has brackets, and so may take that value back.
    pub has_second_thoughts: bool,
}

impl Broken {
    /// Whether no other value of the reply can be trusted beside this.
    pub fn spoils_the_reply(&self) -> bool {
        use FaultKind::{CutOff, TooDeep, TooMany, Unbalanced};
        matches!(self.fault.kind, CutOff | TooDeep | TooMany | Unbalanced)
    }
}

impl Found {
    /// The most separate values in one reply. Each costs far more memory than the two bytes of `[]`.
    pub(super) const MOST_VALUES: usize = 100_000;

    pub fn scan(document: &mut Document<'_>, max_depth: usize) -> Self {
        let input = Input {
            text: document.source(),
            is_whole: true,
        };
        document.reserve(input.text.len() / 8 + 16);
        let mut scan = Scan {
            text: input.text,
            finder: Finder::new(max_depth),
            builder: Builder::new(document),
            found: Self::default(),
            start: 0,
            container: Container::Object,
            prose_start: None,
        };
        while let Some(find) = scan.finder.next(input, &mut scan.builder) {
            scan.note(find);
            if scan.found.candidates.len() + scan.found.broken.len() > Self::MOST_VALUES {
                scan.found.broken = vec![scan.broken(FaultKind::TooMany.at(scan.start))];
            }
            let latest = scan.found.broken.last().map(|broken| broken.fault.kind);
            if matches!(latest, Some(FaultKind::TooDeep | FaultKind::TooMany)) {
                break;
            }
        }
        if let Some(opened_at) = scan.finder.inside_broken_json() {
            scan.forget_values_after(opened_at);
        }
        scan.found.ends_in_reasoning = scan.finder.is_reasoning();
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
    /// The prose since the latest value, not counting closing brackets straight after it.
    prose_start: Option<usize>,
}

impl Scan<'_, '_> {
    fn note(&mut self, find: Find) {
        match find {
            Find::Start { at, container } => {
                self.start = at;
                self.container = container;
                self.prose_start = None;
            }
            Find::End { at } => self.note_value(at),
            Find::Broken {
                fault,
                looks_like_json,
            } => self.note_broken(fault, looks_like_json),
            Find::Closer { at, opened_at } => match opened_at {
                Some(opened_at) => self.forget_values_after(opened_at),
                None => self.note_stray_closer(at),
            },
            Find::Reasoned { opened_at, until } => self.note_reasoning(opened_at, until),
        }
    }

    fn note_value(&mut self, end: usize) {
        let before = &self.text[self.found.body_start..self.start];
        let after = &self.text[end..];
        if self.finder.inside_broken_json().is_none()
            && (follows_a_key(before) || precedes_a_key(after))
        {
            let unbalanced = self.broken(FaultKind::Unbalanced.at(self.start));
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
            candidate.place = Place::Quoted;
        }
        if self.is_part_of_code(&candidate, before, after) {
            candidate.place = Place::Quoted;
        }
        // In `{"a": 1}, {"b": 2}` the second stands where the first does.
        if let Some(previous) = self.found.candidates.last()
            && previous.place == Place::Apart
            && self.text[previous.range.end..self.start]
                .chars()
                .all(|c| c == ',' || is_blank(c))
        {
            candidate.place = Place::Apart;
        }
        self.found.candidates.push(candidate);
    }

    /// Whether it is the `[]` of Go's `[]string{"nuts"}`, or an indented `[]` under a key of YAML.
    fn is_part_of_code(&self, candidate: &Candidate, before: &str, after: &str) -> bool {
        let is_empty = matches!(&self.text[candidate.range.clone()], "[]" | "{}");
        let is_under_a_key = before.ends_with("  ") && before.trim_end().ends_with(':');
        is_empty && (is_under_a_key || after.starts_with(char::is_alphabetic))
    }

    fn note_broken(&mut self, fault: Fault, looks_like_json: bool) {
        let mut broken = self.broken(fault);
        // Only the first one can come to be explained.
        if self.found.broken.is_empty() {
            broken.path = self.builder.path();
        }
        self.builder.finish();
        // `{error}` at the start of a line is an object gone wrong. `[the guide](..)` is a link.
        // `{\"a\": 1}` is read later, as the string that it was escaped for.
        let stands_for_an_object = broken.place == Place::Apart
            && broken.container == Container::Object
            && !self.text[self.start..].starts_with("{\\\"");
        if looks_like_json || stands_for_an_object || broken.spoils_the_reply() {
            self.found.broken.push(broken);
        } else if broken.place == Place::Apart && self.found.false_start.is_none() {
            self.found.false_start = Some(broken);
        }
    }

    fn note_stray_closer(&mut self, at: usize) {
        let Some(from) = self.prose_start else {
            return;
        };
        let after = self.text.get(at + 1..).unwrap_or_default();
        if is_the_rest_of_a_value(&self.text[from..at], after) {
            let unbalanced = self.broken(FaultKind::Unbalanced.at(from));
            self.found.broken.push(unbalanced);
        }
        self.prose_start = Some(at);
    }

    fn note_reasoning(&mut self, opened_at: Option<usize>, until: usize) {
        let is_leading = self.found.candidates.is_empty() && self.found.broken.is_empty();
        match opened_at {
            Some(opened_at) if !is_leading => {
                // The first character may be the bracket of `[think]`.
                let mut inside = self.text[opened_at..until].chars().skip(1);
                self.found.has_second_thoughts |= inside.any(|c| matches!(c, '{' | '['));
            }
            _ => {
                self.prose_start = None;
                self.found = Found {
                    body_start: until,
                    ..Found::default()
                };
            }
        }
    }

    fn broken(&self, fault: Fault) -> Broken {
        let before = self.text.get(self.found.body_start..self.start);
        Broken {
            start: self.start,
            container: self.container,
            place: if before.is_some_and(is_set_apart) {
                Place::Apart
            } else {
                Place::Quoted
            },
            fault,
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
            place: Place::Apart,
            repairs: built.repairs,
            conflict: built.conflict,
        }
    }

    /// Reads a text that is one value and nothing else. It need not be the document's source.
    pub fn read(document: &mut Document<'_>, text: &str, max_depth: usize) -> Result<Self, Fault> {
        let mut reader = Reader::new(max_depth);
        let mut builder = Builder::new(document);
        let input = Input {
            text,
            is_whole: true,
        };
        match reader.read(input, &mut builder) {
            Ok(()) if text[reader.at..].chars().all(is_space) => {
                Ok(Self::new(builder.finish(), 0..text.len()))
            }
            Err(Stop::Fault(fault)) => Err(fault),
            _ => Err(FaultKind::Unbalanced.at(reader.at)),
        }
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
                .all(|item| matches!(*item, Node::Integer(number) if could_be_cited(number)))
    }
}
