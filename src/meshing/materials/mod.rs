//! The materials of the added meshes.

mod default_textures;
mod masks;
mod noise_tile;
#[cfg(test)]
mod tests;
mod textures;
mod thaw;

use std::sync::{Arc, OnceLock};

use glam::Vec2;

use crate::scene::{Appearance, DUSTING_MATERIAL, Glints, SNOW_MATERIAL};
use crate::settings::Preset;
use crate::simulation::surface_samples::SupportMaps;
use noise_tile::Octave;
pub use thaw::{create_thawed_material, create_wet_material};

pub const GROUND_MATERIAL: &str = "snowlay_ground";
/// The side of a texture tile that shows crystals at their true size, in metres. Tuned by eye.
const NATURAL_TILE_SIZE: f32 = 0.9;
/// The limits on the side of a tile, in default depths, which scale it to a miniature or a landscape. Tuned by eye.
const TILE_SIZE_RANGE: [f32; 2] = [6.0, 16.0];
/// The linear RGBA colour of bare soil. Tuned by eye.
const GROUND_COLOUR: [f32; 4] = [0.16, 0.135, 0.1, 1.0];
/// The roughness of a crystal facet. Tuned so that a few facets in a thousand mirror the sun.
const FACET_ROUGHNESS: f32 = 0.11;
const PRESET_COUNT: usize = 8;

/// The heights of the surfaces, in texels. Tuned by eye.
const FRESH_GRAIN: &[Octave] = &[(0, 0.14), (1, 0.08), (4, 0.14), (13, 0.55)];
const FINE_GRAIN: &[Octave] = &[(0, 0.22), (1, 0.06), (16, 0.3)];
const CLUMPED_GRAIN: &[Octave] = &[(0, 0.1), (1, 0.16), (3, 0.34), (10, 0.95)];
const MELTED_GRAIN: &[Octave] = &[(1, 0.14), (4, 0.6), (11, 1.8)];
const LOOSE_GRAIN: &[Octave] = &[(0, 0.2), (1, 0.2), (6, 0.3)];
/// The shadows between the crystals of fresh snow. A normal map shows nothing under an even sky. Tuned by eye.
const PORES: &[Octave] = &[(0, 0.5), (1, 0.7), (4, 0.5)];
/// The noise that marks where water has soaked the snow. Tuned by eye.
const SOAKED_PATCHES: &[Octave] = &[(1, 0.25), (6, 0.6), (18, 0.75)];

/// The optical properties of a preset. They are tuned by eye.
struct Look {
    base_colour: [f32; 4],
    roughness: f32,
    grain: &'static [Octave],
    /// The fraction of the surface that is crystal facets.
    facet_fraction: f32,
    /// The strength of the scattering by fine crystals at grazing angles.
    sheen: f32,
    /// The noise of the colour, and the sRGB factor on the colour in its troughs.
    mottle: Option<(&'static [Octave], f32)>,
}

fn get_look(preset: Preset) -> Look {
    let (base_colour, roughness, grain, facet_fraction, sheen, mottle) = match preset {
        Preset::Snow => ([0.92, 0.94, 0.97, 1.0], 0.8, FRESH_GRAIN, 0.3, 0.4, Some((PORES, 0.955))),
        Preset::Powder => ([0.94, 0.965, 1.0, 1.0], 1.0, FINE_GRAIN, 0.6, 0.7, None),
        Preset::Wet => ([0.87, 0.885, 0.9, 1.0], 0.42, CLUMPED_GRAIN, 0.0, 0.0, Some((SOAKED_PATCHES, 0.96))),
        Preset::Slush => ([0.64, 0.68, 0.72, 1.0], 0.15, MELTED_GRAIN, 0.0, 0.0, Some((SOAKED_PATCHES, 0.8))),
        Preset::Sand => ([0.64, 0.47, 0.26, 1.0], 0.95, LOOSE_GRAIN, 0.0, 0.0, None),
        Preset::Flour => ([0.9, 0.85, 0.73, 1.0], 1.0, FINE_GRAIN, 0.0, 0.0, None),
        Preset::Ash => ([0.17, 0.165, 0.16, 1.0], 1.0, LOOSE_GRAIN, 0.0, 0.0, None),
        Preset::Rain => ([0.06, 0.14, 0.2, 0.8], 0.03, &[][..], 0.0, 0.0, None),
    };
    Look { base_colour, roughness, grain, facet_fraction, sheen, mottle }
}

/// Returns the side of a texture tile in a scene with `default_depth`. Both are in metres.
pub fn compute_tile_size(default_depth: f32) -> f32 {
    NATURAL_TILE_SIZE.min(TILE_SIZE_RANGE[1] * default_depth).max(TILE_SIZE_RANGE[0] * default_depth)
}

/// Starts generating the textures in the background, so that they are cached before meshing ends.
pub fn prefetch_textures(preset: Preset) {
    rayon::spawn(move || drop(create_solid_material(preset, true)));
}

/// Creates the material of solid snow.
pub fn create_solid_material(preset: Preset, has_textures: bool) -> Appearance {
    let Look { base_colour, roughness, grain, sheen, .. } = get_look(preset);
    let name = SNOW_MATERIAL.to_owned();
    let plain =
        Appearance { name, base_colour, roughness, sheen, blended: base_colour[3] < 1.0, ..Appearance::default() };
    if !has_textures || grain.is_empty() {
        return plain;
    }
    let Textures { mottle, grain, facets } = get_textures(preset).clone();
    let glints = facets.map(|[mask_png, normal_png]| Glints { mask_png, normal_png, roughness: FACET_ROUGHNESS });
    Appearance { colour_png: mottle, normal_png: Some(grain), normal_scale: 1.0, glints, ..plain }
}

/// The PNG files of a preset's solid.
#[derive(Clone)]
struct Textures {
    mottle: Option<Arc<[u8]>>,
    grain: Arc<[u8]>,
    /// The mask and the normal map.
    facets: Option<[Arc<[u8]>; 2]>,
}

fn get_textures(preset: Preset) -> &'static Textures {
    static TEXTURES: [OnceLock<Textures>; PRESET_COUNT] = [const { OnceLock::new() }; _];
    TEXTURES[preset as usize].get_or_init(|| match preset {
        Preset::Snow => Textures {
            mottle: Some(default_textures::PORES.clone()),
            grain: default_textures::GRAIN.clone(),
            facets: Some([default_textures::FACET_MASK.clone(), default_textures::FACET_NORMALS.clone()]),
        },
        _ => generate_textures(&get_look(preset)),
    })
}

fn generate_textures(look: &Look) -> Textures {
    Textures {
        mottle: look.mottle.map(|(octaves, min_value)| textures::generate_mottle_png(octaves, min_value)),
        grain: textures::generate_grain_png(look.grain),
        facets: (look.facet_fraction > 0.0).then(|| textures::generate_facet_pngs(look.facet_fraction)),
    }
}

/// Creates the material of a dusting on a support without maps. It is speckled if it has textures, and blended if not.
pub fn create_dusting_material(preset: Preset, has_textures: bool) -> Appearance {
    Appearance {
        name: DUSTING_MATERIAL.to_owned(),
        blended: !has_textures,
        speckled: has_textures,
        colour_png: has_textures.then(|| default_textures::SPECKLE_MASK.clone()),
        normal_png: has_textures.then(|| default_textures::SPECKLE_NORMALS.clone()),
        glints: None,
        ..create_solid_material(preset, has_textures)
    }
}

/// Creates the material of animated solid snow, which is speckled while it is thin.
pub fn create_fading_material(preset: Preset) -> Appearance {
    Appearance {
        speckled: true,
        colour_png: Some(default_textures::SPECKLE_MASK.clone()),
        ..create_solid_material(preset, true)
    }
}

/// Creates the material of a dusting that has the texture coordinates of its support's `maps`.
///
/// `uphill` is the image direction that rises, and `tile_count` is the side of the image in texture tiles.
pub fn create_masked_material(
    preset: Preset,
    maps: &SupportMaps<'_>,
    uphill: Option<Vec2>,
    tile_count: f32,
) -> Appearance {
    Appearance {
        blended: false,
        speckled: true,
        colour_png: Some(masks::bake_support_png(maps, uphill, tile_count)),
        wrap: maps.primary.wrap,
        ..create_dusting_material(preset, false)
    }
}

/// Creates the material of icicles. Air bubbles make them slightly cloudy.
pub fn create_ice_material() -> Appearance {
    let (name, base_colour) = ("snowlay_ice".to_owned(), [0.88, 0.95, 1.0, 1.0]);
    Appearance { name, base_colour, roughness: 0.12, transmission: 0.65, ..Appearance::default() }
}

/// Creates the material of the ground plane that `--ground` adds.
pub fn create_ground_material() -> Appearance {
    Appearance { name: GROUND_MATERIAL.to_owned(), base_colour: GROUND_COLOUR, roughness: 1.0, ..Appearance::default() }
}
