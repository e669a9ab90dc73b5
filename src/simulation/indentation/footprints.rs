//! The boot prints of a walk. Dimensions are in metres at a scale of 1.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3, Vec3Swizzles};
use rand::RngExt;

use super::contact::{Contact, SnowPoint};
use super::path::{Path, Station, project_onto_segment, sample_path_noise};
use super::proxy::TrackParameters;
use crate::math::{Bounds, create_point_rng, from_xz, lerp, smoothstep};

/// The length of a step on bare ground, and in snow of `WADING_DEPTH`.
const STEP_LENGTHS: [f32; 2] = [0.72, 0.5];
const WADING_DEPTH: f32 = 0.45;
/// The relative variation of a step's length and of its sinkage.
const STEP_VARIATION: f32 = 0.12;
const SINKAGE_VARIATION: f32 = 0.14;
/// The distance of a foot from the centre line, on bare ground and when wading, and its variation.
const STRADDLES: [f32; 2] = [0.085, 0.13];
const STRADDLE_VARIATION: f32 = 0.025;
/// The outward turn of a foot in radians, and its variation.
const TOE_OUT_ANGLE: f32 = 0.13;
const TOE_OUT_VARIATION: f32 = 0.12;
/// The amplitude and the wavelength of the walker's deviation from the polyline.
const WANDER_AMPLITUDE: f32 = 0.04;
const WANDER_WAVELENGTH: f32 = 5.0;
const CORNER_RADIUS: f32 = 0.5;

/// A boot sinks by this fraction of the depth, up to `MAX_SINKAGE`.
const SINKAGE_PER_DEPTH: f32 = 0.66;
pub(super) const MAX_SINKAGE: f32 = 0.3;
/// The limit on the sinkage in depths on open ground. Banks and drifts are deeper than that, but firmer.
const MAX_SINKAGE_PER_DEPTH: f32 = 0.8;
/// The circles at the heel, the waist, the ball and the toe of a boot: forward, outward and radius.
const SOLE_CIRCLES: [Vec3; 4] = [
    Vec3::new(-0.108, 0.0, 0.044),
    Vec3::new(-0.035, 0.004, 0.039),
    Vec3::new(0.055, 0.0, 0.057),
    Vec3::new(0.108, -0.008, 0.044),
];
/// Half of the length and of the width of a boot, with the widening at the greatest sinkage.
const HALF_EXTENTS: Vec2 = Vec2::new(0.18, 0.085);
/// The shaft of a boot widens its print by this fraction of the sinkage.
const WIDENING_PER_SINKAGE: f32 = 0.07;
/// The largest rise of a sole per metre, from its heel strike or its push-off.
const MAX_PITCH: f32 = 0.14;
/// The fraction of a slope that a boot levels out.
const LEVELLING_FRACTION: f32 = 0.5;
/// The forward positions of the front of the heel, and of the end of the arch before it.
const ARCH_POSITIONS: [f32; 2] = [-0.062, -0.005];
const ARCH_HEIGHT: f32 = 0.016;
/// The period and the height of the tread's bars, and their sweep per metre from the centre line.
const TREAD_PERIOD: f32 = 0.032;
const TREAD_HEIGHT: f32 = 0.008;
const TREAD_SWEEP: f32 = 0.5;
/// The distance from the centre line of the groove between the inner and the outer lugs, and its half width.
const LUG_GROOVE: [f32; 2] = [0.02, 0.008];
/// The relief of a sole is at most this fraction of the sinkage.
const MAX_RELIEF_FRACTION: f32 = 0.6;

/// A foot drags through the snow on its way in and out if it sinks deeper than this.
const MIN_DRAG_SINKAGE: f32 = 0.04;
/// The largest length of a drag mark behind and ahead of a boot, per unit of sinkage beyond that.
const DRAG_LENGTHS: [f32; 2] = [2.6, 1.8];
const MAX_DRAG_LENGTH: f32 = 0.3;
/// The depth of a drag mark at the boot as a fraction of the sinkage, and its half width there.
const DRAG_DEPTH_FRACTION: f32 = 0.6;
const DRAG_HALF_WIDTH: f32 = 0.05;
/// The distance from the centre of a boot at which its drag marks start.
const DRAG_START: f32 = 0.11;

pub(super) struct Footprint {
    station: Station,
    /// The horizontal unit vector from the heel to the toe.
    heading: Vec2,
    /// 1 for a right foot and -1 for a left foot.
    side: f32,
    scale: f32,
    sinkage_factor: f32,
    pitch: f32,
    /// The fractions of `DRAG_LENGTHS`.
    drag_factors: [f32; 2],
    /// The limit on the sinkage, at a scale of 1.
    max_sinkage: f32,
}

pub(super) fn generate_footprints(points: &[Vec3], parameters: &TrackParameters, seed: u64) -> Vec<Footprint> {
    let (scale, path) = (parameters.scale, Path::new(points, CORNER_RADIUS * parameters.scale));
    let wading_weight = (parameters.snow_depth / (WADING_DEPTH * scale)).min(1.0);
    let mut rng = create_point_rng(seed, Vec3::ZERO);
    let mut sample_variation = || rng.random::<f32>() + rng.random::<f32>() - 1.0;
    let (mut footprints, mut distance, mut side) = (Vec::new(), 0.0, 1.0);
    while distance <= path.length() {
        let straddle = lerp(STRADDLES[0], STRADDLES[1], wading_weight) + STRADDLE_VARIATION * sample_variation();
        let wander = WANDER_AMPLITUDE * sample_path_noise(seed, distance, WANDER_WAVELENGTH * scale);
        let station = path.sample_station(distance).shift_right(scale * (side * straddle + wander));
        let angle = side * (TOE_OUT_ANGLE + TOE_OUT_VARIATION * sample_variation());
        footprints.push(Footprint {
            station,
            heading: Vec2::from_angle(angle).rotate(station.direction),
            side,
            scale,
            sinkage_factor: 1.0 + SINKAGE_VARIATION * sample_variation(),
            pitch: MAX_PITCH * sample_variation(),
            drag_factors: [(); 2].map(|()| (0.55 + 0.7 * sample_variation()).clamp(0.0, 1.0)),
            max_sinkage: (MAX_SINKAGE_PER_DEPTH * parameters.snow_depth / scale).min(MAX_SINKAGE),
        });
        let step_length = lerp(STEP_LENGTHS[0], STEP_LENGTHS[1], wading_weight);
        (distance, side) = (distance + scale * step_length * (1.0 + STEP_VARIATION * sample_variation()), -side);
    }
    footprints
}

impl Footprint {
    pub fn compute_bounds(&self) -> Bounds {
        let [behind, ahead] = [0, 1].map(|end| DRAG_START + self.compute_drag_length(end, self.max_sinkage));
        let sole_reach = self.heading * (HALF_EXTENTS.x - HALF_EXTENTS.y);
        let offsets = [sole_reach, -sole_reach, self.station.direction * ahead, self.station.direction * -behind];
        Bounds::from_points(offsets.map(|offset| self.station.position + from_xz(offset * self.scale, 0.0)))
            .expand(Vec3::splat(HALF_EXTENTS.y * self.scale))
    }

    pub fn find_contact(&self, point: &SnowPoint) -> Option<Contact> {
        if !point.layer.contains_height(self.station.position.y) {
            return None;
        }
        let offset = (point.xz - self.station.position.xz()) / self.scale;
        let sinkage = (SINKAGE_PER_DEPTH * point.depth / self.scale).min(self.max_sinkage) * self.sinkage_factor;
        let penetration = self.press_sole(point, offset, sinkage).unwrap_or_else(|| self.press_drag(offset, sinkage));
        Contact::new(self.scale * penetration, self.station.time)
    }

    fn press_sole(&self, point: &SnowPoint, offset: Vec2, sinkage: f32) -> Option<f32> {
        let local = Vec2::new(offset.dot(self.heading), self.side * offset.dot(self.heading.perp()));
        let is_inside = |[start, end]: &[Vec3; 2]| {
            let (t, distance) = project_onto_segment(local, [start.xy(), end.xy()]);
            distance < lerp(start.z, end.z, t) + WIDENING_PER_SINKAGE * sinkage
        };
        if !SOLE_CIRCLES.array_windows().any(is_inside) {
            return None;
        }
        let [heel_front, arch_end] = ARCH_POSITIONS;
        let edge_width = 0.5 * point.spacing / self.scale;
        let arch_weight = smoothstep(heel_front - edge_width, heel_front + edge_width, local.x)
            * smoothstep(arch_end, heel_front, local.x);
        let groove_offset = local.y.abs() - LUG_GROOVE[0];
        // The inner lugs lie between the outer ones.
        let phase = (local.x + TREAD_SWEEP * local.y.abs()) / TREAD_PERIOD + 0.5 * f32::from(groove_offset < 0.0);
        let groove = smoothstep(LUG_GROOVE[1], 0.0, groove_offset.abs())
            * point.compute_resolution_weight(2.0 * LUG_GROOVE[1] * self.scale);
        let bars =
            smoothstep(-0.5, 0.9, (TAU * phase).sin()) * point.compute_resolution_weight(TREAD_PERIOD * self.scale);
        let tread = bars.max(groove);
        let relief = lerp(TREAD_HEIGHT * tread, ARCH_HEIGHT, arch_weight);
        let tilt = (LEVELLING_FRACTION * point.gradient.dot(offset) + self.pitch * local.x)
            .clamp(-0.3 * sinkage, 0.3 * sinkage);
        Some(sinkage + tilt - relief * (MAX_RELIEF_FRACTION * sinkage / ARCH_HEIGHT).min(1.0))
    }

    /// A drag mark is a groove along the direction of travel, which gets shallower and narrower away from the boot.
    fn press_drag(&self, offset: Vec2, sinkage: f32) -> f32 {
        let (forward, lateral) = (offset.dot(self.station.direction), offset.dot(self.station.direction.perp()));
        let length = self.compute_drag_length(usize::from(forward > 0.0), sinkage);
        if length == 0.0 {
            return 0.0;
        }
        let taper = 1.0 - ((forward.abs() - DRAG_START) / length).clamp(0.0, 1.0);
        DRAG_DEPTH_FRACTION * sinkage * (taper * taper.sqrt() - (lateral / DRAG_HALF_WIDTH).powi(4))
    }

    /// `end` is 0 behind the boot and 1 ahead of it.
    fn compute_drag_length(&self, end: usize, sinkage: f32) -> f32 {
        let length = DRAG_LENGTHS[end] * (sinkage.min(self.max_sinkage) - MIN_DRAG_SINKAGE);
        self.drag_factors[end] * length.clamp(0.0, MAX_DRAG_LENGTH)
    }
}
