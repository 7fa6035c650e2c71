//! Blocks of reasoning that a server left in a model's text.

use super::families::{GENERAL_CLOSERS, REASONING};
use super::input::Input;

/// What stands at a place in the prose.
pub(super) enum Marker {
    None,
    Opening(Block),
    Closing {
        end: usize,
    },
    /// The text ends in what may become a marker, as `<thi` may.
    Undecided,
}

/// A block whose end is being looked for.
pub(super) struct Block {
    closers: &'static [&'static str],
    searched_to: usize,
}

/// A quick test on the first byte of every marker, and on the second where the first is a common
/// letter.
#[inline]
pub(super) fn may_begin_a_marker(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [b'<' | b'[' | b'`' | 0xE2, ..] | [b'a'] | [b'a', b's', ..]
    )
}

pub(super) fn marker_at(at: usize, input: Input<'_>) -> Marker {
    let rest = &input.text.as_bytes()[at..];
    if !may_begin_a_marker(rest) {
        return Marker::None;
    }
    for markers in &REASONING {
        // A block's closers begin with the same byte as its opener, but for the general ones.
        if markers.opener.as_bytes()[0] != rest[0] {
            continue;
        }
        match match_at(markers.opener, at, input) {
            Match::Yes => {
                return Marker::Opening(Block {
                    closers: markers.closers,
                    searched_to: at + markers.opener.len(),
                });
            }
            Match::Undecided => return Marker::Undecided,
            Match::No => {}
        }
        for closer in markers.closers {
            match match_at(closer, at, input) {
                Match::Yes if !GENERAL_CLOSERS.contains(closer) => {
                    return Marker::Closing {
                        end: at + closer.len(),
                    };
                }
                Match::Undecided => return Marker::Undecided,
                _ => {}
            }
        }
    }
    Marker::None
}

impl Block {
    /// The place just after its closing marker, once that has come.
    pub fn end(&mut self, input: Input<'_>) -> Option<usize> {
        let bytes = input.text.as_bytes();
        // The closers of one block all begin with the same byte.
        let first = self.closers[0].as_bytes()[0];
        while let Some(skipped) = memchr::memchr(first, &bytes[self.searched_to..]) {
            self.searched_to += skipped;
            for closer in self.closers {
                match match_at(closer, self.searched_to, input) {
                    Match::Yes => return Some(self.searched_to + closer.len()),
                    Match::Undecided => return None,
                    Match::No => {}
                }
            }
            self.searched_to += 1;
        }
        self.searched_to = bytes.len();
        None
    }
}

enum Match {
    Yes,
    No,
    /// Only more text can tell.
    Undecided,
}

/// Whether the marker stands at this place, in any letter case.
fn match_at(marker: &str, at: usize, input: Input<'_>) -> Match {
    let rest = &input.text.as_bytes()[at..];
    let length = marker.len().min(rest.len());
    if !rest[..length].eq_ignore_ascii_case(&marker.as_bytes()[..length]) {
        Match::No
    } else if length == marker.len() {
        Match::Yes
    } else if input.is_whole {
        Match::No
    } else {
        Match::Undecided
    }
}

/// Strips a leading `<think>` block from a plain-text answer.
///
/// Other tags stay, since the user may have asked for an `<analysis>`.
#[derive(Default)]
pub(crate) struct PastReasoning {
    /// The text that has not been passed on yet.
    held: String,
    stage: Stage,
}

#[derive(Default)]
enum Stage {
    #[default]
    Start,
    Within(Block),
    /// In the whitespace between the block and the answer.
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
                    match match_at("<think>", start, input) {
                        Match::Yes => Stage::Within(Block {
                            closers: &["</think>"],
                            searched_to: start,
                        }),
                        Match::No => Stage::Passing,
                        Match::Undecided => return String::new(),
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
