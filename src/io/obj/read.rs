//! Assembles a scene from the chunks of an OBJ file.

use std::borrow::Cow;
use std::collections::BTreeSet;

use bytes::Bytes;
use rayon::prelude::*;

use super::chunk::{AttributeCounts, Chunk, count_attributes};
use super::mtl_library::load_materials;
use super::mtl_material::MtlMaterial;
use super::parts::build_parts;
use super::smoothing::SmoothingGroups;
use super::statements::split_into_chunks;
use super::vertices::{apply_tiling, decode_colours, index_vertices};
use super::{ADDED_BEGIN_MARKER, ADDED_END_MARKER, LABEL_PREFIX, NOTE_PREFIX};
use crate::io::assets::AssetLoader;
use crate::io::error::ParseError;
use crate::io::model::{Model, Shading};
use crate::io::output::CHECKSUM_RECORD_PREFIX;
use crate::io::pbr_material::to_scene_materials;
use crate::io::text::{decode_text, format_line_location};
use crate::scene::Scene;
use crate::settings::{Message, message};

/// The approximate size of the text that one parallel task parses.
const CHUNK_BYTES: usize = 1 << 20;

/// The data with which an OBJ file is written again unchanged, including its polygons, groups and lines.
pub(in crate::io) struct Source {
    /// The text as UTF-8, without its `mtllib` statements.
    pub(super) text: Vec<Bytes>,
    pub(super) attribute_counts: AttributeCounts,
    /// The materials that the text uses.
    pub(super) materials: Vec<MtlMaterial>,
    smoothing_groups: SmoothingGroups,
    pub(super) has_lines_or_points: bool,
    pub note: Option<String>,
    pub label: Option<String>,
}

impl Source {
    /// Returns a copy of the model with the normals that its smoothing groups imply, unless it needs none.
    pub fn generate_normals(&self, scene: &Scene, shading: &Shading) -> Option<Model> {
        self.smoothing_groups.generate_normals(scene, shading)
    }

    /// Returns a warning for each kind of data that glTF output omits.
    pub fn list_conversion_warnings(&self) -> Vec<Message> {
        let mut warnings = Vec::new();
        if self.has_lines_or_points {
            warnings.push("the input's lines and points are kept only in OBJ output".into());
        }
        let keywords: BTreeSet<String> = self.materials.iter().flat_map(MtlMaterial::list_unconverted).collect();
        if !keywords.is_empty() {
            let keyword_list = Vec::from_iter(keywords).join(", ");
            warnings.push(message!("these MTL statements are kept only in OBJ output: {keyword_list}"));
        }
        warnings
    }
}

pub(in crate::io) fn read_obj(
    bytes: &Bytes,
    assets: &mut AssetLoader,
    keep_snow: bool,
) -> Result<(Model, Source), ParseError> {
    let full_text = decode_text(bytes);
    let (scene_text, added_text) = split_added_meshes(&full_text);
    let text = if keep_snow { &full_text } else { scene_text };
    let (mut chunks, attribute_counts) = parse_chunks(text)?;
    if let Some(offset) = chunks.iter().find_map(|chunk| chunk.first_skipped_offset) {
        let location = format_line_location(text.as_bytes(), offset);
        assets.warnings.push(message!("skipped statements that are unknown or incomplete, first on {location}"));
    }

    let mut model = Model::default();
    model.scene.colours = decode_colours(&chunks, attribute_counts[0]);
    model.scene.positions = take_attribute(&mut chunks, |chunk| &mut chunk.positions);
    let chunk_triangles: Vec<_> =
        chunks.par_iter_mut().map(|chunk| chunk.triangulate(&model.scene.positions)).collect();
    let uvs = take_attribute(&mut chunks, |chunk| &mut chunk.uvs);
    let normals = take_attribute(&mut chunks, |chunk| &mut chunk.normals);
    let material_names = build_parts(&mut model.scene, &chunks, &chunk_triangles);
    index_vertices(&mut model, &chunk_triangles, &uvs, &normals);

    let libraries = chunks.iter().flat_map(|chunk| &chunk.libraries).map(|(arguments, _)| arguments.as_str());
    let materials = load_materials(libraries, &material_names, assets);
    apply_tiling(&mut model, &materials);
    model.shading.materials = materials.iter().map(MtlMaterial::to_pbr).collect();
    model.scene.materials = to_scene_materials(&model.shading.materials);

    let utf8_text = match full_text {
        Cow::Borrowed(_) => bytes.slice_ref(text.as_bytes()),
        Cow::Owned(_) => Bytes::copy_from_slice(text.as_bytes()),
    };
    let mut header_lines = text.lines().take_while(|line| !line.starts_with('v'));
    let source = Source {
        text: remove_library_statements(&utf8_text, &chunks),
        attribute_counts,
        materials,
        smoothing_groups: SmoothingGroups::from_chunks(&chunks, &chunk_triangles),
        has_lines_or_points: chunks.iter().any(|chunk| chunk.has_lines_or_points),
        note: added_text.lines().rev().find_map(|line| line.strip_prefix(NOTE_PREFIX)).map(str::to_owned),
        label: header_lines.find_map(|line| line.strip_prefix(LABEL_PREFIX)).map(str::to_owned),
    };
    Ok((model, source))
}

/// Splits `text` before the meshes of a previous run. Indices count from the start, so only a suffix can be removed.
fn split_added_meshes(text: &str) -> (&str, &str) {
    if !text.trim_end().ends_with(ADDED_END_MARKER) {
        return (text, "");
    }
    let is_line_start = |&offset: &usize| text[..offset].ends_with(['\n', '\r']);
    let marker_offset = memchr::memmem::find_iter(text.as_bytes(), ADDED_BEGIN_MARKER).find(is_line_start);
    text.split_at(marker_offset.unwrap_or(text.len()))
}

/// Counts the attributes first, so that each chunk can resolve and check its indices independently.
fn parse_chunks(text: &str) -> Result<(Vec<Chunk>, AttributeCounts), ParseError> {
    let ranges = split_into_chunks(text, CHUNK_BYTES);
    let mut base_counts: Vec<_> = ranges.par_iter().map(|range| count_attributes(text, range.clone())).collect();
    let mut total_counts = [0; 3];
    // An exclusive prefix sum.
    for counts in &mut base_counts {
        let sums = std::array::from_fn(|attribute| total_counts[attribute] + counts[attribute]);
        *counts = std::mem::replace(&mut total_counts, sums);
    }
    let parse_chunk = |(range, base_counts)| Chunk::parse(text, range, base_counts, total_counts);
    let chunks: Vec<_> = ranges.into_par_iter().zip(base_counts).map(parse_chunk).collect();
    Ok((chunks.into_iter().collect::<Result<_, _>>()?, total_counts))
}

/// Moves one attribute out of all `chunks`, and concatenates it.
fn take_attribute<T: Copy>(chunks: &mut [Chunk], get_values: impl Fn(&mut Chunk) -> &mut Vec<T>) -> Vec<T> {
    chunks.iter_mut().map(|chunk| std::mem::take(get_values(chunk))).collect::<Vec<_>>().concat()
}

/// Returns the slices of `text` between its `mtllib` statements, without the checksum record that follows one.
fn remove_library_statements(text: &Bytes, chunks: &[Chunk]) -> Vec<Bytes> {
    let record_prefix = format!("# {CHECKSUM_RECORD_PREFIX}");
    let (mut slices, mut start) = (Vec::new(), 0);
    for (_, span) in chunks.iter().flat_map(|chunk| &chunk.libraries) {
        slices.push(text.slice(start..span.start));
        start = span.end;
        if text[start..].starts_with(record_prefix.as_bytes()) {
            start += memchr::memchr2(b'\n', b'\r', &text[start..]).map_or(0, |line_end| line_end + 1);
        }
    }
    slices.push(text.slice(start..));
    slices
}
