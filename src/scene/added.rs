//! Meshes that are added to a scene: snow, dusting and ground.

use std::sync::Arc;

use nalgebra::{Matrix4, Vector3};

use super::animation::MeshAnimation;
use super::appearance::Appearance;
use super::placement::Placement;

/// A mesh in the coordinates of the scene that it is added to.
///
/// Each optional attribute has one value for each position, or none at all.
#[derive(Clone, Debug, Default)]
pub struct AddedMesh {
    /// The name of its node or object.
    pub name: String,
    /// An index into [`Scene::objects`](super::Scene::objects). In glTF output the mesh becomes a child of that
    /// object's node, and keeps its world position.
    pub parent: Option<usize>,
    /// Its further copies.
    pub instances: Vec<AddedInstance>,
    /// A line of text that is stored with it, and that reading the file returns as its note.
    pub note: Option<String>,
    /// Its material.
    pub appearance: Appearance,
    /// Vertex positions.
    pub positions: Vec<[f64; 3]>,
    /// Unit normals.
    pub normals: Vec<[f32; 3]>,
    /// Optional texture coordinates, with the origin at the image's top left.
    pub uvs: Vec<[f32; 2]>,
    /// Optional opacity from 0 to 1, which multiplies the material's. If that is [speckled](Appearance::speckled),
    /// it is the fraction of the surface that the speckles cover.
    pub opacities: Vec<f32>,
    /// Optional vertical depth of the snow, in metres.
    pub depths: Vec<f32>,
    /// Indices into `positions`, anticlockwise from outside.
    pub triangles: Vec<[u32; 3]>,
    /// Its earlier frames, if it is animated.
    pub animation: Option<Arc<MeshAnimation>>,
    /// Its coarser levels of detail, the finest first. Only glTF stores them, with the material and the copies of this mesh.
    pub lods: Vec<AddedMesh>,
}

/// A further copy of an [`AddedMesh`].
#[derive(Clone, Copy, Debug)]
pub struct AddedInstance {
    /// The transform of the mesh's positions.
    pub transform: Matrix4<f64>,
    /// As [`AddedMesh::parent`].
    pub parent: Option<usize>,
}

impl AddedInstance {
    /// Whether its transform reverses the winding of triangles.
    fn is_mirrored(&self) -> bool {
        self.transform.fixed_view::<3, 3>(0, 0).determinant() < 0.0
    }
}

impl AddedMesh {
    /// Iterates over consecutive placements of the mesh and of its instances. The first starts at the placed index
    /// `first_triangle`, and all show the stored triangles from `first_stored_triangle`.
    pub(crate) fn iter_placements(
        &self,
        first_triangle: usize,
        first_stored_triangle: usize,
    ) -> impl Iterator<Item = Placement> {
        let copies = [None].into_iter().chain(self.instances.iter().map(Some));
        copies.enumerate().map(move |(copy_index, instance)| {
            let start = first_triangle + copy_index * self.triangles.len();
            Placement {
                triangles: start..start + self.triangles.len(),
                first_stored_triangle,
                transform: instance.map(|instance| instance.transform),
                is_winding_reversed: instance.is_some_and(AddedInstance::is_mirrored),
            }
        })
    }

    /// Returns the mesh and each of its instances as a separate mesh. The copies are not animated, and none has `lods`.
    pub fn expand_instances(&self) -> Vec<Self> {
        let original = Self { instances: Vec::new(), lods: Vec::new(), ..self.clone() };
        let copies: Vec<Self> = self.instances.iter().map(|instance| original.apply_instance(instance)).collect();
        [original].into_iter().chain(copies).collect()
    }

    fn apply_instance(&self, instance @ AddedInstance { transform, parent }: &AddedInstance) -> Self {
        let linear_part = transform.fixed_view::<3, 3>(0, 0).into_owned();
        let normal_matrix = linear_part.try_inverse().unwrap_or(linear_part).transpose().cast::<f32>();
        let mut mesh = Self { parent: *parent, note: None, animation: None, ..self.clone() };
        for position in &mut mesh.positions {
            *position = transform.transform_point(&(*position).into()).into();
        }
        for normal in &mut mesh.normals {
            *normal = (normal_matrix * Vector3::from(*normal)).normalize().into();
        }
        if instance.is_mirrored() {
            mesh.triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
        }
        mesh
    }
}
