//! Limits on the drift depth under and around overhangs. Air accelerates under a bench or a rail and keeps the gap
//! open. The constants are tuned by eye.

use crate::simulation::graph::{Site, SiteGraph};

/// The fraction of a site's headroom that a drift can fill.
const MAX_FILL_FRACTION: f32 = 0.6;
/// The depth limit, in length scales, below which a gap is buried and does not limit its neighbours.
const MIN_OPEN_GAP_DEPTH: f32 = 0.7;
/// The gradient with which a depth limit rises away from a gap.
const BANK_GRADIENT: f32 = 0.5;
/// The depth limit, in length scales, from which a site does not limit its neighbours.
const MAX_BANK_HEIGHT: f32 = 6.0;

/// The maximum depth that drifting leaves at each site, in metres.
pub fn compute_max_drift_depths(graph: &SiteGraph, length_scale: f32) -> Vec<f32> {
    let compute_local_limit = |site: &Site| MAX_FILL_FRACTION * site.headroom();
    let gap_limits = graph.map_sites(|_, site| {
        let limit = compute_local_limit(site);
        if limit > MIN_OPEN_GAP_DEPTH * length_scale { limit } else { f32::INFINITY }
    });
    let bank_limits = spread_depth_limits(graph, gap_limits, length_scale);
    graph.map_sites(|site_index, site| compute_local_limit(site).min(bank_limits[site_index]))
}

/// Lowers `depth_limits` around each low limit, so that the snow rises from it with `BANK_GRADIENT`.
pub fn spread_depth_limits(graph: &SiteGraph, depth_limits: Vec<f32>, length_scale: f32) -> Vec<f32> {
    graph.limit_gradient(depth_limits, BANK_GRADIENT, MAX_BANK_HEIGHT * length_scale)
}
