//! Keeps a model from setting a field that the schema does not show, through a flattened map.
//!
//! Beside `#[serde(flatten)] rest: Map<..>` the schema allows any key, even that of an alias or of
//! a `#[schemars(skip)]` field. To tell those from the map's own, the type is given each such key
//! twice: a map takes that, and a struct refuses it.

use std::collections::HashSet;

use super::context::Context;
use super::explain;
use super::visit::visit_all;
use crate::json::{Document, Node, Path};
use crate::schema::shape::{Kind, Probe, Shape};
use crate::schema::{Problems, wording};

/// Whether the shape may be that of a struct with a flattened map, and not of a map alone.
#[inline]
pub(super) fn may_be_a_struct(shape: &Shape) -> bool {
    // schemars gives a map at the root a title such as `Map_of_string`.
    let has_a_title = shape
        .title
        .as_ref()
        .is_some_and(|title| !title.starts_with("Map_"));
    !shape.kind.fields().is_empty() || shape.name.is_some() || has_a_title
}

pub(super) fn check(
    document: &Document<'_>,
    context: &Context<'_>,
    mut root: Node,
    probe: Probe,
) -> Result<(), Problems> {
    let objects = objects_with_entries(document, context, root);
    if objects.is_empty() {
        return Ok(());
    }
    let mut copy = document.clone();
    // Children go first, so that the copy of their parent has them.
    for (path, keys) in objects.iter().rev() {
        if let Some(Node::Object(members)) = copy.descendant(root, path.segments()) {
            let originals = copy.pairs(members);
            let repeats = originals.iter().filter(|[key, _]| keys.contains(key));
            let pairs: Vec<[Node; 2]> = originals.iter().chain(repeats).copied().collect();
            let doubled = Node::Object(copy.add_nodes(pairs.as_flattened()));
            copy.replace(&mut root, path, doubled);
        }
    }
    let (is_ok, observed) = probe(&copy, root);
    for (_, errors) in observed.swallowed.iter().rev() {
        // If the type took the value, a declared field was only met in a variant that it tried on
        // the way.
        if let Some(field) = errors.duplicate_field
            && (!is_ok || !context.shapes.declares(field))
        {
            let message = wording::sets_a_hidden_field(field);
            return Err(Problems::one(explain::problem(
                context,
                Path::default(),
                &message,
            )));
        }
    }
    Ok(())
}

/// The objects that may be structs, parents first, with their undeclared keys. Each key is listed
/// once for each shape, since the type treats it the same way every time.
fn objects_with_entries(
    document: &Document<'_>,
    context: &Context<'_>,
    root: Node,
) -> Vec<(Path, HashSet<Node>)> {
    let mut objects = Vec::new();
    let mut seen = HashSet::new();
    visit_all(document, context.shapes, root, &mut |visit| {
        let shape = &context.shapes[visit.leaf];
        if let (Kind::Object(object), Node::Object(members)) = (&shape.kind, visit.node)
            && may_be_a_struct(shape)
        {
            let mut keys = HashSet::new();
            for &[key, _] in document.pairs(members) {
                let name = document.string(key);
                if object.field(name).is_none() && seen.insert((visit.leaf, name)) {
                    keys.insert(key);
                }
            }
            if !keys.is_empty() {
                objects.push((document.path(visit.path), keys));
            }
        }
    });
    objects
}
