//! A connected piece of dusting, and its simplification. The constants are tuned by eye.

use glam::Vec3;
use meshopt::SimplifyOptions;

use super::sample_mesh::{SampleMesh, SampleVertex};
use crate::math::Bounds;
use crate::simulation::surface_samples::MaskKey;

/// A patch that hides less than this many squared spacings is not drawn.
pub(super) const MIN_PATCH_VISIBILITY: f32 = 0.3;
/// The maximum distance of a simplified patch from its support at a coarseness of 1, in spacings.
const TOLERANCE_PER_SPACING: f32 = 0.04;
/// The upper limit of that distance, in units of `min_solid_thickness`.
const MAX_TOLERANCE_PER_THICKNESS: f32 = 0.25;
/// The factor on that distance for a cut-out. Snow that stands off needles looks thick, and not detached.
const CUT_OUT_TOLERANCE_FACTOR: f32 = 2.0;
/// The maximum change of coverage by simplification, times the width in spacings of the area that changes.
const COVERAGE_TOLERANCE: f32 = 0.3;
/// The maximum displacement of a mask on its support, as a multiple of the tolerance, over a width of one spacing.
const MASK_TOLERANCE_FACTOR: f32 = 2.0;
/// A patch whose normals all agree within this cosine (1°) is planar, so simplification does not move it.
const MIN_PLANAR_COSINE: f32 = 0.9998;
/// A patch with at most this many triangles is not worth the fixed cost of a call to the simplifier.
const MAX_MINIMAL_TRIANGLE_COUNT: usize = 3;

#[derive(Clone)]
pub(super) struct Patch {
    pub mesh: SampleMesh,
    pub partition_id: u32,
    /// The number of times that it is drawn.
    pub copy_count: usize,
    /// The area that its snow hides, in squared spacings. It estimates how much of the image the patch fills.
    pub visibility: f32,
    /// The estimated distance by which simplification has moved it into its support, in metres.
    pub error: f32,
    /// Whether simplification at a coarseness of 1 is unlikely to remove any triangle.
    pub is_minimal: bool,
    min_spacing: f32,
}

impl Patch {
    pub fn new(mesh: SampleMesh, partition_id: u32, copy_count: usize) -> Self {
        let compute_visibility = |&triangle: &[u32; 3]| {
            let samples = triangle.map(|vertex| mesh.vertices[vertex as usize].sample);
            let exposed_samples = samples.iter().filter(|sample| !sample.is_buried);
            let weight: f32 = exposed_samples.map(|sample| sample.coverage / sample.spacing.powi(2)).sum();
            mesh.compute_area(triangle) * weight / 3.0
        };
        let visibility = mesh.triangles.iter().map(compute_visibility).sum();
        let min_spacing = mesh.vertices.iter().map(|vertex| vertex.sample.spacing).fold(f32::INFINITY, f32::min);
        let is_minimal = mesh.triangles.len() <= MAX_MINIMAL_TRIANGLE_COUNT;
        Self { mesh, partition_id, copy_count, visibility, error: 0.0, is_minimal, min_spacing }
    }

    pub fn get_mask(&self) -> Option<MaskKey> {
        self.mesh.vertices.first()?.point.support.mask
    }

    pub fn count_drawn_triangles(&self) -> usize {
        self.mesh.triangles.len() * self.copy_count
    }

    /// Returns the area of the patch in m², and its area in the image coordinates of its mask.
    pub fn measure_areas(&self) -> [f32; 2] {
        self.mesh.triangles.iter().fold([0.0; 2], |[area, uv_area], &triangle| {
            let [a, b, c] = triangle.map(|vertex| self.mesh.vertices[vertex as usize].uv);
            [area + self.mesh.compute_area(triangle), uv_area + 0.5 * (b - a).perp_dot(c - a).abs()]
        })
    }

    /// Collapses edges within `coarseness` times the tolerance, or until `min_triangle_count` triangles are left.
    pub fn simplify(&self, min_solid_thickness: f32, coarseness: f32, min_triangle_count: usize) -> Self {
        let SampleMesh { vertices, triangles } = &self.mesh;
        let factor = if vertices[0].point.support.is_cut_out { CUT_OUT_TOLERANCE_FACTOR } else { 1.0 };
        let tolerance =
            factor * (TOLERANCE_PER_SPACING * self.min_spacing).min(MAX_TOLERANCE_PER_THICKNESS * min_solid_thickness);
        // meshoptimizer multiplies an attribute's error by its weight and by the width of the affected area.
        let [area, uv_area] = self.measure_areas();
        let metres_per_uv = if uv_area > 0.0 { (area / uv_area).sqrt() } else { 0.0 };
        let uv_weight = metres_per_uv / (MASK_TOLERANCE_FACTOR * self.min_spacing);
        let weights = [tolerance / (COVERAGE_TOLERANCE * self.min_spacing), uv_weight, uv_weight];
        let centre = Vec3::from(Bounds::from_points(vertices.iter().map(|vertex| vertex.point.position)).centre());
        let positions: Vec<[f32; 3]> = vertices.iter().map(|vertex| (vertex.point.position - centre).into()).collect();
        let get_attributes = |vertex: &SampleVertex| {
            let uv = vertex.uv - vertices[0].uv;
            [vertex.sample.coverage, uv.x, uv.y]
        };
        let attributes: Vec<f32> = vertices.iter().flat_map(get_attributes).collect();
        let mut error = 0.0;
        let indices = meshopt::simplify_with_attributes_and_locks_decoder(
            triangles.as_flattened(),
            &positions,
            &attributes,
            &weights,
            size_of_val(&weights),
            &vec![false; vertices.len()],
            3 * min_triangle_count.clamp(1, triangles.len()),
            coarseness * tolerance,
            SimplifyOptions::ErrorAbsolute,
            Some(&mut error),
        );
        let is_planar =
            vertices.iter().all(|vertex| vertex.point.normal.dot(vertices[0].point.normal) > MIN_PLANAR_COSINE);
        // The errors of successive passes are independent, so they add in quadrature.
        let mesh = self.mesh.extract_submesh(indices.as_chunks::<3>().0.to_vec());
        let is_minimal = mesh.triangles.len() == triangles.len() || mesh.triangles.len() <= MAX_MINIMAL_TRIANGLE_COUNT;
        Self { mesh, error: if is_planar { 0.0 } else { self.error.hypot(error) }, is_minimal, ..*self }
    }
}
