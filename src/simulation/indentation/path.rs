//! A polyline parameterised by its horizontal length, with rounded corners.

use glam::{Vec2, Vec3, Vec3Swizzles};

use crate::math::{from_xz, sample_noise};

/// The samples on each side of a position whose mean rounds the corners.
const SMOOTHING_SAMPLE_COUNT: i32 = 6;
/// The step of the central difference that gives the direction, in smoothing radii.
const DIRECTION_STEP: f32 = 0.2;

/// A position and a heading on a path.
#[derive(Clone, Copy)]
pub(super) struct Station {
    pub position: Vec3,
    /// The horizontal unit vector of travel.
    pub direction: Vec2,
    /// From 0 at the start to 1 at the end.
    pub time: f32,
}

impl Station {
    /// Returns the station moved to the right by `distance`.
    pub fn shift_right(self, distance: f32) -> Self {
        Self { position: self.position + from_xz(self.direction.perp() * distance, 0.0), ..self }
    }
}

pub(super) struct Path<'a> {
    points: &'a [Vec3],
    /// The horizontal length up to each point.
    distances: Vec<f32>,
    smoothing_radius: f32,
}

impl<'a> Path<'a> {
    /// `points` must not be empty.
    pub fn new(points: &'a [Vec3], smoothing_radius: f32) -> Self {
        let accumulate_length = |sum: &mut f64, [start, end]: &[Vec3; 2]| {
            *sum += f64::from(start.xz().distance(end.xz()));
            Some(*sum as f32)
        };
        let distances = [0.0].into_iter().chain(points.array_windows().scan(0.0, accumulate_length)).collect();
        Self { points, distances, smoothing_radius }
    }

    pub fn length(&self) -> f32 {
        self.distances[self.distances.len() - 1]
    }

    pub fn sample_station(&self, distance: f32) -> Station {
        let step = DIRECTION_STEP * self.smoothing_radius;
        let direction = self.sample_smoothed_xz(distance + step) - self.sample_smoothed_xz(distance - step);
        Station {
            position: from_xz(self.sample_smoothed_xz(distance), self.sample_point(distance).y),
            direction: direction.normalize_or(Vec2::X),
            time: (distance / self.length().max(f32::MIN_POSITIVE)).clamp(0.0, 1.0),
        }
    }

    /// Returns evenly spaced distances from the start to the end, at most `max_step` apart.
    pub fn iter_distances(&self, max_step: f32) -> impl Iterator<Item = f32> + use<> {
        let (length, step_count) = (self.length(), (self.length() / max_step).ceil().max(1.0));
        (0..=step_count as usize).map(move |index| length * index as f32 / step_count)
    }

    /// The window shrinks towards the ends, which therefore stay in place.
    fn sample_smoothed_xz(&self, distance: f32) -> Vec2 {
        let radius = self.smoothing_radius.min(distance).min(self.length() - distance).max(0.0);
        let origin = self.sample_point(distance).xz();
        let sample_offset = |index: i32| {
            self.sample_point(distance + radius * index as f32 / SMOOTHING_SAMPLE_COUNT as f32).xz() - origin
        };
        let offset_sum: Vec2 = (-SMOOTHING_SAMPLE_COUNT..=SMOOTHING_SAMPLE_COUNT).map(sample_offset).sum();
        origin + offset_sum / (2 * SMOOTHING_SAMPLE_COUNT + 1) as f32
    }

    fn sample_point(&self, distance: f32) -> Vec3 {
        let following_index = self.distances.partition_point(|&other| other <= distance);
        let (start, end) = (following_index.saturating_sub(1), following_index.min(self.points.len() - 1));
        if start == end {
            return self.points[start];
        }
        let t = (distance - self.distances[start]) / (self.distances[end] - self.distances[start]);
        self.points[start] + (self.points[end] - self.points[start]) * t
    }
}

/// Samples noise along a path, with a standard deviation of about 1.
pub(super) fn sample_path_noise(seed: u64, distance: f32, wavelength: f32) -> f32 {
    sample_noise(seed, Vec3::X * (2.0 * distance / wavelength))
}

/// Returns the parameter of the point on the segment from `start` to `end` that is nearest to `xz`, and its distance.
pub(super) fn project_onto_segment(xz: Vec2, [start, end]: [Vec2; 2]) -> (f32, f32) {
    let t = ((xz - start).dot(end - start) / start.distance_squared(end).max(f32::MIN_POSITIVE)).clamp(0.0, 1.0);
    (t, (xz - start - (end - start) * t).length())
}
