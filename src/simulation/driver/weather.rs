//! Steps the state through a weather table. Each step compacts the old snow, adds a storm, and then melts.

use std::sync::Arc;

use glam::Vec3;

use super::{FlakePathParameters, Simulation, build_retention_grid, collect_exposures};
use crate::runtime::{Stage, StageTimer};
use crate::simulation::graph::Exposure;
use crate::simulation::melt::MeltField;
use crate::simulation::state::{SimulationState, WeatherPeriod};
use crate::simulation::weather::{StepMelt, Weather, WeatherStep};
use crate::simulation::wind::WindField;
use crate::simulation::{SimulationParameters, SnowParameters};

/// Later snowfall hides the wind's ripples and cornices above this fraction of the snow depth. Tuned by eye.
const BURYING_DEPTH_FRACTION: f32 = 0.2;
/// Meltwater lubricates the base of the snow, which then slides off a raised slope above this angle (45°). Tuned by eye.
const THAW_SLIDING_ANGLE: f32 = std::f32::consts::FRAC_PI_4;
/// Nothing slides in a thaw below this gradient (31°).
const MIN_THAW_SLIDING_GRADIENT: f32 = 0.6;
/// The melted mass in kg/m² after which 63% of the snow on such a slope has slid. Tuned by eye.
const THAW_SLIDING_MASS: f32 = 15.0;
/// A flake is traced from at most this fraction of the headroom above its site.
const MAX_LIFT_FRACTION: f32 = 0.5;

/// The flow of one of [`Weather::winds`], and the exposure of each site in it.
struct TracedWind {
    field: Option<Arc<WindField>>,
    exposures: Vec<Exposure>,
}

impl Simulation<'_> {
    /// Returns the wind whose bedforms the final snow shows, if any does.
    pub(super) fn step_weather(
        &self,
        weather: &Weather,
        state: &mut SimulationState,
        warm_weights: &[f32],
        timer: &mut StageTimer<'_>,
    ) -> Option<Arc<WindField>> {
        let mut winds = Vec::from_iter(weather.winds.iter().map(|_| None));
        winds[0] = Some(TracedWind { field: self.wind_field.clone(), exposures: collect_exposures(&state.graph) });
        let total_depth: f32 = weather.steps.iter().map(|step| step.snowfall_depth).sum();
        let (mut mean_fractions, mut last_field) = (vec![0.0; state.graph.sites.len()], None);
        let can_drift = |step: &WeatherStep| step.is_storm() && step.wind.is_some_and(|wind| wind.can_transport());
        let last_drift_index = weather.steps.iter().rposition(can_drift);
        for (step_index, step) in weather.steps.iter().enumerate() {
            let ([start, fall_start, fall_end, end], retained_depths) = (step.times, step.retained_depths);
            let compact = |state: &mut SimulationState, timer: &mut StageTimer<'_>, duration: f64| {
                timer.time_stage(Stage::Fall, || state.compact(step.temperature, weather.compaction_rate * duration));
            };
            compact(state, timer, fall_start - start);
            if fall_start > start {
                state.record_depths(fall_start, retained_depths[0]);
            }
            compact(state, timer, 0.5 * (fall_end - fall_start));
            if step.is_storm() {
                let wind = winds[step.wind_index].get_or_insert_with(|| {
                    timer.time_stage(Stage::Fall, || self.trace_wind(weather, step.wind_index, state))
                });
                let fraction = step.snowfall_depth / total_depth;
                mean_fractions
                    .iter_mut()
                    .zip(&wind.exposures)
                    .for_each(|(sum, exposure)| *sum += fraction * exposure.fraction);
                let field = self.add_storm(weather, step, wind, state, timer);
                state.melt_warm_objects(warm_weights, fraction * self.parameters.warm_depth);
                if Some(step_index) == last_drift_index {
                    last_field = field;
                    let later_depth: f32 = weather.steps[step_index + 1..].iter().map(|step| step.snowfall_depth).sum();
                    if weather.is_thawed || later_depth > BURYING_DEPTH_FRACTION * step.snow.depth {
                        timer
                            .time_stage(Stage::Shape, || state.finish_drifts(last_field.take().as_deref(), &step.snow));
                    }
                }
            }
            compact(state, timer, 0.5 * (fall_end - fall_start));
            state.record_depths(fall_end, retained_depths[1]);
            compact(state, timer, end - fall_end);
            let losses = step.melt.as_ref().map(|melt| self.compute_step_losses(step, melt, state, timer));
            state.melt_and_record(losses.as_deref().unwrap_or_default(), end, retained_depths[2]);
        }
        // Shaping compares each depth with the site's share of the snowfall.
        let sites = Arc::make_mut(&mut state.graph).sites.iter_mut();
        sites.zip(mean_fractions).for_each(|(site, fraction)| site.exposure.fraction = fraction.min(1.0));
        last_field
    }

    fn trace_wind(&self, weather: &Weather, wind_index: usize, state: &SimulationState) -> TracedWind {
        let parameters = SimulationParameters { wind: weather.winds[wind_index], ..*self.parameters };
        let (bvh, paths) =
            (self.get_support_bvh(), FlakePathParameters::new(self.scene.bvh, &parameters).build_paths());
        let field = parameters.wind.map(|wind| Arc::new(WindField::new(self.scene.bvh, wind)));
        let exposures = state.graph.map_sites(|_, site| {
            let lift = parameters.sampling.compute_ray_offset(site.position) * (1.0 + site.gradient.length());
            let origin = site.position + Vec3::Y * lift.min(MAX_LIFT_FRACTION * site.headroom()).min(site.spacing);
            super::trace_exposure_in_field(&paths, field.as_deref(), bvh, origin)
        });
        TracedWind { field, exposures }
    }

    /// Adds the snowfall of `step`, and lets it drift and slide. Returns its wind field.
    fn add_storm(
        &self,
        weather: &Weather,
        step: &WeatherStep,
        wind: &TracedWind,
        state: &mut SimulationState,
        timer: &mut StageTimer<'_>,
    ) -> Option<Arc<WindField>> {
        let field = wind.field.as_ref().zip(step.wind).map(|(field, wind)| Arc::new(field.with_speeds(wind)));
        let retentions = step.wind.zip(step.drift).and_then(|(wind, drift)| {
            timer
                .time_stage(Stage::Fall, || build_retention_grid(&self.scene, &wind, drift, self.get_elevation_cache()))
        });
        if weather.winds.len() > 1 {
            let sites = Arc::make_mut(&mut state.graph).sites.iter_mut();
            sites.zip(&wind.exposures).for_each(|(site, &exposure)| site.exposure = exposure);
        }
        let period = WeatherPeriod {
            snowfall_depth: step.snowfall_depth,
            loose_depth: Some(step.loose_depth),
            snowfall_weights: &self.snowfall_weights,
            exposures: &wind.exposures,
            wind_field: field.as_deref(),
            retentions: retentions.as_ref(),
        };
        let parameters = SimulationParameters { snow: step.snow, wind: step.wind, ..*self.parameters };
        state.begin_storm(step.fresh_density, weather.compaction_rate > 0.0);
        state.step(&period, &parameters, self.avalanche_deadline, timer);
        field
    }

    /// Lets wet snow slide, and returns the depth that `melt` can take from each site.
    fn compute_step_losses(
        &self,
        step: &WeatherStep,
        melt: &StepMelt,
        state: &mut SimulationState,
        timer: &mut StageTimer<'_>,
    ) -> Vec<f32> {
        let released_depths = state.graph.map_sites(|site_index, site| {
            let can_slide = site.is_elevated && site.gradient.length() > MIN_THAW_SLIDING_GRADIENT;
            let fraction = -(-melt.masses.interpolate(site.floor()) / THAW_SLIDING_MASS).exp_m1();
            f32::from(can_slide) * (1.0 - site.terrain_weight) * fraction * state.snowpack.depths[site_index]
        });
        if self.parameters.snow.repose_angle > THAW_SLIDING_ANGLE && released_depths.iter().any(|&depth| depth > 0.0) {
            let snow = SnowParameters { repose_angle: THAW_SLIDING_ANGLE, ..self.parameters.snow };
            timer
                .time_stage(Stage::Avalanches, || state.release_snow(&released_depths, &snow, self.avalanche_deadline));
        }
        timer.time_stage(Stage::Fall, || {
            let (graph, field) = (&*state.graph, MeltField::new(melt.thaw, &step.snow));
            let factors = field.compute_losses(self.scene.bvh, graph, &state.snowpack.depths);
            graph.map_sites(|site_index, site| {
                factors[site_index] * melt.masses.interpolate(site.floor()) / state.get_density(site_index)
            })
        })
    }
}
