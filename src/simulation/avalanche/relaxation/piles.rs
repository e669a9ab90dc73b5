//! Builds piles from the volumes that run-off and falling particles deliver to the sites.
//!
//! Adjacent piles must grow simultaneously, so each pass deposits a decreasing increment of every source.

use std::time::Instant;

use glam::Vec2;
use rayon::prelude::*;

use super::active_set::BLOCK_SIZE;
use super::block::create_particle;
use super::clustering::{Cluster, SourceClusterer};
use super::links::StabilityModel;
use super::priority_flood::{Overflow, PriorityFlood, Remainder, SiteState};
use super::region::{OffsetSlice, Region};
use super::solver::RelaxationSolver;
use crate::simulation::Snowpack;
use crate::simulation::avalanche::inflow::{InflowPaths, MIN_SOURCES_PER_TASK};
use crate::simulation::avalanche::particles::{PARTICLE_COUNT, displace_particle};
use crate::simulation::avalanche::sort_key::to_sort_key;
use crate::simulation::budget::VolumeBudget;
use crate::simulation::graph::SiteGraph;

/// The increments of a source of particles, whose scatter is larger than the error of coarse increments. Tuned by eye.
const COARSE_INCREMENTS: Increments = Increments { fraction: 0.55, min_fraction: 0.05, min_cell_count: 40.0 };
/// The increments at the base of a slope, which keep the section of a bank within 6% of its mean. Sticky snow is
/// smoothed afterwards, so it needs none.
const FINE_INCREMENTS: Increments = Increments { fraction: 0.12, min_fraction: 0.04, min_cell_count: 0.5 };
/// Particles can scatter back onto the pile that emitted them, so after this many passes they fall vertically.
const SCATTERING_PASS_COUNT: usize = 20;
/// Any volume that is pending after this many passes is added to its site, for the sweeps to relax.
const MAX_PASS_COUNT: usize = 64;
/// Piles are first built in regions of 2 to this power sites. Each further level has 2^`REGION_BIT_STEP` times as many.
const MIN_REGION_BIT_COUNT: u32 = 13;
const REGION_BIT_STEP: usize = 2;
/// Fewer clusters are built in one region. They are then large, and would mostly be deferred.
const MIN_PARALLEL_CLUSTER_COUNT: usize = 256;

/// How much of a source one pass deposits.
struct Increments {
    /// The fraction of the pending volume.
    fraction: f64,
    /// The minimum as a fraction of the total volume, which bounds the pass count.
    min_fraction: f64,
    /// The minimum in units of `repose_gradient * spacing³`, below which a pile spans only a few sites.
    min_cell_count: f64,
}

pub(super) struct PileBuilder<'a> {
    /// The volume at each site that is not yet deposited, in m³.
    pending_volumes: Vec<f64>,
    /// The volume that each site has received since its pending volume was last zero, in m³.
    total_volumes: Vec<f64>,
    /// The sites with a positive pending volume.
    source_sites: Vec<usize>,
    clusterer: SourceClusterer<'a>,
    flood_states: Vec<SiteState>,
    inflow_paths: &'a InflowPaths,
}

impl<'a> PileBuilder<'a> {
    pub fn new(graph: &'a SiteGraph, inflow_paths: &'a InflowPaths) -> Self {
        let site_count = graph.sites.len();
        Self {
            pending_volumes: vec![0.0; site_count],
            total_volumes: vec![0.0; site_count],
            source_sites: Vec::new(),
            clusterer: SourceClusterer::new(graph),
            flood_states: vec![SiteState::UNREACHED; site_count],
            inflow_paths,
        }
    }

    fn add_source(&mut self, site: usize, volume: f64) {
        if self.pending_volumes[site] == 0.0 && volume > 0.0 {
            self.source_sites.push(site);
            self.total_volumes[site] = 0.0;
        }
        self.pending_volumes[site] += volume;
        self.total_volumes[site] += volume;
    }

    /// Converts the snow above `initial_depths` into sources, except for the height of a pile whose radius is one
    /// site spacing or one smoothing length.
    pub fn extract_runoff_deposits(&mut self, solver: &mut RelaxationSolver<'_>, initial_depths: &[f32]) {
        let (graph, snow) = (solver.model.graph, solver.model.snow);
        let smoothing_length = (snow.depth * snow.cohesion.min(1.0)).max(snow.flutter.min(snow.depth));
        for (site_index, (site, column)) in graph.sites.iter().zip(&mut solver.columns).enumerate() {
            let min_pile_height = solver.model.compute_mean_gradient(site_index) * smoothing_length.max(site.spacing);
            let max_depth = initial_depths[site_index] + min_pile_height;
            let max_top = column.base.max(f64::from(site.floor()) + f64::from(max_depth));
            if column.top > max_top {
                self.add_source(site_index, (column.top - max_top) * column.area);
                column.top = max_top;
            }
        }
    }

    /// Adds each particle as a source, or to `budget` if it leaves the scene or lands on a bare site.
    pub fn add_particles(
        &mut self,
        graph: &SiteGraph,
        particles: impl IntoIterator<Item = (Option<usize>, f64)>,
        budget: &mut VolumeBudget,
    ) {
        for (landing_site, volume) in particles {
            match landing_site {
                None => budget.left_scene += volume,
                Some(site) if graph.sites[site].is_bare => budget.melted += graph.sites[site].budget_weight() * volume,
                Some(site) => self.add_source(site, volume),
            }
        }
    }

    /// Deposits all sources, including the overflow of their piles. Returns the initial pending volume.
    pub fn build_piles(
        &mut self,
        solver: &mut RelaxationSolver<'_>,
        snowpack: &mut Snowpack,
        deadline: Option<Instant>,
    ) -> f64 {
        let graph = solver.model.graph;
        let initial_volume = self.source_sites.iter().map(|&site| self.pending_volumes[site]).sum();
        for pass_index in 0..MAX_PASS_COUNT {
            if self.source_sites.is_empty() {
                break;
            }
            let increments = self.take_increments(&solver.model);
            // `snowpack` still has the depths that the run-off left.
            let is_buried = |site_index: usize| {
                let site = &graph.sites[site_index];
                let gain =
                    solver.columns[site_index].top - f64::from(site.floor()) - f64::from(snowpack.depths[site_index]);
                gain > solver.convergence_tolerance * f64::from(site.spacing)
            };
            let increments =
                self.inflow_paths.trace_upstream(graph, increments, |site| self.total_volumes[site], is_buried);
            let mut clusters = self.clusterer.cluster_sources(increments, &solver.model, &solver.columns);
            // The cost of a flood is that of the existing pile's flank, so the small volumes go first. The result depends
            // on that order, so the regions may change it only among similar volumes.
            clusters.par_sort_unstable_by_key(|cluster| (to_sort_key(cluster.volume), cluster.site));
            let get_exponent = |cluster: &Cluster| cluster.volume.to_bits() >> (f64::MANTISSA_DIGITS - 1);
            let batches = clusters.chunk_by(|a, b| get_exponent(a) == get_exponent(b));
            let overflows: Vec<_> =
                batches.flat_map(|batch| self.deposit_clusters(solver, batch.to_vec(), deadline)).collect();
            for (overflow, half_extent) in overflows {
                let landing_sites = find_overflow_landing_sites(solver, &overflow, half_extent, pass_index);
                let (source, volume) = (&graph.sites[overflow.site], overflow.volume / PARTICLE_COUNT as f64);
                let particles = landing_sites.map(|site| create_particle(source, site, volume));
                self.add_particles(graph, particles, &mut snowpack.budget);
            }
            snowpack.pass_count += 1;
        }
        for site in self.source_sites.drain(..) {
            solver.columns[site].add_volume(std::mem::take(&mut self.pending_volumes[site]));
        }
        initial_volume
    }

    /// Builds the piles of `clusters` in separate regions in parallel, and in ever larger ones for those that cross a
    /// border. The regions are fixed, so the thread count changes no result. Returns each overflow with its extent.
    fn deposit_clusters(
        &mut self,
        solver: &mut RelaxationSolver<'_>,
        mut clusters: Vec<Cluster>,
        deadline: Option<Instant>,
    ) -> Vec<(Overflow, Vec2)> {
        let (mut overflows, max_bit_count) = (Vec::new(), solver.columns.len().bit_width().max(MIN_REGION_BIT_COUNT));
        for bit_count in (MIN_REGION_BIT_COUNT..).step_by(REGION_BIT_STEP) {
            if clusters.is_empty() {
                break;
            }
            let bit_count = if clusters.len() < MIN_PARALLEL_CLUSTER_COUNT { max_bit_count } else { bit_count };
            clusters.par_sort_by_key(|cluster| cluster.site >> bit_count);
            let deposit_in_region =
                |(region_index, (region, states)): (usize, (Region<'_>, OffsetSlice<'_, SiteState>))| {
                    let [start, end] = [region_index, region_index + 1]
                        .map(|index| clusters.partition_point(|cluster| cluster.site >> bit_count < index));
                    let mut flood = PriorityFlood::new(region, states);
                    let deposit_cluster = |&cluster: &Cluster| match has_deadline_passed(deadline) {
                        true => Some((cluster, Remainder::Deferred(cluster.volume))),
                        false => Some((cluster, flood.deposit_volume(cluster.site, cluster.volume)?)),
                    };
                    clusters[start..end].iter().filter_map(deposit_cluster).collect::<Vec<_>>()
                };
            let regions =
                Region::split(solver, bit_count).zip(OffsetSlice::split(&mut self.flood_states, 1 << bit_count));
            let remainders: Vec<_> = regions.enumerate().with_max_len(1).flat_map_iter(deposit_in_region).collect();
            clusters.clear();
            let is_late = has_deadline_passed(deadline);
            for (cluster, remainder) in remainders {
                match remainder {
                    Remainder::Overflow(overflow) => overflows.push((overflow, cluster.half_extent)),
                    Remainder::Deferred(volume) if is_late => solver.columns[cluster.site].add_volume(volume),
                    Remainder::Deferred(volume) => clusters.push(Cluster { volume, ..cluster }),
                }
            }
        }
        overflows
    }

    /// Subtracts one increment from each source, and returns the pairs of site and volume.
    fn take_increments(&mut self, model: &StabilityModel<'_>) -> Vec<(usize, f64)> {
        let compute_increment = |&site: &usize| {
            let cell_volume =
                f64::from(model.compute_mean_gradient(site)) * f64::from(model.graph.sites[site].spacing).powi(3);
            let increments = if !model.snow.is_sticky() && model.is_at_slope_base(site) {
                FINE_INCREMENTS
            } else {
                COARSE_INCREMENTS
            };
            let volume = (increments.fraction * self.pending_volumes[site])
                .max(increments.min_fraction * self.total_volumes[site])
                .max(increments.min_cell_count * cell_volume)
                .min(self.pending_volumes[site]);
            (site, volume)
        };
        let increments: Vec<_> =
            self.source_sites.par_iter().with_min_len(MIN_SOURCES_PER_TASK).map(compute_increment).collect();
        increments.iter().for_each(|&(site, volume)| self.pending_volumes[site] -= volume);
        self.source_sites.retain(|&site| self.pending_volumes[site] > 0.0);
        increments
    }
}

/// Returns the landing site of each particle of `overflow`, or `None` for one that leaves the scene.
///
/// The particles are distributed over ±`half_extent`, so that a cluster from along an eave falls along a line.
fn find_overflow_landing_sites(
    solver: &mut RelaxationSolver<'_>,
    overflow: &Overflow,
    half_extent: Vec2,
    pass_index: usize,
) -> [Option<usize>; PARTICLE_COUNT] {
    let graph = solver.model.graph;
    let outlet = &mut solver.blocks[overflow.site / BLOCK_SIZE].outlets[overflow.outlet_index];
    if pass_index >= SCATTERING_PASS_COUNT {
        return [graph.edges[outlet.edge_index].target_site(); PARTICLE_COUNT];
    }
    let landing_sites = solver.model.get_landing_sites(outlet);
    std::array::from_fn(|particle_index| {
        let t = (2 * particle_index + 1) as f32 / PARTICLE_COUNT as f32 - 1.0;
        displace_particle(graph, landing_sites[particle_index]?, half_extent * t)
    })
}

/// Polls for cancellation, and returns whether `deadline` is in the past.
pub(super) fn has_deadline_passed(deadline: Option<Instant>) -> bool {
    crate::runtime::check_interrupt();
    deadline.is_some_and(|deadline| Instant::now() > deadline)
}
