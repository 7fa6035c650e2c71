//! The exchanges of version 1, which hold each request as it was sent.
//!
//! Our wording can be taken out of those, but the user's schema is there only as it was lowered or
//! shown. So schemas are compared by their words: the names, values, types and descriptions.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::entry::{RecordedEntry, RecordedOutcome};
use super::question::{
    self, Digest, RecordedQuestion, RequestFormat, digest, messages_of, tools_of, without,
};
use crate::model::Request;
use crate::model::authorship::Authorship;

/// The names of fields that lowering adds.
const OUR_NAMES: [&str; 10] = [
    "answer", "entries", "item", "items", "json", "key", "map", "more", "text", "value",
];

/// All the requests of version 1 in a file.
#[derive(Default)]
pub(super) struct Index {
    by_question: HashMap<Digest, Vec<IndexedRequest>>,
    schemas: HashMap<Digest, Arc<SentSchemas>>,
}

struct IndexedRequest {
    /// The digest of the whole request.
    digest: Digest,
    schemas: Arc<SentSchemas>,
    entry: RecordedEntry,
}

/// What the schemas of a request say, in whichever form they were sent.
#[derive(Default)]
struct SentSchemas {
    text: String,
    words: HashSet<String>,
    /// The words in the names of fields.
    names: HashSet<String>,
}

impl Index {
    pub fn add(&mut self, model: &str, sent: &Value, outcome: RecordedOutcome) -> RecordedEntry {
        let entry = RecordedEntry {
            way: RequestFormat {
                native_schema: !sent["response_format"].is_null(),
                answer_tool: answer_tool(sent).is_some(),
                strict: false,
            },
            outcome,
        };
        let schemas = self.schemas.entry(digest(&schemas_text(sent)));
        let recorded = IndexedRequest {
            digest: exact_digest(sent),
            schemas: schemas
                .or_insert_with(|| Arc::new(SentSchemas::of(sent)))
                .clone(),
            entry: entry.clone(),
        };
        let key = key(model, &question_of(sent));
        self.by_question.entry(key).or_default().push(recorded);
        entry
    }

    /// The entries for this request, the likeliest first. `sent` is the request as JSON.
    pub fn find(
        &self,
        model: &str,
        request: &Request,
        sent: &Value,
        question: &RecordedQuestion,
    ) -> Vec<RecordedEntry> {
        if self.by_question.is_empty() {
            return Vec::new();
        }
        let Some(authorship) = &request.authorship else {
            let digest = exact_digest(sent);
            let requests = self.with_key(key(model, &question_of(sent)));
            let same = requests.filter(|recorded| recorded.digest == digest);
            return same.map(|recorded| recorded.entry_as(request)).collect();
        };

        let schemas = SentSchemas::of(sent);
        let own = UserSchemas::of(authorship, &schemas);
        let mut found: Vec<_> = self
            .with_key(key(model, question))
            .filter(|recorded| may_have_been_asked(authorship, recorded))
            .filter(|recorded| own.matches(&recorded.schemas))
            .collect();
        found.sort_by_key(|recorded| recorded.schemas.distance_to(&schemas));
        let entries = found.into_iter().map(|recorded| recorded.entry_as(request));
        entries.collect()
    }

    fn with_key(&self, key: Digest) -> impl Iterator<Item = &IndexedRequest> {
        self.by_question.get(&key).into_iter().flatten()
    }
}

impl IndexedRequest {
    /// Version 1 does not say whether a schema was strict, and never asked one way twice.
    fn entry_as(&self, request: &Request) -> RecordedEntry {
        let mut entry = self.entry.clone();
        entry.way.strict = RequestFormat::of(request).strict;
        entry
    }
}

/// The question that a run would make of this request, as far as that can be told.
pub(super) fn question_of(sent: &Value) -> RecordedQuestion {
    let mut setup = question::settings_of(sent);
    setup.insert("system".into(), split_system(sent).0.into());
    let tools = tools_of(sent)
        .iter()
        .filter(|tool| tool["is_answer"] != true);
    setup.insert("tools".into(), tools.cloned().collect());
    let output_name = answer_tool(sent).and_then(|tool| tool["name"].as_str());
    RecordedQuestion {
        setup: setup.into(),
        messages: question::conversation(messages_of(sent), &[], output_name.unwrap_or_default()),
    }
}

/// The question without its schemas, which version 1 lacks.
pub(super) fn without_schemas(question: &RecordedQuestion) -> Value {
    let mut whole = without(&question.whole(), &["output", "response_format"]);
    let tools = tools_of(&question.setup).iter();
    let tools = tools.map(|tool| json!({"name": tool["name"], "description": tool["description"]}));
    whole.insert("tools".into(), tools.collect());
    whole.into()
}

fn key(model: &str, question: &RecordedQuestion) -> Digest {
    digest(&format!("{model}\n{}", without_schemas(question)))
}

fn exact_digest(sent: &Value) -> Digest {
    digest(&RecordedQuestion::as_sent(sent).whole().to_string())
}

fn answer_tool(sent: &Value) -> Option<&Value> {
    tools_of(sent).iter().find(|tool| tool["is_answer"] == true)
}

/// The user's instructions, and the last paragraph if that is the schema as version 1 showed it.
fn split_system(sent: &Value) -> (&str, &str) {
    let system = sent["system"].as_str().unwrap_or_default();
    let (instructions, last) = system.rsplit_once("\n\n").unwrap_or(("", system));
    let is_a_schema = last.starts_with("Answer in JSON of this type:\n")
        || (last.starts_with("Type:\n") && last.contains("\nReply in JSON only"));
    if is_a_schema {
        (instructions, last)
    } else {
        (system, "")
    }
}

/// Whether the user's choice of a format could have led to the way that this was asked in.
fn may_have_been_asked(authorship: &Authorship, recorded: &IndexedRequest) -> bool {
    let way = recorded.entry.way;
    let shows_schema = recorded.schemas.text.starts_with("Type:");
    let has_schema = way.native_schema || way.answer_tool || shows_schema;
    if authorship.schema.is_none() {
        return !has_schema;
    }
    match authorship.response_format {
        "provider" => way.native_schema,
        "tool" => way.answer_tool,
        "text" => shows_schema && !way.native_schema,
        _ => has_schema,
    }
}

fn schemas_text(sent: &Value) -> String {
    let (shown, format, tools) = (
        split_system(sent).1,
        &sent["response_format"],
        &sent["tools"],
    );
    format!("{shown}\n{format}\n{tools}")
}

impl SentSchemas {
    fn of(sent: &Value) -> Self {
        let mut schemas = Self {
            text: schemas_text(sent),
            ..Self::default()
        };
        let shown = split_system(sent).1;
        schemas.words.extend(words(shown));
        // A field is shown as `"name": type` or `"name"?: type`.
        let pieces: Vec<_> = shown.split('"').collect();
        for [name, after] in pieces.array_windows() {
            if after.starts_with(':') || after.starts_with("?:") {
                schemas.names.extend(words(name));
            }
        }
        schemas.add_schema(&sent["response_format"]["schema"]["schema"]);
        for tool in tools_of(sent) {
            schemas.add_schema(&tool["parameters"]);
        }
        schemas
    }

    fn add_schema(&mut self, schema: &Value) {
        visit(schema, "", &mut |keyword, text| {
            if keyword == "properties" {
                self.names.extend(words(text));
            }
            self.words.extend(words(text));
        });
    }

    fn distance_to(&self, other: &Self) -> (bool, usize) {
        let differing = self.words.symmetric_difference(&other.words).count();
        (self.text != other.text, differing)
    }
}

/// The words of the user's own schemas.
#[derive(Default)]
struct UserSchemas {
    all: HashSet<String>,
    /// Those that any lowering passes on.
    sent: HashSet<String>,
}

impl UserSchemas {
    fn of(authorship: &Authorship, schemas: &SentSchemas) -> Self {
        let mut own = Self::default();
        let tools = authorship.tools.iter().map(|tool| &tool.parameters);
        for schema in authorship.schema.iter().chain(tools) {
            visit(schema.source(), "", &mut |keyword, text| {
                own.all.extend(words(text));
                let is_scalar_type =
                    keyword == "type" && !["null", "array", "object"].contains(&text);
                if is_scalar_type
                    || ["properties", "enum", "const", "description"].contains(&keyword)
                {
                    let sent = words(text).filter(|word| schemas.words.contains(word));
                    own.sent.extend(sent);
                }
            });
        }
        own
    }

    /// Whether the user has since added no word, and removed no field.
    fn matches(&self, recorded: &SentSchemas) -> bool {
        self.sent.is_subset(&recorded.words)
            && recorded.names.iter().all(|name| self.explains(name))
    }

    /// Whether a recorded field's name is the user's, or one that lowering adds, such as `item_2`.
    fn explains(&self, name: &str) -> bool {
        self.all.contains(name) || OUR_NAMES.contains(&name) || name.parse::<u32>().is_ok()
    }
}

/// Hands over each key and each string, with the key that it stands under.
fn visit(value: &Value, under: &str, take: &mut impl FnMut(&str, &str)) {
    match value {
        Value::String(text) => take(under, text),
        Value::Array(items) => items.iter().for_each(|item| visit(item, under, take)),
        Value::Object(members) => {
            for (key, member) in members {
                take(under, key);
                // A field may itself be named `properties` or `type`.
                let keyword = if under == "properties" { "" } else { key };
                visit(member, keyword, take);
            }
        }
        _ => {}
    }
}

/// The words of a text. A prompt shows the types `integer` and `boolean` as `int` and `bool`.
fn words(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .map(|word| match word {
            "int" => "integer".to_owned(),
            "bool" => "boolean".to_owned(),
            word => word.to_owned(),
        })
}
