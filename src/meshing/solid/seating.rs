//! Moves the boundary of the solid onto a steep support.
//!
//! The sites locate such a support only to within a cell, and smoothing moves the boundary again. Where it hovered, the
//! gap under it would show as a dark slit.

use glam::Vec3;
use rayon::prelude::*;

use crate::bvh::Bvh;
use crate::meshing::layer_mesh::{LayerMesh, LayerVertex};

/// The maximum distance from a vertex to its support, in spacings. A larger one is a true overhang.
const MAX_DISTANCE: f32 = 0.8;
/// The depth to which the end of a taper and the lip of a rim enter the support, in spacings. Tuned by eye.
const TAPER_SINK: f32 = 0.15;
const RIM_SINK: f32 = 0.04;
/// The minimum number of vertices in one parallel task, which amortises the cost of scheduling it.
const MIN_VERTICES_PER_TASK: usize = 256;

/// A welded vertex on or near a steep support.
#[derive(Clone, Copy)]
pub(super) struct SteepEnd {
    pub vertex: usize,
    /// From 0 on a gentle support to 1.
    pub weight: f32,
    pub is_taper: bool,
}

/// Seats `ends` on the triangles of `supports`. Without those, it assumes that each end is on its support.
pub(super) fn seat_ends(layer: &mut LayerMesh, ends: &[SteepEnd], supports: Option<&Bvh>) {
    let compute_position = |end: &SteepEnd| {
        let vertex = &layer.vertices[end.vertex];
        let (normal, gap) =
            (vertex.support_normal.normalize(), supports.map_or(Vec3::ZERO, |bvh| find_gap(bvh, vertex)));
        let sink = vertex.spacing * if end.is_taper { TAPER_SINK } else { RIM_SINK };
        vertex.top - gap * (2.0 * end.weight).min(1.0) - normal * (sink * end.weight)
    };
    let positions: Vec<Vec3> = ends.par_iter().with_min_len(MIN_VERTICES_PER_TASK).map(compute_position).collect();
    for (end, position) in ends.iter().zip(positions) {
        let vertex = &mut layer.vertices[end.vertex];
        (vertex.top, vertex.bottom) = (position, position);
    }
}

/// Returns the offset from the support to `vertex`, or zero if the vertex is below it or far from it.
fn find_gap(supports: &Bvh, vertex: &LayerVertex) -> Vec3 {
    let nearest = supports.view().find_nearest_point(vertex.top, MAX_DISTANCE * vertex.spacing);
    nearest.map(|point| vertex.top - point).filter(|gap| gap.dot(vertex.support_normal) > 0.0).unwrap_or_default()
}
