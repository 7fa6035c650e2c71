//! All the shapes that one value can have. Until a union is settled, there are several.

use crate::json::{Document, Node};
use crate::schema::check::{Matcher, Strictness};
use crate::schema::lower::{Absence, Carrier, Form, JSON_TEXT};
use crate::schema::shape::{Id, Kind, List};

#[derive(Clone, Default)]
pub(super) struct Expected(Vec<Id>);

impl Expected {
    pub fn root(form: &Form) -> Self {
        Self::any_of([form.shapes.root], form)
    }

    fn any_of(shapes: impl IntoIterator<Item = Id>, form: &Form) -> Self {
        let mut leaves = Vec::new();
        for leaf in shapes.into_iter().flat_map(|id| form.shapes.leaves(id)) {
            leaves.push(leaf);
            if matches!(form.shapes[leaf].kind, Kind::Any) {
                leaves.extend([Id::ANY_LIST, Id::ANY_MAP]);
            }
        }
        leaves.sort_unstable();
        leaves.dedup();
        Self(leaves)
    }

    pub fn member(&self, key: &str, form: &Form) -> Self {
        let objects = self
            .0
            .iter()
            .filter_map(|&leaf| form.shapes[leaf].kind.as_object());
        Self::any_of(objects.flat_map(|object| object.member(key)), form)
    }

    pub fn item(&self, position: usize, form: &Form) -> Self {
        Self::any_of(self.lists(form).map(|list| list.item(position)), form)
    }

    /// What to expect of the value that JSON text holds.
    ///
    /// It was asked for in its natural form, so nothing is lifted if it fits in that. A model that
    /// keeps to the lowered form of a recursive type inside the text is understood too.
    pub fn inside_text(&self, document: &Document<'_>, node: Node, form: &Form) -> Self {
        let mut matcher = Matcher::new(&form.shapes, Strictness::Schema);
        let is_natural = self.0.contains(&Id::ANY)
            || (!document.source().contains(JSON_TEXT)
                && self
                    .0
                    .iter()
                    .any(|&leaf| matcher.fits(document, node, leaf)));
        if is_natural {
            Self::default()
        } else {
            self.clone()
        }
    }

    pub fn has_carrier(&self, carrier: Carrier, form: &Form) -> bool {
        self.0.iter().any(|&leaf| form.carrier(leaf) == carrier)
    }

    pub fn may_be_text(&self, form: &Form) -> bool {
        form.may_be_text(self.0.iter().copied())
    }

    pub fn may_be_an_object(&self, form: &Form) -> bool {
        self.0
            .iter()
            .any(|&leaf| form.shapes[leaf].kind.as_object().is_some())
    }

    /// Whether a null under this key means that the field is left out, whichever the shape is.
    pub fn drops_null(&self, key: &str, form: &Form) -> bool {
        let mut absences = self.absences(key, form).peekable();
        absences.peek().is_some()
            && absences
                .all(|absence| matches!(absence, Absence::DroppedNull | Absence::MarkedLikeNull))
    }

    pub fn may_have_marker(&self, key: &str, form: &Form) -> bool {
        self.absences(key, form)
            .any(|absence| matches!(absence, Absence::Marked | Absence::MarkedLikeNull))
    }

    /// Whether a null at this position of a tuple means that the tuple has ended.
    pub fn drops_null_item(&self, position: usize, form: &Form) -> bool {
        let mut tuples = self
            .lists(form)
            .filter(|list| position < list.prefix.len())
            .peekable();
        tuples.peek().is_some()
            && tuples.all(|tuple| {
                position >= tuple.required && !form.shapes.allows_null(tuple.prefix[position])
            })
    }

    /// The fewest items that a tuple here can have.
    pub fn shortest_tuple(&self, form: &Form) -> usize {
        let tuples = self.lists(form).filter(|list| !list.prefix.is_empty());
        tuples.map(|tuple| tuple.required).min().unwrap_or(0)
    }

    /// Whether a tuple here has exactly this many items before its further ones.
    pub fn has_prefix_of(&self, length: usize, form: &Form) -> bool {
        self.lists(form).any(|list| list.prefix.len() == length)
    }

    fn absences(&self, key: &str, form: &Form) -> impl Iterator<Item = Absence> {
        let objects = self
            .0
            .iter()
            .filter_map(|&leaf| form.shapes[leaf].kind.as_object());
        objects.filter_map(move |object| Some(form.absence(object.field(key)?)))
    }

    fn lists<'f>(&self, form: &'f Form) -> impl Iterator<Item = &'f List> {
        self.0
            .iter()
            .filter_map(|&leaf| match &form.shapes[leaf].kind {
                Kind::List(list) => Some(list),
                _ => None,
            })
    }
}
