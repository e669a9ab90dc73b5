//! Converts the UsdPreviewSurface or MaterialX surface shader of a bound material.

use std::path::Path;

use bytes::Bytes;
use openusd::sdf::{self, Value};
use openusd::usd::{Attribute, Prim};
use openusd_schemas::shade::{Input, Material, MaterialBindingAPI, ProducerFilter, ShadingAttribute};
use rustc_hash::FxHashMap;

use super::context::{Context, ReadError, ReadResult, get_shared_path, to_vectors};
use crate::io::encoded_image::EncodedImage;
use crate::io::opacity_map::{Channel, OpacityMap};
use crate::io::pbr_material::{OpacitySource, PbrMaterial, saturate};
use crate::scene::{Alpha, UvTransform, Wrap};

/// A shader's identifier, after any prefix `ND_`, and its inputs for colour, opacity, roughness and metalness.
const SURFACE_SHADERS: [(&str, [&str; 4]); 4] = [
    ("UsdPreviewSurface", ["diffuseColor", "opacity", "roughness", "metallic"]),
    ("standard_surface", ["base_color", "opacity", "specular_roughness", "metalness"]),
    ("open_pbr_surface", ["base_color", "geometry_opacity", "specular_roughness", "base_metalness"]),
    ("gltf_pbr", ["base_color", "alpha", "roughness", "metallic"]),
];
/// The defaults of UsdPreviewSurface.
const DEFAULT_GREY: f32 = 0.18;
const DEFAULT_SHADER_ROUGHNESS: f32 = 0.5;

/// The primvars that a material reads.
#[derive(Clone)]
pub(super) struct MaterialInputs {
    pub uv_name: Option<String>,
    /// From that primvar, with the origin at the top left, to the coordinates of the colour map.
    pub uv_transform: UvTransform,
    pub colour_name: Option<String>,
    pub opacity_name: Option<String>,
}

impl MaterialInputs {
    const NONE: Self =
        Self { uv_name: None, uv_transform: UvTransform::IDENTITY, colour_name: None, opacity_name: None };
}

/// What a shader's input is connected to.
enum InputSource {
    Unset,
    Constant(Value),
    Texture(TextureOutput),
    Primvar(String),
}

struct TextureOutput {
    image: EncodedImage,
    /// The index of the first channel that the output has.
    channel: usize,
    scale: [f32; 4],
    bias: [f32; 4],
    wrap: [Wrap; 2],
    uv_name: Option<String>,
    uv_transform: UvTransform,
}

impl InputSource {
    fn get_constant<const N: usize>(&self) -> Option<[f32; N]> {
        let Self::Constant(value) = self else { return None };
        to_vectors(value.clone())?.pop()
    }

    fn get_texture(&self) -> Option<&TextureOutput> {
        if let Self::Texture(texture) = self { Some(texture) } else { None }
    }

    fn get_primvar_name(&self) -> Option<String> {
        if let Self::Primvar(name) = self { Some(name.clone()) } else { None }
    }

    fn get_colour(&self, default: f32) -> [f32; 3] {
        match self {
            Self::Texture(TextureOutput { scale: [red, green, blue, _], .. }) => [*red, *green, *blue],
            Self::Primvar(_) => [1.0; 3],
            _ => self.get_constant().unwrap_or([default; 3]),
        }
        .map(saturate)
    }
}

/// Converts each material on first use.
#[derive(Default)]
pub(super) struct MaterialReader {
    pub materials: Vec<PbrMaterial>,
    inputs: Vec<MaterialInputs>,
    /// By the path of the material, and whether it is double-sided.
    indices: FxHashMap<(sdf::Path, bool), u32>,
    display_material: Option<u32>,
    /// By their paths inside packages.
    packaged_images: FxHashMap<String, Option<EncodedImage>>,
}

/// Returns the material that is bound to `prim` for final renders, or else for previews.
pub(super) fn find_bound_material(context: &Context, prim: &Prim) -> ReadResult<Option<Prim>> {
    let binding = MaterialBindingAPI::from_prim_unchecked(prim.clone());
    for purpose in ["full", "preview"] {
        if let Some(path) = binding.compute_bound_material(purpose)? {
            return Ok(Some(context.stage.prim(path)?));
        }
    }
    Ok(None)
}

impl MaterialReader {
    /// Returns the index in `materials` of the material of `prim`.
    pub fn read_bound_material(
        &mut self,
        context: &Context,
        prim: &Prim,
        double_sided: bool,
    ) -> ReadResult<Option<u32>> {
        let Some(material_prim) = find_bound_material(context, prim)? else { return Ok(None) };
        let key = (get_shared_path(&material_prim)?, double_sided);
        if !self.indices.contains_key(&key) {
            let Some(material) = Material::from_prim(material_prim.clone())? else {
                context.warn(prim, format_args!("its binding <{}> is not a Material", material_prim.path()));
                return Ok(None);
            };
            let (converted, inputs) = self
                .convert_material(context, &material_prim, &material)
                .map_err(|error| error.locate(material_prim.path()))?;
            let index = self.push_material(PbrMaterial { double_sided, ..converted }, inputs);
            self.indices.insert(key.clone(), index);
        }
        Ok(Some(self.indices[&key]))
    }

    /// A face without a material shows the display primvars.
    pub fn get_inputs(&self, material: Option<u32>) -> MaterialInputs {
        let (colour_name, opacity_name) = (Some("displayColor".to_owned()), Some("displayOpacity".to_owned()));
        material.map_or(MaterialInputs { colour_name, opacity_name, ..MaterialInputs::NONE }, |index| {
            self.inputs[index as usize].clone()
        })
    }

    /// Returns the material that blends faces by their `displayOpacity`.
    pub fn get_display_material(&mut self) -> u32 {
        let material = PbrMaterial { name: "displayOpacity".to_owned(), alpha: Alpha::Blend, ..PbrMaterial::default() };
        let index = self.display_material.unwrap_or_else(|| self.push_material(material, self.get_inputs(None)));
        *self.display_material.insert(index)
    }

    fn push_material(&mut self, material: PbrMaterial, inputs: MaterialInputs) -> u32 {
        self.materials.push(material);
        self.inputs.push(inputs);
        self.materials.len() as u32 - 1
    }

    fn convert_material(
        &mut self,
        context: &Context,
        prim: &Prim,
        material: &Material,
    ) -> ReadResult<(PbrMaterial, MaterialInputs)> {
        let name = prim.path().name().unwrap_or_default().to_owned();
        let Some((shader, input_names)) = find_surface_shader(context, material)? else {
            context.warn(prim, "has no UsdPreviewSurface or MaterialX surface, so it counts as opaque");
            return Ok((
                PbrMaterial { name, ..PbrMaterial::default() },
                MaterialInputs { opacity_name: None, ..self.get_inputs(None) },
            ));
        };
        let mut read = |name| self.read_input(context, &shader, name);
        let [colour, opacity, emission, normal] =
            [read(input_names[0])?, read(input_names[1])?, read("emissiveColor")?, read("normal")?];
        let read_scalar =
            |name| Ok::<_, ReadError>(read_constant(context, &shader, name)?.map(|[value]| saturate(value)));

        let main_texture = [&colour, &opacity, &normal, &emission].into_iter().find_map(InputSource::get_texture);
        let inputs = MaterialInputs {
            uv_name: main_texture.and_then(|texture| texture.uv_name.clone()),
            uv_transform: main_texture.map_or(UvTransform::IDENTITY, |texture| texture.uv_transform),
            colour_name: colour.get_primvar_name(),
            opacity_name: opacity.get_primvar_name(),
        };
        let opacity_map = opacity.get_texture().map(|texture| OpacityMap {
            gain: texture.scale[texture.channel],
            bias: texture.bias[texture.channel],
            uv_transform: texture.uv_transform.relative_to(inputs.uv_transform),
            ..OpacityMap::new(
                texture.image.clone(),
                [Channel::Red, Channel::Green, Channel::Blue, Channel::Alpha][texture.channel],
                texture.wrap,
            )
        });
        // The opacity of `standard_surface` is a colour.
        let constant_opacity =
            opacity.get_constant::<1>().map(|[value]| value).or(opacity.get_constant::<3>().map(|[_, green, _]| green));
        let constant_opacity = saturate(constant_opacity.unwrap_or(1.0));
        let is_opaque = constant_opacity == 1.0 && opacity_map.is_none() && inputs.opacity_name.is_none();
        let [red, green, blue] = colour.get_colour(DEFAULT_GREY);
        let get_image = |source: &InputSource| source.get_texture().map(|texture| texture.image.clone());
        let converted = PbrMaterial {
            name,
            base_colour: [red, green, blue, constant_opacity],
            alpha: match read_scalar("opacityThreshold")? {
                _ if is_opaque => Alpha::Opaque,
                Some(threshold) if threshold > 0.0 => Alpha::Mask(threshold),
                _ => Alpha::Blend,
            },
            roughness: read_scalar(input_names[2])?.unwrap_or(DEFAULT_SHADER_ROUGHNESS),
            metallic: read_scalar(input_names[3])?.unwrap_or(0.0),
            emission: emission.get_colour(0.0),
            colour_map: get_image(&colour),
            opacity_source: opacity_map.map_or(OpacitySource::None, OpacitySource::Separate),
            emission_map: get_image(&emission),
            normal_map: get_image(&normal),
            normal_uv_transform: normal
                .get_texture()
                .filter(|texture| texture.uv_name == inputs.uv_name)
                .map(|texture| texture.uv_transform.relative_to(inputs.uv_transform)),
            wrap: main_texture.map(|texture| texture.wrap).unwrap_or_default(),
            ..PbrMaterial::default()
        };
        Ok((converted, inputs))
    }

    fn read_input(&mut self, context: &Context, shader: &Prim, name: &str) -> ReadResult<InputSource> {
        let output = match find_producer(shader, name)? {
            None => return Ok(InputSource::Unset),
            Some(ShadingAttribute::Input(input)) => {
                return Ok(input.attribute().get_at(context.time)?.map_or(InputSource::Unset, InputSource::Constant));
            }
            Some(output) => output.into_attribute(),
        };
        let node = output.prim();
        if let Some(primvar_name) = read_primvar_name(context, &node)? {
            return Ok(InputSource::Primvar(primvar_name));
        }
        let Some(file) = find_producer(&node, "file")? else {
            let id = context.get_token(&node, "info:id")?;
            context.warn(
                shader,
                format_args!("its input {name} has its default value, because the node {id} is not evaluated"),
            );
            return Ok(InputSource::Unset);
        };
        let Some(image) = self.load_image(context, file.attribute())? else { return Ok(InputSource::Unset) };
        let read_wrap = |name| -> ReadResult<Wrap> {
            Ok(match read_text(context, &node, name)?.as_deref() {
                Some("clamp" | "black") => Wrap::Clamp,
                Some("mirror") => Wrap::Mirror,
                _ => Wrap::Repeat,
            })
        };
        let (uv_name, uv_transform) = read_uv_source(context, &node)?;
        Ok(InputSource::Texture(TextureOutput {
            image,
            channel: ["outputs:g", "outputs:b", "outputs:a"]
                .iter()
                .position(|&name| name == output.name())
                .map_or(0, |index| index + 1),
            scale: read_constant(context, &node, "scale")?.unwrap_or([1.0; 4]),
            bias: read_constant(context, &node, "bias")?.unwrap_or([0.0; 4]),
            wrap: [read_wrap("wrapS")?, read_wrap("wrapT")?],
            uv_name,
            uv_transform,
        }))
    }

    fn load_image(&mut self, context: &Context, attribute: &Attribute) -> ReadResult<Option<EncodedImage>> {
        let Some(Value::AssetPath(asset)) = attribute.get_at(context.time)? else { return Ok(None) };
        let name = asset.asset_path();
        if name.contains("<UDIM>") {
            context.warn(&attribute.prim(), format_args!("skipped the texture \"{name}\", which has UDIM tiles"));
            return Ok(None);
        }
        if let Some(path) = asset.resolved_path()
            && let Some(entry) = context.resolver.read_package_entry(path)
        {
            let decode_header = || EncodedImage::from_bytes(Path::new(name), Bytes::from_owner(entry.ok()?));
            let image = self.packaged_images.entry(path.to_owned()).or_insert_with(decode_header).clone();
            if image.is_none() {
                context.warn(&attribute.prim(), format_args!("skipped the texture \"{name}\", which is not an image"));
            }
            return Ok(image);
        }
        let layer = attribute.property_stack()?.into_iter().next().map(|site| site.layer).unwrap_or_default();
        let name = asset.resolved_path().unwrap_or(name);
        Ok(context.resolver.assets.borrow_mut().load_image(name, Path::new(&layer).parent().unwrap_or(Path::new(""))))
    }
}

/// Returns the first surface shader that is one of `SURFACE_SHADERS`, with the names of its inputs.
fn find_surface_shader(context: &Context, material: &Material) -> ReadResult<Option<(Prim, [&'static str; 4])>> {
    for render_contexts in [&[][..], &["mtlx"]] {
        let terminal = material.compute_surface_source(render_contexts)?;
        let Some(source) = terminal.as_ref().and_then(|terminal| terminal.sources().first()) else { continue };
        let shader = source.attribute().attribute().prim();
        let id = context.get_token(&shader, "info:id")?;
        if let Some((_, inputs)) =
            SURFACE_SHADERS.iter().find(|(prefix, _)| id.trim_start_matches("ND_").starts_with(prefix))
        {
            return Ok(Some((shader, *inputs)));
        }
    }
    Ok(None)
}

/// Follows the connections of the input `name` to the output of a node, or to an input that has a value.
fn find_producer(node: &Prim, name: &str) -> ReadResult<Option<ShadingAttribute>> {
    let Some(input) = Input::from_attribute(node.attribute(format!("inputs:{name}"))) else { return Ok(None) };
    Ok(input.value_producing_attributes(ProducerFilter::Any)?.into_iter().next())
}

fn read_value(context: &Context, node: &Prim, name: &str) -> ReadResult<Option<Value>> {
    let Some(producer) = find_producer(node, name)? else { return Ok(None) };
    Ok(producer.attribute().get_at(context.time)?)
}

fn read_constant<const N: usize>(context: &Context, node: &Prim, name: &str) -> ReadResult<Option<[f32; N]>> {
    Ok(read_value(context, node, name)?.and_then(|value| to_vectors(value)?.pop()))
}

fn read_text(context: &Context, node: &Prim, name: &str) -> ReadResult<Option<String>> {
    Ok(read_value(context, node, name)?.and_then(|value| value.cast().ok()))
}

/// Returns the name of the primvar that `node` reads, if it is such a node.
fn read_primvar_name(context: &Context, node: &Prim) -> ReadResult<Option<String>> {
    Ok(read_text(context, node, "varname")?.or(read_text(context, node, "geomprop")?))
}

/// Returns the primvar that addresses `texture`, and the `UsdTransform2d` between them.
fn read_uv_source(context: &Context, texture: &Prim) -> ReadResult<(Option<String>, UvTransform)> {
    let find_node =
        |node: &Prim, name| Ok::<_, ReadError>(find_producer(node, name)?.map(|source| source.attribute().prim()));
    let Some(node) = find_node(texture, "st")? else { return Ok((None, UvTransform::IDENTITY)) };
    let Some(reader) = find_node(&node, "in")? else {
        return Ok((read_primvar_name(context, &node)?, UvTransform::IDENTITY));
    };
    let [scale_u, scale_v] = read_constant(context, &node, "scale")?.unwrap_or([1.0; 2]);
    let [u, v] = read_constant(context, &node, "translation")?.unwrap_or([0.0; 2]);
    let (sine, cosine) =
        read_constant::<1>(context, &node, "rotation")?.map_or(0.0, |[degrees]| degrees.to_radians()).sin_cos();
    let rows = [[cosine * scale_u, -sine * scale_v, u], [sine * scale_u, cosine * scale_v, v]];
    Ok((read_primvar_name(context, &reader)?, UvTransform::from_bottom_left_rows(rows)))
}
