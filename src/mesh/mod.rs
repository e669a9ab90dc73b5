//! Triangle mesh algorithms that are independent of snow.

mod adjacency;
mod bisection;
mod clipping;
mod components;
mod indexed_mesh;
mod lanes;
#[cfg(any(feature = "fbx", feature = "usd"))]
mod polygon_mesh;
mod reindexing;
mod stitching;
#[cfg(feature = "usd")]
mod subdivision;
mod twins;
mod uv;

pub use adjacency::{VertexTriangleAdjacency, find_boundary_neighbours, get_half_edges};
pub use bisection::bisect_triangle;
pub use clipping::CutEdge;
pub use indexed_mesh::{Anchor, AnchorKind, IndexedMesh};
pub use lanes::transpose_points;
#[cfg(any(feature = "fbx", feature = "usd"))]
pub use polygon_mesh::{FaceSurface, PolygonMesh};
pub use reindexing::{VertexWelder, compact_indices};
pub use stitching::{Seam, stitch_pieces};
#[cfg(feature = "usd")]
pub use subdivision::{Scheme, SubdivisionSurface};
pub use twins::{NO_TWIN, find_twins, get_next_half_edge, get_previous_half_edge, link_twins};
pub use uv::ProjectionAxis;
