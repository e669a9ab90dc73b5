//! Writes the input scene to a glTF output, and appends the added meshes to it.

use std::convert::identity;

use nalgebra::{Matrix4, Vector3};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::builder::Builder;
use super::geometry::{EncodedPrimitive, Encoding, Geometry, MorphTarget};
use super::gpu_instancing::append_instances;
use super::hierarchy::Hierarchy;
use super::json::{get_default_scene_index, get_or_insert_array};
use super::lods::append_lod_nodes;
use super::material_writer::MaterialWriter;
use super::morph_targets::{animate_weights, list_targets};
use super::node_transform::NodeTransform;
use super::provenance::{self, ANIMATION_NAME, OriginalLengths};
use super::source::{LABEL_KEY, Source};
use crate::io::instance_transform::InstanceTransform;
use crate::io::model::{compute_extent_and_centre, get_or_insert_with, map_parallel, select_origin, try_normalize};
use crate::io::output::OutputFiles;
use crate::io::pbr_material::PbrMaterial;
use crate::scene::{AddedMesh, Frame, Keyframe, Scene};
use crate::settings::{CameraSelector, Point};

pub(in crate::io) struct SceneWriter {
    pub builder: Builder,
    /// Converts the input's coordinates to the output's.
    pub(super) frame: Frame,
    /// The index of the default scene.
    scene_index: usize,
    /// For each object of the input, the index and the world transform of its node.
    pub(super) object_nodes: Vec<Option<(usize, Matrix4<f64>)>>,
}

/// The state that the batches of added meshes share.
pub(in crate::io) struct Additions {
    /// All meshes use one origin and one quantisation grid, so that their coincident positions stay coincident.
    origin: Vector3<f64>,
    encoding: Encoding,
    gpu_instancing: bool,
    material_writer: MaterialWriter,
    material_indices: Vec<(PbrMaterial, usize)>,
    animation: Value,
    /// The lengths and the byte count of the output before the first mesh, once there is one.
    initial_state: Option<(OriginalLengths, usize)>,
}

impl SceneWriter {
    /// Starts an output with an empty scene.
    pub fn new(frame: Frame) -> Self {
        let mut builder = Builder::new();
        let scene_index = builder.push_item("scenes", json!({}));
        builder.json["scene"] = scene_index.into();
        Self { builder, frame, scene_index, object_nodes: Vec::new() }
    }

    /// Starts from a copy of `source`, from which `scene` was read.
    pub fn from_source(source: &Source, scene: &Scene, output_files: &mut OutputFiles) -> Self {
        let mut builder = Builder::from_source(source, output_files);
        let hierarchy = Hierarchy::new(&source.json).expect("reading validated the hierarchy");
        let get_node = |node_index: usize| Some((node_index, *hierarchy.world_transforms.get(node_index)?));
        let object_nodes = scene.objects.iter().map(|object| get_node(object.node?)).collect();
        let scene_index = get_default_scene_index(&source.json).unwrap_or_else(|| {
            builder.json["scene"] = 0.into();
            builder.push_item("scenes", json!({ "nodes": hierarchy.roots }))
        });
        Self { builder, frame: Frame::default(), scene_index, object_nodes }
    }

    pub fn set_label(&mut self, label: &str) {
        self.builder.json["scenes"][self.scene_index]["extras"][LABEL_KEY] = label.into();
    }

    /// Appends `meshes` with provenance markers, and returns the number of bytes that they add, including their JSON.
    pub fn append_meshes(&mut self, meshes: &[&AddedMesh], compress: bool, gpu_instancing: bool) -> usize {
        let positions = meshes.iter().flat_map(|mesh| &mesh.positions);
        let mut additions = self.begin_additions(positions, compress, gpu_instancing);
        self.append_batch(&mut additions, meshes);
        self.finish_additions(additions)
    }

    /// Prepares to append meshes that lie in the bounding box of `positions`.
    pub fn begin_additions<'a>(
        &self,
        positions: impl IntoIterator<Item = &'a [f64; 3]>,
        compress: bool,
        gpu_instancing: bool,
    ) -> Additions {
        let (origin, radius) = self.compute_origin_and_radius(positions);
        Additions {
            origin,
            encoding: if compress {
                Encoding::Meshopt { max_coordinate: radius as f32 }
            } else {
                Encoding::Uncompressed
            },
            gpu_instancing,
            material_writer: MaterialWriter::default(),
            material_indices: Vec::new(),
            animation: json!({ "name": ANIMATION_NAME }),
            initial_state: None,
        }
    }

    pub fn append_batch(&mut self, additions: &mut Additions, meshes: &[&AddedMesh]) {
        let Additions { origin, encoding, gpu_instancing, .. } = *additions;
        let Additions { material_writer, material_indices, animation, initial_state, .. } = additions;
        if initial_state.is_none() && !meshes.is_empty() {
            let original_lengths = OriginalLengths::new(&self.builder.json, self.builder.buffer_length);
            *initial_state = Some((original_lengths, self.builder.count_bytes()));
        }
        let encoded_meshes: Vec<_> =
            meshes.par_iter().map(|mesh| self.encode_added_mesh(mesh, origin, encoding)).collect();
        for (mesh, (material, primitive)) in meshes.iter().zip(encoded_meshes) {
            let material_index = get_or_insert_with(material_indices, material, |material| {
                material_writer.append_material(&mut self.builder, material)
            });
            let primitive = primitive.append_to(&mut self.builder, material_index);
            let mesh_index = self.append_mesh(&mesh.name, vec![primitive]);
            let node_indices = self.append_mesh_nodes(mesh, mesh_index, origin, gpu_instancing);
            animate_weights(&mut self.builder, animation, mesh, mesh_index, &node_indices);
            let append_level = |level: &AddedMesh| {
                let primitive = self.encode_added_mesh(level, origin, encoding).1;
                let primitive = primitive.append_to(&mut self.builder, material_index);
                self.append_mesh(&level.name, vec![primitive])
            };
            let level_indices: Vec<usize> = mesh.lods.iter().map(append_level).collect();
            append_lod_nodes(&mut self.builder, &node_indices, &level_indices);
        }
    }

    /// Returns the number of bytes that all batches add, including their JSON.
    pub fn finish_additions(&mut self, Additions { animation, initial_state, .. }: Additions) -> usize {
        let Some((original_lengths, initial_byte_count)) = initial_state else {
            if self.builder.json.get("nodes").is_none() {
                // A scene without nodes is valid, but some readers reject it.
                self.append_node(json!({}), None);
            }
            return 0;
        };
        if animation.get("channels").is_some() {
            self.builder.push_item("animations", animation);
        }
        provenance::write_record(&mut self.builder.json, original_lengths);
        self.builder.count_bytes().saturating_sub(initial_byte_count)
    }

    fn encode_added_mesh(
        &self,
        mesh: &AddedMesh,
        origin: Vector3<f64>,
        encoding: Encoding,
    ) -> (PbrMaterial, EncodedPrimitive) {
        let material = PbrMaterial::from(&mesh.appearance);
        let geometry = Geometry {
            positions: map_parallel(&mesh.positions, |position| self.convert_position(position, origin)),
            normals: self.convert_normals(&mesh.normals),
            uvs: ensure_uvs(&material, map_parallel(&mesh.uvs, identity), mesh.positions.len()),
            colours: mesh
                .opacities
                .iter()
                .map(|&opacity| [1.0, 1.0, 1.0, mesh.appearance.opacity_to_vertex_alpha(opacity)])
                .collect(),
            depths: mesh.depths.iter().map(|&depth| [depth]).collect(),
            arrival_times: mesh
                .animation
                .iter()
                .flat_map(|animation| &animation.arrival_times)
                .map(|&time| [time])
                .collect(),
            targets: list_targets(mesh).par_iter().map(|keyframe| self.create_morph_target(mesh, keyframe)).collect(),
            triangles: map_parallel(&mesh.triangles, identity),
        };
        (material, geometry.encode(encoding))
    }

    fn create_morph_target(&self, mesh: &AddedMesh, keyframe: &Keyframe) -> MorphTarget {
        let convert_vector =
            |vector: Vector3<f32>, scale: f64| (self.frame.rotate_to_y_up(vector.cast()) * scale).cast::<f32>().into();
        let normal_pairs = keyframe.normals.iter().zip(&mesh.normals);
        let to_alpha = |&opacity: &f32| mesh.appearance.opacity_to_vertex_alpha(opacity);
        let opacity_pairs = keyframe.opacities.iter().zip(&mesh.opacities);
        MorphTarget {
            positions: keyframe.offsets.iter().map(|&offset| convert_vector(offset.into(), self.frame.unit)).collect(),
            normals: normal_pairs
                .map(|(&normal, &base)| convert_vector(Vector3::from(normal) - Vector3::from(base), 1.0))
                .collect(),
            colours: opacity_pairs.map(|(opacity, base)| [0.0, 0.0, 0.0, to_alpha(opacity) - to_alpha(base)]).collect(),
        }
    }

    /// Appends the nodes that draw `mesh` and each of its instances, and returns their indices.
    fn append_mesh_nodes(
        &mut self,
        mesh: &AddedMesh,
        mesh_index: usize,
        origin: Vector3<f64>,
        gpu_instancing: bool,
    ) -> Vec<usize> {
        let (mut node, mut node_indices) = (json!({ "name": mesh.name, "mesh": mesh_index }), Vec::new());
        provenance::mark_node(&mut node);
        let base_transform = Matrix4::new_translation(&origin);
        let mut gpu_instances = vec![InstanceTransform::IDENTITY];
        for instance in &mesh.instances {
            let transform = self.convert_transform(instance.transform) * base_transform;
            // The GPU instances of one node cannot have different parents.
            let is_instanced = gpu_instancing && instance.parent == mesh.parent;
            match InstanceTransform::from_matrix(&transform.append_translation(&-origin)).filter(|_| is_instanced) {
                Some(gpu_instance) => gpu_instances.push(gpu_instance),
                None => node_indices.push(self.append_transformed_node(node.clone(), transform, instance.parent)),
            }
        }
        if gpu_instances.len() > 1 {
            append_instances(&mut self.builder, &mut node, &gpu_instances);
        }
        if let Some(note) = &mesh.note {
            provenance::set_note(&mut node, self.convert_note(note));
        }
        node_indices.push(self.append_transformed_node(node, base_transform, mesh.parent));
        node_indices
    }

    /// Returns an origin from which `f32` can represent `positions`, and their maximum distance from it along an axis.
    /// The origin is zero unless they are far from zero.
    pub(super) fn compute_origin_and_radius<'a>(
        &self,
        positions: impl IntoIterator<Item = &'a [f64; 3]>,
    ) -> (Vector3<f64>, f64) {
        let (extent, centre) = compute_extent_and_centre(positions);
        let (extent, centre) = (extent * self.frame.unit, self.frame.to_metres(centre.into()));
        let origin = select_origin(extent, centre);
        (origin, (centre - origin).amax() + extent / 2.0)
    }

    pub(super) fn convert_position(&self, position: [f64; 3], origin: Vector3<f64>) -> [f32; 3] {
        (self.frame.to_metres(position) - origin).cast::<f32>().into()
    }

    pub(super) fn convert_normals(&self, normals: &[[f32; 3]]) -> Vec<[f32; 3]> {
        let rotate_normal = |normal: [f32; 3]| self.frame.rotate_to_y_up(normal.map(f64::from).into()).cast::<f32>();
        map_parallel(normals, |normal| try_normalize(rotate_normal(normal).into()).unwrap_or([0.0, 1.0, 0.0]))
    }

    /// Changes the basis of `transform` from the input's coordinates to the output's.
    pub(super) fn convert_transform(&self, transform: Matrix4<f64>) -> Matrix4<f64> {
        let basis = (self.frame.compute_rotation_matrix() * self.frame.unit).to_homogeneous();
        basis * transform * basis.try_inverse().unwrap_or(basis)
    }

    /// Converts the unit, the up axis and the camera positions in the settings of `note` to the output's coordinates.
    pub(super) fn convert_note(&self, note: &str) -> String {
        match serde_json::from_str(note) {
            Ok(Value::Object(mut settings)) if self.frame != Frame::default() => {
                settings.retain(|key, value| !["unit", "up"].contains(&key.as_str()) || value == "radial");
                for camera in settings.get_mut("camera").and_then(Value::as_array_mut).into_iter().flatten() {
                    if let Some(Ok(Point(position))) = camera.as_str().map(str::parse) {
                        *camera = json!(CameraSelector::Position(Point(self.frame.to_metres(position).into())));
                    }
                }
                Value::Object(settings).to_string()
            }
            _ => note.to_owned(),
        }
    }

    /// Appends a mesh of `primitives`, and returns its index.
    pub(super) fn append_mesh(&mut self, name: &str, primitives: Vec<Value>) -> usize {
        let mut mesh = json!({ "name": name });
        mesh["primitives"] = primitives.into();
        self.builder.push_item("meshes", mesh)
    }

    /// Appends `node` with `world_transform`, as a child of the node of `parent_object` if that is invertible.
    pub(super) fn append_transformed_node(
        &mut self,
        mut node: Value,
        world_transform: Matrix4<f64>,
        parent_object: Option<usize>,
    ) -> usize {
        let parent = parent_object.and_then(|object| *self.object_nodes.get(object)?);
        let parent = parent.and_then(|(index, transform)| Some((index, transform.try_inverse()?)));
        let (mut parent_index, local_transform) = match parent {
            Some((index, inverse)) if inverse.iter().all(|value| value.is_finite()) => {
                (Some(index), inverse * world_transform)
            }
            _ => (None, world_transform),
        };
        let (node_transform, shear_transform) = NodeTransform::decompose(&local_transform);
        if let Some(transform) = shear_transform {
            let mut shear_node = json!({ "name": node["name"] });
            if provenance::is_marked(&node) {
                provenance::mark_node(&mut shear_node);
            }
            transform.write_to(&mut shear_node);
            parent_index = Some(self.append_node(shear_node, parent_index));
        }
        node_transform.write_to(&mut node);
        self.append_node(node, parent_index)
    }

    /// Appends `node` as a child of the node at `parent_index`, or as a root of the scene, and returns its index.
    fn append_node(&mut self, node: Value, parent_index: Option<usize>) -> usize {
        let node_index = self.builder.push_item("nodes", node);
        let siblings = match parent_index {
            Some(index) => get_or_insert_array(&mut self.builder.json["nodes"][index], "children"),
            None => get_or_insert_array(&mut self.builder.json["scenes"][self.scene_index], "nodes"),
        };
        siblings.push(node_index.into());
        node_index
    }
}

/// Substitutes zeros for missing `uvs` if `material` has a texture, without which the primitive would be invalid.
pub(super) fn ensure_uvs(material: &PbrMaterial, uvs: Vec<[f32; 2]>, vertex_count: usize) -> Vec<[f32; 2]> {
    if uvs.is_empty() && material.has_maps() { vec![[0.0; 2]; vertex_count] } else { uvs }
}
