//! The steady, incompressible air flow around a scene, on a terrain-following staggered grid.

mod acceleration;
mod axis;
mod blockage;
mod domain;
mod field;
mod grid;
mod ground;
mod momentum;
mod planes;
mod pressure;
mod solver;
mod streamlines;

pub use field::WindField;
pub use solver::FlowConvergence;
