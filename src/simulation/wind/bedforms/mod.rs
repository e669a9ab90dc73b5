//! Procedural wind features on snow at rest: ripples, dunes, sastrugi, ridges, tails, cornices and scour banks.

mod generator;
mod overhang;
mod patterns;
mod refinement;
mod site_fields;
mod tails;

pub use generator::generate_bedforms;
pub use refinement::needs_refinement;
