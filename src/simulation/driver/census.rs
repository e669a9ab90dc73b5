//! Estimates where a scene needs its sites, by stratified sampling.
//!
//! The spacing field only bounds their density, which depends on the geometry. So the sampler runs in one small window
//! at a random position in each stratum, and the window's density stands for the stratum.

use glam::Vec2;
use rand::RngExt;

use super::Simulation;
use crate::math::{Rectangle, create_point_rng, from_xz};
use crate::simulation::indentation::BoxIndex;
use crate::simulation::sampling::{SamplingContext, SamplingParameters, SiteSampling, SpacingRegion};

/// The side of a window, in local spacings.
const WINDOW_SIDE: f32 = 16.0;
/// The growth of the spacing per metre of distance from the windows. It is about the most that bisection can follow.
const WINDOW_GRADING: f32 = 1.0;
/// The memory of a span that snow cannot reach, relative to that of a site. Such a span never enters the graph.
const UNREACHABLE_WEIGHT: f64 = 0.1;

/// The estimated sites of a stratum.
#[derive(Clone, Copy, Default)]
pub struct SiteEstimate {
    /// The count that `max_sites` limits, which includes the spans that snow cannot reach.
    pub capped_count: f64,
    /// The count with those spans weighted by their memory.
    pub weighted_count: f64,
}

impl Simulation<'_> {
    /// Estimates the sites in each of `strata`, before any refinement for avalanches.
    pub fn estimate_site_counts(&self, strata: &[Rectangle]) -> Vec<SiteEstimate> {
        let field = self.scene.spacing_field;
        let select_window = |stratum: &Rectangle| {
            let fractions = Vec2::from_array(create_point_rng(0, from_xz(stratum.centre(), 0.0)).random());
            let spacing = field.sample_spacing(stratum.min + fractions * stratum.size());
            let size = stratum.size().min(Vec2::splat(WINDOW_SIDE * spacing));
            let min = stratum.min + fractions * (stratum.size() - size);
            Rectangle { min, max: min + size }
        };
        let windows: Vec<Rectangle> = strata.iter().map(select_window).collect();
        let regions = windows.iter().map(|window| SpacingRegion::new(window.to_bounds(), 0.0, 0.0)).collect();
        let spacing_field = &field.restrict(regions, WINDOW_GRADING, None);
        let sampling = self.with_sampling_context(|context| {
            let parameters = SamplingParameters { max_sites: u32::MAX as usize, ..context.parameters };
            SiteSampling::build(&SamplingContext { spacing_field, parameters, ..context }, None)
        });

        let (index, mut site_counts) = (
            BoxIndex::new(windows.iter().map(|window| window.to_bounds())),
            vec![SiteEstimate::default(); strata.len()],
        );
        for (xz, count, reachable_count) in sampling.iter_column_costs() {
            for window in index.iter_boxes(xz, 0.0).filter(|&window| windows[window].contains_point(xz)) {
                let (estimate, scale) =
                    (&mut site_counts[window], f64::from(strata[window].area() / windows[window].area()));
                estimate.capped_count += scale * count as f64;
                estimate.weighted_count +=
                    scale * (reachable_count as f64 + UNREACHABLE_WEIGHT * (count - reachable_count) as f64);
            }
        }
        site_counts
    }
}
