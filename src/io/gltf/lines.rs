//! Reads the line primitives of the default scene as polylines.

use gltf::json::mesh::{LINE_LOOP, LINE_STRIP, LINES};
use serde_json::Value;

use super::accessor::Decoder;
use super::elements::Selection;
use super::hierarchy::Hierarchy;
use super::json::{format_location, get_array, to_usize};
use super::source::Source;
use crate::io::error::{Cause, ParseError};
use crate::io::limits;
use crate::io::model::check_indices;
use crate::io::polylines::join_segments;
use crate::io::text::sanitize_text;
use crate::scene::{Polyline, apply_affine_transform};

/// The limit on the segments of all nodes. It bounds the memory that repeated meshes can demand.
const MAX_SEGMENT_COUNT: usize = 4_000_000;

impl Source {
    /// A polyline is named after its node, or else its mesh. Hidden nodes count, since a guide is often hidden.
    pub fn read_polylines(&self) -> Result<Vec<Polyline>, ParseError> {
        let (hierarchy, decoder) = (Hierarchy::new(&self.json)?, Decoder::new(self));
        let (mut polylines, mut segment_count) = (Vec::new(), 0);
        for &node_index in &hierarchy.scene_nodes {
            let node = &hierarchy.nodes[node_index];
            let Some(mesh_index) = node.mesh else { continue };
            let (mesh, location) = (&self.json["meshes"][mesh_index], format_location("meshes", mesh_index));
            let mut segments = Vec::new();
            for primitive in get_array(mesh, "primitives") {
                segments.extend(read_segments(primitive, &decoder, &location)?);
                limits::check_count("line segments", segment_count + segments.len(), MAX_SEGMENT_COUNT)
                    .map_err(|cause| cause.at(&location))?;
            }
            segment_count += segments.len();
            for point in segments.as_flattened_mut() {
                *point = apply_affine_transform(&hierarchy.world_transforms[node_index], *point);
            }
            let name = node.name.as_deref().filter(|name| !name.is_empty()).or(mesh["name"].as_str());
            polylines.extend(join_segments(&sanitize_text(name.unwrap_or_default()), &segments));
        }
        Ok(polylines)
    }
}

fn read_segments(primitive: &Value, decoder: &Decoder, location: &str) -> Result<Vec<[[f64; 3]; 2]>, ParseError> {
    let mode = primitive["mode"].as_u64().and_then(|mode| u32::try_from(mode).ok());
    let (Some(mode @ (LINES | LINE_LOOP | LINE_STRIP)), Some(position_accessor)) =
        (mode, to_usize(&primitive["attributes"]["POSITION"]))
    else {
        return Ok(Vec::new());
    };
    let locate_error = |cause: Cause| cause.at(location);
    let elements = decoder.get_accessor(position_accessor)?;
    let positions = elements.read_floats(Selection::First(elements.count), [0.0; 3]).map_err(locate_error)?;
    let mut indices = match to_usize(&primitive["indices"]) {
        Some(accessor) => decoder.get_accessor(accessor)?.read_indices().map_err(locate_error)?.to_vec(),
        None => Vec::from_iter(0..positions.len() as u32),
    };
    check_indices(&indices, positions.len()).map_err(locate_error)?;
    indices.extend(indices.first().copied().filter(|_| mode == LINE_LOOP));
    let index_pairs = indices.array_windows().step_by(if mode == LINES { 2 } else { 1 });
    Ok(index_pairs.map(|pair: &[u32; 2]| pair.map(|index| positions[index as usize].map(f64::from))).collect())
}
