//! Flips edges to run along a rim or a ridge, since edges across it show as creases.
//!
//! Of the two diagonals of a quadrilateral, the one with the lower sag is kept. The sag of an edge is proportional to
//! its distance from the curved surface that the vertex normals describe.

use glam::Vec3A;
use rayon::prelude::*;

use super::support_guard::SupportGuard;
use crate::mesh::{NO_TWIN, compact_indices, find_twins, get_next_half_edge, get_previous_half_edge, link_twins};
use crate::meshing::layer_mesh::{LayerMesh, LayerVertex};

/// The triangle count of a chunk.
const CHUNK_SIZE: usize = 16_384;
/// Bounds the number of sweeps over the edges, since the flip criterion can cycle.
const MAX_SWEEP_COUNT: usize = 6;
/// The sag that is added per unit of edge length, which favours short edges on flat snow. Tuned by eye.
const SAG_PER_LENGTH: f32 = 0.02;
/// The new sag must be below this fraction of the old one, so that nearly equal diagonals are not flipped.
const MAX_SAG_RATIO: f32 = 0.85;
/// A flip that reduces the sag may lower the surface by this fraction of the old sag. Tuned by eye.
const DESCENT_PER_SAG: f32 = 0.25;
/// Above this alignment, an edge is flipped only to reduce its sag. Tuned by eye.
const ACCEPTABLE_ALIGNMENT: f32 = 0.9;
/// A flip that reduces the sag may lower the alignment down to this value. Tuned by eye.
const HIGH_ALIGNMENT: f32 = 0.97;
/// No flip may create a triangle with a lower alignment, which prevents fold-overs.
const MIN_ALIGNMENT: f32 = 0.3;
/// A flip that does not reduce the sag must raise the alignment by this amount. Tuned by eye.
const MIN_ALIGNMENT_GAIN: f32 = 0.05;

/// Returns the triangles of `layer` after flipping. Boundary edges are unchanged.
pub fn flip_edges_by_curvature(layer: &LayerMesh, guard: &SupportGuard) -> Vec<[u32; 3]> {
    let mut triangles = layer.triangles.clone();
    triangles.par_chunks_mut(CHUNK_SIZE).with_max_len(1).for_each(|chunk| {
        let is_fixed = |&vertex: &u32| {
            let vertex = &layer.vertices[vertex as usize];
            vertex.is_draped() || vertex.is_clump()
        };
        if !chunk.as_flattened().iter().all(is_fixed) {
            let layer_indices = compact_indices(chunk);
            EdgeFlipper::new(&layer.vertices, &layer_indices, chunk).flip_edges(guard);
            chunk.as_flattened_mut().iter_mut().for_each(|vertex| *vertex = layer_indices[*vertex as usize]);
        }
    });
    triangles
}

#[derive(Clone, Copy)]
struct OrientedPoint {
    position: Vec3A,
    normal: Vec3A,
}

/// One chunk of a layer, with its own vertex indices.
struct EdgeFlipper<'a> {
    layer_vertices: &'a [LayerVertex],
    layer_indices: &'a [u32],
    points: Vec<OrientedPoint>,
    /// The start vertex of each half-edge.
    corners: &'a mut [u32],
    twins: Vec<u32>,
    /// The result of `compute_alignment` for each triangle.
    alignments: Vec<f32>,
}

impl<'a> EdgeFlipper<'a> {
    fn new(layer_vertices: &'a [LayerVertex], layer_indices: &'a [u32], triangles: &'a mut [[u32; 3]]) -> Self {
        let create_point = |&index: &u32| {
            let vertex = &layer_vertices[index as usize];
            OrientedPoint { position: vertex.top.into(), normal: vertex.normal.into() }
        };
        let points: Vec<OrientedPoint> = layer_indices.iter().map(create_point).collect();
        let align_triangle = |triangle: &[u32; 3]| compute_alignment(triangle.map(|vertex| &points[vertex as usize]));
        let alignments = triangles.iter().map(align_triangle).collect();
        let twins = find_twins(points.len(), triangles);
        Self { layer_vertices, layer_indices, points, corners: triangles.as_flattened_mut(), twins, alignments }
    }

    fn flip_edges(&mut self, guard: &SupportGuard) {
        let is_first_of_pair = |&half_edge: &usize| (self.twins[half_edge] as usize) < half_edge;
        let mut pending_edges: Vec<usize> = (0..self.twins.len()).filter(is_first_of_pair).collect();
        for _ in 0..MAX_SWEEP_COUNT {
            for half_edge in std::mem::take(&mut pending_edges) {
                if let Some(sides) = self.try_flip_edge(half_edge, guard) {
                    pending_edges.extend(sides);
                }
            }
        }
    }

    /// If `half_edge` is flipped, returns the half-edges around its quadrilateral.
    fn try_flip_edge(&mut self, half_edge: usize, guard: &SupportGuard) -> Option<[usize; 4]> {
        let twin = Some(self.twins[half_edge]).filter(|&twin| twin != NO_TWIN)? as usize;
        let [from_c, from_d] = [half_edge, twin].map(get_previous_half_edge);
        let quad @ [_, _, c, d] = [half_edge, twin, from_c, from_d].map(|half_edge| self.corners[half_edge]);
        let new_alignments = self.evaluate_flip(quad, self.alignments[half_edge / 3].min(self.alignments[twin / 3]))?;
        // Another chunk may contain or create an edge between two vertices whose fans are open in this one.
        if c == d || self.is_adjacent(from_c, d).or_else(|| self.is_adjacent(from_d, c)).unwrap_or(true) {
            return None;
        }
        let (old_patch, new_patch) = {
            let [a, b, c, d] = quad.map(|vertex| self.layer_indices[vertex as usize]);
            ([[a, b, c], [b, a, d]], [[c, a, d], [d, b, c]])
        };
        if guard.is_support_exposed(self.layer_vertices, old_patch.into_iter(), new_patch.into_iter()) {
            return None;
        }
        // The triangles (a, b, c) and (b, a, d) become (a, d, c) and (b, c, d).
        let [from_b, from_a] = [half_edge, twin].map(get_next_half_edge);
        (self.corners[from_b], self.corners[from_a]) = (d, c);
        for (first, second) in [(half_edge, self.twins[from_a]), (twin, self.twins[from_b]), (from_b, from_a as u32)] {
            link_twins(&mut self.twins, first as u32, second);
        }
        [self.alignments[half_edge / 3], self.alignments[twin / 3]] = new_alignments;
        Some([from_c, half_edge, from_d, twin])
    }

    /// Whether `vertex` is adjacent to the start of `first_half_edge`, or `None` if the fan there is open.
    fn is_adjacent(&self, first_half_edge: usize, vertex: u32) -> Option<bool> {
        let mut half_edge = first_half_edge;
        loop {
            let incoming = get_previous_half_edge(half_edge);
            if self.corners[incoming] == vertex {
                return Some(true);
            }
            half_edge = Some(self.twins[incoming]).filter(|&twin| twin != NO_TWIN)? as usize;
            if half_edge == first_half_edge {
                return Some(false);
            }
        }
    }

    /// If the diagonal from `c` to `d` should replace that from `a` to `b`, returns the alignments of its triangles.
    fn evaluate_flip(&self, quad: [u32; 4], old_alignment: f32) -> Option<[f32; 2]> {
        let [a, b, c, d] = quad.map(|vertex| &self.points[vertex as usize]);
        let old_sag = compute_sag(a, b);
        let reduces_sag = compute_sag(c, d) < MAX_SAG_RATIO * old_sag;
        if !reduces_sag & (old_alignment > ACCEPTABLE_ALIGNMENT) {
            return None;
        }
        let new_alignments = [compute_alignment([c, a, d]), compute_alignment([d, b, c])];
        let required_alignment =
            if reduces_sag { old_alignment.min(HIGH_ALIGNMENT) } else { old_alignment + MIN_ALIGNMENT_GAIN };
        if new_alignments[0].min(new_alignments[1]) <= required_alignment.max(MIN_ALIGNMENT) {
            return None;
        }
        // `descent` is the distance of the new diagonal below the old one.
        let common_normal = (b.position - a.position).cross(d.position - c.position).normalize_or_zero();
        let descent = common_normal.dot(a.position - c.position) * common_normal.dot(a.normal + b.normal).signum();
        let [a, b, c, d] = quad.map(|vertex| &self.layer_vertices[self.layer_indices[vertex as usize] as usize]);
        // A draped edge may be a crease of the support.
        let is_fixed = a.is_draped() && b.is_draped() || c.is_boundary && d.is_boundary;
        let max_descent = a.tolerance.min(b.tolerance) + DESCENT_PER_SAG * old_sag * f32::from(reduces_sag);
        (!is_fixed && descent <= max_descent).then_some(new_alignments)
    }
}

fn compute_sag(from: &OrientedPoint, to: &OrientedPoint) -> f32 {
    let offset = to.position - from.position;
    offset.dot(to.normal - from.normal).abs() + SAG_PER_LENGTH * offset.length()
}

/// Returns the cosine between the face normal of a clockwise triangle and the mean of its vertex normals.
fn compute_alignment([a, b, c]: [&OrientedPoint; 3]) -> f32 {
    let (face_normal, normal) =
        ((c.position - a.position).cross(b.position - a.position), a.normal + b.normal + c.normal);
    face_normal.dot(normal) / (face_normal.length_squared() * normal.length_squared()).sqrt().max(f32::MIN_POSITIVE)
}
