//! Stitches the stored meshes of the tiles, and converts them to the file's coordinates one tile at a time.

use std::collections::BTreeMap;

use glam::Vec2;

use super::record::{StoredMesh, TileSummary, decode_part};
use super::simulator::TileSimulator;
use crate::mesh::{CutEdge, Seam, stitch_pieces};
use crate::pipeline::output_meshes::{LocalMeshes, MeshConverter, serialize_portable_settings};
use crate::pipeline::partition::MeshPartition;
use crate::scene::AddedMesh;
use crate::simulation::surface_samples::MaskKey;

/// What the meshes of each tile need to know of the other tiles.
pub(super) struct Assembly {
    /// By the index of the tile and the partition id.
    seams: BTreeMap<(usize, u32), Seam>,
    /// The sums over all tiles, so that a mask has one scale.
    mask_areas: BTreeMap<MaskKey, Vec2>,
    /// The tile whose first mesh stores the settings.
    first_meshed_tile: Option<usize>,
    is_thawed: bool,
    /// Points in the file's coordinates whose bounding box contains all meshes.
    pub corners: Vec<[f64; 3]>,
}

impl Assembly {
    pub fn new(simulator: &TileSimulator<'_>, summaries: &[&TileSummary]) -> Self {
        let (mut pieces, mut mask_areas) = (BTreeMap::<u32, Vec<(usize, &[CutEdge])>>::new(), BTreeMap::new());
        for (tile, summary) in summaries.iter().enumerate() {
            summary.cut_edges.iter().for_each(|(id, edges)| pieces.entry(*id).or_default().push((tile, edges)));
            summary
                .mask_areas
                .iter()
                .for_each(|&(key, areas)| *mask_areas.entry(key).or_default() += Vec2::from(areas));
        }
        let stitch_partition = |(partition_id, pieces): (u32, Vec<(usize, &[CutEdge])>)| {
            let (tiles, edges): (Vec<_>, Vec<_>) = pieces.into_iter().unzip();
            let seams = stitch_pieces(&edges, simulator.resolved.parameters.simulation.snow.depth);
            tiles.into_iter().map(move |tile| (tile, partition_id)).zip(seams)
        };
        let analyzed = &simulator.prepared.analyzed;
        let corners = summaries.iter().flat_map(|summary| &summary.corners);
        let corners = corners.map(|&corner| analyzed.metrics.transform.to_file(corner.into()));
        Self {
            seams: pieces.into_iter().flat_map(stitch_partition).collect(),
            mask_areas,
            first_meshed_tile: summaries.iter().position(|summary| !summary.corners.is_empty()),
            is_thawed: summaries.iter().any(|summary| summary.is_thawed),
            corners: corners.chain(analyzed.ground.iter().flat_map(|ground| ground.positions.clone())).collect(),
        }
    }

    /// Returns the number of drawn triangles in the seams.
    pub fn count_seam_triangles(&self, partition: &MeshPartition<'_>) -> usize {
        self.seams.iter().map(|(&(_, id), seam)| seam.count_triangles() * partition.count_copies(id)).sum()
    }

    /// Returns the solid snow, the dusting and the wet fringe of the `tile` whose record has `encoded_meshes`.
    pub fn convert_tile(
        &self,
        simulator: &TileSimulator<'_>,
        tile: usize,
        encoded_meshes: &[u8],
    ) -> [Vec<AddedMesh>; 3] {
        let [solid, dusting, wet_fringe]: [Vec<StoredMesh>; 3] = decode_part(encoded_meshes);
        let stitch_mesh = |stored: StoredMesh| {
            let mut mesh = stored.into_mesh();
            self.seams[&(tile, mesh.partition_id)]
                .apply(&mut mesh, simulator.shrink_core(simulator.plan.layout.cores[tile]));
            mesh
        };
        let meshes = LocalMeshes {
            solid: solid.into_iter().map(stitch_mesh).collect(),
            dusting: dusting.into_iter().map(|stored| stored.into_dusting(|key| self.mask_areas[&key])).collect(),
            wet_fringe: wet_fringe.into_iter().map(StoredMesh::into_mesh).collect(),
        };
        let (analyzed, parameters) = (&*simulator.prepared.analyzed, &simulator.resolved.parameters);
        let partition = &MeshPartition::from_parameters(analyzed, parameters);
        let mut meshes =
            MeshConverter { partition, parameters, analyzed, is_thawed: self.is_thawed }.convert(meshes, None);
        for (index, mesh) in meshes.iter_mut().flatten().enumerate() {
            mesh.name += &format!("_tile{tile}");
            let has_note = index == 0 && self.first_meshed_tile == Some(tile);
            mesh.note = has_note.then(|| serialize_portable_settings(&parameters.settings)).flatten();
        }
        meshes
    }
}
