//! Tests whether `T` holds a value, by reading `T` again with something else in the value's place.
//!
//! Most often that is [`Node::Poison`], which no type takes. If `T` then fails, it held the value.
//! If it succeeds, the errors that serde swallowed tell whether something broke that was whole.

use std::collections::HashSet;

use crate::json::{Document, ErrorCounts, Node, Observed, Path};
use crate::schema::Problems;
use crate::schema::shape::{Id, Probe};

/// So many tests are allowed however large the answer is.
const BASE_TESTS: usize = 64;
/// Each test reads the whole answer again. Further tests may read this many nodes together.
const NODE_BUDGET: usize = 20_000_000;

/// A value that `T` may not hold.
pub(super) struct Suspect {
    pub path: Path,
    pub risk: Risk,
    pub if_lost: Problems,
}

pub(super) enum Risk {
    /// serde may have read its object as a variant that has no place for it.
    OtherVariant,
    /// It may belong to a flattened `Option` that came out as `None`.
    FlattenedOption { object: Id, key: String },
    /// It has more digits than `rust_decimal` holds, and may be meant for that type.
    Rounded,
}

/// How reading `T` goes once one value has been replaced.
enum Trial {
    /// It succeeds, and serde swallows these errors on the way.
    Succeeds(ErrorCounts),
    Fails,
    /// The budget is used up. What cannot be tested counts as lost.
    Untested,
}

pub(super) struct Tester<'t, 'a> {
    document: &'t mut Document<'a>,
    root: Node,
    /// Reads a node as `T`.
    probe: Probe,
    /// The errors that were swallowed with the real values.
    before: ErrorCounts,
    tests_left: usize,
    /// The fields whose poison made `T` fail. They are in no flattened `Option`, since that would
    /// have become `None`, and so they need no second test.
    own_fields: HashSet<(Id, String)>,
}

impl<'t, 'a> Tester<'t, 'a> {
    pub fn new(
        document: &'t mut Document<'a>,
        root: Node,
        probe: Probe,
        observed: &Observed,
    ) -> Self {
        Self {
            tests_left: BASE_TESTS + NODE_BUDGET / (document.node_count() + 1),
            document,
            root,
            probe,
            before: observed.count_swallowed(),
            own_fields: HashSet::new(),
        }
    }

    pub fn is_held(&mut self, suspect: &Suspect) -> bool {
        match &suspect.risk {
            Risk::OtherVariant => self.is_held_by_its_variant(&suspect.path),
            Risk::FlattenedOption { object, key } => {
                self.is_held_by_its_struct(&suspect.path, (*object, key.clone()))
            }
            Risk::Rounded => self.is_a_big_decimal(&suspect.path),
        }
    }

    /// One more error means that the poison broke the variant which serde had taken.
    fn is_held_by_its_variant(&mut self, path: &Path) -> bool {
        match self.read_with(path, Node::Poison) {
            // A field that is an untagged enum itself adds errors in any variant that reads it,
            // also in one that failed anyway.
            Trial::Succeeds(after) => {
                after.total > self.before.total && after.no_variant == self.before.no_variant
            }
            Trial::Fails => true,
            Trial::Untested => false,
        }
    }

    /// Other errors than before mean that the poison turned a `Some` into `None`.
    fn is_held_by_its_struct(&mut self, path: &Path, field: (Id, String)) -> bool {
        if self.own_fields.contains(&field) {
            return true;
        }
        match self.read_with(path, Node::Poison) {
            // An `Address` that lacked its city was `None` already. Now it fails earlier, at the
            // poisoned zip, and so the error for the city is gone.
            Trial::Succeeds(after) => {
                let has_the_old_errors = after.missing_field >= self.before.missing_field
                    && after.content >= self.before.content;
                after != self.before && has_the_old_errors
            }
            Trial::Fails => {
                self.own_fields.insert(field);
                true
            }
            Trial::Untested => false,
        }
    }

    /// `BigDecimal` takes `1e40`, and keeps all digits. `Decimal` does neither.
    fn is_a_big_decimal(&mut self, path: &Path) -> bool {
        let huge = Node::String(self.document.add_text("1e40"));
        match self.read_with(path, huge) {
            Trial::Succeeds(after) => after.total == self.before.total,
            Trial::Fails | Trial::Untested => false,
        }
    }

    fn read_with(&mut self, path: &Path, replacement: Node) -> Trial {
        if self.tests_left == 0 {
            return Trial::Untested;
        }
        self.tests_left -= 1;
        let Some(original) = self.document.replace(&mut self.root, path, replacement) else {
            return Trial::Untested;
        };
        let (is_ok, observed) = (self.probe)(self.document, self.root);
        self.document.replace(&mut self.root, path, original);
        if is_ok {
            Trial::Succeeds(observed.count_swallowed())
        } else {
            Trial::Fails
        }
    }
}
