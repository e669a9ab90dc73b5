//! Assigns the texels of a page to triangles, and pads the charts.

use std::collections::VecDeque;
use std::ops::Range;

use glam::{UVec2, Vec2, Vec3};

const NO_TRIANGLE: u32 = u32::MAX;
/// A texel centre is strictly inside a triangle above this barycentric weight, which exceeds their rounding error.
const MIN_INTERIOR_WEIGHT: f32 = 1e-4;

pub(super) struct Raster {
    size: UVec2,
    /// The index of the triangle of each texel, in rows from the top.
    owners: Vec<u32>,
    /// The fraction of the covered texel centres that lie in more than one triangle.
    pub overlap_fraction: f32,
}

/// Returns the barycentric weights of `point`. They are not finite if the triangle has no area.
pub(super) fn compute_weights([a, b, c]: [Vec2; 3], point: Vec2) -> Vec3 {
    let weights = Vec2::new((point - a).perp_dot(c - a), (b - a).perp_dot(point - a)) / (b - a).perp_dot(c - a);
    Vec3::new(1.0 - weights.element_sum(), weights.x, weights.y)
}

/// Returns the barycentric weights of the point of a triangle that is nearest to `point`.
pub(super) fn compute_nearest_weights(corners: [Vec2; 3], point: Vec2) -> Vec3 {
    let weights = compute_weights(corners, point);
    if weights.cmpge(Vec3::ZERO).all() && weights.is_finite() {
        return weights;
    }
    let project_on_edge = |(start, end): (usize, usize)| {
        let (edge, offset) = (corners[end] - corners[start], point - corners[start]);
        let t = (offset.dot(edge) / edge.length_squared().max(f32::MIN_POSITIVE)).clamp(0.0, 1.0);
        (offset.distance_squared(edge * t), Vec3::AXES[start].lerp(Vec3::AXES[end], t))
    };
    let projections = [(0, 1), (1, 2), (2, 0)].map(project_on_edge);
    projections.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map_or(Vec3::X, |(_, weights)| weights)
}

impl Raster {
    /// Rasterises `triangles` of texture coordinates conservatively, so that one thinner than a texel also gets texels.
    pub fn new(size: UVec2, triangles: impl Iterator<Item = [Vec2; 3]>) -> Self {
        let mut owners = vec![NO_TRIANGLE; size.element_product() as usize];
        let mut hit_counts = vec![0_u8; owners.len()];
        for (triangle, uvs) in triangles.enumerate() {
            let corners @ [a, b, c] = uvs.map(|uv| uv * size.as_vec2());
            if !(b - a).perp_dot(c - a).is_normal() {
                continue;
            }
            for y in to_texel_range(a.min(b).min(c).y, a.max(b).max(c).y, size.y) {
                for x in find_row_span(corners, y, size.x) {
                    let texel = (y * size.x + x) as usize;
                    let is_inside =
                        compute_weights(corners, UVec2::new(x, y).as_vec2() + 0.5).min_element() > MIN_INTERIOR_WEIGHT;
                    hit_counts[texel] = hit_counts[texel].saturating_add(is_inside.into());
                    if is_inside || owners[texel] == NO_TRIANGLE {
                        owners[texel] = triangle as u32;
                    }
                }
            }
        }
        let [covered_count, overlap_count] = [0, 1].map(|min| hit_counts.iter().filter(|&&count| count > min).count());
        Self { size, owners, overlap_fraction: overlap_count as f32 / covered_count.max(1) as f32 }
    }

    pub fn get_triangle(&self, texel: usize) -> Option<usize> {
        Some(self.owners[texel]).filter(|&owner| owner != NO_TRIANGLE).map(|owner| owner as usize)
    }

    /// Gives each texel without a triangle the value of the nearest one with a triangle, so that neither filtering nor
    /// a mipmap shows a seam.
    pub fn pad<T: Copy>(&self, values: &mut [T]) {
        let (width, texel_count) = (self.size.x as usize, values.len());
        let mut is_filled: Vec<bool> = self.owners.iter().map(|&owner| owner != NO_TRIANGLE).collect();
        let mut queue: VecDeque<u32> = (0..texel_count as u32).filter(|&texel| is_filled[texel as usize]).collect();
        while let Some(texel) = queue.pop_front().map(|texel| texel as usize) {
            let neighbours = [
                (texel % width > 0).then(|| texel - 1),
                (texel % width + 1 < width).then_some(texel + 1),
                texel.checked_sub(width),
                (texel + width < texel_count).then_some(texel + width),
            ];
            for neighbour in neighbours.into_iter().flatten() {
                if !std::mem::replace(&mut is_filled[neighbour], true) {
                    values[neighbour] = values[texel];
                    queue.push_back(neighbour as u32);
                }
            }
        }
    }
}

fn to_texel_range(min: f32, max: f32, texel_count: u32) -> Range<u32> {
    min as u32..(max.ceil() as u32).min(texel_count)
}

/// Returns the columns in which a triangle overlaps `row`. `corners` are in texels.
fn find_row_span([a, b, c]: [Vec2; 3], row: u32, width: u32) -> Range<u32> {
    let (mut min, mut max, top) = (f32::INFINITY, f32::NEG_INFINITY, row as f32);
    for (start, end) in [(a, b), (b, c), (c, a)] {
        if start.y != end.y && start.y.max(end.y) >= top && start.y.min(end.y) <= top + 1.0 {
            for y in [top, top + 1.0] {
                let x = start.lerp(end, ((y - start.y) / (end.y - start.y)).clamp(0.0, 1.0)).x;
                (min, max) = (min.min(x), max.max(x));
            }
        }
    }
    to_texel_range(min, max, width)
}
