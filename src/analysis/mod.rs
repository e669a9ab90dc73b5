//! Analysis of the input scene: its size, its subject, the selected parts and the projection for a radial up axis.

mod composition;
mod coordinates;
mod cube_atlas;
mod default_depth;
mod facets;
mod foliage;
mod metrics;
mod outliers;
mod sample;
mod selection;
mod sky_dome;
mod subject;
mod surfaces;
mod up_axis;
mod visibility;

pub use composition::find_framed_points;
pub use coordinates::{is_earth_centred, is_in_degrees, is_oversized};
pub use cube_atlas::{ChartLattice, CubeAtlas};
pub use facets::{Facet, sample_facets};
pub use foliage::Foliage;
pub use metrics::{SceneError, SceneMetrics, SceneSize};
pub use selection::{
    CameraError, NonSolidObject, PatternError, SceneSelection, collect_viewpoints, find_cameras, match_proxies,
};
pub use subject::find_points_above;
pub use surfaces::Sheet;
pub use up_axis::infer_up_axis;
pub use visibility::{Visibility, classify_parts};
