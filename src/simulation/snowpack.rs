//! The snow depth at each site, with its volume budget and the convergence status of the avalanches.

use serde::{Deserialize, Serialize};

use super::budget::VolumeBudget;
use crate::simulation::graph::SiteGraph;

/// Sets `depths` to zero at the bare sites, and returns the removed volume for the budget, in m³.
pub fn remove_from_bare_sites(graph: &SiteGraph, depths: &mut [f32]) -> f64 {
    let remove_volume = |index: usize| {
        let site = &graph.sites[index];
        site.budget_weight() * f64::from(std::mem::take(&mut depths[index])) * f64::from(site.area)
    };
    graph.filter_sites(|site| graph.sites[site].is_bare).into_iter().map(remove_volume).sum()
}

/// The reason why the avalanche solver terminated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// Every slope is stable.
    Stable,
    /// The volume that the last passes moved was below the convergence threshold.
    AlmostStill,
    /// The maximum pass count was reached.
    PassLimit,
    /// The time limit was reached.
    TimeLimit,
}

/// The snow that rests on the sites, and the budget of the volume that left them.
#[derive(Clone)]
pub struct Snowpack {
    /// The vertical depth at each site, in metres.
    pub depths: Vec<f32>,
    /// The part of each depth that has hardened, and that cohesion pins whatever falls on it. It may be empty.
    pub hardened_depths: Vec<f32>,
    pub budget: VolumeBudget,
    /// The total count of avalanche passes.
    pub pass_count: usize,
    /// The worst termination reason of any avalanche run, in the order of [`Stop`].
    pub stop: Stop,
}

impl Snowpack {
    pub fn empty(graph: &SiteGraph) -> Self {
        Self {
            depths: vec![0.0; graph.sites.len()],
            hardened_depths: Vec::new(),
            budget: VolumeBudget::default(),
            pass_count: 0,
            stop: Stop::Stable,
        }
    }

    /// Removes `melted_depths`, and adds their volume to `budget.melted`.
    pub(super) fn melt_depths(&mut self, graph: &SiteGraph, melted_depths: &[f32]) {
        self.depths.iter_mut().zip(melted_depths).for_each(|(depth, melted_depth)| *depth -= melted_depth);
        self.budget.melted += graph.compute_budget_volume(melted_depths);
    }

    /// Removes the snow from the bare sites, and adds its volume to `budget.melted`.
    pub fn melt_bare_sites(&mut self, graph: &SiteGraph) {
        self.budget.melted += remove_from_bare_sites(graph, &mut self.depths);
    }
}
