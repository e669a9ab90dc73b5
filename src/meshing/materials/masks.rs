//! The masks of the dusting: images whose alpha ranks the texels by the order in which snow covers them.
//!
//! The ranks are uniformly distributed, so the alpha test of [`Appearance::speckled`](crate::scene::Appearance) shows
//! the fraction of the texels that a vertex's coverage asks for. The constants are tuned by eye.

use std::sync::{Arc, LazyLock};

use glam::{UVec2, Vec2};
use image::{GrayAlphaImage, GrayImage, ImageBuffer, Luma, LumaA, imageops};
use rayon::prelude::*;

use super::noise_tile::{NoiseTile, Octave, TILE_SIZE};
use super::textures::encode_texture;
use crate::math::sample_noise;
use crate::scene::rank_to_speckle_alpha;
use crate::simulation::surface_samples::SupportMaps;

const SPECKLE_SEED: u64 = 2;
/// Flakes, clumps of flakes and patches. The sum has a standard deviation of 1.
const SPECKLE_OCTAVES: [Octave; 4] = [(0, 0.69), (1, 0.55), (4, 0.38), (14, 0.28)];
static SPECKLE_NOISE: LazyLock<NoiseTile> = LazyLock::new(|| NoiseTile::from_octaves(SPECKLE_SEED, &SPECKLE_OCTAVES));

/// The number of distinct ranks. Fewer than 8 bits can hold make a smaller PNG.
const RANK_COUNT: usize = 32;
/// The quantiles of the priorities are estimated from about this many texels.
const QUANTILE_SAMPLE_COUNT: usize = 1 << 14;
/// The limits on the longer side of a support's mask, in texels.
const MIN_MASK_SIZE: u32 = 128;
const MAX_MASK_SIZE: u32 = 1024;
/// The limit for a mask of a cut-out alone. Leaf cards are small.
const MAX_CUT_OUT_MASK_SIZE: u32 = 512;
/// The priority of a texel, in standard deviations of the noise, per unit of its uphill tilt's sine.
const LEDGE_PRIORITY: f32 = 7.0;
/// The same for a tilt in any direction on a level face, which marks a groove.
const GROOVE_PRIORITY: f32 = 3.0;
/// The same per unit of occlusion.
const OCCLUSION_PRIORITY: f32 = 4.0;
/// The same per unit of the fraction of holes nearby. Snow covers the middle of a leaf first, and ends in a ragged margin.
const MARGIN_PRIORITY: f32 = -3.5;
/// That fraction is blurred on a grid with cells of this many texels, with this standard deviation in cells.
const MARGIN_CELL_SIZE: u32 = 4;
const MARGIN_DEVIATION: f32 = 3.0;
/// The same for smooth noise on a cut-out, which moves the snow off centre, and its feature size in cells.
const PATCH_PRIORITY: f32 = 2.4;
const PATCH_SIZE: f32 = 14.0;
/// The factor on the speckle of a cut-out. The full speckle would perforate the patch on a leaf.
const CUT_OUT_SPECKLE_FACTOR: f32 = 0.55;

/// Generates the tiling mask for a support without maps, and its normal map. Texels that are covered first are highest,
/// so each speckle is a mound.
#[cfg(test)]
pub(super) fn generate_speckle_pngs() -> [Arc<[u8]>; 2] {
    /// The height of the speckles per standard deviation of their noise, in texels.
    const HEIGHT: f32 = 1.0;
    /// The normal map has this many times fewer texels along each side, which makes a smaller PNG.
    const NORMAL_STRIDE: usize = 2;
    let priorities: Vec<_> = SPECKLE_NOISE.0.iter().copied().map(Some).collect();
    [
        encode_texture(&rank_texels(UVec2::splat(TILE_SIZE as u32), &priorities)),
        super::textures::generate_normal_png(&SPECKLE_NOISE, HEIGHT, NORMAL_STRIDE),
    ]
}

/// Bakes the mask for a support with `maps`, on faces where `uphill` is the image direction that rises.
/// `tile_count` is the side of the image on the support, in tiles of the speckle.
pub(super) fn bake_support_png(maps: &SupportMaps<'_>, uphill: Option<Vec2>, tile_count: f32) -> Arc<[u8]> {
    let source_size = maps.primary.pixels().map_or(UVec2::ONE, |image| image.dimensions().into());
    let max_size = if maps.has_relief() { MAX_MASK_SIZE } else { MAX_CUT_OUT_MASK_SIZE };
    // Whole factors keep the mask's texels aligned with those of a cut-out.
    let longer_side = source_size.max_element();
    let size = (source_size * (MIN_MASK_SIZE / longer_side).max(1) / longer_side.div_ceil(max_size)).max(UVec2::ONE);
    // A whole number of noise tiles has no seam. With more than one texel of noise per texel, it would be white noise.
    let noise_size = (if tile_count > 0.5 { tile_count.round() } else { tile_count } * TILE_SIZE as f32)
        .min(longer_side.min(max_size).max(TILE_SIZE as u32) as f32);
    let is_hole: Vec<bool> = (0..size.element_product())
        .into_par_iter()
        .map(|index| maps.has_hole_in_texel(UVec2::new(index % size.x, index / size.x), size))
        .collect();
    let patch_priorities = is_hole.contains(&true).then(|| compute_patch_priorities(size, &is_hole));
    let compute_priority = |index: u32| {
        if is_hole[index as usize] {
            return None;
        }
        let texel = UVec2::new(index % size.x, index / size.x);
        let uv = (texel.as_vec2() + 0.5) / size.as_vec2();
        let (tilt, noise_texel) = (maps.sample_tilt(uv), (uv * noise_size).as_usizevec2());
        let relief_priority =
            uphill.map_or(GROOVE_PRIORITY * tilt.length(), |uphill| LEDGE_PRIORITY * tilt.dot(uphill));
        let (speckle, cell) = (SPECKLE_NOISE.get_texel(noise_texel.x, noise_texel.y), texel / MARGIN_CELL_SIZE);
        let noise_priority = patch_priorities
            .as_ref()
            .map_or(speckle, |image| CUT_OUT_SPECKLE_FACTOR * speckle + image[(cell.x, cell.y)][0]);
        Some(noise_priority + relief_priority + OCCLUSION_PRIORITY * maps.sample_occlusion(uv))
    };
    let priorities: Vec<_> = (0..size.element_product()).into_par_iter().map(compute_priority).collect();
    encode_texture(&rank_texels(size, &priorities))
}

/// Returns the smooth part of a cut-out's priority in each cell of `MARGIN_CELL_SIZE` texels. `is_hole` is row-major.
fn compute_patch_priorities(size: UVec2, is_hole: &[bool]) -> ImageBuffer<Luma<f32>, Vec<f32>> {
    let cells = GrayImage::from_fn(size.x.div_ceil(MARGIN_CELL_SIZE), size.y.div_ceil(MARGIN_CELL_SIZE), |x, y| {
        Luma([u8::MAX * u8::from(is_hole[(MARGIN_CELL_SIZE * (y * size.x + x)) as usize])])
    });
    let hole_fractions = imageops::fast_blur(&cells, MARGIN_DEVIATION);
    ImageBuffer::from_fn(cells.width(), cells.height(), |x, y| {
        let noise = sample_noise(SPECKLE_SEED, UVec2::new(x, y).as_vec2().extend(0.0) / PATCH_SIZE);
        Luma([MARGIN_PRIORITY * f32::from(hole_fractions[(x, y)][0]) / 255.0 + PATCH_PRIORITY * noise])
    })
}

/// Converts row-major `priorities` to a white image of ranks. A texel without a priority is never covered.
fn rank_texels(size: UVec2, priorities: &[Option<f32>]) -> GrayAlphaImage {
    // An odd stride does not alias with the rows.
    let stride = (priorities.len() / QUANTILE_SAMPLE_COUNT) | 1;
    let mut samples: Vec<f32> = priorities.iter().flatten().copied().step_by(stride).collect();
    samples.sort_unstable_by(|a, b| b.total_cmp(a));
    let thresholds: [f32; RANK_COUNT] = std::array::from_fn(|rank| {
        samples.get((rank + 1) * samples.len() / RANK_COUNT).copied().unwrap_or(f32::NEG_INFINITY)
    });
    let alphas: [u8; RANK_COUNT] = std::array::from_fn(|rank| {
        (255.0 * rank_to_speckle_alpha((rank as f32 + 0.5) / RANK_COUNT as f32)).round() as u8
    });
    GrayAlphaImage::from_fn(size.x, size.y, |x, y| {
        // Counting vectorises, so it is faster than a binary search.
        let count_higher =
            |priority: f32| thresholds.iter().map(|&threshold| u32::from(threshold > priority)).sum::<u32>();
        let alpha = priorities[(y * size.x + x) as usize].map_or(0, |priority| alphas[count_higher(priority) as usize]);
        LumaA([u8::MAX, alpha])
    })
}
