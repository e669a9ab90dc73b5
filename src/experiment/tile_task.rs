//! Tiles of a run, packed for another machine as the runs of a sweep are.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Error;
use super::archive::{ExtractedArchive, pack_files};
use super::inputs::canonicalize_parent;
use super::record::File;
use crate::io::Document;
use crate::pipeline::{TilePlan, TileSimulator, TiledRun};
use crate::runtime::run_in_thread_pool;
use crate::settings::Settings;

/// Some tiles of a [`TiledRun`], with the files that they need. It can be serialised as JSON.
#[derive(Serialize, Deserialize)]
pub struct TileTask {
    tiles: Vec<usize>,
    plan: TilePlan,
    settings: Settings,
    /// `None` for a scene that was built in memory.
    scene_path: Option<PathBuf>,
    archive: Vec<File>,
}

impl TileTask {
    /// Packs `tiles` of `run`. `scene_path` is the file from which its scene was read, if there is one.
    pub fn pack(run: &TiledRun<'_>, scene_path: Option<&Path>, tiles: &[usize]) -> Result<Self, Error> {
        let (mut settings, scene_path) =
            (run.simulator.settings.clone(), scene_path.map(canonicalize_parent).transpose()?);
        for path in settings.iter_paths_mut() {
            *path = canonicalize_parent(path)?;
        }
        let scene_files = run.document.list_readable_inputs().into_iter().filter(|path| path.is_file());
        let mut paths: BTreeSet<_> = scene_files.map(|path| canonicalize_parent(&path)).collect::<Result<_, _>>()?;
        paths.extend(scene_path.iter().chain(settings.iter_input_files()).cloned());
        let archive = pack_files(&Vec::from_iter(paths))?;
        Ok(Self { tiles: tiles.to_vec(), plan: run.simulator.plan.clone(), settings, scene_path, archive })
    }

    /// Simulates the tiles, and returns their results for [`TiledRun::store_tile`].
    ///
    /// `document` is needed only for a scene that has no file.
    pub fn run(&self, document: Option<&Document>, thread_count: Option<usize>) -> Result<Vec<Vec<u8>>, Error> {
        let archive = ExtractedArchive::new(&self.archive)?;
        let opened = self.scene_path.as_ref().map(|path| archive.open_scene(path, &self.settings)).transpose()?;
        let document = opened.as_ref().map(|(input, _)| &input.document).or(document);
        let document =
            document.ok_or_else(|| Error::Invalid("the task has neither a scene file nor a document".into()))?;
        let settings = Settings { threads: thread_count, ..archive.localize_paths(&self.settings) };
        Ok(run_in_thread_pool(thread_count, || {
            let simulator = TileSimulator::open(document, &settings, self.plan.clone())?;
            self.tiles.iter().map(|&index| simulator.simulate_tile(index, &|_| {})).collect::<Result<_, _>>()
        })?)
    }
}
