//! Applies a list of changes to a record.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::record::keep_hidden_fields;
use super::{ADD, CHANGE, Edit, EditKind, INDEX, KEY, REMOVE, Target, VALUE};
use crate::json::{Path, Segment};
use crate::schema::Problem;
use crate::schema::shape::{Id, Kind, Object, Shapes};
use crate::source::cursor::ShapeCursor;
use crate::source::node::{Json, Members, Node};
use crate::source::number::Number;
use crate::source::wording;

/// A record with changes applied.
pub(in crate::source) struct Applied {
    pub record: Node,
    /// Each edit, with the position of the change that made it.
    pub edits: Vec<(usize, Edit)>,
    /// The changes that could not be made, by their positions, and why.
    pub refused: Vec<(usize, Problem)>,
}

pub(in crate::source) fn apply(record: &Node, changes: &[Node], shapes: &Shapes) -> Applied {
    let mut applier = Applier {
        shapes,
        path: Vec::new(),
        edits: Vec::new(),
        refused: Vec::new(),
    };
    let changes = changes.iter().enumerate();
    let changes = changes.map(|(position, node)| Change { position, node });
    let mut record = record.clone();
    applier.apply(&mut record, shapes.root, changes.collect());
    applier.edits.sort_by_key(|(position, _)| *position);
    Applied {
        record,
        edits: applier.edits,
        refused: applier.refused,
    }
}

/// What is left of a change, once it has been followed down to some value.
#[derive(Clone, Copy)]
struct Change<'c> {
    position: usize,
    node: &'c Node,
}

impl<'c> Change<'c> {
    fn get(self, key: &str) -> Option<Self> {
        let node = self.node.member(key)?;
        Some(Self { node, ..self })
    }

    fn key(self, name: &str) -> Option<&'c str> {
        self.node.member(name)?.as_str()
    }

    fn index(self, name: &str) -> Option<usize> {
        match &self.node.member(name)?.value {
            Json::Number(digits) => Number::parse(digits.get())?.to_index(),
            _ => None,
        }
    }
}

struct Applier<'s> {
    shapes: &'s Shapes,
    /// In the new record.
    path: Vec<Segment>,
    edits: Vec<(usize, Edit)>,
    refused: Vec<(usize, Problem)>,
}

impl Applier<'_> {
    /// Applies all the changes that are about one value.
    fn apply(&mut self, value: &mut Node, id: Id, changes: Vec<Change<'_>>) {
        let target = Target::of(self.shapes, id);
        let set_key = target.set_key();
        let mut replacements = Vec::new();
        let mut inner = Vec::new();
        for change in changes {
            if matches!(target, Target::Whole) || change.node.is_null() {
                replacements.push(change);
            } else if let Some(whole) = change.get(&set_key) {
                replacements.push(whole);
            } else {
                inner.push(change);
            }
        }
        if !replacements.is_empty() && !inner.is_empty() {
            for change in inner.into_iter().chain(replacements) {
                self.refuse(change, wording::WHOLE_AND_PART);
            }
            return;
        }
        if !replacements.is_empty() {
            return self.replace(value, id, &replacements);
        }

        let was_null = value.is_null();
        let edits_before = self.edits.len();
        if was_null {
            value.value = self.empty(target);
        }
        match (target, &mut value.value) {
            (Target::Struct(object), Json::Object(members)) => {
                self.change_fields(members, object, inner);
            }
            (Target::Map(id), Json::Object(members)) => self.change_entries(members, id, inner),
            (Target::List(id), Json::List(items)) => self.change_items(items, id, inner),
            _ => {
                for change in inner {
                    self.refuse(change, wording::OTHER_KIND);
                }
            }
        }
        if was_null && self.edits.len() == edits_before {
            value.value = Json::Null;
        }
    }

    /// What a missing container starts as, when something is put into it.
    fn empty(&self, target: Target<'_>) -> Json {
        match target {
            Target::List(_) => Json::List(Vec::new()),
            Target::Struct(object) => {
                let mut members = Members::new();
                for field in object.fields.iter().filter(|field| field.is_required) {
                    if self.shapes.allows_null(field.shape) {
                        members.insert(field.name.clone(), Node::default());
                    } else if let Kind::List(_) = self.shapes.kind(field.shape) {
                        members.insert(field.name.clone(), Json::List(Vec::new()).into());
                    }
                }
                Json::Object(members)
            }
            Target::Map(_) | Target::Whole => Json::Object(Members::new()),
        }
    }

    fn replace(&mut self, value: &mut Node, id: Id, replacements: &[Change<'_>]) {
        let [first, others @ ..] = replacements else {
            return;
        };
        if others.iter().any(|other| !other.node.equals(first.node)) {
            for &change in replacements {
                self.refuse(change, wording::OTHER_VALUE);
            }
            return;
        }
        let mut new = first.node.clone();
        if !keep_hidden_fields(&mut new, value, ShapeCursor::at(self.shapes, id)) {
            return self.refuse(*first, wording::NOT_REPLACEABLE);
        }
        if new.equals(value) {
            return;
        }
        keep_what_is_unchanged(&mut new, value);
        let kind = if new.is_null() {
            EditKind::Cleared
        } else {
            EditKind::Set
        };
        self.record(*first, &new, kind);
        *value = new;
    }

    fn change_fields(&mut self, members: &mut Members, object: &Object, changes: Vec<Change<'_>>) {
        let mut by_field: IndexMap<&str, Vec<Change<'_>>> = IndexMap::new();
        let mut by_entry: IndexMap<&str, Vec<Change<'_>>> = IndexMap::new();
        for change in changes {
            match (&change.node.value, change.key(KEY), change.get(VALUE)) {
                (Json::Object(named), ..) if named.len() == 1 => {
                    for (name, node) in named {
                        by_field
                            .entry(name)
                            .or_default()
                            .push(Change { node, ..change });
                    }
                }
                (_, Some(key), Some(value)) if object.field(key).is_none() => {
                    by_entry.entry(key).or_default().push(value);
                }
                _ => self.refuse(change, wording::NO_FIELD),
            }
        }
        for (name, changes) in by_field.into_iter().chain(by_entry) {
            // A key of a flattened map is set as a whole, and null removes it.
            let id = object.field(name).map_or(Id::ANY, |field| field.shape);
            let may_stay_null = members.contains_key(name)
                && object.field(name).is_some()
                && self.shapes.allows_null(id);
            let member = members.entry(name.to_owned()).or_default();
            self.path.push(Segment::Key(name.to_owned()));
            self.apply(member, id, changes);
            self.path.pop();
            if member.is_null() && !may_stay_null {
                members.shift_remove(name);
            }
        }
    }

    fn change_entries(&mut self, members: &mut Members, id: Id, changes: Vec<Change<'_>>) {
        let mut by_key: IndexMap<&str, Vec<Change<'_>>> = IndexMap::new();
        for change in changes {
            match change.key(KEY).or(change.key(REMOVE)) {
                Some(key) => by_key.entry(key).or_default().push(change),
                None => self.refuse(change, wording::NO_KEY),
            }
        }
        for (key, changes) in by_key {
            self.path.push(Segment::Key(key.to_owned()));
            self.change_entry(members, key, id, &changes);
            self.path.pop();
        }
    }

    fn change_entry(&mut self, members: &mut Members, key: &str, id: Id, changes: &[Change<'_>]) {
        let all_with = |name| -> Option<Vec<Change<'_>>> {
            changes.iter().map(|change| change.get(name)).collect()
        };
        match (members.get_mut(key), all_with(VALUE), all_with(CHANGE)) {
            (Some(entry), Some(values), _) => self.replace(entry, id, &values),
            (Some(entry), _, Some(inner)) => self.apply(entry, id, inner),
            (Some(_), ..) if all_with(REMOVE).is_some() => {
                members.shift_remove(key);
                self.record(changes[0], &Node::default(), EditKind::Removed);
            }
            (None, Some(values), _) => {
                let mut entry = values[0].node.clone();
                self.record(values[0], &entry, EditKind::Added);
                self.replace(&mut entry, id, &values);
                members.insert(key.to_owned(), entry);
            }
            (entry, ..) => {
                let why = match entry {
                    Some(_) => wording::CONTRADICTED,
                    None => wording::NO_SUCH_KEY,
                };
                for &change in changes {
                    self.refuse(change, why);
                }
            }
        }
    }

    /// Indexes count in the list as the model saw it, so removing one item moves no other's.
    fn change_items(&mut self, items: &mut Vec<Node>, id: Id, changes: Vec<Change<'_>>) {
        let mut added = Vec::new();
        let mut removed: BTreeMap<usize, Vec<Change<'_>>> = BTreeMap::new();
        let mut changed: BTreeMap<usize, Vec<Change<'_>>> = BTreeMap::new();
        for change in changes {
            let index = change.index(INDEX).or(change.index(REMOVE));
            let index = index.filter(|&index| index < items.len());
            match (change.get(ADD), index, change.get(CHANGE)) {
                (Some(item), ..) => added.push(item),
                (None, Some(index), Some(inner)) => changed.entry(index).or_default().push(inner),
                (None, Some(index), None) => removed.entry(index).or_default().push(change),
                (None, None, _) => {
                    self.refuse(change, &wording::no_such_item(items.len()));
                }
            }
        }

        for (index, mut item) in std::mem::take(items).into_iter().enumerate() {
            let changes = changed.remove(&index).unwrap_or_default();
            if let Some(removals) = removed.remove(&index) {
                if changes.is_empty() {
                    self.path.push(Segment::Index(index));
                    self.record(removals[0], &Node::default(), EditKind::Removed);
                    self.path.pop();
                } else {
                    for change in changes.into_iter().chain(removals) {
                        self.refuse(change, wording::REMOVED_AND_CHANGED);
                    }
                }
                continue;
            }
            if !changes.is_empty() {
                self.path.push(Segment::Index(items.len()));
                self.apply(&mut item, id, changes);
                self.path.pop();
            }
            items.push(item);
        }
        for change in added {
            let item = change.node.clone();
            self.path.push(Segment::Index(items.len()));
            self.record(change, &item, EditKind::Added);
            self.path.pop();
            items.push(item);
        }
    }

    /// Notes an edit. If the new value has problems, they are the change's.
    fn record(&mut self, change: Change<'_>, new: &Node, kind: EditKind) {
        for problem in new.all_problems(&self.path) {
            self.refused.push((change.position, problem));
        }
        let path = self.path.iter().cloned().collect();
        self.edits.push((change.position, Edit { path, kind }));
    }

    fn refuse(&mut self, change: Change<'_>, why: &str) {
        let path: Path = self.path.iter().cloned().collect();
        let problem = Problem::new(path, why, "the change cannot be made");
        self.refused.push((change.position, problem));
    }
}

/// A value that is only restated came from the record, so it need not stand in the message.
fn keep_what_is_unchanged(new: &mut Node, old: &Node) {
    if new.equals(old) {
        *new = old.clone();
        return;
    }
    if let (Json::List(new_items), Json::List(old_items)) = (&mut new.value, &old.value) {
        let old_items: IndexMap<String, &Node> = old_items
            .iter()
            .map(|item| (item.identity(), item))
            .collect();
        for item in new_items {
            if let Some(&old_item) = old_items.get(&item.identity()) {
                *item = old_item.clone();
            }
        }
    }
    for (segment, child) in new.children_mut() {
        if let Some(old_child) = old.child(&segment) {
            keep_what_is_unchanged(child, old_child);
        }
    }
}
