//! Diffuses the deposits of avalanches, so that cohesive or fluttering snow forms smooth banks.
//!
//! Solves x − L²∇²x = g, where g is the depth that each site gained, and rescales x to the volume of g. Depths and the
//! diffusion length L are in metres. The step is implicit, so it has no stability limit.

use crate::simulation::SnowParameters;
use crate::simulation::graph::{Diffusion, SiteGraph};

/// L divided by the snow depth, at a cohesion of 1. Tuned by eye.
const LENGTH_PER_DEPTH: f32 = 1.1;
/// The minimum L divided by the flutter. Tuned by eye.
const LENGTH_PER_FLUTTER: f32 = 0.6;
/// The maximum L in site spacings, which bounds the solver's iteration count.
const MAX_LENGTH_IN_SPACINGS: f32 = 8.0;
/// The relative diffusivity at zero exposure, which limits diffusion into sheltered regions. Tuned by eye.
const SHELTERED_DIFFUSIVITY: f32 = 0.2;
/// The increase in relative diffusivity per unit of exposure fraction. Tuned by eye.
const DIFFUSIVITY_PER_EXPOSURE: f32 = 5.0;

pub struct DepositDiffusion<'a> {
    graph: &'a SiteGraph,
    diffusion: Diffusion,
}

impl<'a> DepositDiffusion<'a> {
    /// `stable_fractions`, from 0 to 1, scales L² at each site, so that no snow diffuses onto unstable slopes.
    pub fn new(graph: &'a SiteGraph, snow: &SnowParameters, stable_fractions: &[f32]) -> Self {
        let compute_length = |snow: &SnowParameters| {
            (LENGTH_PER_DEPTH * snow.depth * snow.cohesion.min(1.0))
                .max(LENGTH_PER_FLUTTER * snow.flutter.min(snow.depth))
                .min(MAX_LENGTH_IN_SPACINGS * graph.spacing)
        };
        let max_length = compute_length(&graph.compute_upper_bounds(snow));
        let squared_lengths = graph.map_sites(|site_index, site| {
            let length = compute_length(&graph.localize(snow, site_index));
            let exposure_weight = SHELTERED_DIFFUSIVITY + DIFFUSIVITY_PER_EXPOSURE * site.exposure.fraction;
            length
                * length
                * (stable_fractions[site_index] * exposure_weight.min(site.headroom() / snow.depth).min(1.0))
        });
        let get_squared_length =
            |site: usize, neighbour_site: usize| squared_lengths[site].min(squared_lengths[neighbour_site]);
        let diffusion = Diffusion::new(graph, max_length, |site| graph.sites[site].area, get_squared_length);
        Self { graph, diffusion: if snow.is_sticky() { diffusion.with_low_accuracy() } else { diffusion } }
    }

    /// Diffuses the positive part of `depths - previous_depths`, and conserves its volume.
    pub fn diffuse_deposits(&self, previous_depths: &[f32], depths: &mut [f32]) {
        let deposits = self.graph.map_sites(|site, _| (depths[site] - previous_depths[site]).max(0.0));
        let volume = self.graph.compute_volume(&deposits);
        if volume == 0.0 {
            return;
        }
        let diffused_deposits = self.diffusion.diffuse_non_negative(self.graph, deposits.clone());
        let scale = volume / self.graph.compute_volume(&diffused_deposits).max(f64::MIN_POSITIVE);
        for (site, depth) in depths.iter_mut().enumerate() {
            *depth = (*depth - deposits[site]).max(0.0) + (f64::from(diffused_deposits[site]) * scale) as f32;
        }
    }
}
