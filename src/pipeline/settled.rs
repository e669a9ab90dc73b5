//! The result of the simulation, before meshing.

use std::sync::Arc;

use glam::Vec3;

use super::airflow::Airflow;
use super::analyzed_scene::AnalyzedScene;
use super::bake::bake_scene;
use super::budgets::Inventory;
use super::error::Error;
use super::field::SnowField;
use super::hints::collect_hints;
use super::loads::{Load, ObjectLoad};
use super::no_snow::create_no_snow_warning;
use super::output_meshes::{LocalMeshes, MeshingInputs, OutputMeshBuilder};
use super::parameters::{ResolvedParameters, to_shortest_length};
use super::partition::MeshPartition;
use super::report::{MODEL_VERSION, Mass, Report, Sampling, Seconds, Settling, Triangles};
use super::result::{Cover, SiteSample};
use super::simulate::SimulationOutcome;
use super::thin_snow::ThinSnow;
use super::triangle_budget::TriangleBudget;
use super::warnings::{Warning, collect_simulation_warnings};
use crate::runtime::{Observer, Stage, StageTimer, run_in_thread_pool};
use crate::scene::{AddedMesh, BakedSnow};
use crate::settings::Settings;
use crate::simulation::SimulationResult;
use crate::simulation::sampling::RefinementLimit;

const REPORT_FORMAT: u32 = 1;
/// A draft omits a dusting with less than this ratio to the volume of the solid snow. Tuned by eye.
const MIN_DRAFT_DUSTING_RATIO: f64 = 0.02;

/// Settled snow that has not been meshed yet.
pub struct Settled<'a> {
    analyzed: Arc<AnalyzedScene<'a>>,
    parameters: ResolvedParameters,
    thin_snow: Option<ThinSnow>,
    meshing_inputs: MeshingInputs,
    wind: Option<Airflow>,
    /// The depth field and its statistics.
    pub field: SnowField,
    /// The report of the run so far. Its triangle counts are zero.
    pub report: Report,
}

impl<'a> Settled<'a> {
    pub(super) fn new(
        analyzed: Arc<AnalyzedScene<'a>>,
        requested: &Settings,
        parameters: ResolvedParameters,
        SimulationOutcome { mut result, thin_snow, wall_volume, proxy_warnings }: SimulationOutcome,
        timer: &StageTimer<'_>,
    ) -> Self {
        let (shaped, metrics) = (&result.shaped, &analyzed.metrics);
        let spacing = match result.refinement_limit {
            Some(RefinementLimit::SiteCap(factor) | RefinementLimit::TimeLimit(factor)) => {
                factor * parameters.detail_spacing
            }
            None => parameters.detail_spacing,
        };
        let undecodable_materials = analyzed.selection.iter_undecodable_materials();
        let opacity_warnings =
            undecodable_materials.map(|name| Warning::UndecodableOpacity { material: name.to_owned() }).collect();
        let density = parameters.settings.resolve_density();
        let inventory = Inventory { shaped, wall_volume, is_thin_snow_dusting: parameters.is_thin_snow_dusting };
        let simulated_masses = result.masses.as_mut().map(|masses| inventory.measure_masses(masses));
        let mut report = Report {
            format: REPORT_FORMAT,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            model_version: Some(MODEL_VERSION),
            settings: parameters.settings.clone(),
            scene: metrics.get_size(analyzed.scene()),
            weather: None,
            volume: inventory.measure_volume(),
            mass: None,
            loads: Vec::new(),
            sites: Sampling {
                count: shaped.graph.sites.iter().filter(|site| !site.is_in_halo).count(),
                spacing: to_shortest_length(spacing).metres(),
            },
            tiles: None,
            settling: Settling { passes: shaped.snowpack.pass_count, stop: shaped.snowpack.stop },
            flow: result.wind_field.as_ref().and_then(|field| field.get_convergence()),
            triangles: Triangles { snow: 0, dusting: 0, ice: 0 },
            instances: parameters.sharing.count_instances(),
            bytes_added: None,
            sky_dome: analyzed.selection.sky_dome.clone(),
            non_solid_objects: analyzed.selection.non_solid_objects.clone(),
            external_files: Vec::new(),
            seconds: collect_seconds(timer),
            warnings: [
                opacity_warnings,
                collect_hints(analyzed.scene(), metrics, requested),
                collect_simulation_warnings(&result, &parameters),
                proxy_warnings,
            ]
            .concat(),
        };
        let SimulationResult {
            shaped,
            icicles,
            transported_depths,
            wind_field,
            masses,
            is_thawed,
            thaw_weights,
            history,
            peak,
            ..
        } = result;
        let meshing_inputs = MeshingInputs { icicles, is_thawed, thaw_weights, history, peak };
        let wind = wind_field.map(|field| Airflow { field, transform: metrics.transform });
        let field = SnowField {
            shaped,
            transported_depths,
            transform: metrics.transform,
            heading: analyzed.heading,
            repose_gradient: parameters.simulation.snow.repose_gradient(),
        };
        let loads = field.compute_loads(&analyzed.selection.scene, masses.as_ref());
        report.mass = Some(match simulated_masses {
            Some((masses, budget)) => Mass { budget: Some(budget), ..Mass::from_masses(masses, &loads, density) },
            None => Mass::new(&report.volume, &loads, density),
        });
        report.loads = loads.into_iter().map(|load| ObjectLoad::new(load, density)).collect();
        Self { analyzed, parameters, field, thin_snow, meshing_inputs, wind, report }
    }

    /// The snow load on each object that is exposed to the sky or carries snow.
    pub fn loads(&self) -> Vec<Load> {
        self.report.loads.iter().map(|load| load.snow.clone()).collect()
    }

    /// The launch sites.
    pub fn sites(&self) -> Vec<SiteSample> {
        let SnowField { shaped, transform, .. } = &self.field;
        shaped.graph.map_sites(|site_index, site| {
            let depth = shaped.snowpack.depths[site_index];
            let [position, top] = [0.0, depth].map(|height| {
                transform.to_file(shaped.graph.point_to_world(site_index, site.position + Vec3::Y * height)).into()
            });
            SiteSample { position, top, area: site.area, exposure: site.exposure.fraction, depth }
        })
    }

    /// Builds meshes for a small image: without textures, and without a dusting that is a minor part of the snow.
    pub(crate) fn mesh_draft(mut self) -> Result<Cover, Error> {
        let volume = self.report.volume;
        let settings = &mut self.parameters.settings;
        (settings.no_textures, settings.bake, settings.lods) = (true, None, None);
        self.parameters.meshing.has_dusting &= volume.dusting > MIN_DRAFT_DUSTING_RATIO * volume.resting;
        self.mesh(&|_| {})
    }

    /// Builds the meshes of the snow.
    pub fn mesh(mut self, observer: Observer<'_>) -> Result<Cover, Error> {
        let mut timer = StageTimer::start(observer, None);
        let baked = self.bake(&mut timer)?;
        if self.meshing_inputs.peak.is_some() {
            self.parameters.simulation.climate = self.parameters.simulation.climate.to_peak();
        }
        let (analyzed, settings) = (&*self.analyzed, &self.parameters.settings);
        let thin_snow = self.thin_snow.take();
        let builder = OutputMeshBuilder {
            shaped: self.meshing_inputs.peak.as_ref().unwrap_or(&self.field.shaped),
            inputs: &self.meshing_inputs,
            partition: &MeshPartition::from_parameters(analyzed, &self.parameters),
            parameters: &self.parameters,
            analyzed,
        };
        let ([snow, dusting, ice, wet_fringe], budget_warnings) = timer.time_stage(Stage::Mesh, || {
            run_in_thread_pool(settings.threads, || {
                Ok::<_, Error>(if settings.has_snow_meshes() { builder.build(thin_snow) } else { Default::default() })
            })
        })?;

        let (sites, mut report) = (self.sites(), self.report);
        let count_triangles =
            |meshes: &[AddedMesh]| meshes.iter().map(|mesh| mesh.triangles.len() * (1 + mesh.instances.len())).sum();
        report.triangles = Triangles {
            snow: count_triangles(&snow),
            dusting: count_triangles(&dusting) + count_triangles(&wet_fringe),
            ice: count_triangles(&ice),
        };
        report.seconds.mesh = timer.get_seconds(Stage::Mesh);
        let has_baked_snow = baked.as_ref().is_some_and(BakedSnow::has_snow);
        if report.triangles.snow + report.triangles.dusting == 0 && !has_baked_snow && budget_warnings.is_empty() {
            report.warnings.push(create_no_snow_warning(&report.settings, &report.volume));
        }
        report.warnings.extend(budget_warnings);
        Ok(Cover {
            snow,
            dusting,
            ice,
            wet_fringe,
            ground: analyzed.ground.clone(),
            sites,
            field: self.field,
            wind: self.wind,
            report,
            baked,
        })
    }

    /// Builds the meshes of a run without icicles, frames or a triangle budget, and leaves them in local coordinates.
    pub(super) fn mesh_locally(&mut self) -> LocalMeshes {
        let Self { analyzed, parameters, thin_snow, meshing_inputs: inputs, field, .. } = self;
        let partition = &MeshPartition::from_parameters(analyzed, parameters);
        let builder = OutputMeshBuilder { shaped: &field.shaped, inputs, partition, parameters, analyzed };
        builder.build_local(thin_snow.take(), None, &[]).0
    }

    /// Counts the drawn triangles of `meshes`.
    pub(super) fn count_triangles(&self, LocalMeshes { solid, dusting, wet_fringe }: &LocalMeshes) -> Triangles {
        let partition = &MeshPartition::from_parameters(&self.analyzed, &self.parameters);
        let budget = TriangleBudget { partition, parameters: &self.parameters };
        let thin_meshes = dusting.iter().map(|dusting| &dusting.mesh).chain(wet_fringe);
        Triangles {
            snow: budget.count_drawn_triangles(solid),
            dusting: budget.count_drawn_triangles(thin_meshes),
            ice: 0,
        }
    }

    pub(super) fn is_thawed(&self) -> bool {
        self.meshing_inputs.is_thawed
    }

    /// Bakes the snow, if the settings request that.
    fn bake(&self, timer: &mut StageTimer<'_>) -> Result<Option<BakedSnow>, Error> {
        let Self { analyzed, parameters, field, .. } = self;
        let Some((mode, thin_snow)) = parameters.settings.bake.zip(self.thin_snow.as_ref()) else { return Ok(None) };
        let bake = || Ok(Some(bake_scene(mode, analyzed, parameters, &field.shaped, thin_snow)));
        timer.time_stage(Stage::Mesh, || run_in_thread_pool(parameters.settings.threads, bake))
    }
}

fn collect_seconds(timer: &StageTimer<'_>) -> Seconds {
    Seconds {
        prepare: timer.get_seconds(Stage::Prepare),
        sites: timer.get_seconds(Stage::Sites),
        links: timer.get_seconds(Stage::Links),
        fall: timer.get_seconds(Stage::Fall),
        avalanches: timer.get_seconds(Stage::Avalanches),
        shape: timer.get_seconds(Stage::Shape),
        mesh: timer.get_seconds(Stage::Mesh),
    }
}
