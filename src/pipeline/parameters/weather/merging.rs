//! Merges neighbouring periods, cheapest first, until few enough remain.
//!
//! A step lets all its snow fall in one wind, and then melts. The cost of a merge is the depth of snow, in metres, that
//! this puts in the wrong order or in the wrong wind. The constants are tuned by eye.

use std::ops::Range;

use glam::DVec2;

use super::open_ground::OpenGround;
use super::periods::{Period, SECONDS_PER_DAY};
use crate::settings::Preset;

/// A table with at most this many periods is not merged.
const MAX_STEP_COUNT: usize = 32;
/// Each pass makes this fraction of the remaining merges.
const MERGED_FRACTION: f64 = 0.25;
/// The density in kg/m³ at which a melted mass counts as a depth.
const MELTING_DENSITY: f64 = 200.0;
/// Two snowfalls count as entirely different at this difference of their winds, in m/s, or of their times, in seconds.
const DISTINCT_WIND: f64 = 10.0;
const DISTINCT_TIME: f64 = 30.0 * SECONDS_PER_DAY;
/// The weight of the duration, which keeps the steps of an uneventful time even.
const DURATION_WEIGHT: f64 = 0.02;

/// Sums over consecutive periods.
struct Group {
    periods: Range<usize>,
    duration: f64,
    /// The depth that falls or drifts, and its products with the time and with the wind's velocity.
    depth: f64,
    time_moment: f64,
    wind_moment: DVec2,
    melted_depth: f64,
    /// That of the largest snowfall.
    material: Option<Preset>,
}

impl Group {
    fn merge_next(&mut self, next: &Self) {
        self.material = if next.depth > self.depth { next.material } else { self.material };
        self.periods.end = next.periods.end;
        self.duration += next.duration;
        self.depth += next.depth;
        self.time_moment += next.time_moment;
        self.wind_moment += next.wind_moment;
        self.melted_depth += next.melted_depth;
    }

    /// `depth_per_second` is the mean snowfall rate of the table.
    fn compute_merge_cost(&self, next: &Self, depth_per_second: f64) -> f64 {
        let combine = |a: f64, b: f64| a * b / (a + b);
        let mut cost = self.melted_depth.min(next.depth)
            + DURATION_WEIGHT
                * (depth_per_second * combine(self.duration, next.duration) + self.melted_depth.min(next.melted_depth));
        if self.depth > 0.0 && next.depth > 0.0 {
            let difference = (self.wind_moment / self.depth).distance(next.wind_moment / next.depth) / DISTINCT_WIND
                + (next.time_moment / next.depth - self.time_moment / self.depth) / DISTINCT_TIME
                + f64::from(self.material != next.material);
            cost += combine(self.depth, next.depth) * difference;
        }
        cost
    }
}

/// Returns the periods of each step. Melting is weighed at `height_offset` above the reference height.
pub(super) fn merge_periods(periods: &[Period], states: &[OpenGround], height_offset: f32) -> Vec<Range<usize>> {
    let create_group = |(index, (period, state)): (usize, (&Period, &OpenGround))| {
        let depth = period.snowfall + state.drifted_depth;
        Group {
            periods: index..index + 1,
            duration: period.duration,
            depth,
            time_moment: depth * period.start.midpoint(period.get_end()),
            wind_moment: depth * period.wind_speed * period.upwind.as_dvec2(),
            melted_depth: period.compute_melted_mass(height_offset) / MELTING_DENSITY,
            material: period.material,
        }
    };
    let mut groups: Vec<Group> = periods.iter().zip(states).enumerate().map(create_group).collect();
    let depth_per_second =
        periods.iter().map(|period| period.snowfall).sum::<f64>() / periods[periods.len() - 1].get_end();
    while groups.len() > MAX_STEP_COUNT {
        let costs = groups.array_windows().map(|[group, next]| group.compute_merge_cost(next, depth_per_second));
        let mut candidates: Vec<(usize, f64)> = costs.enumerate().collect();
        candidates.sort_by(|a, b| a.1.total_cmp(&b.1));
        // No group takes part in two merges of one pass, since the first changes the cost of the second.
        let mut joins_previous = vec![false; groups.len() + 1];
        for (index, _) in
            candidates.into_iter().take((MERGED_FRACTION * (groups.len() - MAX_STEP_COUNT) as f64).ceil() as usize)
        {
            joins_previous[index + 1] = !joins_previous[index] && !joins_previous[index + 2];
        }
        let mut merged_groups: Vec<Group> = Vec::new();
        for (group, joins_previous) in groups.into_iter().zip(joins_previous) {
            match merged_groups.last_mut().filter(|_| joins_previous) {
                Some(previous) => previous.merge_next(&group),
                None => merged_groups.push(group),
            }
        }
        groups = merged_groups;
    }
    groups.into_iter().map(|group| group.periods).collect()
}
