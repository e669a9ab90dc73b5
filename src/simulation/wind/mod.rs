//! Wind: the air flow around a scene and its effects on the snow.
//!
//! After Feldman and O'Brien, "Modeling the Accumulation of Wind-Driven Snow" (2002). `flow` solves the air velocity on
//! a coarse grid, which resolves the wakes of houses, fences and hills. `transport` adds sub-grid effects from the site
//! graph and redistributes the snow, `bedforms` adds procedural surface detail, and `accretion` coats steep faces.
//! Away from obstacles, `terrain` moves the snow between the ridges and hollows of a terrain.
//!
//! Tuned lengths are given in length scales: multiples of `WindParameters::length_scale`, the scene's default depth.
//! A speed ratio is a local wind speed divided by the undisturbed speed over open ground.

mod accretion;
mod bedforms;
#[cfg(test)]
mod fixtures;
mod flow;
mod parameters;
mod ramps;
mod terrain;
mod transport;

pub use accretion::Accretion;
pub use bedforms::{generate_bedforms, needs_refinement};
pub use flow::{FlowConvergence, WindField};
pub use parameters::{Topography, WindConditions, WindParameters};
pub use terrain::{
    SnowParcel, TerrainDrift, compute_convexities, compute_shelter_angles, compute_terrain_drift_weights,
    drift_snowfall, has_saltation, redistribute_snow, sample_elevations,
};
pub use transport::{SnowTransport, SurfaceWind, smooth_drifts};
