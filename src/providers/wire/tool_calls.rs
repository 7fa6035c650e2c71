//! Undoes what servers do to a model's tool calls on the way.

use std::collections::HashSet;

use crate::model::{NO_ARGUMENTS, ToolCall, ToolSpec};

pub fn tidy(call: &mut ToolCall, tools: &[ToolSpec]) {
    if call.arguments.trim().is_empty() {
        call.arguments = NO_ARGUMENTS.to_owned();
    }
    if let Some(name) = intended_tool(&call.name, tools) {
        call.name = name.to_owned();
    }
}

/// Some servers send one call twice, id and all. Its tool must run once.
///
/// Returns whether each of the calls was kept.
pub fn remove_repeats(calls: &mut Vec<ToolCall>) -> Vec<bool> {
    let mut seen = HashSet::new();
    let mut is_kept = Vec::with_capacity(calls.len());
    calls.retain(|call| {
        let key = (call.id.clone(), call.name.clone(), call.arguments.clone());
        let is_new = call.id.is_empty() || seen.insert(key);
        is_kept.push(is_new);
        is_new
    });
    is_kept
}

/// The tool that a name stands for, where a server left its model's markup on it, as in
/// `functions.find`, `functions.find:0` and `find<|channel|>commentary`.
fn intended_tool<'t>(called: &str, tools: &'t [ToolSpec]) -> Option<&'t str> {
    const NAMESPACES: [&str; 3] = ["functions.", "default_api.", "default_api:"];

    if tools.iter().any(|tool| &*tool.name == called) {
        return None;
    }
    let mut name = called.trim();
    for namespace in NAMESPACES {
        name = name.trim_prefix(namespace);
    }
    // What follows must be a bare word. Anything more may be the call's arguments.
    if let Some((before, word)) = name.split_once("<|channel|>")
        && word.bytes().all(|byte| byte.is_ascii_alphabetic())
    {
        name = before;
    }
    if let Some((before, number)) = name.split_once(':')
        && number.parse::<u32>().is_ok()
    {
        name = before;
    }
    tools
        .iter()
        .map(|tool| &*tool.name)
        .find(|tool| *tool == name)
}
