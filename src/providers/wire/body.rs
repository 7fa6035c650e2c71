//! A request's top-level object, into which the user's own fields are merged as it is written.

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Result, Value};

use crate::model::{Attachment, Source};

type Object<'a> = <&'a mut serde_json::Serializer<Vec<u8>> as Serializer>::SerializeMap;

pub struct Body<'a> {
    object: Object<'a>,
    /// The user's fields that are still to be written.
    extra: Vec<(&'a String, &'a Value)>,
}

impl Body<'_> {
    pub fn write(
        capacity: usize,
        extra: &Map<String, Value>,
        fill: impl FnOnce(&mut Body) -> Result<()>,
    ) -> Result<Vec<u8>> {
        let mut json = serde_json::Serializer::new(Vec::with_capacity(capacity));
        let mut body = Body {
            object: json.serialize_map(None)?,
            extra: extra.iter().collect(),
        };
        fill(&mut body)?;
        for (name, value) in body.extra.into_iter().filter(|(_, value)| !value.is_null()) {
            body.object.serialize_entry(name, value)?;
        }
        body.object.end()?;
        Ok(json.into_inner())
    }

    /// Only a field that the user's object is merged into takes the detour through a `Value`.
    pub fn field(&mut self, name: &str, ours: impl Serialize) -> Result<()> {
        match self.extra.iter().position(|(theirs, _)| *theirs == name) {
            None => self.object.serialize_entry(name, &ours),
            Some(at) if self.extra[at].1.is_object() => {
                let mut merged = serde_json::to_value(ours)?;
                merge(&mut merged, self.extra.remove(at).1);
                self.object.serialize_entry(name, &merged)
            }
            Some(_) => Ok(()),
        }
    }

    pub fn optional(&mut self, name: &str, ours: Option<impl Serialize>) -> Result<()> {
        match ours {
            Some(ours) => self.field(name, ours),
            None => Ok(()),
        }
    }
}

fn merge(ours: &mut Value, theirs: &Value) {
    // The fields of one `type` make no sense under another.
    let is_same_type = theirs
        .get("type")
        .is_none_or(|kind| ours.get("type").is_none_or(|ours| ours == kind));
    match (ours, theirs) {
        (Value::Object(ours), Value::Object(theirs)) if is_same_type => {
            for (name, value) in theirs {
                if value.is_null() {
                    ours.shift_remove(name);
                } else {
                    merge(ours.entry(name).or_insert(Value::Null), value);
                }
            }
        }
        (ours, _) => *ours = theirs.clone(),
    }
}

/// An object of one field, for the many wrappers that hold nothing else.
#[derive(Clone, Copy)]
pub struct Under<T>(pub &'static str, pub T);

impl<T: Serialize> Serialize for Under<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map([(self.0, &self.1)])
    }
}

/// An attachment's own URL, or a `data:` one that is written without being built.
pub struct AttachmentUrl<'a>(pub &'a Attachment);

impl Serialize for AttachmentUrl<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let Attachment { media_type, source } = self.0;
        match source {
            Source::Base64(data) => {
                serializer.collect_str(&format_args!("data:{media_type};base64,{data}"))
            }
            Source::Url(url) => serializer.serialize_str(url),
        }
    }
}

/// OpenAI wants a name for a PDF that is sent inline.
pub const PDF_NAME: &str = "document.pdf";

/// Writes JSON inside a string, which is how OpenAI takes a call's arguments.
pub fn as_string<S: Serializer>(
    json: &RawValue,
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    serializer.serialize_str(json.get())
}
