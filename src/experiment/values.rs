//! Parses the values that a setting takes in a sweep, and accesses settings by key.
//!
//! Text is parsed by the flag of `cover` itself, so it means the same in both.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Error;
use super::labels::{get_unit, round_to_digits};
use crate::settings::{Settings, message, parse_flags, setting};

/// The maximum number of runs in a sweep.
pub(super) const MAX_RUN_COUNT: usize = 100_000;

/// A range with more steps, of which only the step has a unit, more likely has that unit throughout.
const MAX_MIXED_UNIT_STEP_COUNT: f64 = 50.0;
/// The rounding error that is tolerated in a range, as a fraction of its step.
const STEP_TOLERANCE: f64 = 1e-9;
/// The significant digits of a value in a range, which hide the rounding error of its steps.
const RANGE_DIGIT_COUNT: usize = 13;

/// The settings of release 0.2.0, separated by spaces. All later ones are optional.
const RELEASED_SETTINGS: &str = "\
    depth material aor aor-spread cohesion flutter relief fall-speed layers unit up ground edges keep-snow \
    asset-root only bare ignore focus keep-sky-dome detail flakes bucket-size max-sites max-triangles time-limit \
    no-dusting no-textures seed threads snow-only split share-instances compress wind wind-from wind-model \
    snow-line sky-map centre";

/// The settings whose value is one file or directory.
pub(super) const PATH_SETTINGS: [&str; 4] = ["sky-map", "snowfall-map", "weather", "asset-root"];

/// Returns every setting under the name of its flag.
pub(super) fn to_value_map(settings: &Settings) -> Map<String, Value> {
    Map::deserialize(json!(settings)).unwrap_or_default()
}

/// Whether `value` leaves an optional setting unset. Run keys and tables omit it, so that those stored by 0.2.0 match.
pub(super) fn is_omitted(key: &str, value: &Value) -> bool {
    !RELEASED_SETTINGS.split(' ').any(|released_key| released_key == key)
        && (value.is_null() || *value == false || *value == json!([]))
}

/// Returns the distinct values of a setting, in the order given. `other_keys` are candidates for a misspelt `key`.
pub(super) fn parse_setting(key: &str, input: &Value, other_keys: &[&str]) -> Result<Vec<Value>, Error> {
    if !to_value_map(&Settings::default()).contains_key(key) {
        let hint = if input.is_object() {
            "settings stand at the top of the file, in no table".to_owned()
        } else {
            format!("did you mean {}?", Settings::find_nearest_name(key, other_keys))
        };
        return Err(Error::Invalid(message!("{key:?} is not a setting; {hint}")));
    }
    let mut values = parse_values(key, input).map_err(|cause| Error::Invalid(message!(setting(key), ": {cause}")))?;
    let mut distinct_values = rustc_hash::FxHashSet::default();
    values.retain(|value| distinct_values.insert(value.to_string()));
    if values.is_empty() { Err(Error::Invalid(message!(setting(key), ": the list is empty"))) } else { Ok(values) }
}

fn parse_values(key: &str, input: &Value) -> Result<Vec<Value>, String> {
    let parse_list = |items: Vec<Value>| {
        items.iter().map(|item| parse_values(key, item)).collect::<Result<Vec<_>, _>>().map(|lists| lists.concat())
    };
    match (parse_single_value(key, input), input) {
        (Ok(value), _) => Ok(vec![value]),
        (_, Value::Array(items)) => parse_list(items.clone()),
        (_, Value::String(text)) if text.contains(',') => {
            parse_list(text.split(',').map(|item| item.trim().into()).collect())
        }
        (_, Value::String(text)) if text.contains(':') => parse_range(key, text),
        (Err(cause), _) => Err(cause),
    }
}

/// Returns the value as a report would hold it.
fn parse_single_value(key: &str, input: &Value) -> Result<Value, String> {
    let settings = match input {
        Value::String(text) => parse_flags([format!("--{key}={text}")]).map_err(|error| error.cause)?,
        // TOML's nan and inf deserialise as null, which would select the default.
        Value::Null => return Err("a number must be finite".to_owned()),
        _ => Settings::deserialize(json!({ key: input })).map_err(|error| error.to_string())?,
    };
    let value = to_value_map(&settings).remove(key).filter(|value| !value.is_null());
    value.ok_or_else(|| "a number must be finite".to_owned())
}

/// Parses `FIRST:LAST:STEP`, or `FIRST:LAST:xFACTOR`.
fn parse_range(key: &str, text: &str) -> Result<Vec<Value>, String> {
    let [first, last, step] = text.split(':').map(str::trim).collect::<Vec<_>>()[..] else {
        return Err(format!("{text:?} is not a range such as 15:90:5 (first, last and step) or 4:64:x2"));
    };
    let parse_number = |text: &str| {
        parse_single_value(key, &text.into())?.as_f64().ok_or(format!("{text:?} is not a number, so it has no range"))
    };
    let is_unitless = |text: &&str| text.parse::<f64>().is_ok_and(|number| number != 0.0);
    let has_mixed_units =
        get_unit(key).symbol == "m" && [first, last].iter().any(is_unitless) && step.ends_with(char::is_alphabetic);
    let (first, last) = (parse_number(first)?, parse_number(last)?);
    let factor = step.strip_prefix(['x', 'X', '*']).map(|factor| factor.parse::<f64>().unwrap_or(f64::NAN));
    let (span, step) = match factor {
        Some(factor) => ((last / first).ln(), factor.ln()),
        None => (last - first, parse_number(step)?),
    };
    let step_count = (span / step).abs();
    if !step_count.is_finite() {
        return Err(format!("the range {text} never reaches its end"));
    } else if has_mixed_units && step_count > MAX_MIXED_UNIT_STEP_COUNT {
        return Err(format!(
            "the range {text} takes {step_count:.0} steps, since a bare number is metres; give each number its unit"
        ));
    } else if step_count >= MAX_RUN_COUNT as f64 {
        return Err(format!("the range {text} has more than the limit of {MAX_RUN_COUNT} values"));
    }
    let compute_value = |index: usize| {
        let offset = index as f64 * step.abs().copysign(span);
        let value = if factor.is_some() { first * offset.exp() } else { first + offset };
        // A range that passes zero leaves only rounding error there.
        let is_zero = factor.is_none() && value.abs() < STEP_TOLERANCE * step.abs();
        let value = if is_zero { 0.0 } else { round_to_digits(value, RANGE_DIGIT_COUNT) };
        parse_single_value(key, &value.to_string().into())
    };
    (0..=(step_count + STEP_TOLERANCE) as usize).map(compute_value).collect()
}
