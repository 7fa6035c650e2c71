//! How each shape travels in one dialect. Lowering writes this form and lifting reads it.

use std::collections::HashSet;
use std::sync::Arc;

use super::Dialect;
use super::dialect::Features;
use crate::schema::shape::{Field, Id, Kind, Layout, NullField, Shapes};

// These keys are ones that no natural value is likely to have, so a reply shows which form it is in.
pub(in crate::schema) const ENTRIES: &str = "map_entries";
pub(in crate::schema) const JSON_TEXT: &str = "json_text";
pub(in crate::schema) const MORE_ITEMS: &str = "more_items";
/// `{"no_value": "absent"}` and `{"no_value": "null"}` say which of the two a field is.
pub(in crate::schema) const NO_VALUE: &str = "no_value";
pub(in crate::schema) const ABSENT: &str = "absent";
pub(in crate::schema) const NULL: &str = "null";
pub(in crate::schema) const KEY: &str = "key";
pub(in crate::schema) const VALUE: &str = "value";
const ANSWER_VALUE: &str = "answer_value";

pub(in crate::schema) fn item_key(position: usize) -> String {
    format!("item_{}", position + 1)
}

pub(in crate::schema) fn item_position(key: &str) -> Option<usize> {
    key.strip_prefix("item_")?
        .parse::<usize>()
        .ok()?
        .checked_sub(1)
        .filter(|&position| item_key(position) == key)
}

/// Whether any lowered form has this key.
pub(in crate::schema) fn is_our_key(key: &str) -> bool {
    [ENTRIES, JSON_TEXT, NO_VALUE, KEY, VALUE, ANSWER_VALUE].contains(&key) || is_item_key(key)
}

/// Whether a tuple that travels as an object can have this key.
pub(in crate::schema) fn is_item_key(key: &str) -> bool {
    key == MORE_ITEMS || item_position(key).is_some()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::schema) enum Carrier {
    Natural,
    /// A map as `[{"key": .., "value": ..}]`.
    Pairs,
    /// An object with its undeclared members as such pairs, under [`ENTRIES`].
    Entries,
    /// A tuple as `{"item_1": .., "item_2": ..}`.
    Items,
}

/// How a field says that it is left out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::schema) enum Absence {
    /// It is required, or is simply not written.
    Natural,
    /// It is null, and its type takes that for the same.
    KeptNull,
    /// It is null, which lifting drops.
    DroppedNull,
    /// It has a [`NO_VALUE`] marker, and null stays null.
    Marked,
    /// It has such a marker for null as well. A bare null is dropped, so that it erases nothing.
    MarkedLikeNull,
}

pub(in crate::schema) struct Form {
    pub shapes: Arc<Shapes>,
    layout: Layout,
    pub dialect: Dialect,
    pub features: &'static Features,
    /// The key of the object around a root that is not one itself.
    pub wrapper: Option<&'static str>,
    /// Whether anything below the root can differ from its natural form.
    pub differs_below_the_root: bool,
    /// Whether that can be by more than a null in place of an absent field.
    pub has_carriers: bool,
    /// The shapes whose place in a value may hold some other container instead.
    contested: HashSet<Id>,
    /// The shapes that may travel as `{"json_text": ".."}`, for want of any other way.
    textual: HashSet<Id>,
}

impl Form {
    /// The plain form stands in where the schema's own keys could be taken for the dialect's.
    pub fn new(shapes: &Arc<Shapes>, dialect: Dialect) -> Self {
        let (features, layout) = (dialect.features(), Layout::new(shapes, 0));
        let mut form = Self {
            shapes: shapes.clone(),
            dialect,
            features,
            wrapper: wrapper(shapes),
            differs_below_the_root: false,
            has_carriers: false,
            contested: contested(shapes, &layout),
            textual: textual(shapes, &layout, features),
            layout,
        };
        let mut carriers = HashSet::new();
        let mut absences = Vec::new();
        for id in form.layout.reached() {
            let is_any = matches!(shapes[id].kind, Kind::Any);
            carriers.insert(form.carrier(if is_any { Id::ANY_MAP } else { id }));
            absences.extend(
                shapes[id]
                    .kind
                    .fields()
                    .iter()
                    .map(|field| form.absence(field)),
            );
        }
        if form
            .layout
            .reached()
            .any(|id| form.has_a_clashing_key(id, &carriers))
        {
            return Self::new(shapes, Dialect::Plain);
        }
        form.has_carriers = !form.textual.is_empty()
            || carriers.iter().any(|&carrier| carrier != Carrier::Natural)
            || absences.contains(&Absence::Marked)
            || absences.contains(&Absence::MarkedLikeNull);
        form.differs_below_the_root = form.has_carriers || absences.contains(&Absence::DroppedNull);
        form
    }

    /// Whether any value can differ from its natural form.
    pub fn differs(&self) -> bool {
        self.wrapper.is_some() || self.differs_below_the_root
    }

    pub fn absence(&self, field: &Field) -> Absence {
        if field.is_required || self.features.optional_fields {
            return Absence::Natural;
        }
        match field.null {
            _ if !self.shapes.allows_null(field.shape) => Absence::DroppedNull,
            NullField::SameAsAbsent => Absence::KeptNull,
            NullField::Unknown => Absence::DroppedNull,
            NullField::Distinct if self.shapes.is_typed => Absence::MarkedLikeNull,
            NullField::Distinct => Absence::Marked,
        }
    }

    /// Whether this use of a recursive shape travels as JSON text, in a dialect without recursion.
    pub fn is_text_in(&self, user: Id, used: Id) -> bool {
        !self.features.recursion && self.layout.closes_a_loop(user, used)
    }

    fn has_a_clashing_key(&self, id: Id, carriers: &HashSet<Carrier>) -> bool {
        let shapes = &self.shapes;
        let Kind::Object(object) = &shapes[id].kind else {
            return false;
        };
        let is_contested = self.contested.contains(&id);
        let has_a_rival = |carrier| is_contested && carriers.contains(&carrier);
        object.fields.iter().any(|field| match field.name.as_str() {
            ENTRIES => self.carrier(id) == Carrier::Entries || has_a_rival(Carrier::Entries),
            JSON_TEXT => self.textual.contains(&id) || (is_contested && !self.textual.is_empty()),
            NO_VALUE => !self.features.optional_fields && object.fields.len() == 1,
            key => is_item_key(key) && has_a_rival(Carrier::Items),
        })
    }

    /// Whether a value that is one of these leaves may come as JSON text.
    pub fn may_be_text(&self, mut leaves: impl Iterator<Item = Id>) -> bool {
        leaves.any(|leaf| self.textual.contains(&leaf))
    }

    #[inline]
    pub fn carrier(&self, id: Id) -> Carrier {
        let shapes = &self.shapes;
        match &shapes[id].kind {
            _ if self.features.everything => Carrier::Natural,
            Kind::List(list) if !list.prefix.is_empty() && !self.features.tuples => Carrier::Items,
            Kind::Object(object) => match object.entries[..] {
                [] => Carrier::Natural,
                [entry] if self.features.maps && entry.key == Id::STRING => Carrier::Natural,
                _ if object.is_map() && self.may_be_a_bare_list(shapes, id) => Carrier::Pairs,
                _ => Carrier::Entries,
            },
            _ => Carrier::Natural,
        }
    }

    /// The root must be an object, and pairs must not be where they could be taken for a real list.
    fn may_be_a_bare_list(&self, shapes: &Shapes, map: Id) -> bool {
        map != Id::ANY_MAP && map != shapes.target(shapes.root) && !self.contested.contains(&map)
    }
}

/// All that lies below a choice between containers. Until the choice is settled, which may be only at
/// the end of the value, any of them could stand in another's place.
fn contested(shapes: &Shapes, layout: &Layout) -> HashSet<Id> {
    let may_be_a_container = |&id: &Id| {
        matches!(
            shapes.kind(id),
            Kind::List(_) | Kind::Object(_) | Kind::Union(_) | Kind::Any
        )
    };
    let rivals = |id| {
        let mut choices = match &shapes[id].kind {
            Kind::Union(union) => union.branches.clone(),
            Kind::Object(object) => object.entries.iter().map(|entry| entry.value).collect(),
            _ => Vec::new(),
        };
        choices.retain(may_be_a_container);
        if choices.len() > 1 {
            choices
        } else {
            Vec::new()
        }
    };
    with_descendants(shapes, layout.reached().flat_map(rivals).collect(), |_| {
        true
    })
}

fn textual(shapes: &Shapes, layout: &Layout, features: &Features) -> HashSet<Id> {
    let needs_text = |&id: &Id| match &shapes[id].kind {
        _ if features.everything => false,
        Kind::Enum(choices) => choices
            .values
            .iter()
            .any(|value| value.is_array() || value.is_object()),
        Kind::Any => !features.recursion,
        _ => !features.recursion && layout.is_recursive(id),
    };
    with_descendants(
        shapes,
        layout.reached().filter(needs_text).collect(),
        |kind| matches!(kind, Kind::Union(_)),
    )
}

fn with_descendants(
    shapes: &Shapes,
    mut waiting: Vec<Id>,
    is_entered: fn(&Kind) -> bool,
) -> HashSet<Id> {
    let mut found = HashSet::new();
    while let Some(id) = waiting.pop().map(|id| shapes.target(id)) {
        if found.insert(id) && is_entered(&shapes[id].kind) {
            waiting.extend(shapes.children(id));
        }
    }
    found
}

fn wrapper(shapes: &Shapes) -> Option<&'static str> {
    let could_have_the_key = |kind: &Kind| match kind {
        Kind::Object(object) => !object.entries.is_empty() || object.field(VALUE).is_some(),
        _ => matches!(kind, Kind::Any),
    };
    match shapes.kind(shapes.root) {
        Kind::Object(_) => None,
        // The bare form is accepted too, so it must not look like the wrapped one.
        _ if shapes.can_be(shapes.root, could_have_the_key) => Some(ANSWER_VALUE),
        _ => Some(VALUE),
    }
}
