//! The material model that glTF, MTL and PLY are read into and written from.

use std::sync::Arc;

use bytes::Bytes;
use rustc_hash::FxHashMap;

use super::encoded_image::EncodedImage;
use super::opacity_map::{Channel, OpacityMap};
use super::text::sanitize_text;
use crate::math::srgb;
use crate::scene::{
    Alpha, Appearance, DEFAULT_ROUGHNESS, MappedTexture, Material, SNOW_MATERIAL, Scene, Texture, UvTransform, Wrap,
};

/// A metallic-roughness material. Unless `alpha` is `Opaque`, its opacity is the product of `base_colour[3]`, the
/// texel of `opacity_source` and the alpha of [`Scene::colours`].
#[derive(Clone, Debug, PartialEq)]
pub(super) struct PbrMaterial {
    pub name: String,
    /// Linear RGBA.
    pub base_colour: [f32; 4],
    pub alpha: Alpha,
    pub roughness: f32,
    pub metallic: f32,
    pub emission: [f32; 3],
    pub double_sided: bool,
    pub colour_map: Option<EncodedImage>,
    pub opacity_source: OpacitySource,
    pub emission_map: Option<EncodedImage>,
    pub normal_map: Option<EncodedImage>,
    /// MTL's `bump` is a normal map in some files and a greyscale height map, which glTF cannot use, in others.
    pub normal_map_may_be_heights: bool,
    pub normal_scale: f32,
    /// From [`Scene::uvs`] to coordinates in `normal_map`. `None` if the map uses another set of coordinates.
    pub normal_uv_transform: Option<UvTransform>,
    /// The map, and its factors on roughness and metalness. Writers use `roughness` and `metallic` instead.
    pub metallic_roughness_map: Option<(MappedImage, [f32; 2])>,
    /// The map and its strength. Writers ignore it.
    pub occlusion_map: Option<(MappedImage, f32)>,
    /// The mask, the normal map and the roughness of a clear coat. Readers ignore it, and only glTF stores it.
    pub clearcoat: Option<([EncodedImage; 2], f32)>,
    /// The strength of a white sheen. Readers ignore it, and only glTF stores it.
    pub sheen: f32,
    /// The fraction of the light that refracts as through ice. Readers ignore it, and only glTF stores it.
    pub transmission: f32,
    pub wrap: [Wrap; 2],
}

/// An image with its own mapping of [`Scene::uvs`].
#[derive(Clone, Debug, PartialEq)]
pub(super) struct MappedImage {
    pub image: EncodedImage,
    pub uv_transform: UvTransform,
    pub wrap: [Wrap; 2],
}

/// The image that gives a material's opacity.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum OpacitySource {
    /// The alpha channel of the colour map, if there is one.
    ColourMapAlpha,
    Separate(OpacityMap),
    /// No image. The alpha channel of the colour map is ignored.
    None,
}

impl Default for PbrMaterial {
    fn default() -> Self {
        Self {
            name: String::new(),
            base_colour: [1.0; 4],
            alpha: Alpha::Opaque,
            roughness: DEFAULT_ROUGHNESS,
            metallic: 0.0,
            emission: [0.0; 3],
            // OBJ, PLY and STL do not guarantee a consistent winding.
            double_sided: true,
            colour_map: None,
            opacity_source: OpacitySource::ColourMapAlpha,
            emission_map: None,
            normal_map: None,
            normal_map_may_be_heights: false,
            normal_scale: 1.0,
            normal_uv_transform: Some(UvTransform::IDENTITY),
            metallic_roughness_map: None,
            occlusion_map: None,
            clearcoat: None,
            sheen: 0.0,
            transmission: 0.0,
            wrap: [Wrap::Repeat; 2],
        }
    }
}

impl PbrMaterial {
    /// Creates the material of parts that have none.
    pub fn create_fallback(scene: &Scene) -> Self {
        Self { name: "default".to_owned(), base_colour: scene.get_fallback_colour(), ..Self::default() }
    }

    pub fn has_maps(&self) -> bool {
        matches!(self.opacity_source, OpacitySource::Separate(_))
            || [&self.colour_map, &self.emission_map, &self.normal_map].into_iter().any(Option::is_some)
    }

    /// Returns the map that gives the opacity, whichever image stores it.
    pub fn get_opacity_map(&self) -> Option<OpacityMap> {
        match &self.opacity_source {
            OpacitySource::ColourMapAlpha if self.alpha != Alpha::Opaque => {
                Some(OpacityMap::new(self.colour_map.clone()?, Channel::Alpha, self.wrap))
            }
            OpacitySource::Separate(map) => Some(map.clone()),
            OpacitySource::ColourMapAlpha | OpacitySource::None => None,
        }
    }
}

impl From<&Appearance> for PbrMaterial {
    fn from(appearance: &Appearance) -> Self {
        let wrap_png = |png: &Arc<[u8]>, suffix: &str| {
            // The solid snow and the dusting share a normal map, which a writer stores once if the names are equal.
            let prefix = if suffix == "normal" && appearance.speckled { SNOW_MATERIAL } else { &appearance.name };
            EncodedImage::from_png(format!("{prefix}_{suffix}"), Bytes::from_owner(Arc::clone(png)))
        };
        Self {
            name: appearance.name.clone(),
            base_colour: appearance.base_colour,
            alpha: appearance.get_alpha_mode(),
            roughness: appearance.roughness,
            double_sided: appearance.get_alpha_mode() != Alpha::Opaque,
            colour_map: appearance.colour_png.as_ref().map(|png| wrap_png(png, "colour")),
            normal_map: appearance.normal_png.as_ref().map(|png| wrap_png(png, "normal")),
            clearcoat: appearance.glints.as_ref().map(|glints| {
                (
                    [wrap_png(&glints.mask_png, "facets"), wrap_png(&glints.normal_png, "facet_normals")],
                    glints.roughness,
                )
            }),
            sheen: appearance.sheen,
            transmission: appearance.transmission,
            wrap: appearance.wrap,
            normal_scale: appearance.normal_scale,
            ..Self::default()
        }
    }
}

impl From<&Material> for PbrMaterial {
    fn from(material: &Material) -> Self {
        let encode_texture = |texture: &Arc<Texture>, suffix: &str| {
            EncodedImage::from_pixels(format!("{}_{suffix}", material.name), texture.pixels()?)
        };
        let opacity_map = material.opacity.as_ref().and_then(|texture| {
            let map = OpacityMap::new(encode_texture(texture, "opacity")?, Channel::Alpha, texture.wrap);
            Some(OpacityMap { uv_transform: material.opacity_transform, ..map })
        });
        // Writers give all maps of a material the same coordinates.
        let normal_texture = material.normal_texture.as_ref().filter(|map| map.uv_transform == UvTransform::IDENTITY);
        let mut default = Self::default();
        if material.metallic_roughness_texture.is_none() {
            (default.roughness, default.metallic) = (material.roughness, material.metallic);
        }
        let first_texture = material.texture.as_ref().or(material.opacity.as_ref());
        Self {
            name: material.name.clone(),
            base_colour: material.base_colour,
            alpha: material.alpha,
            double_sided: material.double_sided,
            colour_map: material.texture.as_ref().and_then(|texture| encode_texture(texture, "colour")),
            opacity_source: opacity_map.map_or(OpacitySource::None, OpacitySource::Separate),
            normal_map: normal_texture.and_then(|map| encode_texture(&map.texture, "normal")),
            normal_scale: material.normal_scale,
            wrap: first_texture.map(|texture| texture.wrap).unwrap_or_default(),
            ..default
        }
    }
}

/// Converts `materials` to the scene's type. Materials that decode an image in the same way share one [`Texture`].
pub(super) fn to_scene_materials(materials: &[PbrMaterial]) -> Vec<Material> {
    let mut textures = FxHashMap::default();
    let mut get_texture = |map: OpacityMap| {
        let image_key = (map.image.bytes.as_ptr(), map.image.bytes.len());
        let key = (image_key, map.channel, [map.gain, map.bias].map(f32::to_bits), map.wrap);
        Arc::clone(textures.entry(key).or_insert_with(|| Arc::new(Texture::new(map.wrap, move || map.decode()))))
    };
    let convert_material = |material: &PbrMaterial| {
        // Decoding with `Channel::Alpha` leaves an image unchanged.
        let colour_map = material.colour_map.clone().map(|image| OpacityMap::new(image, Channel::Alpha, material.wrap));
        let opacity_map = material.get_opacity_map();
        let mut convert_map = |MappedImage { image, uv_transform, wrap }| MappedTexture {
            texture: get_texture(OpacityMap::new(image, Channel::Alpha, wrap)),
            uv_transform,
        };
        let normal_texture =
            material.normal_map.clone().zip(material.normal_uv_transform).map(|(image, uv_transform)| {
                if material.normal_map_may_be_heights {
                    let decode_normals = move || if image.is_greyscale() { None } else { image.decode() };
                    MappedTexture { texture: Arc::new(Texture::new(material.wrap, decode_normals)), uv_transform }
                } else {
                    convert_map(MappedImage { image, uv_transform, wrap: material.wrap })
                }
            });
        let (metallic_roughness_map, factors) = material.metallic_roughness_map.clone().unzip();
        let [roughness, metallic] = factors.unwrap_or([material.roughness, material.metallic]);
        let (occlusion_map, occlusion_strength) = material.occlusion_map.clone().unzip();
        Material {
            name: sanitize_text(&material.name),
            base_colour: material.base_colour,
            roughness,
            metallic,
            metallic_roughness_texture: metallic_roughness_map.map(&mut convert_map),
            normal_texture,
            normal_scale: material.normal_scale,
            occlusion_texture: occlusion_map.map(convert_map),
            occlusion_strength: occlusion_strength.unwrap_or(1.0),
            texture: colour_map.map(&mut get_texture),
            opacity_transform: opacity_map.as_ref().map_or(UvTransform::IDENTITY, |map| map.uv_transform),
            opacity: opacity_map.map(&mut get_texture),
            alpha: material.alpha,
            double_sided: material.double_sided,
        }
    };
    materials.iter().map(convert_material).collect()
}

/// Clamps `value` to 0..=1, and maps NaN to 0.
pub(super) fn saturate(value: f32) -> f32 {
    if value.is_nan() { 0.0 } else { value.clamp(0.0, 1.0) }
}

/// Converts an sRGB vertex colour of OBJ or PLY, with channels in `0..=max_value`, to opaque linear RGBA.
pub(super) fn decode_vertex_colour(encoded: [f32; 3], max_value: f32) -> [f32; 4] {
    let [red, green, blue] = encoded.map(|value| srgb::decode_channel(saturate(value / max_value)));
    [red, green, blue, 1.0]
}
