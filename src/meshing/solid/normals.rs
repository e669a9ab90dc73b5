//! Carries the shading normals through a displacement of the vertices.

use glam::{Vec3, Vec3A};
use rayon::prelude::*;

use crate::mesh::VertexTriangleAdjacency;
use crate::meshing::layer_mesh::{LayerMesh, MIN_VERTICES_PER_TASK};

/// Applies `displace` to `layer`, which must not move draped vertices. The shading normals follow the change of the
/// geometric normals, which keeps the smoothness that fairing gave them.
pub(super) fn displace_with_normals(
    layer: &mut LayerMesh,
    adjacency: &VertexTriangleAdjacency,
    displace: impl FnOnce(&mut LayerMesh),
) {
    let old_normals = sum_area_vectors(layer, adjacency);
    displace(layer);
    let new_normals = sum_area_vectors(layer, adjacency);
    let updates = layer.vertices.par_iter_mut().zip(old_normals).zip(new_normals).with_min_len(MIN_VERTICES_PER_TASK);
    updates.filter(|((vertex, old_normal), new_normal)| old_normal != new_normal && !vertex.is_draped()).for_each(
        |((vertex, old_normal), new_normal)| {
            let normal_change = new_normal.normalize_or_zero() - old_normal.normalize_or_zero();
            vertex.normal = (vertex.normal + Vec3::from(normal_change)).normalize_or(vertex.normal);
        },
    );
}

/// Returns the sum of the area vectors of the top's triangles at each vertex.
fn sum_area_vectors(layer: &LayerMesh, adjacency: &VertexTriangleAdjacency) -> Vec<Vec3A> {
    let (tops, mut normals) = (layer.collect_points(|vertex| vertex.top), Vec::new());
    let sum_link = |vertex: usize, link: &[[u32; 2]]| {
        link.iter().map(|&[b, c]| (tops[c as usize] - tops[vertex]).cross(tops[b as usize] - tops[vertex])).sum()
    };
    adjacency.map_vertices_into(sum_link, &mut normals);
    normals
}
