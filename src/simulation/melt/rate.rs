//! The depth that a thaw takes at a point, after Hock's (1999) temperature index model with direct radiation.
//!
//! The vertical loss is M · T(y) / T₀ · (a · sec α + (1 − a) · I), where M is the loss of open, level ground at the
//! reference height, T the air temperature in °C, α the slope and I the insolation relative to that ground.

use glam::{Vec2, Vec3};

use super::sun::SunPath;
use crate::math::compute_secant;

/// The part a of the loss that needs no direct sun, if M is given. Hock's factors give 0.4 at a daily mean of 280 W/m².
const AIR_FRACTION: f32 = 0.4;
/// Hock's melt factor, in kg/m² per K and day, and her radiation factor, in kg/m² per K, day and W/m².
const MELT_FACTOR: f32 = 2.7;
const RADIATION_FACTOR: f32 = 24.0 * 0.0006;
/// The fall of the air temperature with height in the standard atmosphere, in K/m.
pub const LAPSE_RATE: f32 = 0.0065;
/// Steeper supports (71°) hold only snow that rests on their neighbours, whose surface is flatter.
const MAX_GRADIENT: f32 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Thaw {
    /// The loss M, in metres.
    pub depth: f32,
    /// The positive air temperature T₀ at `reference_height`, in °C.
    pub temperature: f32,
    pub reference_height: f32,
    pub sun: SunPath,
    /// The fraction a.
    air_fraction: f32,
}

impl Thaw {
    pub fn new(depth: f32, temperature: f32, reference_height: f32, sun: SunPath) -> Self {
        let air_fraction = if sun.mean_irradiance > 0.0 { AIR_FRACTION } else { 1.0 };
        Self { depth, temperature, reference_height, sun, air_fraction }
    }

    /// Returns the mass that open, level ground loses under `sun` per K and day, in kg/m², and a thaw whose loss there
    /// is 1 at every height.
    pub fn from_degree_day(sun: SunPath) -> (f32, Self) {
        let mass = MELT_FACTOR + RADIATION_FACTOR * sun.mean_irradiance;
        (
            mass,
            Self {
                depth: 1.0,
                temperature: f32::INFINITY,
                reference_height: 0.0,
                sun,
                air_fraction: MELT_FACTOR / mass,
            },
        )
    }

    pub fn with_depth(self, depth: f32) -> Self {
        Self { depth, ..self }
    }

    /// Returns the depth that a support at `height` with `gradient` loses, if it has that much.
    #[inline]
    pub fn compute_loss(&self, height: f32, gradient: Vec2, is_shadowed: impl Fn(Vec3) -> bool) -> f32 {
        let relative_temperature = 1.0 - LAPSE_RATE * (height - self.reference_height) / self.temperature;
        if relative_temperature <= 0.0 {
            return 0.0;
        }
        let gradient = gradient.clamp_length_max(MAX_GRADIENT);
        let energy = self.air_fraction * compute_secant(gradient.length())
            + (1.0 - self.air_fraction) * self.sun.compute_insolation(gradient, is_shadowed);
        self.depth * relative_temperature * energy
    }
}
