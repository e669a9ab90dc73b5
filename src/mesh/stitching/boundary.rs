//! The cut edges of all pieces as closed, doubly linked loops.

use glam::Vec3;

use crate::mesh::clipping::{CutEdge, CutVertex};
use crate::mesh::reindexing::VertexWelder;

/// A distinct position on the boundary of one piece.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub position: Vec3,
    pub piece: usize,
    /// Whether it has a counterpart in another piece.
    pub is_matched: bool,
}

/// A visit of a loop to a node. The loops run in the direction of the pieces' own half-edges.
#[derive(Clone, Copy)]
pub(super) struct Corner {
    pub node: usize,
    pub previous: usize,
    pub next: usize,
    /// The end of the incoming cut edge and the start of the outgoing one, which differ at a hard edge.
    pub vertices: [CutVertex; 2],
    /// The [`CutEdge::outward`] of those edges, which differ at a corner of the rectangle.
    pub outwards: [Vec3; 2],
}

impl Corner {
    /// Returns the vertex that suits a triangle with `face_normal`.
    pub fn select_vertex(&self, face_normal: Vec3) -> CutVertex {
        let [first, second] = self.vertices.map(|vertex| face_normal.dot(vertex.normal.into()));
        self.vertices[usize::from(second > first)]
    }
}

pub(super) struct Boundary {
    pub nodes: Vec<Node>,
    pub corners: Vec<Corner>,
}

impl Boundary {
    pub fn new(pieces: &[&[CutEdge]]) -> Self {
        let (mut welder, mut edges) = (VertexWelder::default(), Vec::new());
        for (piece, edge) in
            pieces.iter().enumerate().flat_map(|(piece, edges)| edges.iter().map(move |edge| (piece, edge)))
        {
            let nodes = edge.endpoints.map(|CutVertex { position, .. }| {
                let create_node = || Node { position: position.into(), piece, is_matched: false };
                welder.get_or_insert_with((piece, position.map(f32::to_bits)), create_node) as usize
            });
            edges.push((nodes, edge));
        }
        let mut boundary = Self { nodes: welder.into_vertices(), corners: Vec::with_capacity(edges.len()) };
        let mut outgoing_edges = vec![Vec::new(); boundary.nodes.len()];
        edges.into_iter().for_each(|(nodes, edge)| outgoing_edges[nodes[0]].push((nodes, edge)));
        for first_node in 0..boundary.nodes.len() {
            // Each node has as many incoming edges as outgoing ones, so the path ends where it starts.
            let (mut path, mut node) = (Vec::new(), first_node);
            while let Some(([start, end], edge)) = outgoing_edges[node].pop() {
                path.push((start, edge));
                node = end;
            }
            boundary.append_loop(&path);
        }
        boundary
    }

    /// `path` has each edge of the loop with the node at its start.
    fn append_loop(&mut self, path: &[(usize, &CutEdge)]) {
        let (first_corner, length) = (self.corners.len(), path.len());
        self.corners.extend(path.iter().enumerate().map(|(index, &(node, outgoing))| {
            let previous_index = (index + length - 1) % length;
            let incoming = path[previous_index].1;
            Corner {
                node,
                previous: first_corner + previous_index,
                next: first_corner + (index + 1) % length,
                vertices: [incoming.endpoints[1], outgoing.endpoints[0]],
                outwards: [incoming.outward.into(), outgoing.outward.into()],
            }
        }));
    }

    pub fn get_node(&self, corner: usize) -> &Node {
        &self.nodes[self.corners[corner].node]
    }

    /// Connects two corners by a pair of opposite edges, which merges their loops or splits their common one.
    pub fn bridge_corners(&mut self, first: usize, second: usize) {
        let copies = [self.corners.len(), self.corners.len() + 1];
        self.corners.extend([self.corners[first], self.corners[second]]);
        for (corner, copy) in [(first, copies[1]), (second, copies[0])] {
            self.link_corners(copy, self.corners[copy].next);
            self.link_corners(corner, copy);
        }
    }

    pub fn link_corners(&mut self, start: usize, end: usize) {
        (self.corners[start].next, self.corners[end].previous) = (end, start);
    }
}
