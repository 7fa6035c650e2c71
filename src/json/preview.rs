//! Follows a reply as it arrives, and tells how the value in it grows.

use super::chars::Container;
use super::find::{Event, Finder};
use super::input::Input;
use super::prose::{is_citation_number, is_standalone_after};
use super::sink::{Scalar, Sink};
use super::step::{Grow, Step};

/// Which brackets the answer can begin with.
#[derive(Clone, Copy)]
pub(crate) struct Roots {
    pub object: bool,
    pub list: bool,
}

/// Hands its target the steps of the value that is most likely the answer.
pub(crate) struct Preview<G> {
    text: String,
    finder: Finder,
    roots: Roots,
    filter: AnswerFilter<G>,
}

impl<G: Grow> Preview<G> {
    pub fn new(target: G, roots: Roots, max_depth: usize) -> Self {
        let filter = AnswerFilter {
            target,
            mode: Mode::Hidden,
            has_shown: false,
            string_shown: None,
        };
        Self {
            text: String::new(),
            finder: Finder::new(max_depth),
            roots,
            filter,
        }
    }

    pub fn target(&self) -> &G {
        &self.filter.target
    }

    pub fn target_mut(&mut self) -> &mut G {
        &mut self.filter.target
    }

    #[inline]
    pub fn push(&mut self, chunk: &str) {
        self.text.push_str(chunk);
        while let Some(event) = self
            .finder
            .next(Input::unfinished(&self.text), &mut self.filter)
        {
            match event {
                Event::ValueStart { at, container } => self.begin_value(at, container),
                // `{"draft": 1}</think>` shows that all before it was reasoning.
                Event::ReasoningEnd {
                    opened_at: None, ..
                } => self.filter.retract(),
                _ => {}
            }
        }
    }

    fn begin_value(&mut self, at: usize, container: Container) {
        let is_wanted = match container {
            Container::Object => self.roots.object,
            Container::List => self.roots.list,
        };
        self.filter.string_shown = None;
        if !is_wanted || self.finder.inside_broken_json().is_some() {
            self.filter.mode = Mode::Hidden;
            return;
        }
        self.filter.mode = Mode::Held(Vec::new());
        if is_announced(&self.text[..at]) && !self.filter.has_shown {
            self.filter.show();
        }
    }
}

/// Whether a value after this text may turn out to stand where an answer does.
fn is_announced(before: &str) -> bool {
    is_standalone_after(before) || before.trim_end().ends_with(':')
}

/// What becomes of the steps of the current value.
enum Mode {
    Hidden,
    /// It could still be a citation such as `[1]` or a word such as `{name}`, so they are held
    /// back.
    Held(Vec<Step<'static>>),
    Shown,
}

/// The sink that passes on only what belongs to the answer.
struct AnswerFilter<G> {
    target: G,
    mode: Mode,
    /// Whether the target has a value, which a later one must first reset.
    has_shown: bool,
    /// How many bytes of an unfinished string have been passed on.
    string_shown: Option<usize>,
}

impl<G: Grow> AnswerFilter<G> {
    /// A citation is seldom longer than the four steps of `[2, 3]`.
    const MOST_HELD: usize = 4;

    /// Makes the current value the one that the target gets.
    fn show(&mut self) {
        self.retract();
        self.has_shown = true;
        if let Mode::Held(steps) = std::mem::replace(&mut self.mode, Mode::Shown) {
            for step in steps {
                self.target.grow(step);
            }
        }
    }

    fn retract(&mut self) {
        if self.has_shown {
            self.target.grow(Step::Reset);
            self.has_shown = false;
        }
    }

    #[inline(always)]
    fn pass(&mut self, step: Step<'_>) {
        match self.mode {
            Mode::Shown => self.target.grow(step),
            Mode::Held(_) => self.hold(step),
            Mode::Hidden => {}
        }
    }

    /// Holds the step back, and shows the value once it cannot be prose.
    #[cold]
    fn hold(&mut self, step: Step<'_>) {
        let Mode::Held(held) = &mut self.mode else {
            return;
        };
        let may_be_prose = match &step {
            Step::Open(_) | Step::Key(_) | Step::Close => true,
            Step::Integer(integer) => {
                let is_member = held.iter().any(|step| matches!(step, Step::Key(_)));
                !is_member && is_citation_number(*integer)
            }
            _ => false,
        };
        held.push(step.into_owned());
        if !may_be_prose || held.len() > Self::MOST_HELD {
            self.show();
        }
    }

    /// Passes on what is new in a string, of which `content` is all so far.
    #[inline]
    fn string(&mut self, content: &str, is_last: bool) {
        let is_first = self.string_shown.is_none();
        let piece = content
            .get(self.string_shown.unwrap_or(0)..)
            .unwrap_or_default();
        self.string_shown = if is_last { None } else { Some(content.len()) };
        if is_first || is_last || !piece.is_empty() {
            self.pass(Step::Text {
                piece: piece.into(),
                is_first,
                is_last,
            });
        }
    }
}

impl<G: Grow> Sink for AnswerFilter<G> {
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
    fn unfinished_string(&mut self, so_far: &str) {
        self.string(so_far, false);
    }
}
