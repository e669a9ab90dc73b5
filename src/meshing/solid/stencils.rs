//! Iterative smoothing of a subset of a layer's vertices.

use glam::Vec3A;
use rayon::prelude::*;

use crate::mesh::{VertexTriangleAdjacency, find_boundary_neighbours};
use crate::meshing::layer_mesh::{LayerMesh, LayerVertex, MIN_VERTICES_PER_TASK};

/// A boundary vertex with a longer boundary edge is not smoothed, in spacings. Tuned by eye.
const MAX_SMOOTHED_EDGE_LENGTH: f32 = 4.0;

/// The index of a boundary vertex, and its two neighbours along the boundary.
pub(super) type BoundaryStencil = (usize, [u32; 2]);

/// Returns the boundary vertices that are near enough to both of their neighbours to be smoothed.
pub(super) fn find_boundary_stencils(layer: &LayerMesh, adjacency: &VertexTriangleAdjacency) -> Vec<BoundaryStencil> {
    let max_edge_length = MAX_SMOOTHED_EDGE_LENGTH * layer.spacing;
    let find_stencil = |(index, vertex): (usize, &LayerVertex)| {
        let neighbours =
            vertex.is_boundary.then(|| find_boundary_neighbours(adjacency.get_link(index).iter().copied()))??;
        let is_near = |&neighbour: &u32| {
            let offset = layer.vertices[neighbour as usize].top - vertex.top;
            offset.reject_from_normalized(layer.compute_up(vertex.top)).length() < max_edge_length
        };
        neighbours.iter().all(is_near).then_some((index, neighbours))
    };
    layer.vertices.par_iter().enumerate().with_min_len(MIN_VERTICES_PER_TASK).filter_map(find_stencil).collect()
}

/// Replaces the value at each index in `items` by `compute_value(values, index, item)`, `iteration_count` times.
pub(super) fn iterate_jacobi<Item: Sync>(
    values: &mut [Vec3A],
    items: &[(usize, Item)],
    iteration_count: usize,
    compute_value: impl Fn(&[Vec3A], usize, &Item) -> Vec3A + Sync,
) {
    let mut new_values = Vec::new();
    for _ in 0..iteration_count {
        let updates = items.par_iter().with_min_len(MIN_VERTICES_PER_TASK);
        updates.map(|(index, item)| compute_value(values, *index, item)).collect_into_vec(&mut new_values);
        items.iter().zip(&new_values).for_each(|(&(index, _), &value)| values[index] = value);
    }
}

/// Applies Laplacian smoothing to `values`. `steps` has the index and the step fraction of each interior vertex to smooth.
pub(super) fn smooth_values(
    values: &mut [Vec3A],
    steps: &[(usize, f32)],
    iteration_count: usize,
    adjacency: &VertexTriangleAdjacency,
) {
    iterate_jacobi(values, steps, iteration_count, |values, index, &step| {
        values[index].lerp(compute_link_mean(values, index, adjacency), step)
    });
}

/// Returns the mean of `values` over the neighbours of the interior vertex `index`, or its own value if it has none.
pub(super) fn compute_link_mean(values: &[Vec3A], index: usize, adjacency: &VertexTriangleAdjacency) -> Vec3A {
    let link = adjacency.get_link(index);
    let offset_sum: Vec3A = link.iter().map(|&[neighbour, _]| values[neighbour as usize] - values[index]).sum();
    values[index] + offset_sum / link.len().max(1) as f32
}
