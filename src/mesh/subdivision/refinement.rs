//! Splits the faces of a control mesh, level by level.

use std::iter::repeat_n;

use nalgebra::Vector3;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::rules::{Scheme, Target, VertexStencil, compute_edge_point};
use super::topology::{Creases, Topology, sort_edge};
use crate::mesh::polygon_mesh::{PolygonMesh, iter_face_ranges};

/// The distance of a chord from a parabola, relative to that of a control vertex from its limit position: 1/8 over 1/6.
const CHORD_ERROR_RATIO: f64 = 0.75;

/// The rules that define the limit surface of a control mesh.
#[derive(Clone)]
pub struct SubdivisionSurface {
    scheme: Scheme,
    /// Whether a boundary vertex with one face is a sharp corner.
    has_sharp_boundary_corners: bool,
    creases: Creases,
    vertex_sharpnesses: FxHashMap<u32, f32>,
}

impl SubdivisionSurface {
    pub fn new(scheme: Scheme, has_sharp_boundary_corners: bool) -> Self {
        Self {
            scheme,
            has_sharp_boundary_corners,
            creases: Creases::default(),
            vertex_sharpnesses: FxHashMap::default(),
        }
    }

    /// `sharpness` is the number of levels for which the edge stays sharp.
    pub fn add_crease(&mut self, vertices: [u32; 2], sharpness: f32) {
        self.creases.insert(sort_edge(vertices), sharpness.max(0.0));
    }

    pub fn add_corner(&mut self, vertex: u32, sharpness: f32) {
        self.vertex_sharpnesses.insert(vertex, sharpness.max(0.0));
    }

    /// Returns the number of triangles that cover the result of [`Self::tessellate`], with its holes.
    pub fn count_triangles(&self, mesh: &PolygonMesh, level: u32) -> usize {
        match self.scheme {
            Scheme::CatmullClark if level > 0 => 2 * mesh.corners.len() * 4_usize.pow(level - 1),
            _ => mesh.count_triangles() * 4_usize.pow(level),
        }
    }

    /// Estimates the maximum distance from the limit surface at level 0. Each further level divides it by 4.
    pub fn estimate_error(&self, mesh: &PolygonMesh) -> f64 {
        // A semi-sharp feature may move later, so it counts as smooth.
        let mut surface = self.clone();
        surface.vertex_sharpnesses.retain(|_, sharpness| sharpness.is_infinite());
        surface.creases.retain(|_, sharpness| sharpness.is_infinite());
        let topology = Topology::new(mesh, &surface.creases);
        let limit_points = surface.iter_vertex_points(mesh, &topology, Target::Limit);
        let distances =
            limit_points.zip(&mesh.positions).map(|(limit, &position)| (limit - Vector3::from(position)).norm());
        CHORD_ERROR_RATIO * distances.fold(0.0, f64::max)
    }

    /// Subdivides `mesh` `level` times, and gives it smooth normals. Level 0 keeps the positions of the control mesh.
    pub fn tessellate(mut self, mut mesh: PolygonMesh, level: u32) -> PolygonMesh {
        for _ in 0..level {
            mesh = self.refine(&mesh);
        }
        let topology = Topology::new(&mesh, &self.creases);
        if level > 0 {
            mesh.positions = self.iter_vertex_points(&mesh, &topology, Target::Limit).map(Into::into).collect();
        }
        let is_on_crease = |vertex: u32| {
            topology.rings[vertex as usize]
                .creases
                .iter()
                .any(|&(neighbour, _)| self.creases.contains_key(&sort_edge([vertex, neighbour])))
        };
        mesh.normals = compute_smooth_normals(&mesh, is_on_crease);
        mesh
    }

    fn iter_vertex_points(
        &self,
        mesh: &PolygonMesh,
        topology: &Topology,
        target: Target,
    ) -> impl Iterator<Item = Vector3<f64>> {
        topology.rings.iter().zip(&mesh.positions).zip(0..).map(move |((ring, &position), vertex)| {
            let sharpness = match self.has_sharp_boundary_corners && ring.face_count == 1 {
                true => f32::INFINITY,
                false => self.vertex_sharpnesses.get(&vertex).copied().unwrap_or(0.0),
            };
            VertexStencil {
                scheme: self.scheme,
                position: position.into(),
                sharpness,
                ring,
                positions: &mesh.positions,
            }
            .evaluate(target)
        })
    }

    /// Returns the next level, whose vertices are those of `mesh`, then one for each edge, then one for each face.
    fn refine(&mut self, mesh: &PolygonMesh) -> PolygonMesh {
        let topology = Topology::new(mesh, &self.creases);
        let is_loop = self.scheme == Scheme::Loop;
        let points = (self.iter_vertex_points(mesh, &topology, Target::NextLevel))
            .chain(topology.edges.iter().map(|edge| compute_edge_point(self.scheme, edge, &mesh.positions)))
            .chain(topology.face_centroids.iter().copied().filter(|_| !is_loop));
        let mut child = PolygonMesh { positions: points.map(Into::into).collect(), ..PolygonMesh::default() };
        let first_edge_point = mesh.positions.len() as u32;
        let first_face_point = first_edge_point + topology.edges.len() as u32;
        for ((corners, &surface), face) in mesh.iter_faces().zip(&mesh.face_surfaces).zip(0..) {
            let edge_points = topology.corner_edges[corners.clone()]
                .iter()
                .map(|edge| first_edge_point + edge)
                .collect::<SmallVec<_, 4>>();
            split_face(
                self.scheme,
                &mesh.corners[corners.clone()],
                &edge_points,
                first_face_point + face,
                &mut child.corners,
            );
            let (child_count, child_size) = if is_loop { (4, 3) } else { (corners.len(), 4) };
            child.face_sizes.extend(repeat_n(child_size, child_count));
            child.face_surfaces.extend(repeat_n(surface, child_count));
        }
        child.uvs = refine_attribute(self.scheme, &mesh.face_sizes, &mesh.uvs);
        child.colours = refine_attribute(self.scheme, &mesh.face_sizes, &mesh.colours);
        child.attributes =
            mesh.attributes.iter().map(|values| refine_attribute(self.scheme, &mesh.face_sizes, values)).collect();

        let parent_creases = std::mem::take(&mut self.creases);
        for (edge, edge_point) in topology.edges.iter().zip(first_edge_point..) {
            if let Some(&sharpness) = parent_creases.get(&edge.vertices).filter(|&&sharpness| sharpness > 1.0) {
                self.creases.extend(edge.vertices.map(|vertex| ([vertex, edge_point], sharpness - 1.0)));
            }
        }
        self.vertex_sharpnesses.values_mut().for_each(|sharpness| *sharpness = (*sharpness - 1.0).max(0.0));
        child
    }
}

/// Appends the corners of the children of one face, from the values at its corners, on its edges and at its centre.
fn split_face<T: Copy>(scheme: Scheme, corners: &[T], edges: &[T], centre: T, child_corners: &mut Vec<T>) {
    for (index, &corner) in corners.iter().enumerate() {
        let (next_edge, previous_edge) = (edges[index], edges[(index + edges.len() - 1) % edges.len()]);
        match scheme {
            Scheme::CatmullClark => child_corners.extend([corner, next_edge, centre, previous_edge]),
            Scheme::Loop => child_corners.extend([corner, next_edge, previous_edge]),
        }
    }
    if scheme == Scheme::Loop {
        child_corners.extend(edges);
    }
}

fn refine_attribute<const N: usize>(scheme: Scheme, face_sizes: &[u32], values: &[[f32; N]]) -> Vec<[f32; N]> {
    let compute_mean = |values: &[[f32; N]]| {
        std::array::from_fn(|channel| values.iter().map(|value| value[channel]).sum::<f32>() / values.len() as f32)
    };
    let (mut child_values, mut midpoints) = (Vec::with_capacity(4 * values.len()), Vec::new());
    for corners in iter_face_ranges(face_sizes).map_while(|corners| values.get(corners)) {
        midpoints.clear();
        midpoints.extend(
            (0..corners.len()).map(|index| compute_mean(&[corners[index], corners[(index + 1) % corners.len()]])),
        );
        split_face(scheme, corners, &midpoints, compute_mean(corners), &mut child_values);
    }
    child_values
}

/// Returns area-weighted vertex normals for each corner. A corner on a crease gets the normal of its face.
fn compute_smooth_normals(mesh: &PolygonMesh, is_on_crease: impl Fn(u32) -> bool) -> Vec<[f32; 3]> {
    let get_position = |vertex: u32| Vector3::from(mesh.positions[vertex as usize]);
    let mut vertex_normals = vec![Vector3::zeros(); mesh.positions.len()];
    let mut corner_normals = Vec::with_capacity(mesh.corners.len());
    for face in mesh.iter_faces().map(|corners| &mesh.corners[corners]) {
        let get_offset = |index: usize| get_position(face[index]) - get_position(face[0]);
        let normal: Vector3<f64> = (2..face.len()).map(|index| get_offset(index - 1).cross(&get_offset(index))).sum();
        face.iter().for_each(|&vertex| vertex_normals[vertex as usize] += normal);
        corner_normals.extend(repeat_n(<[f32; 3]>::from(normal.normalize().cast::<f32>()), face.len()));
    }
    for (normal, &vertex) in corner_normals.iter_mut().zip(&mesh.corners).filter(|&(_, &vertex)| !is_on_crease(vertex))
    {
        *normal = vertex_normals[vertex as usize].normalize().cast::<f32>().into();
    }
    corner_normals
}
