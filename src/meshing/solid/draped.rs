//! Builds the solid layer at draped sites, where rims are narrower than the spacing and are left out.

use glam::Vec2;

use super::builder::SolidBuilder;
use crate::math::from_xz;
use crate::meshing::layer_mesh::LayerVertex;
use crate::simulation::graph::{EdgeKind, HalfEdge};

/// The minimum height of the top, in minimum solid thicknesses. It keeps the top above the draped dusting.
const MIN_TOP_HEIGHT_IN_THICKNESSES: f32 = 1.5;
/// The limit on the height of the underside, as a fraction of the height of the top.
const MAX_UNDERSIDE_FRACTION: f32 = 0.1;
/// The tolerance of the top in spacings, and its limit as a fraction of the height. Tuned by eye.
const TOLERANCE_PER_SPACING: f32 = 0.02;
const MAX_TOLERANCE_FRACTION: f32 = 0.15;
/// The tolerance of the underside, as a fraction of the height of the top. The support hides an error below it.
const UNDERSIDE_TOLERANCE_FRACTION: f32 = 0.05;
/// The limit on the smoothing of the boundary, in spacings. Tuned by eye.
const MAX_BOUNDARY_DISPLACEMENT: f32 = 0.3;

impl SolidBuilder<'_> {
    pub fn build_draped_site_vertex(&self, site: usize) -> LayerVertex {
        self.build_draped_vertex(site, Vec2::ZERO, 0.0, self.shaped.get_unpressed_depth(site))
    }

    /// Ends the layer with a vertical side. A tapering end moves towards `smoothed_xz`, which removes grid artifacts.
    pub fn build_draped_end_vertex(
        &self,
        site_index: usize,
        edge: &HalfEdge,
        end_t: f32,
        smoothed_xz: Vec2,
    ) -> LayerVertex {
        let site = &self.graph.sites[site_index];
        let (mut offset, mut depth) = (edge.offset * end_t, self.shaped.get_unpressed_depth(site_index));
        if edge.kind == EdgeKind::Continuous {
            offset += (smoothed_xz - site.xz() - offset).clamp_length_max(MAX_BOUNDARY_DISPLACEMENT * site.spacing);
            depth = 0.0;
        }
        let rise = (edge.boundary_height - site.floor()) * (end_t / edge.boundary_t).min(1.0);
        LayerVertex { is_boundary: true, ..self.build_draped_vertex(site_index, offset, rise, depth) }
    }

    /// Builds a vertex at `offset` from a site, where the support is higher by `rise`.
    fn build_draped_vertex(&self, site_index: usize, offset: Vec2, rise: f32, depth: f32) -> LayerVertex {
        let site = &self.graph.sites[site_index];
        let (xz, floor) = (site.xz() + offset, site.floor() + rise);
        let height = depth.max(MIN_TOP_HEIGHT_IN_THICKNESSES * self.snow.min_solid_thickness);
        let max_tolerance = MAX_TOLERANCE_FRACTION * height;
        let bottom = from_xz(xz, floor + self.meshing.surface_offset.min(MAX_UNDERSIDE_FRACTION * height));
        LayerVertex {
            top: bottom.with_y(bottom.y + height),
            bottom,
            support_normal: from_xz(-site.gradient, 1.0),
            value: depth,
            tolerance: (TOLERANCE_PER_SPACING * site.spacing).min(max_tolerance),
            max_tolerance,
            bottom_tolerance: UNDERSIDE_TOLERANCE_FRACTION * height,
            value_tolerance: f32::INFINITY,
            feature_weight: 1.0,
            spacing: site.spacing,
            floor,
            sheet: self.sheets[site_index],
            partition_id: self.partition_ids[site_index],
            site: site_index as u32,
            ..LayerVertex::default()
        }
    }
}
