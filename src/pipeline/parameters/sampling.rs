//! Resolves the spacing of the sites and the other sampling parameters. The constants are tuned by eye.

use glam::Vec3Swizzles;

use super::snow::compute_terrain_repose_degrees;
use crate::analysis::SceneMetrics;
use crate::settings::{Defaults, Edges, Settings};
use crate::simulation::sampling::SamplingParameters;
use crate::simulation::wind::WindParameters;
use crate::simulation::{SnowModifier, SnowParameters};

/// A site needs about 1.1 kB at the peak of a run, so the default keeps a run within 4 GB.
pub(super) const DEFAULT_MAX_SITES: usize = 3_000_000;

/// Bounds on the reference depth, as multiples of the scene's default depth.
const MIN_REFERENCE_DEPTH_RATIO: f32 = 0.5;
const MAX_COHESIVE_REFERENCE_DEPTH_RATIO: f32 = 3.0;
const MAX_GRANULAR_REFERENCE_DEPTH_RATIO: f32 = 1.25;
/// The reference depth is always at least this fraction of the depth.
const MIN_REFERENCE_DEPTH_FRACTION: f32 = 0.1;

/// Sites per depth are this times √(depth / subject width), because a prop is viewed from closer than a town.
const SITES_PER_DEPTH_SCALE: f32 = 41.0;
/// The sharp creases of granular snow need this many times as many.
const GRANULAR_DENSITY_FACTOR: f32 = 1.32;
/// Bounds on the sites per reference depth.
const MIN_SITES_PER_DEPTH: f32 = 3.5;
const MAX_COHESIVE_SITES_PER_DEPTH: f32 = 10.0;
const MAX_GRANULAR_SITES_PER_DEPTH: f32 = 8.0;
/// The limit on sites per actual depth, which bounds the diffusion iterations for deep cohesive snow.
const MAX_SITES_PER_ACTUAL_DEPTH: f32 = 14.0;
/// The minimum number of sites across the subject, at any depth.
const MIN_SITES_ACROSS_SUBJECT: f32 = 16.0;

/// The spacings that resolve the relief's lumps and its shortest band, in depths.
const RELIEF_SPACINGS_PER_DEPTH: [f32; 2] = [0.65, 1.7];
/// The lumps are resolved only as far as this many samples across the subject allow.
const MAX_LUMP_SAMPLES: f32 = 60.0;
/// The limits on relief samples across the subject of a flat scene and of a planet.
const MAX_RELIEF_SAMPLES: f32 = 1200.0;
const MAX_PLANET_SAMPLES: f32 = 300.0;
/// A wider subject, in metres, stands on a sheet, whose own spacing limits the relief.
const MAX_RELIEF_SUBJECT_WIDTH: f32 = 360.0;
/// The squared chord of a cell on a planet, per reference depth times radius. Its sagitta is then 0.5% of that depth.
const MAX_SQUARED_CHORD: f32 = 0.04;

/// A support holds no snow this many standard deviations above the angle of repose.
const CLIFF_DEVIATIONS: f32 = 2.8;
/// Bounds on that angle, in degrees.
const CLIFF_DEGREES_RANGE: [f32; 2] = [55.0, 80.0];
/// Snow on a terrain starts to slide at this fraction of its default repose gradient.
const TERRAIN_THINNING_FRACTION: f32 = 0.7;
/// Above this cohesion, snow bridges no wider gaps.
const MAX_BRIDGING_COHESION: f32 = 1.5;
/// Sticky snow rarely passes a sill higher than this many depths.
const MAX_STICKY_SILL_HEIGHT: f32 = 2.0;
/// The number of graph edges over which each kind of material is followed into occluded regions.
const LIQUID_OCCLUDED_HOPS: usize = 100_000;
const STICKY_OCCLUDED_HOPS: usize = 2;
const GRANULAR_OCCLUDED_HOPS: usize = 24;
/// Sampling skips tracing if flutter is zero, so wind implies at least this flutter, in finest spacings.
const MIN_WIND_FLUTTER: f32 = 0.01;

/// The length scales from which the spacings follow.
pub(super) struct Resolution<'a> {
    snow: &'a SnowParameters,
    metrics: &'a SceneMetrics,
    /// The snow depth clamped towards the scene's default: very thin snow does not need ever finer sites, and very
    /// deep snow must still resolve the scene's edges.
    pub reference_depth: f32,
}

impl<'a> Resolution<'a> {
    pub fn new(snow: &'a SnowParameters, metrics: &'a SceneMetrics) -> Self {
        let max_ratio =
            if snow.cohesion > 0.0 { MAX_COHESIVE_REFERENCE_DEPTH_RATIO } else { MAX_GRANULAR_REFERENCE_DEPTH_RATIO };
        let clamped_depth =
            snow.depth.clamp(MIN_REFERENCE_DEPTH_RATIO * metrics.default_depth, max_ratio * metrics.default_depth);
        Self { snow, metrics, reference_depth: clamped_depth.max(MIN_REFERENCE_DEPTH_FRACTION * snow.depth) }
    }

    /// Returns the spacing for the features of a subject that is `subject_width` wide.
    pub fn compute_default_spacing(&self, subject_width: f32) -> f32 {
        let sites_per_depth = SITES_PER_DEPTH_SCALE * (self.reference_depth / subject_width).sqrt();
        let spacing = if self.snow.cohesion > 0.0 {
            (self.reference_depth / sites_per_depth.clamp(MIN_SITES_PER_DEPTH, MAX_COHESIVE_SITES_PER_DEPTH))
                .max(self.snow.depth / MAX_SITES_PER_ACTUAL_DEPTH)
        } else {
            self.reference_depth
                / (GRANULAR_DENSITY_FACTOR * sites_per_depth).clamp(MIN_SITES_PER_DEPTH, MAX_GRANULAR_SITES_PER_DEPTH)
        };
        spacing.min(self.metrics.subject_bounds.size().max_element() / MIN_SITES_ACROSS_SUBJECT)
    }

    /// Returns the spacing that the relief or a planet's curvature needs, if either does.
    fn compute_relief_spacing(&self) -> Option<f32> {
        let (snow, subject_width) = (self.snow, self.metrics.subject_width());
        let max_chord = self.metrics.atlas.map(|atlas| {
            (MAX_SQUARED_CHORD * self.reference_depth * atlas.radius as f32)
                .sqrt()
                .max(subject_width / MAX_PLANET_SAMPLES)
        });
        let min_spacing = if max_chord.is_some() {
            subject_width / MAX_PLANET_SAMPLES
        } else {
            subject_width.min(MAX_RELIEF_SUBJECT_WIDTH) / MAX_RELIEF_SAMPLES
        };
        let [lump_spacing, band_spacing] = RELIEF_SPACINGS_PER_DEPTH.map(|ratio| ratio * snow.depth);
        let relief_spacing = (snow.relief > 0.0 && snow.depth > snow.min_solid_thickness)
            .then(|| (subject_width / MAX_LUMP_SAMPLES).clamp(lump_spacing, band_spacing).max(min_spacing));
        relief_spacing.into_iter().chain(max_chord).reduce(f32::min)
    }

    /// Returns the parameters of the run's sampling, and those of the initial sampling that runs share.
    pub fn resolve_sampling(
        &self,
        settings: &mut Settings,
        material: &Defaults,
        modifiers: &[SnowModifier],
        spacing: f32,
        wind: Option<&WindParameters>,
    ) -> [SamplingParameters; 2] {
        let Self { snow, metrics, .. } = *self;
        let default_cliff_gradient =
            compute_cliff_gradient(material.repose.to_radians() as f32, material.spread.to_radians() as f32);
        let has_steeper_cliffs = |snow: SnowParameters| {
            compute_cliff_gradient(snow.repose_angle, snow.repose_spread) > default_cliff_gradient
        };
        let mut local_parameters = modifiers.iter().map(|modifier| modifier.apply(snow)).chain([*snow]);
        let sampling = SamplingParameters {
            spacing,
            lattice_spacing: spacing,
            lattice_anchor: (snow.terrain_centre.xz() / spacing).round().as_ivec2(),
            terrain_thinning_gradient: TERRAIN_THINNING_FRACTION
                * compute_terrain_repose_degrees(material).to_radians().tan() as f32,
            cohesive_depth: snow.depth * snow.cohesion.min(MAX_BRIDGING_COHESION).sqrt(),
            // A larger gradient is harmless, and with only two possible values runs at many angles share their graph.
            cliff_gradient: if local_parameters.any(has_steeper_cliffs) {
                compute_cliff_gradient(90_f32.to_radians(), 0.0)
            } else {
                default_cliff_gradient
            },
            min_solid_exposure: snow.min_solid_thickness / snow.depth,
            relief_spacing: self.compute_relief_spacing(),
            atlas: metrics.atlas,
            subject_bounds: metrics.subject_bounds,
            max_sill_height: if snow.is_sticky() { MAX_STICKY_SILL_HEIGHT * snow.depth } else { f32::MAX },
            max_occluded_hops: match (snow.is_liquid(), snow.is_sticky()) {
                (true, _) => LIQUID_OCCLUDED_HOPS,
                (false, true) => STICKY_OCCLUDED_HOPS,
                (false, false) => GRANULAR_OCCLUDED_HOPS,
            },
            flutter: wind
                .map_or(snow.flutter, |wind| wind.compute_flutter(snow.flutter).max(MIN_WIND_FLUTTER * spacing)),
            has_closed_boundary: *settings.edges.get_or_insert_default() == Edges::Closed,
            max_sites: *settings.max_sites.get_or_insert(DEFAULT_MAX_SITES),
        };
        let initial_sampling = SamplingParameters {
            cliff_gradient: default_cliff_gradient,
            max_sill_height: 0.0,
            max_occluded_hops: 0,
            has_closed_boundary: false,
            ..sampling
        };
        [sampling, initial_sampling]
    }
}

/// Returns the gradient above which a support holds no snow. The angles are in radians.
fn compute_cliff_gradient(repose_angle: f32, repose_spread: f32) -> f32 {
    let [min_angle, max_angle] = CLIFF_DEGREES_RANGE.map(f32::to_radians);
    (repose_angle + CLIFF_DEVIATIONS * repose_spread).clamp(min_angle, max_angle).tan()
}
