//! Integrates a piecewise linear field exactly over the cells of a grid, by clipping each triangle to them.

use arrayvec::ArrayVec;
use glam::{Vec2, Vec4, Vec4Swizzles};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The number of row bands that are integrated in parallel. It is fixed, so sums do not depend on the thread count.
const BAND_COUNT: usize = 16;
/// A split adds at most two vertices on each side even if rounding makes the polygon concave, and there are four.
const MAX_POLYGON_VERTEX_COUNT: usize = 16;

/// The column and the row, with integers on the borders between cells, then the depth and the coverage.
pub(super) type Vertex = Vec4;
type Polygon = ArrayVec<Vertex, MAX_POLYGON_VERTEX_COUNT>;

/// The integrals over one cell, whose area is 1.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Integral {
    pub depth: f32,
    pub coverage: f32,
}

/// Returns the integrals of each cell, in row-major order. Triangles that rotate from Y towards X count negatively.
pub(super) fn integrate_over_cells(triangles: &[[Vertex; 3]], column_count: usize, row_count: usize) -> Vec<Integral> {
    let rows_per_band = row_count.div_ceil(BAND_COUNT);
    let mut triangles_by_band = vec![Vec::new(); row_count.div_ceil(rows_per_band)];
    for triangle in triangles {
        let [first_band, last_band] =
            compute_bounds(triangle).map(|corner| (corner.y as usize).min(row_count - 1) / rows_per_band);
        triangles_by_band[first_band..=last_band].iter_mut().for_each(|band_triangles| band_triangles.push(triangle));
    }
    let mut integrals = vec![Integral::default(); column_count * row_count];
    let bands = integrals.par_chunks_mut(rows_per_band * column_count).zip(triangles_by_band).enumerate();
    bands.for_each(|(band_index, (band_integrals, band_triangles))| {
        // A cell can receive millions of terms, which would round away in `f32`.
        let mut band = Band {
            sums: vec![[0.0; 2]; band_integrals.len()],
            column_count,
            first_row: band_index * rows_per_band,
            row_count: band_integrals.len() / column_count,
        };
        band_triangles.into_iter().for_each(|triangle| band.add_triangle(triangle));
        for (integral, [depth, coverage]) in band_integrals.iter_mut().zip(band.sums) {
            *integral = Integral { depth: depth as f32, coverage: coverage as f32 };
        }
    });
    integrals
}

/// Returns a triangulation of the part of `triangle` between the corners `min` and `max`.
pub(super) fn clip_triangle(triangle: [Vertex; 3], min: Vec2, max: Vec2) -> impl Iterator<Item = [Vertex; 3]> {
    let (_, polygon) = split_polygon::<0>(&triangle, min.x);
    let (polygon, _) = split_polygon::<0>(&polygon, max.x);
    let (_, polygon) = split_polygon::<1>(&polygon, min.y);
    let (polygon, _) = split_polygon::<1>(&polygon, max.y);
    (2..polygon.len()).map(move |corner| [polygon[0], polygon[corner - 1], polygon[corner]])
}

/// The sums of depth and coverage in consecutive rows.
struct Band {
    sums: Vec<[f64; 2]>,
    column_count: usize,
    first_row: usize,
    row_count: usize,
}

impl Band {
    fn add_triangle(&mut self, triangle: &[Vertex; 3]) {
        // Coordinates relative to the triangle's first cell keep the intersections precise on a large grid.
        let first_cell = compute_bounds(triangle)[0].max(Vec2::new(0.0, self.first_row as f32)).floor();
        let (first_column, first_row) = (first_cell.x as usize, first_cell.y as usize - self.first_row);
        if first_column >= self.column_count || first_row >= self.row_count {
            return;
        }
        let polygon = triangle.iter().map(|&vertex| vertex - first_cell.extend(0.0).extend(0.0)).collect();
        for_each_strip::<1>(polygon, self.row_count - first_row, |row, row_polygon| {
            for_each_strip::<0>(row_polygon, self.column_count - first_column, |column, cell_polygon| {
                let sum = &mut self.sums[(first_row + row) * self.column_count + first_column + column];
                let integral = integrate_polygon(&cell_polygon);
                *sum = [sum[0] + f64::from(integral.x), sum[1] + f64::from(integral.y)];
            });
        });
    }
}

fn compute_bounds(vertices: &[Vertex]) -> [Vec2; 2] {
    let include_vertex = |[min, max]: [Vec4; 2], &vertex: &Vertex| [min.min(vertex), max.max(vertex)];
    vertices.iter().fold([Vec4::INFINITY, Vec4::NEG_INFINITY], include_vertex).map(Vec4Swizzles::xy)
}

/// Cuts `polygon` at the integers along `AXIS`, and visits its parts in the strips from 0 to `strip_count - 1`.
fn for_each_strip<const AXIS: usize>(mut polygon: Polygon, strip_count: usize, mut visit: impl FnMut(usize, Polygon)) {
    let [min, max] = compute_bounds(&polygon).map(|corner| corner[AXIS]);
    if max <= 0.0 {
        return;
    }
    if min < 0.0 {
        (_, polygon) = split_polygon::<AXIS>(&polygon, 0.0);
    }
    for strip in min as usize..strip_count {
        let border = (strip + 1) as f32;
        if max <= border {
            return visit(strip, polygon);
        }
        let (lower, upper) = split_polygon::<AXIS>(&polygon, border);
        visit(strip, lower);
        polygon = upper;
    }
}

/// Returns the parts of the convex `polygon` below and above `border` on `AXIS` (Sutherland and Hodgman, 1974).
fn split_polygon<const AXIS: usize>(polygon: &[Vertex], border: f32) -> (Polygon, Polygon) {
    let (mut lower, mut upper) = (Polygon::new(), Polygon::new());
    let Some(&(mut start)) = polygon.last() else { return (lower, upper) };
    for &end in polygon {
        let is_end_below = end[AXIS] < border;
        if (start[AXIS] < border) != is_end_below {
            let mut intersection = start + (end - start) * ((border - start[AXIS]) / (end[AXIS] - start[AXIS]));
            intersection[AXIS] = border;
            lower.push(intersection);
            upper.push(intersection);
        }
        if is_end_below {
            lower.push(end)
        } else {
            upper.push(end)
        }
        start = end;
    }
    (lower, upper)
}

/// Returns the integrals of depth and coverage over a triangle fan.
fn integrate_polygon(polygon: &[Vertex]) -> Vec2 {
    let Some((&apex, rim)) = polygon.split_first() else { return Vec2::ZERO };
    let integrate_triangle =
        |&[a, b]: &[Vertex; 2]| (a - apex).xy().perp_dot((b - apex).xy()) * (apex + a + b).zw() / 6.0;
    rim.array_windows().map(integrate_triangle).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_linear_field_integrates_to_its_value_at_each_cell_centre() {
        let compute_depth = |x: f32, y: f32| 1.0 + 0.25 * x + 0.1 * y;
        // A fan of four triangles that overlaps the grid on every side.
        let [centre, corners @ ..] = [(2.3, 17.6), (-1.5, -0.7), (6.2, -2.0), (5.5, 41.0), (-0.3, 40.2)]
            .map(|(x, y)| Vertex::new(x, y, compute_depth(x, y), 1.0));
        let triangles = [0, 1, 2, 3].map(|index| [centre, corners[index], corners[(index + 1) % 4]]);
        for (cell_index, cell) in integrate_over_cells(&triangles, 5, 37).into_iter().enumerate() {
            let expected_depth = compute_depth((cell_index % 5) as f32 + 0.5, (cell_index / 5) as f32 + 0.5);
            // Coordinates of up to 41 have a rounding error of 4e-6, and depths are up to 6.
            assert!((cell.depth - expected_depth).abs() < 2e-4, "{cell:?} in cell {cell_index}");
            assert!((cell.coverage - 1.0).abs() < 3e-5, "{cell:?} in cell {cell_index}");
        }
    }
}
