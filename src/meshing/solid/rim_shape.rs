//! Estimates the crest and the outward direction of the rim at each site, from the inset field u.
//!
//! u solves u − L²∇²u = 1, with L the diffusion length. Across a strip, (1 − u)² − L²|∇u|² is constant, so the value
//! and the gradient at any site determine u at the crest, where ∇u = 0.

use glam::Vec2;

use crate::math::fit_gradient;
use crate::simulation::cohesion::Rim;
use crate::simulation::graph::{EdgeKind, HalfEdge, SiteGraph};

/// The minimum edge parameter of a boundary point, which prevents zero-length edges.
pub(super) const MIN_BOUNDARY_T: f32 = 0.02;
/// The blur passes that remove the noise of the fitted gradients. Tuned by eye.
const INVARIANT_BLUR_PASS_COUNT: usize = 2;
/// The weight of the quartic term that makes the crest inset reach 1 on a wide support. Tuned by eye.
const CREST_QUARTIC_WEIGHT: f32 = 2.0;
/// Keeps the crest inset positive, since the rim profile at it is a divisor.
const MIN_CREST_INSET: f32 = 1e-9;

#[derive(Default)]
pub(super) struct RimShape {
    /// The value of u at the crest of each site's rim: 1 on a roof, and near 0 on a rail.
    pub crest_insets: Vec<f32>,
    /// The horizontal unit vector from each site towards the nearest drop edge, or zero far from any.
    pub outward_directions: Vec<Vec2>,
}

impl RimShape {
    pub fn new(graph: &SiteGraph, rim: &Rim) -> Self {
        let gradients = graph.map_sites(|site, _| compute_scaled_gradient(graph, rim, site));
        // The invariant is s = 1 − (1 − u)² + L²|∇u|².
        let compute_invariant =
            |site: usize| (1.0 - (1.0 - rim.insets[site]).powi(2) + gradients[site].length_squared()).clamp(0.0, 1.0);
        let invariants = graph.blur(graph.map_sites(|site, _| compute_invariant(site)), INVARIANT_BLUR_PASS_COUNT);
        // The exact inverse, u = 1 − √(1 − s), would amplify noise on wide roofs.
        let crest_insets = graph.map_sites(|site, _| {
            (0.5 * invariants[site] + CREST_QUARTIC_WEIGHT * invariants[site].powi(4))
                .clamp(rim.insets[site].max(MIN_CREST_INSET), 1.0)
        });
        Self { crest_insets, outward_directions: graph.map_sites(|site, _| -gradients[site].normalize_or_zero()) }
    }
}

/// Returns L∇u at `site`.
fn compute_scaled_gradient(graph: &SiteGraph, rim: &Rim, site: usize) -> Vec2 {
    let inset = rim.insets[site];
    let compute_inset_difference = |edge: &HalfEdge| match edge.kind {
        EdgeKind::Continuous => Some((edge.offset, rim.insets[edge.target as usize] - inset)),
        EdgeKind::Drop => Some((edge.offset * edge.boundary_t.max(MIN_BOUNDARY_T), -inset)),
        EdgeKind::Wall => None,
    };
    if inset < 1.0 {
        fit_gradient(graph.get_edges(site).iter().filter_map(compute_inset_difference)) * rim.diffusion_lengths[site]
    } else {
        Vec2::ZERO
    }
}
