//! The weather as the simulation steps through it. Lengths are in metres, and times in seconds from its start.

use crate::math::lerp;
use crate::simulation::SnowParameters;
use crate::simulation::melt::Thaw;
use crate::simulation::wind::{TerrainDrift, WindParameters};

const LEVEL_COUNT: usize = 24;

pub struct Weather {
    pub steps: Vec<WeatherStep>,
    /// The few winds for which the flow is solved and flakes are traced. The first is the one that the sites sample.
    pub winds: Vec<Option<WindParameters>>,
    /// The factor on the rate of compaction. It is 0 for a material that is not snow.
    pub compaction_rate: f64,
    /// One thaw that stands for all melting since the snow was deepest, so that the sampling can resolve it.
    pub net_thaw: Option<Thaw>,
    /// Whether the surface has been melting since the last snowfall.
    pub is_thawed: bool,
}

/// A snowfall in one wind, and the melting during and after it.
pub struct WeatherStep {
    pub snow: SnowParameters,
    /// The step's own speed, in the direction of the wind at `wind_index`.
    pub wind: Option<WindParameters>,
    /// An index into [`Weather::winds`].
    pub wind_index: usize,
    pub drift: Option<TerrainDrift>,
    pub snowfall_depth: f32,
    /// In kg/m³.
    pub fresh_density: f64,
    /// The depth of earlier snow on open ground that the wind picks up again.
    pub loose_depth: f32,
    /// The start of the step, the start and the end of its snowfall, and its end.
    pub times: [f64; 4],
    /// The depth on foliage and on steep faces at the last three of those times.
    pub retained_depths: [f32; 3],
    /// The mean air temperature, in °C.
    pub temperature: f64,
    pub melt: Option<StepMelt>,
}

impl WeatherStep {
    /// Whether any snow falls or drifts.
    pub fn is_storm(&self) -> bool {
        self.snowfall_depth + self.loose_depth > 0.0
    }
}

pub struct StepMelt {
    /// A thaw of unit depth at every height, which gives the effect of slope and shadow.
    pub thaw: Thaw,
    /// The mass that open, level ground loses, in kg/m².
    pub masses: HeightProfile,
}

/// A piecewise linear function of the height.
pub struct HeightProfile {
    min_height: f32,
    level_spacing: f32,
    values: [f32; LEVEL_COUNT],
}

impl HeightProfile {
    pub fn from_fn([min_height, max_height]: [f32; 2], compute_value: impl Fn(f32) -> f32) -> Self {
        let level_spacing = ((max_height - min_height) / (LEVEL_COUNT - 1) as f32).max(f32::MIN_POSITIVE);
        let values = std::array::from_fn(|level| compute_value(min_height + level_spacing * level as f32));
        Self { min_height, level_spacing, values }
    }

    pub fn interpolate(&self, height: f32) -> f32 {
        let position = ((height - self.min_height) / self.level_spacing).clamp(0.0, (LEVEL_COUNT - 1) as f32);
        let level = (position as usize).min(LEVEL_COUNT - 2);
        lerp(self.values[level], self.values[level + 1], position - level as f32)
    }
}
