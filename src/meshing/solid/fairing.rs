//! Smooths vertex positions to remove grid-aligned artifacts, and computes the shading normals.
//!
//! The boundary is smoothed as a curve, after Taubin, "A Signal Processing Approach to Fair Surface Design" (1995).
//! Then positions p and normals n diffuse together, with means taken over the neighbours j:
//!
//! ```text
//! p += step · (mean(pⱼ − p) + n · mean((pⱼ − p) · (nⱼ − n)) / 2)
//! n += step · mean(nⱼ − n)
//! ```
//!
//! The second term restores the sagitta that the normals predict. It is exact on spheres and cylinders with any
//! sampling, so rims do not shrink. The iteration is stable for a step of at most 1.

use glam::{Vec3, Vec3A};
use rayon::prelude::*;

use super::stencils::{BoundaryStencil, iterate_jacobi};
use crate::mesh::VertexTriangleAdjacency;
use crate::meshing::layer_mesh::{LayerMesh, LayerVertex, MIN_VERTICES_PER_TASK};

/// The diffusion iterations per spacing of nominal depth. Tuned by eye.
const ITERATIONS_PER_SPACING: f32 = 1.3;
/// The minimum iteration count for cohesive snow, which removes the artifacts of single cells.
const MIN_ITERATION_COUNT: f32 = 4.0;
/// The maximum iteration count, which bounds the run time on finely sampled snow.
const MAX_ITERATION_COUNT: f32 = 24.0;
/// The fraction of the distance to the mean of its neighbours that a vertex moves in one iteration.
const MAX_STEP_FRACTION: f32 = 0.7;
/// A vertex with a smaller step is fixed, which saves time where the mesh is coarse.
const MIN_STEP_FRACTION: f32 = 0.02;
/// The longest edge that takes a full step, in nominal depths. Tuned by eye.
const FULL_STEP_LENGTH_PER_DEPTH: f32 = 0.25;
/// The lower limit of that edge length, in spacings. It includes the diagonals of the finest cells.
const MIN_FULL_STEP_LENGTH: f32 = 1.5;
/// The lower limit of the squared cosine between a wall tangent and the normal, which bounds the slide along a wall.
const MIN_SQUARED_WALL_COSINE: f32 = 0.3;
/// Added to squared edge lengths in the normal weights, in squared spacings. It keeps them finite on degenerate edges.
const NORMAL_WEIGHT_REGULARISATION: f32 = 0.3;
/// The ratio of the largest squared difference between adjacent normals to the mean one, as on a cylinder.
const DELTA_PEAK_RATIO: f32 = 2.0;

/// Taubin's λ and μ: a smoothing step followed by an inflating step.
const TAUBIN_STEPS: [f32; 2] = [0.65, -0.65];
/// A last smoothing step, which damps the highest frequency.
const FINAL_BOUNDARY_STEP: f32 = 0.25;
/// The fraction of its displacement that a boundary vertex gives back. Without it, a small loop would shrink to a point.
const BOUNDARY_RESTORED_FRACTION: f32 = 0.03;
/// The boundary takes the squared iteration count divided by this many Taubin iterations. Tuned by eye.
const TAUBIN_ITERATION_DIVISOR: usize = 16;

/// The maximum displacement towards the support, as a multiple of `max_tolerance`. Tuned by eye.
const MAX_DESCENT: f32 = 1.5;
/// The fraction of its height that thin snow keeps against a wall. Tuned by eye.
const MIN_WALL_HEIGHT_FRACTION: f32 = 0.25;
/// A support whose scaled normal is at least this long (71°) is too steep to fix the underside on.
const STEEP_SUPPORT_SECANT: f32 = 3.0;
/// The minimum distance along a wall from the underside up to the top, in spacings. Tuned by eye.
const MIN_WALL_THICKNESS: f32 = 0.1;

#[derive(Clone, Copy)]
struct OrientedPoint {
    position: Vec3A,
    normal: Vec3A,
}

/// The diffusion parameters of one vertex.
#[derive(Clone, Copy)]
struct Diffusivity {
    step: f32,
    constraint: PositionConstraint,
}

#[derive(Clone, Copy)]
enum PositionConstraint {
    /// Only the normal diffuses.
    Fixed,
    /// The position moves in any direction, by `weight` times the step.
    Free { weight: f32 },
    /// The position slides along the upward `tangent` of a wall.
    Sliding { tangent: Vec3 },
}

/// Fairs `layer` over a distance proportional to `nominal_depth`. Loose grains keep their shape and only get normals.
pub(super) fn fair_layer(
    layer: &mut LayerMesh,
    adjacency: &VertexTriangleAdjacency,
    stencils: &[BoundaryStencil],
    nominal_depth: f32,
) {
    let mut positions = layer.collect_points(|vertex| vertex.top);
    let spacing = layer.spacing;
    let (mut iteration_count, mut full_step_length) = (1, spacing);
    if layer.is_cohesive {
        iteration_count =
            (ITERATIONS_PER_SPACING * nominal_depth / spacing).clamp(MIN_ITERATION_COUNT, MAX_ITERATION_COUNT) as usize;
        full_step_length = (FULL_STEP_LENGTH_PER_DEPTH * nominal_depth).max(MIN_FULL_STEP_LENGTH * spacing);
        smooth_boundary(layer, stencils, &mut positions, iteration_count * iteration_count / TAUBIN_ITERATION_DIVISOR);
    }
    let mut points = compute_oriented_points(layer, adjacency, &positions);
    let (mut diffusivities, mut next_points) = (Vec::new(), Vec::new());
    adjacency.map_vertices_into(
        |vertex, link| compute_diffusivity(layer, &positions, vertex, link, full_step_length),
        &mut diffusivities,
    );
    for _ in 0..iteration_count {
        adjacency.map_vertices_into(
            |vertex, link| diffuse_point(&points, vertex, link, diffusivities[vertex]),
            &mut next_points,
        );
        std::mem::swap(&mut points, &mut next_points);
    }
    let updates = layer.vertices.par_iter_mut().zip(points).with_min_len(MIN_VERTICES_PER_TASK);
    updates.filter(|(vertex, _)| !vertex.is_draped()).for_each(|(vertex, point)| apply_faired_point(vertex, point));
}

/// Moves `vertex` to `point`, limited so that the top stays above the support and the underside.
fn apply_faired_point(vertex: &mut LayerVertex, point: OrientedPoint) {
    let spacing = vertex.spacing;
    let (mut top, wall_tangent) = (Vec3::from(point.position), vertex.wall_tangent.unpack());
    if wall_tangent == Vec3::ZERO {
        let excess_descent = (vertex.top - top).dot(vertex.support_normal) - MAX_DESCENT * vertex.max_tolerance;
        top += vertex.support_normal * (excess_descent.max(0.0) / vertex.support_normal.length_squared());
    }
    if vertex.is_welded() {
        vertex.bottom = top;
    } else if vertex.is_boundary
        && vertex.top.distance(vertex.bottom) < spacing
        && vertex.support_normal.length() < STEEP_SUPPORT_SECANT
    {
        let min_top = vertex.bottom.lerp(vertex.top, MIN_WALL_HEIGHT_FRACTION);
        top += wall_tangent * (min_top - top).dot(wall_tangent).max(0.0);
    } else {
        // If the top slid down the wall past the underside, the underside follows it.
        vertex.bottom +=
            wall_tangent * ((top - vertex.bottom).dot(wall_tangent) - MIN_WALL_THICKNESS * spacing).min(0.0);
    }
    (vertex.top, vertex.normal) = (top, point.normal.into());
}

/// Applies Taubin smoothing to the `positions` of the welded vertices of `stencils`.
fn smooth_boundary(layer: &LayerMesh, stencils: &[BoundaryStencil], positions: &mut [Vec3A], iteration_count: usize) {
    let stencils: Vec<_> = stencils.iter().copied().filter(|&(index, _)| layer.vertices[index].is_welded()).collect();
    for step in (0..iteration_count).flat_map(|_| TAUBIN_STEPS).chain([FINAL_BOUNDARY_STEP]) {
        iterate_jacobi(positions, &stencils, 1, |positions, index, &[a, b]| {
            positions[index].lerp(positions[a as usize].midpoint(positions[b as usize]), step)
        });
    }
    for &(index, _) in &stencils {
        positions[index] = positions[index].lerp(layer.vertices[index].top.into(), BOUNDARY_RESTORED_FRACTION);
    }
}

/// Computes normals after Max, "Weights for Computing Vertex Normals from Facet Normals" (1999): exact on a sphere.
fn compute_oriented_points(
    layer: &LayerMesh,
    adjacency: &VertexTriangleAdjacency,
    positions: &[Vec3A],
) -> Vec<OrientedPoint> {
    let epsilon = NORMAL_WEIGHT_REGULARISATION * layer.spacing * layer.spacing;
    let compute_point = |index: usize, link: &[[u32; 2]]| {
        let (position, vertex) = (positions[index], &layer.vertices[index]);
        let compute_weighted_normal = |edge: &[u32; 2]| {
            let [a, b] = edge.map(|neighbour| positions[neighbour as usize] - position);
            b.cross(a) / (a.length_squared() + epsilon) * (epsilon / (b.length_squared() + epsilon))
        };
        let normal_sum = link.iter().map(compute_weighted_normal).sum::<Vec3A>();
        let normal = normal_sum.try_normalize().unwrap_or_else(|| layer.compute_up(vertex.top).into());
        // A rim's boundary vertex has triangles on one side only, so its profile supplies an outward normal.
        OrientedPoint { position, normal: (normal + Vec3A::from(vertex.normal)).normalize_or(normal) }
    };
    let mut points = Vec::new();
    adjacency.map_vertices_into(compute_point, &mut points);
    points
}

/// Reduces the step where edges are longer than `full_step_length`, so that the diffusion rate is uniform in space.
fn compute_diffusivity(
    layer: &LayerMesh,
    positions: &[Vec3A],
    index: usize,
    link: &[[u32; 2]],
    full_step_length: f32,
) -> Diffusivity {
    let vertex = &layer.vertices[index];
    let up = Vec3A::from(layer.compute_up(vertex.top));
    let compute_squared_length = |&neighbour: &u32| {
        (positions[neighbour as usize] - positions[index]).reject_from_normalized(up).length_squared()
    };
    let mean_squared_length =
        link.as_flattened().iter().map(compute_squared_length).sum::<f32>() / (2 * link.len()) as f32;
    let step = MAX_STEP_FRACTION
        * (full_step_length * full_step_length / mean_squared_length).min(1.0)
        * (1.0 - vertex.feature_weight);
    if vertex.normal != Vec3::ZERO || link.is_empty() || step < MIN_STEP_FRACTION {
        return Diffusivity { step: 0.0, constraint: PositionConstraint::Fixed };
    }
    let constraint = match vertex.wall_tangent.unpack() {
        Vec3::ZERO if vertex.is_boundary || !layer.is_cohesive => PositionConstraint::Fixed,
        Vec3::ZERO => PositionConstraint::Free { weight: vertex.fairing_weight },
        tangent if vertex.is_boundary => PositionConstraint::Sliding { tangent },
        _ => PositionConstraint::Free { weight: 1.0 },
    };
    Diffusivity { step, constraint }
}

/// Returns the point at `index` after one diffusion iteration.
fn diffuse_point(points: &[OrientedPoint], index: usize, link: &[[u32; 2]], diffusivity: Diffusivity) -> OrientedPoint {
    let (OrientedPoint { position, normal }, Diffusivity { step, constraint }) = (points[index], diffusivity);
    if step == 0.0 {
        return points[index];
    }
    // The products are summed by component, which leaves one horizontal sum for each vertex.
    let [mut offset_sum, mut normal_delta_sum, mut products, mut squared_deltas] = [Vec3A::ZERO; 4];
    let mut add_neighbour = |neighbour_index: u32| {
        let neighbour = points[neighbour_index as usize];
        let (offset, normal_delta) = (neighbour.position - position, neighbour.normal - normal);
        offset_sum += offset;
        normal_delta_sum += normal_delta;
        products += offset * normal_delta;
        squared_deltas += normal_delta * normal_delta;
    };
    let count = if let PositionConstraint::Free { .. } = constraint {
        link.iter().for_each(|&[neighbour, _]| add_neighbour(neighbour));
        link.len() as f32
    } else {
        // On the boundary, one neighbour is not the start of any link edge, so both endpoints are used.
        link.as_flattened().iter().for_each(|&neighbour| add_neighbour(neighbour));
        2.0 * link.len() as f32
    };
    // The divisor attenuates the prediction where the normals differ by more than about 60°, and so are unreliable.
    let sagitta_sum =
        0.5 * products.element_sum() * count / (DELTA_PEAK_RATIO * squared_deltas.element_sum()).max(count);
    let displacement = match constraint {
        PositionConstraint::Fixed => Vec3A::ZERO,
        PositionConstraint::Free { weight } => (offset_sum + normal * sagitta_sum) * weight,
        PositionConstraint::Sliding { tangent } => {
            let cosine = Vec3A::from(tangent).dot(normal).max(0.0);
            Vec3A::from(tangent)
                * ((offset_sum.dot(normal) + sagitta_sum) * cosine / (cosine * cosine).max(MIN_SQUARED_WALL_COSINE))
        }
    };
    OrientedPoint {
        position: position + displacement * (step / count),
        normal: (normal + normal_delta_sum * (step / count)).normalize_or(normal),
    }
}
