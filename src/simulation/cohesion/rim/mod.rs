//! Rounds cohesive snow at drop edges, and moves the removed volume to the banks below.
//!
//! The inset u solves u − L²∇²u = 1 with u = 0 at each drop edge. The profile depth × √u is then a rounded edge on a
//! roof and a half-round cap on a rail. The input and the output are depths in metres; u is dimensionless.
//!
//! A rim also retains the volume with which its mesh bulges over the profile and beyond the support.

mod banks;
mod footprint;
mod insets;
mod outlets;
mod profile;
mod shedding;
#[cfg(test)]
mod tests;

use std::ops::Range;

use glam::Vec2;

use super::resolution::compute_resolution_weight;
use super::smoothing::compute_filter_iteration_count;
use crate::math::lerp;
use crate::simulation::graph::{NeighbourTable, SiteGraph};
use crate::simulation::sampling::BandNoise;
use crate::simulation::{SnowParameters, Snowpack};
use footprint::compute_footprint_area;
use insets::InsetSolver;
use outlets::RimOutlet;
pub use profile::{Rim, compute_rim_profile};

/// L divided by the snow depth at a cohesion of 1. The depth on a narrow rail is then about the rail's width.
const LENGTH_PER_DEPTH: f32 = 0.38;
/// L is proportional to 1 / √cohesion within this range, since stronger snow has a steeper rim. Tuned by eye.
const EFFECTIVE_COHESIONS: Range<f32> = 0.4..2.0;
/// Where an override leaves less cohesion than this, the grains are loose and have no rim.
const MIN_LOCAL_COHESION: f32 = 0.01;
/// The maximum L in site spacings, which bounds the solver's iteration count.
const MAX_LENGTH_IN_SPACINGS: f32 = 35.0;

/// The weight of the squared gradient in the conversion from depth to thickness, for which 1 is exact. Tuned by eye.
const SLOPE_THINNING_WEIGHT: f32 = 0.7;
/// The upper bound of the squared gradient (55°) in that conversion. Tuned by eye.
const MAX_SQUARED_GRADIENT: f32 = 2.0;
/// The bounds of a squared depth ratio. The lower bound keeps the denominator of the profile positive.
const SQUARED_DEPTH_RATIOS: Range<f32> = 1e-6..9.0;

/// A support is narrow if u at its crest is below this, as on a strip that is under 0.4 snow depths wide. Tuned by eye.
const MAX_NARROW_INSET: f32 = 0.15;
/// Stiff snow stacks on a narrow support to a height that grows with the snow depth to this power. Tuned by eye.
const STACKING_EXPONENT: f32 = 0.4;
/// The lower bound of the factor on the squared depth ratio, which limits that height to 1.8 times the plain one.
const MIN_STACKING_FACTOR: f32 = 0.3;

/// Below this u, the bed offset fades to zero, so that the bed meets the boundary of the support. Tuned by eye.
const BED_FADE_INSET: f32 = 0.15;
/// A bed offset applies only to snow deeper than this many times `min_solid_thickness`. Tuned by eye.
const BED_THICKNESS_RATIO: f32 = 3.0;
/// The maximum bed offset as a fraction of the depth, so that some snow remains to be rounded.
const MAX_BED_OFFSET_FRACTION: f32 = 0.9;
/// The minimum fraction of the rounded depth that remains over a bump in a level support. Tuned by eye.
const MIN_BUMP_COVER_FRACTION: f32 = 0.5;
/// The lower bound of the fraction that rounding removes, which avoids a division by zero.
const MIN_REMOVED_FRACTION: f32 = 1e-3;

/// The upper bound of the standard deviation of the logarithm of the overhang factor. Tuned by eye.
const MAX_OVERHANG_NOISE_AMPLITUDE: f32 = 0.4;
/// The wavelength of the overhang's noise, in snow depths. Tuned by eye.
const OVERHANG_WAVELENGTH_IN_DEPTHS: f32 = 5.0;
/// The bounds of the overhang's noise, in standard deviations. Tuned by eye.
const OVERHANG_NOISE_BOUNDS: Range<f32> = -2.0..1.5;
/// The overhang is proportional to the cohesion up to this value. Tuned by eye.
const MAX_OVERHANG_COHESION: f32 = 1.5;
/// The volume of the bulge on a narrow rail per unit of cohesion, divided by the volume under the profile. It is
/// measured on the mesh.
const BULGE_FRACTION_PER_COHESION: f32 = 0.5;

/// Applies the rim profile to `snowpack`, deposits the removed volume within `conservation_radius` of where it lands,
/// and returns the rim's fields. The area of a site at a drop edge becomes that of its footprint.
pub(super) fn round_rims(
    graph: &mut SiteGraph,
    table: &NeighbourTable,
    snow: &SnowParameters,
    support_gradients: &[Vec2],
    conservation_radius: f32,
    snowpack: &mut Snowpack,
) -> Rim {
    let diffusion_lengths = graph.map_sites(|site, _| {
        let snow = graph.localize(snow, site);
        let effective_cohesion = snow.cohesion.clamp(EFFECTIVE_COHESIONS.start, EFFECTIVE_COHESIONS.end);
        (LENGTH_PER_DEPTH * snow.depth / effective_cohesion.sqrt()).min(MAX_LENGTH_IN_SPACINGS * graph.spacing)
    });
    let solver = InsetSolver::new(graph, diffusion_lengths.clone());
    let insets = fade_unresolved_rims(graph, snow, &solver.solve_insets(graph));
    let outlets = graph.map_sites(|site, _| RimOutlet::find_by_descent(graph, &insets, site));

    // The depth over a smoothed bed, so that the rim does not reproduce each bump and facet of the support.
    let get_depth_and_depression = |site: usize, _: &_| {
        let depression_depth = outlets[site].map_or(0.0, |outlet| outlet.compute_depression_depth(graph, site));
        Vec2::new(snowpack.depths[site], depression_depth)
    };
    let pass_count = compute_filter_iteration_count(graph, snow);
    let (mean_depths, depression_depths): (Vec<f32>, Vec<f32>) = table
        .blur_over_supports(graph, get_depth_and_depression, pass_count)
        .into_iter()
        .map(<(f32, f32)>::from)
        .unzip();
    let crest_insets = table.dilate(insets.clone(), pass_count, 1.0);
    let squared_depth_ratios =
        compute_squared_depth_ratios(graph, snow, &crest_insets, &mean_depths, support_gradients);
    let overhang_factors = compute_overhang_factors(graph, snow, &insets);
    let bulge_ratio = 1.0 + BULGE_FRACTION_PER_COHESION * snow.cohesion.min(MAX_OVERHANG_COHESION);
    let mut rim =
        Rim { diffusion_lengths, insets, squared_depth_ratios, bed_offsets: Vec::new(), overhang_factors, bulge_ratio };
    rim.bed_offsets = compute_bed_offsets(graph, snow, &rim, &snowpack.depths, &mean_depths, &depression_depths);

    let outlet_volumes = shedding::trim_rims(graph, snow, &rim, &outlets, snowpack);
    let landed_depths = shedding::scatter_particles(graph, snow, &rim, &outlets, &outlet_volumes, &mut snowpack.budget);
    banks::deposit_banks(graph, snow, &solver, conservation_radius, landed_depths, snowpack);
    rim
}

/// Raises `insets` to 1 where a rim is much narrower than a site. A support that is narrower than the snow is deep
/// keeps its rim at any spacing.
fn fade_unresolved_rims(graph: &SiteGraph, snow: &SnowParameters, insets: &[f32]) -> Vec<f32> {
    graph.map_sites(|site_index, site| {
        let snow = &graph.localize(snow, site_index);
        let (inset, weight) = (insets[site_index], compute_resolution_weight(site, snow));
        if graph.has_modifiers() && snow.cohesion < MIN_LOCAL_COHESION {
            return 1.0;
        }
        let is_wide =
            || site.terrain_weight > 0.0 || compute_footprint_area(graph, site_index, 1.0) > snow.depth * site.spacing;
        if inset < 1.0 && weight < 1.0 && is_wide() { lerp(1.0, inset, weight) } else { inset }
    })
}

/// Returns `(thickness / snow.depth)²` at each site. On a slope, the thickness is less than the vertical depth. On a
/// narrow support the ratio is reduced, which makes the ridge taller.
fn compute_squared_depth_ratios(
    graph: &SiteGraph,
    snow: &SnowParameters,
    crest_insets: &[f32],
    mean_depths: &[f32],
    support_gradients: &[Vec2],
) -> Vec<f32> {
    graph.map_sites(|site, _| {
        let snow = graph.localize(snow, site);
        let stacking_factor = if crest_insets[site] < MAX_NARROW_INSET {
            let exponent = STACKING_EXPONENT * snow.compute_stiffness();
            (crest_insets[site] / MAX_NARROW_INSET).powf(exponent).max(MIN_STACKING_FACTOR)
        } else {
            1.0
        };
        let squared_gradient = support_gradients[site].length_squared().min(MAX_SQUARED_GRADIENT);
        (stacking_factor * (mean_depths[site] / snow.depth).powi(2) / (1.0 + SLOPE_THINNING_WEIGHT * squared_gradient))
            .clamp(SQUARED_DEPTH_RATIOS.start, SQUARED_DEPTH_RATIOS.end)
    })
}

/// Returns the height of the smoothed bed above the support at each site. `rim.bed_offsets` is not read.
fn compute_bed_offsets(
    graph: &SiteGraph,
    snow: &SnowParameters,
    rim: &Rim,
    depths: &[f32],
    mean_depths: &[f32],
    depression_depths: &[f32],
) -> Vec<f32> {
    graph.map_sites(|site_index, site| {
        let (depth, inset) = (depths[site_index], rim.insets[site_index]);
        if inset < 1.0 && depth > BED_THICKNESS_RATIO * snow.min_solid_thickness {
            let fade_weight = (inset / BED_FADE_INSET).clamp(0.0, 1.0);
            let offset = (depth - mean_depths[site_index] + depression_depths[site_index]) * fade_weight;
            // At `exposing_offset` the rounded depth is zero. Only a steep face, with no support weight, may reach it.
            let depth_fraction = rim.compute_depth_fraction(site_index);
            let exposing_offset = -depth * depth_fraction / (1.0 - depth_fraction).max(MIN_REMOVED_FRACTION);
            let min_offset = exposing_offset * (1.0 - MIN_BUMP_COVER_FRACTION * site.support_weight());
            offset.clamp(min_offset, MAX_BED_OFFSET_FRACTION * depth)
        } else {
            0.0
        }
    })
}

/// Returns the relative overhang at each rim site: the cohesion times log-normal noise that scales with the relief.
fn compute_overhang_factors(graph: &SiteGraph, snow: &SnowParameters, insets: &[f32]) -> Vec<f32> {
    let amplitude = (snow.relief / snow.depth).min(MAX_OVERHANG_NOISE_AMPLITUDE);
    let band = BandNoise::new(!snow.seed, OVERHANG_WAVELENGTH_IN_DEPTHS * snow.depth);
    graph.map_sites(|site, _| {
        if insets[site] < 1.0 {
            let noise = band.sample_site(graph, site).clamp(OVERHANG_NOISE_BOUNDS.start, OVERHANG_NOISE_BOUNDS.end);
            graph.localize(snow, site).cohesion.min(MAX_OVERHANG_COHESION) * (amplitude * noise).exp()
        } else {
            0.0
        }
    })
}
