//! Turns a weather table into the steps of a simulation.
//!
//! The rows are first followed on open ground alone, which is cheap. That gives the greatest depth, which sets the scale
//! of the run as `depth` otherwise does, and tells which rows matter when a long table is merged.

mod merging;
mod open_ground;
mod periods;
mod plan;
mod steps;
mod winds;

pub(in crate::pipeline) use plan::WeatherPlan;
