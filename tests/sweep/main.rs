//! Sweeps, the scene that their runs share, and the fields that they measure.

#[path = "../common/mod.rs"]
mod common;
mod convergence;
mod depth_maps;
mod errors;
mod fixtures;
mod loads;
mod observations;
mod overrides;
mod released;
mod report;
mod results;
mod resuming;
mod sharing;
mod site_export;
mod snowfall_weights;
