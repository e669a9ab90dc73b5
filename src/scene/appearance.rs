//! The material of an added mesh.

use std::sync::Arc;

use super::material::Alpha;
use super::speckle::{SPECKLE_CUTOFF, coverage_to_vertex_alpha};
use super::texture::Wrap;

/// A non-metallic PBR material.
#[derive(Clone, Debug, Default)]
pub struct Appearance {
    /// The material's name.
    pub name: String,
    /// Linear RGBA.
    pub base_colour: [f32; 4],
    /// Roughness from 0 to 1.
    pub roughness: f32,
    /// Whether it is alpha-blended and double-sided.
    pub blended: bool,
    /// Whether it is double-sided and alpha-tested, so that [`AddedMesh::opacities`](super::AddedMesh::opacities) sets the density of speckles.
    /// A texel of `colour_png` shows where the opacity exceeds 2 × (1 − its alpha).
    pub speckled: bool,
    /// The wrap modes of U and V in its textures.
    pub wrap: [Wrap; 2],
    /// A tiling PNG with base colour and alpha.
    pub colour_png: Option<Arc<[u8]>>,
    /// A tiling tangent-space normal map as PNG.
    pub normal_png: Option<Arc<[u8]>>,
    /// The strength of the normal map.
    pub normal_scale: f32,
    /// The strength of a white sheen, from 0 to 1. glTF stores it as `KHR_materials_sheen`, and other formats omit it.
    pub sheen: f32,
    /// The fraction of the light that refracts through it as through ice. glTF stores it as
    /// `KHR_materials_transmission`, and other formats omit it.
    pub transmission: f32,
    /// Its sparkle. glTF stores it as `KHR_materials_clearcoat`, and other formats omit it.
    pub glints: Option<Glints>,
}

impl Appearance {
    pub(crate) fn get_alpha_mode(&self) -> Alpha {
        match self {
            Self { speckled: true, .. } => Alpha::Mask(SPECKLE_CUTOFF),
            Self { blended: true, .. } => Alpha::Blend,
            _ => Alpha::Opaque,
        }
    }

    /// Converts one of [`AddedMesh::opacities`](super::AddedMesh::opacities) to the alpha of a glTF vertex colour.
    pub(crate) fn opacity_to_vertex_alpha(&self, opacity: f32) -> f32 {
        if self.speckled { coverage_to_vertex_alpha(opacity) } else { opacity }
    }
}

/// A specular layer of crystal facets.
#[derive(Clone, Debug, PartialEq)]
pub struct Glints {
    /// A tiling tangent-space normal map of the facets as PNG.
    pub normal_png: Arc<[u8]>,
    /// A tiling grey PNG with the strength of the layer. It is black between the facets.
    pub mask_png: Arc<[u8]>,
    /// The roughness of a facet, from 0 to 1.
    pub roughness: f32,
}
