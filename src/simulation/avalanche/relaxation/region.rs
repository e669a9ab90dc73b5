//! Exclusive access to an aligned range of sites, so that threads can build piles in separate ranges.

use std::ops::{Index, IndexMut};

use rayon::prelude::*;

use super::active_set::BLOCK_SIZE;
use super::block::{Block, ConstraintRanges};
use super::links::{SnowColumn, StabilityModel};
use super::solver::RelaxationSolver;

/// A part of a slice, with the indices of the whole slice.
pub(super) struct OffsetSlice<'a, T> {
    pub first_index: usize,
    pub values: &'a mut [T],
}

impl<'a, T: Send> OffsetSlice<'a, T> {
    /// Splits `values` into parts of `length`.
    pub fn split(values: &'a mut [T], length: usize) -> impl IndexedParallelIterator<Item = Self> {
        values
            .par_chunks_mut(length)
            .enumerate()
            .map(move |(index, values)| Self { first_index: index * length, values })
    }
}

impl<T> Index<usize> for OffsetSlice<'_, T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        &self.values[index.wrapping_sub(self.first_index)]
    }
}

impl<T> IndexMut<usize> for OffsetSlice<'_, T> {
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.values[index.wrapping_sub(self.first_index)]
    }
}

/// The solver's state for the sites whose indices differ only in their low `index_bit_count` bits.
pub(super) struct Region<'a> {
    pub model: &'a StabilityModel<'a>,
    pub columns: OffsetSlice<'a, SnowColumn>,
    pub blocks: OffsetSlice<'a, Block>,
    /// The tolerance for equal heights, in metres.
    pub epsilon: f64,
    index_bit_count: u32,
}

impl<'a> Region<'a> {
    /// Splits `solver` into regions of 2^`index_bit_count` sites, which must be at least one block.
    pub fn split(
        solver: &'a mut RelaxationSolver<'_>,
        index_bit_count: u32,
    ) -> impl IndexedParallelIterator<Item = Self> {
        let (model, epsilon, site_count) = (&solver.model, solver.epsilon, 1 << index_bit_count);
        let blocks = OffsetSlice::split(&mut solver.blocks, site_count / BLOCK_SIZE);
        let parts = OffsetSlice::split(&mut solver.columns, site_count).zip(blocks);
        parts.map(move |(columns, blocks)| Self { model, columns, blocks, epsilon, index_bit_count })
    }

    /// Returns the constraints of `site`, or `None` if any of them involves a site outside the region.
    pub fn find_constraints(&mut self, site: usize) -> Option<ConstraintRanges> {
        let block = &mut self.blocks[site / BLOCK_SIZE];
        let can_build = block.has_constraints(site) || self.model.count_edge_index_bits(site) <= self.index_bit_count;
        let ranges = can_build.then(|| block.get_or_build_constraints(self.model, &self.columns, site))?;
        (u32::from(ranges.index_bit_count) <= self.index_bit_count).then_some(ranges)
    }
}
