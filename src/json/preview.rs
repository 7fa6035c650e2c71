//! Follows a reply as it arrives, and tells how the value in it grows.

use std::borrow::Cow;

use serde_json::Value;

use super::find::{Find, Finder};
use super::mark::Container;
use super::number;
use super::prose::{could_be_cited, is_set_apart};
use super::reader::{Input, Scalar, Sink, Text};

/// One way in which a value grows.
#[derive(Debug)]
pub(crate) enum Step<'a> {
    /// The next value goes under this key.
    Key(Cow<'a, str>),
    Open(Container),
    Close,
    /// A value that is already whole.
    Whole(Value),
    /// A piece of a string.
    Text {
        piece: Cow<'a, str>,
        is_first: bool,
        is_last: bool,
    },
    /// What has been shown was only a draft.
    Reset,
}

impl Step<'_> {
    pub fn into_owned(self) -> Step<'static> {
        match self {
            Self::Key(key) => Step::Key(key.into_owned().into()),
            Self::Open(container) => Step::Open(container),
            Self::Close => Step::Close,
            Self::Whole(value) => Step::Whole(value),
            Self::Text {
                piece,
                is_first,
                is_last,
            } => Step::Text {
                piece: piece.into_owned().into(),
                is_first,
                is_last,
            },
            Self::Reset => Step::Reset,
        }
    }
}

pub(crate) trait Grow {
    fn grow(&mut self, step: Step<'_>);
}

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
                } else if is_set_apart(&self.text[..at]) && !screen.has_shown {
                    screen.has_shown = true;
                    Mode::Shown
                } else {
                    Mode::Doubtful(Vec::new())
                };
            }
            Find::Reasoned {
                was_opened: false, ..
            } if std::mem::take(&mut screen.has_shown) => {
                screen.target.grow(Step::Reset);
            }
            _ => {}
        }
    }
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
            Step::Whole(value) => {
                let is_member = held.iter().any(|step| matches!(step, Step::Key(_)));
                !is_member && value.as_i64().is_some_and(could_be_cited)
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

    fn key(&mut self, key: Text<'_>) {
        self.pass(Step::Key(key.content.into()));
    }

    fn scalar(&mut self, scalar: Scalar<'_>) {
        let value = match scalar {
            Scalar::Null => Value::Null,
            Scalar::Bool(flag) => flag.into(),
            Scalar::Integer(integer) => integer.into(),
            Scalar::Number(text) => number::value(text.content).into(),
            Scalar::String(text) => return self.string(text.content, true),
        };
        self.pass(Step::Whole(value));
    }

    #[inline]
    fn unfinished(&mut self, so_far: &str) {
        self.string(so_far, false);
    }
}
