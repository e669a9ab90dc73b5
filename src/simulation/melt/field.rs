//! A thaw in a scene: its shadows and patches, the sampling that resolves them, and its effect on a snowpack.

use glam::{Vec2, Vec3, Vec3Swizzles};

use super::patches::{PatchNoise, RESOLVING_CELL_SIZE};
use super::rate::Thaw;
use super::wells::{WELL_GAIN, compute_obstacle_proximities};
use crate::bvh::Bvh;
use crate::math::fit_gradient;
use crate::simulation::SnowParameters;
use crate::simulation::graph::SiteGraph;

/// Shadows are traced from this fraction of the snow's depth above the support: its mean height during the thaw.
const SHADOW_ORIGIN_FRACTION: f32 = 0.5;
/// A cell is split while its loss varies by more than this fraction of the snow depth. Tuned by eye.
const MAX_LOSS_VARIATION: f32 = 0.1;
/// Patches can open in a cell whose loss is within this fraction of the snow depth.
const PATCH_MARGIN: f32 = 0.4;
/// If the finest spacing exceeds this many snow depths, the scene is a terrain whose own slopes decide the sampling.
const MAX_REFINED_SPACING_IN_DEPTHS: f32 = 4.0;

/// Everything but the scene that determines the loss at a point. Lengths are in metres.
#[derive(Clone, Copy, PartialEq)]
pub struct MeltField {
    thaw: Thaw,
    snow_depth: f32,
    min_solid_thickness: f32,
    patches: Option<PatchNoise>,
}

impl MeltField {
    pub fn new(thaw: Thaw, snow: &SnowParameters) -> Self {
        Self {
            thaw,
            snow_depth: snow.depth,
            min_solid_thickness: snow.min_solid_thickness,
            patches: PatchNoise::new(snow),
        }
    }

    /// Returns the vertical loss at `point`, which is above a support with `gradient`, as a cell of `cell_size` sees it.
    pub fn compute_loss(&self, bvh: &Bvh, point: Vec3, gradient: Vec2, cell_size: f32) -> f32 {
        let (view, ray_length) = (bvh.view(), bvh.bounds().size().length());
        let loss =
            self.thaw.compute_loss(point.y, gradient, |direction| view.is_occluded(point, direction * ray_length));
        loss * self.patches.map_or(1.0, |patches| patches.compute_factor(point, cell_size))
    }

    /// Returns the loss of a clump on foliage at `point`. All of a clump is near its rim.
    pub fn compute_clump_loss(&self, bvh: &Bvh, point: Vec3) -> f32 {
        (1.0 + WELL_GAIN) * self.compute_loss(bvh, point, Vec2::ZERO, 0.0)
    }

    /// Returns that loss under an open sky.
    pub fn estimate_clump_loss(&self) -> f32 {
        (1.0 + WELL_GAIN) * self.thaw.depth
    }

    /// Whether the thaw changes a sampling whose finest spacing is `spacing`.
    pub fn affects_sampling(&self, spacing: f32) -> bool {
        spacing < MAX_REFINED_SPACING_IN_DEPTHS * self.snow_depth
    }

    /// Whether the cell with `corners`, right angle first, is too coarse for the shadows or the outline of the snow.
    pub fn needs_refinement(&self, bvh: &Bvh, corners: [Vec3; 3]) -> bool {
        let [apex, b, c] = corners;
        let gradient = fit_gradient([b - apex, c - apex].into_iter().map(|offset| (offset.xz(), offset.y)));
        let (cell_size, lift) = (apex.xz().distance(b.xz()), Vec3::Y * SHADOW_ORIGIN_FRACTION * self.snow_depth);
        let losses = Vec3::from(corners.map(|corner| self.compute_loss(bvh, corner + lift, gradient, cell_size)));
        let (min_loss, max_loss) = (losses.min_element(), losses.max_element());
        let baring_loss = self.snow_depth - self.min_solid_thickness;
        if cell_size <= RESOLVING_CELL_SIZE * self.snow_depth {
            return (min_loss..max_loss).contains(&baring_loss);
        }
        let margin = if self.patches.is_some() { PATCH_MARGIN * self.snow_depth } else { 0.0 };
        (min_loss - margin..max_loss + margin).contains(&baring_loss)
            || max_loss.min(self.snow_depth) - min_loss > MAX_LOSS_VARIATION * self.snow_depth
    }

    /// Returns the depth that each site with snow in `depths` can lose, which may be more than it has.
    pub(in crate::simulation) fn compute_losses(&self, bvh: &Bvh, graph: &SiteGraph, depths: &[f32]) -> Vec<f32> {
        let proximities = compute_obstacle_proximities(graph, depths, self.snow_depth);
        graph.map_sites(|site_index, site| {
            let depth = depths[site_index];
            if depth == 0.0 {
                return 0.0;
            }
            let lift = SHADOW_ORIGIN_FRACTION * depth.max(self.snow_depth).min(site.headroom());
            let loss = self.compute_loss(bvh, site.position + Vec3::Y * lift, site.gradient, site.area.sqrt());
            loss * graph.get_melt_weight(site_index) * (1.0 + WELL_GAIN * proximities[site_index])
        })
    }
}
