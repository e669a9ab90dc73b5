//! Drapes snow over sheets whose sites are further apart than the snow is deep.
//!
//! Triangles between such sites would cut through every ridge of the support. Their vertices therefore store heights
//! relative to the support while they are simplified. The triangles are then subdivided along the support's edges and
//! lifted onto it. Draped and ordinary vertices belong to one triangulation, so the transition has no seam.

mod overlay;
mod support;
#[cfg(test)]
mod tests;

use glam::{Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::layer_mesh::{LayerMesh, LayerVertex};
use crate::math::from_xz;
use crate::mesh::get_half_edges;
use crate::simulation::SnowParameters;
use crate::simulation::graph::SiteGraph;
use overlay::{OverlayPoint, OverlayTriangle, STEP_COUNT};
pub use support::SheetSupport;

/// A site is draped if its spacing exceeds both the depth and this many finest spacings, which excludes the ground
/// next to a feature.
const MIN_DRAPED_SPACING: f32 = 2.0;
/// The distance within which a site counts as lying on a sheet, in its spacings. It covers rounding error.
const SUPPORT_TOLERANCE: f32 = 0.01;
/// The overlay merges points within this many metres, and within this fraction of the largest coordinate.
const OVERLAY_RESOLUTION: f32 = 0.005;
const RELATIVE_OVERLAY_RESOLUTION: f32 = 16.0 * f32::EPSILON;
/// The radius over which the support's gradient is averaged for shading, in spacings. Tuned by eye.
const NORMAL_RADIUS: f32 = 1.0;
/// A few large triangles take most of the time, so tasks must stay small to balance the load.
const MAX_TRIANGLES_PER_TASK: usize = 128;

/// Returns the sheet on which each site is draped, if any. Water is never draped, because its surface is level.
pub(super) fn find_draped_sites(
    graph: &SiteGraph,
    snow: &SnowParameters,
    support: Option<&SheetSupport>,
) -> Vec<Option<u32>> {
    let (support, min_spacing) =
        (support.filter(|_| !snow.is_liquid()), snow.depth.max(MIN_DRAPED_SPACING * graph.spacing));
    graph.map_sites(|_, site| {
        support
            .filter(|_| site.spacing > min_spacing && !site.is_bridge)?
            .find_sheet(site.position, SUPPORT_TOLERANCE * site.spacing)
    })
}

/// Makes the positions and normals of the draped vertices relative to their support.
pub(super) fn flatten_layer(mut layer: LayerMesh) -> LayerMesh {
    layer.vertices.par_iter_mut().filter(|vertex| vertex.is_draped()).for_each(|vertex| {
        vertex.top.y -= vertex.floor;
        vertex.bottom.y -= vertex.floor;
        (vertex.normal, vertex.support_normal) = (Vec3::ZERO, Vec3::Y);
    });
    for triangle in &layer.triangles {
        let vertices @ [a, b, c] = triangle.map(|vertex| &layer.vertices[vertex as usize]);
        if vertices.iter().all(|vertex| vertex.is_draped()) {
            let normal = (c.top - a.top).cross(b.top - a.top);
            triangle.iter().for_each(|&vertex| layer.vertices[vertex as usize].normal += normal);
        }
    }
    layer.vertices.par_iter_mut().filter(|vertex| vertex.is_draped()).for_each(|vertex| {
        vertex.normal = if vertex.normal.y > 0.0 { vertex.normal.normalize_or(Vec3::Y) } else { Vec3::Y };
    });
    layer
}

/// Subdivides the draped triangles of a flattened `layer` along the edges of `support`, and lifts them onto it.
pub(super) fn drape_layer(layer: &LayerMesh, support: &SheetSupport) -> LayerMesh {
    let mut draped = subdivide_layer(layer, support);
    draped.vertices.par_iter_mut().filter(|vertex| vertex.is_draped()).for_each(|vertex| {
        let support_gradient;
        (vertex.floor, support_gradient) =
            support.sample_surface(vertex.top.xz(), vertex.floor, NORMAL_RADIUS * vertex.spacing);
        vertex.top.y += vertex.floor;
        vertex.bottom.y += vertex.floor;
        vertex.normal = (vertex.normal / vertex.normal.y - from_xz(support_gradient, 0.0)).normalize_or(Vec3::Y);
    });
    draped
}

fn subdivide_layer(layer: &LayerMesh, support: &SheetSupport) -> LayerMesh {
    let get_vertex = |vertex: u32| &layer.vertices[vertex as usize];
    let max_coordinate = layer
        .vertices
        .iter()
        .filter(|vertex| vertex.is_draped())
        .map(|vertex| vertex.top.abs().max_element())
        .fold(0.0, f32::max);
    let resolution = OVERLAY_RESOLUTION.max(RELATIVE_OVERLAY_RESOLUTION * max_coordinate);
    let subdivide_triangle = |&vertices: &[u32; 3]| {
        let is_draped = vertices.map(|vertex| get_vertex(vertex).is_draped());
        let positions = vertices.map(|vertex| get_vertex(vertex).top.xz());
        let support_edges = is_draped.contains(&true).then(|| support.collect_edges(positions, 2.0 * resolution))?;
        OverlayTriangle { vertices, positions, is_draped, resolution: resolution.into() }.subdivide(&support_edges)
    };
    let (subdivisions, boundary_half_edges): (Vec<_>, FxHashSet<[u32; 2]>) = rayon::join(
        || layer.triangles.par_iter().with_max_len(MAX_TRIANGLES_PER_TASK).map(subdivide_triangle).collect(),
        || {
            let is_candidate = |vertex: &LayerVertex| vertex.is_boundary && vertex.is_draped();
            let half_edges = layer.triangles.iter().copied().flat_map(get_half_edges);
            half_edges.filter(|edge| edge.iter().all(|&vertex| is_candidate(get_vertex(vertex)))).collect()
        },
    );
    let is_boundary_edge =
        |[a, b]: [u32; 2]| boundary_half_edges.contains(&[a, b]) != boundary_half_edges.contains(&[b, a]);
    let point_count: usize = subdivisions.iter().flatten().map(|(points, _)| points.len()).sum();
    let mut vertices = Vec::with_capacity(layer.vertices.len() + point_count);
    vertices.par_extend(&layer.vertices);
    let (mut triangles, mut crossing_indices) = (Vec::new(), FxHashMap::default());
    for (&triangle, subdivision) in layer.triangles.iter().zip(subdivisions) {
        let Some((points, sub_triangles)) = subdivision else {
            triangles.push(triangle);
            continue;
        };
        let mut push_vertex = |vertex: LayerVertex| {
            vertices.push(vertex);
            vertices.len() as u32 - 1
        };
        let get_or_create_vertex = |point: OverlayPoint| match point {
            OverlayPoint::Corner(vertex) => vertex,
            OverlayPoint::Crossing { endpoints: [a, b], step } => {
                *crossing_indices.entry((a, b, step)).or_insert_with(|| {
                    let vertex =
                        interpolate_vertex([a, b, b].map(get_vertex), Vec2::X * step as f32 / STEP_COUNT as f32);
                    push_vertex(LayerVertex { is_boundary: is_boundary_edge([a, b]), ..vertex })
                })
            }
            OverlayPoint::Interior(weights) => push_vertex(interpolate_vertex(triangle.map(get_vertex), weights)),
        };
        let indices: Vec<u32> = points.into_iter().map(get_or_create_vertex).collect();
        triangles.extend(sub_triangles.iter().map(|sub_triangle| sub_triangle.map(|point| indices[point as usize])));
    }
    layer.with_geometry(vertices, triangles)
}

/// Returns the interior vertex with the barycentric `weights` of `b` and `c`.
fn interpolate_vertex([a, b, c]: [&LayerVertex; 3], weights: Vec2) -> LayerVertex {
    let interpolate = |get_field: fn(&LayerVertex) -> Vec3| {
        get_field(a) + (get_field(b) - get_field(a)) * weights.x + (get_field(c) - get_field(a)) * weights.y
    };
    let [value, floor, spacing] =
        interpolate(|vertex| Vec3::new(vertex.value, vertex.floor, vertex.spacing)).to_array();
    let top = interpolate(|vertex| vertex.top);
    LayerVertex {
        top,
        bottom: top.with_y(interpolate(|vertex| vertex.bottom).y),
        normal: interpolate(|vertex| vertex.normal),
        value,
        floor,
        spacing,
        tolerance: a.tolerance.min(b.tolerance).min(c.tolerance),
        bottom_tolerance: a.bottom_tolerance.min(b.bottom_tolerance).min(c.bottom_tolerance),
        is_boundary: false,
        ..*a
    }
}
