//! Drains the unstable snow near outlets in one pass.
//!
//! The stable height of a site is at most that of an outlet plus the sum of the maximum height differences along the
//! shortest path to it, which Dijkstra's (1959) algorithm computes. Sweeps would need many passes per site of that
//! path. The drained volume is added to the outlet.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rayon::prelude::*;

use super::active_set::BLOCK_SIZE;
use super::block::{Block, ConstraintRanges};
use super::links::SnowColumn;
use super::solver::RelaxationSolver;
use crate::simulation::avalanche::sort_key::to_sort_key;
use crate::simulation::graph::{EdgeKind, HalfEdge};

/// The search continues through sites up to this many convergence tolerances below their stable height, so that a
/// slope that has already converged does not stop it.
const SLACK_IN_TOLERANCES: f64 = 4.0;
/// A site is not drained if it exceeds a link to an undrained site by this fraction of the link's maximum height
/// difference. Its snow then flows in several directions, and the sweeps divide it.
const COMPETING_VIOLATION_FRACTION: f64 = 0.25;

#[derive(Clone, Copy)]
struct OutletId {
    block_index: u32,
    outlet_index: u16,
}

#[derive(Clone, Copy)]
enum SearchState {
    /// The site is not yet visited, and has this tentative stable height.
    Pending(f32),
    /// The site's excess volume has been moved to this outlet.
    Drained(OutletId),
    /// The site was visited and is unchanged.
    Skipped,
}

pub(super) fn drain_to_outlets(solver: &mut RelaxationSolver<'_>) {
    let RelaxationSolver { model, columns, .. } = &*solver;
    let outlet_edges = model.graph.filter_map_edges(|site, _, edge| {
        let is_overtopped = edge.kind != EdgeKind::Continuous
            && edge.target != HalfEdge::BLOCKED
            && columns[site].top > f64::from(edge.sill);
        (is_overtopped && columns[site].top > columns[site].base && model.is_outlet(columns, edge)).then_some(edge.sill)
    });
    let mut is_seed = vec![false; columns.len()];
    outlet_edges.iter().for_each(|&(site, ..)| is_seed[site] = true);
    solver.build_constraints(|site| is_seed[site]);
    // The seeds are most of the entries, and a sorted list of them keeps the heap small.
    let mut seeds: Vec<_> =
        outlet_edges.into_par_iter().map(|(site, _, sill)| Reverse((to_sort_key(sill.into()), site as u32))).collect();
    seeds.par_sort_unstable();

    let RelaxationSolver { model, columns, blocks, convergence_tolerance, .. } = solver;
    let (mut states, mut queue) = (vec![SearchState::Pending(f32::INFINITY); columns.len()], BinaryHeap::new());
    while let Some(Reverse((_, site))) = if seeds.last() > queue.peek() { seeds.pop() } else { queue.pop() } {
        let site = site as usize;
        if !matches!(states[site], SearchState::Pending(_)) {
            continue;
        }
        let ranges = blocks[site / BLOCK_SIZE].get_or_build_constraints(model, columns, site);
        let (block, column) = (&blocks[site / BLOCK_SIZE], columns[site]);
        let slack = SLACK_IN_TOLERANCES * *convergence_tolerance * f64::from(model.graph.sites[site].spacing);
        let Some((outlet, stable_height)) = select_outlet(block, ranges, columns, &states, site, slack) else {
            states[site] = SearchState::Skipped;
            continue;
        };
        states[site] = SearchState::Drained(outlet);
        let new_top = stable_height.min(column.top);
        for link in &block.links[ranges.link_range()] {
            let (target, target_height) =
                (link.target as usize, (new_top + f64::from(link.max_height_difference)) as f32);
            if let SearchState::Pending(tentative_height) = states[target]
                && target_height < tentative_height
                && f64::from(target_height) < columns[target].top + slack
            {
                states[target] = SearchState::Pending(target_height);
                queue.push(Reverse((to_sort_key(target_height.into()), link.target)));
            }
        }
        blocks[outlet.block_index as usize].outlets[outlet.outlet_index as usize].volume +=
            (column.top - new_top) * column.area;
        columns[site].top = new_top;
    }
}

/// Returns the outlet that gives `site` its lowest stable height, directly or through a drained site, and that height.
///
/// Returns `None` if no such height is below the site's top plus `slack`, or if the site has a competing violation.
fn select_outlet(
    block: &Block,
    ranges: ConstraintRanges,
    columns: &[SnowColumn],
    states: &[SearchState],
    site: usize,
    slack: f64,
) -> Option<(OutletId, f64)> {
    let column = &columns[site];
    let (mut min_height, mut best_outlet) = (column.top + slack, None);
    for outlet_index in ranges.outlet_range() {
        if block.outlets[outlet_index].threshold_height < min_height {
            min_height = block.outlets[outlet_index].threshold_height;
            best_outlet = Some(OutletId { block_index: (site / BLOCK_SIZE) as u32, outlet_index: outlet_index as u16 });
        }
    }
    for link in &block.links[ranges.link_range()] {
        let (target, max_height_difference) = (link.target as usize, f64::from(link.max_height_difference));
        let stable_height =
            (columns[target].top + max_height_difference).max(link.threshold_height.into()).max(column.base);
        if let SearchState::Drained(outlet) = states[target] {
            if stable_height < min_height {
                (min_height, best_outlet) = (stable_height, Some(outlet));
            }
        } else if stable_height + COMPETING_VIOLATION_FRACTION * max_height_difference + slack < column.top {
            return None;
        }
    }
    Some((best_outlet?, min_height))
}
