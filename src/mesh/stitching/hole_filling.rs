//! Triangulates the loops of a bridged boundary by clipping ears, with the shortest diagonal first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::boundary::Boundary;

/// The classes of ears, in order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum EarClass {
    /// Its diagonal crosses the gap, or it caps a convex corner that has no counterpart.
    Regular,
    /// It leaves a step in the plane of the cut.
    Step,
    /// It lies in that plane, and faces into its piece.
    Inverted,
    /// Its diagonal exists already, and would get more than two triangles.
    NonManifold,
}

struct HoleFiller<'a> {
    boundary: &'a mut Boundary,
    /// The node pairs of all edges so far, in ascending order.
    edges: FxHashSet<[usize; 2]>,
}

/// Returns triangles of corners that have one opposite half-edge for each edge of the loops.
pub(super) fn fill_holes(boundary: &mut Boundary) -> Vec<[usize; 3]> {
    let corners = &boundary.corners;
    let edges = corners.iter().map(|corner| sort_pair(corner.node, corners[corner.next].node)).collect();
    let mut is_clipped = vec![false; corners.len()];
    let mut filler = HoleFiller { boundary, edges };
    let mut queue: BinaryHeap<_> =
        (0..is_clipped.len()).map(|corner| Reverse((filler.rank_ear(corner), corner))).collect();
    let mut triangles = Vec::new();
    while let Some(Reverse((rank, corner))) = queue.pop() {
        let [previous, next] = filler.get_neighbours(corner);
        // A loop of two corners is a pair of opposite edges, and needs no triangle.
        if is_clipped[corner] || previous == next {
            continue;
        }
        if filler.rank_ear(corner) != rank {
            queue.push(Reverse((filler.rank_ear(corner), corner)));
            continue;
        }
        let [a, b, c] = [next, corner, previous].map(|corner| filler.boundary.corners[corner].node);
        triangles.extend((a != b && b != c && c != a).then_some([next, corner, previous]));
        filler.edges.insert(sort_pair(a, c));
        filler.boundary.link_corners(previous, next);
        is_clipped[corner] = true;
        queue.extend([previous, next].map(|corner| Reverse((filler.rank_ear(corner), corner))));
    }
    triangles
}

impl HoleFiller<'_> {
    fn get_neighbours(&self, corner: usize) -> [usize; 2] {
        [self.boundary.corners[corner].previous, self.boundary.corners[corner].next]
    }

    /// Returns the class of the ear at `corner`, and the bits of its diagonal's length, which have the same order.
    fn rank_ear(&self, corner: usize) -> (EarClass, u32) {
        let (boundary, [previous, next]) = (&*self.boundary, self.get_neighbours(corner));
        let [start, apex, end] = [previous, corner, next].map(|corner| boundary.get_node(corner));
        let diagonal = sort_pair(boundary.corners[previous].node, boundary.corners[next].node);
        let normal = (apex.position - end.position).cross(start.position - end.position);
        let class = if self.edges.contains(&diagonal) || diagonal[0] == diagonal[1] {
            EarClass::NonManifold
        } else if start.piece != end.piece {
            EarClass::Regular
        } else if apex.piece != start.piece {
            EarClass::Step
        } else if normal.dot(boundary.corners[corner].outwards.iter().sum()) <= 0.0 {
            EarClass::Inverted
        } else if apex.is_matched {
            EarClass::Step
        } else {
            EarClass::Regular
        };
        (class, start.position.distance(end.position).to_bits())
    }
}

fn sort_pair(a: usize, b: usize) -> [usize; 2] {
    [a.min(b), a.max(b)]
}
