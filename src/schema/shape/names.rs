//! Finds a field or an enum's value by its name, however a model spells that.

use std::sync::OnceLock;

use ahash::AHashMap;

use crate::json::is_space;

/// The position of each name in a list.
pub(crate) struct Names {
    exact: AHashMap<String, usize>,
    /// By the [`fold`]ed name, with `None` where several names fold to the same. Right answers
    /// never need it.
    folded: OnceLock<AHashMap<String, Option<usize>>>,
}

impl Names {
    pub(super) fn new<'a>(names: impl Iterator<Item = (usize, &'a str)>) -> Self {
        let names = names.map(|(position, name)| (name.to_owned(), position));
        Self {
            exact: names.collect(),
            folded: OnceLock::new(),
        }
    }

    pub fn exact(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied()
    }

    /// The position of the one name that differs from this at most in letter case and separators.
    pub fn respelt(&self, name: &str) -> Option<usize> {
        self.spellings(name).flatten()
    }

    /// `None` if no name is spelt like this, and `Some(None)` if several are.
    pub fn spellings(&self, name: &str) -> Option<Option<usize>> {
        if self.exact.is_empty() {
            return None;
        }
        self.folded().get(&fold(name)).copied()
    }

    fn folded(&self) -> &AHashMap<String, Option<usize>> {
        self.folded.get_or_init(|| {
            let mut folded = AHashMap::new();
            for (name, &position) in &self.exact {
                folded
                    .entry(fold(name))
                    .and_modify(|shared| *shared = None)
                    .or_insert(Some(position));
            }
            folded
        })
    }
}

/// The name without its letter case and word separators: `unitPrice` and `unit_price` fold alike.
///
/// A separator at either end or between digits stays, since `-1`, `A-` and `1-2` would mean
/// something else without it.
pub(crate) fn fold(name: &str) -> String {
    let mut folded = String::with_capacity(name.len());
    let mut previous = ' ';
    let mut chars = name.trim_matches(is_space).chars().peekable();
    while let Some(c) = chars.next() {
        let next = chars.peek().copied().unwrap_or(' ');
        let is_separator = matches!(c, '_' | '-' | ' ');
        let joins_words = previous.is_alphanumeric()
            && next.is_alphanumeric()
            && !(previous.is_numeric() && next.is_numeric());
        if !(is_separator && joins_words) {
            folded.extend(c.to_lowercase());
        }
        previous = c;
    }
    folded
}

/// Whether `written` is a typo for `name`, as `adress` is for `address`.
///
/// A short name has no typos, since `ip` is as near to `id` as can be. Nor is `line2` one for
/// `line1`.
pub(crate) fn is_typo(written: &str, name: &str) -> bool {
    let most_edits = match name.len() {
        0..4 => 0,
        4..10 => 1,
        _ => 2,
    };
    // Folding may drop a separator or two, which the lengths still count.
    written.len().abs_diff(name.len()) <= most_edits + 2
        && strsim::osa_distance(&fold(written), &fold(name)) <= most_edits
        && digits(written).eq(digits(name))
}

fn digits(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| c.is_numeric())
}
