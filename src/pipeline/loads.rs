//! The snow on each object, and the masses and loads that follow from a density.

use serde::{Deserialize, Serialize};

use super::field::SnowField;
use super::ground::GROUND_NAME;
use crate::scene::Scene;
use crate::simulation::weather::SiteMasses;

/// Standard gravity in m/s², times the kilopascals in a pascal.
const KILOPASCALS_PER_AREAL_MASS: f64 = 9.806_65e-3;

/// The snow on one object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Load {
    /// The index of the object in the scene. Added ground follows the last object.
    pub object: usize,
    /// The name of the object.
    pub name: String,
    /// The horizontal area that has open sky vertically above it, in m².
    pub open_area: f64,
    /// The horizontal area under solid snow, summed over all levels, in m².
    pub covered_area: f64,
    /// The horizontal area that is under open sky or under solid snow, counted once for all levels, in m².
    /// Records of release 0.2.0 have none.
    pub plan_area: Option<f64>,
    /// The volume of solid snow, in m³.
    pub volume: f64,
    /// The maximum depth, in metres.
    pub greatest_depth: f64,
    /// The mean density after a weather table, in kg/m³.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub density: Option<f64>,
    /// The maximum mass per horizontal area after a weather table, in kg/m².
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_areal_mass: Option<f64>,
}

impl Load {
    /// Returns the maximum pressure in kPa. `density` in kg/m³ applies unless the snow has its own.
    pub(super) fn compute_max_pressure(&self, density: f64) -> f64 {
        compute_pressure(self.max_areal_mass.unwrap_or(self.greatest_depth * density))
    }

    /// Adds solid snow. `density` is `None` if all snow has the same.
    fn add_snow(&mut self, area: f64, volume: f64, max_depth: f64, density: Option<f64>) {
        self.covered_area += area;
        self.volume += volume;
        self.greatest_depth = self.greatest_depth.max(max_depth);
        if let Some(density) = density {
            let mean_density = self.density.get_or_insert(density);
            *mean_density += (density - *mean_density) * volume / self.volume.max(f64::MIN_POSITIVE);
            self.max_areal_mass = Some(self.max_areal_mass.unwrap_or(0.0).max(max_depth * density));
        }
    }
}

/// The solid snow on one object, with its weight.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ObjectLoad {
    /// The areas and the volume.
    #[serde(flatten)]
    pub snow: Load,
    /// The mass, in kg.
    pub mass: f64,
    /// The weight divided by the plan area, in kPa.
    pub mean_load: f64,
    /// The maximum pressure, in kPa.
    pub max_load: f64,
}

impl ObjectLoad {
    /// `density` is in kg/m³.
    pub(crate) fn new(snow: Load, density: f64) -> Self {
        let (mass, area) = (snow.volume * snow.density.unwrap_or(density), snow.plan_area.unwrap_or(snow.covered_area));
        Self {
            mass,
            mean_load: if area > 0.0 { compute_pressure(mass / area) } else { 0.0 },
            max_load: snow.compute_max_pressure(density),
            snow,
        }
    }
}

/// Converts kg/m² to kPa.
pub(super) fn compute_pressure(areal_mass: f64) -> f64 {
    KILOPASCALS_PER_AREAL_MASS * areal_mass
}

impl SnowField {
    /// Lists the objects that are exposed to the sky or carry snow. `scene` must be the scene that was simulated.
    pub(super) fn compute_loads(&self, scene: &Scene, masses: Option<&SiteMasses>) -> Vec<Load> {
        let (graph, depths) = (&self.shaped.graph, &self.shaped.snowpack.depths);
        let find_object = |triangle: u32| {
            scene.parts.get(scene.find_part_index(triangle as usize)).map_or(scene.objects.len(), |part| part.object)
        };
        let object_indices = graph.map_sites(|_, site| find_object(site.triangle));
        let names = scene.objects.iter().map(|object| object.name.clone()).chain([GROUND_NAME.to_owned()]);
        let mut loads: Vec<Load> =
            names.enumerate().map(|(object, name)| Load { object, name, ..Load::default() }).collect();
        // The sites of a column are consecutive, so this identifies the further levels of an object.
        let mut last_columns = vec![None; loads.len()];
        for (site_index, (site, &object_index)) in graph.sites.iter().zip(&object_indices).enumerate() {
            if site.is_in_halo {
                continue;
            }
            let (load, area) = (&mut loads[object_index], f64::from(site.area));
            let (is_open, is_solid) = (site.ceiling == f32::INFINITY, self.shaped.is_solid[site_index]);
            if is_open {
                load.open_area += area;
            }
            if is_solid {
                let depth = f64::from(depths[site_index]);
                // Without a density for each site, pressed snow counts with the volume that it had.
                let mass_depth =
                    if masses.is_some() { depth } else { self.shaped.get_unpressed_depth(site_index).into() };
                load.add_snow(area, area * mass_depth, depth, masses.map(|masses| masses.densities[site_index].into()));
            }
            if (is_open || is_solid) && last_columns[object_index].replace(site.column) != Some(site.column) {
                *load.plan_area.get_or_insert_default() += area;
            }
        }
        for clump in &self.shaped.canopy.clumps {
            let load = &mut loads[find_object(clump.support_triangle)];
            *load.plan_area.get_or_insert_default() += f64::from(clump.area);
            load.add_snow(
                clump.area.into(),
                clump.volume.into(),
                clump.max_depth.into(),
                masses.map(|masses| masses.mean_density),
            );
        }
        loads.retain(|load| load.plan_area.is_some());
        loads
    }
}
