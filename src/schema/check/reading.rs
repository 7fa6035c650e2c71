//! The value that the passes hand to one another.

use crate::json::{Node, Repair};

/// A value of the reply in the user's shape, with every repair made that is certain.
pub(super) struct Reading {
    pub node: Node,
    pub repairs: Vec<Repair>,
    /// The value as the model wrote it, if that was in the lowered form.
    pub lowered: Option<Node>,
    /// Whether coercion was skipped because the schema passes it. That stands only if the type
    /// then takes all of it.
    pub is_uncoerced: bool,
    /// Whether it has something that a schema passes and a type may lose, such as an undeclared
    /// key, a comment, or a value that fits several branches of a union. If not, the slower checks
    /// are skipped.
    pub may_lose_data: bool,
}
