//! Parses the timestamps of a weather table. All rows have one date format, which must be the only one that fits.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime};

use super::cells::CellTable;
use super::columns::Field;

/// The formats after the separators `/`, `.` and `-` have all become `-`. A year of two digits is last.
const DATE_FORMATS: [&str; 12] = [
    "%Y-%m-%d",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d-%m-%y",
    "%m-%d-%y",
    "%d-%B-%Y",
    "%d-%B-%y",
    "%d %B %Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%A, %B %d, %Y",
    "%Y%m%d",
];
const TIME_FORMATS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
/// A smaller year was parsed from a day or from two digits.
const MIN_YEAR: i32 = 1000;

/// Returns the start of each row, in UTC if it states an offset, or nothing if the table has no timestamps.
pub(super) fn parse_timestamps(table: &CellTable) -> Result<Vec<NaiveDateTime>, String> {
    let join_cells =
        |index| [Field::Date, Field::Time].map(|field| table.get_cell(index, field)).join(" ").trim().to_owned();
    let texts: Vec<String> = (0..table.rows.len()).map(join_cells).collect();
    if texts.iter().all(String::is_empty) {
        return Ok(Vec::new());
    }
    let parse_rows = |format| texts.iter().map_while(|text| parse_timestamp(text, format)).collect::<Vec<_>>();
    let mut candidates = Vec::from(DATE_FORMATS.map(parse_rows));
    let parsed_count = candidates.iter().map(Vec::len).max().unwrap_or(0);
    if let Some(text) = texts.get(parsed_count) {
        let line_number = table.rows[parsed_count].line_number;
        return Err(format!(
            "line {line_number}: {text:?} is not a time such as 2027-01-31 06:00, in the format of all rows"
        ));
    }
    candidates.retain(|timestamps| timestamps.len() == parsed_count);
    candidates.dedup();
    match &candidates[..] {
        [first, second, ..] => {
            let index = first.iter().zip(second).position(|(first, second)| first != second).unwrap_or(0);
            let (line_number, text) = (table.rows[index].line_number, &texts[index]);
            Err(format!(
                "line {line_number}: {text:?} may have the day or the month first; save dates as in 2027-01-31"
            ))
        }
        _ => Ok(candidates.swap_remove(0)),
    }
}

fn parse_timestamp(text: &str, date_format: &str) -> Option<NaiveDateTime> {
    // Dates with points always have the day first.
    if date_format.starts_with("%m") && text.split(' ').next()?.contains('.') {
        return None;
    }
    let normalized_text = text.replacen(['/', '.', '-'], "-", 2);
    let (date, remainder) = NaiveDate::parse_and_remainder(&normalized_text, date_format).ok()?;
    if date.year() < MIN_YEAR || remainder.starts_with(|character: char| character.is_ascii_digit()) {
        return None;
    }
    let time_text = text[text.len() - remainder.len()..].trim_start_matches(['T', ',', ' ']);
    if time_text.is_empty() {
        return Some(date.into());
    }
    let parse_time = |format: &&str| match NaiveTime::parse_from_str(time_text, format) {
        Ok(time) => Some(date.and_time(time)),
        Err(_) => DateTime::parse_from_str(&format!("{date} {time_text}"), &format!("%F {format}%#z"))
            .ok()
            .map(|time| time.naive_utc()),
    };
    TIME_FORMATS.iter().find_map(parse_time)
}
