//! Writes a triangle mesh and its copies as prims.

use nalgebra::{Matrix4, Vector3};
use openusd::gf::{self, f16};
use openusd::sdf::{self, FieldKey, ListOp, Value};

use super::layer_builder::{LayerBuilder, to_token, to_vector_array};
use crate::io::instance_transform::InstanceTransform;
use crate::io::model::try_normalize;
use crate::scene::MeshAnimation;

/// Each attribute has one value for each position, or none at all.
pub(super) struct MeshData<'a> {
    pub positions: &'a [[f64; 3]],
    pub normals: &'a [[f32; 3]],
    /// Their origin is at the image's top left.
    pub uvs: &'a [[f32; 2]],
    pub colours: Vec<[f32; 3]>,
    pub opacities: Vec<f32>,
    pub depths: &'a [f32],
    pub coverages: &'a [f32],
    pub animation: Option<&'a MeshAnimation>,
    pub triangles: &'a [[u32; 3]],
    /// Consecutive runs of `triangles`, each as the path of its material and its length.
    pub sections: Vec<(sdf::Path, usize)>,
    pub is_double_sided: bool,
}

impl LayerBuilder {
    /// Defines a Mesh whose points are relative to `origin`.
    pub fn define_mesh(&mut self, parent: &sdf::Path, name: &str, mesh: MeshData, origin: Vector3<f64>) -> sdf::Path {
        let path = self.define_prim(parent, name, "Mesh");
        self.bind_sections(&path, mesh.sections);
        let points: Vec<Vector3<f32>> =
            mesh.positions.iter().map(|&position| (Vector3::from(position) - origin).cast()).collect();
        self.add_attribute(&path, "extent", "float3[]", compute_extent(&points));
        self.add_uniform_attribute(&path, "subdivisionScheme", "token", to_token("none"));
        self.add_uniform_attribute(&path, "doubleSided", "bool", mesh.is_double_sided);
        self.add_attribute(&path, "faceVertexCounts", "int[]", Value::IntVec(vec![3; mesh.triangles.len()]));
        self.add_attribute(
            &path,
            "faceVertexIndices",
            "int[]",
            Value::IntVec(bytemuck::cast_slice(mesh.triangles).to_vec()),
        );
        if mesh.normals.is_empty() || mesh.normals.contains(&[0.0; 3]) {
            // Without normals, Blender would shade the mesh smoothly.
            let normals = mesh.triangles.iter().map(|triangle| {
                let [a, b, c] = triangle.map(|vertex| points[vertex as usize]);
                try_normalize((b - a).cross(&(c - a)).into()).unwrap_or([0.0, 1.0, 0.0])
            });
            let attribute = self.add_attribute(&path, "normals", "normal3f[]", to_vector_array(normals));
            self.set_field(&attribute, "interpolation", to_token("uniform"));
        } else {
            self.add_vertex_attribute(&path, "normals", "normal3f[]", to_vector_array(mesh.normals.iter().copied()));
        }
        self.add_attribute(&path, "points", "point3f[]", to_vector_array(points.iter().map(|&point| point.into())));
        let uvs = mesh.uvs.iter().map(|&[u, v]| gf::vec2f(u, 1.0 - v)).collect();
        self.add_vertex_attribute(&path, "primvars:st", "texCoord2f[]", Value::Vec2fVec(uvs));
        self.add_vertex_attribute(&path, "primvars:displayColor", "color3f[]", to_vector_array(mesh.colours));
        self.add_vertex_attribute(&path, "primvars:displayOpacity", "float[]", Value::FloatVec(mesh.opacities));
        self.add_vertex_attribute(&path, "primvars:snowDepth", "float[]", Value::FloatVec(mesh.depths.to_vec()));
        self.add_vertex_attribute(&path, "primvars:snowCoverage", "float[]", Value::FloatVec(mesh.coverages.to_vec()));
        if let Some(animation) = mesh.animation {
            self.add_time_samples(&path, &points, animation, !mesh.coverages.is_empty());
        }
        path
    }

    /// Adds each keyframe, with its frame as the time code, to the attributes of the Mesh at `path`.
    fn add_time_samples(
        &mut self,
        path: &sdf::Path,
        points: &[Vector3<f32>],
        animation: &MeshAnimation,
        has_coverages: bool,
    ) {
        let mut samples = ["extent", "points", "normals", "primvars:snowCoverage"].map(|name| (name, Vec::new()));
        for keyframe in &animation.keyframes {
            let points: Vec<_> =
                points.iter().zip(&keyframe.offsets).map(|(point, &offset)| point + Vector3::from(offset)).collect();
            let values = [
                compute_extent(&points),
                to_vector_array(points.into_iter().map(Into::into)),
                to_vector_array(keyframe.normals.iter().copied()),
                Value::FloatVec(keyframe.opacities.clone()),
            ];
            samples
                .iter_mut()
                .zip(values)
                .for_each(|((_, samples), value)| samples.push((keyframe.frame as f64, value)));
        }
        for (name, samples) in samples.into_iter().take(3 + usize::from(has_coverages)) {
            let attribute = path.append_property(name).expect("the name is a constant");
            self.set_field(&attribute, FieldKey::TimeSamples, Value::TimeSamples(samples.into_iter().collect()));
        }
    }

    /// Binds the only material to `mesh`, or else each material to a subset of its faces.
    fn bind_sections(&mut self, mesh: &sdf::Path, sections: Vec<(sdf::Path, usize)>) {
        if let [(material, _)] = &sections[..] {
            return self.bind_material(mesh, material.clone());
        }
        self.add_uniform_attribute(mesh, "subsetFamily:materialBind:familyType", "token", to_token("partition"));
        let mut faces = 0..;
        for (material, face_count) in sections {
            let subset = self.define_prim(mesh, "Faces", "GeomSubset");
            self.add_uniform_attribute(&subset, "elementType", "token", to_token("face"));
            self.add_uniform_attribute(&subset, "familyName", "token", to_token("materialBind"));
            self.add_attribute(&subset, "indices", "int[]", Value::IntVec(faces.by_ref().take(face_count).collect()));
            self.bind_material(&subset, material);
        }
    }

    /// Defines a native instance of the prim at `prototype`.
    pub fn define_instance(&mut self, parent: &sdf::Path, name: &str, prototype: &sdf::Path) -> sdf::Path {
        let path = self.define_prim(parent, name, "Xform");
        let reference = sdf::Reference { prim_path: prototype.clone(), ..sdf::Reference::default() };
        self.set_field(&path, FieldKey::References, Value::ReferenceListOp(ListOp::prepended([reference])));
        self.set_field(&path, FieldKey::Instanceable, true);
        path
    }

    /// Defines a PointInstancer for those `transforms` that it can hold, and removes them.
    pub fn define_point_instancer(
        &mut self,
        parent: &sdf::Path,
        name: &str,
        prototype: &sdf::Path,
        transforms: &mut Vec<Matrix4<f64>>,
    ) {
        // Positions are stored in single precision, so they are relative to the first.
        let origin = transforms.first().map(|transform| transform.column(3).xyz()).unwrap_or_default();
        let instances = InstanceTransform::extract_all(transforms, origin);
        if instances.is_empty() {
            return;
        }
        let path = self.define_prim(parent, name, "PointInstancer");
        self.set_transform(&path, &Matrix4::new_translation(&origin), &[]);
        let child = self.define_instance(&path, "Prototype", prototype);
        self.set_field(&child, FieldKey::Instanceable, false);
        self.add_relationship(&path, "prototypes", child);
        self.add_attribute(&path, "protoIndices", "int[]", Value::IntVec(vec![0; instances.len()]));
        self.add_attribute(
            &path,
            "positions",
            "point3f[]",
            to_vector_array(instances.iter().map(|instance| instance.translation)),
        );
        self.add_attribute(
            &path,
            "scales",
            "float3[]",
            to_vector_array(instances.iter().map(|instance| instance.scale)),
        );
        // Readers before USD 24.03 know only the half-precision orientations.
        let rotations = instances.iter().map(|instance| instance.rotation);
        let halves =
            rotations.clone().map(|rotation| rotation.map(f16::from_f32)).map(|[x, y, z, w]| gf::Quath { w, x, y, z });
        self.add_attribute(&path, "orientations", "quath[]", Value::QuathVec(halves.collect()));
        self.add_attribute(
            &path,
            "orientationsf",
            "quatf[]",
            Value::QuatfVec(rotations.map(|[x, y, z, w]| gf::Quatf { w, x, y, z }).collect()),
        );
    }
}

fn compute_extent(points: &[Vector3<f32>]) -> Value {
    let find_corner = |select: fn(&Vector3<f32>, &Vector3<f32>) -> Vector3<f32>| {
        points.iter().copied().reduce(|a, b| select(&a, &b)).unwrap_or_default().into()
    };
    to_vector_array([find_corner(Vector3::inf), find_corner(Vector3::sup)])
}
