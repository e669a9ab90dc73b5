//! Assembles a model from meshes and the objects that show them. A repeated mesh is stored once.

use nalgebra::Matrix4;

use super::error::{Cause, ParseError};
use super::limits::{self, GeometryTotals};
use super::model::{
    Model, NormalTransform, append_attribute, append_named_attributes, compute_extent_and_centre, is_mirroring,
};
use super::pbr_material::{PbrMaterial, to_scene_materials};
use super::triangle_mesh::TriangleMesh;
use crate::scene::{Instance, Object, Part, apply_affine_transform};

/// An object that shows copies of one mesh.
pub(super) struct MeshObject {
    pub object: Object,
    pub mesh_index: usize,
    /// From the mesh's coordinates to the scene's, for each copy.
    pub transforms: Vec<Matrix4<f64>>,
}

/// The model has one object for each of `objects`, in the same order.
pub(super) fn assemble_model(
    meshes: &[TriangleMesh],
    objects: Vec<MeshObject>,
    materials: Vec<PbrMaterial>,
) -> Result<Model, ParseError> {
    let locate_error = |object: &Object, cause: Cause| cause.at(format_args!("object \"{}\"", object.name));
    let (mut copy_counts, mut totals) = (vec![0; meshes.len()], GeometryTotals::default());
    for MeshObject { object, mesh_index, transforms } in &objects {
        let mesh = &meshes[*mesh_index];
        copy_counts[*mesh_index] += transforms.len();
        let mesh_totals = GeometryTotals {
            triangle_count: mesh.triangles.len(),
            vertex_count: mesh.positions.len(),
            primitive_count: mesh.sections.len(),
        };
        totals.add_copies(mesh_totals, transforms.len()).map_err(|cause| locate_error(object, cause))?;
    }

    let mut model = Model::default();
    // For each stored mesh, its first stored triangle and a cube that contains it.
    let mut stored_meshes = vec![None; meshes.len()];
    for MeshObject { object, mesh_index, transforms } in objects {
        let (mesh, is_shared) = (&meshes[mesh_index], copy_counts[mesh_index] > 1);
        for transform in transforms.into_iter().filter(|_| !mesh.triangles.is_empty()) {
            let (first_triangle, (extent, centre)) = *stored_meshes[mesh_index].get_or_insert_with(|| {
                let stored_transform = if is_shared { Matrix4::identity() } else { transform };
                (store_mesh(&mut model, mesh, &stored_transform), compute_extent_and_centre(&mesh.positions))
            });
            let max_coordinates =
                apply_affine_transform(&transform.abs(), centre.abs().add_scalar(extent / 2.0).into());
            limits::check_position(max_coordinates).map_err(|cause| locate_error(&object, cause))?;
            let scene = &mut model.scene;
            let parts = scene.parts.len()..scene.parts.len() + mesh.sections.len();
            scene.instances.push(Instance { mesh_id: mesh_index, transform, parts });
            for (triangles, material) in &mesh.sections {
                let triangles = scene.add_placement(
                    first_triangle + triangles.start..first_triangle + triangles.end,
                    is_shared.then_some(transform),
                    is_shared && is_mirroring(&transform),
                );
                scene.parts.push(Part { triangles, object: scene.objects.len(), material: *material });
            }
        }
        model.scene.objects.push(object);
    }
    if model.scene.placements.iter().all(|placement| placement.transform.is_none()) {
        model.scene.placements.clear();
    }
    model.scene.materials = to_scene_materials(&materials);
    model.shading.materials = materials;
    Ok(model)
}

/// Appends the transformed vertices and the triangles of `mesh`, and returns the index of its first triangle.
fn store_mesh(Model { scene, shading }: &mut Model, mesh: &TriangleMesh, transform: &Matrix4<f64>) -> usize {
    let (first_vertex, first_triangle) = (scene.positions.len(), scene.triangles.len());
    scene.positions.extend(mesh.positions.iter().map(|&position| apply_affine_transform(transform, position)));
    let vertices = first_vertex..scene.positions.len();
    let normal_transform = NormalTransform::new(transform);
    let normals = mesh.normals.iter().map(|&normal| normal_transform.apply(normal));
    append_attribute(&mut shading.normals, normals, &vertices, [0.0; 3]);
    append_attribute(&mut scene.uvs, mesh.uvs.iter().copied(), &vertices, [0.0; 2]);
    append_attribute(&mut scene.colours, mesh.colours.iter().copied(), &vertices, [1.0; 4]);
    append_named_attributes(scene, &mesh.attributes, &vertices);
    let is_mirrored = is_mirroring(transform);
    scene.triangles.extend(
        mesh.triangles.iter().map(|&[a, b, c]| {
            if is_mirrored { [a, c, b] } else { [a, b, c] }.map(|vertex| first_vertex as u32 + vertex)
        }),
    );
    first_triangle
}
