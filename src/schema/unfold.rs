//! Lifts a value while it still arrives, so that partial values have the user's shape.

mod lowered;

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::Value;

use self::lowered::Lowered;
use super::lower::{
    Carrier, ENTRIES, JSON_TEXT, KEY, MORE_ITEMS, VALUE, is_item_key, item_position,
};
use super::shape::{Id, Kind};
use super::{Compiled, Sent};
use crate::json::{Container, Grow, Preview, Roots, Step, parse_partial};

/// Takes the steps of the value as it is written, and queues those of the value that it means.
pub(crate) struct Unfold {
    compiled: Arc<Compiled>,
    sent: Sent,
    pub steps: VecDeque<Step<'static>>,
    frames: Vec<Frame>,
    /// Where the string that is being written goes.
    string: Slot,
    /// The key of a pair, so far.
    collected: String,
    max_depth: usize,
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
    /// An object whose first member will tell its role.
    Undecided,
    Object,
    List,
    Wrapper,
    /// The text is held until the object ends, since another key would make it data.
    JsonText(String),
    /// Stands around the value that JSON text held.
    Decoded,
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
    /// A tuple of which no more can be shown.
    BrokenItems,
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
                || shapes.can_be(shapes.root, |kind| {
                    matches!(kind, Kind::Object(_) | Kind::Any)
                }),
            list: shapes.can_be(shapes.root, |kind| {
                matches!(kind, Kind::List(_) | Kind::Any)
            }),
        };
        let (steps, frames, collected) = Default::default();
        Preview::new(
            Self {
                compiled,
                sent,
                steps,
                frames,
                string: Slot::Hidden,
                collected,
                max_depth,
                holding: 0,
            },
            roots,
            max_depth,
        )
    }

    fn take(&mut self, step: Step<'static>, lowered: Lowered<'_>) {
        if self.holding > 0 {
            return self.hold(step);
        }
        match step {
            Step::Key(key) => self.key(key.into_owned()),
            Step::Close => self.close(lowered),
            Step::Text {
                is_first: false, ..
            } => self.text(step),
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
            Step::Text {
                is_first, is_last, ..
            } => self.holding = self.holding + usize::from(is_first) - usize::from(is_last),
            _ => {}
        }
        if let Some(Frame {
            role: Role::Pair { held, .. },
            ..
        }) = self.frames.last_mut()
        {
            held.push(step);
        }
    }

    fn text(&mut self, step: Step<'static>) {
        match (&self.string, &step) {
            (Slot::Shown(_), _) => self.steps.push_back(step),
            (Slot::PairKey, Step::Text { piece, is_last, .. }) => {
                self.collected += piece;
                if *is_last {
                    let name = std::mem::take(&mut self.collected);
                    self.name_the_pair(name);
                }
            }
            (Slot::JsonText, Step::Text { piece, .. }) => {
                if let Some(Frame {
                    role: Role::JsonText(text),
                    ..
                }) = self.frames.last_mut()
                {
                    *text += piece;
                }
            }
            _ => {}
        }
    }

    fn name_the_pair(&mut self, name: String) {
        if let Some(Frame {
            role: Role::Pair { key, .. },
            ..
        }) = self.frames.last_mut()
        {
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
        self.frames.push(Frame {
            role,
            shapes,
            key: String::new(),
            items: 0,
        });
    }

    fn key(&mut self, key: String) {
        let Some(frame) = self.frames.last_mut() else {
            return;
        };
        if let Role::JsonText(text) = &mut frame.role {
            let text = Step::Whole(std::mem::take(text).into());
            self.steps.extend([
                Step::Open(Container::Object),
                Step::Key(JSON_TEXT.into()),
                text,
            ]);
            frame.role = Role::Object;
        }
        frame.key = key;
    }

    /// Settles the role of an object, now that its `first` value begins.
    fn decide(&mut self, first: &Step<'_>, lowered: Lowered<'_>) {
        let is_root = self.frames.len() == 1;
        let Some(
            frame @ Frame {
                role: Role::Undecided,
                ..
            },
        ) = self.frames.last_mut()
        else {
            return;
        };
        let is_text = matches!(first, Step::Text { .. });
        let (role, opened) = match frame.key.as_str() {
            key if is_root && lowered.form.wrapper == Some(key) => (Role::Wrapper, None),
            JSON_TEXT if is_text && lowered.form.may_be_text(frame.shapes.iter().copied()) => {
                (Role::JsonText(String::new()), None)
            }
            key if is_item_key(key) && lowered.carries(&frame.shapes, Carrier::Items) => {
                (Role::Items, Some(Container::List))
            }
            _ => (Role::Object, Some(Container::Object)),
        };
        frame.role = role;
        self.steps.extend(opened.map(Step::Open));
    }

    fn close(&mut self, lowered: Lowered<'_>) {
        if let Some(Frame {
            role: Role::Pair { key: Some(_), held },
            key,
            ..
        }) = self.frames.last_mut()
        {
            *key = VALUE.into();
            std::mem::take(held)
                .into_iter()
                .for_each(|step| self.take(step, lowered));
        }
        let Some(frame) = self.frames.pop() else {
            return;
        };
        match frame.role {
            Role::Undecided => self
                .steps
                .extend([Step::Open(Container::Object), Step::Close]),
            Role::Object
            | Role::List
            | Role::Items
            | Role::BrokenItems
            | Role::Pairs { alone: true } => self.steps.push_back(Step::Close),
            Role::JsonText(text) => self.decode(&text, frame.shapes, lowered),
            _ => {}
        }
    }

    /// Shows the value that JSON text holds. Within a recursive type, it may be lowered in its turn.
    fn decode(&mut self, text: &str, shapes: Vec<Id>, lowered: Lowered<'_>) {
        let Some(value) = serde_json::from_str(text)
            .ok()
            .or_else(|| parse_partial(text))
        else {
            return;
        };
        if shapes
            .iter()
            .any(|&leaf| matches!(lowered.shapes[leaf].kind, Kind::Any))
        {
            return self.steps.push_back(Step::Whole(value));
        }
        self.frames.push(Frame {
            role: Role::Decoded,
            shapes,
            key: String::new(),
            items: 0,
        });
        self.replay(value, lowered);
        self.frames.pop();
    }

    fn replay(&mut self, value: Value, lowered: Lowered<'_>) {
        match value {
            Value::Array(_) | Value::Object(_) if self.frames.len() >= self.max_depth => {}
            Value::Array(items) => {
                self.take(Step::Open(Container::List), lowered);
                items
                    .into_iter()
                    .for_each(|item| self.replay(item, lowered));
                self.take(Step::Close, lowered);
            }
            Value::Object(members) => {
                self.take(Step::Open(Container::Object), lowered);
                for (key, member) in members {
                    self.take(Step::Key(key.into()), lowered);
                    self.replay(member, lowered);
                }
                self.take(Step::Close, lowered);
            }
            Value::String(text) => self.take(
                Step::Text {
                    piece: text.into(),
                    is_first: true,
                    is_last: true,
                },
                lowered,
            ),
            scalar => self.take(Step::Whole(scalar), lowered),
        }
    }

    /// Decides on the value that `first` begins, and queues its key if it is shown under one.
    fn slot(&mut self, first: &Step<'_>, lowered: Lowered<'_>) -> Slot {
        self.decide(first, lowered);
        let shapes = lowered.shapes;
        let Some(frame) = self.frames.last_mut() else {
            return Slot::Shown(lowered.leaves([shapes.root]));
        };
        let is_null = matches!(first, Step::Whole(Value::Null));
        let is_list = matches!(first, Step::Open(Container::List));
        let position = frame.items;
        frame.items += 1;
        let (key, uses) = match (&frame.role, frame.key.as_str()) {
            (Role::Wrapper, _) if position == 0 => (None, vec![shapes.root]),
            (Role::JsonText(_), _) => return Slot::JsonText,
            (Role::Decoded, _) => return Slot::Shown(frame.shapes.clone()),
            (Role::List, _) => (None, lowered.items(&frame.shapes, position)),
            (Role::MoreItems, _) => (None, lowered.items(&frame.shapes, usize::MAX)),
            (Role::Object, ENTRIES)
                if is_list && lowered.carries(&frame.shapes, Carrier::Entries) =>
            {
                return Slot::Carrying(Role::Pairs { alone: false }, frame.shapes.clone());
            }
            (Role::Object, key) if is_null && lowered.null_is_no_member(&frame.shapes, key) => {
                return Slot::Hidden;
            }
            (Role::Object, key) => (Some(key), lowered.members(&frame.shapes, key)),
            (Role::Pairs { .. }, _) => {
                return Slot::Carrying(
                    Role::Pair {
                        key: None,
                        held: Vec::new(),
                    },
                    frame.shapes.clone(),
                );
            }
            (Role::Pair { .. }, KEY) => return Slot::PairKey,
            (Role::Pair { key: Some(key), .. }, VALUE) => {
                (Some(key.as_str()), lowered.members(&frame.shapes, key))
            }
            (Role::Pair { .. }, VALUE) => return Slot::Held,
            (Role::Items, key)
                if item_position(key) == Some(position)
                    && !(is_null && lowered.null_is_no_item(&frame.shapes, position)) =>
            {
                (None, lowered.items(&frame.shapes, position))
            }
            (Role::Items, MORE_ITEMS) if lowered.is_past_the_prefix(&frame.shapes, position) => {
                return Slot::Carrying(Role::MoreItems, frame.shapes.clone());
            }
            // An item that is absent or out of its order cannot be placed, and nor can those after it.
            (Role::Items, _) => {
                frame.role = Role::BrokenItems;
                return Slot::Hidden;
            }
            _ => return Slot::Hidden,
        };
        self.steps
            .extend(key.map(|key| Step::Key(key.to_owned().into())));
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
                self.take(
                    step,
                    Lowered {
                        shapes: &compiled.shapes,
                        form: compiled.form(dialect),
                    },
                );
            }
            (step, _) => self.steps.push_back(step),
        }
    }
}
