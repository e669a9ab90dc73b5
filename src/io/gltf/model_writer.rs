//! Converts a scene of another format to glTF, with a node for each copy of a mesh and a primitive for each material.

use nalgebra::{Matrix4, Vector3};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::geometry::{EncodedPrimitive, Encoding, Geometry};
use super::gpu_instancing::append_instances;
use super::material_writer::MaterialWriter;
use super::scene_writer::{SceneWriter, ensure_uvs};
use crate::io::instance_transform::InstanceTransform;
use crate::io::mesh_layout::{MeshCopies, MeshLayout, Primitive};
use crate::io::model::{Model, Shading, gather_attribute, map_parallel};
use crate::io::pbr_material::PbrMaterial;
use crate::scene::{Camera, Frame, Scene};

const NODE_VISIBILITY: &str = "KHR_node_visibility";
/// The distance to the near clipping plane of a camera, in metres, which glTF requires. It is Blender's default.
const NEAR_PLANE_DISTANCE: f64 = 0.1;

pub(in crate::io) struct ModelWriter {
    writer: SceneWriter,
    material_writer: MaterialWriter,
    /// From the index of a model's material to that of the output's.
    material_indices: FxHashMap<Option<usize>, usize>,
    gpu_instancing: bool,
}

impl ModelWriter {
    pub fn new(frame: Frame, gpu_instancing: bool) -> Self {
        Self {
            writer: SceneWriter::new(frame),
            material_writer: MaterialWriter::default(),
            material_indices: FxHashMap::default(),
            gpu_instancing,
        }
    }

    /// Writes `scene`, and then the `hidden` model, which must have the same materials.
    pub fn write(mut self, scene: &Scene, shading: &Shading, hidden: Option<&Model>) -> SceneWriter {
        self.writer.object_nodes = self.append_model(scene, shading, &json!({}));
        if let Some(Model { scene, shading }) = hidden {
            self.writer.builder.push_item("extensionsUsed", NODE_VISIBILITY.into());
            self.append_model(scene, shading, &json!({ "extensions": { NODE_VISIBILITY: { "visible": false } } }));
        }
        scene.cameras.iter().for_each(|camera| self.append_camera(camera));
        self.writer
    }

    /// Each node starts as a copy of `template`. Returns the index and the world transform of a node of each object.
    fn append_model(
        &mut self,
        scene: &Scene,
        shading: &Shading,
        template: &Value,
    ) -> Vec<Option<(usize, Matrix4<f64>)>> {
        let layout = MeshLayout::new(scene);
        let (origin, _) = self.writer.compute_origin_and_radius(&scene.positions);
        let fallback_material = PbrMaterial::create_fallback(scene);
        let get_material = |primitive: &Primitive| {
            primitive.material.and_then(|index| shading.materials.get(index)).unwrap_or(&fallback_material)
        };
        // The positions of a repeated mesh are not in the scene's coordinates, to which `origin` belongs.
        let mut origins = vec![Vector3::zeros(); layout.meshes.len()];
        for copies in layout.copies.iter().filter(|copies| copies.transforms.is_empty()) {
            origins[copies.mesh_index] = origin;
        }
        let encode_mesh = |(primitives, &origin): (&Vec<Primitive>, _)| {
            let encode = |primitive| self.encode_primitive(scene, shading, primitive, get_material(primitive), origin);
            primitives.par_iter().map(encode).collect()
        };
        let mut encoded_meshes: Vec<Vec<_>> = layout.meshes.par_iter().zip(&origins).map(encode_mesh).collect();

        let mut output_indices = vec![None; layout.meshes.len()];
        let mut object_nodes = vec![None; scene.objects.len()];
        for copies @ &MeshCopies { object, mesh_index, .. } in &layout.copies {
            let name = &scene.objects[object].name;
            let output_index = *output_indices[mesh_index].get_or_insert_with(|| {
                let pairs = layout.meshes[mesh_index].iter().zip(std::mem::take(&mut encoded_meshes[mesh_index]));
                let builder = &mut self.writer.builder;
                let append_primitive = |(primitive, encoded): (&Primitive, EncodedPrimitive)| {
                    let material_index = *(self.material_indices.entry(primitive.material))
                        .or_insert_with(|| self.material_writer.append_material(builder, get_material(primitive)));
                    encoded.append_to(builder, material_index)
                };
                let primitives = pairs.map(append_primitive).collect();
                self.writer.append_mesh(name, primitives)
            });
            let mut node = template.clone();
            (node["name"], node["mesh"]) = (name.as_str().into(), output_index.into());
            let appended_node = self.append_copies(node, copies, origins[mesh_index]);
            object_nodes[object] = object_nodes[object].or(appended_node);
        }
        object_nodes
    }

    /// Appends the nodes of `copies`, and returns the index and the world transform of one of them.
    fn append_copies(
        &mut self,
        mut node: Value,
        copies: &MeshCopies,
        origin: Vector3<f64>,
    ) -> Option<(usize, Matrix4<f64>)> {
        let writer = &mut self.writer;
        let mut transforms: Vec<_> = copies.transforms.iter().map(|&copy| writer.convert_transform(copy)).collect();
        if transforms.is_empty() {
            transforms.push(Matrix4::new_translation(&origin));
        }
        // Instances are stored in single precision, so they are relative to the first.
        let translation = transforms[0].column(3).xyz();
        let gpu_instances = match self.gpu_instancing && transforms.len() > 1 {
            true => InstanceTransform::extract_all(&mut transforms, translation),
            false => Vec::new(),
        };
        let mut last_node = None;
        for transform in transforms {
            last_node = Some((writer.append_transformed_node(node.clone(), transform, None), transform));
        }
        if !gpu_instances.is_empty() {
            append_instances(&mut writer.builder, &mut node, &gpu_instances);
            let transform = Matrix4::new_translation(&translation);
            last_node = Some((writer.append_transformed_node(node, transform, None), transform));
        }
        last_node
    }

    fn encode_primitive(
        &self,
        scene: &Scene,
        shading: &Shading,
        primitive: &Primitive,
        material: &PbrMaterial,
        origin: Vector3<f64>,
    ) -> EncodedPrimitive {
        let (triangles, used_vertices) = primitive.extract_triangles(scene);
        let normals = gather_attribute(&shading.normals, &used_vertices);
        let geometry = Geometry {
            positions: map_parallel(&used_vertices, |vertex| {
                self.writer.convert_position(scene.positions[vertex as usize], origin)
            }),
            normals: if normals.contains(&[0.0; 3]) { Vec::new() } else { self.writer.convert_normals(&normals) },
            uvs: ensure_uvs(material, gather_attribute(&scene.uvs, &used_vertices), used_vertices.len()),
            colours: gather_attribute(&scene.colours, &used_vertices),
            triangles,
            ..Geometry::default()
        };
        geometry.encode(Encoding::Uncompressed)
    }

    /// Appends `camera` without its animation, if it has a perspective projection.
    fn append_camera(&mut self, camera: &Camera) {
        let (Some(field_of_view), Some(rotation)) = (camera.vertical_field_of_view, camera.compute_rotation()) else {
            return;
        };
        let perspective = json!({ "yfov": field_of_view, "znear": NEAR_PLANE_DISTANCE });
        let index =
            self.writer.builder.push_item("cameras", json!({ "type": "perspective", "perspective": perspective }));
        let frame = self.writer.frame;
        let transform = (frame.compute_rotation_matrix() * rotation.matrix())
            .to_homogeneous()
            .append_translation(&frame.to_metres(camera.position()));
        self.writer.append_transformed_node(json!({ "name": camera.name, "camera": index }), transform, None);
    }
}
