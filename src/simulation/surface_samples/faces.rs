//! Enumerates the sides of scene triangles that could hold thin snow.

use std::ops::Range;

use glam::{Vec2, Vec3};

use super::sampler::{SurfacePoint, SurfaceSampler};
use super::support::Support;

/// Winding is not relied on, so the lower side counts too if its normal's Y component is above this (15° of overhang).
const MIN_NORMAL_Y: f32 = -0.26;

/// Consecutive placed triangles with one material, on which thin snow is drawn.
#[derive(Clone)]
pub struct FaceRun {
    pub triangles: Range<u32>,
    pub material_index: Option<usize>,
    /// The output mesh for their snow.
    pub partition_id: u32,
}

impl FaceRun {
    /// Splits the run into runs of at most `max_length` triangles.
    pub fn split(&self, max_length: u32) -> impl Iterator<Item = Self> {
        let starts = self.triangles.clone().step_by(max_length as usize);
        starts.map(move |start| Self {
            triangles: start..self.triangles.end.min(start.saturating_add(max_length)),
            ..*self
        })
    }
}

/// One side of a triangle.
#[derive(Clone, Copy)]
pub struct Face {
    /// Anticlockwise around `normal`.
    pub corners: [Vec3; 3],
    /// The image coordinates of the corners in the support's mask, if it has one.
    pub uvs: [Vec2; 3],
    pub normal: Vec3,
    /// In m².
    pub area: f32,
    pub support: Support,
}

impl Face {
    /// Returns the point at which the second and third corners have `weights`.
    pub fn interpolate_point(&self, weights: Vec2) -> SurfacePoint {
        let [a, b, c] = self.corners;
        let position = a + (b - a) * weights.x + (c - a) * weights.y;
        SurfacePoint { position, normal: self.normal, concavity: 0.0, support: self.support }
    }

    pub fn compute_centroid(&self) -> SurfacePoint {
        self.interpolate_point(Vec2::splat(1.0 / 3.0))
    }
}

impl SurfaceSampler<'_> {
    /// Visits the faces of `run` that could hold thin snow and whose normal's Y component is below `max_normal_y`.
    #[inline]
    pub fn for_each_face(&self, run: &FaceRun, max_normal_y: f32, mut visit_face: impl FnMut(&Face)) {
        for triangle in run.triangles.clone() {
            let corners @ [a, b, c] = self.bvh.get_triangle(triangle);
            let (front_normal, double_area) = (b - a).cross(c - a).normalize_and_length();
            // The upper side is first, so that the loop below takes a predictable branch.
            let sides = [(front_normal, [0, 1, 2]), (-front_normal, [0, 2, 1])];
            let upper_side = usize::from(front_normal.y < 0.0);
            for (normal, order) in [sides[upper_side], sides[1 - upper_side]] {
                if double_area == 0.0 || !(MIN_NORMAL_Y..max_normal_y).contains(&normal.y) {
                    continue;
                }
                let (support, uvs) = self.supports.describe_triangle(run.material_index, triangle, corners, normal);
                if self.can_hold_snow(normal, support) {
                    let (corners, uvs) = (order.map(|corner| corners[corner]), order.map(|corner| uvs[corner]));
                    visit_face(&Face { corners, uvs, normal, area: 0.5 * double_area, support });
                }
            }
        }
    }
}
