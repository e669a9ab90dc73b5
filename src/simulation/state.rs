//! The state of a simulation, and the time step that advances it by one weather period.
//!
//! A step applies deposition, wind transport and avalanches, in that order. Shaping is a function of the
//! state and leaves it unchanged, so a state can be shaped after any step and then stepped again.

use std::sync::Arc;
use std::time::Instant;

use super::cohesion::ShapedSnowpack;
use super::deposition::{self, SnowfallWeights};
use super::graph::{Exposure, SiteGraph};
use super::history::History;
use super::parameters::SnowParameters;
use super::run_parameters::SimulationParameters;
use super::snowpack::Snowpack;
use super::weather::SnowMass;
use super::wind::{self, SnowTransport, SurfaceWind, WindField, WindParameters};
use crate::math::{ScalarGrid, lerp};
use crate::runtime::{Stage, StageTimer};

/// A period of constant weather.
pub(super) struct WeatherPeriod<'a> {
    /// The depth that falls on open, level ground, in metres.
    pub snowfall_depth: f32,
    /// The depth of earlier snow on open ground that the wind picks up again, or `None` if none of it has hardened.
    pub loose_depth: Option<f32>,
    /// The spatial variation of the snowfall.
    pub snowfall_weights: &'a SnowfallWeights,
    /// The exposure of each site to this period's flakes.
    pub exposures: &'a [Exposure],
    pub wind_field: Option<&'a WindField>,
    /// How well the terrain retains snow in this wind, if the scene has a terrain.
    pub retentions: Option<&'a ScalarGrid>,
}

pub(super) struct SimulationState {
    pub graph: Arc<SiteGraph>,
    pub snowpack: Snowpack,
    /// The depth that each site has received from the sky over all periods, minus what has melted.
    cumulative_snowfall_depths: Vec<f32>,
    /// The wind at the sites during the last period that transported snow.
    surface_wind: Option<Arc<SurfaceWind>>,
    /// `None` if the snow keeps one density.
    pub mass: Option<SnowMass>,
    /// `None` unless the run is animated.
    pub history: Option<History>,
}

impl SimulationState {
    /// Creates a state with no snow.
    pub fn new(graph: Arc<SiteGraph>) -> Self {
        let (snowpack, cumulative_snowfall_depths) = (Snowpack::empty(&graph), vec![0.0; graph.sites.len()]);
        Self { graph, snowpack, cumulative_snowfall_depths, surface_wind: None, mass: None, history: None }
    }

    /// Returns a state with the same sites and wind, but with `depths`, and without a mass or a history.
    pub fn with_depths(&self, depths: Vec<f32>) -> Self {
        let state = Self::new(Arc::clone(&self.graph));
        Self { snowpack: Snowpack { depths, ..state.snowpack }, surface_wind: self.surface_wind.clone(), ..state }
    }

    /// Advances the state by `period`. Returns the depth that each site had gained before the avalanches.
    pub fn step(
        &mut self,
        period: &WeatherPeriod<'_>,
        parameters: &SimulationParameters,
        deadline: Option<Instant>,
        timer: &mut StageTimer<'_>,
    ) -> Vec<f32> {
        let deposited_depths = timer.time_stage(Stage::Fall, || {
            let drift_weights = match period.wind_field.map(WindField::parameters).filter(|wind| !wind.is_uniform()) {
                Some(wind) => wind::compute_terrain_drift_weights(wind, &self.graph),
                None => vec![0.0; self.graph.sites.len()],
            };
            let mut depths = self.deposit_snowfall(period, parameters, &drift_weights);
            let loose_depths = period.loose_depth.filter(|&depth| depth > 0.0).map(|loose_depth| {
                self.graph
                    .map_sites(|site, _| self.snowpack.depths[site].min(loose_depth * period.exposures[site].fraction))
            });
            move_depths(&mut self.snowpack.depths, &mut depths, loose_depths.as_deref());
            if let Some(retentions) = period.retentions {
                depths = wind::drift_snowfall(&self.graph, retentions, &drift_weights, &depths);
            }
            if let Some(field) =
                period.wind_field.filter(|field| wind::has_saltation(field.parameters(), &drift_weights))
            {
                depths = self.transport_snow(field, period, &parameters.snow, &depths, &drift_weights);
            }
            // Loose snow that stayed has passed the stability test before.
            move_depths(&mut depths, &mut self.snowpack.depths, loose_depths.as_deref());
            depths
        });
        timer.time_stage(Stage::Avalanches, || {
            self.snowpack.run_avalanches(&self.graph, &parameters.snow, &deposited_depths, deadline);
        });
        self.update_mass(0.0);
        deposited_depths
    }

    /// Sets the density of the next snowfall, in kg/m³, and whether the snow so far has hardened.
    pub fn begin_storm(&mut self, fresh_density: f64, is_hardened: bool) {
        self.mass.get_or_insert_with(|| SnowMass::new(&self.graph, fresh_density)).fresh_density = fresh_density;
        self.snowpack.hardened_depths = if is_hardened { self.snowpack.depths.clone() } else { Vec::new() };
    }

    /// Makes the mass follow the depths. `intercepted_volume` has moved to foliage.
    pub fn update_mass(&mut self, intercepted_volume: f64) {
        self.mass.iter_mut().for_each(|mass| mass.update(&self.graph, &mut self.snowpack, intercepted_volume));
    }

    /// Returns the density at `site` in kg/m³, or infinity before any snow has a mass.
    pub fn get_density(&self, site: usize) -> f32 {
        self.mass.as_ref().map_or(f32::INFINITY, |mass| mass.get_density(site) as f32)
    }

    /// Compacts the snow for `duration` seconds at `temperature` in °C.
    pub fn compact(&mut self, temperature: f64, duration: f64) {
        let Some(mass) = self.mass.as_mut().filter(|_| duration > 0.0) else { return };
        let previous_depths = self.snowpack.depths.clone();
        mass.compact(&self.graph, &mut self.snowpack, temperature, duration);
        let changes =
            self.snowpack.depths.iter().zip(previous_depths).map(|(depth, previous_depth)| depth - previous_depth);
        self.cumulative_snowfall_depths.iter_mut().zip(changes).for_each(|(sum, change)| *sum += change);
    }

    /// Lets `released_depths` of the snowpack slide as `snow`.
    pub fn release_snow(&mut self, released_depths: &[f32], snow: &SnowParameters, deadline: Option<Instant>) {
        let mut sliding_depths = vec![0.0; released_depths.len()];
        move_depths(&mut self.snowpack.depths, &mut sliding_depths, Some(released_depths));
        self.snowpack.hardened_depths.clone_from(&self.snowpack.depths);
        self.snowpack.run_avalanches(&self.graph, snow, &sliding_depths, deadline);
        self.update_mass(0.0);
    }

    /// Removes `losses` from the snowpack, as far as it has them.
    pub fn melt_depths(&mut self, losses: &[f32]) {
        let melted_depths = self.graph.map_sites(|site, _| losses[site].min(self.snowpack.depths[site]));
        self.snowpack.melt_depths(&self.graph, &melted_depths);
        self.cumulative_snowfall_depths.iter_mut().zip(melted_depths).for_each(|(sum, depth)| *sum -= depth);
        self.update_mass(0.0);
    }

    /// Melts `depth` times `weights`, which is empty without warm objects.
    pub fn melt_warm_objects(&mut self, weights: &[f32], depth: f32) {
        if !weights.is_empty() {
            self.melt_depths(&self.graph.map_sites(|site, _| weights[site] * depth));
        }
    }

    /// Adds the depths at `time` to the history, with the depth that foliage and steep faces retain.
    pub fn record_depths(&mut self, time: f64, retained_depth: f32) {
        self.melt_and_record(&[], time, retained_depth);
    }

    /// As [`record_depths`](Self::record_depths), after melting `losses`, which may be empty.
    pub fn melt_and_record(&mut self, losses: &[f32], time: f64, retained_depth: f32) {
        if let Some(history) = &mut self.history {
            let depths = self.graph.map_sites(|site, _| self.snowpack.depths[site] - losses.get(site).unwrap_or(&0.0));
            history.record_depths(time, depths, retained_depth);
        }
        if !losses.is_empty() {
            self.melt_depths(losses);
        }
    }

    /// Smooths the drifts that `wind_field` has left. The snow then gets no bedforms from it.
    pub fn finish_drifts(&mut self, wind_field: Option<&WindField>, snow: &SnowParameters) {
        if let Some((field, surface_wind)) = wind_field.zip(self.surface_wind.take()) {
            self.snowpack.depths =
                wind::smooth_drifts(field.parameters(), &surface_wind, snow, &self.graph, &self.snowpack.depths);
            self.update_mass(0.0);
        }
    }

    /// Returns the depth that lands on each site, and adds its volume to the budget.
    fn deposit_snowfall(
        &mut self,
        period: &WeatherPeriod<'_>,
        parameters: &SimulationParameters,
        drift_weights: &[f32],
    ) -> Vec<f32> {
        let (graph, wind) = (&*self.graph, period.wind_field.map(WindField::parameters));
        // Sky buckets lie vertically above the sites, so they do not apply to a slanted snowfall.
        let mut fractions = match wind {
            Some(_) => deposition::filter_exposure(graph, period.exposures),
            None => deposition::distribute_snowfall(graph, period.exposures, parameters.bucket_size),
        };
        if let Some(wind) = wind.copied().filter(WindParameters::is_uniform) {
            fractions = graph.map_sites(|index, site| fractions[index] * wind.compute_catch_ratio(site.gradient));
        }
        let depths = graph.map_sites(|index, site| {
            let weight = period.snowfall_weights.compute_site_weight(graph, index, period.exposures[index].exit_offset);
            // A slanted snowfall has no shadow behind a ridge. Drifting at the scale of a terrain models that shelter.
            let fraction = lerp(fractions[index], 1.0, drift_weights[index]);
            fraction * period.snowfall_depth * weight * parameters.climate.snowfall.compute_weight(site.position)
        });
        self.snowpack.budget.snowfall += graph.compute_budget_volume(&depths);
        self.cumulative_snowfall_depths.iter_mut().zip(&depths).for_each(|(sum, depth)| *sum += depth);
        depths
    }

    /// Removes what the wind erodes from the snowpack, and returns the depth that it deposits on each site.
    fn transport_snow(
        &mut self,
        field: &WindField,
        period: &WeatherPeriod<'_>,
        snow: &SnowParameters,
        snowfall_depths: &[f32],
        terrain_drift_weights: &[f32],
    ) -> Vec<f32> {
        let (graph, snowpack) = (&*self.graph, &mut self.snowpack);
        let is_base_hardened = period.loose_depth.is_some();
        let transport = SnowTransport {
            wind: field.parameters(),
            graph,
            surface_wind: self.surface_wind.insert(Arc::new(SurfaceWind::new(field, graph, &snowpack.depths))),
            snow,
            initial_depths: &snowpack.depths,
            snowfall_depths,
            cumulative_snowfall_depths: if is_base_hardened {
                snowfall_depths
            } else {
                &self.cumulative_snowfall_depths
            },
            terrain_drift_weights,
            open_depth: period.snowfall_depth + period.loose_depth.unwrap_or(0.0),
            is_base_hardened,
        }
        .run();
        snowpack.budget.blown_in += transport.blown_in;
        snowpack.budget.left_scene += transport.blown_out;
        snowpack.depths = graph.map_sites(|site, _| snowpack.depths[site].min(transport.depths[site]));
        graph.map_sites(|site, _| transport.depths[site] - snowpack.depths[site])
    }

    /// Shapes a copy of the snowpack by cohesion alone.
    pub fn shape(&self, parameters: &SimulationParameters) -> ShapedSnowpack {
        apply_cohesion(SiteGraph::clone(&self.graph), self.snowpack.clone(), parameters)
    }

    /// Shapes the final snowpack in place, by cohesion and by `wind_field`.
    ///
    /// Also returns the depth that avalanches and wind transport added to each site, which is negative for a loss.
    pub fn into_shaped(
        mut self,
        parameters: &SimulationParameters,
        wind_field: Option<&WindField>,
    ) -> (ShapedSnowpack, Vec<f32>) {
        let wind = wind_field.zip(self.surface_wind.clone());
        self.finish_drifts(wind_field, &parameters.snow);
        let Self { graph, snowpack, cumulative_snowfall_depths, .. } = self;
        let transported_depths = graph.map_sites(|site, _| snowpack.depths[site] - cumulative_snowfall_depths[site]);
        let mut shaped = apply_cohesion(Arc::unwrap_or_clone(graph), snowpack, parameters);
        if let Some((field, surface_wind)) = &wind {
            wind::generate_bedforms(field, surface_wind, &parameters.snow, &mut shaped);
        }
        (shaped, transported_depths)
    }
}

/// Moves `amounts`, if there are any, from `sources` to `targets`, as far as the sources have them.
fn move_depths(sources: &mut [f32], targets: &mut [f32], amounts: Option<&[f32]>) {
    for ((source, target), amount) in sources.iter_mut().zip(targets).zip(amounts.unwrap_or_default()) {
        let amount = amount.min(*source);
        (*source, *target) = (*source - amount, *target + amount);
    }
}

fn apply_cohesion(graph: SiteGraph, snowpack: Snowpack, parameters: &SimulationParameters) -> ShapedSnowpack {
    ShapedSnowpack::new(graph, snowpack, &parameters.snow, |site| {
        parameters.sampling.compute_relief_spacing(site.xz(), site.spacing)
    })
}
