//! The fraction of the snowfall that a slope retains.
//!
//! A slope of angle α retains Φ((θ − α) / s), its probability of being stable (Fearing 2000, section 5.1), where θ is
//! the angle of repose and s its standard deviation, in radians. The depth thus decreases gradually around θ.

use std::ops::Range;

use glam::{Vec2, Vec3A};

use crate::math::{compute_secant, lerp, sample_noise, smoothstep};
use crate::simulation::SnowParameters;
use crate::simulation::graph::{Site, SiteGraph, WALL_GRADIENT};
use crate::simulation::sampling::BandNoise;

/// The part of s that varies between sites, as noise. Its square and that of `SUBGRID_SPREAD_WEIGHT` sum to 1.
const SPATIAL_SPREAD_WEIGHT: f32 = 0.6;
/// The part of s that varies within one site, and gives a fractional stability.
const SUBGRID_SPREAD_WEIGHT: f32 = 0.8;
/// A slope that is this many standard deviations below θ is fully stable, which skips the noise evaluation.
const STABLE_MARGIN_IN_DEVIATIONS: f32 = 4.0;
/// A smoothstep of this width, in standard deviations, approximates Φ within 2% and has compact support.
const SMOOTHSTEP_WIDTH_IN_DEVIATIONS: f32 = 5.0;
/// The minimum width of the smoothstep in radians, which avoids a division by zero at s = 0.
const MIN_SMOOTHSTEP_WIDTH: f32 = 1e-6;
/// Narrows the smoothstep for a slab, which stays or slides as a whole. Tuned by eye.
const SLAB_WIDTH_FACTOR: f32 = 0.5;
/// The debris of a slab has lost its cohesion, and rests this many standard deviations below θ. Tuned by eye.
const DEBRIS_MARGIN_IN_DEVIATIONS: f32 = 4.0;

/// The wavelengths of the two octaves of the stability noise, in snow depths. Tuned by eye.
const NOISE_WAVELENGTHS_IN_DEPTHS: [f32; 2] = [7.0, 2.5];
/// The weights of the octaves. Their squares sum to 1.
const NOISE_WEIGHTS: [f32; 2] = [0.8, 0.6];
/// The seed masks that decorrelate the octaves.
const NOISE_SEED_MASKS: [u64; 2] = [0, 0xf1e1d];
/// The minimum length unit of the noise wavelengths in site spacings, which avoids aliasing.
const MIN_NOISE_SCALE_IN_SPACINGS: f32 = 1.5;

/// The radius over which stiff snow averages the slope of its support, in snow depths. Tuned by eye.
const SLOPE_BLUR_RADIUS_IN_DEPTHS: f32 = 0.3;
/// The maximum iteration count of that blur, which bounds its cost.
const MAX_SLOPE_BLUR_ITERATIONS: f32 = 10.0;
/// Over this range of face angles in radians (55° to 80°), a crest becomes too sharp to retain snow. Tuned by eye.
const SHARP_CREST_ANGLES: Range<f32> = 0.96..1.4;
/// The blur steepens a site by at most this angle in radians (17°), so that a ledge keeps its snow. Tuned by eye.
const MAX_LEDGE_STEEPENING: f32 = 0.3;

/// The thickness that adheres to a face, as a fraction of `min_solid_thickness`, so that it remains a dusting.
const ADHESION_THICKNESS_FRACTION: f32 = 0.6;
/// The gradient (77°) at which adhesion reaches zero. Tuned by eye.
const MAX_ADHESION_GRADIENT: f32 = 4.5;
/// The gradient (45°) above which noise modulates the adhesion. Tuned by eye.
const MIN_ADHESION_NOISE_GRADIENT: f32 = 1.0;
/// The relative standard deviation of the adhesion. Tuned by eye.
const ADHESION_NOISE_AMPLITUDE: f32 = 0.35;
/// The bounds of the factor by which noise scales the adhesion. Tuned by eye.
const ADHESION_NOISE_FACTORS: Range<f32> = 0.2..1.7;

/// Samples the spatial variation of stability, which has a mean of 0 and a standard deviation of 1.
fn sample_stability_noise(graph: &SiteGraph, snow: &SnowParameters, site: usize) -> f32 {
    let Site { position, spacing, terrain_weight, .. } = graph.sites[site];
    let sample_octave = |octave: usize| {
        let (relative_wavelength, seed) = (NOISE_WAVELENGTHS_IN_DEPTHS[octave], snow.seed ^ NOISE_SEED_MASKS[octave]);
        if terrain_weight > 0.0 {
            // The spacing is graded here. A wavelength that varied continuously with it would alias far from the origin.
            let level = (MIN_NOISE_SCALE_IN_SPACINGS * spacing / snow.depth).log2().round().max(0.0);
            let cell_size = 0.5 * relative_wavelength * snow.depth * level.exp2();
            return NOISE_WEIGHTS[octave] * sample_noise(seed, (position - snow.terrain_centre) / cell_size);
        }
        let min_wavelength = relative_wavelength * MIN_NOISE_SCALE_IN_SPACINGS * spacing;
        let wavelength = (relative_wavelength * snow.depth).max(min_wavelength);
        // Noise that varied only in plan would draw vertical streaks on a steep face.
        NOISE_WEIGHTS[octave] * BandNoise::new(seed, wavelength).sample(graph.get_world_position(site))
    };
    sample_octave(0) + sample_octave(1)
}

/// Returns the angle at which snow that has slid comes to rest at `site`, in radians. `snow` must be localised to it.
pub(super) fn compute_local_repose_angle(graph: &SiteGraph, snow: &SnowParameters, site: usize) -> f32 {
    let slab_weight = snow.pinned_fraction().powi(2) * (1.0 - graph.sites[site].terrain_weight);
    sample_repose_angle(graph, snow, site) - DEBRIS_MARGIN_IN_DEVIATIONS * snow.repose_spread * slab_weight
}

/// Returns the angle of repose with its spatial variation, in radians.
fn sample_repose_angle(graph: &SiteGraph, snow: &SnowParameters, site: usize) -> f32 {
    if snow.repose_spread == 0.0 || !snow.repose_gradient().is_finite() {
        return snow.repose_angle;
    }
    snow.repose_angle + SPATIAL_SPREAD_WEIGHT * snow.repose_spread * sample_stability_noise(graph, snow, site)
}

fn compute_stable_fraction(graph: &SiteGraph, snow: &SnowParameters, site_index: usize, slope_angle: f32) -> f32 {
    let site = &graph.sites[site_index];
    if site.is_bare {
        return 1.0;
    }
    if site.gradient.length() > WALL_GRADIENT {
        return 0.0;
    }
    // The long slopes of a terrain are rough below the spacing of their sites, so no slab slides off them.
    let slope_angle =
        slope_angle + (snow.repose_angle - snow.compute_sliding_angle(site.is_smooth)) * (1.0 - site.terrain_weight);
    if !snow.repose_gradient().is_finite()
        || slope_angle < snow.repose_angle - STABLE_MARGIN_IN_DEVIATIONS * snow.repose_spread
    {
        return 1.0;
    }
    let slab_factor = lerp(1.0, SLAB_WIDTH_FACTOR, snow.pinned_fraction() * (1.0 - site.terrain_weight));
    let width = (slab_factor * SMOOTHSTEP_WIDTH_IN_DEVIATIONS * SUBGRID_SPREAD_WEIGHT * snow.repose_spread)
        .max(MIN_SMOOTHSTEP_WIDTH);
    smoothstep(0.0, 1.0, 0.5 + (sample_repose_angle(graph, snow, site_index) - slope_angle) / width)
}

/// Returns the fraction of the snowfall that each site retains.
pub(super) fn compute_stable_fractions(graph: &SiteGraph, snow: &SnowParameters) -> Vec<f32> {
    // Cohesive snow spans a narrow bevel or crest, so its stability depends on the mean slope of the neighbourhood.
    let radius_in_spacings = SLOPE_BLUR_RADIUS_IN_DEPTHS * snow.depth * snow.compute_stiffness() / graph.spacing;
    let iteration_count = radius_in_spacings.powi(2).min(MAX_SLOPE_BLUR_ITERATIONS).round() as usize;
    // The slope angle as a horizontal vector in `x` and `y`, and as a scalar in `z`.
    let encode_slope = |gradient: Vec2| {
        let angle = gradient.length().atan();
        Vec3A::from((gradient.normalize_or_zero() * angle, angle))
    };
    let mean_slopes = graph.blur(graph.map_sites(|_, site| encode_slope(site.gradient)), iteration_count);
    graph.map_sites(|site, _| {
        let (vector_mean, scalar_mean) = (mean_slopes[site].truncate().length(), mean_slopes[site].z);
        // Opposite faces cancel in `vector_mean`. That is correct for a rounded ridge, but a sharp crest needs `scalar_mean`.
        let Range { start: blunt_angle, end: sharp_angle } = SHARP_CREST_ANGLES;
        let sharpness = ((scalar_mean - blunt_angle) / (sharp_angle - blunt_angle)).clamp(0.0, 1.0);
        let ledge_angle = graph.sites[site].gradient.length().atan() + MAX_LEDGE_STEEPENING;
        let slope_angle = lerp(vector_mean, scalar_mean, sharpness).min(ledge_angle);
        compute_stable_fraction(graph, &graph.localize_with_terrain(snow, site), site, slope_angle)
    })
}

/// Returns the vertical depth that adheres to `site` regardless of its stability, in metres.
pub(super) fn compute_adhesion_depth(graph: &SiteGraph, snow: &SnowParameters, site: usize) -> f32 {
    let (snow, gradient) = (&graph.localize(snow, site), graph.sites[site].gradient.length());
    let slope_weight = (1.0 - gradient / MAX_ADHESION_GRADIENT).max(0.0);
    let noise_factor = if gradient > MIN_ADHESION_NOISE_GRADIENT && slope_weight > 0.0 {
        (1.0 + ADHESION_NOISE_AMPLITUDE * sample_stability_noise(graph, snow, site))
            .clamp(ADHESION_NOISE_FACTORS.start, ADHESION_NOISE_FACTORS.end)
    } else {
        1.0
    };
    let base_thickness = snow.cohesion.min(1.0) * ADHESION_THICKNESS_FRACTION * snow.min_solid_thickness;
    base_thickness * slope_weight * noise_factor * compute_secant(gradient)
}
