//! A scene as triangles, and the meshes that are added to it. No file format is handled here.

mod added;
mod animation;
mod appearance;
mod attribute;
mod bake;
mod camera;
mod frame;
mod georeference;
mod material;
mod placement;
mod proxy;
mod speckle;
mod subset;
mod texture;
pub(crate) mod transform;
mod triangle_set;

use std::ops::Range;

use nalgebra::{Matrix4, Vector3};

pub use added::{AddedInstance, AddedMesh};
pub(crate) use animation::FRAME_RATE;
pub use animation::{Keyframe, MeshAnimation};
pub use appearance::{Appearance, Glints};
pub use attribute::VertexAttribute;
pub(crate) use attribute::{is_colour_name, split_component};
pub(crate) use bake::{BakedMaps, BakedPage, BakedRun, BakedSnow, BakedTriangle, PageKind};
pub use camera::Camera;
pub use frame::{Frame, Up};
pub use georeference::Georeference;
pub use material::{Alpha, Material};
pub(crate) use material::{DEFAULT_ROUGHNESS, DUSTING_MATERIAL, SNOW_MATERIAL, WET_MATERIAL};
pub use placement::Placement;
pub(crate) use placement::apply_affine_transform;
pub use proxy::{Motion, Polyline, Pose};
pub(crate) use speckle::{rank_to_speckle_alpha, speckle_alpha_to_rank, vertex_alpha_to_coverage};
pub use texture::{MappedTexture, Texture, UvTransform, Wrap};
pub(crate) use transform::LocalTransform;
pub(crate) use triangle_set::TriangleSet;

/// A triangle soup in its file's own coordinates.
///
/// A repeated mesh is stored once, in its own coordinates, and `placements` shows it once for each copy. Parts and
/// methods index the placed triangles, which count every copy. Without placements they are the stored `triangles`.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    /// Vertex positions.
    pub positions: Vec<[f64; 3]>,
    /// Base-colour texture coordinates with the origin at the image's top left: one for each
    /// position, or none at all.
    pub uvs: Vec<[f32; 2]>,
    /// Linear RGBA that multiplies the material's, like glTF's `COLOR_0`: one for each position, or none at all.
    pub colours: Vec<[f32; 4]>,
    /// The named attributes that were [requested](crate::io::ReadOptions::attribute_names) from the file.
    pub attributes: Vec<VertexAttribute>,
    /// Indices into `positions`. Winding is not relied on.
    pub triangles: Vec<[u32; 3]>,
    /// Runs in ascending order that together cover the placed triangles. Empty if no mesh is repeated.
    pub placements: Vec<Placement>,
    /// Runs in ascending order that together cover the placed triangles.
    pub parts: Vec<Part>,
    /// The objects that parts refer to.
    pub objects: Vec<Object>,
    /// The materials that parts refer to.
    pub materials: Vec<Material>,
    /// The placed copies of meshes, for formats that have them.
    pub instances: Vec<Instance>,
    /// The cameras, for formats that have them.
    pub cameras: Vec<Camera>,
    /// The curves that tracks and shovels may follow. See [`Document::load_proxy_geometry`](crate::io::Document::load_proxy_geometry).
    pub polylines: Vec<Polyline>,
    /// The animations through which stamps are pressed.
    pub motions: Vec<Motion>,
    /// Whether the source determines the unit and the up axis, as a raster does, so that they get no hints.
    pub is_frame_known: bool,
    /// Where the scene lies on the map of a georeferenced raster.
    pub georeference: Georeference,
}

/// One placed copy of a mesh.
#[derive(Clone, Debug)]
pub struct Instance {
    /// Equal for copies of the same mesh.
    pub mesh_id: usize,
    /// From the mesh's coordinates to the scene's.
    pub transform: Matrix4<f64>,
    /// Indices into [`Scene::parts`]. There is at least one.
    pub parts: Range<usize>,
}

/// A run of triangles that share an object and a material.
#[derive(Clone, Debug)]
pub struct Part {
    /// Indices of placed triangles, as [`Scene::corners`] takes them.
    pub triangles: Range<usize>,
    /// Index into [`Scene::objects`].
    pub object: usize,
    /// Index into [`Scene::materials`].
    pub material: Option<usize>,
}

/// A glTF or FBX node with a mesh, a USD prim with one, or an OBJ object or group.
#[derive(Clone, Debug, Default)]
pub struct Object {
    /// Its name in the file.
    pub name: String,
    /// Its index among the file's nodes, for glTF.
    pub node: Option<usize>,
    /// Further names that select it: the groups of an OBJ statement such as `g site floor`, or the names
    /// of its ancestors in USD and FBX.
    pub groups: Vec<String>,
}

impl Scene {
    /// A scene of one unnamed, opaque object.
    pub fn from_mesh(positions: Vec<[f64; 3]>, triangles: Vec<[u32; 3]>) -> Self {
        let part = Part { triangles: 0..triangles.len(), object: 0, material: None };
        Self { positions, triangles, parts: vec![part], objects: vec![Object::default()], ..Self::default() }
    }

    /// Returns the part that contains the placed `triangle`.
    pub fn get_part(&self, triangle: usize) -> &Part {
        &self.parts[self.find_part_index(triangle)]
    }

    /// Returns the index of the part that contains `triangle`, or the part count if `triangle` follows all parts.
    pub(crate) fn find_part_index(&self, triangle: usize) -> usize {
        self.parts.partition_point(|part| part.triangles.end <= triangle)
    }

    /// Returns the material of `part`, if it has one.
    pub(crate) fn get_material(&self, part: &Part) -> Option<&Material> {
        self.materials.get(part.material?)
    }

    /// Returns the linear RGBA of a vertex, which is opaque white in a scene without vertex colours.
    pub(crate) fn get_vertex_colour(&self, vertex: u32) -> [f32; 4] {
        self.colours.get(vertex as usize).copied().unwrap_or([1.0; 4])
    }

    /// Returns the linear RGBA of parts without a material: light grey, or white if it multiplies vertex colours.
    pub(crate) fn get_fallback_colour(&self) -> [f32; 4] {
        let grey = if self.colours.is_empty() { 0.8 } else { 1.0 };
        [grey, grey, grey, 1.0]
    }

    /// The total area of the triangles.
    pub fn area(&self) -> f64 {
        self.iter_corners(0..self.triangle_count())
            .map(|corners| {
                let [a, b, c] = corners.map(Vector3::from);
                (b - a).cross(&(c - a)).norm() / 2.0
            })
            .sum()
    }

    /// The minimum and maximum corners of the bounding box of the triangles, if there are any.
    pub fn bounds(&self) -> Option<[[f64; 3]; 2]> {
        self.compute_bounds(0..self.triangle_count())
    }

    /// Returns the minimum and maximum corners of the bounding box of the placed `triangles`, if there are any.
    pub(crate) fn compute_bounds(&self, triangles: Range<usize>) -> Option<[[f64; 3]; 2]> {
        let (mut min, mut max) = ([f64::INFINITY; 3], [f64::NEG_INFINITY; 3]);
        for placement in self.iter_placements(triangles.clone()) {
            for &vertex in self.triangles[placement.stored_triangles()].as_flattened() {
                let position = placement.transform_position(self.positions[vertex as usize]);
                // `f64::min` is several times slower, because it tests both operands for NaN.
                min = std::array::from_fn(|axis| if position[axis] < min[axis] { position[axis] } else { min[axis] });
                max = std::array::from_fn(|axis| if position[axis] > max[axis] { position[axis] } else { max[axis] });
            }
        }
        (!triangles.is_empty()).then_some([min, max])
    }
}
