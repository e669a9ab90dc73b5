//! The volume balance of saltation and smoothing.

use glam::{Vec2, Vec3};

use super::saltation::{SnowTransport, TransportResult};
use super::smoothing::smooth_drifts;
use super::surface_wind::SurfaceWind;
use crate::simulation::SnowParameters;
use crate::simulation::graph::fixtures::build_grid_graph;
use crate::simulation::graph::{EdgeKind, HalfEdge, PackedNormal, SiteGraph};
use crate::simulation::wind::fixtures::{build_wall_scene, build_wind};
use crate::simulation::wind::flow::WindField;

const SNOW: SnowParameters = SnowParameters {
    depth: 0.2,
    repose_angle: 1.0,
    terrain_repose_angle: 1.0,
    terrain_centre: glam::Vec3::ZERO,
    runout: None,
    pinning: 1.0,
    repose_spread: 0.0,
    cohesion: 1.0,
    flutter: 0.0,
    relief: 0.0,
    min_solid_thickness: 0.005,
    max_joined_step: f32::INFINITY,
    seed: 0,
};
/// The site count along each side of the 8 m square ground.
const SIDE_COUNT: usize = 41;
const SPACING: f32 = 0.2;
/// The budget residual as a fraction of the snow volume. The depths have a relative rounding error of 6e-8.
const MAX_RELATIVE_RESIDUAL: f64 = 1e-6;

fn solve_high_speed_flow(wall_height: f32, azimuth: f32) -> WindField {
    let bvh = build_wall_scene(wall_height);
    WindField::new(&bvh, build_wind(15.0, azimuth, &bvh))
}

/// Drifts one layer, with the same `initial_depth` and `snowfall_depth` at all sites.
fn run_transport(field: &WindField, graph: &SiteGraph, initial_depth: f32, snowfall_depth: f32) -> TransportResult {
    let [initial_depths, snowfall_depths] =
        &[initial_depth, snowfall_depth].map(|depth| vec![depth; graph.sites.len()]);
    let (wind, surface_wind) = (field.parameters(), &SurfaceWind::new(field, graph, initial_depths));
    let terrain_drift_weights = &vec![0.0; graph.sites.len()];
    SnowTransport {
        wind,
        graph,
        surface_wind,
        snow: &SNOW,
        initial_depths,
        snowfall_depths,
        cumulative_snowfall_depths: snowfall_depths,
        terrain_drift_weights,
        open_depth: SNOW.depth,
        is_base_hardened: false,
    }
    .run()
}

/// Asserts that the fluxes explain the change from a depth of `SNOW.depth`, and returns the relative volume change.
fn assert_balanced(graph: &SiteGraph, result: &TransportResult) -> f64 {
    let initial_volume = graph.compute_volume(&vec![SNOW.depth; graph.sites.len()]);
    let volume_change = graph.compute_volume(&result.depths) - initial_volume;
    let relative_residual = (volume_change - (result.blown_in - result.blown_out)) / initial_volume;
    assert!(relative_residual.abs() < MAX_RELATIVE_RESIDUAL, "relative residual is {relative_residual}");
    volume_change / initial_volume
}

/// Turns the edges that cross the wall of `build_wall_scene` into wall edges.
fn insert_wall(graph: &mut SiteGraph, wall_height: f32) {
    for site in graph.sites.iter().filter(|site| (2.9..5.1).contains(&site.xz().y)) {
        for edge in &mut graph.edges[site.edge_range()] {
            let (start, end) = (site.xz(), site.xz() + edge.offset);
            if (start.x < 3.05) != (end.x < 3.05) && (2.9..5.1).contains(&end.y) {
                let obstacle_normal = PackedNormal::pack(Vec3::NEG_X * edge.offset.x.signum());
                *edge = HalfEdge { kind: EdgeKind::Wall, sill: wall_height, obstacle_normal, ..*edge };
            }
        }
    }
}

#[test]
fn open_ground_preserves_the_saturated_load() {
    let graph = build_grid_graph(SIDE_COUNT, SIDE_COUNT, SPACING, |_| 0.0);
    let result = run_transport(&solve_high_speed_flow(0.0, 0.0), &graph, 0.0, SNOW.depth);
    // The fetch at 15 m/s is 100 m, and the gusts cross the border at 0.2 rad.
    let expected_flux = f64::from(100.0 * SNOW.depth * SIDE_COUNT as f32 * SPACING * 0.2_f32.cos());
    // The speed ratio is 1 to within 1e-5, and the load grows with its third power.
    for flux in [result.blown_in, result.blown_out] {
        assert!((flux / expected_flux - 1.0).abs() < 1e-4, "flux is {flux}, expected {expected_flux}");
    }
    // A load error of 1e-4 × 20 m² that is deposited over the saturation length of 1.6 m is about 1 mm deep.
    assert!(result.depths.iter().all(|depth| (depth - SNOW.depth).abs() < 1e-3));
}

#[test]
fn fluxes_balance_the_drift_behind_a_wall() {
    let mut graph = build_grid_graph(SIDE_COUNT, SIDE_COUNT, SPACING, |_| 0.0);
    insert_wall(&mut graph, 1.0);
    for azimuth in [0.0, 0.7, 3.5] {
        let result = run_transport(&solve_high_speed_flow(1.0, azimuth), &graph, 0.0, SNOW.depth);
        let relative_change = assert_balanced(&graph, &result);
        assert!(relative_change > 0.05, "the wall traps only {relative_change} of the snowfall at azimuth {azimuth}");
    }
}

#[test]
fn zero_inflow_load_gives_only_outflow() {
    let graph = build_grid_graph(SIDE_COUNT, SIDE_COUNT, SPACING, |_| 0.0);
    let result = run_transport(&solve_high_speed_flow(0.0, 0.4), &graph, SNOW.depth, 0.0);
    assert_eq!(result.blown_in, 0.0);
    let relative_change = assert_balanced(&graph, &result);
    assert!(relative_change < -0.5, "a gale erodes most of the loose snow, but the change is {relative_change}");
}

#[test]
fn smoothing_buries_a_rock_with_nearby_snow() {
    let rock_centre = Vec2::new(4.0, 4.0);
    let get_height = |xz: Vec2| if xz.distance(rock_centre) < 0.5 { 0.6 } else { 0.0 };
    let graph = build_grid_graph(3 * SIDE_COUNT, SIDE_COUNT, SPACING, get_height);
    let (field, depths) = (solve_high_speed_flow(0.0, 0.0), vec![SNOW.depth; graph.sites.len()]);
    let surface_wind = SurfaceWind::new(&field, &graph, &depths);
    let smoothed_depths = smooth_drifts(field.parameters(), &surface_wind, &SNOW, &graph, &depths);

    let get_depth = |xz: Vec2| {
        let site = graph.sites.iter().position(|site| site.xz().distance(xz) < 0.01);
        smoothed_depths[site.unwrap()]
    };
    assert!(get_depth(rock_centre) < 0.5 * SNOW.depth);
    assert!(get_depth(rock_centre + Vec2::X * 0.6) > 1.3 * SNOW.depth);
    // Each depth is rounded to single precision once.
    let volume_ratio = graph.compute_volume(&smoothed_depths) / graph.compute_volume(&depths);
    assert!((volume_ratio - 1.0).abs() < 1e-6, "volume ratio is {volume_ratio}");
    // 12 m from the rock is beyond the smoothing and the 6.4 m wide windows, so only rounding remains.
    let mut distant_sites = graph.sites.iter().zip(&smoothed_depths).filter(|(site, _)| site.xz().x > 16.0);
    assert!(distant_sites.all(|(_, depth)| (depth - SNOW.depth).abs() < 1e-5));
}
