//! The keys that identify stored runs, and the names of their files.
//!
//! A key includes the model, so runs of different models never replace or complete each other.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::group::Group;
use super::labels::{format_value, sanitize_file_stem};
use super::record::{FORMAT, VERSION};
use super::run::Run;
use super::spec::Experiment;
use super::values::{PATH_SETTINGS, is_omitted, to_value_map};
use crate::io::hash_bytes;
use crate::pipeline::{DepthSurface, MODEL_VERSION};
use crate::settings::Settings;

/// The model ID in the keys of releases 0.1.0 and 0.2.0.
pub(super) const FIRST_MODEL_ID: &str = "0.1.0";
/// The numbers of hexadecimal digits in a key, in its prefix in a file name, and in the hash of a camera.
const KEY_LENGTH: usize = 20;
const KEY_PREFIX_LENGTH: usize = 10;
const CAMERA_HASH_LENGTH: usize = 8;

/// Identifies this version of snowlay and of its model.
pub(super) fn format_model_id() -> String {
    format!("{VERSION}+model.{MODEL_VERSION}")
}

pub(super) struct KeyGenerator<'a> {
    pub experiment: &'a Experiment,
    pub model_id: &'a str,
    /// A fixed density is not part of a key, because it only scales the tables. With a weather table it is.
    pub is_density_varied: bool,
}

impl KeyGenerator<'_> {
    pub fn assign_keys(&self, group: &mut Group, scene_name: &str) {
        let camera_hash = &hash_bytes(json!(group.outputs.camera).to_string())[..CAMERA_HASH_LENGTH];
        let surface_suffix = match group.outputs.depth_map_surface {
            DepthSurface::Top => String::new(),
            surface => format!("_{}", format_value(&json!(surface))),
        };
        let keys: Vec<String> = group.runs.iter().map(|run| self.compute_key(group, run, scene_name)).collect();
        for (run, key) in group.runs.iter_mut().zip(keys) {
            let stem = format!("{}_{}", sanitize_file_stem(scene_name), &key[..KEY_PREFIX_LENGTH]);
            let has_files = run.variation.is_none();
            run.mesh_file = (has_files && self.experiment.meshes).then(|| format!("meshes/{stem}.glb"));
            run.depth_map_file =
                (has_files && self.experiment.depth_maps).then(|| format!("maps/{stem}{surface_suffix}.tif"));
            run.render_file = run.is_rendered.then(|| format!("renders/{stem}_{camera_hash}.jpg"));
            run.key = key;
        }
    }

    /// Stored keys depend on the exact JSON text that is hashed here.
    fn compute_key(&self, group: &Group, run: &Run, scene_name: &str) -> String {
        let density = run.settings.density.filter(|_| self.is_density_varied || run.settings.weather.is_some());
        let mut settings = Settings { density, ..run.settings.clone() };
        // The hash of the files stands for their paths.
        settings.iter_paths_mut().for_each(PathBuf::clear);
        let mut values = to_value_map(&settings);
        values.retain(|key, value| !is_omitted(key, value));
        values
            .iter_mut()
            .filter(|(key, _)| PATH_SETTINGS.contains(&key.as_str()))
            .for_each(|(_, path)| *path = Value::Null);
        let outputs = &group.outputs;
        let mut identity =
            json!([FORMAT, self.model_id, group.scene.sha256, values, run.setting_files_sha256, outputs.probe_set])
                .to_string();
        // The name gives each copy of a scene its own record.
        identity += scene_name;
        identity.extend(outputs.observed.as_ref().map(|observed| observed.sha256.as_str()));
        identity.extend(run.variation.map(|variation| json!(variation).to_string()));
        hash_bytes(&identity)[..KEY_LENGTH].to_owned()
    }
}
