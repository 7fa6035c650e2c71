//! The markers that model families put around their reasoning and their tool calls.
//!
//! A server normally takes these out. They reach us when its parser does not know the model.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::chars::CharClass;

/// The markers around a block of reasoning, in any letter case.
pub(super) struct ReasoningMarkers {
    pub opener: &'static str,
    pub closers: &'static [&'static str],
}

const fn markers(opener: &'static str, closers: &'static [&'static str]) -> ReasoningMarkers {
    ReasoningMarkers { opener, closers }
}

pub(super) const REASONING: [ReasoningMarkers; 21] = [
    markers("<think>", &["</think>", "</mm:think>"]),
    markers("<think ", &["</think>"]),
    markers("<thinking>", &["</thinking>"]),
    markers("<thought>", &["</thought>"]),
    markers("<thoughts>", &["</thoughts>"]),
    markers("<reasoning>", &["</reasoning>"]),
    markers("<reflection>", &["</reflection>"]),
    markers("<scratchpad>", &["</scratchpad>"]),
    markers("<analysis>", &["</analysis>"]),
    markers("```think", &["\n```"]),
    markers("```reasoning", &["\n```"]),
    // MiniMax
    markers("<mm:think>", &["</mm:think>", "</think>"]),
    // Seed
    markers("<seed:think>", &["</seed:think>"]),
    // OpenThinker
    markers("<|begin_of_thought|>", &["<|end_of_thought|>"]),
    // Command
    markers("<|start_thinking|>", &["<|end_thinking|>"]),
    // gpt-oss, and the same after a server has dropped the special tokens.
    markers("<|channel|>analysis", &["<|end|>", "<|channel|>final"]),
    markers("assistantanalysis", &["assistantfinal"]),
    // Gemma
    markers("<|channel>thought", &["<channel|>"]),
    markers("<unused94>", &["<unused95>"]),
    // Magistral
    markers("[think]", &["[/think]"]),
    // Kimi
    markers("◁think▷", &["◁/think▷"]),
];

/// These also end things that are not reasoning, so without their opener they mean nothing.
pub(super) const GENERAL_CLOSERS: [&str; 2] = ["\n```", "<|end|>"];

/// What stands just before the tool's name in a call.
const BEFORE_THE_NAME: [&str; 16] = [
    // Llama, Qwen Coder
    "<function=",
    // Mistral
    "[TOOL_CALLS]",
    // Kimi
    "<|tool_call_begin|>",
    // DeepSeek
    "<｜tool▁call▁begin｜>",
    "function<｜tool▁sep｜>",
    // gpt-oss
    "to=functions.",
    // Gemma
    "<|tool_call>call:",
    // GLM
    "<tool_call>",
    // Claude, MiniMax, and what imitates them
    "invoke name=\"",
    "_call name=\"",
    "<function name=\"",
    "<tool name=\"",
    // Granite, Phi
    "<|tool_call|>",
    // Functionary
    ">>>",
    // Qwen-Agent
    "✿FUNCTION✿:",
    // ReAct prompts
    "Action: ",
];

/// What may stand between the tool's name, or the start of a call, and the JSON.
pub(super) const BEFORE_THE_JSON: [&str; 3] = ["[TOOL_CALLS]", "[ARGS]", "functools"];

/// The elements that hold a call.
pub(crate) const CALL_TAGS: [&str; 9] = [
    "tool_call",
    "tool_calls",
    "tool_use",
    "tool",
    "tools",
    "function",
    "function_call",
    "function_calls",
    "invoke",
];

/// The elements that hold one argument each, in calls that are not written as JSON.
const ARGUMENT_ELEMENTS: [&str; 8] = [
    // Claude, MiniMax, Qwen Coder
    "<parameter name=",
    "<parameter=",
    "</parameter>",
    // GLM
    "<arg_key>",
    "</arg_key>",
    "<arg_value>",
    "</arg_value>",
    // DeepSeek
    "｜DSML｜",
];

/// The other pieces of calls that a server's parser may leave in the arguments.
const CALL_MARKUP: [&str; 9] = [
    "<invoke name=",
    "</invoke>",
    "<function=",
    "</function>",
    "</function_calls>",
    "tool_call>",
    "<|tool_call",
    "<|\"|>",
    "<｜tool▁",
];

/// The names of the tools that this prose calls: `look` for `<function=look>`.
pub(crate) fn called_tools(prose: &str) -> Vec<&str> {
    static MARKERS: LazyLock<Option<AhoCorasick>> =
        LazyLock::new(|| AhoCorasick::new(BEFORE_THE_NAME).ok());
    let mut names = Vec::new();
    for marker in MARKERS.iter().flat_map(|markers| markers.find_iter(prose)) {
        let name = leading_name(&prose[marker.end()..]);
        // DeepSeek V3 writes the word `function` where its later models write the name.
        if !name.is_empty() && name != "function" {
            names.push(name);
        }
    }
    names.extend(name_before_parenthesis(prose.trim_end()));
    names
}

/// Whether the text ends with a call's marker and a name, as `<|tool_call>call:look` does.
pub(super) fn ends_with_a_tool_name(text: &str) -> bool {
    let before = text.trim_end_matches(is_in_a_name);
    BEFORE_THE_NAME
        .iter()
        .any(|marker| before.ends_with(marker))
        || name_before_parenthesis(text).is_some()
}

/// Whether the text ends with a tag such as `<tool_call>` or `[TOOL_CALLS]`, so that a call
/// follows.
pub(crate) fn ends_with_a_call_tag(text: &str) -> bool {
    const ENDINGS: [&str; 5] = ["call>", "calls>", "call|>", "CALLS]", "CALL>"];
    let text = text.trim_end();
    ENDINGS.iter().any(|ending| text.ends_with(ending))
}

/// `look` for a text whose last line is `look(`.
fn name_before_parenthesis(text: &str) -> Option<&str> {
    let text = text.strip_suffix('(')?;
    let before = text.trim_end_matches(is_in_a_name);
    let starts_a_line = before.is_empty() || before.ends_with(['\n', '>']);
    let name = &text[before.len()..];
    if !starts_a_line || name.is_empty() {
        return None;
    }
    Some(name)
}

fn leading_name(text: &str) -> &str {
    let text = text.trim_start();
    let end = text.find(|c| !is_in_a_name(c)).unwrap_or(text.len());
    &text[..end]
}

fn is_in_a_name(c: char) -> bool {
    CharClass::of(c) == CharClass::Word
}

/// Whether the text holds arguments that are written as elements.
pub(crate) fn has_argument_elements(text: &str) -> bool {
    text.contains('<')
        && ARGUMENT_ELEMENTS
            .iter()
            .any(|element| text.contains(element))
}

/// Whether the text holds any piece of a call's markup.
pub(crate) fn has_call_markup(text: &str) -> bool {
    has_argument_elements(text)
        || (text.contains('<') && CALL_MARKUP.iter().any(|markup| text.contains(markup)))
}
