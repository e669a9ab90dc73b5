//! The depths of a run over time, from which an animation is sampled.

use crate::math::lerp;

struct Record {
    time: f64,
    /// A negative depth means that the site was bare before this time, when the linear interpolation reached 0.
    depths: Vec<f32>,
    /// The depth on foliage and on steep faces, which may be negative in the same way.
    retained_depth: f32,
}

/// Depths are in metres, and times in any unit. It starts without snow at the time 0.
pub struct History {
    records: Vec<Record>,
}

/// The interval of a [`History`] that contains one time.
pub struct HistorySample<'a> {
    records: [&'a Record; 2],
    t: f32,
}

impl History {
    pub(super) fn new(site_count: usize) -> Self {
        Self { records: vec![Record { time: 0.0, depths: vec![0.0; site_count], retained_depth: 0.0 }] }
    }

    pub(super) fn get_duration(&self) -> f64 {
        self.records[self.records.len() - 1].time
    }

    /// Appends a record, or replaces the last one if no time has passed since it.
    pub(super) fn record_depths(&mut self, time: f64, depths: Vec<f32>, retained_depth: f32) {
        if time > 0.0 {
            self.records.pop_if(|record| record.time >= time);
            self.records.push(Record { time, depths, retained_depth });
        }
    }

    /// Appends a record that has `losses` less than the last, and `retained_loss` less on foliage.
    pub(super) fn record_losses(&mut self, time: f64, losses: &[f32], retained_loss: f32) {
        let last = &self.records[self.records.len() - 1];
        let depths = last.depths.iter().zip(losses).map(|(depth, loss)| depth.max(0.0) - loss).collect();
        self.record_depths(time, depths, last.retained_depth - retained_loss);
    }

    /// Returns the greatest depth that `site` ever has.
    pub fn compute_peak_depth(&self, site: usize) -> f32 {
        self.records.iter().map(|record| record.depths[site]).fold(0.0, f32::max)
    }

    /// Returns the first time, as a fraction of the run, at which `site` has `depth`. It is 1 if it never has.
    pub fn find_arrival_time(&self, site: usize, depth: f32) -> f32 {
        let interval = self.records.array_windows().find(|[_, end]| end.depths[site] >= depth && depth > 0.0);
        interval.map_or(1.0, |[start, end]| {
            let start_depth = start.depths[site].max(0.0);
            let t = f64::from((depth - start_depth) / (end.depths[site] - start_depth));
            ((start.time + t * (end.time - start.time)) / self.get_duration()) as f32
        })
    }

    /// `fraction` is the elapsed part of the run, from 0 to 1.
    pub fn sample(&self, fraction: f64) -> HistorySample<'_> {
        let time = fraction * self.get_duration();
        let index = self.records.partition_point(|record| record.time < time).clamp(1, self.records.len() - 1);
        let records @ [start, end] = [&self.records[index - 1], &self.records[index]];
        HistorySample { records, t: ((time - start.time) / (end.time - start.time)) as f32 }
    }
}

impl HistorySample<'_> {
    pub fn get_depth(&self, site: usize) -> f32 {
        self.interpolate(|record| record.depths[site])
    }

    pub fn get_retained_depth(&self) -> f32 {
        self.interpolate(|record| record.retained_depth)
    }

    fn interpolate(&self, get_depth: impl Fn(&Record) -> f32) -> f32 {
        let [start, end] = self.records.map(get_depth);
        if self.t == 1.0 { end } else { lerp(start.max(0.0), end, self.t) }.max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn site_that_could_lose_twice_its_depth_is_bare_halfway_through_the_thaw() {
        let mut history = History::new(1);
        history.record_depths(2.0, vec![0.5], 0.5);
        history.record_losses(4.0, &[1.0], 0.0);
        let depths = [0.25, 0.5, 0.625, 0.75, 1.0].map(|fraction| history.sample(fraction).get_depth(0));
        assert_eq!(depths, [0.25, 0.5, 0.25, 0.0, 0.0]);
        assert_eq!((history.compute_peak_depth(0), history.find_arrival_time(0, 0.125)), (0.5, 0.125));
    }
}
