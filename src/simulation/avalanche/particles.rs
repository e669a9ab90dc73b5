//! Snow that crosses a drop edge falls as `PARTICLE_COUNT` scattered particles (Fearing 2000, section 5.3).
//!
//! After a fall of height H, the horizontal offset is Gaussian with a standard deviation of √(flutter² + s²) · √H,
//! where s is `GRAIN_SCATTER` and lengths are in metres. A particle reaches that offset by a greedy walk on the graph
//! from the site below the edge, so it never crosses a wall.
//!
//! The offset is measured from the lip, which lies between two columns. From the outer column, every pile would be half a
//! spacing too far out.

use std::f32::consts::TAU;

use glam::Vec2;
use rand::RngExt;

use crate::math::create_point_rng;
use crate::simulation::SnowParameters;
use crate::simulation::graph::{EdgeKind, HalfEdge, SiteGraph};

/// The count of equal particles into which a falling volume is divided.
pub const PARTICLE_COUNT: usize = 4;
/// The scatter of grains without flutter after a fall of 1 m, in metres. Tuned by eye.
const GRAIN_SCATTER: f32 = 0.025;
/// The mean outward offset of the particles, in standard deviations of the scatter. Tuned by eye.
const OUTWARD_BIAS: f32 = 0.3;
/// The radial distribution is truncated at this quantile, which bounds the offset at 2.8 standard deviations.
const MAX_RADIUS_QUANTILE: f32 = 0.98;
/// The golden angle in turns, which distributes the directions of successive particles evenly.
const GOLDEN_ANGLE_IN_TURNS: f32 = 0.382;
/// A particle can pass under a ceiling that is at most this fraction of the fall height below the sill. Tuned by eye.
const CEILING_CLEARANCE_FRACTION: f32 = 0.3;
/// The upper bound of the random exposure fraction below which a particle does not enter a site. Tuned by eye.
const MAX_EXPOSURE_THRESHOLD: f32 = 0.6;
/// Falls share their particles if their targets are within this many standard deviations of the scatter.
const MAX_SHARED_FALL_DISTANCE: f32 = 0.4;
/// The maximum count of edges that one particle traverses.
const MAX_STEP_COUNT: usize = 200;
/// The minimum height of a free fall, in snow depths. Tuned by eye.
const MIN_FREE_FALL_IN_DEPTHS: f32 = 2.0;
/// The minimum height of a free fall in site spacings, below which the sampling does not resolve the scatter.
const MIN_FREE_FALL_IN_SPACINGS: f32 = 4.0;

/// Whether snow that crosses `edge` falls as particles, rather than sliding onto the target site.
pub(super) fn is_free_fall(
    graph: &SiteGraph,
    snow: &SnowParameters,
    edge: &HalfEdge,
    get_depth: impl Fn(usize) -> f32,
) -> bool {
    edge.kind != EdgeKind::Continuous
        && edge.target_site().is_some_and(|target_site| {
            let fall_height = edge.sill - graph.sites[target_site].floor() - get_depth(target_site);
            fall_height
                > (MIN_FREE_FALL_IN_DEPTHS * snow.depth)
                    .max(MIN_FREE_FALL_IN_SPACINGS * graph.sites[target_site].spacing)
        })
}

/// Returns the standard deviation of a particle's offset after `fall_height`, in metres.
fn compute_scatter(snow: &SnowParameters, fall_height: f32) -> f32 {
    ((snow.flutter * snow.flutter + GRAIN_SCATTER * GRAIN_SCATTER) * fall_height).sqrt()
}

/// Whether two free falls from one site differ by much less than their scatter, so that they can share their particles.
pub(super) fn are_falls_equivalent(graph: &SiteGraph, snow: &SnowParameters, edges: [&HalfEdge; 2]) -> bool {
    let [a, b] = edges.map(|edge| graph.sites[edge.target as usize].position);
    let is_same_side = edges[0].offset.dot(edges[1].offset) >= 0.0;
    is_same_side && a.distance(b) < MAX_SHARED_FALL_DISTANCE * compute_scatter(snow, edges[0].sill - a.y)
}

/// Returns the landing site of each particle that falls over `edge`, or `None` for one that leaves the scene.
pub fn find_landing_sites(
    graph: &SiteGraph,
    snow: &SnowParameters,
    source_site: usize,
    edge: &HalfEdge,
) -> [Option<usize>; PARTICLE_COUNT] {
    let Some(target_site) = edge.target_site() else { return [None; PARTICLE_COUNT] };
    let mut rng = create_point_rng(snow.seed, graph.sites[source_site].position);
    let fall_height = (edge.sill - graph.sites[target_site].floor()).max(0.0);
    let standard_deviation = compute_scatter(snow, fall_height);
    let mean_offset = edge.offset.normalize_or_zero() * (OUTWARD_BIAS * standard_deviation);
    let min_ceiling = edge.sill - CEILING_CLEARANCE_FRACTION * fall_height;
    let (angle_jitter, radius_jitter): (f32, f32) = rng.random();
    let (start_site, lip_offset) = locate_lip(graph, edge, target_site, min_ceiling);
    let target_exposure = graph.sites[target_site].exposure.fraction;
    std::array::from_fn(|particle_index| {
        // Stratified Box-Muller sampling of the two-dimensional Gaussian.
        let quantile = MAX_RADIUS_QUANTILE * (particle_index as f32 + radius_jitter) / PARTICLE_COUNT as f32;
        let radius = (-2.0 * (1.0 - quantile).ln()).sqrt();
        let direction = Vec2::from_angle(TAU * (angle_jitter + GOLDEN_ANGLE_IN_TURNS * particle_index as f32));
        let offset = lip_offset + mean_offset + direction * (radius * standard_deviation);
        let min_exposure = target_exposure.min(MAX_EXPOSURE_THRESHOLD * rng.random::<f32>());
        trace_offset(graph, start_site, offset, min_exposure, min_ceiling)
    })
}

/// Returns the site that is nearest to the point under the lip of `edge`, and the offset from it to that point.
fn locate_lip(graph: &SiteGraph, edge: &HalfEdge, target_site: usize, min_ceiling: f32) -> (usize, Vec2) {
    // Snow that crosses a wall falls on its far side.
    if edge.kind == EdgeKind::Wall {
        return (target_site, Vec2::ZERO);
    }
    let twin = &graph.get_edges(target_site)[usize::from(edge.twin_slot)];
    let is_open = |site: &usize| twin.kind == EdgeKind::Continuous && graph.sites[*site].ceiling >= min_ceiling;
    match twin.target_site().filter(is_open) {
        Some(inner_site) if edge.boundary_t < 0.5 => (inner_site, edge.offset * edge.boundary_t),
        _ => (target_site, edge.offset * (edge.boundary_t - 1.0)),
    }
}

/// Returns the landing site of a particle that is displaced by `offset` from `site`, or `None` if it leaves the scene.
pub(super) fn displace_particle(graph: &SiteGraph, site: usize, offset: Vec2) -> Option<usize> {
    let min_exposure = graph.sites[site].exposure.fraction.min(0.5 * MAX_EXPOSURE_THRESHOLD);
    trace_offset(graph, site, offset, min_exposure, f32::NEG_INFINITY)
}

/// Walks from `site` along the edges that minimise `remaining_offset`. Returns `None` if the walk leaves the scene.
///
/// The walk stops before a site whose ceiling is below `min_ceiling`, or whose exposure is below `min_exposure`.
fn trace_offset(
    graph: &SiteGraph,
    mut site: usize,
    mut remaining_offset: Vec2,
    min_exposure: f32,
    min_ceiling: f32,
) -> Option<usize> {
    for _ in 0..MAX_STEP_COUNT {
        // Selecting without branches is faster, because the best edge is unpredictable.
        let (mut next_site, mut next_offset) = (HalfEdge::BLOCKED, remaining_offset);
        let mut min_squared_distance = remaining_offset.length_squared();
        for edge in graph.get_edges(site) {
            let offset = remaining_offset - edge.offset;
            let is_nearer = (offset.length_squared() < min_squared_distance)
                & (edge.kind != EdgeKind::Wall)
                & (edge.target != HalfEdge::BLOCKED);
            (next_site, next_offset, min_squared_distance) = std::hint::select_unpredictable(
                is_nearer,
                (edge.target, offset, offset.length_squared()),
                (next_site, next_offset, min_squared_distance),
            );
        }
        match next_site {
            HalfEdge::OUTSIDE => return None,
            HalfEdge::BLOCKED => break,
            _ if graph.sites[next_site as usize].exposure.fraction < min_exposure
                || graph.sites[next_site as usize].ceiling < min_ceiling =>
            {
                break;
            }
            _ => (site, remaining_offset) = (next_site as usize, next_offset),
        }
    }
    Some(site)
}
