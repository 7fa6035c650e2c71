//! The `jsonschema` crate's verdict on a value, at a bounded cost.

mod cursor;
mod formats;
mod numeral;
mod patterns;

use jsonschema::error::ValidationErrorKind;
use jsonschema::json::Node as _;
use jsonschema::{Draft, ValidationError};
use serde_json::Value;

use self::cursor::{Flat, Meter};
use self::patterns::{LONGEST_TEXT, LimitedPattern, SlowPatterns};
use super::wording;
use crate::json::{Document, Node, Path, Segment, Step, Walk};

/// How often the validator may look at each node of a value. Finding errors allocates at each look,
/// so it gets fewer.
const LOOKS_TO_VALIDATE: usize = 1000;
const LOOKS_TO_EXPLAIN: usize = 20;

const MOST_BROKEN_RULES: usize = 100;

pub(super) struct Validator {
    inner: jsonschema::Validator<Flat>,
    has_slow_key_patterns: bool,
}

/// A rule that a value breaks.
pub(super) struct BrokenRule {
    /// From the value that was checked to the one that breaks the rule.
    pub path: Path,
    pub node: Node,
    /// What the rule asks for, in words.
    pub wanted: String,
    pub keyword: String,
}

impl Validator {
    /// The schema `is_typed` if a Rust type stands behind it, which checks some things itself.
    pub fn new(
        schema: &Value,
        draft: Draft,
        is_typed: bool,
    ) -> Result<Self, ValidationError<'static>> {
        let mut options = jsonschema::options_for::<Flat>()
            .offline()
            .with_draft(draft)
            .should_validate_formats(true);
        if is_typed {
            for (format, check) in formats::OF_RUST_TYPES {
                options = options.with_format(format, check);
            }
        } else {
            for (format, least, most) in formats::INTEGERS {
                options = options.with_number_format(format, move |number| {
                    formats::is_in_range(number, least..=most)
                });
            }
        }
        let slow_patterns = SlowPatterns::in_schema(schema);
        if slow_patterns.for_values {
            options = options.with_keyword("pattern", |_, pattern, _| {
                Ok(Box::new(LimitedPattern::new(pattern)?))
            });
        }
        Ok(Self {
            inner: options.build(schema)?,
            has_slow_key_patterns: slow_patterns.for_keys,
        })
    }

    /// A value that would take far more than linear time to check is not valid.
    #[inline]
    pub fn is_valid(&self, document: &Document<'_>, node: Node) -> bool {
        if self.has_an_overlong_key(document, node) {
            return false;
        }
        let meter = meter(document, LOOKS_TO_VALIDATE);
        self.inner.is_valid(meter.at(&node)) && !meter.ran_out()
    }

    /// The first of the rules that the value breaks, or none if finding them costs too much.
    pub fn broken_rules(&self, document: &Document<'_>, node: Node) -> Vec<BrokenRule> {
        if self.has_an_overlong_key(document, node) {
            return vec![BrokenRule {
                path: Path::default(),
                node,
                wanted: wording::shorter_keys(LONGEST_TEXT),
                keyword: "patternProperties".into(),
            }];
        }
        let meter = meter(document, LOOKS_TO_EXPLAIN);
        let errors = self.inner.iter_errors(meter.at(&node));
        let errors: Vec<_> = errors.take(MOST_BROKEN_RULES).collect();
        if meter.ran_out() {
            return Vec::new();
        }
        let rules = errors
            .iter()
            .map(|error| BrokenRule::new(document, node, error));
        rules.collect()
    }

    fn has_an_overlong_key(&self, document: &Document<'_>, node: Node) -> bool {
        if !self.has_slow_key_patterns {
            return false;
        }
        let mut walk = Walk::new(node);
        std::iter::from_fn(|| walk.next(document))
            .any(|step| matches!(step, Step::Key(key) if key.chars().count() > LONGEST_TEXT))
    }
}

fn meter<'a>(document: &'a Document<'a>, looks_per_node: usize) -> Meter<'a> {
    // A tiny value may meet a large schema, so each counts as at least this many nodes.
    const BASE_NODES: usize = 1000;

    let nodes = document.node_count().saturating_add(BASE_NODES);
    Meter::new(document, nodes.saturating_mul(looks_per_node))
}

/// Whether the node is this value, as `enum` and `const` mean it.
pub(super) fn equals(document: &Document<'_>, node: Node, value: &Value) -> bool {
    Meter::new(document, usize::MAX)
        .at(&node)
        .equals_value(value)
}

impl BrokenRule {
    fn new(document: &Document<'_>, root: Node, error: &ValidationError<'_>) -> Self {
        let error = closest_branch(error);
        let mut path = Path::default();
        let mut node = root;
        for step in error.instance_path().segments() {
            let step = step.to_string();
            // A pointer does not tell the index 0 from the key "0", but the node does.
            let segment = match (node, step.parse()) {
                (Node::List(_), Ok(index)) => Segment::Index(index),
                _ => Segment::Key(step),
            };
            let Some(child) = document.child(node, &segment) else {
                break;
            };
            node = child;
            path.0.push(segment);
        }
        Self {
            path,
            node,
            wanted: wording::wanted_by(error.kind(), document.string(node)),
            keyword: error.kind().keyword().into(),
        }
    }
}

/// The error itself or, for a union, the first of the branch that came closest.
fn closest_branch<'e, 'i>(error: &'e ValidationError<'i>) -> &'e ValidationError<'i> {
    use ValidationErrorKind::{AnyOf, OneOfNotValid};
    let (AnyOf { context } | OneOfNotValid { context }) = error.kind() else {
        return error;
    };
    let closest = context.iter().min_by_key(|errors| {
        // A wrong type or tag shows that the model meant another branch, however few its errors.
        let mut keywords = errors.iter().map(|error| error.kind().keyword());
        let is_another_branch =
            keywords.any(|keyword| matches!(keyword, "type" | "const" | "enum"));
        (is_another_branch, errors.len())
    });
    closest
        .and_then(|errors| errors.first())
        .map_or(error, closest_branch)
}
