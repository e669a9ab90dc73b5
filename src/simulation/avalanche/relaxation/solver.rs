//! The state of the relaxation, and its block-parallel iteration.

use rayon::prelude::*;

use super::active_set::{ActiveSet, BLOCK_SIZE};
use super::block::Block;
use super::links::{SnowColumn, StabilityModel};
use crate::simulation::SnowParameters;
use crate::simulation::avalanche::overflow::redistribute_overflow;
use crate::simulation::budget::VolumeBudget;
use crate::simulation::graph::SiteGraph;

/// The count of sweeps between updates of the active constraints, which amortises the cost of an update.
pub(super) const SWEEPS_PER_ITERATION: usize = 8;
/// The upper bound of the over-relaxation factor. The iteration diverges at 2.
const MAX_RELAXATION_FACTOR: f64 = 1.8;
/// The over-relaxation factor starts at 1, and reaches 1.5 after this many sweeps.
const WARM_UP_SWEEP_COUNT: f64 = 40.0;
/// The fraction of a link's flow that can still flow back in the next iteration, for cohesionless snow. At 1, undoing
/// the initial overshoot takes tens of thousands of sweeps; at 0, piles deviate from a circle by 8%.
const COHESIONLESS_FLOW_RETENTION: f64 = 0.94;
/// The flow retention for cohesive snow, which is lower because smoothing hides the deviation.
const COHESIVE_FLOW_RETENTION: f64 = 0.5;
/// A site leaves the active set when one iteration changes its height by less than `CONVERGENCE_TOLERANCE * spacing`.
const CONVERGENCE_TOLERANCE: f64 = 0.006;
/// The relative increase of that tolerance at a cohesion of 1. Cohesive snow is smoothed afterwards.
const COHESIVE_TOLERANCE_GAIN: f32 = 10.0;
/// Heights that differ by less than this many site spacings are equal up to rounding error.
const EPSILON_IN_SPACINGS: f64 = 1e-6;
/// Snow is redistributed only if it exceeds a ceiling by more than this many site spacings.
const CEILING_TOLERANCE_IN_SPACINGS: f64 = 0.01;
/// With fewer active constraints, the scheduling overhead exceeds the gain of a parallel sweep.
const MIN_PARALLEL_CONSTRAINT_COUNT: usize = 8_000;

pub(super) struct RelaxationSolver<'a> {
    pub model: StabilityModel<'a>,
    /// The snow on each site.
    pub columns: Vec<SnowColumn>,
    pub blocks: Vec<Block>,
    pub active_set: ActiveSet,
    /// The height change below which a site has converged, in its spacings.
    pub convergence_tolerance: f64,
    /// The tolerance for equal heights, in metres.
    pub epsilon: f64,
}

impl<'a> RelaxationSolver<'a> {
    pub fn new(graph: &'a SiteGraph, snow: &'a SnowParameters, pinned_depths: &[f32], depths: &[f32]) -> Self {
        let site_count = graph.sites.len();
        let tolerance_scale = 1.0 + COHESIVE_TOLERANCE_GAIN * snow.cohesion.min(1.0) * snow.repose_gradient().min(1.0);
        let create_block = |first_site: usize| Block::new(first_site..site_count.min(first_site + BLOCK_SIZE));
        Self {
            model: StabilityModel::new(graph, snow),
            columns: graph.map_sites(|index, site| SnowColumn::new(site, depths[index], pinned_depths[index])),
            blocks: (0..site_count).step_by(BLOCK_SIZE).map(create_block).collect(),
            active_set: ActiveSet::new(site_count),
            convergence_tolerance: CONVERGENCE_TOLERANCE * f64::from(tolerance_scale),
            epsilon: EPSILON_IN_SPACINGS * f64::from(graph.spacing),
        }
    }

    /// Builds the constraints of the sites for which `is_included` holds in parallel, ahead of a sequential search.
    pub fn build_constraints(&mut self, is_included: impl Fn(usize) -> bool + Sync) {
        let Self { model, columns, blocks, .. } = self;
        blocks.par_iter_mut().for_each(|block| {
            for site in block.sites.clone().filter(|&site| is_included(site)) {
                block.get_or_build_constraints(model, columns, site);
            }
        });
    }

    pub fn activate_unstable_sites(&mut self) {
        let Self { model, columns, blocks, active_set, convergence_tolerance: tolerance, .. } = self;
        blocks.par_iter_mut().for_each(|block| block.activate_unstable_sites(model, columns, active_set, *tolerance));
    }

    /// Sweeps the active constraints `SWEEPS_PER_ITERATION` times and updates the active set. Returns the moved volume.
    pub fn run_iteration(&mut self, previous_sweep_count: usize) -> f64 {
        let relaxation_factor =
            MAX_RELAXATION_FACTOR.min(2.0 - WARM_UP_SWEEP_COUNT / (previous_sweep_count as f64 + WARM_UP_SWEEP_COUNT));
        let Self { model, columns, blocks, active_set, convergence_tolerance, .. } = self;
        blocks
            .par_iter_mut()
            .for_each(|block| block.collect_active_constraints(model, columns, active_set, relaxation_factor));
        let external_targets: Vec<usize> = blocks.iter().flat_map(Block::iter_external_targets).collect();
        external_targets.into_iter().for_each(|site| blocks[site / BLOCK_SIZE].track_site(site, columns));

        let constraint_count: usize = blocks.iter().map(Block::count_active_constraints).sum();
        let min_blocks_per_task = if constraint_count < MIN_PARALLEL_CONSTRAINT_COUNT { usize::MAX } else { 1 };
        for _ in 0..SWEEPS_PER_ITERATION {
            let tasks = blocks.par_iter_mut().zip(columns.par_chunks_mut(BLOCK_SIZE)).with_min_len(min_blocks_per_task);
            tasks.for_each(|(block, block_columns)| block.sweep_internal_constraints(block_columns));
            blocks.iter_mut().for_each(|block| block.sweep_external_constraints(columns));
        }

        let flow_retention =
            if model.snow.cohesion > 0.0 { COHESIVE_FLOW_RETENTION } else { COHESIONLESS_FLOW_RETENTION };
        let moved_volumes: Vec<f64> = blocks
            .par_iter_mut()
            .with_min_len(min_blocks_per_task)
            .map(|block| {
                block.finish_iteration(model.graph, columns, active_set, flow_retention, *convergence_tolerance)
            })
            .collect();
        // A sequential sum is independent of the thread count.
        moved_volumes.iter().sum()
    }

    /// Empties all outlets, and returns the landing site and the volume of each resulting particle.
    pub fn emit_particles(&mut self) -> Vec<(Option<usize>, f64)> {
        self.blocks.par_iter_mut().flat_map_iter(|block| block.emit_particles(&self.model, &self.columns)).collect()
    }

    /// Redistributes the snow that exceeds a ceiling, and activates the modified sites.
    pub fn enforce_ceilings(&mut self, budget: &mut VolumeBudget) {
        let graph = self.model.graph;
        let tolerance = CEILING_TOLERANCE_IN_SPACINGS * f64::from(graph.spacing);
        if self.columns.iter().any(|column| column.top > column.ceiling + tolerance) {
            let (mut depths, mut modified_sites) = (self.compute_depths(), Vec::new());
            budget.melted += redistribute_overflow(graph, &mut depths, |site| modified_sites.push(site));
            for site in modified_sites {
                self.columns[site].top = f64::from(graph.sites[site].floor()) + f64::from(depths[site]);
                self.active_set.insert(site);
            }
        }
    }

    pub fn compute_depths(&self) -> Vec<f32> {
        self.model.graph.map_sites(|index, site| (self.columns[index].top - f64::from(site.floor())).max(0.0) as f32)
    }
}
