//! Whether `T` holds all that the model said. serde can lose some of it without an error.
//!
//! First a [`Search`] goes through the value with its shapes, and lists the suspects: values that
//! serde may have dropped or rounded. Then each suspect is probed. It is replaced with a value that
//! no type takes, and `T` is read again. If `T` does not notice the change, it never held the
//! value.
//!
//! For `enum { Brief { id }, Full { id, refund } }` and `{"id": 1, "refund": 5}`, `refund` is a
//! suspect. `T` is still read with a poisoned `refund`, so it was dropped, and the reply is
//! refused.

use std::collections::{HashMap, HashSet};

use super::context::Context;
use super::flaw::{Flaw, Wanted};
use super::matcher::{Matcher, Strictness};
use super::reading::Reading;
use super::visit::{Visit, visit_all};
use super::{explain, hidden_fields, parsed_keys};
use crate::json::wording::EXACT_NUMBER;
use crate::json::{Document, Node, Observed, Path, PathStep, Segment, Swallowed, number};
use crate::schema::shape::{Id, Kind, Precision, Probe};
use crate::schema::{Problems, wording};

/// Each probe reads the whole value again, so together they may read this many nodes.
const PROBE_BUDGET: usize = 20_000_000;

pub(super) fn audit(
    document: &mut Document<'_>,
    context: &Context<'_>,
    reading: &Reading,
    observed: &Observed,
    probe: Probe,
) -> Result<(), Problems> {
    if !context.compiled.has_a_type() {
        return Ok(());
    }
    parsed_keys::check(document, context, reading.node, observed, probe)?;
    let may_have_lost_data = reading.may_lose_data
        || !observed.swallowed.is_empty()
        || !observed.rounded.is_empty()
        || !observed.lists_with_repeats.is_empty();
    if !may_have_lost_data {
        return Ok(());
    }
    hidden_fields::check(document, context, reading.node, probe)?;

    let mut probes_left = 64 + PROBE_BUDGET / (document.node_count() + 1);
    let mut always_held = HashSet::new();
    for suspect in Search::run(document, context, reading.node, observed)? {
        if always_held.contains(&suspect.field) {
            continue;
        }
        // What cannot be checked counts as lost.
        if probes_left == 0 {
            return Err(suspect.if_lost);
        }
        probes_left -= 1;
        match suspect.probe(document, reading.node, observed, probe) {
            Verdict::Held => {}
            Verdict::AlwaysHeld => {
                always_held.insert(suspect.field);
            }
            Verdict::Lost => return Err(suspect.if_lost),
        }
    }
    Ok(())
}

/// A value that `T` may not hold.
struct Suspect {
    path: Path,
    /// The shape of its object, and its key.
    field: (Id, String),
    risk: Risk,
    if_lost: Problems,
}

#[derive(Clone, Copy)]
enum Risk {
    Dropped,
    /// It has more digits than `rust_decimal` holds, and may be meant for that type.
    Rounded,
}

enum Verdict {
    Held,
    /// The type fails if it cannot read this field, so no other value of the field needs a probe.
    AlwaysHeld,
    Lost,
}

impl Suspect {
    /// Reads the type with another value in the suspect's place. `before` was observed with the
    /// real one.
    fn probe(
        &self,
        document: &mut Document<'_>,
        mut root: Node,
        before: &Observed,
        probe: Probe,
    ) -> Verdict {
        let replacement = match self.risk {
            Risk::Dropped => Node::Poison,
            // Only a type without a limit on digits takes this.
            Risk::Rounded => Node::String(document.add_text("1e40")),
        };
        let Some(original) = document.replace(&mut root, &self.path, replacement) else {
            return Verdict::Lost;
        };
        let (is_ok, after) = probe(document, root);
        document.replace(&mut root, &self.path, original);

        // Other errors than before mean that the change broke a variant or an `Option` that was
        // whole.
        let is_unnoticed = is_ok && after.count_swallowed() == before.count_swallowed();
        match self.risk {
            Risk::Dropped if !is_ok => Verdict::AlwaysHeld,
            Risk::Dropped if is_unnoticed => Verdict::Lost,
            Risk::Dropped => Verdict::Held,
            Risk::Rounded if is_unnoticed => Verdict::Held,
            Risk::Rounded => Verdict::Lost,
        }
    }
}

/// Lists the suspects. It fails at once on a value that is surely lost.
struct Search<'s> {
    document: &'s Document<'s>,
    context: &'s Context<'s>,
    like_schema: Matcher<'s>,
    like_serde: Matcher<'s>,
    swallowed: HashMap<Node, &'s Swallowed>,
    /// The errors that were swallowed in the values around the current one, each with its depth.
    enclosing: Vec<(usize, &'s Swallowed)>,
    rounded: HashSet<Node>,
    lists_with_repeats: HashSet<Node>,
    /// The shape, keys and suspect key of each object so far. serde treats others like it the same
    /// way, unless it has refused some of their content.
    seen_objects: HashSet<(Id, Vec<&'s str>, String)>,
    seen_decimals: HashSet<Id>,
    suspects: Vec<Suspect>,
}

impl<'s> Search<'s> {
    fn run(
        document: &'s Document<'s>,
        context: &'s Context<'s>,
        root: Node,
        observed: &'s Observed,
    ) -> Result<Vec<Suspect>, Problems> {
        let swallowed = observed.swallowed.iter();
        let mut search = Search {
            document,
            context,
            like_schema: Matcher::new(context.shapes, Strictness::Schema),
            like_serde: Matcher::new(context.shapes, Strictness::Serde),
            swallowed: swallowed.map(|(node, errors)| (*node, errors)).collect(),
            enclosing: Vec::new(),
            rounded: observed.rounded.iter().copied().collect(),
            lists_with_repeats: observed.lists_with_repeats.iter().copied().collect(),
            seen_objects: HashSet::new(),
            seen_decimals: HashSet::new(),
            suspects: Vec::new(),
        };
        let mut outcome = Ok(());
        visit_all(document, context.shapes, root, &mut |visit| {
            if outcome.is_ok() {
                outcome = search.inspect(&visit);
            }
        });
        outcome?;
        Ok(search.suspects)
    }

    fn inspect(&mut self, visit: &Visit<'_>) -> Result<(), Problems> {
        let depth = visit.path.len();
        self.enclosing.retain(|&(at, _)| at < depth);
        if let Some(&swallowed) = self.swallowed.get(&visit.node) {
            self.enclosing.push((depth, swallowed));
        }
        self.check_digits(visit)?;
        self.check_set(visit)?;
        self.check_other_variants(visit)?;
        self.check_flattened_options(visit);
        Ok(())
    }

    fn swallowed_here(&self) -> Option<&'s Swallowed> {
        self.enclosing.last().map(|&(_, swallowed)| swallowed)
    }

    fn content_error_here(&self) -> Option<&'s str> {
        self.swallowed_here()?.content_error.as_deref()
    }

    /// `89014103211118510721` for a `Value` inside a tagged enum, or 30 digits for a `Decimal`.
    fn check_digits(&mut self, visit: &Visit<'_>) -> Result<(), Problems> {
        let precision = self.context.shapes[visit.leaf].precision;
        if precision == Precision::Exact && self.rounded.contains(&visit.node) {
            return Err(self.unexpected(visit, EXACT_NUMBER));
        }
        let Node::Decimal(digits) = visit.node else {
            return Ok(());
        };
        let digits = self.document.text(digits);
        // A decimal type refuses an integer that is too long, and rounds only a fraction.
        let may_be_rounded =
            number::width(digits) > number::DECIMAL_DIGITS && !number::is_whole(digits);
        if may_be_rounded && self.seen_decimals.insert(visit.leaf) {
            self.suspects.push(Suspect {
                path: self.document.path(visit.path),
                field: (visit.leaf, String::new()),
                risk: Risk::Rounded,
                if_lost: self.unexpected(visit, wording::DECIMAL_IN_RANGE),
            });
        }
        Ok(())
    }

    /// `uniqueItems` passes a UUID in lower and in upper case, and a `BTreeSet<Uuid>` keeps only
    /// one.
    fn check_set(&self, visit: &Visit<'_>) -> Result<(), Problems> {
        let shapes = self.context.shapes;
        let Kind::List(list) = &shapes[visit.leaf].kind else {
            return Ok(());
        };
        let is_a_set = shapes[visit.leaf].rules.simple.contains_key("uniqueItems");
        if !is_a_set || !self.lists_with_repeats.contains(&visit.node) {
            return Ok(());
        }
        for leaf in shapes.leaves(list.rest) {
            if let Some(format) = shapes[leaf].rules.simple.get("format")
                && matches!(format.as_str(), Some("uuid" | "ip" | "ipv6"))
            {
                return Err(self.unexpected(visit, wording::UNIQUE_IN_ANY_SPELLING));
            }
        }
        Ok(())
    }

    /// serde takes the first variant of an untagged enum that it can read, whatever that leaves
    /// out.
    ///
    /// With `Brief { id }` before `Full { id, refund }`, no reply ever gives `Full`. With
    /// `Sepa { iban, amount }` before `Cheque { amount }`, a refused IBAN gives a cheque.
    fn check_other_variants(&mut self, visit: &Visit<'_>) -> Result<(), Problems> {
        let document = self.document;
        let content_error = self.content_error_here();
        let mut is_earlier = true;
        for other in self.context.shapes.leaves(visit.id) {
            if other == visit.leaf {
                // serde gets past the variant that was meant only by refusing some content.
                if content_error.is_none() {
                    break;
                }
                is_earlier = false;
                continue;
            }
            if !self.like_serde.fits(document, visit.node, other) {
                continue;
            }
            let if_lost = match content_error {
                Some(message) => self.refused_by_type(visit, message),
                None => Problems::setup_mistake(wording::SHADOWED),
            };
            let flaws = self
                .like_schema
                .flaws(document, visit.node, other, Wanted::All, 64);
            for (within, flaw) in flaws.listed {
                match flaw {
                    Flaw::UndeclaredKey(key, _) => {
                        self.suspect_key(visit, within, key, if_lost.clone())
                    }
                    Flaw::Comment => {}
                    // For `Narrow(u8)` before `Wide(u32)`, the rule that 300 breaks is why serde
                    // went on.
                    _ if is_earlier && content_error.is_some() => {}
                    _ => return Err(if_lost),
                }
            }
            // Nothing was refused, so serde has stopped at this variant.
            if content_error.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// `#[serde(flatten)] address: Option<Address>` is `None` if it has a street and lacks a city.
    fn check_flattened_options(&mut self, visit: &Visit<'_>) {
        let document = self.document;
        let (Kind::Object(object), Node::Object(members)) =
            (&self.context.shapes[visit.leaf].kind, visit.node)
        else {
            return;
        };
        let Some(swallowed) = self.swallowed_here() else {
            return;
        };
        let mut missing = swallowed.missing_fields.clone();
        missing.retain(|name| {
            object.field(name).is_some() && document.member(visit.node, name).is_none()
        });
        if missing.is_empty() && swallowed.content_error.is_none() {
            return;
        }
        for &[key, _] in document.pairs(members) {
            // The schema shows each field of a flattened `Option` as optional.
            let field = object.field(document.string(key));
            if field.is_none_or(|field| field.is_required) {
                continue;
            }
            let if_lost = match &swallowed.content_error {
                Some(message) => self.refused_by_type(visit, message),
                None => self.incomplete(visit, key, &missing),
            };
            self.suspect_key(visit, Path::default(), key, if_lost);
        }
    }

    /// Makes a suspect of the member with this key, in the object at `within` below the visited
    /// value.
    fn suspect_key(&mut self, visit: &Visit<'_>, mut within: Path, key: Node, if_lost: Problems) {
        let document = self.document;
        within.0.push(Segment::Key(document.string(key).into()));
        // Dropping a null loses nothing.
        if document.descendant(visit.node, within.segments()) == Some(Node::Null) {
            return;
        }
        let name = within.to_string();
        let keys = match visit.node {
            Node::Object(members) => document.members(members).map(|(key, _)| key).collect(),
            _ => Vec::new(),
        };
        if self.content_error_here().is_none()
            && !self.seen_objects.insert((visit.leaf, keys, name.clone()))
        {
            return;
        }
        let mut path = document.path(visit.path);
        path.0.extend(within.0);
        self.suspects.push(Suspect {
            path,
            field: (visit.leaf, name),
            risk: Risk::Dropped,
            if_lost,
        });
    }

    fn unexpected(&self, visit: &Visit<'_>, wanted: &str) -> Problems {
        let path = self.document.path(visit.path);
        Problems::one(explain::unexpected(
            self.document,
            self.context,
            path,
            visit.node,
            wanted,
        ))
    }

    fn refused_by_type(&self, visit: &Visit<'_>, message: &str) -> Problems {
        let path = self.document.clipped_path(visit.path);
        Problems::one(explain::refused_by_type(self.context, path, message))
    }

    fn incomplete(&self, visit: &Visit<'_>, key: Node, missing: &[&str]) -> Problems {
        let steps = [visit.path, &[PathStep::Key(key)]].concat();
        let path = self.document.clipped_path(&steps);
        Problems::one(explain::problem(
            self.context,
            path,
            &wording::belongs_with(missing),
        ))
    }
}
