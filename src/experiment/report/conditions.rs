//! Summarises the settings and the scenes under which the results hold.

use serde_json::{Value, json};

use crate::experiment::labels::{format_quantity, round_to_digits};
use crate::experiment::rows::Row;
use crate::experiment::sweep::Sweep;
use crate::experiment::values::to_value_map;

/// More numbers than this are shown as a range.
const MAX_LISTED_VALUE_COUNT: usize = 6;
const SIGNIFICANT_DIGIT_COUNT: usize = 4;
/// These are listed among the fixed settings even if they were not requested.
const ALWAYS_LISTED_SETTINGS: [&str; 2] = ["material", "aor"];

/// A setting besides the angle of repose that shapes the snow.
struct Effect {
    key: &'static str,
    name: &'static str,
    description: &'static str,
    /// The value that disables it. `None` if it is disabled by being unset, and is not listed then.
    neutral_value: Option<f64>,
}

impl Effect {
    const fn new(key: &'static str, name: &'static str, description: &'static str, neutral_value: Option<f64>) -> Self {
        Self { key, name, description, neutral_value }
    }
}

const EFFECTS: &[Effect] = &[
    Effect::new("cohesion", "Cohesion", "rounds rims, bridges gaps and smooths the top", Some(0.0)),
    Effect::new("relief", "Relief", "moves snow into a gentle undulation", Some(0.0)),
    Effect::new("aor-spread", "Spread of the angle", "lets a slope near the angle keep part of its snow", Some(0.0)),
    Effect::new("wind", "Wind", "slants the fall and, in the flow model, drifts the snow", Some(0.0)),
    Effect::new("flutter", "Flutter", "blurs the edges of shelter", Some(0.0)),
    Effect::new("layers", "Layers", "let earlier snow shelter and carry later snow", Some(1.0)),
    Effect::new("snow-line", "Snow line", "fades the fall out with height", None),
    Effect::new("sky-map", "Sky map", "weights the fall by an image", None),
    Effect::new("snowfall-map", "Snowfall map", "weights the fall by a raster", None),
    Effect::new("snowfall-gradient", "Snowfall gradient", "varies the fall with height", None),
    Effect::new("weather", "Weather table", "steps the snow through storms, compaction and thaws", None),
    Effect::new("melt", "Thaw", "melts the snow, most in the sun", Some(0.0)),
];

/// Returns the varied and the fixed settings, the enabled and the disabled effects, and a summary of each scene.
pub(super) fn describe_conditions(sweep: &Sweep, rows: &[Row<'_>]) -> Value {
    let successes = rows.iter().filter(|row| row.get_measured().is_some());
    let run_settings: Vec<_> = successes.map(|row| to_value_map(row.get_settings())).collect();
    let collect_values = |key: &str| -> Vec<Value> {
        run_settings.iter().filter_map(|settings| settings.get(key)).filter(|value| !value.is_null()).cloned().collect()
    };
    let (mut enabled_effects, mut disabled_effects) = (Vec::new(), Vec::new());
    for &Effect { key, name, description, neutral_value } in EFFECTS {
        let values = collect_values(key);
        if values.iter().any(|value| neutral_value.is_none() || value.as_f64() != neutral_value) {
            enabled_effects
                .push(json!({ "name": name, "values": summarize_values(key, values), "description": description }));
        } else if neutral_value.is_some() {
            disabled_effects.push(name.to_lowercase());
        }
    }
    let varied =
        sweep.axes.iter().rev().map(|axis| json!([axis.key, summarize_values(&axis.key, axis.values.clone())]));
    let requested_keys =
        sweep.experiment.settings.keys().map(String::as_str).filter(|key| !ALWAYS_LISTED_SETTINGS.contains(key));
    let fixed = (ALWAYS_LISTED_SETTINGS.into_iter().chain(requested_keys))
        .filter(|key| *key != "density" && sweep.axes.iter().all(|axis| axis.key != *key))
        .map(|key| [key.to_owned(), summarize_values(key, collect_values(key))]);
    json!({
        "varied": varied.collect::<Vec<_>>(),
        "fixed": fixed.filter(|[_, values]| !values.is_empty()).collect::<Vec<_>>(),
        "enabled_effects": enabled_effects,
        "disabled_effects": disabled_effects,
        "density": summarize_values("density", rows.iter().map(|row| row.get_density().into()).collect()),
        "scenes": (0..sweep.scene_names.len()).map(|index| describe_scene(sweep, rows, index)).collect::<Vec<_>>(),
    })
}

fn describe_scene(sweep: &Sweep, rows: &[Row<'_>], scene_index: usize) -> Value {
    let mut rows = rows.iter().filter(|row| row.run.scene == scene_index);
    let reports: Vec<_> = rows.clone().filter_map(Row::get_measured).map(|measured| &measured.report).collect();
    let site_counts = reports.iter().map(|report| report.sites.count);
    json!({
        "name": sweep.scene_names[scene_index],
        "sha256": rows.next().map(|row| &row.record.input_sha256),
        "triangles": reports.first().map(|report| report.scene.triangles),
        "depth": summarize_values("depth", reports.iter().map(|report| json!(report.get_nominal_depth())).collect()),
        "spacing": summarize_values("detail", reports.iter().map(|report| report.sites.spacing.into()).collect()),
        "flakes": summarize_values("flakes", reports.iter().map(|report| json!(report.settings.flakes)).collect()),
        "sites": [site_counts.clone().min(), site_counts.max()],
    })
}

/// Formats the distinct values of the setting `key` as a list or as a range.
fn summarize_values(key: &str, mut values: Vec<Value>) -> String {
    let to_number = |value: &Value| value.as_f64().unwrap_or(0.0);
    values.sort_by(|a, b| to_number(a).total_cmp(&to_number(b)).then(a.as_str().cmp(&b.as_str())));
    values.dedup();
    let format_rounded = |value: &Value| match value.as_f64().filter(|_| value.is_f64()) {
        Some(number) => format_quantity(key, &round_to_digits(number, SIGNIFICANT_DIGIT_COUNT).into()),
        None => format_quantity(key, value),
    };
    match &values[..] {
        [first, .., last] if values.len() > MAX_LISTED_VALUE_COUNT && first.is_number() => {
            format!("{} to {}, {} values", format_rounded(first), format_rounded(last), values.len())
        }
        _ => values.iter().map(format_rounded).collect::<Vec<_>>().join(", "),
    }
}
