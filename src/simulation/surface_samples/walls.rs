//! Measures the thin snow on walls, and takes its volume from the snowpack around them.
//!
//! The sites account for the thin snow on every face that has a horizontal area. A wall has none: the sites' flakes are
//! reflected from it and land nearby. Its snow is therefore integrated over samples that are stratified by true area,
//! and removed from the sites within a few depths, with cloud-in-cell weights so that no step shows.

use glam::{IVec2, Vec2, Vec3Swizzles};
use rand::RngExt;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::faces::FaceRun;
use super::sampler::SurfaceSampler;
use crate::math::create_point_rng;
use crate::simulation::cohesion::ShapedSnowpack;

/// A face is a wall if its normal has a smaller Y component (a slope over 77°), where the sites' adhesion ends.
const MAX_WALL_NORMAL_Y: f32 = 0.22;
/// The number of samples on all walls. It gives their volume to a few percent.
const SAMPLE_COUNT: f64 = 4096.0;
const TRIANGLES_PER_TASK: u32 = 1 << 14;
/// The thickness at full coverage, in units of `min_solid_thickness`. Tuned by eye.
const FULL_COVERAGE_THICKNESS: f32 = 0.5;
/// The side of a cell over which the volume is removed, in finest spacings. Tuned by eye.
const CELL_SIZE_IN_SPACINGS: f32 = 100.0;
/// The maximum fraction of a cell's snow that is removed. Tuned by eye.
const MAX_REMOVED_FRACTION: f64 = 0.1;

/// Moves the volume of the snow on the walls in `runs` out of `shaped`, and returns it in m³.
///
/// What the sites nearby cannot supply came from beyond them, and is booked as blown in.
pub fn deposit_on_walls(sampler: &SurfaceSampler<'_>, runs: &[FaceRun], shaped: &mut ShapedSnowpack) -> f64 {
    let samples = if sampler.can_coat_walls() { sample_volumes(sampler, runs) } else { Vec::new() };
    if samples.is_empty() {
        return 0.0;
    }
    let (graph, snowpack) = (&shaped.graph, &mut shaped.snowpack);
    let cell_size = CELL_SIZE_IN_SPACINGS * graph.spacing;
    // The volume that the walls need from each grid node, and the volume that the sites have there.
    let mut node_volumes: FxHashMap<IVec2, [f64; 2]> = FxHashMap::default();
    for &(xz, volume) in &samples {
        for (node, weight) in compute_node_weights(xz / cell_size) {
            node_volumes.entry(node).or_default()[0] += weight * volume;
        }
    }
    for (site, &depth) in graph.sites.iter().zip(&snowpack.depths) {
        for (node, weight) in compute_node_weights(site.xz() / cell_size) {
            if let Some([_, available]) = node_volumes.get_mut(&node) {
                *available += weight * f64::from(site.area * depth);
            }
        }
    }
    let compute_fraction = |&[needed, available]: &[f64; 2]| (needed / available).min(MAX_REMOVED_FRACTION);
    snowpack.depths = graph.map_sites(|site_index, site| {
        let weights = compute_node_weights(site.xz() / cell_size).into_iter();
        let fraction: f64 =
            weights.map(|(node, weight)| weight * node_volumes.get(&node).map_or(0.0, compute_fraction)).sum();
        snowpack.depths[site_index] * (1.0 - fraction) as f32
    });
    let is_in_core = |xz: Vec2| sampler.core.is_none_or(|core| core.contains_point(xz));
    let wall_volume: f64 = samples.iter().filter(|&&(xz, _)| is_in_core(xz)).map(|(_, volume)| volume).sum();
    let compute_shortfall = |[needed, available]: &[f64; 2]| (needed - MAX_REMOVED_FRACTION * available).max(0.0);
    let core_nodes = node_volumes.iter().filter(|(node, _)| is_in_core(node.as_vec2() * cell_size));
    snowpack.budget.blown_in += core_nodes.map(|(_, volumes)| compute_shortfall(volumes)).sum::<f64>();
    wall_volume
}

/// Returns the horizontal position and the volume in m³ of each wall sample that has snow.
fn sample_volumes(sampler: &SurfaceSampler<'_>, runs: &[FaceRun]) -> Vec<(Vec2, f64)> {
    let tasks: Vec<FaceRun> = runs.iter().flat_map(|run| run.split(TRIANGLES_PER_TASK)).collect();
    let sum_areas = |run: &FaceRun| {
        let mut area = 0.0;
        sampler.for_each_face(run, MAX_WALL_NORMAL_Y, |face| area += f64::from(face.area));
        area
    };
    let mut start_areas: Vec<f64> = tasks.par_iter().map(sum_areas).collect();
    let total_area = start_areas.iter_mut().fold(0.0, |sum, area| sum + std::mem::replace(area, sum));
    if total_area == 0.0 {
        return Vec::new();
    }
    let sample_area = total_area / SAMPLE_COUNT;
    let max_volume = sample_area * f64::from(FULL_COVERAGE_THICKNESS * sampler.snow.min_solid_thickness);
    let sample_run = |(run, mut cumulative_area): (&FaceRun, f64)| {
        let mut samples = Vec::new();
        sampler.for_each_face(run, MAX_WALL_NORMAL_Y, |face| {
            let first_index = (cumulative_area / sample_area).round() as u64;
            cumulative_area += f64::from(face.area);
            for sample_index in first_index..(cumulative_area / sample_area).round() as u64 {
                let weights =
                    Vec2::from_array(create_point_rng(sampler.snow.seed ^ sample_index, face.corners[0]).random());
                let point = face.interpolate_point(if weights.element_sum() > 1.0 { 1.0 - weights } else { weights });
                let coverage = sampler.sample_wall_coverage(&point);
                samples.extend((coverage > 0.0).then(|| (point.position.xz(), f64::from(coverage) * max_volume)));
            }
        });
        samples
    };
    tasks.par_iter().zip(start_areas).flat_map_iter(sample_run).collect()
}

/// Returns the grid nodes around `position`, which is in cells, with their bilinear weights.
fn compute_node_weights(position: Vec2) -> [(IVec2, f64); 4] {
    let cell = position.floor();
    [Vec2::ZERO, Vec2::X, Vec2::Y, Vec2::ONE].map(|corner| {
        let weights = 1.0 - ((position - cell).as_dvec2() - corner.as_dvec2()).abs();
        ((cell + corner).as_ivec2(), weights.element_product())
    })
}
