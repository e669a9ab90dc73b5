//! Meshes thin snow as a copy of the exposed faces of its support, with a coverage at each vertex.
//!
//! The faces are welded, refined until their surface samples resolve the coverage, split into patches and simplified.
//! The material turns the coverage into speckles, so no detail finer than the samples needs triangles. The dusting
//! extends under the boundary of the solid snow, so that no gap shows between them.

mod batch;
mod output;
mod patch;
mod planet;
mod refinement;
mod sample_mesh;
mod selection;

use rayon::prelude::*;

use crate::analysis::CubeAtlas;
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::surface_samples::{FaceRun, SiteLookup, SurfaceSampler};
use batch::{Batch, find_min_efficiency};
pub use output::DustingMesh;
use patch::{MIN_PATCH_VISIBILITY, Patch};

/// The faces of a run are welded in batches of this many triangles, which bounds the memory.
const TRIANGLES_PER_BATCH: u32 = 1 << 18;
/// The faces that are sampled would simplify to this multiple of the default triangle count. Many turn out to be sheltered.
const SAMPLED_TRIANGLE_RATIO: f32 = 2.0;
/// The default triangle count is this constant, plus these multiples of the number of sites and of the number of
/// sites with thin snow. Tuned so that the dusting is a small part of a deep snowfall's triangles.
const BASE_TRIANGLE_COUNT: f32 = 6000.0;
const TRIANGLES_PER_SITE: f32 = 0.1;
const TRIANGLES_PER_DUSTED_SITE: f32 = 0.5;
/// The sites that a snow line leaves thin are coarse, so each counts this many times.
const SNOW_LINE_SITE_WEIGHT: usize = 4;
/// It also grows with the triangles of cut-outs, which few sites represent. Tuned by eye.
const TRIANGLES_PER_CARD_TRIANGLE: f32 = 0.36;

/// Lengths are in metres.
#[derive(Clone, Copy)]
pub struct DustingParameters {
    /// The minimum distance from the support.
    pub surface_offset: f32,
    pub min_solid_thickness: f32,
    pub lattice_spacing: f32,
    /// The charts onto which the scene is projected, if up is radial.
    pub atlas: Option<CubeAtlas>,
    /// Whether masks will be drawn. Without them, a cut-out cannot have a dusting.
    pub has_textures: bool,
}

/// The unsimplified thin snow of a scene.
pub struct Dusting {
    patches: Vec<Patch>,
    parameters: DustingParameters,
    /// The number of drawn triangles that suffices for the detail of the sites.
    default_triangle_count: usize,
}

impl Dusting {
    /// Samples the faces of `runs`. `count_copies` returns how many times a partition is drawn.
    pub fn new(
        sampler: &SurfaceSampler<'_>,
        shaped: &ShapedSnowpack,
        runs: &[FaceRun],
        parameters: DustingParameters,
        count_copies: impl Fn(u32) -> usize + Sync,
    ) -> Self {
        let mut dusting = Self { patches: Vec::new(), parameters, default_triangle_count: 0 };
        let Some(sites) = SiteLookup::new(shaped) else { return dusting };
        let runs: Vec<FaceRun> = runs.iter().flat_map(|run| run.split(TRIANGLES_PER_BATCH)).collect();
        let batches: Vec<Batch> =
            runs.par_iter().map(|run| Batch::new(sampler, &sites, run, parameters.has_textures)).collect();
        let card_triangle_count: usize = batches.iter().map(Batch::count_card_triangles).sum();
        let stored_count =
            compute_stored_triangle_count(sampler, shaped) + TRIANGLES_PER_CARD_TRIANGLE * card_triangle_count as f32;
        let min_efficiency = find_min_efficiency(&batches, SAMPLED_TRIANGLE_RATIO * stored_count);
        let build_patches = |(batch, run): (Batch, &FaceRun)| {
            let mut mesh = batch.into_mesh(min_efficiency);
            mesh.refine(sampler, &sites);
            if let Some(atlas) = &parameters.atlas {
                planet::unproject_mesh(&mut mesh, atlas, parameters.lattice_spacing);
            }
            let (partition_id, copy_count) = (run.partition_id, count_copies(run.partition_id));
            let components = mesh.split_components().into_iter();
            components.map(move |triangles| Patch::new(mesh.extract_submesh(triangles), partition_id, copy_count))
        };
        let patches = batches.into_par_iter().zip(&runs).flat_map_iter(build_patches);
        dusting.patches = patches.filter(|patch| patch.visibility > MIN_PATCH_VISIBILITY).collect();
        // The sites sample a shared mesh once, so the drawn count grows with the mean number of copies.
        let triangle_count: usize = dusting.patches.iter().map(|patch| patch.mesh.triangles.len()).sum();
        let drawn_count: usize = dusting.patches.iter().map(Patch::count_drawn_triangles).sum();
        dusting.default_triangle_count = (stored_count * drawn_count as f32 / triangle_count.max(1) as f32) as usize;
        dusting
    }

    /// Builds a mesh for each partition and mask, with at most `max_triangle_count` drawn triangles in total.
    pub fn build_meshes(&self, max_triangle_count: usize) -> Vec<DustingMesh> {
        let max_count = max_triangle_count.min(self.default_triangle_count);
        let patches = selection::select_patches(&self.patches, self.parameters.min_solid_thickness, max_count);
        output::merge_patches(&patches, &self.parameters)
    }
}

fn compute_stored_triangle_count(sampler: &SurfaceSampler<'_>, shaped: &ShapedSnowpack) -> f32 {
    let dusted_sites = shaped.graph.filter_sites(|site| shaped.snowpack.depths[site] > 0.0 && !shaped.is_solid[site]);
    let get_weight = |site: usize| {
        if sampler.is_below_snow_line(shaped.graph.sites[site].position) { SNOW_LINE_SITE_WEIGHT } else { 1 }
    };
    let dusted_count: usize = dusted_sites.into_par_iter().map(get_weight).sum();
    let site_count = shaped.graph.sites.len();
    BASE_TRIANGLE_COUNT + TRIANGLES_PER_SITE * site_count as f32 + TRIANGLES_PER_DUSTED_SITE * dusted_count as f32
}
