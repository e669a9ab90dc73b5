//! Decides which cells of the sky triangulation are split (Fearing 2000, section 4.1).
//!
//! Only spans that snow can reach are evaluated, so interiors are never refined. A *size* is the length of a cell's
//! legs in finest spacings.

use glam::{Vec2, Vec3};
use smallvec::SmallVec;

use super::column::{Column, Span};
use super::context::SamplingContext;
use super::parameters::compute_xz_distance;
use super::prism::{Prism, is_cell_occupied};
use crate::math::{Bounds, compute_secant, from_xz, lerp};

/// The finest size on occluders whose own snow is not output. They only need to shelter and shed approximately.
const OCCLUDER_CELL_SIZE: f32 = 4.1;
/// The finest sizes on a support that is too sheltered for solid snow, and on a cliff under cohesive snow. Tuned by eye.
const SHELTERED_CELL_SIZE: f32 = 4.1;
const CLIFF_CELL_SIZE: f32 = 1.5;
/// The finest spacing at the outer boundary of the ground, as a fraction of the distance from the subject.
const DISTANT_SPACING_FRACTION: f32 = 1.0 / 150.0;
/// A ground triangle is wider than this fraction of the distance at which a cell is fine enough. Tuned by eye.
const GROUND_TRIANGLE_FRACTION: f32 = 0.25;

/// The minimum tolerance of a support's distance from a cell's plane, in finest spacings. Tuned by eye.
const MIN_PLANE_TOLERANCE: f32 = 0.15;
/// The fraction of the snow depth up to which bumps are hidden, for cells below each size. Tuned by eye.
const HIDDEN_DEPTH_FRACTIONS: [(f32, f32); 3] = [(2.1, 0.5), (2.9, 0.2), (4.1, 0.1)];
/// The hidden fraction of the snow depth for all larger cells. Tuned by eye.
const MIN_HIDDEN_DEPTH_FRACTION: f32 = 0.05;
/// Above this fraction of the cliff gradient, snow is too thin to hide bumps. Tuned by eye.
const MAX_BURIAL_GRADIENT_FRACTION: f32 = 0.7;

/// The maximum of a cell's exposure range times its leg length in penumbra widths, for loose grains. Tuned by eye.
const MAX_GRANULAR_EXPOSURE_ERROR: f32 = 0.025;
/// The maximum exposure error for cohesive snow, which is smoothed afterwards. Tuned by eye.
const MAX_COHESIVE_EXPOSURE_ERROR: f32 = 0.045;
/// A cell whose legs are shorter than this many penumbra widths resolves the penumbra. Tuned by eye.
const RESOLVED_PENUMBRA_RATIO: f32 = 0.4;
/// Limits the leg length in penumbra widths, so that noise in the exposure does not split large cells. Tuned by eye.
const MAX_PENUMBRA_RATIO: f32 = 5.0;
/// The finest size in a penumbra. Only the sharp shadows of vertical flake paths are refined further.
const PENUMBRA_CELL_SIZE: f32 = 2.1;
/// The finest size along the contour where solid snow fades to dusting. Tuned by eye.
const FADE_CELL_SIZE: f32 = 2.9;

/// The exposure fraction above which snow is deep enough to need refinement on slopes and creases. Tuned by eye.
const MIN_SHAPED_EXPOSURE: f32 = 0.2;
/// The fraction of the cliff gradient above which cohesive snow thins out. Tuned by eye.
const THINNING_GRADIENT_FRACTION: f32 = 0.42;
/// The spacing where snow thins out, as a fraction of the cohesive depth. Tuned by eye.
const THINNING_SPACING_PER_DEPTH: f32 = 0.4;
/// The finest size where snow thins out. Tuned by eye.
const THINNING_CELL_SIZE: f32 = 1.5;
/// The minimum difference between two gradients that forms a crease. Tuned by eye.
const MIN_CREASE_DIFFERENCE: f32 = 0.6;
/// Gradients are clamped to this (63°) before they are compared, so that steep faces do not form creases.
const MAX_CREASE_GRADIENT: f32 = 2.0;
/// The spacing at a crease, as a fraction of the cohesive depth. Tuned by eye.
const CREASE_SPACING_PER_DEPTH: f32 = 0.55;
/// The finest size at a crease. Tuned by eye.
const CREASE_CELL_SIZE: f32 = 2.1;
/// A ledge is less steep than the first gradient (35°), and its face is steeper than the second (52°). Tuned by eye.
const LEDGE_GRADIENTS: [f32; 2] = [0.7, 1.3];
/// The spacing at a ledge as a fraction of the cohesive depth, and the finest size there. Tuned by eye.
const LEDGE_SPACING_PER_DEPTH: f32 = 0.15;
const LEDGE_CELL_SIZE: f32 = 1.5;
/// The spacing under foliage, as a fraction of the cohesive depth. Tuned by eye.
const FOLIAGE_SPACING_PER_DEPTH: f32 = 0.3;
/// The finest size under foliage. Tuned by eye.
const FOLIAGE_CELL_SIZE: f32 = 2.1;

/// The maximum width, in finest spacings, of a strip onto whose centre line columns are snapped.
const MAX_STRIP_WIDTH: f32 = 3.5;
/// The minimum ratio of length to width of a triangle that is part of a strip. Tuned by eye.
const MIN_STRIP_ASPECT_RATIO: f32 = 4.0;
/// Cells below this size can fit on a strip.
const MAX_STRIP_CELL_SIZE: f32 = 2.1;
/// Holes in the support are ignored in cells below this size. Tuned by eye.
const MIN_HOLE_CELL_SIZE: f32 = 2.1;
/// The area of the holes that a cell may contain, in squared finest spacings: one finest cell.
const MAX_HOLE_AREA: f32 = 0.5;
/// The tolerated hole area as a fraction of the squared leg length, which covers rounding error in large cells.
const HOLE_AREA_EPSILON: f32 = 1e-4;

/// The criterion that a cell meets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SplitReason {
    /// The cell is larger than the spacing of the surface relief.
    Relief,
    /// The snow depth is expected to vary within the cell.
    DepthVariation,
    /// There is geometry between the cell's columns.
    UnsampledGeometry,
    /// A support ends or has a step within the cell.
    Boundary,
}

/// Returns why the cell of `size` with the columns `corners`, apex first, must be split, or `None` if it is resolved.
pub(super) fn evaluate_split_criteria(
    context: &SamplingContext<'_>,
    corners: [&Column; 3],
    size: f32,
) -> Option<SplitReason> {
    let cell = SampledCell { context, corners, size, leg_length: size * context.parameters.spacing };
    let split_unless_distant = |reason: SplitReason| (!cell.is_distant_ground()).then_some(reason);
    if cell.is_resolved_occluder() {
        return None;
    }
    if corners.iter().all(|column| column.spans.is_empty()) {
        let is_occupied = is_cell_occupied(context.bvh, corners.map(|column| column.position));
        return is_occupied.then_some(SplitReason::UnsampledGeometry);
    }
    let Some(layers) = cell.find_continuous_layers() else { return split_unless_distant(SplitReason::Boundary) };

    if layers.iter().any(|&layer| cell.has_exposure_variation(layer) || cell.has_fade_contour(layer)) {
        split_unless_distant(SplitReason::DepthVariation)
    } else if layers.iter().any(|&layer| cell.has_nonuniform_settings(layer)) {
        Some(SplitReason::DepthVariation)
    } else if layers.iter().any(|&layer| cell.has_partition_boundary(layer)) {
        split_unless_distant(SplitReason::Boundary)
    } else if layers
        .iter()
        .any(|&layer| cell.has_thinning_slope(layer) || cell.has_crease(layer) || cell.has_ledge(layer))
    {
        split_unless_distant(SplitReason::DepthVariation)
    } else if cell.leg_length
        > context.parameters.compute_relief_spacing(corners[0].position, context.parameters.spacing)
    {
        Some(SplitReason::Relief)
    } else if layers.iter().any(|&layer| cell.is_coarse_under_foliage(layer)) {
        Some(SplitReason::DepthVariation)
    } else if layers.iter().any(|&layer| cell.is_on_strip(layer) || cell.has_unsampled_geometry(layer)) {
        Some(SplitReason::UnsampledGeometry)
    } else {
        None
    }
}

/// One span at each corner of a cell, all on the same support.
type Layer<'a> = [&'a Span; 3];

/// A cell of the sky triangulation with the columns at its corners.
struct SampledCell<'a> {
    context: &'a SamplingContext<'a>,
    corners: [&'a Column; 3],
    /// The leg length in finest spacings.
    size: f32,
    /// The leg length in metres.
    leg_length: f32,
}

impl<'a> SampledCell<'a> {
    /// Whether the cell touches an object whose snow is not output, and is fine enough for that object.
    fn is_resolved_occluder(&self) -> bool {
        let is_occluder = |span: &Span| (self.context.get_partition_id)(span.triangle).is_none();
        self.leg_length <= OCCLUDER_CELL_SIZE * self.context.parameters.lattice_spacing
            && self.corners.iter().any(|column| column.spans.first().is_some_and(is_occluder))
    }

    /// Whether the cell is small relative both to its distance from the subject and to the triangles under it.
    fn is_distant_ground(&self) -> bool {
        let min_distance = self.leg_length / DISTANT_SPACING_FRACTION;
        let is_ground = |span: &Span| {
            let triangle_bounds = Bounds::from_points(self.context.bvh.get_triangle(span.triangle));
            triangle_bounds.size().max_element() > GROUND_TRIANGLE_FRACTION * min_distance
        };
        compute_xz_distance(&self.context.parameters.subject_bounds, self.corners[0].position) > min_distance
            && self.corners.iter().all(|column| column.spans.first().is_none_or(is_ground))
    }

    /// Whether `span` can make the cell split. Thin snow has its own samples, so its supports need only coarse sites.
    fn needs_resolution(&self, span: &Span) -> bool {
        let parameters = &self.context.parameters;
        if self.size > SHELTERED_CELL_SIZE {
            return span.is_reachable();
        }
        let is_on_cliff = || span.is_cliff(parameters) && (self.context.get_terrain_weight)(span.triangle) == 0.0;
        span.can_hold_solid(parameters)
            && !(parameters.cohesive_depth > 0.0 && self.size < CLIFF_CELL_SIZE && is_on_cliff())
    }

    /// Groups the reachable spans into layers. Returns `None` if a support ends or has a step within the cell.
    fn find_continuous_layers(&self) -> Option<SmallVec<Layer<'a>, 4>> {
        if self.corners.iter().any(|column| column.spans.is_empty()) {
            return None;
        }
        let mut layers: SmallVec<Layer<'a>, 4> = SmallVec::new();
        for (corner, column) in self.corners.into_iter().enumerate() {
            let offsets = self.corners.map(|target| target.position - column.position);
            for span in column.spans.iter().filter(|span| self.needs_resolution(span)) {
                if layers.iter().any(|layer| std::ptr::eq(layer[corner], span)) {
                    continue;
                }
                let layer = [0, 1, 2].map(|target_corner| {
                    if target_corner == corner {
                        return span;
                    }
                    let (target, spacing) = (self.corners[target_corner], self.context.parameters.spacing);
                    &target.spans[target.find_matching_span(span, offsets[target_corner], spacing).unwrap_or(0)]
                });
                let tolerance = self.compute_height_tolerance(layer);
                let mut targets = layer.into_iter().zip(offsets);
                if targets.any(|(target, offset)| self.compute_discontinuity(span, target, offset) > tolerance) {
                    return None;
                }
                layers.push(layer);
            }
        }
        Some(layers)
    }

    /// Returns the step height from `source` to `target`. A change between bare and covered is an infinite step, and
    /// at the start of a cliff the whole height difference counts.
    fn compute_discontinuity(&self, source: &Span, target: &Span, offset: Vec2) -> f32 {
        if source.is_bare != target.is_bare {
            f32::INFINITY
        } else if source.is_cliff(&self.context.parameters) == target.is_cliff(&self.context.parameters) {
            source.compute_step_height(target, offset)
        } else {
            (target.floor - source.floor).abs()
        }
    }

    /// Returns the maximum vertical distance of the support from the plane of `layer`, in metres. It is larger in a
    /// small cell, where deep snow hides more.
    fn compute_height_tolerance(&self, layer: Layer<'_>) -> f32 {
        let parameters = &self.context.parameters;
        let min_exposure = layer.iter().map(|span| span.exposure.fraction).fold(1.0, f32::min);
        let min_slope = layer.iter().map(|span| span.extrapolation_gradient().length()).fold(f32::MAX, f32::min);
        let hidden_fraction = HIDDEN_DEPTH_FRACTIONS
            .iter()
            .find(|&&(max_size, _)| self.size < max_size)
            .map_or(MIN_HIDDEN_DEPTH_FRACTION, |&(_, fraction)| fraction);
        let is_steep = min_slope > MAX_BURIAL_GRADIENT_FRACTION * parameters.cliff_gradient;
        let snow_depth = if is_steep { 0.0 } else { parameters.cohesive_depth * min_exposure };
        (MIN_PLANE_TOLERANCE * parameters.spacing * compute_secant(min_slope)).max(hidden_fraction * snow_depth)
    }

    fn get_floor_points(&self, layer: Layer<'_>) -> [Vec3; 3] {
        [0, 1, 2].map(|corner| from_xz(self.corners[corner].position, layer[corner].floor))
    }

    /// Whether the snowfall's weights, the overrides or the paint vary too much within the cell.
    fn has_nonuniform_settings(&self, layer: Layer<'_>) -> bool {
        let (context, corners) = (self.context, self.get_floor_points(layer));
        let (triangles, spacing) = (layer.map(|span| span.triangle), context.parameters.spacing);
        (context.is_snowfall_nonuniform)(corners)
            || context.support_settings.needs_refinement(context.bvh, corners, triangles, spacing)
    }

    /// Whether linear interpolation of the exposure over the cell is too inaccurate.
    fn has_exposure_variation(&self, layer: Layer<'_>) -> bool {
        let parameters = &self.context.parameters;
        let (min_exposure, max_exposure) = compute_exposure_range(layer);
        let penumbra_width = layer.iter().map(|span| span.exposure.penumbra_width).fold(f32::MAX, f32::min);
        let penumbra_ratio = self.leg_length / penumbra_width.max(f32::MIN_POSITIVE);
        let max_error =
            if parameters.cohesive_depth > 0.0 { MAX_COHESIVE_EXPOSURE_ERROR } else { MAX_GRANULAR_EXPOSURE_ERROR };
        penumbra_ratio > RESOLVED_PENUMBRA_RATIO
            && (self.size > PENUMBRA_CELL_SIZE || parameters.flutter == 0.0)
            && (max_exposure - min_exposure) * penumbra_ratio.min(MAX_PENUMBRA_RATIO) > max_error
    }

    /// Whether the cell is too coarse for a transition from solid snow to dusting within it.
    fn has_fade_contour(&self, layer: Layer<'_>) -> bool {
        let (min_exposure, max_exposure) = compute_exposure_range(layer);
        let threshold = self.context.parameters.min_solid_exposure;
        self.size > FADE_CELL_SIZE && min_exposure < threshold && max_exposure > threshold
    }

    /// Whether the snow at the corners belongs to different output meshes.
    fn has_partition_boundary(&self, layer: Layer<'_>) -> bool {
        let [a, b, c] = layer.map(|span| (self.context.get_partition_id)(span.triangle));
        a != b || b != c
    }

    /// Whether the snow is cohesive, and the cell exceeds both `min_size` and `spacing_per_depth` times its depth.
    fn is_coarse_for_cohesion(&self, min_size: f32, spacing_per_depth: f32) -> bool {
        let depth = self.context.parameters.cohesive_depth;
        depth > 0.0 && self.size > min_size && self.leg_length > spacing_per_depth * depth
    }

    /// Whether the cell is too coarse for a slope on which cohesive snow thins out.
    fn has_thinning_slope(&self, layer: Layer<'_>) -> bool {
        let parameters = &self.context.parameters;
        let is_thinning = |span: &Span| {
            let terrain_weight = (self.context.get_terrain_weight)(span.triangle);
            let min_gradient = lerp(
                THINNING_GRADIENT_FRACTION * parameters.cliff_gradient,
                parameters.terrain_thinning_gradient,
                terrain_weight,
            );
            span.exposure.fraction > MIN_SHAPED_EXPOSURE
                && !span.is_cliff(parameters)
                && span.gradient.length() > min_gradient
        };
        // Coarse cells on the long slopes of a terrain would shift the flux of any material across the slope.
        let is_coarse_terrain =
            self.size > THINNING_CELL_SIZE && (self.context.get_terrain_weight)(layer[0].triangle) > 0.0;
        (is_coarse_terrain || self.is_coarse_for_cohesion(THINNING_CELL_SIZE, THINNING_SPACING_PER_DEPTH))
            && layer.into_iter().any(is_thinning)
    }

    /// Whether the cell is too coarse for a crease. Even if columns lie on a ridge, its rounded snow needs more.
    fn has_crease(&self, layer: Layer<'_>) -> bool {
        if !self.is_coarse_for_cohesion(CREASE_CELL_SIZE, CREASE_SPACING_PER_DEPTH) {
            return false;
        }
        let [a, b, c] = layer.map(|span| span.gradient.clamp_length_max(MAX_CREASE_GRADIENT));
        layer[0].exposure.fraction > MIN_SHAPED_EXPOSURE && a.distance(b).max(a.distance(c)) > MIN_CREASE_DIFFERENCE
    }

    /// Whether the cell is too coarse for the step from deep snow on a ledge to a face that sheds it.
    fn has_ledge(&self, layer: Layer<'_>) -> bool {
        let gradients = layer.map(|span| span.gradient.length());
        self.is_coarse_for_cohesion(LEDGE_CELL_SIZE, LEDGE_SPACING_PER_DEPTH)
            && layer[0].exposure.fraction > MIN_SHAPED_EXPOSURE
            && gradients.iter().any(|&gradient| gradient < LEDGE_GRADIENTS[0])
            && gradients.iter().any(|&gradient| gradient > LEDGE_GRADIENTS[1])
    }

    /// Whether the cell is too coarse for the shadow of the foliage over it, and for the pocks from what that sheds.
    fn is_coarse_under_foliage(&self, layer: Layer<'_>) -> bool {
        self.context.foliage.is_some_and(|foliage| {
            let mut region = Bounds::from_points(self.get_floor_points(layer));
            region.min.y += self.context.parameters.cohesive_depth;
            region.max.y = layer[0].ceiling.min(f32::MAX);
            self.is_coarse_for_cohesion(FOLIAGE_CELL_SIZE, FOLIAGE_SPACING_PER_DEPTH) && foliage.overlaps(region)
        })
    }

    /// Whether a small cell lies entirely on a narrow strip, such as a rail. The support is planar there, but the
    /// crest of the snow needs columns inside the cell.
    fn is_on_strip(&self, layer: Layer<'_>) -> bool {
        let is_strip = |span: &Span| {
            let [a, b, c] = self.context.bvh.get_triangle(span.triangle);
            let length = a.distance_squared(b).max(b.distance_squared(c)).max(c.distance_squared(a)).sqrt();
            let width = (b - a).cross(c - a).length() / length;
            width < MAX_STRIP_WIDTH * self.context.parameters.spacing && length > MIN_STRIP_ASPECT_RATIO * width
        };
        self.size < MAX_STRIP_CELL_SIZE && layer.into_iter().all(is_strip)
    }

    /// Whether the prism over `layer` contains obstacles or holes that the three columns miss.
    fn has_unsampled_geometry(&self, layer: Layer<'_>) -> bool {
        let spacing = self.context.parameters.spacing;
        let prism = Prism {
            floor: self.get_floor_points(layer),
            ceiling: layer.iter().map(|span| span.ceiling).fold(f32::MAX, f32::min),
            height_tolerance: self.compute_height_tolerance(layer),
            max_hole_area: if self.size < MIN_HOLE_CELL_SIZE {
                f32::INFINITY
            } else {
                (MAX_HOLE_AREA * spacing * spacing).max(HOLE_AREA_EPSILON * self.leg_length * self.leg_length)
            },
        };
        // Snow hides a low bump, but a bare object stays visible however flat it is.
        prism.has_unsampled_geometry(self.context.bvh, |triangle| {
            !layer[0].is_bare && self.context.is_bare_triangle(triangle)
        })
    }
}

/// Returns the minimum and maximum exposure fraction of `layer`.
fn compute_exposure_range(layer: Layer<'_>) -> (f32, f32) {
    let [a, b, c] = layer.map(|span| span.exposure.fraction);
    (a.min(b).min(c), a.max(b).max(c))
}
