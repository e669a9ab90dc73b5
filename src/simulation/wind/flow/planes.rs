//! Parallel and SIMD access to fields that are stored as consecutive planes of constant X.

use fearless_simd::prelude::*;
use fearless_simd::{Simd, f32x8};
use rayon::prelude::*;

/// The number of values that are updated together.
pub const LANE_COUNT: usize = 8;
/// The minimum number of cells in one parallel task, which amortises the scheduling overhead.
const MIN_CELLS_PER_TASK: usize = 8192;

/// Returns the minimum number of planes of `plane_length` cells in one parallel task.
pub fn count_planes_per_task(plane_length: usize) -> usize {
    MIN_CELLS_PER_TASK.div_ceil(plane_length)
}

/// Yields the X index and the values of each plane from 1 to `last_plane`, in parallel.
pub fn iter_planes_mut(
    field: &mut [f32],
    plane_length: usize,
    last_plane: usize,
) -> impl IndexedParallelIterator<Item = (usize, &mut [f32])> {
    let planes = field[..(last_plane + 1) * plane_length].par_chunks_mut(plane_length).enumerate().skip(1);
    planes.with_min_len(count_planes_per_task(plane_length))
}

#[inline(always)]
pub fn load_lanes<S: Simd>(simd: S, values: &[f32], first_index: usize) -> f32x8<S> {
    f32x8::from_slice(simd, &values[first_index..first_index + LANE_COUNT])
}

/// Returns the dot product of two fields of equal length. It has one sum for each lane, which vectorises.
pub fn compute_dot_product(first: &[f32], second: &[f32]) -> f64 {
    let ((first_groups, first_rest), (second_groups, second_rest)) =
        (first.as_chunks::<LANE_COUNT>(), second.as_chunks::<LANE_COUNT>());
    let mut sums = [0.0; LANE_COUNT];
    for (a, b) in first_groups.iter().zip(second_groups) {
        (0..LANE_COUNT).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.into_iter().chain(first_rest.iter().zip(second_rest).map(|(a, b)| a * b)).map(f64::from).sum()
}
