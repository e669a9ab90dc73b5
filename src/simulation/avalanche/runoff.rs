//! Routes the snowfall off unstable slopes, in one sweep in order of descending height.
//!
//! A site retains its stable fraction of the snowfall. The remainder is divided among its downhill edges by
//! [`Outflow`]. Depths are in metres and volumes in m³.

use super::flow_routing::{Outflow, sort_sites_downhill};
use super::inflow::InflowPaths;
use super::particles::{PARTICLE_COUNT, are_falls_equivalent, find_landing_sites, is_free_fall};
use super::stability::compute_adhesion_depth;
use crate::simulation::graph::{EdgeKind, SiteGraph};
use crate::simulation::{SnowParameters, Snowpack};

/// The maximum fraction of one snowfall that adheres to an unstable slope. Tuned by eye.
const MAX_ADHESION_FRACTION: f32 = 0.5;
/// With a random angle of repose, the snow retained on a slope above this fraction of the repose gradient is fully
/// pinned. It has passed the stability test, and relaxation must not test it a second time.
const FULLY_PINNED_GRADIENT_FRACTION: f32 = 0.8;
/// A site is in a hollow if its downhill edges drop by less than this fraction of what its plane predicts.
const MAX_HOLLOW_DROP_FRACTION: f32 = 0.97;

/// What the relaxation needs to know of the run-off.
pub(super) struct Runoff {
    /// The depth at each site that cannot move.
    pub pinned_depths: Vec<f32>,
    pub paths: InflowPaths,
}

/// Adds `snowfall_depths` to `snowpack` and routes the unstable part downhill.
pub(super) fn apply_snowfall(
    graph: &SiteGraph,
    snow: &SnowParameters,
    stable_fractions: &[f32],
    snowfall_depths: &[f32],
    snowpack: &mut Snowpack,
) -> Runoff {
    let added_adhesions = graph.map_sites(|site, _| {
        (compute_adhesion_depth(graph, snow, site) - snowpack.depths[site])
            .min(MAX_ADHESION_FRACTION * snowfall_depths[site])
    });
    let retained_depths =
        graph.map_sites(|site, _| (snowfall_depths[site] * stable_fractions[site]).max(added_adhesions[site]));
    let pinned_depths = graph.map_sites(|site_index, site| {
        let snow = graph.localize_with_terrain(snow, site_index);
        let has_passed_stability_test = snow.repose_spread > 0.0 || snow.runout.is_some() && site.terrain_weight > 0.0;
        let is_fully_pinned = has_passed_stability_test
            && site.gradient.length() > FULLY_PINNED_GRADIENT_FRACTION * snow.repose_gradient();
        let depth = snowpack.depths[site_index] + retained_depths[site_index];
        let hardened_depth = snowpack.hardened_depths.get(site_index).map_or(0.0, |depth| depth * snow.pinning);
        (depth * if is_fully_pinned { 1.0 } else { snow.pinned_fraction() })
            .max(added_adhesions[site_index])
            .max(hardened_depth)
    });
    let mut mobile_volumes = graph.map_sites(|site_index, site| {
        f64::from(snowfall_depths[site_index] - retained_depths[site_index]) * f64::from(site.area)
    });
    snowpack.depths.iter_mut().zip(&retained_depths).for_each(|(depth, retained_depth)| *depth += retained_depth);

    let mut paths = InflowPaths::new(graph);
    for site in sort_sites_downhill(graph, |site| stable_fractions[site] < 1.0) {
        route_downhill(graph, snow, site, stable_fractions, &mut mobile_volumes, &mut paths, snowpack);
    }

    snowpack.depths = graph.map_sites(|site_index, site| {
        snowpack.depths[site_index] + (mobile_volumes[site_index] / f64::from(site.area)) as f32
    });
    Runoff { pinned_depths, paths }
}

/// Moves a site's mobile volume to its downhill neighbours, except for the part below their lowest snow surface.
fn route_downhill(
    graph: &SiteGraph,
    snow: &SnowParameters,
    site_index: usize,
    stable_fractions: &[f32],
    mobile_volumes: &mut [f64],
    paths: &mut InflowPaths,
    snowpack: &mut Snowpack,
) {
    let site = &graph.sites[site_index];
    if mobile_volumes[site_index] <= 0.0 || is_in_stable_hollow(graph, snow, site_index) {
        return;
    }
    let downhill_edges = Outflow::new(graph, site_index).edges;
    let mut supported_depth = f32::INFINITY;
    for (edge, _) in &downhill_edges {
        let target_floor = edge.target_site().map_or(f32::NEG_INFINITY, |target| graph.sites[target].floor());
        let stable_target = edge.target_site().filter(|&target| stable_fractions[target] == 1.0);
        let target_depth = stable_target.map_or(0.0, |target| snowpack.depths[target]);
        supported_depth = supported_depth.min(target_floor + target_depth - site.floor());
    }
    let retained_volume = (f64::from(supported_depth.max(0.0)) * f64::from(site.area)).min(mobile_volumes[site_index]);
    let outflow = mobile_volumes[site_index] - retained_volume;
    if outflow <= 0.0 {
        return;
    }
    mobile_volumes[site_index] = retained_volume;
    let mut previous_fall = None;
    for (edge, fraction) in downhill_edges {
        let mut add_volume = |target: Option<usize>, volume: f64| match target {
            Some(target) => mobile_volumes[target] += volume,
            None => snowpack.budget.left_scene += site.budget_weight() * volume,
        };
        let volume = outflow * fraction;
        paths.record_flow(graph, site_index, edge, volume);
        if is_free_fall(graph, snow, edge, |target| snowpack.depths[target]) {
            let (_, landing_sites) = *previous_fall.insert(
                previous_fall
                    .filter(|&(previous_edge, _)| are_falls_equivalent(graph, snow, [previous_edge, edge]))
                    .unwrap_or_else(|| (edge, find_landing_sites(graph, snow, site_index, edge))),
            );
            for landing_site in landing_sites {
                add_volume(landing_site, volume / PARTICLE_COUNT as f64);
            }
        } else {
            add_volume(edge.target_site(), volume);
        }
    }
}

/// Whether the support flattens next to a site, to below the angle of repose.
///
/// The faces of a gully are steep even where its bed is not. Run-off stops there, and leaves the rest to the piles.
fn is_in_stable_hollow(graph: &SiteGraph, snow: &SnowParameters, site_index: usize) -> bool {
    let site = &graph.sites[site_index];
    let (mut actual_drop, mut planar_drop) = (0.0, 0.0);
    for edge in graph.get_edges(site_index).iter().filter(|edge| site.gradient.dot(edge.offset) < 0.0) {
        if edge.kind != EdgeKind::Continuous {
            return false;
        }
        actual_drop += edge.conductance() * (site.floor() - edge.boundary_height);
        planar_drop -= edge.conductance() * site.gradient.dot(edge.offset);
    }
    let repose_gradient = graph.localize_with_terrain(snow, site_index).repose_gradient();
    actual_drop < planar_drop * MAX_HOLLOW_DROP_FRACTION.min(repose_gradient / site.gradient.length())
}
