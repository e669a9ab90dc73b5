//! Converts between the vertical depth of snow and its thickness along the normal of its support.

use crate::math::compute_secant;
use crate::simulation::graph::Site;

/// The maximum ratio of vertical depth to thickness (a slope of 71°), so that snow against a wall keeps a thickness.
const MAX_DEPTH_PER_THICKNESS: f32 = 3.0;

pub(super) fn compute_depth_per_thickness(site: &Site) -> f32 {
    compute_secant(site.gradient.length()).min(MAX_DEPTH_PER_THICKNESS)
}
