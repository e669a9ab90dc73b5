//! Runs that share a prepared scene.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Error;
use super::archive::pack_files;
use super::inputs::Fingerprint;
use super::probes::ProbeSet;
use super::record::{FORMAT, File, Measured, Record, VERSION};
use super::run::Run;
use super::spec::Camera;
use crate::pipeline::{DepthSurface, Input};
use crate::settings::Message;

/// Runs on one scene that share its BVH, in an order in which they also share sites and exposure where they can.
#[derive(Clone, Serialize, Deserialize)]
pub struct Group {
    /// The runs, which all have the same variation.
    pub runs: Vec<Run>,
    pub(super) scene: Fingerprint,
    /// The scene, if it is still in memory.
    #[serde(skip)]
    pub(super) input: Option<Arc<Input>>,
    pub(super) outputs: OutputOptions,
    /// The content of the input files. It is empty unless the group is packed.
    pub(super) archive: Vec<File>,
}

/// What is measured and drawn in the runs of an experiment.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct OutputOptions {
    pub probe_set: ProbeSet,
    pub observed: Option<Fingerprint>,
    pub depth_map_surface: DepthSurface,
    pub camera: Camera,
}

impl Group {
    pub(super) fn clone_with_runs(&self, runs: Vec<Run>) -> Self {
        let Self { scene, input, outputs, archive, .. } = self;
        Self { runs, scene: scene.clone(), input: input.clone(), outputs: outputs.clone(), archive: archive.clone() }
    }

    /// Splits it into groups of at most `max_run_count` runs.
    pub fn split(&self, max_run_count: usize) -> Vec<Self> {
        self.runs.chunks(max_run_count.max(1)).map(|runs| self.clone_with_runs(runs.to_vec())).collect()
    }

    /// The files that its runs read.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let fingerprints = self.outputs.observed.iter().chain([&self.scene]);
        let setting_files = self.runs.iter().flat_map(|run| run.settings.iter_input_files());
        let paths = fingerprints.flat_map(Fingerprint::iter_paths).chain(setting_files).cloned();
        paths.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Returns the group with the content of its [`inputs`](Self::inputs), so that it can run on another machine.
    pub fn packed(&self) -> Result<Self, Error> {
        Ok(Self { archive: pack_files(&self.inputs())?, input: None, ..self.clone() })
    }

    pub(super) fn create_record(&self, run: &Run, outcome: Result<Measured, Message>) -> Record {
        Record {
            format: FORMAT,
            version: VERSION.to_owned(),
            key: run.key.clone(),
            label: run.label.clone(),
            input_sha256: self.scene.sha256.clone(),
            settings: run.settings.clone(),
            outcome,
        }
    }
}
