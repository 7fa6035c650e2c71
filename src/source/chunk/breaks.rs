//! The breaks in a text, from the space between two words to the start of a section.

use crate::source::locate::Span;

/// Where a bridge may start or end. The best is first.
const SEPARATORS: [char; 3] = ['\n', ' ', ','];

/// The weakest is first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Break {
    Word,
    Line,
    Paragraph,
    /// Two blank lines, or one before a Markdown heading.
    Section,
}

impl Break {
    /// The break that a text starts with.
    pub fn at_start_of(text: &str) -> Self {
        let rest = text.trim_start();
        let blanks = &text[..text.len() - rest.len()];
        match blanks.matches('\n').count() {
            0 => Self::Word,
            1 => Self::Line,
            2 if !rest.starts_with('#') => Self::Paragraph,
            _ => Self::Section,
        }
    }

    pub fn strongest_in(text: &str) -> Self {
        let kinds = between_lines(text).map(|(_, kind)| kind);
        kinds.max().unwrap_or(Self::Word)
    }
}

/// Each run of white space from a line's end to the next text.
pub(super) fn between_lines(text: &str) -> impl Iterator<Item = (Span, Break)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let line_end = end + text[end..].find('\n')?;
        let start = text[..line_end].trim_end().len();
        end = text.len() - text[line_end..].trim_start().len();
        Some((start..end, Break::at_start_of(&text[start..])))
    })
}

pub(super) struct Line<'t> {
    pub text: &'t str,
    /// Where the line ends, without its line break.
    pub end: usize,
    pub next: usize,
}

pub(super) fn lines_from(text: &str, mut offset: usize) -> impl Iterator<Item = Line<'_>> {
    text[offset..].split_inclusive('\n').map(move |with_break| {
        let line = with_break.trim_end_matches(['\r', '\n']);
        let end = offset + line.len();
        offset += with_break.len();
        Line {
            text: line,
            end,
            next: offset,
        }
    })
}

/// Where the line of `offset` starts or, if that is more than `most_bytes` back, a word on the way.
pub(super) fn line_start(text: &str, offset: usize, most_bytes: usize) -> usize {
    let before = whole_characters(text, offset.saturating_sub(most_bytes)..offset);
    match text[before.clone()].rfind('\n') {
        Some(line_end) => before.start + line_end + 1,
        None if before.start == 0 => 0,
        None => first_in(text, before),
    }
}

/// The first place in a span where a line starts, or else a word, or else a character.
pub(super) fn first_in(text: &str, span: Span) -> usize {
    let span = whole_characters(text, span);
    let stretch = &text[span.clone()];
    match SEPARATORS.iter().find_map(|&c| stretch.find(c)) {
        Some(offset) => span.start + offset + 1,
        None => span.start,
    }
}

/// The last place in a span where a line ends, or else a word, or else a character.
pub(super) fn last_in(text: &str, span: Span) -> usize {
    let span = whole_characters(text, span);
    let stretch = &text[span.clone()];
    let end = match SEPARATORS.iter().find_map(|&c| stretch.rfind(c)) {
        Some(offset) if span.end < text.len() => span.start + offset,
        _ => span.end,
    };
    text[..end].trim_end_matches([' ', '\r', '\n']).len()
}

/// The part of a span that is inside the text, and cuts no character.
fn whole_characters(text: &str, span: Span) -> Span {
    let end = text.floor_char_boundary(span.end);
    text.ceil_char_boundary(span.start.min(end))..end
}
