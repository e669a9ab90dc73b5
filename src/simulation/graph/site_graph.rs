//! The site graph's storage, adjacency queries and parallel iteration.

use std::sync::Arc;

use rayon::prelude::*;

use super::half_edge::{EdgeKind, HalfEdge};
use super::radial::RadialFrames;
use super::site::Site;
use crate::simulation::modifier::SnowModifier;

/// The minimum number of sites in one parallel task, which amortises the scheduling overhead.
pub(super) const MIN_SITES_PER_TASK: usize = 1024;

/// Sites, in an order that keeps most neighbours close in memory, and their outgoing half-edges.
#[derive(Clone)]
pub struct SiteGraph {
    pub sites: Vec<Site>,
    pub edges: Vec<HalfEdge>,
    /// The finest spacing of the columns, in metres.
    pub spacing: f32,
    /// The world positions of the sites, if up is radial.
    pub radial_frames: Option<Arc<RadialFrames>>,
    /// `None` if no override or paint applies.
    pub settings: Option<Arc<SiteSettings>>,
}

/// The settings that vary between the sites of a graph.
pub struct SiteSettings {
    /// One for each site, blended across the borders between parts. Empty without overrides.
    pub modifiers: Vec<SnowModifier>,
    /// The modifiers before blending, without duplicates.
    pub distinct_modifiers: Vec<SnowModifier>,
    /// For each site, the product of the overridden depth's factor and the painted weight.
    pub snowfall_factors: Vec<f32>,
    pub melt_weights: Vec<f32>,
}

impl SiteGraph {
    /// Returns the outgoing half-edges of `site`.
    pub fn get_edges(&self, site: usize) -> &[HalfEdge] {
        &self.edges[self.sites[site].edge_range()]
    }

    /// Returns the index of the half-edge from the target of `edge` back to its source column.
    pub fn find_twin(&self, edge: &HalfEdge) -> Option<usize> {
        edge.target_site().map(|target| self.sites[target].first_edge as usize + edge.twin_slot as usize)
    }

    /// Blocks each continuous edge without a continuous twin. Such edges arise on the seams between the charts of a planet.
    ///
    /// Twins must be mutual, or a traversal of the edges around a face might never return to its start.
    pub fn block_asymmetric_edges(&mut self) {
        let replacements = self.filter_map_edges(|site, edge_index, edge| {
            let is_twin_valid = |twin_index: usize| {
                self.sites[edge.target as usize].edge_range().contains(&twin_index) && {
                    let twin = &self.edges[twin_index];
                    twin.kind == EdgeKind::Continuous
                        && twin.target == site as u32
                        && self.find_twin(twin) == Some(edge_index)
                }
            };
            (edge.kind == EdgeKind::Continuous && !self.find_twin(edge).is_some_and(is_twin_valid)).then(|| HalfEdge {
                twin_slot: edge.twin_slot,
                ..HalfEdge::new_blocked(edge.offset, self.sites[site].floor())
            })
        });
        for (_, edge_index, blocked_edge) in replacements {
            self.edges[edge_index] = blocked_edge;
        }
    }

    /// Iterates over the half-edges from `site` to neighbours on the same support.
    pub fn iter_continuous_edges(&self, site: usize) -> impl Iterator<Item = &HalfEdge> {
        self.get_edges(site).iter().filter(|edge| edge.kind == EdgeKind::Continuous)
    }

    pub fn has_drop_edge(&self, site: usize) -> bool {
        self.get_edges(site).iter().any(|edge| edge.kind == EdgeKind::Drop)
    }

    /// Whether the support of a neighbour slopes the opposite way, at least half as steeply, as at a crest or a groove.
    pub fn is_at_fold(&self, site: usize) -> bool {
        let gradient = self.sites[site].gradient;
        self.iter_continuous_edges(site)
            .any(|edge| self.sites[edge.target as usize].gradient.dot(gradient) < -0.5 * gradient.length_squared())
    }

    /// Searches upward from `site` for the first site of its column whose ceiling is at least `height`.
    /// Returns the column's top site if there is none.
    pub fn find_site_at_height(&self, mut site: usize, height: f32) -> usize {
        while site > 0 && self.sites[site].ceiling < height && self.sites[site - 1].column == self.sites[site].column {
            site -= 1;
        }
        site
    }

    /// Returns the index of the highest site of each column.
    pub fn find_top_sites(&self) -> Vec<usize> {
        let is_top = |&site: &usize| site == 0 || self.sites[site - 1].column != self.sites[site].column;
        (0..self.sites.len()).filter(is_top).collect()
    }

    /// Evaluates `compute_value(site_index, site)` for every site in parallel.
    pub fn map_sites<T: Send>(&self, compute_value: impl Fn(usize, &Site) -> T + Sync) -> Vec<T> {
        crate::runtime::check_interrupt();
        let sites = self.sites.par_iter().enumerate().with_min_len(MIN_SITES_PER_TASK);
        sites.map(|(site_index, site)| compute_value(site_index, site)).collect()
    }

    /// Returns the indices of the sites that satisfy `is_included`, in order.
    pub fn filter_sites(&self, is_included: impl Fn(usize) -> bool + Sync) -> Vec<usize> {
        (0..self.sites.len())
            .into_par_iter()
            .with_min_len(MIN_SITES_PER_TASK)
            .filter(|&site| is_included(site))
            .collect()
    }

    /// Evaluates `compute_value(site_index, edge_index, edge)` for every half-edge in parallel.
    /// Returns `(site_index, edge_index, value)` for each `Some(value)`, in site order.
    pub fn filter_map_edges<T: Send>(
        &self,
        compute_value: impl Fn(usize, usize, &HalfEdge) -> Option<T> + Sync,
    ) -> Vec<(usize, usize, T)> {
        let compute_value = &compute_value;
        let sites = self.sites.par_iter().enumerate().with_min_len(MIN_SITES_PER_TASK);
        sites
            .flat_map_iter(|(site_index, site)| {
                site.edge_range().filter_map(move |edge_index| {
                    Some((site_index, edge_index, compute_value(site_index, edge_index, &self.edges[edge_index])?))
                })
            })
            .collect()
    }

    /// Returns the volume, in cubic metres, of a layer with the per-site `depths`.
    pub fn compute_volume(&self, depths: &[f32]) -> f64 {
        self.compute_weighted_volume(depths, |_| 1.0)
    }

    /// As [`compute_volume`](Self::compute_volume), without the sites of a halo.
    pub fn compute_budget_volume(&self, depths: &[f32]) -> f64 {
        self.compute_weighted_volume(depths, Site::budget_weight)
    }

    fn compute_weighted_volume(&self, depths: &[f32], get_weight: impl Fn(&Site) -> f64 + Sync) -> f64 {
        let sum_chunk = |(sites, depths): (&[Site], &[f32])| -> f64 {
            sites
                .iter()
                .zip(depths)
                .map(|(site, &depth)| get_weight(site) * f64::from(site.area) * f64::from(depth))
                .sum()
        };
        let chunks = self.sites.par_chunks(MIN_SITES_PER_TASK).zip(depths.par_chunks(MIN_SITES_PER_TASK));
        // A sequential sum of fixed chunks is independent of the thread count.
        chunks.map(sum_chunk).collect::<Vec<_>>().into_iter().sum()
    }
}
