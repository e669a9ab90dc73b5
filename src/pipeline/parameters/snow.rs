//! Resolves the physical parameters of the snow. The constants are tuned by eye.

use glam::Vec3;

use super::defaults::{resolve_angle, resolve_length};
use crate::analysis::SceneMetrics;
use crate::settings::{Angle, Defaults, Settings, SlideModel};
use crate::simulation::wind::WindParameters;
use crate::simulation::{GRANULAR_REPOSE_DEGREES, RunoutParameters, SnowParameters};

const DEFAULT_SEED: u64 = 1;
/// Below this angle of repose, in degrees, the material is a liquid and has no cohesion, relief or dusting.
const MAX_LIQUID_DEGREES: f32 = 0.5;
/// The default spread is at most this fraction of the angle of repose, so that level ground stays stable.
pub(super) const MAX_SPREAD_FRACTION: f64 = 0.25;
/// The default relief stops growing at this multiple of the scene's default depth.
const MAX_RELIEF_DEPTH_RATIO: f32 = 2.0;

/// The thickness below which snow is a dusting, as a fraction of the scene's default depth.
const DUSTING_THRESHOLD_FRACTION: f32 = 0.04;
/// The lower and upper bound on that thickness, in metres: a few flake diameters.
const DUSTING_THRESHOLD_RANGE: [f32; 2] = [0.004, 0.008];
/// On very small and very large scenes, these fractions of the default depth replace those bounds.
const DUSTING_THRESHOLD_FRACTION_RANGE: [f32; 2] = [0.12, 0.02];
/// A snowfall below this fraction of the threshold is all dusting.
const MAX_DUSTING_DEPTH_RATIO: f32 = 0.9;
/// A deeper snowfall lowers the threshold to this fraction of its depth, but by no more than half.
const MAX_THRESHOLD_PER_DEPTH: f32 = 0.1;
/// The minimum solid thickness of a material without dusting, as a fraction of the depth.
const MIN_GRANULAR_THICKNESS_FRACTION: f32 = 0.01;

/// On a terrain, the default angle keeps this fraction of its excess over the granular angle.
const TERRAIN_REPOSE_FRACTION: f64 = 0.25;
/// With the holding model, half of a snowfall stays on a slope of this many degrees, so that cliffs show rock.
const MAX_HOLDING_DEGREES: f64 = 50.0;
/// The scale of the holding depth, in metres. SnowSlide's 145 m moves too much snow on cells of 50 to 100 m.
const DEFAULT_HOLDING_DEPTH: f32 = 1200.0;
const DEFAULT_RUNOUT_LENGTH: f32 = 150.0;

/// Returns the default angle of the repose model on a terrain, in degrees. A mountainside sheds snow at a lower angle than a roof.
pub(super) fn compute_terrain_repose_degrees(material: &Defaults) -> f64 {
    let excess_degrees = (TERRAIN_REPOSE_FRACTION * (material.repose - GRANULAR_REPOSE_DEGREES)).round().max(0.0);
    material.repose.min(GRANULAR_REPOSE_DEGREES + excess_degrees)
}

/// Returns the default angle on a terrain with the holding model or with the repose model, in degrees.
pub(super) fn compute_default_terrain_degrees(material: &Defaults, is_holding_model: bool) -> f64 {
    if is_holding_model { material.repose.min(MAX_HOLDING_DEGREES) } else { compute_terrain_repose_degrees(material) }
}

/// Resolves the settings of slides on a terrain. Returns `None` for the repose model.
fn resolve_slide_model(settings: &mut Settings, material: &Defaults) -> Option<RunoutParameters> {
    let has_angle = settings.aor.is_some() || settings.terrain_aor.is_some();
    let has_runout = settings.holding_depth.is_some() || settings.runout.is_some() || material.has_runout && !has_angle;
    let model = *settings.slide_model.get_or_insert(if has_runout { SlideModel::Holding } else { SlideModel::Repose });
    let default_degrees = compute_default_terrain_degrees(material, model == SlideModel::Holding);
    let default_angle = settings.aor.unwrap_or(Angle::from_degrees(default_degrees));
    settings.terrain_aor.get_or_insert(default_angle);
    (model == SlideModel::Holding).then(|| RunoutParameters {
        holding_depth: resolve_length(&mut settings.holding_depth, DEFAULT_HOLDING_DEPTH),
        length: resolve_length(&mut settings.runout, DEFAULT_RUNOUT_LENGTH),
    })
}

/// Also returns whether snow below the minimum solid thickness counts as dusting.
pub(super) fn resolve_snow(
    settings: &mut Settings,
    material: &Defaults,
    metrics: &SceneMetrics,
    wind: Option<&WindParameters>,
) -> (SnowParameters, bool) {
    let default_depth = metrics.default_depth;
    let terrain = metrics.surfaces.find_main_terrain();
    let runout = terrain.and_then(|_| resolve_slide_model(settings, material));
    let default_pinning = if settings.aor.is_some() { 0.0 } else { 1.0 };
    let pinning = *settings.pinning.get_or_insert(default_pinning) as f32;
    let depth = resolve_length(&mut settings.depth, default_depth);
    let repose_angle = resolve_angle(&mut settings.aor, material.repose);
    let is_liquid = repose_angle < MAX_LIQUID_DEGREES.to_radians();
    let is_thin_snow_dusting = material.has_dusting && !is_liquid;
    let (cohesion, relief_per_depth) =
        if is_liquid { (0.0, 0.0) } else { (material.cohesion, material.relief_per_depth) };
    let spread_degrees = material.spread.min(MAX_SPREAD_FRACTION * f64::from(repose_angle.to_degrees()));
    let relief = relief_per_depth as f32
        * depth.min(MAX_RELIEF_DEPTH_RATIO * default_depth)
        * wind.map_or(1.0, |wind| wind.relief_fraction());
    let snow = SnowParameters {
        depth,
        repose_angle,
        terrain_repose_angle: settings.terrain_aor.map_or(repose_angle, |angle| angle.radians() as f32),
        terrain_centre: terrain.map_or(Vec3::ZERO, |terrain| terrain.bounds.centre().into()),
        runout,
        pinning,
        repose_spread: resolve_angle(&mut settings.aor_spread, spread_degrees),
        cohesion: *settings.cohesion.get_or_insert(cohesion) as f32,
        flutter: resolve_length(&mut settings.flutter, material.flutter as f32),
        relief: resolve_length(&mut settings.relief, relief),
        max_joined_step: f32::INFINITY,
        min_solid_thickness: if is_thin_snow_dusting {
            compute_dusting_threshold(depth, default_depth)
        } else {
            MIN_GRANULAR_THICKNESS_FRACTION * depth.min(default_depth)
        },
        seed: *settings.seed.get_or_insert(DEFAULT_SEED),
    };
    (snow, is_thin_snow_dusting)
}

/// Keeps the threshold away from `depth`, so that open ground is either all dusting or all solid.
fn compute_dusting_threshold(depth: f32, default_depth: f32) -> f32 {
    let [min_threshold, max_threshold] = DUSTING_THRESHOLD_RANGE;
    let [small_scene_bound, large_scene_bound] =
        DUSTING_THRESHOLD_FRACTION_RANGE.map(|fraction| fraction * default_depth);
    let threshold = (DUSTING_THRESHOLD_FRACTION * default_depth)
        .clamp(min_threshold.min(small_scene_bound), max_threshold.max(large_scene_bound));
    if depth < MAX_DUSTING_DEPTH_RATIO * threshold {
        threshold
    } else {
        threshold.min((MAX_THRESHOLD_PER_DEPTH * depth).max(0.5 * threshold))
    }
}
