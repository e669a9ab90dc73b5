//! The continuous tracks of tyres and skis, and the strip of a shovel. Dimensions are in metres at a scale of 1.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3, Vec3Swizzles};

use super::contact::{Contact, SnowPoint};
use super::path::{Path, Station, project_onto_segment, sample_path_noise};
use super::proxy::TrackParameters;
use crate::math::{Bounds, from_xz, lerp, smoothstep};

const SEGMENT_LENGTH: f32 = 0.2;
/// The relative variation of the sinkage along a rut, and its wavelength.
const SINKAGE_VARIATION: f32 = 0.07;
const SINKAGE_WAVELENGTH: f32 = 1.7;

const TYRE: Runner = Runner { half_width: 0.11, sinkage_per_depth: 0.72, max_sinkage: 0.25 };
/// The front tyres sink less, so that the rear ones replace their tread where they follow them.
const FRONT_SINKAGE_FACTOR: f32 = 0.85;
const WHEELBASE: f32 = 2.6;
const TYRE_CORNER_RADIUS: f32 = 2.0;
/// The amplitude and the wavelength of the steering's deviation from the polyline.
const STEERING_AMPLITUDE: f32 = 0.025;
const STEERING_WAVELENGTH: f32 = 9.0;
/// The period and the height of the tread's bars, and their sweep per metre from the centre line.
const TREAD_PERIOD: f32 = 0.075;
const TREAD_HEIGHT: f32 = 0.012;
const TREAD_SWEEP: f32 = 0.7;
/// The rise of a rut's floor at its sides, as a fraction of the sinkage.
const SHOULDER_FRACTION: f32 = 0.15;

const SKI: Runner = Runner { half_width: 0.045, sinkage_per_depth: 0.4, max_sinkage: 0.08 };
const SKI_GAUGE: f32 = 0.23;
const SKI_CORNER_RADIUS: f32 = 1.0;
/// The amplitude and the wavelength of each ski's deviation from the polyline.
const SKI_WANDER_AMPLITUDE: f32 = 0.014;
const SKI_WANDER_WAVELENGTH: f32 = 3.0;
const POLE: Runner = Runner { half_width: 0.045, sinkage_per_depth: 0.45, max_sinkage: 0.08 };
/// The distance between alternate pole plants, their offset from the centre line, and the variation of both.
const POLE_INTERVAL: f32 = 1.1;
const POLE_OFFSET: f32 = 0.42;
const POLE_VARIATIONS: [f32; 2] = [0.12, 0.04];
/// The length of the mark that a pole drags as it is lifted.
const POLE_DRAG_LENGTH: f32 = 0.26;

/// The corner radius of a shovelled path, and the length of its segments, in widths.
const SHOVEL_CORNER_RADIUS: f32 = 0.5;
const SHOVEL_SEGMENT_LENGTH: f32 = 0.4;

/// The part that presses a rut.
#[derive(Clone, Copy)]
struct Runner {
    half_width: f32,
    /// It sinks by this fraction of the depth, up to `max_sinkage`.
    sinkage_per_depth: f32,
    max_sinkage: f32,
}

#[derive(Clone, Copy, PartialEq)]
enum Profile {
    Tyre,
    Ski,
    /// A hole at the start, with a groove that tapers to the end.
    Pole,
    /// The whole depth, with round ends.
    Shovel,
}

pub(super) struct RutSegment {
    ends: [Station; 2],
    /// The length of the rut up to each end, which is the phase of a tread.
    distances: [f32; 2],
    sinkage_factors: [f32; 2],
    runner: Runner,
    profile: Profile,
    scale: f32,
}

/// Divides the rut through `stations` into segments.
fn build_rut(stations: &[Station], runner: Runner, profile: Profile, scale: f32, seed: u64) -> Vec<RutSegment> {
    let sample_sinkage_factor =
        |distance: f32| 1.0 + SINKAGE_VARIATION * sample_path_noise(seed, distance, SINKAGE_WAVELENGTH * scale);
    let build_segment = |distance: &mut f32, &ends: &[Station; 2]| {
        let distances = [*distance, *distance + ends[0].position.xz().distance(ends[1].position.xz())];
        *distance = distances[1];
        Some(RutSegment {
            ends,
            distances,
            sinkage_factors: distances.map(sample_sinkage_factor),
            runner,
            profile,
            scale,
        })
    };
    stations.array_windows().scan(0.0, build_segment).collect()
}

/// The front axle follows `points`. The rear axle follows it on a tractrix, so a bend shows four ruts.
pub(super) fn generate_tyre_ruts(points: &[Vec3], parameters: &TrackParameters, seed: u64) -> Vec<RutSegment> {
    let (scale, path) = (parameters.scale, Path::new(points, TYRE_CORNER_RADIUS * parameters.scale));
    let wheelbase = (WHEELBASE * scale).min(0.5 * path.length());
    let (mut front_axle, mut rear_axle, mut rear_xz) = (Vec::new(), Vec::new(), points[0].xz());
    for distance in path.iter_distances(SEGMENT_LENGTH * scale) {
        let deviation = STEERING_AMPLITUDE * sample_path_noise(seed, distance, STEERING_WAVELENGTH * scale);
        let front = path.sample_station(distance).shift_right(scale * deviation);
        front_axle.push(front);
        if distance >= wheelbase {
            let direction = (front.position.xz() - rear_xz).normalize_or(front.direction);
            rear_xz = front.position.xz() - direction * wheelbase;
            let position = from_xz(rear_xz, path.sample_station(distance - wheelbase).position.y);
            rear_axle.push(Station { position, direction, ..front });
        }
    }
    let front_tyre = Runner {
        sinkage_per_depth: FRONT_SINKAGE_FACTOR * TYRE.sinkage_per_depth,
        max_sinkage: FRONT_SINKAGE_FACTOR * TYRE.max_sinkage,
        ..TYRE
    };
    let sides: &[f32] = if parameters.tyre_gauge > 0.0 { &[-0.5, 0.5] } else { &[0.0] };
    let mut segments = Vec::new();
    for (side_seed, side) in (seed..).zip(sides) {
        for (axle, runner) in [(&front_axle, front_tyre), (&rear_axle, TYRE)] {
            let stations: Vec<_> =
                axle.iter().map(|station| station.shift_right(side * parameters.tyre_gauge)).collect();
            segments.extend(build_rut(&stations, runner, Profile::Tyre, scale, side_seed));
        }
    }
    segments
}

pub(super) fn generate_ski_ruts(points: &[Vec3], parameters: &TrackParameters, seed: u64) -> Vec<RutSegment> {
    let (scale, path) = (parameters.scale, Path::new(points, SKI_CORNER_RADIUS * parameters.scale));
    let mut segments = Vec::new();
    for (side_seed, side) in (seed..).zip([-0.5, 0.5]) {
        let sample_ski = |distance: f32| {
            let wander = SKI_WANDER_AMPLITUDE * sample_path_noise(side_seed, distance, SKI_WANDER_WAVELENGTH * scale);
            path.sample_station(distance).shift_right(scale * (side * SKI_GAUGE + wander))
        };
        let stations: Vec<_> = path.iter_distances(SEGMENT_LENGTH * scale).map(sample_ski).collect();
        segments.extend(build_rut(&stations, SKI, Profile::Ski, scale, side_seed));
    }
    for (distance, side) in path.iter_distances(POLE_INTERVAL * scale).zip([-1.0, 1.0].into_iter().cycle()) {
        let [advance, offset] = [0, 1].map(|index| {
            scale * POLE_VARIATIONS[index] * sample_path_noise(!seed ^ index as u64, distance, POLE_INTERVAL * scale)
        });
        let plant = path.sample_station(distance + advance).shift_right(side * scale * POLE_OFFSET + offset);
        let lift =
            Station { position: plant.position + from_xz(plant.direction * POLE_DRAG_LENGTH * scale, 0.0), ..plant };
        segments.extend(build_rut(&[plant, lift], POLE, Profile::Pole, scale, seed));
    }
    segments
}

pub(super) fn generate_shovel_strip(points: &[Vec3], parameters: &TrackParameters) -> Vec<RutSegment> {
    let (width, path) = (parameters.shovel_width, Path::new(points, SHOVEL_CORNER_RADIUS * parameters.shovel_width));
    let distances = path.iter_distances(SHOVEL_SEGMENT_LENGTH * width);
    let stations: Vec<_> = distances.map(|distance| path.sample_station(distance)).collect();
    let blade = Runner { half_width: 0.5 * width, sinkage_per_depth: 1.0, max_sinkage: f32::INFINITY };
    build_rut(&stations, blade, Profile::Shovel, 1.0, 0)
}

impl RutSegment {
    pub fn compute_bounds(&self) -> Bounds {
        Bounds::from_points(self.ends.map(|end| end.position)).expand(Vec3::splat(self.runner.half_width * self.scale))
    }

    pub fn max_sinkage(&self) -> f32 {
        self.runner.max_sinkage * self.scale
    }

    pub fn find_contact(&self, point: &SnowPoint) -> Option<Contact> {
        let (t, lateral) = self.locate_point(point.xz)?;
        let [start, end] = self.ends;
        let relative_offset = lateral / (self.runner.half_width * self.scale);
        if relative_offset.abs() >= 1.0 || !point.layer.contains_height(lerp(start.position.y, end.position.y, t)) {
            return None;
        }
        let sinkage = (self.runner.sinkage_per_depth * point.depth).min(self.max_sinkage())
            * lerp(self.sinkage_factors[0], self.sinkage_factors[1], t);
        let rounded_sinkage = sinkage * (1.0 - SHOULDER_FRACTION * relative_offset.powi(4));
        let penetration = match self.profile {
            Profile::Tyre => rounded_sinkage - self.sample_tread(point, t, lateral).min(0.5 * sinkage),
            Profile::Ski => rounded_sinkage,
            Profile::Pole => sinkage * ((1.0 - t).powi(2) - relative_offset.powi(4)),
            // A shovel also claims the points without snow, so that no bank lands on them.
            Profile::Shovel => f32::INFINITY,
        };
        Contact::new(penetration, lerp(start.time, end.time, t))
    }

    /// Returns the parameter of `xz` along the segment, and its distance from the centre line.
    fn locate_point(&self, xz: Vec2) -> Option<(f32, f32)> {
        let positions = self.ends.map(|end| end.position.xz());
        if matches!(self.profile, Profile::Pole | Profile::Shovel) {
            return Some(project_onto_segment(xz, positions));
        }
        // Adjacent segments meet in a mitre, so that each point has one phase of the tread.
        let [after_start, after_end] = [0, 1].map(|end| (xz - positions[end]).dot(self.ends[end].direction));
        (after_start >= 0.0 && after_end < 0.0).then(|| {
            let t = after_start / (after_start - after_end);
            (t, (xz - positions[0].lerp(positions[1], t)).length())
        })
    }

    /// Returns the height of the snow that the grooves of a tyre leave standing.
    fn sample_tread(&self, point: &SnowPoint, t: f32, lateral: f32) -> f32 {
        let period = TREAD_PERIOD * self.scale;
        let phase = (lerp(self.distances[0], self.distances[1], t) + TREAD_SWEEP * lateral) / period;
        TREAD_HEIGHT * self.scale * smoothstep(-0.5, 0.9, (TAU * phase).sin()) * point.compute_resolution_weight(period)
    }
}
