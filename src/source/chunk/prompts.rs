//! The prompts that ask for a part, and for a merged value to be corrected.

use super::excerpt::Excerpt;
use super::pair;
use crate::json::Path;
use crate::schema::{Compiled, Problems};
use crate::source::locate::Source;
use crate::source::node::Node;
use crate::source::{update, wording};

/// A value that takes up more of the document than this is not shown with its passage.
const LONGEST_VALUE: usize = 400;
/// How many bytes are shown on each side of a value.
const CONTEXT: usize = 80;

/// Longer instructions are not repeated, since each part would pay for them twice.
const LONGEST_REMINDER: usize = 300;

/// A part's text, and then the task again. A small model that has read 2,000 bytes of a novel
/// since it was told what to find misses about half of it.
pub(crate) fn prompt(excerpt: &Excerpt, instructions: Option<&str>) -> String {
    match instructions {
        Some(task) if task.len() <= LONGEST_REMINDER => wording::with_reminder(&excerpt.text, task),
        _ => excerpt.text.clone(),
    }
}

/// The prompt for a correction, which has passages in place of the document.
pub(crate) fn correction(
    merged: &Node,
    problems: &Problems,
    schema: &Compiled,
    source: &Source,
    most_bytes: usize,
) -> String {
    let paths: Vec<&Path> = problems.iter().map(|problem| &problem.path).collect();
    let mut prompt = update::introduce(merged, schema, most_bytes / 2, &paths);
    prompt += &wording::correct_merged(problems);
    for path in paths {
        let value = path.segments().iter().try_fold(merged, Node::child);
        if let Some(span) = value.and_then(pair::extent)
            && span.len() < LONGEST_VALUE
            && !path.segments().is_empty()
            && prompt.len() < most_bytes
        {
            prompt += &wording::passage(path, &source.text()[source.widened(span, CONTEXT)]);
        }
    }
    prompt
}
