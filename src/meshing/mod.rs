//! Converts a shaped snowpack into meshes: closed shells for solid snow, and open surfaces for dusting.
//!
//! Solid snow starts as a `LayerMesh`, a triangulation of the sites whose vertices have a top and a bottom position.
//! Dusting starts as the scene's own faces. Meshing does not modify the snowpack.

mod animation;
mod bake;
mod depth_ratios;
mod drape;
mod dusting;
mod icicles;
mod layer_mesh;
mod lods;
pub mod materials;
mod parameters;
mod partition;
mod simplification;
mod solid;
mod support_curvature;
mod surface;
mod triangulation;
mod wet_fringe;

pub use animation::{Animator, MeshPoses, Timeline};
pub use bake::{BakeField, BakeRun, bake_snow};
pub use drape::SheetSupport;
pub use dusting::{Dusting, DustingMesh, DustingParameters};
pub use icicles::build_icicle_meshes;
pub use lods::{TileGrid, build_lods};
pub use parameters::MeshingParameters;
pub use partition::HIDDEN_PARTITION;
pub use surface::SnowSurface;
pub use wet_fringe::build_wet_fringe;
