//! A triangle mesh with shared vertices.

use glam::Vec3;

/// An indexed triangle list with per-vertex attributes. Positions are in metres, relative to the scene centre.
#[derive(Clone, Default)]
pub struct IndexedMesh {
    /// The partition of the output that this mesh belongs to.
    pub partition_id: u32,
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    /// The depth of solid snow, or the opacity of a dusting.
    pub values: Vec<f32>,
    pub triangles: Vec<[u32; 3]>,
    /// One for each position if the mesh will be animated, and otherwise empty.
    pub anchors: Vec<Anchor>,
}

/// What a vertex collapses to when its snow vanishes.
#[derive(Clone, Copy, Default)]
pub struct Anchor {
    pub position: Vec3,
    /// The displacement from there that hides it under the support.
    pub sink: Vec3,
    pub kind: AnchorKind,
    pub is_underside: bool,
    /// The displacement by a stamp or a track, and the fraction of the run from which it applies.
    pub imprint: (Vec3, f32),
}

/// Whose depth a vertex follows.
#[derive(Clone, Copy, Default)]
pub enum AnchorKind {
    Site(u32),
    /// For a vertex that was interpolated between distant sites.
    NearestSite,
    #[default]
    Foliage,
}

impl IndexedMesh {
    /// Appends a vertex and returns its index.
    pub fn push_vertex(&mut self, position: Vec3, normal: Vec3, value: f32) -> u32 {
        self.positions.push(position);
        self.normals.push(normal);
        self.values.push(value);
        self.positions.len() as u32 - 1
    }
}
