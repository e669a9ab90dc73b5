//! The vertex adjacency and Voronoi dual of the refined sky triangulation.

use std::borrow::Cow;

use glam::IVec2;
use rayon::prelude::*;

use super::column::Column;
use super::rtin::{INVALID_INDEX, Rtin};

/// The number of edge directions in the triangulation: multiples of 45°, numbered from X towards Z.
const DIRECTION_COUNT: usize = 8;
/// The minimum number of columns in one parallel task, which amortises the scheduling overhead.
const MIN_COLUMNS_PER_TASK: usize = 1024;

/// The neighbourhood of a column in the triangulation. Lengths and areas are in finest spacings.
#[derive(Clone, Copy)]
pub(super) struct OneRing {
    /// The neighbouring column in each direction, or [`INVALID_INDEX`].
    pub neighbours: [u32; DIRECTION_COUNT],
    /// The length of the Voronoi edge shared with each neighbour.
    pub dual_lengths: [f32; DIRECTION_COUNT],
    pub voronoi_area: f32,
    /// The column's vertex index in the [`Rtin`].
    pub vertex: u32,
    /// Whether every incident cell is resolved: it meets no split criterion.
    pub is_resolved: bool,
    /// The size of the smallest incident cells.
    pub min_cell_size: f32,
    /// Whether one of the smallest incident cells is unresolved and has axis-aligned legs.
    pub is_snap_candidate: bool,
    /// Whether the column was moved onto a thin feature.
    pub is_snapped: bool,
}

impl OneRing {
    fn new(vertex: u32) -> Self {
        Self {
            neighbours: [INVALID_INDEX; DIRECTION_COUNT],
            dual_lengths: [0.0; DIRECTION_COUNT],
            voronoi_area: 0.0,
            vertex,
            is_resolved: true,
            min_cell_size: f32::INFINITY,
            is_snap_candidate: false,
            is_snapped: false,
        }
    }

    /// Returns the index of the edge in `direction` among the column's existing edges.
    pub fn compute_edge_slot(&self, direction: usize) -> usize {
        self.neighbours[..direction].iter().filter(|&&neighbour| neighbour != INVALID_INDEX).count()
    }
}

/// Columns and their one-rings, in an order that keeps neighbours close in memory.
pub(super) struct ColumnMesh<'a> {
    /// Borrowed from the refinement until snapping or bridging modifies them.
    pub columns: Vec<Cow<'a, Column>>,
    pub rings: Vec<OneRing>,
}

impl<'a> ColumnMesh<'a> {
    /// `columns` has one entry for each vertex of `rtin`, and `is_cell_resolved` one for each cell.
    pub fn new(rtin: &Rtin, columns: &'a [Column], is_cell_resolved: &[bool]) -> Self {
        let mut columns_by_vertex = vec![INVALID_INDEX; columns.len()];
        // Each column's vertex, and one of its cells.
        let mut incidences: Vec<[u32; 2]> = Vec::with_capacity(columns.len());
        for (cell, corners) in rtin.map_leaves(|cell| Some((cell, rtin.cells[cell as usize].corners))) {
            for vertex in corners {
                if columns_by_vertex[vertex as usize] == INVALID_INDEX {
                    columns_by_vertex[vertex as usize] = incidences.len() as u32;
                    incidences.push([vertex, cell]);
                }
            }
        }
        let build_ring = |[vertex, first_cell]: [u32; 2]| {
            let mut ring = OneRing::new(vertex);
            rtin.for_each_incident_leaf(vertex, first_cell, |cell, corner| {
                let (positions, size) = (rtin.get_corner_positions(cell), rtin.compute_cell_size(cell));
                let is_resolved = is_cell_resolved[cell as usize];
                let is_snap_candidate = !is_resolved && positions[1].cmpeq(positions[0]).any();
                // The circumcentre is the midpoint of the hypotenuse. The apex therefore gets half of the cell's area,
                // and the hypotenuse has a dual length of 0.
                ring.voronoi_area += size * size * if corner == 0 { 0.25 } else { 0.125 };
                ring.is_resolved &= is_resolved;
                if size <= ring.min_cell_size {
                    ring.is_snap_candidate = is_snap_candidate || ring.is_snap_candidate && size == ring.min_cell_size;
                    ring.min_cell_size = size;
                }
                for end_corner in [(corner + 1) % 3, (corner + 2) % 3] {
                    let direction = quantise_direction(positions[end_corner] - positions[corner]);
                    ring.neighbours[direction] =
                        columns_by_vertex[rtin.cells[cell as usize].corners[end_corner] as usize];
                    ring.dual_lengths[direction] += if corner == 0 || end_corner == 0 { 0.5 * size } else { 0.0 };
                }
            });
            (Cow::Borrowed(&columns[vertex as usize]), ring)
        };
        let (columns, rings) = incidences.into_par_iter().with_min_len(MIN_COLUMNS_PER_TASK).map(build_ring).unzip();
        Self { columns, rings }
    }

    /// Iterates over the direction and the neighbouring column of each edge of `column`, in order of direction.
    pub fn iter_edges(&self, column: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let slots = self.rings[column].neighbours.into_iter().enumerate();
        slots
            .filter(|&(_, neighbour)| neighbour != INVALID_INDEX)
            .map(|(direction, neighbour)| (direction, neighbour as usize))
    }

    /// Iterates over the indices of the columns adjacent to `column`, in order of direction.
    pub fn iter_neighbours(&self, column: usize) -> impl Iterator<Item = usize> + use<> {
        self.iter_edges(column).map(|(_, neighbour)| neighbour)
    }
}

/// Returns the direction index of an axis-aligned or diagonal `offset`.
fn quantise_direction(offset: IVec2) -> usize {
    let table_index = offset.signum() + 1;
    [[5, 6, 7], [4, 0, 0], [3, 2, 1]][table_index.y as usize][table_index.x as usize]
}

pub(super) fn reverse_direction(direction: usize) -> usize {
    (direction + DIRECTION_COUNT / 2) % DIRECTION_COUNT
}

#[cfg(test)]
mod tests {
    use glam::DVec2;

    use super::*;
    use crate::simulation::sampling::rtin::tests::{build_random_rtin, compute_domain};

    /// The mesh stores `f32` values of up to 256, each a sum of up to eight terms with a relative error of 2e-7.
    const TOLERANCE: f64 = 1e-4;

    /// Positive where `point` is closer to `centre` than to `other_vertex`, and 0 on their bisector.
    fn evaluate_bisector(centre: DVec2, other_vertex: DVec2, point: DVec2) -> f64 {
        point.distance_squared(other_vertex) - point.distance_squared(centre)
    }

    fn iter_polygon_edges(polygon: &[DVec2]) -> impl Iterator<Item = (DVec2, DVec2)> {
        polygon.iter().copied().zip(polygon.iter().copied().cycle().skip(1))
    }

    /// Clips the domain against the bisector between `centre` and every other vertex.
    fn compute_voronoi_polygon(rtin: &Rtin, centre: DVec2) -> Vec<DVec2> {
        let (min, max) = compute_domain(rtin);
        let mut polygon = [min, min.with_x(max.x), max, max.with_x(min.x)].map(|corner| corner.as_dvec2()).to_vec();
        for vertex in rtin.vertices.iter().map(|vertex| vertex.as_dvec2()) {
            let mut clipped_polygon = Vec::new();
            for (start, end) in iter_polygon_edges(&polygon) {
                let [start_value, end_value] = [start, end].map(|point| evaluate_bisector(centre, vertex, point));
                clipped_polygon.extend((start_value >= 0.0).then_some(start));
                if start_value * end_value < 0.0 {
                    clipped_polygon.push(start.lerp(end, start_value / (start_value - end_value)));
                }
            }
            polygon = clipped_polygon;
        }
        polygon
    }

    #[test]
    fn areas_and_dual_lengths_match_the_brute_force_voronoi_diagram() {
        for (rtin, _) in (0..3).map(build_random_rtin) {
            let columns: Vec<Column> = rtin.vertices.iter().map(|vertex| Column::new(vertex.as_vec2(), 1.0)).collect();
            let mesh = ColumnMesh::new(&rtin, &columns, &vec![true; rtin.cells.len()]);
            assert_eq!(mesh.rings.len(), rtin.vertices.len());
            for (column, ring) in mesh.rings.iter().enumerate() {
                let centre = mesh.columns[column].position.as_dvec2();
                let polygon = compute_voronoi_polygon(&rtin, centre);
                let expected_area: f64 = iter_polygon_edges(&polygon).map(|(a, b)| 0.5 * a.perp_dot(b)).sum();
                assert!((f64::from(ring.voronoi_area) - expected_area).abs() < TOLERANCE, "area at {centre}");
                for (direction, neighbour) in mesh.iter_edges(column) {
                    let position = mesh.columns[neighbour].position.as_dvec2();
                    let is_on_bisector = |point: DVec2| evaluate_bisector(centre, position, point).abs() < TOLERANCE;
                    let expected_length: f64 = iter_polygon_edges(&polygon)
                        .filter(|&(start, end)| is_on_bisector(start) && is_on_bisector(end))
                        .map(|(start, end)| start.distance(end))
                        .sum();
                    let error = f64::from(ring.dual_lengths[direction]) - expected_length;
                    assert!(error.abs() < TOLERANCE, "dual length error {error} from {centre} to {position}");
                    assert_eq!(mesh.rings[neighbour].neighbours[reverse_direction(direction)], column as u32);
                }
            }
        }
    }
}
