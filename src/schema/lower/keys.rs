//! The keys that lowering adds. No natural value is likely to have them, so they show which form a
//! reply is in.

/// `{"map_entries": [{"key": "a", "value": 1}]}` stands for `{"a": 1}`.
pub(in crate::schema) const ENTRIES: &str = "map_entries";
pub(in crate::schema) const KEY: &str = "key";
/// The value of a pair, and also the key of the wrapper around a root that is no object.
pub(in crate::schema) const VALUE: &str = "value";
/// The wrapper's key where the root may have a key `value` of its own.
pub(super) const ANSWER_VALUE: &str = "answer_value";

/// `{"json_text": "[1]"}` stands for `[1]`.
pub(in crate::schema) const JSON_TEXT: &str = "json_text";

/// `{"item_1": 1, "more_items": [2, 3]}` stands for the tuple `[1, 2, 3]`.
pub(in crate::schema) const MORE_ITEMS: &str = "more_items";

/// `{"no_value": "absent"}` and `{"no_value": "null"}` say which of the two a field is.
pub(in crate::schema) const NO_VALUE: &str = "no_value";
pub(in crate::schema) const ABSENT: &str = "absent";
pub(in crate::schema) const NULL: &str = "null";

/// The key of a tuple's item: `item_1` for position 0.
pub(in crate::schema) fn item_key(position: usize) -> String {
    format!("item_{}", position + 1)
}

/// The inverse of [`item_key`].
pub(in crate::schema) fn item_position(key: &str) -> Option<usize> {
    let number = key.strip_prefix("item_")?;
    // `parse` would take `item_+1` and `item_01` too.
    if number.starts_with(['+', '0']) {
        return None;
    }
    number.parse::<usize>().ok()?.checked_sub(1)
}

/// Whether a tuple that is sent as an object can have this key.
pub(in crate::schema) fn is_item_key(key: &str) -> bool {
    key == MORE_ITEMS || item_position(key).is_some()
}

/// Whether any lowered form has this key.
pub(in crate::schema) fn is_our_key(key: &str) -> bool {
    [ENTRIES, JSON_TEXT, NO_VALUE, KEY, VALUE, ANSWER_VALUE].contains(&key) || is_item_key(key)
}
