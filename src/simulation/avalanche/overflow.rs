//! Enforces depth ≤ headroom. A breadth-first search moves the excess volume to the nearest sites with capacity.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use crate::simulation::graph::{HalfEdge, SiteGraph};

/// A site receives at most this fraction of the excess volume, or one site spacing of depth if that is greater.
/// Without the limit, the first site with capacity would form a spike.
const MAX_RECEIVED_FRACTION: f32 = 0.01;

/// Redistributes the part of `depths` that exceeds the headroom, and calls `on_change` with each modified site.
///
/// Returns the volume for which no reachable site has capacity, in m³.
pub(super) fn redistribute_overflow(graph: &SiteGraph, depths: &mut [f32], mut on_change: impl FnMut(usize)) -> f64 {
    let iter_neighbours = |site: usize| graph.get_edges(site).iter().filter_map(HalfEdge::target_site);
    let mut lost_volume = 0.0;
    for source_site in graph.filter_sites(|site| depths[site] > graph.sites[site].headroom()) {
        // An earlier search may have passed through this site, and taken its excess along.
        if depths[source_site] <= graph.sites[source_site].headroom() {
            continue;
        }
        let mut excess_volume = 0.0;
        let (mut queue, mut visited_sites) = (VecDeque::from([source_site]), FxHashSet::from_iter([source_site]));
        while let Some(site) = queue.pop_front() {
            let area = f64::from(graph.sites[site].area);
            let volume = excess_volume + f64::from(depths[site]) * area;
            let is_last = queue.is_empty() && iter_neighbours(site).all(|neighbour| visited_sites.contains(&neighbour));
            let max_increment = if is_last {
                f32::INFINITY
            } else {
                graph.sites[site].spacing.max(MAX_RECEIVED_FRACTION * (excess_volume / area) as f32)
            };
            let max_depth = graph.sites[site].headroom().min(depths[site] + max_increment);
            depths[site] = ((volume / area) as f32).min(max_depth);
            on_change(site);
            if depths[site] < max_depth {
                excess_volume = 0.0;
                break;
            }
            excess_volume = volume - f64::from(depths[site]) * area;
            queue.extend(iter_neighbours(site).filter(|&neighbour| visited_sites.insert(neighbour)));
        }
        lost_volume += graph.sites[source_site].budget_weight() * excess_volume.max(0.0);
    }
    lost_volume
}
