//! Whether a quote ends its string or is an unescaped part of it.
//!
//! A quote ends the string when what follows goes on with the enclosing object or list. Any other
//! is kept, provided that it pairs up as a quotation does, or is an inch mark or an apostrophe.
//! What is left has more than one reading.

use std::ops::Range;
use std::str::Chars;

use super::fault::FaultKind;
use super::mark::{Container, Mark, Quote};
use super::reader::{Input, Stop};

pub(super) enum Role {
    End,
    Inner,
}

/// The unescaped quotes that were kept in one string.
#[derive(Clone, Copy, Default)]
pub(super) struct InnerQuotes {
    /// The place just after the latest.
    after_last: Option<usize>,
    quotation_is_open: bool,
}

impl InnerQuotes {
    /// Judges the quote that stands just after `content`.
    pub fn judge(
        &mut self,
        quote: Quote,
        content: Range<usize>,
        within: Container,
        input: Input<'_>,
    ) -> Result<Role, Stop> {
        let at = content.end;
        let ambiguous = Err(FaultKind::Quote.at(self.after_last.unwrap_or(at)).into());
        let mut ahead = Ahead {
            chars: input.text[at..].chars(),
            budget: Ahead::BUDGET,
            is_whole: input.is_whole,
        };
        let width = ahead.next()?.map_or(1, char::len_utf8);
        match ahead
            .clone()
            .sequel(quote, within, self.after_last.is_some())?
        {
            Sequel::Structure if !self.quotation_is_open => return Ok(Role::End),
            // `""` is an escape in CSV and half a delimiter in Python.
            Sequel::Text if self.after_last != Some(at) => {}
            _ => return ambiguous,
        }
        let before = input.text[content].chars().next_back().unwrap_or(' ');
        let after = ahead.next()?.unwrap_or(' ');
        let is_apostrophe = quote.doubles_as_apostrophe() && before.is_alphanumeric();
        if self.quotation_is_open {
            if before.is_whitespace() {
                return ambiguous;
            }
            self.quotation_is_open = is_apostrophe && after.is_alphanumeric();
        } else if !is_apostrophe && !before.is_ascii_digit() {
            let joins_two_strings = matches!(after, '+' | ';' | '|' | '、' | '；');
            if before.is_ascii_alphabetic() || after.is_whitespace() || joins_two_strings {
                return ambiguous;
            }
            self.quotation_is_open = true;
        }
        self.after_last = Some(at + width);
        Ok(Role::Inner)
    }
}

/// What the text after a quote looks like.
enum Sequel {
    Structure,
    Text,
    /// It could be either, as a colon and a value are: the quote may have ended a key.
    Unclear,
}

/// A look ahead, which is bounded so that waiting for a chunk never repeats much work.
#[derive(Clone)]
struct Ahead<'a> {
    chars: Chars<'a>,
    budget: usize,
    is_whole: bool,
}

impl Ahead<'_> {
    const BUDGET: usize = 160;

    fn next(&mut self) -> Result<Option<char>, Stop> {
        let Some(budget) = self.budget.checked_sub(1) else {
            return Ok(None);
        };
        self.budget = budget;
        match self.chars.next() {
            None if !self.is_whole => Err(Stop::More),
            next => Ok(next),
        }
    }

    /// The next character that is not a space, and the gap before it.
    fn next_solid(&mut self) -> Result<Option<(char, Gap)>, Stop> {
        let mut gap = Gap::None;
        while let Some(c) = self.next()? {
            if Mark::of(c) != Mark::Space {
                return Ok(Some((c, gap)));
            }
            gap = if c == '\n' || gap == Gap::Line {
                Gap::Line
            } else {
                Gap::Space
            };
        }
        Ok(None)
    }

    /// Once a string is `in_doubt`, a comma or bracket alone no longer shows that it has ended.
    fn sequel(mut self, quote: Quote, within: Container, in_doubt: bool) -> Result<Sequel, Stop> {
        let Some((c, gap)) = self.next_solid()? else {
            return Ok(Sequel::Structure);
        };
        let is_structure = match Mark::of(c) {
            Mark::Comma | Mark::Close(_) if !in_doubt => true,
            Mark::Comma => match self.next_solid()? {
                Some((c, _)) => {
                    matches!(Mark::of(c), Mark::Close(_) | Mark::Comment)
                        || self.begins_member(c, within)?
                }
                None => true,
            },
            Mark::Close(container) => container == within && self.ends_a_value()?,
            Mark::Colon => {
                return Ok(if self.begins_value()? {
                    Sequel::Unclear
                } else {
                    Sequel::Text
                });
            }
            Mark::Comment
                if gap == Gap::None || (c == '/' && !matches!(self.next()?, Some('/' | '*'))) =>
            {
                false
            }
            // The quote that the comment leaves over may be the one that ends the string.
            Mark::Comment if gap == Gap::Space && self.clone().has_a_lone(quote)? => {
                return Ok(Sequel::Unclear);
            }
            Mark::Comment => true,
            Mark::Quote(_) if within == Container::Object => self.begins_member(c, within)?,
            _ => gap == Gap::Line && self.begins_member(c, within)?,
        };
        Ok(if is_structure {
            Sequel::Structure
        } else {
            Sequel::Text
        })
    }

    /// Whether `first`, which was just taken, begins a key and its colon, or an item.
    fn begins_member(mut self, first: char, within: Container) -> Result<bool, Stop> {
        let mark = Mark::of(first);
        match (within, mark) {
            (Container::List, _) => return self.opens_value(first),
            (_, Mark::Quote(_)) => while self.next()?.is_some_and(|c| Mark::of(c) != mark) {},
            (_, Mark::Word) => self.skip_word()?,
            _ => return Ok(false),
        }
        Ok(self
            .next_solid()?
            .is_some_and(|(c, _)| Mark::of(c) == Mark::Colon))
    }

    fn begins_value(mut self) -> Result<bool, Stop> {
        self.next_solid()?
            .map_or(Ok(true), |(first, _)| self.opens_value(first))
    }

    /// Whether `first` opens a string, object or list, or begins a word that stands alone.
    fn opens_value(mut self, first: char) -> Result<bool, Stop> {
        if Mark::of(first) != Mark::Word {
            return Ok(matches!(Mark::of(first), Mark::Quote(_) | Mark::Open(_)));
        }
        self.skip_word()?;
        self.ends_a_value()
    }

    /// Whether the rest of the line has an odd number of such quotes.
    fn has_a_lone(mut self, quote: Quote) -> Result<bool, Stop> {
        let mut is_odd = false;
        while let Some(c) = self.next()?.filter(|&c| c != '\n') {
            is_odd ^= Mark::of(c) == Mark::Quote(quote);
        }
        Ok(is_odd)
    }

    fn skip_word(&mut self) -> Result<(), Stop> {
        while self
            .clone()
            .next()?
            .is_some_and(|c| Mark::of(c) == Mark::Word)
        {
            self.next()?;
        }
        Ok(())
    }

    fn ends_a_value(mut self) -> Result<bool, Stop> {
        Ok(self.next_solid()?.is_none_or(|(c, gap)| {
            gap == Gap::Line
                || matches!(c, '`' | '<')
                || matches!(Mark::of(c), Mark::Comma | Mark::Close(_))
        }))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Gap {
    None,
    Space,
    Line,
}
