//! Anderson acceleration of a fixed-point iteration x ← g(x) (Walker and Ni 2011).
//!
//! The next iterate is the affine combination of the last few values of g whose residuals g(x) − x have the least
//! norm. It removes slowly decaying modes, such as the growth of a long wake, and damps oscillating ones.

use std::collections::VecDeque;

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::planes::compute_dot_product;

/// The number of past iterates that are combined. Tuned for convergence.
const HISTORY_LENGTH: usize = 6;
/// The relative increase of the Gram matrix's diagonal, which bounds the weights of nearly parallel residuals.
const REGULARIZATION: f64 = 1e-4;
/// The number of values in one parallel task, which amortises the scheduling overhead.
const VALUES_PER_TASK: usize = 8192;

/// The fields of one value of g, and its residual.
struct Iterate<const N: usize> {
    fields: [Vec<f32>; N],
    residuals: Vec<f32>,
    /// The dot product of the residual with itself and with each earlier one, from the latest back.
    products: Vec<f64>,
}

#[derive(Default)]
pub struct AndersonMixer<const N: usize> {
    history: VecDeque<Iterate<N>>,
}

impl<const N: usize> AndersonMixer<N> {
    /// Replaces `fields`, which hold g(x), by the next iterate. `residuals` may cover only some of the fields.
    pub fn mix_iterates(&mut self, mut fields: [&mut Vec<f32>; N], residuals: Vec<f32>) {
        let oldest = (self.history.len() == HISTORY_LENGTH).then(|| self.history.pop_front()).flatten();
        let mut copies = oldest.map_or_else(|| std::array::repeat(Vec::new()), |iterate| iterate.fields);
        copies.par_iter_mut().zip(&fields).for_each(|(copy, field)| copy.clone_from(field));
        let earlier_residuals = self.history.par_iter().rev().map(|iterate| &iterate.residuals);
        let all_residuals = rayon::iter::once(&residuals).chain(earlier_residuals);
        let products = all_residuals.map(|other| compute_dot_product(&residuals, other)).collect();
        self.history.push_back(Iterate { fields: copies, residuals, products });
        let Some(weights) = self.solve_weights() else { return };
        let latest = &self.history[self.history.len() - 1];
        fields.par_iter_mut().enumerate().for_each(|(field_index, field)| {
            field.par_chunks_mut(VALUES_PER_TASK).enumerate().for_each(|(task_index, values)| {
                let start = task_index * VALUES_PER_TASK;
                // Adding differences leaves prescribed values exact.
                for (iterate, &weight) in self.history.iter().zip(&weights).take(self.history.len() - 1) {
                    let pairs = iterate.fields[field_index][start..].iter().zip(&latest.fields[field_index][start..]);
                    for (value, (past, latest)) in values.iter_mut().zip(pairs) {
                        *value += weight as f32 * (past - latest);
                    }
                }
            });
        });
    }

    /// Returns the weights, with a sum of 1, that minimise the norm of the combined residual.
    fn solve_weights(&self) -> Option<DVector<f64>> {
        let count = self.history.len();
        let mut gram_matrix = DMatrix::zeros(count, count);
        // The Cholesky decomposition reads only the lower triangle.
        for (row, column) in (0..count).flat_map(|row| (0..=row).map(move |column| (row, column))) {
            let product = self.history[row].products[row - column];
            gram_matrix[(row, column)] = product * if row == column { 1.0 + REGULARIZATION } else { 1.0 };
        }
        let weights = gram_matrix.cholesky()?.solve(&DVector::repeat(count, 1.0));
        Some(&weights / weights.sum())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_and_an_oscillating_mode_converge_in_a_few_iterations() {
        let (factors, expected) = ([0.9_f32, -1.0], [2.0_f32, 5.0]);
        let (mut mixer, mut values) = (AndersonMixer::default(), vec![0.0_f32; 2]);
        for _ in 0..8 {
            let residuals = [0, 1].map(|mode| (factors[mode] - 1.0) * (values[mode] - expected[mode]));
            values.iter_mut().zip(residuals).for_each(|(value, residual)| *value += residual);
            mixer.mix_iterates([&mut values], residuals.into());
        }
        // Without mixing, the errors would be 0.86 and 5.
        assert!(values.iter().zip(expected).all(|(value, expected)| (value - expected).abs() < 0.01), "{values:?}");
    }
}
