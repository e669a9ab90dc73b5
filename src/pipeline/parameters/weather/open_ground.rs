//! Follows the snow on open, level ground through every period. Depths are in metres and masses in kg/m².
//!
//! The constants are tuned by eye.

use super::periods::{Period, SECONDS_PER_DAY};
use crate::settings::Preset;
use crate::simulation::weather::compute_compacted_density;

/// The time in seconds after which 63% of loose snow has bonded, and 63% of the snow on foliage has dropped.
const BONDING_TIME: f64 = 3.0 * SECONDS_PER_DAY;
const UNLOADING_TIME: f64 = 6.0 * SECONDS_PER_DAY;
/// The time in seconds in which a wind of twice the threshold speed picks up 63% of the loose snow.
const DRIFTING_TIME: f64 = 0.25 * SECONDS_PER_DAY;
/// The melted mass that turns 63% of the loose snow into a crust.
const CRUSTING_MASS: f64 = 1.0;
/// Foliage loses this many times as much in a thaw as open ground.
const FOLIAGE_MELT_FACTOR: f64 = 3.0;
/// The snowfall that hides 63% of a melted surface.
const COVERING_DEPTH: f64 = 0.02;

/// The state at the end of one period.
#[derive(Clone, Copy, Default)]
pub(super) struct OpenGround {
    depth: f64,
    mass: f64,
    /// The greatest depth and mass so far.
    pub peak_depth: f64,
    pub peak_mass: f64,
    /// The mass that could have melted since `peak_mass`, minus the later snowfall.
    pub net_loss: f64,
    /// The mass that has melted since snow last covered the surface.
    pub surface_loss: f64,
    /// The depth that has neither bonded nor been packed by a wind.
    pub loose_depth: f64,
    /// The loose depth that the wind picked up during the period.
    pub drifted_depth: f64,
    /// The depth on foliage and on steep faces.
    pub retained_depth: f64,
}

impl OpenGround {
    /// Returns the state after `period`, at `height_offset` above the reference height.
    pub fn step(mut self, period: &Period, preset: Preset, compaction_rate: f64, height_offset: f32) -> Self {
        let (snowfall_mass, melted_mass) =
            (period.snowfall * period.fresh_density, period.compute_melted_mass(height_offset));
        let compact = |state: &mut Self| {
            if state.depth > 0.0 {
                let duration = 0.5 * compaction_rate * period.duration;
                state.depth = state.mass
                    / compute_compacted_density(state.mass / state.depth, state.mass, period.temperature, duration);
            }
        };
        compact(&mut self);
        (self.depth, self.mass) = (self.depth + period.snowfall, self.mass + snowfall_mass);
        compact(&mut self);
        self.net_loss =
            (self.net_loss - snowfall_mass).max(0.0) + melted_mass * f64::from(self.peak_mass + self.mass > 0.0);
        (self.peak_depth, self.peak_mass) = (self.peak_depth.max(self.depth), self.peak_mass.max(self.mass));
        let remaining_fraction = if self.mass > melted_mass { 1.0 - melted_mass / self.mass } else { 0.0 };
        (self.depth, self.mass) = (self.depth * remaining_fraction, self.mass * remaining_fraction);
        self.surface_loss = self.surface_loss * (-period.snowfall / COVERING_DEPTH).exp() + melted_mass;

        let threshold_speed =
            period.material.unwrap_or(preset).defaults().drift_threshold.map_or(f64::INFINITY, f64::from);
        let drifting = (period.wind_speed / threshold_speed - 1.0).max(0.0) * period.duration / DRIFTING_TIME;
        self.drifted_depth = -self.loose_depth * (-drifting).exp_m1();
        let ageing = compaction_rate.min(1.0) * period.duration;
        let bonding = ageing / BONDING_TIME + drifting * f64::from(preset.is_snow()) + melted_mass / CRUSTING_MASS;
        self.loose_depth = integrate_decay(self.loose_depth, period.snowfall, bonding).min(self.depth);
        let retained_depth = integrate_decay(self.retained_depth, period.snowfall, ageing / UNLOADING_TIME);
        self.retained_depth =
            (retained_depth - FOLIAGE_MELT_FACTOR * melted_mass / period.fresh_density).clamp(0.0, self.depth);
        self
    }
}

/// Returns what is left of `initial` and of a steady `supply`, when the decay rate times the duration is `exponent`.
fn integrate_decay(initial: f64, supply: f64, exponent: f64) -> f64 {
    initial * (-exponent).exp() + supply * if exponent > 0.0 { -(-exponent).exp_m1() / exponent } else { 1.0 }
}
