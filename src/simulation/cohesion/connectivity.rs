//! Converts the connectivity of the supports into that of the snow surface.
//!
//! An edge becomes continuous if the snow on both of its sites reaches the sill, as over a buried step. Each half-edge
//! connects to at most one site of a column. The input is depths in metres; the output is the graph's edge kinds.

use glam::Vec3;
use rayon::prelude::*;

use super::burial::BURIAL_THICKNESS_RATIO;
use super::edge_edits::{connect_edge, disconnect_edge, disconnect_twin, get_opposite_edge_index, is_step_joinable};
use super::seams::{SAG_FRACTION, close_seams};
use crate::simulation::SnowParameters;
use crate::simulation::graph::{EdgeKind, HalfEdge, PackedNormal, SiteGraph};

/// Snow reaches a height if its top is at most this many site spacings below it. Tuned by eye.
const HEIGHT_TOLERANCE_IN_SPACINGS: f32 = 0.15;
/// A support with a greater gradient (63°) is a steep face. Tuned by eye.
const STEEP_FACE_GRADIENT: f32 = 2.0;
/// The maximum gradient with which a support is extrapolated to its boundary.
const MAX_EXTRAPOLATION_GRADIENT: f32 = 2.0;
/// The maximum fraction of a site's area that one edge can assign to the far side of a step: one of four sides.
const MAX_STEP_AREA_FRACTION: f32 = 0.25;
/// The minimum gradient (27°) from a site up to the target of an ascending edge. Tuned by eye.
const MIN_ASCENT_GRADIENT: f32 = 0.5;
/// Snow ends at an ascending edge as at a wall if it is deeper than this many times `min_solid_thickness`.
const ASCENT_WALL_THICKNESS_RATIO: f32 = 3.0;
/// Snow has a free top surface if the headroom exceeds this multiple of its depth.
const FREE_SURFACE_HEADROOM_RATIO: f32 = 1.1;
/// A wall is thin if the snow behind it is more than this many site spacings below its sill. Tuned by eye.
const THIN_WALL_DROP_IN_SPACINGS: f32 = 0.5;

/// Makes exactly those edges continuous that the snow surface crosses, in both directions.
///
/// Returns each site's bed height: the mean height of the support over its area, which locates a step between columns.
pub(super) fn update_connectivity(
    graph: &mut SiteGraph,
    snow: &SnowParameters,
    depths: &[f32],
    max_depths: &[f32],
) -> Vec<f32> {
    let depth_scale = 1.0 + SAG_FRACTION * snow.cohesion.min(1.0);
    let top_heights = graph.map_sites(|index, site| {
        site.floor() + (depth_scale * depths[index].min(max_depths[index])).min(site.headroom())
    });
    let candidate_targets = find_candidate_targets(graph, snow, depths, &top_heights);
    let bed_heights = connect_mutual_candidates(graph, &candidate_targets);
    close_seams(graph, snow, depths, &top_heights);
    if snow.cohesion > 0.0 {
        disconnect_at_overhangs(graph, depths, &top_heights);
        convert_overtopped_walls_to_drops(graph, depths);
        convert_ascending_edges_to_walls(graph, snow, depths);
    }
    bed_heights
}

/// Returns, for each half-edge, the site to which the surface can continue, or `HalfEdge::BLOCKED`.
fn find_candidate_targets(graph: &SiteGraph, snow: &SnowParameters, depths: &[f32], top_heights: &[f32]) -> Vec<u32> {
    let bridged_edges = graph.filter_map_edges(|site, _, edge| {
        (edge.kind != EdgeKind::Continuous && is_crossed_by_snow(graph, snow, depths, top_heights, site, edge))
            .then_some(())
    });
    let mut candidate_targets: Vec<u32> = graph
        .edges
        .par_iter()
        .map(|edge| if edge.kind == EdgeKind::Continuous { edge.target } else { HalfEdge::BLOCKED })
        .collect();
    // Among several candidates on one column, the highest is selected, which has the lowest index.
    for (site, edge_index, ()) in bridged_edges {
        let edge = &graph.edges[edge_index];
        candidate_targets[edge_index] = candidate_targets[edge_index].min(edge.target);
        if let Some(twin_index) = graph.find_twin(edge) {
            candidate_targets[twin_index] = candidate_targets[twin_index].min(site as u32);
        }
    }
    candidate_targets
}

/// Whether the snow surface of `source` can continue across `edge`, which is a drop edge or a wall edge.
fn is_crossed_by_snow(
    graph: &SiteGraph,
    snow: &SnowParameters,
    depths: &[f32],
    top_heights: &[f32],
    source: usize,
    edge: &HalfEdge,
) -> bool {
    let Some(target) = edge.target_site().filter(|&target| is_step_joinable(graph, snow, edge, [source, target]))
    else {
        return false;
    };
    let (sites, tolerance) = (&graph.sites, HEIGHT_TOLERANCE_IN_SPACINGS * graph.sites[source].spacing);
    let is_steep = |site: usize| sites[site].gradient.length() > STEEP_FACE_GRADIENT;
    let is_thick = |site: usize| {
        depths[site] > snow.min_solid_thickness * if is_steep(site) { BURIAL_THICKNESS_RATIO } else { 1.0 }
    };
    // Thick snow continues onto a steep face with thin snow only if the face's site is between its floor and its top.
    let is_covering_face = |site: usize, face_site: usize| {
        let face_floor = sites[face_site].floor();
        let is_submerged = sites[site].floor() < face_floor && face_floor < top_heights[site];
        snow.cohesion > 0.0 && is_thick(site) && is_steep(face_site) && is_submerged
    };

    // An ascending edge is crossed by snow that is higher than the crest, and by a dusting on both sites.
    if snow.cohesion > 0.0 && is_ascending_edge(graph, source, edge) {
        let crest_height = edge.boundary_height.max(sites[target].floor() - tolerance);
        if top_heights[source] > crest_height || !is_thick(target) && !is_thick(source) {
            return true;
        }
    }
    let source_gradient = sites[source].gradient.clamp_length_max(MAX_EXTRAPOLATION_GRADIENT);
    let source_rise = source_gradient.dot(edge.offset * edge.boundary_t).max(0.0);
    top_heights[source] + tolerance >= edge.sill - source_rise
        && top_heights[target] + tolerance >= edge.sill - edge.compute_rise_to_boundary(&sites[target])
        && (is_thick(source) == is_thick(target)
            || is_covering_face(source, target)
            || is_covering_face(target, source))
        && sites[source].is_bare == sites[target].is_bare
}

/// Connects the pairs of half-edges that select each other, and disconnects the other continuous edges.
///
/// Returns the bed heights.
fn connect_mutual_candidates(graph: &mut SiteGraph, candidate_targets: &[u32]) -> Vec<f32> {
    let changed_edges = graph.filter_map_edges(|site, edge_index, edge| {
        let candidate = candidate_targets[edge_index];
        let is_mutual = (candidate as usize) < graph.sites.len()
            && candidate_targets[get_opposite_edge_index(graph, candidate as usize, edge)] == site as u32;
        (is_mutual != (edge.kind == EdgeKind::Continuous) || is_mutual && candidate != edge.target).then_some(is_mutual)
    });
    let mut bed_heights = graph.map_sites(|_, site| site.floor());
    for (site, edge_index, is_mutual) in changed_edges {
        if is_mutual {
            let (edge, target) = (&graph.edges[edge_index], candidate_targets[edge_index] as usize);
            let step_area = (0.5 - edge.boundary_t).max(0.0) * edge.offset.length() * edge.dual_length;
            let step_height = graph.sites[target].floor() - edge.boundary_height;
            bed_heights[site] += step_height * (step_area / graph.sites[site].area).min(MAX_STEP_AREA_FRACTION);
            connect_edge(graph, edge_index, target);
        } else {
            disconnect_edge(graph, site, edge_index);
        }
    }
    bed_heights
}

/// Whether `edge` is a drop edge only because the slope decreases on the way up to its target, so that no snow falls.
fn is_ascending_edge(graph: &SiteGraph, source_site: usize, edge: &HalfEdge) -> bool {
    let source = &graph.sites[source_site];
    edge.kind == EdgeKind::Drop
        && edge.obstacle_normal.unpack() == Vec3::ZERO
        && edge.target_site().map(|target| &graph.sites[target]).is_some_and(|target| {
            let min_floor = (source.floor() + MIN_ASCENT_GRADIENT * edge.offset.length())
                .max(edge.boundary_height - HEIGHT_TOLERANCE_IN_SPACINGS * source.spacing);
            !target.is_bare && !source.is_bare && target.floor() > min_floor
        })
}

/// Disconnects snow that is higher than the ceiling of its neighbour, so that its surface ends at the overhang.
fn disconnect_at_overhangs(graph: &mut SiteGraph, depths: &[f32], top_heights: &[f32]) {
    let overhung_edges = graph.filter_map_edges(|site, _, edge| {
        let target = &graph.sites[edge.target_site().filter(|_| edge.kind != EdgeKind::Wall)?];
        let has_free_surface = graph.sites[site].headroom() > FREE_SURFACE_HEADROOM_RATIO * depths[site];
        (has_free_surface && top_heights[site] > target.ceiling + graph.sites[site].spacing).then_some(())
    });
    for (site, edge_index, ()) in overhung_edges {
        let original_edge = graph.edges[edge_index];
        disconnect_twin(graph, &original_edge);
        disconnect_edge(graph, site, edge_index);
        let edge = &mut graph.edges[edge_index];
        (edge.boundary_t, edge.boundary_height) = (1.0, graph.sites[site].floor());
    }
}

/// Makes a thin wall, such as that of a gutter, a drop edge at its sill if the snow is higher than the sill.
fn convert_overtopped_walls_to_drops(graph: &mut SiteGraph, depths: &[f32]) {
    let overtopped_edges = graph.filter_map_edges(|site, _, edge| {
        let get_top_height = |site: usize| graph.sites[site].floor() + depths[site];
        let max_target_top = edge.sill - THIN_WALL_DROP_IN_SPACINGS * graph.sites[site].spacing;
        let is_thin = edge.target == HalfEdge::OUTSIDE
            || edge.target_site().is_some_and(|target| get_top_height(target) < max_target_top);
        (edge.kind == EdgeKind::Wall && is_thin && get_top_height(site) > edge.sill).then_some(())
    });
    for (_, edge_index, ()) in overtopped_edges {
        let edge = &mut graph.edges[edge_index];
        (edge.kind, edge.boundary_height) = (EdgeKind::Drop, edge.sill);
    }
}

/// Makes each ascending edge of thick snow a wall edge with the normal of the slope, so that no rim forms there.
fn convert_ascending_edges_to_walls(graph: &mut SiteGraph, snow: &SnowParameters, depths: &[f32]) {
    let ascending_edges = graph.filter_map_edges(|site, _, edge| {
        (depths[site] > ASCENT_WALL_THICKNESS_RATIO * snow.min_solid_thickness && is_ascending_edge(graph, site, edge))
            .then_some(())
    });
    for (site, edge_index, ()) in ascending_edges {
        let (edge, floor) = (&mut graph.edges[edge_index], graph.sites[site].floor());
        let gradient = edge.offset * (graph.sites[edge.target as usize].floor() - floor) / edge.offset.length_squared();
        edge.kind = EdgeKind::Wall;
        edge.boundary_t = 0.0;
        edge.boundary_height = floor;
        edge.obstacle_normal = PackedNormal::pack(Vec3::new(-gradient.x, 1.0, -gradient.y).normalize());
    }
}
