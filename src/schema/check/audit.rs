//! Whether `T` holds what the model said, where serde can lose some of it without an error.
//!
//! The shapes tell which values are at risk. Each of those is then put to the type itself: it is
//! replaced with something that nothing takes, and if the type does not notice, it never held it.

use std::collections::{HashMap, HashSet};

use super::matcher::{Flaw, Matcher, Strictness, Visit};
use super::pipeline::{Pipeline, Reading};
use super::{explain, hidden};
use crate::json::{Document, Node, Observed, Path, PathStep, Segment, Span, Swallowed, number};
use crate::schema::shape::{Id, Kind, Object, Precision, Probe};
use crate::schema::{Problem, Problems, wording};

/// Each probe reads the whole value again, so together they may read this many nodes.
const PROBE_BUDGET: usize = 20_000_000;

pub(super) fn audit(
    document: &mut Document<'_>,
    pipeline: &Pipeline<'_>,
    reading: &Reading,
    observed: &Observed,
    probe: Probe,
) -> Result<(), Problems> {
    let is_all_in_sight =
        reading.is_plain && observed.swallowed.is_empty() && observed.rounded.is_empty();
    if is_all_in_sight || !pipeline.compiled.has_a_type() {
        return Ok(());
    }
    hidden::check(document, pipeline, reading.node, probe)?;
    let suspects = Search::run(document, pipeline, reading.node, observed)?;
    let errors = count_swallowed(observed);
    let mut probes_left = 64 + PROBE_BUDGET / (document.node_count() + 1);
    let mut never_swallowed = HashSet::new();
    for suspect in suspects {
        if never_swallowed.contains(&suspect.field) {
            continue;
        }
        let stand_in = match suspect.risk {
            Risk::Dropped => Node::Poison,
            // Only a type without a limit on digits takes this.
            Risk::Rounded => Node::String(document.add_text("1e40")),
        };
        let mut root = reading.node;
        let mut outcome = None;
        if probes_left > 0
            && let Some(original) = document.replace(&mut root, &suspect.path, stand_in)
        {
            probes_left -= 1;
            outcome = Some(probe(document, root));
            document.replace(&mut root, &suspect.path, original);
        }
        match (suspect.risk, outcome) {
            (Risk::Rounded, Some((true, probed))) if count_swallowed(&probed) == errors => {}
            (Risk::Dropped, Some((false, _))) => _ = never_swallowed.insert(suspect.field),
            // The poison has broken a variant or an `Option` that was whole.
            (Risk::Dropped, Some((true, probed))) if count_swallowed(&probed) != errors => {}
            _ => return Err(suspect.if_lost),
        }
    }
    Ok(())
}

fn count_swallowed(observed: &Observed) -> usize {
    observed
        .swallowed
        .iter()
        .map(|(_, swallowed)| swallowed.count)
        .sum()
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
    Rounded,
}

/// Goes through the value beside its shapes, for what is surely lost and what may be.
struct Search<'s> {
    document: &'s Document<'s>,
    pipeline: &'s Pipeline<'s>,
    like_serde: Matcher<'s>,
    swallowed: HashMap<Node, &'s Swallowed>,
    /// The errors that were dropped in the values around the current one, each with its depth.
    enclosing: Vec<(usize, &'s Swallowed)>,
    rounded: HashSet<Node>,
    /// Objects with the same shape and keys fare alike, unless the type has refused some content.
    seen: HashSet<(Id, Vec<&'s str>, String)>,
    suspects: Vec<Suspect>,
}

impl<'s> Search<'s> {
    fn run(
        document: &'s Document<'s>,
        pipeline: &'s Pipeline<'s>,
        root: Node,
        observed: &'s Observed,
    ) -> Result<Vec<Suspect>, Problems> {
        let mut search = Search {
            document,
            pipeline,
            like_serde: Matcher::new(pipeline.shapes, Strictness::Serde),
            swallowed: observed
                .swallowed
                .iter()
                .map(|(node, errors)| (*node, errors))
                .collect(),
            enclosing: Vec::new(),
            rounded: observed.rounded.iter().copied().collect(),
            seen: HashSet::new(),
            suspects: Vec::new(),
        };
        let mut outcome = Ok(());
        Matcher::new(pipeline.shapes, Strictness::Schema).visit(
            document,
            root,
            &mut |matcher, visit| {
                if outcome.is_ok() {
                    outcome = search.inspect(matcher, &visit);
                }
            },
        );
        outcome.map(|()| search.suspects)
    }

    fn inspect(&mut self, matcher: &mut Matcher<'_>, visit: &Visit<'_>) -> Result<(), Problems> {
        let depth = visit.path.len();
        self.enclosing.retain(|&(at, _)| at < depth);
        if let Some(&swallowed) = self.swallowed.get(&visit.node) {
            self.enclosing.push((depth, swallowed));
        }
        self.check_digits(visit)?;
        self.check_other_variants(matcher, visit)?;
        if let (Kind::Object(object), Node::Object(members)) =
            (&self.pipeline.shapes[visit.leaf].kind, visit.node)
        {
            self.check_flattened_options(visit, object, members);
        }
        Ok(())
    }

    fn swallowed_here(&self) -> Option<&'s Swallowed> {
        self.enclosing.last().map(|&(_, swallowed)| swallowed)
    }

    fn refusal_here(&self) -> Option<&'s str> {
        self.swallowed_here()?.refusal.as_deref()
    }

    /// `89014103211118510721` for a `Value` inside a tagged enum, or 30 digits for a `Decimal`.
    fn check_digits(&mut self, visit: &Visit<'_>) -> Result<(), Problems> {
        let too_long = |wanted| {
            let path = self.document.path(visit.path);
            Problems::one(explain::unexpected(
                self.document,
                self.pipeline,
                path,
                visit.node,
                wanted,
            ))
        };
        match (self.pipeline.shapes[visit.leaf].precision, visit.node) {
            (Precision::Exact, node) if self.rounded.contains(&node) => {
                return Err(too_long(wording::INEXACT));
            }
            (_, Node::Decimal(digits))
                if number::width(self.document.text(digits)) > number::DECIMAL_DIGITS =>
            {
                let digits = self.document.text(digits);
                // An integer that is too long is refused, not rounded.
                if !number::is_whole(digits)
                    && self.seen.insert((visit.leaf, Vec::new(), String::new()))
                {
                    let if_lost = too_long("a number of at most 28 digits");
                    self.suspects.push(Suspect {
                        path: self.document.path(visit.path),
                        field: (visit.leaf, String::new()),
                        risk: Risk::Rounded,
                        if_lost,
                    });
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// serde takes the first variant of an untagged enum that it can read, whatever that leaves out.
    ///
    /// With `Brief { id }` before `Full { id, refund }`, no reply ever gives `Full`. With
    /// `Sepa { iban, amount }` before `Cheque { amount }`, a refused IBAN gives a cheque.
    fn check_other_variants(
        &mut self,
        matcher: &mut Matcher<'_>,
        visit: &Visit<'_>,
    ) -> Result<(), Problems> {
        let (document, refusal) = (self.document, self.refusal_here());
        let mut is_earlier = true;
        for other in self.pipeline.shapes.leaves(visit.id) {
            is_earlier &= other != visit.leaf;
            if !is_earlier && refusal.is_none() {
                break;
            }
            if other == visit.leaf || !self.like_serde.fits(document, visit.node, other) {
                continue;
            }
            let if_lost = match refusal {
                Some(refusal) => self.refused(visit, refusal),
                None => Problems::setup_mistake(wording::SHADOWED),
            };
            let flaws = matcher.flaws_under(document, visit.node, other, |_| true, 64);
            for (within, flaw) in flaws.listed {
                match flaw {
                    Flaw::UndeclaredKey(key, _) => {
                        self.suspect_key(visit, within, key, if_lost.clone())
                    }
                    Flaw::Comment => {}
                    // The rule that it breaks, such as the range of a `u8`, is what refused it.
                    _ if is_earlier && refusal.is_some() => {}
                    _ => return Err(if_lost),
                }
            }
            // Without a refusal, serde has stopped at this one.
            if refusal.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// `#[serde(flatten)] address: Option<Address>` is `None` if it has a street and lacks a city.
    fn check_flattened_options(&mut self, visit: &Visit<'_>, object: &Object, members: Span) {
        let Some(swallowed) = self.swallowed_here() else {
            return;
        };
        let missing = swallowed.missing_fields.iter().filter(|name| {
            object.field(name).is_some() && self.document.member(visit.node, name).is_none()
        });
        let missing: Vec<_> = missing.map(|name| format!("{name:?}")).collect();
        if missing.is_empty() && swallowed.refusal.is_none() {
            return;
        }
        for &[key, _] in self.document.pairs(members) {
            if object
                .field(self.document.string(key))
                .is_none_or(|field| field.is_required)
            {
                continue;
            }
            let if_lost = match &swallowed.refusal {
                Some(refusal) => self.refused(visit, refusal),
                None => Problems::one(self.incomplete(visit, key, &missing.join(" or "))),
            };
            self.suspect_key(visit, Path::default(), key, if_lost);
        }
    }

    /// Queues a probe of the member that has this key, in the object `within` the visited value.
    fn suspect_key(&mut self, visit: &Visit<'_>, within: Path, key: Node, if_lost: Problems) {
        let document = self.document;
        let mut inner = within;
        inner.0.push(Segment::Key(document.string(key).into()));
        let value = document.descendant(visit.node, inner.segments());
        // To drop a null is to lose nothing.
        if value == Some(Node::Null) {
            return;
        }
        let name = inner.to_string();
        let keys = match visit.node {
            Node::Object(members) => document.members(members).map(|(key, _)| key).collect(),
            _ => Vec::new(),
        };
        if self.refusal_here().is_none() && !self.seen.insert((visit.leaf, keys, name.clone())) {
            return;
        }
        let mut path = document.path(visit.path);
        path.0.extend(inner.0);
        self.suspects.push(Suspect {
            path,
            field: (visit.leaf, name),
            risk: Risk::Dropped,
            if_lost,
        });
    }

    fn refused(&self, visit: &Visit<'_>, refusal: &str) -> Problems {
        Problems::one(explain::refused(
            self.pipeline,
            self.document.clipped_path(visit.path),
            refusal,
        ))
    }

    fn incomplete(&self, visit: &Visit<'_>, key: Node, missing: &str) -> Problem {
        let path = self
            .document
            .clipped_path(&[visit.path, &[PathStep::Key(key)]].concat());
        let message =
            format!("this key belongs with {missing}, which is missing; give all of them, or none");
        explain::problem(self.pipeline, path, &message)
    }
}
