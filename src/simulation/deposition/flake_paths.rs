//! Measures exposure by tracing flake paths from a point up to the sky (Fearing 2000, section 4.2).
//!
//! After a rise of `h` metres, a flake's horizontal offset is normally distributed, with a standard deviation of
//! `flutter × √h` metres on each axis. Fearing draws a random walk for each flake. We use the same paths at every site:
//! a Fibonacci spiral that is a stratified sample of that distribution. Neighbouring sites then have correlated errors,
//! so the result has no low-frequency noise.
//!
//! A path that hits an underside is blocked, because the falling flake would have landed on top. A path that hits a
//! wall or a slope is reflected, so that snow does not thin out along walls. Wind shears all paths upwind.

use std::f32::consts::TAU;

use glam::{Mat2, Vec2, Vec3, Vec3Swizzles};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use crate::bvh::{Bvh, PackedXz, RayPacket};
use crate::math::{from_xz, iter_set_bits};
use crate::simulation::graph::Exposure;

/// The ratio between the rises of consecutive path vertices. It trades accuracy against the segment count.
const RISE_RATIO: f32 = 2.6;
/// Path vertices are rotated about the vertical by this angle in radians, with alternating sign. Tuned by eye.
const VERTEX_ROTATION_ANGLE: f32 = 0.17;
/// Scales the vertex offsets to centre the error of the straight segments, which lie inside the `√h` curve.
const CHORD_CORRECTION: f32 = 1.022;
/// Above 1, the tail of the distribution gets more flakes of lower weight, which resolves the dusting under overhangs.
const TAIL_EXPONENT: f32 = 1.5;
/// The golden angle, in turns.
const GOLDEN_ANGLE: f32 = 0.381_966;
/// The maximum number of reflections in one segment. After the last one the flake rises vertically.
const MAX_REFLECTION_COUNT: usize = 2;
/// Permutes a packet's lanes, so that adjacent flakes get distant blocking thresholds. Coprime to the packet size.
const THRESHOLD_STRIDE: usize = 11;
/// About half a stratum of the blocking thresholds, which keeps them strictly between 0 and 1.
const THRESHOLD_OFFSET: f32 = 0.015;

/// Flakes with similar directions, which are traced as one [`RayPacket`].
struct FlakePacket {
    weights: Vec<f32>,
    /// For each segment, the packed XZ displacements of the flakes.
    displacements: Vec<PackedXz>,
}

/// The piecewise-linear flake paths, relative to their start point.
pub struct FlakePaths {
    flutter: f32,
    /// The height of each segment's end above the start point, in metres.
    rises: Vec<f32>,
    packets: Vec<FlakePacket>,
}

/// The wind's effect on falling flakes.
#[derive(Clone, Copy)]
pub struct WindSlant<'a> {
    /// Returns the XZ displacement of a flake per metre of fall at a point.
    pub sample: &'a dyn Fn(Vec3) -> Vec2,
    /// Whether the wind ignores obstacles, which then cast shadows downwind. A solved flow goes around them.
    pub is_uniform: bool,
}

/// What moves the flakes besides their flutter.
#[derive(Clone, Copy)]
enum Deflection<'a> {
    None,
    Wind(WindSlant<'a>),
    /// The map from horizontal metres to the coordinates of a chart.
    Chart(Mat2),
}

/// Weighted sums over the flakes that are traced from one point.
#[derive(Default)]
struct ExposureAccumulator {
    escaped_weight: f32,
    exit_offset_sum: Vec2,
    blocked_weight: f32,
    /// The sum of the square roots of the rises at which flakes were blocked.
    sqrt_rise_sum: f32,
}

impl FlakePaths {
    /// Builds `flake_count` paths with vertices from `first_rise` up to at least `max_rise`, in metres.
    /// `flutter` is the standard deviation of the offset after a rise of 1 m.
    pub fn new(flake_count: usize, flutter: f32, first_rise: f32, max_rise: f32, seed: u64) -> Self {
        let (unit_offsets, weights) = sample_normal_spiral(flake_count, seed);
        let rises: Vec<f32> =
            std::iter::successors(Some(first_rise), |&rise| (rise < max_rise).then_some(rise * RISE_RATIO)).collect();
        let compute_end_offset = |segment: usize, flake: usize| {
            let sway = Vec2::from_angle(if (segment + flake).is_multiple_of(2) {
                VERTEX_ROTATION_ANGLE
            } else {
                -VERTEX_ROTATION_ANGLE
            });
            sway.rotate(unit_offsets[flake]) * (CHORD_CORRECTION * flutter * rises[segment].sqrt())
        };
        let compute_displacement = |segment: usize, flake: usize| {
            compute_end_offset(segment, flake)
                - segment.checked_sub(1).map_or(Vec2::ZERO, |previous| compute_end_offset(previous, flake))
        };
        let build_packet = |flakes: &[usize]| {
            let pack_segment = |segment: usize| {
                let displacements: Vec<_> = flakes.iter().map(|&flake| compute_displacement(segment, flake)).collect();
                PackedXz::new(&displacements)
            };
            FlakePacket {
                weights: flakes.iter().map(|&flake| weights[flake]).collect(),
                displacements: (0..rises.len()).map(pack_segment).collect(),
            }
        };
        // Sorting by angle makes each packet spatially coherent.
        let mut sorted_flakes: Vec<usize> = (0..flake_count).collect();
        sorted_flakes.sort_by(|&a, &b| unit_offsets[a].to_angle().total_cmp(&unit_offsets[b].to_angle()));
        Self { flutter, packets: sorted_flakes.chunks(RayPacket::SIZE).map(build_packet).collect(), rises }
    }

    /// Traces the paths from `start` in still air.
    pub fn trace_exposure(&self, bvh: &Bvh, start: Vec3) -> Exposure {
        self.trace_paths(bvh, start, Deflection::None, |_, _| {})
    }

    /// Traces the paths from `start`, sheared by `slant`. The result's `exit_offset` excludes the shear.
    pub fn trace_exposure_in_wind(&self, bvh: &Bvh, start: Vec3, slant: WindSlant<'_>) -> Exposure {
        self.trace_paths(bvh, start, Deflection::Wind(slant), |_, _| {})
    }

    /// Traces the paths from `start` on a chart. `chart_scale` converts horizontal metres to its coordinates there.
    pub fn trace_exposure_on_chart(&self, bvh: &Bvh, start: Vec3, chart_scale: Mat2) -> Exposure {
        self.trace_paths(bvh, start, Deflection::Chart(chart_scale), |_, _| {})
    }

    /// Traces the paths from `start` in still air, and passes each ray packet and its active mask to `observe_rays`.
    pub fn trace_exposure_observed(
        &self,
        bvh: &Bvh,
        start: Vec3,
        observe_rays: impl FnMut(&RayPacket, u32),
    ) -> Exposure {
        self.trace_paths(bvh, start, Deflection::None, observe_rays)
    }

    fn trace_paths(
        &self,
        bvh: &Bvh,
        start: Vec3,
        deflection: Deflection<'_>,
        mut observe_rays: impl FnMut(&RayPacket, u32),
    ) -> Exposure {
        let (sky_height, mut sums) = (bvh.bounds().max.y, ExposureAccumulator::default());
        for packet in &self.packets {
            let mut rays = RayPacket::from_origin(start);
            let mut unblocked_mask = u32::MAX >> (RayPacket::SIZE - packet.weights.len());
            // The offset from `start` of a flake that follows the wind without flutter.
            let mut axis_offset = Vec3::ZERO;
            for (rise, displacements) in self.rises.iter().zip(&packet.displacements) {
                let mut uniform_shear = None;
                match deflection {
                    Deflection::None => rays.advance(displacements, start.y + rise),
                    Deflection::Wind(slant) => {
                        let segment_rise = rise - axis_offset.y;
                        let shear = -(slant.sample)(start + axis_offset + Vec3::Y * 0.5 * segment_rise) * segment_rise;
                        rays.advance(&displacements.map(|displacement| displacement + shear), start.y + rise);
                        axis_offset += from_xz(shear, segment_rise);
                        uniform_shear = slant.is_uniform.then_some(shear);
                    }
                    Deflection::Chart(scale) => {
                        rays.advance(&displacements.map(|displacement| scale * displacement), start.y + rise);
                    }
                }
                trace_segment(bvh, &mut rays, unblocked_mask, uniform_shear, &mut observe_rays, |lane, hit_height| {
                    unblocked_mask &= !(1 << lane);
                    sums.blocked_weight += packet.weights[lane];
                    sums.sqrt_rise_sum += packet.weights[lane] * (hit_height - start.y).max(0.0).sqrt();
                });
                if unblocked_mask == 0 || start.y + rise > sky_height {
                    break;
                }
            }
            for lane in iter_set_bits(unblocked_mask) {
                let (origin, displacement) = rays.get_segment(lane);
                sums.escaped_weight += packet.weights[lane];
                sums.exit_offset_sum += (origin + displacement - start - axis_offset).xz() * packet.weights[lane];
            }
        }
        if sums.blocked_weight == 0.0 {
            let penumbra_width = self.flutter * (sky_height - start.y).max(self.rises[0]).sqrt();
            return Exposure { fraction: 1.0, penumbra_width, exit_offset: Vec2::ZERO };
        }
        Exposure {
            fraction: sums.escaped_weight,
            penumbra_width: self.flutter * sums.sqrt_rise_sum / sums.blocked_weight,
            exit_offset: sums.exit_offset_sum / sums.escaped_weight.max(f32::MIN_POSITIVE),
        }
    }
}

/// Returns the points and weights of a stratified, zero-mean sample of the standard bivariate normal distribution.
fn sample_normal_spiral(sample_count: usize, seed: u64) -> (Vec<Vec2>, Vec<f32>) {
    let phase: f32 = Pcg32::seed_from_u64(seed).random();
    let compute_tail_probability = |stratum: f32| (1.0 - stratum / sample_count as f32).powf(TAIL_EXPONENT);
    let (mut points, weights): (Vec<Vec2>, Vec<f32>) = (0..sample_count)
        .map(|index| {
            let stratum = index as f32;
            // The radius has a Rayleigh distribution, whose tail probability is exp(−r² / 2).
            let radius = (-2.0 * compute_tail_probability(stratum + 0.5).ln()).sqrt();
            let weight = compute_tail_probability(stratum) - compute_tail_probability(stratum + 1.0);
            (Vec2::from_angle(TAU * (phase + GOLDEN_ANGLE * stratum)) * radius, weight)
        })
        .unzip();
    let mean: Vec2 = points.iter().zip(&weights).map(|(&point, &weight)| point * weight).sum();
    points.iter_mut().for_each(|point| *point -= mean);
    (points, weights)
}

/// Traces the current segment of the lanes in `active_mask`, and retraces those that are reflected.
/// Calls `record_blocked(lane, hit_height)` for each lane that is blocked.
fn trace_segment(
    bvh: &Bvh,
    rays: &mut RayPacket,
    mut active_mask: u32,
    uniform_shear: Option<Vec2>,
    observe_rays: &mut impl FnMut(&RayPacket, u32),
    mut record_blocked: impl FnMut(usize, f32),
) {
    // Adjacent flakes mostly hit the same triangle.
    let (mut hit_count, mut previous_triangle, mut normal) = (0, None, Vec3::Y);
    while active_mask != 0 {
        observe_rays(rays, active_mask);
        let hits = rays.find_first_hits(bvh, active_mask);
        (active_mask, hit_count) = (0, hit_count + 1);
        for lane in iter_set_bits(hits.mask) {
            let ((origin, displacement), (t, triangle)) = (rays.get_segment(lane), hits.get_hit(lane));
            if previous_triangle.replace(triangle) != Some(triangle) {
                normal = bvh.compute_upward_normal(triangle);
            }
            if hit_count > MAX_REFLECTION_COUNT || is_blocking_hit(normal, displacement, uniform_shear, lane) {
                record_blocked(lane, origin.y + displacement.y * t);
            } else {
                let is_last_reflection = hit_count == MAX_REFLECTION_COUNT;
                let reflected_xz =
                    if is_last_reflection { Vec2::ZERO } else { reflect_displacement(normal, displacement.xz(), t) };
                rays.set_displacement(lane, reflected_xz);
                active_mask |= 1 << lane;
            }
        }
    }
}

/// Whether a face blocks the flake in `lane`. The probability is the fraction of the flake's motion into the face that
/// is due to its rise and to `uniform_shear`, and not to flutter: 1 under a level ceiling, 0 at a wall in still air.
fn is_blocking_hit(upward_normal: Vec3, displacement: Vec3, uniform_shear: Option<Vec2>, lane: usize) -> bool {
    let normal_motion = upward_normal.dot(displacement);
    let mean_normal_motion =
        upward_normal.y * displacement.y + uniform_shear.map_or(0.0, |shear| upward_normal.xz().dot(shear));
    let threshold = (lane * THRESHOLD_STRIDE % RayPacket::SIZE) as f32 / RayPacket::SIZE as f32 + THRESHOLD_OFFSET;
    mean_normal_motion * normal_motion.signum() > threshold * normal_motion.abs() && normal_motion != 0.0
}

/// Returns the XZ displacement to the mirror image of a segment's end, for a hit at `t` on a face with `normal`.
fn reflect_displacement(normal: Vec3, displacement: Vec2, t: f32) -> Vec2 {
    let horizontal_normal = normal.xz().normalize_or_zero();
    displacement - horizontal_normal * (2.0 * (1.0 - t) * horizontal_normal.dot(displacement))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bvh::AlphaCutouts;

    const FLUTTER: f32 = 0.2;

    fn build_paths(seed: u64) -> FlakePaths {
        // The flake count is not a multiple of the packet size, so the last packet is partial.
        FlakePaths::new(1000, FLUTTER, 0.05, 10.0, seed)
    }

    fn build_triangle_bvh(corners: [[f32; 3]; 3]) -> Bvh {
        Bvh::new(vec![corners.map(Vec3::from)], AlphaCutouts::default())
    }

    /// Builds a level roof at `height` that covers x < 0 near the origin.
    fn build_roof_bvh(height: f32) -> Bvh {
        build_triangle_bvh([[0.0, height, -50.0], [0.0, height, 50.0], [-50.0, height, 0.0]])
    }

    /// Integrates the standard normal density from 0 to `x` with the midpoint rule.
    fn compute_normal_cdf(x: f32) -> f32 {
        let step = x / 1000.0;
        let density_sum: f32 = (0..1000).map(|index| (-0.5 * ((index as f32 + 0.5) * step).powi(2)).exp()).sum();
        0.5 + density_sum * step / TAU.sqrt()
    }

    #[test]
    fn offsets_have_zero_mean_and_a_deviation_of_flutter_times_sqrt_rise() {
        for paths in (0..4).map(build_paths) {
            let mut moments = vec![(Vec2::ZERO, Vec2::ZERO); paths.rises.len()];
            for packet in &paths.packets {
                let mut rays = RayPacket::from_origin(Vec3::ZERO);
                for (segment, (mean, mean_square)) in moments.iter_mut().enumerate() {
                    rays.advance(&packet.displacements[segment], paths.rises[segment]);
                    for (lane, &weight) in packet.weights.iter().enumerate() {
                        let (origin, displacement) = rays.get_segment(lane);
                        let offset = (origin + displacement).xz() / (FLUTTER * paths.rises[segment].sqrt());
                        *mean += offset * weight;
                        *mean_square += offset * offset * weight;
                    }
                }
            }
            // The standard error of 1,000 independent samples would be 0.03, so the mean's bound needs stratification.
            // The deviation's bound is the chord correction of 2.2% plus 0.8% for sampling error.
            for (mean, mean_square) in moments {
                assert!(mean.length() < 0.005, "normalised mean {mean}");
                assert!(mean_square.map(f32::sqrt).abs_diff_eq(Vec2::ONE, 0.03), "normalised variance {mean_square}");
            }
        }
    }

    #[test]
    fn exposure_under_a_roof_edge_follows_the_normal_cdf() {
        let paths = build_paths(1);
        for height in [0.3_f32, 1.0, 2.2, 7.0] {
            let (bvh, deviation) = (build_roof_bvh(height), FLUTTER * height.sqrt());
            for z_score in [-2.5, -1.0, -0.3, 0.0, 0.5, 1.5] {
                let exposure = paths.trace_exposure(&bvh, Vec3::X * z_score * deviation);
                // An error of 3% in the deviation changes the CDF by up to 0.007; sampling may add as much again.
                let error = exposure.fraction - compute_normal_cdf(z_score);
                assert!(error.abs() < 0.015, "error {error} at height {height} and z_score {z_score}");
                // All blocked flakes have the same rise, so only rounding affects the width.
                assert!((exposure.penumbra_width / deviation - 1.0).abs() < 1e-4, "{exposure:?}");
                assert!(exposure.exit_offset.x > 0.0, "{exposure:?}");
            }
        }
    }

    #[test]
    fn stretched_chart_widens_a_penumbra_in_its_own_coordinates() {
        let (paths, bvh) = (build_paths(1), build_roof_bvh(1.0));
        let exposure =
            paths.trace_exposure_on_chart(&bvh, Vec3::X * 1.5 * FLUTTER, Mat2::from_diagonal(Vec2::new(1.5, 1.0)));
        assert!((exposure.fraction - compute_normal_cdf(1.0)).abs() < 0.015, "{exposure:?}");
    }

    #[test]
    fn uniform_wind_shifts_a_shadow_downwind() {
        let (height, slope) = (2.0, 0.75);
        let slant = WindSlant { sample: &|_| Vec2::X * slope, is_uniform: true };
        let exposure = build_paths(1).trace_exposure_in_wind(&build_roof_bvh(height), Vec3::X * slope * height, slant);
        // At the edge of the shadow the deviation has no effect, so the bound covers sampling error alone.
        assert!((exposure.fraction - 0.5).abs() < 0.008, "{exposure:?}");
    }

    #[test]
    fn vertical_wall_reflects_every_flake() {
        let bvh = build_triangle_bvh([[0.0, -1.0, -50.0], [0.0, -1.0, 50.0], [0.0, 5.0, 0.0]]);
        assert_eq!(build_paths(1).trace_exposure(&bvh, Vec3::X * 0.02).fraction, 1.0);
    }
}
