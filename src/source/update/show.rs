//! A record as the model is shown it.

use std::fmt::Write;

use crate::json::{Path, Segment, clip};
use crate::source::node::{Json, Node};

/// Compact JSON with each item's index in a comment, since models miscount.
///
/// If that is longer than `most_bytes`, lists and maps show only their first few items and those
/// that the paths in `focus` lead to.
pub(super) fn show(record: &Node, most_bytes: usize, focus: &[&Path]) -> String {
    let mut text = String::new();
    write(&mut text, record, None);
    if text.len() > most_bytes {
        let focus: Vec<&[Segment]> = focus.iter().map(|path| path.segments()).collect();
        text.clear();
        write(&mut text, record, Some(&focus));
    }
    text
}

fn write(text: &mut String, node: &Node, focus: Option<&[&[Segment]]>) {
    let (open, close, always_shown) = match &node.value {
        Json::List(_) => ('[', ']', 2),
        Json::Object(_) => ('{', '}', 30),
        Json::String(string) if focus.is_some_and(<[_]>::is_empty) => {
            *text += &serde_json::Value::from(clip(string, 200)).to_string();
            return;
        }
        _ => {
            *text += &node.to_string();
            return;
        }
    };
    text.push(open);
    let children = node.children();
    let mut hidden = 0;
    for (position, (segment, child)) in children.iter().enumerate() {
        let inner_focus: Option<Vec<&[Segment]>> = focus.map(|paths| {
            let rests = paths.iter();
            rests
                .filter_map(|path| path.strip_prefix(std::slice::from_ref(segment)))
                .collect()
        });
        if position >= always_shown && inner_focus.as_ref().is_some_and(Vec::is_empty) {
            hidden += 1;
            continue;
        }
        if position > 0 {
            text.push(',');
        }
        let _ = match segment {
            Segment::Key(key) => write!(text, "{}:", serde_json::Value::from(key.as_str())),
            Segment::Index(index) if children.len() > 1 => write!(text, "/*{index}*/"),
            Segment::Index(_) => Ok(()),
        };
        write(text, child, inner_focus.as_deref());
    }
    if hidden > 0 {
        let _ = write!(text, " /*and {hidden} others*/");
    }
    text.push(close);
}
