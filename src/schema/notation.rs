//! A schema as a model reads it best: like a TypeScript type, with descriptions as comments.
//!
//! ```text
//! {
//! "name": string (max 40 chars), // As it is printed.
//! "tags"?: (one of "new", "used")[]
//! }
//! ```

use serde_json::Value;

use super::shape::{Definitions, Id, Kind, List, Object, Shapes};
use super::wording::{self, Opening};

/// A shared shape of up to this weight is shorter to repeat than to name.
const HEAVIEST_REPEATED: usize = 2;
/// A deeper shape gets a name, so that a long chain of them needs no deep stack.
const DEEPEST: usize = 24;

/// Asks for the shape where nothing else holds the model to it.
pub(super) fn prompt(shapes: &Shapes) -> String {
    let mut writer = Writer::new(shapes);
    let notation = writer.write_all();
    let root = shapes.target(shapes.root);
    let is_tree = shapes.graph().is_recursive(root) && shapes.kind(root).as_object().is_some();
    let outermost = is_tree.then(|| writer.definitions.name(root));
    wording::ask_for_type(&notation, outermost, opening(shapes))
}

/// Shows a shape that the server enforces, so that the model knows what its fields mean.
pub(super) fn reminder(shapes: &Shapes) -> String {
    wording::remind_of_type(&notation(shapes))
}

pub(super) fn notation(shapes: &Shapes) -> String {
    Writer::new(shapes).write_all()
}

fn opening(shapes: &Shapes) -> Opening<'_> {
    let has_only_objects = !shapes.can_be(shapes.root, |kind| kind.as_object().is_none());
    match shapes.kind(shapes.root) {
        Kind::Object(object) => match object.fields.first() {
            Some(first) if first.is_expected => Opening::Key(&first.name),
            _ => Opening::Object,
        },
        Kind::List(_) => Opening::List,
        Kind::Union(_) if has_only_objects => Opening::OneOfTheObjects,
        _ => Opening::Unknown,
    }
}

/// The text with each run of whitespace made one space, so that it cannot leave its comment.
pub(super) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A type, and the comment that goes with it.
struct Type {
    text: String,
    comment: String,
    /// Whether it needs parentheses before `[]`, as `int|null` does.
    is_compound: bool,
}

impl Type {
    fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            comment: String::new(),
            is_compound: false,
        }
    }

    fn is_one_line(&self) -> bool {
        self.comment.is_empty() && !self.text.contains('\n')
    }

    /// Puts the words ahead of whatever comment it has.
    fn add_comment(&mut self, words: &str) {
        if self.comment.is_empty() {
            self.comment = words.into();
        } else if !words.is_empty() && words != self.comment {
            self.comment = format!("{words} {}", self.comment);
        }
    }

    fn below_comment(&self, label: &str) -> String {
        if self.comment.is_empty() {
            format!("{label}{}", self.text)
        } else {
            format!("// {}\n{label}{}", self.comment, self.text)
        }
    }

    /// The type between `label` and `end`. Its comment follows it, or goes above it if it is long.
    fn with_comment(&self, label: &str, end: &str) -> String {
        if self.comment.is_empty() || self.text.contains('\n') {
            self.below_comment(label) + end
        } else {
            format!("{label}{}{end} // {}", self.text, self.comment)
        }
    }
}

/// A member of an object or an item of a tuple.
struct Member {
    /// Such as `"name"?: `.
    label: String,
    value: Type,
}

/// Its methods take the `key` of the field that they write, or `""`. See [`Shapes::meaning`].
struct Writer<'a> {
    shapes: &'a Shapes,
    definitions: Definitions<'a>,
}

impl<'a> Writer<'a> {
    fn new(shapes: &'a Shapes) -> Self {
        Self {
            shapes,
            definitions: Definitions::new(shapes, HEAVIEST_REPEATED),
        }
    }

    /// The root, and then a `type Name = ..` for each definition.
    fn write_all(&mut self) -> String {
        let mut text = self.child(self.shapes.root, "", 0).below_comment("");
        while let Some((id, name)) = self.definitions.next_unwritten() {
            let definition = self.inline(id, "", 0);
            text.push('\n');
            text += &definition.below_comment(&format!("type {name} = "));
        }
        text
    }

    /// One use of a shape, which is written in place or by its name.
    fn child(&mut self, id: Id, key: &str, depth: usize) -> Type {
        let target = self.shapes.target(id);
        let needs_name = self.definitions.is_shared(target)
            || self.shapes.graph().is_recursive(target)
            || depth > DEEPEST;
        let mut written = if needs_name {
            Type::new(self.definitions.name(target))
        } else {
            self.inline(target, key, depth + 1)
        };
        // An alias has a description of its own.
        if id != target {
            self.annotate(&mut written, id, key);
        }
        written
    }

    fn inline(&mut self, id: Id, key: &str, depth: usize) -> Type {
        let mut written = match &self.shapes[id].kind {
            Kind::Any => Type::new("any"),
            Kind::Never => Type::new("never"),
            Kind::Null => Type::new("null"),
            Kind::Boolean => Type::new("bool"),
            Kind::Integer => Type::new("int"),
            Kind::Number => Type::new("number"),
            Kind::String => Type::new("string"),
            Kind::Enum(choices) => enumeration(&choices.values),
            Kind::List(list) if list.is_tuple() => self.tuple(list, key, depth),
            Kind::List(list) => self.list_of(list.rest, key, depth),
            Kind::Object(object) => self.object(object, depth),
            Kind::Union(union) => {
                let branches = union.branches.iter();
                let branches = branches.map(|&branch| self.child(branch, key, depth));
                alternatives(branches.collect())
            }
            &Kind::Alias(target) => self.child(target, key, depth),
        };
        self.annotate(&mut written, id, key);
        written
    }

    /// Adds the shape's rules in parentheses, and its description as a comment.
    fn annotate(&self, written: &mut Type, id: Id, key: &str) {
        let shape = &self.shapes[id];
        let mut rules = Vec::new();
        for (keyword, value) in shape.rules_to_show() {
            // `[int, int?]` shows by itself that it needs one item.
            let is_shown = keyword == "minItems"
                && matches!(&shape.kind, Kind::List(list) if *value == list.required);
            if !is_shown {
                rules.push(wording::rule(keyword, value));
            }
        }
        if !rules.is_empty() {
            written.text += &format!(" ({})", rules.join(", "));
            written.is_compound = true;
        }
        if let Some(meaning) = self.shapes.meaning(id, key) {
            written.add_comment(&one_line(meaning));
        }
    }

    fn list_of(&mut self, item: Id, key: &str, depth: usize) -> Type {
        let mut list = self.child(item, key, depth);
        if list.is_compound {
            list.text = format!("({})", list.text);
            list.is_compound = false;
        }
        list.text += "[]";
        list
    }

    fn tuple(&mut self, tuple: &List, key: &str, depth: usize) -> Type {
        let rest = (tuple.rest != Id::NEVER).then(|| Member {
            label: "...".into(),
            value: self.list_of(tuple.rest, key, depth),
        });
        let mut members = Vec::new();
        for (position, &item) in tuple.prefix.iter().enumerate() {
            let mut value = self.child(item, "", depth);
            if position >= tuple.required {
                value.text.push('?');
            }
            let label = String::new();
            members.push(Member { label, value });
        }
        members.extend(rest);
        enclose('[', &members, ']')
    }

    fn object(&mut self, object: &Object, depth: usize) -> Type {
        let mut members = Vec::new();
        for field in &object.fields {
            if field.shape == Id::NEVER {
                continue;
            }
            // Without the quotes, small models more often rename a key or copy the type.
            let quoted_name = Value::from(field.name.as_str());
            let optional = if field.is_expected { "" } else { "?" };
            members.push(Member {
                label: format!("{quoted_name}{optional}: "),
                value: self.child(field.shape, &field.name, depth),
            });
        }
        for entry in &object.entries {
            let key = self.child(entry.key, "", depth);
            let mut value = self.child(entry.value, "", depth);
            value.add_comment(&key.comment);
            let label = format!("[key: {}]: ", key.text);
            members.push(Member { label, value });
        }
        enclose('{', &members, '}')
    }
}

fn enumeration(values: &[Value]) -> Type {
    let values: Vec<_> = values.iter().map(Value::to_string).collect();
    match &values[..] {
        [only] => Type::new(only),
        // Small models would copy `"a" | "b"` rather than choose.
        _ => Type::new(format!("(one of {})", values.join(", "))),
    }
}

/// The members on one line or, if any has a comment, each on its own.
fn enclose(open: char, members: &[Member], close: char) -> Type {
    let is_one_line = members.iter().all(|member| member.value.is_one_line());
    let mut text = String::from(open);
    for (position, Member { label, value }) in members.iter().enumerate() {
        let is_last = position + 1 == members.len();
        let comma = if is_last { "" } else { "," };
        if is_one_line {
            text.extend([label.trim_end(), &value.text, comma]);
        } else {
            text.push('\n');
            text += &value.with_comment(label, comma);
        }
    }
    if !is_one_line {
        text.push('\n');
    }
    text.push(close);
    Type::new(text)
}

/// The branches as `int|null` or, if any has a comment, each on a line of its own.
fn alternatives(mut branches: Vec<Type>) -> Type {
    // The comment on the only branch that is not null is about the whole.
    let comment = match &mut branches[..] {
        [only] => std::mem::take(&mut only.comment),
        [first, last] if last.text == "null" => std::mem::take(&mut first.comment),
        _ => String::new(),
    };
    if branches.iter().any(|branch| !branch.comment.is_empty()) {
        let lines = branches.iter().map(|branch| branch.with_comment("| ", ""));
        let lines: Vec<_> = lines.collect();
        return Type::new(format!("(\n{}\n)", lines.join("\n")));
    }
    let texts: Vec<_> = branches.iter().map(|branch| &*branch.text).collect();
    Type {
        text: texts.join("|"),
        comment,
        is_compound: branches.len() > 1 || branches.iter().any(|branch| branch.is_compound),
    }
}
