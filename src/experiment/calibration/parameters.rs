//! The settings that a calibration fits, with their initial values and bounds.

use std::f64::consts::PI;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::settings::Settings;

/// How a setting's value maps to the coordinate that the optimiser varies.
#[derive(Clone, Copy, PartialEq)]
enum Transform {
    /// The coordinate is the value in units of this typical change.
    Linear(f64),
    /// The coordinate is the value's natural logarithm.
    Logarithmic,
    /// The coordinate is a bearing in radians, and the value is in degrees from 0 to 360.
    Bearing,
    /// As `Bearing`, but the bounds are relative to north or south, whichever is nearer.
    NoonBearing,
}

/// A fitted setting. Values are in the setting's own unit.
#[derive(Clone)]
pub(super) struct Parameter {
    /// The setting's config key.
    pub name: &'static str,
    pub initial_value: f64,
    bounds: [f64; 2],
    transform: Transform,
    /// The values, in ascending order, at which the response of a slide setting is simulated. Empty for any other.
    pub knots: Vec<f64>,
}

/// The settings that have no effect unless the wind can move snow.
pub(super) const WIND_SETTINGS: [&str; 5] =
    ["wind", "wind-from", "shelter-distance", "curvature-length", "curvature-weight"];
/// The settings of the holding model of slides.
pub(super) const SLIDE_SETTINGS: [&str; 3] = ["holding-depth", "runout", "terrain-aor"];

/// Returns all settings that can be fitted, for snow of `mean_depth` metres.
pub(super) fn list_parameters(mean_depth: f64) -> Vec<Parameter> {
    use Transform::{Bearing, Linear, Logarithmic, NoonBearing};
    let create_parameter = |name, initial_value, bounds, transform| Parameter {
        name,
        initial_value,
        bounds,
        transform,
        knots: Vec::new(),
    };
    let create_slide_parameter = |name, knots: Vec<f64>| Parameter {
        knots: knots.clone(),
        ..create_parameter(name, knots[1], [knots[0], knots[knots.len() - 1]], Logarithmic)
    };
    // These ratios of the holding depth to the depth make slides start at slopes from 33° to 64°.
    let holding_depths = [100.0, 400.0, 1600.0, 8000.0].map(|ratio| ratio * mean_depth.min(10.0));
    vec![
        create_parameter("depth", mean_depth, [0.1 * mean_depth, 10.0 * mean_depth], Logarithmic),
        create_parameter("snowfall-gradient", 0.0, [-10.0, 10.0], Linear(1.0)),
        create_parameter("snowfall-curvature", 0.0, [-50.0, 50.0], Linear(3.0)),
        create_parameter("snowfall-gradient-east", 0.0, [-2.0, 2.0], Linear(0.2)),
        create_parameter("snowfall-gradient-north", 0.0, [-2.0, 2.0], Linear(0.2)),
        create_parameter("wind", 8.0, [3.0, 40.0], Logarithmic),
        create_parameter("wind-from", 270.0, [-720.0, 1080.0], Bearing),
        create_parameter("shelter-distance", 150.0, [20.0, 1000.0], Logarithmic),
        create_parameter("curvature-length", 300.0, [20.0, 2000.0], Logarithmic),
        create_parameter("curvature-weight", 0.5, [0.0, 1.0], Linear(0.5)),
        create_parameter("melt", 0.1 * mean_depth, [0.0, 5.0 * mean_depth], Linear(0.5 * mean_depth)),
        create_parameter("sun-from", 180.0, [-30.0, 30.0], NoonBearing),
        create_slide_parameter("holding-depth", holding_depths.into()),
        create_slide_parameter("runout", vec![40.0, 150.0, 600.0]),
        create_slide_parameter("terrain-aor", vec![42.0, 52.0, 70.0]),
    ]
}

impl Parameter {
    pub fn is_bearing(&self) -> bool {
        matches!(self.transform, Transform::Bearing | Transform::NoonBearing)
    }

    /// Converts `value` to the optimiser's coordinate, in which 1 is a large but plausible change.
    pub fn encode_value(&self, value: f64) -> f64 {
        match self.transform {
            Transform::Linear(unit) => value / unit,
            Transform::Logarithmic => value.ln(),
            Transform::Bearing | Transform::NoonBearing => value.to_radians(),
        }
    }

    pub fn decode_value(&self, coordinate: f64) -> f64 {
        match self.transform {
            Transform::Linear(unit) => coordinate * unit,
            Transform::Logarithmic => coordinate.exp(),
            Transform::Bearing | Transform::NoonBearing => coordinate.to_degrees().rem_euclid(360.0),
        }
    }

    /// Returns the bounds of a search that starts at `coordinate`.
    pub fn encode_bounds(&self, coordinate: f64) -> [f64; 2] {
        let offset = if self.transform == Transform::NoonBearing { PI * (coordinate / PI).round() } else { 0.0 };
        self.bounds.map(|bound| offset + self.encode_value(bound))
    }
}

/// Returns `base` with each of `values`, which are pairs of a config key and a number, filled in where it is unset.
pub(super) fn fill_settings<'a>(base: &Settings, values: impl IntoIterator<Item = (&'a str, f64)>) -> Settings {
    let values: Map<String, Value> = values.into_iter().map(|(name, value)| (name.to_owned(), json!(value))).collect();
    base.or(&Settings::deserialize(Value::Object(values)).expect("each parameter names a numeric setting"))
}

/// Returns `base` with `parameters` at `coordinates`. Values are rounded to `digit_count` significant digits.
pub(super) fn decode_settings(
    base: &Settings,
    parameters: &[Parameter],
    coordinates: &[f64],
    digit_count: usize,
) -> Settings {
    let values = parameters.iter().zip(coordinates).map(|(parameter, &coordinate)| {
        (parameter.name, round_to_digits(parameter.decode_value(coordinate), digit_count))
    });
    fill_settings(base, values)
}

pub(super) fn round_to_digits(value: f64, digit_count: usize) -> f64 {
    format!("{value:.*e}", digit_count - 1).parse().unwrap_or(value)
}
