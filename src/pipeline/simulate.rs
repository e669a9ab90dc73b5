//! Supplies the simulation with the inputs that involve files or meshes, and runs it.

use std::path::Path;
use std::sync::Arc;

use glam::{DVec2, Vec3};

use super::analyzed_scene::AnalyzedScene;
use super::deformation::deform_snow;
use super::error::Error;
use super::parameters::ResolvedParameters;
use super::partition::MeshPartition;
use super::snowfall_map::load_snowfall_map;
use super::thin_snow::ThinSnow;
use super::warnings::Warning;
use super::weather_summary::WeatherSummary;
use crate::bvh::Bvh;
use crate::io;
use crate::math::Bounds;
use crate::meshing::{MeshingParameters, SheetSupport, SnowSurface};
use crate::runtime::{Stage, StageTimer};
use crate::scene::Material;
use crate::settings::Split;
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::deposition::SnowfallWeights;
use crate::simulation::support_settings::SupportSettings;
use crate::simulation::weather::Weather;
use crate::simulation::{RunCache, Simulation, SimulationResult, SimulationScene, WeightImage};

/// Snow that only occludes flakes is simplified with this multiple of the output tolerance.
const OCCLUDER_TOLERANCE_FACTOR: f32 = 3.0;

pub(super) struct SimulationOutcome {
    pub result: SimulationResult,
    /// `None` for a material without dusting, unless it is baked.
    pub thin_snow: Option<ThinSnow>,
    /// The volume of the thin snow on walls, which the sites do not hold, in m³.
    pub wall_volume: f64,
    pub proxy_warnings: Vec<Warning>,
}

/// The parameters of a run, with the content of the files that its settings name.
#[derive(Clone)]
pub(super) struct ResolvedRun {
    pub parameters: ResolvedParameters,
    pub weights: Arc<SnowfallWeights>,
    pub weather: Option<Arc<(Weather, WeatherSummary)>>,
}

/// Sets up the simulation of `resolved`, and passes it to `task`.
pub(super) fn with_simulation<T>(
    analyzed: &AnalyzedScene<'_>,
    bvh: &Bvh,
    ResolvedRun { parameters, weights, weather }: &ResolvedRun,
    cache: Option<&RunCache>,
    timer: &mut StageTimer<'_>,
    task: impl FnOnce(&Simulation<'_>, &mut StageTimer<'_>) -> T,
) -> T {
    let is_split_by_object = parameters.settings.split == Some(Split::Object);
    let partition = MeshPartition::from_parameters(analyzed, parameters);
    let scene = SimulationScene {
        bvh,
        foliage: analyzed.foliage.as_ref(),
        bare_triangles: &analyzed.selection.collect_bare_triangles(bvh),
        warm_triangles: &analyzed.selection.warm_triangles,
        get_partition_id: &|triangle| {
            Some(partition.get_partition_id(triangle)).filter(|&id| MeshPartition::is_visible(id))
        },
        is_split_by_object,
        spacing_field: &parameters.spacing_field,
        get_terrain_weight: &|triangle| {
            analyzed.metrics.surfaces.find_sheet(triangle).map_or(0.0, |sheet| sheet.terrain_weight)
        },
        is_smooth_triangle: &|triangle| {
            let scene = &analyzed.selection.scene;
            let part = scene.parts.get(scene.find_part_index(triangle as usize));
            part.and_then(|part| scene.get_material(part)).is_some_and(Material::is_smooth)
        },
        triangulate_snow: &|shaped| triangulate_occluder(shaped, parameters, analyzed.sheet_support.as_ref()),
    };
    let weather = weather.as_deref().map(|(weather, _)| weather);
    task(&Simulation::new(scene, &parameters.simulation, weather, Arc::clone(weights), cache, timer), timer)
}

pub(super) fn run_simulation(
    analyzed: &AnalyzedScene<'_>,
    bvh: &Arc<Bvh>,
    resolved: &ResolvedRun,
    cache: Option<&RunCache>,
    timer: &mut StageTimer<'_>,
) -> SimulationOutcome {
    let mut result = with_simulation(analyzed, bvh, resolved, cache, timer, |simulation, timer| simulation.run(timer));
    let (parameters, weights) = (&resolved.parameters, Arc::clone(&resolved.weights));
    let (is_thin_snow_dusting, partition) =
        (&parameters.is_thin_snow_dusting, MeshPartition::from_parameters(analyzed, parameters));

    let thin_snow = (*is_thin_snow_dusting || parameters.settings.bake.is_some())
        .then(|| ThinSnow::new(analyzed, Arc::clone(bvh), &partition, weights, result.wind_field.clone()));
    let wall_volume = thin_snow.as_ref().filter(|_| *is_thin_snow_dusting).map_or(0.0, |thin_snow| {
        timer.time_stage(Stage::Shape, || thin_snow.deposit_on_walls(analyzed, parameters, &mut result.shaped))
    });
    let proxy_warnings =
        timer.time_stage(Stage::Shape, || deform_snow(&analyzed.proxies, &mut result.shaped, parameters, bvh));
    if let Some(peak) = &mut result.peak {
        timer.time_stage(Stage::Shape, || deform_snow(&analyzed.proxies, peak, parameters, bvh));
    }
    SimulationOutcome { result, thin_snow, wall_volume, proxy_warnings }
}

pub(super) fn load_snowfall_weights(
    parameters: &ResolvedParameters,
    analyzed: &AnalyzedScene<'_>,
    bounds: Bounds,
) -> Result<SnowfallWeights, Error> {
    let ResolvedParameters { settings, simulation, .. } = parameters;
    let map_bounds = analyzed.unrotated_bounds.unwrap_or(bounds);
    let sky_map = settings.sky_map.as_deref().map(|path| load_sky_map(path, map_bounds)).transpose()?;
    let snowfall_map =
        settings.snowfall_map.as_deref().map(|path| load_snowfall_map(path, analyzed, map_bounds)).transpose()?;
    let metrics = &analyzed.metrics;
    let origin_height = metrics.atlas.map_or(metrics.transform.origin.y, |atlas| atlas.radius);
    let snow_line_height = settings.snow_line.map(|height| (height.metres() - origin_height) as f32);
    // The band of a snow line follows the scene's height, which a forgotten object far above or below must not change.
    let height_bounds =
        metrics.surfaces.sheets.iter().map(|sheet| sheet.bounds).fold(metrics.subject_bounds, Bounds::union);
    let bounds = Bounds { min: bounds.min.with_y(height_bounds.min.y), max: bounds.max.with_y(height_bounds.max.y) };
    let has_gradients = [
        settings.snowfall_gradient,
        settings.snowfall_curvature,
        settings.snowfall_gradient_east,
        settings.snowfall_gradient_north,
    ]
    .iter()
    .any(Option::is_some);
    let support_settings = SupportSettings::new(
        &analyzed.selection.scene,
        parameters.overrides.set_indices.clone(),
        parameters.modifiers.clone(),
        analyzed.paint.clone(),
        simulation.snow.depth,
    );
    Ok(SnowfallWeights::new(
        sky_map,
        snowfall_map,
        snow_line_height,
        has_gradients,
        &simulation.sampling,
        bounds,
        simulation.snow.seed,
    )
    .with_support_settings(support_settings)
    .with_map_rotation(analyzed.heading.invert().rotate_xz(DVec2::X).as_vec2()))
}

fn load_sky_map(path: &Path, bounds: Bounds) -> Result<WeightImage, Error> {
    let create_error = |cause: String| Error::SkyMap { path: path.to_owned(), cause };
    let image = io::read_weight_image(path).map_err(|cause| create_error(cause.to_string()))?;
    WeightImage::new(&image, bounds).ok_or_else(|| {
        create_error("it is all black or transparent, and snow falls only where it is bright".to_owned())
    })
}

fn triangulate_occluder(
    shaped: &ShapedSnowpack,
    parameters: &ResolvedParameters,
    support: Option<&SheetSupport>,
) -> Vec<[Vec3; 3]> {
    let tolerance = OCCLUDER_TOLERANCE_FACTOR * parameters.meshing.tolerance;
    let meshing = MeshingParameters { tolerance, ..parameters.meshing };
    let meshes = SnowSurface::new(shaped, &parameters.simulation.snow, &meshing, support, None, None, |_| 0)
        .build_solid_meshes(1.0);
    let triangles = meshes
        .iter()
        .flat_map(|mesh| mesh.triangles.iter().map(|corners| corners.map(|vertex| mesh.positions[vertex as usize])));
    triangles.collect()
}
