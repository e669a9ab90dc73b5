//! Simulates and meshes single tiles, in this process or on a worker.

use std::path::PathBuf;
use std::sync::Arc;

use glam::Vec3Swizzles;
use serde_json::json;

use super::halo::Halo;
use super::plan::TilePlan;
use super::record::{RECORD_FORMAT, StoredMesh, StoredSite, TileRecord, TileSummary, encode_part};
use crate::io::{self, Document};
use crate::math::{Bounds, Rectangle};
use crate::mesh::IndexedMesh;
use crate::meshing::DustingMesh;
use crate::pipeline::error::Error;
use crate::pipeline::feasibility::check_tile_memory;
use crate::pipeline::output_meshes::LocalMeshes;
use crate::pipeline::prepared::Prepared;
use crate::pipeline::report::{MODEL_VERSION, Tiles};
use crate::pipeline::simulate::ResolvedRun;
use crate::pipeline::warnings::Warning;
use crate::runtime::{Observer, Stage, StageTimer, read_memory_limit};
use crate::settings::Settings;
use crate::simulation::RunCache;
use crate::simulation::cohesion::ShapedSnowpack;

/// The solid snow of adjacent tiles ends this far from their border, in finest spacings, and the seam fills the gap.
/// Across it, the remaining difference in height is a slope and not a step. Tuned by eye.
const HALF_GAP_IN_SPACINGS: f32 = 0.1;
/// The lower bound on that distance, as a fraction of the scene's largest coordinate.
const MIN_RELATIVE_HALF_GAP: f32 = 16.0 * f32::EPSILON;
/// The snow is meshed this fraction of the halo's full width beyond the core, plus this many of a site's longest edges.
const MESHED_HALO_FRACTION: f32 = 0.6;
const MESHED_EDGE_COUNT: f32 = 3.0;

pub(crate) struct TileSimulator<'a> {
    pub(super) prepared: Prepared<'a>,
    pub(super) resolved: ResolvedRun,
    /// The requested settings.
    pub settings: Settings,
    pub plan: TilePlan,
    pub(super) key: String,
    cache: RunCache,
    halo: Halo,
}

impl<'a> TileSimulator<'a> {
    /// Prepares `document` on a worker, for the tiles that another process has planned.
    pub fn open(document: &'a Document, settings: &Settings, plan: TilePlan) -> Result<Self, Error> {
        let prepared = Prepared::new(&document.scene, settings)?;
        let resolved = prepared.resolve_run(settings)?;
        Self::new(document, prepared, resolved, RunCache::without_sampling(), settings, plan)
    }

    pub(super) fn new(
        document: &Document,
        prepared: Prepared<'a>,
        mut resolved: ResolvedRun,
        cache: RunCache,
        settings: &Settings,
        plan: TilePlan,
    ) -> Result<Self, Error> {
        resolved.parameters.settings.sites_per_tile = Some(plan.layout.sites_per_tile);
        let (key, halo) =
            (compute_key(document, settings, &plan)?, Halo::new(&resolved.parameters, &prepared.analyzed.metrics));
        Ok(Self { prepared, resolved, settings: settings.clone(), plan, key, cache, halo })
    }

    /// Returns the encoded record of the tile at `index`.
    pub fn simulate_tile(&self, index: usize, observer: Observer<'_>) -> Result<Vec<u8>, Error> {
        let (core, mut resolved, mut timer) =
            (self.plan.layout.cores[index], self.resolved.clone(), StageTimer::start(observer, None));
        read_memory_limit().map(|limit| check_tile_memory(self.plan.layout.max_site_count, limit)).transpose()?;
        let parameters = &mut resolved.parameters;
        for sampling in [&mut parameters.simulation.sampling, &mut parameters.simulation.initial_sampling] {
            sampling.max_sites = (sampling.max_sites as f64 * self.plan.layout.cap_factor) as usize;
        }
        parameters.spacing_field = Arc::new(self.halo.restrict_field(&parameters.spacing_field, core));
        parameters.simulation.core = Some(core);
        let mut settled = self.prepared.simulate_resolved(&self.settings, resolved, Some(&self.cache), &mut timer)?;

        let shaped = &mut settled.field.shaped;
        let halo_sites = shaped.graph.sites.len() - settled.report.sites.count;
        settled.report.tiles = Some(Tiles { count: 1, resumed: 0, halo_sites });
        let sites = if self.plan.has_sites { collect_core_sites(shaped) } else { Vec::new() };
        let meshed_region = core.expand(MESHED_HALO_FRACTION * self.halo.full_width);
        adopt_halo_clumps(shaped, meshed_region);
        let depth_map = self.plan.depth_map.as_ref().map(|map| map.integrate_core(&settled.field, core));

        let (mut meshes, is_thawed) = (LocalMeshes::default(), settled.is_thawed());
        if self.plan.has_meshes {
            remove_distant_snow(&mut settled.field.shaped, meshed_region);
            meshes = timer.time_stage(Stage::Mesh, || self.clip_meshes(settled.mesh_locally(), core));
            settled.report.triangles = settled.count_triangles(&meshes);
            settled.report.seconds.mesh = timer.get_seconds(Stage::Mesh);
        }
        let warnings: Vec<_> = settled.report.warnings.iter().map(Warning::to_message).collect();
        // A path that is not UTF-8 cannot be serialised, and the run's own settings replace these.
        settled.report.settings = Settings::default();
        let report = json!([settled.report, warnings]).to_string();
        drop(settled);

        let LocalMeshes { solid, dusting, wet_fringe } = meshes;
        let all_meshes = solid.iter().chain(dusting.iter().map(|dusting| &dusting.mesh)).chain(&wet_fringe);
        let bounds = Bounds::from_points(all_meshes.flat_map(|mesh| mesh.positions.iter().copied()));
        let summary = TileSummary {
            report,
            is_thawed,
            corners: [bounds.min, bounds.max].into_iter().filter(|corner| corner.is_finite()).map(Into::into).collect(),
            cut_edges: solid
                .iter()
                .map(|mesh| (mesh.partition_id, mesh.collect_cut_edges(self.shrink_core(core))))
                .collect(),
            mask_areas: dusting.iter().filter_map(|dusting| Some((dusting.mask?, dusting.areas.into()))).collect(),
        };
        let store_meshes =
            |meshes: Vec<IndexedMesh>| meshes.into_iter().map(|mesh| StoredMesh::new(mesh, Vec::new(), None)).collect();
        let dusting = dusting.into_iter().map(|DustingMesh { mesh, uvs, mask, .. }| StoredMesh::new(mesh, uvs, mask));
        let meshes: [Vec<StoredMesh>; 3] = [store_meshes(solid), dusting.collect(), store_meshes(wet_fringe)];
        let (meshes, sites, depth_map) = (&encode_part(&meshes), &encode_part(&sites), &encode_part(&depth_map));
        Ok(TileRecord { key: &self.key, index, summary, meshes, sites, depth_map }.encode())
    }

    /// Returns the rectangle to which the solid snow of `core` is clipped.
    pub(super) fn shrink_core(&self, core: Rectangle) -> Rectangle {
        core.expand(-self.compute_half_gap())
    }

    fn compute_half_gap(&self) -> f32 {
        let (bounds, spacing) =
            (self.prepared.bvh.bounds(), self.resolved.parameters.simulation.sampling.lattice_spacing);
        let max_coordinate = bounds.min.abs().max(bounds.max.abs()).xz().max_element();
        (HALF_GAP_IN_SPACINGS * spacing).max(MIN_RELATIVE_HALF_GAP * max_coordinate)
    }

    /// Open surfaces need no seam, so they are clipped to the core itself.
    fn clip_meshes(&self, mut meshes: LocalMeshes, core: Rectangle) -> LocalMeshes {
        let clip_mesh = |mesh: &mut IndexedMesh, uvs: &mut Vec<_>, rectangle, clearance| {
            mesh.clip_to_rectangle(uvs, rectangle, clearance);
            !mesh.triangles.is_empty()
        };
        meshes
            .solid
            .retain_mut(|mesh| clip_mesh(mesh, &mut Vec::new(), self.shrink_core(core), 0.5 * self.compute_half_gap()));
        meshes.dusting.retain_mut(|dusting| clip_mesh(&mut dusting.mesh, &mut dusting.uvs, core, 0.0));
        meshes.wet_fringe.retain_mut(|mesh| clip_mesh(mesh, &mut Vec::new(), core, 0.0));
        meshes
    }
}

/// Hashes all that a record depends on.
fn compute_key(document: &Document, settings: &Settings, plan: &TilePlan) -> Result<String, Error> {
    let paths = document.list_readable_inputs().into_iter().chain(settings.iter_input_files().cloned());
    let file_hashes: Vec<String> =
        paths.filter(|path| path.is_file()).map(|path| io::hash_files(&[path])).collect::<Result<_, _>>()?;
    // The geometry in memory covers a scene without files, and a file that was saved again after it was read.
    let scene = &document.scene;
    let geometry_hashes =
        [bytemuck::cast_slice(&scene.positions), bytemuck::cast_slice(&scene.triangles)].map(io::hash_bytes::<&[u8]>);
    let mut settings = Settings { threads: None, ..settings.clone() };
    settings.iter_paths_mut().for_each(PathBuf::clear);
    let model = (RECORD_FORMAT, env!("CARGO_PKG_VERSION"), MODEL_VERSION);
    Ok(io::hash_bytes(json!([model, file_hashes, geometry_hashes, settings, plan]).to_string()))
}

fn collect_core_sites(shaped: &ShapedSnowpack) -> Vec<StoredSite> {
    let sites = shaped.graph.sites.iter().zip(&shaped.snowpack.depths).filter(|(site, _)| !site.is_in_halo);
    sites.map(|(site, &depth)| (site.position.into(), site.area, site.exposure.fraction, depth)).collect()
}

/// Adds the clumps of the halo that reach into `region` to those of the core.
fn adopt_halo_clumps(ShapedSnowpack { canopy, .. }: &mut ShapedSnowpack, region: Rectangle) {
    let halo_clumps = std::mem::take(&mut canopy.halo_clumps).into_iter();
    canopy
        .clumps
        .extend(halo_clumps.filter(|clump| clump.positions.iter().any(|point| region.contains_point(point.xz()))));
}

/// Removes the snow that is too far from `region` to affect the meshes in it, which saves meshing it.
fn remove_distant_snow(ShapedSnowpack { graph, snowpack, is_solid, .. }: &mut ShapedSnowpack, region: Rectangle) {
    for (index, site) in graph.sites.iter().enumerate().filter(|(_, site)| site.is_in_halo) {
        let max_edge_length = graph.get_edges(index).iter().map(|edge| edge.offset.length()).fold(0.0, f32::max);
        if !region.expand(MESHED_EDGE_COUNT * max_edge_length).contains_point(site.xz()) {
            (is_solid[index], snowpack.depths[index]) = (false, 0.0);
        }
    }
}
