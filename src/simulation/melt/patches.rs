//! The noise by which melting varies, so that the last snow lies in patches. The constants are tuned by eye.

use glam::Vec3;

use crate::math::{sample_noise, smoothstep};
use crate::simulation::SnowParameters;

/// The wavelength, in snow depths, and the relative standard deviation of each octave.
const OCTAVES: [(f32, f32); 2] = [(16.0, 0.17), (5.0, 0.11)];
/// An octave fades out over these ratios of the cell size to its wavelength, which avoids aliasing.
const FADE_RATIOS: [f32; 2] = [0.5, 0.25];
const SEED_MASK: u64 = 0x7a4_0000;
/// The cell size that resolves the patches, in snow depths.
pub(super) const RESOLVING_CELL_SIZE: f32 = 1.5;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct PatchNoise {
    seed: u64,
    snow_depth: f32,
}

impl PatchNoise {
    /// Returns `None` for snow without relief.
    pub fn new(snow: &SnowParameters) -> Option<Self> {
        (snow.relief > 0.0).then_some(Self { seed: snow.seed ^ SEED_MASK, snow_depth: snow.depth })
    }

    /// Returns the factor on the loss at `point`, as a cell of `cell_size` sees it.
    pub fn compute_factor(&self, point: Vec3, cell_size: f32) -> f32 {
        let sample_octave = |(octave, (relative_wavelength, deviation)): (u64, (f32, f32))| {
            let wavelength = relative_wavelength * self.snow_depth;
            let weight = smoothstep(FADE_RATIOS[0], FADE_RATIOS[1], cell_size / wavelength);
            weight * deviation * sample_noise(self.seed ^ octave, point * (2.0 / wavelength))
        };
        (1.0 + (0..).zip(OCTAVES).map(sample_octave).sum::<f32>()).max(0.0)
    }
}
