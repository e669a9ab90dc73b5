//! Smooths the snow surface over a length of about one snow depth (Filhol and Sturm 2019).
//!
//! The top height T diffuses in `STEP_COUNT` implicit steps, each of which solves δ − L²∇²δ = L²∇²T for its change δ,
//! so there is no stability limit. The boundary condition is the gradient of the support, so that a planar roof is
//! unchanged. The input and the output are depths in metres. The volume is not conserved: the caller restores it.

use glam::Vec2;

use super::burial::MAX_GAIN_IN_DEPTHS;
use super::resolution::compute_resolution_weight;
use crate::math::compute_smooth_max;
use crate::simulation::SnowParameters;
use crate::simulation::graph::{Diffusion, HalfEdge, NeighbourTable, Site, SiteGraph};

/// The count of implicit steps. One step leaves a cusp on a ridge; three approximate a Gaussian blur.
const STEP_COUNT: usize = 3;
/// L divided by the snow depth, on level ground at a cohesion of 1. Tuned by eye.
const LENGTH_PER_DEPTH: f32 = 0.5;
/// L is proportional to √cohesion up to this cohesion. Tuned by eye.
const MAX_EFFECTIVE_COHESION: f32 = 1.4;
/// The maximum L in site spacings, which bounds the solver's iteration count.
const MAX_LENGTH_IN_SPACINGS: f32 = 30.0;
/// The fraction of L that remains as the local depth approaches zero. Tuned by eye.
const MIN_LENGTH_FRACTION: f32 = 0.25;
/// L² is divided by `1 + SLOPE_ATTENUATION * gradient²`, so that a ridge retains just over half of its depth.
const SLOPE_ATTENUATION: f32 = 3.2;
/// Snow that fills this fraction of its headroom has no free surface, and is not smoothed.
const FULL_HEADROOM_FRACTION: f32 = 0.98;
/// The minimum fraction of its depth that a site retains, on slopes up to 45°. Tuned by eye.
const MIN_RETAINED_FRACTION: f32 = 0.55;
/// The blend width of the smooth maximum that enforces the minimum depth, as a fraction of the depth. Tuned by eye.
const BLEND_WIDTH_FRACTION: f32 = 0.15;
/// The upper bound of a support gradient (72°), so that walls do not dominate the mean.
const MAX_SUPPORT_GRADIENT: f32 = 3.0;
/// The minimum iteration count of a filter with radius L, which suppresses grid-aligned artifacts.
const MIN_FILTER_ITERATION_COUNT: usize = 2;
/// The maximum iteration count of a filter with radius L, which bounds its cost.
const MAX_FILTER_ITERATION_COUNT: usize = 6;
/// The count of blur iterations that remove the steps from the dilated squared gradients.
const GRADIENT_BLUR_ITERATION_COUNT: usize = 1;
/// The count of blur iterations that remove the cusps from the dilated depth corrections.
const CORRECTION_BLUR_ITERATION_COUNT: usize = 2;

/// Returns L on level ground at the full snow depth, in metres.
fn compute_max_length(graph: &SiteGraph, snow: &SnowParameters) -> f32 {
    (LENGTH_PER_DEPTH * snow.cohesion.min(MAX_EFFECTIVE_COHESION).sqrt() * snow.depth)
        .min(MAX_LENGTH_IN_SPACINGS * graph.spacing)
}

/// Returns the iteration count that gives a blur or a dilation a radius of about L.
pub(super) fn compute_filter_iteration_count(graph: &SiteGraph, snow: &SnowParameters) -> usize {
    ((compute_max_length(graph, snow) / graph.spacing) as usize)
        .clamp(MIN_FILTER_ITERATION_COUNT, MAX_FILTER_ITERATION_COUNT)
}

/// Returns the gradient of the support at each site. It is blurred over about L if there is a `table`.
pub(super) fn compute_support_gradients(
    graph: &SiteGraph,
    table: Option<&NeighbourTable>,
    snow: &SnowParameters,
) -> Vec<Vec2> {
    let get_gradient = |_, site: &Site| site.gradient.clamp_length_max(MAX_SUPPORT_GRADIENT);
    match table {
        Some(table) => table.blur_over_supports(graph, get_gradient, compute_filter_iteration_count(graph, snow)),
        None => graph.map_sites(get_gradient),
    }
}

/// Returns the depths after smoothing the surface `bed_heights + depths`.
pub(super) fn smooth_surface(
    graph: &SiteGraph,
    table: &NeighbourTable,
    snow: &SnowParameters,
    depths: &[f32],
    bed_heights: &[f32],
    support_gradients: &[Vec2],
) -> Vec<f32> {
    let squared_gradients = compute_squared_gradients(graph, table, snow, support_gradients);
    let squared_lengths = compute_squared_lengths(graph, snow, depths, &squared_gradients);
    let snow = &graph.compute_upper_bounds(snow);
    let smoothed_depths = diffuse_surface(graph, snow, depths, bed_heights, support_gradients, &squared_lengths);
    enforce_min_depths(graph, table, snow, depths, &smoothed_depths, &squared_gradients, &squared_lengths)
}

/// Returns the maximum squared gradient within about L of each site. On a ridge, the site's own gradient is near zero.
fn compute_squared_gradients(
    graph: &SiteGraph,
    table: &NeighbourTable,
    snow: &SnowParameters,
    support_gradients: &[Vec2],
) -> Vec<f32> {
    let squared_gradients = graph.map_sites(|site, _| support_gradients[site].length_squared());
    table.blur(
        table.dilate(squared_gradients, compute_filter_iteration_count(graph, snow), 1.0),
        GRADIENT_BLUR_ITERATION_COUNT,
    )
}

/// Returns L² at each site, which is zero where the snow is not smoothed.
fn compute_squared_lengths(
    graph: &SiteGraph,
    snow: &SnowParameters,
    depths: &[f32],
    squared_gradients: &[f32],
) -> Vec<f32> {
    graph.map_sites(|site_index, site| {
        let (snow, depth) = (&graph.localize(snow, site_index), depths[site_index]);
        let length = compute_max_length(graph, snow) * (MIN_LENGTH_FRACTION + depth / snow.depth).min(1.0);
        if depth > snow.min_solid_thickness && depth < FULL_HEADROOM_FRACTION * site.headroom() {
            compute_resolution_weight(site, snow) * length * length
                / (1.0 + SLOPE_ATTENUATION * squared_gradients[site_index])
        } else {
            0.0
        }
    })
}

/// Applies the implicit diffusion steps, and returns the resulting depths, which may be negative.
fn diffuse_surface(
    graph: &SiteGraph,
    snow: &SnowParameters,
    depths: &[f32],
    bed_heights: &[f32],
    support_gradients: &[Vec2],
    squared_lengths: &[f32],
) -> Vec<f32> {
    let get_squared_length = |site: usize, target: usize| squared_lengths[site].min(squared_lengths[target]);
    let laplacians = graph.map_sites(|site, _| {
        let compute_flux = |edge: &HalfEdge| {
            let target = edge.target as usize;
            let height_difference = (bed_heights[target] - bed_heights[site]) + (depths[target] - depths[site]);
            let planar_difference = support_gradients[site].dot(edge.offset);
            get_squared_length(site, target) * edge.conductance() * (height_difference - planar_difference)
        };
        graph.iter_continuous_edges(site).filter(|edge| edge.dual_length > 0.0).map(compute_flux).sum()
    });
    let diffusion =
        Diffusion::new(graph, compute_max_length(graph, snow), |site| graph.sites[site].area, get_squared_length);
    let mut step_changes = diffusion.solve(laplacians, vec![0.0; depths.len()]);
    let mut total_changes = step_changes.clone();
    // After a step, L²∇²T equals that step's δ, so δ is the source term of the next step.
    for _ in 1..STEP_COUNT {
        step_changes = diffusion.diffuse(graph, step_changes);
        total_changes.iter_mut().zip(&step_changes).for_each(|(total, change)| *total += change);
    }
    graph.map_sites(|index, site| depths[index] + (bed_heights[index] - site.floor()) + total_changes[index])
}

/// Limits `smoothed_depths` to at least a fraction of the original `depths`, and to at most the headroom and
/// the maximum gain.
fn enforce_min_depths(
    graph: &SiteGraph,
    table: &NeighbourTable,
    snow: &SnowParameters,
    depths: &[f32],
    smoothed_depths: &[f32],
    squared_gradients: &[f32],
    squared_lengths: &[f32],
) -> Vec<f32> {
    // Above 45°, and at the apex of a cone, the minimum decreases as for a surface offset along the support's normal.
    let compute_min_depth =
        |site: usize| depths[site] * MIN_RETAINED_FRACTION / squared_gradients[site].max(1.0).sqrt();
    let deficits = graph.map_sites(|site, _| {
        if squared_lengths[site] > 0.0 { (compute_min_depth(site) - smoothed_depths[site]).max(0.0) } else { 0.0 }
    });
    // Each deficit also raises its neighbourhood. A per-site correction would form a row of bumps along a convex edge.
    let decay_per_edge = (-graph.spacing / compute_max_length(graph, snow)).exp();
    let deficits = table.dilate(deficits, compute_filter_iteration_count(graph, snow), decay_per_edge);
    let corrections = table.blur(deficits, CORRECTION_BLUR_ITERATION_COUNT);
    graph.map_sites(|site_index, site| {
        let depth = depths[site_index];
        if squared_lengths[site_index] == 0.0 {
            return depth;
        }
        let corrected_depth = smoothed_depths[site_index] + corrections[site_index].min(depth);
        compute_smooth_max(corrected_depth, compute_min_depth(site_index), BLEND_WIDTH_FRACTION * depth)
            .min(site.headroom().max(depth))
            .min(depth + MAX_GAIN_IN_DEPTHS * snow.depth)
    })
}
