//! How each shape travels in one dialect. Lowering writes this form and lifting reads it.

use std::collections::HashSet;

use super::Dialect;
use super::dialect::Features;
use crate::schema::shape::{Id, Kind, Layout, Shapes};

// These keys are ones that no natural value is likely to have, so a reply shows which form it is in.
pub(in crate::schema) const ENTRIES: &str = "map_entries";
pub(in crate::schema) const JSON_TEXT: &str = "json_text";
pub(in crate::schema) const MORE_ITEMS: &str = "more_items";
pub(in crate::schema) const KEY: &str = "key";
pub(in crate::schema) const VALUE: &str = "value";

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

pub(in crate::schema) struct Form {
    pub dialect: Dialect,
    pub features: &'static Features,
    /// The key of the object around a root that is not one itself.
    pub wrapper: Option<&'static str>,
    /// Whether some values travel as `{"json_text": ".."}`, for want of any other way.
    pub has_json_text: bool,
    /// Whether anything below the root differs from its natural form, nulls aside.
    pub has_carriers: bool,
    /// The maps that a bare list of pairs would not do for: the root, and those in a union with a list.
    boxed: HashSet<Id>,
}

impl Form {
    pub fn new(shapes: &Shapes, dialect: Dialect) -> Self {
        let (features, layout) = (dialect.features(), Layout::new(shapes, 0));
        let mut boxed = HashSet::from([Id::ANY_MAP, shapes.target(shapes.root)]);
        for id in layout.reached().filter(|&id| matches!(shapes[id].kind, Kind::Union(_))) {
            if shapes.can_be(id, |kind| matches!(kind, Kind::List(_) | Kind::Any)) {
                boxed.extend(shapes.leaves(id));
            }
        }
        let has_json_text = layout.reached().any(|id| match &shapes[id].kind {
            Kind::Enum(choices) => {
                !features.everything
                    && choices.values.iter().any(|value| value.is_array() || value.is_object())
            }
            kind => !features.recursion && (layout.is_recursive(id) || matches!(kind, Kind::Any)),
        });
        let mut form =
            Self { dialect, features, wrapper: wrapper(shapes), has_json_text, has_carriers: false, boxed };
        form.has_carriers = has_json_text
            || layout.reached().any(|id| {
                let id = if matches!(shapes[id].kind, Kind::Any) { Id::ANY_MAP } else { id };
                form.carrier(shapes, id) != Carrier::Natural
            });
        form
    }

    #[inline]
    pub fn carrier(&self, shapes: &Shapes, id: Id) -> Carrier {
        match &shapes[id].kind {
            _ if self.features.everything => Carrier::Natural,
            Kind::List(list) if !list.prefix.is_empty() && !self.features.tuples => Carrier::Items,
            Kind::Object(object) => match object.entries[..] {
                [] => Carrier::Natural,
                [entry] if self.features.maps && entry.key == Id::STRING => Carrier::Natural,
                _ if object.is_map() && !self.boxed.contains(&id) => Carrier::Pairs,
                _ => Carrier::Entries,
            },
            _ => Carrier::Natural,
        }
    }
}

fn wrapper(shapes: &Shapes) -> Option<&'static str> {
    let could_have_the_key = |kind: &Kind| match kind {
        Kind::Object(object) => !object.entries.is_empty() || object.field(VALUE).is_some(),
        _ => matches!(kind, Kind::Any),
    };
    match shapes.kind(shapes.root) {
        Kind::Object(_) => None,
        // The bare form is accepted too, so it must not look like the wrapped one.
        _ if shapes.can_be(shapes.root, could_have_the_key) => Some("answer_value"),
        _ => Some(VALUE),
    }
}
