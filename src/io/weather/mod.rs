//! Reads a weather table: one period of constant weather in each row of a CSV file, or in each table of a TOML file.

mod cells;
mod columns;
mod quantities;
#[cfg(test)]
mod tests;
mod timestamps;

use std::ops::RangeInclusive;
use std::path::Path;

use chrono::NaiveDateTime;
use clap::ValueEnum;

use super::text::{decode_text, get_extension};
use crate::settings::{Angle, Preset};
use cells::CellTable;
use columns::Field;
use quantities::QuantityParser;

/// A century of hourly rows.
const MAX_ROW_COUNT: usize = 1_000_000;
const MAX_FILE_SIZE: u64 = 256 << 20;
const SECONDS_PER_HOUR: f64 = 3600.0;
/// Ten years, in seconds.
const MAX_DURATION: f64 = 3.2e8;
/// In metres. A larger snowfall without a unit, in a row or in an hour, is more likely in centimetres or inches.
const MAX_UNITLESS_SNOWFALL: f64 = 2.0;
const MAX_UNITLESS_HOURLY_SNOWFALL: f64 = 0.3;

/// A period of constant weather. An empty cell gives `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct WeatherRow {
    /// In seconds.
    pub duration: f64,
    /// The depth of fresh snow, in metres.
    pub snowfall: f64,
    /// In m/s.
    pub wind: Option<f64>,
    pub wind_from: Option<Angle>,
    /// In °C.
    pub temperature: Option<f64>,
    pub material: Option<Preset>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct WeatherTable {
    /// Consecutive periods, without gaps.
    pub rows: Vec<WeatherRow>,
    /// The start of the first row, if the table has timestamps.
    pub start: Option<NaiveDateTime>,
    /// The names of the columns that are not read.
    pub ignored_columns: Vec<String>,
}

/// An error is the cause, with its line.
pub(crate) fn read_weather_table(path: &Path) -> Result<WeatherTable, String> {
    let size = std::fs::metadata(path).map_err(|error| error.to_string())?.len();
    if size > MAX_FILE_SIZE {
        return Err(format!("the file has {size} bytes, but the limit is {MAX_FILE_SIZE}"));
    }
    let bytes = std::fs::read(path).map_err(|error| error.to_string())?;
    let text = decode_text(&bytes);
    parse_table(if get_extension(path) == "toml" { CellTable::from_toml(&text)? } else { CellTable::from_csv(&text)? })
}

fn parse_table(table: CellTable) -> Result<WeatherTable, String> {
    if !(1..=MAX_ROW_COUNT).contains(&table.rows.len()) {
        return Err(format!("the table has {} periods, but must have from 1 to {MAX_ROW_COUNT}", table.rows.len()));
    }
    let (parser, starts) = (QuantityParser::new(&table)?, timestamps::parse_timestamps(&table)?);
    let parse_row = |index: usize| {
        let line_number = table.rows[index].line_number;
        parse_row(&table, &parser, index)
            .map(|row| (line_number, row))
            .map_err(|cause| format!("line {line_number}: {cause}"))
    };
    let mut rows: Vec<(usize, WeatherRow)> = (0..table.rows.len()).map(parse_row).collect::<Result<_, _>>()?;
    let start = starts.iter().min().copied();
    if start.is_some() {
        rows = apply_timestamps(rows, starts)?;
    }
    if let Some((line_number, _)) = rows.iter().find(|(_, row)| row.duration == 0.0) {
        return Err(format!("line {line_number}: the period has no duration, such as 6h or 2d"));
    }
    let is_implausible = |row: &WeatherRow| {
        row.snowfall
            > MAX_UNITLESS_SNOWFALL.min(MAX_UNITLESS_HOURLY_SNOWFALL * (row.duration / SECONDS_PER_HOUR).max(1.0))
    };
    if !parser.has_unit(Field::Snowfall)
        && let Some((line_number, row)) = rows.iter().find(|(_, row)| is_implausible(row))
    {
        return Err(format!(
            "line {line_number}: a snowfall of {} without a unit means metres; state the unit in the header, as in \"snowfall (cm)\"",
            row.snowfall
        ));
    }
    Ok(WeatherTable {
        rows: rows.into_iter().map(|(_, row)| row).collect(),
        start,
        ignored_columns: table.ignored_columns,
    })
}

/// The duration is 0 if the row has none.
fn parse_row(table: &CellTable, parser: &QuantityParser<'_>, index: usize) -> Result<WeatherRow, String> {
    let parse_in_range = |field: Field, range: RangeInclusive<f64>, unit: &str| match parser.parse_cell(index, field)? {
        Some(value) if !range.contains(&value) => Err(format!(
            "{} is {:?}, but must be from {} to {}{unit}",
            field.get_name(),
            table.get_cell(index, field),
            range.start(),
            range.end()
        )),
        value => Ok(value),
    };
    let parse_material = |text: &str| {
        Preset::from_str(text, true).map_err(|_| {
            let values = Preset::value_variants().iter().filter_map(Preset::to_possible_value);
            let names: Vec<String> = values.map(|value| value.get_name().to_owned()).collect();
            format!("material {text:?} is not one of {}", names.join(", "))
        })
    };
    Ok(WeatherRow {
        duration: parse_in_range(Field::Duration, 1.0..=MAX_DURATION, " s")?.unwrap_or(0.0),
        snowfall: parse_in_range(Field::Snowfall, 0.0..=100.0, " m")?.unwrap_or(0.0),
        wind: parse_in_range(Field::Wind, 0.0..=60.0, " m/s")?,
        wind_from: parse_in_range(Field::WindFrom, -360.0..=360.0, "°")?.map(Angle::from_degrees),
        temperature: parse_in_range(Field::Temperature, -90.0..=50.0, " °C")?,
        material: Some(table.get_cell(index, Field::Material))
            .filter(|text| !text.is_empty())
            .map(parse_material)
            .transpose()?,
    })
}

/// Orders the rows by `starts`, extends each row without a duration to the next, and fills gaps with dry, calm rows.
fn apply_timestamps(
    mut rows: Vec<(usize, WeatherRow)>,
    mut starts: Vec<NaiveDateTime>,
) -> Result<Vec<(usize, WeatherRow)>, String> {
    if starts.is_sorted_by(|earlier, later| earlier > later) {
        rows.reverse();
        starts.reverse();
    }
    let (mut periods, mut previous_interval) = (Vec::new(), 0.0);
    for (index, &(line_number, row)) in rows.iter().enumerate() {
        let Some(&next_start) = starts.get(index + 1) else {
            let duration = if row.duration > 0.0 { row.duration } else { previous_interval };
            periods.push((line_number, WeatherRow { duration, ..row }));
            break;
        };
        let interval = (next_start - starts[index]).as_seconds_f64();
        if interval <= 0.0 || interval < row.duration {
            return Err(format!(
                "line {}: the period starts at {next_start}, before that of line {line_number} has ended; sort the rows, \
                 and use a time zone without daylight saving",
                rows[index + 1].0
            ));
        }
        let duration = if row.duration > 0.0 { row.duration } else { interval };
        periods.push((line_number, WeatherRow { duration, ..row }));
        let gap = WeatherRow { duration: interval - duration, snowfall: 0.0, wind: Some(0.0), ..row };
        periods.extend((gap.duration > 0.0).then_some((line_number, gap)));
        previous_interval = interval;
    }
    Ok(periods)
}
