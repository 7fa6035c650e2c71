//! A document that is read in parts: splitting it, and merging the parts' answers.
//!
//! | step | modules |
//! |---|---|
//! | Cut the text into parts that overlap | [`split`], [`overlap`] |
//! | Find where it may be cut | [`outline`], [`breaks`], [`wrapped`], [`table`] |
//! | Say which part is read next | [`schedule`] |
//! | Before merging, have an unclear overlap or cut read again | [`doubt`], [`chance`], [`seam`], [`mend`] |
//! | Merge each answer, in the document's order | [`merged`], [`merge`], [`pair`] |
//! | Have the model choose where parts disagree | [`settle`] |
//! | Write what no part had, and correct the whole | [`complete`], [`prompts`] |

mod breaks;
mod chance;
mod complete;
mod doubt;
mod excerpt;
mod final_items;
mod mend;
mod merge;
mod merged;
mod outline;
mod overlap;
mod pair;
mod prompts;
mod schedule;
mod seam;
mod settle;
mod split;
mod table;
mod wrapped;

pub(crate) use self::final_items::FinalItems;
pub(crate) use self::merged::{Addition, Merged};
pub(crate) use self::overlap::can_overlap;
pub(crate) use self::prompts::{correction, prompt};
pub(crate) use self::schedule::Schedule;
pub(crate) use self::settle::Settlement;
pub(crate) use self::split::{Part, Purpose};
