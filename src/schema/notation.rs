//! A schema as a model reads it best: like a TypeScript type, with descriptions as comments.

use serde_json::Value;

use super::shape::{Id, Kind, Layout, List, Object, Shape, Shapes};

/// A shared shape of up to about this many parts is shorter to repeat than to name.
const REPEATABLE: usize = 2;
const DEEPEST: usize = 24;

/// Asks for the shape where nothing else holds the model to it.
pub(super) fn prompt(shapes: &Shapes) -> String {
    // Small models mostly go wrong at the very start, with prose or with a key of their own.
    let start = match shapes.kind(shapes.root) {
        Kind::Object(object) => match object.fields.first().filter(|field| field.is_required) {
            Some(first) => format!(", starting with {{{}:", Value::from(first.name.as_str())),
            None => ", starting with {".into(),
        },
        Kind::List(_) => ", starting with [".into(),
        // They copy the notation of a union, bars and all.
        Kind::Union(_) if !shapes.can_be(shapes.root, |kind| kind.as_object().is_none()) => {
            ", with one of these, starting with {".into()
        }
        _ => ".".into(),
    };
    // They give a tree as a map from its nodes' names.
    let mut layout = Layout::new(shapes, REPEATABLE);
    let root = shapes.target(shapes.root);
    let which = if layout.is_recursive(root) && shapes.kind(root).as_object().is_some() {
        format!(" with the outermost {},", layout.name(shapes, root))
    } else {
        String::new()
    };
    format!(
        "Type:\n{}\nReply{which} in JSON only{start}",
        notation(shapes)
    )
}

/// Shows a shape that the server enforces, so that the model knows what its fields mean.
pub(super) fn reminder(shapes: &Shapes) -> String {
    format!("Answer in JSON of this type:\n{}", notation(shapes))
}

pub(super) fn notation(shapes: &Shapes) -> String {
    let mut writer = Writer {
        shapes,
        layout: Layout::new(shapes, REPEATABLE),
    };
    let mut lines = vec![writer.child(shapes.root, "", 0).headed("")];
    while let Some((id, name)) = writer.layout.next_unwritten() {
        lines.push(writer.body(id, "", 0).headed(&format!("type {name} = ")));
    }
    lines.join("\n")
}

/// The shape's rules and default, without those that its structure already shows.
pub(super) fn rules_worth_saying(shape: &Shape) -> impl Iterator<Item = (&str, &Value)> {
    let is_shown = |keyword: &str, value: &Value| match (&shape.kind, keyword) {
        (Kind::List(list), "maxItems") => list.rest == Id::NEVER && *value == list.prefix.len(),
        (_, "minItems" | "minLength" | "minProperties") => *value == 0,
        _ => false,
    };
    let default = shape.default.as_ref().map(|default| ("default", default));
    shape
        .rules
        .iter()
        .filter(move |(keyword, value)| !is_shown(keyword, value))
        .chain(default)
}

/// A rule in a few characters.
pub(super) fn rule(keyword: &str, value: &Value) -> String {
    let text = value.as_str().map_or_else(|| value.to_string(), one_line);
    match keyword {
        "minimum" => format!(">= {text}"),
        "maximum" => format!("<= {text}"),
        "exclusiveMinimum" => format!("> {text}"),
        "exclusiveMaximum" => format!("< {text}"),
        "multipleOf" => format!("multiple of {text}"),
        "minLength" => format!("min {text} chars"),
        "maxLength" => format!("max {text} chars"),
        "minItems" => format!("min {text} items"),
        "maxItems" => format!("max {text} items"),
        "minProperties" => format!("min {text} keys"),
        "maxProperties" => format!("max {text} keys"),
        "uniqueItems" => "unique".into(),
        "pattern" => format!(
            "/{}/",
            value.as_str().unwrap_or_default().replace('\n', r"\n")
        ),
        "format" if text == "date" => "date, YYYY-MM-DD".into(),
        "format" if text == "partial-date-time" => "YYYY-MM-DDTHH:MM:SS".into(),
        "format" if text == "partial-time" => "HH:MM:SS".into(),
        "format" => text,
        _ => format!("{keyword} {value}"),
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A type, and the comment that goes with it.
#[derive(Default)]
struct Written {
    text: String,
    comment: String,
    /// Whether it needs brackets before `[]`.
    is_compound: bool,
}

impl Written {
    fn plain(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    fn is_one_line(&self) -> bool {
        self.comment.is_empty() && !self.text.contains('\n')
    }

    /// The comment on a line of its own, and then the type.
    fn headed(&self, label: &str) -> String {
        if self.comment.is_empty() {
            format!("{label}{}", self.text)
        } else {
            format!("// {}\n{label}{}", self.comment, self.text)
        }
    }

    /// The type and `end`, with the comment wherever it stays closest to its start.
    fn line(&self, label: &str, end: &str) -> String {
        if self.comment.is_empty() || self.text.contains('\n') {
            self.headed(label) + end
        } else {
            format!("{label}{}{end} // {}", self.text, self.comment)
        }
    }

    fn explained(mut self, words: &str) -> Self {
        if !words.is_empty() && words != self.comment {
            self.comment = if self.comment.is_empty() {
                words.into()
            } else {
                format!("{words} {}", self.comment)
            };
        }
        self
    }
}

struct Writer<'a> {
    shapes: &'a Shapes,
    layout: Layout,
}

impl Writer<'_> {
    fn child(&mut self, id: Id, key: &str, depth: usize) -> Written {
        let target = self.shapes.target(id);
        let written =
            if self.layout.is_shared(target) || self.layout.is_recursive(target) || depth > DEEPEST
            {
                Written::plain(self.layout.name(self.shapes, target))
            } else {
                self.body(target, key, depth + 1)
            };
        if id == target {
            written
        } else {
            self.annotated(written, id, key)
        }
    }

    fn body(&mut self, id: Id, key: &str, depth: usize) -> Written {
        let written = match &self.shapes[id].kind {
            Kind::Any => Written::plain("any"),
            Kind::Never => Written::plain("never"),
            Kind::Null => Written::plain("null"),
            Kind::Boolean => Written::plain("bool"),
            Kind::Integer => Written::plain("int"),
            Kind::Number => Written::plain("number"),
            Kind::String => Written::plain("string"),
            // Small models copy `"a" | "b"` rather than choose.
            Kind::Enum(choices) if choices.values.len() > 1 => {
                let values: Vec<_> = choices.values.iter().map(Value::to_string).collect();
                Written::plain(format!("(one of {})", values.join(", ")))
            }
            Kind::Enum(choices) => Written::plain(
                choices
                    .values
                    .iter()
                    .map(Value::to_string)
                    .collect::<String>(),
            ),
            Kind::List(list) => self.list(list, key, depth),
            Kind::Object(object) => self.object(object, depth),
            Kind::Union(union) => alternatives(
                union
                    .branches
                    .iter()
                    .map(|&branch| self.child(branch, key, depth))
                    .collect(),
            ),
            &Kind::Alias(target) => self.child(target, key, depth),
        };
        self.annotated(written, id, key)
    }

    fn annotated(&self, mut written: Written, id: Id, key: &str) -> Written {
        let shape = &self.shapes[id];
        let is_a_tuple_length = |keyword: &str, value: &Value| {
            keyword == "minItems"
                && matches!(&shape.kind, Kind::List(list) if *value == list.required)
        };
        let rules =
            rules_worth_saying(shape).filter(|(keyword, value)| !is_a_tuple_length(keyword, value));
        let rules: Vec<_> = rules.map(|(keyword, value)| rule(keyword, value)).collect();
        if !rules.is_empty() {
            written.text = format!("{} ({})", written.text, rules.join(", "));
            written.is_compound = true;
        }
        written.explained(
            &self
                .shapes
                .meaning(id, key)
                .map(one_line)
                .unwrap_or_default(),
        )
    }

    fn list(&mut self, list: &List, key: &str, depth: usize) -> Written {
        let item = self.child(list.rest, key, depth);
        let text = if item.is_compound {
            format!("({})[]", item.text)
        } else {
            format!("{}[]", item.text)
        };
        let rest = Written {
            text,
            is_compound: false,
            ..item
        };
        if list.prefix.is_empty() {
            return rest;
        }
        let mut members = Vec::new();
        for (position, &item) in list.prefix.iter().enumerate() {
            let mut item = self.child(item, "", depth);
            item.text += if position < list.required { "" } else { "?" };
            members.push((String::new(), item));
        }
        members.extend((list.rest != Id::NEVER).then(|| ("...".into(), rest)));
        enclosed('[', members, ']')
    }

    fn object(&mut self, object: &Object, depth: usize) -> Written {
        let mut members = Vec::new();
        for field in object
            .fields
            .iter()
            .filter(|field| field.shape != Id::NEVER)
        {
            // With bare keys, small models more often rename them or copy the type.
            let label = format!(
                "{}{}: ",
                Value::from(field.name.as_str()),
                if field.is_required { "" } else { "?" }
            );
            members.push((label, self.child(field.shape, &field.name, depth)));
        }
        for entry in &object.entries {
            let key = self.child(entry.key, "", depth);
            members.push((
                format!("[key: {}]: ", key.text),
                self.child(entry.value, "", depth).explained(&key.comment),
            ));
        }
        enclosed('{', members, '}')
    }
}

/// On one line, or else with a line for each member.
fn enclosed(open: char, members: Vec<(String, Written)>, close: char) -> Written {
    let count = members.len();
    let is_one_line = members.iter().all(|(_, member)| member.is_one_line());
    let line = |(at, (label, member)): (usize, &(String, Written))| {
        member.line(
            if is_one_line { label.trim_end() } else { label },
            if at + 1 < count { "," } else { "" },
        )
    };
    let lines = members.iter().enumerate().map(line);
    let lines: Vec<_> = lines.collect();
    Written::plain(if is_one_line {
        format!("{open}{}{close}", lines.concat())
    } else {
        format!("{open}\n{}\n{close}", lines.join("\n"))
    })
}

fn alternatives(mut branches: Vec<Written>) -> Written {
    let is_compound = branches.len() > 1 || branches.iter().any(|branch| branch.is_compound);
    // The comment on the only branch that is not null is about the whole.
    let comment = match &mut branches[..] {
        [only] => std::mem::take(&mut only.comment),
        [first, last] if last.text == "null" => std::mem::take(&mut first.comment),
        _ => String::new(),
    };
    let text = if branches.iter().all(|branch| branch.comment.is_empty()) {
        branches
            .iter()
            .map(|branch| branch.text.as_str())
            .collect::<Vec<_>>()
            .join("|")
    } else {
        let lines: Vec<_> = branches
            .iter()
            .map(|branch| branch.line("| ", ""))
            .collect();
        return Written::plain(format!("(\n{}\n)", lines.join("\n")));
    };
    Written {
        text,
        comment,
        is_compound,
    }
}
