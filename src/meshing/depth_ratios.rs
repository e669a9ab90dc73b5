//! The depth of each site in each keyframe of an animation, as a ratio to the depth that is meshed.

use glam::Vec3;

/// Row-major, with a row for each site.
pub struct DepthRatios {
    pub(super) keyframe_count: usize,
    pub(super) values: Vec<f32>,
}

impl DepthRatios {
    pub(super) fn get_row(&self, site: u32) -> &[f32] {
        &self.values[site as usize * self.keyframe_count..][..self.keyframe_count]
    }

    /// Returns the largest error of any keyframe, if `site` is interpolated from `corners` with `barycentrics`.
    pub(super) fn compute_interpolation_error(&self, site: u32, corners: [u32; 3], barycentrics: Vec3) -> f32 {
        let [a, b, c] = corners.map(|corner| self.get_row(corner));
        let compute_error =
            |(index, ratio): (usize, &f32)| (Vec3::new(a[index], b[index], c[index]).dot(barycentrics) - ratio).abs();
        self.get_row(site).iter().enumerate().map(compute_error).fold(0.0, f32::max)
    }
}
