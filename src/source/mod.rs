//! A document: locating values in it, splitting it, and merging the answers of its parts.
//!
//! All of it sits on top of the checking pipeline. A [`Question`] may ask for another schema than
//! the user's, and an [`Extraction`] turns the checked reply back:
//!
//! ```text
//! reply ▶ asked schema ▶ locate ▶ unwrap citations ▶ apply changes, or merge ▶ user's schema ▶ T
//!                                                         ▲─── salvage leaves out ───┘
//! ```

#[cfg(feature = "chunking")]
pub(crate) mod chunk;
mod contested;
mod cursor;
mod evidence;
mod extraction;
mod form;
mod ground;
mod locate;
mod mark;
mod node;
mod number;
mod partial;
mod question;
mod salvage;
mod update;
mod wording;

pub use evidence::Evidence;
pub(crate) use extraction::{Extracted, Extraction, Goal, OnProblem};
pub(crate) use locate::Source;
pub use mark::{cited, quoted};
pub(crate) use node::Node;
pub(crate) use partial::WithoutQuotes;
pub(crate) use question::{Question, mistake_in_marks, with_citations};
pub use update::{Edit, EditKind};
