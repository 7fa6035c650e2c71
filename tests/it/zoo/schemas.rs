//! The schemas of the zoo that are known only at run time.

use serde_json::{Value, json};

use super::exhibit::Exhibit;

/// An object with just these properties, all required.
pub fn record(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

pub fn exhibits() -> Vec<Exhibit> {
    let integer = json!({"type": "integer"});
    let string = json!({"type": "string"});
    let pair =
        json!({"type": "array", "prefixItems": [integer, integer], "minItems": 2, "items": false});
    let schemas = json!({
        "$ref with siblings": {
            "type": "object",
            "properties": {"size": {"$ref": "#/$defs/count", "maximum": 9, "description": "How many."}},
            "$defs": {"count": {"type": "integer", "minimum": 1}},
        },
        "$ref to the root": {"type": "object", "properties": {"name": string, "next": {"$ref": "#"}}, "required": ["name"]},
        "$ref to a property": record(json!({"from": pair, "to": {"$ref": "#/properties/from"}})),
        "allOf": {"allOf": [
            {"type": "object", "properties": {"id": integer}, "required": ["id"]},
            {"properties": {"id": {"minimum": 0}, "name": string}},
        ]},
        "oneOf beside properties": {
            "type": "object",
            "properties": {"id": integer},
            "oneOf": [
                {"properties": {"mail": string}, "required": ["mail"]},
                {"properties": {"phone": integer}, "required": ["phone"]},
            ],
        },
        "boolean schemas": {"type": "object", "properties": {"any": true, "never": false}, "required": ["any"]},
        "draft 4": {
            "$schema": "http://json-schema.org/draft-04/schema#",
            "type": "object",
            "properties": {
                "price": {"$ref": "#/definitions/price"},
                "row": {"type": "array", "items": [string, integer], "additionalItems": {"type": "boolean"}},
            },
            "definitions": {"price": {"type": "number", "minimum": 0, "exclusiveMinimum": true}},
        },
        "mixed enum": record(json!({"choice": {"enum": ["a", 1, 2.5, true, null, [1], {"b": 2}]}, "on": {"const": true}})),
        "several types": record(json!({"loose": {"type": ["string", "integer", "array", "object"]}})),
        "patterned keys": {
            "type": "object",
            "patternProperties": {
                "^[a-z]+$": {"type": "array", "items": integer},
                "^[0-9]+$": {"type": "object", "additionalProperties": integer},
            },
            "additionalProperties": false,
        },
        "named keys": {"type": "object", "propertyNames": {"maxLength": 4}, "additionalProperties": integer},
        "map or tuple": {"anyOf": [{"type": "object", "additionalProperties": integer}, pair]},
        "union of itself": {"$ref": "#/$defs/it", "$defs": {"it": {"anyOf": [string, integer, {"$ref": "#/$defs/it"}]}}},
        "deep": (0..14).fold(integer, |inner, _| record(json!({"in": inner}))),
    });
    let named = schemas.as_object().unwrap().iter();
    named
        .map(|(name, schema)| Exhibit::from_value(name, schema.clone()))
        .collect()
}
