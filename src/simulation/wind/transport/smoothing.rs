//! Smooths the snow surface. Blowing snow erodes bumps and fills hollows, so a drift covers rocks and steps smoothly.
//!
//! Each pass solves h − L²∇²h = h₀ for the surface height h, and keeps h above the crust and below the ceiling. Near
//! the ground, h is measured from the ground of the flow grid. On tall obstacles it follows the depth, so that a roof
//! keeps its slope. The step is implicit and has no stability limit. The limits on h and the truncated solver
//! change the volume, which is restored from the surrounding snow. The constants are tuned by eye.

use super::surface_wind::SurfaceWind;
use crate::simulation::SnowParameters;
use crate::simulation::graph::{Diffusion, HalfEdge, SiteGraph, Windows};
use crate::simulation::wind::parameters::WindParameters;
use crate::simulation::wind::ramps::Smoothstep;

/// The smoothing length L at full transport intensity, in length scales.
const SMOOTHING_LENGTH: f32 = 1.8;
/// The limit on L, in finest site spacings. It bounds the iteration count of the diffusion.
const MAX_SMOOTHING_SPACINGS: f32 = 9.0;
/// Two passes make the slope continuous across a buried step.
const PASS_COUNT: usize = 2;
/// The fraction of the snowfall depth that remains on any bump.
const CRUST_FRACTION: f32 = 0.2;
/// The smoothing weight by depth, in snowfall depths.
const SMOOTHING_BY_DEPTH: Smoothstep = Smoothstep(CRUST_FRACTION, 0.5);
/// The coupling of two sites by the step between their snow surfaces, in length scales.
const COUPLING_BY_STEP_HEIGHT: Smoothstep = Smoothstep(8.0, 4.0);
/// The burial weight by headroom, in length scales. A drift does not cover a low ledge, such as a log in a wall.
const BURIAL_BY_HEADROOM: Smoothstep = Smoothstep(1.1, 1.6);
/// The radius of the windows that conserve volume, in length scales. It is several times the width of the drift around
/// a buried rock, so that the correction digs no visible moat.
const CONSERVATION_RADIUS: f32 = 22.0;

/// Returns `depths` after smoothing by the wind, which conserves their volume locally.
pub fn smooth_drifts(
    wind: &WindParameters,
    surface_wind: &SurfaceWind,
    snow: &SnowParameters,
    graph: &SiteGraph,
    depths: &[f32],
) -> Vec<f32> {
    let max_length = (SMOOTHING_LENGTH * wind.length_scale * wind.compute_transport_intensity(1.0))
        .min(MAX_SMOOTHING_SPACINGS * graph.spacing);
    let smoothing_lengths = graph.map_sites(|site_index, site| {
        if site.is_bare || site.is_alpha_tested {
            return 0.0;
        }
        let sample = &surface_wind.samples[site_index];
        // Smoothing thin snow on a steep face or a ledge would create spikes, unless a drift can bury the site.
        let thickness_weight = SMOOTHING_BY_DEPTH.evaluate(depths[site_index] / snow.depth) * site.support_weight();
        let burial_weight =
            sample.compute_ground_weight(wind) * BURIAL_BY_HEADROOM.evaluate(site.headroom() / wind.length_scale);
        max_length
            * (1.0 - sample.thin_support_weight)
            * (1.0 - surface_wind.vortex_scour.strengths[site_index]).powi(2)
            * thickness_weight.max(burial_weight)
    });
    let get_surface_height = |site: usize| graph.sites[site].floor() + depths[site];
    let find_surface_neighbour = |site: usize, edge: &HalfEdge| {
        let neighbour = graph.find_site_at_height(edge.target_site()?, get_surface_height(site));
        (edge.sill < get_surface_height(site).max(get_surface_height(neighbour)) + graph.spacing).then_some(neighbour)
    };
    let find_coupling = |site: usize, edge: &HalfEdge| {
        let neighbour = find_surface_neighbour(site, edge)?;
        // The diffusion converges only if its matrix is symmetric.
        let twin = &graph.get_edges(neighbour)[usize::from(edge.twin_slot)];
        let is_symmetric = find_surface_neighbour(neighbour, twin) == Some(site);
        let step_height = (get_surface_height(site) - get_surface_height(neighbour)).abs();
        let squared_length = smoothing_lengths[site].min(smoothing_lengths[neighbour]).powi(2);
        is_symmetric
            .then(|| (neighbour, squared_length * COUPLING_BY_STEP_HEIGHT.evaluate(step_height / wind.length_scale)))
    };
    let diffusion =
        Diffusion::with_coupling(graph, max_length, |site| graph.sites[site].area, find_coupling).with_low_accuracy();
    let base_heights = graph.map_sites(|site, _| surface_wind.samples[site].get_clamped_support_height(wind));
    let get_depth_range =
        |site: usize| (depths[site].min(CRUST_FRACTION * snow.depth), depths[site].max(graph.sites[site].headroom()));
    let mut smoothed_depths = (0..PASS_COUNT).fold(depths.to_vec(), |smoothed_depths, _| {
        let heights = diffusion.diffuse(graph, graph.map_sites(|site, _| base_heights[site] + smoothed_depths[site]));
        graph.map_sites(|site, _| {
            let (min_depth, max_depth) = get_depth_range(site);
            let is_smoothed = smoothing_lengths[site] > 0.0;
            if is_smoothed { (heights[site] - base_heights[site]).clamp(min_depth, max_depth) } else { depths[site] }
        })
    });

    let find_lower_neighbour = |site: usize, edge: &HalfEdge| {
        // The neighbour is on the target's column, and columns are in the order of their sites.
        edge.target_site().filter(|&target| target < site)?;
        find_coupling(site, edge).filter(|&(_, squared_length)| squared_length > 0.0).map(|(neighbour, _)| neighbour)
    };
    let components = graph.find_connected_sites(|site| smoothing_lengths[site] > 0.0, find_lower_neighbour);
    let windows = Windows::new(graph, &components, CONSERVATION_RADIUS * wind.length_scale, |_| true);
    graph.restore_volume_within_range(&windows, depths, &mut smoothed_depths, get_depth_range);
    smoothed_depths
}
