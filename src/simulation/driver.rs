//! Runs a simulation: samples the scene, refines the sampling where avalanches deposit snow, and steps the weather.

mod census;
mod finishing;
mod layers;
mod weather;

use std::sync::Arc;
use std::time::Instant;

use glam::Vec3;

use super::cohesion::ShapedSnowpack;
use super::deposition::{FlakePaths, SnowfallWeights, WindSlant};
use super::graph::{Exposure, SiteGraph};
use super::history::History;
use super::melt::{Icicle, MeltField, WarmObjects};
use super::refinement::{PilotCacheKey, Sampler, SharedSampling};
use super::run_parameters::SimulationParameters;
use super::sampling::{FoliageView, RefinementLimit, SamplingContext, SamplingParameters, SiteSampling, SpacingField};
use super::state::{SimulationState, WeatherPeriod};
use super::weather::{SiteMasses, Weather};
use super::wind::{self, TerrainDrift, WindField, WindParameters};
use crate::analysis::Foliage;
use crate::bvh::Bvh;
use crate::math::ScalarGrid;
use crate::runtime::{SingleEntryCache, Stage, StageTimer};
use crate::scene::TriangleSet;
pub use census::SiteEstimate;
use finishing::Finishing;

/// The fractions of a time limit after which sampling and avalanches stop, so that the later stages fit.
const SAMPLING_TIME_FRACTION: f64 = 0.25;
const AVALANCHE_TIME_FRACTION: f64 = 0.7;
/// Limits on refinement after avalanches. Only granular piles and shorelines need more than one pass.
const MAX_COHESIVE_REFINEMENTS: usize = 1;
const MAX_GRANULAR_REFINEMENTS: usize = 3;
/// The height of a flake path's first vertex above its site, in finest spacings.
const FIRST_FLAKE_RISE: f32 = 1.5;
/// Flake paths extend this many snow depths beyond the scene's height, to clear the snow of earlier layers.
const FLAKE_HEIGHT_MARGIN: f32 = 4.0;
/// Fine sites continue this many snow depths below the solid snow of a snow line, where its slides form banks.
const SNOW_LINE_MARGIN: f32 = 2.0;

/// What a simulation needs to know of a scene.
#[derive(Clone, Copy)]
pub struct SimulationScene<'a> {
    pub bvh: &'a Bvh,
    pub foliage: Option<&'a Foliage>,
    /// The triangles on which snow melts.
    pub bare_triangles: &'a TriangleSet,
    /// The triangles that melt part of their snow.
    pub warm_triangles: &'a TriangleSet,
    /// Returns the output mesh for the snow on a triangle, or `None` if that snow is not drawn.
    pub get_partition_id: &'a (dyn Fn(u32) -> Option<u32> + Sync),
    /// Whether `get_partition_id` distinguishes objects, which changes the sampling.
    pub is_split_by_object: bool,
    pub spacing_field: &'a Arc<SpacingField>,
    /// Returns the terrain weight of the sheet that contains a triangle, or 0.
    pub get_terrain_weight: &'a (dyn Fn(u32) -> f32 + Sync),
    /// Whether a triangle's material is glossy.
    pub is_smooth_triangle: &'a (dyn Fn(u32) -> bool + Sync),
    /// Triangulates settled snow in world space, so that it can occlude the flakes of later layers.
    pub triangulate_snow: &'a (dyn Fn(&ShapedSnowpack) -> Vec<[Vec3; 3]> + Sync),
}

pub struct SimulationResult {
    pub shaped: ShapedSnowpack,
    pub icicles: Vec<Icicle>,
    /// The depth that avalanches and wind transport added to each site, which is negative for a loss.
    pub transported_depths: Vec<f32>,
    /// The limit that ended refinement early, if any did.
    pub refinement_limit: Option<RefinementLimit>,
    /// The wind of the last layer.
    pub wind_field: Option<Arc<WindField>>,
    /// `None` without a weather table.
    pub masses: Option<SiteMasses>,
    /// Whether the surface of all snow has been melting.
    pub is_thawed: bool,
    /// How much snow has just melted at each site, from 0 to about 1. Empty if none has.
    pub thaw_weights: Vec<f32>,
    /// `None` unless the run is animated.
    pub history: Option<History>,
    /// The greatest depths of `history`, unless they are the final ones.
    pub peak: Option<ShapedSnowpack>,
}

/// The intermediate results that runs on one scene share.
#[derive(Default)]
pub struct RunCache {
    wind_field: SingleEntryCache<WindParameters, WindField>,
    elevations: SingleEntryCache<(), ScalarGrid>,
    sampling: SingleEntryCache<SamplingCacheKey, SharedSampling>,
    omits_sampling: bool,
}

impl RunCache {
    /// Creates a cache of the results that cover the whole scene, which the tiles of a run share.
    pub fn without_sampling() -> Self {
        Self { omits_sampling: true, ..Self::default() }
    }
}

/// All inputs of the initial sampling and its exposures, apart from the scene.
#[derive(PartialEq)]
struct SamplingCacheKey {
    sampling: SamplingParameters,
    spacing_field: Arc<SpacingField>,
    flake_paths: FlakePathParameters,
    wind: Option<WindParameters>,
    snowfall_weights: Arc<SnowfallWeights>,
    melt: Option<MeltField>,
    /// The snow depth, if warm objects melt patches into it.
    warm_snow_depth: Option<f32>,
    is_split_by_object: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct FlakePathParameters {
    flake_count: usize,
    flutter: f32,
    first_rise: f32,
    height: f32,
    seed: u64,
}

impl FlakePathParameters {
    fn new(bvh: &Bvh, SimulationParameters { snow, wind, sampling, flake_count, .. }: &SimulationParameters) -> Self {
        let flutter = wind.map_or(snow.flutter, |wind| wind.compute_flutter(snow.flutter));
        Self {
            // Without flutter all paths coincide.
            flake_count: if flutter > 0.0 { *flake_count } else { 1 },
            flutter,
            first_rise: FIRST_FLAKE_RISE * sampling.spacing,
            height: bvh.bounds().size().y + FLAKE_HEIGHT_MARGIN * snow.depth,
            seed: if flutter > 0.0 { snow.seed } else { 0 },
        }
    }

    fn build_paths(&self) -> FlakePaths {
        FlakePaths::new(self.flake_count, self.flutter, self.first_rise, self.height, self.seed)
    }
}

pub struct Simulation<'a> {
    scene: SimulationScene<'a>,
    parameters: &'a SimulationParameters,
    weather: Option<&'a Weather>,
    snowfall_weights: Arc<SnowfallWeights>,
    flake_paths: FlakePaths,
    /// The wind around the scene without snow.
    wind_field: Option<Arc<WindField>>,
    /// How well the terrain retains snow in that wind.
    retentions: Option<ScalarGrid>,
    melt: Option<MeltField>,
    avalanche_deadline: Option<Instant>,
    /// The terrain's elevations, if there is no `cache` for them.
    elevations: SingleEntryCache<(), ScalarGrid>,
    cache: Option<&'a RunCache>,
}

impl<'a> Simulation<'a> {
    /// Solves the wind field, unless `cache` has it.
    pub fn new(
        scene: SimulationScene<'a>,
        parameters: &'a SimulationParameters,
        weather: Option<&'a Weather>,
        snowfall_weights: Arc<SnowfallWeights>,
        cache: Option<&'a RunCache>,
        timer: &mut StageTimer<'_>,
    ) -> Self {
        let solve_wind = |wind: WindParameters| match cache {
            Some(cache) => cache.wind_field.get_or_compute(wind, || WindField::new(scene.bvh, wind)),
            None => Arc::new(WindField::new(scene.bvh, wind)),
        };
        let elevations = SingleEntryCache::default();
        let elevation_cache = cache.map_or(&elevations, |cache| &cache.elevations);
        Self {
            wind_field: parameters.wind.map(|wind| timer.time_stage(Stage::Fall, || solve_wind(wind))),
            retentions: parameters.wind.and_then(|wind| {
                timer.time_stage(Stage::Fall, || {
                    build_retention_grid(&scene, &wind, parameters.climate.drift?, elevation_cache)
                })
            }),
            flake_paths: FlakePathParameters::new(scene.bvh, parameters).build_paths(),
            melt: parameters.climate.thaw.map(|thaw| MeltField::new(thaw, &parameters.snow)),
            avalanche_deadline: timer.compute_deadline(AVALANCHE_TIME_FRACTION),
            scene,
            parameters,
            weather,
            snowfall_weights,
            elevations,
            cache,
        }
    }

    pub fn run(&self, timer: &mut StageTimer<'_>) -> SimulationResult {
        self.with_sampling_context(|context| self.run_in_context(context, timer))
    }

    fn with_sampling_context<T>(&self, task: impl FnOnce(SamplingContext<'_>) -> T) -> T {
        let Self { scene, parameters, .. } = *self;
        task(SamplingContext {
            bvh: self.get_support_bvh(),
            foliage: self.get_foliage().map(|foliage| FoliageView { bvh: scene.bvh, triangles: &foliage.triangles }),
            bare_triangles: scene.bare_triangles,
            get_partition_id: scene.get_partition_id,
            spacing_field: scene.spacing_field,
            get_terrain_weight: scene.get_terrain_weight,
            is_smooth_triangle: scene.is_smooth_triangle,
            support_settings: &self.snowfall_weights.support_settings,
            parameters: parameters.initial_sampling,
            trace_exposure: &|origin| self.trace_exposure(self.get_support_bvh(), origin),
            is_below_snow_line: &|point| {
                self.snowfall_weights
                    .compute_snow_line_weight(point + Vec3::Y * SNOW_LINE_MARGIN * parameters.snow.depth)
                    < parameters.initial_sampling.min_solid_exposure.min(1.0)
            },
            is_snowfall_nonuniform: &|corners| {
                self.snowfall_weights.is_nonuniform(corners, &parameters.initial_sampling)
                    || parameters.wind.is_some_and(|wind| wind::needs_refinement(&wind, parameters.snow.seed, corners))
                    || self.get_refining_melt().is_some_and(|melt| melt.needs_refinement(scene.bvh, corners))
                    || self.get_warm_objects().is_some_and(|objects| objects.needs_refinement(corners))
            },
        })
    }

    fn run_in_context(&self, context: SamplingContext<'_>, timer: &mut StageTimer<'_>) -> SimulationResult {
        let parameters = self.parameters;
        let deadline = timer.compute_deadline(SAMPLING_TIME_FRACTION);
        let sampling = timer.time_stage(Stage::Sites, || self.build_initial_sampling(&context, deadline));
        let mut sampler =
            Sampler::new(SamplingContext { parameters: parameters.sampling, ..context }, sampling, deadline);
        let mut state = self.settle_with_refinement(&mut sampler, timer);
        let refinement_limit = sampler.into_refinement_limit();

        let mut wind_field = self.wind_field.clone();
        if parameters.layer_count > 1 || self.weather.is_some() {
            state = SimulationState::new(state.graph);
        }
        state.history = parameters.is_animated.then(|| History::new(state.graph.sites.len()));
        let warm_weights = self.get_warm_objects().map_or_default(|objects| objects.compute_weights(&state.graph));
        if let Some(weather) = self.weather {
            wind_field = self.step_weather(weather, &mut state, &warm_weights, timer);
        } else {
            if parameters.layer_count > 1 {
                self.step_layers(&mut state, &mut wind_field, timer);
            }
            state.melt_warm_objects(&warm_weights, parameters.warm_depth);
            state.record_depths(1.0, parameters.snow.depth);
        }
        Finishing { simulation: self, context: &context, refinement_limit, wind_field, warm_weights }.run(state, timer)
    }

    /// Returns the thaw, if the sampling must resolve it.
    fn get_refining_melt(&self) -> Option<MeltField> {
        let net_melt = self.weather.and_then(|weather| Some(MeltField::new(weather.net_thaw?, &self.parameters.snow)));
        self.melt.or(net_melt).filter(|melt| melt.affects_sampling(self.parameters.sampling.lattice_spacing))
    }

    /// Returns the foliage that holds clumps. Loose grains treat foliage as any other support.
    fn get_foliage(&self) -> Option<&'a Foliage> {
        self.scene.foliage.filter(|_| self.parameters.snow.cohesion > 0.0)
    }

    fn get_support_bvh(&self) -> &'a Bvh {
        self.get_foliage().map_or(self.scene.bvh, |foliage| &foliage.support_bvh)
    }

    fn get_warm_objects(&self) -> Option<WarmObjects<'_>> {
        let (bvh, triangles) = (self.get_support_bvh(), self.scene.warm_triangles);
        (self.parameters.warm_depth > 0.0).then_some(WarmObjects { bvh, triangles, snow: &self.parameters.snow })
    }

    fn get_elevation_cache(&self) -> &SingleEntryCache<(), ScalarGrid> {
        self.cache.map_or(&self.elevations, |cache| &cache.elevations)
    }

    fn build_initial_sampling(&self, context: &SamplingContext<'_>, deadline: Option<Instant>) -> Arc<SharedSampling> {
        let build_sampling = || SharedSampling::new(SiteSampling::build(context, deadline));
        // A sampling that a deadline may have truncated is not reusable.
        let Some(cache) = self.cache.filter(|cache| deadline.is_none() && !cache.omits_sampling) else {
            return Arc::new(build_sampling());
        };
        let key = SamplingCacheKey {
            sampling: context.parameters,
            spacing_field: Arc::clone(self.scene.spacing_field),
            flake_paths: FlakePathParameters::new(self.scene.bvh, self.parameters),
            wind: self.parameters.wind,
            snowfall_weights: Arc::clone(&self.snowfall_weights),
            melt: self.get_refining_melt(),
            warm_snow_depth: self.get_warm_objects().map(|objects| objects.snow.depth),
            is_split_by_object: self.scene.is_split_by_object,
        };
        cache.sampling.get_or_compute(key, build_sampling)
    }

    /// Alternates between settling the whole snowfall and refining the sampling. Returns the last state.
    fn settle_with_refinement(&self, sampler: &mut Sampler<'_>, timer: &mut StageTimer<'_>) -> SimulationState {
        let snow = &self.parameters.snow;
        let max_refinement_count =
            if snow.cohesion > 0.0 { MAX_COHESIVE_REFINEMENTS } else { MAX_GRANULAR_REFINEMENTS };
        let mut refinement_count = 0;
        if let Some(pilot) = self.parameters.derive_pilot_parameters().filter(|_| sampler.can_refine()) {
            let key = PilotCacheKey { sampling: pilot.sampling, snow: pilot.snow, bucket_size: pilot.bucket_size };
            sampler.apply_pilot_refinement(key, |sampler| {
                let (state, deposited_depths) = self.settle_snowfall(sampler, &pilot, timer);
                timer.time_stage(Stage::Sites, || sampler.refine(&state, &deposited_depths, &pilot.snow, true));
            });
            refinement_count += 1;
        }
        loop {
            let (state, deposited_depths) = self.settle_snowfall(sampler, self.parameters, timer);
            let refine_sampling = || sampler.refine(&state, &deposited_depths, snow, refinement_count == 0);
            if refinement_count == max_refinement_count || !timer.time_stage(Stage::Sites, refine_sampling) {
                return state;
            }
            refinement_count += 1;
        }
    }

    /// Steps the whole snowfall as one period. Also returns the depths that were deposited before the avalanches.
    fn settle_snowfall(
        &self,
        sampler: &Sampler<'_>,
        parameters: &SimulationParameters,
        timer: &mut StageTimer<'_>,
    ) -> (SimulationState, Vec<f32>) {
        let mut state = SimulationState::new(timer.time_stage(Stage::Links, || sampler.build_graph()));
        let period = WeatherPeriod {
            snowfall_depth: parameters.snow.depth,
            loose_depth: None,
            snowfall_weights: &self.snowfall_weights,
            exposures: &collect_exposures(&state.graph),
            wind_field: self.wind_field.as_deref(),
            retentions: self.retentions.as_ref(),
        };
        let deposited_depths = state.step(&period, parameters, self.avalanche_deadline, timer);
        (state, deposited_depths)
    }

    fn trace_exposure(&self, bvh: &Bvh, origin: Vec3) -> Exposure {
        self.trace_exposure_along(&self.flake_paths, bvh, origin)
    }

    fn trace_exposure_along(&self, paths: &FlakePaths, bvh: &Bvh, origin: Vec3) -> Exposure {
        if let Some(atlas) = &self.parameters.sampling.atlas {
            return paths.trace_exposure_on_chart(bvh, origin, atlas.compute_chart_scale(origin));
        }
        trace_exposure_in_field(paths, self.wind_field.as_deref(), bvh, origin)
    }
}

fn trace_exposure_in_field(paths: &FlakePaths, wind_field: Option<&WindField>, bvh: &Bvh, origin: Vec3) -> Exposure {
    let Some(field) = wind_field else { return paths.trace_exposure(bvh, origin) };
    let slant = WindSlant { sample: &|point| field.sample_slant(point), is_uniform: field.parameters().is_uniform() };
    paths.trace_exposure_in_wind(bvh, origin, slant)
}

fn build_retention_grid(
    scene: &SimulationScene<'_>,
    wind: &WindParameters,
    drift: TerrainDrift,
    elevation_cache: &SingleEntryCache<(), ScalarGrid>,
) -> Option<ScalarGrid> {
    let bounds = wind.get_terrain_bounds()?;
    let sample_elevations =
        || wind::sample_elevations(scene.bvh, bounds, |triangle| (scene.get_terrain_weight)(triangle) > 0.0);
    Some(drift.build_retention_grid(&elevation_cache.get_or_compute((), sample_elevations)))
}

fn collect_exposures(graph: &SiteGraph) -> Vec<Exposure> {
    graph.map_sites(|_, site| site.exposure)
}
