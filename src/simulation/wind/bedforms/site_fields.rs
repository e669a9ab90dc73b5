//! The smoothed per-site inputs that control the size of bedforms. The constants are tuned by eye.

use glam::Vec4;

use super::tails::compute_tail_heights;
use crate::math::smoothstep;
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::graph::{Diffusion, EdgeKind, HalfEdge};
use crate::simulation::wind::parameters::WindParameters;
use crate::simulation::wind::ramps::Smoothstep;
use crate::simulation::wind::transport::{SurfaceWind, spread_depth_limits};

/// The diffusion length that removes fine detail from the inputs, in length scales.
const BLUR_LENGTH: f32 = 0.7;
/// The distance from a boundary or a wall within which bedforms fade out, in length scales.
const MARGIN_WIDTH: f32 = 1.5;
/// The limit on the blur length and the margin width, in finest site spacings. It bounds their cost.
const MAX_RADIUS_SPACINGS: f32 = 8.0;
/// The limit on the gradient magnitude of a support.
const MAX_SUPPORT_GRADIENT: f32 = 1.5;
/// The weight with which a support near the ground is the flank of a buried rock, by gradient magnitude.
const BURIED_FLANK_BY_GRADIENT: Smoothstep = Smoothstep(0.6, 1.0);

/// The inputs at one site. Lengths are in metres.
pub struct SiteFields {
    pub shelter_depth: f32,
    pub snow_depth: f32,
    pub vortex_strength: f32,
    pub tail_height: f32,
    /// The gradient of the support along the wind.
    pub downwind_slope: f32,
    /// 0 where the solid snow ends, rising to 1 at `MARGIN_WIDTH` from there.
    pub interior_weight: f32,
    /// The height by which the snow can rise without forming a step.
    pub max_rise: f32,
}

pub fn compute_site_fields(
    wind: &WindParameters,
    surface_wind: &SurfaceWind,
    shaped: &ShapedSnowpack,
) -> Vec<SiteFields> {
    let (graph, depths) = (&shaped.graph, &shaped.snowpack.depths);
    let blur_length = (BLUR_LENGTH * wind.length_scale).min(MAX_RADIUS_SPACINGS * graph.spacing);
    let blur = Diffusion::new(graph, blur_length, |site| graph.sites[site].area, |_, _| blur_length * blur_length)
        .with_low_accuracy();
    // Tails are too small to be visible in a landscape.
    let tail_heights = if wind.has_ripples() {
        compute_tail_heights(wind, surface_wind, graph, depths)
    } else {
        vec![0.0; depths.len()]
    };
    let packed_fields = graph.map_sites(|site, _| {
        let vortex_strength = surface_wind.vortex_scour.strengths[site];
        Vec4::new(surface_wind.shelter_depths[site], depths[site], vortex_strength, tail_heights[site])
    });
    let packed_fields = blur.diffuse(graph, packed_fields);
    let slopes =
        blur.diffuse(graph, graph.map_sites(|site, _| compute_downwind_slope(wind, surface_wind, shaped, site)));
    let (interior_weights, max_rises) = rayon::join(
        || compute_interior_weights(shaped, MARGIN_WIDTH * wind.length_scale),
        || spread_depth_limits(graph, graph.map_sites(|site, _| compute_max_rise(shaped, site)), wind.length_scale),
    );
    graph.map_sites(|site, _| {
        let [shelter_depth, snow_depth, vortex_strength, tail_height] = packed_fields[site].max(Vec4::ZERO).into();
        SiteFields {
            shelter_depth,
            snow_depth,
            vortex_strength,
            tail_height,
            downwind_slope: slopes[site],
            interior_weight: interior_weights[site],
            max_rise: max_rises[site],
        }
    })
}

/// The gradient of the support along the wind. An obstacle that a drift can bury counts as level.
fn compute_downwind_slope(
    wind: &WindParameters,
    surface_wind: &SurfaceWind,
    shaped: &ShapedSnowpack,
    site: usize,
) -> f32 {
    let (sample, gradient) = (&surface_wind.samples[site], shaped.graph.sites[site].gradient);
    let flank_weight = sample.compute_ground_weight(wind) * BURIED_FLANK_BY_GRADIENT.evaluate(gradient.length());
    let burial_weight = flank_weight.max(sample.compute_low_obstacle_weight(wind));
    gradient.clamp_length_max(MAX_SUPPORT_GRADIENT).dot(wind.downwind) * (1.0 - burial_weight)
}

/// The distance from a site's snow surface up to its ceiling or to the lowest sill of its wall edges.
fn compute_max_rise(shaped: &ShapedSnowpack, site_index: usize) -> f32 {
    let site = &shaped.graph.sites[site_index];
    let is_limiting = |edge: &&HalfEdge| edge.kind == EdgeKind::Wall && site.support_weight() == 1.0;
    let wall_edges = shaped.graph.get_edges(site_index).iter().filter(is_limiting);
    let max_height = wall_edges.fold(site.ceiling, |height, edge| height.min(edge.sill));
    (max_height - site.floor() - shaped.snowpack.depths[site_index]).max(0.0)
}

fn compute_interior_weights(shaped: &ShapedSnowpack, margin_width: f32) -> Vec<f32> {
    let graph = &shaped.graph;
    let margin_width = margin_width.min(MAX_RADIUS_SPACINGS * graph.spacing);
    let is_interior_edge = |edge: &HalfEdge| edge.kind == EdgeKind::Continuous && shaped.is_solid[edge.target as usize];
    let initial_distances =
        graph.map_sites(|site, _| if graph.get_edges(site).iter().all(is_interior_edge) { margin_width } else { 0.0 });
    let distances = graph.limit_gradient(initial_distances, 1.0, margin_width);
    distances.into_iter().map(|distance| smoothstep(0.0, margin_width, distance)).collect()
}
