//! The topology and enclosed volume of a triangle mesh.

use std::collections::BTreeMap;

use nalgebra::Vector3;
use rustc_hash::FxHashMap;

/// A mesh in which vertices with bit-identical positions have the same index.
pub struct WeldedMesh<'a> {
    positions: &'a [[f64; 3]],
    triangles: Vec<[u32; 3]>,
    /// Sorted by `endpoints`.
    half_edges: Vec<HalfEdge>,
}

#[derive(Clone, Copy)]
struct HalfEdge {
    /// Vertex indices in ascending order.
    endpoints: [u32; 2],
    /// 1 if the triangle traverses `endpoints` in order, -1 if in reverse, and 0 if they are equal.
    direction: i32,
    triangle_index: usize,
}

/// Why an edge is invalid within its shell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EdgeDefect {
    /// The edge has one triangle.
    Open,
    /// Its two triangles traverse it in the same direction.
    InconsistentWinding,
    /// It has more than two triangles.
    NonManifold,
}

impl<'a> WeldedMesh<'a> {
    pub fn new(positions: &'a [[f64; 3]], triangles: &[[u32; 3]]) -> Self {
        let mut welded_indices = FxHashMap::default();
        let mut weld_vertex =
            |vertex: u32| *welded_indices.entry(positions[vertex as usize].map(f64::to_bits)).or_insert(vertex);
        let triangles: Vec<_> = triangles.iter().map(|corners| corners.map(&mut weld_vertex)).collect();
        let mut half_edges = Vec::with_capacity(3 * triangles.len());
        for (triangle_index, &[a, b, c]) in triangles.iter().enumerate() {
            half_edges.extend([[a, b], [b, c], [c, a]].map(|[start, end]| HalfEdge {
                endpoints: [start.min(end), start.max(end)],
                direction: end.cmp(&start) as i32,
                triangle_index,
            }));
        }
        half_edges.sort_unstable_by_key(|edge| edge.endpoints);
        Self { positions, triangles, half_edges }
    }

    /// The endpoints of an edge whose two directions have different triangle counts. A closed, consistently wound
    /// mesh has no such edge, even if it is non-manifold.
    pub fn find_unbalanced_edge(&self) -> Option<[[f64; 3]; 2]> {
        let is_unbalanced = |edge_group: &&[HalfEdge]| edge_group.iter().map(|edge| edge.direction).sum::<i32>() != 0;
        self.iter_edge_groups().find(is_unbalanced).map(|edge_group| self.get_endpoint_positions(edge_group[0]))
    }

    /// An edge that does not have exactly one triangle in each direction within a shell, with its endpoints.
    ///
    /// A shell is a set of triangles connected through edges that have exactly two triangles. Two solids that touch
    /// along an edge are therefore separate shells, whereas a solid that touches itself has a non-manifold edge.
    pub fn find_edge_defect(&self) -> Option<(EdgeDefect, [[f64; 3]; 2])> {
        let adjacent_triangles = self.iter_edge_groups().filter_map(|edge_group| match edge_group {
            [edge, twin] => Some([edge.triangle_index, twin.triangle_index]),
            _ => None,
        });
        let shell_ids = label_components(self.triangles.len(), adjacent_triangles);
        let get_key = |edge: &HalfEdge| (edge.endpoints, shell_ids[edge.triangle_index]);
        let mut half_edges = self.half_edges.clone();
        half_edges.sort_by_key(get_key);
        half_edges.chunk_by(|a, b| get_key(a) == get_key(b)).find_map(|edge_group| {
            let defect = match edge_group {
                [edge, twin] if edge.direction == -twin.direction => return None,
                [_, _] => EdgeDefect::InconsistentWinding,
                [_] => EdgeDefect::Open,
                _ => EdgeDefect::NonManifold,
            };
            Some((defect, self.get_endpoint_positions(edge_group[0])))
        })
    }

    #[track_caller]
    pub fn assert_closed_manifold(&self) {
        assert_eq!(self.find_edge_defect(), None, "a shell is not a closed, consistently wound manifold");
    }

    /// The signed volume of each connected component, keyed by the index of one of its vertices.
    pub fn compute_volumes(&self) -> BTreeMap<usize, f64> {
        let (component_ids, mut volumes) = (self.label_vertices(), BTreeMap::new());
        for corners in &self.triangles {
            // An apex on the component avoids cancellation when the component is small and far from the origin.
            let apex_index = component_ids[corners[0] as usize];
            let apex = Vector3::from(self.positions[apex_index]);
            let [a, b, c] = corners.map(|vertex| Vector3::from(self.positions[vertex as usize]) - apex);
            *volumes.entry(apex_index).or_default() += a.dot(&b.cross(&c)) / 6.0;
        }
        volumes
    }

    /// The corners of the triangles of each connected component, with the keys of `compute_volumes`.
    pub fn collect_component_corners(&self) -> BTreeMap<usize, Vec<[f64; 3]>> {
        let (component_ids, mut corners) = (self.label_vertices(), BTreeMap::<_, Vec<_>>::new());
        for &vertex in self.triangles.as_flattened() {
            corners.entry(component_ids[vertex as usize]).or_default().push(self.positions[vertex as usize]);
        }
        corners
    }

    fn label_vertices(&self) -> Vec<usize> {
        let edges = self.iter_edge_groups().map(|edge_group| edge_group[0].endpoints.map(|vertex| vertex as usize));
        label_components(self.positions.len(), edges)
    }

    /// The half-edges of each undirected edge.
    fn iter_edge_groups(&self) -> impl Iterator<Item = &[HalfEdge]> {
        self.half_edges.chunk_by(|a, b| a.endpoints == b.endpoints)
    }

    fn get_endpoint_positions(&self, edge: HalfEdge) -> [[f64; 3]; 2] {
        edge.endpoints.map(|vertex| self.positions[vertex as usize])
    }
}

/// For each node of a graph, the index of the node that represents its connected component.
fn label_components(node_count: usize, edges: impl Iterator<Item = [usize; 2]>) -> Vec<usize> {
    let mut parents: Vec<usize> = (0..node_count).collect();
    for edge in edges {
        let [first_root, second_root] = edge.map(|node| find_root(&mut parents, node));
        parents[second_root] = first_root;
    }
    (0..node_count).map(|node| find_root(&mut parents, node)).collect()
}

/// Union-find lookup with path halving.
fn find_root(parents: &mut [usize], mut node: usize) -> usize {
    while parents[node] != node {
        parents[node] = parents[parents[node]];
        node = parents[node];
    }
    node
}
