//! Computes how much snow each sample of foliage holds, from its neighbours at two scales.
//!
//! A *leaf* is solid within a few spacings, and holds what its own width and slope allow. A *spray* of needles or
//! blades is porous at that scale. Each of its shoots holds small lumps, and where it is dense and level, snow bridges
//! them into a pad. The load is the smaller of that capacity and the snowfall that arrives. The constants are tuned by eye.

use std::ops::Range;

use glam::{Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;

use super::neighbourhood::{CellIndex, Neighbourhood, WeightedPoint, fit_neighbourhoods, merge_points};
use crate::math::{lerp, smoothstep};
use crate::simulation::SnowParameters;
use crate::simulation::sampling::BandNoise;
use crate::simulation::sampling::{FoliageLevel, FoliageSample};
use crate::simulation::support_settings::SupportSettings;

/// The radius of a leaf's neighbourhood, in spacings.
const LEAF_RADIUS: f32 = 3.0;
/// The bridging length in snow depths at a cohesion of 1.
const BRIDGING_LENGTH_PER_DEPTH: f32 = 1.0;
/// The bounds of the radius of a spray's neighbourhood, in spacings. Within them it is the bridging length.
const SPRAY_RADII: Range<f32> = 4.0..10.0;
/// The samples are merged in cells of this many spray radii, which bounds the cost of a spray's neighbourhood.
const MERGED_CELL_SIZE: f32 = 0.3;
/// The mean coverages at the scale of a leaf over which a spray becomes a leaf.
const SOLID_COVERAGES: Range<f32> = 0.45..0.6;

/// The capacity of the middle of a small leaf and of a wide bough, in bridging lengths.
const LEAF_CAPACITIES: [f32; 2] = [0.15, 0.42];
/// The offsets of the centroid, in leaf radii, over which the border of a leaf loses its capacity.
const LEAF_FRINGE_OFFSETS: Range<f32> = 0.05..0.3;
/// The slope angles, as fractions of the angle of repose, over which a leaf loses its capacity.
const LEAF_SHEDDING_ANGLES: Range<f32> = 0.35..0.97;
/// A wide bough stands for many needles, whose roughness multiplies those angles by this factor.
const BOUGH_ANGLE_FACTOR: f32 = 1.45;

/// The standard deviations across a leaf, in its radii, over which it stops being a strip that holds nothing. A disc
/// has 0.35.
const LEAF_STRIP_WIDTHS: Range<f32> = 0.08..0.17;
/// The radius of a load on a leaf, in units of its depth.
const LEAF_RADIUS_PER_DEPTH: f32 = 0.6;

/// The capacity of a shoot and of a pad, in bridging lengths.
const SPRAY_CAPACITIES: [f32; 2] = [0.145, 0.22];
/// The coverages over which a spray gains its capacity. A single blade or twig has less.
const SPRAY_COVERAGES: Range<f32> = 0.0..0.06;
/// As for a leaf, in spray radii. The fit gives a spray of 70° an angle of about 64°.
const SPRAY_FRINGE_OFFSETS: Range<f32> = 0.3..0.8;
const SPRAY_SHEDDING_ANGLES: Range<f32> = 0.76..1.02;
const SPRAY_STRIP_WIDTHS: Range<f32> = 0.04..0.14;
/// The heights of the centroid above a sample, in spray radii, over which that sample is on the underside.
const UNDERSIDE_HEIGHTS: Range<f32> = 0.15..0.5;
/// The fraction of a spray's gradient that the base of a lump has. A fully sheared lump looks like a drip.
const SPRAY_GRADIENT_FRACTION: f32 = 0.3;
/// The coverages over which snow bridges a spray into a pad, and the ranges over which a pad ends, as for a leaf.
const PAD_COVERAGES: Range<f32> = 0.08..0.2;
const PAD_FRINGE_OFFSETS: Range<f32> = 0.12..0.4;
const PAD_SHEDDING_ANGLES: Range<f32> = 0.3..0.7;
/// The radius of a load on a shoot and in a pad, in units of its depth. A narrower one looks like a drop.
const SPRAY_RADII_PER_DEPTH: [f32; 2] = [0.85, 1.15];

/// The wavelength in spray radii, and the amplitude in bridging lengths, of each band of the noise that divides loads.
const NOISE_BANDS: [(f32, f32); 2] = [(2.4, 0.15), (0.7, 0.06)];
/// The wavelength in spacings, and the relative amplitude on a spray and on a leaf, of the noise that makes lumps.
const LUMP_WAVELENGTH: f32 = 5.0;
const LUMP_AMPLITUDES: [f32; 2] = [0.55, 0.3];
/// That noise varies faster with the height, so a hanging spray gets separate tiers and no tongue.
const LUMP_FREQUENCIES: Vec3 = Vec3::new(0.8, 1.6, 0.8);
/// The capacity at which the dividing noise reaches its full amplitude, in bridging lengths.
const FULL_NOISE_CAPACITY: f32 = 0.25;
/// Decorrelates that noise from other noise fields.
const NOISE_SEED_MASK: u64 = 0x51de;
/// The minimum load on a level base, in spacings. The grid of the clumps does not resolve a thinner one.
const MIN_LOAD: f32 = 0.36;
/// The limit on the gradient of a base (50°).
const MAX_BASE_GRADIENT: f32 = 1.2;
/// Flakes are traced once for each cell of this many spacings.
const EXPOSURE_CELL_SIZE: f32 = 10.0;

/// The snow on one sample: a dome on a sloping base. Lengths are in metres.
#[derive(Clone, Copy)]
pub(super) struct Load {
    pub sample: FoliageSample,
    /// The gradient of the base, whose centre is the sample.
    pub gradient: Vec2,
    /// The vertical depth.
    pub depth: f32,
    /// The horizontal radius, in units of `depth`.
    pub radius_per_depth: f32,
    /// From 0 on a spray to 1 on a leaf.
    pub solidity: f32,
}

impl Load {
    pub fn top(&self) -> Vec3 {
        self.sample.position + Vec3::Y * self.depth
    }
}

/// Returns the loads of the samples that hold snow. `compute_snowfall` returns the depth that a load can receive.
pub(super) fn compute_loads(
    level: &FoliageLevel,
    snow: &SnowParameters,
    support_settings: &SupportSettings,
    compute_snowfall: impl Fn(&Load) -> f32 + Sync,
) -> Vec<Load> {
    let FoliageLevel { spacing, ref samples } = *level;
    let compute_bridging_length = |snow: &SnowParameters| {
        (BRIDGING_LENGTH_PER_DEPTH * snow.depth * snow.cohesion.sqrt()).min(SPRAY_RADII.end * spacing)
    };
    let spray_radius = compute_bridging_length(snow).max(SPRAY_RADII.start * spacing);
    let is_resolved =
        |load: &Load| load.depth > snow.min_solid_thickness.max(MIN_LOAD * spacing * (1.0 + load.gradient.length()));

    let create_point =
        |sample: &FoliageSample| WeightedPoint { position: sample.position, area: spacing * spacing, value: 0.0 };
    let mut points: Vec<WeightedPoint> = samples.iter().map(create_point).collect();
    let leaves = fit_neighbourhoods(&points, &points, LEAF_RADIUS * spacing);
    points.iter_mut().zip(&leaves).for_each(|(point, leaf)| point.value = leaf.coverage);
    let sprays = fit_neighbourhoods(&points, &merge_points(&points, MERGED_CELL_SIZE * spray_radius), spray_radius);

    let noise_bands = NOISE_BANDS.map(|(wavelength, amplitude)| {
        (BandNoise::new(snow.seed ^ NOISE_SEED_MASK, wavelength * spray_radius), amplitude * snow.compute_roughness())
    });
    let lump_noise = BandNoise::new(!snow.seed ^ NOISE_SEED_MASK, LUMP_WAVELENGTH * spacing);
    let compute_capacity = |(&sample, (leaf, spray)): (&FoliageSample, (&Neighbourhood, &Neighbourhood))| {
        let snow = &support_settings.localize(snow, sample.triangle);
        let solidity = smoothstep(SOLID_COVERAGES.start, SOLID_COVERAGES.end, spray.mean_value);
        let pad_weight = compute_pad_weight(spray, snow);
        let capacity =
            lerp(compute_spray_capacity(spray, pad_weight, snow), compute_leaf_capacity(leaf, spray, snow), solidity);
        if capacity == 0.0 {
            return None;
        }
        let noise: f32 = noise_bands.iter().map(|(band, amplitude)| amplitude * band.sample(sample.position)).sum();
        let lumps = lerp(LUMP_AMPLITUDES[0], LUMP_AMPLITUDES[1], solidity)
            * snow.compute_roughness()
            * lump_noise.sample(sample.position * LUMP_FREQUENCIES);
        let depth = compute_bridging_length(snow)
            * (capacity + noise * (capacity / FULL_NOISE_CAPACITY).min(1.0)).max(0.0)
            * (1.0 + lumps);
        let [spray_gradient, leaf_gradient] = [spray, leaf].map(|fit| fit.gradient.clamp_length_max(MAX_BASE_GRADIENT));
        Some(Load {
            sample,
            gradient: (SPRAY_GRADIENT_FRACTION * spray_gradient).lerp(leaf_gradient, solidity),
            radius_per_depth: lerp(
                lerp(SPRAY_RADII_PER_DEPTH[0], SPRAY_RADII_PER_DEPTH[1], pad_weight),
                LEAF_RADIUS_PER_DEPTH,
                solidity,
            ),
            depth,
            solidity,
        })
        .filter(is_resolved)
    };
    let loads: Vec<Load> =
        samples.par_iter().zip(leaves.par_iter().zip(&sprays)).filter_map(compute_capacity).collect();

    let limit_to_snowfall = |indices: &[u32]| {
        let cell_loads = indices.iter().map(|&index| loads[index as usize]);
        let highest_load = cell_loads.clone().max_by(|a, b| a.top().y.total_cmp(&b.top().y));
        let snowfall = highest_load.as_ref().map_or(0.0, &compute_snowfall);
        // The minimum is smooth, so that a sheltered load keeps its shape.
        let limit_load = |load: Load| Load { depth: load.depth * snowfall / snowfall.hypot(load.depth), ..load };
        cell_loads.map(limit_load).filter(is_resolved).collect::<Vec<_>>()
    };
    let cells = CellIndex::new(loads.iter().map(|load| load.sample.position), EXPOSURE_CELL_SIZE * spacing);
    cells.iter_cells().flat_map_iter(limit_to_snowfall).collect()
}

/// Returns the capacity in bridging lengths.
fn compute_leaf_capacity(leaf: &Neighbourhood, spray: &Neighbourhood, snow: &SnowParameters) -> f32 {
    let bough_weight = spray.coverage.min(1.0).powi(2);
    let repose_angle = snow.repose_angle * lerp(1.0, BOUGH_ANGLE_FACTOR, bough_weight);
    lerp(LEAF_CAPACITIES[0], LEAF_CAPACITIES[1], bough_weight)
        * compute_retention(leaf, repose_angle, &LEAF_STRIP_WIDTHS, &LEAF_FRINGE_OFFSETS, &LEAF_SHEDDING_ANGLES)
}

/// Returns 1 where snow bridges `spray` into a pad, and 0 where each shoot holds its own lumps.
fn compute_pad_weight(spray: &Neighbourhood, snow: &SnowParameters) -> f32 {
    smoothstep(PAD_COVERAGES.start, PAD_COVERAGES.end, spray.coverage)
        * compute_retention(spray, snow.repose_angle, &LEAF_STRIP_WIDTHS, &PAD_FRINGE_OFFSETS, &PAD_SHEDDING_ANGLES)
}

/// Returns the capacity in bridging lengths.
fn compute_spray_capacity(spray: &Neighbourhood, pad_weight: f32, snow: &SnowParameters) -> f32 {
    lerp(SPRAY_CAPACITIES[0], SPRAY_CAPACITIES[1], pad_weight)
        * smoothstep(SPRAY_COVERAGES.start, SPRAY_COVERAGES.end, spray.coverage)
        * (1.0 - smoothstep(UNDERSIDE_HEIGHTS.start, UNDERSIDE_HEIGHTS.end, spray.centroid.y))
        * compute_retention(
            spray,
            snow.repose_angle,
            &SPRAY_STRIP_WIDTHS,
            &SPRAY_FRINGE_OFFSETS,
            &SPRAY_SHEDDING_ANGLES,
        )
}

/// Returns 1 in the middle of a level `support`, and 0 at its fringe and on a steep or narrow one.
fn compute_retention(
    support: &Neighbourhood,
    repose_angle: f32,
    strip_widths: &Range<f32>,
    fringe_offsets: &Range<f32>,
    shedding_angles: &Range<f32>,
) -> f32 {
    let angle_fraction = support.gradient.length().atan() / repose_angle;
    smoothstep(strip_widths.start, strip_widths.end, support.min_deviation)
        * (1.0 - smoothstep(fringe_offsets.start, fringe_offsets.end, support.centroid.xz().length()))
        * (1.0 - smoothstep(shedding_angles.start, shedding_angles.end, angle_fraction))
}
