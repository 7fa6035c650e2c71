//! Gives each marked value of a reply its places, or else a problem.

use super::cursor::ShapeCursor;
use super::evidence::Places;
use super::form::{QUOTE, VALUE};
use super::locate::{Claim, Needle, Source, likeliest};
use super::node::{Json, Node};
use super::wording;
use crate::json::{Path, Segment, clip};
use crate::schema::shape::Mark;

/// A correction lists no more problems than this, and each passage costs a pass over the text.
const MOST_PASSAGES: usize = 20;

const NOT_IN_TEXT: &str = "the value is not in the text";

/// Which values are looked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sought {
    Marked,
    /// Other strings and numbers too, which may have no place.
    #[cfg_attr(not(feature = "chunking"), allow(dead_code))]
    All,
}

/// Locates the values of a reply. The cursor is in the schema that was asked for.
pub(super) fn locate(reply: &mut Node, cursor: ShapeCursor<'_>, source: &Source, sought: Sought) {
    let mut collector = Collector {
        sought,
        values: Vec::new(),
        needles: Vec::new(),
        starts_an_item: false,
    };
    let shapes = cursor.shapes;
    collector.collect(reply, cursor, None, false);
    let found = source.find_all(&collector.needles);

    let mut placed = Vec::new();
    let mut passages = 0;
    for ((value, needle), spans) in collector
        .values
        .into_iter()
        .zip(&collector.needles)
        .zip(found)
    {
        if !spans.is_empty() {
            placed.push((value, spans));
        } else if value.is_quoted {
            passages += 1;
            let nearest = (passages <= MOST_PASSAGES).then(|| source.nearest(needle));
            let message = no_place(value.node, nearest.flatten());
            // The key of a map is the model's own text, which a summary must not quote.
            let summary = match &value.key {
                Some(key) if shapes.declares(key) => format!("{key}: {NOT_IN_TEXT}"),
                _ => NOT_IN_TEXT.into(),
            };
            value.node.add_problem(&message, &summary);
        }
    }

    let claims: Vec<Claim<'_>> = placed
        .iter()
        .map(|(value, spans)| Claim {
            spans: spans.clone(),
            written: value.node.as_str(),
            key: value.key.as_deref(),
            starts_an_item: value.starts_an_item,
            is_support: value.is_support,
        })
        .collect();
    let chosen = likeliest(source.text(), &claims);
    for ((value, spans), position) in placed.into_iter().zip(chosen) {
        value.node.places = Some(Places {
            likeliest: spans[position].clone(),
            all: spans,
            mark: value.is_quoted.then_some(Mark::Quoted),
        });
    }
}

fn no_place(node: &Node, nearest: Option<String>) -> String {
    let found = match node.as_str() {
        Some(text) => serde_json::Value::from(clip(text, 120)).to_string(),
        None => clip(&node.to_string(), 120).into_owned(),
    };
    wording::not_in_text(&found, nearest.as_deref())
}

struct Collector<'n> {
    sought: Sought,
    values: Vec<Wanted<'n>>,
    needles: Vec<Needle>,
    starts_an_item: bool,
}

struct Wanted<'n> {
    node: &'n mut Node,
    key: Option<String>,
    is_quoted: bool,
    is_support: bool,
    starts_an_item: bool,
}

impl<'n> Collector<'n> {
    fn collect(
        &mut self,
        node: &'n mut Node,
        cursor: ShapeCursor<'_>,
        key: Option<String>,
        is_cited: bool,
    ) {
        if let Some(needle) = self.needle_for(node, &cursor, is_cited) {
            self.needles.push(needle);
            self.values.push(Wanted {
                is_quoted: cursor.is_quoted(node),
                is_support: is_cited && key.as_deref() == Some(QUOTE),
                node,
                key,
                starts_an_item: std::mem::take(&mut self.starts_an_item),
            });
            return;
        }
        let cursor = cursor.narrowed(node);
        if cursor.is_citation() && node.member(VALUE).is_some_and(Node::is_null) {
            // Null claims nothing, so it needs no support.
            return;
        }
        let is_cited = is_cited || cursor.is_citation();
        for (segment, child) in node.children_mut() {
            let child_cursor = cursor.child(&segment);
            match segment {
                Segment::Key(key) => self.collect(child, child_cursor, Some(key), is_cited),
                Segment::Index(_) => {
                    self.starts_an_item = true;
                    self.collect(child, child_cursor, None, is_cited);
                }
            }
        }
    }

    fn needle_for(&self, node: &Node, cursor: &ShapeCursor<'_>, is_cited: bool) -> Option<Needle> {
        // A cited value's quote already says where it stands.
        let seeks_unmarked = self.sought == Sought::All && !is_cited;
        if cursor.is_quoted(node) || (seeks_unmarked && cursor.is_free(node)) {
            cursor.needle(node)
        } else {
            None
        }
    }
}

/// Replaces each `{"quote": .., "value": ..}` by its value, which takes over the quote's places.
pub(super) fn unwrap_citations(node: &mut Node, cursor: ShapeCursor<'_>) {
    let cursor = cursor.narrowed(node);
    for (segment, child) in node.children_mut() {
        if matches!(child.value, Json::List(_) | Json::Object(_)) {
            unwrap_citations(child, cursor.child(&segment));
        }
    }
    if cursor.is_citation()
        && let Json::Object(members) = &mut node.value
        && let Some(mut value) = members.swap_remove(VALUE)
    {
        let quote = members.swap_remove(QUOTE).unwrap_or_default();
        if let Some(places) = quote.places {
            value.places = Some(Places {
                mark: Some(Mark::Cited),
                ..places
            });
        }
        value.problems.append(&mut node.problems);
        for problem in &quote.problems {
            let path = Path::from_iter([Segment::Key(QUOTE.into())]);
            value.problems.push(problem.moved_to(path));
        }
        *node = value;
    }
}
