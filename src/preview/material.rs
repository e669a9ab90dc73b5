//! Converts the materials of the scene and of added meshes to one type for shading.

use std::sync::Arc;

use glam::{FloatExt, Vec3, Vec4};

use super::mipmap::{Mipmap, TextureLookup};
use crate::scene::{Alpha, Appearance, MappedTexture, Material, Texture, speckle_alpha_to_rank};

/// The linear RGBA colour of a surface without a material. It is mid-grey, so that snow contrasts with it.
const DEFAULT_COLOUR: [f32; 4] = [0.36, 0.34, 0.32, 1.0];

/// The minimum albedo in each channel of snow that has glints. It excludes slush, sand, flour and ash.
const MIN_GLINTING_ALBEDO: f32 = 0.8;

/// The range of the ranks within one texel of a dusting's mask, and its growth each time that a filter's area doubles.
/// Tuned by eye.
const MIN_RANK_RANGE: f32 = 0.08;
const RANK_RANGE_PER_OCTAVE: f32 = 0.1;

/// How a surface occludes the surfaces behind it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlendMode {
    /// Completely, except at the alpha cut-outs of the BVH.
    Opaque,
    /// In proportion to its alpha, like glass.
    Blended,
    /// In proportion to its alpha. It lies on another surface, so it uses that one's illumination and casts no shadow.
    Decal,
    /// Completely, but it casts no shadow. It is an inward-facing hull that draws an outline around an object.
    Outline,
}

/// The parameters that determine the shading of a point, besides its colour.
#[derive(Clone, Copy)]
pub struct ShadingParameters {
    pub roughness: f32,
    pub metallic: f32,
    /// The fraction of the ambient light that reaches the point past details that the mesh lacks.
    pub ambient_factor: f32,
}

pub struct ShadingMaterial {
    pub blend_mode: BlendMode,
    /// Whether primary rays pass through back faces.
    pub is_single_sided: bool,
    /// Whether it is the material of solid snow or of dusting.
    pub is_snow: bool,
    pub has_glints: bool,
    /// Whether it is a dusting whose alpha test turns a coverage into speckles.
    pub is_speckled: bool,
    /// Linear RGBA, which multiplies the textures.
    pub base_colour: Vec4,
    pub normal_map: Option<Mipmap>,
    pub normal_scale: f32,
    /// The values without textures.
    pub base_parameters: ShadingParameters,
    colour_map: Option<Mipmap>,
    opacity_map: Option<Mipmap>,
    metallic_roughness_map: Option<Mipmap>,
    occlusion_map: Option<Mipmap>,
    occlusion_strength: f32,
}

impl Default for ShadingMaterial {
    fn default() -> Self {
        Self::from_material(&Material { base_colour: DEFAULT_COLOUR, ..Material::default() })
    }
}

impl ShadingMaterial {
    pub fn from_material(material: &Material) -> Self {
        let blend_mode = match material.alpha {
            _ if material.is_snow_decal() => BlendMode::Decal,
            Alpha::Blend => BlendMode::Blended,
            Alpha::Mask(_) | Alpha::Opaque => BlendMode::Opaque,
        };
        let is_snow = material.is_solid_snow() || material.is_dusting();
        let opacity_texture = material.opacity.clone().filter(|_| blend_mode != BlendMode::Opaque);
        Self {
            blend_mode,
            is_single_sided: !material.double_sided,
            is_snow,
            is_speckled: material.is_dusting() && material.alpha != Alpha::Blend,
            has_glints: is_snow && Vec3::from_slice(&material.base_colour).min_element() >= MIN_GLINTING_ALBEDO,
            base_colour: material.base_colour.into(),
            normal_map: material.normal_texture.clone().map(Mipmap::new),
            normal_scale: material.normal_scale,
            base_parameters: ShadingParameters {
                roughness: material.roughness,
                metallic: material.metallic,
                ambient_factor: 1.0,
            },
            colour_map: material.texture.clone().map(|texture| Mipmap::new(texture.into())),
            opacity_map: opacity_texture
                .map(|texture| Mipmap::new(MappedTexture { texture, uv_transform: material.opacity_transform })),
            metallic_roughness_map: material.metallic_roughness_texture.clone().map(Mipmap::new),
            occlusion_map: material.occlusion_texture.clone().map(Mipmap::new),
            occlusion_strength: material.occlusion_strength,
        }
    }

    /// Converts `appearance` to the material that glTF output gives it.
    pub fn from_appearance(appearance: &Appearance) -> Self {
        let create_texture = |png: Arc<[u8]>| {
            Arc::new(Texture::new(appearance.wrap, move || Some(image::load_from_memory(&png).ok()?.into_rgba8())))
        };
        let texture = appearance.colour_png.clone().map(create_texture);
        Self::from_material(&Material {
            name: appearance.name.clone(),
            base_colour: appearance.base_colour,
            opacity: texture.clone(),
            texture,
            alpha: appearance.get_alpha_mode(),
            double_sided: appearance.get_alpha_mode() != Alpha::Opaque,
            roughness: appearance.roughness,
            normal_texture: appearance.normal_png.clone().map(|png| create_texture(png).into()),
            normal_scale: appearance.normal_scale,
            ..Material::default()
        })
    }

    pub fn has_colour_maps(&self) -> bool {
        self.colour_map.is_some() || self.opacity_map.is_some()
    }

    pub fn has_shading_maps(&self) -> bool {
        self.normal_map.is_some() || self.metallic_roughness_map.is_some() || self.occlusion_map.is_some()
    }

    /// Returns the linear RGBA at `lookup`.
    pub fn sample_colour(&self, lookup: TextureLookup) -> Vec4 {
        let sample_map = |map: &Option<Mipmap>| map.as_ref()?.sample_colour(lookup);
        let alpha = sample_map(&self.opacity_map).map_or(1.0, |texel| texel.w);
        self.base_colour * sample_map(&self.colour_map).unwrap_or(Vec4::ONE).with_w(alpha)
    }

    /// Returns the fraction of the filter at `lookup` that speckles hide, given the mask's filtered alpha there.
    pub fn filter_speckles(&self, lookup: TextureLookup, mask_alpha: f32, coverage: f32) -> f32 {
        let texel_count = self.opacity_map.as_ref().map_or(1.0, |map| map.count_texels(lookup));
        let rank_range = (MIN_RANK_RANGE + RANK_RANGE_PER_OCTAVE * texel_count.max(1.0).log2()).min(1.0);
        let fraction = 0.5 + (coverage - speckle_alpha_to_rank(mask_alpha)) / rank_range;
        fraction.min(coverage / MIN_RANK_RANGE).clamp(0.0, 1.0)
    }

    pub fn sample_parameters(&self, lookup: TextureLookup) -> ShadingParameters {
        let sample_map = |map: &Option<Mipmap>| map.as_ref()?.sample_data(lookup);
        // Without its texture, a metalness factor of 1 would turn the whole surface into metal.
        let fallback = if self.metallic_roughness_map.is_some() { Vec4::Y } else { Vec4::ONE };
        let factors = sample_map(&self.metallic_roughness_map).unwrap_or(fallback);
        ShadingParameters {
            roughness: self.base_parameters.roughness * factors.y,
            metallic: self.base_parameters.metallic * factors.z,
            ambient_factor: sample_map(&self.occlusion_map)
                .map_or(1.0, |texel| 1.0.lerp(texel.x, self.occlusion_strength)),
        }
    }
}
