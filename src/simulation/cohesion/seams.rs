//! Closes seams: disconnected edges between sites whose snow is already connected through a common neighbour.
//!
//! Such edges come from geometry that is smaller than the site spacing, and would show as slits in the snow surface.

use rayon::prelude::*;

use super::burial::BURIAL_THICKNESS_RATIO;
use super::edge_edits::{connect_edge, disconnect_twin, get_opposite_edge_index, is_step_joinable};
use crate::simulation::SnowParameters;
use crate::simulation::graph::{EdgeKind, HalfEdge, SiteGraph};

/// At a cohesion of 1, a rim sags onto snow that is this fraction of its depth below the boundary. Tuned by eye.
pub(super) const SAG_FRACTION: f32 = 0.15;
/// The maximum iteration count. Each iteration shortens a seam by one edge at each end.
const MAX_ITERATION_COUNT: usize = 32;
/// The fraction of the smoothed depth that counts towards a site's top height. Tuned by eye.
const SMOOTHED_DEPTH_FRACTION: f32 = 0.8;
/// The maximum surface gradient (76°) across a seam whose sites are connected on both sides. Tuned by eye.
const MAX_TWO_SIDED_GRADIENT: f32 = 4.0;
/// The maximum surface gradient (63°) across a seam whose sites are connected on one side. Tuned by eye.
const MAX_ONE_SIDED_GRADIENT: f32 = 2.0;

/// Closes the seams that smoothing has covered, by raising the snow on the lower side of a step.
pub(super) fn close_seams_after_smoothing(graph: &mut SiteGraph, snow: &SnowParameters, depths: &[f32]) {
    if snow.cohesion > 0.0 {
        let top_heights = graph.map_sites(|index, site| site.floor() + SMOOTHED_DEPTH_FRACTION * depths[index]);
        close_seams(graph, snow, depths, &top_heights);
    }
}

/// Connects seam edges iteratively. After the first iteration, only the neighbours of modified edges are tested.
pub(super) fn close_seams(graph: &mut SiteGraph, snow: &SnowParameters, depths: &[f32], top_heights: &[f32]) {
    let mut active_sites: Vec<usize> = graph.filter_sites(|site| depths[site] > snow.min_solid_thickness);
    for _ in 0..MAX_ITERATION_COUNT {
        let iter_seam_edges = |&site: &usize| {
            let graph = &*graph;
            let edge_indices = graph.sites[site].edge_range();
            edge_indices.filter(|&index| graph.edges[index].kind != EdgeKind::Continuous).filter_map(move |index| {
                Some((site, index, find_seam_target(graph, snow, depths, top_heights, site, index)?))
            })
        };
        let seam_edges: Vec<(usize, usize, usize)> =
            active_sites.par_iter().with_min_len(1024).flat_map_iter(iter_seam_edges).collect();
        active_sites.clear();
        for (source, edge_index, target) in seam_edges {
            let opposite_index = get_opposite_edge_index(graph, target, &graph.edges[edge_index]);
            let opposite_edge = graph.edges[opposite_index];
            // An existing connection to a higher site of the column, which has a lower index, takes precedence.
            let has_higher_connection =
                opposite_edge.kind == EdgeKind::Continuous && opposite_edge.target as usize <= source;
            if graph.edges[edge_index].kind == EdgeKind::Continuous || has_higher_connection {
                continue;
            }
            disconnect_twin(graph, &opposite_edge);
            for (edge_index, site) in [(edge_index, target), (opposite_index, source)] {
                connect_edge(graph, edge_index, site);
                active_sites.extend(graph.iter_continuous_edges(site).filter_map(HalfEdge::target_site));
            }
        }
        active_sites.sort_unstable();
        active_sites.dedup();
    }
}

/// Returns the site to which a disconnected edge of `source` should connect, or `None` if the edge is not a seam.
fn find_seam_target(
    graph: &SiteGraph,
    snow: &SnowParameters,
    depths: &[f32],
    top_heights: &[f32],
    source: usize,
    edge_index: usize,
) -> Option<usize> {
    // The sites that are reached along the other two edges of the sky triangle on each side.
    let [left_target, right_target] = [true, false].map(|is_left| {
        let first_edge = find_adjacent_continuous_edge(graph, source, edge_index, is_left)?;
        find_adjacent_continuous_edge(graph, first_edge.target as usize, graph.find_twin(first_edge)?, is_left)?
            .target_site()
    });
    let is_two_sided = left_target == right_target;
    let min_depth = snow.min_solid_thickness * if is_two_sided { 1.0 } else { BURIAL_THICKNESS_RATIO };
    let target = left_target.or(right_target).filter(|&target| depths[source].min(depths[target]) > min_depth)?;
    let (edge, cohesion) = (&graph.edges[edge_index], snow.cohesion.min(1.0));
    let opposite_edge = &graph.edges[get_opposite_edge_index(graph, target, edge)];
    // The additional sag is hysteresis, so that a step near the threshold is not connected intermittently.
    let [source_top, target_top] = [source, target]
        .map(|site| top_heights[site] + SAG_FRACTION * cohesion * (top_heights[site] - graph.sites[site].floor()));
    // A one-sided connection may pass around the end of a real wall, so the snow must also exceed a sill.
    let min_top = source_top.min(target_top);
    let is_passable = is_two_sided
        || edge.sill < min_top
        || opposite_edge.kind != EdgeKind::Continuous && opposite_edge.sill < min_top;
    let max_gradient = if is_two_sided { MAX_TWO_SIDED_GRADIENT } else { MAX_ONE_SIDED_GRADIENT };
    let max_height_difference = max_gradient * edge.offset.length() + cohesion * depths[source].min(depths[target]);
    (is_passable
        && is_step_joinable(graph, snow, edge, [source, target])
        && (source_top - target_top).abs() < max_height_difference)
        .then_some(target)
}

/// Returns the next edge of `site` to the left or the right of `edge_index`, if it is continuous.
fn find_adjacent_continuous_edge(
    graph: &SiteGraph,
    site: usize,
    edge_index: usize,
    is_left: bool,
) -> Option<&HalfEdge> {
    let edge_range = graph.sites[site].edge_range();
    let step = if is_left { 1 } else { edge_range.len() - 1 };
    let edge = &graph.edges[edge_range.start + (edge_index - edge_range.start + step) % edge_range.len()];
    (edge.kind == EdgeKind::Continuous).then_some(edge)
}
