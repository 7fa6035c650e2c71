//! Turns the steps of a value as it was written, in the lowered form, into the steps of its natural
//! form. Each open container of the input has a [`Frame`], whose [`Role`] says what it stands for.
//!
//! ```text
//! in:   [   {   "key":  "a"   "value":  1   }   ]
//! out:  {                          "a": 1       }
//! ```
//!
//! A step that has been passed on may be shown to a user at once, so none is ever taken back. That
//! is possible because an object shows by its first key what it stands for. What comes too early,
//! such as a pair's value before its key or a marker's content, is buffered and replayed when its
//! container closes.

use super::LiftError;
use super::expected::Expected;
use super::frame::{Action, BufferedMember, Frame, Role, WithheldKey};
use crate::json::{Candidate, Container, Document, Grow, Step, Walk};
use crate::schema::lower::{ABSENT, Carrier, Form, JSON_TEXT, KEY, NO_VALUE, NULL};

pub(super) struct Lifter {
    /// The open containers of the written value.
    frames: Vec<Frame>,
    /// The latest key of the written value.
    key: String,
    /// How many containers and strings are open in a value that is being buffered. A string
    /// is open until its last piece has come.
    buffered_depth: isize,
    /// Whether a null that stands for an absent field is dropped.
    drops_nulls: bool,
    max_depth: usize,
}

impl Lifter {
    pub fn new(drops_nulls: bool, max_depth: usize) -> Self {
        Self {
            frames: Vec::new(),
            key: String::new(),
            buffered_depth: 0,
            drops_nulls,
            max_depth,
        }
    }

    /// Takes one step of the written value, and gives `out` the steps that follow from it.
    pub fn push(
        &mut self,
        step: Step<'_>,
        form: &Form,
        out: &mut impl Grow,
    ) -> Result<(), LiftError> {
        if self.buffered_depth > 0 {
            self.buffer(step);
            return Ok(());
        }
        let is_in_root = self.frames.len() == 1;
        let Some(frame) = self.frames.last_mut() else {
            self.lift(step, Expected::root(form), form, out);
            return Ok(());
        };
        match step {
            Step::Key(key) => {
                self.key.clear();
                self.key.push_str(&key);
                frame.take_key(&key, is_in_root, form, out)?;
            }
            Step::Close => self.close(form, out)?,
            Step::Text {
                ref piece,
                is_first: false,
                ..
            } => match &mut frame.role {
                // The next piece of the `a` in `{"key": "a", ..}`.
                Role::Pair { name: Some(name) } if self.key == KEY => name.push_str(piece),
                _ => out.grow(step),
            },
            Step::Comment => frame.take_comment(out)?,
            // A null that stands for an absent field is dropped.
            Step::Null
                if self.drops_nulls
                    && matches!(frame.role, Role::Object)
                    && frame.expected.drops_null(&self.key, form) => {}
            // Any other step is the first of a child.
            _ => match frame.take_child(&self.key, &step, form, out)? {
                Action::Lift(expected) => {
                    frame.passed += 1;
                    self.lift(step, expected, form, out);
                }
                Action::Enter(child) => self.frames.push(child),
                Action::Buffer => {
                    frame.buffered.push(BufferedMember {
                        key: self.key.clone(),
                        value: Vec::new(),
                    });
                    self.buffer(step);
                }
                Action::Skip => {}
            },
        }
        Ok(())
    }

    /// Takes the first step of a value that has a place of its own in the natural form.
    fn lift(&mut self, first: Step<'_>, expected: Expected, form: &Form, out: &mut impl Grow) {
        let role = match first {
            Step::Open(Container::Object) => Role::Undecided(WithheldKey::default()),
            Step::Open(Container::List) if expected.has_carrier(Carrier::Pairs, form) => {
                out.grow(Step::Open(Container::Object));
                Role::Pairs
            }
            Step::Open(Container::List) => {
                out.grow(first);
                Role::List
            }
            _ => return out.grow(first),
        };
        self.frames.push(Frame::new(role, expected));
    }

    fn buffer(&mut self, step: Step<'_>) {
        self.buffered_depth += step.nesting();
        if let Some(frame) = self.frames.last_mut()
            && let Some(member) = frame.buffered.last_mut()
        {
            member.value.push(step.into_owned());
        }
    }

    fn close(&mut self, form: &Form, out: &mut impl Grow) -> Result<(), LiftError> {
        let Some(mut frame) = self.frames.pop() else {
            return Ok(());
        };
        match frame.role {
            Role::Object | Role::List | Role::Pairs | Role::FinishedTuple => out.grow(Step::Close),
            // These opened nothing in the natural form.
            Role::Wrapper | Role::Entries | Role::MoreItems => {}
            // Its name and its value have been passed on.
            Role::Pair { .. } if frame.passed > 0 => {}
            // The value came before its name, or one of the two is missing.
            Role::Pair { name } => {
                let (Some(name), Some(member)) = (name, frame.buffered.pop()) else {
                    return Err(LiftError::NotAPair);
                };
                let expected = frame.expected.member(&name, form);
                out.grow(Step::Key(name.into()));
                self.replay_value(expected, member.value, form, out)?;
            }
            // `{}` is a tuple without items only where it cannot be an object.
            Role::Undecided(mut key) => {
                let is_tuple = frame.expected.has_carrier(Carrier::Items, form)
                    && !frame.expected.may_be_an_object(form);
                let container = if is_tuple {
                    Container::List
                } else {
                    Container::Object
                };
                key.release(out);
                out.grow(Step::Open(container));
                out.grow(Step::Close);
            }
            Role::Marker(key) => {
                self.close_marker(key, frame.expected, frame.buffered, form, out)?;
            }
            // Replaying its items as those of a list closes it.
            Role::Tuple => {
                let items = frame.buffered_items(form)?;
                frame.role = Role::List;
                self.replay(frame, items, form, out)?;
            }
        }
        Ok(())
    }

    /// Passes on what a marker stands for or, if it is no marker after all, the object itself.
    fn close_marker(
        &mut self,
        mut key: WithheldKey,
        expected: Expected,
        members: Vec<BufferedMember>,
        form: &Form,
        out: &mut impl Grow,
    ) -> Result<(), LiftError> {
        if let [member] = &members[..]
            && let Some(text) = as_string(&member.value)
        {
            match (member.key.as_str(), text.as_str()) {
                // The field is absent, so its key is never passed on.
                (NO_VALUE, ABSENT) => return Ok(()),
                (NO_VALUE, NULL) => {
                    key.release(out);
                    out.grow(Step::Null);
                    return Ok(());
                }
                (JSON_TEXT, _) => {
                    key.release(out);
                    return self.decode(&text, &expected, form, out);
                }
                _ => {}
            }
        }
        key.release(out);
        out.grow(Step::Open(Container::Object));
        let mut steps = Vec::new();
        for member in members {
            steps.push(Step::Key(member.key.into()));
            steps.extend(member.value);
        }
        self.replay(Frame::new(Role::Object, expected), steps, form, out)
    }

    /// Passes on the value that JSON text holds.
    fn decode(
        &mut self,
        text: &str,
        expected: &Expected,
        form: &Form,
        out: &mut impl Grow,
    ) -> Result<(), LiftError> {
        let mut document = Document::new(text);
        let depth_left = self.max_depth.saturating_sub(self.frames.len());
        let node = match Candidate::read(&mut document, text, depth_left) {
            Ok(value) if value.conflict.is_none() => value.node,
            _ => return Err(LiftError::NotJsonText),
        };
        let mut walk = Walk::new(node);
        let steps = std::iter::from_fn(|| walk.next(&document));
        let expected = expected.inside_text(&document, node, form);
        self.replay_value(expected, steps, form, out)
    }

    /// Lifts the steps of one value. A wrapper's frame serves, since it passes its content on.
    fn replay_value<'s>(
        &mut self,
        expected: Expected,
        steps: impl IntoIterator<Item = Step<'s>>,
        form: &Form,
        out: &mut impl Grow,
    ) -> Result<(), LiftError> {
        self.replay(Frame::new(Role::Wrapper, expected), steps, form, out)
    }

    /// Takes the steps as all the remaining content of this container, and closes it.
    fn replay<'s>(
        &mut self,
        frame: Frame,
        steps: impl IntoIterator<Item = Step<'s>>,
        form: &Form,
        out: &mut impl Grow,
    ) -> Result<(), LiftError> {
        self.frames.push(frame);
        for step in steps {
            self.push(step, form, out)?;
        }
        self.close(form, out)
    }
}

/// The string that these steps spell, if they are those of one.
fn as_string(steps: &[Step<'_>]) -> Option<String> {
    let mut text = String::new();
    for step in steps {
        let Step::Text { piece, .. } = step else {
            return None;
        };
        text += piece;
    }
    Some(text)
}
