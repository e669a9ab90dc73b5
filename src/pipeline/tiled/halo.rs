//! The spacing outside the core of a tile, which follows from how far each process carries snow.
//!
//! Flakes need no halo, because they are traced through the whole scene. The constants are tuned against untiled runs.

use crate::analysis::SceneMetrics;
use crate::math::Rectangle;
use crate::pipeline::parameters::ResolvedParameters;
use crate::simulation::sampling::{SpacingField, SpacingRegion};

/// The growth of the spacing per metre beyond each band of the halo.
const GRADING: f32 = 0.2;
/// The full spacing extends over the smoothing and its volume correction: this many depths and this many spacings.
const FULL_WIDTH_IN_DEPTHS: f32 = 10.0;
const FULL_WIDTH_IN_SPACINGS: f32 = 24.0;
/// Loose snow that slides off an object piles up within this multiple of its height.
const PILE_WIDTH_PER_HEIGHT: f32 = 1.0;
/// The spacing that resolves the roofs and piles there, in finest spacings.
const PILE_SPACING: f32 = 2.0;
/// The load of the wind forgets its past over a few mixing lengths. This is five, in default depths.
const DRIFT_WIDTH: f32 = 300.0;
/// The spacing that resolves the drifts there, in default depths.
const DRIFT_SPACING: f32 = 2.0;
/// Slides on a terrain are resolved over this many runout lengths, with this many sites along each.
const SLIDE_WIDTH_PER_RUNOUT: f32 = 6.0;
const SITES_PER_RUNOUT: f32 = 20.0;
/// The length in metres that stands for the runout of the repose model.
const REPOSE_RUNOUT_LENGTH: f32 = 150.0;

/// Lengths are in metres.
pub(super) struct Halo {
    /// The distance from the core within which the sites are those of an untiled run.
    pub full_width: f32,
    /// Further distances from the core, each with the spacing that suffices up to it.
    bands: Vec<(f32, f32)>,
}

impl Halo {
    pub fn new(parameters: &ResolvedParameters, metrics: &SceneMetrics) -> Self {
        let ResolvedParameters { simulation, detail_spacing, .. } = parameters;
        let local_snow =
            parameters.modifiers.iter().map(|modifier| modifier.apply(&simulation.snow)).chain([simulation.snow]);
        let max_depth = local_snow.clone().map(|snow| snow.depth).fold(0.0, f32::max);
        let (is_loose, default_depth) = (!local_snow.clone().all(|snow| snow.is_sticky()), metrics.default_depth);
        let full_width = (FULL_WIDTH_IN_DEPTHS * max_depth).max(FULL_WIDTH_IN_SPACINGS * detail_spacing);
        let max_height = metrics.surfaces.features.iter().map(|feature| feature.bounds.size().y).fold(0.0, f32::max);
        let runout_length = simulation.snow.runout.map_or(REPOSE_RUNOUT_LENGTH, |runout| runout.length);
        let bands = [
            is_loose
                .then_some((PILE_WIDTH_PER_HEIGHT * max_height, PILE_SPACING * simulation.sampling.lattice_spacing)),
            simulation
                .wind
                .filter(|wind| wind.can_transport())
                .map(|_| (DRIFT_WIDTH * default_depth, DRIFT_SPACING * default_depth)),
            metrics
                .surfaces
                .find_main_terrain()
                .map(|_| (SLIDE_WIDTH_PER_RUNOUT * runout_length, runout_length / SITES_PER_RUNOUT)),
        ];
        Self { full_width, bands: bands.into_iter().flatten().collect() }
    }

    /// Returns the spacing field of the tile with `core`.
    pub fn restrict_field(&self, field: &SpacingField, core: Rectangle) -> SpacingField {
        let create_region = |&(width, spacing): &(f32, f32)| {
            SpacingRegion::new(core.expand(self.full_width + width).to_bounds(), spacing, spacing)
        };
        field.restrict([(0.0, 0.0)].iter().chain(&self.bands).map(create_region).collect(), GRADING, Some(core))
    }
}
