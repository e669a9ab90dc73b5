//! A calendar date, which gives the sun's path.

use std::str::FromStr;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::units::ParseQuantityError;

/// A day of the Gregorian calendar, typed as `2027-02-15`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "SerializedDate", into = "String")]
pub struct Date(pub(crate) NaiveDate);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a date such as 2027-02-15")]
enum SerializedDate {
    Text(String),
    Toml(toml::value::Datetime),
}

impl FromStr for Date {
    type Err = ParseQuantityError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // Without this check, a day that comes first would parse as the year.
        let date = text.trim().parse().ok().filter(|_| text.trim().find('-') == Some("YYYY".len()));
        date.map(Self)
            .ok_or_else(|| ParseQuantityError { text: text.to_owned(), expected: "a date such as 2027-02-15" })
    }
}

impl TryFrom<SerializedDate> for Date {
    type Error = ParseQuantityError;

    fn try_from(serialized: SerializedDate) -> Result<Self, Self::Error> {
        match serialized {
            SerializedDate::Text(text) => text.parse(),
            SerializedDate::Toml(date) => date.to_string().parse(),
        }
    }
}

impl From<Date> for String {
    fn from(Date(date): Date) -> Self {
        date.to_string()
    }
}
