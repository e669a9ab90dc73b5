//! A multigrid solver for the pressure equation −∇·(m∇p) = source, with p = 0 in the ghost cells.
//!
//! The inputs are the conductance of each face and the net inflow of each cell. Cells near the ground are much thinner
//! than wide, so the smoother solves whole columns (four-colour line relaxation) and only X and Z are coarsened.

use fearless_simd::prelude::*;
use fearless_simd::{Simd, dispatch, f32x8};
use glam::DVec2;
use rayon::prelude::*;

use super::planes::{LANE_COUNT, compute_dot_product, count_planes_per_task, iter_planes_mut, load_lanes};

/// The factor on the summed horizontal conductances of a coarse face. 0.5 is exact for smooth fields; a slightly higher
/// value keeps the correction from overshooting at thin walls.
const COARSE_CONDUCTANCE_FACTOR: f32 = 0.55;
/// The horizontal cell count at which coarsening stops.
const COARSEST_CELL_COUNT: usize = 2;
/// The ratio of pivot to diagonal below which a row is singular in single precision, as in an enclosed cell.
const MIN_RELATIVE_PIVOT: f32 = 1e-6;
/// The lanes of the columns with an even Z, and of those with an odd Z.
const PARITY_WEIGHTS: [f32; LANE_COUNT + 1] = [1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0];

/// The matrix at one resolution. Z varies fastest, so that adjacent columns are solved in SIMD lanes.
struct Matrix {
    /// The interior cell count on each axis. There is at least one ghost cell on each side.
    cell_counts: [usize; 3],
    strides: [usize; 3],
    /// The conductance of each cell's lower face on each axis.
    conductances: [Vec<f32>; 3],
    /// The inverse pivots of each column's tridiagonal matrix. They are 0 in the ghost cells.
    inverse_pivots: Vec<f32>,
}

struct Level {
    matrix: Matrix,
    sources: Vec<f32>,
    pressures: Vec<f32>,
}

pub struct Multigrid {
    /// Ordered from fine to coarse.
    levels: Vec<Level>,
    /// The strides of the flow grid, in which Y varies fastest.
    grid_strides: [usize; 3],
}

impl Multigrid {
    /// `cell_counts` excludes the ghost cells. `conductances` includes them, with `grid_strides`.
    pub fn new(cell_counts: [usize; 3], grid_strides: [usize; 3], conductances: &[Vec<f32>; 3]) -> Self {
        let finest = Matrix::new(cell_counts, |axis, cell| conductances[axis][compute_index(grid_strides, cell)]);
        let coarsen_matrix = |matrix: &Matrix| {
            (matrix.cell_counts[0].max(matrix.cell_counts[2]) > COARSEST_CELL_COUNT).then(|| matrix.coarsen())
        };
        let create_level = |matrix: Matrix| {
            let [sources, pressures] = std::array::repeat(vec![0.0; matrix.inverse_pivots.len()]);
            Level { matrix, sources, pressures }
        };
        Self { levels: std::iter::successors(Some(finest), coarsen_matrix).map(create_level).collect(), grid_strides }
    }

    /// Runs one V-cycle from zero. `field` has the layout of the flow grid. It holds the net inflow of each interior
    /// cell on entry, and the pressure p on return, scaled by pᵀb / pᵀAp for the minimum error in the energy norm.
    pub fn run_cycle(&mut self, field: &mut [f32]) {
        let (grid_strides, Level { matrix, sources, .. }) = (self.grid_strides, &mut self.levels[0]);
        let ([x_count, layer_count, z_count], strides) = (matrix.cell_counts, matrix.strides);
        iter_planes_mut(sources, strides[0], x_count).for_each(|(x, plane)| {
            for (y, row) in plane.chunks_mut(strides[1]).enumerate().skip(1).take(layer_count) {
                let columns = field[x * grid_strides[0]..].chunks_exact(grid_strides[2]);
                row[..=z_count].iter_mut().zip(columns).skip(1).for_each(|(source, column)| *source = column[y]);
            }
        });
        run_v_cycle(&mut self.levels);
        let (level, step_size) = (&self.levels[0], self.levels[0].compute_step_size());
        iter_planes_mut(field, grid_strides[0], x_count).for_each(|(x, plane)| {
            for (z, column) in plane.chunks_mut(grid_strides[2]).enumerate().skip(1).take(z_count) {
                let rows = level.pressures[x * strides[0]..].chunks_exact(strides[1]);
                column[..=layer_count].iter_mut().zip(rows).for_each(|(pressure, row)| *pressure = step_size * row[z]);
            }
        });
    }
}

/// Relaxes only after each prolongation. That halves the cost, and the flow converges in as many iterations.
fn run_v_cycle(levels: &mut [Level]) {
    let [level, coarse_levels @ ..] = levels else { return };
    if coarse_levels.is_empty() {
        level.pressures.fill(0.0);
    } else {
        level.restrict_sources(&mut coarse_levels[0]);
        run_v_cycle(coarse_levels);
        level.prolong_pressures(&coarse_levels[0]);
    }
    level.relax_columns();
}

fn compute_index(strides: [usize; 3], [x, y, z]: [usize; 3]) -> usize {
    x * strides[0] + y * strides[1] + z * strides[2]
}

/// Yields the coordinates from 1 to `last`, inclusive, with Z varying fastest.
fn iter_cells(last: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (1..last[0] + 1).flat_map(move |x| (1..last[1] + 1).flat_map(move |y| (1..last[2] + 1).map(move |z| [x, y, z])))
}

impl Matrix {
    /// `get_conductance(axis, cell)` is called for each face of the interior cells.
    fn new(cell_counts: [usize; 3], get_conductance: impl Fn(usize, [usize; 3]) -> f32 + Sync) -> Self {
        let row_length = (cell_counts[2] + 2).next_multiple_of(LANE_COUNT);
        let strides = [(cell_counts[1] + 2) * row_length, row_length, 1];
        let total_count = (cell_counts[0] + 2) * strides[0];
        let conductances = [0, 1, 2].map(|axis| {
            let (mut conductances, mut last) = (vec![0.0; total_count], cell_counts);
            last[axis] += 1;
            iter_planes_mut(&mut conductances, strides[0], last[0]).for_each(|(x, plane)| {
                for [_, y, z] in iter_cells([1, last[1], last[2]]) {
                    plane[y * row_length + z] = get_conductance(axis, [x, y, z]);
                }
            });
            conductances
        });
        let mut inverse_pivots = vec![0.0; total_count];
        for cell in iter_cells(cell_counts).map(|cell| compute_index(strides, cell)) {
            let sum_faces = |axis: usize| conductances[axis][cell] + conductances[axis][cell + strides[axis]];
            let (diagonal, subdiagonal) = (sum_faces(0) + sum_faces(1) + sum_faces(2), conductances[1][cell]);
            let pivot = diagonal - subdiagonal * (subdiagonal * inverse_pivots[cell - row_length]);
            inverse_pivots[cell] = if pivot > MIN_RELATIVE_PIVOT * diagonal { pivot.recip() } else { 0.0 };
        }
        Self { cell_counts, strides, conductances, inverse_pivots }
    }

    /// Merges each 2 × 2 block of columns.
    fn coarsen(&self) -> Self {
        let [x_count, layer_count, z_count] = self.cell_counts;
        Self::new([x_count.div_ceil(2), layer_count, z_count.div_ceil(2)], |face_axis, [x, y, z]| {
            let list_fine_indices = |index: usize, axis: usize| {
                let first_index = (2 * index - 1).min(self.cell_counts[axis] + 1);
                first_index..=if axis == face_axis { first_index } else { (2 * index).min(self.cell_counts[axis]) }
            };
            let faces = list_fine_indices(x, 0).flat_map(|x| list_fine_indices(z, 2).map(move |z| [x, y, z]));
            let sum: f32 = faces.map(|face| self.conductances[face_axis][compute_index(self.strides, face)]).sum();
            sum * if face_axis == 1 { 1.0 } else { COARSE_CONDUCTANCE_FACTOR }
        })
    }

    /// Applies the matrix to `pressures`: writes the net outflow of the interior rows of the plane `x` to `outflows`.
    fn compute_outflows(&self, pressures: &[f32], x: usize, outflows: &mut Vec<f32>) {
        let (first_cell, length) = (x * self.strides[0] + self.strides[1], self.cell_counts[1] * self.strides[1]);
        outflows.clear();
        outflows.resize(length, 0.0);
        let (centres, outflows) = (&pressures[first_cell..][..length], &mut outflows[..length]);
        dispatch!(fearless_simd::Level::new(), _ => {
            for (conductances, stride) in self.conductances.iter().zip(self.strides) {
                let lower_conductances = &conductances[first_cell..][..length];
                let upper_conductances = &conductances[first_cell + stride..][..length];
                let lower_pressures = &pressures[first_cell - stride..][..length];
                let upper_pressures = &pressures[first_cell + stride..][..length];
                for cell in 0..length {
                    outflows[cell] += lower_conductances[cell] * (centres[cell] - lower_pressures[cell])
                        + upper_conductances[cell] * (centres[cell] - upper_pressures[cell]);
                }
            }
        });
    }

    /// Solves the columns of the plane `x` by the Thomas algorithm with their neighbours fixed: those with an even Z,
    /// and then the others. `adjacent_planes` has the pressures before and after it.
    #[inline(always)]
    fn relax_plane<S: Simd>(
        &self,
        simd: S,
        x: usize,
        sources: &[f32],
        adjacent_planes: [&[f32]; 2],
        plane: &mut [f32],
    ) {
        let ([plane_length, row_length, _], layer_count) = (self.strides, self.cell_counts[1]);
        let get_range = |x: usize| x * plane_length..(x + 1) * plane_length;
        let [lower_x, upper_x] = [x, x + 1].map(|x| &self.conductances[0][get_range(x)]);
        let [y_conductances, z_conductances, inverse_pivots, sources] =
            [&self.conductances[1][..], &self.conductances[2], &self.inverse_pivots, sources]
                .map(|field| &field[get_range(x)]);
        let mut eliminated = vec![f32x8::splat(simd, 0.0); layer_count];
        for parity in 0..2 {
            let (new_weights, old_weights) =
                (load_lanes(simd, &PARITY_WEIGHTS, parity), load_lanes(simd, &PARITY_WEIGHTS, 1 - parity));
            for first_cell in (row_length..2 * row_length).step_by(LANE_COUNT) {
                let mut previous = f32x8::splat(simd, 0.0);
                for (layer, value) in eliminated.iter_mut().enumerate() {
                    let cell = first_cell + layer * row_length;
                    let x_terms = load_lanes(simd, lower_x, cell) * load_lanes(simd, adjacent_planes[0], cell)
                        + load_lanes(simd, upper_x, cell) * load_lanes(simd, adjacent_planes[1], cell);
                    let z_terms = load_lanes(simd, z_conductances, cell) * load_lanes(simd, plane, cell - 1)
                        + load_lanes(simd, z_conductances, cell + 1) * load_lanes(simd, plane, cell + 1);
                    let inverse_pivot = load_lanes(simd, inverse_pivots, cell);
                    previous = (load_lanes(simd, sources, cell) + x_terms + z_terms) * inverse_pivot
                        + load_lanes(simd, y_conductances, cell) * inverse_pivot * previous;
                    *value = previous;
                }
                previous = f32x8::splat(simd, 0.0);
                for (layer, &value) in eliminated.iter().enumerate().rev() {
                    let cell = first_cell + layer * row_length;
                    let factor =
                        load_lanes(simd, y_conductances, cell + row_length) * load_lanes(simd, inverse_pivots, cell);
                    previous = value + factor * previous;
                    let pressures = previous * new_weights + load_lanes(simd, plane, cell) * old_weights;
                    pressures.store_slice(&mut plane[cell..cell + LANE_COUNT]);
                }
            }
        }
    }
}

impl Level {
    /// Relaxes the odd planes and then the even ones, each in parallel.
    fn relax_columns(&mut self) {
        let Self { matrix, sources, pressures } = self;
        let plane_length = matrix.strides[0];
        for parity in [1, 0] {
            let (mut relaxed_planes, mut fixed_planes) = (Vec::new(), Vec::new());
            for (x, plane) in pressures.chunks_mut(plane_length).enumerate() {
                match x % 2 == parity {
                    true => relaxed_planes.extend((1..=matrix.cell_counts[0]).contains(&x).then_some((x, plane))),
                    false => fixed_planes.push(&*plane),
                }
            }
            relaxed_planes.into_par_iter().with_min_len(count_planes_per_task(plane_length)).for_each(|(x, plane)| {
                let adjacent_planes = [x - 1, x + 1].map(|x| fixed_planes[x / 2]);
                dispatch!(fearless_simd::Level::new(), simd => matrix.relax_plane(simd, x, sources, adjacent_planes, plane));
            });
        }
    }

    /// Sums the sources of each 2 × 2 block of columns into those of `coarse_level`.
    fn restrict_sources(&self, Self { matrix: coarse_matrix, sources: coarse_sources, .. }: &mut Self) {
        let Matrix { cell_counts: [x_count, _, z_count], strides, .. } = self.matrix;
        let planes = iter_planes_mut(coarse_sources, coarse_matrix.strides[0], coarse_matrix.cell_counts[0]);
        planes.for_each(|(coarse_x, plane)| {
            plane.fill(0.0);
            for x in 2 * coarse_x - 1..=(2 * coarse_x).min(x_count) {
                let rows = self.sources[x * strides[0]..].chunks(strides[1]);
                for (sums, row) in plane.chunks_mut(coarse_matrix.strides[1]).zip(rows) {
                    let pairs = row[1..z_count + 2].as_chunks().0;
                    sums[1..].iter_mut().zip(pairs).for_each(|(sum, [first, second])| *sum += first + second);
                }
            }
        });
    }

    /// Copies the pressures of `coarse_level` by piecewise constant interpolation.
    fn prolong_pressures(&mut self, coarse_level: &Self) {
        let Matrix { cell_counts: [x_count, _, z_count], strides, .. } = self.matrix;
        let coarse_strides = coarse_level.matrix.strides;
        iter_planes_mut(&mut self.pressures, strides[0], x_count).for_each(|(x, plane)| {
            let coarse_rows = coarse_level.pressures[x.div_ceil(2) * coarse_strides[0]..].chunks(coarse_strides[1]);
            for (row, coarse_row) in plane.chunks_mut(strides[1]).zip(coarse_rows) {
                let pairs = row[1..z_count + 2].as_chunks_mut().0;
                pairs.iter_mut().zip(&coarse_row[1..]).for_each(|(pair, &pressure)| *pair = [pressure; 2]);
                row[z_count + 1] = 0.0;
            }
        });
    }

    /// Returns pᵀb / pᵀAp.
    fn compute_step_size(&self) -> f32 {
        let Matrix { cell_counts, strides, .. } = self.matrix;
        let measure_plane = |outflows: &mut Vec<f32>, x: usize| {
            self.matrix.compute_outflows(&self.pressures, x, outflows);
            let [pressures, sources] =
                [&self.pressures, &self.sources].map(|field| &field[x * strides[0] + strides[1]..][..outflows.len()]);
            DVec2::new(compute_dot_product(pressures, sources), compute_dot_product(pressures, outflows))
        };
        let planes = (1..cell_counts[0] + 1).into_par_iter().with_min_len(count_planes_per_task(strides[0]));
        // A sequential sum is independent of the thread count.
        let sums: DVec2 = planes.map_init(Vec::new, measure_plane).collect::<Vec<_>>().into_iter().sum();
        if sums.y > 0.0 { (sums.x / sums.y) as f32 } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg32;

    use super::*;

    /// Odd and even counts exercise both cases of the coarsening.
    const CELL_COUNTS: [usize; 3] = [9, 4, 6];
    const GHOST_CELL_COUNT: usize = 3;
    const COLUMN_STRIDE: usize = CELL_COUNTS[1] + GHOST_CELL_COUNT;
    const GRID_STRIDES: [usize; 3] = [COLUMN_STRIDE * (CELL_COUNTS[2] + GHOST_CELL_COUNT), 1, COLUMN_STRIDE];

    /// Random conductances that are 20 times higher along Y, with a closed ground and a thin wall across part of Z.
    fn generate_conductances(rng: &mut Pcg32) -> [Vec<f32>; 3] {
        let strides = GRID_STRIDES;
        [0, 1, 2].map(|axis| {
            let generate_conductance = |cell: usize| {
                let (x, y, z) = (cell / strides[0], cell % strides[2], cell % strides[0] / strides[2]);
                let is_closed = (axis == 1 && y == 1) || (axis == 0 && x == 4 && y <= 3 && z <= 4);
                let anisotropy = if axis == 1 { 20.0 } else { 1.0 };
                if is_closed { 0.0 } else { anisotropy * rng.random_range(0.5..2.0) }
            };
            (0..(CELL_COUNTS[0] + GHOST_CELL_COUNT) * strides[0]).map(generate_conductance).collect()
        })
    }

    /// Assembles the seven-point matrix whose rows are `cells`.
    fn assemble_dense_matrix(cells: &[usize], conductances: &[Vec<f32>; 3]) -> DMatrix<f64> {
        let mut matrix = DMatrix::zeros(cells.len(), cells.len());
        for (row, &cell) in cells.iter().enumerate() {
            for (axis, stride) in GRID_STRIDES.into_iter().enumerate() {
                for (neighbour, face) in [(cell - stride, cell), (cell + stride, cell + stride)] {
                    let conductance = f64::from(conductances[axis][face]);
                    matrix[(row, row)] += conductance;
                    if let Ok(column) = cells.binary_search(&neighbour) {
                        matrix[(row, column)] -= conductance;
                    }
                }
            }
        }
        matrix
    }

    #[test]
    fn v_cycles_converge_to_the_dense_solution() {
        let mut rng = Pcg32::seed_from_u64(1);
        let conductances = generate_conductances(&mut rng);
        let mut multigrid = Multigrid::new(CELL_COUNTS, GRID_STRIDES, &conductances);
        let mut cells: Vec<usize> =
            iter_cells(CELL_COUNTS).map(|cell| compute_index(multigrid.grid_strides, cell)).collect();
        cells.sort_unstable();
        let matrix = assemble_dense_matrix(&cells, &conductances);
        let sources = DVector::from_fn(cells.len(), |_, _| rng.random_range(-1.0..1.0));
        let expected = matrix.clone().lu().solve(&sources).unwrap();

        let mut actual = DVector::zeros(cells.len());
        for _ in 0..8 {
            let residual = &sources - &matrix * &actual;
            let mut field = vec![0.0; conductances[0].len()];
            cells.iter().zip(&residual).for_each(|(&cell, &source)| field[cell] = source as f32);
            multigrid.run_cycle(&mut field);
            actual += DVector::from_fn(cells.len(), |row, _| f64::from(field[cells[row]]));
        }
        // Two V-cycles are expected to reduce the error tenfold, so eight leave at most 1e-4.
        let relative_error = (&actual - &expected).norm() / expected.norm();
        assert!(relative_error < 1e-4, "relative error is {relative_error}");
    }
}
