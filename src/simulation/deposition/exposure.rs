//! Filters the sampling noise out of traced exposures, and updates them when the occluders change.
//!
//! The filter solves `x − ∇·(L²∇x) = exposure.fraction`, with L in metres proportional to the local penumbra width.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::simulation::graph::{Diffusion, Exposure, Site, SiteGraph};

/// The filter length as a fraction of the penumbra width. It widens a penumbra by 6%.
const FILTER_LENGTH_PER_PENUMBRA: f32 = 0.25;
/// The maximum filter length in finest spacings, which bounds the solver's iteration count.
const MAX_FILTER_LENGTH: f32 = 4.0;
/// The edge length of a resampling voxel as a multiple of the flutter. Tuned by eye.
const VOXEL_SIZE_PER_FLUTTER: f32 = 1.5;
/// The minimum edge length of a resampling voxel in finest spacings, which bounds the number of traced sites.
const MIN_VOXEL_SIZE: f32 = 4.0;
/// Quantises an exposure fraction to four bins. It is just under 4 so that a fraction of 1 is in the last bin.
const EXPOSURE_BIN_SCALE: f32 = 3.99;

/// Returns the maximum penumbra width of the partly occluded sites. It is 0 if flakes rise vertically.
pub(super) fn compute_max_penumbra_width(exposures: &[Exposure]) -> f32 {
    exposures
        .iter()
        .filter(|exposure| exposure.fraction < 1.0)
        .fold(0.0, |max_width, exposure| exposure.penumbra_width.max(max_width))
}

/// Returns each site's exposure fraction, smoothed to remove the noise that a low flake count causes.
pub fn filter_exposure(graph: &SiteGraph, exposures: &[Exposure]) -> Vec<f32> {
    let max_penumbra_width = compute_max_penumbra_width(exposures);
    let fractions = exposures.iter().map(|exposure| exposure.fraction).collect();
    if max_penumbra_width == 0.0 {
        // Vertical flake paths give exact fractions: 1 at the top site of each column and 0 below it.
        return fractions;
    }
    let max_length = (FILTER_LENGTH_PER_PENUMBRA * max_penumbra_width).min(MAX_FILTER_LENGTH * graph.spacing);
    let get_squared_length = |site: usize, neighbour_site: usize| {
        let penumbra_width = exposures[site].penumbra_width.min(exposures[neighbour_site].penumbra_width);
        (FILTER_LENGTH_PER_PENUMBRA * penumbra_width).min(max_length).powi(2)
    };
    Diffusion::new(graph, max_length, |site| graph.sites[site].area, get_squared_length)
        .with_low_accuracy()
        .diffuse_non_negative(graph, fractions)
}

/// Returns the sites' exposures with `compute_delta(site)` added to each nonzero fraction.
///
/// `compute_delta` is evaluated for one site in each voxel, and the other sites in the voxel reuse the result.
pub fn resample_exposure(
    graph: &SiteGraph,
    flutter: f32,
    compute_delta: impl Fn(usize) -> f32 + Sync,
) -> Vec<Exposure> {
    let voxel_size = (VOXEL_SIZE_PER_FLUTTER * flutter).max(MIN_VOXEL_SIZE * graph.spacing);
    // The exposure bin separates sites that are in one voxel but on opposite sides of a wall.
    let compute_key = |site: &Site| {
        ((site.position / voxel_size).floor().as_ivec3(), (site.exposure.fraction * EXPOSURE_BIN_SCALE) as u8)
    };
    let mut representative_sites: FxHashMap<_, usize> = FxHashMap::default();
    for (site_index, site) in graph.sites.iter().enumerate().filter(|(_, site)| site.exposure.fraction > 0.0) {
        representative_sites.entry(compute_key(site)).or_insert(site_index);
    }
    let deltas: FxHashMap<_, f32> =
        representative_sites.into_par_iter().map(|(key, site)| (key, compute_delta(site))).collect();
    graph.map_sites(|_, site| {
        let delta = if site.exposure.fraction > 0.0 { deltas[&compute_key(site)] } else { 0.0 };
        Exposure { fraction: (site.exposure.fraction + delta).clamp(0.0, 1.0), ..site.exposure }
    })
}
