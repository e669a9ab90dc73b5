//! The value of the `override` setting.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::assignment::{Assignment, ParseAssignmentError, convert_through_text};
use super::preset::Preset;
use super::range::describe_range_violation;
use super::units::{Angle, Length};

const KEYS: [&str; 4] = ["depth", "aor", "cohesion", "material"];
const EXAMPLE: &str = "roof:aor=20";

/// Replaces one setting on some objects. As text it is `NAME:KEY=VALUE`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Override {
    /// A case-insensitive glob over the names of objects and materials.
    pub pattern: String,
    /// The setting and its value on those.
    pub value: OverrideValue,
}

/// A setting that can differ between objects.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum OverrideValue {
    /// The depth that falls on open, level parts of the object. It may be 0.
    Depth(Length),
    /// The angle of repose.
    Aor(Angle),
    /// The cohesion.
    Cohesion(f64),
    /// The material, which sets the look and the defaults of the angle and the cohesion.
    Material(Preset),
}

impl OverrideValue {
    /// The setting's config key.
    pub fn get_key(self) -> &'static str {
        match self {
            Self::Depth(_) => "depth",
            Self::Aor(_) => "aor",
            Self::Cohesion(_) => "cohesion",
            Self::Material(_) => "material",
        }
    }

    /// Returns the number in metres or degrees, its valid range and its unit.
    pub(super) fn get_number(self) -> Option<(f64, RangeInclusive<f64>, &'static str)> {
        match self {
            Self::Depth(depth) => Some((depth.metres(), 0.0..=1e5, " m")),
            Self::Aor(angle) => Some((angle.degrees(), 0.0..=90.0, "°")),
            Self::Cohesion(cohesion) => Some((cohesion, 0.0..=3.0, "")),
            Self::Material(_) => None,
        }
    }

    fn parse(key: &str, text: &str) -> Result<Self, String> {
        let value = match key {
            "depth" => Self::Depth(text.parse::<Length>().map_err(|error| error.to_string())?),
            "aor" => Self::Aor(text.parse::<Angle>().map_err(|error| error.to_string())?),
            "cohesion" => Self::Cohesion(text.parse().map_err(|_| format!("{text:?} is not a number such as 0.5"))?),
            _ => Self::Material(Preset::from_str(text, true).map_err(|_| {
                let names: Vec<String> = Preset::value_variants().iter().copied().map(format_preset).collect();
                format!("{text:?} is not one of {}", names.join(", "))
            })?),
        };
        match value.get_number() {
            Some((number, range, unit)) if !range.contains(&number) => {
                Err(describe_range_violation(key, number, &range, unit).to_string())
            }
            _ => Ok(value),
        }
    }
}

fn format_preset(preset: Preset) -> String {
    preset.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

impl Override {
    /// Returns the pattern, the key and the unparsed value of `text`.
    pub(crate) fn split_text(text: &str) -> Result<(&str, &'static str, &str), ParseAssignmentError> {
        match Assignment::parse(text, &KEYS, EXAMPLE)? {
            Assignment { pattern: Some(pattern), key, value } if !pattern.is_empty() => Ok((pattern, key, value)),
            _ => Err(ParseAssignmentError(format!(
                "{text:?} names no object or material; expected NAME:KEY=VALUE, such as {EXAMPLE}"
            ))),
        }
    }
}

impl FromStr for Override {
    type Err = ParseAssignmentError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (pattern, key, value) = Self::split_text(text)?;
        Ok(Self { pattern: pattern.to_owned(), value: OverrideValue::parse(key, value).map_err(ParseAssignmentError)? })
    }
}

impl fmt::Display for Override {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}=", self.pattern, self.value.get_key())?;
        match self.value {
            OverrideValue::Depth(depth) => depth.metres().fmt(formatter),
            OverrideValue::Aor(angle) => angle.degrees().fmt(formatter),
            OverrideValue::Cohesion(cohesion) => cohesion.fmt(formatter),
            OverrideValue::Material(preset) => format_preset(preset).fmt(formatter),
        }
    }
}

convert_through_text!(Override);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_normalized_and_a_name_may_contain_the_separators() {
        for (text, pattern, expected) in [
            ("deck:depth=40cm", "deck", "deck:depth=0.4"),
            ("rig:roof=2: AOR = 20°", "rig:roof=2", "rig:roof=2:aor=20"),
            ("car *:material=Wet", "car *", "car *:material=wet"),
        ] {
            let parsed: Override = text.parse().unwrap();
            assert_eq!((parsed.pattern.as_str(), parsed.to_string().as_str()), (pattern, expected));
            assert_eq!(expected.parse(), Ok(parsed));
        }
    }

    #[test]
    fn invalid_text_names_its_cause() {
        for (text, cause) in [
            ("roof", "is not NAME:KEY=VALUE"),
            ("roof:wind=3", "the keys are depth, aor, cohesion, material"),
            ("depth=3", "names no object"),
            ("roof:depth=deep", "\"deep\" is not a length"),
            ("roof:aor=91", "aor is 91°, but must be from 0 to 90°"),
            ("roof:cohesion=nan", "cohesion is NaN"),
            ("roof:material=mud", "\"mud\" is not one of snow, powder"),
        ] {
            let message = text.parse::<Override>().unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
