//! Requests finer sampling where avalanches left a surface whose curvature the sites do not resolve.

use rayon::prelude::*;

use crate::math::fit_gradient;
use crate::simulation::graph::SiteGraph;
use crate::simulation::parameters::SnowParameters;
use crate::simulation::sampling::RefinementRequest;

/// The allowed interpolation error of the snow surface, in finest spacings. Cohesive snow is smoothed afterwards.
const COHESIVE_TOLERANCE: f32 = 1.0;
const GRANULAR_TOLERANCE: f32 = 0.2;
/// A site counts as an avalanche deposit if it gained this many tolerances.
const MIN_DEPOSIT_DEPTH: f32 = 2.0;
/// The minimum requested spacing for cohesive snow, in finest spacings.
const MIN_COHESIVE_SPACING: f32 = 2.0;
/// One refinement divides the spacing at a site by at most this factor.
const MAX_REFINEMENT_FACTOR: f32 = 6.0;
/// The allowed change in bed height across one site of a pool, as a fraction of the water depth.
const POOL_BED_TOLERANCE: f32 = 0.1;
/// The spacing on a granular pile, as a fraction of its height, and the minimum of that in finest spacings.
const PILE_SPACING_PER_HEIGHT: f32 = 0.3;
const MIN_PILE_SPACING: f32 = 4.0;
/// A site is on the path of a slide if its depth changed by this fraction of its snowfall.
const MIN_SLIDE_FRACTION: f32 = 0.3;
/// The spacing on such a path, in finest spacings. Coarser cells shift the flux across the slope.
const COHESIVE_TERRAIN_PATH_SPACING: f32 = 2.0;
const GRANULAR_TERRAIN_PATH_SPACING: f32 = 1.0;
const OBJECT_PATH_SPACING: f32 = 5.0;
/// A site is under-resolved if its spacing exceeds the required spacing by this factor.
const MAX_SPACING_RATIO: f32 = 1.25;
/// A repeated refinement must add about this fraction of the site count.
const MIN_GROWTH_FRACTION: f32 = 0.05;
/// Deposits of sticky snow are smooth, so refinement needs more than one request per this many sites.
const SITES_PER_STICKY_REQUEST: usize = 20;

/// `deposited_depths` and `settled_depths` are the depths before and after the avalanches.
pub(super) fn collect_requests(
    graph: &SiteGraph,
    snow: &SnowParameters,
    deposited_depths: &[f32],
    settled_depths: &[f32],
) -> Vec<RefinementRequest> {
    let is_cohesive = snow.cohesion > 0.0;
    let terrain_path_spacing = if is_cohesive { COHESIVE_TERRAIN_PATH_SPACING } else { GRANULAR_TERRAIN_PATH_SPACING };
    let create_request = |site_index: usize| {
        let (site, depth) = (&graph.sites[site_index], settled_depths[site_index]);
        let tolerance = site.spacing * if is_cohesive { COHESIVE_TOLERANCE } else { GRANULAR_TOLERANCE };
        let min_spacing = site.spacing * if is_cohesive { MIN_COHESIVE_SPACING } else { 1.0 };
        let depth_gain = depth - deposited_depths[site_index];
        let is_eroded = !is_cohesive && depth >= tolerance && -depth_gain >= tolerance;
        let spacing = site.area.sqrt();
        let is_on_slide_path = !snow.is_liquid()
            && (site.terrain_weight > 0.0 || !is_cohesive)
            && depth_gain.abs() > MIN_SLIDE_FRACTION * deposited_depths[site_index];
        let relative_path_spacing = if site.terrain_weight > 0.0 { terrain_path_spacing } else { OBJECT_PATH_SPACING };
        let path_spacing = if is_on_slide_path { relative_path_spacing * site.spacing } else { f32::INFINITY };
        if depth_gain < MIN_DEPOSIT_DEPTH * tolerance && !is_eroded && spacing <= path_spacing {
            return None;
        }
        let mut required_spacing =
            spacing * (tolerance / estimate_interpolation_error(graph, settled_depths, site_index)).sqrt();
        if snow.is_liquid() {
            // A pool's level follows from its volume, which coarse sites on a sloping bed estimate poorly.
            required_spacing =
                required_spacing.min((POOL_BED_TOLERANCE * depth).max(site.spacing) / site.gradient.length());
        } else if !is_cohesive && depth_gain > 0.0 && site.exposure.fraction > 0.0 {
            // The toe of a pile may lie anywhere between coarse sites, and moves with the angle of repose.
            required_spacing =
                required_spacing.min((PILE_SPACING_PER_HEIGHT * depth_gain).max(MIN_PILE_SPACING * site.spacing));
        }
        let required_spacing = required_spacing.min(path_spacing).max(spacing / MAX_REFINEMENT_FACTOR).max(min_spacing);
        // Occluded geometry has not been examined yet, so snow that reached it needs a request even if it is flat.
        (required_spacing * MAX_SPACING_RATIO < spacing || site.exposure.fraction == 0.0).then(|| RefinementRequest {
            spacing_ratio: spacing / required_spacing,
            column: site.column,
            floor: site.floor(),
            spacing: required_spacing,
        })
    };
    (0..graph.sites.len()).into_par_iter().with_min_len(1024).filter_map(create_request).collect()
}

/// Estimates the error of linear interpolation at the midpoints of a site's edges, for a quadratic surface.
fn estimate_interpolation_error(graph: &SiteGraph, depths: &[f32], site: usize) -> f32 {
    let get_top_height = |site: usize| graph.sites[site].floor() + depths[site];
    let iter_height_differences = || {
        graph
            .iter_continuous_edges(site)
            .map(|edge| (edge.offset, get_top_height(edge.target as usize) - get_top_height(site)))
    };
    let gradient = fit_gradient(iter_height_differences());
    let residuals = iter_height_differences().map(|(offset, difference)| (difference - gradient.dot(offset)).abs());
    residuals.fold(0.0, f32::max) / 4.0
}

/// Whether `requests` justify the cost of settling the snowfall again on a graph of `site_count` sites.
pub(super) fn is_refinement_justified(
    requests: &[RefinementRequest],
    site_count: usize,
    snow: &SnowParameters,
    is_first_refinement: bool,
) -> bool {
    if is_first_refinement || snow.is_liquid() {
        return requests.len() > if snow.is_sticky() { site_count / SITES_PER_STICKY_REQUEST } else { 0 };
    }
    let spacing_ratios = requests.iter().map(|request| request.spacing_ratio);
    let new_site_count: f32 =
        spacing_ratios.filter(|&ratio| ratio > MAX_SPACING_RATIO).map(|ratio| ratio.powi(2)).sum();
    new_site_count > MIN_GROWTH_FRACTION * site_count as f32
}
