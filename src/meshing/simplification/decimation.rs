//! Runs the edge collapser on chunks of a layer, with the seam vertices between chunks locked.

use rayon::prelude::*;

use super::edge_collapser::{EdgeCollapser, Face, LayerSide};
use super::error_metric::ErrorMetric;
use super::seams::find_seam_vertices;
use super::support_guard::SupportGuard;
use crate::mesh::compact_indices;
use crate::meshing::layer_mesh::{LayerMesh, LayerVertex};

/// The triangle count of a chunk in each pass. The sizes are coprime, so the second pass simplifies the first's seams.
const CHUNK_SIZES: [usize; 2] = [12_000, 7_001];
/// The tolerance of the underside, as a multiple of the top's. It is hidden, so it can be coarser.
const UNDERSIDE_TOLERANCE_FACTOR: f32 = 2.0;

/// Removes the vertices whose removal changes `layer` by less than `coarseness` times their tolerance.
pub fn simplify_layer(layer: LayerMesh, coarseness: f32, guard: &SupportGuard) -> LayerMesh {
    layer.extract_submesh(simplify_triangles(&layer, coarseness, LayerSide::Top, guard))
}

/// Returns the simplified triangles of `layer`, as indices into its unchanged vertex list.
pub fn simplify_triangles(layer: &LayerMesh, coarseness: f32, side: LayerSide, guard: &SupportGuard) -> Vec<[u32; 3]> {
    let has_side = |&&[vertex, ..]: &&[u32; 3]| side == LayerSide::Top || !layer.vertices[vertex as usize].is_clump();
    let mut faces = Vec::with_capacity(layer.triangles.len());
    faces.extend(layer.triangles.iter().filter(has_side).map(|&vertices| Face { vertices, error: 0.0 }));
    let mut is_pending = vec![true; layer.vertices.len()];
    for chunk_size in CHUNK_SIZES {
        let chunks = faces.chunks(chunk_size).map(|chunk| chunk.iter().map(|face| face.vertices));
        let is_seam = find_seam_vertices(layer.vertices.len(), chunks);
        let pass = DecimationPass { layer, coarseness, side, guard, is_seam: &is_seam, is_pending: &is_pending };
        let is_single_chunk = faces.len() <= chunk_size;
        faces = faces
            .par_chunks(chunk_size)
            .with_max_len(1)
            .map(|chunk| pass.simplify_chunk(chunk))
            .collect::<Vec<_>>()
            .concat();
        if is_single_chunk {
            break;
        }
        is_pending = is_seam;
    }
    faces.into_iter().map(|face| face.vertices).collect()
}

/// The inputs that all chunks of one pass share.
struct DecimationPass<'a> {
    layer: &'a LayerMesh,
    coarseness: f32,
    side: LayerSide,
    guard: &'a SupportGuard,
    is_seam: &'a [bool],
    /// Whether no earlier pass has tried to remove each vertex.
    is_pending: &'a [bool],
}

impl DecimationPass<'_> {
    /// Returns the vertex at `index`, with the side that is simplified as its top.
    fn get_vertex(&self, index: usize) -> LayerVertex {
        let vertex = &self.layer.vertices[index];
        if self.side == LayerSide::Top {
            return *vertex;
        }
        LayerVertex {
            top: vertex.bottom,
            // An offset of one ULP makes `is_welded` false, which allows interior edges between boundary vertices.
            bottom: vertex.bottom.with_y(vertex.bottom.y.next_down()),
            normal: self.layer.compute_up(vertex.bottom),
            value: 0.0,
            tolerance: if vertex.is_draped() {
                vertex.bottom_tolerance
            } else {
                UNDERSIDE_TOLERANCE_FACTOR * vertex.tolerance.max(vertex.bottom_tolerance)
            },
            ..*vertex
        }
    }

    fn simplify_chunk(&self, faces: &[Face]) -> Vec<Face> {
        crate::runtime::check_interrupt();
        crate::runtime::record_work(faces.len(), "triangles visited");
        let mut local_triangles: Vec<[u32; 3]> = faces.iter().map(|face| face.vertices).collect();
        let layer_indices = compact_indices(&mut local_triangles);
        let ratios = self.layer.ratios.as_deref().filter(|_| self.side == LayerSide::Top);
        let mut collapser = EdgeCollapser::new(
            layer_indices.iter().map(|&vertex| self.get_vertex(vertex as usize)).collect(),
            faces.iter().zip(local_triangles).map(|(&face, vertices)| Face { vertices, ..face }).collect(),
            ErrorMetric { coarseness: self.coarseness, ratios },
            self.side,
            self.guard,
        );
        for (local_index, vertex) in layer_indices.iter().map(|&vertex| vertex as usize).enumerate() {
            let is_locked = match self.side {
                LayerSide::Top => self.layer.vertices[vertex].is_locked,
                // The underside must keep the boundary that it shares with the top.
                LayerSide::Underside => self.layer.vertices[vertex].is_boundary,
            };
            if self.is_seam[vertex] {
                collapser.lock_seam_vertex(local_index);
            } else if is_locked {
                collapser.lock_vertex(local_index);
            } else if !self.is_pending[vertex] {
                collapser.defer_vertex(local_index);
            }
        }
        let to_layer_face =
            |face: Face| Face { vertices: face.vertices.map(|vertex| layer_indices[vertex as usize]), ..face };
        collapser.collapse_edges().map(to_layer_face).collect()
    }
}
