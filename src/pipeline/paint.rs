//! Loads the weights that the setting `paint` names, from the scene's vertices or from images.

use std::path::Path;

use glam::{Vec2, Vec3};

use super::error::Error;
use crate::analysis::SceneSelection;
use crate::io;
use crate::math::{Bounds, srgb};
use crate::scene::{Scene, is_colour_name, split_component};
use crate::settings::{PAINT_WEIGHTS, Paint, PaintSource};
use crate::simulation::WeightImage;
use crate::simulation::support_settings::{PaintLayer, PaintedWeights};

/// The weights of linear red, green and blue in the luminance, as in Rec. 709.
const LUMINANCE_WEIGHTS: Vec3 = Vec3::new(0.2126, 0.7152, 0.0722);
/// glTF's first texture coordinates. A scene has those of a material's texture, and none without a texture.
const UV_ATTRIBUTES: [&str; 2] = ["TEXCOORD_0.r", "TEXCOORD_0.g"];

/// Returns the names of the vertex attributes that must be read from a file for `paints`.
pub(super) fn list_attribute_names(paints: &[Paint]) -> Vec<String> {
    let mut names = Vec::new();
    for paint in paints {
        match &paint.source {
            PaintSource::Attribute(name) => names.push(name.clone()),
            PaintSource::Image(_) => names.extend(UV_ATTRIBUTES.map(str::to_owned)),
            PaintSource::Constant(_) => {}
        }
    }
    names.sort_unstable();
    names.dedup();
    names
}

/// Returns `None` without `paints`. On each part, the last one whose source that part has applies.
pub(super) fn load_paint(selection: &SceneSelection<'_>, paints: &[Paint]) -> Result<Option<PaintedWeights>, Error> {
    if paints.is_empty() {
        return Ok(None);
    }
    let scene: &Scene = &selection.scene;
    let (mut layers, mut part_layers) = (Vec::new(), vec![[None; 2]; scene.parts.len() + 1]);
    for paint in paints {
        let create_error = |cause: String| Error::Paint { value: paint.to_string(), cause };
        let mut parts = match &paint.pattern {
            Some(pattern) => selection.find_matching_parts("paint", pattern)?,
            None => (0..part_layers.len()).collect(),
        };
        let mut retain_parts = |has_source: &dyn Fn([usize; 3]) -> bool, source_name: &str| {
            let get_vertices = |triangle| scene.get_vertices(triangle).map(|vertex| vertex as usize);
            let matched_count = parts.len();
            parts.retain(|&index| {
                scene.parts.get(index).is_some_and(|part| part.triangles.clone().map(get_vertices).any(has_source))
            });
            let subject = if paint.pattern.is_some() { "no matching object" } else { "no object" };
            if parts.is_empty() && matched_count > 0 {
                return Err(create_error(format!("{subject} has {source_name}")));
            }
            Ok(())
        };
        layers.push(match &paint.source {
            &PaintSource::Constant(weight) => PaintLayer::Constant(weight as f32),
            PaintSource::Attribute(name) => {
                let values = read_vertex_values(scene, name);
                let has_value = |[vertex, ..]: [usize; 3]| values.get(vertex).is_some_and(|value| !value.is_nan());
                retain_parts(&has_value, &format!("the vertex attribute {name:?}"))?;
                PaintLayer::Vertices(values.into_iter().map(convert_to_weight).collect())
            }
            PaintSource::Image(path) => {
                let uvs = read_uvs(scene);
                retain_parts(&|[a, b, _]| uvs.get(a) != uvs.get(b), "texture coordinates")?;
                load_image_layer(path, uvs).map_err(|cause| create_error(cause.to_string()))?
            }
        });
        parts.into_iter().for_each(|part| part_layers[part][paint.target as usize] = Some(layers.len() - 1));
    }
    Ok(Some(PaintedWeights::new(scene, layers, part_layers)))
}

fn find_attribute<'a>(scene: &'a Scene, name: &str) -> Option<&'a [f32]> {
    let attribute = scene.attributes.iter().find(|attribute| attribute.name == name)?;
    (attribute.values.len() == scene.positions.len()).then_some(&attribute.values)
}

/// Returns a value for each vertex, or none. A colour gives its sRGB value, as a pixel of an image does.
fn read_vertex_values(scene: &Scene, name: &str) -> Vec<f32> {
    let (base_name, component) = split_component(name);
    let read_colour = |colour: &[f32; 4]| match component {
        Some(3) => colour[3],
        Some(channel) => srgb::encode_channel(colour[channel]),
        None => srgb::encode_channel(Vec3::from_slice(colour).dot(LUMINANCE_WEIGHTS)),
    };
    match find_attribute(scene, name) {
        Some(values) => values.to_vec(),
        None if is_colour_name(base_name) => scene.colours.iter().map(read_colour).collect(),
        None => Vec::new(),
    }
}

fn convert_to_weight(value: f32) -> f32 {
    if value.is_nan() { 1.0 } else { value.clamp(*PAINT_WEIGHTS.start() as f32, *PAINT_WEIGHTS.end() as f32) }
}

/// Returns the texture coordinates of each vertex, or none.
fn read_uvs(scene: &Scene) -> Vec<Vec2> {
    let uvs: Vec<Vec2> = match UV_ATTRIBUTES.map(|name| find_attribute(scene, name)) {
        [Some(us), Some(vs)] => us.iter().zip(vs).map(|(&u, &v)| Vec2::new(u, v)).collect(),
        _ => scene.uvs.iter().copied().map(Vec2::from).collect(),
    };
    uvs.into_iter().map(|uv| if uv.is_finite() { uv } else { Vec2::ZERO }).collect()
}

fn load_image_layer(path: &Path, uvs: Vec<Vec2>) -> image::ImageResult<PaintLayer> {
    let image = WeightImage::new(&io::read_weight_image(path)?, Bounds::from_points([Vec3::ZERO, Vec3::ONE]));
    // A black image has no table.
    Ok(image.map_or(PaintLayer::Constant(0.0), |image| PaintLayer::Image(image, uvs)))
}
