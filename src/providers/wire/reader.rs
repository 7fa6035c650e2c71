//! What each API's reader of replies does.

use super::not_a_reply::NotAReply;
use super::reply_builder::ReplyBuilder;

/// Reads one reply of one API into a [`ReplyBuilder`].
pub trait ReplyReader: Send {
    /// Reads a body that holds the whole reply.
    fn whole(&mut self, json: &str, builder: &mut ReplyBuilder) -> Result<(), NotAReply>;

    /// Reads the data of one server-sent event.
    fn event(&mut self, data: &str, builder: &mut ReplyBuilder) -> Result<Flow, NotAReply>;

    /// Adds what could not be added until the reply was over.
    fn end(&mut self, _draft: &mut ReplyBuilder) {}
}

/// Whether more of a reply is to come.
pub enum Flow {
    More,
    End,
    /// The event is of no shape that the API has. It may be an error, as `{"message": "Died."}` is.
    Unknown,
}
