//! Reads a weather table, and resolves it before and after the other parameters.

use std::ops::Range;
use std::path::Path;

use chrono::NaiveDateTime;

use super::merging::merge_periods;
use super::open_ground::OpenGround;
use super::periods::{Period, compute_date, resolve_periods};
use super::steps::StepPeriods;
use super::winds::{MeanWind, group_winds};
use crate::analysis::SceneMetrics;
use crate::io;
use crate::math::Bounds;
use crate::pipeline::error::Error;
use crate::pipeline::parameters::climate::{ClimateReference, resolve_drift, resolve_sun};
use crate::pipeline::parameters::snow::resolve_snow;
use crate::pipeline::parameters::wind::resolve_wind;
use crate::pipeline::parameters::{ResolvedParameters, WARM_MELT_FRACTION};
use crate::pipeline::weather_summary::WeatherSummary;
use crate::settings::{Length, Settings};
use crate::simulation::SnowParameters;
use crate::simulation::melt::Thaw;
use crate::simulation::weather::{HeightProfile, StepMelt, Weather, WeatherStep};

/// A surface looks old once it has lost this mass since the last snowfall, in kg/m². Tuned by eye.
const MIN_THAWED_MASS: f64 = 8.0;
/// The sampling resolves a loss from this fraction of the snow. At the upper bound it resolves patches everywhere.
const NET_LOSS_FRACTIONS: Range<f64> = 0.05..0.9;
/// Less loose snow than this fraction of the greatest depth is not worth a drifting step.
const MIN_LOOSE_FRACTION: f64 = 0.01;

pub(in crate::pipeline) struct WeatherPlan<'a> {
    /// The requested settings with the greatest depth and the prevailing wind, from which the scales of the run follow.
    pub settings: Settings,
    metrics: &'a SceneMetrics,
    bounds: Bounds,
    start: Option<NaiveDateTime>,
    ignored_columns: Vec<String>,
    periods: Vec<Period>,
    states: Vec<OpenGround>,
    step_ranges: Vec<Range<usize>>,
    wind_groups: Vec<MeanWind>,
    /// For each step, an index into `wind_groups`.
    wind_indices: Vec<usize>,
}

impl<'a> WeatherPlan<'a> {
    /// `bounds` contains all traced geometry.
    pub fn read(path: &Path, requested: &Settings, metrics: &'a SceneMetrics, bounds: Bounds) -> Result<Self, Error> {
        let conflicts =
            [("depth", requested.depth.is_some()), ("layers", requested.layers.is_some_and(|count| count > 1))];
        if let Some((name, _)) = conflicts.into_iter().find(|&(_, is_set)| is_set) {
            return Err(Error::IncompatibleWithWeather(name));
        }
        let create_error = |cause: String| Error::Weather {
            path: path.to_owned(),
            cause: io::text::escape_multiline(cause.trim_end()),
        };
        let (mut table, mut settings) = (io::read_weather_table(path).map_err(create_error)?, requested.clone());
        table.start = table.start.or(requested.date.map(|date| date.0.into()));
        let periods = resolve_periods(&table, &mut settings).map_err(create_error)?;
        let total_snowfall: f64 = periods.iter().map(|period| period.snowfall).sum();
        if total_snowfall == 0.0 {
            return Err(create_error("no period has any snowfall".to_owned()));
        }

        // The snow of a terrain is deepest above its reference height, and melts most below it.
        let reference_height = ClimateReference::from_metrics(metrics).thaw_height;
        let [low_offset, high_offset] = [bounds.min.y, bounds.max.y]
            .map(|height| f32::from(metrics.surfaces.has_only_sheets()) * 0.5 * (height - reference_height));
        let preset = settings.material.unwrap_or_default();
        let compaction_rate = *settings.compaction.get_or_insert(1.0) * f64::from(preset.is_snow());
        let step_state = |state: &mut OpenGround, period| {
            *state = state.step(period, preset, compaction_rate, high_offset);
            Some(*state)
        };
        let states: Vec<OpenGround> = periods.iter().scan(OpenGround::default(), step_state).collect();
        let step_ranges = merge_periods(&periods, &states, low_offset);
        let compute_wind = |range: &Range<usize>| {
            StepPeriods { all_periods: &periods, states: &states, range: range.clone() }.compute_mean_wind()
        };
        let (wind_groups, wind_indices) = group_winds(&Vec::from_iter(step_ranges.iter().map(compute_wind)));

        settings.depth = Some(Length::from_metres(states[states.len() - 1].peak_depth));
        if !settings.warm.is_empty() {
            settings.warm_melt.get_or_insert(Length::from_metres(f64::from(WARM_MELT_FRACTION) * total_snowfall));
        }
        let settings = wind_groups[0].apply_to(&settings, &wind_groups[0]);
        let (start, ignored_columns) = (table.start, table.ignored_columns);
        Ok(Self {
            settings,
            metrics,
            bounds,
            start,
            ignored_columns,
            periods,
            states,
            step_ranges,
            wind_groups,
            wind_indices,
        })
    }

    /// Completes `parameters`, which were resolved from [`settings`](Self::settings), and returns the weather.
    pub fn resolve(self, parameters: &mut ResolvedParameters, requested: &Settings) -> (Weather, WeatherSummary) {
        let (final_state, snow) = (self.states[self.states.len() - 1], parameters.simulation.snow);
        let (settings, material) = (&parameters.settings, parameters.preset.defaults());
        let resolve_group =
            |wind: &MeanWind| resolve_wind(&mut wind.apply_to(settings, wind), &material, self.metrics, self.bounds);
        let steps: Vec<WeatherStep> =
            (0..self.step_ranges.len()).map(|index| self.resolve_step(index, settings, &snow)).collect();

        let compute_lost_fraction = |state: &OpenGround| state.net_loss / state.peak_mass.max(f64::MIN_POSITIVE);
        let shown_states = if settings.frames.is_some() { &self.states[..] } else { &[final_state][..] };
        let lost_fraction =
            shown_states.iter().map(compute_lost_fraction).fold(0.0, f64::max).min(NET_LOSS_FRACTIONS.end);
        let last_thaw = steps.iter().rev().find_map(|step| Some(step.melt.as_ref()?.thaw));
        let weather = Weather {
            winds: self.wind_groups.iter().map(resolve_group).collect(),
            compaction_rate: settings.compaction.unwrap_or(0.0) * f64::from(parameters.preset.is_snow()),
            net_thaw: last_thaw
                .filter(|_| lost_fraction > NET_LOSS_FRACTIONS.start)
                .map(|thaw| thaw.with_depth(lost_fraction as f32 * snow.depth)),
            is_thawed: final_state.surface_loss > MIN_THAWED_MASS,
            steps,
        };

        let climate = &mut parameters.simulation.climate;
        let peak_retained_depth = weather.steps.iter().flat_map(|step| step.retained_depths).fold(0.0, f32::max);
        climate.retained_fraction = final_state.retained_depth as f32 / snow.depth;
        climate.peak_retained_fraction = peak_retained_depth / snow.depth;
        // These defaults come from the table, so a report that stated them would not repeat the run.
        let Settings { depth, wind, wind_from, density, .. } = *requested;
        parameters.settings = Settings { depth, wind, wind_from, density, ..parameters.settings.clone() };
        let summary = WeatherSummary {
            period_count: self.periods.len(),
            step_count: weather.steps.len(),
            duration: self.periods[self.periods.len() - 1].get_end(),
            snowfall: self.periods.iter().map(|period| period.snowfall).sum(),
            peak_depth: final_state.peak_depth,
            ignored_columns: self.ignored_columns,
        };
        (weather, summary)
    }

    /// `settings` and `snow` are those of the whole run, with their defaults.
    fn resolve_step(&self, step_index: usize, settings: &Settings, snow: &SnowParameters) -> WeatherStep {
        let periods = StepPeriods {
            all_periods: &self.periods,
            states: &self.states,
            range: self.step_ranges[step_index].clone(),
        };
        let (mut settings, mut snow) = (settings.clone(), *snow);
        if let Some(preset) = periods.find_material() {
            let cleared = Settings {
                aor: None,
                aor_spread: None,
                terrain_aor: None,
                cohesion: None,
                fall_speed: None,
                ..settings
            };
            settings = Settings { material: Some(preset), ..cleared };
            let (SnowParameters { repose_angle, repose_spread, terrain_repose_angle, cohesion, .. }, _) =
                resolve_snow(&mut settings, &preset.defaults(), self.metrics, None);
            snow = SnowParameters { repose_angle, repose_spread, terrain_repose_angle, cohesion, ..snow };
        }
        let (wind, wind_index) = (periods.compute_mean_wind(), self.wind_indices[step_index]);
        let material = settings.material.unwrap_or_default().defaults();
        let reference = ClimateReference::from_metrics(self.metrics);
        let times @ [_, fall_start, fall_end, end] = periods.compute_times();
        let loose_depth = periods.compute_loose_depth();
        WeatherStep {
            snow,
            wind: resolve_wind(
                &mut wind.apply_to(&settings, &self.wind_groups[wind_index]),
                &material,
                self.metrics,
                self.bounds,
            ),
            wind_index,
            drift: resolve_drift(&mut wind.apply_to(&settings, &wind)).filter(|_| reference.has_terrain),
            snowfall_depth: periods.sum_values(|period| period.snowfall) as f32,
            fresh_density: periods.compute_mean(|period| period.fresh_density, |period| period.snowfall),
            loose_depth: if loose_depth > MIN_LOOSE_FRACTION * f64::from(snow.depth) {
                loose_depth as f32
            } else {
                0.0
            },
            times,
            retained_depths: [fall_start, fall_end, end].map(|time| periods.find_state(time).retained_depth as f32),
            temperature: periods.compute_mean(|period| period.temperature, |period| period.duration),
            melt: self.resolve_melt(&periods, &mut settings, reference.thaw_height),
        }
    }

    fn resolve_melt(
        &self,
        periods: &StepPeriods<'_>,
        settings: &mut Settings,
        reference_height: f32,
    ) -> Option<StepMelt> {
        let get_lowest_mass = |period: &Period| period.compute_melted_mass(self.bounds.min.y - reference_height);
        (periods.sum_values(get_lowest_mass) > 0.0).then(|| {
            let time = periods.compute_mean(|period| period.start.midpoint(period.get_end()), get_lowest_mass);
            let compute_mass =
                |height: f32| periods.sum_values(|period| period.compute_melted_mass(height - reference_height)) as f32;
            StepMelt {
                thaw: Thaw::from_degree_day(resolve_sun(settings, compute_date(self.start, time))).1,
                masses: HeightProfile::from_fn([self.bounds.min.y, self.bounds.max.y], compute_mass),
            }
        })
    }
}
