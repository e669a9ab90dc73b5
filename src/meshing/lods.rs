//! Cuts finished meshes into tiles, and simplifies them into levels of detail. The constants are tuned by eye.
//!
//! The vertices that two meshes share are locked, so that no crack opens between neighbours at different levels.

use std::collections::BTreeMap;

use glam::{DVec3, IVec3};
use meshopt::SimplifyOptions;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::math::lerp;
use crate::mesh::IndexedMesh;

/// Each level aims at this fraction of the triangles of the preceding one.
const TRIANGLE_RATIO: f32 = 0.25;
/// The maximum error of the first coarser level in snow depths, and the factor on it for each further level.
const FIRST_ERROR_IN_DEPTHS: f32 = 0.25;
const ERROR_GROWTH: f32 = 1.5;
/// A locked vertex needs about this many triangles at any level, so the ratio applies only to the others.
const TRIANGLES_PER_LOCKED_VERTEX: f32 = 2.0;
/// The weight of the normals against the positions. It keeps those of a rim from spreading over a flat top.
const NORMAL_WEIGHT: f32 = 0.05;

/// A grid that is aligned with the scene's origin.
pub struct TileGrid {
    /// In metres.
    pub tile_size: f64,
    /// The origin of the local coordinates, in metres.
    pub origin: DVec3,
    /// Whether the tiles are cubes, as a planet needs, and not vertical columns.
    pub is_cubic: bool,
}

impl TileGrid {
    /// Returns the indices of the tile that contains the centroid of `triangle`.
    pub fn find_tile(&self, mesh: &IndexedMesh, triangle: [u32; 3]) -> [i32; 3] {
        let centroid = triangle.iter().map(|&vertex| mesh.positions[vertex as usize].as_dvec3()).sum::<DVec3>() / 3.0;
        let tile = ((centroid + self.origin) / self.tile_size).floor().as_ivec3();
        (tile * IVec3::new(1, self.is_cubic.into(), 1)).into()
    }

    /// Returns the part of `mesh` in each tile, with the index in `mesh` of each of its vertices.
    pub fn split_mesh(&self, mesh: &IndexedMesh) -> Vec<(IndexedMesh, Vec<u32>)> {
        let mut tiles: BTreeMap<[i32; 3], Vec<[u32; 3]>> = BTreeMap::new();
        for &triangle in &mesh.triangles {
            tiles.entry(self.find_tile(mesh, triangle)).or_default().push(triangle);
        }
        tiles.into_values().map(|triangles| mesh.extract_submesh(triangles)).collect()
    }
}

/// Returns `level_count` coarser versions of each of `meshes`, whose snow is typically `depth` metres deep.
pub fn build_lods(meshes: &[IndexedMesh], level_count: usize, depth: f32) -> Vec<Vec<IndexedMesh>> {
    if level_count == 0 {
        return vec![Vec::new(); meshes.len()];
    }
    // The index of the only mesh with a vertex at each position, or `None` if there are several.
    let mut owners = FxHashMap::default();
    for (index, mesh) in meshes.iter().enumerate() {
        for position in &mesh.positions {
            owners.entry(position.to_array().map(f32::to_bits)).or_insert(Some(index)).take_if(|owner| *owner != index);
        }
    }
    let build_levels = |mesh: &IndexedMesh| {
        let mut levels: Vec<IndexedMesh> = Vec::new();
        for level in 0..level_count as i32 {
            let finer = levels.last().unwrap_or(mesh);
            let is_locked: Vec<bool> = finer
                .positions
                .iter()
                .map(|position| owners[&position.to_array().map(f32::to_bits)].is_none())
                .collect();
            levels.push(simplify_mesh(finer, &is_locked, FIRST_ERROR_IN_DEPTHS * ERROR_GROWTH.powi(level) * depth));
        }
        levels
    };
    meshes.par_iter().map(build_levels).collect()
}

/// Collapses edges, and removes shells, within `max_error` metres. It returns a copy if nothing would be left.
fn simplify_mesh(mesh: &IndexedMesh, is_locked: &[bool], max_error: f32) -> IndexedMesh {
    let positions: Vec<[f32; 3]> = mesh.positions.iter().map(|&position| position.into()).collect();
    let normals: Vec<f32> = mesh.normals.iter().flat_map(|normal| normal.to_array()).collect();
    let weights = [NORMAL_WEIGHT; 3];
    let (count, locked_count) = (mesh.triangles.len() as f32, is_locked.iter().filter(|&&is_locked| is_locked).count());
    let target_count = lerp((TRIANGLES_PER_LOCKED_VERTEX * locked_count as f32).min(count), count, TRIANGLE_RATIO);
    // Pruning ignores the locks.
    let pruning = if locked_count > 0 { SimplifyOptions::None } else { SimplifyOptions::Prune };
    let indices = meshopt::simplify_with_attributes_and_locks_decoder(
        mesh.triangles.as_flattened(),
        &positions,
        &normals,
        &weights,
        size_of_val(&weights),
        is_locked,
        3 * target_count as usize,
        max_error,
        SimplifyOptions::ErrorAbsolute | pruning,
        None,
    );
    if indices.is_empty() { mesh.clone() } else { mesh.extract_submesh(indices.as_chunks::<3>().0.to_vec()).0 }
}
