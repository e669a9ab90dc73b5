//! The snow physics. It reads no files and builds no output meshes.
//!
//! [`Simulation`] chooses the sampling, and steps a `SimulationState` through the weather periods of a run.

mod avalanche;
mod budget;
mod climate;
pub mod cohesion;
pub mod deformation;
pub mod deposition;
mod driver;
pub mod graph;
mod history;
pub mod indentation;
pub mod melt;
mod modifier;
mod parameters;
mod refinement;
mod run_parameters;
pub mod sampling;
mod snowpack;
mod state;
pub mod support_settings;
pub mod surface_samples;
pub mod weather;
mod weight_image;
pub mod wind;

pub use climate::Climate;
pub use driver::{RunCache, Simulation, SimulationResult, SimulationScene, SiteEstimate};
pub use history::History;
pub use modifier::{LocalParameter, SnowModifier};
pub use parameters::{RunoutParameters, SnowParameters};
pub use run_parameters::{GRANULAR_REPOSE_DEGREES, SimulationParameters};
pub use snowpack::{Snowpack, Stop};
pub use weight_image::WeightImage;
