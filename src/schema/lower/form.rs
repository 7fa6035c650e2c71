//! How each shape is written in one dialect. Lowering asks for this form, and lifting reads it.
//!
//! A value's *natural* form is the one that the user's schema describes. It differs from the
//! *lowered* form only where the dialect cannot describe it:
//!
//! | the dialect has no | natural | lowered |
//! |---|---|---|
//! | root but an object | `[1]` | `{"value": [1]}` |
//! | optional fields | `{}` | `{"a": null}` or `{"a": {"no_value": "absent"}}` |
//! | maps | `{"a": 1}` | `[{"key": "a", "value": 1}]`, bare or under `map_entries` |
//! | tuples | `[1, "b"]` | `{"item_1": 1, "item_2": "b"}` |
//! | recursion | `{"next": {}}` | `{"next": {"json_text": "{}"}}` |

use std::sync::Arc;

use super::Dialect;
use super::dialect::Features;
use super::keys::{ANSWER_VALUE, ENTRIES, JSON_TEXT, NO_VALUE, VALUE, is_item_key};
use crate::schema::shape::{Field, Id, Kind, NullField, PerShape, Shapes};

/// The container that a map or a tuple is written as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::schema) enum Carrier {
    Natural,
    /// A map as `[{"key": .., "value": ..}]`.
    Pairs,
    /// An object with its undeclared members as such pairs, under [`ENTRIES`].
    Entries,
    /// A tuple as `{"item_1": .., "item_2": ..}`.
    Items,
}

/// How a reply says that a field is left out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::schema) enum Absence {
    /// The field is required, or the dialect lets it be left out.
    Natural,
    /// With null, which stays, since the type takes it for the same: `Option<T>`.
    KeptNull,
    /// With null, which lifting drops: `#[serde(default)] u8`.
    DroppedNull,
    /// With a [`NO_VALUE`] marker, and null stays null: an optional `"type": ["string", "null"]`.
    Marked,
    /// With such a marker, and null needs one too: `Option<Option<T>>`. A bare null is dropped, so
    /// that a model which writes it out of habit erases nothing.
    MarkedLikeNull,
}

impl Absence {
    pub fn has_marker(self) -> bool {
        matches!(self, Self::Marked | Self::MarkedLikeNull)
    }

    pub fn drops_null(self) -> bool {
        matches!(self, Self::DroppedNull | Self::MarkedLikeNull)
    }
}

pub(in crate::schema) struct Form {
    pub shapes: Arc<Shapes>,
    pub dialect: Dialect,
    pub features: &'static Features,
    /// The key of the object around a root that is not one itself.
    pub wrapper: Option<&'static str>,
    /// Whether anything below the root can differ from its natural form by more than a null.
    pub has_carriers: bool,
    /// Whether a null stands for an absent field anywhere.
    pub drops_nulls: bool,
    carriers: PerShape<Carrier>,
    /// Each carrier that some shape has, other than the natural one.
    used_carriers: Vec<Carrier>,
    /// The shapes that may come as `{"json_text": ".."}`.
    may_be_text: PerShape<bool>,
}

impl Form {
    /// It is the plain form where a field of the user's could be taken for a key of the dialect's.
    pub fn new(shapes: &Arc<Shapes>, dialect: Dialect) -> Self {
        let features = dialect.features();
        let is_ambiguous = ambiguous_shapes(shapes);
        let carriers = shapes
            .ids()
            .map(|id| carrier(shapes, id, features, is_ambiguous[id]));
        let mut form = Self {
            shapes: shapes.clone(),
            dialect,
            features,
            wrapper: wrapper(shapes),
            has_carriers: false,
            drops_nulls: false,
            carriers: carriers.collect(),
            used_carriers: Vec::new(),
            may_be_text: textual_shapes(shapes, features),
        };
        for id in shapes.graph().reached() {
            form.note_differences(id);
        }
        if form.has_a_clashing_field(&is_ambiguous) {
            return Self::new(shapes, Dialect::Plain);
        }
        form
    }

    /// Notes the ways in which a value of this shape can differ from its natural form.
    fn note_differences(&mut self, id: Id) {
        let kind = &self.shapes[id].kind;
        let carrier = match kind {
            Kind::Any => self.carrier(Id::ANY_MAP),
            _ => self.carrier(id),
        };
        if carrier != Carrier::Natural && !self.uses(carrier) {
            self.used_carriers.push(carrier);
        }
        self.has_carriers |= carrier != Carrier::Natural || self.may_be_text(id);
        for field in kind.fields() {
            let absence = self.absence(field);
            self.has_carriers |= absence.has_marker();
            self.drops_nulls |= absence.drops_null();
        }
    }

    /// Whether a field is named like one of our keys, in a place where that key may come.
    fn has_a_clashing_field(&self, is_ambiguous: &PerShape<bool>) -> bool {
        let graph = self.shapes.graph();
        let uses_text = graph.reached().any(|id| self.may_be_text(id));
        graph.reached().any(|id| {
            let fields = self.shapes[id].kind.fields();
            let is_ambiguous = is_ambiguous[id];
            fields.iter().any(|field| match field.name.as_str() {
                ENTRIES => {
                    self.carrier(id) == Carrier::Entries
                        || (is_ambiguous && self.uses(Carrier::Entries))
                }
                JSON_TEXT => self.may_be_text(id) || (is_ambiguous && uses_text),
                // A marker has no other key.
                NO_VALUE => !self.features.optional_fields && fields.len() == 1,
                name => is_item_key(name) && is_ambiguous && self.uses(Carrier::Items),
            })
        })
    }

    /// Whether any value can differ from its natural form.
    pub fn differs(&self) -> bool {
        self.wrapper.is_some() || self.has_carriers || self.drops_nulls
    }

    #[inline]
    pub fn carrier(&self, id: Id) -> Carrier {
        self.carriers[id]
    }

    /// Whether any shape has this carrier.
    pub fn uses(&self, carrier: Carrier) -> bool {
        self.used_carriers.contains(&carrier)
    }

    pub fn absence(&self, field: &Field) -> Absence {
        if field.is_required || self.features.optional_fields {
            return Absence::Natural;
        }
        if !self.shapes.allows_null(field.shape) {
            return Absence::DroppedNull;
        }
        match field.null {
            NullField::SameAsAbsent => Absence::KeptNull,
            NullField::Unknown => Absence::DroppedNull,
            NullField::Distinct if self.shapes.is_typed => Absence::MarkedLikeNull,
            NullField::Distinct => Absence::Marked,
        }
    }

    /// Whether a value of this shape may come as JSON text, in some place or other.
    pub fn may_be_text(&self, id: Id) -> bool {
        self.may_be_text[id]
    }

    /// Whether this use of a recursive shape is JSON text, as the dialect has no recursion.
    pub fn is_text_in(&self, parent: Id, child: Id) -> bool {
        !self.features.recursion && self.shapes.graph().closes_a_cycle(parent, child)
    }
}

fn carrier(shapes: &Shapes, id: Id, features: &Features, is_ambiguous: bool) -> Carrier {
    if features.everything {
        return Carrier::Natural;
    }
    let object = match &shapes[id].kind {
        Kind::Object(object) if !object.entries.is_empty() => object,
        Kind::List(list) if list.is_tuple() && !features.tuples => return Carrier::Items,
        _ => return Carrier::Natural,
    };
    // A dialect's maps cannot restrict their keys.
    let takes_any_key = matches!(object.entries[..], [entry] if entry.key == Id::STRING);
    if features.maps && takes_any_key {
        return Carrier::Natural;
    }
    // The root must be an object, and bare pairs must not stand where a real list could.
    let is_root = id == shapes.target(shapes.root);
    let may_be_a_list = is_ambiguous || id == Id::ANY_MAP;
    if object.is_map() && !is_root && !may_be_a_list {
        Carrier::Pairs
    } else {
        Carrier::Entries
    }
}

/// The shapes at or below a choice between containers.
///
/// In a union of `{"of": Vec<u8>}` and `{"of": BTreeMap<String, u8>}`, a list under `of` could be
/// either. Which branch is meant may show only at the end of the value.
fn ambiguous_shapes(shapes: &Shapes) -> PerShape<bool> {
    let mut waiting = Vec::new();
    for id in shapes.graph().reached() {
        let mut choices = match &shapes[id].kind {
            Kind::Union(union) => union.branches.clone(),
            Kind::Object(object) => object.entries.iter().map(|entry| entry.value).collect(),
            _ => continue,
        };
        choices.retain(|&choice| {
            let kind = shapes.kind(choice);
            matches!(
                kind,
                Kind::List(_) | Kind::Object(_) | Kind::Union(_) | Kind::Any
            )
        });
        if choices.len() > 1 {
            waiting.extend(choices);
        }
    }
    let mut is_ambiguous = shapes.per_shape(false);
    while let Some(id) = waiting.pop() {
        let id = shapes.target(id);
        if !is_ambiguous[id] {
            is_ambiguous[id] = true;
            waiting.extend(shapes.children(id));
        }
    }
    is_ambiguous
}

/// The shapes that the dialect can ask for only as JSON text, and the branches of those.
fn textual_shapes(shapes: &Shapes, features: &Features) -> PerShape<bool> {
    let mut is_textual = shapes.per_shape(false);
    if features.everything {
        return is_textual;
    }
    let graph = shapes.graph();
    let mut waiting: Vec<Id> = graph.reached().collect();
    waiting.retain(|&id| match &shapes[id].kind {
        Kind::Enum(choices) => choices.values.iter().any(super::is_container),
        // To describe any value takes recursion.
        Kind::Any => !features.recursion,
        _ => !features.recursion && graph.is_recursive(id),
    });
    while let Some(id) = waiting.pop() {
        if !is_textual[id] && matches!(shapes[id].kind, Kind::Union(_)) {
            waiting.extend(shapes.children(id));
        }
        is_textual[id] = true;
    }
    is_textual
}

fn wrapper(shapes: &Shapes) -> Option<&'static str> {
    if matches!(shapes.kind(shapes.root), Kind::Object(_)) {
        return None;
    }
    // An answer without the wrapper is accepted too, so it must not look like one with it.
    let may_have_the_key = shapes.can_be(shapes.root, |kind| match kind {
        Kind::Object(object) => !object.entries.is_empty() || object.field(VALUE).is_some(),
        Kind::Any => true,
        _ => false,
    });
    Some(if may_have_the_key {
        ANSWER_VALUE
    } else {
        VALUE
    })
}
