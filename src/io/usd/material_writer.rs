//! Writes materials as UsdPreviewSurface networks.
//!
//! That shader cannot multiply a primvar by a texture. A colour map therefore replaces vertex colours, and vertex
//! opacities replace an opacity map, whose mean they include.

use openusd::gf;
use openusd::sdf::{self, AssetPath, Value};

use super::layer_builder::{LayerBuilder, to_token};
use crate::io::encoded_image::EncodedImage;
use crate::io::pbr_material::{OpacitySource, PbrMaterial, saturate};
use crate::scene::{Alpha, UvTransform, Wrap};

/// The display primvars that a mesh has.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct VertexInputs {
    pub has_colours: bool,
    pub has_opacities: bool,
}

#[derive(Clone)]
pub(super) struct WrittenMaterial {
    pub path: sdf::Path,
    /// The factor that the vertex opacities of a mesh must include.
    pub opacity_factor: f32,
}

/// Stores an image, and returns its asset path. Returns `None` if it cannot be converted to PNG or JPEG.
pub(super) type ImageStore<'a> = &'a mut dyn FnMut(&EncodedImage) -> Option<String>;

/// One output of a `UsdUVTexture`.
struct TextureSample<'a> {
    image: &'a EncodedImage,
    output_name: &'a str,
    is_srgb: bool,
    scale: [f32; 4],
    bias: [f32; 4],
    wrap: [Wrap; 2],
}

struct NetworkWriter<'a> {
    layer: &'a mut LayerBuilder,
    store_image: ImageStore<'a>,
    material_path: sdf::Path,
    surface_path: sdf::Path,
    /// The output of the reader of `st`, once a texture needs it.
    uv_output: Option<sdf::Path>,
}

pub(super) fn write_material<'a>(
    layer: &'a mut LayerBuilder,
    store_image: ImageStore<'a>,
    parent: &sdf::Path,
    material: &PbrMaterial,
    inputs: VertexInputs,
) -> WrittenMaterial {
    let material_path = layer.define_prim(parent, &material.name, "Material");
    let surface_path = define_shader(layer, &material_path, "Surface", "UsdPreviewSurface");
    let surface_output = layer.declare_attribute(&surface_path, "outputs:surface", "token");
    let terminal = layer.declare_attribute(&material_path, "outputs:surface", "token");
    layer.connect_attribute(&terminal, surface_output);
    let mut writer = NetworkWriter { layer, store_image, material_path, surface_path, uv_output: None };
    writer.write_colours(material, inputs);
    writer.write_microsurface(material);
    let opacity_factor = if material.alpha == Alpha::Opaque { 1.0 } else { writer.write_opacity(material, inputs) };
    WrittenMaterial { path: writer.material_path, opacity_factor }
}

impl NetworkWriter<'_> {
    fn write_colours(&mut self, material: &PbrMaterial, inputs: VertexInputs) {
        let [red, green, blue, _] = material.base_colour.map(saturate);
        let colour = self.add_input("diffuseColor", "color3f", gf::vec3f(red, green, blue));
        if let Some(image) = &material.colour_map {
            self.connect_texture(&colour, "Colour", create_colour_sample(image, [red, green, blue], material.wrap));
        } else if inputs.has_colours {
            let output = self.define_primvar_reader("displayColor", "float3");
            self.layer.connect_attribute(&colour, output);
        }
        if material.emission != [0.0; 3] {
            let factor = material.emission.map(saturate);
            // Without its map, the factor would make the whole surface emit.
            let constant = if material.emission_map.is_some() { [0.0; 3] } else { factor };
            let emission = self.add_input("emissiveColor", "color3f", gf::Vec3f::from(constant));
            if let Some(image) = &material.emission_map {
                self.connect_texture(&emission, "Emission", create_colour_sample(image, factor, material.wrap));
            }
        }
    }

    fn write_microsurface(&mut self, material: &PbrMaterial) {
        let map = material.metallic_roughness_map.as_ref().filter(|(map, _)| map.uv_transform == UvTransform::IDENTITY);
        for (index, (name, value, output_name)) in
            [("roughness", material.roughness, "g"), ("metallic", material.metallic, "b")].into_iter().enumerate()
        {
            let input = self.add_input(name, "float", saturate(value));
            if let Some((map, factors)) = map {
                self.connect_texture(
                    &input,
                    name,
                    create_data_sample(&map.image, output_name, [factors[index]; 4], map.wrap),
                );
            }
        }
        let normal_map =
            material.normal_map.as_ref().filter(|map| !material.normal_map_may_be_heights || !map.is_greyscale());
        if let Some(image) = normal_map.and_then(|map| scale_normal_map(map, material.normal_scale)) {
            let input = self.add_input("normal", "normal3f", gf::vec3f(0.0, 0.0, 1.0));
            let sample = create_data_sample(&image, "rgb", [2.0, 2.0, 2.0, 1.0], material.wrap);
            self.connect_texture(&input, "Normal", TextureSample { bias: [-1.0, -1.0, -1.0, 0.0], ..sample });
        }
    }

    /// Returns the factor that vertex opacities must include.
    fn write_opacity(&mut self, material: &PbrMaterial, inputs: VertexInputs) -> f32 {
        if let Alpha::Mask(cutoff) = material.alpha {
            self.add_input("opacityThreshold", "float", saturate(cutoff));
        } else {
            // Otherwise a transparent texel would keep its highlights, as glass does.
            self.add_input("opacityMode", "token", to_token("presence"));
        }
        let (map, mut factor) = (material.get_opacity_map(), saturate(material.base_colour[3]));
        let input = self.add_input("opacity", "float", factor);
        // A cut-out needs its map more than its vertex opacities.
        if inputs.has_opacities && (material.alpha == Alpha::Blend || map.is_none()) {
            if let Some(pixels) = map.and_then(|map| map.decode()) {
                let alpha_sum: u64 = pixels.pixels().map(|pixel| u64::from(pixel[3])).sum();
                factor *= alpha_sum as f32 / (255.0 * pixels.pixels().len().max(1) as f32);
            }
            let output = self.define_primvar_reader("displayOpacity", "float");
            self.layer.connect_attribute(&input, output);
        } else if let Some(map) = map {
            let image = match material.opacity_source {
                OpacitySource::ColourMapAlpha => Some(map.image),
                _ => map
                    .bake_into_alpha(None)
                    .and_then(|pixels| EncodedImage::from_pixels(format!("{}_opacity", map.image.name), &pixels)),
            };
            if let Some(image) = image {
                let sample = create_data_sample(&image, "a", [1.0, 1.0, 1.0, factor], material.wrap);
                // Importers give each image one colour space, which does not affect its alpha.
                self.connect_texture(&input, "Opacity", TextureSample { is_srgb: true, ..sample });
            }
        }
        factor
    }

    fn add_input(&mut self, name: &str, type_name: &str, value: impl Into<Value>) -> sdf::Path {
        self.layer.add_attribute(&self.surface_path, &format!("inputs:{name}"), type_name, value)
    }

    /// Returns the path of its output.
    fn define_primvar_reader(&mut self, primvar_name: &str, type_name: &str) -> sdf::Path {
        let path =
            define_shader(self.layer, &self.material_path, primvar_name, &format!("UsdPrimvarReader_{type_name}"));
        self.layer.add_attribute(&path, "inputs:varname", "string", Value::String(primvar_name.to_owned()));
        self.layer.declare_attribute(&path, "outputs:result", type_name)
    }

    fn connect_texture(&mut self, input: &sdf::Path, name: &str, sample: TextureSample) {
        let Some(asset_path) = (self.store_image)(sample.image) else { return };
        let uv_output = self.uv_output.take().unwrap_or_else(|| self.define_primvar_reader("st", "float2"));
        let layer = &mut *self.layer;
        let path = define_shader(layer, &self.material_path, name, "UsdUVTexture");
        layer.add_attribute(&path, "inputs:file", "asset", Value::AssetPath(AssetPath::new(asset_path)));
        layer.add_attribute(
            &path,
            "inputs:sourceColorSpace",
            "token",
            to_token(if sample.is_srgb { "sRGB" } else { "raw" }),
        );
        for (name, wrap) in ["inputs:wrapS", "inputs:wrapT"].into_iter().zip(sample.wrap) {
            let mode = match wrap {
                Wrap::Repeat => "repeat",
                Wrap::Mirror => "mirror",
                Wrap::Clamp => "clamp",
            };
            layer.add_attribute(&path, name, "token", to_token(mode));
        }
        for (name, value, default) in [("inputs:scale", sample.scale, 1.0), ("inputs:bias", sample.bias, 0.0)] {
            if value != [default; 4] {
                layer.add_attribute(&path, name, "float4", gf::Vec4f::from(value));
            }
        }
        let uv_input = layer.declare_attribute(&path, "inputs:st", "float2");
        layer.connect_attribute(&uv_input, self.uv_output.insert(uv_output).clone());
        let output_type = if sample.output_name == "rgb" { "float3" } else { "float" };
        let output = layer.declare_attribute(&path, &format!("outputs:{}", sample.output_name), output_type);
        layer.connect_attribute(input, output);
    }
}

fn define_shader(layer: &mut LayerBuilder, material: &sdf::Path, name: &str, id: &str) -> sdf::Path {
    let path = layer.define_prim(material, name, "Shader");
    layer.add_uniform_attribute(&path, "info:id", "token", to_token(id));
    path
}

fn create_data_sample<'a>(
    image: &'a EncodedImage,
    output_name: &'a str,
    scale: [f32; 4],
    wrap: [Wrap; 2],
) -> TextureSample<'a> {
    TextureSample { image, output_name, is_srgb: false, scale, bias: [0.0; 4], wrap }
}

fn create_colour_sample(image: &EncodedImage, [red, green, blue]: [f32; 3], wrap: [Wrap; 2]) -> TextureSample<'_> {
    TextureSample { is_srgb: true, ..create_data_sample(image, "rgb", [red, green, blue, 1.0], wrap) }
}

/// Applies a strength to the texels, because USD requires one fixed scale and bias of an 8-bit normal map.
fn scale_normal_map(image: &EncodedImage, strength: f32) -> Option<EncodedImage> {
    if strength == 1.0 || !strength.is_finite() {
        return Some(image.clone());
    }
    let mut pixels = image.decode()?;
    for pixel in pixels.pixels_mut() {
        let [x, y, z] = [0, 1, 2].map(|channel| f32::from(pixel[channel]) / 127.5 - 1.0);
        let normal = glam::Vec3::new(x * strength, y * strength, z).normalize_or(glam::Vec3::Z);
        pixel.0[..3].copy_from_slice(&normal.to_array().map(|component| ((component + 1.0) * 127.5).round() as u8));
    }
    EncodedImage::from_pixels(image.name.clone(), &pixels)
}
