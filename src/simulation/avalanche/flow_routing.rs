//! Divides the snow that slides off a site among its downhill edges.
//!
//! Each edge takes the flux through its dual face: the face length times the support's gradient across it. This is the
//! upwind finite-volume scheme for steepest descent, so a plane sheds the same flux everywhere on any mesh.

use arrayvec::ArrayVec;
use rayon::prelude::*;

use crate::simulation::graph::{EdgeKind, HalfEdge, SiteGraph, WALL_GRADIENT};

/// Snow crosses a sill that is at most this far above the site's floor, in site spacings. Tuned by eye.
const SILL_TOLERANCE_IN_SPACINGS: f32 = 0.05;
/// The lower bounds on an edge's gradient and on its face length in edge lengths. They keep every weight positive, for
/// a site whose only downhill edge is a diagonal without a face.
const MIN_GRADIENT: f32 = 1e-4;
const MIN_FACE_FRACTION: f32 = 1e-4;
/// An edge with a smaller fraction of the flux gets none, which saves tracing its particles.
const MIN_FLUX_FRACTION: f64 = 2e-3;
/// The maximum count of edges of one site.
const MAX_VALENCE: usize = 8;

/// The downhill edges of one site.
pub struct Outflow<'a> {
    /// Each edge with the fraction of the volume that crosses it.
    pub edges: ArrayVec<(&'a HalfEdge, f64), MAX_VALENCE>,
    /// The mean length of a path across the site's cell, in metres.
    pub path_length: f32,
}

impl<'a> Outflow<'a> {
    pub fn new(graph: &'a SiteGraph, site_index: usize) -> Self {
        let site = &graph.sites[site_index];
        let (mut edges, mut total_flux, mut direction) = (ArrayVec::<_, MAX_VALENCE>::new(), 0.0, glam::Vec2::ZERO);
        for edge in graph.get_edges(site_index).iter().filter(|edge| edge.target != HalfEdge::BLOCKED) {
            let target_floor = edge.target_site().map_or(f32::NEG_INFINITY, |target| graph.sites[target].floor());
            if target_floor >= site.floor() || edge.sill > site.floor() + SILL_TOLERANCE_IN_SPACINGS * site.spacing {
                continue;
            }
            let (normal, length) = edge.offset.normalize_and_length();
            let gradient = if edge.kind == EdgeKind::Continuous {
                (site.floor() - target_floor) / length
            } else {
                -site.gradient.dot(normal)
            };
            // Scaling keeps the ratios between the edges of a wall, whose gradient may be unbounded.
            let gradient = gradient * (WALL_GRADIENT / site.gradient.length()).min(1.0);
            let flux = gradient.max(MIN_GRADIENT) * edge.dual_length.max(MIN_FACE_FRACTION * length);
            edges.push((edge, f64::from(flux)));
            total_flux += f64::from(flux);
            direction += normal * flux;
        }
        edges.retain(|(_, flux)| *flux > MIN_FLUX_FRACTION * total_flux);
        let kept_flux: f64 = edges.iter().map(|(_, flux)| flux).sum();
        edges.iter_mut().for_each(|(_, flux)| *flux /= kept_flux);
        let direction = direction.normalize_or_zero();
        let compute_face_width =
            |(edge, _): &(&HalfEdge, f64)| edge.dual_length * edge.offset.normalize().dot(direction).max(0.0);
        Self { path_length: site.area / edges.iter().map(compute_face_width).sum::<f32>(), edges }
    }
}

/// Returns the sites for which `is_included` holds, in order of descending floor height.
pub fn sort_sites_downhill(graph: &SiteGraph, is_included: impl Fn(usize) -> bool + Sync) -> Vec<usize> {
    let mut sites: Vec<(f32, u32)> =
        graph.filter_sites(is_included).into_par_iter().map(|site| (graph.sites[site].floor(), site as u32)).collect();
    sites.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    sites.into_iter().map(|(_, site)| site as usize).collect()
}

#[cfg(test)]
mod tests {
    use glam::Vec2;

    use super::*;
    use crate::simulation::graph::fixtures::build_grid_graph;

    #[test]
    fn mean_displacement_on_a_plane_follows_its_gradient() {
        for degrees in [0.0_f32, 10.0, 30.0, 45.0, 200.0] {
            let downhill = Vec2::from_angle(degrees.to_radians());
            let graph = build_grid_graph(5, 5, 0.5, |xz| -xz.dot(downhill));
            // These two sites have eight and four edges.
            for site in [12, 13] {
                let outflow = Outflow::new(&graph, site);
                let displacement: Vec2 =
                    outflow.edges.iter().map(|&(edge, fraction)| edge.offset * fraction as f32).sum();
                // The diagonals take a few times `MIN_FACE_FRACTION`.
                assert!(displacement.abs_diff_eq(downhill * outflow.path_length, 1e-3), "{degrees}°: {displacement}");
            }
        }
    }
}
