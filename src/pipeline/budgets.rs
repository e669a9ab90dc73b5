//! Measures the volumes and the masses that a report states.

use super::report::Volume;
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::weather::{MassBudget, SiteMasses};

/// The snow of a run.
pub(super) struct Inventory<'a> {
    pub shaped: &'a ShapedSnowpack,
    /// The dusting that the sites do not hold, in m³.
    pub wall_volume: f64,
    pub is_thin_snow_dusting: bool,
}

impl Inventory<'_> {
    pub fn measure_volume(&self) -> Volume {
        let budget = &self.shaped.snowpack.budget;
        let [solid_volume, dusting_volume] = self.integrate_depths(|_| 1.0, 1.0);
        let stored_volume = solid_volume + dusting_volume;
        let fresh_ratio = if stored_volume > 0.0 { 1.0 + budget.compaction / stored_volume } else { 1.0 };
        Volume {
            fallen: budget.inflow(),
            resting: solid_volume * fresh_ratio,
            dusting: dusting_volume * fresh_ratio,
            melted: budget.melted,
            left_scene: budget.left_scene,
            residual: budget.compute_residual(stored_volume),
            compacted: (budget.compaction != 0.0).then_some(solid_volume),
        }
    }

    /// Returns the masses of the solid snow and of the dusting after a weather table, and its budget.
    ///
    /// Shaping moves depths between sites of different densities, so this first scales `masses` to the simulated total.
    pub fn measure_masses(&self, masses: &mut SiteMasses) -> ([f64; 2], MassBudget) {
        let budget = masses.compute_budget(&self.shaped.snowpack.budget);
        let expected_mass = (budget.fallen - budget.melted - budget.left_scene - budget.residual).max(0.0);
        let [solid_mass, dusting_mass] =
            self.integrate_depths(|site| masses.densities[site].into(), masses.mean_density);
        let scale = if solid_mass + dusting_mass > 0.0 { expected_mass / (solid_mass + dusting_mass) } else { 1.0 };
        masses.mean_density *= scale;
        masses.densities.iter_mut().for_each(|density| *density *= scale as f32);
        ([solid_mass * scale, dusting_mass * scale], budget)
    }

    /// Returns the volumes of the solid snow and of the dusting, weighted by site. Snow without a site has `other_weight`.
    fn integrate_depths(&self, get_weight: impl Fn(usize) -> f64, other_weight: f64) -> [f64; 2] {
        let ShapedSnowpack { graph, snowpack, is_solid, canopy, .. } = self.shaped;
        let mut sums = [other_weight * canopy.compute_volume(), 0.0];
        for (site_index, (site, &depth)) in graph.sites.iter().zip(&snowpack.depths).enumerate() {
            let is_dusting = self.is_thin_snow_dusting && !is_solid[site_index];
            sums[usize::from(is_dusting)] +=
                site.budget_weight() * get_weight(site_index) * f64::from(site.area) * f64::from(depth);
        }
        [sums[0], sums[1] + other_weight * self.wall_volume]
    }
}
