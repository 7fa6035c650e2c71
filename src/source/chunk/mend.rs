//! Puts together an item that was cut in two, from the answer for its [bridge](super::seam).
//!
//! Nothing else is taken from that answer, since the two parts have read all of the bridge's text.

use std::collections::HashMap;

use super::merge::merge;
use super::pair::{self, intersect};
use super::seam::{Seam, has_gaps};
use crate::schema::shape::Mark;
use crate::source::cursor::ShapeCursor;
use crate::source::locate::Span;
use crate::source::node::Node;

/// One list, as the parts on both sides of a seam gave it.
pub(super) struct Mender<'a> {
    pub seam: &'a Seam<'a>,
    pub before: &'a mut Vec<Node>,
    pub after: &'a mut Vec<Node>,
    /// The shapes of an item.
    pub cursor: ShapeCursor<'a>,
}

/// What an item of the bridge is to the last item before the cut.
enum Role {
    /// It is that item, with more of its fields or text.
    CompletesTheLast,
    /// It is the next item, which the earlier part did not give.
    FollowsTheLast,
    /// It was not cut, so what the parts said of it stands.
    Unrelated,
}

impl Mender<'_> {
    /// Takes the bridge's items of this list. An item that was cut ends up last in `before`.
    pub fn mend(&mut self, items: Vec<Node>, bridge: &Span) {
        let mut known = self.count_items_in(bridge);
        let cut: Vec<bool> = items
            .iter()
            .map(|item| self.is_surely_cut(item, &items))
            .collect();
        for (item, is_cut) in items.into_iter().zip(cut) {
            match known.get_mut(&item.identity()) {
                Some(count) if *count > 0 && !is_cut => *count -= 1,
                _ => self.take_new_item(item),
            }
        }
    }

    /// Whether this is a copied text that neither part saw whole, so that no equal item of theirs
    /// can be it. Its place is certain if the bridge has an item for each place of that text.
    fn is_surely_cut(&self, item: &Node, items: &[Node]) -> bool {
        let Some(places) = &item.places else {
            return false;
        };
        let equal_items = items.iter().filter(|other| other.equals(item));
        places.mark != Some(Mark::Cited)
            && places.likeliest.start < self.seam.later_start
            && places.likeliest.end > self.seam.cut
            && equal_items.count() == places.all.len()
    }

    /// How often the parts gave each item that the bridge may have seen too.
    fn count_items_in(&self, bridge: &Span) -> HashMap<String, usize> {
        let recent = &self.before[pair::first_recent(self.before, bridge)..];
        let mut counts = HashMap::new();
        for item in recent.iter().chain(self.after.iter()) {
            let mut places = pair::fewest_places(item);
            places.extend(pair::extent(item));
            if places.is_empty() || places.iter().any(|place| intersect(place, bridge)) {
                *counts.entry(item.identity()).or_default() += 1;
            }
        }
        counts
    }

    /// Takes an item that neither part gave as the bridge does.
    fn take_new_item(&mut self, item: Node) {
        let has_second_half = self
            .after
            .first()
            .is_some_and(|first| is_piece_of(first, &item) || pair::is_same_item(&item, first));
        let document = self.seam.document;
        match (self.role_of(&item, has_second_half), self.before.last_mut()) {
            (Role::Unrelated, _) => return,
            (Role::CompletesTheLast, Some(last)) => {
                merge(last, item, None, self.cursor.clone(), document)
            }
            _ => self.before.push(item),
        }
        if has_second_half && let Some(whole) = self.before.last_mut() {
            merge(
                whole,
                self.after.remove(0),
                None,
                self.cursor.clone(),
                document,
            );
        }
    }

    fn role_of(&self, item: &Node, has_second_half: bool) -> Role {
        let Some(extent) = pair::extent(item) else {
            return Role::Unrelated;
        };
        // The later part has seen all of such an item.
        if extent.start >= self.seam.later_start {
            return Role::Unrelated;
        }
        let Some(last) = self.before.last() else {
            return Role::FollowsTheLast;
        };
        let crosses_the_cut = extent.end > self.seam.cut;
        if is_piece_of(last, item) || pair::is_same_item(last, item) {
            return if crosses_the_cut || has_gaps(last, &self.cursor) {
                Role::CompletesTheLast
            } else {
                Role::Unrelated
            };
        }
        // A last field such as `"status": "open"` has no place, so an item that was cut may seem
        // to end before the cut. But if the last item has no place, this may be the end of it,
        // which the bridge's own start has cut off.
        let is_after_the_last = pair::extent(last).is_some_and(|last| last.end <= extent.start);
        if crosses_the_cut || is_after_the_last || has_second_half {
            Role::FollowsTheLast
        } else {
            Role::Unrelated
        }
    }
}

/// Whether `whole` has all the values of `piece`, and stands where that does.
fn is_piece_of(piece: &Node, whole: &Node) -> bool {
    let is_there = match (
        pair::extent_of_all_values(piece),
        pair::extent_of_all_values(whole),
    ) {
        (Some(piece), Some(whole)) => intersect(&piece, &whole),
        // `{"status": "open"}` has no place.
        _ => true,
    };
    is_there && whole.includes(piece)
}
