//! The parameters of the processes that vary the snow over a whole terrain.

use glam::Vec3;

use super::deposition::SnowfallGradients;
use super::melt::Thaw;
use super::wind::TerrainDrift;

/// These do not change the sampling of a terrain, so runs that differ only in them share it.
#[derive(Clone, Copy, Debug)]
pub struct Climate {
    pub snowfall: SnowfallGradients,
    /// `None` without a terrain, or without a wind that can move the snow.
    pub drift: Option<TerrainDrift>,
    pub thaw: Option<Thaw>,
    /// The fraction of the depth that foliage and steep faces retain at the end of the weather, and at most during it.
    pub retained_fraction: f32,
    pub peak_retained_fraction: f32,
}

impl Climate {
    /// Returns the factor on the depth that foliage or a steep face has at `point`, before a final thaw.
    pub fn compute_retained_weight(&self, point: Vec3) -> f32 {
        self.retained_fraction * self.snowfall.compute_weight(point)
    }

    /// Returns the climate without any loss after the greatest depth.
    pub fn to_peak(self) -> Self {
        Self { thaw: None, retained_fraction: self.peak_retained_fraction, ..self }
    }
}
