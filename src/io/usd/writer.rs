//! Writes one layer with the added meshes, and either a sublayer of the input or a conversion of it.

use bytes::Bytes;
use nalgebra::{Matrix4, Vector3};
use openusd::sdf::{self, FieldKey, Specifier, Value};
use rustc_hash::FxHashMap;

use super::encoding::Encoder;
use super::layer_builder::{LayerBuilder, to_token};
use super::material_writer::{VertexInputs, WrittenMaterial, write_material};
use super::mesh_writer::MeshData;
use super::source::{LABEL_KEY, MARKER_KEY, Source};
use crate::io::error::{Cause, ParseError};
use crate::io::format::UsdEncoding;
use crate::io::mesh_layout::{MeshLayout, Primitive};
use crate::io::model::{Shading, compute_extent_and_centre, gather_attribute, get_or_insert_with, select_origin};
use crate::io::output::OutputFiles;
use crate::io::pbr_material::{PbrMaterial, saturate};
use crate::io::speckle_bands::{split_into_bands, threshold_material};
use crate::scene::{AddedMesh, Alpha, Camera, Frame, Scene, Up};
use crate::settings::Message;

/// The vertical aperture of a camera: 24 mm, in the tenths of a unit in which its focal length is too.
const VERTICAL_APERTURE: f32 = 24.0;
/// The aspect ratio of a camera, which a scene does not record.
const ASPECT_RATIO: f32 = 1.5;

pub(in crate::io) struct Writer<'a, 'b> {
    layer: LayerBuilder,
    encoder: Encoder<'a, 'b>,
    /// The prim in whose coordinates positions are given, and below which new prims are defined.
    root: sdf::Path,
    /// From the scene's coordinates to those of `root`.
    root_inverse: Matrix4<f64>,
    /// The stage that is sublayered.
    source: Option<&'a Source>,
    /// Whether copies are written as PointInstancers where possible, and not as native instances.
    pub uses_point_instancers: bool,
    /// The numbers of triangles that were written for the input scene and for the added meshes.
    triangle_counts: [usize; 2],
    added_image_byte_count: usize,
}

/// The prims that hold the materials and the prototypes of one group of meshes. Each is defined on first use.
struct Library {
    parent: sdf::Path,
    material_scope: Option<sdf::Path>,
    prototype_scope: Option<sdf::Path>,
}

impl<'a, 'b> Writer<'a, 'b> {
    /// Starts a stage of its own, with the unit and up axis of `frame`.
    pub fn new(encoding: UsdEncoding, files: &'a mut OutputFiles<'b>, frame: Frame) -> Self {
        let (mut layer, stage) = (LayerBuilder::new(&[]), sdf::Path::abs_root());
        let root = layer.define_prim(&stage, "Scene", "Xform");
        layer.set_field(&stage, FieldKey::DefaultPrim, to_token("Scene"));
        layer.set_field(&stage, "metersPerUnit", frame.unit);
        layer.set_field(&stage, "upAxis", to_token(if frame.up == Up::Z { "Z" } else { "Y" }));
        if frame.up != Up::Z {
            layer.set_transform(&root, &frame.compute_rotation_matrix().to_homogeneous(), &[]);
        }
        Self::from_layer(layer, Encoder::new(encoding, files), root)
    }

    /// Starts a layer that sublayers the stage of `source`.
    pub fn from_source(
        encoding: UsdEncoding,
        files: &'a mut OutputFiles<'b>,
        source: &'a Source,
    ) -> Result<Self, ParseError> {
        let (mut layer, stage) = (LayerBuilder::new(&source.used_paths), sdf::Path::abs_root());
        for (key, value) in &source.metadata {
            layer.set_field(&stage, key, value.clone());
        }
        layer.set_field(&stage, "metersPerUnit", source.frame.unit);
        layer.set_field(&stage, "upAxis", to_token(if source.frame.up == Up::Z { "Z" } else { "Y" }));
        layer.set_field(&stage, FieldKey::SubLayers, Value::StringVec(vec![source.format_sublayer_path(files.path)?]));
        layer.set_field(&stage, FieldKey::SubLayerOffsets, Value::LayerOffsetVec(vec![sdf::LayerOffset::default()]));
        for path in &source.removed_paths {
            layer.override_prim(path);
            layer.set_field(path, FieldKey::Active, false);
        }
        let (root, transform) = source.parent.clone().unwrap_or((stage, Matrix4::identity()));
        layer.override_prim(&root);
        let root_inverse = transform.try_inverse().unwrap_or_default();
        Ok(Self { root_inverse, source: Some(source), ..Self::from_layer(layer, Encoder::new(encoding, files), root) })
    }

    fn from_layer(layer: LayerBuilder, encoder: Encoder<'a, 'b>, root: sdf::Path) -> Self {
        let root_inverse = Matrix4::identity();
        Self {
            layer,
            encoder,
            root,
            root_inverse,
            source: None,
            uses_point_instancers: false,
            triangle_counts: [0; 2],
            added_image_byte_count: 0,
        }
    }

    pub fn set_label(&mut self, label: &str) {
        if self.source.is_none() {
            self.layer.set_field(
                &sdf::Path::abs_root(),
                FieldKey::CustomLayerData,
                create_dictionary(LABEL_KEY, label),
            );
        }
    }

    /// Converts a scene of another format, with a prim for each copy of a mesh.
    pub fn write_scene(&mut self, scene: &Scene, shading: &Shading, is_hidden: bool) {
        let group = self.layer.define_prim(&self.root, if is_hidden { "Hidden" } else { "Geometry" }, "Xform");
        if is_hidden {
            self.layer.add_attribute(&group, "visibility", "token", to_token("invisible"));
        }
        let (layout, mut library) = (MeshLayout::new(scene), Library::new(group.clone()));
        let (fallback_material, mut materials) = (PbrMaterial::create_fallback(scene), FxHashMap::default());
        let mut write_primitive =
            |writer: &mut Self, library: &mut Library, parent: &sdf::Path, name: &str, primitive: &Primitive| {
                let (triangles, vertices) = primitive.extract_triangles(scene);
                let material =
                    primitive.material.and_then(|index| shading.materials.get(index)).unwrap_or(&fallback_material);
                let colours = gather_attribute(&scene.colours, &vertices);
                let inputs = VertexInputs {
                    has_colours: colours.iter().any(|colour| colour[..3] != [1.0; 3]),
                    has_opacities: material.alpha != Alpha::Opaque && colours.iter().any(|colour| colour[3] < 1.0),
                };
                let written: &WrittenMaterial = materials
                    .entry((primitive.material, inputs))
                    .or_insert_with(|| writer.write_material(library, material, inputs));
                let positions = gather_attribute(&scene.positions, &vertices);
                let mesh = MeshData {
                    positions: &positions,
                    animation: None,
                    normals: &gather_attribute(&shading.normals, &vertices),
                    uvs: &gather_attribute(&scene.uvs, &vertices),
                    colours: (colours.iter().filter(|_| inputs.has_colours))
                        .map(|colour| {
                            [0, 1, 2].map(|channel| colour[channel] * saturate(material.base_colour[channel]))
                        })
                        .collect(),
                    opacities: (colours.iter().filter(|_| inputs.has_opacities))
                        .map(|colour| colour[3] * written.opacity_factor)
                        .collect(),
                    depths: &[],
                    coverages: &[],
                    triangles: &triangles,
                    sections: vec![(written.path.clone(), triangles.len())],
                    is_double_sided: material.double_sided,
                };
                writer.triangle_counts[0] += triangles.len();
                let origin = compute_origin(&positions);
                let path = writer.layer.define_mesh(parent, name, mesh, origin);
                writer.layer.set_transform(&path, &Matrix4::new_translation(&origin), &[]);
            };
        let mut prototypes = vec![None; layout.meshes.len()];
        for copies in layout.copies {
            let (name, primitives) = (&scene.objects[copies.object].name, &layout.meshes[copies.mesh_index]);
            if let ([primitive], []) = (&primitives[..], &copies.transforms[..]) {
                write_primitive(self, &mut library, &group, name, primitive);
                continue;
            }
            let mesh_path = prototypes[copies.mesh_index].get_or_insert_with(|| {
                let parent = if copies.transforms.is_empty() {
                    group.clone()
                } else {
                    library.get_prototype_scope(&mut self.layer)
                };
                let path = self.layer.define_prim(&parent, name, "Xform");
                primitives.iter().for_each(|primitive| write_primitive(self, &mut library, &path, "Mesh", primitive));
                path
            });
            self.write_copies(&group, name, mesh_path, copies.transforms);
        }
    }

    /// Writes `meshes` below one marked prim, which a later run deactivates.
    pub fn write_added_meshes(&mut self, meshes: &[&AddedMesh]) {
        if meshes.is_empty() {
            return;
        }
        let group = self.layer.define_prim(&self.root, "snowlay", "Xform");
        let note = meshes.iter().find_map(|mesh| mesh.note.as_deref()).unwrap_or_default();
        self.layer.set_field(&group, FieldKey::CustomData, create_dictionary(MARKER_KEY, note));
        self.layer.set_transform(&group, &self.root_inverse, &[]);
        let last_keyframe = meshes.iter().find_map(|mesh| mesh.animation.as_ref()?.keyframes.last());
        // A stage with a time range of its own keeps it.
        let has_time_range =
            self.source.is_some_and(|source| source.metadata.iter().any(|(key, _)| key == "endTimeCode"));
        if let Some(keyframe) = last_keyframe.filter(|_| !has_time_range) {
            self.layer.set_field(&sdf::Path::abs_root(), "startTimeCode", 1.0);
            self.layer.set_field(&sdf::Path::abs_root(), "endTimeCode", keyframe.frame as f64);
        }
        let (mut library, mut materials) = (Library::new(group.clone()), Vec::new());
        let initial_byte_count = self.encoder.image_byte_count;
        // All meshes use one origin, so that their coincident positions stay coincident.
        let origin = compute_origin(meshes.iter().flat_map(|mesh| &mesh.positions));
        for mesh in meshes {
            let material = PbrMaterial::from(&mesh.appearance);
            let has_opacities = !mesh.appearance.speckled && mesh.opacities.iter().any(|&opacity| opacity < 1.0);
            let inputs = VertexInputs { has_colours: false, has_opacities };
            let bands = match mesh.appearance.speckled {
                true => split_into_bands(mesh)
                    .into_iter()
                    .map(|(coverage, triangles)| (Some(coverage), triangles))
                    .collect(),
                false => vec![(None, mesh.triangles.clone())],
            };
            let (mut triangles, mut sections, mut opacity_factor) = (Vec::new(), Vec::new(), 1.0);
            for (coverage, band_triangles) in bands {
                let written = get_or_insert_with(&mut materials, (material.clone(), inputs, coverage), |_| {
                    let band_material = coverage.map(|coverage| threshold_material(&material, coverage));
                    self.write_material(&mut library, band_material.as_ref().unwrap_or(&material), inputs)
                });
                sections.push((written.path, band_triangles.len()));
                triangles.extend(band_triangles);
                opacity_factor = written.opacity_factor;
            }
            let data = MeshData {
                positions: &mesh.positions,
                normals: &mesh.normals,
                uvs: &mesh.uvs,
                colours: Vec::new(),
                opacities: mesh
                    .opacities
                    .iter()
                    .filter(|_| has_opacities)
                    .map(|opacity| opacity * opacity_factor)
                    .collect(),
                depths: &mesh.depths,
                coverages: if mesh.appearance.speckled { &mesh.opacities } else { &[] },
                animation: mesh.animation.as_deref(),
                triangles: &triangles,
                sections,
                is_double_sided: material.double_sided,
            };
            self.triangle_counts[1] += mesh.triangles.len();
            self.write_added_mesh(&mut library, mesh, data, origin);
        }
        self.added_image_byte_count = self.encoder.image_byte_count - initial_byte_count;
    }

    /// Returns the main file, the approximate number of bytes that the added meshes take, and the warnings.
    pub fn finish(self) -> Result<(Bytes, usize, Vec<Message>), Cause> {
        let is_packaged = self.encoder.is_packaged();
        let bytes = self.encoder.encode(self.layer)?;
        let layer_byte_count = bytes.len() - if is_packaged { self.encoder.image_byte_count } else { 0 };
        let [scene_count, added_count] = self.triangle_counts.map(|count| count as f64);
        let mesh_byte_count = (layer_byte_count as f64 * added_count / (scene_count + added_count)) as usize;
        Ok((bytes, mesh_byte_count + self.added_image_byte_count, self.encoder.warnings))
    }

    fn write_added_mesh(&mut self, library: &mut Library, mesh: &AddedMesh, data: MeshData, origin: Vector3<f64>) {
        let (group, source) = (library.parent.clone(), self.source);
        let get_motion = |parent: Option<usize>| {
            source.and_then(|source| source.motions.get(&parent?)).map_or(&[][..], Vec::as_slice)
        };
        if mesh.instances.is_empty() {
            let path = self.layer.define_mesh(&group, &mesh.name, data, origin);
            return self.layer.set_transform(&path, &Matrix4::new_translation(&origin), get_motion(mesh.parent));
        }
        // A prototype is centred, so that the rounding of an orientation hardly moves it.
        let (_, centre) = compute_extent_and_centre(&mesh.positions);
        let scope = library.get_prototype_scope(&mut self.layer);
        let prototype = self.layer.define_prim(&scope, &mesh.name, "Xform");
        self.layer.define_mesh(&prototype, "Mesh", data, centre);
        let copies = mesh.instances.iter().map(|instance| (instance.transform, instance.parent));
        let mut static_transforms = Vec::new();
        for (transform, parent) in [(Matrix4::identity(), mesh.parent)].into_iter().chain(copies) {
            let (transform, motion) = (transform.prepend_translation(&centre), get_motion(parent));
            if motion.is_empty() {
                static_transforms.push(transform);
            } else {
                let path = self.layer.define_instance(&group, &mesh.name, &prototype);
                self.layer.set_transform(&path, &transform, motion);
            }
        }
        self.write_copies(&group, &mesh.name, &prototype, static_transforms);
    }

    fn write_copies(
        &mut self,
        parent: &sdf::Path,
        name: &str,
        prototype: &sdf::Path,
        mut transforms: Vec<Matrix4<f64>>,
    ) {
        if self.uses_point_instancers && transforms.len() > 1 {
            self.layer.define_point_instancer(parent, name, prototype, &mut transforms);
        }
        for transform in transforms {
            let path = self.layer.define_instance(parent, name, prototype);
            self.layer.set_transform(&path, &transform, &[]);
        }
    }

    fn write_material(
        &mut self,
        library: &mut Library,
        material: &PbrMaterial,
        inputs: VertexInputs,
    ) -> WrittenMaterial {
        let scope =
            library.material_scope.get_or_insert_with(|| self.layer.define_prim(&library.parent, "Materials", "Scope"));
        write_material(&mut self.layer, &mut |image| self.encoder.store_image(image), scope, material, inputs)
    }

    /// Writes `camera` without its animation, if it has a perspective projection.
    pub fn write_camera(&mut self, camera: &Camera) {
        let (Some(field_of_view), Some(rotation)) = (camera.vertical_field_of_view, camera.compute_rotation()) else {
            return;
        };
        let path = self.layer.define_prim(&self.root, &camera.name, "Camera");
        self.layer.set_transform(&path, &rotation.to_homogeneous().append_translation(&camera.position().into()), &[]);
        let focal_length = VERTICAL_APERTURE / (2.0 * (field_of_view / 2.0).tan() as f32);
        for (name, value) in [
            ("focalLength", focal_length),
            ("verticalAperture", VERTICAL_APERTURE),
            ("horizontalAperture", ASPECT_RATIO * VERTICAL_APERTURE),
        ] {
            self.layer.add_attribute(&path, name, "float", value);
        }
    }
}

impl Library {
    fn new(parent: sdf::Path) -> Self {
        Self { parent, material_scope: None, prototype_scope: None }
    }

    /// The scope is a class, so that its prims are drawn only through references.
    fn get_prototype_scope(&mut self, layer: &mut LayerBuilder) -> sdf::Path {
        let define_scope = || {
            let path = layer.define_prim(&self.parent, "Prototypes", "Scope");
            layer.set_field(&path, FieldKey::Specifier, Specifier::Class);
            path
        };
        self.prototype_scope.get_or_insert_with(define_scope).clone()
    }
}

fn create_dictionary(key: &str, text: &str) -> Value {
    Value::Dictionary([(key.to_owned(), Value::String(text.to_owned()))].into())
}

/// Returns an origin from which `f32` can represent `positions`. It is zero unless they are far from zero.
fn compute_origin<'a>(positions: impl IntoIterator<Item = &'a [f64; 3]>) -> Vector3<f64> {
    let (extent, centre) = compute_extent_and_centre(positions);
    select_origin(extent, centre)
}
