//! Detects likely mistakes in the settings.

use super::warnings::Warning;
use crate::analysis::{
    Facet, SceneMetrics, infer_up_axis, is_earth_centred, is_in_degrees, is_oversized, sample_facets,
};
use crate::scene::{Scene, Up};
use crate::settings::{Length, PaintTarget, Settings};

/// A subject taller than this many scene units was more likely modelled in millimetres. Tuned by eye.
const MAX_HEIGHT_IN_CENTIMETRES: f32 = 2500.0;
/// Depths below this, in metres, are plausible on any scene.
const MIN_EXCESSIVE_DEPTH: f64 = 2.0;
/// A depth above this multiple of the default was more likely meant as centimetres. Tuned by eye.
const MAX_DEPTH_RATIO: f64 = 20.0;

/// Finds likely mistakes in the requested `settings`, with which `metrics` were measured from `scene`.
pub(super) fn collect_hints(scene: &Scene, metrics: &SceneMetrics, settings: &Settings) -> Vec<Warning> {
    let mut hints = if scene.is_frame_known { Vec::new() } else { collect_frame_hints(scene, metrics, settings) };
    hints.extend(settings.depth.and_then(|depth| detect_excessive_depth(metrics, depth)));
    let has_wind_options = settings.wind_from.is_some() || settings.wind_model.is_some();
    hints.extend(
        (settings.wind.is_none() && settings.weather.is_none() && has_wind_options)
            .then_some(Warning::MissingWindSpeed),
    );
    let has_melt_paint = settings.paint.iter().any(|paint| paint.target == PaintTarget::Melt);
    hints.extend(
        (settings.melt.is_none() && settings.weather.is_none() && has_melt_paint).then_some(Warning::MissingMelt),
    );
    let has_later_snow = settings.later_snow.is_some_and(|depth| depth.metres() > 0.0);
    hints.extend((has_later_snow && settings.iter_proxy_patterns().next().is_none()).then_some(Warning::MissingProxy));
    hints
}

/// A unit or an up axis that was given explicitly is trusted, unless no value of it can fit the coordinates.
fn collect_frame_hints(scene: &Scene, metrics: &SceneMetrics, settings: &Settings) -> Vec<Warning> {
    let (bounds, unit) = (metrics.file_bounds, settings.frame().unit);
    if is_in_degrees(bounds) {
        return vec![Warning::GeographicCoordinates];
    }
    let facets = sample_facets(scene);
    if is_earth_centred(&facets, bounds, unit) {
        return Vec::from_iter(settings.centre.is_none().then_some(Warning::EarthCentredCoordinates));
    }
    let is_gltf = scene.objects.iter().any(|object| object.node.is_some());
    let suggested_up = settings.up.is_none().then(|| infer_up_axis(&facets, bounds, unit, is_gltf)).flatten();
    let unit_hint = settings.unit.is_none().then(|| detect_unit_mismatch(scene, &facets, metrics, suggested_up));
    let up_hint = suggested_up.map(|suggested_up| Warning::UpAxisMismatch { suggested_up });
    [unit_hint.flatten(), up_hint].into_iter().flatten().collect()
}

/// The height is measured along `suggested_up` if there is one, since the width of a map would otherwise count as it.
fn detect_unit_mismatch(
    scene: &Scene,
    facets: &[Facet],
    metrics: &SceneMetrics,
    suggested_up: Option<Up>,
) -> Option<Warning> {
    let upright_metrics = match suggested_up {
        Some(up) => &SceneMetrics::measure(scene, &Settings { up: Some(up), ..Settings::default() }).ok()?.0,
        None => metrics,
    };
    let height = upright_metrics.subject_bounds.size().y;
    is_oversized(facets, upright_metrics).then(|| Warning::UnitMismatch {
        height: Length::from_metres(height.into()),
        suggested_unit: if height > MAX_HEIGHT_IN_CENTIMETRES { "mm" } else { "cm" }.to_owned(),
    })
}

fn detect_excessive_depth(metrics: &SceneMetrics, depth: Length) -> Option<Warning> {
    let is_excessive =
        depth.metres() >= MIN_EXCESSIVE_DEPTH && depth.metres() > MAX_DEPTH_RATIO * f64::from(metrics.default_depth);
    let height = Length::from_metres(metrics.subject_bounds.size().y.into());
    is_excessive.then_some(Warning::ExcessiveDepth { depth, height })
}
