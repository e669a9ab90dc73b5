//! Clears the snow over the shovel proxies down to a scraped residue, and throws it into banks.

use std::collections::BTreeSet;

use glam::Vec2;

use super::banks::BankBuilder;
use super::site_patch::SitePatch;
use crate::math::smoothstep;
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::indentation::{Imprints, Indenters, Plasticity, SnowPoint};
use crate::simulation::parameters::SnowParameters;

/// The median depth of the residue in minimum solid thicknesses, so that most of it is a dusting.
const MEDIAN_RESIDUE: f32 = 0.55;
/// The depth that it approaches, in the same unit. A blade leaves flat tops.
const MAX_RESIDUE: f32 = 2.2;
/// The standard deviation of the logarithm of that depth, in streaks along the sides and in patches.
const STREAK_AMPLITUDE: f32 = 0.75;
const PATCH_AMPLITUDE: f32 = 0.3;
/// The length and the width of the streaks, and the wavelength of the patches, in fracture lengths.
const STREAK_WAVELENGTHS: [f32; 2] = [9.0, 1.1];
const PATCH_WAVELENGTH: f32 = 1.0;
/// The increase of that logarithm at the sides, and the width over which it decays in fracture lengths.
const SIDE_RESIDUE_GAIN: f32 = 1.2;
const SIDE_RESIDUE_WIDTH: f32 = 0.6;
/// The limit on the residue, as a fraction of the local depth.
const MAX_RESIDUE_FRACTION: f32 = 0.15;
/// The minimum width of a side in cell widths, which keeps the lattice from showing in it.
const MIN_SIDE_WIDTH: f32 = 2.2;
/// The depth of a bank, in fracture lengths, over which its surface becomes rubble.
const RUBBLE_DEPTH: f32 = 0.3;
/// The spacing of the vertices on rubble, in fracture lengths and at least in finest site spacings.
const RUBBLE_SPACING: f32 = 0.1;
const MIN_RUBBLE_SPACING: f32 = 0.45;
/// The rubble weight in the middle of a side, which a shovel leaves rough.
const SIDE_RUBBLE_WEIGHT: f32 = 0.55;
/// How much of its sharpness a side and a bank keep when the mesh is faired.
const SIDE_FEATURE_WEIGHT: f32 = 0.9;
const BANK_FEATURE_WEIGHT: f32 = 0.7;

/// Adds the pattern indices of the shovels that touch snow to `pattern_indices`.
pub(super) fn clear_snow(
    shaped: &mut ShapedSnowpack,
    snow: &SnowParameters,
    SitePatch { patch, sites }: &SitePatch,
    shovels: &Indenters,
    imprints: &mut Imprints,
    pattern_indices: &mut BTreeSet<usize>,
) {
    let plasticity = imprints.plasticity;
    let field = patch.find_contacts(shovels, 1.0);
    let (sides, inner_distances) = (plasticity.propagate_walls(patch, &field), patch.measure_inner_distances(&field));
    let outer_distances = patch.map_points(|index, point| match (field.contacts[index], sides[index]) {
        (Some(_), _) => 0.0,
        (None, side) => side.map_or(f32::INFINITY, |side| side.apex.distance(point.xz).max(f32::MIN_POSITIVE)),
    });
    let depth_changes = patch.map_points(|index, point| {
        let width = plasticity.compute_wall_width(point.depth).max(MIN_SIDE_WIDTH * point.spacing);
        let cleared_fraction = plasticity.sample_wall_profile(point, outer_distances[index], width);
        if cleared_fraction == 0.0 {
            return 0.0;
        }
        let inner_distance = if field.contacts[index].is_some() { inner_distances[index] } else { 0.0 };
        let residue = snow.min_solid_thickness * sample_residue(&plasticity, point, inner_distance);
        // A solid residue would cross a step that the snow had buried.
        let is_at_step = shaped.graph.iter_continuous_edges(sites[index]).any(|edge| {
            let [source, target] = [sites[index], edge.target as usize].map(|site| &shaped.graph.sites[site]);
            (target.floor() - source.floor() - source.gradient.dot(edge.offset)).abs()
                > MAX_RESIDUE * snow.min_solid_thickness
        });
        let residue = if is_at_step { residue.min(MEDIAN_RESIDUE * snow.min_solid_thickness) } else { residue };
        cleared_fraction * (residue.min(MAX_RESIDUE_FRACTION * point.depth) - point.depth)
    });
    let depth_changes = plasticity.soften_changes(patch, depth_changes);

    let site_count = shaped.graph.sites.len();
    let (mut path_distances, mut removed_volumes) = (vec![f32::INFINITY; site_count], Vec::new());
    shaped.feature_weights.resize(site_count, 0.0);
    for (index, (&site, point)) in sites.iter().zip(&patch.points).enumerate() {
        path_distances[site] = outer_distances[index];
        let new_depth = (point.depth + depth_changes[index]).max(0.0);
        if new_depth < point.depth {
            pattern_indices.extend(shovels.iter_contacts(*point).map(|shape| shape.pattern_index));
            removed_volumes.push((site, f64::from(shaped.graph.sites[site].area) * f64::from(point.depth - new_depth)));
            shaped.snowpack.depths[site] = new_depth;
            shaped.rim.iter_mut().for_each(|rim| rim.bed_offsets[site] *= new_depth / point.depth);
            shaped.feature_weights[site] = SIDE_FEATURE_WEIGHT * (1.0 - plasticity.later_fraction);
            let remaining_fraction = new_depth / point.depth;
            if field.contacts[index].is_none() {
                imprints.rubble_weights[site] =
                    SIDE_RUBBLE_WEIGHT * 4.0 * remaining_fraction * (1.0 - remaining_fraction);
            }
        }
    }

    let bank_depths = BankBuilder::new(shaped, snow, &plasticity, &path_distances).throw_snow(&removed_volumes);
    for (site, &bank_depth) in bank_depths.iter().enumerate().filter(|(_, depth)| **depth > 0.0) {
        let weight = smoothstep(0.0, RUBBLE_DEPTH * plasticity.fracture_length, bank_depth);
        shaped.feature_weights[site] = shaped.feature_weights[site].max(BANK_FEATURE_WEIGHT * weight);
        imprints.rubble_weights[site] = imprints.rubble_weights[site].max(weight);
    }
    for (site_index, site) in shaped.graph.sites.iter().enumerate() {
        if plasticity.stiffness * imprints.rubble_weights[site_index] > 0.0 {
            imprints.vertex_spacings[site_index] =
                (RUBBLE_SPACING * plasticity.fracture_length).max(MIN_RUBBLE_SPACING * site.spacing);
        }
    }
    shaped.is_solid = shaped.classify_solid_sites(snow);
}

/// Returns the depth of the residue at `inner_distance` from the nearest side, in minimum solid thicknesses.
fn sample_residue(plasticity: &Plasticity, point: &SnowPoint, inner_distance: f32) -> f32 {
    let ([length, width], unit) = (STREAK_WAVELENGTHS, plasticity.fracture_length);
    let inner_distance = if inner_distance.is_finite() { inner_distance } else { 0.0 };
    // Moving through the noise with the distance from the side stretches it along the side.
    let streak_point = point.translate(Vec2::X * inner_distance * length / width);
    let log_depth = STREAK_AMPLITUDE
        * point.compute_resolution_weight(width * unit)
        * plasticity.sample_noise(5, &streak_point, length * unit)
        + PATCH_AMPLITUDE * plasticity.sample_noise(6, point, PATCH_WAVELENGTH * unit)
        + SIDE_RESIDUE_GAIN * (-inner_distance / (SIDE_RESIDUE_WIDTH * unit)).exp();
    MAX_RESIDUE * (MEDIAN_RESIDUE * log_depth.exp() / MAX_RESIDUE).tanh()
}
