//! Surface samples: the thin snow at points on faces of any orientation.
//!
//! Sites lie on vertical columns, so they have no area on a wall and little on a steep face. Surface samples lie on the
//! scene's own triangles. They carry a coverage, which is the fraction of the support that the snow hides.

mod faces;
mod point_tree;
mod sampler;
mod site_lookup;
mod support;
mod walls;

pub use faces::{Face, FaceRun};
pub use sampler::{RayCache, SurfacePoint, SurfaceSample, SurfaceSampler, thickness_to_coverage};
pub use site_lookup::SiteLookup;
pub use support::{MaskKey, SupportMaps, Supports};
pub use walls::deposit_on_walls;
