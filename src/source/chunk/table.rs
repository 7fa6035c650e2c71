//! Finds the tables in a text, so that each part of one can be given its header row.

use super::breaks::lines_from;
use crate::source::locate::Span;

const DELIMITERS: [char; 4] = ['|', '\t', ';', ','];

pub(super) struct Table {
    /// The header row and, in Markdown, the rule below it.
    pub header: Span,
    /// Where the last row ends.
    pub end: usize,
}

impl Table {
    /// Whether a part of this size has room for the header, and for rows below it.
    pub fn header_fits(&self, most_bytes: usize) -> bool {
        self.header.len() < most_bytes / 2
    }
}

/// The text's Markdown, CSV and tab-separated tables that have a header, in order.
pub(super) fn find(text: &str) -> Vec<Table> {
    let mut tables = Vec::new();
    let mut offset = 0;
    while let Some(line) = lines_from(text, offset).next() {
        let Some(head) = head_at(text, offset) else {
            offset = line.next;
            continue;
        };
        let end = end_of_rows(text, &head);
        let mut rows = text[line.next..end].lines();
        if head.is_sure || !rows.any(|row| head.recurs_in(row)) {
            let header = offset..head.end;
            tables.push(Table { header, end });
        }
        offset = end;
    }
    tables
}

/// The lines that begin a table.
struct Head<'t> {
    names: &'t str,
    delimiter: char,
    /// Where the header row ends or, in Markdown, the rule below it.
    end: usize,
    is_markdown: bool,
    /// Whether a rule or a row of numbers follows, which shows that `names` is no row of data.
    is_sure: bool,
    /// Where the line after the second starts.
    third_line: usize,
}

fn head_at(text: &str, start: usize) -> Option<Head<'_>> {
    let mut lines = lines_from(text, start);
    let first = lines.next()?;
    let second = lines.next()?;
    let third = lines.next()?;
    let is_markdown = first.text.contains('|') && is_rule(second.text);
    let delimiter = if is_markdown {
        '|'
    } else {
        DELIMITERS.into_iter().find(|&delimiter| {
            let columns = count_cells(first.text, delimiter);
            columns > 1
                && is_header(first.text, delimiter)
                && count_cells(second.text, delimiter) == columns
                && count_cells(third.text, delimiter) == columns
        })?
    };
    Some(Head {
        names: first.text,
        delimiter,
        end: if is_markdown { second.end } else { first.end },
        is_markdown,
        is_sure: is_markdown || !is_header(second.text, delimiter),
        third_line: second.next,
    })
}

impl Head<'_> {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.names.split(self.delimiter).map(str::trim)
    }

    fn columns(&self) -> usize {
        count_cells(self.names, self.delimiter)
    }

    /// Whether `other`, among this table's rows, begins a table of its own. `name,price,qty` does
    /// under `name,qty,price`, and `Ann,none,none` does not.
    fn is_ended_by(&self, other: &Head<'_>) -> bool {
        let has_other_columns = other.columns() != self.columns();
        let shares_a_name = other
            .names()
            .any(|name| !name.is_empty() && self.names().any(|own| own == name));
        other.is_markdown || (other.is_sure && (has_other_columns || shares_a_name))
    }

    /// Whether a column of the row has the header's own word, as `Bo,fig` has under `Ann,fig`. The
    /// header is then a row of data.
    fn recurs_in(&self, row: &str) -> bool {
        let mut columns = self.names().zip(row.split(self.delimiter));
        row != self.names && columns.any(|(name, cell)| !name.is_empty() && name == cell.trim())
    }
}

fn end_of_rows(text: &str, head: &Head<'_>) -> usize {
    let mut end = head.third_line;
    let mut is_in_a_cell = false;
    for row in lines_from(text, head.third_line) {
        if !is_in_a_cell {
            let next_head = head_at(text, end);
            let is_another_table = next_head.is_some_and(|next| head.is_ended_by(&next));
            if !row.text.contains(head.delimiter) || is_another_table {
                break;
            }
        }
        // A quoted cell of a CSV file may hold line breaks.
        is_in_a_cell ^= head.delimiter == ',' && row.text.matches('"').count() % 2 == 1;
        end = row.next;
    }
    end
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
