//! The edits that connect and disconnect half-edges of the site graph.

use crate::simulation::SnowParameters;
use crate::simulation::graph::{EdgeKind, HalfEdge, PackedNormal, SiteGraph};

/// The `boundary_t` of a disconnected edge. It is near 1, so that the snow ends inside the higher snow at the target.
const DISCONNECTED_BOUNDARY_T: f32 = 0.9;
/// `1 - DISCONNECTED_BOUNDARY_T`: the weight of the source's floor in the boundary height.
const DISCONNECTED_SOURCE_WEIGHT: f32 = 0.1;
/// The gradient (63°) up to which a difference in height between two sites is a slope, and no step.
const MAX_SLOPE_GRADIENT: f32 = 2.0;

/// Whether the step between two sites on the ends of `edge` is within `max_joined_step`.
pub(super) fn is_step_joinable(graph: &SiteGraph, snow: &SnowParameters, edge: &HalfEdge, sites: [usize; 2]) -> bool {
    let height_difference = (graph.sites[sites[0]].floor() - graph.sites[sites[1]].floor()).abs();
    height_difference - MAX_SLOPE_GRADIENT * edge.offset.length() <= snow.max_joined_step
}

/// Makes a half-edge a continuous edge to `target_site`. Its twin is not modified.
pub(super) fn connect_edge(graph: &mut SiteGraph, edge_index: usize, target_site: usize) {
    let edge = &mut graph.edges[edge_index];
    edge.kind = EdgeKind::Continuous;
    edge.target = target_site as u32;
    edge.boundary_t = 1.0;
    edge.boundary_height = graph.sites[target_site].floor();
}

/// Makes a half-edge of `source_site` a blocked wall edge. Its twin is not modified.
pub(super) fn disconnect_edge(graph: &mut SiteGraph, source_site: usize, edge_index: usize) {
    let edge = &mut graph.edges[edge_index];
    edge.kind = EdgeKind::Wall;
    edge.target = HalfEdge::BLOCKED;
    edge.boundary_t = DISCONNECTED_BOUNDARY_T;
    edge.boundary_height =
        DISCONNECTED_SOURCE_WEIGHT * graph.sites[source_site].floor() + DISCONNECTED_BOUNDARY_T * edge.boundary_height;
    edge.obstacle_normal = PackedNormal::default();
}

/// Disconnects the twin of `edge`, if `edge` is continuous.
pub(super) fn disconnect_twin(graph: &mut SiteGraph, edge: &HalfEdge) {
    if edge.kind == EdgeKind::Continuous
        && let Some(twin_index) = graph.find_twin(edge)
    {
        disconnect_edge(graph, edge.target as usize, twin_index);
    }
}

/// Returns the index of the half-edge of `site` that is opposite to `edge`. `site` is on the column that `edge` faces.
pub(super) fn get_opposite_edge_index(graph: &SiteGraph, site: usize, edge: &HalfEdge) -> usize {
    graph.sites[site].first_edge as usize + edge.twin_slot as usize
}
