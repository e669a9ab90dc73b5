//! The material properties that the simulation and the preview use, and the alpha test that both apply.

use std::sync::Arc;

use super::texture::{MappedTexture, Texture, UvTransform};

/// The names of the materials of added snow. A writer may append a number.
pub(crate) const SNOW_MATERIAL: &str = "snowlay_snow";
pub(crate) const DUSTING_MATERIAL: &str = "snowlay_dusting";
pub(crate) const WET_MATERIAL: &str = "snowlay_wet";

/// The roughness of a material that defines none. Such a surface should look matt.
pub(crate) const DEFAULT_ROUGHNESS: f32 = 0.9;
/// Glass, paint and sheet metal are below this roughness, and exporters' default of 0.5 is not.
const MAX_SMOOTH_ROUGHNESS: f32 = 0.45;
/// A texel of a blended material is a hole below this alpha (0.08), which ignores the halo around a leaf. Tuned by eye.
const MIN_BLENDED_TEXEL_ALPHA: u8 = 21;
/// A blended surface is invisible below this total alpha. The clearest glass has about 0.05, and stops snow.
const MIN_BLENDED_ALPHA: f32 = 0.02;

/// A metallic-roughness material, as in glTF. Each texture is decoded only when it is sampled.
#[derive(Clone, Debug)]
pub struct Material {
    /// Its name in the file.
    pub name: String,
    /// Linear RGBA, which multiplies the texture.
    pub base_colour: [f32; 4],
    /// The base-colour texture, in sRGB.
    pub texture: Option<Arc<Texture>>,
    /// The texture whose alpha channel gives the opacity. In glTF it is the base-colour texture.
    pub opacity: Option<Arc<Texture>>,
    /// From [`Scene::uvs`](super::Scene::uvs) to the coordinates of `opacity`.
    pub opacity_transform: UvTransform,
    /// How alpha is used. Alpha is the product of `base_colour[3]`, the texel of `opacity` and the vertex alpha.
    pub alpha: Alpha,
    /// Whether a renderer draws back faces. They stop snow in either case, except those of an outline hull.
    pub double_sided: bool,
    /// Perceptual roughness, from 0 for a mirror to 1.
    pub roughness: f32,
    /// From 0 for a dielectric to 1 for a metal.
    pub metallic: f32,
    /// A linear texture whose green channel multiplies `roughness`, and whose blue channel multiplies `metallic`.
    pub metallic_roughness_texture: Option<MappedTexture>,
    /// A tangent-space normal map. Red points to the image's right, and green to its top.
    pub normal_texture: Option<MappedTexture>,
    /// The factor on the tangential components of `normal_texture`.
    pub normal_scale: f32,
    /// A linear texture whose red channel is the fraction of ambient light that reaches the surface.
    pub occlusion_texture: Option<MappedTexture>,
    /// The weight of `occlusion_texture`, from 0 to 1.
    pub occlusion_strength: f32,
}

impl Default for Material {
    fn default() -> Self {
        Self {
            name: String::new(),
            base_colour: [1.0; 4],
            texture: None,
            opacity: None,
            opacity_transform: UvTransform::IDENTITY,
            alpha: Alpha::Opaque,
            double_sided: true,
            roughness: DEFAULT_ROUGHNESS,
            metallic: 0.0,
            metallic_roughness_texture: None,
            normal_texture: None,
            normal_scale: 1.0,
            occlusion_texture: None,
            occlusion_strength: 1.0,
        }
    }
}

impl Material {
    /// Whether snow and light pass where the `opacity` texture and the vertex colour have these alphas.
    #[inline]
    pub(crate) fn is_transparent(&self, texel_alpha: u8, vertex_alpha: f32) -> bool {
        let alpha = self.base_colour[3] * vertex_alpha * (f32::from(texel_alpha) / 255.0);
        match self.alpha {
            Alpha::Opaque => false,
            // The preview filters the speckles of a dusting, and the simulation ignores it.
            Alpha::Mask(cutoff) => alpha < cutoff && !self.is_dusting(),
            Alpha::Blend => texel_alpha < MIN_BLENDED_TEXEL_ALPHA || alpha < MIN_BLENDED_ALPHA,
        }
    }

    /// Returns the alpha of the `opacity` texture at the scene's coordinates `uv`.
    #[inline]
    pub(crate) fn sample_texel_alpha(&self, uv: [f32; 2]) -> u8 {
        self.opacity.as_ref().map_or(u8::MAX, |texture| texture.sample(self.opacity_transform.apply(uv))[3])
    }

    /// Whether it is the material of solid snow that snowlay added.
    pub(crate) fn is_solid_snow(&self) -> bool {
        self.name.starts_with(SNOW_MATERIAL)
    }

    /// Whether it is the material of dusting that snowlay added.
    pub(crate) fn is_dusting(&self) -> bool {
        self.alpha != Alpha::Opaque && self.name.starts_with(DUSTING_MATERIAL)
    }

    /// Whether it is the material of dusting or of a wet fringe, which lie on another surface.
    pub(crate) fn is_snow_decal(&self) -> bool {
        self.is_dusting() || self.name.starts_with(WET_MATERIAL)
    }

    /// Whether all of it is glossy. With a roughness map, `roughness` is an upper bound.
    pub(crate) fn is_smooth(&self) -> bool {
        self.roughness < MAX_SMOOTH_ROUGHNESS
    }
}

/// The alpha mode of a material, as in glTF.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Alpha {
    /// Alpha is ignored.
    Opaque,
    /// The surface exists where alpha reaches this cutoff.
    Mask(f32),
    /// The surface is blended with what lies behind it.
    Blend,
}
