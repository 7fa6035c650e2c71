//! Each feature, through the interface that users call, at a usual size and at ten times that.
//!
//! The model is in this process and answers at once, so nearly all of the time is formwork's.

pub mod chunked;
pub mod escalation;
pub mod evidence;
pub mod examples;
mod instant;
pub mod job;
mod orders;
pub mod pause;
mod prose;
pub mod recording;
pub mod salvage;
mod scaling;
pub mod subprocess;
pub mod update;
