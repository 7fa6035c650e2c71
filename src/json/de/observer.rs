//! What is seen of a type while it is deserialized, from which it can be told whether it lost
//! anything.

use std::cell::{Cell, RefCell, RefMut};

use super::collisions::{self, SuspectKey};
use super::error::{ErrorCounts, Swallowed};
use crate::json::{Document, Node, Slice};

#[derive(Debug, Default)]
pub(crate) struct Observed {
    /// The errors that serde swallowed, each with the value inside which it did so.
    pub swallowed: Vec<(Node, Swallowed)>,
    /// The numbers that lost digits on their way into serde's buffer.
    pub rounded: Vec<Node>,
    /// Whether the type passed over any key.
    pub has_ignored_a_key: bool,
    /// Two keys of a map that its key type may well take for one.
    pub similar_keys: Option<[String; 2]>,
    /// The buffered maps whose keys would collide as decimals or dates.
    pub suspect_keys: Vec<SuspectKey>,
    /// The lists that have one UUID or IP address twice.
    pub lists_with_repeats: Vec<Node>,
    pub poisoned: Poisoned,
    /// The names, aliases included, of the struct that was given [`Node::Poison`].
    pub poisoned_struct: Option<&'static [&'static str]>,
}

impl Observed {
    pub fn count_swallowed(&self) -> ErrorCounts {
        let mut counts = ErrorCounts::default();
        for (_, errors) in &self.swallowed {
            counts += errors.counts;
        }
        counts
    }
}

/// What the member that was given [`Node::Poison`] was read as.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Poisoned {
    /// It was buffered, or never reached.
    #[default]
    Unseen,
    /// A struct's field of the type `Option<_>`, with no `deserialize_with`.
    OptionField,
    Other,
}

/// The document that is being deserialized, and what has been observed so far.
pub(super) struct Observer<'a> {
    pub document: &'a Document<'a>,
    /// Whether serde may have buffered a value. Until then it cannot have swallowed an error.
    may_swallow: Cell<bool>,
    observed: RefCell<Observed>,
}

impl<'a> Observer<'a> {
    pub fn new(document: &'a Document<'a>) -> Self {
        Self {
            document,
            may_swallow: Cell::new(false),
            observed: RefCell::default(),
        }
    }

    pub fn observed(&self) -> RefMut<'_, Observed> {
        self.observed.borrow_mut()
    }

    pub fn finish(self, root: Node) -> Observed {
        self.take_swallowed(root);
        self.observed.into_inner()
    }

    #[inline]
    pub fn note_buffering(&self) {
        self.may_swallow.set(true);
    }

    #[inline]
    pub fn note_buffered_keys(&self, object: Slice) {
        if let Some(suspect) = collisions::suspect_key(self.document, object) {
            self.observed().suspect_keys.push(suspect);
        }
    }

    #[inline]
    pub fn note_list(&self, items: Slice) {
        if collisions::repeats_an_identifier(self.document, items) {
            self.observed().lists_with_repeats.push(Node::List(items));
        }
    }

    /// Notes that a value was read with success, so any error on record was swallowed inside it.
    #[inline(always)]
    pub fn note_success(&self, node: Node) {
        if self.may_swallow.get() {
            self.take_swallowed(node);
        }
    }

    #[inline]
    fn take_swallowed(&self, node: Node) {
        if !Swallowed::is_empty() {
            let swallowed = Swallowed::replace(Swallowed::default());
            self.observed().swallowed.push((node, swallowed));
        }
    }

    #[cold]
    pub fn note_poison(&self, is_a_field: bool, value_type: &str) {
        self.observed().poisoned = if is_serdes_buffer(value_type) {
            Poisoned::Unseen
        } else if is_a_field && value_type.contains("::option::Option<") {
            Poisoned::OptionField
        } else {
            Poisoned::Other
        };
    }
}

/// Whether this is the type in which serde holds a value for `tag`, `untagged` and `flatten`.
///
/// It is private, so only its name tells. Were it renamed, more would be refused, and nothing lost.
pub(super) fn is_serdes_buffer(type_name: &str) -> bool {
    type_name.starts_with("serde") && type_name.contains("::Content")
}
