//! Lifts a value while it still arrives, so that partial values have the user's shape.

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::Value;

use super::lower::{Carrier, ENTRIES, Form, JSON_TEXT, KEY, MORE_ITEMS, VALUE, item_position};
use super::shape::{Id, Kind, Shapes};
use super::{Compiled, Sent};
use crate::json::{Container, Grow, Preview, Roots, Step};

/// Takes the steps of the value as it is written, and queues those of the value that it means.
pub(crate) struct Unfold {
    compiled: Arc<Compiled>,
    sent: Sent,
    pub steps: VecDeque<Step<'static>>,
    frames: Vec<Frame>,
    /// Where the string that is being written goes.
    string: Slot,
    collected: String,
    /// How many containers and strings are open in a value that is being held back.
    holding: usize,
}

/// An open container of the written value.
struct Frame {
    role: Role,
    /// What it can be. In a union there are several.
    shapes: Vec<Id>,
    key: String,
    items: usize,
}

enum Role {
    /// An object whose first key will tell its role.
    Undecided,
    Object,
    List,
    Wrapper,
    JsonText,
    /// Those under an `ENTRIES` key are not `alone`: they join their object's other members.
    Pairs {
        alone: bool,
    },
    /// A value that comes before its key is held until the key is known.
    Pair {
        key: Option<String>,
        held: Vec<Step<'static>>,
    },
    Items,
    MoreItems,
    Hidden,
}

/// What becomes of the value that begins next.
enum Slot {
    Shown(Vec<Id>),
    /// It is only a container of the lowered form.
    Carrying(Role, Vec<Id>),
    PairKey,
    JsonText,
    Held,
    Hidden,
}

impl Unfold {
    /// A preview of a reply that was asked for in this way.
    pub fn preview(compiled: Arc<Compiled>, sent: Sent, max_depth: usize) -> Preview<Self> {
        let shapes = &compiled.shapes;
        let roots = Roots {
            object: sent != Sent::Natural
                || shapes.can_be(shapes.root, |kind| matches!(kind, Kind::Object(_) | Kind::Any)),
            list: shapes.can_be(shapes.root, |kind| matches!(kind, Kind::List(_) | Kind::Any)),
        };
        let (steps, frames, collected) = Default::default();
        Preview::new(
            Self { compiled, sent, steps, frames, string: Slot::Hidden, collected, holding: 0 },
            roots,
            max_depth,
        )
    }

    fn take(&mut self, step: Step<'static>, lowered: Lowered<'_>) {
        if self.holding > 0 {
            return self.hold(step);
        }
        match step {
            Step::Key(key) => self.key(key.into_owned(), lowered),
            Step::Close => self.close(lowered),
            Step::Text { is_first: false, .. } => self.text(step),
            _ => match (self.slot(&step, lowered), step) {
                (Slot::Held, step) => self.hold(step),
                (slot, Step::Open(container)) => self.open(slot, container, lowered),
                (Slot::Shown(_), step @ Step::Whole(_)) => self.steps.push_back(step),
                (Slot::PairKey, Step::Whole(number @ Value::Number(_))) => {
                    self.name_the_pair(number.to_string())
                }
                (_, Step::Whole(_)) => {}
                (slot, step) => {
                    self.string = slot;
                    self.text(step);
                }
            },
        }
    }

    fn hold(&mut self, step: Step<'static>) {
        match step {
            Step::Open(_) => self.holding += 1,
            Step::Close => self.holding -= 1,
            Step::Text { is_first, is_last, .. } => {
                self.holding = self.holding + usize::from(is_first) - usize::from(is_last)
            }
            _ => {}
        }
        if let Some(Frame { role: Role::Pair { held, .. }, .. }) = self.frames.last_mut() {
            held.push(step);
        }
    }

    fn text(&mut self, step: Step<'static>) {
        match (&self.string, &step) {
            (Slot::Shown(_), _) => self.steps.push_back(step),
            (Slot::PairKey | Slot::JsonText, Step::Text { piece, is_last, .. }) => {
                self.collected += piece;
                if *is_last {
                    let text = std::mem::take(&mut self.collected);
                    match self.string {
                        Slot::PairKey => self.name_the_pair(text),
                        _ => self
                            .steps
                            .push_back(Step::Whole(crate::json::parse_partial(&text).unwrap_or_default())),
                    }
                }
            }
            _ => {}
        }
    }

    fn name_the_pair(&mut self, name: String) {
        if let Some(Frame { role: Role::Pair { key, .. }, .. }) = self.frames.last_mut() {
            *key = Some(name);
        }
    }

    fn open(&mut self, slot: Slot, container: Container, lowered: Lowered<'_>) {
        let (role, shapes) = match slot {
            Slot::Shown(shapes) if container == Container::Object => (Role::Undecided, shapes),
            Slot::Shown(shapes) if lowered.carries(&shapes, Carrier::Pairs) => {
                self.steps.push_back(Step::Open(Container::Object));
                (Role::Pairs { alone: true }, shapes)
            }
            Slot::Shown(shapes) => {
                self.steps.push_back(Step::Open(Container::List));
                (Role::List, shapes)
            }
            Slot::Carrying(role, shapes)
                if matches!(role, Role::Pair { .. }) == (container == Container::Object) =>
            {
                (role, shapes)
            }
            _ => (Role::Hidden, Vec::new()),
        };
        self.frames.push(Frame { role, shapes, key: String::new(), items: 0 });
    }

    fn key(&mut self, key: String, lowered: Lowered<'_>) {
        let is_root = self.frames.len() == 1;
        let Some(frame) = self.frames.last_mut() else { return };
        if let Role::Undecided = frame.role {
            let (role, opened) = match key.as_str() {
                key if is_root && lowered.form.wrapper == Some(key) => (Role::Wrapper, None),
                JSON_TEXT if lowered.form.has_json_text => (Role::JsonText, None),
                key if (key == MORE_ITEMS || item_position(key).is_some())
                    && lowered.carries(&frame.shapes, Carrier::Items) =>
                {
                    (Role::Items, Some(Container::List))
                }
                _ => (Role::Object, Some(Container::Object)),
            };
            frame.role = role;
            self.steps.extend(opened.map(Step::Open));
        }
        frame.key = key;
    }

    fn close(&mut self, lowered: Lowered<'_>) {
        if let Some(Frame { role: Role::Pair { key: Some(_), held }, key, .. }) = self.frames.last_mut() {
            *key = VALUE.into();
            std::mem::take(held).into_iter().for_each(|step| self.take(step, lowered));
        }
        match self.frames.pop().map(|frame| frame.role) {
            Some(Role::Undecided) => self.steps.extend([Step::Open(Container::Object), Step::Close]),
            Some(Role::Object | Role::List | Role::Items | Role::Pairs { alone: true }) => {
                self.steps.push_back(Step::Close)
            }
            _ => {}
        }
    }

    /// Decides on the value that `first` begins, and queues its key if it is shown under one.
    fn slot(&mut self, first: &Step<'_>, lowered: Lowered<'_>) -> Slot {
        let shapes = lowered.shapes;
        let Some(frame) = self.frames.last_mut() else { return Slot::Shown(lowered.leaves([shapes.root])) };
        let is_null = matches!(first, Step::Whole(Value::Null));
        let means_absent = |id| is_null && !shapes.allows_null(id);
        let position = frame.items;
        frame.items += 1;
        let (key, uses) = match (&frame.role, frame.key.as_str()) {
            (Role::Wrapper, _) if position == 0 => (None, vec![shapes.root]),
            (Role::JsonText, _) if position == 0 => return Slot::JsonText,
            (Role::List, _) => (None, lowered.items(&frame.shapes, position)),
            (Role::MoreItems, _) => (None, lowered.items(&frame.shapes, usize::MAX)),
            (Role::Object, ENTRIES) if lowered.carries(&frame.shapes, Carrier::Entries) => {
                return Slot::Carrying(Role::Pairs { alone: false }, frame.shapes.clone());
            }
            (Role::Object, key) => (Some(key), lowered.members(&frame.shapes, key)),
            (Role::Pairs { .. }, _) => {
                return Slot::Carrying(Role::Pair { key: None, held: Vec::new() }, frame.shapes.clone());
            }
            (Role::Pair { .. }, KEY) => return Slot::PairKey,
            (Role::Pair { key: Some(key), .. }, VALUE) => {
                (Some(key.as_str()), lowered.members(&frame.shapes, key))
            }
            (Role::Pair { .. }, VALUE) => return Slot::Held,
            (Role::Items, key) if item_position(key) == Some(position) => {
                (None, lowered.items(&frame.shapes, position))
            }
            (Role::Items, MORE_ITEMS) if lowered.is_past_the_prefix(&frame.shapes, position) => {
                return Slot::Carrying(Role::MoreItems, frame.shapes.clone());
            }
            // An item out of its order cannot be placed, and nor can those after it.
            (Role::Items, _) => (None, vec![Id::NEVER]),
            _ => return Slot::Hidden,
        };
        let is_absent = uses.iter().any(|&id| id == Id::NEVER || means_absent(id));
        match frame.role {
            Role::Object if is_absent && is_null => return Slot::Hidden,
            Role::Items if is_absent => {
                frame.items = usize::MAX / 2;
                return Slot::Hidden;
            }
            _ => self.steps.extend(key.map(|key| Step::Key(key.to_owned().into()))),
        }
        Slot::Shown(lowered.leaves(uses))
    }
}

impl Grow for Unfold {
    fn grow(&mut self, step: Step<'_>) {
        match (step.into_owned(), self.sent) {
            (Step::Reset, _) => {
                (self.frames, self.collected, self.holding) = Default::default();
                self.steps.push_back(Step::Reset);
            }
            (step, Sent::Lowered(dialect)) => {
                let compiled = self.compiled.clone();
                self.take(step, Lowered { shapes: &compiled.shapes, form: compiled.form(dialect) });
            }
            (step, _) => self.steps.push_back(step),
        }
    }
}

/// Questions about all the shapes that one value can have.
#[derive(Clone, Copy)]
struct Lowered<'a> {
    shapes: &'a Shapes,
    form: &'a Form,
}

impl Lowered<'_> {
    fn leaves(self, uses: impl IntoIterator<Item = Id>) -> Vec<Id> {
        let mut leaves = Vec::new();
        for leaf in uses.into_iter().flat_map(|id| self.shapes.leaves(id)) {
            match self.shapes[leaf].kind {
                Kind::Any => leaves.extend([Id::ANY_LIST, Id::ANY_MAP]),
                Kind::List(_) | Kind::Object(_) => leaves.push(leaf),
                _ => {}
            }
        }
        leaves.sort_unstable();
        leaves.dedup();
        leaves
    }

    fn carries(self, leaves: &[Id], carrier: Carrier) -> bool {
        leaves.iter().any(|&leaf| self.form.carrier(self.shapes, leaf) == carrier)
    }

    fn items(self, leaves: &[Id], position: usize) -> Vec<Id> {
        let item = |&leaf: &Id| match &self.shapes[leaf].kind {
            Kind::List(list) => Some(list.prefix.get(position).copied().unwrap_or(list.rest))
                .filter(|&item| item != Id::NEVER),
            _ => None,
        };
        leaves.iter().filter_map(item).collect()
    }

    fn is_past_the_prefix(self, leaves: &[Id], position: usize) -> bool {
        leaves
            .iter()
            .any(|&leaf| matches!(&self.shapes[leaf].kind, Kind::List(list) if list.prefix.len() == position))
    }

    fn members(self, leaves: &[Id], key: &str) -> Vec<Id> {
        let mut members = Vec::new();
        for &leaf in leaves {
            if let Kind::Object(object) = &self.shapes[leaf].kind {
                match object.field(key) {
                    Some(field) => members.push(field.shape),
                    None => members.extend(object.entries.iter().map(|entry| entry.value)),
                }
            }
        }
        members
    }
}
