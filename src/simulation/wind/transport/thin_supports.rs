//! Detects thin supports, such as branches and rails, by the ratio of area to perimeter of each connected surface.

use crate::simulation::graph::{EdgeKind, HalfEdge, SiteGraph};
use crate::simulation::wind::ramps::Smoothstep;

/// The thinness by area per perimeter, in length scales: 0 for a roof and 1 for a branch. Tuned by eye.
const THINNESS_BY_WIDTH: Smoothstep = Smoothstep(2.2, 1.2);
/// The exposure above which a site's drop edges count towards the perimeter. Tuned by eye.
const MIN_EXPOSURE: f32 = 0.1;

/// The thinness of each site's surface, from 0 to 1. Steps lower than `length_scale`, as between shingles, do not
/// separate surfaces.
pub fn compute_thinness(graph: &SiteGraph, length_scale: f32) -> Vec<f32> {
    let find_connected_site = |site: usize, edge: &HalfEdge| {
        let is_low_step =
            |target: usize| (graph.sites[site].floor() - graph.sites[target].floor()).abs() < length_scale;
        edge.target_site().filter(|&target| edge.kind == EdgeKind::Continuous || is_low_step(target))
    };
    let components = graph
        .find_connected_sites(|_| true, |site, edge| find_connected_site(site, edge).filter(|&target| target < site));
    let boundary_lengths = graph.map_sites(|site_index, site| {
        let is_boundary = |edge: &&HalfEdge| {
            edge.kind == EdgeKind::Drop
                && edge.target != HalfEdge::BLOCKED
                && find_connected_site(site_index, edge).is_none()
        };
        if site.headroom() > length_scale && site.exposure.fraction > MIN_EXPOSURE {
            graph.get_edges(site_index).iter().filter(is_boundary).fold(0.0, |sum, edge| sum + edge.dual_length)
        } else {
            0.0
        }
    });
    let areas = components.sum_by_component(|site| graph.sites[site].area);
    let perimeters = components.sum_by_component(|site| boundary_lengths[site]);
    graph.map_sites(|site, _| {
        let component = components.labels[site] as usize;
        THINNESS_BY_WIDTH.scale_edges(length_scale).evaluate((areas[component] / perimeters[component]) as f32)
    })
}
