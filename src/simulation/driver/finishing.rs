//! Turns the settled state into a result: snow on foliage, icicles, the final thaw, and the shaping.

use std::sync::Arc;

use glam::Vec3;

use super::{FlakePathParameters, Simulation, SimulationResult};
use crate::runtime::{Stage, StageTimer};
use crate::simulation::cohesion::{Canopy, ShapedSnowpack};
use crate::simulation::melt::{Icicle, MeltField};
use crate::simulation::sampling::{RefinementLimit, SamplingContext};
use crate::simulation::state::SimulationState;
use crate::simulation::support_settings::SupportPoint;
use crate::simulation::wind::WindField;
use crate::simulation::{Climate, History, SimulationParameters};

/// The duration of a final thaw in an animation, relative to a plain snowfall and to a weather table.
const THAW_DURATIONS: [f64; 2] = [1.0, 0.25];
/// A surface looks old once a thaw has taken this fraction of the depth from open ground. Tuned by eye.
const MIN_THAWED_FRACTION: f32 = 0.25;
/// The peak's snow joins only across lower steps, in depths. The triangles across a step would stand as a curtain
/// whenever the snow is too thin to bury it. Tuned by eye.
const MAX_ANIMATED_STEP_PER_DEPTH: f32 = 0.1;

/// What the last stages take over from the earlier ones.
pub(super) struct Finishing<'a> {
    pub simulation: &'a Simulation<'a>,
    pub context: &'a SamplingContext<'a>,
    pub refinement_limit: Option<RefinementLimit>,
    pub wind_field: Option<Arc<WindField>>,
    /// Empty without warm objects.
    pub warm_weights: Vec<f32>,
}

impl Finishing<'_> {
    pub fn run(self, mut state: SimulationState, timer: &mut StageTimer<'_>) -> SimulationResult {
        let Simulation { parameters, weather, melt, scene, .. } = self.simulation;
        let has_losses = weather.is_some() || melt.is_some();
        let mut peak =
            state.history.as_ref().filter(|_| has_losses).map(|history| self.shape_peak(&state, history, timer));

        let mut canopy = timer.time_stage(Stage::Fall, || self.build_canopy(&parameters.climate, *melt, &mut state));
        // The icicles are first, so that a roof that clears still has them.
        let mut icicles = timer.time_stage(Stage::Fall, || self.grow_icicles(&mut canopy, &mut state));
        if let Some(melt) = melt {
            let losses =
                timer.time_stage(Stage::Fall, || melt.compute_losses(scene.bvh, &state.graph, &state.snowpack.depths));
            if let Some(history) = &mut state.history {
                let end = history.get_duration() * (1.0 + THAW_DURATIONS[usize::from(weather.is_some())]);
                history.record_losses(end, &losses, melt.estimate_clump_loss());
            }
            state.melt_depths(&losses);
        }
        if let Some((_, peak_icicles)) = &mut peak {
            icicles = std::mem::take(peak_icicles);
        }
        let is_thawed = weather.is_some_and(|weather| weather.is_thawed)
            || parameters.climate.thaw.is_some_and(|thaw| thaw.depth >= MIN_THAWED_FRACTION * parameters.snow.depth);
        let thaw_weights = if is_thawed { vec![1.0; state.graph.sites.len()] } else { self.warm_weights };
        let (history, masses) =
            (state.history.take(), state.mass.take().map(|mass| mass.into_site_masses(&state.graph)));
        let (mut shaped, transported_depths) =
            timer.time_stage(Stage::Shape, || state.into_shaped(parameters, self.wind_field.as_deref()));
        shaped.canopy = canopy;
        SimulationResult {
            shaped,
            icicles,
            transported_depths,
            refinement_limit: self.refinement_limit,
            wind_field: self.wind_field,
            masses,
            is_thawed,
            thaw_weights,
            history,
            peak: peak.map(|(shaped, _)| shaped),
        }
    }

    /// Shapes the greatest depth that each site has in `history`, and grows icicles from it.
    fn shape_peak(
        &self,
        state: &SimulationState,
        history: &History,
        timer: &mut StageTimer<'_>,
    ) -> (ShapedSnowpack, Vec<Icicle>) {
        let mut parameters = *self.simulation.parameters;
        parameters.snow.max_joined_step = MAX_ANIMATED_STEP_PER_DEPTH * parameters.snow.depth;
        let mut state = state.with_depths(state.graph.map_sites(|site, _| history.compute_peak_depth(site)));
        timer.time_stage(Stage::Shape, || {
            let mut canopy = self.build_canopy(&parameters.climate.to_peak(), None, &mut state);
            let icicles = self.grow_icicles(&mut canopy, &mut state);
            let (shaped, _) = state.into_shaped(&parameters, self.wind_field.as_deref());
            (ShapedSnowpack { canopy, ..shaped }, icicles)
        })
    }

    fn grow_icicles(&self, canopy: &mut Canopy, state: &mut SimulationState) -> Vec<Icicle> {
        let Simulation { parameters, scene, .. } = self.simulation;
        let Some(icicle_parameters) = &parameters.icicles else { return Vec::new() };
        // The snow that a warm roof has melted drips from its eaves too.
        let draining_depths = state.graph.map_sites(|site, _| {
            state.snowpack.depths[site]
                + self.warm_weights.get(site).map_or(0.0, |weight| weight * parameters.warm_depth)
        });
        let (mut icicles, frozen_depths) = icicle_parameters.grow_icicles(scene.bvh, &state.graph, &draining_depths);
        state.melt_depths(&frozen_depths);
        let mut frozen_volume = 0.0;
        for clump in &mut canopy.clumps {
            if let Some((icicle, snow_volume)) = icicle_parameters.grow_bough_icicle(scene.bvh, clump) {
                icicles.push(icicle);
                frozen_volume += f64::from(snow_volume);
            }
        }
        state.snowpack.budget.melted += frozen_volume;
        state.update_mass(-frozen_volume);
        icicles
    }

    fn build_canopy(&self, climate: &Climate, melt: Option<MeltField>, state: &mut SimulationState) -> Canopy {
        let (simulation, context) = (self.simulation, self.context);
        let Some(foliage) = context.foliage else { return Canopy::default() };
        let SimulationParameters { snow, sampling, .. } = simulation.parameters;
        let coarsening = self
            .refinement_limit
            .map_or(1.0, |(RefinementLimit::SiteCap(factor) | RefinementLimit::TimeLimit(factor))| factor);
        let mut paths = FlakePathParameters::new(simulation.scene.bvh, simulation.parameters);
        paths.flake_count = paths.flake_count.div_ceil(Canopy::FLAKE_COUNT_DIVISOR);
        let paths = paths.build_paths();
        let compute_snowfall = |point: Vec3, triangle: u32| {
            let support = SupportPoint { position: point, triangle, radius: sampling.spacing };
            let weight = simulation.snowfall_weights.compute_support_weight(foliage.bvh, support);
            let melt_weight = context.support_settings.compute_melt_weight(foliage.bvh, support);
            let depth = snow.depth
                * weight
                * climate.compute_retained_weight(point)
                * simulation.trace_exposure_along(&paths, foliage.bvh, point).fraction;
            // What a thaw loosens falls to the sites below, and melts there.
            (depth - melt.map_or(0.0, |melt| melt_weight * melt.compute_clump_loss(foliage.bvh, point))).max(0.0)
        };
        let levels = foliage.sample_levels(context, coarsening);
        let canopy =
            Canopy::intercept_snowfall(levels, context, snow, compute_snowfall, &state.graph, &mut state.snowpack);
        state.update_mass(canopy.compute_volume());
        canopy
    }
}
