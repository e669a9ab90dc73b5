//! Uniform subdivision of a control mesh, with the vertices projected onto the limit surface.
//!
//! Catmull and Clark, "Recursively generated B-spline surfaces on arbitrary topological meshes", 1978; Loop, "Smooth
//! subdivision surfaces based on triangles", 1987; and the semi-sharp creases of DeRose, Kass and Truong, "Subdivision
//! surfaces in character animation", 1998. Corner attributes are interpolated linearly.

mod refinement;
mod rules;
mod topology;

pub use refinement::SubdivisionSurface;
pub use rules::Scheme;
