//! The parameters of all simulation stages for one run.

use super::climate::Climate;
use super::melt::IcicleParameters;
use super::parameters::SnowParameters;
use super::sampling::SamplingParameters;
use super::wind::WindParameters;
use crate::math::Rectangle;

/// The angle of repose of cohesionless grains, in degrees. Published values for dry sand are 30 to 34°.
pub const GRANULAR_REPOSE_DEGREES: f64 = 33.0;
/// The angle of repose of the pilot run for steep piles, in degrees. Broad piles use [`GRANULAR_REPOSE_DEGREES`].
const STEEP_PILOT_DEGREES: f32 = 52.0;
/// Above this angle of repose, in degrees, too little slides to justify a pilot run.
const MAX_PILOT_DEGREES: f32 = 72.0;
/// A fixed seed lets runs with different seeds share one pilot run.
const PILOT_SEED: u64 = 1;

#[derive(Clone, Copy)]
pub struct SimulationParameters {
    pub snow: SnowParameters,
    pub wind: Option<WindParameters>,
    pub climate: Climate,
    pub icicles: Option<IcicleParameters>,
    pub sampling: SamplingParameters,
    /// The parameters of the first sampling. They depend on the material's default angle of repose and not on the
    /// requested one, so that runs at any angle share that sampling.
    pub initial_sampling: SamplingParameters,
    /// The number of flakes that a site traces.
    pub flake_count: usize,
    /// The side of a sky bucket, in metres.
    pub bucket_size: f32,
    /// The number of equal weather periods into which the snowfall is divided.
    pub layer_count: usize,
    /// The depth that warm objects melt off themselves, in metres.
    pub warm_depth: f32,
    /// Whether the depths are recorded over time.
    pub is_animated: bool,
    /// In a tiled run, the part of the scene that this tile accounts for.
    pub core: Option<Rectangle>,
}

impl SimulationParameters {
    /// Returns the parameters of a pilot run that locates the piles, or `None` if a pilot run would save no work.
    ///
    /// Piles form at the same locations over a wide range of angles, so such runs share the pilot run's refinement.
    pub(super) fn derive_pilot_parameters(&self) -> Option<Self> {
        let snow = self.snow;
        // Cohesive snow rarely needs a second refinement, so a pilot run would only add a pass.
        let needs_pilot_run =
            snow.cohesion == 0.0 && !snow.is_liquid() && snow.repose_angle < MAX_PILOT_DEGREES.to_radians();
        let repose_degrees = if snow.has_steep_repose() { STEEP_PILOT_DEGREES } else { GRANULAR_REPOSE_DEGREES as f32 };
        needs_pilot_run.then(|| Self {
            snow: SnowParameters {
                repose_angle: repose_degrees.to_radians(),
                terrain_repose_angle: repose_degrees.to_radians(),
                repose_spread: 0.0,
                seed: PILOT_SEED,
                ..snow
            },
            sampling: SamplingParameters { cliff_gradient: self.initial_sampling.cliff_gradient, ..self.sampling },
            ..*self
        })
    }
}
