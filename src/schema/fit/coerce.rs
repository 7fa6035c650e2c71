//! A value of the wrong kind, and the conversions that neither invent nor lose anything.

use std::borrow::Cow;

use super::Fitter;
use super::ledger::{Hop, Trial};
use crate::json::{Candidate, Node, RepairKind, number};
use crate::schema::shape::{Id, Kind, List};

impl<'s> Fitter<'s, '_, '_> {
    pub(super) fn mismatch(&mut self, node: Node, id: Id) -> Node {
        let is_inferred = self.terms.shapes[id].is_inferred;
        let lifted = if is_inferred && !self.terms.was_sent {
            None
        } else {
            self.lift(node, id)
        };
        let lifted = match lifted {
            Some(lifted) if lifted.fits() => return self.ledger.keep(lifted),
            _ if is_inferred => return node,
            lifted => lifted,
        };
        if self.terms.parsing.coerce
            && let Some((converted, kind)) = self.convert_scalar(node, id)
        {
            self.ledger.repair(kind);
            return self.fit(converted, id);
        }
        let mut readings = if self.terms.parsing.coerce {
            self.restructure(node, id)
        } else {
            Vec::new()
        };
        let failed: Vec<_> = readings.extract_if(.., |reading| !reading.fits()).collect();
        // What is wrong inside a list, a wrapper or JSON text says more than that it is in one.
        let holds_a_value = matches!(node, Node::Object(_) | Node::List(_))
            || self.decoded.get(&node).is_some_and(Option::is_some);
        let closest = lifted
            .filter(|_| self.terms.was_sent)
            .or(failed.into_iter().next().filter(|_| holds_a_value));
        match closest {
            Some(closest) if readings.is_empty() => self.ledger.keep(closest),
            _ => self.only_reading(readings, node, id),
        }
    }

    /// The scalar as one of the shape's kind.
    fn convert_scalar(&mut self, node: Node, id: Id) -> Option<(Node, RepairKind)> {
        let kind = &self.terms.shapes[id].kind;
        let converted = match node {
            Node::String(span) => {
                let text = self.document.text(span).trim();
                if let Kind::Enum(choices) = kind
                    && let Some(position) = choices.strings.respelt(text)
                {
                    let member = self.document.add_text(choices.values[position].as_str()?);
                    (Node::String(member), RepairKind::EnumSpelling)
                } else if let Some(number) = number_in(text)
                    .filter(|_| matches!(kind, Kind::Number) || !could_be_thousands(text))
                {
                    let respelt = (number.len() != span.len()).then(|| number.into_owned());
                    let number = respelt.map_or(span, |number| self.document.add_text(&number));
                    (Node::Number(number), RepairKind::StringToNumber)
                } else {
                    literal_in(text)?
                }
            }
            // The digits are taken as they were written, so `1.10` keeps its zero.
            Node::Number(span) => (Node::String(span), RepairKind::NumberToString),
            Node::Integer(integer) => (
                Node::String(self.document.add_text(&integer.to_string())),
                RepairKind::NumberToString,
            ),
            _ => return None,
        };
        self.is_of(kind, converted.0).then_some(converted)
    }

    /// Each way of taking the value out of something, or putting it into a list.
    fn restructure(&mut self, node: Node, id: Id) -> Vec<Trial<'s>> {
        let (kind, mut readings) = (&self.terms.shapes[id].kind, Vec::new());
        if let Some((key, inner)) = self.wrapped(node, id) {
            readings.push(self.unwrapped(key, inner, id));
        }
        match (kind, node) {
            (Kind::Object(_) | Kind::List(_), Node::String(_))
                if self
                    .document
                    .string(node)
                    .trim_start()
                    .trim_start_matches('"')
                    .starts_with(['{', '[', '`']) =>
            {
                readings.extend(
                    self.decode(node)
                        .map(|inner| self.converted(RepairKind::JsonInString, inner, id)),
                );
            }
            (Kind::List(list), _) if self.could_be_one_item(node, list) => {
                readings.push(self.item_as_list(node, list, id))
            }
            (Kind::List(_), _) => {}
            (_, Node::List(items)) => {
                if let &[only] = self.document.nodes(items)
                    && only != Node::Null
                {
                    readings.push(self.within(Hop::index(0).for_model_only(), |this| {
                        this.converted(RepairKind::ListToItem, only, id)
                    }));
                }
            }
            _ => {}
        }
        readings
    }

    fn converted(&mut self, kind: RepairKind, node: Node, id: Id) -> Trial<'s> {
        self.attempt(|this| {
            this.ledger.repair(kind);
            let trial = this.attempt_fit(node, id);
            this.ledger.keep(trial)
        })
    }

    /// The value that a string holds as JSON text.
    pub(super) fn decode(&mut self, string: Node) -> Option<Node> {
        let depth = self.terms.parsing.max_depth.saturating_sub(self.depth);
        *self.decoded.entry(string).or_insert_with(|| {
            let text = self.document.string(string).trim();
            let fenced = text
                .strip_prefix("```")
                .and_then(|text| text.strip_suffix("```"));
            let text = fenced
                .map_or(text, |inside| inside.strip_prefix("json").unwrap_or(inside))
                .to_owned();
            Candidate::read(self.document, &text, depth)
                .ok()
                .filter(|read| read.conflict.is_none())
                .map(|read| read.node)
        })
    }

    fn could_be_one_item(&self, node: Node, list: &List) -> bool {
        match node {
            // Among the items of a list of lists, it could be a list of its own or share one.
            _ if self.ledger.is_at_an_item() => false,
            Node::Object(members) => {
                members.len() > 0
                    && self.terms.shapes.can_be(list.item(0), |kind| {
                        matches!(kind, Kind::Object(_) | Kind::Any)
                    })
            }
            // At the root it is more likely a remark than an item.
            _ if self.ledger.is_at_root() && self.depth == 0 => false,
            Node::String(text) => !could_be_no_single_item(self.document.text(text)),
            _ => node != Node::Null,
        }
    }

    fn item_as_list(&mut self, item: Node, list: &List, id: Id) -> Trial<'s> {
        self.attempt(|this| {
            this.ledger.repair(RepairKind::ItemToList);
            let trial = this.within(Hop::index(0).for_user_only(), |this| {
                this.attempt_fit(item, list.item(0))
            });
            let item = this.ledger.keep(trial);
            let list = Node::List(this.document.add_nodes(&[item]));
            this.ruled(list, id)
        })
    }
}

/// The number that the text spells. Commas count only where they cannot be a decimal comma.
fn number_in(text: &str) -> Option<Cow<'_, str>> {
    if number::spelling(text).is_some() {
        return Some(text.into());
    }
    let (whole, fraction) = text
        .split_once('.')
        .map_or((text, None), |(whole, fraction)| (whole, Some(fraction)));
    let mut groups = whole.trim_start_matches(['-', '+']).split(',');
    let first = groups.next()?;
    let commas = groups.clone().count();
    let is_grouped = (1..=3).contains(&first.len())
        && groups.all(|group| group.len() == 3)
        && (commas > 1 || fraction.is_some());
    let plain =
        (commas > 0 && is_grouped).then(|| whole.replace(',', "") + &text[whole.len()..])?;
    number::spelling(&plain).map(|_| plain.into())
}

/// `12.000` is twelve, or twelve thousand.
fn could_be_thousands(text: &str) -> bool {
    text.split_once('.')
        .is_some_and(|(whole, fraction)| fraction.len() == 3 && !whole.contains(','))
}

/// Whether text in place of a list could be a list of several things, or of none.
fn could_be_no_single_item(text: &str) -> bool {
    let text = text.trim().trim_end_matches('.').to_lowercase();
    let first_word = text.split(' ').next().unwrap_or_default();
    text.contains([',', ';', '\n', '|', '，', '、'])
        || [" and ", " or ", " / "]
            .iter()
            .any(|joint| text.contains(joint))
        || matches!(
            first_word,
            "" | "-" | "no" | "not" | "none" | "nothing" | "null" | "n/a" | "unknown"
        )
}

fn literal_in(text: &str) -> Option<(Node, RepairKind)> {
    let is = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    if is(&["true", "yes"]) || is(&["false", "no"]) {
        Some((
            Node::Bool(is(&["true", "yes"])),
            RepairKind::StringToBoolean,
        ))
    } else {
        is(&["null"]).then_some((Node::Null, RepairKind::StringToNull))
    }
}
