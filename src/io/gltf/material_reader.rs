//! Reads glTF materials. An invalid property gets its default, because it is no reason to reject a scene.

use std::collections::BTreeSet;

use glam::Affine2;
use gltf::json::texture::{CLAMP_TO_EDGE, MIRRORED_REPEAT, REPEAT};
use serde_json::Value;

use super::json::{get_array, resolve_reference, to_usize};
use super::source::Source;
use crate::io::encoded_image::EncodedImage;
use crate::io::model::Model;
use crate::io::pbr_material::{MappedImage, OpacitySource, PbrMaterial, saturate};
use crate::scene::{Alpha, Part, UvTransform, Wrap};
use crate::settings::{Message, message};

pub(super) const WRAP_CODES: [(Wrap, u32); 3] =
    [(Wrap::Repeat, REPEAT), (Wrap::Mirror, MIRRORED_REPEAT), (Wrap::Clamp, CLAMP_TO_EDGE)];

/// The `TEXCOORD_n` set that a material uses, and its `KHR_texture_transform`.
pub(super) struct UvMapping {
    pub set_index: usize,
    pub transform: UvTransform,
}

impl UvMapping {
    pub const DEFAULT: Self = Self { set_index: 0, transform: UvTransform::IDENTITY };

    fn from_texture_info(texture_info: &Value) -> Self {
        let extension = &texture_info["extensions"]["KHR_texture_transform"];
        let [u_offset, v_offset] = read_vector(&extension["offset"], [0.0; 2]);
        let [u_scale, v_scale] = read_vector(&extension["scale"], [1.0; 2]);
        let (sin, cos) = read_scalar(&extension["rotation"], 0.0).sin_cos();
        let rows = [[cos * u_scale, sin * v_scale, u_offset], [-sin * u_scale, cos * v_scale, v_offset]];
        let set_index = to_usize(&extension["texCoord"]).or(to_usize(&texture_info["texCoord"])).unwrap_or(0);
        Self { set_index, transform: UvTransform { rows } }
    }

    /// Returns the transform from the coordinates of `self` to those of `texture_info`, if there is one.
    fn compute_relative_transform(&self, texture_info: &Value) -> Option<UvTransform> {
        let target = Self::from_texture_info(texture_info);
        if target.set_index != self.set_index {
            return None;
        }
        if target.transform == self.transform {
            return Some(UvTransform::IDENTITY);
        }
        let [source, target] = [self.transform, target.transform].map(|UvTransform { rows: [u_row, v_row] }| {
            Affine2::from_cols_array_2d(&[0, 1, 2].map(|column| [u_row[column], v_row[column]]))
        });
        let relative = target * source.inverse();
        let rows = [0, 1].map(|row| relative.to_cols_array_2d().map(|column| column[row]));
        relative.is_finite().then_some(UvTransform { rows })
    }
}

fn read_scalar(value: &Value, default: f32) -> f32 {
    value.as_f64().map(|value| value as f32).filter(|value| value.is_finite()).unwrap_or(default)
}

fn read_vector<const N: usize>(value: &Value, default: [f32; N]) -> [f32; N] {
    std::array::from_fn(|index| read_scalar(&value[index], default[index]))
}

/// Returns each material, and its UV mapping if it has a texture.
pub(super) fn read_materials(source: &Source) -> (Vec<PbrMaterial>, Vec<Option<UvMapping>>) {
    get_array(&source.json, "materials").iter().map(|item| read_material(source, item)).unzip()
}

/// Returns the texture of the material `item` whose coordinates the scene stores.
pub(super) fn find_primary_texture_info(item: &Value) -> Option<&Value> {
    let pbr = &item["pbrMetallicRoughness"];
    let texture_infos = [
        pbr.get("baseColorTexture")
            .unwrap_or(&item["extensions"]["KHR_materials_pbrSpecularGlossiness"]["diffuseTexture"]),
        &item["normalTexture"],
        &item["emissiveTexture"],
        &pbr["metallicRoughnessTexture"],
        &item["occlusionTexture"],
    ];
    texture_infos.into_iter().find(|info| info.is_object())
}

fn read_material(source: &Source, item: &Value) -> (PbrMaterial, Option<UvMapping>) {
    let pbr = &item["pbrMetallicRoughness"];
    let specular_glossiness = item["extensions"].get("KHR_materials_pbrSpecularGlossiness");
    let (colour_factor, colour_info, [roughness, metallic]) =
        match specular_glossiness.filter(|_| pbr.get("baseColorTexture").is_none()) {
            Some(extension) => {
                let roughness = 1.0 - read_scalar(&extension["glossinessFactor"], 1.0);
                (&extension["diffuseFactor"], &extension["diffuseTexture"], [roughness, 0.0])
            }
            None => (&pbr["baseColorFactor"], &pbr["baseColorTexture"], read_roughness_and_metallic(pbr)),
        };
    let [normal_info, emission_info, occlusion_info] =
        ["normalTexture", "emissiveTexture", "occlusionTexture"].map(|key| &item[key]);
    let metallic_roughness_info = &pbr["metallicRoughnessTexture"];
    let [colour_map, normal_map, emission_map] =
        [colour_info, normal_info, emission_info].map(|texture_info| select_image(source, texture_info));
    let uv_mapping = find_primary_texture_info(item).map(UvMapping::from_texture_info);
    let compute_uv_transform = |texture_info: &Value| uv_mapping.as_ref()?.compute_relative_transform(texture_info);
    let read_mapped_image = |texture_info: &Value| {
        Some(MappedImage {
            image: select_image(source, texture_info).filter(EncodedImage::is_decodable)?,
            uv_transform: compute_uv_transform(texture_info)?,
            wrap: read_wrap_modes(&source.json, texture_info),
        })
    };
    let material = PbrMaterial {
        name: item["name"].as_str().unwrap_or_default().to_owned(),
        base_colour: read_vector(colour_factor, [1.0; 4]).map(saturate),
        alpha: match item["alphaMode"].as_str() {
            Some("MASK") => Alpha::Mask(read_scalar(&item["alphaCutoff"], 0.5)),
            Some("BLEND") => Alpha::Blend,
            _ => Alpha::Opaque,
        },
        roughness: saturate(roughness),
        metallic: saturate(metallic),
        emission: read_vector(&item["emissiveFactor"], [0.0; 3]),
        double_sided: item["doubleSided"] == true,
        colour_map,
        opacity_source: OpacitySource::ColourMapAlpha,
        emission_map,
        normal_map,
        normal_scale: read_scalar(&normal_info["scale"], 1.0),
        normal_uv_transform: compute_uv_transform(normal_info),
        metallic_roughness_map: read_mapped_image(metallic_roughness_info).map(|map| (map, read_factors(pbr))),
        occlusion_map: read_mapped_image(occlusion_info)
            .map(|map| (map, saturate(read_scalar(&occlusion_info["strength"], 1.0)))),
        wrap: read_wrap_modes(&source.json, colour_info),
        ..PbrMaterial::default()
    };
    (material, uv_mapping)
}

fn read_roughness_and_metallic(pbr: &Value) -> [f32; 2] {
    // With a texture, both factors are usually 1 and do not describe the surface.
    if pbr.get("metallicRoughnessTexture").is_some() {
        return [PbrMaterial::default().roughness, 0.0];
    }
    read_factors(pbr)
}

/// Returns the factors on roughness and metalness.
fn read_factors(pbr: &Value) -> [f32; 2] {
    ["roughnessFactor", "metallicFactor"].map(|key| saturate(read_scalar(&pbr[key], 1.0)))
}

fn read_wrap_modes(json: &Value, texture_info: &Value) -> [Wrap; 2] {
    let texture = resolve_reference(json, "textures", &texture_info["index"]);
    let sampler = resolve_reference(json, "samplers", &texture["sampler"]);
    ["wrapS", "wrapT"]
        .map(|key| WRAP_CODES.iter().find(|(_, code)| sampler[key] == *code).map_or(Wrap::Repeat, |&(wrap, _)| wrap))
}

/// Selects among the images of a texture and its extensions. It prefers a decodable one, and then one that can have alpha.
fn select_image(source: &Source, texture_info: &Value) -> Option<EncodedImage> {
    let texture = resolve_reference(&source.json, "textures", &texture_info["index"]);
    let extensions = texture["extensions"].as_object().into_iter().flat_map(|extensions| extensions.values());
    let image_indices = [texture].into_iter().chain(extensions).filter_map(|object| to_usize(&object["source"]));
    let images = image_indices.filter_map(|index| source.images.get(index)?.as_ref());
    images.min_by_key(|image| (!image.is_decodable(), image.is_jpeg())).cloned()
}

/// Returns a warning for each used material whose only source of transparency is a JPEG, which has no alpha channel.
pub(in crate::io) fn collect_missing_alpha_warnings(model: &Model) -> Vec<Message> {
    let Model { scene, shading } = model;
    let lacks_alpha = |material: &PbrMaterial| {
        let is_glass = material.alpha == Alpha::Blend && material.base_colour[3] < 1.0;
        material.alpha != Alpha::Opaque && !is_glass && material.colour_map.as_ref().is_some_and(EncodedImage::is_jpeg)
    };
    let has_vertex_alpha = |part: &Part| {
        let mut vertices = part.triangles.clone().flat_map(|triangle| scene.get_vertices(triangle));
        !scene.colours.is_empty() && vertices.any(|vertex| scene.get_vertex_colour(vertex)[3] < 1.0)
    };
    let (mut tested_indices, mut warnings) = (BTreeSet::new(), Vec::new());
    for part in &scene.parts {
        let Some(index) = part.material.filter(|&index| lacks_alpha(&shading.materials[index])) else { continue };
        if tested_indices.insert(index) && !has_vertex_alpha(part) {
            let name = &shading.materials[index].name;
            warnings
                .push(message!("\"{name}\" is opaque despite its alphaMode, because its JPEG texture has no alpha"));
        }
    }
    warnings
}
