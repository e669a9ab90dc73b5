//! The faces of each site's dual cell, for finite-volume advection along the wind.

use glam::Vec2;
use smallvec::SmallVec;

use super::upwind::{find_covering_site, sort_topologically};
use crate::simulation::graph::{EdgeKind, HalfEdge, SiteGraph};

/// What lies on the other side of a face.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FaceKind {
    /// A site on the same surface, which sees the same face with the opposite `outflow_width`.
    Shared,
    /// The snowfield beyond the scene.
    Border,
    /// A step, a wall or a drop, where the flow separates from the surface.
    Separated,
}

/// One face of a site's dual cell.
pub struct Face<'a> {
    pub edge: &'a HalfEdge,
    pub kind: FaceKind,
    /// The site on the wind-exposed surface across the face, if any.
    pub neighbour: Option<usize>,
    /// The face length projected across the wind, in metres. It is negative where the wind enters the cell.
    pub outflow_width: f32,
}

/// The part of the dual faces that does not depend on the wind's direction.
pub struct FaceLayout<'a> {
    graph: &'a SiteGraph,
    /// The wind skips gaps lower than this height, in metres.
    min_gap_height: f32,
    /// For each site, the bit set of the edges whose faces are `FaceKind::Shared`.
    shared_masks: Vec<u64>,
}

impl<'a> FaceLayout<'a> {
    pub fn new(graph: &'a SiteGraph, min_gap_height: f32) -> Self {
        let is_exposed = graph.map_sites(|site, _| find_covering_site(graph, site, min_gap_height) == site);
        let is_shared = |site: usize, edge: &HalfEdge| {
            edge.kind == EdgeKind::Continuous
                && is_exposed[site]
                && edge.target_site().is_some_and(|target| is_exposed[target])
                && graph
                    .find_twin(edge)
                    .map(|twin_index| &graph.edges[twin_index])
                    .is_some_and(|twin| twin.kind == EdgeKind::Continuous && twin.target as usize == site)
        };
        let shared_masks = graph.map_sites(|site, _| {
            graph.get_edges(site).iter().rev().fold(0, |mask, edge| mask << 1 | u64::from(is_shared(site, edge)))
        });
        Self { graph, min_gap_height, shared_masks }
    }
}

/// The dual faces of a site graph in one wind direction field.
pub struct DualFaces<'a> {
    pub layout: &'a FaceLayout<'a>,
    /// The unit wind direction at each site.
    pub directions: Vec<Vec2>,
}

impl<'a> DualFaces<'a> {
    /// Yields the faces of `site` that have a non-zero length.
    pub fn iter_faces(&self, site: usize) -> impl Iterator<Item = Face<'a>> {
        let (FaceLayout { graph, min_gap_height, .. }, shared_mask) = (self.layout, self.layout.shared_masks[site]);
        graph.get_edges(site).iter().enumerate().filter(|(_, edge)| edge.dual_length > 0.0).map(move |(slot, edge)| {
            let is_shared = shared_mask >> slot & 1 != 0;
            let neighbour = edge
                .target_site()
                .map(|target| if is_shared { target } else { find_covering_site(graph, target, *min_gap_height) });
            let (kind, direction) = if is_shared {
                (FaceKind::Shared, self.directions[site].midpoint(self.directions[edge.target as usize]))
            } else {
                (if is_scene_border(edge) { FaceKind::Border } else { FaceKind::Separated }, self.directions[site])
            };
            Face { edge, kind, neighbour, outflow_width: edge.conductance() * edge.offset.dot(direction) }
        })
    }

    /// The site indices in an order in which each site follows its inflow neighbours, except where they form a cycle.
    pub fn sort_sites_downwind(&self) -> Vec<u32> {
        // The search visits a site several times, so its predecessors are listed first.
        let predecessors = self.layout.graph.map_sites(|site, _| {
            let inflow_faces = self.iter_faces(site).filter(|face| face.outflow_width < 0.0);
            let neighbours = inflow_faces.filter_map(|face| face.neighbour.map(|neighbour| neighbour as u32));
            neighbours.collect::<SmallVec<u32, 4>>()
        });
        sort_topologically(predecessors.len(), |site| predecessors[site].iter().copied())
    }
}

/// Whether `edge` crosses the scene's border. A closed border is a blocked edge with a finite sill and no obstacle.
fn is_scene_border(edge: &HalfEdge) -> bool {
    edge.target == HalfEdge::OUTSIDE
        || (edge.target == HalfEdge::BLOCKED && edge.sill.is_finite() && edge.obstacle_normal.unpack().length() == 0.0)
}
