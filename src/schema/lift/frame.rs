//! One open container of a written value: what it stands for, and what becomes of its children.

use super::LiftError;
use super::expected::Expected;
use crate::json::{Container, Grow, Step};
use crate::schema::lower::{
    Carrier, ENTRIES, Form, JSON_TEXT, KEY, MORE_ITEMS, NO_VALUE, VALUE, is_item_key, item_position,
};

pub(super) struct Frame {
    pub role: Role,
    /// The shapes that the lifted container may have.
    pub expected: Expected,
    /// How many of its children have been passed on.
    pub passed: usize,
    /// The members that must wait until it closes.
    pub buffered: Vec<BufferedMember>,
}

pub(super) struct BufferedMember {
    pub key: String,
    pub value: Vec<Step<'static>>,
}

/// What a written container stands for.
pub(super) enum Role {
    /// An object whose first key has not come. Nothing of it has been passed on.
    Undecided(WithheldKey),
    /// An object that stands for itself.
    Object,
    /// A list that stands for itself.
    List,
    /// `{"value": [1, 2]}`, which stands for its one value.
    Wrapper,
    /// `{"json_text": "[1]"}` or `{"no_value": "absent"}`. With a second key it is a plain object
    /// after all, so it is buffered whole.
    Marker(WithheldKey),
    /// `[{"key": "a", "value": 1}]`, which stands for an object.
    Pairs,
    /// Such a list under `map_entries`. Its pairs join the members of the object around it.
    Entries,
    /// `{"key": "a", "value": 1}`, with as much of the `a` as has come.
    Pair { name: Option<String> },
    /// `{"item_1": 1, "item_2": "b", "more_items": []}`, which stands for a list.
    Tuple,
    /// The list under `more_items`. Its items join those of the tuple around it.
    MoreItems,
    /// A tuple whose `more_items` has come, so that nothing more may.
    FinishedTuple,
}

/// The key of a field whose value may turn out to be `{"no_value": "absent"}`, in which case the
/// key must not be passed on. Any other key is passed on at once.
#[derive(Default)]
pub(super) struct WithheldKey(Option<String>);

impl WithheldKey {
    pub fn release(&mut self, out: &mut impl Grow) {
        if let Some(key) = self.0.take() {
            out.grow(Step::Key(key.into()));
        }
    }
}

/// What the lifter is to do with a child that begins.
pub(super) enum Action {
    /// Pass the child on, lifted as one of these shapes.
    Lift(Expected),
    /// Enter the child, which is a container, and pass nothing on.
    Enter(Frame),
    /// Keep the child until its parent closes.
    Buffer,
    /// Nothing: the child is a null that is dropped, or the name of a pair.
    Skip,
}

impl Frame {
    pub fn new(role: Role, expected: Expected) -> Self {
        Self {
            role,
            expected,
            passed: 0,
            buffered: Vec::new(),
        }
    }

    /// Takes a key of this container. The first decides what an object stands for.
    pub fn take_key(
        &mut self,
        key: &str,
        is_root: bool,
        form: &Form,
        out: &mut impl Grow,
    ) -> Result<(), LiftError> {
        match &mut self.role {
            Role::Undecided(_) if is_root && form.wrapper == Some(key) => self.role = Role::Wrapper,
            Role::Undecided(withheld) => {
                let is_marker = (key == NO_VALUE && withheld.0.is_some())
                    || (key == JSON_TEXT && self.expected.may_be_text(form));
                if is_marker {
                    self.role = Role::Marker(std::mem::take(withheld));
                } else if is_item_key(key) && self.expected.has_carrier(Carrier::Items, form) {
                    withheld.release(out);
                    out.grow(Step::Open(Container::List));
                    self.role = Role::Tuple;
                } else {
                    self.decide_on_object(out);
                }
            }
            Role::Wrapper | Role::FinishedTuple => return Err(LiftError::StrayKey),
            Role::Tuple if !is_item_key(key) => return Err(LiftError::StrayKey),
            Role::Pair { .. } if key != KEY && key != VALUE => return Err(LiftError::NotAPair),
            _ => {}
        }
        Ok(())
    }

    /// Takes a comment in this object. It may stand for data, as `/* 40 more */` does.
    pub fn take_comment(&mut self, out: &mut impl Grow) -> Result<(), LiftError> {
        self.decide_on_object(out);
        match self.role {
            // The check of the object, or of the pair's map, will judge it.
            Role::Object | Role::Pair { .. } => out.grow(Step::Comment),
            Role::Tuple | Role::FinishedTuple => return Err(LiftError::CommentInTuple),
            _ => {}
        }
        Ok(())
    }

    /// Makes an undecided object one that stands for itself.
    fn decide_on_object(&mut self, out: &mut impl Grow) {
        if let Role::Undecided(withheld) = &mut self.role {
            withheld.release(out);
            out.grow(Step::Open(Container::Object));
            self.role = Role::Object;
        }
    }

    /// Takes the first step of a child, and passes on the key that the child has once lifted.
    pub fn take_child(
        &mut self,
        key: &str,
        first: &Step<'_>,
        form: &Form,
        out: &mut impl Grow,
    ) -> Result<Action, LiftError> {
        Ok(match self.role {
            Role::Object => self.take_member(key, first, form, out),
            Role::List | Role::MoreItems => self.take_item(first, form),
            Role::Wrapper => Action::Lift(self.expected.clone()),
            Role::Pairs | Role::Entries if opens(first, Container::Object) => {
                self.enter(Role::Pair { name: None })
            }
            Role::Pairs | Role::Entries => return Err(LiftError::NotAPair),
            Role::Pair { .. } => self.take_half_of_pair(key, first, form, out)?,
            Role::Tuple => self.take_tuple_member(key, first, form),
            Role::Marker(_) | Role::FinishedTuple | Role::Undecided(_) => Action::Buffer,
        })
    }

    fn take_member(&self, key: &str, first: &Step<'_>, form: &Form, out: &mut impl Grow) -> Action {
        let expected = &self.expected;
        if opens(first, Container::List)
            && key == ENTRIES
            && expected.has_carrier(Carrier::Entries, form)
        {
            return self.enter(Role::Entries);
        }
        if opens(first, Container::Object) && expected.may_have_marker(key, form) {
            let role = Role::Undecided(WithheldKey(Some(key.into())));
            return Action::Enter(Frame::new(role, expected.member(key, form)));
        }
        self.pass_key(key, first, form, out)
    }

    fn pass_key(&self, key: &str, first: &Step<'_>, form: &Form, out: &mut impl Grow) -> Action {
        out.grow(Step::Key(key.into()));
        match first {
            Step::Open(_) => Action::Lift(self.expected.member(key, form)),
            // A scalar is the same in every form, so its shapes need not be looked up.
            _ => Action::Lift(Expected::default()),
        }
    }

    fn take_item(&self, first: &Step<'_>, form: &Form) -> Action {
        match first {
            Step::Open(_) => Action::Lift(self.expected.item(self.passed, form)),
            _ => Action::Lift(Expected::default()),
        }
    }

    fn take_half_of_pair(
        &mut self,
        key: &str,
        first: &Step<'_>,
        form: &Form,
        out: &mut impl Grow,
    ) -> Result<Action, LiftError> {
        if key == KEY {
            let name = match first {
                Step::Text { piece, .. } | Step::Number(piece) => String::from(&**piece),
                // A map with integer keys tempts a model to write `"key": 7`.
                Step::Integer(integer) => integer.to_string(),
                _ => return Err(LiftError::NotAPair),
            };
            self.role = Role::Pair { name: Some(name) };
            return Ok(Action::Skip);
        }
        Ok(match &self.role {
            Role::Pair { name: Some(name) } if self.passed == 0 => {
                self.pass_key(name, first, form, out)
            }
            // The value has come before its name.
            _ => Action::Buffer,
        })
    }

    /// Items that come in their order are passed on. From the first that does not, all are
    /// buffered.
    fn take_tuple_member(&mut self, key: &str, first: &Step<'_>, form: &Form) -> Action {
        let position = self.passed;
        if !self.buffered.is_empty() {
            return Action::Buffer;
        }
        if key == MORE_ITEMS
            && opens(first, Container::List)
            && self.expected.has_prefix_of(position, form)
        {
            self.role = Role::FinishedTuple;
            let mut more_items = Frame::new(Role::MoreItems, self.expected.clone());
            more_items.passed = position;
            return Action::Enter(more_items);
        }
        // Such a null ends the tuple only if no item follows, which is not known yet.
        let may_be_the_end =
            matches!(first, Step::Null) && self.expected.drops_null_item(position, form);
        if item_position(key) == Some(position) && !may_be_the_end {
            return self.take_item(first, form);
        }
        Action::Buffer
    }

    /// Enters a container that is only a part of the same lifted value.
    fn enter(&self, role: Role) -> Action {
        Action::Enter(Frame::new(role, self.expected.clone()))
    }

    /// The steps of a tuple's buffered items, in their order.
    pub fn buffered_items(&mut self, form: &Form) -> Result<Vec<Step<'static>>, LiftError> {
        let mut items = Vec::new();
        let mut more_items = Vec::new();
        for BufferedMember { key, value } in std::mem::take(&mut self.buffered) {
            match (item_position(&key), &value[..]) {
                (Some(position), _) => items.push((position, value)),
                (None, [Step::Open(Container::List), inside @ .., _]) => more_items = inside.into(),
                (None, [Step::Null]) => {}
                (None, _) => return Err(LiftError::NotMoreItems),
            }
        }
        items.sort_by_key(|&(position, _)| position);
        // Optional items that are null end the tuple, unless more follow them.
        while more_items.is_empty()
            && let Some((position, value)) = items.last()
            && value[..] == [Step::Null]
            && self.expected.drops_null_item(*position, form)
        {
            items.pop();
        }
        let mut length = self.passed;
        let mut steps = Vec::new();
        for (position, value) in items {
            if position != length {
                return Err(LiftError::MissingItem(length));
            }
            length += 1;
            steps.extend(value);
        }
        let has_a_gap = !more_items.is_empty() && !self.expected.has_prefix_of(length, form);
        if has_a_gap || length < self.expected.shortest_tuple(form) {
            return Err(LiftError::MissingItem(length));
        }
        steps.extend(more_items);
        Ok(steps)
    }
}

fn opens(step: &Step<'_>, container: Container) -> bool {
    matches!(step, Step::Open(opened) if *opened == container)
}
