//! The tolerant reader: one JSON value, from text that may still be growing.
//!
//! It is handed the whole text so far on each call and goes on from where it stopped. It decides
//! nothing until the text settles it, so how the text was cut into chunks never matters.

use super::RepairKind;
use super::fault::{Fault, FaultKind};
use super::mark::{Container, Mark, Quote, is_space};
use super::number::{self, Spelling};
use super::string::{Escapes, OpenString};

/// All the text so far.
#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub text: &'a str,
    pub is_whole: bool,
}

impl Input<'_> {
    /// Why reading stops at the end of the text.
    pub fn ran_out(self) -> Stop {
        if self.is_whole {
            FaultKind::CutOff.at(self.text.len()).into()
        } else {
            Stop::More
        }
    }
}

pub(super) enum Stop {
    More,
    Fault(Fault),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Scalar<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    /// Any number but a short plain integer, as it was written.
    Number(&'a str),
    String(&'a str),
}

/// Takes a value as it is read.
pub(super) trait Sink {
    fn open(&mut self, container: Container);
    fn close(&mut self);
    fn key(&mut self, key: &str);
    fn scalar(&mut self, scalar: Scalar<'_>);
    /// The text ran out inside a string value, of which this much is certain.
    fn unfinished(&mut self, _so_far: &str) {}
    fn repaired(&mut self, _kind: RepairKind) {}
    /// The open object has a comment.
    fn comment(&mut self) {}
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Expect {
    Value,
    FirstItem,
    Item,
    FirstKey,
    Key,
    Colon,
    Separator,
}

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub container: Container,
    is_doubled: bool,
}

pub(super) struct Reader {
    pub at: usize,
    pub expect: Expect,
    pub open: Vec<Frame>,
    /// Whether a key and its colon were read, which prose in braces seldom has.
    pub has_member: bool,
    pub string: Option<OpenString>,
    pub decoded: String,
    pub escapes: Escapes,
    /// How far an unfinished word or comment has been searched, so that no chunk searches it again.
    searched: usize,
    max_depth: usize,
}

impl Reader {
    pub fn new(max_depth: usize) -> Self {
        Self {
            at: 0,
            expect: Expect::Value,
            open: Vec::new(),
            has_member: false,
            string: None,
            decoded: String::new(),
            escapes: Escapes::default(),
            searched: 0,
            max_depth,
        }
    }

    /// Gets ready for a value that starts here.
    pub fn restart(&mut self, at: usize) {
        self.open.clear();
        (self.at, self.searched, self.expect) = (at, at, Expect::Value);
        (self.has_member, self.string, self.escapes) = (false, None, Escapes::default());
    }

    /// Reads until the value is complete.
    #[inline]
    pub fn read(&mut self, input: Input<'_>, sink: &mut impl Sink) -> Result<(), Stop> {
        if let Some(string) = self.string.take() {
            self.resume_string(string, input, sink)?;
        }
        while self.expect != Expect::Separator || !self.open.is_empty() {
            let bytes = input.text.as_bytes();
            let byte = loop {
                match bytes.get(self.at) {
                    Some(b' ' | b'\n' | b'\r' | b'\t') => self.at += 1,
                    Some(&byte) => break byte,
                    None => return Err(input.ran_out()),
                }
            };
            if byte.is_ascii() {
                self.take(Mark::of_byte(byte), 1, input, sink)?;
            } else {
                self.take_wide(input, sink)?;
            }
            // Taking the usual comma here saves a round of the loop.
            if self.expect == Expect::Separator
                && bytes.get(self.at) == Some(&b',')
                && !self.open.is_empty()
            {
                (self.at, self.expect) = (self.at + 1, self.after_comma());
            }
        }
        Ok(())
    }

    #[cold]
    fn take_wide(&mut self, input: Input<'_>, sink: &mut impl Sink) -> Result<(), Stop> {
        let c = input.text[self.at..]
            .chars()
            .next()
            .ok_or_else(|| input.ran_out())?;
        let mark = Mark::of(c);
        self.take(mark, c.len_utf8(), input, sink)?;
        if !matches!(mark, Mark::Word | Mark::Quote(_)) {
            sink.repaired(RepairKind::OddCharacter);
        }
        Ok(())
    }

    /// Acts on the mark, `width` bytes wide, that stands at the current place.
    #[inline(always)]
    fn take(
        &mut self,
        mark: Mark,
        width: usize,
        input: Input<'_>,
        sink: &mut impl Sink,
    ) -> Result<(), Stop> {
        use Expect::*;
        match (mark, self.expect) {
            (Mark::Quote(quote), Value | FirstItem | Item | FirstKey | Key) => {
                return self.begin_string(quote, width, input, sink);
            }
            (Mark::Word, Value | FirstItem | Item) => return self.word_value(input, sink),
            (Mark::Word, FirstKey | Key) => return self.bare_key(input, sink),
            (Mark::Colon, Colon) => (self.expect, self.has_member) = (Value, true),
            (Mark::Comma, Separator) => self.expect = self.after_comma(),
            (Mark::Open(container), Value | FirstItem | Item) => {
                if self.open.len() >= self.max_depth {
                    return Err(FaultKind::TooDeep.at(self.at).into());
                }
                self.open.push(Frame {
                    container,
                    is_doubled: false,
                });
                self.expect = if container == Container::Object {
                    FirstKey
                } else {
                    FirstItem
                };
                sink.open(container);
            }
            (Mark::Close(container), FirstItem | Item | FirstKey | Key | Separator)
                if self.container() == Some(container) =>
            {
                return self.close(width, input, sink);
            }
            _ => return self.untidy(mark, width, input, sink),
        }
        self.at += width;
        Ok(())
    }

    /// A mark that JSON does not allow here.
    fn untidy(
        &mut self,
        mark: Mark,
        width: usize,
        input: Input<'_>,
        sink: &mut impl Sink,
    ) -> Result<(), Stop> {
        let before = &input.text[..self.at];
        match (mark, self.expect, self.open.last_mut()) {
            (Mark::Space, ..) => {}
            (Mark::Comment, ..) => return self.comment(input, sink),
            // In a list, a doubled comma may stand for an item.
            (Mark::Comma, Expect::FirstKey | Expect::Key, _) => {
                sink.repaired(RepairKind::StrayComma)
            }
            (Mark::Open(Container::Object), Expect::FirstKey, Some(frame))
                if !frame.is_doubled && before.ends_with('{') =>
            {
                frame.is_doubled = true;
                sink.repaired(RepairKind::DoubledBraces);
            }
            (_, Expect::Separator, Some(frame))
                if lacks_only_a_comma(before, mark, frame.container) =>
            {
                sink.repaired(RepairKind::MissingComma);
                self.expect = self.after_comma();
                return Ok(());
            }
            _ => return Err(self.unexpected(&input.text[self.at..self.at + width])),
        }
        self.at += width;
        Ok(())
    }

    pub fn container(&self) -> Option<Container> {
        self.open.last().map(|frame| frame.container)
    }

    fn after_comma(&self) -> Expect {
        if self.container() == Some(Container::Object) {
            Expect::Key
        } else {
            Expect::Item
        }
    }

    #[inline]
    fn close(&mut self, width: usize, input: Input<'_>, sink: &mut impl Sink) -> Result<(), Stop> {
        let mut end = self.at + width;
        if self.open.last().is_some_and(|frame| frame.is_doubled) {
            match input.text.as_bytes().get(end) {
                Some(b'}') => end += 1,
                Some(_) => return Err(FaultKind::Unbalanced.at(self.at).into()),
                None => return Err(input.ran_out()),
            }
        }
        let had_comma = matches!(self.expect, Expect::Item | Expect::Key);
        self.open.pop();
        (self.at, self.expect) = (end, Expect::Separator);
        if had_comma {
            sink.repaired(RepairKind::StrayComma);
        }
        sink.close();
        Ok(())
    }

    #[inline(always)]
    fn word_value(&mut self, input: Input<'_>, sink: &mut impl Sink) -> Result<(), Stop> {
        let (scalar, length) = match number::short(&input.text.as_bytes()[self.at..]) {
            Some((Some(integer), length)) => (Scalar::Integer(integer), length),
            Some((None, length)) => (Scalar::Number(&input.text[self.at..][..length]), length),
            None => match &input.text.as_bytes()[self.at..] {
                [b't', b'r', b'u', b'e', b',' | b'}', ..] => (Scalar::Bool(true), 4),
                [b'f', b'a', b'l', b's', b'e', b',' | b'}', ..] => (Scalar::Bool(false), 5),
                [b'n', b'u', b'l', b'l', b',' | b'}', ..] => (Scalar::Null, 4),
                _ => {
                    let word = self.word(input)?;
                    (self.other_word(word, sink)?, word.len())
                }
            },
        };
        sink.scalar(scalar);
        (self.at, self.expect) = (self.at + length, Expect::Separator);
        Ok(())
    }

    fn other_word<'a>(&self, word: &'a str, sink: &mut impl Sink) -> Result<Scalar<'a>, Stop> {
        match word {
            "true" | "false" => return Ok(Scalar::Bool(word == "true")),
            "null" => return Ok(Scalar::Null),
            _ => {}
        }
        if let Some(spelling) = number::spelling(word) {
            if spelling == Spelling::Loose {
                sink.repaired(RepairKind::NumberSpelling);
            }
            return Ok(Scalar::Number(word));
        }
        let literals = [
            ("true", Scalar::Bool(true)),
            ("false", Scalar::Bool(false)),
            ("null", Scalar::Null),
            ("none", Scalar::Null),
        ];
        // A bare `none` may as well be a label that lost its quotes.
        match literals
            .iter()
            .find(|(name, _)| word.eq_ignore_ascii_case(name) && word != "none")
        {
            Some(&(_, scalar)) => {
                sink.repaired(RepairKind::Literal);
                Ok(scalar)
            }
            None => Err(self.unexpected(word)),
        }
    }

    fn bare_key(&mut self, input: Input<'_>, sink: &mut impl Sink) -> Result<(), Stop> {
        let word = self.word(input)?;
        if word.starts_with('.') {
            return Err(self.unexpected(word));
        }
        sink.key(word);
        sink.repaired(RepairKind::BareKey);
        (self.at, self.expect) = (self.at + word.len(), Expect::Colon);
        Ok(())
    }

    /// The word that starts at the current place, once it is whole.
    #[inline]
    fn word<'a>(&mut self, input: Input<'a>) -> Result<&'a str, Stop> {
        let (bytes, mut end) = (input.text.as_bytes(), self.at.max(self.searched));
        while bytes
            .get(end)
            .is_some_and(|&byte| Mark::of_byte(byte) == Mark::Word)
        {
            end += 1;
        }
        if bytes.get(end).is_some_and(|byte| !byte.is_ascii()) {
            end = input.text[end..]
                .find(|c| Mark::of(c) != Mark::Word)
                .map_or(bytes.len(), |more| end + more);
        }
        if end == bytes.len() && !(input.is_whole && self.open.is_empty()) {
            self.searched = end;
            return Err(input.ran_out());
        }
        Ok(&input.text[self.at..end])
    }

    fn comment(&mut self, input: Input<'_>, sink: &mut impl Sink) -> Result<(), Stop> {
        let bytes = input.text.as_bytes();
        let (opener, closer): (usize, &[u8]) = match &bytes[self.at..] {
            [b'#', b'0'..=b'9', ..] => return Err(self.unexpected("#")),
            [b'#', _, ..] => (1, b"\n"),
            [b'/', b'/', ..] => (2, b"\n"),
            [b'/', b'*', ..] => (2, b"*/"),
            [_] => return Err(input.ran_out()),
            _ => return Err(self.unexpected("/")),
        };
        let from = (self.at + opener).max(self.searched);
        let Some(length) = memchr::memmem::find(&bytes[from..], closer) else {
            self.searched = bytes.len() + 1 - closer.len();
            return Err(input.ran_out());
        };
        // In a list it may stand for items: `["a", "b" // 38 further items`. In an object, only
        // the schema can tell whether anything is missing.
        if self.container() != Some(Container::Object) {
            return Err(FaultKind::Comment.at(self.at).into());
        }
        sink.comment();
        sink.repaired(RepairKind::Comment);
        self.at = from + length + closer.len();
        Ok(())
    }

    #[cold]
    fn unexpected(&self, found: &str) -> Stop {
        let kind = match self.expect {
            _ if found.starts_with(['<', '.', '…']) => FaultKind::Placeholder,
            Expect::FirstKey | Expect::Key => FaultKind::NoKey,
            Expect::Colon => FaultKind::NoColon,
            Expect::Separator => FaultKind::NoSeparator,
            _ if matches!(found, "NaN" | "Infinity") => FaultKind::Number,
            _ if found.starts_with(|c: char| c.is_ascii_digit() || c == '-') => FaultKind::Number,
            _ => FaultKind::NoValue,
        };
        kind.at(self.at).into()
    }
}

/// Whether `next` can only begin another member. On one line, `41 500` may be a single number.
fn lacks_only_a_comma(before: &str, next: Mark, container: Container) -> bool {
    let previous = before.trim_end_matches(is_space);
    let starts_a_line = before[previous.len()..].contains('\n');
    // In `"Oslo," "n": 5`, the comma may have slipped inside the quotes.
    let mut last_two = previous.chars().rev().map(Mark::of);
    if let (Some(Mark::Quote(_)), Some(Mark::Comma)) = (last_two.next(), last_two.next()) {
        return false;
    }
    match (container, next) {
        (_, Mark::Quote(Quote::Backtick)) => false,
        (Container::Object, Mark::Quote(_)) => true,
        (Container::List, Mark::Open(_)) => starts_a_line || previous.ends_with(['}', ']']),
        (_, Mark::Word | Mark::Quote(_)) => starts_a_line,
        _ => false,
    }
}
