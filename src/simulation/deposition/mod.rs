//! Deposition: how much of the snowfall each site receives (Fearing 2000, section 4).

mod exposure;
mod flake_paths;
mod gradients;
mod sky_buckets;
mod snow_line;
mod snowfall_map;
mod weights;

pub use exposure::{filter_exposure, resample_exposure};
pub use flake_paths::{FlakePaths, WindSlant};
pub use gradients::SnowfallGradients;
pub use sky_buckets::distribute_snowfall;
pub use snowfall_map::SnowfallMap;
pub use weights::SnowfallWeights;
