//! Finds where the solid ends on an edge that leaves it, as a parameter t from 0 at the site to 1 at the neighbour.

use glam::{Vec2, Vec3Swizzles};

use super::builder::SolidBuilder;
use super::rim_shape::MIN_BOUNDARY_T;
use crate::math::fit_gradient;
use crate::simulation::graph::{EdgeKind, HalfEdge};

/// The minimum length of an edge along a wall's normal, in spacings. It bounds the setback on a grazing edge.
const MIN_WALL_NORMAL_LENGTH: f32 = 0.2;

impl SolidBuilder<'_> {
    /// Returns the parameter along `edge` at which the solid snow of `site` ends.
    pub fn compute_end_t(&self, site: usize, edge: &HalfEdge) -> f32 {
        let t = match edge.kind {
            EdgeKind::Drop => edge.boundary_t,
            EdgeKind::Wall => {
                let normal_length = edge.obstacle_normal.unpack().xz().dot(edge.offset).abs();
                edge.boundary_t
                    - self.meshing.surface_offset
                        / normal_length.max(MIN_WALL_NORMAL_LENGTH * self.graph.sites[site].spacing)
            }
            EdgeKind::Continuous => self.compute_taper_t(site, edge),
        };
        t.clamp(MIN_BOUNDARY_T, 1.0 - MIN_BOUNDARY_T)
    }

    /// Returns the least-squares gradient of the snow's top over the solid neighbours of `site`.
    pub fn fit_top_gradient(&self, site: usize) -> Vec2 {
        let get_top_height = |site: usize| self.graph.sites[site].floor() + self.shaped.compute_core_depth(site);
        let edges = self.graph.iter_continuous_edges(site).filter(|edge| self.shaped.is_solid[edge.target as usize]);
        fit_gradient(edges.map(|edge| (edge.offset, get_top_height(edge.target as usize) - get_top_height(site))))
    }

    /// Returns the parameter at which the interpolated thickness equals `min_solid_thickness`.
    fn compute_taper_t(&self, site: usize, edge: &HalfEdge) -> f32 {
        let (thickness, min_thickness) = (self.shaped.compute_thickness(site), self.snow.min_solid_thickness);
        let mut target_thickness = self.shaped.compute_thickness(edge.target as usize).min(min_thickness);
        let (floor, depth) = (self.graph.sites[site].floor(), self.shaped.compute_core_depth(site));
        // A draped site's area extends far past the base of a cliff, so ending there would lose part of its volume.
        let is_draped = self.sheets[site].is_some();
        if !is_draped && (!self.is_cohesive() || edge.boundary_height - floor > edge.offset.length()) {
            // A pile, a pool and the snow below a cliff end where the plane of the top intersects the support.
            let extrapolated_top = floor + depth + self.fit_top_gradient(site).dot(edge.offset);
            target_thickness = target_thickness.min((extrapolated_top - edge.boundary_height) * thickness / depth);
        }
        (thickness - min_thickness) / (thickness - target_thickness)
    }
}
