//! Keeps a map of decimals or dates from merging two keys, inside a tagged or flattened type.
//!
//! serde reads such a map from a buffer of its own, where the type of the keys cannot be seen.
//! `{"1.1": .., "1.10": ..}` is right for `String` keys, and loses a value for `Decimal` keys. So
//! the type is given a word in place of one such key: text takes that, and a decimal or a date does
//! not.

use super::context::Context;
use crate::json::{Document, Node, Observed, Path};
use crate::schema::shape::Probe;
use crate::schema::{Problem, Problems, wording};

pub(super) fn check(
    document: &Document<'_>,
    context: &Context<'_>,
    root: Node,
    observed: &Observed,
    probe: Probe,
) -> Result<(), Problems> {
    let mut suspects: Vec<_> = observed.suspect_keys.iter().collect();
    // A struct may have the fields `9:00` and `10:00`.
    suspects.retain(|suspect| {
        let [key, _] = document.pairs(suspect.object)[suspect.position];
        !context.shapes.declares(document.string(key))
    });
    let Some(first) = suspects.first() else {
        return Ok(());
    };
    let mut copy = document.clone();
    for suspect in &suspects {
        copy.rename_key(suspect.object, suspect.position, "word");
    }
    let (is_ok, after) = probe(&copy, root);
    if is_ok && after.count_swallowed().total == observed.count_swallowed().total {
        return Ok(());
    }
    Err(Problems::one(Problem::new(
        Path::default(),
        &first.message,
        wording::SIMILAR_KEYS,
    )))
}
