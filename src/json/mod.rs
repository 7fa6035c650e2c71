//! Text to JSON: finding it in a reply and reading it tolerantly, whole or chunk by chunk.
//!
//! One `Reader` does all the reading. A `Finder` walks the prose around it, and each value goes to
//! a `Sink`: a flat `Document` for a whole reply, or a growing `Value` for one that still arrives.

mod bare;
mod build;
mod candidates;
mod de;
mod document;
mod fault;
mod find;
mod mark;
pub(crate) mod number;
mod partial;
mod path;
mod preview;
mod prose;
mod quote;
mod reader;
mod reasoning;
mod repair;
mod string;
mod tree;

pub(crate) use bare::bare;
pub(crate) use candidates::{Broken, Candidate, Found};
pub(crate) use de::Refusal;
pub(crate) use document::{Cursor, Document, Node, Span};
pub(crate) use fault::clip;
pub(crate) use mark::{Container, is_space};
pub use partial::{PartialParser, parse_partial};
pub use path::{Path, Segment};
pub(crate) use preview::{Grow, Preview, Roots, Step};
pub(crate) use prose::{hints_at_more, tool_named_by};
pub(crate) use reasoning::PastReasoning;
pub use repair::{Repair, RepairKind};
pub use tree::Change;
pub(crate) use tree::Tree;

/// The deepest nesting that is read unless the user says otherwise. It is serde_json's too.
pub(crate) const DEFAULT_MAX_DEPTH: usize = 128;
