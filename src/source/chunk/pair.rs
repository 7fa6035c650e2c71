//! Works out which items of two parts' lists are one item, seen twice in their overlap.
//!
//! A *place* is a range of the document where a value appears. A value may have several, of which
//! one is the likeliest. An item's *anchors* are those of its values that have places, and its
//! *extent* runs from the first of them to the last. *Ours* are the items of the earlier part,
//! which are merged already, and *theirs* are those of the later part.

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::json::Segment;
use crate::schema::shape::Mark;
use crate::source::evidence::Places;
use crate::source::locate::Span;
use crate::source::node::{Json, Node};

/// How near a part's edge a text must be to count as cut by it. A full stop and a closing
/// quotation mark may stand between.
const EDGE: usize = 4;

/// A list's item, with the places that tell it from others.
struct Placed<'n> {
    item: &'n Node,
    identity: String,
    anchors: Vec<Anchor<'n>>,
}

struct Anchor<'n> {
    /// The keys that lead to it from the item.
    keys: Vec<Segment>,
    /// Whether a list inside the item holds it, of which each part may see other items.
    is_nested: bool,
    node: &'n Node,
    places: &'n Places,
}

impl<'n> Placed<'n> {
    fn new(item: &'n Node) -> Self {
        Self {
            item,
            identity: item.identity(),
            anchors: anchors(item),
        }
    }

    fn surest(&self) -> Option<&'n Places> {
        surest(&self.anchors)
    }

    fn start(&self) -> Option<usize> {
        self.surest().map(|places| places.likeliest.start)
    }

    fn reaches(&self, overlap: &Span) -> bool {
        let mut anchors = self.anchors.iter();
        anchors.any(|anchor| shared_bytes(&anchor.places.likeliest, overlap) > 0)
    }
}

/// The index of the first item whose part reaches into the overlap. Earlier items are never looked
/// at, so that time stays linear.
pub(super) fn first_recent(items: &[Node], overlap: &Span) -> usize {
    let could_be_shared = |item: &&Node| item.part.end > overlap.start;
    items.len() - items.iter().rev().take_while(could_be_shared).count()
}

/// The place that says best where an item stands.
pub(super) fn place_of(item: &Node) -> Option<&Places> {
    surest(&anchors(item))
}

/// Whether one of the item's values appears only once in its part, and so shows where it stands.
pub(super) fn has_a_sure_place(item: &Node) -> bool {
    fewest_places(item).len() == 1
}

/// The earliest place for the item's last value, if that is to be at `from` or later.
pub(super) fn earliest_place(item: &Node, from: usize) -> Option<usize> {
    let mut all_have_come = 0;
    let mut next = None;
    for Anchor { places, .. } in anchors(item) {
        all_have_come = all_have_come.max(places.all.first()?.start);
        let later = places.all.partition_point(|span| span.start < from);
        if let Some(span) = places.all.get(later) {
            next = Some(span.start.min(next.unwrap_or(usize::MAX)));
        }
    }
    Some(next?.max(all_have_come))
}

/// Where the item's rarest value appears in its part.
pub(super) fn fewest_places(item: &Node) -> Vec<Span> {
    let mut fewest = Vec::new();
    for anchor in anchors(item) {
        let mut places = anchor.places.all.to_vec();
        places.retain(|place| intersect(place, &item.part));
        if !places.is_empty() && (fewest.is_empty() || places.len() < fewest.len()) {
            fewest = places;
        }
    }
    fewest
}

/// The bytes from an item's first place to its last.
pub(super) fn extent(item: &Node) -> Option<Span> {
    let spans = anchors(item)
        .into_iter()
        .map(|anchor| anchor.places.likeliest.clone());
    spans.reduce(|all, span| all.start.min(span.start)..all.end.max(span.end))
}

/// As [`extent`], but of all values with places, even where some are `quoted` and others not.
pub(super) fn extent_of_all_values(item: &Node) -> Option<Span> {
    let mut extent: Option<Span> = None;
    item.walk(&mut |_, node| {
        if let Some(Places { likeliest, .. }) = &node.places {
            let all = extent.get_or_insert(likeliest.clone());
            *all = all.start.min(likeliest.start)..all.end.max(likeliest.end);
        }
    });
    extent
}

/// Whether two items of neighbouring parts are one, by their places.
pub(super) fn is_same_item(earlier: &Node, later: &Node) -> bool {
    let overlap = later.part.start..earlier.part.end;
    likeness(&Placed::new(earlier), &Placed::new(later), &overlap).is_some()
}

/// Whether an item runs up to the end of its part, which may have cut it short.
pub(super) fn touches_the_end_of_its_part(item: &Node) -> bool {
    extent(item).is_some_and(|extent| extent.end + EDGE >= item.part.end)
}

fn anchors(item: &Node) -> Vec<Anchor<'_>> {
    let mut anchors = Vec::new();
    item.walk(&mut |path, node| {
        if let Some(places) = &node.places {
            let keys = path.iter().filter(|step| matches!(step, Segment::Key(_)));
            let keys: Vec<Segment> = keys.cloned().collect();
            anchors.push(Anchor {
                is_nested: keys.len() < path.len(),
                keys,
                node,
                places,
            });
        }
    });
    // If any value is `quoted`, only those count. An unmarked one may match the text by chance.
    if anchors.iter().any(|anchor| anchor.places.is_quoted()) {
        anchors.retain(|anchor| anchor.places.is_quoted());
    }
    anchors
}

/// The last place of the item's own fields. Earlier ones may be in a heading that items share.
fn surest<'n>(anchors: &[Anchor<'n>]) -> Option<&'n Places> {
    let rank = |anchor: &&Anchor<'n>| {
        let places = anchor.places;
        (
            !anchor.is_nested,
            places.mark.is_some(),
            places.likeliest.start,
        )
    };
    anchors.iter().max_by_key(rank).map(|anchor| anchor.places)
}

/// For each of `theirs`, the position of the same item among `ours`.
pub(super) fn pair(ours: &[Node], theirs: &[Node], overlap: &Span) -> Vec<Option<usize>> {
    let (ours, theirs) = (placed(ours), placed(theirs));
    let mut pairs = Pairs::new(theirs.len());
    for (our_position, their_position) in pairs_by_place(&ours, &theirs, overlap) {
        pairs.join_if_free(our_position, their_position);
    }
    pair_misplaced(&ours, &theirs, overlap, &mut pairs);
    for (our_position, their_position) in unplaced_pairs(&ours, &theirs) {
        pairs.join_if_free(our_position, their_position);
    }
    pair_unplaced_tail(&ours, &theirs, overlap, &mut pairs);
    pairs.partners
}

/// As [`pair`], where places are in doubt and the answer for the overlap has given `known` pairs.
///
/// That answer may have missed an item, so items with sure places are still paired by those. Where
/// places may be chance, that is only done for items that differ, such as a half and its whole.
pub(super) fn pair_with_known(
    ours: &[Node],
    theirs: &[Node],
    overlap: &Span,
    known: Vec<(usize, usize)>,
    may_be_chance: bool,
) -> Vec<Option<usize>> {
    let mut pairs = Pairs::new(theirs.len());
    for (our_position, their_position) in known {
        pairs.join_if_free(our_position, their_position);
    }
    for (our_position, their_position) in pairs_by_place(&placed(ours), &placed(theirs), overlap) {
        let (our_item, their_item) = (&ours[our_position], &theirs[their_position]);
        if may_be_chance && our_item.equals(their_item) {
            continue;
        }
        if has_a_sure_place(our_item) && has_a_sure_place(their_item) {
            pairs.join_if_free(our_position, their_position);
        }
    }
    pairs.partners
}

/// The positions of the items that [`unplaced_pairs`] takes to be the same.
pub(super) fn pairs_without_places(ours: &[Node], theirs: &[Node]) -> Vec<(usize, usize)> {
    unplaced_pairs(&placed(ours), &placed(theirs))
}

fn placed(items: &[Node]) -> Vec<Placed<'_>> {
    items.iter().map(Placed::new).collect()
}

struct Pairs {
    partners: Vec<Option<usize>>,
    taken: HashSet<usize>,
}

impl Pairs {
    fn new(their_count: usize) -> Self {
        Self {
            partners: vec![None; their_count],
            taken: HashSet::new(),
        }
    }

    fn join_if_free(&mut self, ours: usize, theirs: usize) {
        if self.partners[theirs].is_none() && self.taken.insert(ours) {
            self.partners[theirs] = Some(ours);
        }
    }
}

fn positions_in<'a, 'n>(items: &'a [Placed<'n>], overlap: &Span) -> Vec<(usize, &'a Placed<'n>)> {
    let all = items.iter().enumerate();
    all.filter(|(_, item)| item.reaches(overlap)).collect()
}

/// The positions of the items that share places. The likeliest pairs come first.
fn pairs_by_place(
    ours: &[Placed<'_>],
    theirs: &[Placed<'_>],
    overlap: &Span,
) -> Vec<(usize, usize)> {
    let theirs = positions_in(theirs, overlap);
    let mut candidates = Vec::new();
    for (our_position, our_item) in positions_in(ours, overlap) {
        for &(their_position, their_item) in &theirs {
            if let Some(likeness) = likeness(our_item, their_item, overlap) {
                let is_equal = our_item.identity == their_item.identity;
                candidates.push((Reverse((is_equal, likeness)), our_position, their_position));
            }
        }
    }
    candidates.sort_unstable();
    let pairs = candidates.into_iter();
    pairs.map(|(_, ours, theirs)| (ours, theirs)).collect()
}

/// By how many bytes the places that two items share outweigh those that they do not.
fn likeness(ours: &Placed<'_>, theirs: &Placed<'_>, overlap: &Span) -> Option<usize> {
    let mut shared = 0;
    let mut apart = 0;
    for our in &ours.anchors {
        for their in theirs.anchors.iter().filter(|their| their.keys == our.keys) {
            let (our_span, their_span) = (&our.places.likeliest, &their.places.likeliest);
            let bytes = shared_bytes(our_span, their_span);
            let is_one_place = if our.places.mark == Some(Mark::Cited) {
                // One sentence may support two items, and two quotes one.
                bytes > 0 && our.node.equals(their.node)
            } else {
                our_span == their_span || (bytes > 0 && is_cut(our_span, their_span, overlap))
            };
            if is_one_place {
                shared += bytes;
            } else if !our.is_nested {
                // Ours ends inside its own part, and theirs starts inside its own.
                let both_saw_both =
                    overlap.start <= our_span.start && their_span.end <= overlap.end;
                // Two rows under one heading share its place, and are two all the same.
                if !both_saw_both && !our.node.equals(their.node) {
                    return None;
                }
                apart += our_span.len().min(their_span.len());
            }
        }
    }
    shared.checked_sub(apart).filter(|&likeness| likeness > 0)
}

/// Whether two spans differ only where a part's edge cut one of them short.
pub(super) fn is_cut(ours: &Span, theirs: &Span, overlap: &Span) -> bool {
    let starts_agree = ours.start == theirs.start
        || (ours.start < theirs.start && theirs.start <= overlap.start + EDGE);
    let ends_agree =
        ours.end == theirs.end || (ours.end < theirs.end && ours.end + EDGE >= overlap.end);
    starts_agree && ends_agree
}

pub(super) fn intersect(a: &Span, b: &Span) -> bool {
    shared_bytes(a, b) > 0
}

fn shared_bytes(a: &Span, b: &Span) -> usize {
    a.end.min(b.end).saturating_sub(a.start.max(b.start))
}

/// Pairs equal items whose text is repeated, where one part took the wrong place for it.
///
/// The reply "Yes" at the start of the overlap may have been placed at a narrator's "yes" just
/// before. It is the same item if moving it to the other's place keeps its own list in order.
fn pair_misplaced(ours: &[Placed<'_>], theirs: &[Placed<'_>], overlap: &Span, pairs: &mut Pairs) {
    for (their_position, their_item) in positions_in(theirs, overlap) {
        if pairs.partners[their_position].is_none()
            && let Some(our_position) = neighbour_that_could_be(ours, their_item)
        {
            pairs.join_if_free(our_position, their_position);
        }
    }
    for (our_position, our_item) in positions_in(ours, overlap) {
        if !pairs.taken.contains(&our_position)
            && let Some(their_position) = neighbour_that_could_be(theirs, our_item)
        {
            pairs.join_if_free(our_position, their_position);
        }
    }
}

/// The item just before or after `other`'s place, if it is equal and could stand there too.
fn neighbour_that_could_be(items: &[Placed<'_>], other: &Placed<'_>) -> Option<usize> {
    let place = &other.surest()?.likeliest;
    let next = items
        .iter()
        .position(|item| item.start() >= Some(place.start));
    let before = &items[..next.unwrap_or(items.len())];
    let previous = before.iter().rposition(|item| item.start().is_some());
    previous.into_iter().chain(next).find(|&position| {
        let item = &items[position];
        let mut anchors = item.anchors.iter();
        item.identity == other.identity && anchors.any(|anchor| anchor.places.all.contains(place))
    })
}

/// Items with no place are the same where one list ends as the other starts, as in `[a, b]` and
/// `[b, c]`. Equal neighbours on both sides of a cut cannot be told from that.
fn unplaced_pairs(ours: &[Placed<'_>], theirs: &[Placed<'_>]) -> Vec<(usize, usize)> {
    let is_equal = |(our, their): (&Placed<'_>, &Placed<'_>)| our.identity == their.identity;
    let longest = (1..=ours.len().min(theirs.len()))
        .rev()
        .find(|&length| ours[ours.len() - length..].iter().zip(theirs).all(is_equal));
    let first = ours.len() - longest.unwrap_or(0);
    let pairs = (first..ours.len()).zip(0..);
    pairs
        .filter(|&(our_position, _)| ours[our_position].anchors.is_empty())
        .collect()
}

/// A part that starts at a record's last line may give `{"status": "open"}`, which has no place.
/// That is the end of the item that began last before the overlap.
fn pair_unplaced_tail(
    ours: &[Placed<'_>],
    theirs: &[Placed<'_>],
    overlap: &Span,
    pairs: &mut Pairs,
) {
    let Some(tail) = theirs.first() else {
        return;
    };
    if overlap.is_empty() || !tail.anchors.is_empty() || !matches!(tail.item.value, Json::Object(_))
    {
        return;
    }
    let began_before =
        |our: &Placed<'_>| extent(our.item).is_some_and(|extent| extent.start < overlap.start);
    if let Some(position) = ours.iter().rposition(began_before)
        && ours[position].item.includes(tail.item)
    {
        pairs.join_if_free(position, 0);
    }
}
