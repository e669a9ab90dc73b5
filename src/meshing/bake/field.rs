//! The coverage and the depth of the snow at any point of a scene triangle. The constants are tuned by eye.

use std::ops::Range;

use arrayvec::ArrayVec;
use glam::{Mat3, Vec2, Vec3};
use rayon::prelude::*;

use crate::runtime::check_interrupt;
use crate::scene::{Material, Scene};
use crate::settings::Preset;
use crate::simulation::surface_samples::{SiteLookup, SurfacePoint, SurfaceSampler, thickness_to_coverage};

/// A triangle has snow if a probe finds this coverage.
const MIN_COVERAGE: f32 = 0.05;
/// The distance between the probes of a triangle, in spacings, and the limits on their number.
const PROBE_DISTANCE: f32 = 1.5;
const MIN_PROBE_COUNT: usize = 4;
const MAX_PROBE_COUNT: usize = 1 << 14;
/// The increments of the R2 low-discrepancy sequence (Roberts 2018).
const R2_INCREMENTS: Vec2 = Vec2::new(0.754_877_7, 0.569_840_3);
/// A back face is inside its object if another face lies between these heights above it, in spacings.
const INTERIOR_HEIGHTS: Range<f32> = 0.02..1.0;
/// Only a face whose normal has a larger Y component (a slope under 85°) has a depth.
const MIN_SUPPORT_NORMAL_Y: f32 = 0.087;
/// A cut-out is a card if its longest edge is shorter than this many spacings.
const MAX_CARD_LENGTH: f32 = 40.0;

/// Consecutive triangles of one part, none of which is bare.
pub struct BakeRun {
    /// Indices in the simulated scene.
    pub triangles: Range<u32>,
    /// The index of the first triangle in the scene that was read, which includes the ignored parts.
    pub first_source_triangle: usize,
    pub material_index: Option<usize>,
    /// The index in [`BakeField::default_materials`] that applies without `material_index`.
    pub default_material_index: usize,
    pub preset: Preset,
    /// Whether surface samples apply. Otherwise the coverage follows from the depth alone.
    pub has_thin_snow: bool,
}

pub struct BakeField<'a> {
    pub scene: &'a Scene,
    pub sampler: SurfaceSampler<'a>,
    pub sites: SiteLookup<'a>,
    pub runs: Vec<BakeRun>,
    pub default_materials: Vec<Material>,
    /// In metres.
    pub finest_spacing: f32,
}

/// A triangle that is baked.
#[derive(Clone, Copy)]
pub(super) struct BakeFace {
    pub run_index: usize,
    pub triangle: u32,
    /// The mean coverage, if the triangle is a small cut-out such as a leaf card.
    pub card_coverage: Option<f32>,
}

/// Samples one triangle at barycentric weights.
pub(super) struct FaceSampler<'f, 'a> {
    field: &'f BakeField<'a>,
    has_thin_snow: bool,
    pub corners: Mat3,
    /// The visible sides that can hold snow, and whether each is the back.
    sides: ArrayVec<(SurfacePoint, bool), 2>,
}

impl<'a> BakeField<'a> {
    pub(super) fn get_material(&self, face: &BakeFace) -> &Material {
        let run = &self.runs[face.run_index];
        run.material_index
            .map_or(&self.default_materials[run.default_material_index], |index| &self.scene.materials[index])
    }

    /// Returns the vertex indices of `face`, unless it belongs to an added ground.
    pub(super) fn get_vertices(&self, face: &BakeFace) -> Option<[u32; 3]> {
        ((face.triangle as usize) < self.scene.triangle_count())
            .then(|| self.scene.get_vertices(face.triangle as usize))
    }

    /// Returns the scene's texture coordinates of `face`, or zeros if it has none.
    pub(super) fn get_uvs(&self, face: &BakeFace) -> [Vec2; 3] {
        let vertices = self.get_vertices(face).filter(|_| !self.scene.uvs.is_empty());
        vertices.map_or([Vec2::ZERO; 3], |vertices| vertices.map(|vertex| self.scene.uvs[vertex as usize].into()))
    }

    /// Returns the area of `face` in m².
    pub(super) fn compute_area(&self, face: &BakeFace) -> f32 {
        let [a, b, c] = self.sampler.bvh.get_triangle(face.triangle);
        0.5 * (b - a).cross(c - a).length()
    }

    pub(super) fn create_face_sampler(&self, face: &BakeFace) -> FaceSampler<'_, 'a> {
        let run = &self.runs[face.run_index];
        let corners @ [a, b, c] = self.sampler.bvh.get_triangle(face.triangle);
        let front_normal = (b - a).cross(c - a).normalize_or_zero();
        let side_count =
            if front_normal == Vec3::ZERO { 0 } else { 1 + usize::from(self.get_material(face).double_sided) };
        let sides = [(front_normal, false), (-front_normal, true)].into_iter().take(side_count);
        let sides = sides.filter_map(|(normal, is_back)| {
            let (support, _) =
                self.sampler.supports.describe_triangle(run.material_index, face.triangle, corners, normal);
            let point = SurfacePoint { position: a, normal, concavity: 0.0, support };
            self.sampler.can_hold_snow(normal, support).then_some((point, is_back))
        });
        FaceSampler {
            field: self,
            has_thin_snow: run.has_thin_snow,
            corners: Mat3::from_cols(a, b, c),
            sides: sides.collect(),
        }
    }

    /// Returns the triangles with snow or, with `keeps_whole_runs`, all triangles of the runs that have any.
    pub(super) fn collect_faces(&self, keeps_whole_runs: bool) -> Vec<BakeFace> {
        let collect_run_faces = |(run_index, run): (usize, &BakeRun)| {
            check_interrupt();
            let faces = run.triangles.clone().into_par_iter().map(|triangle| BakeFace {
                run_index,
                triangle,
                card_coverage: None,
            });
            if !keeps_whole_runs {
                faces.filter_map(|face| self.probe_face(face)).collect()
            } else if faces.clone().any(|face| self.probe_face(face).is_some()) {
                faces.collect()
            } else {
                Vec::new()
            }
        };
        self.runs.par_iter().enumerate().flat_map_iter(collect_run_faces).collect()
    }

    /// Returns `face` with its `card_coverage`, if it has snow.
    fn probe_face(&self, face: BakeFace) -> Option<BakeFace> {
        let sampler = self.create_face_sampler(&face);
        let is_cut_out = sampler.sides.first()?.0.support.is_cut_out;
        let Mat3 { x_axis: a, y_axis: b, z_axis: c } = sampler.corners;
        let spacing = self.sites.find_spacing((a + b + c) / 3.0);
        let (length, step) = (a.distance(b).max(b.distance(c)).max(c.distance(a)), PROBE_DISTANCE * spacing);
        let count = ((self.compute_area(&face) / step.powi(2) + length / step) as usize)
            .clamp(MIN_PROBE_COUNT, MAX_PROBE_COUNT);
        let mut coverages = (0..count).map(|index| {
            let point = (R2_INCREMENTS * index as f32 + 1.0 / 3.0).fract();
            let point = if point.element_sum() > 1.0 { 1.0 - point } else { point };
            sampler.sample_coverage(point.extend(1.0 - point.element_sum()))
        });
        if is_cut_out && length < MAX_CARD_LENGTH * spacing {
            let mean_coverage = coverages.sum::<f32>() / count as f32;
            (mean_coverage > MIN_COVERAGE).then_some(BakeFace { card_coverage: Some(mean_coverage), ..face })
        } else {
            coverages.any(|coverage| coverage > MIN_COVERAGE).then_some(face)
        }
    }
}

impl FaceSampler<'_, '_> {
    /// Returns the fraction of the support that snow hides. Both sides share a texel, so it is that of the snowier one.
    pub fn sample_coverage(&self, weights: Vec3) -> f32 {
        let BakeField { sampler, sites, .. } = self.field;
        let position = self.corners * weights;
        let sample_side = |&(side, is_back): &(SurfacePoint, bool)| {
            if !self.has_thin_snow {
                return thickness_to_coverage(
                    self.sample_side_depth(position, side.normal) / sampler.snow.min_solid_thickness,
                );
            }
            let sample = sampler.sample(&SurfacePoint { position, ..side }, sites);
            let [start, end] =
                [INTERIOR_HEIGHTS.start, INTERIOR_HEIGHTS.end].map(|height| Vec3::Y * height * sample.spacing);
            let is_interior = is_back
                && sample.coverage > 0.0
                && sample.is_buried
                && sampler.bvh.view().is_occluded(position + start, end - start);
            if is_interior { 0.0 } else { sample.coverage }
        };
        self.sides.iter().map(sample_side).fold(0.0, f32::max)
    }

    /// Returns the coverage, and the vertical depth in metres.
    pub fn sample_coverage_and_depth(&self, weights: Vec3) -> Vec2 {
        let coverage = self.sample_coverage(weights);
        let covered_sides = self.sides.iter().filter(|_| coverage > 0.0);
        let depths = covered_sides.map(|(side, _)| self.sample_side_depth(self.corners * weights, side.normal));
        Vec2::new(coverage, depths.fold(0.0, f32::max))
    }

    fn sample_side_depth(&self, position: Vec3, normal: Vec3) -> f32 {
        if normal.y > MIN_SUPPORT_NORMAL_Y { self.field.sites.interpolate_depth(position, normal) } else { 0.0 }
    }
}
