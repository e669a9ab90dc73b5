//! Reads the polygons of an FBX mesh, with its skin and blend shapes applied.

use ufbx::{Mesh, Node};

use super::materials::{MaterialReader, UvMapping};
use crate::io::pbr_material::decode_vertex_colour;
use crate::mesh::{FaceSurface, PolygonMesh};
use crate::scene::{is_colour_name, split_component};

/// `node` supplies the materials of `mesh`.
pub(super) fn read_polygons(
    node: &Node,
    mesh: &Mesh,
    material_reader: &mut MaterialReader,
    attribute_names: &[String],
) -> PolygonMesh {
    let materials: Vec<(u32, UvMapping)> =
        node.materials.iter().map(|material| material_reader.read_material(material)).collect();
    let find_uv_set = |mapping: &UvMapping| {
        mesh.uv_sets.iter().find(|set| *set.name == *mapping.set_name).map_or(&mesh.vertex_uv, |set| &set.vertex_uv)
    };
    let uv_sets: Vec<_> = materials.iter().map(|(_, mapping)| find_uv_set(mapping)).collect();
    let mut polygons = PolygonMesh {
        positions: mesh.skinned_position.values.iter().map(|position| [position.x, position.y, position.z]).collect(),
        attributes: attribute_names.iter().map(|name| read_colour_set(mesh, name)).collect(),
        ..PolygonMesh::default()
    };
    for (face_index, face) in mesh.faces.iter().enumerate() {
        let corners = face.index_begin as usize..(face.index_begin + face.num_indices) as usize;
        let slot = mesh.face_material.get(face_index).map_or(0, |&slot| slot as usize);
        let material = materials.get(slot);
        polygons.face_sizes.push(face.num_indices);
        polygons.face_surfaces.push(match mesh.face_hole.get(face_index) {
            Some(true) => FaceSurface::Hole,
            _ => FaceSurface::Material(material.map(|(index, _)| *index)),
        });
        polygons.corners.extend(&(*mesh.skinned_position.indices)[corners.clone()]);
        if mesh.skinned_normal.exists {
            let normals = corners
                .clone()
                .map(|corner| get_corner_value(&mesh.skinned_normal.values, &mesh.skinned_normal.indices, corner));
            polygons.normals.extend(normals.map(|normal| [normal.x, normal.y, normal.z].map(|value| value as f32)));
        }
        if mesh.vertex_uv.exists {
            let uv_set = uv_sets.get(slot).copied().unwrap_or(&mesh.vertex_uv);
            polygons.uvs.extend(corners.clone().map(|corner| {
                let uv = get_corner_value(&uv_set.values, &uv_set.indices, corner);
                let uv = [uv.x as f32, 1.0 - uv.y as f32];
                material.map_or(uv, |(_, mapping)| mapping.transform.apply(uv))
            }));
        }
        // Under a material, vertex colours are usually masks for an engine's shader.
        if mesh.vertex_color.exists && materials.is_empty() {
            let colours =
                corners.map(|corner| get_corner_value(&mesh.vertex_color.values, &mesh.vertex_color.indices, corner));
            let decode = |colour: ufbx::Vec4| {
                decode_vertex_colour([colour.x, colour.y, colour.z].map(|value| value as f32), 1.0)
            };
            polygons.colours.extend(colours.map(decode));
        }
    }
    polygons
}

/// Returns the component that `name` selects of a colour set at each corner, or no values. `colour` is the first set.
fn read_colour_set(mesh: &Mesh, name: &str) -> Vec<[f32; 1]> {
    let (name, component) = split_component(name);
    let is_match = |set: &&ufbx::ColorSet| set.name.eq_ignore_ascii_case(name) || is_colour_name(name);
    let Some(colours) = mesh.color_sets.iter().find(is_match).map(|set| &set.vertex_color) else { return Vec::new() };
    let corners = mesh.faces.iter().flat_map(|face| face.index_begin..face.index_begin + face.num_indices);
    let colours = corners.map(|corner| get_corner_value(&colours.values, &colours.indices, corner as usize));
    colours.map(|ufbx::Vec4 { x, y, z, w }| [[x, y, z, w][component.unwrap_or(0)] as f32]).collect()
}

/// A corner without a value has an index beyond `values`, and gets zero.
fn get_corner_value<T: Copy + Default>(values: &[T], indices: &[u32], corner: usize) -> T {
    indices.get(corner).and_then(|&index| values.get(index as usize)).copied().unwrap_or_default()
}
