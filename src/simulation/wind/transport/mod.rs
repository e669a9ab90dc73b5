//! The wind at the snow surface, and the erosion, deposition and smoothing that it causes.

mod clearance;
mod faces;
mod horseshoe_vortex;
mod saltation;
mod shelter;
mod smoothing;
mod surface_wind;
#[cfg(test)]
mod tests;
mod thin_supports;
mod upwind;

pub use clearance::spread_depth_limits;
pub use saltation::SnowTransport;
pub use smoothing::smooth_drifts;
pub use surface_wind::SurfaceWind;
pub use upwind::UpwindSweep;
