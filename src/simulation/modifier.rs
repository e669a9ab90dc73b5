//! The local modification of the snow's parameters on some supports.
//!
//! It is an affine map of each parameter, so modifications can be blended linearly, and apply to the parameters of any
//! weather period.

use std::f32::consts::FRAC_PI_2;

use nalgebra::{SMatrix, SVector};

use super::parameters::SnowParameters;

/// The depth that sets length scales is at least this fraction of the scene's, even where nothing falls.
const MIN_DEPTH_SCALE: f32 = 0.1;
/// A smaller factor on the snowfall is the rounding error of blending zeros.
const MAX_ROUNDING_ERROR: f32 = 1e-5;
/// The minimum local angle of repose in radians (0.6°). Only a whole scene can be a liquid.
const MIN_REPOSE_ANGLE: f32 = 0.01;

/// A parameter of [`SnowParameters`] that can vary between supports.
#[derive(Clone, Copy)]
pub enum LocalParameter {
    Depth,
    Relief,
    ReposeAngle,
    TerrainReposeAngle,
    ReposeSpread,
    Pinning,
    Cohesion,
}

const PARAMETER_COUNT: usize = 7;

/// A row for each [`LocalParameter`], with its scale and its offset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SnowModifier(pub(super) SMatrix<f32, PARAMETER_COUNT, 2>);

impl Default for SnowModifier {
    /// Returns the modifier that changes nothing.
    fn default() -> Self {
        Self(SMatrix::from_columns(&[SVector::repeat(1.0), SVector::zeros()]))
    }
}

impl SnowModifier {
    /// Multiplies `parameter` by `factor`.
    pub fn scale_parameter(&mut self, parameter: LocalParameter, factor: f32) {
        self.0.row_mut(parameter as usize).scale_mut(factor);
    }

    /// Replaces `parameter` by `value`.
    pub fn set_parameter(&mut self, parameter: LocalParameter, value: f32) {
        (self.0[(parameter as usize, 0)], self.0[(parameter as usize, 1)]) = (0.0, value);
    }

    /// The factor on the snowfall.
    pub fn get_depth_scale(&self) -> f32 {
        let scale = self.0[(LocalParameter::Depth as usize, 0)];
        if scale > MAX_ROUNDING_ERROR { scale } else { 0.0 }
    }

    /// Returns the local parameters where those of the scene are `snow`.
    pub fn apply(&self, snow: &SnowParameters) -> SnowParameters {
        // Blending can overshoot slightly.
        let map_value = |parameter: LocalParameter, value: f32| {
            (self.0[(parameter as usize, 0)] * value + self.0[(parameter as usize, 1)]).max(0.0)
        };
        let map_angle = |parameter, angle| {
            if snow.is_liquid() { angle } else { map_value(parameter, angle).clamp(MIN_REPOSE_ANGLE, FRAC_PI_2) }
        };
        SnowParameters {
            depth: snow.depth * self.get_depth_scale().max(MIN_DEPTH_SCALE),
            relief: map_value(LocalParameter::Relief, snow.relief),
            repose_angle: map_angle(LocalParameter::ReposeAngle, snow.repose_angle),
            terrain_repose_angle: map_angle(LocalParameter::TerrainReposeAngle, snow.terrain_repose_angle),
            repose_spread: map_value(LocalParameter::ReposeSpread, snow.repose_spread),
            pinning: map_value(LocalParameter::Pinning, snow.pinning).min(1.0),
            cohesion: map_value(LocalParameter::Cohesion, snow.cohesion),
            ..*snow
        }
    }
}

/// Returns `snow` with the maximum depth, relief, pinning and cohesion that any of `modifiers` gives it.
pub fn compute_upper_bounds(snow: &SnowParameters, modifiers: &[SnowModifier]) -> SnowParameters {
    modifiers.iter().map(|modifier| modifier.apply(snow)).fold(*snow, |bounds, local| SnowParameters {
        depth: bounds.depth.max(local.depth),
        relief: bounds.relief.max(local.relief),
        pinning: bounds.pinning.max(local.pinning),
        cohesion: bounds.cohesion.max(local.cohesion),
        ..bounds
    })
}
