//! Parses and formats lengths, angles, times and points.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const LENGTH_UNITS: [(&str, f64); 10] = [
    ("m", 1.0),
    ("cm", 0.01),
    ("mm", 0.001),
    ("km", 1000.0),
    ("in", 0.0254),
    ("ft", 0.3048),
    ("metres", 1.0),
    ("meters", 1.0),
    ("inches", 0.0254),
    ("feet", 0.3048),
];
const SPEED_UNITS: [(&str, f64); 4] = [("m/s", 1.0), ("km/h", 1.0 / 3.6), ("mph", 0.44704), ("kn", 1852.0 / 3600.0)];
const COMPASS_POINTS: [&str; 16] =
    ["n", "nne", "ne", "ene", "e", "ese", "se", "sse", "s", "ssw", "sw", "wsw", "w", "wnw", "nw", "nnw"];
const ANGLE_UNITS: [(&str, f64); 2] = [("deg", 1.0), ("°", 1.0)];
const TIME_UNITS: [(&str, f64); 4] = [("s", 1.0), ("ms", 0.001), ("min", 60.0), ("h", 3600.0)];

/// Text that is not a number with a known unit.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{text:?} is not {expected}")]
pub struct ParseQuantityError {
    pub(super) text: String,
    pub(super) expected: &'static str,
}

/// Parses a number with an optional suffix from `units`, and converts it to the first unit. A bare suffix means 1.
fn parse_quantity(text: &str, units: &[(&str, f64)], expected: &'static str) -> Result<f64, ParseQuantityError> {
    let lowercase_text = text.trim().to_lowercase();
    let parse_with_unit = |&(suffix, factor): &(&str, f64)| {
        let number = lowercase_text.strip_suffix(suffix)?.trim_end();
        Some(factor * if number.is_empty() { 1.0 } else { number.parse::<f64>().ok()? })
    };
    let value = lowercase_text.parse().ok().or_else(|| units.iter().find_map(parse_with_unit));
    value.filter(|value: &f64| value.is_finite()).ok_or_else(|| ParseQuantityError { text: text.to_owned(), expected })
}

/// Parses a speed, and returns it in m/s.
pub(crate) fn parse_speed(text: &str) -> Result<f64, ParseQuantityError> {
    parse_quantity(text, &SPEED_UNITS, "a speed such as 12 or 40km/h (m/s, km/h, mph, kn)")
}

/// Parses an angle or a compass point.
pub(crate) fn parse_bearing(text: &str) -> Result<Angle, ParseQuantityError> {
    let point = COMPASS_POINTS.iter().position(|point| point.eq_ignore_ascii_case(text.trim()));
    let degrees = point.map(|point| 22.5 * point as f64);
    degrees.map_or_else(|| parse_quantity(text, &ANGLE_UNITS, "a bearing such as 270 or NW"), Ok).map(Angle)
}

pub(super) fn count(text: &str) -> Result<usize, ParseQuantityError> {
    text.trim()
        .parse()
        .map_err(|_| ParseQuantityError { text: text.to_owned(), expected: "a whole number such as 50000" })
}

/// The serialised form of a quantity in a config file or a report.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, or text such as \"20cm\"")]
enum SerializedQuantity {
    Number(f64),
    Text(String),
}

macro_rules! quantity {
    ($(#[$doc:meta])* $name:ident, $base:ident, $from_base:ident, $units:expr, $expected:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
        #[serde(try_from = "SerializedQuantity")]
        pub struct $name(f64);

        impl $name {
            #[doc = concat!("A value in ", stringify!($base), ".")]
            pub const fn $from_base(value: f64) -> Self {
                Self(value)
            }

            #[doc = concat!("The value in ", stringify!($base), ".")]
            pub const fn $base(self) -> f64 {
                self.0
            }
        }

        impl FromStr for $name {
            type Err = ParseQuantityError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                parse_quantity(text, &$units, $expected).map(Self)
            }
        }

        impl TryFrom<SerializedQuantity> for $name {
            type Error = ParseQuantityError;

            fn try_from(serialized: SerializedQuantity) -> Result<Self, Self::Error> {
                match serialized {
                    SerializedQuantity::Number(value) => Ok(Self(value)),
                    SerializedQuantity::Text(text) => text.parse(),
                }
            }
        }
    };
}

quantity!(
    /// A length. As text it is metres, or has a suffix: `m`, `cm`, `mm`, `km`, `in` or `ft`.
    Length,
    metres,
    from_metres,
    LENGTH_UNITS,
    "a length such as 0.2, 20cm or 8in (m, cm, mm, km, in, ft; with a decimal point)"
);
quantity!(
    /// An angle. As text it is degrees.
    Angle,
    degrees,
    from_degrees,
    ANGLE_UNITS,
    "an angle in degrees, such as 35 or 32.5"
);
quantity!(
    /// A span of time. As text it is seconds, or has a suffix: `ms`, `s`, `min` or `h`.
    Time,
    seconds,
    from_seconds,
    TIME_UNITS,
    "a time such as 10, 500ms or 2min"
);

impl Angle {
    /// A value in radians.
    pub const fn from_radians(value: f64) -> Self {
        Self(value.to_degrees())
    }

    /// The value in radians.
    pub const fn radians(self) -> f64 {
        self.0.to_radians()
    }
}

impl fmt::Display for Length {
    /// Three significant digits, in the unit that suits the size.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (value, unit) = match self.0.abs() {
            0.0 => (0.0, "m"),
            ..0.01 => (self.0 * 1000.0, "mm"),
            ..1.0 => (self.0 * 100.0, "cm"),
            _ => (self.0, "m"),
        };
        let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
        write!(formatter, "{rounded} {unit}")
    }
}

/// A point in a scene's own coordinates, typed as `X,Y,Z`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point(pub [f64; 3]);

impl FromStr for Point {
    type Err = ParseQuantityError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers: Option<Vec<f64>> = text.split(',').map(|part| parse_quantity(part, &[], "").ok()).collect();
        let coordinates = numbers.and_then(|numbers| numbers.try_into().ok());
        coordinates
            .map(Self)
            .ok_or_else(|| ParseQuantityError { text: text.to_owned(), expected: "a point such as 0,-2.5,0" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_take_suffixes_in_any_case_and_spacing() {
        for (text, metres) in [
            ("0.2", 0.2),
            ("20cm", 0.2),
            (" 20 CM ", 0.2),
            ("3mm", 0.003),
            ("8in", 0.2032),
            ("ft", 0.3048),
            ("1e-1m", 0.1),
        ] {
            assert!((text.parse::<Length>().unwrap().metres() - metres).abs() < 1e-12, "{text}");
        }
    }

    #[test]
    fn ambiguous_or_unknown_text_is_refused() {
        for text in ["", "0,2", "20 furlongs", "nan", "inf", "2 0cm"] {
            assert!(text.parse::<Length>().is_err(), "{text}");
        }
    }

    #[test]
    fn lengths_are_formatted_in_a_unit_of_their_magnitude() {
        let formatted = [0.2, 0.003, 16.49, 2048.0].map(|metres| Length::from_metres(metres).to_string());
        assert_eq!(formatted, ["20 cm", "3 mm", "16.5 m", "2050 m"]);
    }
}
