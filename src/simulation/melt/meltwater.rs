//! Routes meltwater down the supports, and finds the edges from which it drips.
//!
//! Each site gives water in proportion to its snow, so a flow is stated as the volume of snow that drains, in m³.

use crate::simulation::avalanche::{Outflow, sort_sites_downhill};
use crate::simulation::graph::{EdgeKind, HalfEdge, SiteGraph};

/// A flow over a drop edge.
pub(super) struct Drip<'a> {
    pub site: usize,
    pub edge: &'a HalfEdge,
    pub volume: f64,
}

pub(super) struct Drainage<'a> {
    graph: &'a SiteGraph,
    /// The sites off the terrain, from the top down.
    sorted_sites: Vec<usize>,
}

impl<'a> Drainage<'a> {
    pub fn new(graph: &'a SiteGraph) -> Self {
        let is_included = |site: usize| graph.sites[site].terrain_weight == 0.0 && !graph.sites[site].is_bare;
        Self { graph, sorted_sites: sort_sites_downhill(graph, is_included) }
    }

    /// Returns the flow over each drop edge. The water goes on below it.
    pub fn find_drips(&self, depths: &[f32]) -> Vec<Drip<'a>> {
        let mut volumes = self.graph.map_sites(|site_index, site| f64::from(site.area * depths[site_index]));
        let mut drips = Vec::new();
        for &site in &self.sorted_sites {
            for (edge, fraction) in Outflow::new(self.graph, site).edges {
                let volume = volumes[site] * fraction;
                edge.target_site().inspect(|&target| volumes[target] += volume);
                drips.extend((edge.kind == EdgeKind::Drop && volume > 0.0).then_some(Drip { site, edge, volume }));
            }
        }
        drips
    }

    /// Returns the fraction of each site's water that passes a site for which `is_sink` holds.
    pub fn compute_catchment(&self, is_sink: &[bool]) -> Vec<f32> {
        let mut fractions = vec![0.0; is_sink.len()];
        for &site in self.sorted_sites.iter().rev() {
            let get_term =
                |(edge, fraction): &(&HalfEdge, f64)| Some(*fraction as f32 * fractions[edge.target_site()?]);
            fractions[site] = if is_sink[site] {
                1.0
            } else {
                Outflow::new(self.graph, site).edges.iter().filter_map(get_term).sum()
            };
        }
        fractions
    }
}
