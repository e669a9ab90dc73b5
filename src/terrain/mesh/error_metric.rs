//! Rasterises triangles over a heightmap to find their largest vertical error.
//!
//! Errors and barycentric weights are scaled by the triangle's doubled area. The weights are then integers, and integer
//! heights give exact errors.

use fearless_simd::prelude::*;
use fearless_simd::{Simd, f64x4};
use glam::DVec2;

use super::delaunay::{GridPoint, compute_doubled_area};
use crate::terrain::heightmap::Heightmap;

/// The number of adjacent columns that are scanned together.
const LANE_COUNT: usize = 4;
/// A grid point is packed into one lane as its row times this factor, plus its column.
const PACKED_ROW_FACTOR: f64 = (1 << u16::BITS) as f64;
/// A large triangle is first sampled this many times along each axis. That finds a candidate unless the triangle is
/// almost within the tolerance, so the cost does not grow with the depth of the refinement.
const COARSE_SAMPLE_COUNT: u16 = 12;
/// In a large triangle, errors are attenuated within this barycentric distance of a corner. Along a cliff the maximum
/// error is always next to the last inserted point, and inserting it would rescan the triangle once per cell.
const CORNER_ATTENUATION_RADIUS: f64 = 0.15;

pub(super) struct ErrorMetric<'a> {
    pub heightmap: &'a Heightmap,
    /// In metres.
    pub tolerance: f64,
    pub has_no_data: bool,
}

impl ErrorMetric<'_> {
    #[inline]
    fn get_height(&self, [column, row]: GridPoint) -> f32 {
        self.heightmap.at(column.into(), row.into())
    }

    /// Whether the triangle is in a hole. A quad of four grid points is surface if all have data. If three have, only
    /// the triangle between them is.
    #[inline]
    pub fn is_hole(&self, corners: [GridPoint; 3]) -> bool {
        if !self.has_no_data {
            return false;
        }
        // Three times the centroid.
        let [x, y] = [0, 1].map(|axis| corners.iter().map(|corner| u32::from(corner[axis])).sum::<u32>());
        let is_no_data = |&[dx, dy]: &[u32; 2]| self.get_height([(x / 3 + dx) as u16, (y / 3 + dy) as u16]).is_nan();
        let mut no_data_offsets = [[0, 0], [1, 0], [0, 1], [1, 1]].into_iter().filter(is_no_data);
        let is_in_centroid_half = |[dx, dy]: [u32; 2]| (x % 3).abs_diff(3 * dx) + (y % 3).abs_diff(3 * dy) < 3;
        corners.iter().any(|&corner| self.get_height(corner).is_nan())
            || no_data_offsets.next().is_some_and(is_in_centroid_half)
            || no_data_offsets.next().is_some()
    }

    /// Returns a point with approximately the maximum error, and that error, or `None` if all are within `tolerance`.
    #[inline(always)]
    pub fn find_candidate<S: Simd>(&self, simd: S, corners @ [a, b, c]: [GridPoint; 3]) -> Option<(GridPoint, f32)> {
        let doubled_area = compute_doubled_area(a, b, c);
        // By Pick's theorem, a triangle of area ½ contains no grid points but its corners.
        if doubled_area == 1 || self.is_hole(corners) {
            return None;
        }
        let min = [a[0].min(b[0]).min(c[0]), a[1].min(b[1]).min(c[1])];
        let max = [a[0].max(b[0]).max(c[0]), a[1].max(b[1]).max(c[1])];
        let (point, scaled_error) = if (max[0] - min[0]).max(max[1] - min[1]) < 2 * COARSE_SAMPLE_COUNT {
            self.scan_window(simd, corners, [min, max], [1, 1], false)?
        } else {
            self.search_coarse_to_fine(simd, corners, [min, max])?
        };
        // A corner has an error only through rounding.
        (!corners.contains(&point))
            .then(|| (point, ((scaled_error / doubled_area as f64) as f32).max(f32::MIN_POSITIVE)))
    }

    #[inline(always)]
    fn search_coarse_to_fine<S: Simd>(
        &self,
        simd: S,
        corners: [GridPoint; 3],
        [min, max]: [GridPoint; 2],
    ) -> Option<(GridPoint, f64)> {
        let strides = [0, 1].map(|axis| ((max[axis] - min[axis]) / COARSE_SAMPLE_COUNT).max(1));
        let coarse_candidate = self.scan_window(simd, corners, [min, max], strides, true);
        let window = coarse_candidate.map_or([min, max], |(centre, _)| {
            [
                [0, 1].map(|axis| centre[axis].saturating_sub(strides[axis]).max(min[axis])),
                [0, 1].map(|axis| centre[axis].saturating_add(strides[axis]).min(max[axis])),
            ]
        });
        self.scan_window(simd, corners, window, [1, 1], true).or(coarse_candidate)
    }

    /// Returns the triangle's point with the largest scaled error above the tolerance, in a window or in the lanes just
    /// east of it. If the triangle `is_large`, its scanlines are clipped and its errors are attenuated near its corners.
    #[inline(always)]
    fn scan_window<S: Simd>(
        &self,
        simd: S,
        [a, b, c]: [GridPoint; 3],
        [[west, north], [east, south]]: [GridPoint; 2],
        [column_stride, row_stride]: [u16; 2],
        is_large: bool,
    ) -> Option<(GridPoint, f64)> {
        let doubled_area = compute_doubled_area(a, b, c) as f64;
        let (threshold, height_a) = (self.tolerance * doubled_area, f64::from(self.get_height(a)));
        let (rise_b, rise_c) = (f64::from(self.get_height(b)) - height_a, f64::from(self.get_height(c)) - height_a);
        let to_vector = |[column, row]: GridPoint| DVec2::new(column.into(), row.into());
        let (origin, ab, ac) = (to_vector(a), to_vector(b) - to_vector(a), to_vector(c) - to_vector(a));
        let lane_offsets = f64x4::from_fn(simd, |lane| lane as f64) * f64::from(column_stride);
        let (mut max_errors, mut best_points) = (f64x4::splat(simd, threshold), f64x4::splat(simd, 0.0));
        let (mut first_column, group_width) = (u32::from(west), LANE_COUNT as u32 * u32::from(column_stride));
        while first_column <= east.into() {
            let columns = lane_offsets + f64::from(first_column);
            let (mut row, mut last_row) = (u32::from(north), u32::from(south));
            if is_large && row_stride == 1 {
                let [min_row, max_row] = find_row_range([a, b, c], [first_column, first_column + group_width]);
                (row, last_row) = (row.max(min_row), last_row.min(max_row));
            }
            let (xs, y) = (columns - origin.x, f64::from(row) - origin.y);
            let (mut b_weights, mut c_weights) = (xs * ac.y - y * ac.x, y * ab.x - xs * ab.y);
            let mut points = columns + f64::from(row) * PACKED_ROW_FACTOR;
            while row <= last_row {
                let heights = self.load_heights(simd, [first_column, row], column_stride);
                let mut errors = (b_weights * rise_b + c_weights * rise_c - (heights - height_a) * doubled_area).abs();
                let a_weights = doubled_area - b_weights - c_weights;
                let is_violation = a_weights.min(b_weights).min(c_weights).simd_ge(0.0) & errors.simd_gt(threshold);
                if is_large {
                    let corner_distances = doubled_area - a_weights.max(b_weights).max(c_weights);
                    let gains = (corner_distances * (CORNER_ATTENUATION_RADIUS * doubled_area).recip()).min(1.0);
                    // Rounding must not hide a violation, but a corner is none.
                    let attenuated_errors = ((errors - threshold) * gains + threshold).max(threshold.next_up());
                    errors = gains.simd_gt(0.0).select(attenuated_errors, gains);
                }
                let is_better = is_violation & errors.simd_gt(max_errors);
                max_errors = is_better.select(errors, max_errors);
                best_points = is_better.select(points, best_points);
                b_weights -= ac.x * f64::from(row_stride);
                c_weights += ab.x * f64::from(row_stride);
                points += PACKED_ROW_FACTOR * f64::from(row_stride);
                row += u32::from(row_stride);
            }
            first_column += group_width;
        }
        let max_error = max_errors.reduce_max();
        let lane = max_errors.simd_eq(max_error).to_bitmask().trailing_zeros() as usize % LANE_COUNT;
        let point = best_points[lane] as u32;
        (max_error > threshold).then_some(([point as u16, (point >> u16::BITS) as u16], max_error))
    }

    /// Loads every `stride`th height from a cell eastwards. The values beyond its row have no meaning.
    #[inline(always)]
    fn load_heights<S: Simd>(&self, simd: S, [column, row]: [u32; 2], stride: u16) -> f64x4<S> {
        let heights = &self.heightmap.heights[row as usize * self.heightmap.grid.columns + column as usize..];
        match heights.first_chunk::<LANE_COUNT>() {
            Some(heights) if stride == 1 => f64x4::from_fn(simd, |lane| heights[lane].into()),
            _ => f64x4::from_fn(simd, |lane| {
                heights.get(lane * usize::from(stride)).map_or(0.0, |&height| height.into())
            }),
        }
    }
}

/// Returns the first and the last row in which a triangle can overlap the range of columns `[west, east]`.
fn find_row_range([a, b, c]: [GridPoint; 3], columns: [u32; 2]) -> [u32; 2] {
    let (mut min_row, mut max_row) = (f64::INFINITY, 0.0_f64);
    for edge in [[a, b], [b, c], [c, a]] {
        let [start, end] = edge.map(|[column, row]| DVec2::new(column.into(), row.into()));
        let [first_t, second_t] = columns.map(|column| (f64::from(column) - start.x) / (end.x - start.x));
        // The other two edges contain the ends of one that runs along a column.
        if start.x != end.x && first_t.min(second_t) <= 1.0 && first_t.max(second_t) >= 0.0 {
            for row in [first_t, second_t].map(|t| start.y + (end.y - start.y) * t.clamp(0.0, 1.0)) {
                (min_row, max_row) = (min_row.min(row), max_row.max(row));
            }
        }
    }
    [min_row as u32, max_row as u32 + 1]
}
