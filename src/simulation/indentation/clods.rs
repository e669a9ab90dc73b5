//! A height field of scattered lumps of broken snow.

use glam::{IVec2, Vec2};
use rand::RngExt;

use crate::math::{create_point_rng, from_xz, lerp, smoothstep};

/// The radii of the clods in cells. Most are small.
const RADII: [f32; 2] = [0.35, 0.85];
/// The heights of the clods, in radii.
const HEIGHTS: [f32; 2] = [0.4, 0.75];
/// The largest ratio of a clod's length to its width.
const MAX_ELONGATION: f32 = 1.6;
/// The radii, in sample spacings, over which a clod fades in. A smaller one would be a spike.
const RESOLVED_RADII: [f32; 2] = [0.8, 1.7];
/// A clod fades in over this range of probability, so that none is cut off.
const FADE_PROBABILITY: f32 = 0.15;

/// Returns the height at `xz` of the clods on a jittered grid, each of whose cells has one with `probability`.
/// `spacing` is that of the samples.
pub(super) fn sample_clods(seed: u64, xz: Vec2, spacing: f32, cell_size: f32, probability: f32) -> f32 {
    if probability <= 0.0 || RADII[1] * cell_size <= RESOLVED_RADII[0] * spacing {
        return 0.0;
    }
    let position = xz / cell_size;
    let compute_cell_height = |index: i32| {
        let cell = position.floor() + IVec2::new(index % 3 - 1, index / 3 - 1).as_vec2();
        let mut rng = create_point_rng(seed, from_xz(cell, cell_size));
        let offset = position - cell - Vec2::from_array(rng.random());
        let radius = lerp(RADII[0], RADII[1], rng.random::<f32>().powi(2));
        if offset.length_squared() >= radius * radius {
            return 0.0;
        }
        let [threshold, height, elongation]: [f32; 3] = rng.random();
        let axis = (Vec2::from_array(rng.random()) - 0.5).normalize_or(Vec2::X);
        let local = axis.rotate(offset) * Vec2::new(1.0, lerp(1.0, MAX_ELONGATION, elongation)) / radius;
        // A blunt top and steep sides, as on a broken block.
        let profile = (1.0 - local.length_squared().powi(2)).max(0.0);
        smoothstep(RESOLVED_RADII[0], RESOLVED_RADII[1], radius * cell_size / spacing)
            * smoothstep(0.0, FADE_PROBABILITY, probability - threshold)
            * lerp(HEIGHTS[0], HEIGHTS[1], height)
            * radius
            * profile
    };
    (0..9).map(compute_cell_height).fold(0.0, f32::max) * cell_size
}
