//! The boundary of a layer in the site graph: the half-edges that leave the covered sites, linked into loops.
//!
//! Within each triangle of the sky triangulation, connected covered sites form a closed loop or an open path. The
//! boundary joins the two ends of each open path, so every mesh edge is used once in each direction for any scene.

use std::ops::{Add, Mul};

use rayon::prelude::*;
use smallvec::SmallVec;

use crate::simulation::graph::{EdgeKind, HalfEdge, SiteGraph};

/// The minimum number of sites or crossings in one parallel task, which amortises the cost of scheduling it.
pub(super) const MIN_ITEMS_PER_TASK: usize = 1024;

/// A half-edge from a covered site on which the layer ends.
#[derive(Clone, Copy)]
pub struct BoundaryCrossing {
    pub site: u32,
    pub edge_index: u32,
    /// The index of the preceding crossing in its loop.
    pub previous: u32,
    /// The index of the following crossing. Where the loop runs along +X, the layer lies towards +Z.
    pub next: u32,
}

pub struct LayerBoundary<'a> {
    pub(super) graph: &'a SiteGraph,
    pub(super) is_covered: &'a [bool],
    /// Sorted by site, then by edge index.
    pub(super) crossings: Vec<BoundaryCrossing>,
    /// The index of each site's first crossing.
    crossing_offsets: Vec<u32>,
}

impl<'a> LayerBoundary<'a> {
    pub fn new(graph: &'a SiteGraph, is_covered: &'a [bool]) -> Self {
        let mut boundary = Self { graph, is_covered, crossings: Vec::new(), crossing_offsets: Vec::new() };
        let crossing_counts = graph.map_sites(|site, _| boundary.iter_crossing_edges(site).count() as u8);
        boundary.crossing_offsets = crossing_counts
            .iter()
            .scan(0, |total, &count| Some(std::mem::replace(total, *total + u32::from(count))))
            .collect();
        let mut crossings: Vec<BoundaryCrossing> = (0..graph.sites.len())
            .into_par_iter()
            .with_min_len(MIN_ITEMS_PER_TASK)
            .filter(|&site| crossing_counts[site] > 0)
            .flat_map_iter(|site| boundary.iter_site_crossings(site))
            .collect();
        for index in 0..crossings.len() {
            let previous = crossings[index].previous as usize;
            crossings[previous].next = index as u32;
        }
        boundary.crossings = crossings;
        boundary
    }

    pub fn get_crossings(&self) -> &[BoundaryCrossing] {
        &self.crossings
    }

    /// Returns `compute_value(crossing_index, crossing)` for each crossing, in parallel.
    pub fn map_crossings<T: Send>(&self, compute_value: impl Fn(usize, &BoundaryCrossing) -> T + Sync) -> Vec<T> {
        let crossings = self.crossings.par_iter().enumerate().with_min_len(MIN_ITEMS_PER_TASK);
        crossings.map(|(index, crossing)| compute_value(index, crossing)).collect()
    }

    /// Filters one value per crossing along the boundary loops with the kernel [1, 2, 1] / 4, `pass_count` times.
    pub fn blur_values<T: Copy + Send + Sync + Add<Output = T> + Mul<f32, Output = T>>(
        &self,
        mut values: Vec<T>,
        pass_count: usize,
    ) -> Vec<T> {
        for _ in 0..pass_count {
            values = self.map_crossings(|index, crossing| {
                values[index] * 0.5 + (values[crossing.previous as usize] + values[crossing.next as usize]) * 0.25
            });
        }
        values
    }

    /// Visits the open paths that start at `site`, and the closed loops in which `site` has the lowest index.
    ///
    /// `visit_polygon` receives the sites and, for an open path, the crossing indices at its last and its first site.
    /// A boundary loop of two crossings is a slit with no area, whose two sides would share their edges. The paths
    /// beside it count as closed loops, which closes the slit.
    pub(super) fn for_each_polygon(&self, site: usize, mut visit_polygon: impl FnMut(&[u32], Option<[usize; 2]>)) {
        let mut crossing_index = self.crossing_offsets[site] as usize;
        let mut sites: SmallVec<u32, 8> = SmallVec::new();
        for edge_index in self.graph.sites[site].edge_range() {
            let previous_edge = self.get_previous_edge(site, edge_index);
            if self.is_crossing(&self.graph.edges[edge_index]) {
                let BoundaryCrossing { previous, next, .. } = self.crossings[crossing_index];
                let end_crossings = (previous != next).then_some([previous as usize, crossing_index]);
                sites.clear();
                self.trace_path(site, previous_edge, |path_site| sites.push(path_site));
                visit_polygon(&sites, end_crossings);
                crossing_index += 1;
            } else if (site as u32) < self.graph.edges[previous_edge].target.min(self.graph.edges[edge_index].target) {
                sites.clear();
                let exit = self.trace_path(site, previous_edge, |path_site| sites.push(path_site));
                if exit.is_none() && sites.iter().all(|&path_site| path_site >= site as u32) {
                    visit_polygon(&sites, None);
                }
            }
        }
    }

    fn is_crossing(&self, edge: &HalfEdge) -> bool {
        edge.kind != EdgeKind::Continuous || !self.is_covered[edge.target as usize]
    }

    fn iter_crossing_edges(&self, site: usize) -> impl Iterator<Item = usize> {
        let edge_indices = if self.is_covered[site] { self.graph.sites[site].edge_range() } else { 0..0 };
        edge_indices.filter(|&edge_index| self.is_crossing(&self.graph.edges[edge_index]))
    }

    /// Yields the crossings of `site` with `previous` set and `next` still 0.
    fn iter_site_crossings(&self, site: usize) -> impl Iterator<Item = BoundaryCrossing> {
        self.iter_crossing_edges(site).map(move |edge_index| {
            let exit = self.trace_path(site, self.get_previous_edge(site, edge_index), |_| {});
            let previous = exit.map_or(0, |(last_site, exit_edge)| self.find_crossing_index(last_site, exit_edge));
            BoundaryCrossing { site: site as u32, edge_index: edge_index as u32, previous, next: 0 }
        })
    }

    fn find_crossing_index(&self, site: usize, edge_index: usize) -> u32 {
        let preceding_edges = self.iter_crossing_edges(site).take_while(|&other_index| other_index < edge_index);
        self.crossing_offsets[site] + preceding_edges.count() as u32
    }

    /// Returns the edge that precedes `edge_index` in the angular order around `site`.
    fn get_previous_edge(&self, site: usize, edge_index: usize) -> usize {
        let edge_indices = self.graph.sites[site].edge_range();
        if edge_index == edge_indices.start { edge_indices.end - 1 } else { edge_index - 1 }
    }

    /// Traverses the sky triangle that follows `edge_index` in the angular order around `start_site`.
    ///
    /// Visits its connected sites, and returns the last one with the edge on which the layer ends, unless they form a loop.
    #[inline]
    fn trace_path(
        &self,
        start_site: usize,
        mut edge_index: usize,
        mut visit_site: impl FnMut(u32),
    ) -> Option<(usize, usize)> {
        let mut site = start_site;
        loop {
            visit_site(site as u32);
            let edge = &self.graph.edges[edge_index];
            if self.is_crossing(edge) {
                return Some((site, edge_index));
            }
            site = Some(edge.target as usize).filter(|&site| site != start_site)?;
            edge_index =
                self.get_previous_edge(site, self.graph.sites[site].first_edge as usize + usize::from(edge.twin_slot));
        }
    }
}
