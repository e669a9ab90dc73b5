//! The triangle fan around a vertex, and the fold-over test in its tangent plane.

use std::array;

use arrayvec::ArrayVec;
use glam::{Vec3, Vec3A, Vec4};

use crate::mesh::transpose_points;

/// The capacity of a fan. A vertex with more incident triangles takes no part in collapses.
pub(super) const MAX_VALENCE: usize = 28;
/// The minimum ratio of a new triangle's height to its length, which rejects slivers.
const MIN_ASPECT_RATIO: f32 = 1e-3;
/// The maximum squared tangent (68°) between a new triangle and the fan. A steeper one stands on the surface as a fin.
const MAX_SQUARED_TILT: f32 = 6.0;
const LANE_COUNT: usize = 4;
const LANE_INDICES: Vec4 = Vec4::new(0.0, 1.0, 2.0, 3.0);

/// The edge opposite the fan's centre in one incident triangle.
#[derive(Clone, Copy)]
pub(super) struct LinkEdge {
    /// The corner at the fan's centre, as `3 * face_index + corner_in_face`.
    pub corner: u32,
    pub from: u32,
    pub to: u32,
}

impl LinkEdge {
    pub fn endpoints(&self) -> [u32; 2] {
        [self.from, self.to]
    }

    pub fn has_endpoint(&self, vertex: u32) -> bool {
        (self.from == vertex) | (self.to == vertex)
    }
}

pub(super) type Fan = ArrayVec<LinkEdge, MAX_VALENCE>;

/// One endpoint of each of four link edges, in SIMD lanes.
#[derive(Clone, Copy, Default)]
struct Endpoints {
    /// The vertex indices. A chunk has few enough for `f32` to be exact.
    indices: Vec4,
    /// The offsets from the centre. Projection replaces them by the coordinates in the tangent plane and the height.
    coordinates: [Vec4; 3],
}

/// The link edges of a fan, projected along its mean normal. The last edge is repeated in the unused lanes.
#[derive(Default)]
pub(super) struct ProjectedFan {
    groups: [[Endpoints; 2]; MAX_VALENCE / LANE_COUNT],
    group_count: usize,
    centre: Vec3A,
    axes: [Vec3A; 3],
}

impl ProjectedFan {
    /// Replaces the contents by `fan`, which surrounds `centre` and must not be empty.
    #[inline]
    pub fn project(&mut self, positions: &[Vec3A], centre: Vec3A, fan: &Fan) {
        (self.group_count, self.centre) = (fan.len().div_ceil(LANE_COUNT), centre);
        let mut normal_sums = [Vec4::ZERO; 3];
        for (group, first_edge) in self.groups[..self.group_count].iter_mut().zip((0..).step_by(LANE_COUNT)) {
            let edges: [LinkEdge; LANE_COUNT] = array::from_fn(|lane| fan[(first_edge + lane).min(fan.len() - 1)]);
            let gather_endpoints = |[a, b, c, d]: [u32; LANE_COUNT]| {
                let get_offset = |vertex: u32| positions[vertex as usize] - centre;
                Endpoints {
                    indices: Vec4::new(a as i32 as f32, b as i32 as f32, c as i32 as f32, d as i32 as f32),
                    coordinates: transpose_points([get_offset(a), get_offset(b), get_offset(c), get_offset(d)]),
                }
            };
            *group = [gather_endpoints(edges.map(|edge| edge.from)), gather_endpoints(edges.map(|edge| edge.to))];
            let ([ax, ay, az], [bx, by, bz]) = (group[0].coordinates, group[1].coordinates);
            let is_used = LANE_INDICES.cmplt(Vec4::splat((fan.len() - first_edge) as f32));
            for (sum, product) in normal_sums.iter_mut().zip([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
            {
                *sum += Vec4::select(is_used, product, Vec4::ZERO);
            }
        }
        let normal = Vec3A::from_array(normal_sums.map(Vec4::element_sum)).normalize_or(Vec3A::NEG_Y);
        let (u, v) = normal.any_orthonormal_pair();
        self.axes = [u, v, normal];
        for Endpoints { coordinates, .. } in self.groups[..self.group_count].as_flattened_mut() {
            let [x, y, z] = *coordinates;
            let project = |axis: Vec3A| x * axis.x + y * axis.y + z * axis.z;
            *coordinates = [project(u), project(v), project(normal)];
        }
    }

    /// Locates the centre among the triangles that result from collapsing it onto the vertex `target` at `position`.
    ///
    /// Returns the index of the link edge of the containing triangle, and the barycentric coordinates of `target` and
    /// of that edge's endpoints. Returns `None` if the collapse would create a flipped triangle, a sliver, or a
    /// fin on a surface that `is_visible`.
    #[inline]
    pub fn locate_centre(&self, target: u32, position: Vec3A, is_visible: bool) -> Option<(usize, Vec3)> {
        let [apex_u, apex_v, apex_w] = self.axes.map(|axis| axis.dot(position - self.centre));
        let tilt_weight = f32::from(is_visible) / MAX_SQUARED_TILT;
        let target = Vec4::splat(target as f32);
        // In each lane: the largest minimum of the barycentrics, two of them, and the edge's index.
        let (mut best, mut edge_indices) = ([Vec4::NEG_INFINITY; 4], LANE_INDICES);
        for [from, to] in &self.groups[..self.group_count] {
            let is_kept = from.indices.cmpne(target) & to.indices.cmpne(target);
            let (au, av) = (from.coordinates[0] - apex_u, from.coordinates[1] - apex_v);
            let (bu, bv) = (to.coordinates[0] - apex_u, to.coordinates[1] - apex_v);
            let doubled_areas = au * bv - av * bu;
            let (aw, bw) = (from.coordinates[2] - apex_w, to.coordinates[2] - apex_w);
            let (normal_u, normal_v) = (av * bw - aw * bv, aw * bu - au * bw);
            let is_fin =
                (doubled_areas * doubled_areas).cmplt(tilt_weight * (normal_u * normal_u + normal_v * normal_v));
            let is_sliver = doubled_areas.cmple(MIN_ASPECT_RATIO * (au * au + av * av).max(bu * bu + bv * bv));
            if (is_kept & (is_sliver | is_fin)).any() {
                return None;
            }
            let from_weights = (bu * apex_v - bv * apex_u) / doubled_areas;
            let to_weights = (av * apex_u - au * apex_v) / doubled_areas;
            let min_weights = (1.0 - from_weights - to_weights).min(from_weights).min(to_weights);
            let is_better = is_kept & min_weights.cmpgt(best[0]);
            for (best_value, value) in best.iter_mut().zip([min_weights, from_weights, to_weights, edge_indices]) {
                *best_value = Vec4::select(is_better, value, *best_value);
            }
            edge_indices += LANE_COUNT as f32;
        }
        let lane = best[0].cmpeq(Vec4::splat(best[0].max_element())).bitmask().trailing_zeros() as usize % LANE_COUNT;
        let [_, from_weight, to_weight, edge_index] = best.map(|values| values.to_array()[lane]);
        (edge_index >= 0.0)
            .then(|| (edge_index as usize, Vec3::new(1.0 - from_weight - to_weight, from_weight, to_weight)))
    }
}
