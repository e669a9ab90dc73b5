//! The upper envelope of a scene's sheets, as a height function and as a set of crease edges.

use std::ops::ControlFlow;

use glam::{Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;

use crate::bvh::{AlphaCutouts, Bvh, BvhView};
use crate::math::{Bounds, from_xz};

/// The margin of a vertical ray above and below all sheets, in metres.
const RAY_MARGIN: f32 = 1.0;

pub struct SheetSupport {
    bvh: Bvh,
    /// The index of the first triangle of each sheet.
    first_triangles: Vec<u32>,
    /// Whether each triangle is on the envelope at its centroid.
    is_exposed: Vec<bool>,
}

impl SheetSupport {
    /// `sheets` holds the triangles of each sheet, in local coordinates.
    pub fn new(sheets: &[Vec<[Vec3; 3]>]) -> Self {
        let first_triangles =
            sheets.iter().scan(0, |count, sheet| Some(std::mem::replace(count, *count + sheet.len() as u32))).collect();
        let triangles = sheets.concat();
        let centroids: Vec<Vec2> = triangles.iter().map(|&[a, b, c]| (a + b + c).xz() / 3.0).collect();
        let mut support =
            Self { bvh: Bvh::new(triangles, AlphaCutouts::default()), first_triangles, is_exposed: Vec::new() };
        let is_exposed =
            |(index, &xz): (usize, &Vec2)| support.cast_ray(xz).is_some_and(|(_, triangle)| triangle == index as u32);
        support.is_exposed = centroids.par_iter().enumerate().map(is_exposed).collect();
        support
    }

    /// Returns the height and the triangle of the highest sheet at `xz`.
    fn cast_ray(&self, xz: Vec2) -> Option<(f32, u32)> {
        cast_vertical_ray(&self.bvh.view(), xz)
    }

    /// Returns the index of the highest sheet at `point`, if `point` lies on it within `tolerance`.
    pub(super) fn find_sheet(&self, point: Vec3, tolerance: f32) -> Option<u32> {
        let (_, triangle) = self.cast_ray(point.xz()).filter(|(height, _)| (height - point.y).abs() <= tolerance)?;
        Some(self.first_triangles.partition_point(|&first_triangle| first_triangle <= triangle) as u32 - 1)
    }

    /// Returns the height at `xz`, or else `default_height`, and its central difference over `radius`.
    pub(super) fn sample_surface(&self, xz: Vec2, default_height: f32, radius: f32) -> (f32, Vec2) {
        let view =
            self.bvh.view_region(Bounds::from_points([from_xz(xz, 0.0)]).expand(Vec3::new(radius, f32::MAX, radius)));
        let sample_height = |xz: Vec2| cast_vertical_ray(&view, xz).map(|(height, _)| height);
        let height = sample_height(xz).unwrap_or(default_height);
        let compute_derivative = |axis: Vec2| match [-radius, radius].map(|offset| sample_height(xz + axis * offset)) {
            [Some(before), Some(after)] => (after - before) / (2.0 * radius),
            [before, after] => (after.unwrap_or(height) - before.unwrap_or(height)) / radius,
        };
        (height, Vec2::AXES.map(compute_derivative).into())
    }

    /// Returns the edges of the exposed triangles that may be within `margin` of `footprint`, each once and in a
    /// canonical direction.
    pub(super) fn collect_edges(&self, footprint: [Vec2; 3], margin: f32) -> Vec<[Vec2; 2]> {
        let region =
            Bounds::from_points(footprint.map(|xz| from_xz(xz, 0.0))).expand(Vec3::new(margin, f32::MAX, margin));
        // Smoothing a boundary can invert a thin triangle.
        let orientation = (footprint[1] - footprint[0]).perp_dot(footprint[2] - footprint[0]).signum();
        // Each side is a point and an inward normal, which is zero for a degenerate side.
        let sides = [0, 1, 2].map(|side| {
            (footprint[side], (footprint[(side + 1) % 3] - footprint[side]).perp().normalize_or_zero() * orientation)
        });
        let is_outside = |[a, b]: &[Vec2; 2]| {
            sides.iter().any(|&(point, normal)| (a - point).dot(normal).max((b - point).dot(normal)) < -margin)
        };
        let mut edges = Vec::new();
        let _ = self.bvh.view().for_each_triangle(region, |triangle, corners| {
            if self.is_exposed[triangle as usize] {
                let [a, b, c] = corners.map(|corner| corner.xz());
                let near_edges = [[a, b], [b, c], [c, a]].into_iter().filter(|edge| !is_outside(edge));
                edges.extend(near_edges.map(|[a, b]| if to_sort_key(a) < to_sort_key(b) { [a, b] } else { [b, a] }));
            }
            ControlFlow::<()>::Continue(())
        });
        edges.sort_unstable_by_key(|&[a, b]| (to_sort_key(a), to_sort_key(b)));
        edges.dedup();
        edges
    }
}

fn cast_vertical_ray(view: &BvhView<'_>, xz: Vec2) -> Option<(f32, u32)> {
    let bounds = view.bvh().bounds().expand(Vec3::splat(RAY_MARGIN));
    let hit = view.find_first_hit(from_xz(xz, bounds.max.y), Vec3::NEG_Y * bounds.size().y)?;
    Some((view.bvh().compute_hit_point(&hit).y, hit.triangle))
}

fn to_sort_key(xz: Vec2) -> u64 {
    u64::from(xz.x.to_bits()) << 32 | u64::from(xz.y.to_bits())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edges_near_a_footprint_do_not_depend_on_its_winding() {
        let [a, b, c, d] = [(0.0, 0.0), (10.0, 0.0), (10.0, 10.0), (0.0, 10.0)].map(|(x, z)| Vec3::new(x, 0.0, z));
        let support = SheetSupport::new(&[vec![[a, b, c], [a, c, d]]]);
        let [p, q, r] = [Vec2::new(4.0, 2.0), Vec2::new(6.0, 2.0), Vec2::new(4.0, 8.0)];
        let edges = support.collect_edges([p, q, r], 0.01);
        assert!(edges.contains(&[a.xz(), c.xz()]) && !edges.contains(&[a.xz(), b.xz()]));
        assert_eq!(support.collect_edges([p, r, q], 0.01), edges);
    }
}
