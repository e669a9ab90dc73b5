//! Smooths and decimates the closed surface that marching cubes gives a clump. Lengths are in voxels.
//!
//! An edge collapses to the point on its normal that keeps the volume, as in Lindstrom and Turk, "Fast and Memory
//! Efficient Polygonal Simplification" (1998). Its cost needs only its endpoints, so few collapses are tried in vain,
//! unlike in the simplification of a layer. The constants are tuned by eye.

use arrayvec::ArrayVec;
use glam::Vec3A;

use crate::mesh::{NO_TWIN, find_twins, get_next_half_edge, get_previous_half_edge, link_twins};

/// The steps of the smoothing that removes the artifacts of the grid: Taubin's λ and μ, and a final λ.
const SMOOTHING_STEPS: [f32; 3] = [0.6, -0.6, 0.4];
/// The rising limits on the cost of an edge, which apply cheap collapses first without a priority queue.
const COST_LIMITS: [f32; 3] = [0.2, 0.4, 0.65];
/// The cost per squared length, which keeps the triangles of a flat area compact.
const COST_PER_SQUARED_LENGTH: f32 = 0.06;
/// The maximum distance of a merged vertex from the midpoint of its edge.
const MAX_DISPLACEMENT: f32 = 0.5;
/// The minimum cosine between a new triangle's normal and the mean of its vertex normals, which prevents fold-overs.
const MIN_ALIGNMENT: f32 = 0.3;
/// The maximum number of neighbours of a merged vertex.
const MAX_VALENCE: usize = 12;

type Ring = ArrayVec<u32, MAX_VALENCE>;

/// A closed manifold. The triangles are wound anticlockwise from the exterior.
pub(super) struct ClosedMesh {
    pub positions: Vec<Vec3A>,
    pub triangles: Vec<[u32; 3]>,
}

impl ClosedMesh {
    pub fn smooth_positions(&mut self) {
        let mut valences = vec![0.0; self.positions.len()];
        self.triangles.as_flattened().iter().for_each(|&vertex| valences[vertex as usize] += 1.0);
        for step in SMOOTHING_STEPS {
            let sums = self.sum_at_vertices(|[a, b, c]| [b, c, a].map(|vertex| self.positions[vertex]));
            for ((position, sum), &valence) in self.positions.iter_mut().zip(sums).zip(&valences) {
                *position = position.lerp(sum / valence, step);
            }
        }
    }

    /// Returns the area-weighted normals, averaged once more over each vertex's triangles to hide the grid.
    pub fn compute_normals(&self) -> Vec<Vec3A> {
        let average_over_triangles = |sums: Vec<Vec3A>| sums.into_iter().map(|sum| sum.normalize_or(Vec3A::Y));
        let sums = self.sum_at_vertices(|triangle| {
            let [a, b, c] = triangle.map(|vertex| self.positions[vertex]);
            [(b - a).cross(c - a); 3]
        });
        let normals: Vec<Vec3A> = average_over_triangles(sums).collect();
        average_over_triangles(self.sum_at_vertices(|[a, b, c]| [normals[a] + normals[b] + normals[c]; 3])).collect()
    }

    /// Collapses edges, except those at `fixed_vertex`, and merges `normals` along. The vertices keep their indices.
    pub fn decimate_edges(&mut self, normals: &mut [Vec3A], fixed_vertex: u32) {
        let twins = find_twins(self.positions.len(), &self.triangles);
        let mut faces: Vec<usize> = (0..self.triangles.len()).collect();
        let corners = self.triangles.as_flattened_mut();
        let mut decimator = Decimator { positions: &mut self.positions, normals, corners, twins, fixed_vertex };
        for cost_limit in COST_LIMITS {
            faces.retain(|&face| !decimator.is_deleted(face) && !decimator.try_collapse_face(face, cost_limit));
        }
        faces.retain(|&face| !decimator.is_deleted(face));
        self.triangles = faces.into_iter().map(|face| self.triangles[face]).collect();
    }

    /// Sums the vectors that `compute_vectors` gives the corners of each triangle.
    fn sum_at_vertices(&self, compute_vectors: impl Fn([usize; 3]) -> [Vec3A; 3]) -> Vec<Vec3A> {
        let mut sums = vec![Vec3A::ZERO; self.positions.len()];
        for triangle in self.triangles.iter().map(|triangle| triangle.map(|vertex| vertex as usize)) {
            triangle.into_iter().zip(compute_vectors(triangle)).for_each(|(vertex, vector)| sums[vertex] += vector);
        }
        sums
    }
}

struct Decimator<'a> {
    positions: &'a mut [Vec3A],
    normals: &'a mut [Vec3A],
    /// The start vertex of each half-edge.
    corners: &'a mut [u32],
    /// The first half-edge of a deleted face has no twin.
    twins: Vec<u32>,
    fixed_vertex: u32,
}

impl Decimator<'_> {
    fn is_deleted(&self, face: usize) -> bool {
        self.twins[3 * face] == NO_TWIN
    }

    /// Collapses the cheapest edge of `face` if it is valid and within `cost_limit`, and returns whether it did.
    fn try_collapse_face(&mut self, face: usize, cost_limit: f32) -> bool {
        let [a, b, c] = [0, 1, 2].map(|corner| self.corners[3 * face + corner] as usize);
        // The first term is eight times the distance from the edge to the arc that the normals describe.
        let compute_cost = |from: usize, to: usize| {
            let offset = self.positions[to] - self.positions[from];
            offset.dot(self.normals[to] - self.normals[from]).abs() + COST_PER_SQUARED_LENGTH * offset.length_squared()
        };
        let costs = Vec3A::new(compute_cost(a, b), compute_cost(b, c), compute_cost(c, a));
        costs.min_element() < cost_limit && self.try_collapse_edge(3 * face + costs.min_position()).is_some()
    }

    fn try_collapse_edge(&mut self, half_edge: usize) -> Option<()> {
        let twin = self.twins[half_edge] as usize;
        let [kept, removed] = [half_edge, twin].map(|half_edge| self.corners[half_edge]);
        if kept == self.fixed_vertex || removed == self.fixed_vertex {
            return None;
        }
        let (kept_ring, removed_ring) = (self.collect_ring(half_edge)?, self.collect_ring(twin)?);
        // The rings share their ends. Any other common vertex would make the mesh non-manifold.
        let valence = kept_ring.len() + removed_ring.len() - 2;
        let common_count: usize =
            kept_ring.iter().map(|vertex| removed_ring.iter().filter(|&other| other == vertex).count()).sum();
        if common_count != 2 || !(3..=MAX_VALENCE).contains(&valence) {
            return None;
        }
        let (position, normal) = self.merge_vertices([kept as usize, removed as usize], [&kept_ring, &removed_ring])?;
        (self.positions[kept as usize], self.normals[kept as usize]) = (position, normal);
        let mut outgoing = twin;
        for _ in 0..removed_ring.len() {
            outgoing = self.twins[get_previous_half_edge(outgoing)] as usize;
            self.corners[outgoing] = kept;
        }
        for half_edge in [half_edge, twin] {
            let sides = [get_next_half_edge(half_edge), get_previous_half_edge(half_edge)];
            let [first, second] = sides.map(|side| self.twins[side]);
            link_twins(&mut self.twins, first, second);
            self.twins[half_edge - half_edge % 3] = NO_TWIN;
        }
        Some(())
    }

    /// Returns the neighbours of the start of `half_edge` other than its end, anticlockwise, unless they are too many.
    #[inline(always)]
    fn collect_ring(&self, half_edge: usize) -> Option<Ring> {
        let (mut ring, mut incoming) = (Ring::new(), get_previous_half_edge(half_edge));
        while self.twins[incoming] as usize != half_edge {
            ring.try_push(self.corners[incoming]).ok()?;
            incoming = get_previous_half_edge(self.twins[incoming] as usize);
        }
        Some(ring)
    }

    /// Returns the position and the normal that replace the `ends` of an edge, unless they would distort the surface.
    fn merge_vertices(&self, ends: [usize; 2], rings: [&Ring; 2]) -> Option<(Vec3A, Vec3A)> {
        let midpoint = self.positions[ends[0]].midpoint(self.positions[ends[1]]);
        let compute_area_vector = |&[from, to]: &[u32; 2], apex: Vec3A| {
            (self.positions[from as usize] - apex).cross(self.positions[to as usize] - apex)
        };
        let sum_areas =
            |ring: &Ring| ring.array_windows().map(|edge| compute_area_vector(edge, midpoint)).sum::<Vec3A>();
        let (first_area, second_area) = (sum_areas(rings[0]), sum_areas(rings[1]));
        let (area, volume) =
            (first_area + second_area, (self.positions[ends[0]] - midpoint).dot(first_area - second_area));
        let displacement = area * (volume / area.length_squared());
        let (position, normal) =
            (midpoint + displacement, (self.normals[ends[0]] + self.normals[ends[1]]).try_normalize()?);
        let is_aligned = |edge @ &[from, to]: &[u32; 2]| {
            let area = compute_area_vector(edge, position);
            let normal = normal + self.normals[from as usize] + self.normals[to as usize];
            let dot = area.dot(normal);
            dot * dot.abs() > MIN_ALIGNMENT * MIN_ALIGNMENT * area.length_squared() * normal.length_squared()
        };
        let is_valid = displacement.length_squared() < MAX_DISPLACEMENT * MAX_DISPLACEMENT
            && rings.iter().all(|ring| ring.array_windows().all(is_aligned));
        is_valid.then_some((position, normal))
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::*;
    use crate::mesh::get_half_edges;

    /// Builds a torus with radii of 12 and 4 voxels, whose edges are about one voxel long.
    fn build_torus() -> ClosedMesh {
        const COUNTS: [u32; 2] = [72, 24];
        let cells = (0..COUNTS[0]).flat_map(|ring| (0..COUNTS[1]).map(move |step| [ring, step]));
        let get_position = |[ring, step]: [u32; 2]| {
            let [(sin, cos), (y, outward)] = [(ring, COUNTS[0]), (step, COUNTS[1])]
                .map(|(i, n)| (std::f32::consts::TAU * i as f32 / n as f32).sin_cos());
            Vec3A::from(Vec3::new(sin, 0.0, cos) * (12.0 + 4.0 * outward) + Vec3::Y * 4.0 * y)
        };
        let triangulate_cell = |[ring, step]: [u32; 2]| {
            let [a, b, c, d] = [[0, 0], [1, 0], [1, 1], [0, 1]]
                .map(|[i, j]| (ring + i) % COUNTS[0] * COUNTS[1] + (step + j) % COUNTS[1]);
            [[a, b, c], [a, c, d]]
        };
        ClosedMesh {
            positions: cells.clone().map(get_position).collect(),
            triangles: cells.flat_map(triangulate_cell).collect(),
        }
    }

    fn compute_volume(mesh: &ClosedMesh) -> f32 {
        let corners = mesh.triangles.iter().map(|triangle| triangle.map(|vertex| mesh.positions[vertex as usize]));
        corners.map(|[a, b, c]| a.cross(b).dot(c) / 6.0).sum()
    }

    #[test]
    fn decimation_keeps_the_volume_the_topology_and_the_fixed_vertex() {
        let (original, mut mesh) = (build_torus(), build_torus());
        mesh.decimate_edges(&mut original.compute_normals(), 7);
        assert!(2 * mesh.triangles.len() < original.triangles.len(), "{} triangles", mesh.triangles.len());
        // Only the rounding error of the sums remains.
        assert!((compute_volume(&mesh) / compute_volume(&original) - 1.0).abs() < 1e-4);
        assert!(mesh.triangles.as_flattened().contains(&7) && mesh.positions[7] == original.positions[7]);
        let mut half_edges: Vec<[u32; 2]> = mesh.triangles.iter().copied().flat_map(get_half_edges).collect();
        half_edges.sort_unstable();
        assert!(half_edges.is_sorted_by(|a, b| a < b), "a half-edge occurs twice");
        assert!(half_edges.iter().all(|&[from, to]| half_edges.binary_search(&[to, from]).is_ok()));
        // The Euler characteristic of a torus is 0.
        assert_eq!(2 * half_edges.chunk_by(|a, b| a[0] == b[0]).count(), mesh.triangles.len());
    }
}
