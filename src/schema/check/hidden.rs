//! Keeps a model from setting a field that the schema does not show, through a flattened map.
//!
//! Beside `#[serde(flatten)] rest: Map<..>` the schema allows any key, even that of an alias or of
//! a `#[schemars(skip)]` field. To tell those from the map's own, the type is given each such key
//! twice: a map takes that, and a struct refuses it.

use std::collections::HashSet;

use super::explain;
use super::matcher::{Matcher, Strictness};
use super::pipeline::Pipeline;
use crate::json::{Document, Node, Path};
use crate::schema::Problems;
use crate::schema::shape::{Kind, Probe, Shape};

/// Whether the shape may be that of a struct with a flattened map, and not of a map alone.
#[inline]
pub(super) fn may_be_a_struct(shape: &Shape) -> bool {
    let has_a_title = shape
        .title
        .as_ref()
        .is_some_and(|title| !title.starts_with("Map_"));
    !shape.kind.fields().is_empty() || shape.name.is_some() || has_a_title
}

pub(super) fn check(
    document: &Document<'_>,
    pipeline: &Pipeline<'_>,
    mut root: Node,
    probe: Probe,
) -> Result<(), Problems> {
    let objects = objects_with_entries(document, pipeline, root);
    if objects.is_empty() {
        return Ok(());
    }
    let mut copy = document.clone();
    // Children go first, so that the copy of their parent has them.
    for (path, keys) in objects.iter().rev() {
        if let Some(Node::Object(members)) = copy.descendant(root, path.segments()) {
            let mut pairs = copy.pairs(members).to_vec();
            pairs.extend(
                copy.pairs(members)
                    .iter()
                    .filter(|[key, _]| keys.contains(key)),
            );
            let doubled = Node::Object(copy.add_nodes(pairs.as_flattened()));
            copy.replace(&mut root, path, doubled);
        }
    }
    let (is_ok, observed) = probe(&copy, root);
    let mut fields = observed
        .swallowed
        .iter()
        .filter_map(|(_, errors)| errors.duplicate_field);
    // Another variant of an untagged enum may have been tried on the way, and declare that field.
    match fields.rfind(|field| !is_ok || !pipeline.shapes.declares(field)) {
        Some(field) => {
            let message = format!(
                "a key stands for the field {field:?}, which cannot be set that way; use only the listed keys"
            );
            Err(Problems::one(explain::problem(
                pipeline,
                Path::default(),
                &message,
            )))
        }
        None => Ok(()),
    }
}

/// The objects that may be structs, parents first, each with those of its undeclared keys that are new.
fn objects_with_entries(
    document: &Document<'_>,
    pipeline: &Pipeline<'_>,
    root: Node,
) -> Vec<(Path, HashSet<Node>)> {
    let mut objects = Vec::new();
    let mut seen = HashSet::new();
    let mut matcher = Matcher::new(pipeline.shapes, Strictness::Schema);
    matcher.visit(document, root, &mut |_, visit| {
        let shape = &pipeline.shapes[visit.leaf];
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
