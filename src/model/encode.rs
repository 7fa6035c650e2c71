//! Writing a value as a model would, for the mock and for worked examples.

use serde_json::Value;

use crate::schema::WireSchema;

/// JSON text of the user's type, in the form that `schema` asks for. Other text is left as it is.
pub(crate) fn encode(schema: &WireSchema, json: &str) -> String {
    let Ok(value) = serde_json::from_str::<Value>(json) else {
        return json.to_owned();
    };
    let encoded = schema.encode(&value);
    if encoded == value {
        json.to_owned()
    } else {
        encoded.to_string()
    }
}
