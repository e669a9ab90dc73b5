//! The tiling textures of solid snow. One tile covers about a metre.

use std::f32::consts::TAU;
use std::sync::Arc;

use glam::{Vec2, Vec3};
use image::{GrayImage, ImageBuffer, Luma, PixelWithColorType, Rgb, RgbImage};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::noise_tile::{NoiseTile, Octave, TILE_SIZE};
use crate::io::png::encode_png;
use crate::math::{lerp, smoothstep};

const GRAIN_SEED: u64 = 1;
const FACET_SEED: u64 = 4;
const MOTTLE_SEED: u64 = 5;
/// Normal components are multiples of this many 8-bit steps, which makes a smaller PNG.
const NORMAL_QUANTUM: f32 = 2.0;
/// The side of a crystal facet, in texels, and the cosine of its maximum tilt. Tuned by eye.
const FACET_SIZE: u32 = 2;
const MIN_FACET_COSINE: f32 = 0.4;
/// The value of a facet in the mask. A stronger coat shows the facets that mirror no light as dark specks. Tuned by eye.
const FACET_WEIGHT: u8 = 40;

/// Generates a tangent-space normal map whose heights, in texels, are the sum of `octaves`. Green is up, as in glTF.
pub(super) fn generate_grain_png(octaves: &[Octave]) -> Arc<[u8]> {
    generate_normal_png(&NoiseTile::from_octaves(GRAIN_SEED, octaves), 1.0, 1)
}

/// Generates the normal map of `heights`, which `scale` converts to texels. It has a texel for every `stride` heights.
pub(super) fn generate_normal_png(heights: &NoiseTile, scale: f32, stride: usize) -> Arc<[u8]> {
    let size = (TILE_SIZE / stride) as u32;
    encode_texture(&RgbImage::from_fn(size, size, |x, y| {
        let (x, y) = (x as usize * stride + TILE_SIZE, y as usize * stride + TILE_SIZE);
        let u_difference = heights.get_texel(x + stride, y) - heights.get_texel(x - stride, y);
        let v_difference = heights.get_texel(x, y - stride) - heights.get_texel(x, y + stride);
        // A central difference spans two strides.
        let gradient = scale / (2 * stride) as f32 * Vec2::new(u_difference, v_difference);
        encode_normal((-gradient).extend(1.0).normalize())
    }))
}

/// Generates the mask and the normal map of flat crystal facets that cover `fraction` of a tile, at random tilts.
pub(super) fn generate_facet_pngs(fraction: f32) -> [Arc<[u8]>; 2] {
    let (mut rng, size) = (Pcg32::seed_from_u64(FACET_SEED), TILE_SIZE as u32);
    let cell_count = size / FACET_SIZE;
    let mask = GrayImage::from_fn(cell_count, cell_count, |_, _| {
        Luma([FACET_WEIGHT * u8::from(rng.random::<f32>() < fraction)])
    });
    let normals = RgbImage::from_fn(cell_count, cell_count, |x, y| {
        let cosine = if mask.get_pixel(x, y)[0] == 0 { 1.0 } else { rng.random_range(MIN_FACET_COSINE..1.0) };
        encode_normal((Vec2::from_angle(TAU * rng.random::<f32>()) * (1.0 - cosine * cosine).sqrt()).extend(cosine))
    });
    [
        encode_texture(&GrayImage::from_fn(size, size, |x, y| mask[(x / FACET_SIZE, y / FACET_SIZE)])),
        encode_texture(&RgbImage::from_fn(size, size, |x, y| normals[(x / FACET_SIZE, y / FACET_SIZE)])),
    ]
}

/// Generates a grey colour map that varies as the sum of `octaves` between `min_value` and 1, both in sRGB.
pub(super) fn generate_mottle_png(octaves: &[Octave], min_value: f32) -> Arc<[u8]> {
    let noise = NoiseTile::from_octaves(MOTTLE_SEED, octaves);
    encode_texture(&GrayImage::from_fn(TILE_SIZE as u32, TILE_SIZE as u32, |x, y| {
        let brightness = smoothstep(-1.5, 1.0, noise.get_texel(x as usize, y as usize));
        Luma([(255.0 * lerp(min_value, 1.0, brightness) + 0.5) as u8])
    }))
}

fn encode_normal(normal: Vec3) -> Rgb<u8> {
    // Truncation after adding a half rounds to the nearest level.
    let levels = (normal * (127.5 / NORMAL_QUANTUM) + (128.0 / NORMAL_QUANTUM + 0.5)).as_ivec3();
    Rgb(levels.to_array().map(|level| (level * NORMAL_QUANTUM as i32).min(255) as u8))
}

pub(super) fn encode_texture<P: PixelWithColorType<Subpixel = u8>>(image: &ImageBuffer<P, Vec<u8>>) -> Arc<[u8]> {
    encode_png(image).expect("an 8-bit image with pixels can be encoded in memory").into()
}
