//! Resolves the user's settings and a scene's metrics into the parameters of each stage.
//!
//! Each resolver writes the defaults that it uses back into the settings, so that the report can repeat the run.

mod climate;
mod defaults;
mod meshing;
mod overrides;
mod sampling;
mod snow;
mod spacing;
mod weather;
mod wind;

use glam::Vec3;

use super::sharing::{SharingParameters, SnowSharing};
use crate::analysis::SceneMetrics;
use crate::math::Bounds;
use crate::meshing::MeshingParameters;
use crate::meshing::materials::compute_tile_size;
use crate::settings::{Length, Preset, Settings};
use crate::simulation::deformation::Deformers;
use crate::simulation::melt::IcicleParameters;
use crate::simulation::sampling::SpacingField;
use crate::simulation::{SimulationParameters, SnowModifier};
pub use climate::{ClimateReference, resolve_climate};
use defaults::resolve_length;
pub(super) use defaults::to_shortest_length;
pub(super) use overrides::PartOverrides;
pub(super) use spacing::{DetailRole, DetailTargets};
use std::sync::Arc;
pub(super) use weather::WeatherPlan;

/// The default number of flakes per site. Granular snow needs more, because nothing smooths it afterwards.
const COHESIVE_FLAKE_COUNT: usize = 32;
const GRANULAR_FLAKE_COUNT: usize = 128;
/// A sky bucket spans this many standard deviations of a flake's offset, so that most flakes stay in adjacent buckets.
const BUCKET_SIZE_PER_FLAKE_OFFSET: f32 = 8.0;
/// The default fraction of the snowfall that warm objects melt. It leaves patches. Tuned by eye.
const WARM_MELT_FRACTION: f32 = 0.85;
/// The minimum side of a sky bucket, in reference depths.
const MIN_BUCKET_SIZE: f32 = 16.0;

#[derive(Clone)]
pub(super) struct ResolvedParameters {
    /// The settings with every default filled in.
    pub settings: Settings,
    pub preset: Preset,
    pub simulation: SimulationParameters,
    pub spacing_field: Arc<SpacingField>,
    /// The spacing that `detail` resolved to, in metres.
    pub detail_spacing: f32,
    pub meshing: MeshingParameters,
    /// Whether snow below the minimum solid thickness counts as dusting, even if dusting is not drawn.
    pub is_thin_snow_dusting: bool,
    /// The side of one texture tile, in metres.
    pub texture_tile_size: f32,
    pub sharing: SnowSharing,
    pub overrides: PartOverrides,
    /// The modifier for each of the overrides' `set_indices`.
    pub modifiers: Vec<SnowModifier>,
    /// The boxes around the focused parts and their snow, in local coordinates. Empty if up is radial.
    pub focus_regions: Vec<Bounds>,
    /// The positions of the cameras, in local coordinates.
    pub viewpoints: Vec<Vec3>,
    /// `None` without stamps, tracks and shovels.
    pub deformers: Option<Deformers>,
}

impl ResolvedParameters {
    /// `bounds` contains all traced geometry, including added ground.
    pub fn new(requested: &Settings, metrics: &SceneMetrics, bounds: Bounds, targets: &DetailTargets<'_>) -> Self {
        let (mut settings, frame) = (requested.clone(), requested.frame());
        (settings.unit, settings.up) = (Some(Length::from_metres(frame.unit)), Some(frame.up));
        let preset = *settings.material.get_or_insert_default();
        let material = preset.defaults();
        settings.density = Some(settings.resolve_density());

        let wind = wind::resolve_wind(&mut settings, &material, metrics, bounds);
        let (snow, is_thin_snow_dusting) = snow::resolve_snow(&mut settings, &material, metrics, wind.as_ref());
        let modifiers = targets.overrides.build_modifiers(&snow, preset);
        let resolution = sampling::Resolution::new(&snow, metrics);
        let spacing::ResolvedSpacing { field, lattice_spacing: spacing, detail_spacing } =
            spacing::resolve_spacing(&mut settings, &resolution, metrics, bounds, targets);
        let [sampling, initial_sampling] =
            resolution.resolve_sampling(&mut settings, &material, &modifiers, spacing, wind.as_ref());
        let has_dusting = is_thin_snow_dusting && !settings.no_dusting;
        let meshing = meshing::resolve_meshing(&snow, resolution.reference_depth, spacing, has_dusting);

        let focused_parts =
            targets.named_parts.iter().filter(|(_, role)| *role == DetailRole::Focused && metrics.atlas.is_none());
        let focus_regions = focused_parts.map(|(bounds, _)| bounds.expand(Vec3::splat(snow.depth))).collect();

        let flake_offset = snow.flutter * metrics.subject_bounds.size().y.sqrt();
        let bucket_size =
            (BUCKET_SIZE_PER_FLAKE_OFFSET * flake_offset).max(MIN_BUCKET_SIZE * resolution.reference_depth);
        let flake_count = if snow.cohesion > 0.0 { COHESIVE_FLAKE_COUNT } else { GRANULAR_FLAKE_COUNT };
        let simulation = SimulationParameters {
            snow,
            wind,
            climate: resolve_climate(&mut settings, &ClimateReference::from_metrics(metrics)),
            icicles: settings.icicles.filter(|length| length.metres() > 0.0).map(|length| IcicleParameters {
                max_length: length.metres() as f32,
                snow_depth: snow.depth,
                snow_density: settings.resolve_density() as f32,
                seed: snow.seed,
            }),
            sampling,
            initial_sampling,
            flake_count: *settings.flakes.get_or_insert(flake_count),
            bucket_size: resolve_length(&mut settings.bucket_size, bucket_size),
            layer_count: *settings.layers.get_or_insert(1),
            warm_depth: if settings.warm.is_empty() {
                0.0
            } else {
                resolve_length(&mut settings.warm_melt, WARM_MELT_FRACTION * snow.depth)
            },
            is_animated: settings.frames.is_some(),
            core: None,
        };
        Self {
            settings,
            preset,
            simulation,
            spacing_field: Arc::new(field),
            detail_spacing,
            meshing,
            is_thin_snow_dusting,
            texture_tile_size: compute_tile_size(metrics.default_depth),
            sharing: targets.sharing.clone(),
            overrides: targets.overrides.clone(),
            modifiers,
            focus_regions,
            viewpoints: targets.viewpoints.clone(),
            deformers: None,
        }
    }
}

/// Resolves the parameters that decide which copies share their snow. The spacing field depends on that decision.
pub(super) fn resolve_sharing(requested: &Settings, metrics: &SceneMetrics, bounds: Bounds) -> SharingParameters {
    let mut settings = requested.clone();
    let material = settings.material.unwrap_or_default().defaults();
    let wind = wind::resolve_wind(&mut settings, &material, metrics, bounds);
    let (snow, _) = snow::resolve_snow(&mut settings, &material, metrics, wind.as_ref());
    SharingParameters {
        default_spacing: sampling::Resolution::new(&snow, metrics).compute_default_spacing(metrics.subject_width()),
        max_sites: settings.max_sites.unwrap_or(sampling::DEFAULT_MAX_SITES),
        downwind: wind.map(|wind| wind.downwind),
    }
}
