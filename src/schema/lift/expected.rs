//! The shapes that one value of a reply may have.

use smallvec::SmallVec;

use crate::json::{Document, Node};
use crate::schema::check::{Matcher, Strictness};
use crate::schema::lower::{Absence, Carrier, Form, JSON_TEXT};
use crate::schema::shape::{Id, Kind, List, Object};

/// Lifting never decides between the branches of a union, so below one there may be several shapes.
/// With none, nothing is lifted.
#[derive(Clone, Default)]
pub(super) struct Expected {
    leaves: SmallVec<Id, 4>,
}

impl Expected {
    pub fn root(form: &Form) -> Self {
        Self::any_of([form.shapes.root], form)
    }

    fn any_of(shapes: impl IntoIterator<Item = Id>, form: &Form) -> Self {
        let mut leaves = SmallVec::new();
        for id in shapes {
            for leaf in form.shapes.leaves(id) {
                leaves.push(leaf);
                if matches!(form.shapes[leaf].kind, Kind::Any) {
                    leaves.extend([Id::ANY_LIST, Id::ANY_MAP]);
                }
            }
        }
        // Without this, a recursive union would double the leaves at each level.
        leaves.sort_unstable();
        leaves.dedup();
        Self { leaves }
    }

    pub fn member(&self, key: &str, form: &Form) -> Self {
        let members = self.objects(form).flat_map(|object| object.member(key));
        Self::any_of(members, form)
    }

    pub fn item(&self, position: usize, form: &Form) -> Self {
        Self::any_of(self.lists(form).map(|list| list.item(position)), form)
    }

    /// What to expect of the value that JSON text holds.
    ///
    /// It was asked for in its natural form, so nothing is lifted if it fits in that. A model that
    /// keeps to the lowered form of a recursive type inside the text is understood too.
    pub fn inside_text(&self, document: &Document<'_>, node: Node, form: &Form) -> Self {
        if self.leaves.contains(&Id::ANY) {
            return Self::default();
        }
        let mut matcher = Matcher::new(&form.shapes, Strictness::Schema);
        let mut leaves = self.leaves.iter();
        let is_natural = !document.source().contains(JSON_TEXT)
            && leaves.any(|&leaf| matcher.fits(document, node, leaf));
        if is_natural {
            Self::default()
        } else {
            self.clone()
        }
    }

    pub fn has_carrier(&self, carrier: Carrier, form: &Form) -> bool {
        let mut leaves = self.leaves.iter();
        leaves.any(|&leaf| form.carrier(leaf) == carrier)
    }

    pub fn may_be_text(&self, form: &Form) -> bool {
        self.leaves.iter().any(|&leaf| form.may_be_text(leaf))
    }

    pub fn may_be_an_object(&self, form: &Form) -> bool {
        self.objects(form).next().is_some()
    }

    /// Whether a null under this key means that the field is left out, in every shape that has it.
    pub fn drops_null(&self, key: &str, form: &Form) -> bool {
        let mut absences = self.absences(key, form).peekable();
        absences.peek().is_some() && absences.all(Absence::drops_null)
    }

    /// Whether `{"no_value": ..}` may stand under this key.
    pub fn may_have_marker(&self, key: &str, form: &Form) -> bool {
        self.absences(key, form).any(Absence::has_marker)
    }

    /// Whether a null at this position means that the tuple has ended, in every tuple that long.
    pub fn drops_null_item(&self, position: usize, form: &Form) -> bool {
        let tuples = self.lists(form).filter(|list| position < list.prefix.len());
        let mut tuples = tuples.peekable();
        tuples.peek().is_some()
            && tuples.all(|tuple| {
                position >= tuple.required && !form.shapes.allows_null(tuple.prefix[position])
            })
    }

    /// The fewest items that a tuple here can have.
    pub fn shortest_tuple(&self, form: &Form) -> usize {
        let tuples = self.lists(form).filter(|list| list.is_tuple());
        tuples.map(|tuple| tuple.required).min().unwrap_or(0)
    }

    /// Whether a tuple here has exactly this many items before its `more_items`.
    pub fn has_prefix_of(&self, length: usize, form: &Form) -> bool {
        self.lists(form).any(|list| list.prefix.len() == length)
    }

    fn absences(&self, key: &str, form: &Form) -> impl Iterator<Item = Absence> {
        let fields = self.objects(form).filter_map(|object| object.field(key));
        fields.map(|field| form.absence(field))
    }

    fn objects<'f>(&self, form: &'f Form) -> impl Iterator<Item = &'f Object> {
        let leaves = self.leaves.iter();
        leaves.filter_map(|&leaf| form.shapes[leaf].kind.as_object())
    }

    fn lists<'f>(&self, form: &'f Form) -> impl Iterator<Item = &'f List> {
        let leaves = self.leaves.iter();
        leaves.filter_map(|&leaf| form.shapes[leaf].kind.as_list())
    }
}
