//! Follows a reply as it arrives, and tells how the value in it grows.

use super::find::{Find, Finder};
use super::mark::Container;
use super::prose::{could_be_cited, is_set_apart};
use super::reader::{Input, Scalar, Sink};
use super::step::{Grow, Step};

/// Which brackets the answer can begin with.
#[derive(Clone, Copy)]
pub(crate) struct Roots {
    pub object: bool,
    pub list: bool,
}

pub(crate) struct Preview<G> {
    text: String,
    finder: Finder,
    roots: Roots,
    screen: Screen<G>,
}

impl<G: Grow> Preview<G> {
    pub fn new(target: G, roots: Roots, max_depth: usize) -> Self {
        let screen = Screen {
            target,
            mode: Mode::Hidden,
            has_shown: false,
            string_shown: None,
        };
        Self {
            text: String::new(),
            finder: Finder::new(max_depth),
            roots,
            screen,
        }
    }

    pub fn target(&self) -> &G {
        &self.screen.target
    }

    pub fn target_mut(&mut self) -> &mut G {
        &mut self.screen.target
    }

    #[inline]
    pub fn push(&mut self, chunk: &str) {
        self.text.push_str(chunk);
        while let Some(find) = self.finder.next(
            Input {
                text: &self.text,
                is_whole: false,
            },
            &mut self.screen,
        ) {
            self.act_on(find);
        }
    }

    fn act_on(&mut self, find: Find) {
        let screen = &mut self.screen;
        match find {
            Find::Start { at, container } => {
                let is_wanted = if container == Container::Object {
                    self.roots.object
                } else {
                    self.roots.list
                };
                screen.string_shown = None;
                screen.mode = if !is_wanted || self.finder.inside_broken_json().is_some() {
                    Mode::Hidden
                } else if is_announced(&self.text[..at]) && !screen.has_shown {
                    screen.has_shown = true;
                    Mode::Shown
                } else {
                    Mode::Doubtful(Vec::new())
                };
            }
            Find::Reasoned {
                opened_at: None, ..
            } if std::mem::take(&mut screen.has_shown) => {
                screen.target.grow(Step::Reset);
            }
            _ => {}
        }
    }
}

/// Whether a value after this text may turn out to stand where an answer does.
fn is_announced(before: &str) -> bool {
    is_set_apart(before) || before.trim_end().ends_with(':')
}

enum Mode {
    Hidden,
    /// It could still be a citation or a word in braces, so its steps are held back.
    Doubtful(Vec<Step<'static>>),
    Shown,
}

/// The sink that passes on only what belongs to the answer.
struct Screen<G> {
    target: G,
    mode: Mode,
    has_shown: bool,
    /// How much of an unfinished string has been passed on.
    string_shown: Option<usize>,
}

impl<G: Grow> Screen<G> {
    #[inline(always)]
    fn pass(&mut self, step: Step<'_>) {
        match self.mode {
            Mode::Shown => self.target.grow(step),
            Mode::Doubtful(_) => self.weigh(step),
            Mode::Hidden => {}
        }
    }

    #[cold]
    fn weigh(&mut self, step: Step<'_>) {
        let Mode::Doubtful(held) = &mut self.mode else {
            return;
        };
        let is_still_doubtful = match &step {
            Step::Open(_) | Step::Key(_) | Step::Close => true,
            Step::Integer(integer) => {
                let is_member = held.iter().any(|step| matches!(step, Step::Key(_)));
                !is_member && could_be_cited(*integer)
            }
            _ => false,
        };
        held.push(step.into_owned());
        if !is_still_doubtful || held.len() > 4 {
            if std::mem::replace(&mut self.has_shown, true) {
                self.target.grow(Step::Reset);
            }
            held.drain(..).for_each(|step| self.target.grow(step));
            self.mode = Mode::Shown;
        }
    }

    #[inline]
    fn string(&mut self, content: &str, is_last: bool) {
        let shown = std::mem::replace(&mut self.string_shown, (!is_last).then_some(content.len()));
        let piece = content.get(shown.unwrap_or(0)..).unwrap_or_default();
        if shown.is_none() || is_last || !piece.is_empty() {
            self.pass(Step::Text {
                piece: piece.into(),
                is_first: shown.is_none(),
                is_last,
            });
        }
    }
}

impl<G: Grow> Sink for Screen<G> {
    fn open(&mut self, container: Container) {
        self.pass(Step::Open(container));
    }

    fn close(&mut self) {
        self.pass(Step::Close);
    }

    fn key(&mut self, key: &str) {
        self.pass(Step::Key(key.into()));
    }

    fn scalar(&mut self, scalar: Scalar<'_>) {
        match scalar {
            Scalar::Null => self.pass(Step::Null),
            Scalar::Bool(flag) => self.pass(Step::Bool(flag)),
            Scalar::Integer(integer) => self.pass(Step::Integer(integer)),
            Scalar::Number(digits) => self.pass(Step::Number(digits.into())),
            Scalar::String(text) => self.string(text, true),
        }
    }

    #[inline]
    fn unfinished(&mut self, so_far: &str) {
        self.string(so_far, false);
    }
}
