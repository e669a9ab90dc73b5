//! Builds the layer of solid snow, and closes it into shells.
//!
//! Each solid site gives one vertex. The layer ends in a rim at a drop edge, against the obstacle at a wall edge, and
//! by tapering to zero thickness at a continuous edge.

mod builder;
mod clumps;
mod draped;
mod extent;
mod fairing;
mod imprints;
mod normals;
mod profiles;
mod redundancy;
mod rim_shape;
mod rim_volume;
mod roughness;
mod seating;
mod shell;
mod steep_faces;
mod stencils;
mod support_points;

use glam::Vec3Swizzles;

use super::layer_mesh::LayerMesh;
use super::parameters::MeshingParameters;
use super::triangulation::{BoundaryCrossing, LayerBoundary, Profile, triangulate_layer};
use crate::bvh::Bvh;
use crate::math::from_xz;
use crate::mesh::VertexTriangleAdjacency;
use crate::simulation::SnowParameters;
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::graph::EdgeKind;
use builder::SolidBuilder;
pub(super) use clumps::append_clumps;
use profiles::RimSection;
pub(super) use shell::build_shell;
use steep_faces::SteepRegion;
pub(super) use support_points::SupportGuards;

/// The blur passes along the boundary that remove grid artifacts from its positions. Tuned by eye.
const POSITION_BLUR_PASS_COUNT: usize = 3;
/// The blur passes along the boundary that remove grid artifacts from its tangents. Tuned by eye.
const TANGENT_BLUR_PASS_COUNT: usize = 4;
/// The blur passes along the boundary that even out the height of a rim. Tuned by eye.
const RIM_HEIGHT_BLUR_PASS_COUNT: usize = 8;

/// Builds the faired, unsimplified layer. `is_meshed`, `partition_ids` and `sheets` have one entry for each site.
pub(super) fn build_solid_layer(
    shaped: &ShapedSnowpack,
    snow: &SnowParameters,
    meshing: &MeshingParameters,
    is_meshed: &[bool],
    partition_ids: &[u32],
    sheets: &[Option<u32>],
    supports: Option<&Bvh>,
) -> LayerMesh {
    let graph = &shaped.graph;
    let builder = SolidBuilder::new(shaped, snow, meshing, partition_ids, sheets);
    let boundary = LayerBoundary::new(graph, is_meshed);
    let get_site_and_edge =
        |crossing: &BoundaryCrossing| (crossing.site as usize, &graph.edges[crossing.edge_index as usize]);

    let end_ts = boundary.map_crossings(|_, crossing| {
        let (site, edge) = get_site_and_edge(crossing);
        builder.compute_end_t(site, edge)
    });
    let end_points = boundary.map_crossings(|index, crossing| {
        let (site, edge) = get_site_and_edge(crossing);
        let rise = (edge.boundary_height - graph.sites[site].floor()) * (end_ts[index] / edge.boundary_t).min(1.0);
        graph.point_to_world(site, graph.sites[site].position + from_xz(edge.offset * end_ts[index], rise))
    });
    let is_faired = |site: usize| shaped.rim.is_some() && sheets[site].is_none();
    let substitutes = redundancy::find_substitute_crossings(graph, &boundary, &end_points, is_faired);
    let tangents = boundary.blur_values(
        boundary
            .map_crossings(|_, crossing| end_points[crossing.next as usize] - end_points[crossing.previous as usize]),
        TANGENT_BLUR_PASS_COUNT,
    );
    let smoothed_end_points = boundary.blur_values(end_points, POSITION_BLUR_PASS_COUNT);
    let rim_heights = boundary.blur_values(
        boundary.map_crossings(|_, crossing| builder.sample_site(crossing.site as usize).rim_height),
        if shaped.rim.is_some() { RIM_HEIGHT_BLUR_PASS_COUNT } else { 0 },
    );

    let build_profile = |index: usize, crossing: &BoundaryCrossing| {
        let ((site, edge), end_t) = (get_site_and_edge(crossing), end_ts[index]);
        let get_smoothed_xz = || graph.point_to_local(site, smoothed_end_points[index]).xz();
        if sheets[site].is_some() {
            return Profile::from_iter([builder.build_draped_end_vertex(site, edge, end_t, get_smoothed_xz())]);
        }
        match (edge.kind, &shaped.rim) {
            (EdgeKind::Continuous, _) => builder.build_taper_profile(site, edge, end_t, get_smoothed_xz()),
            (EdgeKind::Wall, _) => builder.build_wall_profile(site, edge, end_t),
            (EdgeKind::Drop, Some(rim)) => {
                let outward_xz = -graph.direction_to_local(site, tangents[index]).xz().perp().normalize_or_zero();
                builder.build_rim_profile(rim, site, edge, RimSection { end_t, outward_xz, height: rim_heights[index] })
            }
            (EdgeKind::Drop, None) => builder.build_repose_profile(site, edge, end_t),
        }
    };
    let build_site_vertex = |site: usize| match sheets[site] {
        Some(_) => builder.build_draped_site_vertex(site),
        None => builder.build_vertex(site, builder.sample_site(site)),
    };
    let mut layer = triangulate_layer(&boundary, &substitutes, build_site_vertex, build_profile);
    layer.is_cohesive = shaped.rim.is_some();
    let adjacency = VertexTriangleAdjacency::new(layer.vertices.len(), &layer.triangles);
    if let Some(rim) = &shaped.rim {
        let (stencils, steep_region) =
            (stencils::find_boundary_stencils(&layer, &adjacency), SteepRegion::find(&layer, &adjacency));
        steep_region.straighten_boundary(&mut layer, &adjacency, &stencils);
        steep_region.relax_top(&mut layer, &adjacency);
        fairing::fair_layer(&mut layer, &adjacency, &stencils, snow.depth);
        let is_rim_site =
            graph.map_sites(|site, _| is_meshed[site] && sheets[site].is_none() && rim.insets[site] < 1.0);
        normals::displace_with_normals(&mut layer, &adjacency, |layer| {
            roughness::roughen_layer(layer, &builder);
            steep_region.smooth_displacement(layer, &adjacency, |layer| {
                rim_volume::correct_rim_volume(layer, shaped, rim, snow.depth, &is_rim_site);
            });
        });
        seating::seat_ends(&mut layer, &steep_region.ends, supports);
    } else {
        fairing::fair_layer(&mut layer, &adjacency, &[], snow.depth);
    }
    imprints::apply_imprints(&mut layer, shaped);
    layer
}
