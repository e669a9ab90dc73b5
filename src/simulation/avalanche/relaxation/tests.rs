//! Compares the priority flood and the draining with closed forms and slow references.

use std::f64::consts::PI;

use glam::Vec2;
use rayon::prelude::*;

use super::active_set::BLOCK_SIZE;
use super::drain::drain_to_outlets;
use super::links::{Link, Outlet};
use super::priority_flood::{PriorityFlood, Remainder, SiteState};
use super::region::{OffsetSlice, Region};
use super::solver::{RelaxationSolver, SWEEPS_PER_ITERATION};
use crate::simulation::SnowParameters;
use crate::simulation::graph::SiteGraph;
use crate::simulation::graph::fixtures::build_grid_graph;

const SPACING: f32 = 0.1;
const REPOSE_DEGREES: f32 = 35.0;
/// The relative error of a volume that is summed in `f64` over a few thousand sites is far below this.
const VOLUME_TOLERANCE: f64 = 1e-9;

fn create_empty_solver<'a>(graph: &'a SiteGraph, snow: &'a SnowParameters) -> RelaxationSolver<'a> {
    let zero_depths = vec![0.0; graph.sites.len()];
    RelaxationSolver::new(graph, snow, &zero_depths, &zero_depths)
}

/// Builds a gentle slope with a cylindrical pit near its central site.
fn build_slope_with_pit(pit_depth: f32) -> SiteGraph {
    let get_height = |xz: Vec2| 0.1 * xz.x - if xz.distance(Vec2::new(1.6, 1.3)) < 0.25 { pit_depth } else { 0.0 };
    build_grid_graph(25, 25, SPACING, get_height)
}

/// Runs one flood in the region of 2^`index_bit_count` sites that contains `site`.
fn deposit_in_region(
    solver: &mut RelaxationSolver<'_>,
    index_bit_count: u32,
    site: usize,
    volume: f64,
) -> Option<Remainder> {
    let mut states = vec![SiteState::UNREACHED; solver.columns.len()];
    let mut regions: Vec<_> =
        Region::split(solver, index_bit_count).zip(OffsetSlice::split(&mut states, 1 << index_bit_count)).collect();
    let (region, states) = regions.swap_remove(site >> index_bit_count);
    PriorityFlood::new(region, states).deposit_volume(site, volume)
}

fn deposit_volume(solver: &mut RelaxationSolver<'_>, site: usize, volume: f64) -> Option<Remainder> {
    deposit_in_region(solver, solver.columns.len().max(BLOCK_SIZE).bit_width(), site, volume)
}

fn get_top_heights(solver: &RelaxationSolver<'_>) -> Vec<f64> {
    solver.columns.iter().map(|column| column.top).collect()
}

fn compute_mobile_volume(solver: &RelaxationSolver<'_>) -> f64 {
    solver.columns.iter().map(|column| (column.top - column.base) * column.area).sum()
}

fn build_all_constraints(solver: &RelaxationSolver<'_>) -> Vec<(Vec<Link>, Vec<Outlet>)> {
    solver.model.graph.map_sites(|site, _| {
        let (mut links, mut outlets) = (Vec::new(), Vec::new());
        solver.model.append_constraints(&solver.columns, site, &mut links, &mut outlets);
        (links, outlets)
    })
}

fn compute_stable_height(link: &Link, top_heights: &[f64]) -> f64 {
    (top_heights[link.target as usize] + f64::from(link.max_height_difference)).max(link.threshold_height.into())
}

#[track_caller]
fn assert_heights_match(solver: &RelaxationSolver<'_>, expected_heights: &[f64], tolerance: f64) {
    for (site, (actual, expected)) in get_top_heights(solver).iter().zip(expected_heights).enumerate() {
        assert!((actual - expected).abs() <= tolerance, "site {site} has height {actual}, expected {expected}");
    }
}

#[track_caller]
fn assert_volumes_match(actual: f64, expected: f64) {
    assert!((actual - expected).abs() <= VOLUME_TOLERANCE * expected, "volume is {actual}, expected {expected}");
}

#[test]
fn flood_on_level_ground_matches_analytic_cone() {
    let (graph, snow) =
        (build_grid_graph(71, 71, SPACING, |_| 0.0), SnowParameters::from_repose_degrees(REPOSE_DEGREES));
    let (source_site, radius, gradient) = (graph.sites.len() / 2, 3.0, f64::from(snow.repose_gradient()));
    let apex_height = gradient * radius;
    let volume = PI * radius * radius * apex_height / 3.0;
    let mut solver = create_empty_solver(&graph, &snow);

    let overflow = deposit_volume(&mut solver, source_site, volume);

    assert!(overflow.is_none());
    assert_volumes_match(compute_mobile_volume(&solver), volume);
    let expected_heights = graph.map_sites(|_, site| {
        (apex_height - gradient * f64::from(site.xz().distance(graph.sites[source_site].xz()))).max(0.0)
    });
    // A shortest path along sixteen directions is at most 2.7% longer than the straight line.
    assert_heights_match(&solver, &expected_heights, 0.027 * apex_height);
}

#[test]
fn pile_deferred_at_a_region_border_matches_a_single_flood() {
    let (graph, snow) =
        (build_grid_graph(128, 64, SPACING, |_| 0.0), SnowParameters::from_repose_degrees(REPOSE_DEGREES));
    let (source_site, volume) = (BLOCK_SIZE + 8 * 128 + 64, 2.0);
    let [mut solver, mut reference] = [(); 2].map(|()| create_empty_solver(&graph, &snow));
    assert!(deposit_volume(&mut reference, source_site, volume).is_none());

    let Some(Remainder::Deferred(deferred_volume)) =
        deposit_in_region(&mut solver, BLOCK_SIZE.ilog2(), source_site, volume)
    else {
        panic!("the pile is wider than its distance from the border");
    };
    assert!(deferred_volume < volume);
    assert_volumes_match(compute_mobile_volume(&solver) + deferred_volume, volume);
    assert!(deposit_volume(&mut solver, source_site, deferred_volume).is_none());

    // The floods ignore paths that are shorter by under 2% of a link's height difference.
    assert_heights_match(&solver, &get_top_heights(&reference), 0.003);
}

#[test]
fn flood_over_pit_matches_grain_by_grain_relaxation() {
    const GRAIN_HEIGHT: f64 = 1e-4;
    let snow = SnowParameters::from_repose_degrees(REPOSE_DEGREES);
    // The first pile does not reach the pit, the second spills into it, and the third buries it.
    for (pit_depth, grain_count) in [(0.3, 500), (0.3, 10_000), (0.1, 100_000)] {
        let graph = build_slope_with_pit(pit_depth);
        let source_site = graph.sites.len() / 2;
        let mut solver = create_empty_solver(&graph, &snow);
        let (constraints, mut expected_heights) = (build_all_constraints(&solver), get_top_heights(&solver));
        for _ in 0..grain_count {
            let mut site = source_site;
            while let Some((link, _)) = constraints[site]
                .0
                .iter()
                .map(|link| (link, compute_stable_height(link, &expected_heights)))
                .filter(|&(_, stable_height)| stable_height < expected_heights[site])
                .min_by(|a, b| a.1.total_cmp(&b.1))
            {
                site = link.target as usize;
            }
            expected_heights[site] += GRAIN_HEIGHT;
        }
        let volume = f64::from(grain_count) * GRAIN_HEIGHT * solver.columns[source_site].area;

        let overflow = deposit_volume(&mut solver, source_site, volume);

        assert!(overflow.is_none());
        assert_volumes_match(compute_mobile_volume(&solver), volume);
        // The reference errs by up to one grain per link, and a path across the pile has at most 12 links.
        assert_heights_match(&solver, &expected_heights, 12.0 * GRAIN_HEIGHT);
    }
}

#[test]
fn sweeps_stabilise_flood_over_deep_pit() {
    let (graph, snow, volume) = (build_slope_with_pit(0.3), SnowParameters::from_repose_degrees(REPOSE_DEGREES), 0.1);
    let mut solver = create_empty_solver(&graph, &snow);
    deposit_volume(&mut solver, graph.sites.len() / 2, volume);

    for iteration in 0..200 {
        solver.activate_unstable_sites();
        solver.run_iteration(iteration * SWEEPS_PER_ITERATION);
    }

    assert_volumes_match(compute_mobile_volume(&solver), volume);
    let top_heights = get_top_heights(&solver);
    for (site, (links, _)) in build_all_constraints(&solver).iter().enumerate() {
        let min_height =
            links.iter().map(|link| compute_stable_height(link, &top_heights)).fold(f64::INFINITY, f64::min);
        let violation = top_heights[site] - min_height.max(solver.columns[site].base);
        assert!(violation <= solver.convergence_tolerance, "site {site} is {violation} above its stable height");
    }
}

#[test]
fn flood_overflows_when_pile_reaches_nearest_outlet() {
    let (graph, snow) =
        (build_grid_graph(31, 21, SPACING, |_| 0.0), SnowParameters::from_repose_degrees(REPOSE_DEGREES));
    let (source_site, volume) = (graph.sites.len() / 2, 5.0);
    let mut solver = create_empty_solver(&graph, &snow);

    let Some(Remainder::Overflow(overflow)) = deposit_volume(&mut solver, source_site, volume) else {
        panic!("the volume exceeds that of the largest cone on the grid");
    };

    assert_volumes_match(compute_mobile_volume(&solver) + overflow.volume, volume);
    assert!([15, 20 * 31 + 15].contains(&overflow.site), "site {} is not nearest to the source", overflow.site);
    let (actual, expected) = (solver.columns[source_site].top, f64::from(snow.repose_gradient() * 10.5 * SPACING));
    // The path is axis-aligned, so the only error is the `f32` rounding of 11 height differences.
    assert!((actual - expected).abs() < 1e-6, "apex height is {actual}, expected {expected}");
}

#[test]
fn draining_matches_bellman_ford() {
    const INITIAL_TOP: f64 = 1.5;
    // The grid spans two blocks, and its centre is too far from an outlet to drain.
    let graph = build_grid_graph(80, 60, SPACING, |xz| 0.1 * (2.0 * xz.x).sin() * (1.5 * xz.y).cos());
    let snow = SnowParameters::from_repose_degrees(REPOSE_DEGREES);
    let mut solver = create_empty_solver(&graph, &snow);
    solver.columns.iter_mut().for_each(|column| column.top = INITIAL_TOP);
    let (constraints, initial_volume) = (build_all_constraints(&solver), compute_mobile_volume(&solver));
    let mut expected_heights = get_top_heights(&solver);
    loop {
        let next_heights = graph.map_sites(|site, _| {
            let (links, outlets) = &constraints[site];
            let link_heights = links.iter().map(|link| compute_stable_height(link, &expected_heights));
            link_heights.chain(outlets.iter().map(|outlet| outlet.threshold_height)).fold(INITIAL_TOP, f64::min)
        });
        if next_heights == expected_heights {
            break;
        }
        expected_heights = next_heights;
    }

    drain_to_outlets(&mut solver);

    assert!(expected_heights.contains(&INITIAL_TOP));
    // The queue orders heights as `f32`, so paths that differ by its rounding error can be interchanged.
    assert_heights_match(&solver, &expected_heights, 1e-6);
    let drained_volume: f64 = solver.emit_particles().iter().map(|(_, volume)| volume).sum();
    assert_volumes_match(compute_mobile_volume(&solver) + drained_volume, initial_volume);
}
