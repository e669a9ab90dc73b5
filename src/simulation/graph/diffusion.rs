//! Solves the screened Poisson equation `x − ∇·(L²∇x) = f` on the site graph, for a smoothing length L in metres.
//!
//! The finite-volume form is `massᵢ·xᵢ + Σⱼ L²ᵢⱼ·conductanceᵢⱼ·(xᵢ − xⱼ) = sourceᵢ`, where the mass is an area and the
//! source is `f` times an area. It is solved by Jacobi iteration with Chebyshev acceleration (Golub and Varga 1961),
//! which needs no reduction across threads and so gives identical results for any thread count.
//!
//! The iteration count is fixed in advance. It reduces the initial error to about 1% for L up to 35 finest spacings;
//! for a larger L it is capped and the error is larger.

use std::ops::Sub;

use rayon::prelude::*;

use super::field_value::FieldValue;
use super::half_edge::{EdgeKind, HalfEdge};
use super::site_graph::SiteGraph;

/// The number of matrix rows in a block, which is the unit of parallel work.
const BLOCK_ROW_COUNT: usize = 1024;
/// The minimum number of blocks in one parallel task, which amortises the scheduling overhead.
const MIN_BLOCKS_PER_TASK: usize = 2;
/// The number of off-diagonal entries stored in each row. Most sites have four edges with a nonzero dual length.
const ROW_WIDTH: usize = 4;
/// The lower limit of L / spacing in the convergence estimates, which hold only asymptotically.
const MIN_RELATIVE_LENGTH: f32 = 0.5;
/// Iterations per unit of L / spacing. Each multiplies the error by `exp(−spacing / (√2·L))`, which leaves about 1%.
const ITERATIONS_PER_RELATIVE_LENGTH: f32 = 7.0;
/// The fraction of the iterations that a solve with a low accuracy takes.
const LOW_ACCURACY_FRACTION: f32 = 0.65;
/// Bounds the cost of a solve with a large L.
const MAX_ITERATION_COUNT: f32 = 300.0;
/// Iterations added to the estimate, to cover its truncation and the unaccelerated first step.
const EXTRA_ITERATION_COUNT: usize = 2;

/// A block with a weaker coupling has sites much further apart than L. Each Jacobi iteration multiplies its error by
/// at most this value, so it runs only in the first and last `WEAK_ITERATION_COUNT` iterations, without acceleration.
const MAX_WEAK_COUPLING: f32 = 0.2;
const WEAK_ITERATION_COUNT: usize = 2;

/// An off-diagonal entry that does not fit in its row's [`ROW_WIDTH`] slots.
struct OverflowEntry {
    /// The row index within the block.
    row: u32,
    neighbour_site: u32,
    weight: f32,
}

/// The matrix rows of consecutive sites in hybrid ELLPACK and coordinate format, each divided by its diagonal.
#[derive(Default)]
struct MatrixBlock {
    /// The neighbour indices and weights of each row. Unused slots have weight 0.
    rows: Vec<([u32; ROW_WIDTH], [f32; ROW_WIDTH])>,
    overflow_entries: Vec<OverflowEntry>,
    diagonals: Vec<f32>,
    /// The maximum sum of the off-diagonal weights of a row.
    max_coupling: f32,
}

impl MatrixBlock {
    /// Appends the row of `site`. `entries` yields each neighbour's index and weight.
    fn push_row(&mut self, site: usize, mass: f32, entries: impl Iterator<Item = (u32, f32)>) {
        let (row, first_overflow_index) = (self.rows.len() as u32, self.overflow_entries.len());
        let (mut neighbour_sites, mut weights, mut diagonal) = ([site as u32; ROW_WIDTH], [0.0; ROW_WIDTH], mass);
        for (slot, (neighbour_site, weight)) in entries.enumerate() {
            diagonal += weight;
            if slot < ROW_WIDTH {
                (neighbour_sites[slot], weights[slot]) = (neighbour_site, weight);
            } else {
                self.overflow_entries.push(OverflowEntry { row, neighbour_site, weight });
            }
        }
        self.overflow_entries[first_overflow_index..].iter_mut().for_each(|entry| entry.weight /= diagonal);
        self.rows.push((neighbour_sites, weights.map(|weight| weight / diagonal)));
        self.diagonals.push(diagonal);
        self.max_coupling = self.max_coupling.max(1.0 - mass / diagonal);
    }

    /// Applies one iteration with the relaxation factor `omega`. On entry, `next` holds the iterate before `current`.
    fn relax_rows<T: FieldValue + Sub<Output = T>>(&self, current: &[T], sources: &[T], omega: f32, next: &mut [T]) {
        for ((value, &source), (neighbour_sites, weights)) in next.iter_mut().zip(sources).zip(&self.rows) {
            let get_term = |slot: usize| current[neighbour_sites[slot] as usize] * weights[slot];
            let jacobi_value = source + (get_term(0) + get_term(1)) + (get_term(2) + get_term(3));
            *value = *value + (jacobi_value - *value) * omega;
        }
        for &OverflowEntry { row, neighbour_site, weight } in &self.overflow_entries {
            next[row as usize] = next[row as usize] + current[neighbour_site as usize] * (omega * weight);
        }
    }
}

/// An assembled diffusion operator, which can be applied to several fields.
pub struct Diffusion {
    blocks: Vec<MatrixBlock>,
    /// The spectral radius of the Jacobi iteration on a uniform grid at the finest spacing.
    spectral_radius: f32,
    iteration_count: usize,
}

impl Diffusion {
    /// Assembles the operator over continuous edges.
    ///
    /// `get_squared_length(site, neighbour_site)` returns L², and `max_length` is the maximum L. `get_mass(site)`
    /// returns the site's area plus the weight of any coupling to a Dirichlet boundary with the value 0.
    pub fn new(
        graph: &SiteGraph,
        max_length: f32,
        get_mass: impl Fn(usize) -> f32 + Sync,
        get_squared_length: impl Fn(usize, usize) -> f32 + Sync,
    ) -> Self {
        let get_coupling = |site: usize, edge: &HalfEdge| {
            let neighbour_site = edge.target as usize;
            (edge.kind == EdgeKind::Continuous).then(|| (neighbour_site, get_squared_length(site, neighbour_site)))
        };
        Self::with_coupling(graph, max_length, get_mass, get_coupling)
    }

    /// Assembles the operator over edges of any kind. `get_coupling(site, edge)` returns the neighbouring site and L²,
    /// or `None` for no flux. See [`new`](Self::new) for `max_length` and `get_mass`.
    pub fn with_coupling(
        graph: &SiteGraph,
        max_length: f32,
        get_mass: impl Fn(usize) -> f32 + Sync,
        get_coupling: impl Fn(usize, &HalfEdge) -> Option<(usize, f32)> + Sync,
    ) -> Self {
        let build_block = |block_index: usize, row_count: usize| {
            let mut block = MatrixBlock::default();
            block.rows.reserve_exact(row_count);
            for site in (block_index * BLOCK_ROW_COUNT..).take(row_count) {
                let entries = graph.get_edges(site).iter().filter(|edge| edge.dual_length > 0.0).filter_map(|edge| {
                    let (neighbour_site, squared_length) = get_coupling(site, edge)?;
                    (squared_length > 0.0).then(|| (neighbour_site as u32, squared_length * edge.conductance()))
                });
                block.push_row(site, get_mass(site), entries);
            }
            block
        };
        let site_chunks = graph.sites.par_chunks(BLOCK_ROW_COUNT).enumerate();
        let relative_length = (max_length / graph.spacing).max(MIN_RELATIVE_LENGTH);
        Self {
            blocks: site_chunks.map(|(block_index, sites)| build_block(block_index, sites.len())).collect(),
            spectral_radius: 1.0 / (1.0 + 0.25 / (relative_length * relative_length)),
            iteration_count: (ITERATIONS_PER_RELATIVE_LENGTH * relative_length).min(MAX_ITERATION_COUNT) as usize
                + EXTRA_ITERATION_COUNT,
        }
    }

    /// Leaves about 5% of the initial error, which suffices for a field that is smoothed again or is only noise.
    pub fn with_low_accuracy(self) -> Self {
        Self { iteration_count: (LOW_ACCURACY_FRACTION * self.iteration_count as f32).ceil() as usize, ..self }
    }

    /// Solves for the right-hand side `sources`, which are values times areas, starting from `initial_guess`.
    pub fn solve<T: FieldValue + Sub<Output = T>>(&self, sources: Vec<T>, initial_guess: Vec<T>) -> Vec<T> {
        let mut scaled_sources = sources;
        scaled_sources.par_chunks_mut(BLOCK_ROW_COUNT).zip(&self.blocks).for_each(|(sources, block)| {
            for (source, diagonal) in sources.iter_mut().zip(&block.diagonals) {
                *source = *source * diagonal.recip();
            }
        });
        let (mut previous, mut current) = (initial_guess.clone(), initial_guess);
        let squared_radius = self.spectral_radius * self.spectral_radius;
        let mut omega = 1.0;
        for iteration in 0..self.iteration_count {
            crate::runtime::check_interrupt();
            crate::runtime::record_work(1, "diffusion iterations");
            let updates_weak_blocks = iteration.min(self.iteration_count - 1 - iteration) < WEAK_ITERATION_COUNT;
            previous
                .par_chunks_mut(BLOCK_ROW_COUNT)
                .zip(scaled_sources.par_chunks(BLOCK_ROW_COUNT))
                .zip(&self.blocks)
                .with_min_len(MIN_BLOCKS_PER_TASK)
                .for_each(|((next, sources), block)| {
                    if block.max_coupling > MAX_WEAK_COUPLING {
                        block.relax_rows(&current, sources, omega, next);
                    } else if updates_weak_blocks {
                        block.relax_rows(&current, sources, 1.0, next);
                    }
                });
            std::mem::swap(&mut previous, &mut current);
            omega = 1.0 / (1.0 - squared_radius * if iteration == 0 { 0.5 } else { omega / 4.0 });
        }
        current
    }

    /// Smooths `field`. The operator's mass must be the site area.
    pub fn diffuse<T: FieldValue + Sub<Output = T>>(&self, graph: &SiteGraph, field: Vec<T>) -> Vec<T> {
        self.solve(graph.map_sites(|site_index, site| field[site_index] * site.area), field)
    }

    /// Smooths a non-negative `field`, and clamps the solver's undershoot to 0.
    pub fn diffuse_non_negative(&self, graph: &SiteGraph, field: Vec<f32>) -> Vec<f32> {
        let mut smoothed_field = self.diffuse(graph, field);
        smoothed_field.iter_mut().for_each(|value| *value = value.max(0.0));
        smoothed_field
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg32;

    use super::*;
    use crate::simulation::graph::fixtures::build_grid_graph;

    const SPACING: f32 = 0.25;
    /// The documented error reduction. Chebyshev's bound holds in the norm that is weighted by the matrix diagonal.
    const MAX_RELATIVE_ERROR: f64 = 0.012;

    fn assert_matches_dense_solve(
        graph: &SiteGraph,
        max_length: f32,
        get_mass: impl Fn(usize) -> f32 + Sync,
        get_squared_length: impl Fn(usize, usize) -> f32 + Sync,
    ) {
        let site_count = graph.sites.len();
        let mut matrix = DMatrix::<f64>::zeros(site_count, site_count);
        for site in 0..site_count {
            matrix[(site, site)] = f64::from(get_mass(site));
            for edge in graph.iter_continuous_edges(site) {
                let neighbour_site = edge.target as usize;
                let weight = get_squared_length(site, neighbour_site) * edge.dual_length / edge.offset.length();
                matrix[(site, site)] += f64::from(weight);
                matrix[(site, neighbour_site)] -= f64::from(weight);
            }
        }
        let mut rng = Pcg32::seed_from_u64(1);
        let sources: Vec<f32> = graph.sites.iter().map(|site| site.area * rng.random::<f32>()).collect();
        let to_vector = |values: &[f32]| DVector::from_iterator(site_count, values.iter().copied().map(f64::from));
        let norm_weights = matrix.diagonal().map(f64::sqrt);
        let expected = matrix.cholesky().expect("the matrix is positive definite").solve(&to_vector(&sources));

        // With an initial guess of 0, the initial error is the solution itself.
        let diffusion = Diffusion::new(graph, max_length, get_mass, get_squared_length);
        let error = to_vector(&diffusion.solve(sources.clone(), vec![0.0; site_count])) - &expected;
        let relative_error = error.component_mul(&norm_weights).norm() / expected.component_mul(&norm_weights).norm();
        assert!(relative_error < MAX_RELATIVE_ERROR, "relative error {relative_error} at max_length {max_length}");
    }

    #[test]
    fn uniform_length_matches_dense_solve() {
        let graph = build_grid_graph(14, 11, SPACING, |_| 0.0);
        for length in [0.2, 1.0, 4.0, 12.0].map(|relative_length| relative_length * SPACING) {
            assert_matches_dense_solve(&graph, length, |site| graph.sites[site].area, |_, _| length * length);
        }
    }

    #[test]
    fn variable_length_and_dirichlet_boundary_match_dense_solve() {
        let graph = build_grid_graph(12, 12, SPACING, |_| 0.0);
        let max_length = 3.0 * SPACING;
        let get_mass = |site: usize| graph.sites[site].area + if site < 12 { max_length * max_length } else { 0.0 };
        // The length is 0 on a quarter of the edges, which removes them from the matrix.
        let get_squared_length =
            |site: usize, neighbour_site: usize| (((site + neighbour_site) / 2 % 4) as f32 * SPACING).powi(2);
        assert_matches_dense_solve(&graph, max_length, get_mass, get_squared_length);
    }

    #[test]
    fn overflow_entries_in_several_blocks_match_dense_solve() {
        let mut graph = build_grid_graph(34, 33, SPACING, |_| 0.0);
        assert!(graph.sites.len() > BLOCK_ROW_COUNT);
        graph.edges.iter_mut().for_each(|edge| edge.dual_length = edge.dual_length.max(0.5 * SPACING));
        // The diagonals raise a row's total conductance from 4 to 4 + √2, which is less than 4 × 1.2².
        let length = 2.0 * SPACING;
        assert_matches_dense_solve(&graph, 1.2 * length, |site| graph.sites[site].area, |_, _| length * length);
    }
}
