//! Marks the items that snowlay adds to a file, and removes them again.
//!
//! Additions are at the end of every array and of the buffer, so truncating each to its original length removes them.
//! The last node records those lengths, with a fingerprint that detects later edits by another program.
//! Baking also changes the mesh of a node, so a baked mesh records the mesh that it replaces.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::json::{
    APPENDED_ARRAY_KEYS, get_array, get_or_insert_array, iter_array_mut, remove_key, resolve_reference, set_extra,
    to_usize,
};
use crate::settings::Message;

/// The name of an added animation.
pub(super) const ANIMATION_NAME: &str = "snowlay";
/// Keys in the `extras` of an added node.
const MARKER_KEY: &str = "snowlay";
const NOTE_KEY: &str = "snowlay_note";
/// The key, in the `extras` of a baked mesh, of the index and the hash of the original mesh.
const ORIGINAL_KEY: &str = "snowlay_original";
/// The offset basis of FNV-1a.
const INITIAL_HASH: u64 = 0xcbf2_9ce4_8422_2325;

/// The lengths of a file's arrays and of its buffer without any additions.
#[derive(Serialize, Deserialize)]
pub(super) struct OriginalLengths {
    #[serde(rename = "lists")]
    array_lengths: BTreeMap<String, usize>,
    #[serde(rename = "bytes")]
    buffer_length: usize,
}

#[derive(Serialize, Deserialize)]
struct Record {
    #[serde(rename = "before")]
    original_lengths: OriginalLengths,
    fingerprint: String,
}

fn iter_truncated_array_keys() -> impl Iterator<Item = &'static str> {
    APPENDED_ARRAY_KEYS.into_iter().chain(["extensionsUsed", "extensionsRequired"]).filter(|&key| key != "scenes")
}

impl OriginalLengths {
    /// Uses the recorded lengths if `json` has kept additions of a previous run, and otherwise the current ones.
    pub fn new(json: &Value, buffer_length: usize) -> Self {
        read_record(json).unwrap_or_else(|| Self {
            array_lengths: iter_truncated_array_keys()
                .map(|key| (key.to_owned(), get_array(json, key).len()))
                .collect(),
            buffer_length,
        })
    }
}

pub(super) fn mark_node(node: &mut Value) {
    node["extras"] = json!({ MARKER_KEY: true });
}

pub(super) fn is_marked(node: &Value) -> bool {
    node["extras"].get(MARKER_KEY).is_some()
}

/// `node` must be marked.
pub(super) fn set_note(node: &mut Value, note: String) {
    node["extras"][NOTE_KEY] = note.into();
}

/// Returns the note of the last added node that has one.
pub(super) fn find_note(json: &Value) -> Option<String> {
    let mut nodes = get_array(json, "nodes").iter().rev();
    nodes.find_map(|node| node.get("extras")?.get(NOTE_KEY)?.as_str()).map(str::to_owned)
}

/// Stores `original_lengths` in the last node, which must be marked.
pub(super) fn write_record(json: &mut Value, original_lengths: OriginalLengths) {
    let record = Record { original_lengths, fingerprint: compute_fingerprint(json) };
    if let Some(node) = iter_array_mut(json, "nodes").last() {
        // The record is a string, because programs that preserve `extras` may drop nested objects.
        node["extras"][MARKER_KEY] = json!(record).to_string().into();
    }
}

/// Returns `None` if there is no record, or if the file was edited after it was written.
fn read_record(json: &Value) -> Option<OriginalLengths> {
    let record: Record = serde_json::from_str(get_array(json, "nodes").last()?["extras"][MARKER_KEY].as_str()?).ok()?;
    (record.fingerprint == compute_fingerprint(json)).then_some(record.original_lengths)
}

/// Hashes with FNV-1a all JSON that may refer to an addition, except the last node, which stores the hash.
fn compute_fingerprint(json: &Value) -> String {
    let mut hash = INITIAL_HASH;
    for (key, value) in json.as_object().into_iter().flatten() {
        let text = match (key.as_str(), value.as_array().and_then(|items| items.split_last())) {
            ("asset" | "buffers", _) => continue,
            ("nodes", Some((_, other_nodes))) => serde_json::to_string(other_nodes).unwrap_or_default(),
            _ => value.to_string(),
        };
        hash = update_hash(hash, &text);
    }
    format!("{hash:016x}")
}

fn update_hash(hash: u64, text: &str) -> u64 {
    text.bytes().fold(hash, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

fn format_mesh_reference(mesh: &Value, mesh_index: usize) -> String {
    format!("{mesh_index} {:016x}", update_hash(INITIAL_HASH, &mesh["primitives"].to_string()))
}

/// Marks an unchanged copy of the mesh at `mesh_index` as its replacement. A copy of a baked mesh keeps its mark.
pub(super) fn mark_baked_mesh(mesh: &mut Value, mesh_index: usize) {
    if mesh["extras"].get(ORIGINAL_KEY).is_none() {
        set_extra(mesh, ORIGINAL_KEY, format_mesh_reference(mesh, mesh_index).into());
    }
}

/// Gives each node with a baked mesh its original mesh, unless another program has changed or removed that.
fn restore_baked_meshes(json: &mut Value, warnings: &mut Vec<Message>) {
    for node_index in 0..get_array(json, "nodes").len() {
        let mesh = resolve_reference(json, "meshes", &json["nodes"][node_index]["mesh"]);
        let Some(reference) = mesh["extras"][ORIGINAL_KEY].as_str() else { continue };
        let index = reference.split_once(' ').and_then(|(index, _)| index.parse::<usize>().ok());
        match index.filter(|&index| format_mesh_reference(&json["meshes"][index], index) == reference) {
            Some(index) => json["nodes"][node_index]["mesh"] = index.into(),
            None => warnings
                .push("the file was edited after snowlay baked it, so its earlier snow cannot be removed".into()),
        }
    }
}

pub(super) fn remove_additions(json: &mut Value, buffers: &mut Vec<Option<Bytes>>, warnings: &mut Vec<Message>) {
    let record = read_record(json);
    restore_baked_meshes(json, warnings);
    if let Some(original_lengths) = record {
        truncate_to_original(json, buffers, &original_lengths);
    }
    let marked_nodes = iter_array_mut(json, "nodes").filter(|node| is_marked(node));
    if marked_nodes.filter_map(|node| remove_key(node, "mesh")).count() > 0 {
        shrink_array(json, "animations", |animations| {
            animations.retain(|animation| animation["name"] != ANIMATION_NAME)
        });
        let warning = "the file was edited after snowlay wrote it, so its earlier snow is hidden but still takes space";
        warnings.push(warning.into());
    }
}

fn truncate_to_original(json: &mut Value, buffers: &mut Vec<Option<Bytes>>, original_lengths: &OriginalLengths) {
    for key in iter_truncated_array_keys() {
        let length = original_lengths.array_lengths.get(key).copied().unwrap_or(usize::MAX);
        shrink_array(json, key, |items| items.truncate(length));
    }
    let node_count = get_array(json, "nodes").len();
    let remove_added_nodes =
        |indices: &mut Vec<Value>| indices.retain(|index| to_usize(index).is_none_or(|index| index < node_count));
    iter_array_mut(json, "nodes").for_each(|node| shrink_array(node, "children", remove_added_nodes));
    iter_array_mut(json, "scenes").for_each(|scene| shrink_array(scene, "nodes", remove_added_nodes));

    buffers.truncate(get_array(json, "buffers").len());
    if let Some(Some(buffer)) = buffers.first_mut() {
        buffer.truncate(original_lengths.buffer_length);
    }
}

/// Applies `remove_items` to the array `object[key]`, and removes the array if it becomes empty, which glTF forbids.
fn shrink_array(object: &mut Value, key: &str, remove_items: impl Fn(&mut Vec<Value>)) {
    if !get_array(object, key).is_empty() {
        remove_items(get_or_insert_array(object, key));
        if get_array(object, key).is_empty() {
            remove_key(object, key);
        }
    }
}
