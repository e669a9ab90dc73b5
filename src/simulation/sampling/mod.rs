//! Samples a triangle soup with launch sites, and links them into a [`SiteGraph`](super::graph::SiteGraph).
//!
//! Fearing (2000) starts with a site on each upward-facing triangle and merges sites. We refine from coarse to fine:
//! each vertex of a triangulated sky is a vertical column, with a site wherever it intersects a triangle that has free
//! space above it. This needs no winding or topology, and the sites' horizontal areas sum exactly.

mod assembly;
mod band_noise;
mod bridges;
mod chart_stitching;
mod column;
mod column_mesh;
mod context;
mod cross_section;
mod edge_probe;
mod exposure;
mod foliage;
mod parameters;
mod prism;
mod refinement;
mod rtin;
mod snapping;
mod spacing_field;
mod split_criteria;

pub use band_noise::BandNoise;
pub use context::{FoliageView, SamplingContext};
pub use foliage::{FoliageLevel, FoliageSample};
pub use parameters::SamplingParameters;
pub use refinement::{RefinementLimit, RefinementRequest, SiteSampling};
pub use spacing_field::{SPACING_PER_VIEW_DISTANCE, SpacingField, SpacingRegion, round_to_lattice_level};
