//! Starts a run, and provides the outputs of a tiled one.

use std::path::Path;
use std::sync::OnceLock;

use glam::Vec3;

use super::assembly::Assembly;
use super::plan::{Planner, RunOutputs};
use super::record::{StoredSite, TileRecord, decode_part};
use super::report::merge_reports;
use super::simulator::TileSimulator;
use super::store::TileStore;
use crate::io::{Document, WriteOptions, WriteSummary};
use crate::meshing::materials;
use crate::pipeline::error::Error;
use crate::pipeline::no_snow::create_no_snow_warning;
use crate::pipeline::partition::MeshPartition;
use crate::pipeline::prepared::{Prepared, start_timer, validate_and_run};
use crate::pipeline::report::Report;
use crate::pipeline::result::SiteSample;
use crate::pipeline::settled::Settled;
use crate::pipeline::site_export::write_site_batches;
use crate::runtime::{Observer, Stage, run_in_thread_pool};
use crate::scene::AddedMesh;
use crate::settings::{Settings, message, setting};
use crate::simulation::RunCache;
use crate::terrain::Heightmap;

/// The result of [`start_run`].
pub enum StartedRun<'a> {
    /// The scene fits in one piece, and its snow has settled.
    Settled(Box<Settled<'a>>),
    /// The scene has been divided into tiles.
    Tiled(Box<TiledRun<'a>>),
}

/// Simulates the scene of `document` in one piece, or plans its tiles if it outgrows memory or `settings` request them.
pub fn start_run<'a>(
    document: &'a Document,
    settings: &Settings,
    outputs: &RunOutputs<'_>,
    observer: Observer<'_>,
) -> Result<StartedRun<'a>, Error> {
    validate_and_run(settings, || {
        if outputs.has_meshes && !settings.no_textures {
            materials::prefetch_textures(settings.material.unwrap_or_default());
        }
        let (mut timer, cache) = (start_timer(settings, observer), RunCache::without_sampling());
        let prepared = timer.time_stage(Stage::Prepare, || Prepared::build(&document.scene, settings, None))?;
        let resolved = prepared.resolve_run(settings)?;
        let planner = Planner { prepared: &prepared, resolved: &resolved, cache: &cache, settings };
        let Some(plan) = planner.plan_tiles(outputs, &mut timer)? else {
            return Ok(StartedRun::Settled(Box::new(prepared.simulate_resolved(
                settings,
                resolved,
                Some(&cache),
                &mut timer,
            )?)));
        };
        let simulator = TileSimulator::new(document, prepared, resolved, cache, settings, plan)?;
        let store = TileStore::open(outputs.resume_path, &simulator.key, simulator.plan.layout.cores.len())?;
        Ok(StartedRun::Tiled(Box::new(TiledRun {
            document,
            resumed_count: simulator.plan.layout.cores.len() - store.list_pending_tiles().len(),
            planning_seconds: [Stage::Prepare, Stage::Fall].map(|stage| timer.get_seconds(stage)),
            simulator,
            store,
            assembly: OnceLock::new(),
        })))
    })
}

/// A run in tiles. Its outputs are available once all tiles are stored, and only those that [`RunOutputs`] named.
pub struct TiledRun<'a> {
    pub(crate) document: &'a Document,
    pub(crate) simulator: TileSimulator<'a>,
    store: TileStore,
    resumed_count: usize,
    /// The seconds of the preparation and of the wind field.
    planning_seconds: [f64; 2],
    assembly: OnceLock<Assembly>,
}

impl TiledRun<'_> {
    /// The settings with every default resolved.
    pub fn get_settings(&self) -> &Settings {
        &self.simulator.resolved.parameters.settings
    }

    /// The number of all tiles.
    pub fn count_tiles(&self) -> usize {
        self.simulator.plan.layout.cores.len()
    }

    /// The indices of the tiles that are not stored yet.
    pub fn list_pending_tiles(&self) -> Vec<usize> {
        self.store.list_pending_tiles()
    }

    /// Simulates and stores the pending tiles. `observer` receives the number of stored tiles and the current stage.
    pub fn simulate_pending_tiles(&self, observer: &(dyn Fn(usize, Stage) + Sync)) -> Result<(), Error> {
        let pending_tiles = self.list_pending_tiles();
        self.run_in_pool(|| {
            for (stored_count, &index) in (self.count_tiles() - pending_tiles.len()..).zip(&pending_tiles) {
                self.store_tile(&self.simulator.simulate_tile(index, &|stage| observer(stored_count, stage))?)?;
            }
            Ok(())
        })
    }

    /// Stores a result of [`TileTask::run`](crate::experiment::TileTask::run), and returns the index of its tile.
    pub fn store_tile(&self, record: &[u8]) -> Result<usize, Error> {
        self.store.write_record(record)
    }

    /// Adds up the reports of the tiles.
    pub fn build_report(&self) -> Result<Report, Error> {
        let TileSimulator { prepared, resolved, plan, .. } = &self.simulator;
        let mut report = merge_reports(&self.store.collect_summaries()?, self.get_settings());
        let partition = MeshPartition::from_parameters(&prepared.analyzed, &resolved.parameters);
        report.triangles.snow += self.get_assembly()?.count_seam_triangles(&partition);
        report.tiles.iter_mut().for_each(|tiles| tiles.resumed = self.resumed_count);
        report.seconds.prepare += self.planning_seconds[0];
        report.seconds.fall += self.planning_seconds[1];
        let has_snow = match plan.has_meshes {
            true => report.triangles.snow + report.triangles.dusting > 0,
            false => report.volume.resting + report.volume.dusting > 0.0,
        };
        report.warnings.extend((!has_snow).then(|| create_no_snow_warning(&report.settings, &report.volume)));
        Ok(report)
    }

    /// Writes the document with its snow, as [`Cover::write`](crate::Cover::write) does.
    pub fn write(&self, path: &Path, options: &WriteOptions) -> Result<WriteSummary, Error> {
        self.run_in_pool(|| {
            let tiles = (0..self.count_tiles())
                .map(|index| Ok::<_, Error>(self.load_tile_meshes(index)?.into_iter().flatten().collect()));
            let batches = tiles.chain([Ok(Vec::from_iter(self.get_ground().cloned()))]);
            self.document.write_batches(path, &self.get_assembly()?.corners, batches, options)
        })
    }

    /// Returns the solid snow, the dusting and the wet fringe of one tile. The solids of all tiles together are closed.
    pub fn load_tile_meshes(&self, index: usize) -> Result<[Vec<AddedMesh>; 3], Error> {
        check_output(self.simulator.plan.has_meshes, "meshes")?;
        let assembly = self.get_assembly()?;
        self.run_in_pool(|| {
            self.store.read_record(index, |record| assembly.convert_tile(&self.simulator, index, record.meshes))
        })
    }

    /// Returns all added meshes at once, and so needs memory for all of them.
    pub fn load_meshes(&self) -> Result<Vec<AddedMesh>, Error> {
        let tiles: Vec<_> =
            (0..self.count_tiles()).map(|index| self.load_tile_meshes(index)).collect::<Result<_, _>>()?;
        Ok(tiles.into_iter().flatten().flatten().chain(self.get_ground().cloned()).collect())
    }

    /// The added ground, if the settings request one.
    pub fn get_ground(&self) -> Option<&AddedMesh> {
        self.simulator.prepared.analyzed.ground.as_ref()
    }

    /// Returns the launch sites in the core of one tile.
    pub fn load_tile_sites(&self, index: usize) -> Result<Vec<SiteSample>, Error> {
        check_output(self.simulator.plan.has_sites, "sites")?;
        let transform = &self.simulator.prepared.analyzed.metrics.transform;
        let convert_site = |(position, area, exposure, depth): StoredSite| {
            let [position, top] =
                [0.0, depth].map(|height| transform.to_file(Vec3::from(position) + Vec3::Y * height).into());
            SiteSample { position, top, area, exposure, depth }
        };
        self.store
            .read_record(index, |record| decode_part::<Vec<_>>(record.sites).into_iter().map(convert_site).collect())
    }

    /// Writes the sites of all tiles, as [`write_sites`](crate::write_sites) does.
    pub fn write_sites(&self, path: &Path) -> Result<(), Error> {
        self.run_in_pool(|| write_site_batches(path, (0..self.count_tiles()).map(|index| self.load_tile_sites(index))))
    }

    /// Joins the parts of the depth map. See [`compute_depth_map`](crate::compute_depth_map).
    pub fn build_depth_map(&self) -> Result<Heightmap, Error> {
        let map = self.simulator.plan.depth_map.as_ref().ok_or_else(|| create_missing_output_error("depth map"))?;
        let decode_patch = |record: TileRecord<'_>| decode_part::<Option<_>>(record.depth_map);
        let patches =
            (0..self.count_tiles()).filter_map(|index| self.store.read_record(index, decode_patch).transpose());
        self.run_in_pool(|| map.join_patches(patches))
    }

    /// Deletes the stored tiles, once all outputs are written. Otherwise they stay, so that the run can resume.
    pub fn delete_tiles(self) {
        self.store.delete();
    }

    /// As [`delete_tiles`](Self::delete_tiles), but keeps a copy in a temporary file for as long as this run exists.
    pub fn make_tiles_temporary(&self) -> Result<(), Error> {
        self.store.move_to_spool()
    }

    fn get_assembly(&self) -> Result<&Assembly, Error> {
        if let Some(assembly) = self.assembly.get() {
            return Ok(assembly);
        }
        // A thread that waits inside `get_or_init` could steal a task that calls it again.
        let assembly = self.run_in_pool(|| Ok(Assembly::new(&self.simulator, &self.store.collect_summaries()?)))?;
        Ok(self.assembly.get_or_init(|| assembly))
    }

    fn run_in_pool<T: Send>(&self, task: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
        run_in_thread_pool(self.simulator.settings.threads, task)
    }
}

fn check_output(is_requested: bool, name: &str) -> Result<(), Error> {
    if is_requested { Ok(()) } else { Err(create_missing_output_error(name)) }
}

fn create_missing_output_error(name: &str) -> Error {
    let cause = message!(
        "this run is in tiles, which were simulated without the {name}; ",
        setting("max-sites"),
        " without ",
        setting("sites-per-tile"),
        " keeps a run in one piece",
    );
    Error::Tiles(cause)
}
