//! Drift tails: the tapering, sharp-crested deposits behind low obstacles such as rocks and stumps.
//!
//! A line descends downwind from the top of each obstacle. The tail fills the space that lies below this line in both
//! gust directions. The constants are tuned by eye.

use crate::simulation::graph::{HalfEdge, SiteGraph};
use crate::simulation::wind::parameters::WindParameters;
use crate::simulation::wind::transport::{SurfaceWind, UpwindSweep};

/// The descent of the line per unit of distance.
const TAIL_GRADIENT: f32 = 0.16;
/// The maximum height of a tail, in length scales.
const MAX_TAIL_HEIGHT: f32 = 4.0;
/// The low-obstacle weight above which a site starts a tail. A drift already has its own lee slope.
const MIN_OBSTACLE_WEIGHT: f32 = 0.5;

/// The height that tails add to `depths` at each site, in metres.
pub fn compute_tail_heights(
    wind: &WindParameters,
    surface_wind: &SurfaceWind,
    graph: &SiteGraph,
    depths: &[f32],
) -> Vec<f32> {
    let (samples, max_height) = (&surface_wind.samples, MAX_TAIL_HEIGHT * wind.length_scale);
    let surface_heights = graph.map_sites(|site, _| samples[site].get_clamped_support_height(wind) + depths[site]);
    let is_low_obstacle =
        graph.map_sites(|site, _| samples[site].compute_low_obstacle_weight(wind) > MIN_OBSTACLE_WEIGHT);
    let sweep_gust = |sweep: &UpwindSweep| {
        let mut tail_heights = vec![0.0; depths.len()];
        for (site, stencil) in sweep.iter_sites() {
            let floor = graph.sites[site].floor();
            let find_line_height = |edge: &HalfEdge, upwind_site: Option<usize>| {
                let source = graph.find_site_at_height(upwind_site?, floor + depths[site]);
                if tail_heights[source] == 0.0 && !is_low_obstacle[source] {
                    return None;
                }
                let source_floor = graph.sites[source].floor();
                let is_low_step = (source_floor - floor).abs() < max_height;
                let is_passable = edge.sill < source_floor + depths[source] + tail_heights[source] + wind.length_scale;
                (is_low_step && is_passable)
                    .then(|| surface_heights[source] + tail_heights[source] - surface_heights[site])
            };
            let line_height =
                stencil.interpolate(graph, |edge, upwind_site| find_line_height(edge, upwind_site).unwrap_or(0.0));
            if line_height > 0.0 {
                tail_heights[site] = (line_height - TAIL_GRADIENT * stencil.distance).clamp(0.0, max_height)
                    * samples[site].compute_ground_weight(wind);
            }
        }
        tail_heights
    };
    let [left_sweep, right_sweep] = &surface_wind.gust_sweeps;
    let (left_heights, right_heights) = rayon::join(|| sweep_gust(left_sweep), || sweep_gust(right_sweep));
    graph.map_sites(|site, _| left_heights[site].min(right_heights[site]))
}
