//! The error of removing a vertex, normalised so that 1 is the tolerance.
//!
//! It is the largest interpolation error of the new triangles at the removed vertex, over four attributes: top, bottom,
//! normal and value. Each is divided by its own tolerance.

use glam::{Vec3, Vec3Swizzles};

use crate::meshing::depth_ratios::DepthRatios;
use crate::meshing::layer_mesh::LayerVertex;

/// The maximum length of a draped edge, in spacings. It bounds the support triangles that one triangle overlaps.
const MAX_DRAPED_EDGE_LENGTH: f32 = 48.0;
/// The tolerance of the shading normal, in radians. Tuned by eye.
const NORMAL_TOLERANCE: f32 = 0.1;
/// A normal error is less visible on small triangles, so it fades out below this edge length, in spacings.
const FULL_SHADING_ERROR_LENGTH: f32 = 3.0;
/// The minimum tolerance for lateral displacement of the boundary, in spacings. Tuned by eye.
const MIN_LATERAL_TOLERANCE: f32 = 0.04;
/// A new edge is tested for a groove if the cosine between the normals at its end and at the removed vertex is lower.
const MAX_CREASE_COSINE: f32 = 0.7;
/// The maximum distance from the midpoint of a new edge to the old surface, in tolerances. It exceeds the sag of any
/// edge that the error at the removed vertex allows.
const MAX_GROOVE_DEPTH: f32 = 8.0;
/// The tolerance of the top in a keyframe, as a multiple of its own. Errors are harder to see in motion. Tuned by eye.
const KEYFRAME_TOLERANCE_FACTOR: f32 = 2.0;
/// Prevents division by zero on a degenerate edge, in m².
const MIN_SQUARED_LENGTH: f32 = 1e-30;

#[derive(Clone, Copy)]
pub(super) struct ErrorMetric<'a> {
    /// The factor by which the tolerances are multiplied.
    pub coarseness: f32,
    /// The keyframes of an animated layer.
    pub ratios: Option<&'a DepthRatios>,
}

impl ErrorMetric<'_> {
    /// Returns the error of replacing `removed` by the point with `barycentrics` in the triangle `[a, b, c]`.
    ///
    /// A result above 1 rejects the collapse, so it may omit the normal error.
    #[inline]
    pub fn compute_error(&self, removed: &LayerVertex, [a, b, c]: [&LayerVertex; 3], barycentrics: Vec3) -> f32 {
        let interpolate = |[a, b, c]: [Vec3; 3]| a * barycentrics.x + b * barycentrics.y + c * barycentrics.z;
        let tolerance = self.compute_tolerance(removed);

        let top_offset = interpolate([a.top - removed.top, b.top - removed.top, c.top - removed.top]);
        // `compute_boundary_error` measures the lateral displacement of a boundary vertex separately.
        let top_distance = if removed.is_boundary { top_offset.dot(removed.normal).abs() } else { top_offset.length() };
        let top_error = top_distance / tolerance;

        let bottom_offset =
            interpolate([a.bottom - removed.bottom, b.bottom - removed.bottom, c.bottom - removed.bottom]);
        let clearance_loss = -removed.support_normal.dot(bottom_offset);
        let bottom_error =
            (clearance_loss / removed.bottom_tolerance).max(-clearance_loss / removed.bottom_tolerance.max(tolerance));

        let value = Vec3::new(a.value, b.value, c.value).dot(barycentrics);
        let value_error = (value - removed.value).abs() / removed.value_tolerance;

        let ratio_error = self.ratios.map_or(0.0, |ratios| {
            ratios.compute_interpolation_error(removed.site, [a.site, b.site, c.site], barycentrics)
        });
        let keyframe_error = ratio_error * removed.value / (KEYFRAME_TOLERANCE_FACTOR * tolerance);

        let partial_error = top_error.max(bottom_error).max(keyframe_error).max(value_error / self.coarseness);
        if partial_error > 1.0 {
            return partial_error;
        }
        let normal = interpolate([a.normal, b.normal, c.normal]).normalize_or_zero();
        let distances =
            Vec3::new(a.top.distance(removed.top), b.top.distance(removed.top), c.top.distance(removed.top));
        if removed.is_draped() && distances.max_element() > MAX_DRAPED_EDGE_LENGTH * removed.spacing * self.coarseness {
            return f32::INFINITY;
        }
        let mean_distance = distances.dot(barycentrics);
        let visibility = (mean_distance / (FULL_SHADING_ERROR_LENGTH * removed.spacing)).min(1.0);
        let normal_error = normal.distance(removed.normal) * visibility / NORMAL_TOLERANCE;
        partial_error.max(normal_error / self.coarseness)
    }

    /// Returns the error of replacing the boundary vertex `removed` by the edge between its neighbours `a` and `b`.
    pub fn compute_boundary_error(&self, removed: &LayerVertex, [a, b]: [&LayerVertex; 2]) -> f32 {
        let squared_length = a.top.distance_squared(b.top).max(MIN_SQUARED_LENGTH);
        let t = ((removed.top - a.top).dot(b.top - a.top) / squared_length).clamp(0.0, 1.0);
        let lateral_tolerance =
            self.compute_tolerance(removed).max(MIN_LATERAL_TOLERANCE * removed.spacing * self.coarseness.sqrt());
        let lateral_error = (a.top.lerp(b.top, t) - removed.top).length() / lateral_tolerance;
        self.compute_error(removed, [a, b, b], Vec3::new(1.0 - t, t, 0.0)).max(lateral_error)
    }

    /// Returns the largest height error where an edge from `target` to one of `neighbours` crosses an edge from
    /// `removed` to another. On a creased support, it can be large even if the error at `removed` is zero.
    pub fn compute_crossing_error<'a>(
        &self,
        removed: &LayerVertex,
        target: &LayerVertex,
        neighbours: impl Iterator<Item = &'a LayerVertex> + Clone,
    ) -> f32 {
        let (start, mut max_difference) = (target.top - removed.top, 0.0_f32);
        for new_edge in neighbours.clone().map(|neighbour| neighbour.top - target.top) {
            for old_edge in neighbours.clone().map(|neighbour| neighbour.top - removed.top) {
                let determinant = old_edge.xz().perp_dot(new_edge.xz());
                let [old_t, new_t] = [new_edge, old_edge].map(|edge| start.xz().perp_dot(edge.xz()) / determinant);
                if (0.0..1.0).contains(&old_t) && (0.0..1.0).contains(&new_t) {
                    max_difference = max_difference.max((start.y + new_edge.y * new_t - old_edge.y * old_t).abs());
                }
            }
        }
        max_difference / self.compute_tolerance(removed)
    }

    /// Whether an edge from `target` to a vertex of `link`, which surrounds `removed`, would leave the old surface.
    ///
    /// An edge from the foot of a steep face to a distant point on its top cuts a narrow groove. Its sides pass through
    /// the removed vertex, so the error there is zero.
    pub fn creates_groove<'a>(
        &self,
        removed: &LayerVertex,
        target: &LayerVertex,
        link: impl Iterator<Item = [&'a LayerVertex; 2]> + Clone,
    ) -> bool {
        let max_distance = MAX_GROOVE_DEPTH * removed.tolerance * self.coarseness;
        let is_across_crease = |vertex: &LayerVertex| vertex.normal.dot(removed.normal) < MAX_CREASE_COSINE;
        let is_off_surface = |offset: Vec3| {
            link.clone().all(|[a, b]| {
                let normal = (a.top - removed.top).cross(b.top - removed.top);
                offset.dot(normal).powi(2) > max_distance * max_distance * normal.length_squared()
            })
        };
        let is_target_across_crease = is_across_crease(target);
        link.clone()
            .filter(|[end, _]| is_target_across_crease || is_across_crease(end))
            .any(|[end, _]| is_off_surface(target.top.midpoint(end.top) - removed.top))
    }

    fn compute_tolerance(&self, vertex: &LayerVertex) -> f32 {
        (vertex.tolerance * self.coarseness).min(vertex.max_tolerance)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edge_from_the_foot_of_a_face_to_a_distant_top_vertex_is_a_groove() {
        let create_vertex = |top: [f32; 3], normal: Vec3| LayerVertex {
            top: top.into(),
            normal,
            tolerance: 0.06,
            ..LayerVertex::default()
        };
        let foot = create_vertex([0.0; 3], Vec3::NEG_Z);
        let [removed, near, side, distant, opposite] = [[1.0, 2.0], [1.4, 0.0], [5.0, 2.0], [1.0, 20.0], [-1.0, 0.0]]
            .map(|[x, z]| create_vertex([x, 15.0, z], Vec3::Y));
        let link = [[&foot, &near], [&near, &side], [&side, &distant], [&distant, &opposite], [&opposite, &foot]];
        // All vertices but `foot` are coplanar, so neither collapse has an error at `removed`.
        let metric = ErrorMetric { coarseness: 1.0, ratios: None };
        assert!(metric.creates_groove(&removed, &distant, link.into_iter()));
        assert!(!metric.creates_groove(&removed, &near, link.into_iter()));
    }
}
