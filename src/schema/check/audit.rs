//! Whether `T` holds all that the model said. serde can lose some of it without an error.
//!
//! Inside an untagged enum or a flattened `Option`, serde *swallows* an error: it goes on with the
//! next variant, or with `None`. Such errors are recorded as `T` is read, and are the evidence
//! here.
//!
//! After the checks of [`parsed_keys`] and [`hidden_fields`], a [`Search`] goes through the value
//! with its shapes, and lists the suspects: values that serde may have dropped or rounded. A
//! [`Tester`] then reads `T` again for each, with something else in its place.
//!
//! For `enum { Brief { id }, Full { id, refund } }` and `{"id": 1, "refund": 5}`, `refund` is a
//! suspect. `T` is read just as well with a `refund` that no type takes, so it never held the 5.

use std::collections::{HashMap, HashSet};

use super::context::Context;
use super::flaw::{Flaw, Wanted};
use super::matcher::{Matcher, Strictness};
use super::reading::Reading;
use super::suspect::{Risk, Suspect, Tester};
use super::visit::{Visit, visit_all};
use super::{explain, hidden_fields, parsed_keys};
use crate::json::wording::EXACT_NUMBER;
use crate::json::{Document, Node, Observed, Path, PathStep, Segment, Swallowed, number};
use crate::schema::shape::{Id, Kind, Precision, Probe};
use crate::schema::{Problems, wording};

/// A value with more flaws than this under another variant is refused, since not all can be tested.
const MOST_FLAWS: usize = 10_000;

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

    let suspects = Search::run(document, context, reading.node, observed)?;
    let mut tester = Tester::new(document, reading.node, probe, observed);
    for suspect in suspects {
        if !tester.is_held(&suspect) {
            return Err(suspect.if_lost);
        }
    }
    Ok(())
}

/// Whether a value meets a variant's rules, such as a `maximum`, of which serde knows nothing.
#[derive(PartialEq, Eq)]
enum Rules {
    Met,
    Broken,
}

/// Lists the suspects. It fails at once on a value that is surely lost.
struct Search<'s> {
    document: &'s Document<'s>,
    context: &'s Context<'s>,
    /// Judges a value by all of a shape's rules.
    like_schema: Matcher<'s>,
    /// Judges it by structure alone, as serde does.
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

    /// The errors of the current value or, inside serde's buffer, of the nearest one around it.
    fn swallowed_here(&self) -> Option<&'s Swallowed> {
        self.enclosing.last().map(|&(_, swallowed)| swallowed)
    }

    fn content_error_here(&self) -> Option<&'s str> {
        self.swallowed_here()?.content_error.as_deref()
    }

    /// Looks for a number with more digits than its type holds.
    ///
    /// Such are `89014103211118510721` for a `Value` inside a tagged enum, or 30 digits for a
    /// `Decimal`.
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
    ///
    /// `visit.id` is the enum, and `visit.leaf` the variant that the model meant.
    fn check_other_variants(&mut self, visit: &Visit<'_>) -> Result<(), Problems> {
        match self.content_error_here() {
            None => self.check_earlier_variant(visit),
            Some(message) => self.check_variants_after_error(visit, message),
        }
    }

    /// No content was refused, so serde stopped at the first variant that has the right structure.
    fn check_earlier_variant(&mut self, visit: &Visit<'_>) -> Result<(), Problems> {
        let variants = self.context.shapes.leaves(visit.id);
        let mut earlier = variants.take_while(|&variant| variant != visit.leaf);
        let Some(taken) =
            earlier.find(|&variant| self.like_serde.fits(self.document, visit.node, variant))
        else {
            return Ok(());
        };
        let if_lost = Problems::setup_mistake(wording::SHADOWED);
        if self.suspect_keys_outside(visit, taken, &if_lost)? == Rules::Broken {
            return Err(if_lost);
        }
        Ok(())
    }

    /// Some content was refused, so serde may have gone on to any variant with the right structure.
    fn check_variants_after_error(
        &mut self,
        visit: &Visit<'_>,
        message: &str,
    ) -> Result<(), Problems> {
        let mut is_after_the_meant_variant = false;
        let mut errors_left = self
            .swallowed_here()
            .map_or(0, |errors| errors.counts.content);
        for variant in self.context.shapes.leaves(visit.id) {
            if variant == visit.leaf {
                is_after_the_meant_variant = true;
            } else if self.like_serde.fits(self.document, visit.node, variant) {
                let if_lost = self.refused_by_type(visit, message);
                if self.suspect_keys_outside(visit, variant, &if_lost)? == Rules::Met {
                    continue;
                }
                if is_after_the_meant_variant {
                    return Err(if_lost);
                }
                // For `Narrow(u8)` before `Wide(u32)`, the rule that 300 breaks is why serde went
                // on. A variant that left no error was taken in spite of its rule.
                if errors_left == 0 {
                    return Err(Problems::setup_mistake(wording::SHADOWED));
                }
                errors_left -= 1;
            }
        }
        Ok(())
    }

    /// Makes a suspect of each key that this variant has no place for, at any depth of the value.
    /// Returns whether the value meets the variant's other rules.
    fn suspect_keys_outside(
        &mut self,
        visit: &Visit<'_>,
        variant: Id,
        if_lost: &Problems,
    ) -> Result<Rules, Problems> {
        let flaws =
            self.like_schema
                .flaws(self.document, visit.node, variant, Wanted::All, MOST_FLAWS);
        if flaws.total > MOST_FLAWS {
            return Err(if_lost.clone());
        }
        let mut rules = Rules::Met;
        for (within, flaw) in flaws.listed {
            match flaw {
                Flaw::UndeclaredKey(key, _) => {
                    self.suspect_key(visit, within, key, Risk::OtherVariant, if_lost.clone());
                }
                // Comments have been judged already, under the variant that was meant.
                Flaw::Comment => {}
                _ => rules = Rules::Broken,
            }
        }
        Ok(rules)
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
            let risk = Risk::FlattenedOption {
                object: visit.leaf,
                key: document.string(key).into(),
            };
            self.suspect_key(visit, Path::default(), key, risk, if_lost);
        }
    }

    /// Makes a suspect of the member with this key, in the object at `within` below the visited
    /// value.
    fn suspect_key(
        &mut self,
        visit: &Visit<'_>,
        mut within: Path,
        key: Node,
        risk: Risk,
        if_lost: Problems,
    ) {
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
            && !self.seen_objects.insert((visit.leaf, keys, name))
        {
            return;
        }
        let mut path = document.path(visit.path);
        path.0.extend(within.0);
        self.suspects.push(Suspect {
            path,
            risk,
            if_lost,
        });
    }

    /// The problem "found .., expected `wanted`".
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
