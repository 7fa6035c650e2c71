//! Text to JSON: finding it in a reply and reading it tolerantly, whole or chunk by chunk.
//!
//! One `Reader` does all the reading. A `Finder` walks the prose around it, and each value goes to
//! a `Sink`: a flat `Document` for a whole reply, or a growing `Value` for one that still arrives.

mod bare;
mod build;
mod candidates;
mod de;
mod document;
mod exact;
mod families;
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
pub(crate) mod round_trip;
mod step;
mod string;
mod tree;

pub(crate) use bare::bare;
pub(crate) use build::Builder;
pub(crate) use candidates::{Broken, Candidate, Found};
pub(crate) use de::{Observed, Poisoned, Refusal, RefusalKind, Swallowed};
pub(crate) use document::{Document, Node, PathStep, Span};
pub(crate) use exact::{ExactJson, JsonWriter};
pub(crate) use families::{CALL_TAGS, called_tools, has_argument_elements, has_call_markup};
pub(crate) use fault::clip;
pub(crate) use mark::{Container, is_space};
pub use partial::{PartialParser, parse_partial};
pub use path::{Path, Segment};
pub(crate) use preview::{Preview, Roots};
pub(crate) use prose::{Place, enclosing_tags, is_only_markup};
pub(crate) use reasoning::PastReasoning;
pub use repair::{Repair, RepairKind};
pub(crate) use step::{Grow, Step, Walk};
pub use tree::Change;
pub(crate) use tree::Tree;

/// The deepest nesting that is read unless the user says otherwise. It is serde_json's too.
pub(crate) const DEFAULT_MAX_DEPTH: usize = 128;
