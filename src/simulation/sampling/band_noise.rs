//! Noise whose pattern does not move when the requested wavelength changes.
//!
//! The octaves have fixed wavelengths, which are powers of two in metres. A wavelength between two of them only sets
//! their amplitudes, so the lumps of a growing snowpack stay where they are.

use glam::{Vec2, Vec3};

use crate::math::OctavePair;
use crate::simulation::graph::SiteGraph;

/// Noise around one wavelength, with a mean of 0 and a standard deviation of 0.88.
#[derive(Clone, Copy)]
pub struct BandNoise(OctavePair);

impl BandNoise {
    /// `wavelength` is in metres.
    pub fn new(seed: u64, wavelength: f32) -> Self {
        // The exponent and the mantissa are far cheaper than a logarithm, and some callers need a band for each site.
        let level = (wavelength.to_bits() >> (f32::MANTISSA_DIGITS - 1)) as u64;
        let lower_wavelength = f32::from_bits((level as u32) << (f32::MANTISSA_DIGITS - 1));
        let mantissa = wavelength / lower_wavelength;
        // The amplitudes are equal at the geometric mean of the two wavelengths.
        let amplitudes = Vec2::new(2.0 - mantissa, std::f32::consts::SQRT_2 * (mantissa - 1.0)).normalize_or(Vec2::X);
        // One wavelength spans two cells of the noise lattice.
        Self(OctavePair::new([
            (seed ^ level << 32, 2.0 / lower_wavelength, amplitudes.x),
            (seed ^ (level + 1) << 32, 1.0 / lower_wavelength, amplitudes.y),
        ]))
    }

    /// Samples noise that varies mainly in plan, unless up is radial.
    pub fn sample_site(&self, graph: &SiteGraph, site: usize) -> f32 {
        let point = graph.get_world_position(site);
        if graph.radial_frames.is_some() { self.sample(point) } else { self.0.sample_planar(point) }
    }

    /// Samples noise that varies equally along all axes.
    pub fn sample(&self, point: Vec3) -> f32 {
        self.0.sample_triplanar(point)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pattern_stays_in_place_when_the_wavelength_changes() {
        // The first pair lies within one octave, and the second across the boundary between two.
        for wavelengths in [[0.33, 0.34], [0.495, 0.505]] {
            let [shorter, longer] = wavelengths.map(|wavelength| BandNoise::new(1, wavelength));
            for point in (0..1000).map(|index| Vec3::new(0.37, 0.01, 0.11) * index as f32) {
                // The amplitudes turn by under 0.07 radians, and no octave exceeds 3.
                assert!((shorter.sample(point) - longer.sample(point)).abs() < 0.3, "at {point}");
            }
        }
    }
}
