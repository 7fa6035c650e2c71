//! Text to JSON: finding it in a reply and reading it tolerantly, whole or chunk by chunk.
//!
//! | layer | modules | job |
//! |---|---|---|
//! | reading | `reader`, `string`, `quote`, `escape`, `number` | one value, handed to a `Sink` piece by piece |
//! | finding | `find`, `prose`, `fence`, `reasoning`, `families` | where values begin in the text around them |
//! | a whole reply | `candidates`, `build`, `document` | all of its values, in one [`Document`] |
//! | a reply that still arrives | `preview`, `step`, `tree` | one value that grows |
//! | a user's type | `de` | serde, straight from a [`Document`] |

mod bare;
mod build;
mod candidates;
mod change;
mod chars;
mod clip;
mod de;
mod document;
mod error;
mod escape;
mod exact;
mod families;
mod fence;
mod find;
mod input;
pub(crate) mod number;
mod partial;
mod path;
pub(crate) mod pointer;
mod preview;
mod prose;
mod quote;
mod reader;
mod reasoning;
mod repair;
mod repeated;
pub(crate) mod round_trip;
mod sink;
mod step;
mod string;
mod tree;
pub(crate) mod wording;

pub(crate) use bare::bare_value;
pub(crate) use build::Builder;
pub(crate) use candidates::{Broken, Candidate, Found};
pub use change::Change;
pub(crate) use chars::{Container, is_space};
pub(crate) use clip::clip;
pub(crate) use de::{ErrorCounts, Observed, Poisoned, SerdeError, SerdeErrorKind, Swallowed};
pub(crate) use document::{Document, Node, PathStep, Slice};
pub(crate) use exact::{ExactJson, JsonWriter};
pub(crate) use families::{
    CALL_TAGS, called_tools, ends_with_a_call_tag, has_argument_elements, has_call_markup,
};
pub(crate) use fence::{has_fence, unfenced};
pub use partial::{PartialParser, parse_partial};
pub use path::{Path, Segment};
pub(crate) use preview::{Preview, Roots};
pub(crate) use prose::{Place, enclosing_tags, is_only_markup};
pub(crate) use reasoning::PastReasoning;
pub use repair::{Repair, RepairKind};
pub(crate) use repeated::repeated_keys;
pub(crate) use step::{Grow, Step, Walk};
pub(crate) use tree::Tree;

/// The deepest nesting that is read unless the user says otherwise. It is serde_json's too.
pub(crate) const DEFAULT_MAX_DEPTH: usize = 128;
