//! Moves snow along links until no slope exceeds the angle of repose.
//!
//! Fearing (2000, section 5) moves snow from site to site, which overshoots and takes thousands of passes for a large
//! pile. This solver alternates three steps. A shortest-path search drains the excess near drop edges, and a priority
//! flood builds piles from the displaced volume, each directly. Sweeps then resolve the remaining small violations by
//! Hildreth's (1957) method for the nearest stable surface, with over-relaxation.

mod active_set;
mod block;
mod clustering;
mod constraint;
mod drain;
mod links;
mod piles;
mod priority_flood;
mod region;
mod solver;
#[cfg(test)]
mod tests;

use std::time::Instant;

use super::runoff::Runoff;
use crate::simulation::graph::SiteGraph;
use crate::simulation::{SnowParameters, Snowpack, Stop};
use piles::{PileBuilder, has_deadline_passed};
use solver::{RelaxationSolver, SWEEPS_PER_ITERATION};

/// Draining and flooding are repeated after this many iterations, and then each time the iteration count doubles.
const INITIAL_ITERATION_COUNT: usize = 6;
/// The count of sweeps after which the solver terminates with `Stop::PassLimit`.
const MAX_SWEEP_COUNT: usize = 20_000;
/// Cohesionless snow has converged when one iteration moves less than this fraction of the total moved volume.
const COHESIONLESS_VOLUME_TOLERANCE: f64 = 2e-4;
/// The relative volume tolerance for cohesive snow, which is larger because its surface is smoothed afterwards.
const COHESIVE_VOLUME_TOLERANCE: f64 = 2e-3;

/// Relaxes the depths of `snowpack`, and updates its budget, pass count and termination reason.
///
/// `initial_depths` are the depths before run-off, in metres.
pub(super) fn relax_slopes(
    graph: &SiteGraph,
    snow: &SnowParameters,
    initial_depths: &[f32],
    runoff: &Runoff,
    snowpack: &mut Snowpack,
    deadline: Option<Instant>,
) {
    let mut solver = RelaxationSolver::new(graph, snow, &runoff.pinned_depths, &snowpack.depths);
    let mut piles = PileBuilder::new(graph, &runoff.paths);
    piles.extract_runoff_deposits(&mut solver, initial_depths);
    // Before the extraction, a deposit under an overhang can be metres deep at one site, and would overflow far away.
    solver.enforce_ceilings(&mut snowpack.budget);
    let tolerance = if snow.cohesion > 0.0 { COHESIVE_VOLUME_TOLERANCE } else { COHESIONLESS_VOLUME_TOLERANCE };
    let (mut total_moved_volume, mut iteration_count, mut has_converged) = (0.0, 0, false);
    let stop = loop {
        if !has_converged {
            drain::drain_to_outlets(&mut solver);
        }
        piles.add_particles(graph, solver.emit_particles(), &mut snowpack.budget);
        let piled_volume = piles.build_piles(&mut solver, snowpack, deadline);
        solver.enforce_ceilings(&mut snowpack.budget);
        solver.activate_unstable_sites();
        total_moved_volume += piled_volume;
        if solver.active_set.is_empty() {
            break Stop::Stable;
        } else if has_converged && piled_volume <= tolerance * total_moved_volume {
            break Stop::AlmostStill;
        } else if has_deadline_passed(deadline) {
            break Stop::TimeLimit;
        } else if iteration_count * SWEEPS_PER_ITERATION >= MAX_SWEEP_COUNT {
            break Stop::PassLimit;
        }
        for _ in 0..iteration_count.max(INITIAL_ITERATION_COUNT) {
            let moved_volume = solver.run_iteration(iteration_count * SWEEPS_PER_ITERATION);
            total_moved_volume += moved_volume;
            iteration_count += 1;
            crate::runtime::record_work(SWEEPS_PER_ITERATION, "passes");
            has_converged = moved_volume <= tolerance * total_moved_volume || solver.active_set.is_empty();
            if has_converged || has_deadline_passed(deadline) {
                break;
            }
        }
    };
    snowpack.depths = solver.compute_depths();
    snowpack.pass_count += iteration_count * SWEEPS_PER_ITERATION;
    snowpack.stop = snowpack.stop.max(stop);
}
