//! The report of a run. Field names are the keys of its JSON form.

use serde::{Deserialize, Serialize};

use super::loads::{Load, ObjectLoad, compute_pressure};
use super::sharing::Instances;
use super::warnings::Warning;
use super::weather_summary::WeatherSummary;
use crate::analysis::{NonSolidObject, SceneSize};
use crate::settings::{Length, Settings};
use crate::simulation::Stop;
use crate::simulation::weather::MassBudget;
use crate::simulation::wind::FlowConvergence;

/// Identifies the physics and its defaults. It is incremented whenever the same settings give other results, so that
/// a sweep never mixes them. Releases 0.1.0 and 0.2.0 count as 1 and 2.
pub(crate) const MODEL_VERSION: u32 = 9;
/// In kg/m³.
const WATER_DENSITY: f64 = 1000.0;

/// The settings, results and timings of a run. Lengths are in metres.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of the report format.
    pub format: u32,
    /// The version of snowlay.
    pub version: String,
    /// The version of the model. Reports of release 0.2.0 have none.
    pub model_version: Option<u32>,
    /// The settings with every default resolved, which reproduce the run.
    pub settings: Settings,
    /// The scene's dimensions and triangle count.
    pub scene: SceneSize,
    /// The weather table, if there was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weather: Option<WeatherSummary>,
    /// The volume budget.
    pub volume: Volume,
    /// The masses at the `density` of the settings. Reports of release 0.2.0 and the records of a sweep have none.
    pub mass: Option<Mass>,
    /// The solid snow on each object that is exposed to the sky or carries any.
    #[serde(default)]
    pub loads: Vec<ObjectLoad>,
    /// The number and spacing of the launch sites.
    pub sites: Sampling,
    /// The tiles, if the scene was simulated in tiles.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tiles: Option<Tiles>,
    /// The convergence of the avalanches.
    pub settling: Settling,
    /// The convergence of the wind's flow, if one was solved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flow: Option<FlowConvergence>,
    /// The number of added triangles.
    pub triangles: Triangles,
    /// How the copies of repeated meshes get their snow.
    #[serde(default)]
    pub instances: Instances,
    /// The number of bytes added to the output file, if one was written.
    pub bytes_added: Option<u64>,
    /// The name of the object that was ignored as a sky dome.
    pub sky_dome: Option<String>,
    /// The objects with a part that was ignored as invisible, as a decal or as an outline hull.
    #[serde(default)]
    pub non_solid_objects: Vec<NonSolidObject>,
    /// The files outside the scene's directory that were read with the scene.
    #[serde(default)]
    pub external_files: Vec<String>,
    /// The duration of each stage.
    pub seconds: Seconds,
    /// Likely mistakes in the settings, and results that fall short of them. They are serialised as strings.
    pub warnings: Vec<Warning>,
}

impl Report {
    /// The depth on open, level ground that the run's scales follow: the setting, or the greatest of a weather table.
    pub fn get_nominal_depth(&self) -> Option<Length> {
        self.settings.depth.or(self.weather.as_ref().map(|weather| Length::from_metres(weather.peak_depth)))
    }
}

/// The volume budget in m³ of fresh snow. `resting`, `dusting`, `melted` and `left_scene` add up to `fallen`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Volume {
    /// Snow that landed on the scene.
    pub fallen: f64,
    /// Solid snow.
    pub resting: f64,
    /// Snow too thin to be a solid.
    pub dusting: f64,
    /// Snow that reached a bare surface, or was lost to the sun.
    pub melted: f64,
    /// Snow that slid or fell over the scene's outer edge.
    pub left_scene: f64,
    /// The conservation error: `fallen` minus the other four terms, which are measured independently.
    #[serde(default)]
    pub residual: f64,
    /// The volume that the solid snow occupies, if it has been compacted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compacted: Option<f64>,
}

/// The mass of the snow on the scene.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mass {
    /// The mass of the solid snow, in kg.
    pub resting: f64,
    /// The mass of the dusting, in kg.
    pub dusting: f64,
    /// The depth of water with the mass of both, over the scene's horizontal area, in metres.
    pub water_equivalent: f64,
    /// The weight of both divided by that area, in kPa.
    pub mean_load: f64,
    /// The maximum pressure, in kPa.
    pub max_load: f64,
    /// The masses that entered and left the scene during a weather table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget: Option<MassBudget>,
}

impl Mass {
    /// `loads` lists all objects, and `density` is in kg/m³.
    pub(crate) fn new(volume: &Volume, loads: &[Load], density: f64) -> Self {
        Self::from_masses([volume.resting * density, volume.dusting * density], loads, density)
    }

    /// `density` applies to the `loads` that have none of their own.
    pub(super) fn from_masses([resting, dusting]: [f64; 2], loads: &[Load], density: f64) -> Self {
        let scene_area: f64 = loads.iter().map(|load| load.open_area).sum();
        let areal_mass = if scene_area > 0.0 { (resting + dusting) / scene_area } else { 0.0 };
        Self {
            resting,
            dusting,
            water_equivalent: areal_mass / WATER_DENSITY,
            mean_load: compute_pressure(areal_mass),
            max_load: loads.iter().map(|load| load.compute_max_pressure(density)).fold(0.0, f64::max),
            budget: None,
        }
    }
}

/// The result of sampling the scene with launch sites.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sampling {
    /// The number of sites that snow can reach.
    pub count: usize,
    /// The finest spacing that was reached everywhere it was needed.
    pub spacing: f64,
}

/// The tiles of a run.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tiles {
    /// The number of all tiles.
    pub count: usize,
    /// The number of tiles that an interrupted run had stored.
    pub resumed: usize,
    /// The number of sites in all halos, which [`Sampling::count`] excludes.
    pub halo_sites: usize,
}

/// The convergence of the avalanche relaxation.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settling {
    /// The number of relaxation passes.
    pub passes: usize,
    /// The reason why the relaxation stopped.
    pub stop: Stop,
}

/// Counts of added triangles as drawn, with every instance of a shared mesh.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Triangles {
    /// The triangle count of the closed shells.
    pub snow: usize,
    /// The triangle count of the dusting, and of the wet fringe of a thaw.
    pub dusting: usize,
    /// The triangle count of the icicles.
    #[serde(default)]
    pub ice: usize,
}

/// Wall-clock seconds, without reading and writing files.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Seconds {
    /// Measuring the scene and building the BVH.
    pub prepare: f64,
    /// Placing sites and launching their flakes.
    pub sites: f64,
    /// Building the site graph.
    pub links: f64,
    /// Depositing the snowfall.
    pub fall: f64,
    /// Relaxing unstable slopes.
    pub avalanches: f64,
    /// Smoothing the surface, and adding relief and rims.
    pub shape: f64,
    /// Building the output meshes.
    pub mesh: f64,
}
