//! The settings that vary between the supports: overrides by part, and painted weights.
//!
//! At the sites, the modifiers m are blended across the borders between parts by solving x − ∇·(L²∇x) = m over the
//! continuous edges. So the snow has no step on one surface, and a separate surface is not affected.

mod paint;

use std::ops::ControlFlow;
use std::sync::Arc;

use glam::{Vec3, Vec3Swizzles};

use crate::bvh::Bvh;
use crate::math::Bounds;
use crate::scene::Scene;
use crate::settings::PaintTarget;
use crate::simulation::graph::{Diffusion, SiteGraph, SiteSettings};
use crate::simulation::modifier::{SnowModifier, compute_upper_bounds};
use crate::simulation::parameters::SnowParameters;
pub use paint::{PaintLayer, PaintedWeights};
use paint::{PaintedTriangle, WeightStatistics};

/// L divided by the greatest depth on a connected surface. The slope across a border is then at most 45°.
const BLEND_LENGTH_PER_DEPTH: f32 = 0.5;
/// A cell on a border between overrides is split while its legs exceed this many finest spacings. Tuned by eye.
const MAX_BORDER_CELL_SIZE: f32 = 1.5;
/// A cell is split while a weight's variance times the cell's area exceeds this times `spacing²`. Tuned by eye.
const MAX_WEIGHT_VARIANCE: f32 = 0.02;
/// A smaller variance is invisible in a cell of any size. It is that of an error of two levels in a byte.
const NEGLIGIBLE_VARIANCE: f32 = 6e-5;
/// Another part is hidden under a cell if it is lower by more than this many finest spacings.
const MAX_COPLANAR_OFFSET: f32 = 0.02;
const TARGETS: [PaintTarget; 2] = [PaintTarget::Fall, PaintTarget::Melt];

/// A point on or near a triangle, with the radius over which painted weights are averaged, in metres.
#[derive(Clone, Copy)]
pub struct SupportPoint {
    pub position: Vec3,
    pub triangle: u32,
    pub radius: f32,
}

/// The default has no overrides and no paint.
#[derive(Default, PartialEq)]
pub struct SupportSettings {
    /// The end of each part's triangles. Added ground is one more part after these.
    part_ends: Vec<u32>,
    /// For each part, an index into `modifiers`. Empty without overrides.
    modifier_indices: Vec<usize>,
    modifiers: Vec<SnowModifier>,
    paint: Option<Arc<PaintedWeights>>,
    /// The depth of the scene's snowfall, in metres.
    depth: f32,
}

impl SupportSettings {
    pub fn new(
        scene: &Scene,
        modifier_indices: Vec<usize>,
        modifiers: Vec<SnowModifier>,
        paint: Option<Arc<PaintedWeights>>,
        depth: f32,
    ) -> Self {
        if modifier_indices.is_empty() && paint.is_none() {
            return Self::default();
        }
        let part_ends = scene.parts.iter().map(|part| part.triangles.end as u32).collect();
        Self { part_ends, modifier_indices, modifiers, paint, depth }
    }

    fn is_uniform(&self) -> bool {
        self.modifier_indices.is_empty() && self.paint.is_none()
    }

    /// Returns `snow` with the maximum depth, relief, pinning and cohesion of any part.
    pub fn compute_upper_bounds(&self, snow: &SnowParameters) -> SnowParameters {
        compute_upper_bounds(snow, &self.modifiers)
    }

    /// Returns the parameters on `triangle`, where those of the scene are `snow`.
    #[inline]
    pub fn localize(&self, snow: &SnowParameters, triangle: u32) -> SnowParameters {
        self.find_modifier(triangle).map_or(*snow, |modifier| modifier.apply(snow))
    }

    /// Returns the factor by which overrides and paint scale the snowfall at `point`.
    pub(super) fn compute_snowfall_factor(&self, bvh: &Bvh, point: SupportPoint) -> f32 {
        self.find_modifier(point.triangle).map_or(1.0, SnowModifier::get_depth_scale)
            * self.sample_nearest_paint(bvh, PaintTarget::Fall, point)
    }

    /// Returns the painted factor on the melt at `point`.
    pub fn compute_melt_weight(&self, bvh: &Bvh, point: SupportPoint) -> f32 {
        self.sample_nearest_paint(bvh, PaintTarget::Melt, point)
    }

    /// Returns the settings at the sites of `graph`, or `None` if they are uniform.
    pub fn build_site_settings(&self, bvh: &Bvh, graph: &SiteGraph) -> Option<SiteSettings> {
        if self.is_uniform() {
            return None;
        }
        let modifiers = if self.modifier_indices.is_empty() { Vec::new() } else { self.blend_modifiers(graph) };
        let [fall_weights, melt_weights] = TARGETS.map(|target| {
            graph.map_sites(|_, site| {
                let triangle = self.describe_triangle(site.triangle, bvh.get_triangle(site.triangle));
                self.sample_paint(target, &triangle, site.position, 0.5 * site.area.sqrt())
            })
        });
        let snowfall_factors = graph
            .map_sites(|site, _| fall_weights[site] * modifiers.get(site).map_or(1.0, SnowModifier::get_depth_scale));
        Some(SiteSettings { modifiers, distinct_modifiers: self.modifiers.clone(), snowfall_factors, melt_weights })
    }

    /// Whether the settings vary too much within the cell whose `corners`, right angle first, lie on `triangles`.
    ///
    /// All triangles on the cell's support are examined, so a small object or a stroke between the corners is found.
    pub fn needs_refinement(&self, bvh: &Bvh, corners: [Vec3; 3], triangles: [u32; 3], spacing: f32) -> bool {
        if self.is_uniform() {
            return false;
        }
        let size = corners[0].xz().distance(corners[1].xz()) / spacing;
        let max_variance = (MAX_WEIGHT_VARIANCE / (size * size)).max(NEGLIGIBLE_VARIANCE);
        let (corner_parts, apex_modifier) =
            (triangles.map(|index| self.find_part(index)), self.find_modifier(triangles[0]));
        let mut mean_ranges = [[f32::INFINITY, f32::NEG_INFINITY]; TARGETS.len()];
        let examine_triangle = |index: u32, triangle_corners: [Vec3; 3]| {
            let triangle = self.describe_triangle(index, triangle_corners);
            let points = corners.map(|corner| triangle.project_vertically(corner));
            let is_hidden = (0..3).all(|corner| points[corner].y < corners[corner].y - MAX_COPLANAR_OFFSET * spacing);
            if !points[0].is_finite() || is_hidden && !corner_parts.contains(&triangle.part) {
                return ControlFlow::Continue(());
            }
            let mut is_varying = size > MAX_BORDER_CELL_SIZE && self.find_modifier(index) != apex_modifier;
            if let Some(paint) = &self.paint {
                for (target, [min_mean, max_mean]) in TARGETS.into_iter().zip(&mut mean_ranges) {
                    let WeightStatistics { mean, variance } = paint.measure_weight(target, &triangle, &points);
                    (*min_mean, *max_mean) = (min_mean.min(mean), max_mean.max(mean));
                    is_varying |= variance.max((*max_mean - *min_mean).powi(2) / 12.0) > max_variance;
                }
            }
            if is_varying { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let region = Bounds::from_points(corners).expand(Vec3::Y * spacing);
        bvh.view().for_each_triangle(region, examine_triangle).is_break()
    }

    fn blend_modifiers(&self, graph: &SiteGraph) -> Vec<SnowModifier> {
        let modifiers = graph.map_sites(|_, site| self.find_modifier(site.triangle).copied().unwrap_or_default());
        let components = graph.find_components(|_| true);
        let mut lengths = vec![0.0_f32; components.count];
        for (&label, modifier) in components.labels.iter().zip(&modifiers) {
            let length = &mut lengths[label as usize];
            *length = length.max(BLEND_LENGTH_PER_DEPTH * self.depth * modifier.get_depth_scale());
        }
        let max_length = lengths.iter().copied().fold(0.0, f32::max);
        let get_squared_length = |site: usize, _| lengths[components.labels[site] as usize].powi(2);
        let diffusion = Diffusion::new(graph, max_length, |site| graph.sites[site].area, get_squared_length);
        // The solver preserves a zero exactly, so the sites far from any override keep the scene's parameters.
        let identity = SnowModifier::default().0;
        let differences = diffusion.diffuse(graph, graph.map_sites(|site, _| modifiers[site].0 - identity));
        graph.map_sites(|site, _| SnowModifier(identity + differences[site]))
    }

    fn find_part(&self, triangle: u32) -> usize {
        self.part_ends.partition_point(|&end| end <= triangle)
    }

    #[inline]
    fn find_modifier(&self, triangle: u32) -> Option<&SnowModifier> {
        self.modifier_indices.get(self.find_part(triangle)).map(|&index| &self.modifiers[index])
    }

    fn describe_triangle(&self, index: u32, corners: [Vec3; 3]) -> PaintedTriangle {
        PaintedTriangle { index, part: self.find_part(index), corners }
    }

    fn sample_paint(&self, target: PaintTarget, triangle: &PaintedTriangle, position: Vec3, radius: f32) -> f32 {
        let measure_weight = |paint: &PaintedWeights| {
            paint.measure_weight(target, triangle, &triangle.build_footprint(position, radius))
        };
        self.paint.as_deref().map_or(1.0, |paint| measure_weight(paint).mean)
    }

    /// Samples the nearest triangle of the part of `point`, since a welded or lifted point may have left its own.
    fn sample_nearest_paint(&self, bvh: &Bvh, target: PaintTarget, point: SupportPoint) -> f32 {
        let SupportPoint { position, triangle, radius } = point;
        let is_painted =
            |paint: &PaintedWeights| paint.get_layer_indices(self.find_part(triangle))[target as usize].is_some();
        if !self.paint.as_deref().is_some_and(is_painted) {
            return 1.0;
        }
        let mut nearest = self.describe_triangle(triangle, bvh.get_triangle(triangle));
        let mut min_distance = nearest.estimate_distance(position);
        let region = Bounds::from_points([position]).expand(Vec3::splat(min_distance.min(radius)));
        _ = bvh.view().for_each_triangle(region, |index, corners| {
            let candidate = self.describe_triangle(index, corners);
            let distance = candidate.estimate_distance(position);
            if candidate.part == nearest.part && distance < min_distance {
                (nearest, min_distance) = (candidate, distance);
            }
            ControlFlow::<()>::Continue(())
        });
        self.sample_paint(target, &nearest, position, radius)
    }
}
