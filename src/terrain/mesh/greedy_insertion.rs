//! Approximates a heightmap by greedy insertion of the grid point with the largest error.
//!
//! The standard algorithm has one priority queue, and so has poor cache locality. Here each tile has its own queue, and
//! the tiles are refined in turn to a decreasing series of thresholds. A tile inserts all its candidates before it searches
//! the new triangles, so that none is searched only to be replaced. The mesh has about 1% more triangles.

use fearless_simd::{Level, dispatch};

use super::delaunay::{GridPoint, Triangulation};
use super::error_metric::ErrorMetric;
use crate::io::limits;
use crate::math::round_to_two_digits;
use crate::settings::{message, setting};
use crate::terrain::error::Error;
use crate::terrain::heightmap::Heightmap;
use crate::terrain::noise::RandomField;

/// In cells.
const TILE_SIZE: usize = 64;
/// The range of the ratio of each pass's threshold to the largest remaining error. A low ratio takes fewer passes, and
/// a high one overshoots a triangle budget less.
const THRESHOLD_RATIOS: [f32; 2] = [0.1, 0.5];

/// Returns triangles that cover the cells with data, and their error bound, of which up to `error_margin` is unused.
///
/// The bound is `max_error`, unless the mesh exceeds `triangle_budget`. Then it is the error reached at that point.
pub(super) fn triangulate_heightmap(
    heightmap: &Heightmap,
    mut max_error: f64,
    error_margin: f64,
    mut triangle_budget: usize,
) -> Result<(Vec<[GridPoint; 3]>, f64), Error> {
    let compute_tolerance = |max_error: f64| (max_error - error_margin).max(max_error / 2.0);
    let (column_count, row_count) = (heightmap.grid.columns, heightmap.grid.rows);
    let tile_column_count = column_count.div_ceil(TILE_SIZE);
    let mut refiner = Refiner {
        metric: ErrorMetric {
            heightmap,
            tolerance: compute_tolerance(max_error),
            has_no_data: heightmap.count_no_data_cells() > 0,
        },
        mesh: Triangulation::new([column_count as u16 - 1, row_count as u16 - 1]),
        queues: vec![Vec::new(); tile_column_count * row_count.div_ceil(TILE_SIZE)],
        tile_column_count,
    };
    if refiner.metric.has_no_data {
        insert_hole_boundaries(heightmap, &mut refiner.mesh);
    }
    let initial_triangle_count = refiner.mesh.triangles.len();
    refiner.rebuild_queues();
    while let Some(&max_entry) = refiner.queues.iter().flatten().max() {
        let current_error = f32::from_bits((max_entry >> 32) as u32);
        if refiner.mesh.triangles.len() > triangle_budget.saturating_add(initial_triangle_count) {
            (max_error, triangle_budget) = (round_to_two_digits(f64::from(current_error)).max(max_error), usize::MAX);
            refiner.metric.tolerance = compute_tolerance(max_error);
            refiner.rebuild_queues();
        }
        // The triangle count grows by at most about the inverse square of the ratio.
        let budget_fraction = refiner.mesh.triangles.len() as f32 / triangle_budget as f32;
        let threshold = current_error * budget_fraction.sqrt().clamp(THRESHOLD_RATIOS[0], THRESHOLD_RATIOS[1]);
        for tile_index in 0..refiner.queues.len() {
            refiner.refine_tile(tile_index, threshold);
            if refiner.mesh.triangles.len() > limits::MAX_TRIANGLES {
                return Err(Error::Unusable(message!(
                    format!("the mesh needs more than the limit of {} triangles; raise ", limits::MAX_TRIANGLES),
                    setting("max-error"),
                )));
            }
        }
    }
    let triangles = refiner.mesh.triangles.iter().map(|triangle| triangle.corners);
    Ok((triangles.filter(|&corners| !refiner.metric.is_hole(corners)).collect(), max_error))
}

/// Inserts the points that are adjacent to no-data cells. Edges between adjacent grid points are always Delaunay edges,
/// so afterwards each triangle is entirely inside or outside a hole.
fn insert_hole_boundaries(heightmap: &Heightmap, mesh: &mut Triangulation) {
    let (column_count, row_count) = (heightmap.grid.columns, heightmap.grid.rows);
    let is_no_data =
        |column: usize, row: usize| column < column_count && row < row_count && heightmap.at(column, row).is_nan();
    let is_boundary = |&(column, row): &(usize, usize)| {
        let neighbours =
            [(column.wrapping_sub(1), row), (column + 1, row), (column, row.wrapping_sub(1)), (column, row + 1)];
        !is_no_data(column, row) && neighbours.into_iter().any(|(column, row)| is_no_data(column, row))
    };
    let mut boundary_cells: Vec<_> =
        (0..row_count).flat_map(|row| (0..column_count).map(move |column| (column, row))).filter(is_boundary).collect();
    // A biased randomised insertion order: rounds that double in size keep cavities small, and the spatial order within
    // a round keeps point location short.
    let random_field = RandomField::new(0, 0);
    boundary_cells.sort_by_cached_key(|&(column, row)| {
        let round = random_field.sample_uniform((row * column_count + column) as u32).abs().to_bits() >> 23;
        (round, row / TILE_SIZE, column)
    });
    for (column, row) in boundary_cells {
        let point = [column as u16, row as u16];
        let containing_triangle = mesh.locate_point(point);
        if !mesh.triangles[containing_triangle as usize].corners.contains(&point) {
            mesh.insert_point(containing_triangle, point);
        }
    }
}

/// An error in the high 32 bits and a triangle index in the low 32 bits, so that entries are ordered by their error.
type QueueEntry = u64;

struct Refiner<'a> {
    metric: ErrorMetric<'a>,
    mesh: Triangulation,
    /// The candidates in each tile, in no order. An entry is stale if the triangle's `candidate_error` differs.
    queues: Vec<Vec<QueueEntry>>,
    tile_column_count: usize,
}

impl Refiner<'_> {
    fn rebuild_queues(&mut self) {
        self.queues.iter_mut().for_each(Vec::clear);
        self.mesh.pending_triangles = (0..self.mesh.triangles.len() as u32).collect();
        self.enqueue_pending_triangles();
    }

    /// Finds the candidates of the pending triangles, with the vector instructions of this processor.
    fn enqueue_pending_triangles(&mut self) {
        dispatch!(Level::new(), simd => {
            for triangle_index in self.mesh.pending_triangles.drain(..) {
                let triangle = &mut self.mesh.triangles[triangle_index as usize];
                let (point, error) = self.metric.find_candidate(simd, triangle.corners).unwrap_or_default();
                (triangle.candidate, triangle.candidate_error) = (point, error);
                if error > 0.0 {
                    let [column, row] = point.map(|coordinate| usize::from(coordinate) / TILE_SIZE);
                    let entry = u64::from(error.to_bits()) << 32 | u64::from(triangle_index);
                    self.queues[row * self.tile_column_count + column].push(entry);
                }
            }
        });
    }

    fn is_current(&self, entry: QueueEntry) -> bool {
        self.mesh.triangles[entry as u32 as usize].candidate_error.to_bits() == (entry >> 32) as u32
    }

    /// Inserts the tile's candidates until all errors in its queue are below `threshold`.
    fn refine_tile(&mut self, tile_index: usize, threshold: f32) {
        let min_entry = u64::from(threshold.to_bits()) << 32;
        loop {
            let mut batch: Vec<_> = self.queues[tile_index].extract_if(.., |entry| *entry >= min_entry).collect();
            // The cache misses of these tests overlap, unlike those between insertions.
            batch.retain(|&entry| self.is_current(entry));
            if batch.is_empty() {
                return;
            }
            batch.sort_unstable();
            for entry in batch.into_iter().rev() {
                if self.is_current(entry) {
                    self.mesh.insert_point(entry as u32, self.mesh.triangles[entry as u32 as usize].candidate);
                }
            }
            self.enqueue_pending_triangles();
        }
    }
}
