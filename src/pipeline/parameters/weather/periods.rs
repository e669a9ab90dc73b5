//! Fills in what the rows of a weather table leave open.

use chrono::{NaiveDate, NaiveDateTime, TimeDelta};
use clap::ValueEnum;
use glam::Vec2;

use crate::io::{WeatherRow, WeatherTable};
use crate::pipeline::parameters::climate::{DEFAULT_WIND_BEARING, bearing_to_direction, resolve_sun};
use crate::settings::{Preset, Settings};
use crate::simulation::melt::{LAPSE_RATE, Thaw};

pub(super) const SECONDS_PER_DAY: f64 = 86_400.0;
/// The temperature of a table that states none, in °C. Nothing melts at any height.
const DEFAULT_TEMPERATURE: f64 = -5.0;
/// Fresh snow has the density a + b exp(T / c) in kg/m³ at T °C (Hedstrom and Pomeroy 1998).
const FRESH_DENSITY_COEFFICIENTS: [f64; 3] = [67.92, 51.25, 2.59];
/// That fit ends at this temperature, in °C.
const MAX_SNOWFALL_TEMPERATURE: f64 = 2.0;

/// A row with every value resolved. Times are in seconds from the start of the table.
pub(super) struct Period {
    pub start: f64,
    pub duration: f64,
    /// In metres.
    pub snowfall: f64,
    /// In kg/m³.
    pub fresh_density: f64,
    /// In m/s.
    pub wind_speed: f64,
    /// The unit vector, in X and Z, from which the wind blows.
    pub upwind: Vec2,
    /// In °C, at the reference height.
    pub temperature: f64,
    /// `None` for the material of the settings.
    pub material: Option<Preset>,
    /// The mass that open, level ground loses in this period per K above freezing, in kg/m².
    melt_factor: f64,
}

impl Period {
    pub fn get_end(&self) -> f64 {
        self.start + self.duration
    }

    /// Returns the mass that melts on open, level ground at `height_offset` above the reference height, in kg/m².
    pub fn compute_melted_mass(&self, height_offset: f32) -> f64 {
        self.melt_factor * (self.temperature - f64::from(LAPSE_RATE * height_offset)).max(0.0)
    }
}

/// Returns the date that is `time` seconds after `start`.
pub(super) fn compute_date(start: Option<NaiveDateTime>, time: f64) -> Option<NaiveDate> {
    Some(start?.checked_add_signed(TimeDelta::try_seconds(time as i64)?)?.date())
}

/// A missing wind is that of `settings`, and a missing temperature the last one before it. An error is the cause.
pub(super) fn resolve_periods(table: &WeatherTable, settings: &mut Settings) -> Result<Vec<Period>, String> {
    let preset = settings.material.unwrap_or_default();
    let is_incompatible = |material: &Preset| *material != preset && !(material.is_snow() && preset.is_snow());
    if let Some(material) = table.rows.iter().filter_map(|row| row.material).find(is_incompatible) {
        let [name, run_name] = [material, preset]
            .map(|preset| preset.to_possible_value().map_or_default(|value| value.get_name().to_owned()));
        return Err(format!(
            "a period has the material {name}, which cannot lie on {run_name}; only kinds of snow can be mixed"
        ));
    }
    let mut temperature = table.rows.iter().find_map(|row| row.temperature);
    let (mut time, mut last_factor) = (0.0, None);
    let resolve_row = |row: &WeatherRow| {
        temperature = row.temperature.or(temperature);
        let date = compute_date(table.start, time + 0.5 * row.duration);
        let daily_factor = match last_factor {
            _ if temperature.is_none() || !preset.is_snow() => 0.0,
            Some((last_date, factor)) if last_date == date => factor,
            _ => last_factor.insert((date, Thaw::from_degree_day(resolve_sun(settings, date)).0)).1,
        };
        let [offset, scale, temperature_scale] = FRESH_DENSITY_COEFFICIENTS;
        let default_density = match (row.material.unwrap_or(preset), temperature) {
            (Preset::Snow, Some(temperature)) => {
                offset + scale * (temperature.min(MAX_SNOWFALL_TEMPERATURE) / temperature_scale).exp()
            }
            (material, _) => material.get_typical_density(),
        };
        let start = time;
        time += row.duration;
        Period {
            start,
            duration: row.duration,
            snowfall: row.snowfall,
            fresh_density: settings.density.unwrap_or(default_density),
            wind_speed: row.wind.or(settings.wind).unwrap_or(0.0),
            upwind: bearing_to_direction(row.wind_from.or(settings.wind_from).unwrap_or(DEFAULT_WIND_BEARING)),
            temperature: temperature.unwrap_or(DEFAULT_TEMPERATURE),
            material: row.material.filter(|&material| material != preset),
            melt_factor: f64::from(daily_factor) * row.duration / SECONDS_PER_DAY,
        }
    };
    Ok(table.rows.iter().map(resolve_row).collect())
}
