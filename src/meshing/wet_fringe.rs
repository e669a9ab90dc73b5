//! Meshes the wet ground around melting snow, as a dark, translucent layer on the support. The constants are tuned by eye.

use glam::{Vec2, Vec3};

use super::layer_mesh::LayerVertex;
use super::parameters::MeshingParameters;
use super::partition::build_partition_meshes;
use super::simplification::{SupportGuard, simplify_layer};
use super::support_curvature::SupportCurvature;
use super::triangulation::{LayerBoundary, Profile, triangulate_layer};
use crate::math::{from_xz, sample_noise, smoothstep};
use crate::mesh::IndexedMesh;
use crate::simulation::SnowParameters;
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::graph::{Diffusion, EdgeKind};

/// The distance over which the meltwater spreads, in snow depths, and its limit in finest spacings.
const SPREAD_IN_DEPTHS: f32 = 0.9;
const MAX_SPREAD_IN_SPACINGS: f32 = 8.0;
/// The opacity rises from 0 to 1 over these fractions of snow in the neighbourhood.
const SNOW_FRACTIONS: [f32; 2] = [0.03, 0.25];
/// The feature size of the noise on that fraction, in snow depths, and the standard deviation of its logarithm.
const NOISE_SIZE: f32 = 1.2;
const NOISE_AMPLITUDE: f32 = 0.5;
/// Water runs off a support with a larger gradient (50°), and a site with a lower thaw weight stays dry.
const MAX_GRADIENT: f32 = 1.2;
const MIN_THAW_WEIGHT: f32 = 0.3;
/// The height above the support, as a fraction of the offset of the dusting, which lies on top.
const OFFSET_FRACTION: f32 = 0.7;
const OPACITY_TOLERANCE: f32 = 0.15;

/// Returns a mesh for each partition, whose values are opacities. `thaw_weights` has a value for each site, or none.
pub fn build_wet_fringe(
    shaped: &ShapedSnowpack,
    snow: &SnowParameters,
    meshing: &MeshingParameters,
    thaw_weights: &[f32],
    get_partition_id: impl Fn(u32) -> u32 + Sync,
) -> Vec<IndexedMesh> {
    let graph = &shaped.graph;
    if thaw_weights.is_empty() {
        return Vec::new();
    }
    let length = (SPREAD_IN_DEPTHS * snow.depth).min(MAX_SPREAD_IN_SPACINGS * graph.spacing);
    let snow_fractions = Diffusion::new(graph, length, |site| graph.sites[site].area, |_, _| length * length)
        .diffuse(graph, graph.map_sites(|site, _| f32::from(shaped.is_solid[site])));
    let opacities = graph.map_sites(|site_index, site| {
        let factor = (NOISE_AMPLITUDE * sample_noise(snow.seed, site.position / (NOISE_SIZE * snow.depth))).exp();
        smoothstep(SNOW_FRACTIONS[0], SNOW_FRACTIONS[1], factor * snow_fractions[site_index])
    });
    let is_wet = graph.map_sites(|site_index, site| {
        let is_uncovered = |site: usize| !shaped.is_solid[site] && opacities[site] > 0.0;
        // Sites that are further apart than the snow is deep cannot resolve the fringe.
        thaw_weights[site_index] > MIN_THAW_WEIGHT
            && site.spacing < snow.depth
            && site.gradient.length() < MAX_GRADIENT
            && !site.is_bridge
            && (is_uncovered(site_index)
                || graph.iter_continuous_edges(site_index).any(|edge| is_uncovered(edge.target as usize)))
    });
    let build_vertex = |site_index: usize, offset: Vec2| {
        let (site, clearance) = (&graph.sites[site_index], OFFSET_FRACTION * meshing.surface_offset);
        let height = clearance + SupportCurvature::from_site(graph, site_index).protrusion + site.gradient.dot(offset);
        let (position, support_normal) = (site.position + from_xz(offset, height), from_xz(-site.gradient, 1.0));
        LayerVertex {
            top: position,
            bottom: position - Vec3::Y * clearance,
            normal: support_normal.normalize(),
            support_normal,
            value: opacities[site_index],
            tolerance: 0.5 * clearance,
            max_tolerance: 0.5 * clearance,
            bottom_tolerance: clearance,
            value_tolerance: OPACITY_TOLERANCE,
            spacing: site.spacing,
            floor: site.floor(),
            partition_id: get_partition_id(site.triangle),
            site: site_index as u32,
            ..LayerVertex::default()
        }
    };
    let layer = triangulate_layer(
        &LayerBoundary::new(graph, &is_wet),
        &[],
        |site| build_vertex(site, Vec2::ZERO),
        |_, crossing| {
            let edge = &graph.edges[crossing.edge_index as usize];
            let t = if edge.kind == EdgeKind::Continuous { 0.25 } else { edge.boundary_t };
            Profile::from_iter([LayerVertex {
                is_boundary: true,
                ..build_vertex(crossing.site as usize, edge.offset * t)
            }])
        },
    );
    build_partition_meshes(&simplify_layer(layer, 1.0, &SupportGuard::default()), |layer| layer.to_top_mesh())
}
