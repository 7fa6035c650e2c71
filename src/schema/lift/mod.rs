//! Lifting: a value in the lowered form, put back into its natural form. [`Form`] shows both.
//!
//! The [`Lifter`] is the one place that decodes the lowered form. It works step by step, so a whole
//! reply and one that still arrives take the same code.

mod error;
mod expected;
mod frame;
mod lifter;
mod paths;
mod stream;

pub(super) use self::error::LiftError;
use self::lifter::Lifter;
pub(super) use self::paths::path_as_written;
pub(crate) use self::stream::LiftedSteps;
use super::lower::{Carrier, ENTRIES, Form, JSON_TEXT, NO_VALUE};
use crate::json::{Builder, Document, Node, Path, Walk};

/// How a whole value is lifted.
#[derive(Clone, Copy)]
pub(super) struct Lifting<'f> {
    pub form: &'f Form,
    /// Whether the form is known to have been sent. If not, a null may be meant as it stands.
    pub was_sent: bool,
    pub max_depth: usize,
}

/// A value in its natural form.
pub(super) struct Lifted {
    pub node: Node,
    /// A key that it has with two different values, as when two pairs have the same `key`.
    pub conflict: Option<Path>,
}

/// The error comes with its place in the written value.
pub(super) fn lift(
    document: &mut Document<'_>,
    written: Node,
    lifting: Lifting<'_>,
) -> Result<Lifted, (Path, LiftError)> {
    // Most replies need no more than their wrapper taken off, and so need not be copied.
    if let Some(node) = unwrap(document, written, lifting.form)
        && !may_need_lifting(document, node, lifting.form)
    {
        return Ok(Lifted {
            node,
            conflict: None,
        });
    }
    let mut lifter = Lifter::new(lifting.was_sent, lifting.max_depth);
    let mut builder = Builder::new(document);
    let mut walk = Walk::new(written);
    while let Some(step) = walk.next(builder.document) {
        if let Err(error) = lifter.push(step, lifting.form, &mut builder) {
            return Err((walk.path(builder.document), error));
        }
    }
    let built = builder.finish();
    Ok(Lifted {
        node: built.node,
        conflict: built.conflict,
    })
}

/// The value without its wrapper, or `None` if the form has a wrapper and the value has not.
fn unwrap(document: &Document<'_>, written: Node, form: &Form) -> Option<Node> {
    let Some(wrapper) = form.wrapper else {
        return Some(written);
    };
    let (key, value) = document.only_member(written)?;
    (key == wrapper).then_some(value)
}

/// Whether the value has anything that the [`Lifter`] may change. If in doubt, it has.
fn may_need_lifting(document: &Document<'_>, value: Node, form: &Form) -> bool {
    // Only the shapes can tell that a `[]` is a map, or a `{}` a tuple.
    if form.uses(Carrier::Pairs) || form.uses(Carrier::Items) {
        return true;
    }
    if !form.has_carriers && !form.drops_nulls {
        return false;
    }
    let mut waiting = vec![value];
    while let Some(node) = waiting.pop() {
        match node {
            Node::List(items) => waiting.extend(document.nodes(items)),
            Node::Object(members) => {
                for &[key, member] in document.pairs(members) {
                    let is_ours = [ENTRIES, JSON_TEXT, NO_VALUE]
                        .into_iter()
                        .any(|ours| document.is_named(key, ours));
                    if is_ours || (form.drops_nulls && member == Node::Null) {
                        return true;
                    }
                    waiting.push(member);
                }
            }
            _ => {}
        }
    }
    false
}
