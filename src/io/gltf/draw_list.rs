//! Lists the meshes that the default scene draws, and checks their declared sizes before any is decoded.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::accessor::Decoder;
use super::hierarchy::Hierarchy;
use super::json::{deserialize_item, format_location};
use super::primitive::Mesh;
use crate::io::error::ParseError;
use crate::io::limits::GeometryTotals;

/// A visible node with a mesh.
pub(super) struct Draw {
    pub node_index: usize,
    pub mesh_index: usize,
    pub instance_count: usize,
    /// Equal for draws of the same mesh with the same skin and morph weights.
    pub variant_index: usize,
}

#[derive(Default)]
pub(super) struct DrawList {
    /// The drawn meshes, by their index in the file.
    pub meshes: FxHashMap<usize, Mesh>,
    pub draws: Vec<Draw>,
    /// For each variant, the index of its first draw.
    pub first_draws: Vec<usize>,
}

impl DrawList {
    pub fn new(hierarchy: &Hierarchy, decoder: &Decoder) -> Result<Self, ParseError> {
        let mut list = Self::default();
        let mut variant_indices = FxHashMap::default();
        let mut totals = GeometryTotals::default();
        for &node_index in hierarchy.scene_nodes.iter().filter(|&&index| !hierarchy.is_hidden[index]) {
            let node = &hierarchy.nodes[node_index];
            let Some(mesh_index) = node.mesh else { continue };
            let instance_count = node.count_instances(decoder)?;
            if instance_count == 0 {
                continue;
            }
            if let Entry::Vacant(entry) = list.meshes.entry(mesh_index) {
                entry.insert(deserialize_item(&decoder.source.json, "meshes", mesh_index)?);
            }
            for primitive in &list.meshes[&mesh_index].primitives {
                totals
                    .add_primitive(primitive.get_declared_counts(decoder), instance_count)
                    .map_err(|cause| cause.at(format_location("nodes", node_index)))?;
            }
            let morphing_node = node.weights.is_some().then_some(node_index);
            let variant_index = *variant_indices.entry((mesh_index, node.skin, morphing_node)).or_insert_with(|| {
                list.first_draws.push(list.draws.len());
                list.first_draws.len() - 1
            });
            list.draws.push(Draw { node_index, mesh_index, instance_count, variant_index });
        }
        Ok(list)
    }
}
