//! Decides whether a run is tiled, and how. The decision depends on the scene and the settings, never on the machine.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::halo::Halo;
use super::layout::TileLayout;
use crate::math::Rectangle;
use crate::pipeline::depth_map::{DepthMapOptions, TiledDepthMap};
use crate::pipeline::error::Error;
use crate::pipeline::hints::collect_hints;
use crate::pipeline::parameters::ResolvedParameters;
use crate::pipeline::prepared::Prepared;
use crate::pipeline::simulate::{ResolvedRun, with_simulation};
use crate::pipeline::warnings::Warning;
use crate::runtime::{Stage, StageTimer};
use crate::scene::Up;
use crate::settings::{Message, Settings, message, setting};
use crate::simulation::{RunCache, SiteEstimate};
use crate::terrain::Grid;

/// Such a tile needs about 2 GB, which leaves room for a large scene in 4 GB.
const DEFAULT_SITES_PER_TILE: usize = 1_500_000;
/// With the error of its estimate, a tile and its halo of this size stay within the default cap on sites.
const MAX_AUTOMATIC_TILE_SITES: usize = 2_500_000;
/// A higher `max_sites` is no reason to keep more sites in one piece. They need about 26 GB.
const MAX_UNTILED_SITES: usize = 24_000_000;
/// A run that would need more sites is coarsened, unless tiles are requested. It is the largest valid `max_sites`.
const MAX_AUTOMATIC_SITES: usize = 200_000_000;
/// An estimate must exceed a limit by this factor, which is several times its standard error.
const ESTIMATE_MARGIN: f64 = 1.2;
const MAX_TILE_COUNT: usize = 4096;
/// A tile that its halo enlarges by more than this factor is a mistake in the settings.
const MAX_HALO_FACTOR: usize = 16;

/// The longer side of a stratum in finest spacings, at which the estimate costs about 1% of the run.
const MAX_STRATUM_SIDE: f32 = 256.0;
/// The same as a fraction of the side of a tile with one site in each cell, so that small tiles span enough strata.
const STRATUM_SIDE_PER_TILE_SIDE: f32 = 0.5;
const MAX_STRATUM_COUNT: usize = 1 << 14;
/// A first estimate from this many strata ends the planning if it misses a limit by `SCREENING_MARGIN`.
const SCREENING_STRATUM_COUNT: usize = 64;
const SCREENING_MARGIN: f64 = 2.0;

/// The outputs of a run besides its report. A tile keeps only what they need.
#[derive(Clone, Copy, Debug, Default)]
pub struct RunOutputs<'a> {
    /// Whether the snow is meshed.
    pub has_meshes: bool,
    /// Whether the sites are listed.
    pub has_sites: bool,
    /// The options of the depth map, if there is one.
    pub depth_map: Option<DepthMapOptions>,
    /// The scene's grid, if it is a terrain.
    pub terrain_grid: Option<&'a Grid>,
    /// Finished tiles are stored in a directory beside this file, from which an interrupted run resumes. The scene must
    /// then be as it was read from its files.
    pub resume_path: Option<&'a Path>,
}

/// All that a worker needs to know besides the scene and the settings.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct TilePlan {
    pub(super) layout: TileLayout,
    pub(super) has_meshes: bool,
    pub(super) has_sites: bool,
    pub(super) depth_map: Option<TiledDepthMap>,
}

/// Returns the setting that needs the whole snowpack at once, if there is one.
fn find_conflict(settings: &Settings, parameters: &ResolvedParameters) -> Option<Message> {
    let flags = [
        ("weather", settings.weather.is_some()),
        ("frames", settings.frames.is_some()),
        ("icicles", parameters.simulation.icicles.is_some()),
        ("bake", settings.bake.is_some()),
        ("lods", settings.lods.is_some_and(|count| count > 1)),
        ("max-triangles", settings.max_triangles.is_some()),
        ("time-limit", settings.time_limit.is_some()),
    ];
    let proxy_flags = settings.iter_proxy_patterns().map(|(role, _)| (role.get_key(), true));
    let name = flags.into_iter().chain(proxy_flags).find(|&(_, is_set)| is_set).map(|(name, _)| setting(name).into());
    let liquid = || message!("water, which ", setting("material"), " or ", setting("aor"), " selects");
    name.or_else(|| (settings.up == Some(Up::Radial)).then(|| setting("up").with_value("radial").into()))
        .or_else(|| parameters.simulation.snow.is_liquid().then(liquid))
}

pub(super) struct Planner<'a, 'scene> {
    pub prepared: &'a Prepared<'scene>,
    pub resolved: &'a ResolvedRun,
    pub cache: &'a RunCache,
    /// The requested settings.
    pub settings: &'a Settings,
}

impl Planner<'_, '_> {
    /// Returns `None` if the run is not tiled.
    pub fn plan_tiles(&self, outputs: &RunOutputs<'_>, timer: &mut StageTimer<'_>) -> Result<Option<TilePlan>, Error> {
        let (settings, parameters) = (self.settings, &self.resolved.parameters);
        let layout = match (settings.sites_per_tile, find_conflict(settings, parameters)) {
            (Some(_), Some(conflict)) => {
                let cause = message!(setting("sites-per-tile"), " cannot be used with ", conflict);
                return Err(Error::IncompatibleSettings(cause));
            }
            (Some(sites_per_tile), None) => Some(self.plan_requested_layout(sites_per_tile, timer)?),
            (None, Some(_)) => None,
            (None, None) => self.plan_automatic_layout(timer),
        };
        let Some(layout) = layout else { return Ok(None) };
        let plan_depth_map = |options| {
            let (bounds, transform) = (self.prepared.bvh.bounds(), &self.prepared.analyzed.metrics.transform);
            TiledDepthMap::new(bounds, transform, parameters.detail_spacing, outputs.terrain_grid, &options)
        };
        let depth_map = outputs.depth_map.map(plan_depth_map).transpose()?;
        Ok(Some(TilePlan { layout, has_meshes: outputs.has_meshes, has_sites: outputs.has_sites, depth_map }))
    }

    fn plan_requested_layout(&self, sites_per_tile: usize, timer: &mut StageTimer<'_>) -> Result<TileLayout, Error> {
        let extents = self.list_extents(sites_per_tile);
        // The screening is quick, but it can be too low.
        check_tile_count(self.screen_sites(&extents, timer), sites_per_tile)?;
        let estimates = self.estimate_sites(&extents, timer);
        check_tile_count(sum_estimates(&estimates, 1.0), sites_per_tile)?;
        let layout = self.build_layout(&extents, &estimates, sites_per_tile);
        let site_count = layout.max_site_count;
        if site_count > MAX_HALO_FACTOR * sites_per_tile {
            return Err(Error::IncompatibleSettings(message!(
                setting("sites-per-tile"),
                " is {sites_per_tile}, but a tile has about {site_count} sites with its halo; raise it or use a coarser ",
                setting("detail"),
            )));
        }
        Ok(layout)
    }

    /// Tiles a scene that would clearly be coarsened in one piece, provided that no tile would be.
    fn plan_automatic_layout(&self, timer: &mut StageTimer<'_>) -> Option<TileLayout> {
        let (Prepared { analyzed, bvh, .. }, parameters) = (self.prepared, &self.resolved.parameters);
        let min_count = ESTIMATE_MARGIN * parameters.simulation.sampling.max_sites.min(MAX_UNTILED_SITES) as f64;
        let max_count = self.settings.max_sites.unwrap_or(MAX_AUTOMATIC_SITES) as f64;
        if min_count > max_count || parameters.spacing_field.count_cells(bvh.bounds(), min_count) < min_count {
            return None;
        }
        // A scene in the wrong unit is huge, and its warning must not wait for hours.
        let hints = collect_hints(analyzed.scene(), &analyzed.metrics, self.settings);
        if hints.iter().any(|hint| matches!(hint, Warning::UnitMismatch { .. })) {
            return None;
        }
        let extents = self.list_extents(DEFAULT_SITES_PER_TILE);
        let screened_range = min_count / SCREENING_MARGIN..max_count * SCREENING_MARGIN;
        if !screened_range.contains(&self.screen_sites(&extents, timer).capped_count) {
            return None;
        }
        let estimates = self.estimate_sites(&extents, timer);
        let is_in_range = (min_count..max_count).contains(&sum_estimates(&estimates, 1.0).capped_count);
        // A small scene with a very fine spacing lies wholly in the halo of each tile.
        let layout = is_in_range.then(|| self.build_layout(&extents, &estimates, DEFAULT_SITES_PER_TILE));
        layout.filter(|layout| layout.max_site_count < MAX_AUTOMATIC_TILE_SITES)
    }

    fn build_layout(&self, extents: &[Rectangle], estimates: &[SiteEstimate], sites_per_tile: usize) -> TileLayout {
        let parameters = &self.resolved.parameters;
        let halo = Halo::new(parameters, &self.prepared.analyzed.metrics);
        TileLayout::new(
            extents,
            estimates,
            sites_per_tile,
            parameters.simulation.sampling.lattice_spacing,
            halo.full_width,
        )
    }

    /// Returns the extents of the strata, which partition the scene.
    fn list_extents(&self, sites_per_tile: usize) -> Vec<Rectangle> {
        let (field, bounds) = (&self.resolved.parameters.spacing_field, self.prepared.bvh.bounds());
        let mut max_side = MAX_STRATUM_SIDE.min(STRATUM_SIDE_PER_TILE_SIDE * (sites_per_tile as f32).sqrt());
        while field.iter_rectangles(bounds, max_side).nth(MAX_STRATUM_COUNT).is_some() {
            max_side *= 2.0;
        }
        field.iter_rectangles(bounds, max_side).collect()
    }

    /// Estimates the total from a few of `extents`.
    fn screen_sites(&self, extents: &[Rectangle], timer: &mut StageTimer<'_>) -> SiteEstimate {
        // The extents come from bisection, so an even step could select the same corner of each larger rectangle.
        let step = (extents.len() / SCREENING_STRATUM_COUNT) | 1;
        let estimates = self.estimate_sites(&Vec::from_iter(extents.iter().copied().step_by(step)), timer);
        sum_estimates(&estimates, extents.len() as f64 / estimates.len() as f64)
    }

    fn estimate_sites(&self, extents: &[Rectangle], timer: &mut StageTimer<'_>) -> Vec<SiteEstimate> {
        let Prepared { analyzed, bvh, .. } = self.prepared;
        with_simulation(analyzed, bvh, self.resolved, Some(self.cache), timer, |simulation, timer| {
            timer.time_stage(Stage::Prepare, || simulation.estimate_site_counts(extents))
        })
    }
}

fn check_tile_count(total: SiteEstimate, sites_per_tile: usize) -> Result<(), Error> {
    let tile_count = total.weighted_count / sites_per_tile as f64;
    if tile_count <= MAX_TILE_COUNT as f64 {
        return Ok(());
    }
    Err(Error::IncompatibleSettings(message!(
        "the scene needs about {tile_count:.0} tiles, but at most {MAX_TILE_COUNT} are possible; raise ",
        setting("sites-per-tile"),
        " or use a coarser ",
        setting("detail"),
    )))
}

fn sum_estimates(estimates: &[SiteEstimate], scale: f64) -> SiteEstimate {
    SiteEstimate {
        capped_count: scale * estimates.iter().map(|estimate| estimate.capped_count).sum::<f64>(),
        weighted_count: scale * estimates.iter().map(|estimate| estimate.weighted_count).sum::<f64>(),
    }
}
