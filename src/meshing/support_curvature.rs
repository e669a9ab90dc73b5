//! Estimates how far the support deviates from the straight edges between a site and its neighbours.

use crate::math::find_crease;
use crate::simulation::graph::SiteGraph;

/// A support is planar if each neighbour is within this many spacings of its tangent plane. Allows for rounding error.
const PLANARITY_TOLERANCE: f32 = 2e-3;
/// The maximum height of a crease above an edge on a gentle slope, in spacings. Tuned by eye.
const MAX_CREASE_HEIGHT: f32 = 0.6;
/// `MAX_CREASE_HEIGHT` is multiplied by the support's gradient, clamped between 1 and this value.
const MAX_CREASE_GRADIENT: f32 = 4.0;

#[derive(Default)]
pub(super) struct SupportCurvature {
    /// The estimated maximum height of the support above the edges, in metres.
    pub protrusion: f32,
    pub is_curved: bool,
}

impl SupportCurvature {
    pub fn from_site(graph: &SiteGraph, site_index: usize) -> Self {
        let site = &graph.sites[site_index];
        let (mut crease_height, mut is_curved) = (0.0_f32, false);
        for edge in graph.iter_continuous_edges(site_index) {
            let (rise, source_plane_rise) = (edge.boundary_height - site.floor(), site.gradient.dot(edge.offset));
            if (rise - source_plane_rise).abs() > PLANARITY_TOLERANCE * site.spacing {
                is_curved = true;
                let target_plane_rise = graph.sites[edge.target as usize].gradient.dot(edge.offset);
                crease_height = crease_height.max(find_crease(rise, source_plane_rise, target_plane_rise).1);
            }
        }
        // The surface of a planet rises above the chord across a cell.
        let sagitta = graph
            .centre()
            .map_or(0.0, |centre| 0.5 * site.area / graph.get_world_position(site_index).distance(centre));
        let max_crease_height =
            MAX_CREASE_HEIGHT * site.spacing * site.gradient.length().clamp(1.0, MAX_CREASE_GRADIENT);
        Self { protrusion: sagitta + crease_height.min(max_crease_height), is_curved }
    }
}
