//! The tolerant reader: one JSON value, from text that may still be growing.
//!
//! It is handed the whole text so far on each call and goes on from where it stopped. It decides
//! nothing until the text settles it, so how the text was cut into chunks never matters.

use super::RepairKind;
use super::chars::{CharClass, Container, Quote, is_space};
use super::error::SyntaxErrorKind;
use super::input::{Input, Stop};
use super::number::{self, Short, Spelling};
use super::sink::{Scalar, Sink};
use super::string::{OpenString, StringDecoder, next_special};

/// What JSON allows next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Expect {
    /// The root, or what follows a colon.
    Value,
    FirstItem,
    /// An item after a comma.
    Item,
    FirstKey,
    /// A key after a comma.
    Key,
    Colon,
    /// A comma or a closing bracket.
    Separator,
}

/// An open object or list.
#[derive(Clone, Copy)]
struct Frame {
    container: Container,
    /// Whether it began with `{{`, as in a prompt template, and so must end with `}}`.
    has_doubled_braces: bool,
}

pub(super) struct Reader {
    at: usize,
    expect: Expect,
    frames: Vec<Frame>,
    has_read_a_key: bool,
    /// The string that the text ran out in.
    open_string: Option<OpenString>,
    strings: StringDecoder,
    /// How far an unfinished word or comment has been searched, so that no chunk searches it again.
    searched_to: usize,
    max_depth: usize,
}

impl Reader {
    pub fn new(max_depth: usize) -> Self {
        Self {
            at: 0,
            expect: Expect::Value,
            frames: Vec::new(),
            has_read_a_key: false,
            open_string: None,
            strings: StringDecoder::default(),
            searched_to: 0,
            max_depth,
        }
    }

    /// Gets ready for a value that starts here.
    pub fn restart(&mut self, at: usize) {
        self.at = at;
        self.expect = Expect::Value;
        self.frames.clear();
        self.has_read_a_key = false;
        self.open_string = None;
        self.strings.begin_value();
        self.searched_to = at;
    }

    /// The byte offset that it has read up to.
    pub fn position(&self) -> usize {
        self.at
    }

    /// Whether a key and its colon were read, which prose in braces seldom has.
    pub fn has_read_a_key(&self) -> bool {
        self.has_read_a_key
    }

    /// The outermost comes first.
    pub fn open_containers(&self) -> impl Iterator<Item = Container> {
        self.frames.iter().map(|frame| frame.container)
    }

    /// Reads until the value is complete.
    #[inline]
    pub fn read(&mut self, input: Input<'_>, sink: &mut impl Sink) -> Result<(), Stop> {
        if let Some(string) = self.open_string.take() {
            self.continue_string(string, input, sink)?;
        }
        while self.expect != Expect::Separator || !self.frames.is_empty() {
            let mut byte = self.skip_whitespace(input)?;
            // Most tokens are keys and strings in double quotes. Taking them here is a fifth
            // faster.
            if byte == b'"' && self.expects_a_key() {
                self.read_string(Quote::Double, 1, input, sink)?;
                byte = self.skip_whitespace(input)?;
            }
            if byte == b'"' && self.expect == Expect::Value {
                self.read_string(Quote::Double, 1, input, sink)?;
            } else if byte.is_ascii() {
                self.read_token(CharClass::of_byte(byte), 1, input, sink)?;
            } else {
                self.read_non_ascii_token(input, sink)?;
            }
            // Taking the usual comma here saves a round of the loop.
            if self.expect == Expect::Separator
                && input.text.as_bytes().get(self.at) == Some(&b',')
                && !self.frames.is_empty()
            {
                self.at += 1;
                self.expect = self.after_comma();
            }
        }
        Ok(())
    }

    /// Moves to the next byte that is not JSON's whitespace, and returns it.
    #[inline(always)]
    fn skip_whitespace(&mut self, input: Input<'_>) -> Result<u8, Stop> {
        let bytes = input.text.as_bytes();
        let mut at = self.at;
        while let Some(b' ' | b'\n' | b'\r' | b'\t') = bytes.get(at) {
            at += 1;
        }
        self.at = at;
        input.byte(at)
    }

    /// A full-width `，`, a no-break space, a curly quote, or a letter of a bare key.
    #[cold]
    fn read_non_ascii_token(&mut self, input: Input<'_>, sink: &mut impl Sink) -> Result<(), Stop> {
        let c = input.char(self.at)?;
        let class = CharClass::of(c);
        self.read_token(class, c.len_utf8(), input, sink)?;
        if !matches!(class, CharClass::Word | CharClass::Quote(_)) {
            sink.repaired(RepairKind::OddCharacter);
        }
        Ok(())
    }

    /// Reads the token at the current place, whose first character is of this class and `width`
    /// bytes long.
    #[inline(always)]
    fn read_token(
        &mut self,
        class: CharClass,
        width: usize,
        input: Input<'_>,
        sink: &mut impl Sink,
    ) -> Result<(), Stop> {
        use Expect::*;
        match (class, self.expect) {
            (CharClass::Quote(quote), Value | FirstItem | Item | FirstKey | Key) => {
                self.read_string(quote, width, input, sink)
            }
            (CharClass::Word, Value | FirstItem | Item) => self.read_number_or_literal(input, sink),
            (CharClass::Word, FirstKey | Key) => self.read_bare_key(input, sink),
            (CharClass::Colon, Colon) => {
                self.take_colon(width);
                Ok(())
            }
            (CharClass::Comma, Separator) => {
                self.at += width;
                self.expect = self.after_comma();
                Ok(())
            }
            (CharClass::Open(container), Value | FirstItem | Item) => {
                self.open(container, width, sink)
            }
            (CharClass::Close(container), FirstItem | Item | FirstKey | Key | Separator)
                if self.container() == Some(container) =>
            {
                self.close(width, input, sink)
            }
            _ => self.mend_or_refuse(class, width, input, sink),
        }
    }

    /// Handles a character that JSON does not allow here.
    fn mend_or_refuse(
        &mut self,
        class: CharClass,
        width: usize,
        input: Input<'_>,
        sink: &mut impl Sink,
    ) -> Result<(), Stop> {
        let before = &input.text[..self.at];
        match (class, self.expect, self.frames.last_mut()) {
            (CharClass::Space, ..) => {}
            (CharClass::Comment, ..) => return self.skip_comment(input, sink),
            // `{"a": 1,, "b": 2}`. In a list, a doubled comma may stand for an item.
            (CharClass::Comma, Expect::FirstKey | Expect::Key, _) => {
                sink.repaired(RepairKind::StrayComma);
            }
            // `{{"a": 1}}`
            (CharClass::Open(Container::Object), Expect::FirstKey, Some(frame))
                if !frame.has_doubled_braces && before.ends_with('{') =>
            {
                frame.has_doubled_braces = true;
                sink.repaired(RepairKind::DoubledBraces);
            }
            (_, Expect::Separator, Some(frame))
                if lacks_only_a_comma(before, class, frame.container) =>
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

    fn container(&self) -> Option<Container> {
        self.frames.last().map(|frame| frame.container)
    }

    fn expects_a_key(&self) -> bool {
        matches!(self.expect, Expect::FirstKey | Expect::Key)
    }

    fn after_comma(&self) -> Expect {
        if self.container() == Some(Container::Object) {
            Expect::Key
        } else {
            Expect::Item
        }
    }

    fn take_colon(&mut self, width: usize) {
        self.at += width;
        self.expect = Expect::Value;
        self.has_read_a_key = true;
    }

    #[inline(always)]
    fn open(
        &mut self,
        container: Container,
        width: usize,
        sink: &mut impl Sink,
    ) -> Result<(), Stop> {
        if self.frames.len() >= self.max_depth {
            return Err(SyntaxErrorKind::TooDeep.at(self.at).into());
        }
        self.frames.push(Frame {
            container,
            has_doubled_braces: false,
        });
        self.at += width;
        self.expect = match container {
            Container::Object => Expect::FirstKey,
            Container::List => Expect::FirstItem,
        };
        sink.open(container);
        Ok(())
    }

    #[inline]
    fn close(&mut self, width: usize, input: Input<'_>, sink: &mut impl Sink) -> Result<(), Stop> {
        let mut end = self.at + width;
        if self
            .frames
            .last()
            .is_some_and(|frame| frame.has_doubled_braces)
        {
            if input.byte(end)? != b'}' {
                return Err(SyntaxErrorKind::Unbalanced.at(self.at).into());
            }
            end += 1;
        }
        // `[1, 2,]`
        if matches!(self.expect, Expect::Item | Expect::Key) {
            sink.repaired(RepairKind::StrayComma);
        }
        self.frames.pop();
        self.at = end;
        self.expect = Expect::Separator;
        sink.close();
        Ok(())
    }

    #[inline(always)]
    fn read_string(
        &mut self,
        quote: Quote,
        width: usize,
        input: Input<'_>,
        sink: &mut impl Sink,
    ) -> Result<(), Stop> {
        let bytes = input.text.as_bytes();
        let start = self.at + width;
        let end = next_special(bytes, start, quote.lead_byte());
        let is_key = self.expects_a_key();
        // Most strings have no escape, and a colon, comma or bracket straight after them.
        if width == 1
            && let Some(&[closer, next]) = bytes[end..].first_chunk()
            && closer == quote.lead_byte()
        {
            if is_key && next == b':' {
                send_key(&input.text[start..end], quote, sink);
                self.at = end + 1;
                self.take_colon(1);
                return Ok(());
            }
            if !is_key && matches!(next, b',' | b'}' | b']') {
                send_string(&input.text[start..end], quote, sink);
                self.at = end + 1;
                self.expect = Expect::Separator;
                return Ok(());
            }
        }
        let within = if is_key { None } else { self.container() };
        self.strings.begin_string();
        self.continue_string(OpenString::new(quote, within, start, end), input, sink)
    }

    fn continue_string(
        &mut self,
        mut string: OpenString,
        input: Input<'_>,
        sink: &mut impl Sink,
    ) -> Result<(), Stop> {
        let is_key = self.expects_a_key();
        let outcome = self.strings.read(&mut string, input, sink);
        let content = self.strings.content(&mut string, input);
        match outcome {
            Ok(end) if is_key => {
                send_key(content, string.quote, sink);
                self.at = end;
                self.expect = Expect::Colon;
            }
            Ok(end) => {
                send_string(content, string.quote, sink);
                self.at = end;
                self.expect = Expect::Separator;
            }
            Err(stop) => {
                if !is_key {
                    sink.unfinished_string(content);
                }
                self.at = string.at;
                self.open_string = Some(string);
                return Err(stop);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn read_number_or_literal(
        &mut self,
        input: Input<'_>,
        sink: &mut impl Sink,
    ) -> Result<(), Stop> {
        let rest = &input.text.as_bytes()[self.at..];
        let (scalar, length) = match number::short(rest) {
            Some((Short::Integer(integer), length)) => (Scalar::Integer(integer), length),
            Some((Short::Fraction, length)) => {
                (Scalar::Number(&input.text[self.at..][..length]), length)
            }
            None => match rest {
                [b't', b'r', b'u', b'e', b',' | b'}', ..] => (Scalar::Bool(true), 4),
                [b'f', b'a', b'l', b's', b'e', b',' | b'}', ..] => (Scalar::Bool(false), 5),
                [b'n', b'u', b'l', b'l', b',' | b'}', ..] => (Scalar::Null, 4),
                _ => {
                    let word = self.word(input)?;
                    (self.word_as_scalar(word, sink)?, word.len())
                }
            },
        };
        sink.scalar(scalar);
        self.at += length;
        self.expect = Expect::Separator;
        Ok(())
    }

    fn word_as_scalar<'a>(&self, word: &'a str, sink: &mut impl Sink) -> Result<Scalar<'a>, Stop> {
        if let Some(scalar) = literal(word) {
            if !matches!(word, "true" | "false" | "null") {
                sink.repaired(RepairKind::Literal);
            }
            return Ok(scalar);
        }
        match number::spelling(word) {
            Some(Spelling::Json) => {}
            Some(Spelling::Loose) => sink.repaired(RepairKind::NumberSpelling),
            None => return Err(self.unexpected(word)),
        }
        Ok(Scalar::Number(word))
    }

    fn read_bare_key(&mut self, input: Input<'_>, sink: &mut impl Sink) -> Result<(), Stop> {
        let word = self.word(input)?;
        // `{...}` and `{...rest}` are placeholders.
        if word.starts_with('.') {
            return Err(self.unexpected(word));
        }
        sink.key(word);
        sink.repaired(RepairKind::BareKey);
        self.at += word.len();
        self.expect = Expect::Colon;
        Ok(())
    }

    /// The word that starts at the current place, once it is whole.
    #[inline]
    fn word<'a>(&mut self, input: Input<'a>) -> Result<&'a str, Stop> {
        let from = self.at.max(self.searched_to);
        if let Some(length) = input.text[from..].find(|c| CharClass::of(c) != CharClass::Word) {
            return Ok(&input.text[self.at..from + length]);
        }
        // `12` ends with the text, but `[12` may have been `[125]`.
        if input.is_whole && self.frames.is_empty() {
            return Ok(&input.text[self.at..]);
        }
        self.searched_to = input.text.len();
        Err(input.ran_out())
    }

    fn skip_comment(&mut self, input: Input<'_>, sink: &mut impl Sink) -> Result<(), Stop> {
        let bytes = input.text.as_bytes();
        let (opener, closer) = match &bytes[self.at..] {
            // `[#12]` names a ticket.
            [b'#', b'0'..=b'9', ..] => return Err(self.unexpected("#")),
            [b'#', _, ..] => ("#", "\n"),
            [b'/', b'/', ..] => ("//", "\n"),
            [b'/', b'*', ..] => ("/*", "*/"),
            [_] => return Err(input.ran_out()),
            _ => return Err(self.unexpected("/")),
        };
        let from = (self.at + opener.len()).max(self.searched_to);
        let Some(length) = memchr::memmem::find(&bytes[from..], closer.as_bytes()) else {
            // The last byte may be the first half of `*/`.
            self.searched_to = bytes.len() + 1 - closer.len();
            return Err(input.ran_out());
        };
        // In a list it may stand for items: `["a", "b" // 38 further items`. In an object, only
        // the schema can tell whether anything is missing.
        if self.container() != Some(Container::Object) {
            return Err(SyntaxErrorKind::CommentInList.at(self.at).into());
        }
        sink.comment();
        sink.repaired(RepairKind::Comment);
        self.at = from + length + closer.len();
        Ok(())
    }

    #[cold]
    fn unexpected(&self, found: &str) -> Stop {
        let looks_like_a_number = matches!(found, "NaN" | "Infinity")
            || found.starts_with(|c: char| c.is_ascii_digit() || c == '-');
        let kind = match self.expect {
            _ if found.starts_with(['<', '.', '…']) => SyntaxErrorKind::Placeholder,
            Expect::FirstKey | Expect::Key => SyntaxErrorKind::ExpectedKey,
            Expect::Colon => SyntaxErrorKind::ExpectedColon,
            Expect::Separator => SyntaxErrorKind::ExpectedSeparator,
            _ if looks_like_a_number => SyntaxErrorKind::InvalidNumber,
            _ => SyntaxErrorKind::ExpectedValue,
        };
        kind.at(self.at).into()
    }
}

/// The key goes first, so that the path of the repair includes it.
#[inline(always)]
fn send_key(key: &str, quote: Quote, sink: &mut impl Sink) {
    sink.key(key);
    if quote != Quote::Double {
        sink.repaired(RepairKind::OtherQuotes);
    }
}

/// The value goes last, since the sink's path leaves a member once it has its value.
#[inline(always)]
fn send_string(text: &str, quote: Quote, sink: &mut impl Sink) {
    if quote != Quote::Double {
        sink.repaired(RepairKind::OtherQuotes);
    }
    sink.scalar(Scalar::String(text));
}

/// `true`, `false`, `null` or Python's `None`, in any letter case.
fn literal(word: &str) -> Option<Scalar<'static>> {
    // In lower case, `none` may as well be a label that lost its quotes.
    let is_none = word.eq_ignore_ascii_case("none") && word != "none";
    if word.eq_ignore_ascii_case("true") {
        Some(Scalar::Bool(true))
    } else if word.eq_ignore_ascii_case("false") {
        Some(Scalar::Bool(false))
    } else if word.eq_ignore_ascii_case("null") || is_none {
        Some(Scalar::Null)
    } else {
        None
    }
}

/// Whether `next` can only begin another member of the container.
fn lacks_only_a_comma(before: &str, next: CharClass, container: Container) -> bool {
    let previous = before.trim_end_matches(is_space);
    let starts_a_line = before[previous.len()..].contains('\n');
    // In `"Oslo," "n": 5`, the comma may have slipped inside the quotes.
    let mut last_two = previous.chars().rev().map(CharClass::of);
    if let (Some(CharClass::Quote(_)), Some(CharClass::Comma)) = (last_two.next(), last_two.next())
    {
        return false;
    }
    match (container, next) {
        // This is the closing fence of a reply that was cut off.
        (_, CharClass::Quote(Quote::Backtick)) => false,
        // `{"a": 1 "b": 2}`
        (Container::Object, CharClass::Quote(_)) => true,
        // `[{"a": 1} {"a": 2}]`
        (Container::List, CharClass::Open(_)) => starts_a_line || previous.ends_with(['}', ']']),
        // On one line, `[41 500]` may be a single number, and `["a" "b"]` a single string.
        (_, CharClass::Word | CharClass::Quote(_)) => starts_a_line,
        _ => false,
    }
}
