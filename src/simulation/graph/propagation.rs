//! Propagates upper bounds on a field over continuous edges, as the Bellman-Ford algorithm does distances.

use std::collections::VecDeque;

use super::half_edge::HalfEdge;
use super::site_graph::SiteGraph;

impl SiteGraph {
    /// Lowers `field`, starting at `sources`, until no edge gives its target a lower bound.
    ///
    /// `compute_bound(site, value, edge)` returns the bound that `value` at `site` implies, which must exceed `value`.
    pub fn propagate_bounds(
        &self,
        field: &mut [f32],
        sources: Vec<usize>,
        compute_bound: impl Fn(usize, f32, &HalfEdge) -> Option<f32>,
    ) {
        let mut is_queued = vec![false; field.len()];
        sources.iter().for_each(|&site| is_queued[site] = true);
        let mut queue = VecDeque::from(sources);
        while let Some(site) = queue.pop_front() {
            is_queued[site] = false;
            for edge in self.iter_continuous_edges(site) {
                let target = edge.target as usize;
                if let Some(bound) = compute_bound(site, field[site], edge).filter(|&bound| bound < field[target]) {
                    field[target] = bound;
                    if !std::mem::replace(&mut is_queued[target], true) {
                        queue.push_back(target);
                    }
                }
            }
        }
    }

    /// Lowers `field` until it rises by at most `max_gradient` along each continuous edge from a value below `cutoff`.
    pub fn limit_gradient(&self, mut field: Vec<f32>, max_gradient: f32, cutoff: f32) -> Vec<f32> {
        let sources = self.filter_sites(|site| field[site] < cutoff);
        self.propagate_bounds(&mut field, sources, |_, value, edge| {
            (value < cutoff).then(|| value + max_gradient * edge.offset.length())
        });
        field
    }
}
