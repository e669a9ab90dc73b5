//! Samples the history of a run at the keyframes.

use std::sync::Arc;

use glam::Vec2;

use super::keyframes::{fill_keyframes, select_keyframes};
use crate::math::smoothstep;
use crate::meshing::depth_ratios::DepthRatios;
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::{History, SnowParameters};

/// The number of sites by which frames are compared.
const SAMPLED_SITE_COUNT: usize = 2048;
/// The weight of the coverage by thin snow in that comparison, relative to the depth. Tuned by eye.
const COVERAGE_WEIGHT: f32 = 0.4;
/// The blur passes over the depths, which stand for the smoothing that shaping applies.
const BLUR_PASS_COUNT: usize = 2;
/// A site whose greatest depth is below this fraction of the minimum solid thickness follows the scene's mean.
const MIN_DEPTH_FRACTION: f32 = 0.01;
/// Icicles melt with the last of the snow: below this fraction of its greatest volume. Tuned by eye.
const ICE_MELTING_RATIO: f32 = 0.25;

pub struct Timeline {
    /// The frame of each keyframe, from 1.
    pub frames: Vec<usize>,
    pub ratios: Arc<DepthRatios>,
    /// For each keyframe, the ratio of the snow on foliage and steep faces, and that of the length of the icicles.
    pub(super) retained_ratios: Vec<f32>,
    pub(super) ice_ratios: Vec<f32>,
    /// For each site, the time at which snow first covers it, as a fraction of the run.
    pub(super) arrival_times: Vec<f32>,
}

impl Timeline {
    /// `shaped` has the greatest depths of `history`, and `peak_retained_depth` is the greatest on foliage.
    pub fn new(
        history: &History,
        shaped: &ShapedSnowpack,
        snow: &SnowParameters,
        peak_retained_depth: f32,
        [frame_count, max_keyframe_count]: [usize; 2],
    ) -> Self {
        let graph = &shaped.graph;
        let peak_depths = graph.map_sites(|site, _| history.compute_peak_depth(site));
        let sample_history = |frame: usize| history.sample(frame as f64 / frame_count as f64);
        let sampled_sites = sample_sites_by_area(shaped, &peak_depths);
        let mut frames = select_keyframes(frame_count, max_keyframe_count, |frame| {
            let sample = sample_history(frame);
            let depths = sampled_sites.iter().map(|&site| sample.get_depth(site));
            depths
                .flat_map(|depth| [depth / snow.depth, COVERAGE_WEIGHT * (depth / snow.min_solid_thickness).min(1.0)])
                .collect()
        });
        if shaped.has_growing_trail() {
            fill_keyframes(&mut frames, max_keyframe_count);
        }

        let peak_volume = graph.compute_volume(&peak_depths).max(f64::MIN_POSITIVE);
        let min_depth = MIN_DEPTH_FRACTION * snow.min_solid_thickness;
        let mut ratios =
            DepthRatios { keyframe_count: frames.len(), values: vec![0.0; frames.len() * graph.sites.len()] };
        let (mut retained_ratios, mut ice_ratios, mut max_mean_ratio) = (Vec::new(), Vec::new(), 0.0_f32);
        for (keyframe_index, sample) in frames.iter().map(|&frame| sample_history(frame)).enumerate() {
            let depths = graph.map_sites(|site, _| sample.get_depth(site));
            let mean_ratio = (graph.compute_volume(&depths) / peak_volume) as f32;
            let fractions = graph
                .map_sites(|site, _| Vec2::new(depths[site] + mean_ratio * min_depth, peak_depths[site] + min_depth));
            let column = ratios.values.iter_mut().skip(keyframe_index).step_by(frames.len());
            column
                .zip(graph.blur(fractions, BLUR_PASS_COUNT))
                .for_each(|(ratio, fraction)| *ratio = fraction.x / fraction.y);
            retained_ratios.push((sample.get_retained_depth() / peak_retained_depth.max(f32::MIN_POSITIVE)).min(1.0));
            max_mean_ratio = max_mean_ratio.max(mean_ratio);
            ice_ratios
                .push(max_mean_ratio * smoothstep(0.0, ICE_MELTING_RATIO * max_mean_ratio + f32::EPSILON, mean_ratio));
        }
        let arrival_times = graph.map_sites(|site, _| {
            history.find_arrival_time(site, snow.min_solid_thickness.min(0.5 * peak_depths[site]))
        });
        Self { frames, ratios: Arc::new(ratios), retained_ratios, ice_ratios, arrival_times }
    }
}

/// Returns sites that get snow. Half of their weight is their area, and half their number, which follows the detail.
fn sample_sites_by_area(shaped: &ShapedSnowpack, peak_depths: &[f32]) -> Vec<usize> {
    let iter_sites = || (0..peak_depths.len()).filter(|&site| peak_depths[site] > 0.0);
    let get_area = |site: usize| f64::from(shaped.graph.sites[site].area);
    let (total_area, site_count) = (iter_sites().map(get_area).sum::<f64>(), iter_sites().count() as f64);
    let (mut sites, mut cumulative_weight) = (Vec::new(), 0.0);
    for site in iter_sites() {
        cumulative_weight += (get_area(site) / total_area).midpoint(site_count.recip());
        sites.resize(((cumulative_weight * SAMPLED_SITE_COUNT as f64) as usize).max(sites.len()), site);
    }
    sites
}
