//! Removes the snow above the rim profile, and drops it as particles.
//!
//! Depths are in metres and volumes in m³. Any volume that does not land is added to the budget.

use std::ops::Range;

use rand::RngExt;
use rayon::prelude::*;

use super::footprint::compute_footprint_area;
use super::outlets::RimOutlet;
use super::profile::Rim;
use crate::math::create_point_rng;
use crate::simulation::avalanche::{PARTICLE_COUNT, find_landing_sites};
use crate::simulation::budget::VolumeBudget;
use crate::simulation::graph::SiteGraph;
use crate::simulation::{SnowParameters, Snowpack};

/// The maximum count of further rims over which one particle falls.
const MAX_BOUNCE_COUNT: usize = 12;
/// A particle falls again if the inset of its landing site is below a random threshold in this range. Tuned by eye.
const BOUNCE_INSET_THRESHOLDS: Range<f32> = 0.3..0.8;
/// The lower bound of a footprint as a fraction of the Voronoi cell, which keeps the area of a site positive.
const MIN_AREA_FRACTION: f32 = 1e-3;

/// The site of each particle from one outlet, or `None` for one that leaves the scene.
type LandingSites = [Option<u32>; PARTICLE_COUNT];

/// Reduces the depths of `snowpack` to what the rims retain, and sets the area of each outlet's site to its footprint.
///
/// Returns the removed volume, accumulated at each outlet's site.
pub(super) fn trim_rims(
    graph: &mut SiteGraph,
    snow: &SnowParameters,
    rim: &Rim,
    outlets: &[Option<RimOutlet>],
    snowpack: &mut Snowpack,
) -> Vec<f64> {
    let retained = graph.map_sites(|site_index, site| {
        let depth = snowpack.depths[site_index];
        let retained_depth = compute_retained_depth(rim, site_index, depth);
        let is_outlet = outlets[site_index].is_some_and(|outlet| outlet.site as usize == site_index);
        if !is_outlet || retained_depth == 0.0 || depth <= snow.min_solid_thickness {
            return (retained_depth, site.area);
        }
        let footprint_area = compute_footprint_area(graph, site_index, rim.compute_depth_fraction(site_index));
        // A site cannot retain more than it had.
        (retained_depth, footprint_area.min(site.area * (depth / retained_depth)).max(MIN_AREA_FRACTION * site.area))
    });
    let mut outlet_volumes = vec![0.0; graph.sites.len()];
    for (site_index, (depth, area)) in retained.into_iter().enumerate().filter(|&(site, _)| rim.insets[site] < 1.0) {
        let old_depth = std::mem::replace(&mut snowpack.depths[site_index], depth);
        let old_area = std::mem::replace(&mut graph.sites[site_index].area, area);
        let excess_volume = f64::from(old_depth) * f64::from(old_area) - f64::from(depth) * f64::from(area);
        match outlets[site_index] {
            Some(outlet) => outlet_volumes[outlet.site as usize] += excess_volume,
            None => snowpack.budget.melted += graph.sites[site_index].budget_weight() * excess_volume,
        }
    }
    outlet_volumes
}

/// Returns the part of `depth` that `site` retains: the bed, the profile above it, and the bulge.
fn compute_retained_depth(rim: &Rim, site: usize, depth: f32) -> f32 {
    if rim.insets[site] >= 1.0 {
        return depth;
    }
    let (bed_offset, bed_depth) = (rim.bed_offsets[site], rim.bed_offsets[site].max(0.0));
    let core_depth = (bed_offset + (depth - bed_offset) * rim.compute_depth_fraction(site)).max(0.0);
    (bed_depth + (core_depth - bed_depth) * rim.compute_bulge_factor(site)).min(depth)
}

/// Drops `outlet_volumes` as particles, and returns the depth that lands on each site.
pub(super) fn scatter_particles(
    graph: &SiteGraph,
    snow: &SnowParameters,
    rim: &Rim,
    outlets: &[Option<RimOutlet>],
    outlet_volumes: &[f64],
    budget: &mut VolumeBudget,
) -> Vec<f32> {
    // The landing sites of the particles from each outlet. A particle that falls again follows one of them.
    let first_landings = graph.map_sites(|site, _| {
        let outlet = outlets[site].filter(|outlet| outlet.site as usize == site);
        let sites =
            outlet.map(|outlet| find_landing_sites(graph, snow, site, &graph.edges[outlet.edge_index as usize]));
        sites.unwrap_or_default().map(|site| site.map(|site| site as u32))
    });
    let traced_particles: Vec<_> = (0..outlet_volumes.len())
        .into_par_iter()
        .with_min_len(256)
        .filter(|&site| outlet_volumes[site] > 0.0)
        .map(|site| (site, trace_particles(graph, snow, rim, outlets, &first_landings, site)))
        .collect();
    let mut landed_volumes = vec![0.0; graph.sites.len()];
    for (source_site, landing_sites) in traced_particles {
        let particle_volume = outlet_volumes[source_site] / PARTICLE_COUNT as f64;
        for landing_site in landing_sites {
            match landing_site {
                Some(site) => landed_volumes[site as usize] += particle_volume,
                None => budget.left_scene += graph.sites[source_site].budget_weight() * particle_volume,
            }
        }
    }
    graph.map_sites(|site_index, site| (landed_volumes[site_index] / f64::from(site.area)) as f32)
}

/// Returns the final site of each particle from the outlet of `source_site`.
fn trace_particles(
    graph: &SiteGraph,
    snow: &SnowParameters,
    rim: &Rim,
    outlets: &[Option<RimOutlet>],
    first_landings: &[LandingSites],
    source_site: usize,
) -> LandingSites {
    let mut rng = create_point_rng(!snow.seed, graph.sites[source_site].position);
    let mut landing_sites = first_landings[source_site];
    for (particle_index, landing_site) in landing_sites.iter_mut().enumerate() {
        for _ in 0..MAX_BOUNCE_COUNT {
            let bounce_site =
                landing_site.filter(|&site| rim.insets[site as usize] < rng.random_range(BOUNCE_INSET_THRESHOLDS));
            let Some(outlet) = bounce_site.and_then(|site| outlets[site as usize]) else { break };
            *landing_site = first_landings[outlet.site as usize][particle_index];
        }
    }
    landing_sites
}
