//! Half-edge collapse: removes a vertex by merging it into a neighbour, which does not move.
//!
//! Each face stores its accumulated error, as in Ciampalini et al., "Multiresolution decimation based on global error"
//! (1997). Errors accumulate as a root sum of squares, which is an estimate and not an upper bound. A collapse is
//! rejected if it flips a triangle, makes the mesh non-manifold or exposes the support.

use arrayvec::ArrayVec;
use glam::Vec3A;

use super::error_metric::ErrorMetric;
use super::fan::{Fan, LinkEdge, MAX_VALENCE, ProjectedFan};
use super::support_guard::SupportGuard;
use crate::mesh::find_boundary_neighbours;
use crate::meshing::layer_mesh::LayerVertex;

/// Terminates a corner list, and marks a deleted face when stored as its first vertex.
const INVALID_INDEX: u32 = u32::MAX;
/// Bounds the number of sweeps over the vertices.
const MAX_SWEEP_COUNT: usize = 40;
/// The limit on the normalised error in each sweep, which applies cheap collapses first without a priority queue.
const ERROR_LIMITS: [f32; 2] = [0.7, 1.0];
/// The factor on a vertex's cached error when a neighbour is removed. A large error rarely falls within the limit
/// then, so it is not evaluated again at once. Tuned for speed.
const ERROR_DECAY: f32 = 0.6;
/// The number of collapse targets that are evaluated for each vertex. Tuned for speed.
const MAX_CANDIDATE_COUNT: usize = 3;
/// Added to the squared difference of normals, so that edge length orders the candidates on a plane. Tuned by eye.
const PLANAR_COST_BIAS: f32 = 0.004;

/// The surface of a layer that is simplified.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LayerSide {
    Top,
    /// It is hidden and needs no uniform density, so it starts at the last error limit.
    Underside,
}

#[derive(Clone, Copy)]
pub(super) struct Face {
    pub vertices: [u32; 3],
    /// The accumulated normalised error of the collapses that produced this face.
    pub error: f32,
}

impl Face {
    fn is_deleted(&self) -> bool {
        self.vertices[0] == INVALID_INDEX
    }
}

pub(super) struct EdgeCollapser<'a> {
    vertices: Vec<LayerVertex>,
    /// Copies of the most frequently read fields of `vertices`.
    positions: Vec<Vec3A>,
    normals: Vec<Vec3A>,
    faces: Vec<Face>,
    /// The head of each vertex's linked list of face corners.
    first_corners: Vec<u32>,
    /// The successor of each corner in its list.
    next_corners: Vec<u32>,
    /// An estimate of the error of removing each vertex: infinite if that is invalid, and NaN if it is locked.
    cached_errors: Vec<f32>,
    /// Whether each vertex also belongs to another chunk.
    is_seam: Vec<bool>,
    /// For each vertex, the last value of `link_test_count` at which it was adjacent to the target.
    link_marks: Vec<u32>,
    link_test_count: u32,
    projected_fan: ProjectedFan,
    metric: ErrorMetric<'a>,
    side: LayerSide,
    guard: &'a SupportGuard,
}

impl<'a> EdgeCollapser<'a> {
    /// Locks the vertices of faces that span two partitions, which preserves the boundary between the partitions.
    pub fn new(
        vertices: Vec<LayerVertex>,
        faces: Vec<Face>,
        metric: ErrorMetric<'a>,
        side: LayerSide,
        guard: &'a SupportGuard,
    ) -> Self {
        let mut first_corners = vec![INVALID_INDEX; vertices.len()];
        let corners = faces.iter().flat_map(|face| face.vertices).enumerate();
        let next_corners = corners
            .map(|(corner, vertex)| std::mem::replace(&mut first_corners[vertex as usize], corner as u32))
            .collect();
        let mut cached_errors = vec![0.0; vertices.len()];
        let get_region = |vertex: usize| (vertices[vertex].partition_id, vertices[vertex].sheet);
        for triangle in faces.iter().map(|face| face.vertices.map(|vertex| vertex as usize)) {
            if triangle.iter().any(|&vertex| get_region(vertex) != get_region(triangle[0])) {
                triangle.iter().for_each(|&vertex| cached_errors[vertex] = f32::NAN);
            }
        }
        Self {
            positions: vertices.iter().map(|vertex| vertex.top.into()).collect(),
            normals: vertices.iter().map(|vertex| vertex.normal.into()).collect(),
            is_seam: vec![false; vertices.len()],
            link_marks: vec![0; vertices.len()],
            link_test_count: 0,
            projected_fan: ProjectedFan::default(),
            vertices,
            faces,
            first_corners,
            next_corners,
            cached_errors,
            metric,
            side,
            guard,
        }
    }

    /// Prevents the removal of `vertex`.
    pub fn lock_vertex(&mut self, vertex: usize) {
        self.cached_errors[vertex] = f32::NAN;
    }

    /// Prevents the removal of `vertex`, and new edges from it to other seam vertices, which another chunk may have.
    pub fn lock_seam_vertex(&mut self, vertex: usize) {
        self.is_seam[vertex] = true;
        self.lock_vertex(vertex);
    }

    /// Skips `vertex` until one of its neighbours is removed.
    pub fn defer_vertex(&mut self, vertex: usize) {
        // Addition preserves the NaN of a locked vertex.
        self.cached_errors[vertex] += f32::INFINITY;
    }

    fn is_locked(&self, vertex: usize) -> bool {
        self.cached_errors[vertex].is_nan()
    }

    /// Collapses edges until none is within the tolerance, and returns the remaining faces in their original order.
    pub fn collapse_edges(mut self) -> impl Iterator<Item = Face> {
        let mut candidates: Vec<u32> = (0..self.vertices.len() as u32).collect();
        // A vertex whose fan changed is skipped until the next sweep, which keeps valences low and the density uniform.
        let mut last_modified_sweeps = vec![u8::MAX; self.vertices.len()];
        let mut fan = Fan::new();
        for sweep in 0..MAX_SWEEP_COUNT {
            let error_limit = match self.side {
                LayerSide::Top => ERROR_LIMITS[sweep.min(ERROR_LIMITS.len() - 1)],
                LayerSide::Underside => 1.0,
            };
            let previous_count = candidates.len();
            candidates.retain(|&vertex| {
                let index = vertex as usize;
                let is_eligible =
                    (self.cached_errors[index] <= error_limit) & (last_modified_sweeps[index] != sweep as u8);
                if is_eligible && self.collect_fan(vertex, &mut fan) && self.try_remove_vertex(index, &fan, error_limit)
                {
                    // In an open fan, one neighbour is not the start of any link edge.
                    let ends = &fan[..if self.vertices[index].is_boundary { fan.len() } else { 0 }];
                    fan.iter().map(|edge| edge.from).chain(ends.iter().map(|edge| edge.to)).for_each(|neighbour| {
                        let error = &mut self.cached_errors[neighbour as usize];
                        if std::mem::replace(&mut last_modified_sweeps[neighbour as usize], sweep as u8) != sweep as u8
                        {
                            *error = if error.is_infinite() { 0.0 } else { ERROR_DECAY * *error };
                        }
                    });
                    return false;
                }
                !self.is_locked(index)
            });
            if error_limit == 1.0 && candidates.len() == previous_count {
                break;
            }
        }
        self.faces.into_iter().filter(|face| !face.is_deleted())
    }

    /// Removes `vertex` if it has a valid collapse within `error_limit`, and returns whether it did.
    fn try_remove_vertex(&mut self, vertex: usize, fan: &Fan, error_limit: f32) -> bool {
        let mut boundary_neighbours = None;
        if self.vertices[vertex].is_boundary && fan.len() > 1 {
            boundary_neighbours = find_boundary_neighbours(fan.iter().map(LinkEdge::endpoints));
        }
        match self.find_collapse_target(vertex, fan, boundary_neighbours, error_limit) {
            (Some(target), error) if error <= error_limit => {
                if !self.violates_link_condition(fan, boundary_neighbours, target)
                    && !self.creates_groove(vertex, fan, target)
                    && !self.exposes_support(vertex as u32, fan, target)
                {
                    self.collapse_fan(fan, target, error);
                    return true;
                }
                self.defer_vertex(vertex);
            }
            (_, error) => self.cached_errors[vertex] = error,
        }
        false
    }

    /// Visits the link edges of `vertex`, and unlinks the corners of deleted faces.
    #[inline(always)]
    fn for_each_link_edge(&mut self, vertex: u32, mut visit_edge: impl FnMut(LinkEdge)) {
        let (mut corner, mut previous_corner) = (self.first_corners[vertex as usize], INVALID_INDEX);
        while corner != INVALID_INDEX {
            let (face, next_corner) = (&self.faces[corner as usize / 3], self.next_corners[corner as usize]);
            if !face.is_deleted() {
                let (slot, [a, b, c]) = (corner as usize % 3, face.vertices);
                visit_edge(LinkEdge { corner, from: [b, c, a][slot], to: [c, a, b][slot] });
                previous_corner = corner;
            } else if previous_corner == INVALID_INDEX {
                self.first_corners[vertex as usize] = next_corner;
            } else {
                self.next_corners[previous_corner as usize] = next_corner;
            }
            corner = next_corner;
        }
    }

    /// Replaces `fan` by that of `vertex`. Returns `false` if it is empty or exceeds `MAX_VALENCE`.
    fn collect_fan(&mut self, vertex: u32, fan: &mut Fan) -> bool {
        let mut is_complete = true;
        fan.clear();
        self.for_each_link_edge(vertex, |edge| is_complete &= fan.try_push(edge).is_ok());
        is_complete && !fan.is_empty()
    }

    /// Deletes the faces of `fan` that contain `target`, and moves the centre of the others to `target`.
    fn collapse_fan(&mut self, fan: &Fan, target: u32, error: f32) {
        for edge in fan {
            let face = &mut self.faces[edge.corner as usize / 3];
            if edge.has_endpoint(target) {
                face.vertices[0] = INVALID_INDEX;
            } else {
                (face.vertices[edge.corner as usize % 3], face.error) = (target, error);
                self.next_corners[edge.corner as usize] =
                    std::mem::replace(&mut self.first_corners[target as usize], edge.corner);
            }
        }
    }

    /// Returns the first neighbour whose error is within `error_limit`, or else the best one evaluated, and its error.
    fn find_collapse_target(
        &mut self,
        vertex: usize,
        fan: &Fan,
        boundary_neighbours: Option<[u32; 2]>,
        error_limit: f32,
    ) -> (Option<u32>, f32) {
        let removed = &self.vertices[vertex];
        let get_vertex = |index: u32| &self.vertices[index as usize];
        let prior_error = fan.iter().fold(0.0_f32, |max, edge| max.max(self.faces[edge.corner as usize / 3].error));
        if prior_error > error_limit {
            return (None, prior_error);
        }
        // The bits of a non-negative `f32` are ordered as its value, so these keys order the neighbours by cost.
        let create_key = |index: u32| {
            u64::from(self.estimate_collapse_cost(vertex, index as usize).to_bits()) << u32::BITS | u64::from(index)
        };
        let mut keys: ArrayVec<u64, MAX_VALENCE> = ArrayVec::new();
        let mut boundary_error = None;
        if removed.is_boundary {
            let Some(neighbours) = boundary_neighbours else { return (None, f32::INFINITY) };
            let error = self.metric.compute_boundary_error(removed, neighbours.map(get_vertex));
            if error > error_limit {
                return (None, error);
            }
            boundary_error = Some(error);
            keys.extend(neighbours.map(create_key));
        } else {
            fan.iter().for_each(|edge| keys.push(create_key(edge.from)));
        }

        self.projected_fan.project(&self.positions, self.positions[vertex], fan);
        let (mut best_target, mut min_error, mut min_key) = (None, f32::INFINITY, 0_u64);
        for _ in 0..MAX_CANDIDATE_COUNT.min(keys.len()) {
            // The keys of earlier candidates wrap around.
            let key = min_key.wrapping_add(keys.iter().fold(u64::MAX, |min, key| min.min(key.wrapping_sub(min_key))));
            let target = key as u32;
            min_key = key + 1;
            let location =
                self.projected_fan.locate_centre(target, self.positions[target as usize], self.side == LayerSide::Top);
            let Some((edge_index, barycentrics)) = location else { continue };
            let edge = fan[edge_index.min(fan.len() - 1)];
            let triangle = [target, edge.from, edge.to];
            let mut local_error = boundary_error
                .unwrap_or_else(|| self.metric.compute_error(removed, triangle.map(get_vertex), barycentrics));
            if self.side == LayerSide::Underside && removed.is_draped() && local_error <= error_limit {
                let neighbours = fan.iter().filter(|edge| edge.from != target).map(|edge| get_vertex(edge.from));
                local_error =
                    local_error.max(self.metric.compute_crossing_error(removed, get_vertex(target), neighbours));
            }
            let error = (local_error * local_error + prior_error * prior_error).sqrt();
            if error < min_error {
                (best_target, min_error) = (Some(target), error);
            }
            if error <= error_limit {
                break;
            }
        }
        (best_target, min_error)
    }

    /// Whether collapsing `vertex`, the centre of `fan`, onto `target` would cut a groove into the top.
    fn creates_groove(&self, vertex: usize, fan: &Fan, target: u32) -> bool {
        let link = fan.iter().map(|edge| edge.endpoints().map(|index| &self.vertices[index as usize]));
        self.side == LayerSide::Top
            && self.metric.creates_groove(&self.vertices[vertex], &self.vertices[target as usize], link)
    }

    /// Whether collapsing `vertex`, the centre of `fan`, onto `target` would move the top below a support point.
    fn exposes_support(&self, vertex: u32, fan: &Fan, target: u32) -> bool {
        let old_patch = fan.iter().map(|edge| [vertex, edge.from, edge.to]);
        let new_patch = fan.iter().filter(|edge| !edge.has_endpoint(target)).map(|edge| [target, edge.from, edge.to]);
        self.guard.is_support_exposed(&self.vertices, old_patch, new_patch)
    }

    /// Whether collapsing `fan` onto `target` would give an edge more than two faces, in the layer or in its shell.
    fn violates_link_condition(&mut self, fan: &Fan, boundary_neighbours: Option<[u32; 2]>, target: u32) -> bool {
        self.link_test_count += 1;
        let (mark, mut marks, mut valence) = (self.link_test_count, std::mem::take(&mut self.link_marks), 0);
        self.for_each_link_edge(target, |edge| {
            (marks[edge.from as usize], marks[edge.to as usize], valence) = (mark, mark, valence + 1);
        });
        self.link_marks = marks;

        let [mut next, mut previous] = [target; 2];
        for edge in fan {
            next = if edge.from == target { edge.to } else { next };
            previous = if edge.to == target { edge.from } else { previous };
        }
        let [first, last] = boundary_neighbours.unwrap_or([target; 2]);
        let (is_target_welded, is_target_seam) =
            (self.vertices[target as usize].is_welded(), self.is_seam[target as usize]);
        let is_new_edge_invalid = |vertex: u32| {
            // An interior edge between two welded vertices would belong to both the top and the underside.
            let is_welded_across_interior =
                is_target_welded && vertex != first && vertex != last && self.vertices[vertex as usize].is_welded();
            let may_exist = (self.link_marks[vertex as usize] == mark) | is_target_seam & self.is_seam[vertex as usize];
            (vertex != target) & (vertex != next) & (vertex != previous) & (is_welded_across_interior | may_exist)
        };
        valence > MAX_VALENCE || is_new_edge_invalid(last) || fan.iter().any(|edge| is_new_edge_invalid(edge.from))
    }

    /// Returns a heuristic cost that is low for short edges along which the normal changes little.
    fn estimate_collapse_cost(&self, removed: usize, target: usize) -> f32 {
        self.positions[target].distance_squared(self.positions[removed])
            * (PLANAR_COST_BIAS + self.normals[target].distance_squared(self.normals[removed]))
    }
}
