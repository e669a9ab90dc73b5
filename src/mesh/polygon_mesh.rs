//! A mesh of polygons with attributes at their corners, as modelling programs store it.

use std::ops::Range;

/// Each corner attribute has one value for each of `corners`, or none at all.
#[derive(Clone, Debug, Default)]
pub struct PolygonMesh {
    pub positions: Vec<[f64; 3]>,
    /// The corner count of each face. Their sum is the length of `corners`.
    pub face_sizes: Vec<u32>,
    /// What covers each face.
    pub face_surfaces: Vec<FaceSurface>,
    /// The index in `positions` of each corner of each face, anticlockwise from outside.
    pub corners: Vec<u32>,
    pub normals: Vec<[f32; 3]>,
    /// Their origin is at the image's top left.
    pub uvs: Vec<[f32; 2]>,
    /// Linear RGBA.
    pub colours: Vec<[f32; 4]>,
    /// The named attributes that were requested from the file.
    pub attributes: Vec<Vec<[f32; 1]>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FaceSurface {
    /// The face is drawn, with the material at this index if it has one.
    Material(Option<u32>),
    /// The face is not drawn, but still shapes a subdivision surface.
    Hole,
}

impl PolygonMesh {
    /// Iterates over the range of `corners` of each face.
    pub fn iter_faces(&self) -> impl Iterator<Item = Range<usize>> {
        iter_face_ranges(&self.face_sizes)
    }

    pub fn count_triangles(&self) -> usize {
        self.face_sizes.iter().map(|&size| size.saturating_sub(2) as usize).sum()
    }
}

pub(super) fn iter_face_ranges(face_sizes: &[u32]) -> impl Iterator<Item = Range<usize>> {
    face_sizes.iter().scan(0, |end, &size| {
        let start = std::mem::replace(end, *end + size as usize);
        Some(start..*end)
    })
}
