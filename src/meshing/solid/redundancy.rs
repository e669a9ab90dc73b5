//! Finds the boundary crossings that need no profile of their own.
//!
//! A straight boundary crosses the diagonals of the lattice as well as its axes, so it has two crossings for each
//! spacing. Half of them add only slivers, which every later stage would process until simplification removes them.

use std::iter::successors;

use glam::Vec3;

use crate::meshing::triangulation::{BoundaryCrossing, LayerBoundary};
use crate::simulation::graph::{EdgeKind, SiteGraph};

/// The maximum distance of a redundant end point from the chord between its neighbours, in spacings. Tuned by eye.
const MAX_CHORD_DEVIATION: f32 = 0.2;
/// A shorter loop keeps all crossings. No two adjacent ones are removed, so a longer loop keeps at least three.
const MIN_LOOP_LENGTH: usize = 6;

/// Returns, for each redundant crossing, the adjacent crossing of the same site whose profile replaces its own.
///
/// `end_points` has the world position on the support at which the layer ends on each crossing.
pub(super) fn find_substitute_crossings(
    graph: &SiteGraph,
    boundary: &LayerBoundary,
    end_points: &[Vec3],
    is_eligible: impl Fn(usize) -> bool + Sync,
) -> Vec<Option<u32>> {
    let crossings = boundary.get_crossings();
    let get_edge = |crossing: &BoundaryCrossing| &graph.edges[crossing.edge_index as usize];
    let candidates = boundary.map_crossings(|index, crossing| {
        let (edge, neighbours) = (get_edge(crossing), [crossing.previous, crossing.next]);
        let substitute = neighbours.into_iter().find(|&neighbour| {
            let neighbour = &crossings[neighbour as usize];
            neighbour.site == crossing.site
                && get_edge(neighbour).offset.length_squared() < edge.offset.length_squared()
        })?;
        let [start, end] = neighbours.map(|neighbour| end_points[neighbour as usize] - end_points[index]);
        let t = (-start.dot(end - start) / start.distance_squared(end)).clamp(0.0, 1.0);
        let mut loop_indices = successors(Some(crossing.next), |&other| Some(crossings[other as usize].next));
        let is_redundant = edge.kind != EdgeKind::Wall
            && is_eligible(crossing.site as usize)
            && neighbours.iter().all(|&neighbour| get_edge(&crossings[neighbour as usize]).kind == edge.kind)
            && start.lerp(end, t).length() < MAX_CHORD_DEVIATION * graph.sites[crossing.site as usize].spacing
            && loop_indices.by_ref().take(MIN_LOOP_LENGTH - 1).all(|other| other as usize != index);
        is_redundant.then_some(substitute)
    });
    boundary.map_crossings(|index, crossing| {
        let is_kept = |neighbour: u32| candidates[neighbour as usize].is_none();
        candidates[index].filter(|&substitute| is_kept(crossing.previous) && is_kept(substitute))
    })
}
