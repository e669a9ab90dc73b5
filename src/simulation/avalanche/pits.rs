//! A slide that reaches a pit fills it, and the rest spills over its lowest saddle.
//!
//! The bed of a narrow gully runs between the sites, so the graph has pits along it that the terrain does not have.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::sort_key::{from_sort_key, to_sort_key};
use crate::simulation::graph::{HalfEdge, SiteGraph};

/// A depression with more sites is a basin that keeps all of its inflow. This bounds the search.
const MAX_SITE_COUNT: usize = 256;

/// The terrain around a site that has no downhill edge.
pub(super) struct Pit {
    /// The sites below the saddle, in order of ascending floor.
    sites: Vec<usize>,
    /// The height of the saddle, or infinity in a basin.
    spill_level: f32,
    /// A site beyond the saddle that is lower than the pit, or `None` if the overflow leaves the scene.
    pub outlet: Option<usize>,
}

impl Pit {
    /// Searches the terrain around `lowest_site`, always from the lowest site that has been reached.
    pub fn find(graph: &SiteGraph, lowest_site: usize) -> Self {
        let get_floor = |site: usize| graph.sites[site].floor();
        // The key is the height at which snow enters a site.
        let create_entry = |site: usize, sill: f32| Reverse((to_sort_key(get_floor(site).max(sill).into()), site));
        let (mut sites, mut level, mut enclosed_count) = (Vec::new(), get_floor(lowest_site), 1);
        let (mut queue, mut visited_sites) =
            (BinaryHeap::from([create_entry(lowest_site, level)]), FxHashSet::default());
        let mut pit = Self { sites: Vec::new(), spill_level: f32::INFINITY, outlet: None };
        while let Some(Reverse((key, site))) = queue.pop().filter(|_| sites.len() < MAX_SITE_COUNT) {
            if !visited_sites.insert(site) {
                continue;
            }
            let height = from_sort_key(key) as f32;
            if height > level {
                (level, enclosed_count) = (height, sites.len());
            }
            let is_lower = get_floor(site) < get_floor(lowest_site);
            sites.push(site);
            if is_lower || graph.get_edges(site).iter().any(|edge| edge.target == HalfEdge::OUTSIDE) {
                (pit.spill_level, pit.outlet) = (level, is_lower.then_some(site));
                sites.truncate(enclosed_count);
                break;
            }
            let targets = graph.get_edges(site).iter().filter_map(|edge| Some((edge.target_site()?, edge.sill)));
            let terrain_targets = targets.filter(|&(target, _)| graph.sites[target].terrain_weight > 0.0);
            queue.extend(terrain_targets.map(|(target, sill)| create_entry(target, sill)));
        }
        sites.sort_by(|&a, &b| get_floor(a).total_cmp(&get_floor(b)));
        Self { sites, ..pit }
    }

    /// Adds as much of `volume` as the pit holds to `volumes`, with a level top. Returns the overflow.
    pub fn fill(&self, graph: &SiteGraph, volume: f64, volumes: &mut [f64]) -> f64 {
        let get_cell = |&site: &usize| [graph.sites[site].floor(), graph.sites[site].area].map(f64::from);
        let (mut level, mut total_area, mut floor_integral) = (f64::INFINITY, 0.0, 0.0);
        for [floor, area] in self.sites.iter().map(get_cell) {
            if floor < level {
                (total_area, floor_integral) = (total_area + area, floor_integral + floor * area);
                level = (volume + floor_integral) / total_area;
            }
        }
        let mut overflow = volume;
        for site in &self.sites {
            let [floor, area] = get_cell(site);
            let site_volume = (level.min(self.spill_level.into()) - floor).max(0.0) * area;
            volumes[*site] += site_volume;
            overflow -= site_volume;
        }
        if level > self.spill_level.into() { overflow.max(0.0) } else { 0.0 }
    }
}
