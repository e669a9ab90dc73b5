//! The materials that can fall.

use serde::{Deserialize, Serialize};

/// The falling material. Each preset gives the defaults of the physical settings, and an appearance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Preset {
    /// Fresh snow: a thick blanket with rounded rims.
    #[default]
    Snow,
    /// Cold, dry snow that drifts far under cover and slides off steep roofs.
    Powder,
    /// Heavy snow that clings to steep faces and overhangs its edges.
    Wet,
    /// Melting snow that slumps off all but flat surfaces.
    Slush,
    /// Dry, loose grains.
    Sand,
    /// A fine, cohesive powder.
    Flour,
    /// Grey volcanic ash.
    Ash,
    /// Water, which runs off and pools.
    Rain,
}

/// The defaults of a preset. Angles are in degrees.
pub(crate) struct Defaults {
    pub repose: f64,
    pub spread: f64,
    pub cohesion: f64,
    pub flutter: f64,
    pub relief_per_depth: f64,
    pub fall_speed: f64,
    /// The wind speed in m/s above which saltation starts, unless the material never drifts.
    pub drift_threshold: Option<f32>,
    pub has_dusting: bool,
    /// Whether slides on a terrain run out, as avalanches do, and not pile up.
    pub has_runout: bool,
}

impl Preset {
    /// Whether it is frozen water, which compacts, hardens and melts.
    pub(crate) fn is_snow(self) -> bool {
        matches!(self, Self::Snow | Self::Powder | Self::Wet | Self::Slush)
    }

    /// A round, typical bulk density in kg/m³.
    pub(crate) fn get_typical_density(self) -> f64 {
        match self {
            Self::Powder => 60.0,
            Self::Snow => 100.0,
            Self::Wet => 400.0,
            Self::Flour => 550.0,
            Self::Slush => 700.0,
            Self::Ash | Self::Rain => 1000.0,
            Self::Sand => 1600.0,
        }
    }

    /// Sand's angle is within the published 30 to 34°, and slush is near Fearing's 15°. The rest is tuned by eye.
    pub(crate) fn defaults(self) -> Defaults {
        let (repose, spread, cohesion, flutter, relief_per_depth, fall_speed) = match self {
            Self::Snow => (60.0, 5.0, 1.0, 0.2, 0.6, 1.0),
            Self::Powder => (43.0, 5.0, 0.45, 0.35, 0.85, 0.6),
            Self::Wet => (76.0, 5.0, 1.8, 0.06, 0.45, 1.8),
            Self::Slush => (18.0, 4.0, 0.3, 0.03, 0.25, 3.0),
            Self::Sand => (33.0, 0.0, 0.0, 0.0, 0.0, 3.0),
            Self::Flour => (52.0, 8.0, 0.6, 0.25, 0.15, 0.2),
            Self::Ash => (36.0, 4.0, 0.2, 0.2, 0.2, 0.5),
            Self::Rain => (0.0, 0.0, 0.0, 0.0, 0.0, 6.0),
        };
        // Tuned, with fresh snow at the low end of field observations and wet snow at twice that.
        let drift_threshold = match self {
            Self::Flour => Some(3.0),
            Self::Powder | Self::Ash => Some(4.0),
            Self::Snow => Some(5.0),
            Self::Sand => Some(6.0),
            Self::Wet => Some(10.0),
            Self::Slush | Self::Rain => None,
        };
        let has_dusting = !matches!(self, Self::Sand | Self::Rain);
        let has_runout = matches!(self, Self::Snow | Self::Powder | Self::Wet);
        Defaults {
            has_runout,
            repose,
            spread,
            cohesion,
            flutter,
            relief_per_depth,
            fall_speed,
            drift_threshold,
            has_dusting,
        }
    }
}
