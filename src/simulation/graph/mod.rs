//! The graph of launch sites, which is the only representation of the scene that the snow processes use.

mod blur;
mod components;
mod coordinates;
mod diffusion;
mod field_value;
#[cfg(test)]
pub mod fixtures;
mod half_edge;
mod propagation;
mod radial;
mod site;
mod site_graph;
mod site_settings;
mod volume_correction;
mod windows;

pub use blur::NeighbourTable;
pub use diffusion::Diffusion;
pub use half_edge::{EdgeKind, HalfEdge, PackedNormal};
pub use radial::{RadialFrames, compute_tangent_frame, compute_up};
pub use site::{Exposure, Site, WALL_GRADIENT, compute_voronoi_fractions};
pub use site_graph::{SiteGraph, SiteSettings};
pub use windows::Windows;
