//! A scene with its BVH, which many runs can share.

use std::path::Path;
use std::sync::Arc;

use super::analyzed_scene::AnalyzedScene;
use super::bake::check_bake_size;
use super::detail_targets::resolve_parameters;
use super::error::Error;
use super::feasibility::{check_lengths, check_liquid_overrides, check_memory};
use super::heading::Heading;
use super::parameters::WeatherPlan;
use super::result::Cover;
use super::settled::Settled;
use super::simulate::{ResolvedRun, load_snowfall_weights, run_simulation};
use super::sky_map_template::render_template;
use crate::bvh::Bvh;
use crate::io;
use crate::meshing::materials;
use crate::runtime::{Observer, Stage, StageTimer, read_memory_limit, run_in_thread_pool};
use crate::scene::{Scene, Up};
use crate::settings::{Angle, Settings, Time, message, setting};
use crate::simulation::RunCache;

/// A scene with its BVH, on which snow can be settled many times.
///
/// Each run gives the same result as [`cover`](crate::cover). It reuses the sites, exposures and graph of the previous
/// run if the settings that they depend on are unchanged.
///
/// ```
/// use snowlay::{Angle, Prepared, Settings};
///
/// let bench = snowlay::io::read("scenes/bench.obj".as_ref(), &Default::default())?.scene;
/// let prepared = Prepared::new(&bench, &Settings::default())?;
/// let compute_resting_volume = |degrees: f64| {
///     let settings = Settings { aor: Some(Angle::from_degrees(degrees)), ..Settings::default() };
///     prepared.settle(&settings, &|_| {}).map(|settled| settled.report.volume.resting)
/// };
/// assert!(compute_resting_volume(20.0)? < compute_resting_volume(70.0)?);
/// # Ok::<(), snowlay::Error>(())
/// ```
pub struct Prepared<'a> {
    scene_settings: Settings,
    pub(super) analyzed: Arc<AnalyzedScene<'a>>,
    pub(super) bvh: Arc<Bvh>,
    cache: RunCache,
}

impl<'a> Prepared<'a> {
    /// Measures the scene and builds its BVH. It uses only the [scene settings](Self::extract_scene_settings).
    pub fn new(scene: &'a Scene, settings: &Settings) -> Result<Self, Error> {
        validate_and_run(settings, || Self::build(scene, settings, None))
    }

    /// Prepares the scene rotated by `heading`, with its ground, cameras and maps. Depth samples and depth maps are in
    /// the unrotated coordinates, but meshes and the bearings in the settings are in the rotated ones.
    pub(crate) fn new_rotated(scene: &'a Scene, settings: &Settings, heading: Angle) -> Result<Self, Error> {
        validate_and_run(settings, || Self::build(scene, settings, Some(Heading::new(heading))))
    }

    /// Returns `settings` as the report of their run would have them.
    pub(crate) fn resolve_defaults(&self, settings: &Settings) -> Result<Settings, Error> {
        Ok(resolve_parameters(&self.analyzed, &self.bvh, settings)?.settings)
    }

    /// Writes a PNG of the scene from above, in the frame over which the setting `sky_map` is stretched.
    pub fn write_sky_map_template(&self, path: &Path) -> Result<(), Error> {
        if self.analyzed.metrics.atlas.is_some() {
            return Err(Error::IncompatibleWithRadialUp("sky-map"));
        }
        let create_error = |cause: String| Error::SkyMap { path: path.to_owned(), cause };
        if io::get_extension(path) != "png" {
            return Err(create_error("a template is written as .png".to_owned()));
        }
        let image = render_template(self.scene(), &self.bvh);
        let bytes = io::png::encode_png(&image).map_err(|cause| create_error(cause.to_string()))?;
        Ok(io::write_atomically(path, &bytes)?)
    }

    /// Returns the settings that define the scene, with all others unset. Runs can share a prepared scene if these
    /// are equal.
    pub fn extract_scene_settings(settings: &Settings) -> Settings {
        let Settings { unit, up, centre, ground, keep_snow, keep_sky_dome, share_instances, .. } = *settings;
        let Settings { asset_root, only, bare, warm, ignore, focus, camera, paint, .. } = settings.clone();
        let patterns = Settings { only, bare, warm, ignore, focus, camera, paint, ..Settings::default() }
            .with_proxies_of(settings);
        Settings { unit, up, centre, ground, keep_snow, keep_sky_dome, share_instances, asset_root, ..patterns }
    }

    /// The scene without a sky dome or ignored objects.
    pub fn scene(&self) -> &Scene {
        self.analyzed.scene()
    }

    /// Runs the simulation, without meshing the result.
    pub fn settle(&self, settings: &Settings, observer: Observer<'_>) -> Result<Settled<'a>, Error> {
        if let Some((name, values)) = Self::extract_scene_settings(settings).find_difference(&self.scene_settings) {
            let [actual, expected] = values.map(Box::new);
            return Err(Error::PreparationMismatch { name, actual, expected });
        }
        validate_and_run(settings, || self.simulate(settings, Some(&self.cache), &mut start_timer(settings, observer)))
    }

    /// Runs all stages without a cache, so that each intermediate result is freed as early as possible.
    pub(super) fn cover_uncached(
        scene: &'a Scene,
        settings: &Settings,
        observer: Observer<'_>,
    ) -> Result<Cover, Error> {
        validate_and_run(settings, || {
            if !settings.no_textures {
                materials::prefetch_textures(settings.material.unwrap_or_default());
            }
            Self::build_and_simulate(scene, settings, observer)?.mesh(observer)
        })
    }

    /// As [`cover_uncached`](Self::cover_uncached), without meshing.
    pub(super) fn settle_uncached(
        scene: &'a Scene,
        settings: &Settings,
        observer: Observer<'_>,
    ) -> Result<Settled<'a>, Error> {
        validate_and_run(settings, || Self::build_and_simulate(scene, settings, observer))
    }

    fn build_and_simulate(scene: &'a Scene, settings: &Settings, observer: Observer<'_>) -> Result<Settled<'a>, Error> {
        let mut timer = start_timer(settings, observer);
        timer.time_stage(Stage::Prepare, || Self::build(scene, settings, None))?.simulate(settings, None, &mut timer)
    }

    pub(super) fn build(scene: &'a Scene, settings: &Settings, heading: Option<Heading>) -> Result<Self, Error> {
        let scene_settings = Self::extract_scene_settings(settings);
        let mut analyzed = AnalyzedScene::new(scene, &scene_settings)?;
        heading.map(|heading| analyzed.rotate(heading, &scene_settings)).transpose()?;
        analyzed.load_proxies(scene, &scene_settings)?;
        let bvh = analyzed.build_bvh();
        analyzed.build_sheet_support(&bvh);
        analyzed.find_foliage(&bvh);
        Ok(Self { scene_settings, analyzed: Arc::new(analyzed), bvh: Arc::new(bvh), cache: RunCache::default() })
    }

    fn simulate(
        &self,
        settings: &Settings,
        cache: Option<&RunCache>,
        timer: &mut StageTimer<'_>,
    ) -> Result<Settled<'a>, Error> {
        if settings.sites_per_tile.is_some() {
            return Err(Error::IncompatibleSettings(message!(
                setting("sites-per-tile"),
                " cannot be used in a sweep, on a prepared scene, with ",
                setting("show"),
                " or wherever else the whole snowpack is kept in memory",
            )));
        }
        self.simulate_resolved(settings, self.resolve_run(settings)?, cache, timer)
    }

    pub(super) fn resolve_run(&self, settings: &Settings) -> Result<ResolvedRun, Error> {
        let read_weather = |path| WeatherPlan::read(path, settings, &self.analyzed.metrics, self.bvh.bounds());
        let plan = settings.weather.as_deref().map(read_weather).transpose()?;
        let scaled_settings = plan.as_ref().map_or(settings, |plan| &plan.settings);
        check_lengths(scaled_settings, self.analyzed.metrics.get_size(self.scene()))?;
        check_bake_size(self.scene(), settings)?;
        let mut parameters = resolve_parameters(&self.analyzed, &self.bvh, scaled_settings)?;
        check_liquid_overrides(&parameters)?;
        let weather = plan.map(|plan| Arc::new(plan.resolve(&mut parameters, settings)));
        let weights = Arc::new(load_snowfall_weights(&parameters, &self.analyzed, self.bvh.bounds())?);
        Ok(ResolvedRun { parameters, weights, weather })
    }

    /// `resolved` follows from the requested `settings`.
    pub(super) fn simulate_resolved(
        &self,
        settings: &Settings,
        resolved: ResolvedRun,
        cache: Option<&RunCache>,
        timer: &mut StageTimer<'_>,
    ) -> Result<Settled<'a>, Error> {
        let parameters = &resolved.parameters;
        if let Some(memory_limit) = read_memory_limit().filter(|_| parameters.simulation.core.is_none()) {
            let max_sites = parameters.simulation.sampling.max_sites;
            check_memory(&parameters.spacing_field, self.bvh.bounds(), max_sites, memory_limit)?;
        }
        let outcome = run_simulation(&self.analyzed, &self.bvh, &resolved, cache, timer);
        let mut settled = Settled::new(Arc::clone(&self.analyzed), settings, resolved.parameters, outcome, timer);
        settled.report.weather = resolved.weather.map(|weather| weather.1.clone());
        Ok(settled)
    }
}

pub(super) fn start_timer<'a>(settings: &Settings, observer: Observer<'a>) -> StageTimer<'a> {
    StageTimer::start(observer, settings.time_limit.map(Time::seconds))
}

/// Validates `settings`, and runs `task` on the number of threads that they specify.
pub(super) fn validate_and_run<T: Send>(
    settings: &Settings,
    task: impl FnOnce() -> Result<T, Error> + Send,
) -> Result<T, Error> {
    settings.validate()?;
    settings.find_bake_conflict().map_or(Ok(()), |cause| Err(Error::IncompatibleSettings(cause)))?;
    match (settings.up, settings.find_radial_up_conflict()) {
        (Some(Up::Radial), Some(name)) => return Err(Error::IncompatibleWithRadialUp(name)),
        (up, _) if up != Some(Up::Radial) && settings.centre.is_some() => return Err(Error::CentreWithoutRadialUp),
        _ => {}
    }
    run_in_thread_pool(settings.threads, task)
}
