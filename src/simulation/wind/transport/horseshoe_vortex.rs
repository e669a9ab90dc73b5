//! The horseshoe vortex at the base of a windward wall, which wraps around the corners and scours a hollow.
//!
//! The vortex is too small for the flow grid. Its strength s solves s − w²∇²s = source on the site graph, where the
//! source lies along windward walls and w is the decay length. It is then advected downwind. The constants are tuned by
//! eye.

use glam::Vec3Swizzles;

use super::shelter::compute_obstacle_height;
use super::upwind::UpwindSweep;
use crate::math::{from_xz, sample_noise};
use crate::simulation::graph::{Diffusion, EdgeKind, HalfEdge, SiteGraph};
use crate::simulation::wind::flow::WindField;
use crate::simulation::wind::ramps::Smoothstep;

/// The decay length w, in length scales.
const DECAY_LENGTH: f32 = 3.0;
/// The limit on w, in finest site spacings. It bounds the iteration count of the diffusion.
const MAX_DECAY_SPACINGS: f32 = 16.0;
/// The wall height that produces a vortex of full strength, in length scales.
const FULL_WALL_HEIGHT: f32 = 6.0;
/// The source weight by wall height, in units of `FULL_WALL_HEIGHT`.
const SOURCE_BY_WALL_HEIGHT: Smoothstep = Smoothstep(0.25, 1.0);
/// The source weight by the upwind component of the wall normal.
const SOURCE_BY_INCIDENCE: Smoothstep = Smoothstep(-0.6, 0.4);
/// The source weight by the speed ratio of the approaching wind, which is low for a wall inside a wake.
const SOURCE_BY_APPROACH_SPEED: Smoothstep = Smoothstep(0.05, 0.55);
/// The upwind distance at which the approaching wind is sampled, in units of `FULL_WALL_HEIGHT`.
const APPROACH_DISTANCE: f32 = 1.5;
/// The downwind distance over which the strength decays by 1/e in the open, in length scales.
const DOWNWIND_DECAY_LENGTH: f32 = 12.0;
/// The length of the additional decay at a shelter depth of one length scale, in length scales.
const SHELTERED_DOWNWIND_DECAY_LENGTH: f32 = 5.0;
/// The relative amplitude of the noise on the strength.
const NOISE_AMPLITUDE: f32 = 0.1;
/// The feature size of that noise, in decay lengths.
const NOISE_WAVELENGTH: f32 = 2.5;

pub struct HorseshoeVortexScour {
    /// The vortex strength at each site, from 0 to 1.
    pub strengths: Vec<f32>,
    /// The distance from a wall over which the strength decays by 1/e, in metres.
    pub decay_length: f32,
}

impl HorseshoeVortexScour {
    pub fn new(
        field: &WindField,
        graph: &SiteGraph,
        surface_heights: &[f32],
        gust_sweeps: &[UpwindSweep; 2],
        shelter_depths: &[f32],
    ) -> Self {
        let length_scale = field.parameters().length_scale;
        let decay_length = (DECAY_LENGTH * length_scale).min(MAX_DECAY_SPACINGS * graph.spacing);
        let sources =
            graph.map_sites(|site, _| decay_length * compute_frontage(field, graph, site, surface_heights[site]));
        let diffusion =
            Diffusion::new(graph, decay_length, |site| graph.sites[site].area, |_, _| decay_length * decay_length);
        let diffused_strengths = diffusion.solve(sources.clone(), vec![0.0; sources.len()]);
        let wall_strengths = graph.map_sites(|site_index, site| {
            let noise = sample_noise(0, from_xz(site.xz() / (NOISE_WAVELENGTH * decay_length), 0.0));
            (diffused_strengths[site_index] * (1.0 + NOISE_AMPLITUDE * noise)).clamp(0.0, 1.0)
        });
        let advect_in_gust = |gust: usize| {
            advect_strengths(graph, &gust_sweeps[gust], wall_strengths.clone(), shelter_depths, length_scale)
        };
        let (left_strengths, right_strengths) = rayon::join(|| advect_in_gust(0), || advect_in_gust(1));
        Self {
            strengths: graph.map_sites(|site, _| left_strengths[site].midpoint(right_strengths[site])),
            decay_length,
        }
    }
}

/// Raises each of `strengths` to the decayed strength upwind of it on the same surface.
fn advect_strengths(
    graph: &SiteGraph,
    sweep: &UpwindSweep,
    mut strengths: Vec<f32>,
    shelter_depths: &[f32],
    length_scale: f32,
) -> Vec<f32> {
    for (site, stencil) in sweep.iter_sites() {
        let upwind_strength = stencil.interpolate(graph, |edge, upwind_site| {
            upwind_site.filter(|_| edge.kind == EdgeKind::Continuous).map_or(0.0, |upwind_site| strengths[upwind_site])
        });
        let decay_rate =
            DOWNWIND_DECAY_LENGTH.recip() + shelter_depths[site] / (SHELTERED_DOWNWIND_DECAY_LENGTH * length_scale);
        strengths[site] = strengths[site].max(upwind_strength / (1.0 + stencil.distance / length_scale * decay_rate));
    }
    strengths
}

/// The wall length next to a site, weighted by wall height, incidence and approach speed.
fn compute_frontage(field: &WindField, graph: &SiteGraph, site_index: usize, surface_height: f32) -> f32 {
    let (wind, site) = (field.parameters(), &graph.sites[site_index]);
    let full_height = FULL_WALL_HEIGHT * wind.length_scale;
    // An edge under a wall's lowest log or a ridge cap has no finite sill, so the sites above give the obstacle height.
    let upper_site = graph.find_site_at_height(site_index, surface_height + full_height);
    let stacked_height =
        if upper_site == site_index { full_height } else { graph.sites[upper_site].floor() - surface_height };
    let compute_edge_frontage = |edge: &HalfEdge| {
        let wall_normal = edge.obstacle_normal.unpack().xz();
        let wall_height =
            if edge.sill.is_finite() { compute_obstacle_height(site, edge, surface_height) } else { stacked_height };
        let wall_length = edge.dual_length * wall_normal.dot(edge.offset.normalize_or_zero()).abs();
        wall_length
            * SOURCE_BY_WALL_HEIGHT.scale_edges(full_height).evaluate(wall_height)
            * SOURCE_BY_INCIDENCE.evaluate(-wall_normal.dot(wind.downwind))
    };
    let boundary_edges = graph.get_edges(site_index).iter().filter(|edge| edge.kind != EdgeKind::Continuous);
    let frontage: f32 = boundary_edges.map(compute_edge_frontage).sum();
    if frontage == 0.0 {
        return 0.0;
    }
    let sampler = field.create_column_sampler(site.xz() - wind.downwind * APPROACH_DISTANCE * full_height);
    let sample_height = (surface_height - sampler.ground_height).max(0.0) + full_height;
    let approach_speed = sampler.sample_relative_velocity(sample_height, full_height).xz().dot(wind.downwind);
    frontage * SOURCE_BY_APPROACH_SPEED.evaluate(approach_speed)
}
