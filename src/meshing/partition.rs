//! Splits a layer by `partition_id`, which identifies the object that the snow rests on.
//!
//! The split follows simplification, and both sides keep the vertices along the cut, so it opens no cracks.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::layer_mesh::{LayerMesh, LayerVertex};
use crate::mesh::{IndexedMesh, compact_indices};
use crate::simulation::graph::SiteGraph;

/// The partition of snow that is not meshed, because its instance shows the snow of a prototype.
pub const HIDDEN_PARTITION: u32 = u32::MAX - 1;

/// Returns `is_covered` without the connected components that lie wholly in the hidden partition.
pub(super) fn exclude_hidden_components(graph: &SiteGraph, is_covered: &[bool], partition_ids: &[u32]) -> Vec<bool> {
    if !partition_ids.contains(&HIDDEN_PARTITION) {
        return is_covered.to_vec();
    }
    let components = graph.find_components(|site| is_covered[site]);
    let visible_site_counts = components.sum_by_component(|site| f32::from(partition_ids[site] != HIDDEN_PARTITION));
    graph.map_sites(|site, _| is_covered[site] && visible_site_counts[components.labels[site] as usize] > 0.0)
}

/// Applies `build_mesh` to each visible partition of `layer`, and returns the meshes in order of `partition_id`.
pub(super) fn build_partition_meshes(
    layer: &LayerMesh,
    build_mesh: impl Fn(&LayerMesh) -> IndexedMesh + Sync,
) -> Vec<IndexedMesh> {
    match layer.vertices.first().map(|vertex| vertex.partition_id) {
        None => Vec::new(),
        Some(partition_id)
            if partition_id != HIDDEN_PARTITION
                && layer.vertices.iter().all(|vertex| vertex.partition_id == partition_id) =>
        {
            vec![IndexedMesh { partition_id, ..build_mesh(layer) }]
        }
        Some(_) => split_by_partition(layer)
            .par_iter()
            .map(|&(partition_id, ref partition)| IndexedMesh { partition_id, ..build_mesh(partition) })
            .collect(),
    }
}

/// Assigns each triangle to the majority partition of its vertices, and marks the vertices on a cut as boundary.
fn split_by_partition(layer: &LayerMesh) -> Vec<(u32, LayerMesh)> {
    let mut triangles_by_partition: BTreeMap<u32, Vec<[u32; 3]>> = BTreeMap::new();
    let mut first_partition_ids = vec![None; layer.vertices.len()];
    let mut is_on_cut = vec![false; layer.vertices.len()];
    for &triangle in &layer.triangles {
        let [a, b, c] = triangle.map(|vertex| layer.vertices[vertex as usize].partition_id);
        let partition_id = if b == c { b } else { a };
        triangles_by_partition.entry(partition_id).or_default().push(triangle);
        for vertex in triangle.map(|vertex| vertex as usize) {
            is_on_cut[vertex] |= *first_partition_ids[vertex].get_or_insert(partition_id) != partition_id;
        }
    }
    triangles_by_partition.remove(&HIDDEN_PARTITION);
    let copy_vertex = |index: u32| {
        let vertex = layer.vertices[index as usize];
        LayerVertex { is_boundary: vertex.is_boundary || is_on_cut[index as usize], ..vertex }
    };
    let build_partition = |(partition_id, mut triangles): (u32, Vec<[u32; 3]>)| {
        let vertices = compact_indices(&mut triangles).into_iter().map(copy_vertex).collect();
        (partition_id, layer.with_geometry(vertices, triangles))
    };
    triangles_by_partition.into_iter().map(build_partition).collect()
}
