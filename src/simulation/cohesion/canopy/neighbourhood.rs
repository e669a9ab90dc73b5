//! Fits a plane to the weighted points within a radius of a position.

use std::f32::consts::PI;
use std::ops::Range;

use glam::{IVec3, Mat2, Vec2, Vec3, Vec3A, Vec3Swizzles, Vec4};
use rayon::prelude::*;

use crate::mesh::transpose_points;

/// Added to the variance of the positions in squared radii, so that a line of points has a defined gradient.
const GRADIENT_REGULARISATION: f32 = 0.004;
/// The maximum number of cells in one parallel task, which balances the load.
const MAX_CELLS_PER_TASK: usize = 256;
/// A cell's key has this many bits for each coordinate. Cells that share a key are too far apart to interact.
const KEY_BITS: u32 = 21;

/// A horizontal `area` of foliage in m², with a `value` that is averaged over neighbourhoods.
#[derive(Clone, Copy)]
pub(super) struct WeightedPoint {
    pub position: Vec3,
    pub area: f32,
    pub value: f32,
}

/// The moments of the points around a position, under the kernel (1 − r²)². Lengths are in radii.
#[derive(Clone, Copy, Default)]
pub(super) struct Neighbourhood {
    /// The area, relative to that of a level plate through the position.
    pub coverage: f32,
    pub centroid: Vec3,
    pub gradient: Vec2,
    /// The horizontal standard deviation in the narrowest direction.
    pub min_deviation: f32,
    pub mean_value: f32,
}

/// The indices of some positions, grouped by the cubic cell that contains them.
pub(super) struct CellIndex {
    indices: Vec<u32>,
    /// The key of each cell and its range in `indices`, sorted by key.
    cells: Vec<(i64, Range<usize>)>,
}

/// Returns a key that is linear in `cell`, so that cells which are adjacent along Z have consecutive keys.
fn compute_key(cell: IVec3) -> i64 {
    cell.to_array().into_iter().fold(0, |key: i64, coordinate| (key << KEY_BITS).wrapping_add(coordinate.into()))
}

impl CellIndex {
    pub fn new(positions: impl Iterator<Item = Vec3>, cell_size: f32) -> Self {
        let mut entries: Vec<(i64, u32)> = positions
            .map(|position| compute_key((Vec3A::from(position) / cell_size).floor().as_ivec3()))
            .zip(0..)
            .collect();
        entries.par_sort_by_key(|&(key, _)| key);
        let cells = entries.chunk_by(|a, b| a.0 == b.0).scan(0, |end, run| {
            *end += run.len();
            Some((run[0].0, *end - run.len()..*end))
        });
        Self { cells: cells.collect(), indices: entries.into_iter().map(|(_, index)| index).collect() }
    }

    /// Iterates over the indices in each cell.
    pub fn iter_cells(&self) -> impl IndexedParallelIterator<Item = &[u32]> {
        self.cells.par_iter().with_max_len(MAX_CELLS_PER_TASK).map(|(_, range)| &self.indices[range.clone()])
    }

    /// Returns the indices in the cell with `key` and in its two neighbours along Z.
    ///
    /// `cursor` is the position in `cells` from which to search. It advances, so `key` must not decrease between calls.
    fn find_row(&self, key: i64, cursor: &mut usize) -> &[u32] {
        *cursor += self.cells[*cursor..].iter().take_while(|(other, _)| *other < key.wrapping_sub(1)).count();
        let mut cells = self.cells[*cursor..].iter().take(3).filter(|(other, _)| *other <= key.wrapping_add(1));
        cells
            .next()
            .map_or(&[], |(_, first)| &self.indices[first.start..cells.next_back().map_or(first, |(_, last)| last).end])
    }
}

/// Replaces the `points` in each cell of `cell_size` by their weighted mean.
pub(super) fn merge_points(points: &[WeightedPoint], cell_size: f32) -> Vec<WeightedPoint> {
    let merge_pair = |a: WeightedPoint, b: WeightedPoint| {
        let (area, t) = (a.area + b.area, b.area / (a.area + b.area));
        WeightedPoint { position: a.position.lerp(b.position, t), area, value: a.value + (b.value - a.value) * t }
    };
    let index = CellIndex::new(points.iter().map(|point| point.position), cell_size);
    index
        .iter_cells()
        .filter_map(|indices| indices.iter().map(|&index| points[index as usize]).reduce(merge_pair))
        .collect()
}

/// Returns the neighbourhood among `points` of each of `centres`. Each centre must have a point within `radius`.
pub(super) fn fit_neighbourhoods(
    centres: &[WeightedPoint],
    points: &[WeightedPoint],
    radius: f32,
) -> Vec<Neighbourhood> {
    let create_index = |points: &[WeightedPoint]| CellIndex::new(points.iter().map(|point| point.position), radius);
    let centre_index = create_index(centres);
    let point_index = if std::ptr::eq(centres, points) { &centre_index } else { &create_index(points) };
    let row_offsets: [i64; 9] =
        std::array::from_fn(|row| compute_key(IVec3::new(row as i32 / 3 - 1, row as i32 % 3 - 1, 0)));
    let fit_cells = |cells: &[(i64, Range<usize>)]| {
        let find_cursor =
            |offset| point_index.cells.partition_point(|&(key, _)| key < cells[0].0.wrapping_add(offset - 1));
        let (mut cursors, mut fits) = (row_offsets.map(find_cursor), Vec::new());
        let (mut indices, mut groups) = (Vec::new(), Vec::new());
        for (key, range) in cells {
            indices.clear();
            for (offset, cursor) in row_offsets.into_iter().zip(&mut cursors) {
                indices.extend_from_slice(point_index.find_row(key.wrapping_add(offset), cursor));
            }
            groups.clear();
            groups.extend(indices.chunks(4).map(|indices| PointGroup::new(points, indices)));
            let fit_centre = |&index: &u32| fit_neighbourhood(centres[index as usize].position, &groups, radius);
            fits.extend(centre_index.indices[range.clone()].iter().map(fit_centre));
        }
        fits
    };
    let fits: Vec<Vec<Neighbourhood>> = centre_index.cells.par_chunks(MAX_CELLS_PER_TASK).map(fit_cells).collect();
    let mut neighbourhoods = vec![Neighbourhood::default(); centres.len()];
    centre_index
        .indices
        .iter()
        .zip(fits.iter().flatten())
        .for_each(|(&index, &fit)| neighbourhoods[index as usize] = fit);
    neighbourhoods
}

/// Four weighted points in SIMD lanes. An unused lane has no area.
struct PointGroup {
    coordinates: [Vec4; 3],
    areas: Vec4,
    values: Vec4,
}

impl PointGroup {
    fn new(points: &[WeightedPoint], indices: &[u32]) -> Self {
        let lanes = [0, 1, 2, 3].map(|lane: usize| &points[indices[lane.min(indices.len() - 1)] as usize]);
        let is_used = Vec4::new(0.0, 1.0, 2.0, 3.0).cmplt(Vec4::splat(indices.len() as f32));
        Self {
            coordinates: transpose_points(lanes.map(|point| point.position.into())),
            areas: Vec4::select(is_used, lanes.map(|point| point.area).into(), Vec4::ZERO),
            values: lanes.map(|point| point.value).into(),
        }
    }
}

fn fit_neighbourhood(centre: Vec3, groups: &[PointGroup], radius: f32) -> Neighbourhood {
    let (mut moments, scale) = ([Vec4::ZERO; 10], radius.recip());
    for group in groups {
        let [x, y, z] = [0, 1, 2].map(|axis| (group.coordinates[axis] - centre[axis]) * scale);
        let falloff = (1.0 - (x * x + y * y + z * z)).max(Vec4::ZERO);
        let weight = group.areas * falloff * falloff;
        let (wx, wz) = (weight * x, weight * z);
        let terms = [weight, weight * group.values, wx, weight * y, wz, wx * x, wx * y, wx * z, wz * y, wz * z];
        moments.iter_mut().zip(terms).for_each(|(moment, term)| *moment += term);
    }
    let [area, value_sum, x, y, z, xx, xy, xz, zy, zz] = moments.map(Vec4::element_sum);
    let (sum, x_products, z_products) = (Vec3::new(x, y, z), Vec3::new(xx, xy, xz), Vec3::new(xz, zy, zz));
    let centroid = sum / area;
    let (x_covariances, z_covariances) =
        (x_products / area - centroid.x * centroid, z_products / area - centroid.z * centroid);
    let covariance = Mat2::from_cols(x_covariances.xz(), z_covariances.xz()) + Mat2::IDENTITY * GRADIENT_REGULARISATION;
    let mean_variance = 0.5 * (covariance.x_axis.x + covariance.y_axis.y);
    let min_variance = mean_variance - (mean_variance * mean_variance - covariance.determinant()).max(0.0).sqrt();
    Neighbourhood {
        min_deviation: (min_variance - GRADIENT_REGULARISATION).max(0.0).sqrt(),
        // The integral of the kernel over a unit disc is π / 3.
        coverage: area * 3.0 / (PI * radius * radius),
        centroid,
        gradient: covariance.inverse() * Vec2::new(x_covariances.y, z_covariances.y),
        mean_value: value_sum / area,
    }
}
