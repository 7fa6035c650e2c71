//! Merges the answers of a document's parts, in the document's order.

use std::collections::HashMap;

use super::split::Part;
use super::{chance, doubt, pair};
use crate::json::Segment;
use crate::schema::shape::Mark;
use crate::source::cursor::ShapeCursor;
use crate::source::evidence::Places;
use crate::source::locate::{Needle, Span};
use crate::source::node::{Json, Members, Node};

/// Takes a value of the next part into `merged`. Values that disagree are kept as rivals.
///
/// The part's answer must have been through [`prepare`]. So must `shared`, which is the answer for
/// the overlap alone, if that was read.
pub(super) fn merge(
    merged: &mut Node,
    found: Node,
    shared: Option<&Node>,
    cursor: ShapeCursor<'_>,
    document: &str,
) {
    let merger = Merger {
        part_start: found.part.start,
        shared,
        document,
    };
    merger.merge(merged, found, cursor);
}

/// Puts a part's lists in the text's order, without the items that say nothing.
pub(super) fn prepare(node: &mut Node, cursor: ShapeCursor<'_>, part: &Part) {
    node.part = part.span.clone();
    node.first_position = None;
    if !matches!(node.value, Json::List(_) | Json::Object(_)) {
        return;
    }
    let cursor = cursor.narrowed(node);
    for (segment, child) in node.children_mut() {
        prepare(child, cursor.child(&segment), part);
    }
    let first = Segment::Index(0);
    if let Json::List(items) = &mut node.value
        && !cursor.requires(&first)
    {
        items.retain(|item| (item.is_null() || !item.is_blank()) && !is_only_in_header(item, part));
        share_out_places(items);
        if is_out_of_order(items) {
            items.sort_by_cached_key(start_of);
        }
    }
}

/// Gives equal items one place each, in order, where the text has just as many as the list.
fn share_out_places(items: &mut [Node]) {
    let mut groups: HashMap<String, Vec<&mut Places>> = HashMap::new();
    for item in items {
        let identity = item.identity();
        if let Some(places) = &mut item.places
            && places.all.len() > 1
            && places.mark != Some(Mark::Cited)
        {
            groups.entry(identity).or_default().push(places);
        }
    }
    for group in groups.into_values() {
        let count = group.len();
        for (position, places) in group.into_iter().enumerate() {
            if places.all.len() == count {
                places.likeliest = places.all[position].clone();
            }
        }
    }
}

/// Whether the items have marks, and no choice among their places would put them in order.
///
/// Where one would, the model's order is better evidence than the likeliest places are. An item
/// whose every value is repeated is no evidence: the `1` of `1,100` is not even found there.
fn is_out_of_order(items: &[Node]) -> bool {
    let is_marked = |item| pair::place_of(item).is_some_and(|places| places.mark.is_some());
    if !items.iter().all(is_marked) {
        return false;
    }
    let mut position = 0;
    for item in items.iter().filter(|item| pair::has_a_sure_place(item)) {
        match pair::earliest_place(item, position) {
            Some(next) => position = next,
            None => return true,
        }
    }
    false
}

/// A first row of data may have been taken for a header. The part that it stands in has given it.
fn is_only_in_header(item: &Node, part: &Part) -> bool {
    if part.header.is_none() {
        return false;
    }
    let is_in_header = |span: &Span| span.end <= part.span.start;
    let mut has_a_value_only_there = false;
    let mut has_a_value_elsewhere = false;
    item.walk(&mut |_, node| match &node.places {
        Some(places) => {
            has_a_value_only_there |= places.all.iter().all(is_in_header);
            has_a_value_elsewhere |= !places.all.iter().any(is_in_header);
        }
        None => has_a_value_elsewhere |= matches!(node.value, Json::String(_) | Json::Number(_)),
    });
    has_a_value_only_there && !has_a_value_elsewhere
}

fn start_of(item: &Node) -> Option<usize> {
    pair::place_of(item).map(|places| places.likeliest.start)
}

struct Merger<'a> {
    part_start: usize,
    /// What the answer for the overlap has for the value that is being merged.
    shared: Option<&'a Node>,
    document: &'a str,
}

impl Merger<'_> {
    fn merge(&self, ours: &mut Node, mut theirs: Node, cursor: ShapeCursor<'_>) {
        if theirs.is_null() {
            return;
        }
        if ours.is_blank() {
            *ours = theirs;
            return;
        }
        if theirs.is_blank() || self.absorb(ours, &mut theirs, &cursor) {
            return;
        }
        let mut rivals = ours.rivals.iter_mut();
        if !rivals.any(|rival| self.absorb(rival, &mut theirs, &cursor)) {
            ours.rivals.push(theirs);
        }
    }

    /// Takes `theirs` into `ours`, unless they disagree.
    fn absorb(&self, ours: &mut Node, theirs: &mut Node, cursor: &ShapeCursor<'_>) -> bool {
        let overlap = self.part_start..ours.part.end;
        if !matches!(ours.value, Json::List(_) | Json::Object(_)) {
            if !says_the_same(ours, theirs) && !self.join_cut_text(ours, theirs, &overlap) {
                return false;
            }
        } else {
            let our_variant = cursor.clone().narrowed(ours);
            if !our_variant.shares_a_shape_with(&cursor.clone().narrowed(theirs)) {
                return false;
            }
            match (&mut ours.value, &mut theirs.value) {
                (Json::Object(our_members), Json::Object(their_members)) => {
                    self.merge_members(our_members, std::mem::take(their_members), &our_variant);
                }
                (Json::List(our_items), Json::List(their_items)) => {
                    let their_items = std::mem::take(their_items);
                    if cursor.requires(&Segment::Index(0)) {
                        self.merge_tuple(our_items, their_items, cursor);
                    } else {
                        self.merge_items(our_items, their_items, cursor, &overlap);
                    }
                }
                _ => return false,
            }
        }
        if theirs.part.end > ours.part.end {
            ours.part = theirs.part.clone();
        }
        Places::unite(&mut ours.places, theirs.places.take());
        true
    }

    fn merge_members(&self, ours: &mut Members, theirs: Members, cursor: &ShapeCursor<'_>) {
        for (key, member) in theirs {
            let cursor = cursor.child(&Segment::Key(key.clone()));
            // What the overlap lacks is null there.
            let nothing = Node::default();
            let shared = self
                .shared
                .map(|shared| shared.member(&key).unwrap_or(&nothing));
            Merger { shared, ..*self }.merge(ours.entry(key).or_default(), member, cursor);
        }
    }

    fn merge_tuple(&self, ours: &mut Vec<Node>, theirs: Vec<Node>, cursor: &ShapeCursor<'_>) {
        ours.resize(ours.len().max(theirs.len()), Node::default());
        for (index, (our_item, their_item)) in ours.iter_mut().zip(theirs).enumerate() {
            let cursor = cursor.child(&Segment::Index(index));
            self.for_an_item().merge(our_item, their_item, cursor);
        }
    }

    /// The lists inside an item go by their places alone.
    fn for_an_item(&self) -> Self {
        Self {
            shared: None,
            ..*self
        }
    }

    fn merge_items(
        &self,
        ours: &mut Vec<Node>,
        theirs: Vec<Node>,
        cursor: &ShapeCursor<'_>,
        overlap: &Span,
    ) {
        let first_recent = pair::first_recent(ours, overlap);
        let recent = &ours[first_recent..];
        let may_be_chance = chance::in_either(recent, &theirs);
        let partners = match self.shared {
            Some(shared) if doubt::is_in_doubt(recent, &theirs, overlap) => {
                let known = doubt::pairs(recent, &theirs, shared.items());
                pair::pair_with_known(recent, &theirs, overlap, known, may_be_chance)
            }
            _ => pair::pair(recent, &theirs, overlap),
        };

        let item_cursor = cursor.child(&Segment::Index(0));
        let mut new_items = Vec::new();
        for (item, partner) in theirs.into_iter().zip(partners) {
            match partner {
                Some(position) => {
                    self.for_an_item().merge(
                        &mut ours[first_recent + position],
                        item,
                        item_cursor.clone(),
                    );
                }
                None => new_items.push(item),
            }
        }
        if may_be_chance {
            return ours.extend(new_items);
        }
        for item in new_items {
            // An item in the overlap that the earlier part missed goes in its place.
            let later = match start_of(&item) {
                Some(start) if overlap.contains(&start) && pair::has_a_sure_place(&item) => {
                    let recent = ours[first_recent..].iter().rev();
                    recent
                        .take_while(|other| start_of(other) > Some(start))
                        .count()
                }
                _ => 0,
            };
            ours.insert(ours.len() - later, item);
        }
    }

    /// Makes `ours` the whole of a copied text of which an edge cut one or both.
    fn join_cut_text(&self, ours: &mut Node, theirs: &mut Node, overlap: &Span) -> bool {
        let (Json::String(our_text), Json::String(their_text)) = (&mut ours.value, &theirs.value)
        else {
            return false;
        };
        let (Some(our_places), Some(their_places)) = (&mut ours.places, &theirs.places) else {
            return false;
        };
        let our_span = our_places.likeliest.clone();
        let their_span = their_places.likeliest.clone();
        if our_places.mark == Some(Mark::Cited)
            || our_span == their_span
            || our_span.end <= their_span.start
            || !pair::is_cut(&our_span, &their_span, overlap)
        {
            return false;
        }
        if our_span.start == their_span.start {
            our_text.clone_from(their_text);
        } else {
            let keeps_line_breaks = our_text.contains('\n') || their_text.contains('\n');
            append(
                our_text,
                &self.document[our_span.end..their_span.end],
                keeps_line_breaks,
            );
        }
        our_places.likeliest = our_span.start..their_span.end;
        our_places.all = [our_places.likeliest.clone()].into();
        theirs.places = None;
        true
    }
}

/// Appends text from the document, spaced as the model spaced the rest.
fn append(text: &mut String, rest: &str, keeps_line_breaks: bool) {
    if keeps_line_breaks {
        return text.push_str(rest);
    }
    for c in rest.chars() {
        if !c.is_whitespace() {
            text.push(c);
        } else if !text.ends_with(' ') {
            text.push(' ');
        }
    }
}

/// Whether two scalars are equal, or are two spellings of one quoted text.
fn says_the_same(ours: &Node, theirs: &Node) -> bool {
    match (ours.as_str(), theirs.as_str()) {
        (Some(our_text), Some(their_text))
            if ours.places.as_ref().is_some_and(Places::is_quoted) =>
        {
            Needle::text(our_text) == Needle::text(their_text)
        }
        _ => ours.equals(theirs),
    }
}
