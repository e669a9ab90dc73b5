//! Appends materials to a glTF output.

use serde_json::json;

use super::builder::Builder;
use super::material_reader::WRAP_CODES;
use crate::io::encoded_image::EncodedImage;
use crate::io::model::get_or_insert_with;
use crate::io::pbr_material::{OpacitySource, PbrMaterial, saturate};
use crate::scene::{Alpha, Wrap};
use crate::settings::message;

/// It spreads a sheen over the whole of a rounded form, and not only its silhouette. Tuned by eye.
const SHEEN_ROUGHNESS: f32 = 0.6;
const ICE_REFRACTIVE_INDEX: f64 = 1.31;

/// The sources of the colour channels and of the alpha channel of one output image.
type ImageSources = (Option<EncodedImage>, OpacitySource);

/// Appends each distinct image and texture once.
#[derive(Default)]
pub(super) struct MaterialWriter {
    /// The index is `None` if the conversion failed.
    image_indices: Vec<(ImageSources, Option<usize>)>,
    /// Keyed by image index and wrap modes.
    texture_indices: Vec<((usize, [Wrap; 2]), usize)>,
}

impl MaterialWriter {
    /// Returns the index of the appended material.
    pub fn append_material(&mut self, builder: &mut Builder, material: &PbrMaterial) -> usize {
        let mut item = json!({
            "name": material.name,
            "pbrMetallicRoughness": {
                "baseColorFactor": material.base_colour.map(saturate),
                "metallicFactor": saturate(material.metallic),
                "roughnessFactor": saturate(material.roughness),
            },
            "doubleSided": material.double_sided,
        });
        match material.alpha {
            Alpha::Opaque => {}
            Alpha::Mask(cutoff) => (item["alphaMode"], item["alphaCutoff"]) = ("MASK".into(), cutoff.into()),
            Alpha::Blend => item["alphaMode"] = "BLEND".into(),
        }
        let mut append_texture = |image: &Option<EncodedImage>, opacity_source| {
            self.append_texture(builder, (image.clone(), opacity_source), material)
        };
        let opacity_source = if material.alpha == Alpha::Opaque {
            OpacitySource::ColourMapAlpha
        } else {
            material.opacity_source.clone()
        };
        if let Some(index) = append_texture(&material.colour_map, opacity_source) {
            item["pbrMetallicRoughness"]["baseColorTexture"] = json!({ "index": index });
        }
        let normal_map =
            material.normal_map.clone().filter(|map| !material.normal_map_may_be_heights || !map.is_greyscale());
        if let Some(index) = append_texture(&normal_map, OpacitySource::ColourMapAlpha) {
            let scale = if material.normal_scale.is_finite() { material.normal_scale } else { 1.0 };
            item["normalTexture"] = json!({ "index": index, "scale": scale });
        }
        let clearcoat = material.clearcoat.clone().and_then(|(maps, roughness)| {
            let [mask, normals] = maps.map(|map| append_texture(&Some(map), OpacitySource::ColourMapAlpha));
            Some(json!({
                "clearcoatFactor": 1.0,
                "clearcoatTexture": { "index": mask? },
                "clearcoatRoughnessFactor": saturate(roughness),
                "clearcoatNormalTexture": { "index": normals? },
            }))
        });
        let emission_index = append_texture(&material.emission_map, OpacitySource::ColourMapAlpha);
        if let Some(index) = emission_index {
            item["emissiveTexture"] = json!({ "index": index });
        }
        // Without its map, the factor would make the whole surface emit.
        if material.emission != [0.0; 3] && emission_index.is_some() == material.emission_map.is_some() {
            item["emissiveFactor"] = json!(material.emission.map(saturate));
        }
        let sheen_colour = [saturate(material.sheen); 3];
        let sheen = (material.sheen > 0.0)
            .then(|| json!({ "sheenColorFactor": sheen_colour, "sheenRoughnessFactor": SHEEN_ROUGHNESS }));
        let is_transmissive = material.transmission > 0.0;
        for (name, extension) in [
            ("KHR_materials_clearcoat", clearcoat),
            ("KHR_materials_sheen", sheen),
            (
                "KHR_materials_transmission",
                is_transmissive.then(|| json!({ "transmissionFactor": saturate(material.transmission) })),
            ),
            ("KHR_materials_ior", is_transmissive.then(|| json!({ "ior": ICE_REFRACTIVE_INDEX }))),
        ] {
            if let Some(extension) = extension {
                builder.list_extension("extensionsUsed", name);
                item["extensions"][name] = extension;
            }
        }
        builder.push_item("materials", item)
    }

    /// Returns the index of the texture, or `None` if there is no image or it cannot be converted.
    fn append_texture(
        &mut self,
        builder: &mut Builder,
        sources: ImageSources,
        material: &PbrMaterial,
    ) -> Option<usize> {
        let name = &material.name;
        match &sources {
            (_, OpacitySource::Separate(map)) if !map.is_periodic_with(material.wrap) => builder.warnings.push(message!(
                "the colour and opacity maps of \"{name}\" tile differently; glTF stores both in one image, which is \
                 exact only for texture coordinates from 0 to 1"
            )),
            (None, OpacitySource::ColourMapAlpha | OpacitySource::None) => return None,
            _ => {}
        }
        let image_index = get_or_insert_with(&mut self.image_indices, sources, |(colour_map, opacity_source)| {
            let Some(image) = merge_colour_and_opacity(colour_map.as_ref(), opacity_source) else {
                builder.warnings.push(message!("left out a texture of \"{name}\" that cannot be converted to PNG"));
                return None;
            };
            let view_index = builder.append_view(image.bytes.clone());
            let item = json!({ "name": image.name, "bufferView": view_index, "mimeType": image.mime_type() });
            Some(builder.push_item("images", item))
        })?;
        Some(get_or_insert_with(&mut self.texture_indices, (image_index, material.wrap), |&(image_index, wrap)| {
            append_sampled_texture(builder, image_index, wrap)
        }))
    }
}

/// Appends a texture of an image with its sampler, and returns its index.
pub(super) fn append_sampled_texture(builder: &mut Builder, image_index: usize, wrap: [Wrap; 2]) -> usize {
    let [s_code, t_code] = wrap.map(|wrap| WRAP_CODES.iter().find(|(other, _)| *other == wrap).map(|(_, code)| *code));
    let sampler_index = builder.push_item("samplers", json!({ "wrapS": s_code, "wrapT": t_code }));
    builder.push_item("textures", json!({ "source": image_index, "sampler": sampler_index }))
}

/// Returns a PNG or JPEG with the opacity in its alpha channel, as glTF requires.
fn merge_colour_and_opacity(colour_map: Option<&EncodedImage>, opacity_source: &OpacitySource) -> Option<EncodedImage> {
    match opacity_source {
        OpacitySource::ColourMapAlpha => colour_map?.to_png_or_jpeg(),
        OpacitySource::None => {
            let mut pixels = colour_map?.decode()?;
            pixels.pixels_mut().for_each(|pixel| pixel[3] = u8::MAX);
            EncodedImage::from_pixels(colour_map?.name.clone(), &pixels)
        }
        OpacitySource::Separate(opacity_map) => {
            let colour_pixels = colour_map.and_then(EncodedImage::decode);
            match opacity_map.bake_into_alpha(colour_pixels.clone()) {
                Some(pixels) if Some(&pixels) != colour_pixels.as_ref() => {
                    EncodedImage::from_pixels(colour_map.unwrap_or(&opacity_map.image).name.clone(), &pixels)
                }
                _ => colour_map?.to_png_or_jpeg(),
            }
        }
    }
}
