//! Selects the support points that simplification must keep covered.

use rayon::prelude::*;

use crate::meshing::layer_mesh::{LayerMesh, LayerVertex};
use crate::meshing::simplification::SupportGuard;
use crate::simulation::cohesion::ShapedSnowpack;

/// Snow is thin below this thickness, in tolerances. The accumulated error at a coarseness of 1 reaches about 3.
const MAX_THIN_THICKNESS: f32 = 8.0;

/// The guards of a solid layer. The default permits every edit.
#[derive(Clone, Default)]
pub struct SupportGuards {
    /// Has the points that are within range of the accumulated error at a coarseness of 1.
    thin: SupportGuard,
    /// Has every point, since coarsening raises the tolerance to a fraction of any depth.
    all: SupportGuard,
}

impl SupportGuards {
    /// `layer` must be unsimplified, so that it starts with the vertices of the meshed sites, in order.
    pub fn new(shaped: &ShapedSnowpack, is_meshed: &[bool], layer: &LayerMesh, tolerance: f32) -> Self {
        let graph = &shaped.graph;
        let site_vertices = graph.filter_sites(|site| is_meshed[site]).into_par_iter().zip(&layer.vertices);
        // A bridge site spans a gap, so it has no support that could show. Draped snow follows its support exactly.
        let site_vertices = site_vertices.filter(|&(site, vertex)| !graph.sites[site].is_bridge && !vertex.is_draped());
        let may_be_thin = |&(site_index, vertex): &(usize, &LayerVertex)| {
            let site = &graph.sites[site_index];
            let thickness = (vertex.top - graph.get_world_position(site_index)).dot(vertex.support_normal.normalize());
            // On leaf cards and steep faces, the snow can be much thinner beside a vertex than at it.
            thickness < MAX_THIN_THICKNESS * tolerance || site.is_alpha_tested || site.support_weight() < 1.0
        };
        let get_point = |(site, _)| graph.get_world_position(site);
        Self {
            thin: SupportGuard::new(site_vertices.clone().filter(may_be_thin).map(get_point).collect(), graph.centre()),
            all: SupportGuard::new(site_vertices.map(get_point).collect(), graph.centre()),
        }
    }

    pub fn select_guard(&self, coarseness: f32) -> &SupportGuard {
        if coarseness > 1.0 { &self.all } else { &self.thin }
    }
}
