//! Plans the runs of an experiment, grouped by the prepared scene that they share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Error;
use super::axes::{Axis, Combination, list_combinations, partition_settings, subsample};
use super::convergence::Variation;
use super::group::{Group, OutputOptions};
use super::inputs::{Fingerprint, canonicalize_parent, open_scene};
use super::keys::{KeyGenerator, format_model_id};
use super::labels::format_caption;
use super::probes::ProbeSet;
use super::run::Run;
use super::runner::read_observations;
use super::spec::Experiment;
use super::values::MAX_RUN_COUNT;
use crate::io::hash_files;
use crate::io::text::sanitize_text;
use crate::pipeline::{self, Prepared};
use crate::settings::{Length, Message, Settings, message};

/// The first, the middle and the last run. Meshing and rendering one costs about as much as simulating it.
const DEFAULT_RENDER_COUNT: usize = 3;

/// The runs of an experiment.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sweep {
    /// The experiment.
    pub experiment: Experiment,
    /// Its runs, grouped by the prepared scene that they share.
    pub groups: Vec<Group>,
    /// The total number of threads that it requests.
    pub threads: Option<usize>,
    pub(super) axes: Vec<Axis>,
    pub(super) scene_names: Vec<String>,
    /// The warnings of reading the observed depths.
    pub(super) warnings: Vec<Message>,
}

impl Sweep {
    /// Validates the experiment, reads and hashes its inputs, and lists the runs.
    pub fn plan(experiment: &Experiment) -> Result<Self, Error> {
        experiment.validate()?;
        let (fixed_settings, axes) = partition_settings(experiment)?;
        let run_count =
            axes.iter().fold(experiment.scenes.len(), |count, axis| count.saturating_mul(axis.values.len()));
        if run_count > MAX_RUN_COUNT {
            return Err(Error::Invalid(message!("{run_count} runs are more than the limit of {MAX_RUN_COUNT}")));
        }
        let mut combinations = list_combinations(&fixed_settings, &axes)?;
        let threads = combinations[0].settings.threads;
        combinations.iter_mut().for_each(|combination| combination.settings.threads = None);
        let outputs = OutputOptions {
            probe_set: ProbeSet { probes: experiment.probes.clone(), transects: experiment.transects.clone() },
            observed: experiment.observed.as_deref().map(Fingerprint::from_raster).transpose()?,
            depth_map_surface: experiment.depth_map_surface.unwrap_or_default(),
            camera: experiment.camera.clone(),
        };
        let mut sweep = Self {
            experiment: experiment.clone(),
            groups: Vec::new(),
            threads,
            axes,
            scene_names: list_scene_names(&experiment.scenes)?,
            warnings: Vec::new(),
        };
        let mut repeat_groups = Vec::new();
        for scene_index in 0..experiment.scenes.len() {
            for (group, variations) in sweep.plan_scene(scene_index, &combinations, &outputs)? {
                repeat_groups.extend(variations.into_iter().map(|variation| create_repeat_group(&group, variation)));
                sweep.groups.push(group);
            }
        }
        sweep.groups.append(&mut repeat_groups);
        sweep.assign_keys(&format_model_id());
        Ok(sweep)
    }

    /// Every run, with its group. The repeats that estimate errors follow all other runs.
    pub fn runs(&self) -> impl Iterator<Item = (&Group, &Run)> {
        self.groups.iter().flat_map(|group| group.runs.iter().map(move |run| (group, run)))
    }

    /// Sets the keys and the output paths that the runs have in the model `model_id`.
    pub(super) fn assign_keys(&mut self, model_id: &str) {
        let is_density_varied = self.axes.iter().any(|axis| axis.key == "density");
        let generator = KeyGenerator { experiment: &self.experiment, model_id, is_density_varied };
        for group in &mut self.groups {
            generator.assign_keys(group, &self.scene_names[group.runs[0].scene]);
        }
    }

    /// Returns the groups of one scene, each with the variations of its repeats. The runs have no keys yet.
    fn plan_scene(
        &mut self,
        scene_index: usize,
        combinations: &[Combination],
        outputs: &OutputOptions,
    ) -> Result<Vec<(Group, Vec<Variation>)>, Error> {
        let mut partitions: Vec<(Settings, Vec<usize>)> = Vec::new();
        for (index, combination) in combinations.iter().enumerate() {
            let scene_settings = Prepared::extract_scene_settings(&combination.settings);
            match partitions.iter_mut().find(|(settings, _)| *settings == scene_settings) {
                Some((_, indices)) => indices.push(index),
                None => partitions.push((scene_settings, vec![index])),
            }
        }
        let (mut groups, mut default_depth, mut file_hashes) = (Vec::new(), None, BTreeMap::new());
        let rendered_indices = self.select_rendered_combinations(combinations);
        for (_, indices) in &partitions {
            let requested = &combinations[indices[0]].settings;
            let (input, scene) = open_scene(&self.experiment.scenes[scene_index], requested)?;
            let settings = input.resolve_settings(requested);
            outputs.probe_set.resolve_points(settings.frame(), input.grid.as_ref())?;
            if let Some(path) = &self.experiment.observed {
                self.warnings = read_observations(path, &input)?.warnings;
            }
            // The ignored objects or the unit would otherwise change the default depth from group to group.
            if partitions.len() > 1 && default_depth.is_none() {
                default_depth = Some(pipeline::inspect(&input.document.scene, &settings)?.default_depth);
            }
            let mut runs = Vec::new();
            for index in indices {
                let files: Vec<PathBuf> = combinations[*index].settings.iter_input_files().cloned().collect();
                if !files.is_empty() && !file_hashes.contains_key(&files) {
                    file_hashes.insert(files.clone(), hash_files(&files)?);
                }
                runs.push(Run {
                    setting_files_sha256: file_hashes.get(&files).cloned(),
                    is_rendered: rendered_indices.contains(index),
                    ..self.create_run(scene_index, &combinations[*index], default_depth)
                });
            }
            // Only the scene of a single group stays in memory.
            let input = (partitions.len() == 1 && self.experiment.scenes.len() == 1).then_some(input);
            let variations =
                if self.experiment.convergence { Variation::list_repeats(settings.frame().up) } else { Vec::new() };
            groups.push((Group { runs, scene, input, outputs: outputs.clone(), archive: Vec::new() }, variations));
        }
        Ok(groups)
    }

    fn create_run(&self, scene_index: usize, combination: &Combination, default_depth: Option<Length>) -> Run {
        let Combination { value_indices, settings } = combination;
        let captions = self.format_captions(value_indices, |_| true);
        let default_depth = default_depth.filter(|_| settings.weather.is_none());
        Run {
            key: String::new(),
            label: [vec![self.scene_names[scene_index].clone()], captions].concat().join(", "),
            scene: scene_index,
            settings: Settings { depth: settings.depth.or(default_depth), ..settings.clone() },
            variation: None,
            value_indices: value_indices.clone(),
            setting_files_sha256: None,
            has_default_depth: settings.depth.is_none() && default_depth.is_some(),
            is_rendered: false,
            mesh_file: None,
            depth_map_file: None,
            render_file: None,
        }
    }

    /// Returns the indices of evenly spaced combinations with the first seed.
    fn select_rendered_combinations(&self, combinations: &[Combination]) -> Vec<usize> {
        let seed_axis = self.find_seed_axis().filter(|_| self.axes.len() > 1);
        let has_first_seed = |&index: &usize| seed_axis.is_none_or(|axis| combinations[index].value_indices[axis] == 0);
        let candidates: Vec<usize> = (0..combinations.len()).filter(has_first_seed).collect();
        subsample(&candidates, self.experiment.renders.unwrap_or(DEFAULT_RENDER_COUNT))
    }

    pub(super) fn find_seed_axis(&self) -> Option<usize> {
        self.axes.iter().position(|axis| axis.key == "seed")
    }

    /// Formats the settings at `value_indices` on the axes whose index `is_shown` accepts.
    pub(super) fn format_captions(&self, value_indices: &[usize], is_shown: impl Fn(usize) -> bool) -> Vec<String> {
        let axes = self.axes.iter().zip(value_indices).enumerate().filter(|&(axis_index, _)| is_shown(axis_index));
        axes.map(|(_, (axis, &index))| sanitize_text(&format_caption(&axis.key, &axis.values[index]))).collect()
    }
}

fn create_repeat_group(group: &Group, variation: Variation) -> Group {
    let create_repeat = |run: &Run| Run {
        label: format!("{}, {}", run.label, variation.format_caption()),
        variation: Some(variation),
        is_rendered: false,
        ..run.clone()
    };
    group.clone_with_runs(group.runs.iter().map(create_repeat).collect())
}

/// Returns the shortest suffix of each path that is unique.
fn list_scene_names(paths: &[PathBuf]) -> Result<Vec<String>, Error> {
    let paths: Vec<PathBuf> = paths.iter().map(|path| canonicalize_parent(path)).collect::<Result<_, _>>()?;
    let find_name = |path: &PathBuf| {
        let components: Vec<_> = path.iter().collect();
        let mut suffixes = (0..components.len()).rev().map(|start| components[start..].iter().collect::<PathBuf>());
        let is_unique = |suffix: &Path| paths.iter().filter(|path| path.ends_with(suffix)).count() == 1;
        let create_error = || Error::Invalid(format!("the scene {} is named twice", path.display()).into());
        suffixes
            .find(|suffix| is_unique(suffix))
            .map(|suffix| sanitize_text(&suffix.to_string_lossy()))
            .ok_or_else(create_error)
    };
    paths.iter().map(find_name).collect()
}
