//! The paths by which run-off reached each site, and their reversal.
//!
//! Run-off stops where it meets a pile, so its point of arrival moves upstream as the pile buries the slope. A pile that
//! grew where the first run-off stopped would leave a ditch between its crest and the slope.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::sort_key::to_sort_key;
use crate::simulation::graph::{EdgeKind, HalfEdge, SiteGraph};

/// A path is followed upstream from a site only if at least this fraction of its volume slid to it, and did not fall.
const MIN_SLIDING_FRACTION: f32 = 0.5;
/// A tributary with a smaller fraction of a site's inflow is ignored, because each one costs a pile.
const MIN_TRIBUTARY_FRACTION: f32 = 0.02;
/// The minimum number of sources in one parallel task, which amortises the scheduling overhead.
pub(super) const MIN_SOURCES_PER_TASK: usize = 1024;

/// Volumes are in m³.
pub(super) struct InflowPaths {
    /// For each half-edge, the volume that slid along its twin.
    edge_volumes: Vec<f32>,
    /// For each site, the volume that left it.
    outflow_volumes: Vec<f32>,
}

impl InflowPaths {
    pub fn new(graph: &SiteGraph) -> Self {
        Self { edge_volumes: vec![0.0; graph.edges.len()], outflow_volumes: vec![0.0; graph.sites.len()] }
    }

    /// Records that `volume` left `site` over `edge`.
    pub fn record_flow(&mut self, graph: &SiteGraph, site: usize, edge: &HalfEdge, volume: f64) {
        self.outflow_volumes[site] += volume as f32;
        if let Some(twin) = graph.find_twin(edge).filter(|_| edge.kind == EdgeKind::Continuous) {
            self.edge_volumes[twin] = volume as f32;
        }
    }

    /// Moves `sources`, which are pairs of a site and a volume, upstream through the sites for which `is_buried` holds.
    ///
    /// `get_stopped_volume` returns all the volume that has stopped at a site, by any path. The result may repeat a site.
    pub fn trace_upstream(
        &self,
        graph: &SiteGraph,
        sources: Vec<(usize, f64)>,
        get_stopped_volume: impl Fn(usize) -> f64 + Sync,
        is_buried: impl Fn(usize) -> bool,
    ) -> Vec<(usize, f64)> {
        // Run-off descends strictly, so in this order each site is complete when it is visited.
        let get_key = |site: usize| (to_sort_key(graph.sites[site].floor().into()), site);
        let get_edge_volumes = |site: usize| &self.edge_volumes[graph.sites[site].edge_range()];
        let find_sliding_inflow = |site: usize| {
            let min_inflow = MIN_SLIDING_FRACTION * self.outflow_volumes[site].max(get_stopped_volume(site) as f32);
            Some(get_edge_volumes(site).iter().sum::<f32>()).filter(|&inflow| inflow > min_inflow)
        };
        let (sliding_sources, mut traced_sources): (Vec<_>, Vec<_>) = sources
            .into_par_iter()
            .with_min_len(MIN_SOURCES_PER_TASK)
            .partition(|&(site, _)| find_sliding_inflow(site).is_some());
        let mut queue: BTreeMap<_, f64> =
            sliding_sources.into_iter().map(|(site, volume)| (get_key(site), volume)).collect();
        while let Some(((_, site), volume)) = queue.pop_first() {
            let Some(inflow) = find_sliding_inflow(site) else {
                traced_sources.push((site, volume));
                continue;
            };
            let tributaries = (graph.get_edges(site).iter().zip(get_edge_volumes(site)))
                .filter(|&(_, &edge_volume)| edge_volume > MIN_TRIBUTARY_FRACTION * inflow)
                .map(|(edge, &edge_volume)| (edge.target as usize, f64::from(edge_volume)));
            let scale = volume / tributaries.clone().map(|(_, edge_volume)| edge_volume).sum::<f64>();
            let mut remaining_volume = 0.0;
            for (upstream_site, edge_volume) in tributaries {
                if is_buried(upstream_site) {
                    *queue.entry(get_key(upstream_site)).or_default() += scale * edge_volume;
                } else {
                    remaining_volume += scale * edge_volume;
                }
            }
            traced_sources.extend((remaining_volume > 0.0).then_some((site, remaining_volume)));
        }
        traced_sources
    }
}
