//! Which patterns a vendor can enforce.

#[derive(Clone, Copy)]
pub(super) enum Patterns {
    None,
    /// Those without lookaround, backreferences, word boundaries, Unicode classes or large counts.
    Regular,
    /// Those that become a grammar for raw JSON text: anchored, and unable to match a quote or backslash.
    Grammar,
}

impl Patterns {
    /// The pattern as the vendor takes it, if it does.
    pub fn translate(self, pattern: &str) -> Option<String> {
        let counts = pattern
            .split('{')
            .skip(1)
            .filter_map(|rest| rest.split_once('}'))
            .flat_map(|(inside, _)| inside.split(','));
        let is_regular = counts.flat_map(str::parse::<u64>).all(|count| count <= 256)
            && pattern.split("(?").skip(1).all(|group| group.starts_with(':'))
            && pattern
                .split('\\')
                .skip(1)
                .all(|escape| !escape.starts_with(|c| "123456789bBkpPAZz".contains(c)));
        match self {
            Self::Regular if is_regular => Some(pattern.into()),
            Self::Grammar if is_regular => for_grammar(pattern.strip_prefix('^')?.strip_suffix('$')?),
            _ => None,
        }
    }
}

fn for_grammar(inside: &str) -> Option<String> {
    let (mut out, mut chars) = (String::from("^"), inside.chars().peekable());
    let (mut groups, mut in_class) = (0usize, false);
    while let Some(c) = chars.next() {
        match c {
            '\\' => match (chars.next()?, in_class) {
                ('d', true) => out += "0-9",
                ('d', false) => out += "[0-9]",
                ('w', true) => out += "0-9A-Za-z_",
                ('w', false) => out += "[0-9A-Za-z_]",
                (plain @ ('.' | '+' | '*' | '?' | '(' | ')' | '$' | '/' | '|'), true) => out.push(plain),
                (plain @ ('.' | '+' | '*' | '?' | '(' | ')' | '$' | '/' | '|' | '-'), false) => {
                    out.extend(['[', plain, ']'])
                }
                _ => return None,
            },
            '"' | '^' => return None,
            _ if !c.is_ascii() || c.is_ascii_control() => return None,
            ']' if in_class => {
                in_class = false;
                out.push(c);
            }
            // A range from punctuation may span the quote.
            '-' if in_class
                && chars.peek() != Some(&']')
                && !out.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '[') =>
            {
                return None;
            }
            _ if in_class => out.push(c),
            '.' | '$' | ']' => return None,
            // Outside a group, each anchor belongs to only one alternative.
            '|' if groups == 0 => return None,
            '?' if out.ends_with(['*', '+', '?', '}']) => return None,
            _ => {
                if c == '(' && chars.next_if_eq(&'?').is_some() {
                    chars.next();
                }
                groups = (groups + usize::from(c == '(')).checked_sub(usize::from(c == ')'))?;
                in_class = c == '[';
                out.push(c);
            }
        }
    }
    (!inside.is_empty()).then(|| out + "$")
}
