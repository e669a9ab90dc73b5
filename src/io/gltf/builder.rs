//! A glTF output under construction: JSON to append to, and one buffer.

use std::path::Path;

use bytes::Bytes;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::compression::{MESHOPT_EXTENSION, get_meshopt_extension, get_meshopt_extension_mut};
use super::container::GLB_HEADER_LENGTH;
use super::extension_files::{ExtensionFile, visit_file_uris};
use super::json::{get_array, get_or_insert_array, iter_array_mut, remove_key, to_usize};
use super::source::Source;
use super::uri::{encode_file_uri, get_external_uri};
use crate::io::error::ParseError;
use crate::io::limits;
use crate::io::output::OutputFiles;
use crate::io::spool::Chunk;
use crate::io::text::{get_extension, sanitize_file_name};
use crate::settings::Message;

/// The alignment of buffer views and GLB chunks, in bytes.
const ALIGNMENT: usize = 4;
/// The key, in the `extras` of buffer 0, of the checksums of a `.gltf`'s companions.
const CHECKSUM_RECORD_KEY: &str = "snowlayCompanions";

pub(in crate::io) struct Builder {
    pub(super) json: Value,
    /// The content of buffer 0, which is written without being concatenated.
    pub chunks: Vec<Chunk>,
    pub(super) buffer_length: usize,
    /// The index of the buffer without data that the views of [`Self::append_compressed_view`] decode into.
    fallback_buffer_index: Option<usize>,
    pub warnings: Vec<Message>,
}

impl Builder {
    pub(super) fn new() -> Self {
        let generator = concat!("snowlay ", env!("CARGO_PKG_VERSION"));
        Self::from_json(json!({ "asset": { "version": "2.0", "generator": generator }, "buffers": [{}] }))
    }

    fn from_json(json: Value) -> Self {
        Self { json, chunks: Vec::new(), buffer_length: 0, fallback_buffer_index: None, warnings: Vec::new() }
    }

    /// Copies `source` with all its files, so that the output does not depend on the input's directory.
    pub(super) fn from_source(source: &Source, output_files: &mut OutputFiles) -> Self {
        let mut builder = Self::from_json(source.json.clone());
        builder.merge_buffers(&source.buffers);
        builder.embed_image_files(source);
        builder.copy_extension_files(&source.extension_files, output_files);
        builder
    }

    /// Concatenates the `buffers` that have data into buffer 0, and updates the buffer views.
    fn merge_buffers(&mut self, buffers: &[Option<Bytes>]) {
        let items = std::mem::replace(get_or_insert_array(&mut self.json, "buffers"), vec![json!({})]);
        // For each input buffer, its output buffer's index and its byte offset in that.
        let mut relocations = Vec::new();
        for (mut item, data) in items.into_iter().zip(buffers) {
            remove_key(&mut item, "uri");
            remove_checksum_record(&mut item);
            relocations.push(match data {
                Some(data) => {
                    if self.chunks.is_empty() && get_meshopt_extension(&item).is_none() {
                        self.json["buffers"][0] = item;
                    }
                    (0, self.append_bytes(data.clone()))
                }
                None => (self.push_item("buffers", item), 0),
            });
        }
        let relocate_range = |range: &mut Value| {
            if let Some(&(buffer_index, base_offset)) =
                to_usize(&range["buffer"]).and_then(|index| relocations.get(index))
            {
                range["buffer"] = buffer_index.into();
                if base_offset > 0 {
                    range["byteOffset"] =
                        to_usize(&range["byteOffset"]).unwrap_or(0).saturating_add(base_offset).into();
                }
            }
        };
        for view in iter_array_mut(&mut self.json, "bufferViews") {
            relocate_range(view);
            get_meshopt_extension_mut(view).into_iter().for_each(relocate_range);
        }
    }

    fn embed_image_files(&mut self, source: &Source) {
        let mut view_indices = FxHashMap::default();
        for (image_index, image) in source.images.iter().enumerate() {
            let is_external = get_external_uri(&source.json["images"][image_index]).is_some();
            let Some(image) = image.as_ref().filter(|_| is_external) else { continue };
            // Images that refer to the same file share its bytes.
            let view_index =
                *view_indices.entry(image.bytes.as_ptr()).or_insert_with(|| self.append_view(image.bytes.clone()));
            let item = &mut self.json["images"][image_index];
            remove_key(item, "uri");
            (item["bufferView"], item["mimeType"]) = (view_index.into(), image.mime_type().into());
        }
    }

    /// Embeds each of `files` if its extension allows that, and otherwise adds it to `output_files`.
    fn copy_extension_files(&mut self, files: &[ExtensionFile], output_files: &mut OutputFiles) {
        enum Destination {
            BufferView { index: usize, mime_type: &'static str },
            Companion { uri: String },
        }
        if files.is_empty() {
            return;
        }
        let mut destinations = FxHashMap::default();
        for file in files {
            let destination = match file.get_embedded_mime_type() {
                Some(mime_type) => Destination::BufferView { index: self.append_view(file.bytes.clone()), mime_type },
                None => Destination::Companion { uri: encode_file_uri(&add_companion(file, output_files)) },
            };
            destinations.insert((file.extension_name.clone(), file.uri.clone()), destination);
        }
        visit_file_uris(&mut self.json, None, &mut |extension_name, object, key| match destinations
            .get(&(extension_name.to_owned(), object[key].as_str().unwrap_or_default().to_owned()))
        {
            Some(&Destination::BufferView { index, mime_type }) => {
                object.shift_remove(key);
                object.insert("bufferView".to_owned(), index.into());
                object.insert("mimeType".to_owned(), mime_type.into());
            }
            Some(Destination::Companion { uri }) => object[key] = uri.as_str().into(),
            None => {}
        });
    }

    /// Returns the size of the JSON and of the buffer.
    pub(super) fn count_bytes(&self) -> usize {
        self.buffer_length + self.json.to_string().len()
    }

    /// Returns a copy of the output so far, from which its accessors can be read. No chunk may be spooled.
    pub(super) fn to_source(&self) -> Source {
        let read_chunk = |chunk: &Chunk| chunk.read_bytes().expect("the chunk is in memory");
        let buffers = vec![Some(Vec::from_iter(self.chunks.iter().map(read_chunk)).concat().into())];
        Source { json: self.json.clone(), buffers, images: Vec::new(), extension_files: Vec::new(), note: None }
    }

    /// Appends `item` to the top-level array `key`, and returns its index.
    pub(super) fn push_item(&mut self, key: &str, item: Value) -> usize {
        let items = get_or_insert_array(&mut self.json, key);
        items.push(item);
        items.len() - 1
    }

    pub(super) fn require_extension(&mut self, name: &str) {
        self.list_extension("extensionsUsed", name);
        self.list_extension("extensionsRequired", name);
    }

    /// Adds `name` to the top-level array `key`, unless it is there.
    pub(super) fn list_extension(&mut self, key: &str, name: &str) {
        if !get_array(&self.json, key).iter().any(|other| other == name) {
            self.push_item(key, name.into());
        }
    }

    /// Appends `bytes` to buffer 0, and returns their byte offset.
    fn append_bytes(&mut self, bytes: Bytes) -> usize {
        let byte_offset = self.buffer_length.next_multiple_of(ALIGNMENT);
        self.chunks.push(create_padding(self.buffer_length, 0));
        self.buffer_length = byte_offset + bytes.len();
        self.chunks.push(bytes.into());
        byte_offset
    }

    /// Appends a buffer view of `bytes`, and returns its index.
    pub(super) fn append_view(&mut self, bytes: Bytes) -> usize {
        let view = json!({ "buffer": 0, "byteLength": bytes.len(), "byteOffset": self.append_bytes(bytes) });
        self.push_item("bufferViews", view)
    }

    /// Appends a buffer view of `decoded_length` bytes that the meshopt `extension` decodes from `encoded_bytes`.
    pub(super) fn append_compressed_view(
        &mut self,
        encoded_bytes: Bytes,
        decoded_length: usize,
        mut extension: Value,
    ) -> usize {
        self.require_extension(MESHOPT_EXTENSION);
        let empty_fallback = json!({ "byteLength": 0, "extensions": { MESHOPT_EXTENSION: { "fallback": true } } });
        let fallback_index = self.fallback_buffer_index.unwrap_or_else(|| self.push_item("buffers", empty_fallback));
        self.fallback_buffer_index = Some(fallback_index);
        let fallback_length = &mut self.json["buffers"][fallback_index]["byteLength"];
        let byte_offset = to_usize(fallback_length).unwrap_or(0).next_multiple_of(ALIGNMENT);
        *fallback_length = (byte_offset + decoded_length).into();

        (extension["buffer"], extension["byteLength"]) = (0.into(), encoded_bytes.len().into());
        extension["byteOffset"] = self.append_bytes(encoded_bytes).into();
        let view = json!({
            "buffer": fallback_index,
            "byteOffset": byte_offset,
            "byteLength": decoded_length,
            "extensions": { MESHOPT_EXTENSION: extension },
        });
        self.push_item("bufferViews", view)
    }

    /// Returns the text of a `.gltf`, and adds its buffer to `output_files`.
    pub fn into_text(mut self, output_files: &mut OutputFiles) -> Vec<Chunk> {
        if self.finish_buffer() {
            let path = output_files.add_companion(&output_files.get_stem(), "bin", self.chunks);
            self.json["buffers"][0]["uri"] = encode_file_uri(&path).into();
            if let extras @ (Value::Null | Value::Object(_)) = &mut self.json["buffers"][0]["extras"] {
                extras[CHECKSUM_RECORD_KEY] = output_files.format_checksum_record().into();
            }
        }
        vec![format!("{:#}\n", self.json).into()]
    }

    pub fn into_glb(mut self) -> Result<Vec<Chunk>, ParseError> {
        let has_buffer = self.finish_buffer();
        let text = Bytes::from(self.json.to_string());
        let create_chunk_header = |length: usize, chunk_type: &[u8]| {
            Chunk::from([&(length.next_multiple_of(ALIGNMENT) as u32).to_le_bytes(), chunk_type].concat())
        };
        let mut chunks =
            vec![create_chunk_header(text.len(), b"JSON"), text.clone().into(), create_padding(text.len(), b' ')];
        if has_buffer {
            chunks.push(create_chunk_header(self.buffer_length, b"BIN\0"));
            chunks.append(&mut self.chunks);
            chunks.push(create_padding(self.buffer_length, 0));
        }
        let glb_length = GLB_HEADER_LENGTH + chunks.iter().map(Chunk::len).sum::<usize>();
        limits::check_count("bytes", glb_length, u32::MAX as usize)
            .map_err(|cause| cause.at("a GLB (a .gltf has no such limit)"))?;
        chunks.insert(0, [*b"glTF", 2u32.to_le_bytes(), (glb_length as u32).to_le_bytes()].concat().into());
        Ok(chunks)
    }

    /// Sets the length of buffer 0, or removes it if it is empty, which glTF forbids. Returns whether it exists.
    fn finish_buffer(&mut self) -> bool {
        self.json["buffers"][0]["byteLength"] = self.buffer_length.into();
        if self.buffer_length == 0 {
            remove_key(&mut self.json, "buffers");
        }
        self.buffer_length > 0
    }
}

/// Adds `file` to the output's asset directory, and returns its relative path.
fn add_companion(file: &ExtensionFile, output_files: &mut OutputFiles) -> String {
    let path = Path::new(&file.path);
    let file_stem = sanitize_file_name(&path.file_stem().unwrap_or_default().to_string_lossy());
    let extension = path.extension().map_or_else(|| "bin".to_owned(), |_| sanitize_file_name(&get_extension(path)));
    let stem = format!("{}_assets/{file_stem}", output_files.get_stem());
    output_files.add_companion(&stem, &extension, vec![file.bytes.clone().into()])
}

/// Returns the bytes that pad `length` to `ALIGNMENT`.
fn create_padding(length: usize, padding_byte: u8) -> Chunk {
    vec![padding_byte; length.next_multiple_of(ALIGNMENT) - length].into()
}

/// Removes the record of a previous output from `buffer`, and its `extras` if they hold nothing else.
fn remove_checksum_record(buffer: &mut Value) {
    let record = buffer.get_mut("extras").and_then(|extras| remove_key(extras, CHECKSUM_RECORD_KEY));
    if record.is_some() && buffer["extras"] == json!({}) {
        remove_key(buffer, "extras");
    }
}
