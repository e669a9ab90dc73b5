//! Summarises consecutive periods as one step.

use std::ops::Range;

use super::open_ground::OpenGround;
use super::periods::Period;
use super::winds::MeanWind;
use crate::settings::Preset;

/// Consecutive periods of a table, with the state of open ground after each period of that table.
pub(super) struct StepPeriods<'a> {
    pub all_periods: &'a [Period],
    pub states: &'a [OpenGround],
    pub range: Range<usize>,
}

impl StepPeriods<'_> {
    /// Sums `get_value` over the periods.
    pub fn sum_values(&self, get_value: impl Fn(&Period) -> f64) -> f64 {
        self.all_periods[self.range.clone()].iter().map(get_value).sum()
    }

    /// Returns the mean of `get_value` with the weights `get_weight`, or its first value if they are all 0.
    pub fn compute_mean(&self, get_value: impl Fn(&Period) -> f64, get_weight: impl Fn(&Period) -> f64) -> f64 {
        match self.sum_values(&get_weight) {
            0.0 => get_value(&self.all_periods[self.range.start]),
            total_weight => self.sum_values(|period| get_value(period) * get_weight(period)) / total_weight,
        }
    }

    pub fn compute_mean_wind(&self) -> MeanWind {
        let create_wind =
            |(period, depth): (&Period, f64)| MeanWind::new(depth, period.wind_speed, period.upwind.as_dvec2());
        self.iter_moved_depths().map(create_wind).fold(MeanWind::default(), MeanWind::merge)
    }

    /// Returns the material that falls most.
    pub fn find_material(&self) -> Option<Preset> {
        let mut depths: Vec<(Option<Preset>, f64)> = Vec::new();
        for period in &self.all_periods[self.range.clone()] {
            match depths.iter_mut().find(|(material, _)| *material == period.material) {
                Some((_, depth)) => *depth += period.snowfall,
                None => depths.push((period.material, period.snowfall)),
            }
        }
        depths.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?.0
    }

    /// Returns the depth from earlier steps that the wind picks up, in metres.
    pub fn compute_loose_depth(&self) -> f64 {
        let initial_depth = self.range.start.checked_sub(1).map_or(0.0, |index| self.states[index].loose_depth);
        self.states[self.range.clone()].iter().map(|state| state.drifted_depth).sum::<f64>().min(initial_depth)
    }

    /// Returns the start, the bounds of a steady snowfall with the same mean time and variance, and the end.
    pub fn compute_times(&self) -> [f64; 4] {
        let (start, end) = (self.all_periods[self.range.start].start, self.all_periods[self.range.end - 1].get_end());
        let total_depth: f64 = self.iter_moved_depths().map(|(_, depth)| depth).sum();
        if total_depth == 0.0 {
            return [start, start, start, end];
        }
        let compute_moment = |get_value: &dyn Fn(&Period) -> f64| {
            self.iter_moved_depths().map(|(period, depth)| depth / total_depth * get_value(period)).sum::<f64>()
        };
        let get_middle = |period: &Period| period.start.midpoint(period.get_end());
        let mean = compute_moment(&get_middle);
        let half_width =
            compute_moment(&|period| 3.0 * (get_middle(period) - mean).powi(2) + 0.25 * period.duration.powi(2)).sqrt();
        [start, (mean - half_width).max(start), (mean + half_width).min(end), end]
    }

    /// Returns the state after the last period that has ended by `time`.
    pub fn find_state(&self, time: f64) -> OpenGround {
        let ended_count = self.all_periods.partition_point(|period| period.start.midpoint(period.get_end()) <= time);
        ended_count.checked_sub(1).map_or_default(|index| self.states[index])
    }

    /// Yields each period with the depth that falls or drifts in it.
    fn iter_moved_depths(&self) -> impl Iterator<Item = (&Period, f64)> {
        let pairs = self.all_periods[self.range.clone()].iter().zip(&self.states[self.range.clone()]);
        pairs.map(|(period, state)| (period, period.snowfall + state.drifted_depth))
    }
}
