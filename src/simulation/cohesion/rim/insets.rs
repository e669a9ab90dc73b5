//! Solves the screened Poisson equation u − L²∇²u = f, with u = 0 at each drop edge.
//!
//! The Dirichlet condition applies at the true distance to the boundary, as in Shortley and Weller (1938), so that
//! outlines have no grid-aligned artifacts.

use rayon::prelude::*;

use crate::simulation::graph::{Diffusion, EdgeKind, HalfEdge, SiteGraph};

/// u is divided by this value and clamped to 1, which confines the rims to a band along the drop edges.
pub(super) const SATURATION_INSET: f32 = 0.99;
/// The lower bound of u, which keeps it positive.
const MIN_INSET: f32 = 1e-9;
/// The lower bound of `boundary_t`, which keeps the conductance to the boundary finite.
const MIN_BOUNDARY_T: f32 = 0.02;
/// The lower bound of a drop edge's dual length in site spacings, so that every drop edge constrains u.
const MIN_DUAL_LENGTH_IN_SPACINGS: f32 = 0.02;
/// The sum of the edge conductances of an interior site on a square grid.
const INTERIOR_CONDUCTANCE: f32 = 4.0;

pub(super) struct InsetSolver {
    /// L at each site, in metres.
    lengths: Vec<f32>,
    /// The part of each site's area that is inside the boundary of its support.
    supported_areas: Vec<f32>,
    /// The supported area plus L² times the conductance to the boundary, at each site.
    diagonal_terms: Vec<f32>,
    diffusion: Diffusion,
}

impl InsetSolver {
    pub fn new(graph: &SiteGraph, lengths: Vec<f32>) -> Self {
        let supported_areas = graph.map_sites(|site, _| compute_supported_area(graph, site));
        let compute_boundary_term = |site: usize, edge: &HalfEdge| {
            let boundary_distance = edge.offset.length() * edge.boundary_t.max(MIN_BOUNDARY_T);
            lengths[site]
                * lengths[site]
                * edge.dual_length.max(MIN_DUAL_LENGTH_IN_SPACINGS * graph.sites[site].spacing)
                / boundary_distance
        };
        let diagonal_terms = graph.map_sites(|site, _| {
            let drop_edges = graph.get_edges(site).iter().filter(|edge| edge.kind == EdgeKind::Drop);
            supported_areas[site] + drop_edges.map(|edge| compute_boundary_term(site, edge)).sum::<f32>()
        });
        let max_length = lengths.iter().copied().fold(0.0, f32::max);
        let diffusion = Diffusion::new(
            graph,
            max_length,
            |site| diagonal_terms[site],
            |site, neighbour_site| lengths[site] * lengths[neighbour_site],
        );
        Self { lengths, supported_areas, diagonal_terms, diffusion }
    }

    /// Returns u for f = 1, in the range (0, 1].
    pub fn solve_insets(&self, graph: &SiteGraph) -> Vec<f32> {
        let Self { lengths, supported_areas: areas, diagonal_terms, diffusion } = self;
        let initial_guess = graph.map_sites(|site, _| areas[site] / diagonal_terms[site]);
        let mut insets = diffusion.solve(areas.clone(), initial_guess.clone());
        // The Chebyshev iteration can undershoot. The solution for u = 0 at all neighbours is a lower bound.
        insets.par_iter_mut().enumerate().with_min_len(1024).for_each(|(site, inset)| {
            let lower_bound = initial_guess[site] * areas[site]
                / (areas[site] + INTERIOR_CONDUCTANCE * lengths[site] * lengths[site]);
            *inset = (*inset / SATURATION_INSET).clamp(lower_bound.max(MIN_INSET), 1.0);
        });
        insets
    }

    /// Returns u for f = `field`, which smooths the field and tapers it to zero at the drop edges.
    pub fn taper_field(&self, graph: &SiteGraph, field: Vec<f32>) -> Vec<f32> {
        self.diffusion.solve(graph.map_sites(|site, _| self.supported_areas[site] * field[site]), field)
    }
}

/// Returns the area of `site` inside the boundary of its support. The weights make u exact on a strip of any direction.
fn compute_supported_area(graph: &SiteGraph, site: usize) -> f32 {
    let (mut weighted_sum, mut weight_sum) = (0.0, 0.0);
    for edge in graph.get_edges(site) {
        let t = if edge.kind == EdgeKind::Drop { edge.boundary_t.max(MIN_BOUNDARY_T) } else { 1.0 };
        let weight = edge.dual_length / (t * t);
        weighted_sum += weight * t;
        weight_sum += weight;
    }
    graph.sites[site].area * weighted_sum / weight_sum
}
