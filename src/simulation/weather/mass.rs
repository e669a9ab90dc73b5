//! Follows the mass and the fresh volume of compacting snow through processes that only move depths.
//!
//! What a process takes from a site has that site's density. It mixes with the snow that entered the scene, and the
//! sites that gain and the outflows get that mixture. The outflows are the process's own, so the residual is measured.

use glam::DVec2;
use serde::{Deserialize, Serialize};

use super::compaction::compute_compacted_density;
use crate::simulation::Snowpack;
use crate::simulation::budget::VolumeBudget;
use crate::simulation::graph::SiteGraph;

/// The mass budget of a weather table, in kg.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MassBudget {
    /// Snow that landed on the scene.
    pub fallen: f64,
    /// Snow that melted, or became ice.
    pub melted: f64,
    /// Snow that slid or blew out of the scene.
    pub left_scene: f64,
    /// The conservation error: `fallen` minus the other terms and the mass on the scene, which is summed over the sites.
    pub residual: f64,
}

pub struct SnowMass {
    /// At each site, the depth that its snow had when it was fresh, and its mass in kg/m².
    contents: Vec<DVec2>,
    /// The depths and the volume budget that `contents` belongs to.
    depths: Vec<f32>,
    volume_budget: VolumeBudget,
    budget: MassBudget,
    /// The mass on foliage, in kg.
    intercepted_mass: f64,
    /// The density of the snow that enters the scene, in kg/m³.
    pub fresh_density: f64,
}

/// The final densities in kg/m³, and the budget up to the shaping.
pub struct SiteMasses {
    pub densities: Vec<f32>,
    pub mean_density: f64,
    budget: MassBudget,
    volume_budget: VolumeBudget,
}

impl SnowMass {
    pub fn new(graph: &SiteGraph, fresh_density: f64) -> Self {
        Self {
            contents: vec![DVec2::ZERO; graph.sites.len()],
            depths: vec![0.0; graph.sites.len()],
            volume_budget: VolumeBudget::default(),
            budget: MassBudget::default(),
            intercepted_mass: 0.0,
            fresh_density,
        }
    }

    /// Returns the density at `site`, in kg/m³.
    pub fn get_density(&self, site: usize) -> f64 {
        if self.depths[site] > 0.0 { self.contents[site].y / f64::from(self.depths[site]) } else { self.fresh_density }
    }

    /// Follows the changes of `snowpack` since the last call, and converts its new outflows to fresh volumes.
    /// `intercepted_volume` has moved to foliage.
    pub fn update(&mut self, graph: &SiteGraph, snowpack: &mut Snowpack, intercepted_volume: f64) {
        let (budget, previous_budget) = (&mut snowpack.budget, self.volume_budget);
        let inflow = budget.inflow() - previous_budget.inflow();
        let (mut mixed_volume, mut mixed_contents) = (inflow, inflow * DVec2::new(1.0, self.fresh_density));
        for (site_index, site) in graph.sites.iter().enumerate() {
            let [previous_depth, depth] = [self.depths[site_index], snowpack.depths[site_index]].map(f64::from);
            if depth < previous_depth {
                let removed_contents = self.contents[site_index] * (1.0 - depth / previous_depth);
                self.contents[site_index] -= removed_contents;
                mixed_volume += (previous_depth - depth) * f64::from(site.area);
                mixed_contents += removed_contents * f64::from(site.area);
            }
        }
        let mixture =
            if mixed_volume > 0.0 { mixed_contents / mixed_volume } else { DVec2::new(1.0, self.fresh_density) };
        for ((contents, previous_depth), &depth) in self.contents.iter_mut().zip(&mut self.depths).zip(&snowpack.depths)
        {
            *contents += mixture * (f64::from(depth) - f64::from(std::mem::replace(previous_depth, depth))).max(0.0);
        }

        let (melted, left_scene) =
            (budget.melted - previous_budget.melted, budget.left_scene - previous_budget.left_scene);
        budget.melted += (mixture.x - 1.0) * melted;
        budget.left_scene += (mixture.x - 1.0) * left_scene;
        budget.compaction -= (mixture.x - 1.0) * (melted + left_scene);
        self.budget.fallen += self.fresh_density * inflow;
        self.budget.melted += mixture.y * melted;
        self.budget.left_scene += mixture.y * left_scene;
        self.intercepted_mass += mixture.y * intercepted_volume;
        self.volume_budget = *budget;
    }

    /// Compacts `snowpack`, which must not have changed since the last update, for `duration` seconds at `temperature`.
    pub fn compact(&mut self, graph: &SiteGraph, snowpack: &mut Snowpack, temperature: f64, duration: f64) {
        if duration <= 0.0 {
            return;
        }
        snowpack.depths = graph.map_sites(|site, _| match self.depths[site] {
            0.0 => 0.0,
            depth => {
                let density = self.get_density(site);
                depth
                    * (density / compute_compacted_density(density, self.contents[site].y, temperature, duration))
                        as f32
            }
        });
        snowpack.budget.compaction += graph.compute_volume(&self.depths) - graph.compute_volume(&snowpack.depths);
        self.depths.clone_from(&snowpack.depths);
        self.volume_budget = snowpack.budget;
    }

    pub fn into_site_masses(self, graph: &SiteGraph) -> SiteMasses {
        let site_mass: f64 =
            graph.sites.iter().zip(&self.contents).map(|(site, contents)| f64::from(site.area) * contents.y).sum();
        let MassBudget { fallen, melted, left_scene, .. } = self.budget;
        let volume = graph.compute_volume(&self.depths);
        let mean_density = if volume > 0.0 { site_mass / volume } else { self.fresh_density };
        SiteMasses {
            densities: graph.map_sites(
                |site, _| if self.depths[site] > 0.0 { self.get_density(site) } else { mean_density } as f32,
            ),
            mean_density,
            budget: MassBudget {
                residual: fallen - melted - left_scene - site_mass - self.intercepted_mass,
                ..self.budget
            },
            volume_budget: self.volume_budget,
        }
    }
}

impl SiteMasses {
    /// Returns the budget with the few fluxes of the shaping, which ended with `volume_budget`, at the mean density.
    pub fn compute_budget(&self, volume_budget: &VolumeBudget) -> MassBudget {
        let compute_mass = |get_volume: fn(&VolumeBudget) -> f64| {
            self.mean_density * (get_volume(volume_budget) - get_volume(&self.volume_budget))
        };
        MassBudget {
            fallen: self.budget.fallen + compute_mass(VolumeBudget::inflow),
            melted: self.budget.melted + compute_mass(|budget| budget.melted),
            left_scene: self.budget.left_scene + compute_mass(|budget| budget.left_scene),
            residual: self.budget.residual,
        }
    }
}
