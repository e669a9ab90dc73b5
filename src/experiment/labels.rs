//! Formats settings and their values for tables, plots and file names.

use std::sync::LazyLock;

use clap::{Args, Command};
use serde_json::Value;

use crate::settings::Settings;

/// The significant digits of a setting's value, which hide the rounding error of unit conversions.
const VALUE_DIGIT_COUNT: usize = 13;
const MAX_FILE_STEM_LENGTH: usize = 60;

static FLAGS: LazyLock<Command> = LazyLock::new(|| Settings::augment_args(Command::new("")));

/// Both fields are empty for a setting without a unit.
pub(super) struct Unit {
    column_suffix: &'static str,
    pub symbol: &'static str,
}

/// Returns the pattern and the setting of an axis that varies an override, whose key is `NAME:KEY`.
pub(super) fn split_override_key(key: &str) -> Option<(&str, &str)> {
    key.rsplit_once(':')
}

/// Returns the name of the flag's value in the help, such as `LENGTH`.
fn get_value_name(key: &str) -> Option<&'static str> {
    let key = split_override_key(key).map_or(key, |(_, setting_key)| setting_key);
    Some(FLAGS.get_arguments().find(|flag| flag.get_long() == Some(key))?.get_value_names()?.first()?.as_str())
}

pub(super) fn get_unit(key: &str) -> Unit {
    let (column_suffix, symbol) = match get_value_name(key) {
        Some("LENGTH" | "UNIT") => ("_m", "m"),
        Some("ANGLE") => ("_deg", "°"),
        Some("SPEED") => ("_m_s", "m/s"),
        Some("TIME") => ("_s", "s"),
        Some("DENSITY") => ("_kg_m3", "kg/m³"),
        _ => ("", ""),
    };
    Unit { column_suffix, symbol }
}

/// Rounds to `digit_count` significant digits, and removes the sign of a negative zero.
pub(super) fn round_to_digits(value: f64, digit_count: usize) -> f64 {
    format!("{value:.*e}", digit_count - 1).parse().unwrap_or(value) + 0.0
}

/// Formats a setting's value without a unit.
pub(super) fn format_value(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(format_value).collect::<Vec<_>>().join("; "),
        Value::Number(number) if number.is_f64() => {
            round_to_digits(number.as_f64().unwrap_or_default(), VALUE_DIGIT_COUNT).to_string()
        }
        _ => value.to_string(),
    }
}

pub(super) fn format_column_name(key: &str) -> String {
    let name = match split_override_key(key) {
        Some((pattern, setting_key)) => format!("{pattern}_{setting_key}"),
        None => key.replace('-', "_"),
    };
    name + get_unit(key).column_suffix
}

/// Returns the name of a setting on the axis of a plot, without its unit.
pub(super) fn format_setting_name(key: &str) -> String {
    match key {
        _ if let Some((pattern, key)) = split_override_key(key) => format!("{} on {pattern}", format_setting_name(key)),
        "aor" => "Angle of repose".to_owned(),
        "aor-spread" => "Spread of the angle of repose".to_owned(),
        "depth" => "Depth of the fall".to_owned(),
        "detail" => "Finest spacing of sites".to_owned(),
        "flakes" => "Flakes per site".to_owned(),
        "wind" => "Wind speed".to_owned(),
        _ => key[..1].to_uppercase() + &key[1..].replace('-', " "),
    }
}

pub(super) fn format_title(name: &str, unit_symbol: &str) -> String {
    if unit_symbol.is_empty() { name.to_owned() } else { format!("{name} ({unit_symbol})") }
}

/// Formats a setting's value with its unit. A file is shown without its directory.
pub(super) fn format_quantity(key: &str, value: &Value) -> String {
    let text = format_value(value);
    match get_unit(key).symbol {
        _ if matches!(get_value_name(key), Some("IMAGE" | "RASTER" | "FILE")) => {
            text.rsplit(['/', '\\']).next().unwrap_or_default().to_owned()
        }
        _ if value.as_array().is_some_and(Vec::is_empty) => "none".to_owned(),
        symbol @ ("" | "°") => text + symbol,
        symbol => format!("{text} {symbol}"),
    }
}

/// Formats a setting with its value, such as "aor 15°".
pub(super) fn format_caption(key: &str, value: &Value) -> String {
    if key == "material" { format_value(value) } else { format!("{key} {}", format_quantity(key, value)) }
}

/// Makes `text` valid as part of a file name on any system.
pub(super) fn sanitize_file_stem(text: &str) -> String {
    let sanitize =
        |character: char| if character.is_ascii_alphanumeric() || character == '-' { character } else { '_' };
    text.chars().take(MAX_FILE_STEM_LENGTH).map(sanitize).collect()
}
