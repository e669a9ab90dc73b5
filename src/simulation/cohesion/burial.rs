//! Extends cohesive snow over the steep faces and low steps that are below its top surface.
//!
//! A site with thin snow is raised to the highest top among its lower neighbours. The input and the output are depths
//! in metres. The volume is not conserved: the caller restores it.

use rayon::prelude::*;

use super::resolution::compute_resolution_weight;
use crate::simulation::SnowParameters;
use crate::simulation::graph::{EdgeKind, HalfEdge, SiteGraph};

/// A face is buried when the adjacent top is this many times `min_solid_thickness` above it. Tuned by eye.
pub(super) const BURIAL_THICKNESS_RATIO: f32 = 6.0;
/// The maximum depth that a site gains by burial, and again by smoothing, in snow depths. Without it, a tall pile in a
/// crevice could spread to so many times its volume that the rounding error of the correction would show in the budget.
pub(super) const MAX_GAIN_IN_DEPTHS: f32 = 2.5;
/// The count of burial iterations, each of which advances by one edge.
const BURIAL_ITERATION_COUNT: usize = 4;
/// Only a site with less than this fraction of its expected snowfall can be buried. Tuned by eye.
const MAX_BURIABLE_DEPTH_FRACTION: f32 = 0.5;
/// The maximum depth on a ledge per unit of distance to its boundary, which approximates the rim profile.
const MAX_DEPTH_PER_DISTANCE: f32 = 1.5;
/// The maximum iteration count of the distance propagation, which bounds its cost.
const MAX_DISTANCE_ITERATION_COUNT: usize = 12;
/// A drop of less than this many snow depths does not limit the depth on a ledge. Tuned by eye.
const MIN_DROP_IN_DEPTHS: f32 = 0.35;
/// A drop of any height limits the depth if its target is steeper than this gradient (72°). Tuned by eye.
const STEEP_TARGET_GRADIENT: f32 = 3.0;
/// A drop edge under a ceiling with less clearance, in snow depths, is a crack that the snow spans. Tuned by eye.
const MIN_CLEARANCE_IN_DEPTHS: f32 = 0.7;

/// Estimates the maximum depth of each site after rim rounding. The snow above it buries no neighbours.
pub(super) fn compute_max_depths(graph: &SiteGraph, snow: &SnowParameters) -> Vec<f32> {
    if snow.cohesion == 0.0 {
        return vec![f32::INFINITY; graph.sites.len()];
    }
    let mut distances = graph.map_sites(|site, _| {
        let limiting_edges = graph.get_edges(site).iter().filter(|edge| is_depth_limiting(graph, snow, edge));
        limiting_edges.map(HalfEdge::boundary_distance).fold(f32::INFINITY, f32::min)
    });
    let iteration_count = (snow.depth / MAX_DEPTH_PER_DISTANCE / graph.spacing) as usize;
    for _ in 0..iteration_count.min(MAX_DISTANCE_ITERATION_COUNT) {
        distances = graph.map_sites(|site, _| {
            graph
                .iter_continuous_edges(site)
                .filter(|edge| distances[edge.target as usize] < distances[site])
                .map(|edge| distances[edge.target as usize] + edge.offset.length())
                .fold(distances[site], f32::min)
        });
    }
    graph.map_sites(|site, _| MAX_DEPTH_PER_DISTANCE * (distances[site] + 0.5 * graph.sites[site].spacing))
}

/// Whether `edge` is a drop edge with enough height and clearance for a rim to form.
fn is_depth_limiting(graph: &SiteGraph, snow: &SnowParameters, edge: &HalfEdge) -> bool {
    edge.kind == EdgeKind::Drop
        && edge.target_site().map(|target| &graph.sites[target]).is_none_or(|target| {
            let is_deep_or_steep_drop = edge.sill - target.floor() > MIN_DROP_IN_DEPTHS * snow.depth
                || target.gradient.length() > STEEP_TARGET_GRADIENT;
            is_deep_or_steep_drop && target.ceiling - edge.boundary_height > MIN_CLEARANCE_IN_DEPTHS * snow.depth
        })
}

/// Returns `depths` with the buried sites raised. `max_depths` is the result of `compute_max_depths`.
pub(super) fn bury_steps(graph: &SiteGraph, snow: &SnowParameters, depths: &[f32], max_depths: &[f32]) -> Vec<f32> {
    let mut depths = depths.to_vec();
    if snow.cohesion == 0.0 {
        return depths;
    }
    let is_buriable = |site_index: usize| {
        let (site, snow) = (&graph.sites[site_index], &graph.localize(snow, site_index));
        !site.is_bare
            && depths[site_index] < MAX_BURIABLE_DEPTH_FRACTION * snow.depth * site.exposure.fraction
            && compute_resolution_weight(site, snow) > 0.0
    };
    let buriable_sites: Vec<usize> = graph.filter_sites(is_buriable);
    for _ in 0..BURIAL_ITERATION_COUNT {
        let compute_update = |&site: &usize| {
            let depth = compute_burial_depth(graph, &depths, max_depths, site).min(MAX_GAIN_IN_DEPTHS * snow.depth);
            (depth > depths[site].max(BURIAL_THICKNESS_RATIO * snow.min_solid_thickness)).then_some((site, depth))
        };
        let updates: Vec<(usize, f32)> =
            buriable_sites.par_iter().with_min_len(1024).filter_map(compute_update).collect();
        updates.into_iter().for_each(|(site, depth)| depths[site] = depth);
    }
    depths
}

/// Returns the height above a site's floor of the highest snow on a lower neighbour that exceeds the sill between them.
fn compute_burial_depth(graph: &SiteGraph, depths: &[f32], max_depths: &[f32], site_index: usize) -> f32 {
    let site = &graph.sites[site_index];
    let compute_edge_depth = |edge: &HalfEdge| {
        let target_index = edge.target_site().filter(|&target| graph.sites[target].floor() < site.floor())?;
        let (target, target_depth) = (&graph.sites[target_index], depths[target_index].min(max_depths[target_index]));
        let rise = if edge.kind == EdgeKind::Continuous { 0.0 } else { edge.compute_rise_to_boundary(target) };
        let target_top = target.floor() + target_depth + rise.min(target_depth);
        (target_top > edge.sill).then_some(target_top - site.floor())
    };
    graph.get_edges(site_index).iter().filter_map(compute_edge_depth).fold(0.0, f32::max).min(site.headroom())
}
