//! Finds the tables in a text, so that each part of one can be given its header row.

use crate::source::locate::Span;

const DELIMITERS: [char; 4] = ['|', '\t', ';', ','];

pub(super) struct Table {
    /// The header row and, in Markdown, the rule below it.
    pub header: Span,
    /// Where the last row ends.
    pub end: usize,
}

/// The text's Markdown, CSV and tab-separated tables, in order.
pub(super) fn find(text: &str) -> Vec<Table> {
    let mut tables = Vec::new();
    let mut offset = 0;
    while let Some(line) = lines_from(text, offset).next() {
        match table_at(text, offset) {
            Some(table) => {
                offset = table.end;
                tables.push(table);
            }
            None => offset = line.next,
        }
    }
    tables
}

struct Line<'t> {
    text: &'t str,
    /// Where the line ends, without its line break.
    end: usize,
    next: usize,
}

fn lines_from(text: &str, mut offset: usize) -> impl Iterator<Item = Line<'_>> {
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

fn table_at(text: &str, start: usize) -> Option<Table> {
    let mut lines = lines_from(text, start);
    let first = lines.next()?;
    let second = lines.next()?;
    let third = lines.next()?;
    let (delimiter, header_end) = if first.text.contains('|') && is_rule(second.text) {
        ('|', second.end)
    } else {
        let delimiter = DELIMITERS.into_iter().find(|&delimiter| {
            let columns = count_cells(first.text, delimiter);
            columns > 1
                && is_header(first.text, delimiter)
                && count_cells(second.text, delimiter) == columns
                && count_cells(third.text, delimiter) == columns
        })?;
        (delimiter, first.end)
    };

    let mut end = second.next;
    let mut is_in_a_cell = false;
    for row in lines_from(text, second.next) {
        if !row.text.contains(delimiter) && !is_in_a_cell {
            break;
        }
        // A quoted cell of a CSV file may hold line breaks.
        is_in_a_cell ^= delimiter == ',' && row.text.matches('"').count() % 2 == 1;
        end = row.next;
    }
    Some(Table {
        header: start..header_end,
        end,
    })
}

/// Markdown's `|---|:-:|`.
fn is_rule(line: &str) -> bool {
    line.contains('-') && line.chars().all(|c| "|-:+ ".contains(c))
}

fn count_cells(line: &str, delimiter: char) -> usize {
    let outside_quotes = line.split('"').step_by(2);
    1 + outside_quotes
        .map(|text| text.matches(delimiter).count())
        .sum::<usize>()
}

/// Whether the line can be a row of names. "Ann,5" is data, and "well, you see" is prose.
fn is_header(line: &str, delimiter: char) -> bool {
    let mut cells = line.split(delimiter).map(str::trim);
    let starts_with_a_name = cells
        .next()
        .is_some_and(|cell| !cell.starts_with(|c: char| c.is_ascii_digit()));
    let is_prose = matches!(delimiter, ',' | ';') && is_punctuation(line, delimiter);
    !is_prose && !line.ends_with([',', ';']) && starts_with_a_name && cells.all(is_column_name)
}

/// Whether the commas or semicolons are those of a sentence, as in "well, you see".
fn is_punctuation(line: &str, delimiter: char) -> bool {
    let mut cells = line.split(delimiter).enumerate();
    cells.any(|(position, cell)| {
        let follows_a_clause = position > 0 && cell.starts_with([' ', '”', '’', '\'', ')']);
        follows_a_clause || cell.split_whitespace().count() > 6
    })
}

/// "Q1" and the year "2024" can name a column, and "17" cannot.
fn is_column_name(cell: &str) -> bool {
    let is_year = cell.len() == 4 && (cell.starts_with("19") || cell.starts_with("20"));
    is_year || !cell.contains(|c: char| c.is_ascii_digit()) || cell.starts_with(char::is_alphabetic)
}
