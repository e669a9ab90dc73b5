//! The effect of slides on each cell, tabulated from a few simulations in calm air.
//!
//! Each fitted slide setting is varied alone, and the effects are added. Slides depend on the ratio of the holding
//! depth to the depth, so a cell with more snow than those simulations had is looked up at a smaller holding depth.

use super::parameters::{Parameter, fill_settings};
use crate::experiment::Error;
use crate::settings::Settings;

/// The depth of each cell per unit of snowfall, as a function of the slide settings.
pub(super) struct SlideResponse {
    /// The snowfall of the simulations, in metres.
    depth: f32,
    /// The depth of each cell with every setting at its initial value.
    base_depths: Vec<f32>,
    curves: Vec<ResponseCurve>,
}

/// The depths at the knots of one setting.
struct ResponseCurve {
    parameter_index: usize,
    is_holding_depth: bool,
    /// The logarithm of the setting at each knot, with the depth of each cell.
    knots: Vec<(f32, Vec<f32>)>,
}

impl SlideResponse {
    /// Returns `base` with `depth` and the initial slide settings, but no gradients, wind or thaw.
    pub fn derive_calm_settings(base: &Settings, parameters: &[Parameter], depth: f64) -> Settings {
        let calm = Settings {
            depth: None,
            // With a gradient set, the sampling is that of the fitted runs.
            snowfall_gradient: Some(0.0),
            snowfall_curvature: None,
            snowfall_gradient_east: None,
            snowfall_gradient_north: None,
            wind: None,
            melt: None,
            ..base.clone()
        };
        let slide_parameters = parameters.iter().filter(|parameter| !parameter.knots.is_empty());
        let values = slide_parameters.map(|parameter| (parameter.name, parameter.initial_value));
        fill_settings(&calm, values.chain([("depth", depth)]))
    }

    /// `base_depths` is the result of `simulate_depths` for `calm_settings`, whose snowfall is `depth`.
    pub fn tabulate(
        calm_settings: &Settings,
        depth: f64,
        base_depths: Vec<f32>,
        parameters: &[Parameter],
        simulate_depths: impl Fn(&Settings) -> Result<Vec<f32>, Error>,
    ) -> Result<Self, Error> {
        let mut curves = Vec::new();
        for (parameter_index, parameter) in parameters.iter().enumerate() {
            let simulate_knot = |&value: &f64| {
                let settings = fill_settings(&Settings::default(), [(parameter.name, value)]).or(calm_settings);
                let depths =
                    if value == parameter.initial_value { base_depths.clone() } else { simulate_depths(&settings)? };
                Ok((value.ln() as f32, depths))
            };
            let knots: Vec<_> = parameter.knots.iter().map(simulate_knot).collect::<Result<_, Error>>()?;
            if !knots.is_empty() {
                let is_holding_depth = parameter.name == "holding-depth";
                curves.push(ResponseCurve { parameter_index, is_holding_depth, knots });
            }
        }
        Ok(Self { depth: depth as f32, base_depths, curves })
    }

    /// Returns the depth of `cell` after slides, if `snowfall_depth` falls around it.
    #[inline]
    pub fn compute_depth(&self, coordinates: &[f64], cell: usize, snowfall_depth: f32) -> f32 {
        let (base_depth, depth_ratio) = (self.base_depths[cell], snowfall_depth / self.depth);
        let compute_change = |curve: &ResponseCurve| {
            let shift = if curve.is_holding_depth { depth_ratio.max(f32::MIN_POSITIVE).ln() } else { 0.0 };
            curve.interpolate_depth(coordinates[curve.parameter_index] as f32 - shift, cell) - base_depth
        };
        depth_ratio * (base_depth + self.curves.iter().map(compute_change).sum::<f32>())
    }
}

impl ResponseCurve {
    #[inline]
    fn interpolate_depth(&self, coordinate: f32, cell: usize) -> f32 {
        let interior_knots = &self.knots[1..self.knots.len() - 1];
        let index = interior_knots.iter().filter(|(knot, _)| *knot < coordinate).count();
        let ((start, start_depths), (end, end_depths)) = (&self.knots[index], &self.knots[index + 1]);
        crate::math::lerp(start_depths[cell], end_depths[cell], ((coordinate - start) / (end - start)).clamp(0.0, 1.0))
    }
}
