//! Appends the pages of a bake as textures, and copies of materials that use them.

use std::sync::Arc;

use bytes::Bytes;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::builder::Builder;
use super::json::{remove_key, set_extra};
use super::material_reader::find_primary_texture_info;
use super::material_writer::append_sampled_texture;
use crate::scene::{BakedMaps, BakedPage};

/// The key of a mask in the `extras` of a material.
const MASK_KEY: &str = "snowlay_mask";
/// The extensions that snow turns off, with the key of a texture whose red channel scales each.
const MASKED_EXTENSIONS: [(&str, &str); 2] =
    [("KHR_materials_transmission", "transmissionTexture"), ("KHR_materials_clearcoat", "clearcoatTexture")];

/// Identifies a copy of a material.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct MaterialKey {
    pub source_index: Option<usize>,
    pub page_index: usize,
    /// The `TEXCOORD_n` set of the page, if it is an atlas.
    pub atlas_set: Option<usize>,
}

/// Appends each distinct texture and material once.
pub(super) struct BakedMaterialWriter<'a> {
    pages: &'a [BakedPage],
    texture_indices: FxHashMap<(usize, &'static str), usize>,
    material_indices: FxHashMap<MaterialKey, usize>,
}

impl<'a> BakedMaterialWriter<'a> {
    pub fn new(pages: &'a [BakedPage]) -> Self {
        Self { pages, texture_indices: FxHashMap::default(), material_indices: FxHashMap::default() }
    }

    /// Returns the index of the copy that `key` identifies.
    pub fn append_material(&mut self, builder: &mut Builder, key: MaterialKey) -> usize {
        if let Some(&index) = self.material_indices.get(&key) {
            return index;
        }
        let mut material = key.source_index.map_or(json!({}), |index| builder.json["materials"][index].clone());
        let mapping = match key.atlas_set {
            Some(set_index) => json!({ "texCoord": set_index }),
            None => find_primary_texture_info(&material).cloned().unwrap_or(json!({})),
        };
        let maps = &self.pages[key.page_index].maps;
        let mut create_info = |name, png: &Arc<[u8]>| {
            let mut info = json!({ "index": self.append_texture(builder, key.page_index, name, png) });
            for property in ["texCoord", "extensions"].into_iter().filter(|&property| mapping.get(property).is_some()) {
                info[property] = mapping[property].clone();
            }
            info
        };
        match maps {
            BakedMaps::Mask { png, max_depth } => {
                let mut info = create_info("mask", png);
                info["maxDepth"] = (*max_depth).into();
                set_extra(&mut material, MASK_KEY, info);
            }
            BakedMaps::Material { colour, metallic_roughness, normal } => {
                let metallic_roughness_info = create_info("metallic_roughness", metallic_roughness);
                mask_extensions(&mut material, &metallic_roughness_info);
                material["pbrMetallicRoughness"] = json!({
                    "baseColorTexture": create_info("colour", colour),
                    "metallicRoughnessTexture": metallic_roughness_info,
                });
                if let Some(png) = normal.as_ref().filter(|_| material.get("normalTexture").is_some()) {
                    material["normalTexture"] = create_info("normal", png);
                }
            }
        }
        let index = builder.push_item("materials", material);
        self.material_indices.insert(key, index);
        index
    }

    fn append_texture(
        &mut self,
        builder: &mut Builder,
        page_index: usize,
        name: &'static str,
        png: &Arc<[u8]>,
    ) -> usize {
        let wrap = self.pages[page_index].wrap;
        *self.texture_indices.entry((page_index, name)).or_insert_with(|| {
            let view_index = builder.append_view(Bytes::from_owner(Arc::clone(png)));
            let image = json!({ "name": format!("snowlay_{name}_{page_index}"), "bufferView": view_index, "mimeType": "image/png" });
            let image_index = builder.push_item("images", image);
            append_sampled_texture(builder, image_index, wrap)
        })
    }
}

/// Makes the extensions of `material` follow the baked maps. The red channel of `mask_info` is 0 under snow.
fn mask_extensions(material: &mut Value, mask_info: &Value) {
    let Some(extensions) = material.get_mut("extensions") else { return };
    remove_key(extensions, "KHR_materials_pbrSpecularGlossiness");
    for (name, texture_key) in MASKED_EXTENSIONS {
        if let Some(Value::Object(extension)) = extensions.get_mut(name) {
            extension.entry(texture_key).or_insert_with(|| mask_info.clone());
        }
    }
}
