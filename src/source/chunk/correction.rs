//! Asks for a merged value to be corrected.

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

/// The prompt, which has passages in place of the document.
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
