//! Connected components of the site graph.

use rayon::prelude::*;

use super::half_edge::{EdgeKind, HalfEdge};
use super::site_graph::{MIN_SITES_PER_TASK, SiteGraph};
use crate::math::ConnectedComponents;

impl SiteGraph {
    /// Connects the sites that satisfy `is_included` over continuous edges. Every other site is a singleton component.
    pub fn find_components(&self, is_included: impl Fn(usize) -> bool + Sync) -> ConnectedComponents {
        self.find_connected_sites(&is_included, |site, edge| {
            let target = edge.target as usize;
            (edge.kind == EdgeKind::Continuous && target < site && is_included(target)).then_some(target)
        })
    }

    /// Connects each site that satisfies `is_source` to the site that `find_target` returns for each of its edges.
    pub fn find_connected_sites(
        &self,
        is_source: impl Fn(usize) -> bool + Sync,
        find_target: impl Fn(usize, &HalfEdge) -> Option<usize> + Sync,
    ) -> ConnectedComponents {
        let sites = (0..self.sites.len()).into_par_iter().with_min_len(MIN_SITES_PER_TASK);
        let find_target = &find_target;
        let site_pairs = sites.filter(|&site| is_source(site)).flat_map_iter(|site| {
            let targets = self.get_edges(site).iter().filter_map(move |edge| find_target(site, edge));
            targets.map(move |target| [site as u32, target as u32])
        });
        ConnectedComponents::from_edges(self.sites.len(), site_pairs)
    }
}
