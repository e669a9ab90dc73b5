//! Slides on a terrain: a slope holds a limited depth, and the excess runs out below it.
//!
//! A slope of α degrees holds the depth k · exp(−0.14 α), as in SnowSlide (Bernhardt and Schulz 2010), and only the
//! stable fraction of a snowfall. The excess is routed downhill in one sweep. Over a path of length s it deposits the
//! fraction 1 − exp(−w s / L), where L is the runout length and w rises from 0 on steep to 1 on gentle ground. The
//! deposit then diffuses into a fan. Depths and lengths are in metres.

use super::flow_routing::{Outflow, sort_sites_downhill};
use super::pits::Pit;
use super::stability::compute_adhesion_depth;
use crate::math::smoothstep;
use crate::simulation::graph::{Diffusion, HalfEdge, Site, SiteGraph};
use crate::simulation::parameters::RunoutParameters;
use crate::simulation::{SnowParameters, Snowpack};

/// The decay rate of the holding depth, per degree of slope.
const HOLDING_DECAY_PER_DEGREE: f32 = 0.14;
/// The deposition weight w rises from 0 to 1 between these slope angles, in degrees. Tuned by eye.
const DEPOSITION_DEGREES: [f32; 2] = [42.0, 18.0];
/// The diffusion length of the deposit, as a fraction of the runout length. Tuned by eye.
const SPREAD_PER_RUNOUT: f32 = 0.5;
/// The limit on that length in local spacings, which bounds the solver's iteration count.
const MAX_SPREAD_IN_SPACINGS: f32 = 24.0;
/// The limit falls to 0 between these spacings, so that the many fine sites around buildings cost nothing.
const SPREAD_SPACINGS: [f32; 2] = [0.1, 1.0];
/// A smaller fraction of a site's snowfall does not slide, so that gentle ground keeps its snowfall exactly.
const MIN_SLIDING_FRACTION: f32 = 1e-3;
/// A slide ends on ground below this gradient, which has no pits to fill.
const MAX_LEVEL_GRADIENT: f32 = 1e-3;

/// The snowfall after the slides on the terrain.
pub(super) struct RedistributedSnowfall {
    pub depths: Vec<f32>,
    /// The fraction of `depths` that has come to rest at each site.
    pub stable_fractions: Vec<f32>,
}

/// Moves the part of `snowfall_depths` that the terrain cannot hold, and records any outflow in the budget.
pub(super) fn run_slides(
    graph: &SiteGraph,
    snow: &SnowParameters,
    runout: RunoutParameters,
    stable_fractions: &[f32],
    snowfall_depths: &[f32],
    snowpack: &mut Snowpack,
) -> RedistributedSnowfall {
    let capacities = graph.map_sites(|site_index, site| {
        let holding_depth = runout.holding_depth * (-HOLDING_DECAY_PER_DEGREE * compute_slope_degrees(site)).exp();
        (holding_depth - snowpack.depths[site_index]).max(0.0)
    });
    let sliding_depths = graph.map_sites(|site_index, site| {
        let snowfall_depth = snowfall_depths[site_index];
        if site.terrain_weight == 0.0 || site.is_bare {
            return 0.0;
        }
        let retained_depth = compute_soft_min(snowfall_depth * stable_fractions[site_index], capacities[site_index]);
        if snowfall_depth - retained_depth < MIN_SLIDING_FRACTION * snowfall_depth {
            return 0.0;
        }
        let adhesion_depth = compute_adhesion_depth(graph, snow, site_index) - snowpack.depths[site_index];
        site.terrain_weight * (snowfall_depth - retained_depth.max(adhesion_depth)).max(0.0)
    });
    let spare_depths = graph.map_sites(|site, _| {
        stable_fractions[site] * (capacities[site] - snowfall_depths[site] + sliding_depths[site]).max(0.0)
    });
    let deposits = route_slides(graph, runout, &sliding_depths, &spare_depths, &mut snowpack.budget.left_scene);
    let deposits = spread_deposits(graph, runout, &spare_depths, deposits);

    let depths = graph.map_sites(|site, _| snowfall_depths[site] - sliding_depths[site] + deposits[site]);
    let stable_fractions = graph.map_sites(|site_index, site| {
        let unstable_fraction = (1.0 - site.terrain_weight) * (1.0 - stable_fractions[site_index]);
        if site.terrain_weight == 0.0 || depths[site_index] == 0.0 {
            stable_fractions[site_index]
        } else {
            (1.0 - unstable_fraction * snowfall_depths[site_index] / depths[site_index]).max(0.0)
        }
    });
    RedistributedSnowfall { depths, stable_fractions }
}

fn compute_slope_degrees(site: &Site) -> f32 {
    site.gradient.length().atan().to_degrees()
}

fn compute_deposition_weight(site: &Site) -> f32 {
    smoothstep(DEPOSITION_DEGREES[0], DEPOSITION_DEGREES[1], compute_slope_degrees(site))
}

/// A minimum of two non-negative values that is smooth where they are equal, and 16% below them there.
fn compute_soft_min(a: f32, b: f32) -> f32 {
    let (min, max) = (a.min(b), a.max(b));
    if min == 0.0 { 0.0 } else { min / (1.0 + (min / max).powi(4)).sqrt().sqrt() }
}

/// Returns the depth that comes to rest at each site. It is at most `spare_depths`, except in a pit.
fn route_slides(
    graph: &SiteGraph,
    runout: RunoutParameters,
    sliding_depths: &[f32],
    spare_depths: &[f32],
    outflow_volume: &mut f64,
) -> Vec<f32> {
    // This is a site's inflow until the sweep reaches it, and its deposit from then on.
    let mut volumes = vec![0.0; graph.sites.len()];
    let is_open_terrain = |site: usize| graph.sites[site].terrain_weight > 0.0 && !graph.sites[site].is_bare;
    for site_index in sort_sites_downhill(graph, is_open_terrain) {
        let (site, inflow) = (&graph.sites[site_index], volumes[site_index]);
        let released_volume = f64::from(sliding_depths[site_index]) * f64::from(site.area);
        if inflow + released_volume == 0.0 {
            continue;
        }
        let outflow = Outflow::new(graph, site_index);
        if outflow.edges.is_empty() && site.gradient.length() < MAX_LEVEL_GRADIENT {
            volumes[site_index] += released_volume;
            continue;
        } else if outflow.edges.is_empty() {
            let pit = Pit::find(graph, site_index);
            volumes[site_index] = 0.0;
            let overflow = pit.fill(graph, inflow + released_volume, &mut volumes);
            match pit.outlet {
                Some(outlet) => volumes[outlet] += overflow,
                None => *outflow_volume += site.budget_weight() * overflow,
            }
            continue;
        }
        let weight = compute_deposition_weight(site);
        let deposited_fraction = -(-weight * outflow.path_length.min(f32::MAX) / runout.length).exp_m1();
        // One gentle face in a steep gully holds no more than its neighbours do, or it would carry a tower.
        let neighbours = graph.get_edges(site_index).iter().filter_map(HalfEdge::target_site);
        let neighbour_sum: f32 = neighbours.clone().map(|neighbour| spare_depths[neighbour]).sum();
        let spare_depth = spare_depths[site_index].min(neighbour_sum / neighbours.count() as f32);
        let spare_volume = f64::from(spare_depth) * f64::from(site.area);
        volumes[site_index] = (inflow * f64::from(deposited_fraction)).min(spare_volume);
        let moving_volume = inflow + released_volume - volumes[site_index];
        for (edge, fraction) in outflow.edges {
            match edge.target_site() {
                Some(target) => volumes[target] += moving_volume * fraction,
                None => *outflow_volume += site.budget_weight() * moving_volume * fraction,
            }
        }
    }
    graph.map_sites(|site_index, site| (volumes[site_index] / f64::from(site.area)) as f32)
}

/// Diffuses `deposits` over the terrain that can hold more snow, and conserves their volume.
fn spread_deposits(graph: &SiteGraph, runout: RunoutParameters, spare_depths: &[f32], deposits: Vec<f32>) -> Vec<f32> {
    let volume = graph.compute_volume(&deposits);
    if volume == 0.0 {
        return deposits;
    }
    let lengths = graph.map_sites(|site_index, site| {
        let is_open = spare_depths[site_index] > 0.0 && !site.is_bare;
        let weight = compute_deposition_weight(site);
        let max_length =
            MAX_SPREAD_IN_SPACINGS * site.spacing * smoothstep(SPREAD_SPACINGS[0], SPREAD_SPACINGS[1], site.spacing);
        let length = (SPREAD_PER_RUNOUT * runout.length).min(max_length);
        length * site.terrain_weight * weight.sqrt() * f32::from(is_open)
    });
    let max_relative_length =
        graph.sites.iter().zip(&lengths).map(|(site, length)| length / site.area.sqrt()).fold(0.0, f32::max);
    let diffusion = Diffusion::new(
        graph,
        max_relative_length * graph.spacing,
        |site| graph.sites[site].area,
        |site, neighbour| lengths[site].min(lengths[neighbour]).powi(2),
    );
    let mut deposits = diffusion.diffuse_non_negative(graph, deposits);
    let scale = volume / graph.compute_volume(&deposits).max(f64::MIN_POSITIVE);
    deposits.iter_mut().for_each(|deposit| *deposit = (f64::from(*deposit) * scale) as f32);
    deposits
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulation::graph::fixtures::build_grid_graph;

    const RUNOUT: RunoutParameters = RunoutParameters { holding_depth: 1200.0, length: 50.0 };

    #[test]
    fn slide_fills_a_pit_in_a_gully_to_its_saddle_and_continues() {
        // A gully descends along the middle row at 45°, and its bed has a pit that is 1 m below the next site.
        let get_height = |xz: glam::Vec2| {
            2.0 * (xz.y - 10.0).abs() - xz.x - if xz.distance(glam::Vec2::new(50.0, 10.0)) < 1.0 { 6.0 } else { 0.0 }
        };
        let mut graph = build_grid_graph(21, 5, 5.0, get_height);
        graph.sites.iter_mut().for_each(|site| site.terrain_weight = 1.0);
        let (site_count, source, pit) = (graph.sites.len(), 2 * 21 + 2, 2 * 21 + 10);
        let mut sliding_depths = vec![0.0; site_count];
        sliding_depths[source] = 80.0;
        let mut outflow_volume = 0.0;
        let deposits = route_slides(&graph, RUNOUT, &sliding_depths, &vec![0.0; site_count], &mut outflow_volume);
        assert!((deposits[pit] - 1.0).abs() < 1e-4, "{}", deposits[pit]);
        let volume = graph.compute_volume(&deposits) + outflow_volume;
        assert!((volume / graph.compute_volume(&sliding_depths) - 1.0).abs() < 1e-6);
    }

    #[test]
    fn slide_fills_a_closed_basin_to_one_level() {
        let mut graph = build_grid_graph(21, 21, 5.0, |xz| xz.distance(glam::Vec2::splat(50.0)));
        graph.sites[10 * 21 + 10].gradient = glam::Vec2::X;
        graph.sites.iter_mut().for_each(|site| site.terrain_weight = 1.0);
        let mut sliding_depths = vec![0.0; graph.sites.len()];
        sliding_depths[10 * 21 + 4] = 80.0;
        let deposits = route_slides(&graph, RUNOUT, &sliding_depths, &vec![0.0; graph.sites.len()], &mut 0.0);
        assert!((graph.compute_volume(&deposits) / graph.compute_volume(&sliding_depths) - 1.0).abs() < 1e-6);
        // A cone of 2,000 m³ with sides at 45° is 12.4 m deep.
        assert!((deposits[10 * 21 + 10] - 12.4).abs() < 0.5, "{}", deposits[10 * 21 + 10]);
    }

    #[test]
    fn one_gentle_face_holds_no_more_than_its_neighbours() {
        let mut graph = build_grid_graph(21, 5, 5.0, |xz| 2.0 * (xz.y - 10.0).abs() - xz.x);
        graph.sites.iter_mut().for_each(|site| site.terrain_weight = 1.0);
        let (site_count, source, face) = (graph.sites.len(), 2 * 21 + 2, 2 * 21 + 10);
        let (mut sliding_depths, mut spare_depths) = (vec![0.0; site_count], vec![2.0; site_count]);
        (sliding_depths[source], spare_depths[face], graph.sites[face].gradient) = (1e3, 100.0, glam::Vec2::ZERO);
        let deposits = route_slides(&graph, RUNOUT, &sliding_depths, &spare_depths, &mut 0.0);
        assert!((deposits[face] - 2.0).abs() < 1e-4, "{}", deposits[face]);
    }

    #[test]
    fn deposit_on_a_uniform_slope_decays_with_the_runout_length() {
        for spacing in [2.0, 5.0] {
            let (column_count, row_count) = ((200.0 / spacing) as usize, 3);
            let mut graph = build_grid_graph(column_count, row_count, spacing, |xz| -0.1 * xz.x);
            graph.sites.iter_mut().for_each(|site| site.terrain_weight = 1.0);
            // Only the middle row is away from the border, where snow also leaves sideways.
            let first_site = column_count + 1;
            let mut sliding_depths = vec![0.0; graph.sites.len()];
            sliding_depths[first_site] = 1.0;
            let mut outflow_volume = 0.0;
            let deposits =
                route_slides(&graph, RUNOUT, &sliding_depths, &vec![1e3; graph.sites.len()], &mut outflow_volume);

            let step_count = (RUNOUT.length / spacing) as usize;
            let deposited_fraction: f32 = deposits[first_site..=first_site + step_count].iter().sum();
            // The diagonals divert a few times 1e-4 at each step.
            assert!(
                (deposited_fraction - (1.0 - (-1.0_f32).exp())).abs() < 0.01,
                "{deposited_fraction} at {spacing} m"
            );
            let expected_volume = graph.compute_volume(&sliding_depths);
            assert!(((graph.compute_volume(&deposits) + outflow_volume) / expected_volume - 1.0).abs() < 1e-6);
        }
    }
}
