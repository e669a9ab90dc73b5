//! Trunks, stones and walls that stand above the snow absorb the sun, and melt wells around themselves. The air
//! reaches the snow at a rim from the side too, so twigs and rails clear first.

use crate::simulation::graph::{Diffusion, EdgeKind, HalfEdge, SiteGraph};

/// The relative increase of the loss against an obstacle that stands above the snow. Tuned by eye.
pub(super) const WELL_GAIN: f32 = 2.0;
/// The distance over which an obstacle's heat decays by 1/e, in snow depths. Tuned by eye.
const DECAY_LENGTH_IN_DEPTHS: f32 = 0.9;
/// The limit on that distance in finest spacings, which bounds the solver's iteration count.
const MAX_DECAY_LENGTH_IN_SPACINGS: f32 = 12.0;
/// A site counts as at least this fraction of an edge away from its obstacle, which bounds the coupling.
const MIN_BOUNDARY_T: f32 = 0.1;

/// Returns each site's proximity to an obstacle or a rim that `depths` does not bury: 1 against it, and 0 far away.
pub(super) fn compute_obstacle_proximities(graph: &SiteGraph, depths: &[f32], nominal_depth: f32) -> Vec<f32> {
    compute_proximities(graph, nominal_depth, |site, edge| match edge.kind {
        EdgeKind::Continuous => false,
        EdgeKind::Wall => edge.sill > graph.sites[site].floor() + depths[site],
        EdgeKind::Drop => {
            edge.target_site().is_some_and(|target| graph.sites[target].floor() + depths[target] < edge.sill)
        }
    })
}

/// Returns each site's proximity to the edges for which `is_heat_source(site, edge)` holds.
pub(super) fn compute_proximities(
    graph: &SiteGraph,
    nominal_depth: f32,
    is_heat_source: impl Fn(usize, &HalfEdge) -> bool + Sync,
) -> Vec<f32> {
    let length = (DECAY_LENGTH_IN_DEPTHS * nominal_depth).min(MAX_DECAY_LENGTH_IN_SPACINGS * graph.spacing);
    let couplings = graph.map_sites(|site, _| {
        let source_edges = graph.get_edges(site).iter().filter(|edge| is_heat_source(site, edge));
        source_edges.map(|edge| length * length * edge.conductance() / edge.boundary_t.max(MIN_BOUNDARY_T)).sum::<f32>()
    });
    // The screened Poisson equation, with the value 1 on the obstacles.
    let diffusion =
        Diffusion::new(graph, length, |site| graph.sites[site].area + couplings[site], |_, _| length * length);
    let mut proximities = diffusion.solve(couplings.clone(), vec![0.0; graph.sites.len()]);
    proximities.iter_mut().for_each(|proximity| *proximity = proximity.clamp(0.0, 1.0));
    proximities
}
