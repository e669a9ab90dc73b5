//! Warm objects melt the snow on them from below, and the snow beside them from the side.

use glam::{Vec3, Vec3Swizzles};

use super::patches::{PatchNoise, RESOLVING_CELL_SIZE};
use super::wells::{WELL_GAIN, compute_proximities};
use crate::bvh::Bvh;
use crate::math::from_xz;
use crate::scene::TriangleSet;
use crate::simulation::SnowParameters;
use crate::simulation::graph::{EdgeKind, SiteGraph};

/// The ray that identifies an obstacle is this many spacings above the support, and this many edge lengths long.
const PROBE_HEIGHT: f32 = 0.5;
const PROBE_LENGTH: f32 = 1.5;

#[derive(Clone, Copy)]
pub struct WarmObjects<'a> {
    pub bvh: &'a Bvh,
    pub triangles: &'a TriangleSet,
    pub snow: &'a SnowParameters,
}

impl WarmObjects<'_> {
    /// Whether the sampling cell with `corners` lies on a warm object, and is too coarse for the patches on it.
    pub fn needs_refinement(&self, corners: [Vec3; 3]) -> bool {
        let offset = Vec3::Y * PROBE_HEIGHT * self.snow.depth;
        corners[0].xz().distance(corners[1].xz()) > RESOLVING_CELL_SIZE * self.snow.depth
            && corners.iter().any(|&corner| self.hits_warm_triangle(corner + offset, -2.0 * offset))
    }

    /// Returns the loss at each site, relative to the nominal loss on a warm object.
    pub fn compute_weights(&self, graph: &SiteGraph) -> Vec<f32> {
        let is_warm = |site: usize| self.triangles.contains(graph.sites[site].triangle);
        let proximities = compute_proximities(graph, self.snow.depth, |site_index, edge| {
            let site = &graph.sites[site_index];
            let direction = from_xz(edge.offset, site.gradient.dot(edge.offset)) * PROBE_LENGTH;
            match edge.kind {
                _ if is_warm(site_index) => false,
                EdgeKind::Continuous => is_warm(edge.target as usize),
                EdgeKind::Wall => {
                    self.hits_warm_triangle(site.position + Vec3::Y * PROBE_HEIGHT * site.spacing, direction)
                }
                EdgeKind::Drop => false,
            }
        });
        let noise = PatchNoise::new(self.snow);
        graph.map_sites(|site_index, site| {
            let weight = if is_warm(site_index) { 1.0 } else { (WELL_GAIN * proximities[site_index]).min(1.0) };
            weight * noise.map_or(1.0, |noise| noise.compute_factor(site.position, site.area.sqrt()))
        })
    }

    fn hits_warm_triangle(&self, origin: Vec3, direction: Vec3) -> bool {
        self.bvh.view().find_first_hit(origin, direction).is_some_and(|hit| self.triangles.contains(hit.triangle))
    }
}
