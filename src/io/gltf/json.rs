//! Checked access to the arrays of a glTF file's JSON.

use serde::Deserialize;
use serde_json::Value;

use crate::io::error::{Cause, ParseError};

/// The top-level arrays that writing appends to. Parsing checks that each contains only objects.
pub(super) const APPENDED_ARRAY_KEYS: [&str; 11] = [
    "nodes",
    "meshes",
    "accessors",
    "bufferViews",
    "buffers",
    "materials",
    "textures",
    "images",
    "samplers",
    "scenes",
    "animations",
];

/// Returns the array `object[key]`, or an empty one if it is absent.
pub(super) fn get_array<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    object[key].as_array().map_or(&[], Vec::as_slice)
}

/// Returns the array `object[key]`, and creates it if it is absent. `object` must be a JSON object.
pub(super) fn get_or_insert_array<'a>(object: &'a mut Value, key: &str) -> &'a mut Vec<Value> {
    let value = &mut object[key];
    if !value.is_array() {
        *value = Value::Array(Vec::new());
    }
    value.as_array_mut().expect("`value` is an array")
}

/// Iterates over the array `object[key]` without creating it.
pub(super) fn iter_array_mut<'a>(object: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}

pub(super) fn remove_key(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.shift_remove(key)
}

/// Returns the item of the top-level array `key` that the JSON number `index` refers to, or null.
pub(super) fn resolve_reference<'a>(json: &'a Value, key: &str, index: &Value) -> &'a Value {
    &json[key][to_usize(index).unwrap_or(usize::MAX)]
}

/// Deserialises the item at `index` of the top-level array `key`.
pub(super) fn deserialize_item<'a, T: Deserialize<'a>>(
    json: &'a Value,
    key: &str,
    index: usize,
) -> Result<T, ParseError> {
    let items = get_array(json, key);
    let item = items.get(index).ok_or_else(|| create_range_error("the", index, items.len()));
    item.and_then(deserialize_value).map_err(|cause| cause.at(format_location(key, index)))
}

pub(super) fn deserialize_value<'a, T: Deserialize<'a>>(value: &'a Value) -> Result<T, Cause> {
    T::deserialize(value).map_err(Cause::malformed)
}

pub(super) fn create_range_error(element: &'static str, index: usize, count: usize) -> Cause {
    Cause::OutOfRange { element, index: index as i128, count }
}

pub(super) fn format_location(key: &str, index: usize) -> String {
    format!("{key}[{index}]")
}

pub(super) fn to_usize(value: &Value) -> Option<usize> {
    value.as_u64()?.try_into().ok()
}

/// Returns the index of the scene that a viewer shows: `json["scene"]`, or else 0. `None` if there is no scene.
pub(super) fn get_default_scene_index(json: &Value) -> Option<usize> {
    (!get_array(json, "scenes").is_empty()).then(|| to_usize(&json["scene"]).unwrap_or(0))
}

/// Sets `key` in the `extras` of `item`, and replaces those if they are no object.
pub(super) fn set_extra(item: &mut Value, key: &str, value: Value) {
    if !item["extras"].is_object() {
        item["extras"] = Value::Object(serde_json::Map::new());
    }
    item["extras"][key] = value;
}
