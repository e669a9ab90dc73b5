//! Simulates a scene that outgrows memory one tile at a time, and streams its outputs.
//!
//! Every tile uses the whole scene's parameters, BVH, lattice and wind field. It samples its core and a margin in full,
//! and the rest of the scene ever more coarsely, so it has no artificial boundary. It accounts for its core alone.

mod assembly;
mod halo;
mod layout;
mod plan;
mod record;
mod report;
mod run;
mod simulator;
mod store;

pub use plan::RunOutputs;
pub(crate) use plan::TilePlan;
pub use run::{StartedRun, TiledRun, start_run};
pub(crate) use simulator::TileSimulator;
