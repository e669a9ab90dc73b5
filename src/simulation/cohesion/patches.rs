//! Breaks thin cohesive snow into patches, so that a solid ends in a ragged edge and not in a veil.
//!
//! Snow below a threshold thickness is reduced to a dusting. The threshold is higher on a steep face, where only a bank
//! supports itself, and varies as noise. What is removed goes to the snow nearby. The constants are tuned by eye.

use std::ops::Range;

use glam::{Vec2, Vec3A};

use super::margins::SteepFaces;
use super::resolution::compute_resolution_weight;
use super::thickness::compute_depth_per_thickness;
use crate::math::{ConnectedComponents, compute_secant, lerp, smoothstep};
use crate::simulation::SnowParameters;
use crate::simulation::graph::{NeighbourTable, Site, SiteGraph, Windows};
use crate::simulation::sampling::BandNoise;

/// The median threshold on level ground, in units of `min_solid_thickness`, and its upper limit in snow depths.
const LEVEL_THRESHOLD: f32 = 1.6;
const MAX_LEVEL_THRESHOLD_IN_DEPTHS: f32 = 0.12;
/// The median threshold on a steep face, in snow depths.
const STEEP_THRESHOLD_IN_DEPTHS: f32 = 0.6;
/// The slope angles, as fractions of the sliding angle, over which the threshold rises to that value.
const STEEP_ANGLE_FRACTIONS: Range<f32> = 0.88..1.06;
/// The thicknesses, relative to the threshold, over which the retained fraction rises from 0 to 1.
const TRANSITION_THICKNESSES: Range<f32> = 0.5..1.4;
/// The wavelength in spacings, and the amplitude of the threshold's logarithm, of each band of noise.
const NOISE_BANDS: [(f32, f32); 2] = [(5.0, 0.2), (14.0, 0.35)];
/// Snow that is this many times thicker than the median threshold is kept without sampling the noise.
const MAX_THRESHOLD_FACTOR: f32 = 4.0;
/// Decorrelates the noise from other noise fields.
const NOISE_SEED_MASK: u64 = 0x9a7c;
/// The blur passes over the slopes and the thicknesses, which remove the facets of the support from the outline.
const BLUR_PASS_COUNT: usize = 2;
/// The thickness that remains between the patches, in units of `min_solid_thickness`.
const RESIDUAL_THICKNESS: f32 = 0.25;
/// The stability varies as noise, so a slab can slide from this fraction of the sliding angle.
const MIN_SLAB_ANGLE_FRACTION: f32 = 0.94;
/// Where the mean slope is below this fraction of that angle, a steep site is the flank of a limb, and has no slab.
const MIN_MEAN_ANGLE_FRACTION: f32 = 0.9;
/// Each pass shortens a spike by one site.
const EROSION_PASS_COUNT: usize = 3;
/// The depth of the snow that can enclose a bare face, in units of `min_solid_thickness`.
const MIN_ENCLOSING_DEPTH: f32 = 3.0;
/// Each pass extends a bank up its face by one site.
const BANK_PASS_COUNT: usize = 2;
/// A volume error up to this fraction is the rounding error of the depths.
const MAX_ROUNDING_FRACTION: f64 = 1e-7;

/// Returns `depths` with patches at the sites for which `is_shaped` holds. The volume is conserved within `radius`.
pub(super) fn break_thin_snow(
    graph: &SiteGraph,
    table: &NeighbourTable,
    snow: &SnowParameters,
    is_shaped: &[bool],
    radius: f32,
    depths: Vec<f32>,
) -> Vec<f32> {
    if snow.compute_roughness() == 0.0 && snow.pinning == 0.0 {
        return depths;
    }
    let angles_and_thicknesses = blur_angles_and_thicknesses(graph, table, &depths);
    let mut reduced_depths = reduce_thin_snow(graph, &angles_and_thicknesses, snow, is_shaped, &depths);
    if snow.pinning > 0.0 {
        let bare_depths = compute_bare_depths(graph, snow, |site| angles_and_thicknesses[site].x);
        shape_slab_margins(graph, snow, is_shaped, bare_depths, &depths, &mut reduced_depths);
    }
    if reduced_depths == depths {
        return depths;
    }
    // The removed snow falls onto any component. It returns to its own sites only if the window has no other snow.
    let single_component = ConnectedComponents { labels: vec![0; depths.len()], count: 1 };
    let windows =
        Windows::new(graph, &single_component, radius, |site| is_shaped[site] || reduced_depths[site] != depths[site]);
    let get_depth_range = |site: usize| {
        (0.0, if reduced_depths[site] < 0.5 * depths[site] { reduced_depths[site] } else { f32::INFINITY })
    };
    let mut patch_depths = reduced_depths.clone();
    graph.restore_volume_within_range(&windows, &depths, &mut patch_depths, get_depth_range);
    let lost_volume = graph.compute_volume(&depths) - graph.compute_volume(&patch_depths);
    if lost_volume > MAX_ROUNDING_FRACTION * graph.compute_volume(&depths) {
        graph.restore_volume(&windows, &depths, &mut patch_depths);
    }
    patch_depths
}

/// Returns the mean slope angle in radians, and the mean thickness, around each site. The slopes are averaged as
/// vectors, so the flanks of a limb or a ridge cancel.
fn blur_angles_and_thicknesses(graph: &SiteGraph, table: &NeighbourTable, depths: &[f32]) -> Vec<Vec2> {
    let values = graph.map_sites(|index, site| {
        let gradient = site.gradient.length();
        Vec3A::from((site.gradient.normalize_or_zero() * gradient.atan(), depths[index] / compute_secant(gradient)))
    });
    let means = table.blur(values, BLUR_PASS_COUNT);
    graph.map_sites(|site, _| Vec2::new(means[site].truncate().length(), means[site].z))
}

fn reduce_thin_snow(
    graph: &SiteGraph,
    angles_and_thicknesses: &[Vec2],
    snow: &SnowParameters,
    is_shaped: &[bool],
    depths: &[f32],
) -> Vec<f32> {
    let roughness = snow.compute_roughness();
    let level_threshold =
        roughness * (LEVEL_THRESHOLD * snow.min_solid_thickness).min(MAX_LEVEL_THRESHOLD_IN_DEPTHS * snow.depth);
    let noise_bands = NOISE_BANDS.map(|(wavelength, amplitude)| {
        (BandNoise::new(snow.seed ^ NOISE_SEED_MASK, wavelength * graph.spacing), amplitude)
    });
    graph.map_sites(|index, site| {
        let snow = &graph.localize(snow, index);
        let [angle, thickness] = angles_and_thicknesses[index].to_array();
        let sliding_angle = snow.compute_sliding_angle(site.is_smooth);
        let steepness = smoothstep(STEEP_ANGLE_FRACTIONS.start, STEEP_ANGLE_FRACTIONS.end, angle / sliding_angle);
        let threshold =
            lerp(level_threshold, STEEP_THRESHOLD_IN_DEPTHS * snow.depth, steepness * snow.pinned_fraction())
                * compute_resolution_weight(site, snow)
                * (1.0 - site.terrain_weight);
        let (depth, residual_depth) = (depths[index], compute_residual_depth(snow, site));
        if !is_shaped[index] || depth <= residual_depth || thickness >= MAX_THRESHOLD_FACTOR * threshold {
            return depth;
        }
        let position = graph.get_world_position(index);
        let noise: f32 = noise_bands.iter().map(|(band, amplitude)| amplitude * band.sample(position)).sum();
        let factor = (roughness * noise).exp().min(MAX_THRESHOLD_FACTOR / TRANSITION_THICKNESSES.end);
        let relative_thickness = thickness / (threshold * factor);
        lerp(
            residual_depth,
            depth,
            smoothstep(TRANSITION_THICKNESSES.start, TRANSITION_THICKNESSES.end, relative_thickness),
        )
    })
}

/// Reshapes `depths` around the bare steep faces. `original_depths` are those before the patches.
fn shape_slab_margins(
    graph: &SiteGraph,
    snow: &SnowParameters,
    is_shaped: &[bool],
    bare_depths: Vec<f32>,
    original_depths: &[f32],
    depths: &mut [f32],
) {
    let Some(faces) = SteepFaces::new(graph, is_shaped, bare_depths) else { return };
    for _ in 0..EROSION_PASS_COUNT {
        faces.erode_spikes(depths, |site| compute_residual_depth(snow, &graph.sites[site]));
    }
    faces.cover_enclosed_patches(depths, MIN_ENCLOSING_DEPTH * snow.min_solid_thickness);
    // The first taper sets the height of the banks, and the second that of their new margins.
    faces.taper_margins(depths);
    for _ in 0..BANK_PASS_COUNT {
        faces.restore_banks(depths, original_depths);
    }
    faces.taper_margins(depths);
}

/// Returns the depth of the thinnest solid on each face from which pinned snow can slide as a slab, and 0 elsewhere.
fn compute_bare_depths(
    graph: &SiteGraph,
    snow: &SnowParameters,
    get_mean_angle: impl Fn(usize) -> f32 + Sync,
) -> Vec<f32> {
    graph.map_sites(|index, site| {
        let local_snow = graph.localize(snow, index);
        let min_angle = MIN_SLAB_ANGLE_FRACTION * local_snow.compute_sliding_angle(site.is_smooth);
        let is_steep = site.terrain_weight == 0.0
            && local_snow.pinning > 0.0
            && get_mean_angle(index) > MIN_MEAN_ANGLE_FRACTION * min_angle
            && site.gradient.length().atan() > min_angle;
        if is_steep { snow.min_solid_thickness * compute_depth_per_thickness(site) } else { 0.0 }
    })
}

/// Returns the vertical depth of the dusting that remains on `site`.
fn compute_residual_depth(snow: &SnowParameters, site: &Site) -> f32 {
    RESIDUAL_THICKNESS * snow.min_solid_thickness * compute_depth_per_thickness(site)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulation::graph::fixtures::build_grid_graph;

    #[test]
    fn flanks_of_a_limb_cancel_in_the_mean_slope() {
        // Each limb rises at 45° along X. Its flanks slope at 45° across it, so their true slope is 55°.
        let mean_angles = [0.0, 1.0].map(|flank_gradient| {
            let graph = build_grid_graph(9, 4, 0.02, |xz| xz.x - flank_gradient * (xz.y - 0.03).abs());
            let means = blur_angles_and_thicknesses(&graph, &NeighbourTable::new(&graph), &[0.0; 36]);
            means[9 + 4].x.to_degrees()
        });
        assert!(mean_angles.iter().all(|angle| (38.0..48.0).contains(angle)), "{mean_angles:?}");
    }
}
