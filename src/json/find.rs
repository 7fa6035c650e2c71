//! Walks the prose of a reply, and sets the reader on each bracket that may begin a value.

use super::fault::{Fault, FaultKind};
use super::mark::{Container, Mark, is_space};
use super::reader::{Input, Reader, Sink, Stop};
use super::reasoning::{self, Block, Edge};

/// Going back over a false start costs a second reading, so only this many get one.
const REWINDS: u8 = 16;

/// What the finder came upon.
pub(super) enum Find {
    /// A value may begin here. The sink gets it next.
    Start { at: usize, container: Container },
    /// The value was read to its end.
    End { at: usize },
    /// It has no reading. Unless it `looks_like_json`, it was only a bracket in prose.
    Broken { fault: Fault, looks_like_json: bool },
    /// A closing bracket in prose, and where a broken value opened it, if one did.
    Closer { at: usize, opened_at: Option<usize> },
    /// A block of reasoning ends here. If it had no opening mark, all before was reasoning.
    Reasoned { until: usize, was_opened: bool },
}

enum State {
    Prose,
    Value { start: usize },
    Reasoning(Block),
}

/// A bracket that a broken value left open.
struct Bracket {
    at: usize,
    container: Container,
    /// Where the outermost open bracket is that looked like JSON.
    json_from: Option<usize>,
    has_colon: bool,
}

impl Bracket {
    /// A bracket that seemed to be prose is JSON after all if members follow it.
    fn weigh(&mut self, mark: Mark, before: &str) {
        let previous = before
            .trim_end_matches(is_space)
            .chars()
            .next_back()
            .map(Mark::of);
        let is_member = match mark {
            Mark::Colon => {
                let is_second = std::mem::replace(&mut self.has_colon, true);
                self.container == Container::Object
                    && (is_second || matches!(previous, Some(Mark::Quote(_))))
            }
            _ => previous == Some(Mark::Comma),
        };
        self.json_from = self.json_from.or(is_member.then_some(self.at));
    }
}

pub(super) struct Finder {
    reader: Reader,
    state: State,
    at: usize,
    brackets: Vec<Bracket>,
    rewinds: u8,
}

impl Finder {
    pub fn new(max_depth: usize) -> Self {
        Self {
            reader: Reader::new(max_depth),
            state: State::Prose,
            at: 0,
            brackets: Vec::new(),
            rewinds: REWINDS,
        }
    }

    /// Where the broken JSON begins that the current place is still inside.
    pub fn inside_broken_json(&self) -> Option<usize> {
        self.brackets.last()?.json_from
    }

    pub fn is_reasoning(&self) -> bool {
        matches!(self.state, State::Reasoning(_))
    }

    /// The next find, or `None` when the text so far has no more.
    #[inline]
    pub fn next(&mut self, input: Input<'_>, sink: &mut impl Sink) -> Option<Find> {
        match self.state {
            State::Value { start } => match self.reader.read(input, sink) {
                Ok(()) => {
                    (self.state, self.at) = (State::Prose, self.reader.at);
                    Some(Find::End { at: self.at })
                }
                Err(Stop::More) => None,
                Err(Stop::Fault(fault)) => Some(self.give_up(start, fault, input.text)),
            },
            State::Prose => self.prose(input),
            State::Reasoning(_) => self.reasoning(input),
        }
    }

    fn prose(&mut self, input: Input<'_>) -> Option<Find> {
        loop {
            let c = input.text[self.at..].chars().next()?;
            let at = self.at;
            match reasoning::mark_at(at, input)? {
                Some(Edge::Opens(block)) => {
                    self.state = State::Reasoning(block);
                    return self.reasoning(input);
                }
                Some(Edge::Closes { until }) if !self.could_be_in_a_string(input.text) => {
                    self.at = until;
                    self.brackets.clear();
                    return Some(Find::Reasoned {
                        until,
                        was_opened: false,
                    });
                }
                _ => {}
            }
            self.at += c.len_utf8();
            let mark = Mark::of(c);
            if let (Some(bracket), Mark::Colon | Mark::Open(_)) = (self.brackets.last_mut(), mark) {
                bracket.weigh(mark, &input.text[..at]);
            }
            match mark {
                Mark::Open(container) => {
                    self.state = State::Value { start: at };
                    self.reader.restart(at);
                    return Some(Find::Start { at, container });
                }
                Mark::Close(container) => {
                    let opened = self
                        .brackets
                        .pop_if(|bracket| bracket.container == container);
                    return Some(Find::Closer {
                        at,
                        opened_at: opened.map(|bracket| bracket.at),
                    });
                }
                _ => {}
            }
        }
    }

    /// Within broken JSON, a tag is a tag only where it broke it, or on a line of its own.
    fn could_be_in_a_string(&self, text: &str) -> bool {
        self.inside_broken_json().is_some()
            && self.at != self.reader.at
            && !text[..self.at].ends_with('\n')
    }

    fn reasoning(&mut self, input: Input<'_>) -> Option<Find> {
        let State::Reasoning(block) = &mut self.state else {
            return None;
        };
        self.at = block.end(input)?;
        self.state = State::Prose;
        Some(Find::Reasoned {
            until: self.at,
            was_opened: true,
        })
    }

    fn give_up(&mut self, start: usize, fault: Fault, text: &str) -> Find {
        let inside = text.get(self.at..fault.at).unwrap_or_default();
        let is_list = self
            .reader
            .open
            .first()
            .is_some_and(|frame| frame.container == Container::List);
        let looks_like_json = self.reader.has_member
            || inside.trim_start_matches([' ', '\r']).starts_with('\n')
            || (is_list
                && inside.contains(|c| matches!(Mark::of(c), Mark::Quote(_) | Mark::Open(_))));
        let mut open = &self.reader.open[..];
        if !looks_like_json && fault.kind != FaultKind::CutOff && self.rewinds > 0 {
            // A quote after a bracket in prose may have swallowed the start of the real value.
            self.rewinds -= 1;
            open = &open[..open.len().min(1)];
        } else if fault.kind == FaultKind::CutOff {
            self.at = text.len();
        } else {
            self.at = self.reader.at.max(self.at);
        }
        let json_from = self
            .inside_broken_json()
            .or(looks_like_json.then_some(start));
        self.brackets.extend(open.iter().map(|frame| Bracket {
            at: start,
            container: frame.container,
            json_from,
            has_colon: false,
        }));
        self.state = State::Prose;
        Find::Broken {
            fault,
            looks_like_json,
        }
    }
}
