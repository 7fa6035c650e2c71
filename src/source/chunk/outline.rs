//! The copy of a document that the splitter reads, with breaks where a reader sees them.
//!
//! The splitter goes by line breaks and by Unicode's sentences and words. Its own Markdown mode is
//! not used, since that cuts inside lines.

use super::breaks::{Break, between_lines};
use super::wrapped;
use crate::source::locate::Span;

/// A name goes on after the full stop of one of these.
const TITLES: &[&str] = &[
    "Mr", "Mrs", "Ms", "Mx", "Messrs", "Mme", "Mlle", "Sra", "Srta", "Dr", "Drs", "Prof", "St",
    "Ste", "Mt", "Ft", "Rev", "Fr", "Msgr", "Hon", "Sen", "Rep", "Gov", "Pres", "Adm", "Capt",
    "Cmdr", "Col", "Cpl", "Gen", "Lt", "Lieut", "Maj", "Pvt", "Sgt", "Insp", "Supt",
];

/// No byte moves, so a span of the outline is one of the document.
pub(super) fn outline(document: &str) -> String {
    let mut outline = document.to_owned();
    join_tokens(document, &mut outline);
    hide_abbreviations(document, &mut outline);
    unwrap_prose(document, &mut outline);
    mark_sections(document, &mut outline);
    outline
}

/// Makes a heading start a part, and stay with the text below it.
fn mark_sections(document: &str, outline: &mut String) {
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
}

/// Puts the ends of words where a reader sees them.
///
/// Unicode has a boundary inside `-5` and `ann@example.com`, and none in `1,2,5`.
fn join_tokens(document: &str, outline: &mut String) {
    let is_a_joint = |c| matches!(c, '-' | '+' | '/' | ':' | '@' | '$' | ',');
    for (at, joint) in document.match_indices(is_a_joint) {
        let rest = &document[at + 1..];
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let replacement = match joint {
            // The comma of `1,250` is part of its number.
            "," if digits > 0 && digits != 3 => " ",
            "," => continue,
            _ if rest.starts_with(|c: char| c.is_alphanumeric() || is_a_joint(c)) => "_",
            _ => continue,
        };
        outline.replace_range(at..at + 1, replacement);
    }
}

/// "Chapter 1" and "## Payment" do, and "It rained." does not.
fn looks_like_a_heading(line: &str) -> bool {
    line.len() <= 80 && line.ends_with(char::is_alphanumeric)
}

/// Unicode has a sentence end inside "Mr. Bennet" and "J. Smith".
fn hide_abbreviations(document: &str, outline: &mut String) {
    for (at, _) in document.match_indices('.') {
        let before = &document[..at];
        let word = &before[before.trim_end_matches(char::is_alphanumeric).len()..];
        let is_an_initial = word.chars().count() == 1 && word.starts_with(char::is_uppercase);
        if is_an_initial || TITLES.contains(&word) {
            outline.replace_range(at..at + 1, "_");
        }
    }
}

/// Joins the lines of wrapped prose, since one may end between "Ann" and "Lee".
fn unwrap_prose(document: &str, outline: &mut String) {
    for span in wrapped::find(document) {
        let joined = outline[span.clone()].replace(['\r', '\n'], " ");
        outline.replace_range(span, &joined);
    }
}
