//! A block of `BLOCK_SIZE` consecutive sites, whose constraints one thread stores and sweeps.

use std::ops::Range;

use super::active_set::{ActiveSet, BLOCK_SIZE};
use super::constraint::{ActiveConstraint, fast_max, project_outlet, sweep_constraints};
use super::links::{ColumnLookup, Link, Outlet, SnowColumn, StabilityModel, count_differing_bits};
use crate::simulation::avalanche::particles::PARTICLE_COUNT;
use crate::simulation::graph::{Site, SiteGraph};

/// A link becomes active at this fraction of its maximum height difference, since the sweeps may soon violate it.
const ACTIVATION_FRACTION: f64 = 0.98;

#[derive(Default)]
pub(super) struct Block {
    pub sites: Range<usize>,
    /// Each site's ranges in `links` and `outlets`, which are built lazily.
    constraint_ranges: Vec<Option<ConstraintRanges>>,
    pub links: Vec<Link>,
    pub outlets: Vec<Outlet>,
    /// The active constraints with a target in this block. Their site indices are relative to the block.
    internal_constraints: Vec<ActiveConstraint>,
    /// The active constraints with a target in another block. Their site indices are global.
    external_constraints: Vec<ActiveConstraint>,
    active_outlets: Vec<u32>,
    /// The sites that the current iteration may modify, each with its top height at the start of the iteration.
    tracked_sites: Vec<(u32, f64)>,
    is_tracked: Vec<bool>,
}

/// The index ranges of one site's links and outlets in its block.
#[derive(Clone, Copy)]
pub(super) struct ConstraintRanges {
    first_link: u32,
    first_outlet: u16,
    link_count: u8,
    outlet_count: u8,
    /// The number of low bits in which the target of any edge or link differs from the site.
    pub index_bit_count: u8,
}

impl ConstraintRanges {
    pub fn link_range(self) -> Range<usize> {
        self.first_link as usize..self.first_link as usize + self.link_count as usize
    }

    pub fn outlet_range(self) -> Range<usize> {
        self.first_outlet as usize..self.first_outlet as usize + self.outlet_count as usize
    }
}

impl Block {
    pub fn new(sites: Range<usize>) -> Self {
        let (constraint_ranges, is_tracked) = (vec![None; sites.len()], vec![false; sites.len()]);
        Self { constraint_ranges, is_tracked, sites, ..Self::default() }
    }

    pub fn has_constraints(&self, site: usize) -> bool {
        self.constraint_ranges[site % BLOCK_SIZE].is_some()
    }

    pub fn get_or_build_constraints(
        &mut self,
        model: &StabilityModel<'_>,
        columns: &(impl ColumnLookup + ?Sized),
        site: usize,
    ) -> ConstraintRanges {
        *self.constraint_ranges[site % BLOCK_SIZE].get_or_insert_with(|| {
            let (first_link, first_outlet) = (self.links.len(), self.outlets.len());
            model.append_constraints(columns, site, &mut self.links, &mut self.outlets);
            let targets = self.links[first_link..].iter().map(|link| link.target as usize);
            ConstraintRanges {
                index_bit_count: count_differing_bits(site, targets).max(model.count_edge_index_bits(site)) as u8,
                first_link: first_link as u32,
                first_outlet: first_outlet as u16,
                link_count: (self.links.len() - first_link) as u8,
                outlet_count: (self.outlets.len() - first_outlet) as u8,
            }
        })
    }

    /// Replaces an outlet with its link if the snow below it has risen too high for a free fall.
    pub fn close_outlet_if_buried(
        &mut self,
        model: &StabilityModel<'_>,
        columns: &(impl ColumnLookup + ?Sized),
        outlet_index: usize,
    ) {
        let outlet = &mut self.outlets[outlet_index];
        let edge = &model.graph.edges[outlet.edge_index];
        if !model.is_outlet(columns, edge) {
            self.links[outlet.link_index].target = edge.target;
            outlet.threshold_height = f64::INFINITY;
        }
    }

    /// Empties the outlets, and returns the landing site and the volume of each resulting particle.
    pub fn emit_particles(&mut self, model: &StabilityModel<'_>, columns: &[SnowColumn]) -> Vec<(Option<usize>, f64)> {
        let mut particles = Vec::new();
        for outlet_index in 0..self.outlets.len() {
            if self.outlets[outlet_index].volume > 0.0 {
                self.close_outlet_if_buried(model, columns, outlet_index);
                let outlet = &mut self.outlets[outlet_index];
                let particle_volume = std::mem::take(&mut outlet.volume) / PARTICLE_COUNT as f64;
                let source = &model.graph.sites[outlet.site];
                particles
                    .extend(model.get_landing_sites(outlet).map(|site| create_particle(source, site, particle_volume)));
            }
        }
        particles
    }

    /// Inserts the sites that violate a constraint by more than `tolerance`, in spacings, into `active_set`.
    pub fn activate_unstable_sites(
        &mut self,
        model: &StabilityModel<'_>,
        columns: &[SnowColumn],
        active_set: &ActiveSet,
        tolerance: f64,
    ) {
        for site in self.sites.clone() {
            let top = columns[site].top - tolerance * f64::from(model.graph.sites[site].spacing);
            if top > columns[site].base && model.is_potentially_unstable(columns, site) {
                let ranges = self.get_or_build_constraints(model, columns, site);
                let is_violated = |link: &Link| {
                    let target = &columns[link.target as usize];
                    top > fast_max(target.top + f64::from(link.max_height_difference), link.threshold_height.into())
                        && target.top < target.ceiling
                };
                if self.links[ranges.link_range()].iter().any(is_violated)
                    || self.outlets[ranges.outlet_range()].iter().any(|outlet| top > outlet.threshold_height)
                {
                    active_set.insert(site);
                }
            }
        }
    }

    /// Records the top height of `site`, so that `finish_iteration` can measure its change.
    pub fn track_site(&mut self, site: usize, columns: &[SnowColumn]) {
        if !std::mem::replace(&mut self.is_tracked[site % BLOCK_SIZE], true) {
            self.tracked_sites.push((site as u32, columns[site].top));
        }
    }

    /// Removes the block's sites from `active_set`, and collects their active constraints and outlets.
    pub fn collect_active_constraints(
        &mut self,
        model: &StabilityModel<'_>,
        columns: &[SnowColumn],
        active_set: &ActiveSet,
        relaxation_factor: f64,
    ) {
        if !active_set.take_block_flag(self.sites.start / BLOCK_SIZE) {
            return;
        }
        for site in self.sites.clone().filter(|&site| active_set.take_site_flag(site)) {
            let (ranges, column) = (self.get_or_build_constraints(model, columns, site), columns[site]);
            self.track_site(site, columns);
            self.active_outlets.extend(ranges.outlet_range().map(|outlet_index| outlet_index as u32));
            let mut active_mask = compute_active_mask(&self.links[ranges.link_range()], &column, columns);
            while active_mask != 0 {
                let link_index = ranges.first_link + active_mask.trailing_zeros();
                active_mask &= active_mask - 1;
                let Link { target, max_height_difference, threshold_height, flow } = self.links[link_index as usize];
                let mut constraint = ActiveConstraint {
                    source: site as u32,
                    target,
                    link_index,
                    max_height_difference,
                    threshold_height: fast_max(threshold_height.into(), column.base),
                    stiffness: relaxation_factor / (column.inverse_area + columns[target as usize].inverse_area),
                    flow: flow.into(),
                };
                if self.sites.contains(&(target as usize)) {
                    self.track_site(target as usize, columns);
                    constraint.source %= BLOCK_SIZE as u32;
                    constraint.target %= BLOCK_SIZE as u32;
                    self.internal_constraints.push(constraint);
                } else {
                    self.external_constraints.push(constraint);
                }
            }
        }
    }

    /// Iterates over the sites of other blocks that the current iteration may modify.
    pub fn iter_external_targets(&self) -> impl Iterator<Item = usize> {
        self.external_constraints.iter().map(|constraint| constraint.target as usize)
    }

    pub fn count_active_constraints(&self) -> usize {
        self.internal_constraints.len() + self.external_constraints.len()
    }

    /// Sweeps the internal constraints and the outlets. `block_columns` holds only this block's columns.
    pub fn sweep_internal_constraints(&mut self, block_columns: &mut [SnowColumn]) {
        sweep_constraints(block_columns, &mut self.internal_constraints);
        for &outlet_index in &self.active_outlets {
            let outlet = &mut self.outlets[outlet_index as usize];
            project_outlet(&mut block_columns[outlet.site % BLOCK_SIZE], outlet);
        }
    }

    pub fn sweep_external_constraints(&mut self, columns: &mut [SnowColumn]) {
        sweep_constraints(columns, &mut self.external_constraints);
    }

    /// Stores each flow scaled by `flow_retention`, and activates each site whose height changed by more than
    /// `tolerance`, with its link targets. Returns the moved volume.
    pub fn finish_iteration(
        &mut self,
        graph: &SiteGraph,
        columns: &[SnowColumn],
        active_set: &ActiveSet,
        flow_retention: f64,
        tolerance: f64,
    ) -> f64 {
        for constraint in self.internal_constraints.drain(..).chain(self.external_constraints.drain(..)) {
            self.links[constraint.link_index as usize].flow = (constraint.flow * flow_retention) as f32;
        }
        self.active_outlets.clear();
        let mut moved_volume = 0.0;
        for (site, previous_top) in self.tracked_sites.drain(..) {
            let site = site as usize;
            self.is_tracked[site % BLOCK_SIZE] = false;
            let height_change = (columns[site].top - previous_top).abs();
            // A transfer is counted at both its source and its target.
            moved_volume += 0.5 * height_change * columns[site].area;
            if height_change > tolerance * f64::from(graph.sites[site].spacing) {
                active_set.insert(site);
                let link_range = self.constraint_ranges[site % BLOCK_SIZE].map_or(0..0, ConstraintRanges::link_range);
                self.links[link_range].iter().for_each(|link| active_set.insert(link.target as usize));
            }
        }
        moved_volume
    }
}

/// Returns a mask with bit `i` set if `links[i]`, which starts at `source`, has a positive flow or is nearly violated.
///
/// The code is branchless, because the outcome is unpredictable.
#[inline(always)]
fn compute_active_mask(links: &[Link], source: &SnowColumn, columns: &[SnowColumn]) -> u64 {
    links.iter().rev().fold(0, |mask, link| {
        let height_difference = source.top - columns[link.target as usize].top;
        let is_steep = height_difference > ACTIVATION_FRACTION * f64::from(link.max_height_difference);
        let has_mobile_snow = (source.top > f64::from(link.threshold_height)) & (source.top > source.base);
        mask << 1 | u64::from((link.flow > 0.0) | (is_steep & has_mobile_snow))
    })
}

/// Returns the landing site and the volume of a particle from `source`. One that leaves the scene only counts for the budget.
pub(super) fn create_particle(source: &Site, landing_site: Option<usize>, volume: f64) -> (Option<usize>, f64) {
    (landing_site, if landing_site.is_some() { volume } else { source.budget_weight() * volume })
}
