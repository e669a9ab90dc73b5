//! Converts polygons with corner attributes to triangles with vertex attributes.

use std::ops::Range;

use super::error::Cause;
use super::limits;
use super::model::{gather_attribute, try_normalize, zero_non_finite};
use super::polygon::Triangulator;
use crate::mesh::{FaceSurface, PolygonMesh};

/// A corner is compared with at most this many vertices at its position, which keeps the apex of a cone linear in time.
const MAX_WELD_CANDIDATES: usize = 16;

/// Each attribute has one value for each position, or none at all.
pub(super) struct TriangleMesh {
    pub positions: Vec<[f64; 3]>,
    pub normals: Vec<[f32; 3]>,
    pub uvs: Vec<[f32; 2]>,
    pub colours: Vec<[f32; 4]>,
    pub attributes: Vec<Vec<f32>>,
    pub triangles: Vec<[u32; 3]>,
    /// Consecutive ranges of `triangles`, each with the index of its material.
    pub sections: Vec<(Range<usize>, Option<usize>)>,
}

impl TriangleMesh {
    /// The indices of `mesh` must be in range. Holes, and faces with fewer than three corners, are omitted.
    pub fn from_polygons(mesh: &PolygonMesh) -> Result<Self, Cause> {
        let max_face_size = mesh.face_sizes.iter().max().map_or(0, |&size| size as usize);
        limits::check_count("corners of a polygon", max_face_size, limits::MAX_POLYGON_CORNERS)?;
        let mut faces: Vec<_> = (mesh.face_surfaces.iter().zip(mesh.iter_faces()))
            .filter_map(|(surface, corners)| match surface {
                FaceSurface::Material(material) if corners.len() >= 3 => Some((*material, corners)),
                _ => None,
            })
            .collect();
        faces.sort_by_key(|(material, _)| *material);

        let mut welder = CornerWelder::new(mesh);
        let mut triangulator = Triangulator::default();
        let (mut triangles, mut sections) = (Vec::with_capacity(mesh.count_triangles()), Vec::new());
        let mut face_vertices = Vec::new();
        for section in faces.chunk_by(|a, b| a.0 == b.0) {
            let first_triangle = triangles.len();
            for (_, corners) in section {
                face_vertices.clear();
                for corner in corners.clone() {
                    face_vertices.push(welder.get_or_insert_vertex(corner)?);
                }
                triangulator.triangulate(&face_vertices, |vertex| welder.positions[vertex as usize], &mut triangles);
            }
            sections.push((first_triangle..triangles.len(), section[0].0.map(|index| index as usize)));
        }
        let normalize = |normal| try_normalize(normal).unwrap_or_default();
        let saturate = |colour| zero_non_finite::<4>(colour).map(|channel| channel.clamp(0.0, 1.0));
        Ok(Self {
            normals: gather_attribute(&mesh.normals, &welder.first_corners).into_iter().map(normalize).collect(),
            uvs: gather_attribute(&mesh.uvs, &welder.first_corners).into_iter().map(zero_non_finite).collect(),
            colours: gather_attribute(&mesh.colours, &welder.first_corners).into_iter().map(saturate).collect(),
            attributes: mesh
                .attributes
                .iter()
                .map(|values| gather_attribute(values.as_flattened(), &welder.first_corners))
                .collect(),
            positions: welder.positions,
            triangles,
            sections,
        })
    }
}

/// Gives one vertex to the corners that have the same position index and equal attributes.
struct CornerWelder<'a> {
    mesh: &'a PolygonMesh,
    /// For each position of `mesh`, the head of a linked list of its vertices.
    latest_vertices: Vec<Option<u32>>,
    /// For each vertex, the next in that list.
    previous_vertices: Vec<Option<u32>>,
    /// For each vertex, the corner that has its attributes.
    first_corners: Vec<u32>,
    positions: Vec<[f64; 3]>,
}

impl<'a> CornerWelder<'a> {
    fn new(mesh: &'a PolygonMesh) -> Self {
        Self {
            mesh,
            latest_vertices: vec![None; mesh.positions.len()],
            previous_vertices: Vec::new(),
            first_corners: Vec::new(),
            positions: Vec::new(),
        }
    }

    fn get_or_insert_vertex(&mut self, corner: usize) -> Result<u32, Cause> {
        let PolygonMesh { positions, corners, normals, uvs, colours, attributes, .. } = self.mesh;
        let position_index = corners[corner] as usize;
        let latest_vertex = &mut self.latest_vertices[position_index];
        let candidates = std::iter::successors(*latest_vertex, |&vertex| self.previous_vertices[vertex as usize]);
        let has_equal_attributes = |&vertex: &u32| {
            let other = self.first_corners[vertex as usize] as usize;
            normals.get(corner) == normals.get(other)
                && uvs.get(corner) == uvs.get(other)
                && colours.get(corner) == colours.get(other)
                && attributes.iter().all(|values| values.get(corner) == values.get(other))
        };
        if let Some(vertex) = candidates.take(MAX_WELD_CANDIDATES).find(has_equal_attributes) {
            return Ok(vertex);
        }
        let vertex = self.positions.len() as u32;
        self.positions.push(limits::check_position(positions[position_index])?);
        self.previous_vertices.push(latest_vertex.replace(vertex));
        self.first_corners.push(corner as u32);
        Ok(vertex)
    }
}
