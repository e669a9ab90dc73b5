//! Selects the most visible shells that fit a triangle budget.
//!
//! The constants are tuned by eye.

use rayon::prelude::*;

use super::TriangleBudget;
use crate::math::Bounds;
use crate::mesh::IndexedMesh;

/// A piece with more than this fraction of the total visibility is decimated, and not omitted, if it does not fit.
const MAJOR_PIECE_FRACTION: f32 = 0.2;
/// A decimated piece gets at least this fraction of the remaining budget.
const MIN_DECIMATED_FRACTION: f32 = 0.6;

/// A connected component of a mesh.
struct Piece {
    mesh_index: usize,
    triangles: Vec<[u32; 3]>,
    copy_count: usize,
    /// The area of one copy or, with a camera, its approximate solid angle.
    visibility: f32,
    is_focused: bool,
}

impl Piece {
    fn compute_total_visibility(&self) -> f32 {
        self.visibility * self.copy_count as f32
    }

    fn compute_total_width(&self) -> f32 {
        self.visibility.sqrt() * self.copy_count as f32
    }
}

pub(super) struct PieceSelection {
    pieces: Vec<Piece>,
    /// The fraction of the total visibility that was left out.
    pub omitted_fraction: f32,
    /// The same for the square roots of the visibilities, which gives small pieces more weight.
    pub omitted_width_fraction: f32,
    /// Whether a piece was simplified without regard to its support.
    pub is_decimated: bool,
}

impl PieceSelection {
    /// Takes the pieces of `shells` that fit in `max_triangle_count`: focused ones first, then by visibility.
    pub fn new(budget: &TriangleBudget<'_>, shells: &[IndexedMesh], max_triangle_count: usize) -> Self {
        let mut pieces = collect_pieces(budget, shells);
        pieces.sort_by(|a, b| b.is_focused.cmp(&a.is_focused).then(b.visibility.total_cmp(&a.visibility)));
        let total_visibility = pieces.iter().map(Piece::compute_total_visibility).sum::<f32>().max(f32::MIN_POSITIVE);
        let sum_widths = |pieces: &[Piece]| pieces.iter().map(Piece::compute_total_width).sum::<f32>();
        let total_width = sum_widths(&pieces).max(f32::MIN_POSITIVE);
        let (mut remaining_count, mut omitted_fraction, mut is_decimated) = (max_triangle_count, 0.0, false);
        pieces.retain_mut(|piece| {
            let fraction = piece.compute_total_visibility() / total_visibility;
            let max_count = remaining_count / piece.copy_count;
            let needs_decimation = piece.triangles.len() > max_count
                && (fraction > MAJOR_PIECE_FRACTION || 2 * remaining_count > max_triangle_count);
            if needs_decimation {
                let mesh = &shells[piece.mesh_index];
                let target_count = (max_count as f32 * fraction.max(MIN_DECIMATED_FRACTION)) as usize;
                piece.triangles = mesh.decimate(&piece.triangles, target_count);
                if !mesh.has_positive_volume(&piece.triangles) {
                    piece.triangles.clear();
                }
            }
            let is_kept = (1..=max_count).contains(&piece.triangles.len());
            if is_kept {
                remaining_count -= piece.triangles.len() * piece.copy_count;
                is_decimated |= needs_decimation;
            } else {
                omitted_fraction += fraction;
            }
            is_kept
        });
        let omitted_width_fraction = 1.0 - sum_widths(&pieces) / total_width;
        Self { pieces, omitted_fraction, omitted_width_fraction, is_decimated }
    }

    /// Reduces the `shells` that the selection was made from to the selected pieces.
    pub fn extract_meshes(self, mut shells: Vec<IndexedMesh>) -> Vec<IndexedMesh> {
        shells.iter_mut().for_each(|mesh| mesh.triangles.clear());
        for piece in self.pieces {
            shells[piece.mesh_index].triangles.extend(piece.triangles);
        }
        shells.iter_mut().for_each(IndexedMesh::remove_unused_vertices);
        shells
    }
}

fn collect_pieces(budget: &TriangleBudget<'_>, shells: &[IndexedMesh]) -> Vec<Piece> {
    let (viewpoints, focus_regions) = (&budget.parameters.viewpoints, &budget.parameters.focus_regions);
    let measure_piece = |mesh_index: usize, triangles: Vec<[u32; 3]>| {
        let mesh = &shells[mesh_index];
        let corners = triangles.iter().map(|triangle| triangle.map(|vertex| mesh.positions[vertex as usize]));
        let area: f32 = corners.clone().map(|[a, b, c]| (b - a).cross(c - a).length() / 2.0).sum();
        let bounds = Bounds::from_points(corners.flatten());
        // Adding the area bounds the solid angle of a piece that surrounds a viewpoint.
        let divisor = if viewpoints.is_empty() { 1.0 } else { bounds.compute_min_distance(viewpoints).powi(2) + area };
        Piece {
            mesh_index,
            copy_count: budget.partition.count_copies(mesh.partition_id),
            visibility: area / divisor.max(f32::MIN_POSITIVE),
            is_focused: focus_regions.iter().any(|region| region.contains_point(bounds.centre())),
            triangles,
        }
    };
    let pieces = shells.par_iter().enumerate().flat_map_iter(|(mesh_index, mesh)| {
        mesh.split_components().into_iter().map(move |triangles| measure_piece(mesh_index, triangles))
    });
    pieces.collect()
}
