//! Avalanches move snow until no slope exceeds the angle of repose θ (Fearing 2000, section 5).
//!
//! At rest, the top heights h of linked sites a horizontal distance l apart satisfy h₁ − h₂ ≤ l tan θ, unless site 1
//! has no unpinned snow above the link's sill. The input is the snowfall depth at each site, in metres. The output is
//! the snowpack's depths and the outflow in its budget.

mod deposit_diffusion;
mod fill_spill_merge;
mod flow_routing;
mod inflow;
mod overflow;
mod particles;
mod pits;
mod relaxation;
mod runoff;
mod runout;
mod sort_key;
mod stability;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::time::Instant;

use crate::simulation::graph::SiteGraph;
use crate::simulation::{SnowParameters, Snowpack};
pub(super) use deposit_diffusion::DepositDiffusion;
pub(super) use flow_routing::{Outflow, sort_sites_downhill};
pub(super) use particles::{PARTICLE_COUNT, find_landing_sites};

impl Snowpack {
    /// Adds `snowfall_depths` to the snowpack and runs avalanches until it is stable or `deadline` has passed.
    pub fn run_avalanches(
        &mut self,
        graph: &SiteGraph,
        snow: &SnowParameters,
        snowfall_depths: &[f32],
        deadline: Option<Instant>,
    ) {
        if snow.is_liquid() {
            self.depths.iter_mut().zip(snowfall_depths).for_each(|(depth, snowfall_depth)| *depth += snowfall_depth);
            self.melt_bare_sites(graph);
            fill_spill_merge::fill_depressions(graph, self);
            return;
        }
        let mut stable_fractions = stability::compute_stable_fractions(graph, snow);
        let diffusion = (graph.compute_upper_bounds(snow).cohesion > 0.0 || snow.flutter > 0.0)
            .then(|| DepositDiffusion::new(graph, snow, &stable_fractions));
        let mut snowfall_depths = Cow::Borrowed(snowfall_depths);
        if let Some(runout) = snow.runout {
            let snowfall = runout::run_slides(graph, snow, runout, &stable_fractions, &snowfall_depths, self);
            (snowfall_depths, stable_fractions) = (snowfall.depths.into(), snowfall.stable_fractions);
        }
        let initial_depths = graph.map_sites(|site, _| self.depths[site] + snowfall_depths[site]);
        let runoff = runoff::apply_snowfall(graph, snow, &stable_fractions, &snowfall_depths, self);
        self.melt_bare_sites(graph);
        if let Some(diffusion) = &diffusion {
            diffusion.diffuse_deposits(&initial_depths, &mut self.depths);
        }
        if graph.has_modifiers()
            || snow.repose_gradient().is_finite()
            || snow.with_terrain_weight(1.0).repose_gradient().is_finite()
        {
            self.melt_bare_sites(graph);
            let unrelaxed_depths = self.depths.clone();
            relaxation::relax_slopes(graph, snow, &initial_depths, &runoff, self, deadline);
            // Piles with a low angle of repose are already smooth, and diffusion would reduce their slope.
            if let Some(diffusion) = diffusion.filter(|_| snow.has_steep_repose()) {
                diffusion.diffuse_deposits(&unrelaxed_depths, &mut self.depths);
            }
        }
        self.enforce_ceilings(graph);
    }

    /// Limits each depth to the site's headroom, and moves the excess to the nearest sites with capacity.
    pub(super) fn enforce_ceilings(&mut self, graph: &SiteGraph) {
        self.budget.melted += overflow::redistribute_overflow(graph, &mut self.depths, |_| {});
        self.melt_bare_sites(graph);
    }
}
