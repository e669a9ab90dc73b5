//! Gives each node with baked snow a copy of its mesh. The original meshes and materials stay in the file.

use std::collections::BTreeMap;

use glam::Vec2;
use nalgebra::Matrix4;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::accessor::Decoder;
use super::baked_material::{BakedMaterialWriter, MaterialKey};
use super::baked_primitive::{Corner, PrimitiveSubset};
use super::builder::Builder;
use super::json::{deserialize_item, format_location, to_usize};
use super::primitive::{Mesh, RawPrimitive};
use super::provenance::{self, OriginalLengths};
use super::scene_writer::SceneWriter;
use crate::io::error::{Cause, ParseError};
use crate::io::model::is_mirroring;
use crate::scene::{BakedMaps, BakedSnow, BakedTriangle, PageKind, Part, Scene};

const VERTEX_ATTRIBUTE_NAMES: [&str; 2] = ["_SNOW_COVERAGE", "_SNOW_DEPTH"];

impl SceneWriter {
    /// Applies `baked` to the nodes of `scene`, and to the last node if there is a ground. Returns the added bytes.
    ///
    /// With `is_converted`, each object is one mesh whose primitives are in the order of their materials.
    pub fn append_bake(&mut self, baked: &BakedSnow, scene: &Scene, is_converted: bool) -> Result<usize, ParseError> {
        let original_lengths = OriginalLengths::new(&self.builder.json, self.builder.buffer_length);
        let initial_byte_count = self.builder.count_bytes();
        let source = self.builder.to_source();
        let mut parts: Vec<&Part> = scene.parts.iter().collect();
        parts.sort_by_key(|part| (part.object, part.material.filter(|_| is_converted)));
        let object_nodes = parts.chunk_by(|a, b| a.object == b.object).filter_map(|parts| {
            let (node_index, transform) = self.object_nodes[parts[0].object]?;
            let is_skinned = source.json["nodes"][node_index].get("skin").is_some();
            let ranges: Vec<_> = parts.iter().map(|part| part.triangles.clone()).collect();
            Some((node_index, ranges, is_mirroring(&transform) && !is_skinned))
        });
        let last_node = source.json["nodes"].as_array().map_or(0, |nodes| nodes.len() - 1);
        let ground_node =
            (!baked.ground_triangles.is_empty()).then(|| (last_node, vec![baked.ground_triangles.clone()], false));
        let nodes: Vec<_> = object_nodes.chain(ground_node).collect();

        let mut writer = MeshWriter {
            builder: &mut self.builder,
            decoder: Decoder::new(&source),
            materials: BakedMaterialWriter::new(&baked.pages),
            baked,
        };
        for (node_index, ranges, is_mirrored) in nodes {
            let triangles: Vec<_> = ranges.into_iter().flatten().map(|triangle| baked.get_triangle(triangle)).collect();
            if has_snow(&triangles) {
                writer.replace_mesh(node_index, &triangles, is_mirrored)?;
            }
        }

        let mut node = json!({ "name": "Baked snow" });
        provenance::mark_node(&mut node);
        baked.note.iter().for_each(|note| provenance::set_note(&mut node, self.convert_note(note)));
        self.append_transformed_node(node, Matrix4::identity(), None);
        provenance::write_record(&mut self.builder.json, original_lengths);
        Ok(self.builder.count_bytes().saturating_sub(initial_byte_count))
    }
}

fn has_snow(triangles: &[BakedTriangle]) -> bool {
    triangles.iter().any(BakedTriangle::is_changed)
}

struct MeshWriter<'a> {
    builder: &'a mut Builder,
    decoder: Decoder<'a>,
    materials: BakedMaterialWriter<'a>,
    baked: &'a BakedSnow,
}

impl MeshWriter<'_> {
    /// `baked` has the triangles of all primitives of the node, with two corners swapped if it `is_mirrored`.
    fn replace_mesh(
        &mut self,
        node_index: usize,
        mut baked: &[BakedTriangle],
        is_mirrored: bool,
    ) -> Result<(), ParseError> {
        let json = &self.decoder.source.json;
        let Some(mesh_index) = to_usize(&json["nodes"][node_index]["mesh"]) else { return Ok(()) };
        let (mut mesh, mut primitives) = (json["meshes"][mesh_index].clone(), Vec::new());
        for (index, primitive) in deserialize_item::<Mesh>(json, "meshes", mesh_index)?.primitives.iter().enumerate() {
            let (item, location) =
                (&mesh["primitives"][index], format!("{}.primitives[{index}]", format_location("meshes", mesh_index)));
            let mut source = primitive.read_raw(&self.decoder, &location)?;
            let triangles = baked.split_off(..source.triangles.len()).unwrap_or_default();
            if !has_snow(triangles) {
                primitives.push(item.clone());
                continue;
            }
            if is_mirrored {
                source.triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
            }
            let copies = self
                .copy_primitive(&source, primitive.material, triangles, is_mirrored)
                .map_err(|cause| cause.at(&location))?;
            primitives.extend(copies.into_iter().map(|mut copy| {
                item.get("extras").inspect(|&extras| copy["extras"] = extras.clone());
                copy
            }));
        }
        provenance::mark_baked_mesh(&mut mesh, mesh_index);
        mesh["primitives"] = primitives.into();
        self.builder.json["nodes"][node_index]["mesh"] = self.builder.push_item("meshes", mesh).into();
        Ok(())
    }

    /// Returns a primitive for the triangles on each page, and one for the other triangles.
    fn copy_primitive(
        &mut self,
        source: &RawPrimitive,
        material_index: Option<usize>,
        baked: &[BakedTriangle],
        is_mirrored: bool,
    ) -> Result<Vec<Value>, Cause> {
        let mut corners_by_page: BTreeMap<Option<usize>, Vec<Corner>> = BTreeMap::new();
        for (vertices, &triangle) in source.triangles.iter().zip(baked) {
            let (page_index, uvs) = match triangle {
                BakedTriangle::Mapped { page, uvs } => {
                    (Some(page as usize), (self.baked.pages[page as usize].kind == PageKind::Atlas).then_some(uvs))
                }
                BakedTriangle::Unchanged | BakedTriangle::Sampled(_) => (None, None),
            };
            let order = if is_mirrored { [0, 2, 1] } else { [0, 1, 2] };
            let corners = order.map(|corner| (vertices[corner], uvs.unwrap_or_default()[corner]));
            corners_by_page.entry(page_index).or_default().extend(corners);
        }
        let copy_page = |(page_index, corners): (Option<usize>, Vec<Corner>)| {
            let subset = PrimitiveSubset::new(corners.into_iter());
            let (mut primitive, material_index) = match page_index {
                Some(page_index) => self.append_mapped(subset, source, material_index, page_index)?,
                None => {
                    let added = average_corner_samples(source, baked, &subset.vertices);
                    let omitted_names = if added.is_empty() { &[][..] } else { &VERTEX_ATTRIBUTE_NAMES };
                    (subset.append_to(self.builder, source, omitted_names, added)?, material_index)
                }
            };
            material_index.inspect(|&index| primitive["material"] = index.into());
            Ok(primitive)
        };
        corners_by_page.into_iter().map(copy_page).collect()
    }

    /// Returns the primitive of `subset` on a page, and the index of its material.
    fn append_mapped(
        &mut self,
        subset: PrimitiveSubset,
        source: &RawPrimitive,
        source_index: Option<usize>,
        page_index: usize,
    ) -> Result<(Value, Option<usize>), Cause> {
        let page = &self.baked.pages[page_index];
        let is_free = |set_index: &usize| !source.attributes.contains_key(&format!("TEXCOORD_{set_index}"));
        let atlas_set = (0..=source.attributes.len()).find(is_free).filter(|_| page.kind == PageKind::Atlas);
        let uvs = atlas_set
            .map(|set_index| (format!("TEXCOORD_{set_index}"), subset.vertices.iter().map(|&(_, uv)| uv).collect()));
        // The maps include the vertex colours, and the tangents of the original coordinates do not fit an atlas.
        let omitted_names: &[&str] = match (&page.maps, page.kind) {
            (BakedMaps::Mask { .. }, _) | (_, PageKind::Cards { .. }) => &[],
            (_, PageKind::OwnUvs) => &["COLOR_0"],
            (_, PageKind::Atlas) => &["COLOR_0", "TANGENT"],
        };
        let primitive = subset.append_to(self.builder, source, omitted_names, Vec::from_iter(uvs))?;
        Ok((
            primitive,
            Some(self.materials.append_material(self.builder, MaterialKey { source_index, page_index, atlas_set })),
        ))
    }
}

/// Returns the coverage and the depth of `vertices` as the means of their corners, or nothing if no corner is sampled.
fn average_corner_samples(
    source: &RawPrimitive,
    baked: &[BakedTriangle],
    vertices: &[Corner],
) -> Vec<(String, Vec<[f32; 1]>)> {
    if !baked.iter().any(|triangle| matches!(triangle, BakedTriangle::Sampled(_))) {
        return Vec::new();
    }
    let mut sums: FxHashMap<u32, (Vec2, f32)> = FxHashMap::default();
    for (triangle, &baked) in source.triangles.iter().zip(baked) {
        let samples = if let BakedTriangle::Sampled(samples) = baked { samples } else { Default::default() };
        for (&vertex, sample) in triangle.iter().zip(samples) {
            let (sum, count) = sums.entry(vertex).or_default();
            (*sum, *count) = (*sum + Vec2::from(sample), *count + 1.0);
        }
    }
    let collect_means =
        |axis: usize| vertices.iter().map(|(vertex, _)| [sums[vertex].0[axis] / sums[vertex].1]).collect();
    VERTEX_ATTRIBUTE_NAMES.iter().enumerate().map(|(axis, &name)| (name.to_owned(), collect_means(axis))).collect()
}
