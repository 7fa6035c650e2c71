//! What locating needs to know of the world's scripts.

use super::unicode::{is_combining_mark, is_grapheme_boundary};

/// Whether a word may start or end at this offset. Numbers have their own rule.
pub(super) fn is_word_boundary(text: &str, offset: usize) -> bool {
    let Some((before, after)) = text.split_at_checked(offset) else {
        return false;
    };
    // A soft hyphen or a joiner stands inside a word, and hides that from its neighbours.
    const INSIDE_WORDS: [char; 3] = ['\u{ad}', '\u{200c}', '\u{200d}'];
    let last = before.trim_end_matches(INSIDE_WORDS).chars().next_back();
    let next = after.trim_start_matches(INSIDE_WORDS).chars().next();
    let (Some(last), Some(next)) = (last, next) else {
        return true;
    };
    if is_spaced_letter(last) && is_spaced_letter(next) {
        return false;
    }
    if last.is_numeric() && next.is_numeric() {
        return false;
    }
    // "il-\nlegal" is one word, and so is "example.co.uk".
    for joint in ["-\n", "-\r\n", "."] {
        if before
            .strip_suffix(joint)
            .is_some_and(|before| meet_in_small_letters(before, after))
            || after
                .strip_prefix(joint)
                .is_some_and(|after| meet_in_small_letters(before, after))
        {
            return false;
        }
    }
    // "Bennet" stands in "Bennet's", but "I can" does not stand in "I can't".
    if let Some(ending) = after.strip_prefix(['\'', '’'])
        && last.eq_ignore_ascii_case(&'n')
        && let Some(rest) = ending.strip_prefix(['t', 'T'])
        && !rest.starts_with(char::is_alphabetic)
    {
        return false;
    }
    if last.is_ascii() && next.is_ascii() {
        return true;
    }
    // An accent belongs to its letter, and a skin tone to its emoji.
    is_grapheme_boundary(text, offset)
}

fn meet_in_small_letters(before: &str, after: &str) -> bool {
    before.ends_with(|c: char| c.is_ascii_lowercase())
        && after.starts_with(|c: char| c.is_ascii_lowercase())
}

fn is_spaced_letter(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphabetic();
    }
    let is_emoji_mark = matches!(c, '\u{fe0e}' | '\u{fe0f}' | '\u{20e3}');
    let is_letter = c.is_alphabetic() || (is_combining_mark(c) && !is_emoji_mark);
    is_letter && !is_unspaced(c) && !is_hangul(c)
}

/// Whether the character's script puts no spaces between words.
pub(super) fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{0e00}'..='\u{0fff}' // Thai, Lao and Tibetan
        | '\u{1000}'..='\u{109f}' // Myanmar
        | '\u{1780}'..='\u{17ff}' // Khmer
        | '\u{2e80}'..='\u{2fdf}' // Han radicals
        | '\u{3005}'..='\u{3007}' // 々, 〆 and 〇
        | '\u{3040}'..='\u{312f}' // kana and Bopomofo
        | '\u{31f0}'..='\u{31ff}' // small katakana
        | '\u{3400}'..='\u{9fff}' // Han
        | '\u{f900}'..='\u{faff}'
        | '\u{20000}'..='\u{3ffff}'
        | '\u{ff66}'..='\u{ff9f}' // half-width katakana
    )
}

/// Korean has spaces, but joins particles to their nouns: "서울에서" is "in 서울".
fn is_hangul(c: char) -> bool {
    matches!(c, '\u{1100}'..='\u{11ff}' | '\u{ac00}'..='\u{d7a3}')
}

/// Soft hyphens, zero-width spaces, direction marks and byte order marks.
pub(super) fn is_invisible(c: char) -> bool {
    matches!(
        c,
        '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}'
    )
}

/// The digit's ASCII form, if the character is a decimal digit of a script in wide use.
pub(super) fn ascii_digit(c: char) -> Option<char> {
    /// Arabic, Persian, Devanagari, Bengali, Thai and full-width.
    const ZEROS: [char; 6] = ['٠', '۰', '०', '০', '๐', '０'];
    if c.is_ascii() {
        return c.is_ascii_digit().then_some(c);
    }
    ZEROS.iter().find_map(|&zero| {
        let value = u32::from(c).checked_sub(u32::from(zero))?;
        char::from_digit(value, 10)
    })
}
