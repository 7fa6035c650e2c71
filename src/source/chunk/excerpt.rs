//! Pieces of a document, joined into the text that one call is shown.

use std::collections::HashMap;

use crate::source::locate::{Span, Spans};
use crate::source::node::Node;

pub(crate) struct Excerpt {
    pub text: String,
    /// For each piece, where it starts in `text` and where it stands in the document.
    pieces: Vec<(usize, Span)>,
}

impl Excerpt {
    /// The pieces must be in order, and apart.
    pub(super) fn new(document: &str, spans: Vec<Span>) -> Self {
        let mut text = String::new();
        let mut pieces = Vec::new();
        for span in spans {
            if !text.is_empty() {
                text.push('\n');
            }
            pieces.push((text.len(), span.clone()));
            text += &document[span];
        }
        Self { text, pieces }
    }

    /// Turns the places of a value, and of all inside it, into places in the document.
    pub fn relocate(&self, node: &mut Node) {
        self.relocate_sharing(node, &mut HashMap::new());
    }

    /// Values with one text share one list of places, and still do afterwards.
    fn relocate_sharing(&self, node: &mut Node, moved: &mut HashMap<*const Span, (Spans, Spans)>) {
        if let Some(places) = &mut node.places {
            // The old list is kept alive, so that no other can get its address.
            let (_, all) = moved.entry(places.all.as_ptr()).or_insert_with(|| {
                let in_document = places.all.iter().map(|span| self.in_document(span));
                (places.all.clone(), in_document.collect())
            });
            places.all = all.clone();
            places.likeliest = self.in_document(&places.likeliest);
        }
        for (_, child) in node.children_mut() {
            self.relocate_sharing(child, moved);
        }
    }

    /// A span that runs from one piece into the next takes in all that lies between them.
    fn in_document(&self, span: &Span) -> Span {
        self.offset_in_document(span.start)..self.offset_in_document(span.end)
    }

    fn offset_in_document(&self, offset: usize) -> usize {
        let started = self.pieces.partition_point(|(start, _)| *start <= offset);
        let (start, piece) = &self.pieces[started - 1];
        piece.start + (offset - start)
    }
}
