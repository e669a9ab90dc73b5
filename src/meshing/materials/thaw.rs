//! The materials of a thaw: old snow, and the wet ground around it. The constants are tuned by eye.

use std::sync::{Arc, LazyLock};

use glam::Vec3;
use image::{Rgb, RgbImage};

use super::noise_tile::{NoiseTile, Octave, TILE_SIZE};
use super::textures::{encode_texture, generate_grain_png};
use crate::math::smoothstep;
use crate::scene::{Appearance, WET_MATERIAL};

/// The heights of coarse, refrozen grains and of the hollows that melting leaves, in texels.
const GRAIN: &[Octave] = &[(0, 0.12), (1, 0.22), (4, 0.25), (14, 0.5)];
/// The noise of the dirt that melting leaves on the surface: single specks, and the areas in which they gather.
const SPECK_OCTAVES: &[Octave] = &[(0, 0.45), (1, 0.75), (12, 0.45)];
const STAIN_OCTAVES: &[Octave] = &[(1, 0.5), (4, 0.8), (12, 0.3)];
/// The values of that noise over which a speck appears.
const SPECK_THRESHOLDS: [f32; 2] = [2.4, 3.4];
/// The sRGB factors on the colour in a speck and in a stain.
const SPECK_COLOUR: Vec3 = Vec3::new(0.42, 0.37, 0.3);
const STAIN_COLOUR: Vec3 = Vec3::new(0.96, 0.95, 0.93);
const ROUGHNESS: f32 = 0.6;

/// Returns the material `fresh` after a thaw, which leaves it coarse, dull and a little dirty.
pub fn create_thawed_material(fresh: Appearance) -> Appearance {
    static TEXTURES: LazyLock<[Arc<[u8]>; 2]> = LazyLock::new(|| [generate_dirt_png(), generate_grain_png(GRAIN)]);
    if fresh.normal_png.is_none() {
        return fresh;
    }
    let [colour_png, normal_png] = TEXTURES.clone().map(Some);
    Appearance { colour_png, normal_png, roughness: fresh.roughness.min(ROUGHNESS), sheen: 0.0, glints: None, ..fresh }
}

fn generate_dirt_png() -> Arc<[u8]> {
    let (specks, stains) = (NoiseTile::from_octaves(6, SPECK_OCTAVES), NoiseTile::from_octaves(7, STAIN_OCTAVES));
    encode_texture(&RgbImage::from_fn(TILE_SIZE as u32, TILE_SIZE as u32, |x, y| {
        let [speck, stain] = [&specks, &stains].map(|noise| noise.get_texel(x as usize, y as usize));
        let colour = Vec3::ONE.lerp(STAIN_COLOUR, smoothstep(-2.0, 2.5, stain));
        let colour = colour.lerp(SPECK_COLOUR, smoothstep(SPECK_THRESHOLDS[0], SPECK_THRESHOLDS[1], speck));
        Rgb((255.0 * colour).round().as_u8vec3().to_array())
    }))
}

/// Creates the material that darkens a support and makes it glossy, as a film of water does.
pub fn create_wet_material() -> Appearance {
    let (name, base_colour) = (WET_MATERIAL.to_owned(), [0.012, 0.011, 0.01, 0.5]);
    Appearance { name, base_colour, roughness: 0.45, blended: true, ..Appearance::default() }
}
