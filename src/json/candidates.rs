//! Every value that a whole reply holds, before any schema says which is the answer.

use std::ops::Range;

use super::build::{Builder, Built};
use super::document::{Document, Node};
use super::fault::{Fault, FaultKind};
use super::find::{Find, Finder};
use super::mark::is_space;
use super::prose::{
    could_be_cited, follows_a_key, is_set_apart, is_the_rest_of_a_value, precedes_a_key,
};
use super::reader::{Input, Reader, Stop};
use super::{Path, Repair};

/// A value that was read to its end and is part of no other.
#[derive(Debug)]
pub(crate) struct Candidate {
    pub node: Node,
    pub place: Range<usize>,
    pub repairs: Vec<Repair>,
    /// A key that it has twice, with different values.
    pub conflict: Option<Path>,
}

/// JSON that has no single reading.
#[derive(Debug)]
pub(crate) struct Broken {
    pub start: usize,
    pub fault: Fault,
    pub path: Path,
}

/// What a reply holds besides its candidates.
#[derive(Debug, Default)]
pub(crate) struct Found {
    pub broken: Vec<Broken>,
    /// The first bracket that may have been prose, in case it was the answer.
    pub false_start: Option<Broken>,
    /// Where the text begins that follows all reasoning.
    pub body_start: usize,
    /// Whether the text ends inside a block of reasoning.
    pub ends_in_reasoning: bool,
}

impl Broken {
    /// Whether no other value of the reply can be trusted beside this.
    pub fn spoils_the_reply(&self) -> bool {
        matches!(
            self.fault.kind,
            FaultKind::CutOff | FaultKind::TooDeep | FaultKind::Unbalanced
        )
    }

    /// Whether it shows the form of an answer rather than giving one.
    pub fn is_template(&self) -> bool {
        self.fault.kind == FaultKind::Placeholder
    }
}

impl Found {
    pub fn scan(document: &mut Document<'_>, max_depth: usize) -> (Vec<Candidate>, Self) {
        let text = document.source();
        let (mut finder, mut builder) = (Finder::new(max_depth), Builder::new(document, text));
        let (mut candidates, mut found) = (Vec::new(), Self::default());
        let mut start = 0;
        // The prose since the latest value, not counting closing brackets straight after it.
        let mut prose_start = None;
        while let Some(find) = finder.next(
            Input {
                text,
                is_whole: true,
            },
            &mut builder,
        ) {
            let unbalanced = |at| Broken {
                start,
                fault: FaultKind::Unbalanced.at(at),
                path: Path::default(),
            };
            match find {
                Find::Start { at, .. } => (start, prose_start) = (at, None),
                Find::End { at } => {
                    if finder.inside_broken_json().is_none()
                        && (follows_a_key(&text[..start]) || precedes_a_key(&text[at..]))
                    {
                        found.broken.push(unbalanced(start));
                    }
                    candidates.push(Candidate::new(builder.finish(), start..at));
                    prose_start = Some(at);
                }
                Find::Broken {
                    fault,
                    looks_like_json,
                } => {
                    let broken = Broken {
                        start,
                        fault,
                        path: Path::default(),
                    };
                    if looks_like_json || broken.spoils_the_reply() {
                        let path = if found.broken.is_empty() {
                            builder.path()
                        } else {
                            Path::default()
                        };
                        found.broken.push(Broken { path, ..broken });
                    } else if is_set_apart(&text[..start]) {
                        found.false_start.get_or_insert(broken);
                    }
                    if fault.kind == FaultKind::TooDeep {
                        break;
                    }
                    builder.finish();
                }
                Find::Closer {
                    opened_at: Some(opened_at),
                    ..
                } => forget_from(&mut candidates, opened_at),
                Find::Closer {
                    at,
                    opened_at: None,
                } => {
                    if let Some(from) = prose_start {
                        if is_the_rest_of_a_value(
                            &text[from..at],
                            text.get(at + 1..).unwrap_or_default(),
                        ) {
                            found.broken.push(unbalanced(from));
                        }
                        prose_start = Some(at);
                    }
                }
                Find::Reasoned {
                    until,
                    was_opened: true,
                } => found.body_start = until,
                Find::Reasoned {
                    until,
                    was_opened: false,
                } => {
                    candidates.clear();
                    (found, prose_start) = (
                        Self {
                            body_start: until,
                            ..Self::default()
                        },
                        None,
                    );
                }
            }
        }
        if let Some(opened_at) = finder.inside_broken_json() {
            forget_from(&mut candidates, opened_at);
        }
        found.ends_in_reasoning = finder.is_reasoning();
        (candidates, found)
    }
}

/// Forgets the values that turn out to lie inside a broken one.
fn forget_from(candidates: &mut Vec<Candidate>, at: usize) {
    while candidates
        .pop_if(|candidate| candidate.place.start > at)
        .is_some()
    {}
}

impl Candidate {
    fn new(
        Built {
            node,
            repairs,
            conflict,
        }: Built,
        place: Range<usize>,
    ) -> Self {
        Self {
            node,
            place,
            repairs,
            conflict,
        }
    }

    /// Reads a text that is one value and nothing else. It need not be the document's source.
    pub fn read(document: &mut Document<'_>, text: &str, max_depth: usize) -> Result<Self, Fault> {
        let (mut reader, mut builder) = (Reader::new(max_depth), Builder::new(document, text));
        match reader.read(
            Input {
                text,
                is_whole: true,
            },
            &mut builder,
        ) {
            Ok(()) if text[reader.at..].chars().all(is_space) => {
                Ok(Self::new(builder.finish(), 0..text.len()))
            }
            Err(Stop::Fault(fault)) => Err(fault),
            _ => Err(FaultKind::Unbalanced.at(reader.at)),
        }
    }

    /// Its length, if it is of a sort that sentences hold too: `[2]`, `[ ]` or `{}`.
    pub fn citation_length(&self, document: &Document<'_>) -> Option<usize> {
        let is_cited =
            |item: &Node| matches!(*item, Node::Integer(number) if could_be_cited(number));
        match self.node {
            Node::Object(members) if members.len() == 0 => Some(0),
            Node::List(items) if document.nodes(items).iter().all(is_cited) => Some(items.len()),
            _ => None,
        }
    }

    /// Whether it stands where a citation, a footnote's number, a checkbox or a subscript would.
    pub fn could_be_prose(&self, document: &Document<'_>) -> bool {
        let (before, after) = (
            &document.source()[..self.place.start],
            &document.source()[self.place.end..],
        );
        let Some(length) = self.citation_length(document) else {
            let is_one_word = matches!(self.node, Node::List(items) if matches!(document.nodes(items), [Node::String(_)]));
            return is_one_word
                && before.ends_with(|c: char| c.is_ascii_alphanumeric())
                && !is_set_apart(before);
        };
        let after = after.trim_start_matches(|c| c != '\n' && is_space(c));
        let has_words_after = !after.is_empty() && !after.starts_with(['\n', '`', '<', '.']);
        match is_set_apart(before) {
            true => has_words_after && length < 2 && self.place.len() > "[]".len(),
            false => has_words_after || length < 3,
        }
    }
}
