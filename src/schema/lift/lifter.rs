//! Turns the steps of a lowered value into the steps of the value that it means.
//!
//! Each lowered form has keys of its own, so a container shows what it is by its first key, and
//! nothing is ever undone. What cannot be placed yet is held until its container ends.

use super::expected::Expected;
use crate::json::{Candidate, Container, Document, Grow, Step, Walk};
use crate::schema::lower::{
    ABSENT, Carrier, ENTRIES, Form, JSON_TEXT, KEY, MORE_ITEMS, NO_VALUE, NULL, VALUE, is_item_key,
    item_key, item_position,
};

/// How a value that began in the lowered form has left it.
#[derive(Debug, thiserror::Error)]
pub(in crate::schema) enum LiftError {
    #[error("this key is not allowed")]
    StrayKey,
    #[error(r#"expected an object with just a string "{KEY}" and a "{VALUE}""#)]
    NotAPair,
    #[error(r#"expected "{JSON_TEXT}" to hold valid JSON text"#)]
    NotJsonText,
    #[error(r#"expected "{MORE_ITEMS}" to hold a list"#)]
    NotMoreItems,
    #[error(r#"the key "{}" is missing"#, item_key(*.0))]
    MissingItem(usize),
}

type Steps = Vec<Step<'static>>;

pub(super) struct Lifter {
    frames: Vec<Frame>,
    /// How many containers and strings are open in the value that is being held.
    holding: isize,
    drops_nulls: bool,
    max_depth: usize,
}

/// An open container of the written value.
struct Frame {
    role: Role,
    expected: Expected,
    /// The key of the member that is being written.
    key: String,
    /// How many of its children have been passed on.
    passed: usize,
    /// The members that cannot be passed on yet, with their keys.
    held: Vec<(String, Steps)>,
}

enum Role {
    /// An object that has no key yet. Its own key is not passed on either, in case it is absent.
    Undecided(Slot),
    Object,
    List,
    /// `{"value": [1, 2]}` around a root that is no object.
    Wrapper,
    /// `{"json_text": "[1]"}` or `{"no_value": "absent"}`, unless another key follows.
    Sealed(Slot),
    /// `[{"key": "a", "value": 1}]`. Under `map_entries`, these join their object's other members.
    Pairs {
        is_whole_map: bool,
    },
    Pair,
    /// `{"item_1": 1, "item_2": "b", "more_items": []}`.
    Tuple,
    /// The list under `more_items`, and its tuple from then on.
    MoreItems,
    FinishedTuple,
    /// Stands around one value that was held, and has its place now.
    Held(Slot),
}

/// Where a value goes in the lifted value.
#[derive(Default)]
struct Slot {
    key: Option<String>,
    may_have_marker: bool,
}

impl Slot {
    fn fill(self, first: Step<'_>, out: &mut impl Grow) {
        if let Some(key) = self.key {
            out.grow(Step::Key(key.into()));
        }
        out.grow(first);
    }
}

impl Lifter {
    pub fn new(drops_nulls: bool, max_depth: usize) -> Self {
        Self {
            frames: Vec::new(),
            holding: 0,
            drops_nulls,
            max_depth,
        }
    }

    pub fn push(
        &mut self,
        step: Step<'_>,
        form: &Form,
        out: &mut impl Grow,
    ) -> Result<(), LiftError> {
        match step {
            _ if self.holding > 0 => self.hold(step),
            Step::Key(key) => return self.key(&key, form, out),
            Step::Close => return self.close(form, out),
            Step::Text {
                is_first: false, ..
            } => out.grow(step),
            Step::Comment => self.comment(out),
            _ => return self.value(step, form, out),
        }
        Ok(())
    }

    fn key(&mut self, key: &str, form: &Form, out: &mut impl Grow) -> Result<(), LiftError> {
        let is_root = self.frames.len() == 1;
        let Some(frame) = self.frames.last_mut() else {
            return Ok(());
        };
        key.clone_into(&mut frame.key);
        match &mut frame.role {
            Role::Undecided(slot) => {
                let slot = std::mem::take(slot);
                frame.role = if is_root && form.wrapper == Some(key) {
                    Role::Wrapper
                } else if (key == JSON_TEXT && frame.expected.may_be_text(form))
                    || (key == NO_VALUE && slot.may_have_marker)
                {
                    Role::Sealed(slot)
                } else if is_item_key(key) && frame.expected.has_carrier(Carrier::Items, form) {
                    slot.fill(Step::Open(Container::List), out);
                    Role::Tuple
                } else {
                    slot.fill(Step::Open(Container::Object), out);
                    Role::Object
                };
                Ok(())
            }
            Role::Wrapper | Role::FinishedTuple => Err(LiftError::StrayKey),
            Role::Tuple if !is_item_key(key) => Err(LiftError::StrayKey),
            Role::Pair if key != KEY && key != VALUE => Err(LiftError::NotAPair),
            _ => Ok(()),
        }
    }

    /// Passes a comment on to the lifted object, whose check will judge it.
    fn comment(&mut self, out: &mut impl Grow) {
        let Some(frame) = self.frames.last_mut() else {
            return;
        };
        if let Role::Undecided(slot) = &mut frame.role {
            std::mem::take(slot).fill(Step::Open(Container::Object), out);
            frame.role = Role::Object;
        }
        if matches!(frame.role, Role::Object) {
            out.grow(Step::Comment);
        }
    }

    /// Takes the first step of a value.
    fn value(
        &mut self,
        first: Step<'_>,
        form: &Form,
        out: &mut impl Grow,
    ) -> Result<(), LiftError> {
        let Some(frame) = self.frames.last_mut() else {
            self.begin(first, Slot::default(), Expected::root(form), form, out);
            return Ok(());
        };
        let position = frame.passed;
        let key = frame.key.as_str();
        let mut slot = Slot::default();
        let is_a_container = matches!(first, Step::Open(_));
        let expected = match &mut frame.role {
            Role::Object
                if first == Step::Null
                    && self.drops_nulls
                    && frame.expected.drops_null(key, form) =>
            {
                return Ok(());
            }
            Role::Object
                if key == ENTRIES
                    && first == Step::Open(Container::List)
                    && frame.expected.has_carrier(Carrier::Entries, form) =>
            {
                let expected = frame.expected.clone();
                self.open(
                    Role::Pairs {
                        is_whole_map: false,
                    },
                    expected,
                );
                return Ok(());
            }
            Role::Object if !is_a_container => {
                out.grow(Step::Key(key.into()));
                out.grow(first);
                return Ok(());
            }
            Role::Object => {
                slot.key = Some(key.into());
                slot.may_have_marker = frame.expected.may_have_marker(key, form);
                frame.expected.member(key, form)
            }
            Role::Pairs { .. } if first == Step::Open(Container::Object) => {
                let expected = frame.expected.clone();
                self.open(Role::Pair, expected);
                return Ok(());
            }
            Role::Pairs { .. } => return Err(LiftError::NotAPair),
            Role::Pair if key == VALUE && position == 0 && !frame.held.is_empty() => {
                let key = pair_name(&mut frame.held)?;
                let expected = frame.expected.member(&key, form);
                slot.key = Some(key);
                expected
            }
            Role::Tuple
                if frame.held.is_empty()
                    && item_position(key) == Some(position)
                    && !(first == Step::Null && frame.expected.drops_null_item(position, form)) =>
            {
                frame.expected.item(position, form)
            }
            Role::Tuple
                if key == MORE_ITEMS
                    && first == Step::Open(Container::List)
                    && frame.held.is_empty()
                    && frame.expected.has_prefix_of(position, form) =>
            {
                frame.role = Role::FinishedTuple;
                let expected = frame.expected.clone();
                self.open(Role::MoreItems, expected).passed = position;
                return Ok(());
            }
            Role::Pair
            | Role::Tuple
            | Role::FinishedTuple
            | Role::Sealed(_)
            | Role::Undecided(_) => {
                frame.held.push((key.into(), Vec::new()));
                self.hold(first);
                return Ok(());
            }
            Role::List | Role::MoreItems if !is_a_container => Expected::default(),
            Role::List | Role::MoreItems => frame.expected.item(position, form),
            Role::Wrapper => frame.expected.clone(),
            Role::Held(outer) => {
                slot.key = outer.key.take();
                frame.expected.clone()
            }
        };
        frame.passed += 1;
        self.begin(first, slot, expected, form, out);
        Ok(())
    }

    /// Passes on the first step of a value that has its place.
    fn begin(
        &mut self,
        first: Step<'_>,
        slot: Slot,
        expected: Expected,
        form: &Form,
        out: &mut impl Grow,
    ) {
        let Step::Open(container) = first else {
            return slot.fill(first, out);
        };
        let role = if container == Container::Object {
            Role::Undecided(slot)
        } else if expected.has_carrier(Carrier::Pairs, form) {
            slot.fill(Step::Open(Container::Object), out);
            Role::Pairs { is_whole_map: true }
        } else {
            slot.fill(first, out);
            Role::List
        };
        self.open(role, expected);
    }

    fn open(&mut self, role: Role, expected: Expected) -> &mut Frame {
        let depth = self.frames.len();
        self.frames.push(Frame {
            role,
            expected,
            key: String::new(),
            passed: 0,
            held: Vec::new(),
        });
        &mut self.frames[depth]
    }

    fn hold(&mut self, step: Step<'_>) {
        self.holding += step.nesting();
        if let Some((_, steps)) = self
            .frames
            .last_mut()
            .and_then(|frame| frame.held.last_mut())
        {
            steps.push(step.into_owned());
        }
    }

    fn close(&mut self, form: &Form, out: &mut impl Grow) -> Result<(), LiftError> {
        let Some(mut frame) = self.frames.pop() else {
            return Ok(());
        };
        match frame.role {
            Role::Object
            | Role::List
            | Role::FinishedTuple
            | Role::Pairs { is_whole_map: true } => out.grow(Step::Close),
            Role::Wrapper | Role::MoreItems | Role::Held(_) | Role::Pairs { .. } => {}
            Role::Undecided(slot) => {
                // `{}` is a tuple without items only where it cannot be an object.
                let is_a_tuple = frame.expected.has_carrier(Carrier::Items, form)
                    && !frame.expected.may_be_an_object(form);
                let container = if is_a_tuple {
                    Container::List
                } else {
                    Container::Object
                };
                slot.fill(Step::Open(container), out);
                out.grow(Step::Close);
            }
            Role::Pair if frame.passed == 1 => {}
            // The value came before its key.
            Role::Pair => {
                let key = pair_name(&mut frame.held)?;
                let (_, value) = frame.held.pop().ok_or(LiftError::NotAPair)?;
                let expected = frame.expected.member(&key, form);
                let slot = Slot {
                    key: Some(key),
                    may_have_marker: false,
                };
                self.replay(Role::Held(slot), expected, value, form, out)?;
            }
            Role::Sealed(slot) => self.unseal(slot, frame.expected, frame.held, form, out)?,
            Role::Tuple => {
                let steps = remaining_items(&mut frame, form)?;
                self.open(Role::List, frame.expected).passed = frame.passed;
                for step in steps.into_iter().chain([Step::Close]) {
                    self.push(step, form, out)?;
                }
            }
        }
        Ok(())
    }

    /// Passes on what a sealed object stands for or, if it has other keys too, the object itself.
    fn unseal(
        &mut self,
        slot: Slot,
        expected: Expected,
        members: Vec<(String, Steps)>,
        form: &Form,
        out: &mut impl Grow,
    ) -> Result<(), LiftError> {
        if let [(key, steps)] = &members[..]
            && let Some(text) = text_of(steps)
        {
            match (key.as_str(), text.as_str()) {
                (NO_VALUE, ABSENT) => return Ok(()),
                (NO_VALUE, NULL) => {
                    slot.fill(Step::Null, out);
                    return Ok(());
                }
                (JSON_TEXT, _) => return self.decode(&text, slot, &expected, form, out),
                _ => {}
            }
        }
        slot.fill(Step::Open(Container::Object), out);
        let mut steps = Vec::new();
        for (key, value) in members {
            steps.push(Step::Key(key.into()));
            steps.extend(value);
        }
        self.replay(Role::Object, expected, steps, form, out)
    }

    fn decode(
        &mut self,
        text: &str,
        slot: Slot,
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
        self.replay(Role::Held(slot), expected, steps, form, out)
    }

    /// Takes the steps as the whole content of a container that has this role.
    fn replay<'s>(
        &mut self,
        role: Role,
        expected: Expected,
        steps: impl IntoIterator<Item = Step<'s>>,
        form: &Form,
        out: &mut impl Grow,
    ) -> Result<(), LiftError> {
        self.open(role, expected);
        for step in steps {
            self.push(step, form, out)?;
        }
        self.close(form, out)
    }
}

/// Takes the name out of a pair whose key is the latest that is held.
fn pair_name(held: &mut Vec<(String, Steps)>) -> Result<String, LiftError> {
    let (key, steps) = held.pop().ok_or(LiftError::NotAPair)?;
    match &steps[..] {
        _ if key != KEY => Err(LiftError::NotAPair),
        [Step::Integer(integer)] => Ok(integer.to_string()),
        [Step::Number(digits)] => Ok(digits.to_string()),
        _ => text_of(&steps).ok_or(LiftError::NotAPair),
    }
}

/// The steps of the tuple's items that were held, in their order.
fn remaining_items(tuple: &mut Frame, form: &Form) -> Result<Steps, LiftError> {
    let mut items = Vec::new();
    let mut more = Vec::new();
    for (key, steps) in std::mem::take(&mut tuple.held) {
        match (item_position(&key), &steps[..]) {
            (Some(position), _) => items.push((position, steps)),
            (None, [Step::Open(Container::List), inside @ .., _]) => more = inside.to_vec(),
            (None, [Step::Null]) => {}
            (None, _) => return Err(LiftError::NotMoreItems),
        }
    }
    items.sort_by_key(|&(position, _)| position);
    // Optional items that are null end the tuple, unless more follow them.
    while more.is_empty()
        && let Some((position, steps)) = items.last()
        && steps[..] == [Step::Null]
        && tuple.expected.drops_null_item(*position, form)
    {
        items.pop();
    }
    let mut length = tuple.passed;
    let mut steps = Vec::new();
    for (position, item) in items {
        if position != length {
            return Err(LiftError::MissingItem(length));
        }
        length += 1;
        steps.extend(item);
    }
    let has_a_gap = !more.is_empty() && !tuple.expected.has_prefix_of(length, form);
    if has_a_gap || length < tuple.expected.shortest_tuple(form) {
        return Err(LiftError::MissingItem(length));
    }
    steps.extend(more);
    Ok(steps)
}

/// The string that these steps spell, if they are those of one.
fn text_of(steps: &[Step<'_>]) -> Option<String> {
    let mut text = String::new();
    for step in steps {
        let Step::Text { piece, .. } = step else {
            return None;
        };
        text += piece;
    }
    Some(text)
}
