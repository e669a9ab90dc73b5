//! Exports added meshes as dictionaries of arrays.

use nalgebra::{Matrix3, Vector3};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes};
use snowlay::scene::{AddedMesh, Keyframe, MeshAnimation, Scene};

use crate::scene::array;
use crate::surface::WRAP_NAMES;

type Array<'py> = Bound<'py, PyByteArray>;

#[derive(IntoPyObject)]
pub struct Mesh<'py> {
    name: String,
    support: Option<String>,
    colour: [f32; 4],
    roughness: f32,
    transmission: f32,
    mask_png: Option<Bound<'py, PyBytes>>,
    wrap: &'static str,
    vertices: Array<'py>,
    faces: Array<'py>,
    normals: Array<'py>,
    uvs: Array<'py>,
    depths: Array<'py>,
    opacities: Array<'py>,
    arrival_times: Array<'py>,
    /// The frame, the offsets and the opacities of each.
    keyframes: Vec<(usize, Array<'py>, Array<'py>)>,
}

impl<'py> Mesh<'py> {
    /// `transform` converts the offsets of `animation` to the coordinates of `mesh`.
    fn new(
        py: Python<'py>,
        scene: &Scene,
        mesh: &AddedMesh,
        animation: Option<&MeshAnimation>,
        transform: Matrix3<f32>,
    ) -> Self {
        let appearance = &mesh.appearance;
        let export_keyframe = |keyframe: &Keyframe| {
            let offsets = keyframe.offsets.iter().map(|&offset| (transform * Vector3::from(offset)).into());
            (keyframe.frame, array::<[f32; 3]>(py, &offsets.collect::<Vec<_>>()), array(py, &keyframe.opacities))
        };
        let wrap = WRAP_NAMES.into_iter().find(|&(wrap, _)| wrap == appearance.wrap[0]).unwrap_or(WRAP_NAMES[0]);
        Self {
            name: mesh.name.clone(),
            support: mesh.parent.map(|object| scene.objects[object].name.clone()),
            colour: appearance.base_colour,
            roughness: appearance.roughness,
            transmission: appearance.transmission,
            mask_png: appearance.colour_png.as_ref().filter(|_| appearance.speckled).map(|png| PyBytes::new(py, png)),
            wrap: wrap.1,
            vertices: array(py, &mesh.positions),
            faces: array(py, &mesh.triangles),
            normals: array(py, &mesh.normals),
            uvs: array(py, &mesh.uvs),
            depths: array(py, &mesh.depths),
            opacities: array(py, &mesh.opacities),
            arrival_times: array(py, animation.map_or(&[], |animation| &animation.arrival_times)),
            keyframes: animation.iter().flat_map(|animation| &animation.keyframes).map(export_keyframe).collect(),
        }
    }
}

/// Exports each of `meshes`, and each of its instances as a separate mesh.
pub fn export_meshes<'py>(py: Python<'py>, scene: &Scene, meshes: &[AddedMesh]) -> Vec<Mesh<'py>> {
    let export_copies = |mesh: &AddedMesh| {
        let animation = mesh.animation.as_deref();
        if mesh.instances.is_empty() {
            return vec![Mesh::new(py, scene, mesh, animation, Matrix3::identity())];
        }
        let transforms =
            mesh.instances.iter().map(|instance| instance.transform.fixed_view::<3, 3>(0, 0).into_owned().cast());
        let copies = mesh.expand_instances().into_iter().zip([Matrix3::identity()].into_iter().chain(transforms));
        copies.map(|(copy, transform)| Mesh::new(py, scene, &copy, animation, transform)).collect()
    };
    meshes.iter().flat_map(export_copies).collect()
}
