//! Resolves the snowfall gradients, the drifting on a terrain and the thaw.

use std::f64::consts::FRAC_PI_2;

use chrono::{Datelike, NaiveDate};
use glam::{Vec2, Vec3};

use super::defaults::resolve_length;
use crate::analysis::SceneMetrics;
use crate::settings::{Angle, Length, Settings, WindModel};
use crate::simulation::Climate;
use crate::simulation::deposition::SnowfallGradients;
use crate::simulation::melt::{SunPath, Thaw};
use crate::simulation::wind::TerrainDrift;

/// A west wind.
pub(super) const DEFAULT_WIND_BEARING: Angle = Angle::from_degrees(270.0);
const DEFAULT_LATITUDE: Angle = Angle::from_degrees(45.0);
/// The noon sun in late winter, at a latitude of about 45°.
const DEFAULT_SUN_ELEVATION: Angle = Angle::from_degrees(35.0);
/// In °C. Nothing melts from 770 m further up.
const DEFAULT_MELT_TEMPERATURE: f64 = 5.0;
/// The search distance that predicted depth best in Winstral et al. (2002), in metres.
const DEFAULT_SHELTER_DISTANCE: f32 = 100.0;
/// About half the wavelength of the ridges that catch drifting snow, in metres.
const DEFAULT_CURVATURE_LENGTH: f32 = 300.0;
/// Liston and Elder (2006) suggest about equal weights for slope and curvature.
const DEFAULT_CURVATURE_WEIGHT: f64 = 0.5;

/// What the climate's defaults depend on.
#[derive(Clone, Copy)]
pub struct ClimateReference {
    /// The centre of the terrain at its mean elevation, or of the scene if it has no terrain, in local coordinates.
    pub centre: Vec3,
    /// The local height at which a thaw has its nominal depth and temperature.
    pub thaw_height: f32,
    /// The scene's height at the local origin, in metres.
    pub origin_height: f64,
    pub has_terrain: bool,
}

impl ClimateReference {
    pub(super) fn from_metrics(metrics: &SceneMetrics) -> Self {
        let terrain = metrics.surfaces.find_main_terrain();
        let centre = match terrain {
            Some(terrain) => Vec3::from(terrain.bounds.centre()).with_y(terrain.mean_height),
            None => metrics.subject_bounds.centre().into(),
        };
        let thaw_height = if metrics.surfaces.has_only_sheets() { centre.y } else { metrics.subject_bounds.min.y };
        Self { centre, thaw_height, origin_height: metrics.transform.origin.y, has_terrain: terrain.is_some() }
    }
}

/// Returns the unit vector, in X and Z, that points towards `bearing`.
pub(super) fn bearing_to_direction(bearing: Angle) -> Vec2 {
    let (sin, cos) = bearing.radians().sin_cos();
    Vec2::new(sin as f32, -cos as f32)
}

pub fn resolve_climate(settings: &mut Settings, reference: &ClimateReference) -> Climate {
    let thaw = settings.melt.filter(|depth| depth.metres() > 0.0).map(|depth| {
        let temperature = *settings.melt_temperature.get_or_insert(DEFAULT_MELT_TEMPERATURE) as f32;
        let date = settings.date.map(|date| date.0);
        Thaw::new(depth.metres() as f32, temperature, reference.thaw_height, resolve_sun(settings, date))
    });
    let drift = if reference.has_terrain { resolve_drift(settings) } else { None };
    Climate {
        snowfall: resolve_gradients(settings, reference),
        drift,
        thaw,
        retained_fraction: 1.0,
        peak_retained_fraction: 1.0,
    }
}

/// Returns the sun's path on `date`. Without one, or with a given noon elevation, it is that of an equinox.
pub(super) fn resolve_sun(settings: &mut Settings, date: Option<NaiveDate>) -> SunPath {
    if date.is_none() && settings.latitude.is_none() {
        settings.sun_elevation.get_or_insert(DEFAULT_SUN_ELEVATION);
    }
    let is_southern = settings.latitude.is_some_and(|latitude| latitude.degrees() < 0.0);
    let (latitude, declination) = match settings.sun_elevation {
        Some(elevation) => (FRAC_PI_2 - elevation.radians(), 0.0),
        None => (
            settings.latitude.get_or_insert(DEFAULT_LATITUDE).radians().abs(),
            date.map_or(0.0, |date| SunPath::compute_declination(date.ordinal0())),
        ),
    };
    let bearing = *settings.sun_from.get_or_insert(Angle::from_degrees(if is_southern { 0.0 } else { 180.0 }));
    SunPath::new(bearing_to_direction(bearing), latitude as f32, if is_southern { -declination } else { declination })
}

fn resolve_gradients(settings: &mut Settings, reference: &ClimateReference) -> SnowfallGradients {
    let mut centre = reference.centre;
    if settings.snowfall_gradient.is_some() || settings.snowfall_curvature.is_some() {
        let mean_height = ((f64::from(centre.y) + reference.origin_height) * 100.0).round() / 100.0;
        let height = settings.snowfall_height.get_or_insert(Length::from_metres(mean_height));
        centre.y = (height.metres() - reference.origin_height) as f32;
    }
    let [east, up, north, curvature] = [
        settings.snowfall_gradient_east,
        settings.snowfall_gradient,
        settings.snowfall_gradient_north,
        settings.snowfall_curvature,
    ]
    .map(|value| value.unwrap_or(0.0) as f32);
    SnowfallGradients { reference: centre, gradient: Vec3::new(east, up, -north), curvature }
}

pub(super) fn resolve_drift(settings: &mut Settings) -> Option<TerrainDrift> {
    let threshold_speed = settings.material.unwrap_or_default().defaults().drift_threshold?;
    let speed = settings.wind.filter(|&speed| speed > 0.0 && settings.wind_model != Some(WindModel::Uniform))?;
    Some(TerrainDrift {
        relative_speed: speed as f32 / threshold_speed,
        downwind: -bearing_to_direction(*settings.wind_from.get_or_insert(DEFAULT_WIND_BEARING)),
        shelter_distance: resolve_length(&mut settings.shelter_distance, DEFAULT_SHELTER_DISTANCE),
        curvature_length: resolve_length(&mut settings.curvature_length, DEFAULT_CURVATURE_LENGTH),
        curvature_weight: *settings.curvature_weight.get_or_insert(DEFAULT_CURVATURE_WEIGHT) as f32,
    })
}
