//! Loads an FBX file, and collects its nodes into a visible and a hidden model.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use ufbx::{CoordinateAxes, ErrorType, FileFormat, IndexErrorHandling, LoadOpts, Node, WarningType};

use super::geometry::read_polygons;
use super::materials::MaterialReader;
use super::roles::{Role, assign_roles, list_role_warnings};
use super::transforms::{Axes, read_cameras, to_matrix};
use crate::io::assets::AssetLoader;
use crate::io::error::{Cause, ParseError};
use crate::io::limits::{self, GeometryTotals};
use crate::io::model::Model;
use crate::io::model_assembly::{MeshObject, assemble_model};
use crate::io::triangle_mesh::TriangleMesh;
use crate::scene::{Frame, Object};
use crate::settings::message;

/// The memory that ufbx may use for each byte of a file, besides `limits::MAX_DECODED_BYTES`. Its arrays are deflated.
const MEMORY_PER_FILE_BYTE: usize = 32;

pub(in crate::io) struct FbxScene {
    pub model: Model,
    /// Hidden nodes, coarser levels of detail and colliders. It has the same materials as `model`.
    pub hidden_model: Option<Model>,
    pub frame: Frame,
}

pub(in crate::io) fn read_fbx(
    bytes: &[u8],
    assets: &mut AssetLoader,
    attribute_names: &[String],
) -> Result<FbxScene, ParseError> {
    let file = load_file(bytes)?;
    let axes = Axes::new(&file.settings).map_err(|cause| cause.at("GlobalSettings"))?;
    let roles = assign_roles(&file);
    assets.warnings.extend(list_role_warnings(&file, &roles));
    report_skipped_data(&file, assets);

    // Nodes that give one mesh different materials cannot share its triangles.
    let (mut mesh_indices, mut mesh_nodes) = (FxHashMap::default(), Vec::new());
    let (mut visible_objects, mut hidden_objects) = (Vec::new(), Vec::new());
    let mut totals = GeometryTotals::default();
    for (node, role) in file.nodes.iter().zip(roles) {
        let Some(mesh) = node.mesh.as_deref() else { continue };
        totals.add_primitive([mesh.num_triangles, mesh.num_vertices], 1).map_err(|cause| locate_error(node, cause))?;
        let material_ids: Vec<u32> = node.materials.iter().map(|material| material.element.typed_id).collect();
        let mesh_index = *mesh_indices.entry((mesh.element.typed_id, material_ids)).or_insert_with(|| {
            mesh_nodes.push((&**node, mesh));
            mesh_nodes.len() - 1
        });
        // Skinned positions are in the file's coordinates, whatever the node's transform is.
        let transform =
            if mesh.skinned_is_local { axes.matrix * to_matrix(&node.geometry_to_world) } else { axes.matrix };
        let objects = if role == Role::Visible { &mut visible_objects } else { &mut hidden_objects };
        objects.push(MeshObject { object: create_object(node), mesh_index, transforms: vec![transform] });
    }

    let mut material_reader = MaterialReader::new(&file, assets);
    let polygon_meshes: Vec<_> = mesh_nodes
        .iter()
        .map(|(node, mesh)| read_polygons(node, mesh, &mut material_reader, attribute_names))
        .collect();
    let results: Vec<_> = polygon_meshes.into_par_iter().map(|mesh| TriangleMesh::from_polygons(&mesh)).collect();
    let meshes = (results.into_iter().zip(&mesh_nodes))
        .map(|(result, (node, _))| result.map_err(|cause| locate_error(node, cause)))
        .collect::<Result<Vec<_>, _>>()?;
    let hidden_model = (!hidden_objects.is_empty())
        .then(|| assemble_model(&meshes, hidden_objects, material_reader.materials.clone()))
        .transpose()?;
    let mut model = assemble_model(&meshes, visible_objects, material_reader.materials)?;
    model.scene.cameras = read_cameras(&file, &axes);
    Ok(FbxScene { model, hidden_model, frame: axes.frame })
}

/// ufbx is given no means to open another file.
fn load_file(bytes: &[u8]) -> Result<ufbx::SceneRoot, ParseError> {
    let memory_limit = limits::MAX_DECODED_BYTES.saturating_add(bytes.len().saturating_mul(MEMORY_PER_FILE_BYTE));
    let options = LoadOpts {
        temp_allocator: ufbx::AllocatorOpts { memory_limit, ..Default::default() },
        result_allocator: ufbx::AllocatorOpts { memory_limit, ..Default::default() },
        file_format: FileFormat::Fbx,
        evaluate_skinning: true,
        skip_mesh_parts: true,
        use_blender_pbr_material: true,
        index_error_handling: IndexErrorHandling::AbortLoading,
        node_depth_limit: limits::MAX_NODE_DEPTH as u32,
        target_camera_axes: CoordinateAxes::right_handed_y_up(),
        ..LoadOpts::default()
    };
    ufbx::load_memory(bytes, options).map_err(|error| {
        let cause = match error.type_ {
            ErrorType::TruncatedFile | ErrorType::EmptyFile => Cause::Truncated,
            ErrorType::MemoryLimit => {
                Cause::malformed(format_args!("it expands beyond the limit of {memory_limit} bytes"))
            }
            ErrorType::NodeDepthLimit => {
                Cause::malformed(format_args!("its nodes are deeper than the limit of {}", limits::MAX_NODE_DEPTH))
            }
            ErrorType::BadIndex => Cause::malformed(format_args!("an index is out of range: {}", error.info())),
            _ => Cause::malformed(format_args!(
                "it is truncated, damaged or not FBX (ufbx reports: {})",
                format!("{} {}", error.description, error.info()).trim_end()
            )),
        };
        cause.at("the file")
    })
}

fn report_skipped_data(file: &ufbx::Scene, assets: &mut AssetLoader) {
    for node in &file.nodes {
        let is_nurbs =
            matches!(node.attrib_type, ufbx::ElementType::NurbsSurface | ufbx::ElementType::NurbsTrimSurface);
        if is_nurbs {
            let name = &node.element.name;
            assets.warnings.push(message!("skipped the NURBS surface \"{name}\"; export it as a mesh"));
        }
    }
    for warning in &file.metadata.warnings {
        if matches!(warning.type_, WarningType::TruncatedArray | WarningType::MissingGeometryData) {
            let description = &warning.description;
            assets.warnings.push(message!("the FBX file is damaged: {description}"));
        }
    }
}

/// The names of its ancestors select the object too.
fn create_object(node: &Node) -> Object {
    let ancestors = std::iter::successors(node.parent.as_deref(), |ancestor| ancestor.parent.as_deref());
    let names = ancestors.map(|ancestor| ancestor.element.name.to_string());
    Object { name: node.element.name.to_string(), node: None, groups: names.filter(|name| !name.is_empty()).collect() }
}

fn locate_error(node: &Node, cause: Cause) -> ParseError {
    cause.at(format_args!("node \"{}\"", node.element.name))
}
