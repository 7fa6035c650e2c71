//! A request's top-level object, into which the user's own fields are merged as it is written.

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::value::RawValue;
use serde_json::{Result, Value};

use super::call::ModelCall;
use crate::model::{Attachment, Format, Request, Source};

type MapSerializer<'a> = <&'a mut serde_json::Serializer<Vec<u8>> as Serializer>::SerializeMap;

pub struct BodyWriter<'a> {
    object: MapSerializer<'a>,
    /// The user's fields that are still to be written.
    extra: Vec<(&'a String, &'a Value)>,
}

impl BodyWriter<'_> {
    /// The JSON of the fields that `write_fields` writes, and of the user's.
    pub fn write(
        call: &ModelCall,
        write_fields: fn(&ModelCall, &mut BodyWriter) -> Result<()>,
    ) -> Result<Vec<u8>> {
        let buffer = Vec::with_capacity(estimated_size(call.request));
        let mut json = serde_json::Serializer::new(buffer);
        let mut body = BodyWriter {
            object: json.serialize_map(None)?,
            extra: call.target.body_fields.iter().collect(),
        };
        write_fields(call, &mut body)?;
        for (name, value) in body.extra {
            if !value.is_null() {
                body.object.serialize_entry(name, value)?;
            }
        }
        body.object.end()?;
        Ok(json.into_inner())
    }

    /// Writes our field, unless the user has set one of this name. Two objects are merged.
    pub fn field(&mut self, name: &str, ours: impl Serialize) -> Result<()> {
        match self.extra.iter().position(|(theirs, _)| *theirs == name) {
            None => self.object.serialize_entry(name, &ours),
            Some(at) if self.extra[at].1.is_object() => {
                let mut merged = serde_json::to_value(ours)?;
                merge(&mut merged, self.extra.remove(at).1);
                self.object.serialize_entry(name, &merged)
            }
            // The user's value is written at the end, in place of ours.
            Some(_) => Ok(()),
        }
    }

    #[inline]
    pub fn optional(&mut self, name: &str, ours: Option<impl Serialize>) -> Result<()> {
        match ours {
            Some(ours) => self.field(name, ours),
            None => Ok(()),
        }
    }
}

/// Roughly how long the body will be, so that a large one is not moved as it grows.
fn estimated_size(request: &Request) -> usize {
    const SETTINGS: usize = 256;
    /// The keys and brackets around a message, an attachment or a tool.
    const WRAPPING: usize = 80;

    let mut text = request.system.as_ref().map_or(0, String::len);
    let mut size = SETTINGS;
    for message in &request.messages {
        text += message.text().len();
        size += WRAPPING;
        for attachment in message.attachments() {
            size += WRAPPING + attachment.source.as_str().len();
        }
    }
    for tool in &request.tools {
        size += WRAPPING + tool.description.len() + tool.parameters.text().len();
    }
    if let Some(Format::Schema { schema, .. }) = &request.response_format {
        size += schema.text().len();
    }
    // Escapes make a text somewhat longer.
    size + text + text / 8
}

fn merge(ours: &mut Value, theirs: &Value) {
    // The fields of one `type` make no sense under another: the user's `{"type": "json_object"}`
    // must not keep our `json_schema`.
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

/// An object of one field: `OneField("type", "any")` is written as `{"type": "any"}`.
#[derive(Clone, Copy)]
pub struct OneField<T>(pub &'static str, pub T);

impl<T: Serialize> Serialize for OneField<T> {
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

/// Writes JSON inside a string, which is how OpenAI takes a call's arguments.
pub fn as_string<S: Serializer>(
    json: &RawValue,
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    serializer.serialize_str(json.get())
}
