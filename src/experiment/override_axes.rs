//! Varies overrides in a sweep. An override with a list or a range of values is an axis with the key `NAME:KEY`.

use serde_json::Value;

use super::Error;
use super::labels::format_value;
use super::values::parse_setting;
use crate::settings::{Override, Settings, message, setting};

/// The key of an override, as `NAME:KEY`, and its values.
pub(super) type OverrideValues = (String, Vec<Value>);

/// Parses one override or a list of them. Returns `None` for a list of lists, which is an ordinary axis.
pub(super) fn parse_overrides(input: &Value) -> Option<Result<Vec<OverrideValues>, Error>> {
    let items = input.as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
    let texts: Vec<&str> = items.iter().map(Value::as_str).collect::<Option<_>>()?;
    let parse_override = |text| {
        let (pattern, key, values) = Override::split_text(text).map_err(|cause| create_error(&cause))?;
        let values = parse_setting(key, &values.into(), &[]).map_err(|error| match error {
            Error::Invalid(cause) => create_error(&cause.render(|_| format!("{pattern}:{key}"))),
            error => error,
        })?;
        Ok((format!("{pattern}:{key}"), values))
    };
    Some(texts.into_iter().map(parse_override).collect())
}

fn create_error(cause: &dyn std::fmt::Display) -> Error {
    Error::Invalid(message!(setting("override"), ": {cause}"))
}

pub(super) fn format_override(key: &str, value: &Value) -> String {
    format!("{key}={}", format_value(value))
}

/// Gives `value` to the overrides in `settings` that have the axis `key`.
pub(super) fn assign_override(settings: &mut Settings, key: &str, value: &Value) -> Result<(), Error> {
    let assigned: Override = format_override(key, value).parse().map_err(|cause| create_error(&cause))?;
    for entry in &mut settings.overrides {
        if entry.pattern == assigned.pattern && entry.value.get_key() == assigned.value.get_key() {
            entry.value = assigned.value;
        }
    }
    Ok(())
}
