//! Whether a quote ends its string or is an unescaped part of it.
//!
//! A quote ends the string when what follows goes on with the enclosing object or list. Any other
//! is kept if it is half of a quotation (`"a "big" day"`), an inch mark (`"a 27" screen"`) or an
//! apostrophe (`'it's'`). The rest are refused, since they have more than one reading.

use std::ops::Range;
use std::str::Chars;

use super::chars::{CharClass, Container, Quote};
use super::error::SyntaxErrorKind;
use super::input::{Input, Stop};

pub(super) enum Role {
    Closing,
    Inner,
}

/// The unescaped quotes that were kept in one string.
#[derive(Clone, Copy, Default)]
pub(super) struct InnerQuotes {
    /// The place just after the latest inner quote.
    after_last: Option<usize>,
    /// Whether that quote began a quotation, which the next one must end.
    is_in_quotation: bool,
}

impl InnerQuotes {
    /// Decides the role of the quote just after `content`, and remembers it if it is an inner one.
    ///
    /// The string is a value `within` this container.
    pub fn read_quote(
        &mut self,
        quote: Quote,
        content: Range<usize>,
        within: Container,
        input: Input<'_>,
    ) -> Result<Role, Stop> {
        let at = content.end;
        // If a quote was kept before this one, the error points there, since that is the likelier
        // slip.
        let ambiguous = SyntaxErrorKind::AmbiguousQuote.at(self.after_last.unwrap_or(at));
        let after_quote = at + input.char(at)?.len_utf8();
        let ahead = Lookahead::new(input, after_quote);
        let has_inner_quotes = self.after_last.is_some();
        match ahead.clone().classify(quote, within, has_inner_quotes)? {
            // In `["say "hi"]` the last quote may end the quotation or the string.
            Following::Json if self.is_in_quotation => return Err(ambiguous.into()),
            Following::Json => return Ok(Role::Closing),
            // `""` is an escape in CSV, and part of `"""` in Python.
            Following::Text if self.after_last == Some(at) => return Err(ambiguous.into()),
            Following::Text => {}
            Following::Either => return Err(ambiguous.into()),
        }

        let before = input.text[content].chars().next_back().unwrap_or(' ');
        let after = ahead.peek()?.unwrap_or(' ');
        let is_apostrophe = quote.doubles_as_apostrophe() && before.is_alphanumeric();
        let is_inch_mark = before.is_ascii_digit();
        if self.is_in_quotation {
            // In `"say "a "b"` the quote before `b` follows a space, so it ends no quotation.
            if before.is_whitespace() {
                return Err(ambiguous.into());
            }
            // In `'he said 'it's' twice'` the quotation goes on past the apostrophe.
            let is_inside_a_word = is_apostrophe && after.is_alphanumeric();
            if !is_inside_a_word {
                self.is_in_quotation = false;
            }
        } else if !is_apostrophe && !is_inch_mark {
            if !can_open_a_quotation(before, after) {
                return Err(ambiguous.into());
            }
            self.is_in_quotation = true;
        }
        self.after_last = Some(after_quote);
        Ok(Role::Inner)
    }
}

/// Whether a quote between these characters can begin a quotation, rather than end a string.
fn can_open_a_quotation(before: char, after: char) -> bool {
    // `["a." or "b"]` and `["a "+"b"]` have no quotation.
    if after.is_whitespace() || matches!(after, '+' | ';' | '|' | '、' | '；') {
        return false;
    }
    // `["yes"/"no"]`. Scripts with letter case put a space before a quotation.
    if before.is_lowercase() || before.is_uppercase() {
        return false;
    }
    // Chinese does not, so `["他说"好"了"]` has a quotation. One that begins with a sign needs a gap
    // before it, as in `split at "/"` or `href="/"`. `["是"/"否"]` and `["5%"/"6%"]` have none.
    let follows_a_gap = before.is_whitespace() || "([{<=:,（：，".contains(before);
    follows_a_gap || after.is_alphanumeric()
}

/// What the text after a quote looks like.
enum Following {
    /// The rest of the enclosing object or list.
    Json,
    /// More of the string.
    Text,
    Either,
}

/// The spaces before a character.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Gap {
    None,
    Space,
    LineBreak,
}

/// A look ahead, which is bounded so that waiting for a chunk never repeats much work.
#[derive(Clone)]
struct Lookahead<'a> {
    chars: Chars<'a>,
    chars_left: usize,
    /// Whether no more text will come.
    is_whole: bool,
}

impl<'a> Lookahead<'a> {
    const MOST_CHARS: usize = 160;

    fn new(input: Input<'a>, at: usize) -> Self {
        Self {
            chars: input.text[at..].chars(),
            chars_left: Self::MOST_CHARS,
            is_whole: input.is_whole,
        }
    }

    /// `None` at the end of a whole text, and also once the look ahead is used up.
    fn next(&mut self) -> Result<Option<char>, Stop> {
        if self.chars_left == 0 {
            return Ok(None);
        }
        self.chars_left -= 1;
        match self.chars.next() {
            None if !self.is_whole => Err(Stop::NeedsMore),
            next => Ok(next),
        }
    }

    fn peek(&self) -> Result<Option<char>, Stop> {
        self.clone().next()
    }

    /// The next character that is not a space, and the gap before it.
    fn next_visible(&mut self) -> Result<Option<(char, Gap)>, Stop> {
        let mut gap = Gap::None;
        while let Some(c) = self.next()? {
            if CharClass::of(c) != CharClass::Space {
                return Ok(Some((c, gap)));
            }
            if c == '\n' {
                gap = Gap::LineBreak;
            } else if gap == Gap::None {
                gap = Gap::Space;
            }
        }
        Ok(None)
    }

    /// What the text after the quote looks like.
    fn classify(
        mut self,
        quote: Quote,
        within: Container,
        has_inner_quotes: bool,
    ) -> Result<Following, Stop> {
        // If nothing but spaces follows, the string has surely ended.
        let Some((c, gap)) = self.next_visible()? else {
            return Ok(Following::Json);
        };
        let is_json = match CharClass::of(c) {
            CharClass::Comma | CharClass::Close(_) if !has_inner_quotes => true,
            // After an inner quote, a comma or bracket alone proves nothing:
            // `"pick "a", or g["b"] now"`.
            CharClass::Comma => self.continues_after_comma(within)?,
            CharClass::Close(container) => container == within && self.could_end_a_value()?,
            CharClass::Colon => return self.classify_colon(),
            CharClass::Comment => return self.classify_comment(c, gap, quote),
            // The comma is missing in `{"a": "x" "b": 1}`, or at the end of a line.
            CharClass::Quote(_) if within == Container::Object => {
                self.begins_member_or_item(c, within)?
            }
            _ => gap == Gap::LineBreak && self.begins_member_or_item(c, within)?,
        };
        Ok(if is_json {
            Following::Json
        } else {
            Following::Text
        })
    }

    /// In `{"a": "lost, "c": 1}` a colon and a value follow the quote after `c`, so that may have
    /// ended a key.
    fn classify_colon(mut self) -> Result<Following, Stop> {
        let has_a_value = match self.next_visible()? {
            Some((first, _)) => self.begins_value(first)?,
            None => true,
        };
        Ok(if has_a_value {
            Following::Either
        } else {
            Following::Text
        })
    }

    /// `first` is the `#` or `/` that was just taken.
    fn classify_comment(self, first: char, gap: Gap, quote: Quote) -> Result<Following, Stop> {
        // `{"a": "see "#12" now"}` and `{"a": "say "x" / "y" now"}` have no comment.
        if gap == Gap::None {
            return Ok(Following::Text);
        }
        if first == '/' && !matches!(self.peek()?, Some('/' | '*')) {
            return Ok(Following::Text);
        }
        // In `{"a": "Pipe 2" #forty steel"}`, the string may end after `2` or after `steel`.
        // The same goes for a Markdown heading on the next line.
        if self.line_may_have(quote)? {
            return Ok(Following::Either);
        }
        Ok(Following::Json)
    }

    fn continues_after_comma(mut self, within: Container) -> Result<bool, Stop> {
        let Some((c, _)) = self.next_visible()? else {
            return Ok(true);
        };
        if matches!(CharClass::of(c), CharClass::Close(_) | CharClass::Comment) {
            return Ok(true);
        }
        self.begins_member_or_item(c, within)
    }

    /// Whether `first`, which was just taken, begins a key and its colon, or an item.
    fn begins_member_or_item(mut self, first: char, within: Container) -> Result<bool, Stop> {
        if within == Container::List {
            return self.begins_value(first);
        }
        match CharClass::of(first) {
            CharClass::Quote(quote) => self.skip_past(quote)?,
            CharClass::Word => self.skip_word()?,
            _ => return Ok(false),
        }
        let next = self.next_visible()?;
        Ok(next.is_some_and(|(c, _)| CharClass::of(c) == CharClass::Colon))
    }

    /// Whether `first` opens a string, object or list, or begins a word that stands alone.
    fn begins_value(mut self, first: char) -> Result<bool, Stop> {
        match CharClass::of(first) {
            CharClass::Quote(_) | CharClass::Open(_) => Ok(true),
            CharClass::Word => {
                self.skip_word()?;
                self.could_end_a_value()
            }
            _ => Ok(false),
        }
    }

    /// Whether a value could end here: a comma, a closing bracket, a code fence, a tag such as
    /// `</answer>` or the end of the line comes next.
    fn could_end_a_value(mut self) -> Result<bool, Stop> {
        let Some((c, gap)) = self.next_visible()? else {
            return Ok(true);
        };
        Ok(gap == Gap::LineBreak
            || matches!(c, '`' | '<')
            || matches!(CharClass::of(c), CharClass::Comma | CharClass::Close(_)))
    }

    /// Whether the rest of the line has such a quote, or is too long to tell.
    fn line_may_have(mut self, quote: Quote) -> Result<bool, Stop> {
        while let Some(c) = self.next()? {
            if c == '\n' {
                return Ok(false);
            }
            if CharClass::of(c) == CharClass::Quote(quote) {
                return Ok(true);
            }
        }
        Ok(self.chars_left == 0)
    }

    fn skip_past(&mut self, quote: Quote) -> Result<(), Stop> {
        while let Some(c) = self.next()? {
            if CharClass::of(c) == CharClass::Quote(quote) {
                break;
            }
        }
        Ok(())
    }

    fn skip_word(&mut self) -> Result<(), Stop> {
        while self.peek()?.map(CharClass::of) == Some(CharClass::Word) {
            self.next()?;
        }
        Ok(())
    }
}
