//! A sequence of weather steps, and the processes that only act over time: compaction and the bookkeeping of mass.

mod compaction;
mod mass;
mod steps;

pub use compaction::compute_compacted_density;
pub use mass::{MassBudget, SiteMasses, SnowMass};
pub use steps::{HeightProfile, StepMelt, Weather, WeatherStep};
