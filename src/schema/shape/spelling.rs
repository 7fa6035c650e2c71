//! When two names are the same name.

use crate::json::is_space;

/// The name without its letter case and word separators, so that `unitPrice` meets `unit_price`.
///
/// A separator at either end or between digits stays: `-1`, `A-` and `1-2` mean something else without.
pub(crate) fn fold(name: &str) -> String {
    let (mut folded, mut previous) = (String::with_capacity(name.len()), ' ');
    let mut chars = name.trim_matches(is_space).chars().peekable();
    while let Some(c) = chars.next() {
        let next = chars.peek().copied().unwrap_or(' ');
        let joins_words = previous.is_alphanumeric()
            && next.is_alphanumeric()
            && !(previous.is_numeric() && next.is_numeric());
        if !(matches!(c, '_' | '-' | ' ') && joins_words) {
            folded.extend(c.to_lowercase());
        }
        previous = c;
    }
    folded
}

/// Whether `written` is a slip or two away from `name`. `line2` is no slip for `line1`.
pub(crate) fn is_typo(written: &str, name: &str) -> bool {
    let slips = match name.len() {
        0..4 => 0,
        4..10 => 1,
        _ => 2,
    };
    let digits = |text: &'_ str| text.matches(char::is_numeric).collect::<String>();
    written.len().abs_diff(name.len()) <= slips + 2
        && strsim::osa_distance(&fold(written), &fold(name)) <= slips
        && digits(written) == digits(name)
}
