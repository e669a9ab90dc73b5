//! The part of a report that describes its weather table.

use serde::{Deserialize, Serialize};

/// What was read from a weather table.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WeatherSummary {
    /// The number of rows, and of the gaps between them.
    pub period_count: usize,
    /// The number of steps into which they were merged.
    pub step_count: usize,
    /// The total time, in seconds.
    pub duration: f64,
    /// The total depth of fresh snow, in metres.
    pub snowfall: f64,
    /// The greatest depth on open, level ground, in metres. The run's scales follow it.
    pub peak_depth: f64,
    /// The columns that were not read.
    pub ignored_columns: Vec<String>,
}
