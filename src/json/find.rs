//! Walks the prose of a reply, and starts the reader at each bracket that may begin a value.
//!
//! When a value turns out to be broken, its open brackets are remembered until they close. What is
//! found inside them is no answer, as `{"b": 1}` is none in `{"a": oops, "c": {"b": 1}}`.

use super::chars::{CharClass, Container, is_space};
use super::error::{SyntaxError, SyntaxErrorKind};
use super::input::{Input, Stop};
use super::prose::{is_blank, is_standalone_after};
use super::reader::Reader;
use super::reasoning::{self, Block, Marker};
use super::sink::Sink;

/// Going back over a bracket that was only prose reads text twice, so it is done only this often.
const MOST_REWINDS: u8 = 16;

pub(super) enum Event {
    /// A value may begin here. The sink gets it next.
    ValueStart { at: usize, container: Container },
    /// The value was read to its end.
    ValueEnd { at: usize },
    /// The value cannot be read. Unless it `looks_like_json`, it was only a bracket in prose.
    Broken {
        error: SyntaxError,
        looks_like_json: bool,
    },
    /// A closing bracket in prose, and the start of the broken value that opened it, if one did.
    ClosingBracket { at: usize, opened_at: Option<usize> },
    /// A block of reasoning ends here. If it had no opening marker, all before was reasoning.
    ReasoningEnd { at: usize, opened_at: Option<usize> },
}

enum State {
    Prose,
    Value { start: usize },
    Reasoning { start: usize, block: Block },
}

/// A bracket that a broken value left open.
struct OpenBracket {
    /// Where that value starts.
    at: usize,
    container: Container,
    /// Where the outermost open bracket is that looked like JSON. `None` if all look like prose.
    json_start: Option<usize>,
    has_colon: bool,
}

impl OpenBracket {
    /// Notes a colon or an opening bracket inside this one, which may show that it is JSON after
    /// all.
    fn note_punctuation(&mut self, class: CharClass, before: &str) {
        let previous = before.trim_end_matches(is_space).chars().next_back();
        let previous = previous.map(CharClass::of);
        let shows_members = if class == CharClass::Colon {
            // `{my label: 1, child: ` has two colons, and `{..., "child": ` has a quoted key.
            let is_a_key = self.has_colon || matches!(previous, Some(CharClass::Quote(_)));
            self.has_colon = true;
            is_a_key && self.container == Container::Object
        } else {
            // `[oops, [`
            previous == Some(CharClass::Comma)
        };
        if shows_members && self.json_start.is_none() {
            self.json_start = Some(self.at);
        }
    }
}

pub(super) struct Finder {
    reader: Reader,
    state: State,
    /// How far the prose has been read.
    at: usize,
    open_brackets: Vec<OpenBracket>,
    rewinds_left: u8,
    has_seen_standalone_value: bool,
    has_seen_reasoning: bool,
}

impl Finder {
    pub fn new(max_depth: usize) -> Self {
        Self {
            reader: Reader::new(max_depth),
            state: State::Prose,
            at: 0,
            open_brackets: Vec::new(),
            rewinds_left: MOST_REWINDS,
            has_seen_standalone_value: false,
            has_seen_reasoning: false,
        }
    }

    /// Where the broken JSON begins that the current place is still inside.
    pub fn inside_broken_json(&self) -> Option<usize> {
        self.open_brackets.last()?.json_start
    }

    pub fn is_in_reasoning(&self) -> bool {
        matches!(self.state, State::Reasoning { .. })
    }

    /// The next event, or `None` when the text so far has no more.
    #[inline]
    pub fn next(&mut self, input: Input<'_>, sink: &mut impl Sink) -> Option<Event> {
        match self.state {
            State::Value { start } => match self.reader.read(input, sink) {
                Ok(()) => {
                    self.state = State::Prose;
                    self.at = self.reader.position();
                    Some(Event::ValueEnd { at: self.at })
                }
                Err(Stop::NeedsMore) => None,
                Err(Stop::Error(error)) => Some(self.abandon_value(start, error, input.text)),
            },
            State::Prose => self.read_prose(input),
            State::Reasoning { .. } => self.read_reasoning(input),
        }
    }

    fn read_prose(&mut self, input: Input<'_>) -> Option<Event> {
        loop {
            self.at += plain_prose_length(&input.text.as_bytes()[self.at..]);
            let at = self.at;
            let c = input.text[at..].chars().next()?;
            match reasoning::marker_at(at, input) {
                Marker::Undecided => return None,
                Marker::Opening(block) => {
                    self.state = State::Reasoning { start: at, block };
                    self.has_seen_reasoning = true;
                    return self.read_reasoning(input);
                }
                Marker::Closing { end } if self.ends_unopened_reasoning(input.text) => {
                    self.at = end;
                    self.open_brackets.clear();
                    self.has_seen_reasoning = true;
                    return Some(Event::ReasoningEnd {
                        at: end,
                        opened_at: None,
                    });
                }
                Marker::Closing { .. } | Marker::None => {}
            }

            self.at += c.len_utf8();
            let class = CharClass::of(c);
            if matches!(class, CharClass::Colon | CharClass::Open(_))
                && let Some(bracket) = self.open_brackets.last_mut()
            {
                bracket.note_punctuation(class, &input.text[..at]);
            }
            match class {
                CharClass::Open(container) => {
                    self.state = State::Value { start: at };
                    self.reader.restart(at);
                    self.has_seen_standalone_value |= is_standalone_after(&input.text[..at]);
                    return Some(Event::ValueStart { at, container });
                }
                CharClass::Close(container) => {
                    let opener = self
                        .open_brackets
                        .pop_if(|bracket| bracket.container == container);
                    let opened_at = opener.map(|bracket| bracket.at);
                    return Some(Event::ClosingBracket { at, opened_at });
                }
                _ => {}
            }
        }
    }

    /// Whether a closing marker at the current place ends reasoning that the reply began in.
    ///
    /// Some chat templates write `<think>` themselves, so the reply has only `</think>`.
    fn ends_unopened_reasoning(&self, text: &str) -> bool {
        if self.has_seen_reasoning {
            return false;
        }
        let before = &text[..self.at];
        let line_so_far = before.trim_end_matches(is_blank);
        let starts_a_line = line_so_far.is_empty() || line_so_far.ends_with('\n');
        let follows_a_value = self.at == self.reader.position();
        if starts_a_line || follows_a_value {
            return true;
        }
        // `The document contains </think> {"approved": true}` only mentions the marker.
        let is_mentioned = before.ends_with([' ', '"', '\'', '`']);
        !is_mentioned && !self.has_seen_standalone_value && self.inside_broken_json().is_none()
    }

    fn read_reasoning(&mut self, input: Input<'_>) -> Option<Event> {
        let State::Reasoning { start, block } = &mut self.state else {
            return None;
        };
        let opened_at = Some(*start);
        self.at = block.end(input)?;
        self.state = State::Prose;
        Some(Event::ReasoningEnd {
            at: self.at,
            opened_at,
        })
    }

    /// Goes back to prose after a value that cannot be read.
    fn abandon_value(&mut self, start: usize, error: SyntaxError, text: &str) -> Event {
        let looks_like_json = self.looks_like_json(error, text);
        let mut most_left_open = usize::MAX;
        if error.kind == SyntaxErrorKind::CutOff {
            self.at = text.len();
        } else if looks_like_json || self.rewinds_left == 0 {
            self.at = self.at.max(self.reader.position());
        } else {
            // In `Use "{" to begin: {"a": 1}`, the reader took the real value's brace for part of a
            // key. So the prose goes on from just after the first bracket.
            self.rewinds_left -= 1;
            most_left_open = 1;
        }

        let mut json_start = self.inside_broken_json();
        // In `[1, oops,\n[2, 3]` the inner list starts a line, but so does the outer one around it.
        if json_start.is_none() && (looks_like_json || is_standalone_after(&text[..start])) {
            json_start = Some(start);
        }
        for container in self.reader.open_containers().take(most_left_open) {
            self.open_brackets.push(OpenBracket {
                at: start,
                container,
                json_start,
                has_colon: false,
            });
        }
        self.state = State::Prose;
        Event::Broken {
            error,
            looks_like_json,
        }
    }

    /// Whether what was read before the error is more than a bracket in prose, as in `{name}` or
    /// `[0, 1)`.
    fn looks_like_json(&self, error: SyntaxError, text: &str) -> bool {
        // `{"a": oops`
        if self.reader.has_read_a_key() {
            return true;
        }
        let inside = text.get(self.at..error.at).unwrap_or_default();
        // `[1 // and so on`
        if error.kind == SyntaxErrorKind::CommentInList && !inside.is_empty() {
            return true;
        }
        // Prose seldom ends a line with an opening bracket.
        if inside.trim_start_matches([' ', '\r']).starts_with('\n') {
            return true;
        }
        // `["a", oops`
        self.reader.open_containers().next() == Some(Container::List)
            && inside
                .contains(|c| matches!(CharClass::of(c), CharClass::Quote(_) | CharClass::Open(_)))
    }
}

/// How many of the first bytes can be skipped, since they are no bracket, colon or marker.
fn plain_prose_length(bytes: &[u8]) -> usize {
    let mut length = 0;
    while let rest @ [byte, ..] = &bytes[length..]
        && byte.is_ascii()
        && !matches!(byte, b'{' | b'}' | b'[' | b']' | b':')
        && !reasoning::may_begin_a_marker(rest)
    {
        length += 1;
    }
    length
}
