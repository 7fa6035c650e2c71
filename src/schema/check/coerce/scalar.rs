//! Strings, numbers and literals that are written as one another, or in another spelling.

use std::borrow::Cow;

use super::Coercer;
use crate::json::{Node, RepairKind, Slice, number};
use crate::schema::check::likeness::{Likeness, likeness};
use crate::schema::check::matcher::survives_rounding;
use crate::schema::shape::{Id, Kind, Precision, Shape};

impl Coercer<'_, '_> {
    /// The scalar as one of a type that its place admits.
    pub(super) fn convert_scalar(&mut self, node: Node, id: Id) -> Option<Node> {
        let (converted, kind) = match node {
            Node::String(slice) => match literal_in(self.document.text(slice).trim()) {
                Some(literal) => literal,
                None => (
                    self.number_in_string(slice, id)?,
                    RepairKind::StringToNumber,
                ),
            },
            // The digits are taken as they were written, so `1.10` keeps its zero.
            Node::Number(digits) => (Node::String(digits), RepairKind::NumberToString),
            Node::Integer(integer) => {
                let digits = self.document.add_text(&integer.to_string());
                (Node::String(digits), RepairKind::NumberToString)
            }
            _ => return None,
        };
        let mut leaves = self.shapes.leaves(id);
        if !leaves
            .any(|leaf| likeness(self.document, self.shapes, converted, leaf) == Likeness::Alike)
        {
            return None;
        }
        self.log.repair(kind);
        Some(self.value(converted, id))
    }

    /// `"7"`, `" 3.0 "` or `"1,234.5"`.
    fn number_in_string(&mut self, slice: Slice, id: Id) -> Option<Node> {
        let text = self.document.text(slice).trim();
        if let Ok(integer) = text.parse::<i64>()
            && number::spelling(text).is_some()
        {
            return Some(Node::Integer(integer));
        }
        let mut digits = number_in(text)?;
        if !self.shapes.can_be(id, |kind| matches!(kind, Kind::Number)) && number::is_whole(&digits)
        {
            if could_be_thousands(text) {
                return None;
            }
            digits = number::as_integer(&digits)?.into();
        }
        if *digits == *self.document.text(slice) {
            return Some(Node::Number(slice));
        }
        let digits = digits.into_owned();
        Some(Node::Number(self.document.add_text(&digits)))
    }

    /// `"On Hold"` for `on_hold`. `"mb"` for `Mb` or `MB` stays as it is.
    pub(super) fn respell_enum(&mut self, node: Node, id: Id) -> Node {
        let Node::String(text) = node else {
            return node;
        };
        if !self.permissions.convert {
            return node;
        }
        let shapes = self.shapes;
        let mut matches = Vec::new();
        for leaf in shapes.leaves(id) {
            if let Kind::Enum(choices) = &shapes[leaf].kind {
                match choices.strings.spellings(self.document.text(text)) {
                    Some(Some(position)) => matches.extend(choices.values[position].as_str()),
                    // Several values of this enum differ only in case.
                    Some(None) => return node,
                    None => {}
                }
            }
        }
        matches.dedup();
        let [only] = matches[..] else {
            return node;
        };
        self.log.repair(RepairKind::EnumSpelling);
        Node::String(self.document.add_text(only))
    }

    /// `3.0` or `1e3` where an integer is wanted.
    pub(super) fn integer(&mut self, slice: Slice) -> Node {
        let digits = self.document.text(slice);
        // A `Value` that is valid as it stands keeps its `3.0`.
        let may_stay =
            !self.shapes.is_typed && !self.permissions.convert && number::fits_a_float(digits);
        if number::is_written_whole(digits) || may_stay || !self.permissions.respell {
            return Node::Number(slice);
        }
        let Some(integer) = number::as_integer(digits) else {
            return Node::Number(slice);
        };
        self.log.repair(RepairKind::WholeNumber);
        Node::Number(self.document.add_text(&integer))
    }

    /// Prepares a number for a type of this precision. Its value stays, so no repair is reported.
    #[inline]
    pub(super) fn number(&mut self, node: Node, shape: &Shape) -> Node {
        let precision = shape.precision;
        match (node, precision) {
            (Node::Number(digits) | Node::String(digits), Precision::Decimal) => {
                self.decimal(digits)
            }
            (Node::Number(digits), _) => {
                self.may_lose_data |= !survives_rounding(self.document, node, shape);
                if self.shapes.is_typed {
                    return node;
                }
                self.float_in_a_value(digits, precision)
            }
            _ => node,
        }
    }

    fn decimal(&mut self, slice: Slice) -> Node {
        let digits = number::as_json(self.document.text(slice));
        self.may_lose_data |=
            !number::is_short(&digits) && number::width(&digits) > number::DECIMAL_DIGITS;
        match digits {
            Cow::Borrowed(_) => Node::Decimal(slice),
            Cow::Owned(digits) => Node::Decimal(self.document.add_text(&digits)),
        }
    }

    /// A `Value` refuses to round, but a schema that says `number` has asked for a float.
    ///
    /// `0.16666666666666666667` is rounded. `12345678901234567.89` is not, since it would lose its
    /// cents.
    fn float_in_a_value(&mut self, slice: Slice, precision: Precision) -> Node {
        let digits = self.document.text(slice);
        if number::is_written_whole(digits) || number::fits_a_value(digits) {
            return Node::Number(slice);
        }
        let float = number::float(digits);
        if precision == Precision::Exact && float.abs() >= 1e12 {
            return Node::Number(slice);
        }
        Node::Number(self.document.add_text(&format!("{float:e}")))
    }
}

/// The number that the text spells. Commas count only where they cannot be a decimal comma:
/// in `1,200,000` and `1,234.5`, but not in `1,200`.
fn number_in(text: &str) -> Option<Cow<'_, str>> {
    if number::spelling(text).is_some() {
        return Some(text.into());
    }
    let (whole, fraction) = text.split_at(text.find('.').unwrap_or(text.len()));
    let groups: Vec<_> = whole.trim_start_matches(['-', '+']).split(',').collect();
    let (first, rest) = groups.split_first()?;
    let is_grouped = (1..=3).contains(&first.len()) && rest.iter().all(|group| group.len() == 3);
    let is_certain = rest.len() > 1 || (rest.len() == 1 && !fraction.is_empty());
    let plain = whole.replace(',', "") + fraction;
    if !is_grouped || !is_certain || number::spelling(&plain).is_none() {
        return None;
    }
    Some(plain.into())
}

/// `12.000` is twelve, or twelve thousand.
fn could_be_thousands(text: &str) -> bool {
    text.split_once('.')
        .is_some_and(|(whole, fraction)| fraction.len() == 3 && !whole.contains(','))
}

fn literal_in(text: &str) -> Option<(Node, RepairKind)> {
    const LITERALS: [(&str, Node, RepairKind); 5] = [
        ("true", Node::Bool(true), RepairKind::StringToBoolean),
        ("yes", Node::Bool(true), RepairKind::StringToBoolean),
        ("false", Node::Bool(false), RepairKind::StringToBoolean),
        ("no", Node::Bool(false), RepairKind::StringToBoolean),
        ("null", Node::Null, RepairKind::StringToNull),
    ];
    for (word, node, kind) in LITERALS {
        if text.eq_ignore_ascii_case(word) {
            return Some((node, kind));
        }
    }
    None
}
