//! The sun's path over one day, and the direct sunlight that it gives a slope.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3, Vec3Swizzles};

use crate::math::from_xz;

/// The number of sun positions, which divide the daylight evenly.
const POSITION_COUNT: usize = 12;
/// The fraction of the sunlight that a vertical path through a clear atmosphere transmits (Hock 1999).
const TRANSMISSIVITY: f32 = 0.75;
/// The air mass towards the horizon, relative to a vertical path.
const MAX_AIR_MASS: f32 = 38.0;
/// In W/m².
const SOLAR_CONSTANT: f32 = 1361.0;
/// The cosine and sine coefficients of each harmonic of the declination over a year, in radians (Spencer 1971).
const DECLINATION_HARMONICS: [(f32, f32); 4] =
    [(0.006_918, 0.0), (-0.399_912, 0.070_257), (-0.006_758, 0.000_907), (-0.002_697, 0.001_48)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SunPath {
    /// The unit vector towards the sun, and its intensity. Level ground receives a total of 1, except in a polar night.
    positions: [(Vec3, f32); POSITION_COUNT],
    /// The direct sunlight on open, level ground, in W/m², as a mean over day and night.
    pub mean_irradiance: f32,
}

impl SunPath {
    /// `equator_direction` is a unit vector in X and Z. The angles are in radians, and positive towards the nearer pole.
    pub fn new(equator_direction: Vec2, latitude: f32, declination: f32) -> Self {
        let noon = from_xz(equator_direction * latitude.sin(), latitude.cos()) * declination.cos();
        let sunset = from_xz(equator_direction.perp(), 0.0) * declination.cos();
        let centre = from_xz(-equator_direction * latitude.cos(), latitude.sin()) * declination.sin();
        let daylight_angle = 2.0 * (-centre.y / noon.y.max(f32::EPSILON)).clamp(-1.0, 1.0).acos();
        let positions = std::array::from_fn(|index| {
            let hour_angle = daylight_angle * ((index as f32 + 0.5) / POSITION_COUNT as f32 - 0.5);
            let direction = centre + noon * hour_angle.cos() + sunset * hour_angle.sin();
            let air_mass = direction.y.recip().min(MAX_AIR_MASS);
            (direction, if direction.y > 0.0 { TRANSMISSIVITY.powf(air_mass) } else { 0.0 })
        });
        let level_total: f32 = positions.iter().map(|(direction, intensity)| direction.y * intensity).sum();
        Self {
            positions: positions
                .map(|(direction, intensity)| (direction, intensity / level_total.max(f32::MIN_POSITIVE))),
            mean_irradiance: SOLAR_CONSTANT * level_total / POSITION_COUNT as f32 * daylight_angle / TAU,
        }
    }

    /// Returns the sun's angle north of the equator in radians, `day_index` days after the first of January.
    pub fn compute_declination(day_index: u32) -> f32 {
        let compute_term = |(order, (cosine_weight, sine_weight)): (usize, (f32, f32))| {
            Vec2::from_angle(order as f32 * TAU * day_index as f32 / 365.0).dot(Vec2::new(cosine_weight, sine_weight))
        };
        DECLINATION_HARMONICS.into_iter().enumerate().map(compute_term).sum()
    }

    /// Returns a day's sunlight per unit of horizontal area on a slope with `gradient`, relative to open, level ground.
    /// `is_shadowed` is called with each direction from which the sun could shine on the slope.
    #[inline]
    pub fn compute_insolation(&self, gradient: Vec2, is_shadowed: impl Fn(Vec3) -> bool) -> f32 {
        let compute_term = |&(direction, intensity): &(Vec3, f32)| {
            let irradiance = intensity * (direction.y - gradient.dot(direction.xz()));
            if irradiance > 0.0 && !is_shadowed(direction) { irradiance } else { 0.0 }
        };
        self.positions.iter().map(compute_term).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slope_towards_the_noon_sun_gains_by_its_gradient_over_the_tangent_of_the_elevation() {
        let sun = SunPath::new(Vec2::Y, 2_f32.atan(), 0.0);
        // On an equinox, the sun's path is a great circle, so this ratio is the same at every hour.
        for (gradient, expected) in [(0.0, 1.0), (-0.25, 1.5), (0.25, 0.5), (0.6, 0.0)] {
            let actual = sun.compute_insolation(Vec2::Y * gradient, |_| false);
            assert!((actual - expected).abs() < 1e-5, "{actual} at a gradient of {gradient}");
        }
        assert!((sun.compute_insolation(Vec2::ZERO, |direction| direction.x > 0.0) - 0.5).abs() < 1e-5);
    }

    #[test]
    fn solstices_have_the_obliquity_and_a_polar_night_has_no_sun() {
        let [june, december] = [171, 354].map(SunPath::compute_declination);
        assert!((june.to_degrees() - 23.44).abs() < 0.05 && (december.to_degrees() + 23.44).abs() < 0.05);
        let winter = SunPath::new(Vec2::Y, 45_f32.to_radians(), december);
        let max_elevation = winter.positions.iter().map(|(direction, _)| direction.y.asin()).fold(0.0, f32::max);
        // No position is exactly at noon.
        assert!((max_elevation.to_degrees() - (45.0 - 23.44)).abs() < 0.3, "{max_elevation}");
        let polar_night = SunPath::new(Vec2::Y, 75_f32.to_radians(), december);
        assert_eq!((polar_night.mean_irradiance, polar_night.compute_insolation(-Vec2::Y, |_| false)), (0.0, 0.0));
    }
}
