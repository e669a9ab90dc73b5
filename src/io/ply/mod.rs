//! Reads ASCII PLY, and binary PLY of either byte order.

mod body;
mod colours;
mod faces;
mod header;

use std::iter::repeat_n;

use super::assets::AssetLoader;
use super::error::{Cause, ParseError};
use super::limits;
use super::model::{Model, gather_attribute, zero_non_finite};
use super::pbr_material::{OpacitySource, PbrMaterial, to_scene_materials};
use super::polygon::Triangulator;
use crate::scene::{Alpha, Object, Part, Scene};
use crate::settings::{Message, message};
use body::{Body, ScalarType};
use colours::ColourReader;
use faces::Faces;
use header::{Element, Header};

/// The maximum number of skipped elements and properties that a warning names.
const MAX_LISTED_NAME_COUNT: usize = 8;

pub(super) fn read_ply(
    bytes: &[u8],
    assets: &mut AssetLoader,
    attribute_names: &[String],
) -> Result<Model, ParseError> {
    let Header { elements, texture_names, mut body } = Header::parse(bytes)?;
    let elements: Vec<&Element> = elements.iter().filter(|element| element.count > 0).collect();
    let vertex_count = elements.iter().find(|element| element.name == "vertex").map_or(0, |element| element.count);
    let (mut model, mut face_sets) = (Model::default(), Vec::new());
    for element in &elements {
        match element.name.as_str() {
            "vertex" if model.scene.positions.is_empty() => model = read_vertices(element, &mut body, attribute_names)?,
            "face" => face_sets.push(Faces::from_polygons(element, &mut body, vertex_count)?),
            "tristrips" => face_sets.push(Faces::from_strips(element, &mut body, vertex_count)?),
            _ => element.read_items(&mut body, |_| Ok(()))?,
        }
    }
    assets.warnings.extend(describe_unused_data(&elements));
    if body.has_unread_data() {
        assets.warnings.push("skipped the data after the elements that the header declares".into());
    }
    if texture_names.len() > 1 && face_sets.iter().all(|faces| faces.texture_indices.is_empty()) {
        assets.warnings.push("the faces have no texnumber, so all use the first TextureFile".into());
    }

    apply_face_attributes(&mut model, &mut face_sets, &mut assets.warnings);
    triangulate_by_texture(&mut model.scene, &face_sets, texture_names.len());
    assign_materials(&mut model, &texture_names, assets);
    Ok(model)
}

fn read_vertices(element: &Element, body: &mut Body, attribute_names: &[String]) -> Result<Model, ParseError> {
    let create_error = || Cause::malformed("vertices have no x, y and z").at("the header");
    let position_indices = element.select_scalars(&[["x", "y", "z"]]).ok_or_else(create_error)?;
    let normal_indices = element.select_scalars(&[["nx", "ny", "nz"], ["normal_x", "normal_y", "normal_z"]]);
    let uv_indices =
        element.select_scalars(&[["s", "t"], ["u", "v"], ["texture_u", "texture_v"], ["texture_s", "texture_t"]]);
    let (mut model, mut colours) = (Model::default(), ColourReader::new(element));
    let select_property = |name: &String| {
        let [index] = element.select_scalars(&[[name.to_ascii_lowercase().as_str()]])?;
        // Bytes and shorts hold fractions, as they do in a colour.
        Some(match element.properties[index].value_type {
            ScalarType::U8 => (index, f32::from(u8::MAX)),
            ScalarType::U16 => (index, f32::from(u16::MAX)),
            _ => (index, 1.0),
        })
    };
    let named_properties: Vec<_> = attribute_names.iter().map(select_property).collect();
    model.scene.attributes.resize_with(attribute_names.len(), Default::default);
    element.read_items(body, |values| {
        let get_value = |property: usize| values[property][0] as f32;
        model.scene.positions.push(limits::check_position(position_indices.map(|property| values[property][0]))?);
        model.shading.normals.extend(normal_indices.map(|indices| zero_non_finite(indices.map(get_value))));
        model.scene.uvs.extend(uv_indices.map(|[u, v]| zero_non_finite([get_value(u), 1.0 - get_value(v)])));
        colours.push_item(values);
        for (attribute, property) in model.scene.attributes.iter_mut().zip(&named_properties) {
            attribute.values.extend(property.map(|(index, max_value)| get_value(index) / max_value));
        }
        Ok(())
    })?;
    model.scene.colours = colours.into_linear();
    Ok(model)
}

fn describe_unused_data(elements: &[&Element]) -> Option<Message> {
    let names: Vec<String> = elements.iter().flat_map(|element| element.list_unused_data()).collect();
    let name_list = names[..names.len().min(MAX_LISTED_NAME_COUNT)].join(", ");
    let suffix = if names.len() > MAX_LISTED_NAME_COUNT { " and more" } else { "" };
    (!names.is_empty()).then(|| message!("skipped PLY data that the output cannot hold: {name_list}{suffix}"))
}

/// Gives each corner a vertex of its own if the faces have colours or texture coordinates, and stores those in it.
fn apply_face_attributes(Model { scene, shading }: &mut Model, face_sets: &mut [Faces], warnings: &mut Vec<Message>) {
    let is_varying = |colours: &[[f32; 4]]| colours.iter().any(|colour| *colour != colours[0]);
    // MeshLab writes both kinds of colour, with a constant for the one that is unset.
    for faces in face_sets.iter_mut().filter(|faces| !faces.colours.is_empty() && !scene.colours.is_empty()) {
        match (is_varying(&scene.colours), is_varying(&faces.colours)) {
            (false, true) => continue,
            (true, true) => warnings.push("skipped the face colours, since the vertices have colours too".into()),
            (_, false) => {}
        }
        faces.colours.clear();
    }
    let has_uvs = face_sets.iter().any(|faces| !faces.uvs.is_empty());
    let has_colours = face_sets.iter().any(|faces| !faces.colours.is_empty());
    if !has_uvs && !has_colours {
        return;
    }
    let corners: Vec<u32> = face_sets.iter().flat_map(|faces| &faces.corners).copied().collect();
    scene.positions = gather_attribute(&scene.positions, &corners);
    shading.normals = gather_attribute(&shading.normals, &corners);
    scene.uvs = gather_attribute(&scene.uvs, &corners);
    scene.colours = gather_attribute(&scene.colours, &corners);
    scene.attributes.iter_mut().for_each(|attribute| attribute.values = gather_attribute(&attribute.values, &corners));
    if has_uvs {
        scene.uvs.resize(corners.len(), [0.0; 2]);
    }
    if has_colours {
        scene.colours.resize(corners.len(), [1.0; 4]);
    }
    let mut first_vertex = 0;
    for faces in face_sets {
        let colours =
            faces.colours.iter().zip(&faces.sizes).flat_map(|(&colour, &size)| repeat_n(colour, size as usize));
        scene.colours.iter_mut().skip(first_vertex).zip(colours).for_each(|(slot, colour)| *slot = colour);
        scene.uvs.iter_mut().skip(first_vertex).zip(&faces.uvs).for_each(|(slot, &uv)| *slot = uv);
        faces.corners.iter_mut().zip(first_vertex..).for_each(|(corner, vertex)| *corner = vertex as u32);
        first_vertex += faces.corners.len();
    }
}

/// Fills `scene` with one part for each used texture. Its material is the texture's index, or `texture_count` for none.
fn triangulate_by_texture(scene: &mut Scene, face_sets: &[Faces], texture_count: usize) {
    let (mut triangulator, mut triangle_lists) = (Triangulator::default(), vec![Vec::new(); texture_count + 1]);
    for faces in face_sets {
        let mut remaining_corners = faces.corners.as_slice();
        for (face_index, &size) in faces.sizes.iter().enumerate() {
            let polygon = remaining_corners.split_off(..size as usize).unwrap_or_default();
            let texture_index = faces.texture_indices.get(face_index).map_or(0, |&index| index as usize);
            let triangles = &mut triangle_lists[texture_index.min(texture_count)];
            triangulator.triangulate(polygon, |vertex| scene.positions[vertex as usize], triangles);
        }
    }
    scene.objects = vec![Object::default()];
    for (texture_index, triangles) in triangle_lists.into_iter().enumerate().filter(|(_, list)| !list.is_empty()) {
        let start = scene.triangles.len();
        scene.parts.push(Part { triangles: start..start + triangles.len(), object: 0, material: Some(texture_index) });
        if start == 0 {
            scene.triangles = triangles;
        } else {
            scene.triangles.extend(triangles);
        }
    }
}

/// Replaces the texture index of each part by a material, or by none if it is opaque and has no image.
fn assign_materials(Model { scene, shading }: &mut Model, texture_names: &[String], assets: &mut AssetLoader) {
    let directory = assets.scene_directory.clone();
    let images: Vec<_> = texture_names.iter().map(|name| assets.load_image(name, &directory)).collect();
    let alpha = if scene.colours.iter().any(|colour| colour[3] < 1.0) { Alpha::Blend } else { Alpha::Opaque };
    let untextured = PbrMaterial { alpha, opacity_source: OpacitySource::None, ..PbrMaterial::create_fallback(scene) };
    for part in &mut scene.parts {
        let material = match part.material.and_then(|texture_index| images.get(texture_index)?.as_ref()) {
            Some(image) => Some(PbrMaterial {
                name: image.name.clone(),
                base_colour: [1.0; 4],
                colour_map: Some(image.clone()),
                ..untextured.clone()
            }),
            None => (alpha != Alpha::Opaque).then(|| untextured.clone()),
        };
        part.material = material.is_some().then_some(shading.materials.len());
        shading.materials.extend(material);
    }
    scene.materials = to_scene_materials(&shading.materials);
}
