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
fn between_lines(text: &str) -> impl Iterator<Item = (Span, Break)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let line_end = end + text[end..].find('\n')?;
        let start = text[..line_end].trim_end().len();
        end = text.len() - text[line_end..].trim_start().len();
        Some((start..end, Break::at_start_of(&text[start..])))
    })
}

/// The document with its breaks rewritten for the splitter, which goes by line breaks alone.
///
/// No byte moves. The splitter's own Markdown mode is not used, since it cuts inside lines.
pub(super) fn outline(document: &str) -> String {
    let mut outline = with_whole_tokens(document);
    let mut line_start = 0;
    let mut break_before = Break::Section;
    let mut blanks_after_heading: Option<Span> = None;
    for (blanks, kind) in between_lines(document) {
        let is_heading = break_before == Break::Section
            && kind >= Break::Paragraph
            && looks_like_a_heading(&document[line_start..blanks.start]);
        // "Chapter 1" would be a part of its own, if its chapter were too long for one.
        if let Some(blanks) = blanks_after_heading.take()
            && !is_heading
        {
            outline.replace_range(blanks.clone(), &" ".repeat(blanks.len()));
        }
        if kind == Break::Section && document[blanks.end..].starts_with('#') {
            // One more line break makes the splitter prefer this place to a paragraph's end.
            outline.replace_range(blanks.end..blanks.end + 1, "\n");
        } else if is_heading {
            blanks_after_heading = Some(blanks.clone());
        }
        line_start = blanks.end;
        break_before = kind;
    }
    outline
}

/// The text with the same length, but with words where a reader sees them.
///
/// Unicode has a boundary inside `-5` and `ann@example.com`, and none in `1,2,5`.
fn with_whole_tokens(text: &str) -> String {
    let mut rewritten = text.to_owned();
    let is_a_joint = |c| matches!(c, '-' | '+' | '/' | ':' | '@' | '$' | ',');
    for (at, joint) in text.match_indices(is_a_joint) {
        let rest = &text[at + 1..];
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let replacement = match joint {
            // The comma of `1,250` is part of its number.
            "," if digits > 0 && digits != 3 => " ",
            "," => continue,
            _ if rest.starts_with(|c: char| c.is_alphanumeric() || is_a_joint(c)) => "_",
            _ => continue,
        };
        rewritten.replace_range(at..at + 1, replacement);
    }
    rewritten
}

/// "Chapter 1" and "## Payment" do, and "It rained." does not.
fn looks_like_a_heading(line: &str) -> bool {
    line.len() <= 80 && line.ends_with(char::is_alphanumeric)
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
