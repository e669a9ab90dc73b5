//! Computes the exposure of a new column's spans, and traces flakes only where interpolation is unreliable.
//!
//! Exposure varies on the scale of the flutter. Most columns exist to resolve finer boundaries, and interpolate it.

use glam::Vec2;

use super::column::{Column, Span};
use super::context::SamplingContext;
use crate::math::from_xz;
use crate::simulation::graph::Exposure;

/// The maximum interpolation distance as a fraction of the neighbour's penumbra width. Tuned by eye.
const INTERPOLATION_DISTANCE_PER_PENUMBRA: f32 = 0.45;
/// Interpolation is always allowed over this many finest spacings, which includes the diagonal of a finest cell.
const MIN_INTERPOLATION_DISTANCE: f32 = 1.5;
/// The maximum distance, in finest spacings, over which the exposure of a single neighbour is copied. Tuned by eye.
const MAX_COPY_DISTANCE: f32 = 2.1;
/// Cohesive snow is smoothed over about its depth. So above this depth in finest spacings, the distances that are in
/// spacings grow with the depth, up to this factor. Tuned by eye.
const MIN_SMOOTHING_DEPTH: f32 = 2.4;
const MAX_DISTANCE_FACTOR: f32 = 1.42;
/// Two neighbours whose exposure fractions differ by less are interpolated without a visibility test. Tuned by eye.
const EQUAL_EXPOSURE_TOLERANCE: f32 = 0.03;
/// The maximum step, in finest spacings, between two spans that count as one support. Tuned by eye.
const MAX_STEP_HEIGHT: f32 = 1.5;
/// The height of a visibility ray above both floors, in finest spacings, so that it clears such a step.
const VISIBILITY_RAY_LIFT: f32 = 1.5;
/// The maximum distance, in flutters, over which full occlusion is inferred from the neighbours. Tuned by eye.
const OCCLUSION_DISTANCE_PER_FLUTTER: f32 = 4.0;
/// The lower limit of that distance, in finest spacings, for a flutter that is smaller than the spacing.
const MIN_OCCLUSION_DISTANCE: f32 = 4.0;
/// The heights of the rays that search for an opening between two spans, as fractions of their overlap.
const OPENING_RAY_FRACTIONS: [f32; 2] = [0.8, 0.3];

/// A span of a neighbouring column that lies on approximately the same support.
#[derive(Clone, Copy)]
struct NeighbourSpan<'a> {
    span: &'a Span,
    /// The XZ offset to the neighbouring column.
    offset: Vec2,
}

/// Sets `exposure` and `has_inflow` on the spans of `column`. It is interpolated between the first two `neighbours`,
/// or else copied from another that is near.
pub(super) fn compute_exposure(context: &SamplingContext<'_>, column: &mut Column, neighbours: &[&Column]) {
    let (parameters, xz) = (&context.parameters, column.position);
    for span in &mut column.spans {
        let endpoints = [0, 1].map(|index| find_neighbour_span(context, xz, span, neighbours.get(index)?));
        // A support may continue under a wall, but an avalanche does not, so inflow requires visibility.
        span.has_inflow = endpoints
            .iter()
            .flatten()
            .any(|&endpoint| endpoint.span.has_inflow && is_visible(context, xz, span, endpoint));
        span.exposure = if parameters.flutter == 0.0 {
            Exposure { fraction: f32::from(span.is_top()), ..Exposure::default() }
        } else if !span.is_top() && is_fully_occluded(context, xz, span, neighbours) {
            Exposure { penumbra_width: parameters.flutter * span.headroom().sqrt(), ..Exposure::default() }
        } else if let Some(exposure) = interpolate_exposure(context, xz, span, endpoints).or_else(|| {
            neighbours.iter().skip(2).find_map(|neighbour| {
                interpolate_exposure(context, xz, span, [find_neighbour_span(context, xz, span, neighbour), None])
            })
        }) {
            exposure
        } else {
            let ray_offset = parameters.compute_ray_offset(from_xz(xz, span.floor));
            let lift = ray_offset * (1.0 + span.extrapolation_gradient().length());
            (context.trace_exposure)(from_xz(xz, span.compute_lifted_height(lift)))
        };
    }
}

fn compute_distance_factor(context: &SamplingContext<'_>) -> f32 {
    (context.parameters.cohesive_depth / (MIN_SMOOTHING_DEPTH * context.parameters.spacing))
        .clamp(1.0, MAX_DISTANCE_FACTOR)
}

fn find_neighbour_span<'a>(
    context: &SamplingContext<'_>,
    xz: Vec2,
    span: &Span,
    neighbour: &'a Column,
) -> Option<NeighbourSpan<'a>> {
    let (offset, spacing) = (neighbour.position - xz, context.parameters.spacing);
    let matching_span = &neighbour.spans[neighbour.find_matching_span(span, offset, spacing)?];
    (span.compute_step_height(matching_span, offset)
        < MAX_STEP_HEIGHT * compute_distance_factor(context).powi(2) * spacing)
        .then_some(NeighbourSpan { span: matching_span, offset })
}

/// Whether no geometry lies between `span`, at `xz`, and `neighbour`.
fn is_visible(context: &SamplingContext<'_>, xz: Vec2, span: &Span, neighbour: NeighbourSpan<'_>) -> bool {
    let lift = VISIBILITY_RAY_LIFT * context.parameters.spacing;
    let origin = from_xz(xz, span.compute_lifted_height(lift));
    let target = from_xz(xz + neighbour.offset, neighbour.span.compute_lifted_height(lift));
    !context.bvh.view().is_occluded(origin, target - origin)
}

/// Whether `neighbours` are close, and none of their exposed spans has an opening to `span`.
fn is_fully_occluded(context: &SamplingContext<'_>, xz: Vec2, span: &Span, neighbours: &[&Column]) -> bool {
    let parameters = &context.parameters;
    let max_distance =
        (OCCLUSION_DISTANCE_PER_FLUTTER * parameters.flutter).max(MIN_OCCLUSION_DISTANCE * parameters.spacing);
    let is_exposed_through = |neighbour: &Column, neighbour_span: &Span| {
        let (min_height, max_height) = (span.floor.max(neighbour_span.floor), span.ceiling.min(neighbour_span.ceiling));
        let displacement = from_xz(neighbour.position - xz, 0.0);
        let is_open_at = |t: f32| {
            !context.bvh.view().is_occluded(from_xz(xz, min_height + (max_height - min_height) * t), displacement)
        };
        neighbour_span.exposure.fraction > 0.0
            && min_height < max_height
            && OPENING_RAY_FRACTIONS.into_iter().any(is_open_at)
    };
    neighbours.first().is_some_and(|neighbour| neighbour.position.distance(xz) < max_distance)
        && !neighbours.iter().any(|neighbour| neighbour.spans.iter().any(|span| is_exposed_through(neighbour, span)))
}

/// Averages the exposure of the `endpoints` that are visible from `span`. Returns `None` if it must be traced.
fn interpolate_exposure(
    context: &SamplingContext<'_>,
    xz: Vec2,
    span: &Span,
    endpoints: [Option<NeighbourSpan<'_>>; 2],
) -> Option<Exposure> {
    let (spacing, factor) = (context.parameters.spacing, compute_distance_factor(context));
    let is_in_range = |endpoint: &NeighbourSpan<'_>| {
        let max_distance = INTERPOLATION_DISTANCE_PER_PENUMBRA * endpoint.span.exposure.penumbra_width;
        endpoint.offset.length() < max_distance.max(factor * MIN_INTERPOLATION_DISTANCE * spacing)
    };
    if !endpoints.iter().flatten().all(is_in_range) {
        return None;
    }
    let has_equal_exposures = matches!(endpoints, [Some(a), Some(b)]
        if (a.span.exposure.fraction - b.span.exposure.fraction).abs() < EQUAL_EXPOSURE_TOLERANCE);
    let is_usable = |endpoint: &NeighbourSpan<'_>| has_equal_exposures || is_visible(context, xz, span, *endpoint);
    let exposure = match endpoints.map(|endpoint| endpoint.filter(is_usable)) {
        [Some(NeighbourSpan { span: a, .. }), Some(NeighbourSpan { span: b, .. })] => Exposure {
            fraction: 0.5 * (a.exposure.fraction + b.exposure.fraction),
            penumbra_width: a.exposure.penumbra_width.min(b.exposure.penumbra_width),
            exit_offset: a.exposure.exit_offset.midpoint(b.exposure.exit_offset),
        },
        [Some(endpoint), None] | [None, Some(endpoint)] => {
            let is_within_copy_distance = endpoint.offset.length() < factor * MAX_COPY_DISTANCE * spacing;
            (is_within_copy_distance && endpoint.span.is_top() == span.is_top()).then_some(endpoint.span.exposure)?
        }
        [None, None] => return None,
    };
    // A top span between two occluded spans lies under a narrow opening, so its exposure must be traced.
    (exposure.fraction > 0.0 || !span.is_top()).then_some(exposure)
}
