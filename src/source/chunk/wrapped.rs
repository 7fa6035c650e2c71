//! Finds prose whose lines end where the page does, and not where a row or a record does.
//!
//! ```text
//! The keys were left with Ann
//! Lee, who took them to her
//! brother.
//! ```

use super::breaks::lines_from;
use crate::source::locate::Span;

struct Line<'d> {
    /// Without its line break.
    span: Span,
    /// Without its indent, or the `>` of a quoted email.
    words: &'d str,
}

/// The spans of wrapped prose, each from the start of a line to the end of a later one.
pub(super) fn find(document: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    for paragraph in lines(document).split(|line| line.words.is_empty()) {
        let widths = paragraph.iter().map(|line| line.span.len());
        let width = widths.max().unwrap_or(0);
        // A short line such as a heading is joined to the prose below it.
        let mut open_line_above: Option<&Line<'_>> = None;
        for run in paragraph.chunk_by(|line, next| is_full(line, next, width)) {
            if let [first, .., last] = run
                && reads_as_prose(run, last)
            {
                spans.push(open_line_above.unwrap_or(first).span.start..last.span.end);
            }
            open_line_above = run.last().filter(|line| !ends_a_sentence(line.words));
        }
    }
    spans
}

fn lines(document: &str) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    for line in lines_from(document, 0) {
        let start = line.end - line.text.len();
        let text = line.text.trim_end();
        lines.push(Line {
            span: start..start + text.len(),
            words: text.trim_start_matches([' ', '\t', '>']),
        });
    }
    lines
}

/// Whether the line has little or no room for the next word. A table's row is never full.
fn is_full(line: &Line<'_>, next: &Line<'_>, width: usize) -> bool {
    let next_word = next.words.split(' ').next().unwrap_or_default();
    let is_a_row = line.words.split(' ').nth(2).is_none() || line.words.contains(['\t', '|']);
    !is_a_row && (line.span.len() + 1 + next_word.len()) * 4 >= width * 3
}

/// Records may fill their lines too. But each of those ends with a full stop, or none does.
fn reads_as_prose(run: &[Line<'_>], last: &Line<'_>) -> bool {
    let mut open_lines = 0;
    let mut goes_on_in_lower_case = false;
    for [line, next] in run.array_windows() {
        if !ends_a_sentence(line.words) {
            open_lines += 1;
            goes_on_in_lower_case |= next.words.starts_with(char::is_lowercase);
        }
    }
    if goes_on_in_lower_case {
        // A clause of a contract may end with "; or", or lead to a list.
        ends_a_sentence(last.words) || last.words.ends_with([':', ',']) || last.words.contains(';')
    } else {
        // Each line may happen to start with a name.
        let has_two_sentences = run.iter().any(|line| line.words.contains(". "));
        ends_a_sentence(last.words)
            && open_lines * 3 >= run.len()
            && (has_two_sentences || run.len() <= 3)
    }
}

fn ends_a_sentence(text: &str) -> bool {
    let inside_quotes = text.trim_end_matches(['"', '\'', '”', '’', '»', ')']);
    inside_quotes.ends_with(['.', '!', '?'])
}
