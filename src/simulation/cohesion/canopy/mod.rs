//! Foliage intercepts cohesive snow in clumps, and lets the rest through.
//!
//! The sites do not see foliage. They receive the whole snowfall, and then lose what the clumps above them hold.

mod closed_mesh;
mod clumps;
mod isosurface;
mod loads;
mod neighbourhood;
mod shadow;

use std::ops::Range;

use glam::{Vec2, Vec3, Vec3Swizzles};

use crate::bvh::Bvh;
use crate::math::{from_xz, lerp, smoothstep};
use crate::simulation::graph::SiteGraph;
use crate::simulation::sampling::{FoliageLevel, SamplingContext};
use crate::simulation::{SnowParameters, Snowpack};
pub use clumps::Clump;
use loads::Load;
use shadow::CanopyShadow;

/// Foliage is buried if it is less than this many snow depths above a wide support.
const BURIAL_HEIGHT_IN_DEPTHS: f32 = 1.2;
/// The offsets at which that support must be present, in snow depths. A branch is too narrow to meet all of them.
const GROUND_PROBE_OFFSETS: [Vec2; 3] = [Vec2::new(0.5, 0.0), Vec2::new(-0.25, 0.43), Vec2::new(-0.25, -0.43)];
/// A spray that is lower than these heights above the snow, in metres, is grass. Tuned by eye.
const GRASS_HEIGHTS: Range<f32> = 0.3..0.6;
/// Grass bends under its load, and retains only this fraction of the snowfall. Tuned by eye.
const GRASS_SNOWFALL_FRACTION: f32 = 0.16;
/// The maximum fraction of a site's snow that foliage intercepts. The rest is what the foliage sheds. Tuned by eye.
const MAX_INTERCEPTED_FRACTION: f32 = 0.92;

/// The snow on the foliage of a scene.
#[derive(Default)]
pub struct Canopy {
    pub clumps: Vec<Clump>,
    /// The clumps that another tile accounts for.
    pub halo_clumps: Vec<Clump>,
    /// The fraction of each site's snowfall that the clumps intercepted. Empty without foliage.
    pub intercepted_fractions: Vec<f32>,
}

impl Canopy {
    /// Foliage traces this many times fewer flakes than a site. Its loads are mostly limited by their capacity.
    pub const FLAKE_COUNT_DIVISOR: usize = 3;

    /// Builds the clumps on `levels`, and removes their shadow from `snowpack`.
    ///
    /// `context` must not contain the foliage. `compute_snowfall` returns the depth that falls on a point within it,
    /// above a triangle.
    pub fn intercept_snowfall(
        levels: Vec<FoliageLevel>,
        context: &SamplingContext<'_>,
        snow: &SnowParameters,
        compute_snowfall: impl Fn(Vec3, u32) -> f32 + Sync,
        graph: &SiteGraph,
        snowpack: &mut Snowpack,
    ) -> Self {
        let compute_exposed_snowfall = |load: &Load| match compute_ground_factor(context.bvh, snow, load) {
            0.0 => 0.0,
            factor => factor * compute_snowfall(load.top(), load.sample.triangle),
        };
        let build_level_clumps = |level: FoliageLevel| {
            let loads = loads::compute_loads(&level, snow, context.support_settings, compute_exposed_snowfall);
            clumps::build_clumps(&loads, level.spacing, context.get_partition_id)
        };
        let clumps: Vec<Clump> = levels.into_iter().flat_map(build_level_clumps).collect();

        let shadow = CanopyShadow::new(&clumps, snow.flutter, context.bvh);
        let intercepted_fractions = graph.map_sites(|index, site| {
            (shadow.sample_depth(site.position) / graph.localize(snow, index).depth).min(MAX_INTERCEPTED_FRACTION)
        });
        let unshaded_volume = graph.compute_budget_volume(&snowpack.depths);
        snowpack.depths = graph.map_sites(|site, _| snowpack.depths[site] * (1.0 - intercepted_fractions[site]));
        let is_in_halo = |clump: &Clump| context.spacing_field.is_in_halo(clump.positions[clump.contact_vertex].xz());
        let (halo_clumps, clumps) = clumps.into_iter().partition(is_in_halo);
        let canopy = Self { clumps, halo_clumps, intercepted_fractions };
        // The two volumes differ where foliage has no site below it.
        snowpack.budget.snowfall +=
            canopy.compute_volume() - (unshaded_volume - graph.compute_budget_volume(&snowpack.depths));
        canopy
    }

    /// Returns the volume of all clumps, in m³.
    pub fn compute_volume(&self) -> f64 {
        self.clumps.iter().fold(0.0, |volume, clump| volume + f64::from(clump.volume))
    }
}

/// Returns the fraction of the snowfall that `load` retains at its height above a wide support.
fn compute_ground_factor(support_bvh: &Bvh, snow: &SnowParameters, load: &Load) -> f32 {
    let burial_height = BURIAL_HEIGHT_IN_DEPTHS * snow.depth;
    let (view, max_height) = (support_bvh.view(), burial_height + GRASS_HEIGHTS.end);
    let measure_height = |offset: Vec2| {
        let hit = view.find_first_hit(load.top() + from_xz(offset * snow.depth, 0.0), Vec3::NEG_Y * max_height);
        max_height * hit.map_or(1.0, |hit| hit.t)
    };
    let clearance = GROUND_PROBE_OFFSETS.map(measure_height).into_iter().fold(0.0, f32::max) - burial_height;
    let rigidity = smoothstep(GRASS_HEIGHTS.start, GRASS_HEIGHTS.end, clearance).max(load.solidity);
    if clearance > 0.0 { lerp(GRASS_SNOWFALL_FRACTION, 1.0, rigidity) } else { 0.0 }
}
