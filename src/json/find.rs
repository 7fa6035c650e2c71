//! Walks the prose of a reply, and sets the reader on each bracket that may begin a value.

use super::fault::{Fault, FaultKind};
use super::mark::{Container, Mark, is_space};
use super::prose::{is_blank, is_set_apart};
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
    Reasoned {
        opened_at: Option<usize>,
        until: usize,
    },
}

enum State {
    Prose,
    Value { start: usize },
    Reasoning { start: usize, block: Block },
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
    /// Whether a value has begun where an answer would.
    has_met_an_answer: bool,
    has_met_reasoning: bool,
}

impl Finder {
    pub fn new(max_depth: usize) -> Self {
        Self {
            reader: Reader::new(max_depth),
            state: State::Prose,
            at: 0,
            brackets: Vec::new(),
            rewinds: REWINDS,
            has_met_an_answer: false,
            has_met_reasoning: false,
        }
    }

    /// Where the broken JSON begins that the current place is still inside.
    pub fn inside_broken_json(&self) -> Option<usize> {
        self.brackets.last()?.json_from
    }

    pub fn is_reasoning(&self) -> bool {
        matches!(self.state, State::Reasoning { .. })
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
            State::Reasoning { .. } => self.reasoning(input),
        }
    }

    fn prose(&mut self, input: Input<'_>) -> Option<Find> {
        loop {
            let c = input.text[self.at..].chars().next()?;
            let at = self.at;
            match reasoning::mark_at(at, input)? {
                Some(Edge::Opens(block)) => {
                    self.state = State::Reasoning { start: at, block };
                    self.has_met_reasoning = true;
                    return self.reasoning(input);
                }
                Some(Edge::Closes { until }) if self.ends_unopened_reasoning(input.text) => {
                    self.at = until;
                    self.brackets.clear();
                    self.has_met_reasoning = true;
                    return Some(Find::Reasoned {
                        opened_at: None,
                        until,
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
                    self.has_met_an_answer |= is_set_apart(&input.text[..at]);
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

    /// Whether a closing mark at the current place ends reasoning that the reply began in.
    fn ends_unopened_reasoning(&self, text: &str) -> bool {
        let before = &text[..self.at];
        let line_so_far = before.trim_end_matches(is_blank);
        if self.has_met_reasoning {
            return false;
        }
        if line_so_far.is_empty() || line_so_far.ends_with('\n') || self.at == self.reader.at {
            return true;
        }
        // `The document contains </think> {"approved": true}` only mentions the mark.
        let is_mentioned = before.ends_with([' ', '"', '\'', '`']);
        !is_mentioned && !self.has_met_an_answer && self.inside_broken_json().is_none()
    }

    fn reasoning(&mut self, input: Input<'_>) -> Option<Find> {
        let State::Reasoning { start, block } = &mut self.state else {
            return None;
        };
        let opened_at = Some(*start);
        self.at = block.end(input)?;
        self.state = State::Prose;
        Some(Find::Reasoned {
            opened_at,
            until: self.at,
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
            || (fault.kind == FaultKind::Comment && !inside.is_empty())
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
        // In `[1, oops,\n[2, 3]` the inner list starts a line, but the outer one stands there first.
        let may_be_the_answer = looks_like_json || is_set_apart(&text[..start]);
        let json_from = self
            .inside_broken_json()
            .or(may_be_the_answer.then_some(start));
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
