//! A vertical line through the scene, and the intervals of free space on it.

use glam::{Vec2, Vec3, Vec3Swizzles};
use smallvec::SmallVec;

use super::context::SamplingContext;
use super::parameters::SamplingParameters;
use crate::bvh::Bvh;
use crate::math::from_xz;
use crate::simulation::graph::{Exposure, WALL_GRADIENT};

/// The minimum height of a span in finest spacings. Lower intervals lie inside boards or between duplicate faces.
const MIN_HEADROOM: f32 = 0.3;
/// The maximum height of a ray origin above the floor as a fraction of the headroom, which keeps it under the ceiling.
const MAX_LIFT_FRACTION: f32 = 0.8;
/// The gradient assigned to vertical and degenerate triangles, which keeps later arithmetic finite.
const MAX_GRADIENT: f32 = 1e3;
/// A matching span should have half of the source span's headroom, counted up to this many finest spacings.
const MAX_MATCHED_HEADROOM: f32 = 2.0;
/// The matching cost per metre between a floor and its extrapolated height, where a step costs 1. Tuned by eye.
const FLOOR_ERROR_COST: f32 = 0.25;
/// The matching cost per metre of missing headroom, where a step costs 1. Tuned by eye.
const HEADROOM_DEFICIT_COST: f32 = 2.0;
/// Snow just above the minimum thickness breaks into patches, so a solid needs this multiple of its exposure. Tuned by eye.
const SOLID_EXPOSURE_FACTOR: f32 = 1.5;

/// An interval of free space above a support. It becomes a site if snow can reach it.
///
/// See [`Site`](crate::simulation::graph::Site) for the fields that the two share.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub floor: f32,
    pub ceiling: f32,
    pub gradient: Vec2,
    pub exposure: Exposure,
    pub triangle: u32,
    pub is_bridge: bool,
    pub is_bare: bool,
    /// Whether the snow line leaves at most a dusting on the span.
    pub is_below_snow_line: bool,
    /// Whether an avalanche reached the span in an earlier pass.
    pub has_inflow: bool,
}

impl Span {
    /// Whether no surface lies above the span.
    pub fn is_top(&self) -> bool {
        self.ceiling == f32::INFINITY
    }

    /// Whether falling or sliding snow is known to reach the span.
    pub fn is_reachable(&self) -> bool {
        self.exposure.fraction > 0.0 || self.is_top() || self.has_inflow
    }

    /// Whether the span is reachable, and neither so sheltered nor so low that its snow stays a dusting.
    pub fn can_hold_solid(&self, parameters: &SamplingParameters) -> bool {
        let min_exposure =
            if parameters.cohesive_depth > 0.0 { SOLID_EXPOSURE_FACTOR * parameters.min_solid_exposure } else { 0.0 };
        (self.exposure.fraction > min_exposure || self.is_top()) && !self.is_below_snow_line || self.has_inflow
    }

    pub fn is_cliff(&self, parameters: &SamplingParameters) -> bool {
        self.gradient.length_squared() > parameters.cliff_gradient * parameters.cliff_gradient
    }

    pub fn headroom(&self) -> f32 {
        self.ceiling - self.floor
    }

    /// The gradient with which the support is extrapolated: its own, or zero on a wall.
    pub fn extrapolation_gradient(&self) -> Vec2 {
        if self.gradient.length_squared() > WALL_GRADIENT * WALL_GRADIENT { Vec2::ZERO } else { self.gradient }
    }

    /// Returns the height difference to `target`, at `offset`, beyond what a crease between their planes explains.
    pub fn compute_step_height(&self, target: &Self, offset: Vec2) -> f32 {
        let rise = target.floor - self.floor;
        let [source_rise, target_rise] = [self, target].map(|span| span.extrapolation_gradient().dot(offset));
        (rise - source_rise.max(target_rise)).max(source_rise.min(target_rise) - rise).max(0.0)
    }

    /// Returns the height `lift` above the floor, limited so that it stays under the ceiling.
    pub fn compute_lifted_height(&self, lift: f32) -> f32 {
        self.floor + lift.min(MAX_LIFT_FRACTION * self.headroom())
    }
}

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub position: Vec2,
    /// The finest spacing at `position`.
    pub spacing: f32,
    /// The height of the lowest intersection, or infinity. The space below it is outside the scene.
    pub min_height: f32,
    /// Sorted from the top down.
    pub spans: SmallVec<Span, 1>,
}

impl Column {
    /// Creates a column that intersects nothing.
    pub fn new(position: Vec2, spacing: f32) -> Self {
        Self { position, spacing, min_height: f32::INFINITY, spans: SmallVec::new() }
    }

    /// Finds the spans at `position` with a vertical ray. Their exposure is left at zero.
    pub fn from_ray_cast(context: &SamplingContext<'_>, position: Vec2) -> Self {
        let SamplingContext { bvh, parameters, .. } = context;
        let max_height = bvh.bounds().min.y.abs().max(bvh.bounds().max.y.abs());
        let bounds =
            bvh.bounds().expand(Vec3::splat(parameters.spacing + parameters.compute_ray_offset(Vec3::Y * max_height)));
        let mut intersections: SmallVec<(f32, u32), 32> = SmallVec::new();
        bvh.view().for_each_hit(from_xz(position, bounds.max.y), Vec3::NEG_Y * bounds.size().y, |hit| {
            intersections.push((bvh.compute_hit_point(&hit).y, hit.triangle));
        });
        intersections.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let mut column = Self::new(position, parameters.spacing);
        for (floor, triangle) in intersections {
            let ceiling = std::mem::replace(&mut column.min_height, floor);
            if ceiling - floor > MIN_HEADROOM * parameters.spacing {
                column.spans.push(Span {
                    floor,
                    ceiling,
                    gradient: compute_triangle_gradient(bvh, triangle),
                    exposure: Exposure::default(),
                    triangle,
                    is_bridge: false,
                    is_bare: context.is_bare_triangle(triangle),
                    is_below_snow_line: (context.is_below_snow_line)(from_xz(position, floor)),
                    has_inflow: false,
                });
            }
        }
        column
    }

    /// Returns the index of the span that most likely continues the support of `source`, or `None` if there are no
    /// spans. `offset` leads from the column of `source` to this column.
    pub fn find_matching_span(&self, source: &Span, offset: Vec2, spacing: f32) -> Option<usize> {
        if self.spans.len() < 2 {
            return self.spans.first().map(|_| 0);
        }
        let has_same_triangle = |span: &Span| span.triangle == source.triangle && !span.is_bridge && !source.is_bridge;
        if let Some(span_index) = self.spans.iter().position(has_same_triangle) {
            return Some(span_index);
        }
        let required_headroom = 0.5 * source.headroom().min(MAX_MATCHED_HEADROOM * spacing);
        let compute_distance = |span: &Span| (span.floor - source.floor).abs();
        let min_distance = self.spans.iter().map(compute_distance).fold(f32::INFINITY, f32::min);
        // No extrapolated plane rises more than `WALL_GRADIENT * offset.length()`, so more distant spans are skipped.
        let max_distance = min_distance + WALL_GRADIENT * offset.length() + 2.0 * required_headroom;
        let (mut min_cost, mut best_index) = (f32::INFINITY, 0);
        for (span_index, span) in
            self.spans.iter().enumerate().filter(|(_, span)| compute_distance(span) <= max_distance)
        {
            let expected_floor =
                source.floor + 0.5 * (source.extrapolation_gradient() + span.extrapolation_gradient()).dot(offset);
            let headroom_deficit = (expected_floor + required_headroom - span.ceiling).max(0.0);
            let cost = source.compute_step_height(span, offset)
                + FLOOR_ERROR_COST * (span.floor - expected_floor).abs()
                + HEADROOM_DEFICIT_COST * headroom_deficit;
            if cost < min_cost {
                (min_cost, best_index) = (cost, span_index);
            }
        }
        Some(best_index)
    }

    /// Returns the index of the span that contains `height`.
    pub fn find_span_at_height(&self, height: f32) -> Option<usize> {
        self.spans.iter().position(|span| span.floor <= height && height < span.ceiling)
    }
}

/// Returns the rise per metre of `triangle` along X and Z.
pub(super) fn compute_triangle_gradient(bvh: &Bvh, triangle: u32) -> Vec2 {
    let [a, b, c] = bvh.get_triangle(triangle);
    let normal = (b - a).cross(c - a);
    let gradient = -normal.xz() / normal.y;
    if gradient.is_finite() { gradient.clamp_length_max(MAX_GRADIENT) } else { Vec2::new(MAX_GRADIENT, 0.0) }
}
