//! What a model is asked for in place of the user's schema, and what it is told about that.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::cursor::{ShapeCursor, Use, reachable};
use super::form::{self, Completeness, QUOTE, VALUE};
use super::locate::Source;
use super::node::{Json, Members, Node};
use super::{update, wording};
use crate::schema::Compiled;
use crate::schema::shape::{Kind, MARK_KEYWORD, Mark, Shapes};

pub(crate) struct Question {
    /// `None` where the user's own schema is asked for.
    asked: Option<Arc<Compiled>>,
    /// Words for the system prompt. No vendor is sent a mark.
    pub guidance: Option<String>,
}

/// Each is made once for a schema.
#[derive(Default)]
struct Questions {
    has_stray_mark: OnceLock<bool>,
    answer: OnceLock<Question>,
    changes: OnceLock<Question>,
    #[cfg(feature = "chunking")]
    part: OnceLock<Question>,
}

impl Question {
    pub fn answer(schema: &Compiled) -> &Self {
        schema.extension::<Questions>().answer.get_or_init(|| {
            let marks = Marks::of(&schema.shapes);
            let mut asked = None;
            if marks.has_cited {
                asked = Some(form::answer(&schema.shapes, Completeness::Whole));
            }
            Self {
                asked,
                guidance: wording::marks(&marks),
            }
        })
    }

    pub fn changes(schema: &Compiled) -> &Self {
        schema.extension::<Questions>().changes.get_or_init(|| {
            let changes = update::changes(&schema.shapes);
            let marks = Marks::of(&schema.shapes);
            Self {
                guidance: wording::join([
                    Some(wording::update(&changes)),
                    wording::marks_in_changes(&marks),
                ]),
                asked: Some(changes.schema),
            }
        })
    }

    #[cfg(feature = "chunking")]
    pub fn part(schema: &Compiled) -> &Self {
        schema.extension::<Questions>().part.get_or_init(|| {
            let marks = Marks::of(&schema.shapes);
            Self {
                asked: Some(form::answer(&schema.shapes, Completeness::Part)),
                guidance: wording::part(&marks),
            }
        })
    }

    /// For a schema that was derived already, and so has its citations.
    #[cfg(feature = "chunking")]
    pub fn settlement(schema: &Compiled, asked: Arc<Compiled>) -> Self {
        Self {
            guidance: wording::marks_briefly(&Marks::of(&schema.shapes)),
            asked: Some(asked),
        }
    }

    pub fn asked_in_place_of(&self, schema: &Arc<Compiled>) -> Arc<Compiled> {
        self.asked.as_ref().unwrap_or(schema).clone()
    }
}

/// An example's answer in the form that is asked for, with a quote beside each `cited` value.
///
/// An example does not say what supports a value. So the quote is the value where that stands in
/// the example's text, and else the whole of that text.
pub(crate) fn with_citations(answer: &str, text: &str, schema: &Compiled) -> Option<String> {
    if !schema.shapes.has_mark(Mark::Cited) {
        return None;
    }
    let mut answer = Node::parse(answer).ok()?;
    add_citations(
        &mut answer,
        ShapeCursor::root(&schema.shapes),
        &Source::new(text),
    );
    Some(answer.to_string())
}

fn add_citations(node: &mut Node, cursor: ShapeCursor<'_>, source: &Source) {
    let cursor = cursor.narrowed(node);
    for (segment, child) in node.children_mut() {
        add_citations(child, cursor.child(&segment), source);
    }
    if node.is_null() || !cursor.is_cited() {
        return;
    }
    let found = source.find_all(cursor.needle(node).as_slice());
    let span = found.first().and_then(|spans| spans.first());
    let quote = span.map_or(source.text().trim(), |span| &source.text()[span.clone()]);
    let members = Members::from([
        (QUOTE.into(), Json::String(quote.into()).into()),
        (VALUE.into(), std::mem::take(node)),
    ]);
    *node = Json::Object(members).into();
}

/// What a schema's marks ask for.
#[derive(Default)]
pub(super) struct Marks {
    /// The places with a `quoted` mark, such as `"lines[].name"`. The root's is empty.
    pub quoted: Vec<String>,
    pub has_cited: bool,
    /// Whether any number may have a fraction, so that "1.250" need not be 1250.
    pub has_fractions: bool,
    /// The shapes on the way to the one that is being visited.
    around: Vec<Use>,
    visits: usize,
}

impl Marks {
    /// Shared types multiply the paths through a schema, so the walk has an end.
    const MOST_VISITS: usize = 5000;

    fn of(shapes: &Shapes) -> Self {
        let mut marks = Self {
            has_cited: shapes.has_mark(Mark::Cited),
            ..Self::default()
        };
        if shapes.has_mark(Mark::Quoted) {
            marks.visit(&ShapeCursor::root(shapes), "");
            let mut kinds = reachable(shapes, shapes.root).map(|id| &shapes[id].kind);
            marks.has_fractions = kinds.any(|kind| matches!(kind, Kind::Number | Kind::Any));
        }
        marks
    }

    fn visit(&mut self, cursor: &ShapeCursor<'_>, path: &str) {
        self.visits += 1;
        if cursor.has_quoted_mark() {
            if !self.quoted.iter().any(|known| known == path) {
                self.quoted.push(path.to_owned());
            }
            return;
        }
        let dot = if path.is_empty() { "" } else { "." };
        let mut inner = Vec::new();
        for kind in cursor.kinds() {
            match kind {
                Kind::Object(object) => {
                    let fields = object.fields.iter();
                    inner.extend(
                        fields.map(|field| (field.shape, format!("{path}{dot}{}", field.name))),
                    );
                    let entries = object.entries.iter();
                    inner.extend(entries.map(|entry| (entry.value, format!("{path}{dot}*"))));
                }
                Kind::List(list) => {
                    let prefix = list.prefix.iter().enumerate();
                    inner.extend(prefix.map(|(index, &id)| (id, format!("{path}[{index}]"))));
                    inner.push((list.rest, format!("{path}[]")));
                }
                _ => {}
            }
        }
        for (id, path) in inner {
            let used = cursor.inner(id);
            if self.visits < Self::MOST_VISITS
                && self.around.len() < 32
                && !self.around.contains(&used)
            {
                self.around.push(used);
                self.visit(&ShapeCursor::new(cursor.shapes, vec![used]), &path);
                self.around.pop();
            }
        }
    }
}

/// Why a schema's marks cannot be honoured, if they cannot.
pub(crate) fn mistake_in_marks(schema: &Compiled) -> Option<&'static str> {
    let shapes = &schema.shapes;
    let known = &schema.extension::<Questions>().has_stray_mark;
    if *known.get_or_init(|| has_stray_mark(schema.source())) {
        return Some(
            "a mark stands under a keyword such as `then`, `contains` or `propertyNames`, where it cannot be checked; put it on the field itself",
        );
    }
    if !shapes.has_marks() {
        return None;
    }
    if !cfg!(feature = "evidence") {
        return Some(
            "the output has `quoted` or `cited` values, which need the `evidence` feature",
        );
    }
    for id in shapes.marked(Mark::Quoted) {
        if shapes
            .leaves(id)
            .all(|leaf| is_boolean_or_null(&shapes[leaf].kind))
        {
            return Some(
                "a boolean is marked `quoted`, but cannot stand in a text; mark it `cited`",
            );
        }
    }
    None
}

fn is_boolean_or_null(kind: &Kind) -> bool {
    match kind {
        Kind::Boolean | Kind::Null => true,
        Kind::Enum(choices) => choices
            .values
            .iter()
            .all(|value| matches!(value, Value::Bool(_) | Value::Null)),
        _ => false,
    }
}

/// Whether a mark stands under a keyword that no shape follows, or is referred to from there.
fn has_stray_mark(root: &Value) -> bool {
    let mut pending = vec![(root, false)];
    let mut seen_references = HashSet::new();
    while let Some((schema, is_unfollowed)) = pending.pop() {
        if let Value::Array(schemas) = schema {
            pending.extend(schemas.iter().map(|one| (one, is_unfollowed)));
        }
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match keyword.as_str() {
                MARK_KEYWORD if is_unfollowed && (value == "quoted" || value == "cited") => {
                    return true;
                }
                "$ref" if is_unfollowed => {
                    if let Some(pointer) = value.as_str().and_then(|to| to.strip_prefix('#'))
                        && seen_references.insert(pointer)
                        && let Some(target) = root.pointer(pointer)
                    {
                        pending.push((target, true));
                    }
                }
                "if" | "then" | "else" | "not" | "contains" | "propertyNames"
                | "dependentSchemas" | "dependencies" => pending.push((value, true)),
                // Their keys are names, and a field may be named "contains".
                "properties" | "patternProperties" | "$defs" | "definitions" => {
                    let named = value.as_object().into_iter().flatten();
                    pending.extend(named.map(|(_, one)| (one, is_unfollowed)));
                }
                _ => pending.push((value, is_unfollowed)),
            }
        }
    }
    false
}
