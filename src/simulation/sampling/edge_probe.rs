//! Classifies the edge from a span to a neighbouring column by ray casting.
//!
//! Overlapping height intervals do not imply a connection: on a sloping roof, the span under the roof on the uphill
//! column overlaps the span above the roof on the downhill column.

use glam::{Vec2, Vec3, Vec3Swizzles};

use super::column::{Column, Span, compute_triangle_gradient};
use super::context::SamplingContext;
use super::cross_section::intersect_section_plane;
use crate::bvh::BvhView;
use crate::math::{find_crease, from_xz, lerp};
use crate::simulation::graph::{EdgeKind, PackedNormal};

/// The step that a continuous edge may always have, in finest spacings. Tuned by eye.
const MIN_STEP_TOLERANCE: f32 = 0.2;
/// The step that cohesive snow hides, as a fraction of its local depth. Tuned by eye.
const STEP_TOLERANCE_PER_DEPTH: f32 = 0.12;
/// A crease is verified with a ray if the two planes diverge by more than this many step tolerances. Tuned by eye.
const MAX_UNVERIFIED_CREASE: f32 = 6.0;
/// The height of the visibility ray over a continuous edge, in step tolerances, so that it clears a tolerated step.
const VISIBILITY_RAY_LIFT: f32 = 1.5;

/// The height of the obstacle ray over level ground, in finest spacings. Lower obstacles are ignored.
const OBSTACLE_RAY_HEIGHT_IN_SPACINGS: f32 = 0.1;
/// The maximum `boundary_t` of a drop edge without an obstacle, which separates the boundary from the next column.
const MAX_DROP_T: f32 = 0.9;
/// The `boundary_t` of a bridge, which has no geometry that could define its boundary.
const BRIDGE_BOUNDARY_T: f32 = 0.5;
/// The gap between a support and an obstacle that always counts as closed, in finest spacings. Tuned by eye.
const MIN_CLOSED_GAP: f32 = 0.1;
/// The gap before an obstacle that cohesive snow closes, as a fraction of its depth. Tuned by eye.
const CLOSED_GAP_PER_DEPTH: f32 = 0.3;
/// A bare obstacle whose normal has a larger Y (a slope under 46°) is a water surface, and does not support snow.
const MIN_WATER_NORMAL_Y: f32 = 0.7;

/// The vertical tolerance when following a support, in finest spacings. Tuned by eye.
const SUPPORT_HEIGHT_TOLERANCE: f32 = 0.15;
/// The increase in gradient that is followed between two samples of a support. Tuned by eye.
const MAX_GRADIENT_INCREASE: f32 = 0.25;
/// The accuracy of a boundary's position, in finest spacings. At most seven bisection steps reach it on a finest edge.
const BOUNDARY_TOLERANCE: f32 = 0.012;
/// The accuracy of a boundary's position as a fraction of the edge, which limits a long edge to ten bisection steps.
const RELATIVE_BOUNDARY_TOLERANCE: f32 = 1.0 / 1024.0;

/// The minimum distance between a sill and the ceiling, in finest spacings, which keeps rays off the ceiling.
const CEILING_MARGIN: f32 = 0.1;
/// The growth factor of the exponential search that brackets a sill.
const SILL_SEARCH_GROWTH: f32 = 4.0;
/// The accuracy of a sill's height, in finest spacings. Tuned by eye.
const SILL_TOLERANCE: f32 = 0.1;
/// The accuracy of a sill's height as a fraction of the obstacle's height, which bounds the bisection steps.
const RELATIVE_SILL_TOLERANCE: f32 = 0.01;
/// The minimum step of the sill search, as a fraction of the height.
const MIN_RELATIVE_SILL_STEP: f32 = 8.0 * f32::EPSILON;

/// The destination of snow that crosses an edge.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum EdgeTarget {
    /// The index of a span of the neighbouring column.
    Span(usize),
    Outside,
    Blocked,
}

/// The geometry along an edge. See [`HalfEdge`](crate::simulation::graph::HalfEdge) for the fields.
pub(super) struct EdgeProfile {
    pub kind: EdgeKind,
    pub target: EdgeTarget,
    pub boundary_t: f32,
    pub boundary_height: f32,
    pub sill: f32,
    pub obstacle_normal: PackedNormal,
}

/// The ray queries for the edge from one span of `column` to `neighbour`.
pub(super) struct EdgeProbe<'a> {
    context: &'a SamplingContext<'a>,
    column: &'a Column,
    span_index: usize,
    span: &'a Span,
    neighbour: &'a Column,
    /// The XZ offset from `column` to `neighbour`.
    offset: Vec2,
}

impl<'a> EdgeProbe<'a> {
    pub fn new(context: &'a SamplingContext<'a>, column: &'a Column, span_index: usize, neighbour: &'a Column) -> Self {
        let (span, offset) = (&column.spans[span_index], neighbour.position - column.position);
        Self { context, column, span_index, span, neighbour, offset }
    }

    /// Returns the maximum step height of a continuous edge to `target`, in metres.
    fn compute_step_tolerance(&self, target: &Span) -> f32 {
        let parameters = &self.context.parameters;
        let exposure = self.span.exposure.fraction.min(target.exposure.fraction);
        (MIN_STEP_TOLERANCE * parameters.spacing).max(STEP_TOLERANCE_PER_DEPTH * parameters.cohesive_depth * exposure)
    }

    fn compute_ray_offset(&self) -> f32 {
        self.context.parameters.compute_ray_offset(from_xz(self.column.position, self.span.floor))
    }

    /// Returns the index of the neighbour's span that continues the support, based only on heights and gradients.
    /// The match must be mutual, so that continuous edges are symmetric.
    pub fn find_continuation(&self) -> Option<usize> {
        let (span, offset, parameters) = (self.span, self.offset, &self.context.parameters);
        let target_index = self.neighbour.find_matching_span(span, offset, parameters.spacing)?;
        let target = &self.neighbour.spans[target_index];
        let is_continuation = span.is_bare == target.is_bare
            && span.is_cliff(parameters) == target.is_cliff(parameters)
            && span.compute_step_height(target, offset) <= self.compute_step_tolerance(target)
            && self.column.find_matching_span(target, -offset, parameters.spacing) == Some(self.span_index);
        is_continuation.then_some(target_index)
    }

    pub fn build_continuous_profile(&self, target_index: usize) -> EdgeProfile {
        EdgeProfile {
            kind: EdgeKind::Continuous,
            target: EdgeTarget::Span(target_index),
            boundary_t: 1.0,
            boundary_height: self.neighbour.spans[target_index].floor,
            sill: f32::NEG_INFINITY,
            obstacle_normal: PackedNormal::default(),
        }
    }

    /// Whether no obstacle lies before the neighbour's span `target_index`, and any predicted crease exists.
    pub fn is_continuous(&self, view: &BvhView<'_>, target_index: usize) -> bool {
        let target = &self.neighbour.spans[target_index];
        // Both half-edges must get the same result, so the rays are cast in a canonical direction.
        let mut endpoints = [(self.column.position, self.span), (self.neighbour.position, target)];
        if self.column.position.to_array() > self.neighbour.position.to_array() {
            endpoints.reverse();
        }
        let [(start_xz, start), (end_xz, end)] = endpoints;
        let (offset, rise) = (end_xz - start_xz, end.floor - start.floor);
        let [start_rise, end_rise] = [start, end].map(|span| span.extrapolation_gradient().dot(offset));
        let (crease_t, crease_height) = find_crease(rise, start_rise, end_rise);
        let tolerance = self.compute_step_tolerance(target);
        if (start_rise - end_rise).abs() > MAX_UNVERIFIED_CREASE * tolerance && !start.is_bridge && !end.is_bridge {
            let origin_height = start.floor + rise * crease_t + crease_height.max(0.0) + tolerance;
            let origin = from_xz(start_xz + offset * crease_t, origin_height);
            if !view.is_occluded(origin, Vec3::NEG_Y * (crease_height.abs() + 2.0 * tolerance)) {
                return false;
            }
        }
        let lift = crease_height.max(0.0)
            + VISIBILITY_RAY_LIFT * tolerance
            + self.context.parameters.compute_ray_offset(from_xz(start_xz, start.floor));
        let origin = from_xz(start_xz, start.compute_lifted_height(lift));
        !view.is_occluded(origin, from_xz(end_xz, end.compute_lifted_height(lift)) - origin)
    }

    /// Follows the support to its boundary or to an obstacle, and returns the profile of a drop edge or a wall edge.
    pub fn trace_boundary_profile(&self, view: &BvhView<'_>) -> EdgeProfile {
        let (span, offset, parameters) = (self.span, self.offset, &self.context.parameters);
        let gradient = span.extrapolation_gradient();
        let lift = self.compute_ray_offset()
            + OBSTACLE_RAY_HEIGHT_IN_SPACINGS * parameters.spacing * (1.0 + gradient.length());
        let origin = from_xz(self.column.position, span.compute_lifted_height(lift));
        let displacement = from_xz(offset, gradient.dot(offset));
        let obstacle = view.find_first_hit(origin, displacement);
        let (support_t, boundary_height) = self.find_support_boundary(view, obstacle.map_or(1.0, |hit| hit.t));
        let Some(obstacle) = obstacle else {
            return EdgeProfile {
                kind: EdgeKind::Drop,
                target: self.find_target(origin.y + displacement.y),
                boundary_t: support_t.min(MAX_DROP_T),
                boundary_height,
                sill: boundary_height,
                obstacle_normal: PackedNormal::default(),
            };
        };
        let normal = view.bvh().compute_upward_normal(obstacle.triangle);
        let max_gap = (MIN_CLOSED_GAP * parameters.spacing).max(CLOSED_GAP_PER_DEPTH * parameters.cohesive_depth);
        let is_gap_closed = (obstacle.t - support_t) * offset.length() < max_gap;
        let is_shore =
            self.context.is_bare_triangle(obstacle.triangle) && !span.is_bare && normal.y > MIN_WATER_NORMAL_Y;
        let (kind, boundary_t) =
            if is_gap_closed && !is_shore { (EdgeKind::Wall, obstacle.t) } else { (EdgeKind::Drop, support_t) };
        let (sill, target) = self.find_sill(view, origin.y).unwrap_or((f32::INFINITY, EdgeTarget::Blocked));
        EdgeProfile {
            kind,
            target,
            boundary_t,
            boundary_height,
            sill: if sill <= origin.y { boundary_height } else { sill },
            obstacle_normal: PackedNormal::pack(normal * -normal.dot(displacement).signum()),
        }
    }

    /// Returns the destination of snow that arrives at the neighbouring column at `height`.
    fn find_target(&self, height: f32) -> EdgeTarget {
        match self.neighbour.find_span_at_height(height) {
            Some(span_index) => EdgeTarget::Span(span_index),
            None if height < self.neighbour.min_height => EdgeTarget::Outside,
            None => EdgeTarget::Blocked,
        }
    }

    /// Returns the ends of the intersection of `triangle` with the vertical plane of the edge, each as a fraction of the
    /// edge and a height. Returns `None` if the triangle may have holes.
    fn intersect_edge_plane(&self, triangle: u32) -> Option<[Vec2; 2]> {
        let (bvh, direction) = (self.context.bvh, self.offset / self.offset.length_squared());
        let to_section = |corner: Vec3| {
            let offset = corner.xz() - self.column.position;
            Vec3::new(direction.dot(offset), corner.y, direction.perp_dot(offset))
        };
        let [a, b, c] = bvh.get_triangle(triangle);
        intersect_section_plane([to_section(a), to_section(b), to_section(c)])
            .filter(|_| !bvh.cutouts().is_alpha_tested(triangle))
    }

    /// Bisects for the last point before `max_t` whose support matches the span in `is_bare` and `is_cliff`.
    /// Returns its fraction of the edge and its height.
    ///
    /// The support extends to the far side of each triangle that is found, and most often ends there.
    fn find_support_boundary(&self, view: &BvhView<'_>, max_t: f32) -> (f32, f32) {
        let (span, offset, parameters) = (self.span, self.offset, &self.context.parameters);
        if span.is_bridge {
            let t = BRIDGE_BOUNDARY_T.min(max_t);
            return (t, span.floor + span.gradient.dot(offset) * t);
        }
        let (edge_length, is_cliff) = (offset.length(), span.is_cliff(parameters));
        let height_tolerance = SUPPORT_HEIGHT_TOLERANCE * parameters.spacing + self.compute_ray_offset();
        let tolerance = (BOUNDARY_TOLERANCE * parameters.spacing).max(edge_length * RELATIVE_BOUNDARY_TOLERANCE);
        // A bare surface may lie just above a triangle, where only the rays find it.
        let are_triangles_whole = self.neighbour.spans.iter().all(|other| other.is_bare == span.is_bare);
        // `support` holds the triangle, the floor and the gradient at `inside_t`.
        let (mut inside_t, mut outside_t, mut support) = (0.0, max_t, *span);
        let (mut is_new_triangle, mut is_at_triangle_end, mut was_outside) = (true, false, false);
        loop {
            if is_new_triangle && are_triangles_whole {
                let end_t = self.intersect_edge_plane(support.triangle).map(|[_, end]| end.x);
                is_at_triangle_end = end_t.is_some() && support.extrapolation_gradient() == support.gradient;
                // The margin keeps a boundary off a wall, and the two boundaries of one edge apart.
                let max_inside_t = outside_t - 0.5 * tolerance / edge_length;
                if let Some(t) = end_t.map(|t| t.min(max_inside_t)).filter(|&t| is_at_triangle_end && t > inside_t) {
                    (inside_t, support.floor) = (t, support.floor + support.gradient.dot(offset) * (t - inside_t));
                }
            }
            if (outside_t - inside_t) * edge_length <= tolerance {
                return (inside_t, support.floor);
            }
            let is_end_tested = is_at_triangle_end && was_outside;
            let t = if is_end_tested { inside_t + 0.9 * tolerance / edge_length } else { 0.5 * (inside_t + outside_t) };
            let expected_height = support.floor + support.extrapolation_gradient().dot(offset) * (t - inside_t);
            let step_length = (t - inside_t) * edge_length;
            let max_rise = height_tolerance + MAX_GRADIENT_INCREASE * step_length;
            let max_drop = height_tolerance + step_length;
            let origin = from_xz(self.column.position + offset * t, expected_height + max_rise);
            let ray_length = max_rise + max_drop;
            let sample = view
                .find_first_hit(origin, Vec3::NEG_Y * ray_length)
                .filter(|hit| self.context.is_bare_triangle(hit.triangle) == span.is_bare)
                .map(|hit| (hit, compute_triangle_gradient(view.bvh(), hit.triangle)))
                .filter(|(_, gradient)| (gradient.length() > parameters.cliff_gradient) == is_cliff);
            (is_new_triangle, was_outside) = (sample.is_some(), sample.is_none());
            match sample {
                Some((hit, gradient)) => {
                    inside_t = t;
                    support =
                        Span { triangle: hit.triangle, floor: origin.y - ray_length * hit.t, gradient, ..support };
                }
                None if is_end_tested => return (inside_t, support.floor),
                None => outside_t = t,
            }
        }
    }

    /// Returns the lowest height from `min_height` up at which a horizontal ray reaches the neighbouring column, and
    /// the target there. Returns `None` if the obstacle extends to the ceiling.
    fn find_sill(&self, view: &BvhView<'_>, min_height: f32) -> Option<(f32, EdgeTarget)> {
        // Both searches end only if their steps exceed the rounding error of the heights.
        let min_step = MIN_RELATIVE_SILL_STEP * min_height.abs();
        let spacing = self.context.parameters.spacing.max(min_step / SILL_TOLERANCE);
        // Returns the height up to which the triangle that blocks the ray at `height` blocks all rays.
        let find_blocked_top = |height: f32| {
            let hit = view.find_any_hit(from_xz(self.column.position, height), from_xz(self.offset, 0.0))?;
            Some(self.intersect_edge_plane(hit.triangle).map_or(height, |ends| compute_top_height(ends).max(height)))
        };
        let sky_height = view.bvh().bounds().max.y + spacing;
        let max_height = (self.span.ceiling - CEILING_MARGIN * spacing).min(sky_height);
        let (mut lower_bound, mut upper_bound) = (min_height, min_height);
        while let Some(top_height) = find_blocked_top(upper_bound) {
            if top_height >= max_height {
                return None;
            }
            lower_bound = top_height;
            while upper_bound <= top_height {
                upper_bound =
                    (min_height + (SILL_SEARCH_GROWTH * (upper_bound - min_height)).max(spacing)).min(max_height);
            }
        }
        if lower_bound - min_height > self.context.parameters.max_sill_height {
            return Some((upper_bound, self.find_target(upper_bound)));
        }
        // An obstacle most often ends at the top of a triangle, so tests there alternate with the bisection.
        let mut is_top_tested = true;
        loop {
            let tolerance = (SILL_TOLERANCE * spacing).max(RELATIVE_SILL_TOLERANCE * (lower_bound - min_height));
            if upper_bound - lower_bound <= tolerance {
                return Some((lower_bound.min(upper_bound), self.find_target(upper_bound)));
            }
            let height = if is_top_tested { lower_bound + 0.5 * tolerance } else { 0.5 * (lower_bound + upper_bound) };
            match find_blocked_top(height) {
                Some(top_height) => lower_bound = top_height,
                None => upper_bound = height,
            }
            is_top_tested = !is_top_tested;
        }
    }
}

/// Returns the greatest height of a segment between the fractions 0 and 1 of an edge.
fn compute_top_height([start, end]: [Vec2; 2]) -> f32 {
    let (upper, lower) = if start.y > end.y { (start, end) } else { (end, start) };
    let overshoot = upper.x - upper.x.clamp(0.0, 1.0);
    if overshoot == 0.0 { upper.y } else { lerp(upper.y, lower.y, (overshoot / (upper.x - lower.x)).abs().min(1.0)) }
}
