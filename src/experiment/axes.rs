//! The settings that vary in an experiment, and the combinations of their values.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Error;
use super::inputs::canonicalize_parent;
use super::labels::{format_value, split_override_key};
use super::override_axes::{assign_override, format_override, parse_overrides};
use super::spec::{EXPERIMENT_KEYS, Experiment};
use super::values::{PATH_SETTINGS, parse_setting};
use crate::pipeline;
use crate::settings::{Paint, Settings, message, setting};

/// These settings do not invalidate the cached sites and exposures, so they vary fastest, and the last one most.
const INNERMOST_SETTINGS: [&str; 7] =
    ["edges", "layers", "bucket-size", "max-triangles", "density", "aor-spread", "aor"];

/// A setting that varies.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Axis {
    pub key: String,
    pub values: Vec<Value>,
}

/// One value of each axis.
pub(super) struct Combination {
    pub value_indices: Vec<usize>,
    pub settings: Settings,
}

/// Returns the settings that have one value, and the axes of those that have more.
pub(super) fn partition_settings(experiment: &Experiment) -> Result<(Map<String, Value>, Vec<Axis>), Error> {
    let (mut fixed_settings, mut axes) = (Map::new(), Vec::new());
    for (key, input) in &experiment.settings {
        if key == "override"
            && let Some(overrides) = parse_overrides(input)
        {
            let overrides = overrides?;
            // The varied ones keep their positions in the list, since the last override of a part applies.
            let texts = overrides.iter().map(|(key, values)| format_override(key, &values[0]));
            fixed_settings.insert(key.clone(), texts.collect());
            for (key, values) in overrides.into_iter().filter(|(_, values)| values.len() > 1) {
                if axes.iter().any(|axis: &Axis| axis.key == key) {
                    return Err(Error::Invalid(message!(setting("override"), ": {key} is varied twice")));
                }
                axes.push(Axis { key, values });
            }
            continue;
        }
        let mut values = parse_setting(key, input, EXPERIMENT_KEYS)?;
        for value in values.iter_mut().filter(|_| PATH_SETTINGS.contains(&key.as_str())) {
            *value = canonicalize_parent(format_value(value).as_ref())?.to_string_lossy().into();
        }
        match &values[..] {
            [value] => _ = fixed_settings.insert(key.clone(), value.clone()),
            _ if key == "threads" => {
                return Err(Error::Invalid(message!(setting("threads"), " changes no result, so it cannot vary")));
            }
            _ => axes.push(Axis { key: key.clone(), values }),
        }
    }
    if let Some(seed_count) = experiment.seeds.filter(|&seed_count| seed_count > 1) {
        if axes.iter().any(|axis| axis.key == "seed") {
            let cause = message!("give either ", setting("seeds"), " or a list for ", setting("seed"), ", not both");
            return Err(Error::Invalid(cause));
        }
        let first_seed = fixed_settings.get("seed").and_then(Value::as_u64).unwrap_or(1);
        let values = (0..seed_count as u64).map(|offset| first_seed.wrapping_add(offset).into()).collect();
        axes.push(Axis { key: "seed".to_owned(), values });
    }
    axes.sort_by_key(|axis| INNERMOST_SETTINGS.iter().position(|&key| key == axis.key));
    Ok((fixed_settings, axes))
}

/// Returns the Cartesian product of the axes, with the last axis varying fastest.
pub(super) fn list_combinations(fixed_settings: &Map<String, Value>, axes: &[Axis]) -> Result<Vec<Combination>, Error> {
    let append_axis = |prefixes: Vec<Vec<usize>>, axis: &Axis| {
        let extend_prefix =
            |prefix: Vec<usize>| (0..axis.values.len()).map(move |index| [&prefix[..], &[index]].concat());
        prefixes.into_iter().flat_map(extend_prefix).collect()
    };
    let create_combination = |value_indices: Vec<usize>| {
        let mut values = fixed_settings.clone();
        let (overrides, others): (Vec<_>, Vec<_>) = (axes.iter().zip(&value_indices))
            .map(|(axis, &index)| (axis.key.clone(), axis.values[index].clone()))
            .partition(|(key, _)| split_override_key(key).is_some());
        values.extend(others);
        let mut settings = Settings::deserialize(values).map_err(|cause| Error::Invalid(cause.to_string().into()))?;
        overrides.iter().try_for_each(|(key, value)| assign_override(&mut settings, key, value))?;
        for path in settings.paint.iter_mut().filter_map(Paint::get_image_path_mut).chain(&mut settings.proxies) {
            *path = canonicalize_parent(path)?;
        }
        settings.validate().map_err(pipeline::Error::from)?;
        Ok(Combination { value_indices, settings })
    };
    axes.iter().fold(vec![Vec::new()], append_axis).into_iter().map(create_combination).collect()
}

/// Returns at most `max_count` evenly spaced items, including the first and the last.
pub(super) fn subsample<T: Clone>(items: &[T], max_count: usize) -> Vec<T> {
    let count = max_count.min(items.len());
    let gap_count = count.saturating_sub(1).max(1);
    (0..count).map(|index| items[(index * (items.len() - 1) + gap_count / 2) / gap_count].clone()).collect()
}
