//! Fills the holes of a few sites in cohesive snow. The top would descend to the support in each, as a narrow funnel.

use arrayvec::ArrayVec;

use super::ShapedSnowpack;
use super::thickness::compute_depth_per_thickness;
use crate::simulation::SnowParameters;
use crate::simulation::graph::{EdgeKind, SiteGraph};

/// The maximum number of sites in a pinhole. Tuned by eye.
const MAX_SITE_COUNT: usize = 6;

type Pinhole = ArrayVec<usize, MAX_SITE_COUNT>;

impl ShapedSnowpack {
    /// Raises each pinhole to the level of the sites around it, which supply the volume.
    pub(super) fn fill_pinholes(&mut self, snow: &SnowParameters) {
        let graph = &self.graph;
        let is_thick = graph.map_sites(|site, _| self.compute_thickness(site) > snow.min_solid_thickness);
        // A pinhole is filled from its lowest index.
        let is_first_site = graph.map_sites(|site, _| {
            !is_thick[site]
                && graph.localize(snow, site).cohesion > 0.0
                && find_pinhole(graph, &is_thick, site).is_some()
        });
        for site in (0..graph.sites.len()).filter(|&site| is_first_site[site]) {
            if let Some(pinhole) = find_pinhole(graph, &is_thick, site) {
                fill_pinhole(graph, snow, &pinhole, &mut self.snowpack.depths);
            }
        }
    }
}

/// Returns the thin sites that are connected to `first_site`, if it has the lowest index among them, they are few, and
/// thick snow on the same support encloses them.
fn find_pinhole(graph: &SiteGraph, is_thick: &[bool], first_site: usize) -> Option<Pinhole> {
    let (mut sites, mut visited_count) = (Pinhole::from_iter([first_site]), 0);
    while let Some(&index) = sites.get(visited_count) {
        let site = &graph.sites[index];
        if index < first_site || site.is_bare || site.terrain_weight > 0.0 {
            return None;
        }
        for edge in graph.get_edges(index) {
            let target = edge.target_site().filter(|_| edge.kind == EdgeKind::Continuous)?;
            if !is_thick[target] && !sites.contains(&target) {
                sites.try_push(target).ok()?;
            }
        }
        visited_count += 1;
    }
    Some(sites)
}

/// Shares the depth that the neighbours of `pinhole` have beyond a solid's minimum, unless they have too little.
fn fill_pinhole(graph: &SiteGraph, snow: &SnowParameters, pinhole: &Pinhole, depths: &mut [f32]) {
    let targets = pinhole.iter().flat_map(|&site| graph.get_edges(site)).map(|edge| edge.target as usize);
    let mut neighbours: Vec<usize> = targets.filter(|site| !pinhole.contains(site)).collect();
    neighbours.sort_unstable();
    neighbours.dedup();
    let sum_volumes = |sites: &[usize], get_depth: &dyn Fn(usize) -> f32| {
        sites.iter().map(|&site| graph.sites[site].area * get_depth(site)).sum::<f32>()
    };
    let get_min_depth = |site: usize| snow.min_solid_thickness * compute_depth_per_thickness(&graph.sites[site]);
    let get_excess = |depths: &[f32], site: usize| (depths[site] - get_min_depth(site)).max(0.0);
    let excess_volume = sum_volumes(&neighbours, &|site| get_excess(depths, site));
    let spare_volume = excess_volume - sum_volumes(pinhole, &|site| get_min_depth(site) - depths[site]);
    if spare_volume <= 0.0 || excess_volume == 0.0 {
        return;
    }
    let mean_excess = excess_volume / sum_volumes(&neighbours, &|_| 1.0);
    let scale = spare_volume / (excess_volume + sum_volumes(pinhole, &|_| mean_excess));
    let get_filled_depth = |site: usize| get_min_depth(site) + scale * mean_excess;
    if pinhole.iter().all(|&site| get_filled_depth(site) < graph.sites[site].headroom()) {
        neighbours.iter().for_each(|&site| depths[site] -= (1.0 - scale) * get_excess(depths, site));
        pinhole.iter().for_each(|&site| depths[site] = get_filled_depth(site));
    }
}
