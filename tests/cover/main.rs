//! The simulation, through the public API. The runner passes each result to [`invariants::assert_invariants`].

mod avalanches;
mod bundled_scenes;
mod cohesion;
#[path = "../common/mod.rs"]
mod common;
mod cross_section;
mod defaults;
mod deposition;
mod dusting;
mod errors;
mod foliage;
mod hints;
mod interrupt;
mod invariance;
mod invariants;
mod limits;
mod manifold_checker;
mod materials;
mod melt;
mod mixed_scales;
mod planets;
mod rain;
mod released;
mod roughness;
mod runner;
mod selection;
mod shapes;
mod slides;
mod statistics;
mod surface_quality;
mod transparency;
mod triangle_soups;
mod visibility;
mod volume;
mod wind;
