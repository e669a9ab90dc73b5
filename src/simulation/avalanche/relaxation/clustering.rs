//! Clusters the point sources that are close relative to the radius of their pile, so that each cluster needs one priority flood.
//!
//! A volume V forms a cone of radius (3V / (π tan θ))^⅓ at the angle of repose θ.

use std::f64::consts::PI;

use glam::Vec2;
use rayon::prelude::*;

use super::links::{SnowColumn, StabilityModel};
use crate::simulation::graph::SiteGraph;

/// The radius of a cluster, as a fraction of the radius of the cone that its volume forms. Tuned by eye.
const CONE_RADIUS_FRACTION: f64 = 0.45;
/// The minimum radius of a cluster, as a fraction of the radius of the existing pile under its seed. Tuned by eye.
const EXISTING_PILE_RADIUS_FRACTION: f64 = 0.12;
/// The factor on both radii at the base of a slope, where clusters would show as beads along the bank.
const SLOPE_BASE_RADIUS_FACTOR: f64 = 0.4;

#[derive(Clone, Copy)]
pub(super) struct Cluster {
    /// The site nearest to the centroid.
    pub site: usize,
    pub volume: f64,
    /// Half of the horizontal line segment that approximates the distribution of the sources, in metres.
    pub half_extent: Vec2,
}

pub(super) struct SourceClusterer<'a> {
    graph: &'a SiteGraph,
    /// The volume at each site that belongs to no cluster yet.
    unclustered_volumes: Vec<f64>,
    is_visited: Vec<bool>,
    /// The breadth-first queue: the sites around the current seed, each with its offset from the seed.
    neighbourhood: Vec<(usize, Vec2)>,
}

impl<'a> SourceClusterer<'a> {
    pub fn new(graph: &'a SiteGraph) -> Self {
        let site_count = graph.sites.len();
        Self {
            graph,
            unclustered_volumes: vec![0.0; site_count],
            is_visited: vec![false; site_count],
            neighbourhood: Vec::new(),
        }
    }

    /// Clusters `sources`, which are pairs of a site and a volume, with the largest as seeds.
    pub fn cluster_sources(
        &mut self,
        mut sources: Vec<(usize, f64)>,
        model: &StabilityModel<'_>,
        columns: &[SnowColumn],
    ) -> Vec<Cluster> {
        sources.par_sort_unstable_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
        sources.iter().for_each(|&(site, volume)| self.unclustered_volumes[site] += volume);
        sources.iter().rev().filter_map(|&(site, _)| self.grow_cluster(site, columns[site].top, model)).collect()
    }

    /// Merges the sources around `seed_site` over continuous edges. Returns `None` if the seed is already clustered.
    fn grow_cluster(&mut self, seed_site: usize, seed_top: f64, model: &StabilityModel<'_>) -> Option<Cluster> {
        if self.unclustered_volumes[seed_site] == 0.0 {
            return None;
        }
        let repose_gradient = f64::from(model.compute_mean_gradient(seed_site));
        let radius_factor = if model.is_at_slope_base(seed_site) { SLOPE_BASE_RADIUS_FACTOR } else { 1.0 };
        let seed_depth = seed_top - f64::from(self.graph.sites[seed_site].floor());
        let min_radius = EXISTING_PILE_RADIUS_FRACTION * seed_depth / repose_gradient;
        let (mut volume, mut centroid, mut radius, mut queue_index) = (0.0, Vec2::ZERO, 0.0, 0);
        // The weighted mean of the offsets squared as complex numbers, in which opposite directions do not cancel.
        let mut second_moment = Vec2::ZERO;
        self.neighbourhood.clear();
        self.neighbourhood.push((seed_site, Vec2::ZERO));
        self.is_visited[seed_site] = true;
        while let Some(&(site, offset)) = self.neighbourhood.get(queue_index) {
            let source_volume = std::mem::take(&mut self.unclustered_volumes[site]);
            if source_volume > 0.0 {
                volume += source_volume;
                let (weight, deviation) = ((source_volume / volume) as f32, offset - centroid);
                centroid += deviation * weight;
                second_moment = (second_moment + deviation.rotate(deviation) * weight) * (1.0 - weight);
                let cone_radius = (3.0 * volume / (PI * repose_gradient)).cbrt();
                radius = (radius_factor * (CONE_RADIUS_FRACTION * cone_radius).max(min_radius)) as f32;
            }
            for edge in self.graph.iter_continuous_edges(site).filter(|edge| (offset + edge.offset).length() < radius) {
                if !std::mem::replace(&mut self.is_visited[edge.target as usize], true) {
                    self.neighbourhood.push((edge.target as usize, offset + edge.offset));
                }
            }
            queue_index += 1;
        }
        self.neighbourhood.iter().for_each(|&(site, _)| self.is_visited[site] = false);
        // A uniform distribution on a segment of half-length a has the variance a² / 3.
        let half_extent = Vec2::from_angle(second_moment.to_angle() / 2.0) * (3.0 * second_moment.length()).sqrt();
        let &(site, _) = self
            .neighbourhood
            .iter()
            .min_by(|(_, a), (_, b)| a.distance_squared(centroid).total_cmp(&b.distance_squared(centroid)))?;
        Some(Cluster { site, volume, half_extent })
    }
}
