//! Reads and evaluates the animation channels of node transforms (glTF 2.0, section 3.11 and appendix C).

use glam::{DQuat, DVec4};
use serde::Deserialize;
use serde_json::Value;

use super::accessor::Decoder;
use super::elements::Selection;
use super::json::{deserialize_value, format_location, get_array, to_usize};
use crate::io::error::{Cause, ParseError};

/// The animated part of a node's transform.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Property {
    Translation,
    Rotation,
    Scale,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Interpolation {
    Step,
    #[default]
    Linear,
    CubicSpline,
}

#[derive(Deserialize)]
struct Sampler {
    input: usize,
    output: usize,
    #[serde(default)]
    interpolation: Interpolation,
}

/// A channel as the file declares it, before its keyframes are decoded.
pub(super) struct ChannelSource<'a> {
    pub animation_index: usize,
    pub node: usize,
    pub property: Property,
    sampler: &'a Value,
}

/// Lists the channels of all animations that target a node's translation, rotation or scale.
pub(super) fn list_channels(json: &Value) -> impl Iterator<Item = ChannelSource<'_>> {
    get_array(json, "animations").iter().enumerate().flat_map(|(animation_index, animation)| {
        get_array(animation, "channels").iter().filter_map(move |channel| {
            Some(ChannelSource {
                animation_index,
                node: to_usize(&channel["target"]["node"])?,
                property: deserialize_value(&channel["target"]["path"]).ok()?,
                sampler: &animation["samplers"][to_usize(&channel["sampler"])?],
            })
        })
    })
}

/// The keyframes of one property of one node.
pub(super) struct Channel {
    property: Property,
    interpolation: Interpolation,
    /// In seconds, in ascending order. There is at least one.
    pub times: Vec<f64>,
    /// One for each time, or an in-tangent, a value and an out-tangent for a cubic spline.
    values: Vec<[f32; 4]>,
}

impl Channel {
    pub fn decode(source: &ChannelSource<'_>, decoder: &Decoder) -> Result<Self, ParseError> {
        let locate_error = |cause: Cause| cause.at(format_location("animations", source.animation_index));
        let Sampler { input, output, interpolation } = deserialize_value(source.sampler).map_err(locate_error)?;
        let input = decoder.get_accessor(input)?;
        let times = input.read_floats(Selection::First(input.count), [0.0]).map_err(locate_error)?;
        let times: Vec<f64> = times.into_iter().map(|[time]| time.into()).collect();
        if times.is_empty() || !times.is_sorted() || !times.iter().all(|time| time.is_finite()) {
            return Err(locate_error(Cause::malformed("its keyframe times are not finite and ascending")));
        }
        let value_count = times.len() * if interpolation == Interpolation::CubicSpline { 3 } else { 1 };
        let values =
            decoder.get_accessor(output)?.read_floats(Selection::First(value_count), [0.0; 4]).map_err(locate_error)?;
        Ok(Self { property: source.property, interpolation, times, values })
    }

    /// Iterates over the times at which the value jumps.
    pub fn iter_step_times(&self) -> impl Iterator<Item = f64> {
        self.times[1..].iter().copied().filter(|_| self.interpolation == Interpolation::Step)
    }

    /// Returns the value at `time`, which is constant outside the keyframes. A rotation may not have unit length.
    pub fn evaluate(&self, time: f64) -> DVec4 {
        let get_value = |index: usize| DVec4::from(self.values[index].map(f64::from));
        let following_key = self.times.partition_point(|&key_time| key_time <= time);
        let (start, end) = (following_key.saturating_sub(1), following_key.min(self.times.len() - 1));
        let duration = self.times[end] - self.times[start];
        let t = if start == end { 0.0 } else { (time - self.times[start]) / duration };
        match (self.interpolation, self.property) {
            (Interpolation::Step, _) => get_value(start),
            (Interpolation::Linear, Property::Rotation) => {
                let [start, end] = [start, end].map(|key| DQuat::from_vec4(get_value(key).normalize_or(DVec4::W)));
                start.slerp(end, t).into()
            }
            (Interpolation::Linear, _) => get_value(start).lerp(get_value(end), t),
            (Interpolation::CubicSpline, _) => {
                let (out_tangent, in_tangent) = (get_value(3 * start + 2), get_value(3 * end));
                get_value(3 * start + 1).lerp(get_value(3 * end + 1), t * t * (3.0 - 2.0 * t))
                    + duration * t * (t - 1.0) * ((t - 1.0) * out_tangent + t * in_tangent)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::FRAC_PI_8;

    use super::*;

    fn sample_x(interpolation: Interpolation, values: &[f32]) -> [f64; 4] {
        let values = values.iter().map(|&x| [x, 0.0, 0.0, 0.0]).collect();
        let channel = Channel { property: Property::Translation, interpolation, times: vec![1.0, 3.0], values };
        [0.0, 1.5, 2.0, 9.0].map(|time| channel.evaluate(time).x)
    }

    #[test]
    fn each_interpolation_matches_its_formula_and_is_clamped() {
        assert_eq!(sample_x(Interpolation::Step, &[2.0, 6.0]), [2.0, 2.0, 2.0, 6.0]);
        assert_eq!(sample_x(Interpolation::Linear, &[2.0, 6.0]), [2.0, 3.0, 4.0, 6.0]);
        // The values and derivatives of time³, which a cubic spline reproduces. The outer tangents are unused.
        assert_eq!(sample_x(Interpolation::CubicSpline, &[99.0, 1.0, 3.0, 27.0, 27.0, 99.0]), [1.0, 3.375, 8.0, 27.0]);
    }

    #[test]
    fn linear_rotation_has_constant_speed_on_the_shorter_arc() {
        let values = vec![[0.0, 0.0, 0.0, 1.0], [0.0, -1.0, 0.0, -1.0]];
        let channel = Channel {
            property: Property::Rotation,
            interpolation: Interpolation::Linear,
            times: vec![0.0, 1.0],
            values,
        };
        // The tolerance covers rounding in the trigonometric functions.
        assert!(channel.evaluate(0.25).abs_diff_eq(DQuat::from_rotation_y(FRAC_PI_8).into(), 1e-6));
    }
}
