//! Applies the settings `tile_size` and `lods` to the meshes of a run, and names the results.

use glam::DVec3;

use super::partition::MeshPartition;
use crate::analysis::SceneMetrics;
use crate::mesh::IndexedMesh;
use crate::meshing::{DustingMesh, TileGrid, build_lods};
use crate::scene::AddedMesh;
use crate::settings::Settings;

pub(super) struct Tiling<'a> {
    grid: Option<TileGrid>,
    /// The number of levels besides the finest.
    coarse_level_count: usize,
    partition: &'a MeshPartition<'a>,
}

impl<'a> Tiling<'a> {
    pub fn new(settings: &Settings, metrics: &SceneMetrics, partition: &'a MeshPartition<'a>) -> Self {
        let (origin, is_cubic) = (DVec3::from_array(metrics.transform.origin.into()), metrics.atlas.is_some());
        let grid = settings.tile_size.map(|size| TileGrid { tile_size: size.metres(), origin, is_cubic });
        Self { grid, coarse_level_count: settings.lods.map_or(0, |count| count - 1), partition }
    }

    /// Returns the tiles of `meshes` with their levels. `convert` returns one output mesh for each of its arguments.
    pub fn convert_solid(
        &self,
        meshes: Vec<IndexedMesh>,
        depth: f32,
        convert: impl Fn(Vec<IndexedMesh>) -> Vec<AddedMesh>,
    ) -> Vec<AddedMesh> {
        let split_mesh = |mesh: IndexedMesh| match self.find_grid(&mesh) {
            Some(grid) => grid.split_mesh(&mesh).into_iter().map(|(tile, _)| tile).collect(),
            None => vec![mesh],
        };
        let tiles: Vec<IndexedMesh> = meshes.into_iter().flat_map(split_mesh).collect();
        let suffixes: Vec<String> = tiles.iter().map(|tile| self.format_suffix(tile)).collect();
        let lods = build_lods(&tiles, self.coarse_level_count, depth);
        let mut outputs = append_suffixes(convert(tiles), suffixes);
        for (output, levels) in outputs.iter_mut().zip(lods) {
            let name_level =
                |(level, index): (AddedMesh, usize)| AddedMesh { name: format!("{}_LOD{index}", output.name), ..level };
            output.lods = convert(levels).into_iter().zip(1..).map(name_level).collect();
        }
        outputs
    }

    /// As [`convert_solid`](Self::convert_solid). A dusting has no levels, because it must follow its support.
    pub fn convert_dusting(
        &self,
        meshes: Vec<DustingMesh>,
        convert: impl Fn(Vec<DustingMesh>) -> Vec<AddedMesh>,
    ) -> Vec<AddedMesh> {
        let split_mesh = |dusting: DustingMesh| {
            let Some(grid) = self.find_grid(&dusting.mesh) else { return vec![dusting] };
            let create_tile = |(mesh, vertices): (IndexedMesh, Vec<u32>)| {
                let uvs = vertices.iter().filter_map(|&vertex| dusting.uvs.get(vertex as usize).copied()).collect();
                DustingMesh { mesh, uvs, ..dusting }
            };
            grid.split_mesh(&dusting.mesh).into_iter().map(create_tile).collect()
        };
        let tiles: Vec<DustingMesh> = meshes.into_iter().flat_map(split_mesh).collect();
        let suffixes = tiles.iter().map(|tile| self.format_suffix(&tile.mesh)).collect();
        append_suffixes(convert(tiles), suffixes)
    }

    /// Shared snow is not cut, because its copies lie in other tiles.
    fn find_grid(&self, mesh: &IndexedMesh) -> Option<&TileGrid> {
        self.grid.as_ref().filter(|_| self.partition.count_copies(mesh.partition_id) == 1)
    }

    fn format_suffix(&self, tile: &IndexedMesh) -> String {
        self.find_grid(tile).zip(tile.triangles.first()).map_or(String::new(), |(grid, &triangle)| {
            let [x, y, z] = grid.find_tile(tile, triangle);
            if grid.is_cubic { format!("_{x}_{y}_{z}") } else { format!("_{x}_{z}") }
        })
    }
}

fn append_suffixes(mut meshes: Vec<AddedMesh>, suffixes: Vec<String>) -> Vec<AddedMesh> {
    meshes.iter_mut().zip(suffixes).for_each(|(mesh, suffix)| mesh.name += &suffix);
    meshes
}
