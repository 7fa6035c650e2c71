//! Where an answer's values stand in its prompt.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::locate::{Span, Spans};
use super::node::Node;
use crate::json::{Segment, pointer};
use crate::schema::shape::Mark;

/// How many places are listed for one value.
const MOST_LISTED: usize = 1000;

/// Where the [`quoted`](crate::quoted) and [`cited`](crate::cited) values of an answer stand in
/// its prompt.
///
/// Values are named by JSON Pointers into the answer, as it was before any validator changed it.
/// Spans are byte ranges of the prompt.
///
/// ```
/// use formwork::{Agent, MockModel};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// #[schemars(transform = formwork::quoted)]
/// struct Invoice {
///     vendor: String,
///     total: u32,
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), formwork::StructuredError> {
/// # let agent = Agent::new(MockModel::new().answer(serde_json::json!({"vendor": "Acme Ltd", "total": 1250})));
/// let letter = "ACME LTD asks for $1,250.00.";
/// let evidence = agent.run::<Invoice>(letter).await?.evidence;
///
/// assert_eq!(evidence.spans("/vendor"), [0..8]);
/// let found: Vec<_> = evidence.iter().map(|(pointer, span)| (pointer, &letter[span])).collect();
/// assert_eq!(found, [("/vendor", "ACME LTD"), ("/total", "1,250.00")]);
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
pub struct Evidence {
    /// `None` in most runs, which then pay nothing for it.
    values: Option<Box<IndexMap<String, Entry>>>,
}

#[derive(Clone)]
struct Entry {
    places: Places,
    /// Put in order on demand, since a thousand quantities of 1 would each list a thousand places.
    ranked: OnceLock<Vec<Span>>,
}

impl From<Places> for Entry {
    fn from(places: Places) -> Self {
        Self {
            places,
            ranked: OnceLock::new(),
        }
    }
}

impl Evidence {
    pub(crate) fn of(root: &Node) -> Self {
        let mut values = IndexMap::new();
        root.walk(&mut |path, node| {
            if let Some(places) = node.places.as_ref().filter(|places| places.mark.is_some()) {
                values.insert(pointer::of(path), Entry::from(places.clone()));
            }
        });
        Self {
            values: Some(Box::new(values)),
        }
    }

    /// The evidence of each item of one list by its index, with pointers that start at the item.
    pub(crate) fn by_item(&self, steps: &[String]) -> HashMap<usize, Self> {
        let keys: Vec<Segment> = steps.iter().cloned().map(Segment::Key).collect();
        let prefix = pointer::of(&keys) + "/";
        let mut items: HashMap<usize, Self> = HashMap::new();
        for (pointer, entry) in self.values.iter().flat_map(|values| values.iter()) {
            if let Some(rest) = pointer.strip_prefix(&prefix)
                && let (index, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()))
                && let Ok(index) = index.parse()
            {
                let values = items
                    .entry(index)
                    .or_default()
                    .values
                    .get_or_insert_default();
                values.insert(rest.to_owned(), entry.clone());
            }
        }
        items
    }

    /// The places of one value, such as `"/lines/2/price"`: the likeliest, and then the others by
    /// their distance from it, up to 1,000.
    ///
    /// It is empty for a value that is not marked, and for null.
    pub fn spans(&self, pointer: &str) -> &[Range<usize>] {
        match self.values.as_ref().and_then(|values| values.get(pointer)) {
            Some(entry) => entry.ranked.get_or_init(|| entry.places.ranked()),
            None => &[],
        }
    }

    /// Each located value's pointer and likeliest place, in the answer's order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        let values = self.values.iter().flat_map(|values| values.iter());
        values.map(|(pointer, entry)| (pointer.as_str(), entry.places.likeliest.clone()))
    }

    /// Whether no value was located.
    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }
}

impl fmt::Debug for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

/// As a map from each pointer to its [`spans`](Evidence::spans).
impl Serialize for Evidence {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let values = self
            .values
            .as_deref()
            .map_or(Default::default(), IndexMap::iter);
        serializer.collect_map(values.map(|(pointer, entry)| (pointer, entry.places.ranked())))
    }
}

impl<'de> Deserialize<'de> for Evidence {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut values = IndexMap::new();
        for (pointer, mut spans) in IndexMap::<String, Vec<Span>>::deserialize(deserializer)? {
            let Some(likeliest) = spans.first().cloned() else {
                continue;
            };
            spans.sort_by_key(|span| span.start);
            let places = Places {
                likeliest,
                all: spans.into(),
                mark: Some(Mark::Quoted),
            };
            values.insert(pointer, Entry::from(places));
        }
        Ok(Self {
            values: Some(Box::new(values)),
        })
    }
}

/// Where one value stands in the prompt.
#[derive(Clone, Debug)]
pub(super) struct Places {
    pub likeliest: Span,
    pub all: Spans,
    /// Merging looks for values with no mark too, but their places are no evidence.
    pub mark: Option<Mark>,
}

impl Places {
    #[cfg(feature = "chunking")]
    pub fn is_quoted(&self) -> bool {
        self.mark == Some(Mark::Quoted)
    }

    /// Adds the places that another part found for the same value.
    #[cfg(feature = "chunking")]
    pub fn unite(ours: &mut Option<Self>, theirs: Option<Self>) {
        match (ours, theirs) {
            (Some(ours), Some(theirs)) => {
                if ours.likeliest != theirs.likeliest && ours.all.len() < MOST_LISTED {
                    let mut all = [&ours.all[..], &theirs.all[..]].concat();
                    all.sort_by_key(|span| (span.start, span.end));
                    all.dedup();
                    ours.all = all.into();
                }
            }
            (ours @ None, theirs) => *ours = theirs,
            (Some(_), None) => {}
        }
    }

    fn ranked(&self) -> Vec<Span> {
        let start = self.likeliest.start;
        let middle = self.all.partition_point(|span| span.start < start);
        let nearby = middle.saturating_sub(MOST_LISTED)..self.all.len().min(middle + MOST_LISTED);
        let mut ranked = self.all[nearby].to_vec();
        ranked.sort_by_key(|span| (*span != self.likeliest, span.start.abs_diff(start)));
        ranked.truncate(MOST_LISTED);
        ranked
    }
}
