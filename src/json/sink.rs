//! What the reader hands a value to.

use super::RepairKind;
use super::chars::Container;

#[derive(Clone, Copy)]
pub(super) enum Scalar<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    /// Any number but a short plain integer, as it was written.
    Number(&'a str),
    String(&'a str),
}

/// Takes a value as it is read. `{"a": 1}` comes as `open`, `key`, `scalar` and `close`.
pub(super) trait Sink {
    fn open(&mut self, container: Container);
    fn close(&mut self);
    fn key(&mut self, key: &str);
    fn scalar(&mut self, scalar: Scalar<'_>);
    /// The text ran out inside a string value, of which this much is certain.
    fn unfinished_string(&mut self, _so_far: &str) {}
    /// The reader has mended a slip of syntax at the current place.
    fn repaired(&mut self, _kind: RepairKind) {}
    /// The open object has a comment.
    fn comment(&mut self) {}
}
