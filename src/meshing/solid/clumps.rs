//! Adds the clumps on foliage to the solid layer. They are closed surfaces, so they get no underside.
//!
//! They are already decimated, so only a triangle budget simplifies them.

use glam::Vec3;

use crate::meshing::layer_mesh::{LayerMesh, LayerVertex, reverse_winding};
use crate::simulation::cohesion::Clump;

/// The simplification tolerance and its upper limit, in spacings. Tuned by eye.
const TOLERANCE: f32 = 0.28;
const MAX_TOLERANCE: f32 = 0.5;
/// Multiplies the spacing of the vertices, so that simplification disregards the shading of longer edges.
const SHADING_LENGTH_FACTOR: f32 = 3.0;

/// Appends the clumps that are drawn to `layer`.
pub fn append_clumps(layer: &mut LayerMesh, clumps: &[Clump]) {
    layer.vertices.reserve_exact(clumps.iter().map(|clump| clump.positions.len()).sum());
    for clump in clumps {
        let Some(partition_id) = clump.partition_id else { continue };
        let first_vertex = layer.vertices.len() as u32;
        let create_vertex = |(index, (&position, &normal)): (usize, (&Vec3, &Vec3))| LayerVertex {
            top: position,
            bottom: position,
            normal,
            value: clump.max_depth,
            tolerance: TOLERANCE * clump.spacing,
            max_tolerance: MAX_TOLERANCE * clump.spacing,
            bottom_tolerance: clump.spacing,
            value_tolerance: clump.max_depth,
            spacing: SHADING_LENGTH_FACTOR * clump.spacing,
            floor: position.y,
            partition_id,
            is_locked: index == clump.contact_vertex,
            ..LayerVertex::default()
        };
        layer.vertices.extend(clump.positions.iter().zip(&clump.normals).enumerate().map(create_vertex));
        let triangles = reverse_winding(&clump.triangles).into_iter();
        layer.triangles.extend(triangles.map(|triangle| triangle.map(|vertex| first_vertex + vertex)));
    }
}
