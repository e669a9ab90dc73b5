//! Identifies a column of a weather table, and its unit, from its header.

/// The units that may end a header without brackets, as in `snowfall_cm`. Longer ones are first.
const UNIT_SUFFIXES: [&str; 27] = [
    "km h", "m s", "degrees", "inches", "knots", "hours", "days", "km/h", "m/s", "kmh", "kph", "mph", "deg", "min",
    "ms", "kn", "cm", "mm", "in", "°c", "°f", "m", "h", "d", "c", "f", "k",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    Date,
    Time,
    Duration,
    Snowfall,
    Wind,
    WindFrom,
    Temperature,
    Material,
}

/// The headers of each field, in lower case and with single spaces. The first is the documented one.
const FIELD_NAMES: [(Field, &[&str]); 8] = [
    (Field::Date, &["date"]),
    (Field::Time, &["time", "timestamp", "datetime", "date time", "date/time", "start"]),
    (Field::Duration, &["duration", "hours", "days"]),
    (Field::Snowfall, &["snowfall", "snow", "new snow", "snow fall", "snowfall sum"]),
    (Field::Wind, &["wind", "wind speed", "windspeed", "wind speed 10m"]),
    (Field::WindFrom, &["wind from", "wind direction", "wind dir", "direction", "wind direction 10m"]),
    (Field::Temperature, &["temperature", "temp", "air temperature", "temperature 2m", "temperature 2m mean"]),
    (Field::Material, &["material"]),
];

impl Field {
    pub fn get_name(self) -> &'static str {
        FIELD_NAMES[self as usize].1[0]
    }

    /// Returns the field whose name differs from `header` by a typing error, if any does.
    pub fn find_misspelt(header: &str) -> Option<Self> {
        let (name, _) = split_unit(header);
        let is_similar = |known: &&str| known.len() > 6 && strsim::damerau_levenshtein(known, &name) == 1;
        FIELD_NAMES.iter().find(|(_, names)| names.iter().any(is_similar)).map(|&(field, _)| field)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub field: Field,
    /// In lower case. It is empty if the header states none.
    pub unit: String,
}

impl Column {
    pub fn from_header(header: &str) -> Option<Self> {
        let (name, unit) = split_unit(header);
        let &(field, _) = FIELD_NAMES.iter().find(|(_, names)| names.contains(&name.as_str()))?;
        let is_named_by_unit = field == Field::Duration && name != field.get_name();
        Some(Self { field, unit: if is_named_by_unit { name } else { unit } })
    }
}

/// Splits a header such as `Wind_speed (km/h)` into its normalised name and its unit.
fn split_unit(header: &str) -> (String, String) {
    let header = header.to_lowercase();
    let (name, unit) = header.split_once(['(', '[']).unwrap_or((&header, ""));
    let words = name.split(|character: char| character.is_whitespace() || "_-,:#.".contains(character));
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    let strip_unit =
        |unit: &&str| Some((name.strip_suffix(unit)?.strip_suffix(' ')?.to_owned(), unit.replace(' ', "/")));
    match unit.trim_end_matches([')', ']']).trim() {
        "" => UNIT_SUFFIXES.iter().find_map(strip_unit).unwrap_or((name.clone(), String::new())),
        unit => (name, unit.to_owned()),
    }
}
