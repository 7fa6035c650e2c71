//! Blocks of reasoning that a server left in a model's text.

use super::families::{GENERAL_CLOSERS, REASONING};
use super::reader::Input;

pub(super) enum Edge {
    Opens(Block),
    /// A closing mark with no opening one, which a chat template may have supplied.
    Closes {
        until: usize,
    },
}

/// A block whose end is being looked for.
pub(super) struct Block {
    closers: &'static [&'static str],
    searched: usize,
}

/// The mark that stands at this place, if any. The outer `None` means that only more text can tell.
#[inline]
pub(super) fn mark_at(at: usize, input: Input<'_>) -> Option<Option<Edge>> {
    // The first bytes of all marks, and the second where the first is a common letter.
    let rest = &input.text.as_bytes()[at..];
    if !matches!(
        rest,
        [b'<' | b'[' | b'`' | 0xE2, ..] | [b'a'] | [b'a', b's', ..]
    ) {
        return Some(None);
    }
    // A block's closers begin as its opener does, but for the general ones.
    for marks in REASONING
        .iter()
        .filter(|marks| marks.opener.as_bytes()[0] == rest[0])
    {
        if stands_at(marks.opener, at, input)? {
            return Some(Some(Edge::Opens(Block {
                closers: marks.closers,
                searched: at + marks.opener.len(),
            })));
        }
        for closer in marks.closers {
            if stands_at(closer, at, input)? && !GENERAL_CLOSERS.contains(closer) {
                let until = at + closer.len();
                return Some(Some(Edge::Closes { until }));
            }
        }
    }
    Some(None)
}

impl Block {
    /// The place just after its closing mark, once that has come.
    pub fn end(&mut self, input: Input<'_>) -> Option<usize> {
        let bytes = input.text.as_bytes();
        // The closers of one block all begin with the same byte.
        let first = self.closers[0].as_bytes()[0];
        while let Some(skipped) = memchr::memchr(first, &bytes[self.searched..]) {
            self.searched += skipped;
            for closer in self.closers {
                if stands_at(closer, self.searched, input)? {
                    return Some(self.searched + closer.len());
                }
            }
            self.searched += 1;
        }
        self.searched = bytes.len();
        None
    }
}

fn stands_at(mark: &str, at: usize, input: Input<'_>) -> Option<bool> {
    let rest = &input.text.as_bytes()[at..];
    match rest.get(..mark.len()) {
        Some(found) => Some(found.eq_ignore_ascii_case(mark.as_bytes())),
        None if input.is_whole || !rest.eq_ignore_ascii_case(&mark.as_bytes()[..rest.len()]) => {
            Some(false)
        }
        None => None,
    }
}

/// Passes plain text on, but for a `<think>` block at its start. Other tags may be what was asked for.
#[derive(Default)]
pub(crate) struct PastReasoning {
    held: String,
    stage: Stage,
}

#[derive(Default)]
enum Stage {
    #[default]
    Start,
    Within(Block),
    JustAfter,
    Passing,
}

impl PastReasoning {
    pub fn of_whole(text: &str) -> String {
        Self::default().take(text, true)
    }

    /// As much as can be passed on, now that this chunk has come.
    pub fn push(&mut self, chunk: &str) -> String {
        self.take(chunk, false)
    }

    fn take(&mut self, chunk: &str, is_whole: bool) -> String {
        self.held += chunk;
        loop {
            let input = Input {
                text: &self.held,
                is_whole,
            };
            self.stage = match &mut self.stage {
                Stage::Start => {
                    let start = self.held.len() - self.held.trim_start().len();
                    match stands_at("<think>", start, input) {
                        Some(true) => Stage::Within(Block {
                            closers: &["</think>"],
                            searched: start,
                        }),
                        Some(false) => Stage::Passing,
                        None => return String::new(),
                    }
                }
                Stage::Within(block) => {
                    let Some(end) = block.end(input) else {
                        return String::new();
                    };
                    self.held.drain(..end);
                    Stage::JustAfter
                }
                Stage::JustAfter => {
                    self.held = self.held.trim_start().into();
                    if self.held.is_empty() {
                        return String::new();
                    }
                    Stage::Passing
                }
                Stage::Passing => return std::mem::take(&mut self.held),
            };
        }
    }
}
