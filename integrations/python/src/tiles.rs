//! A run in tiles, which are simulated in this process or in packed tasks by workers.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use snowlay::experiment::TileTask;
use snowlay::io::WriteOptions;
use snowlay::{Input, RunOutputs, Stage, StartedRun, TiledRun as Run};

use crate::cover::{Cover, Sites, export_report};
use crate::failure::{Failure, Outcome};
use crate::mesh::{Mesh, export_meshes};
use crate::message::PythonMessage;
use crate::options::Settings;
use crate::scene::{Scene, parse_view};
use crate::task::{self, Status};

self_cell::self_cell!(
    struct OwnedRun {
        owner: Arc<Input>,
        #[not_covariant]
        dependent: Run,
    }
);

#[derive(IntoPyObject)]
pub enum Started {
    Whole(Cover),
    Tiled(TiledRun),
}

/// Covers `scene` in one piece, or plans its tiles. Unless `settings` request tiles, only a `can_tile` run gets any.
///
/// `paths` are the scene's file and the output, beside which the finished tiles of such a scene are stored.
#[pyfunction]
pub fn start_cover(
    py: Python<'_>,
    scene: &Scene,
    settings: &Settings,
    can_tile: bool,
    paths: (Option<PathBuf>, Option<PathBuf>),
    progress: Option<&Bound<'_, PyAny>>,
) -> PyResult<Started> {
    let (scene_path, resume_path) = paths;
    let (input, settings) = (Arc::clone(&scene.0), scene.0.resolve_settings(&settings.0));
    task::run(py, settings.threads, progress, move |status| {
        let observer = |stage| status.enter(stage);
        if !can_tile && settings.sites_per_tile.is_none() {
            let cover = snowlay::cover_observed(&input.document.scene, &settings, &observer)?;
            return Ok(Started::Whole(Cover::new(input, cover)));
        }
        let resume_path = resume_path.as_deref().filter(|_| scene_path.is_some());
        let outputs = RunOutputs { has_meshes: true, has_sites: true, resume_path, ..RunOutputs::default() };
        // The error carries the result of a run in one piece.
        let run = OwnedRun::try_new(Arc::clone(&input), |input| {
            match snowlay::start_run(&input.document, &settings, &outputs, &observer)
                .map_err(|error| Box::new(Err(error)))?
            {
                StartedRun::Tiled(run) => Ok(*run),
                StartedRun::Settled(settled) => Err(Box::new(settled.mesh(&observer))),
            }
        });
        Ok(match run {
            Ok(run) => {
                let pending_tiles = run.with_dependent(|_, run| run.list_pending_tiles());
                Started::Tiled(TiledRun { run: Arc::new(run), scene_path, pending_tiles, threads: settings.threads })
            }
            Err(cover) => Started::Whole(Cover::new(input, (*cover)?)),
        })
    })
}

/// Once its tiles are stored, it has the methods of [`Cover`].
#[pyclass(frozen, module = "snowlay._engine")]
pub struct TiledRun {
    run: Arc<OwnedRun>,
    scene_path: Option<PathBuf>,
    /// The tiles that were not stored at the start.
    pending_tiles: Vec<usize>,
    threads: Option<usize>,
}

impl TiledRun {
    fn run_task<T: Send + 'static>(
        &self,
        py: Python<'_>,
        progress: Option<&Bound<'_, PyAny>>,
        work: impl FnOnce(&Input, &Run<'_>, &Status) -> Outcome<T> + Send + 'static,
    ) -> PyResult<T> {
        let run = Arc::clone(&self.run);
        task::run(py, self.threads, progress, move |status| run.with_dependent(|input, run| work(input, run, status)))
    }

    /// `kind` is an index into the result of `load_tile_meshes`.
    fn export_meshes<'py>(&self, py: Python<'py>, kind: usize) -> PyResult<Vec<Mesh<'py>>> {
        let meshes = self.run_task(py, None, move |_, run, _| {
            let load_meshes = |tile| run.load_tile_meshes(tile).map(|mut meshes| std::mem::take(&mut meshes[kind]));
            Ok((0..run.count_tiles()).map(load_meshes).collect::<Result<Vec<_>, _>>()?.concat())
        })?;
        Ok(export_meshes(py, &self.run.borrow_owner().document.scene, &meshes))
    }
}

#[pymethods]
impl TiledRun {
    fn count_items(&self) -> usize {
        self.run.with_dependent(|_, run| run.count_tiles())
    }

    /// All tiles share one prepared scene, and so form one group.
    fn count_pending_items(&self) -> Vec<usize> {
        Vec::from_iter((!self.pending_tiles.is_empty()).then_some(self.pending_tiles.len()))
    }

    fn threads(&self) -> Option<usize> {
        self.threads
    }

    /// Serialises the pending tiles from `start` to `end`, with their input files.
    fn pack_task(&self, py: Python<'_>, _group_index: usize, start: usize, end: usize) -> Outcome<Vec<u8>> {
        let (scene_path, tiles) = (self.scene_path.as_deref(), &self.pending_tiles[start..end]);
        py.detach(|| {
            Ok(serde_json::to_vec(&self.run.with_dependent(|_, run| TileTask::pack(run, scene_path, tiles))?)?)
        })
    }

    /// Stores the output of [`run_packed_tiles`], and returns a label for each tile.
    fn store_results(&self, py: Python<'_>, records: Vec<pyo3::pybacked::PyBackedBytes>) -> Outcome<Vec<String>> {
        let store_tile =
            |record: &[u8]| Ok(format!("tile {}", self.run.with_dependent(|_, run| run.store_tile(record))?));
        py.detach(|| records.iter().map(|record| store_tile(record)).collect())
    }

    fn count_missing_tiles(&self) -> usize {
        self.run.with_dependent(|_, run| run.list_pending_tiles().len())
    }

    fn run_locally(&self, py: Python<'_>, progress: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        self.run_task(py, progress, |_, run, status| {
            let observer = |stored_count: usize, stage: Stage| {
                let (percentage, activity) = stage.progress();
                status.set((stored_count as f64 + percentage as f64 / 100.0) / run.count_tiles() as f64, activity);
            };
            Ok(run.simulate_pending_tiles(&observer)?)
        })
    }

    fn make_tiles_temporary(&self, py: Python<'_>) -> PyResult<()> {
        self.run_task(py, None, |_, run, _| Ok(run.make_tiles_temporary()?))
    }

    fn report(&self, py: Python<'_>) -> PyResult<(String, Vec<PythonMessage>)> {
        self.run_task(py, None, |input, run, _| export_report(input, &run.build_report()?))
    }

    fn sites(&self, py: Python<'_>) -> PyResult<Sites> {
        self.run_task(py, None, |_, run, _| {
            let tiles = (0..run.count_tiles()).map(|tile| run.load_tile_sites(tile));
            Ok(Sites::from(tiles.collect::<Result<Vec<_>, _>>()?.concat()))
        })
    }

    fn snow<'py>(&self, py: Python<'py>) -> PyResult<Vec<Mesh<'py>>> {
        self.export_meshes(py, 0)
    }

    fn dusting<'py>(&self, py: Python<'py>) -> PyResult<Vec<Mesh<'py>>> {
        self.export_meshes(py, 1)
    }

    fn wet_fringe<'py>(&self, py: Python<'py>) -> PyResult<Vec<Mesh<'py>>> {
        self.export_meshes(py, 2)
    }

    /// A run with icicles is never tiled.
    fn ice<'py>(&self) -> Vec<Mesh<'py>> {
        Vec::new()
    }

    fn ground<'py>(&self, py: Python<'py>) -> Vec<Mesh<'py>> {
        self.run
            .with_dependent(|input, run| export_meshes(py, &input.document.scene, run.get_ground().cloned().as_slice()))
    }

    /// Gives the bytes that were added, and the warnings.
    fn write(&self, py: Python<'_>, path: PathBuf) -> PyResult<(u64, Vec<PythonMessage>)> {
        self.run_task(py, None, move |_, run, _| {
            let written = run.write(&path, &WriteOptions::from(run.get_settings()))?;
            Ok((written.bytes_added, PythonMessage::from_messages(written.warnings)))
        })
    }

    fn render(&self, py: Python<'_>, path: PathBuf, view: Vec<OsString>) -> PyResult<()> {
        self.run_task(py, None, move |input, run, _| {
            let view = parse_view(input, run.get_settings(), &path, view)?;
            view.write_tiled_image(&path, &input.document.scene, run).map_err(|error| Failure::of(&*error))
        })
    }
}

/// Simulates the tiles of a packed task. `scene` is needed if the task has no scene file.
#[pyfunction]
pub fn run_packed_tiles(
    py: Python<'_>,
    packed_task: &[u8],
    threads: usize,
    scene: Option<&Scene>,
) -> PyResult<Vec<Vec<u8>>> {
    let (packed_task, input) = (packed_task.to_vec(), scene.map(|scene| Arc::clone(&scene.0)));
    task::run(py, Some(threads), None, move |_| {
        let document = input.as_ref().map(|input| &input.document);
        Ok(serde_json::from_slice::<TileTask>(&packed_task)?.run(document, Some(threads))?)
    })
}
