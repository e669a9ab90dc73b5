//! Parses the numeric cells of a weather table. A cell's own unit overrides that of its column.

use super::cells::CellTable;
use super::columns::Field;
use crate::io::table::NumberFormat;
use crate::settings::{Angle, Length, parse_bearing, parse_speed};

const NUMERIC_FIELDS: [Field; 5] = [Field::Duration, Field::Snowfall, Field::Wind, Field::WindFrom, Field::Temperature];
/// The spellings of each unit of a duration, and its seconds.
const DURATION_UNITS: [(&[&str], f64); 5] = [
    (&["s", "sec", "seconds"], 1.0),
    (&["min", "minute", "minutes"], 60.0),
    (&["h", "hr", "hrs", "hour", "hours"], 3600.0),
    (&["d", "day", "days"], 86_400.0),
    (&["w", "week", "weeks"], 604_800.0),
];
/// The cells that mark a missing observation, in lower case.
const MISSING_VALUES: [&str; 8] = ["", "-", "–", "na", "n/a", "#n/a", "nan", "null"];

pub(super) struct QuantityParser<'a> {
    table: &'a CellTable,
    format: NumberFormat,
}

impl<'a> QuantityParser<'a> {
    /// Detects the decimal mark of `table`.
    pub fn new(table: &'a CellTable) -> Result<Self, String> {
        let rows = table.rows.iter().enumerate().filter(|_| !table.has_decimal_point);
        let numbers = rows.map(|(index, row)| {
            (row.line_number, NUMERIC_FIELDS.map(|field| split_unit(table.get_cell(index, field)).0))
        });
        Ok(Self { table, format: NumberFormat::detect(numbers, "line")? })
    }

    /// Whether the header of `field` states a unit, or each of its cells that is not zero does.
    pub fn has_unit(&self, field: Field) -> bool {
        let is_explicit = |index: usize| {
            let (number, unit) = split_unit(self.table.get_cell(index, field));
            !unit.is_empty() || self.format.parse_number(number).is_none_or(|number| number == 0.0)
        };
        self.table.find_column(field).is_some_and(|(_, column)| !column.unit.is_empty())
            || (0..self.table.rows.len()).all(is_explicit)
    }

    /// Returns the value in seconds, metres, m/s, degrees or °C.
    pub fn parse_cell(&self, row_index: usize, field: Field) -> Result<Option<f64>, String> {
        let (text, name) = (self.table.get_cell(row_index, field), field.get_name());
        let is_missing = MISSING_VALUES.iter().any(|value| text.eq_ignore_ascii_case(value));
        let Some((_, column)) = self.table.find_column(field).filter(|_| !is_missing) else { return Ok(None) };
        let (number, unit) = split_unit(text);
        let value = match (self.format.parse_number(number), field) {
            (Some(number), _) => {
                let unit = if unit.is_empty() { column.unit.clone() } else { unit.to_lowercase() };
                convert_unit(number, &unit, field)
            }
            (None, Field::WindFrom) => parse_bearing(text).ok().map(Angle::degrees),
            (None, Field::Duration) => parse_clock_duration(text),
            (None, _) => None,
        };
        let expected = match field {
            Field::Duration => "a time with a unit, such as 90min, 6h or 2d",
            Field::Snowfall => "a length such as 0.2, 20cm or 8in",
            Field::Wind => "a speed such as 12 or 40km/h (m/s, km/h, mph, kn)",
            Field::WindFrom => "a bearing such as 270 or NW",
            _ => "a temperature such as -4 or 25°F (°C, °F, K)",
        };
        let column_unit = if column.unit.is_empty() { String::new() } else { format!(" in {:?}", column.unit) };
        value.map(Some).ok_or_else(|| format!("{name} {text:?}{column_unit} is not {expected}"))
    }
}

/// Splits a cell into its number and the unit after it.
fn split_unit(text: &str) -> (&str, &str) {
    let number = text.trim_end_matches(|character: char| character.is_alphabetic() || "°/ \u{a0}".contains(character));
    (number, text[number.len()..].trim())
}

fn convert_unit(number: f64, unit: &str, field: Field) -> Option<f64> {
    // A unit alone parses as one of it.
    let quantity = if unit.is_empty() { "1" } else { unit };
    match field {
        Field::Duration => Some(number * DURATION_UNITS.iter().find(|(names, _)| names.contains(&unit))?.1),
        Field::Snowfall => {
            Some(number * quantity.replace("inches", "in").replace("inch", "in").parse::<Length>().ok()?.metres())
        }
        Field::Wind => {
            let symbol = match quantity {
                "ms" | "m s-1" => "m/s",
                "kmh" | "kph" => "km/h",
                "kt" | "kts" | "knots" => "kn",
                "mp/h" => "mph",
                symbol => symbol,
            };
            Some(number * parse_speed(symbol).ok()?)
        }
        Field::WindFrom => ["", "°", "deg", "degrees"].contains(&unit).then_some(number),
        _ => match unit.trim_start_matches(['°', 'º']).trim_start_matches("deg").trim() {
            "" | "c" | "celsius" => Some(number),
            "f" | "fahrenheit" => Some((number - 32.0) / 1.8),
            "k" | "kelvin" => Some(number - 273.15),
            _ => None,
        },
    }
}

/// Parses `H:MM` or `H:MM:SS` into seconds.
fn parse_clock_duration(text: &str) -> Option<f64> {
    let parts: Vec<u32> = text.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let seconds = parts.iter().zip([3600.0, 60.0, 1.0]).map(|(&count, seconds)| f64::from(count) * seconds);
    (2..=3).contains(&parts.len()).then(|| seconds.sum())
}
