//! Splits a mesh into connected components, and decimates one of them. Vertices at one position count as one.

use rustc_hash::FxHashMap;

use super::indexed_mesh::IndexedMesh;
use super::reindexing::compact_indices;
use crate::math::ConnectedComponents;

impl IndexedMesh {
    /// Returns the triangles of each connected component.
    pub fn split_components(&self) -> Vec<Vec<[u32; 3]>> {
        let welded_triangles = self.weld_triangles(&self.triangles);
        let components = ConnectedComponents::from_triangles(self.positions.len(), &welded_triangles);
        let mut triangles_by_component = vec![Vec::new(); components.count];
        for (&triangle, [vertex, ..]) in self.triangles.iter().zip(welded_triangles) {
            triangles_by_component[components.labels[vertex as usize] as usize].push(triangle);
        }
        triangles_by_component.retain(|triangles| !triangles.is_empty());
        triangles_by_component
    }

    /// Collapses edges of `triangles`, at any error, until at most `target_count` are left or no edge can collapse.
    /// A closed surface stays closed.
    pub fn decimate(&self, triangles: &[[u32; 3]], target_count: usize) -> Vec<[u32; 3]> {
        let mut triangles = self.weld_triangles(triangles);
        let vertices = compact_indices(&mut triangles);
        let positions: Vec<[f32; 3]> = vertices.iter().map(|&vertex| self.positions[vertex as usize].into()).collect();
        let (index_count, options) = (3 * target_count.min(triangles.len()), meshopt::SimplifyOptions::empty());
        let indices =
            meshopt::simplify_decoder(triangles.as_flattened(), &positions, index_count, f32::MAX, options, None);
        indices.as_chunks::<3>().0.iter().map(|triangle| triangle.map(|vertex| vertices[vertex as usize])).collect()
    }

    /// Whether the closed surface of `triangles` faces outwards and is not flat.
    pub fn has_positive_volume(&self, triangles: &[[u32; 3]]) -> bool {
        let get_position = |vertex: u32| self.positions[vertex as usize].as_dvec3();
        let compute_determinant = |triangle: &[u32; 3]| {
            let [a, b, c] = triangle.map(|vertex| get_position(vertex) - get_position(triangles[0][0]));
            a.cross(b).dot(c)
        };
        triangles.iter().map(compute_determinant).sum::<f64>() > 0.0
    }

    pub fn remove_unused_vertices(&mut self) {
        let triangles = std::mem::take(&mut self.triangles);
        (*self, _) = self.extract_submesh(triangles);
    }

    /// Returns a mesh of `triangles` alone, and the index in this mesh of each of its vertices.
    pub fn extract_submesh(&self, mut triangles: Vec<[u32; 3]>) -> (Self, Vec<u32>) {
        let vertices = compact_indices(&mut triangles);
        let mesh = Self {
            partition_id: self.partition_id,
            positions: vertices.iter().map(|&vertex| self.positions[vertex as usize]).collect(),
            normals: vertices.iter().map(|&vertex| self.normals[vertex as usize]).collect(),
            values: vertices.iter().map(|&vertex| self.values[vertex as usize]).collect(),
            anchors: vertices.iter().filter_map(|&vertex| self.anchors.get(vertex as usize).copied()).collect(),
            triangles,
        };
        (mesh, vertices)
    }

    /// Replaces each vertex of `triangles` by the first one at its position.
    fn weld_triangles(&self, triangles: &[[u32; 3]]) -> Vec<[u32; 3]> {
        let mut first_vertices = FxHashMap::default();
        let mut weld_vertex = |vertex: u32| {
            *first_vertices.entry(self.positions[vertex as usize].to_array().map(f32::to_bits)).or_insert(vertex)
        };
        triangles.iter().map(|triangle| triangle.map(&mut weld_vertex)).collect()
    }
}
