//! The edges of a control mesh, and the sums over each vertex's neighbourhood that the subdivision rules need.

use nalgebra::Vector3;
use rustc_hash::FxHashMap;

use crate::mesh::polygon_mesh::PolygonMesh;

/// The sharpness of edges, by their vertices in ascending order.
pub type Creases = FxHashMap<[u32; 2], f32>;

pub struct Edge {
    pub vertices: [u32; 2],
    /// The number of levels for which it stays sharp. It is infinite unless the edge has exactly two faces.
    pub sharpness: f32,
    pub face_count: u32,
    /// The sum of the centroids of its faces.
    pub centroid_sum: Vector3<f64>,
}

#[derive(Clone, Default)]
pub struct OneRing {
    pub valence: u32,
    pub neighbour_sum: Vector3<f64>,
    pub face_count: u32,
    pub centroid_sum: Vector3<f64>,
    /// The other vertex and the sharpness of each edge that has any.
    pub creases: Vec<(u32, f32)>,
}

pub struct Topology {
    pub face_centroids: Vec<Vector3<f64>>,
    pub edges: Vec<Edge>,
    /// For each corner, the edge to the next corner of its face.
    pub corner_edges: Vec<u32>,
    pub rings: Vec<OneRing>,
}

pub fn sort_edge([a, b]: [u32; 2]) -> [u32; 2] {
    [a.min(b), a.max(b)]
}

impl Topology {
    pub fn new(mesh: &PolygonMesh, creases: &Creases) -> Self {
        let get_position = |vertex: u32| Vector3::from(mesh.positions[vertex as usize]);
        let (mut face_centroids, mut edges, mut corner_edges) = (Vec::new(), Vec::new(), Vec::new());
        let mut rings = vec![OneRing::default(); mesh.positions.len()];
        let mut edge_indices = FxHashMap::default();
        for face in mesh.iter_faces().map(|corners| &mesh.corners[corners]) {
            let centroid = face.iter().copied().map(get_position).sum::<Vector3<f64>>() / face.len() as f64;
            face_centroids.push(centroid);
            for (index, &vertex) in face.iter().enumerate() {
                let vertices = sort_edge([vertex, face[(index + 1) % face.len()]]);
                let edge_index = *edge_indices.entry(vertices).or_insert_with(|| {
                    let sharpness = creases.get(&vertices).copied().unwrap_or(0.0);
                    edges.push(Edge { vertices, sharpness, face_count: 0, centroid_sum: Vector3::zeros() });
                    edges.len() - 1
                });
                corner_edges.push(edge_index as u32);
                edges[edge_index].face_count += 1;
                edges[edge_index].centroid_sum += centroid;
                rings[vertex as usize].face_count += 1;
                rings[vertex as usize].centroid_sum += centroid;
            }
        }
        for edge in &mut edges {
            if edge.face_count != 2 {
                edge.sharpness = f32::INFINITY;
            }
            let [a, b] = edge.vertices;
            for (vertex, neighbour) in [(a, b), (b, a)] {
                let ring = &mut rings[vertex as usize];
                ring.valence += 1;
                ring.neighbour_sum += get_position(neighbour);
                ring.creases.extend((edge.sharpness > 0.0).then_some((neighbour, edge.sharpness)));
            }
        }
        Self { face_centroids, edges, corner_edges, rings }
    }
}
