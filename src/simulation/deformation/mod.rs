//! Deforms the shaped snow: shovels clear it and throw it into banks, and then stamps and tracks press it.
//!
//! The volume that they remove and do not deposit is compaction, and the budget records it. Lengths are in metres, and
//! the constants are tuned by eye.

mod banks;
mod shovel;
mod site_patch;
mod stamping;

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::Vec3;

use super::cohesion::ShapedSnowpack;
use super::indentation::{BoxIndex, Imprints, Indenters, Plasticity};
use super::parameters::SnowParameters;
use super::sampling::{SpacingRegion, round_to_lattice_level};
use crate::bvh::Bvh;
use crate::math::Bounds;
use site_patch::SitePatch;

/// The spacing of the sites at the side of a cleared area, in fracture lengths.
const SHOVEL_SPACING: f32 = 0.2;
/// The spacing on banks and under stamps, relative to that. It is one bisection coarser.
const COARSE_SPACING_RATIO: f32 = std::f32::consts::SQRT_2;
/// The width of the band beside a cleared area that is refined for its bank, in snow depths.
const REFINED_BANK_WIDTH: f32 = 4.5;
/// The sites within this many snow depths of a cleared area know their distance from it.
const SHOVEL_REACH: f32 = 6.0;

#[derive(Clone)]
pub struct Deformers {
    pub shovels: Arc<Indenters>,
    pub stamps: Arc<Indenters>,
    pub plasticity: Plasticity,
    /// The spacing of the vertices in an imprint. `None` adapts it to their area.
    pub vertex_spacing: Option<f32>,
    /// A polyline or a shovel mesh still refers to an elevated support from this far below it.
    pub layer_tolerance: f32,
}

impl Deformers {
    /// Returns the regions in which the sites must have a spacing, whatever the scene is there.
    pub fn list_required_regions(&self, lattice_spacing: f32) -> Vec<SpacingRegion> {
        let depth = self.plasticity.depth;
        let fine_spacing = round_to_lattice_level(SHOVEL_SPACING * self.plasticity.fracture_length, lattice_spacing);
        let coarse_spacing = COARSE_SPACING_RATIO * fine_spacing;
        let create_region = |bounds: Bounds, margin: f32, spacing: f32| {
            SpacingRegion::new(bounds.expand(Vec3::splat(margin)), spacing, spacing)
        };
        let stamp_regions = self.stamps.tiles.iter().map(|tile| create_region(tile.bounds, 0.0, coarse_spacing));
        let shovel_regions = self.shovels.tiles.iter().flat_map(|tile| {
            [
                create_region(tile.bounds, self.plasticity.compute_wall_width(depth), fine_spacing),
                create_region(tile.bounds, REFINED_BANK_WIDTH * depth, coarse_spacing),
            ]
        });
        stamp_regions.chain(shovel_regions).collect()
    }

    /// Deforms `shaped`, whose supports are in `scene`. Returns the pattern indices of the proxies that touch snow.
    pub fn deform_snowpack(&self, shaped: &mut ShapedSnowpack, snow: &SnowParameters, scene: &Bvh) -> BTreeSet<usize> {
        let mut pattern_indices = BTreeSet::new();
        if snow.is_liquid() {
            return pattern_indices;
        }
        let site_count = shaped.graph.sites.len();
        let mut imprints = Imprints {
            stamps: Arc::clone(&self.stamps),
            plasticity: self.plasticity,
            layers: vec![None; site_count],
            vertex_spacings: vec![f32::INFINITY; site_count],
            rubble_weights: vec![0.0; site_count],
        };
        if !self.shovels.tiles.is_empty() {
            let reach = (SHOVEL_REACH * snow.depth).max(self.plasticity.compute_reach(f32::INFINITY));
            let mut sites = self.extract_patch(shaped, scene, &self.shovels, |_| reach);
            sites.merge_close_layers(&shaped.graph, self.layer_tolerance);
            shovel::clear_snow(shaped, snow, &sites, &self.shovels, &mut imprints, &mut pattern_indices);
        }
        if !self.stamps.tiles.is_empty() {
            let compute_reach = |max_penetration| self.plasticity.compute_reach(max_penetration);
            let sites = self.extract_patch(shaped, scene, &self.stamps, compute_reach);
            stamping::press_sites(shaped, &sites, self.vertex_spacing, &mut imprints, &mut pattern_indices);
        }
        shaped.imprints = Some(imprints);
        pattern_indices
    }

    /// Returns the sites within reach of `indenters`. `compute_reach` takes the largest penetration of a tile.
    fn extract_patch(
        &self,
        shaped: &ShapedSnowpack,
        scene: &Bvh,
        indenters: &Indenters,
        compute_reach: impl Fn(f32) -> f32,
    ) -> SitePatch {
        let boxes =
            indenters.tiles.iter().map(|tile| tile.bounds.expand(Vec3::splat(compute_reach(tile.max_penetration))));
        SitePatch::new(shaped, scene, &BoxIndex::new(boxes), self.layer_tolerance)
    }
}
