//! Cuts a document into parts that overlap.

use text_splitter::{ChunkConfig, ChunkSizer, TextSplitter};

use super::excerpt::Excerpt;
use super::outline::outline;
use super::table::{self, Table};
use crate::source::locate::Span;

/// Up to one byte in this many is repeated from the part before, so the text is sent at most
/// 1.25 times over.
const OVERLAP_SHARE: usize = 5;

/// One stretch of a document.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub span: Span,
    /// Earlier text that is shown before it, such as the header row of the table that it starts in.
    pub(super) header: Option<Span>,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// All of its answer is merged.
    Whole,
    /// It spans the cut between two parts, and only gives the items that were cut.
    Bridge,
    /// It is the overlap of two parts, and only tells which items they share.
    Overlap,
}

impl Part {
    /// Parts are merged in the order of their ends. Their starts may cross once one is split again.
    pub fn order(&self) -> (usize, usize) {
        match self.purpose {
            Purpose::Whole => (self.span.end, self.span.start),
            // All merging waits for it.
            Purpose::Bridge | Purpose::Overlap => (0, self.span.start),
        }
    }

    /// What the model is shown.
    pub fn excerpt(&self, document: &str) -> Excerpt {
        let pieces = self.header.iter().chain([&self.span]);
        Excerpt::new(document, pieces.cloned().collect())
    }
}

/// What is worked out once for a document, however often it is split.
pub(super) struct Splitter<'d> {
    document: &'d str,
    outline: String,
    tables: Vec<Table>,
    overlaps: bool,
}

impl<'d> Splitter<'d> {
    pub fn new(document: &'d str, overlaps: bool) -> Self {
        Self {
            document,
            outline: outline(document),
            tables: table::find(document),
            overlaps,
        }
    }

    /// Parts of at most `most_bytes` that cover a stretch of the document.
    pub fn split(&self, stretch: Span, most_bytes: usize) -> Vec<Part> {
        let header_bytes = self.header_bytes(most_bytes);
        // The header is sent again too, so it comes out of the overlap's share.
        let overlap = (most_bytes / OVERLAP_SHARE).saturating_sub(header_bytes);
        // One byte is kept for the `#` that `trimmed` may put back.
        let capacity = most_bytes - header_bytes - 1;
        let config = || {
            ChunkConfig::new(capacity)
                .with_sizer(Bytes)
                .with_trim(false)
        };
        let config = match config().with_overlap(overlap) {
            Ok(overlapping) if self.overlaps => overlapping,
            _ => config(),
        };

        let mut parts = Vec::new();
        for span in self.chunks(&TextSplitter::new(config), stretch, capacity) {
            let span = self.trimmed(span);
            let header = self.header_before(span.start, most_bytes);
            if !span.is_empty() {
                parts.push(Part {
                    span,
                    header,
                    purpose: Purpose::Whole,
                });
            }
        }
        parts
    }

    /// How much of a part must be kept free for a header.
    pub fn header_bytes(&self, most_bytes: usize) -> usize {
        let tables = self.tables.iter();
        let repeated = tables.filter(|table| table.header_fits(most_bytes));
        let lengths = repeated.map(|table| table.header.len() + 1);
        lengths.max().unwrap_or(0)
    }

    /// The header of the table at this place, or as much of it as comes before. A part may start
    /// at the rule.
    pub fn header_before(&self, start: usize, most_bytes: usize) -> Option<Span> {
        let position = self.tables.partition_point(|table| table.end <= start);
        let table = self.tables.get(position)?;
        let header = &table.header;
        let before = self.document.get(header.start..start.min(header.end))?;
        let length = before.trim_end_matches(['\r', '\n']).len();
        if length == 0 || !table.header_fits(most_bytes) {
            return None;
        }
        Some(header.start..header.start + length)
    }

    /// The splitter looks over all the rest of its text for each chunk. So that time stays linear,
    /// it is given a window at a time, and the next starts where the last chunk of this one does.
    fn chunks(&self, splitter: &TextSplitter<Bytes>, stretch: Span, capacity: usize) -> Vec<Span> {
        let mut chunks: Vec<Span> = Vec::new();
        let mut start = stretch.start;
        loop {
            let window_end = start.saturating_add(capacity.saturating_mul(32));
            let end = self
                .outline
                .floor_char_boundary(window_end.min(stretch.end));
            for (offset, chunk) in splitter.chunk_indices(&self.outline[start..end]) {
                let span = start + offset..start + offset + chunk.len();
                if chunks.last().is_none_or(|last| last.end < span.end) {
                    chunks.push(span);
                }
            }
            match chunks.pop_if(|_| end < stretch.end) {
                Some(last) => start = last.start,
                None => return chunks,
            }
        }
    }

    /// Without blank lines and spaces at its ends. A tab stays, since it may be an empty cell.
    fn trimmed(&self, span: Span) -> Span {
        const BLANKS: [char; 3] = [' ', '\r', '\n'];
        let end = self.before_hash(span.end);
        let text = self.document[self.before_hash(span.start)..end].trim_start_matches(BLANKS);
        let start = end - text.len();
        start..start + text.trim_end_matches(BLANKS).len()
    }

    /// A section's `#` is a line break to the splitter, which may leave it with the part before.
    fn before_hash(&self, offset: usize) -> usize {
        if self.document[..offset].ends_with('#') && self.outline[..offset].ends_with('\n') {
            offset - 1
        } else {
            offset
        }
    }
}

struct Bytes;

impl ChunkSizer for Bytes {
    fn size(&self, chunk: &str) -> usize {
        chunk.len()
    }
}
