//! Converts FBX materials and their embedded or external textures.

use std::path::Path;

use bytes::Bytes;
use rustc_hash::FxHashMap;
use ufbx::{Material, MaterialMap, ShaderType, Texture, WrapMode};

use crate::io::assets::{AssetLoader, Scope};
use crate::io::encoded_image::EncodedImage;
use crate::io::opacity_map::{Channel, OpacityMap};
use crate::io::pbr_material::{OpacitySource, PbrMaterial, saturate};
use crate::io::text::decode_text;
use crate::scene::{Alpha, DEFAULT_ROUGHNESS, UvTransform, Wrap};
use crate::settings::message;

/// The opacity below which a texture cuts the surface out. FBX stores none, and this is glTF's default.
const ALPHA_CUTOFF: f32 = 0.5;

/// How the texture coordinates of a mesh address the textures of a material.
#[derive(Clone)]
pub(super) struct UvMapping {
    pub set_name: String,
    pub transform: UvTransform,
}

/// Converts each material on first use.
pub(super) struct MaterialReader<'a> {
    pub materials: Vec<PbrMaterial>,
    assets: &'a mut AssetLoader,
    /// By the material's index in the file.
    entries: FxHashMap<u32, (u32, UvMapping)>,
    /// By the address of their bytes in the file.
    embedded_images: FxHashMap<*const u8, Option<EncodedImage>>,
}

impl<'a> MaterialReader<'a> {
    pub fn new(file: &ufbx::Scene, assets: &'a mut AssetLoader) -> Self {
        // Resolving a texture protects it from being overwritten, even if it is not read.
        let scene_directory = assets.scene_directory.clone();
        for texture in file.textures.iter().filter(|texture| texture.has_file) {
            _ = assets.resolve_path(&get_file_name(texture), &scene_directory, Scope::TextureDirectories);
        }
        Self { materials: Vec::new(), assets, entries: FxHashMap::default(), embedded_images: FxHashMap::default() }
    }

    /// Returns the index of `material` in `materials`, and its mapping.
    pub fn read_material(&mut self, material: &Material) -> (u32, UvMapping) {
        let id = material.element.typed_id;
        if !self.entries.contains_key(&id) {
            let (converted, mapping) = self.convert_material(material);
            self.entries.insert(id, (self.materials.len() as u32, mapping));
            self.materials.push(converted);
        }
        self.entries[&id].clone()
    }

    fn convert_material(&mut self, material: &Material) -> (PbrMaterial, UvMapping) {
        let (pbr, fbx) = (&material.pbr, &material.fbx);
        let colour_texture = get_file_texture(&pbr.base_color);
        let opacity_texture =
            [&pbr.opacity, &fbx.transparency_color, &fbx.transparency_factor].into_iter().find_map(get_file_texture);
        let normal_texture = get_file_texture(&pbr.normal_map).or_else(|| get_file_texture(&fbx.bump));
        let emission_texture = get_file_texture(&pbr.emission_color);
        let main_texture = colour_texture.or(opacity_texture).or(normal_texture).or(emission_texture);
        let mapping = UvMapping {
            set_name: main_texture.map(|texture| texture.uv_set.to_string()).unwrap_or_default(),
            transform: main_texture.map_or(UvTransform::IDENTITY, get_uv_transform),
        };
        let get_relative_transform = |texture| get_uv_transform(texture).relative_to(mapping.transform);

        let colour_map = colour_texture.and_then(|texture| self.load_image(texture));
        let emission_map = emission_texture.and_then(|texture| self.load_image(texture));
        let opacity_map = opacity_texture.and_then(|texture| {
            let map = OpacityMap::new(self.load_image(texture)?, Channel::AlphaOrLuminance, get_wrap_modes(texture));
            // The brightness of a colour map is not an opacity.
            let channel = if Some(&map.image) == colour_map.as_ref() { Channel::Alpha } else { map.channel };
            Some(OpacityMap { channel, uv_transform: get_relative_transform(texture), ..map })
        });
        // A texture replaces the value of its property.
        let [red, green, blue] = if colour_map.is_some() { [1.0; 3] } else { get_colour(&pbr.base_color, 0.8) };
        let opacity = if opacity_texture.is_some() { 1.0 } else { saturate(get_opacity(material)) };
        let emission = if emission_map.is_some() { [1.0; 3] } else { get_colour(&pbr.emission_color, 0.0) };
        let converted = PbrMaterial {
            name: material.element.name.to_string(),
            base_colour: [red, green, blue, opacity],
            alpha: match opacity_map {
                Some(_) => Alpha::Mask(ALPHA_CUTOFF),
                None if opacity < 1.0 => Alpha::Blend,
                None => Alpha::Opaque,
            },
            roughness: saturate(get_scalar(&pbr.roughness, DEFAULT_ROUGHNESS)),
            metallic: saturate(get_scalar(&pbr.metalness, 0.0)),
            emission: emission.map(|channel| channel * get_scalar(&pbr.emission_factor, 1.0)),
            opacity_source: match opacity_map {
                Some(map) => OpacitySource::Separate(map),
                None if opacity < 1.0 => OpacitySource::None,
                None => OpacitySource::ColourMapAlpha,
            },
            colour_map,
            emission_map,
            normal_map: normal_texture.and_then(|texture| self.load_image(texture)),
            normal_map_may_be_heights: true,
            normal_uv_transform: normal_texture.map(get_relative_transform),
            wrap: main_texture.map(get_wrap_modes).unwrap_or_default(),
            ..PbrMaterial::default()
        };
        (converted, mapping)
    }

    fn load_image(&mut self, texture: &Texture) -> Option<EncodedImage> {
        let name = get_file_name(texture);
        if texture.content.is_empty() {
            return self.assets.load_image(&name, &self.assets.scene_directory.clone());
        }
        let decode_header = || {
            let image =
                EncodedImage::from_bytes(Path::new(&name.replace('\\', "/")), Bytes::copy_from_slice(&texture.content));
            if image.is_none() {
                self.assets.warnings.push(message!("skipped a texture: the embedded \"{name}\" is not an image"));
            }
            image
        };
        self.embedded_images.entry(texture.content.as_ptr()).or_insert_with(decode_header).clone()
    }
}

/// Returns the texture of `map`, or the first file of a layered or procedural one.
fn get_file_texture(map: &MaterialMap) -> Option<&Texture> {
    map.texture.as_deref().filter(|_| map.texture_enabled)?.file_textures.first().map(|texture| &**texture)
}

fn get_file_name(texture: &Texture) -> String {
    let names = [&texture.raw_relative_filename, &texture.raw_absolute_filename];
    names.into_iter().find(|name| !name.is_empty()).map(|name| decode_text(name).into_owned()).unwrap_or_default()
}

fn get_wrap_modes(texture: &Texture) -> [Wrap; 2] {
    [texture.wrap_u, texture.wrap_v].map(|mode| if mode == WrapMode::Clamp { Wrap::Clamp } else { Wrap::Repeat })
}

/// Exporters store the tiling and offset of the coordinates as the texture's scaling and translation.
fn get_uv_transform(texture: &Texture) -> UvTransform {
    let matrix = ufbx::transform_to_matrix(&texture.uv_transform);
    let rows = [[matrix.m00, matrix.m01, matrix.m03], [matrix.m10, matrix.m11, matrix.m13]];
    UvTransform::from_bottom_left_rows(rows.map(|row| row.map(|value| value as f32)))
}

fn get_scalar(map: &MaterialMap, default: f32) -> f32 {
    if map.has_value { map.value_vec4.x as f32 } else { default }
}

fn get_colour(map: &MaterialMap, default: f32) -> [f32; 3] {
    let value = map.value_vec4;
    if map.has_value { [value.x, value.y, value.z].map(|channel| saturate(channel as f32)) } else { [default; 3] }
}

fn get_opacity(material: &Material) -> f32 {
    if !matches!(
        material.shader_type,
        ShaderType::Unknown | ShaderType::FbxLambert | ShaderType::FbxPhong | ShaderType::BlenderPhong
    ) {
        return get_scalar(&material.pbr.opacity, 1.0);
    }
    // Exporters disagree about the transparency factor and colour, but most also write the resulting `Opacity`.
    let colour = get_colour(&material.fbx.transparency_color, 0.0);
    let transparency = get_scalar(&material.fbx.transparency_factor, 0.0) * colour.iter().sum::<f32>() / 3.0;
    ufbx::find_prop(&material.element.props, "Opacity")
        .map_or(1.0 - transparency, |opacity| opacity.value_vec4.x as f32)
}
