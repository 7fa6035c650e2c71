//! What is wrong with a reply, in words that a model can act on.

use std::fmt;
use std::ops::Deref;

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::{Document, Node, Path, Segment, clip};

pub(super) const CONFLICT: &str = "this key is given twice, with different values";
pub(super) const ECHO: &str = "found the schema itself, expected the actual values";

/// One thing that is wrong with an answer. It prints as its path and its message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// Where, in the shape that the model was shown.
    pub path: Path,
    /// What was found, clipped, and what is wanted.
    pub message: String,
}

impl Problem {
    pub(crate) fn new(path: Path, message: &str) -> Self {
        Self {
            path,
            message: clip(message, 600).into(),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.segments().is_empty() {
            f.write_str(&self.message)
        } else {
            write!(f, "{}: {}", clip(&self.path.to_string(), 400), self.message)
        }
    }
}

/// All that is wrong with an answer, up to 20 problems or about 2 KB. It derefs to a slice of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problems {
    listed: Vec<Problem>,
    omitted: usize,
    #[serde(skip)]
    is_setup_mistake: bool,
}

impl Problems {
    /// A problem with the answer as a whole.
    pub(crate) fn whole(message: impl Into<String>) -> Self {
        Self::one(Problem {
            path: Path::default(),
            message: message.into(),
        })
    }

    pub(crate) fn one(problem: Problem) -> Self {
        Self {
            listed: vec![problem],
            omitted: 0,
            is_setup_mistake: false,
        }
    }

    /// The first of `total` problems. Those past the cap are never put into words.
    pub(crate) fn capped(problems: impl Iterator<Item = Problem>, total: usize) -> Self {
        let (mut listed, mut bytes) = (Vec::new(), 0);
        for problem in problems.take(20) {
            bytes += problem.to_string().len();
            if bytes > 2000 && !listed.is_empty() {
                break;
            }
            listed.push(problem);
        }
        Self {
            omitted: total.saturating_sub(listed.len()),
            listed,
            is_setup_mistake: false,
        }
    }

    /// Whether only the programmer can mend this, so that asking the model again is of no use.
    pub(crate) fn is_setup_mistake(&self) -> bool {
        self.is_setup_mistake
    }

    /// The problems without any text of the model's or the user's, for errors' messages and traces.
    pub(crate) fn redacted(&self) -> String {
        format!("{} problems", self.listed.len() + self.omitted)
    }

    /// How many more there were.
    pub fn omitted(&self) -> usize {
        self.omitted
    }
}

impl Deref for Problems {
    type Target = [Problem];

    fn deref(&self) -> &[Problem] {
        &self.listed
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, problem) in self.listed.iter().enumerate() {
            write!(f, "{}{problem}", if index > 0 { "; " } else { "" })?;
        }
        if self.omitted > 0 {
            write!(f, "; and {} more", self.omitted)
        } else {
            Ok(())
        }
    }
}

impl std::error::Error for Problems {}

/// A few words for what stands in the reply.
pub(super) fn found(document: &Document<'_>, node: Node) -> String {
    match node {
        Node::String(text) => Value::from(clip(document.text(text), 40)).to_string(),
        Node::Number(text) => clip(document.text(text), 40).into(),
        Node::List(items) => format!("a list of {}", items.len()),
        Node::Object(_) => "an object".into(),
        scalar => document.to_value(scalar).to_string(),
    }
}

/// The items with commas between them, as many as make a readable line.
pub(super) fn listing<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let (mut line, mut items) = (String::new(), items.into_iter());
    for item in items.by_ref() {
        line += if line.is_empty() { "" } else { ", " };
        line += &clip(&item.to_string(), 80);
        if line.len() > 400 {
            break;
        }
    }
    match items.count() {
        0 => line,
        more => format!("{line} and {more} more"),
    }
}

/// Where in `root` a rule is broken, and what was found and is wanted there.
pub(super) fn broken_rule(
    document: &Document<'_>,
    root: Node,
    error: &ValidationError<'_>,
) -> (Path, String) {
    let (error, mut node) = (closest_branch(error), root);
    let path = error.instance_path().segments().map_while(|step| {
        let step = step.to_string();
        let segment = if let Node::List(_) = node {
            Segment::Index(step.parse().ok()?)
        } else {
            Segment::Key(step)
        };
        node = document.child(node, &segment)?;
        Some(segment)
    });
    (
        path.collect(),
        format!(
            "found {}, expected {}",
            found(document, node),
            wanted_by(error.kind())
        ),
    )
}

/// The error itself or, for a union, the first of the branch that came closest.
fn closest_branch<'e, 'i>(error: &'e ValidationError<'i>) -> &'e ValidationError<'i> {
    use ValidationErrorKind::{AnyOf, OneOfNotValid};
    let (AnyOf { context } | OneOfNotValid { context }) = error.kind() else {
        return error;
    };
    let is_another_branch =
        |error: &ValidationError<'_>| matches!(error.kind().keyword(), "type" | "const" | "enum");
    let closest = context
        .iter()
        .min_by_key(|errors| (errors.iter().any(is_another_branch), errors.len()));
    closest
        .and_then(|errors| errors.first())
        .map_or(error, closest_branch)
}

fn wanted_by(rule: &ValidationErrorKind) -> String {
    use ValidationErrorKind::*;
    match rule {
        Minimum { limit } => format!("at least {limit}"),
        Maximum { limit } => format!("at most {limit}"),
        ExclusiveMinimum { limit } => format!("more than {limit}"),
        ExclusiveMaximum { limit } => format!("less than {limit}"),
        MultipleOf { multiple_of } => format!("a multiple of {multiple_of}"),
        MinLength { limit } => format!("at least {limit} characters"),
        MaxLength { limit } => format!("at most {limit} characters"),
        Pattern { pattern } => format!("text that matches the pattern {pattern}"),
        Format { format } => match format.as_str() {
            "date" => "a date as YYYY-MM-DD".into(),
            "time" => "a time as HH:MM:SSZ or HH:MM:SS+HH:MM".into(),
            "date-time" => {
                "a date and time as YYYY-MM-DDTHH:MM:SSZ, or with +HH:MM for the Z".into()
            }
            "duration" => "an ISO 8601 duration such as P1DT2H".into(),
            "uri" => "an absolute URI with its scheme".into(),
            _ => format!("a valid {format}"),
        },
        MinItems { limit } => format!("at least {limit} items"),
        MaxItems { limit } => format!("at most {limit} items"),
        UniqueItems => "no item to be repeated".into(),
        MinProperties { limit } => format!("at least {limit} keys"),
        MaxProperties { limit } => format!("at most {limit} keys"),
        Required { property } => format!("it to have the key {property}"),
        Enum { options } => format!(
            "one of {}",
            listing(options.as_array().into_iter().flatten())
        ),
        Constant { expected_value } => expected_value.to_string(),
        Not { schema } => format!("a value that does not match {schema}"),
        OneOfMultipleValid { .. } => {
            "a value that fits only one of the alternatives, not several".into()
        }
        AdditionalProperties { unexpected } | UnevaluatedProperties { unexpected } => {
            format!(
                "it not to have the keys {}",
                listing(unexpected.iter().map(|key| format!("{key:?}")))
            )
        }
        other => format!("a value that meets the schema's `{}` rule", other.keyword()),
    }
}
