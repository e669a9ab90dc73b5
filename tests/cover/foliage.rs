//! Clumps of cohesive snow on leaves, needles and grass.

use std::f64::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;
use snowlay::{Cover, DepthMapOptions, DepthSurface, Length};

use crate::common::assertions::{assert_all_between, assert_all_near, assert_between};
use crate::common::welded_mesh::WeldedMesh;
use crate::cross_section::{CrossSection, sample_thickness_grid};
use crate::runner::{are_meshes_identical, cover_scene, cover_soups, parse_settings};
use crate::selection::build_named_scene;
use crate::shapes::*;
use crate::statistics::*;
use crate::volume::assert_mesh_holds_resting_volume;

const DEPTH: f64 = 0.1;
const FLAGS: &str = "--depth 0.1 --detail 1cm";
const SPRAY_HEIGHT: f64 = 1.0;

/// Separate triangles of 4 cm by 5 mm in random directions, which cover a quarter of a square of 60 cm. It rises by
/// `gradient` along X.
fn build_spray(height: f64, gradient: f64) -> Soup {
    let mut rng = Pcg32::seed_from_u64(1);
    let build_needle = |_| {
        let ([x, z], degrees) = ([(); 2].map(|()| rng.random_range(-0.3..0.3)), rng.random_range(0.0..360.0));
        let (tip_height, roll) = (rng.random_range(-0.015..0.015), rng.random_range(-0.002..0.002));
        [[-0.0025, -roll, 0.0], [0.0025, roll, 0.0], [0.0, tip_height, 0.04]].map(|corner| {
            let [dx, dy, dz] = rotate_about_y(corner, degrees);
            [x + dx, height + dy + gradient * (x + dx), z + dz]
        })
    };
    (0..1000).map(build_needle).collect()
}

fn cover_spray(gradient: f64, flags: &str) -> Cover {
    cover_soups(&[build_ground(1.2), build_spray(SPRAY_HEIGHT + 0.3 * gradient, gradient)], &format!("{FLAGS} {flags}"))
}

fn sample_spray_loads(cover: &Cover) -> Vec<f64> {
    sample_thickness_grid(&cover.snow, 0.2, 0.5..4.0)
}

#[test]
fn snow_bridges_needles_into_a_load_that_is_thinner_than_the_snowfall() {
    let loads = sample_spray_loads(&cover_spray(0.0, "--relief 0"));
    // The needles alone cover a quarter of the area.
    assert_between(loads.iter().filter(|&&load| load > 0.0).count() as f64 / loads.len() as f64, 0.85, 1.0);
    assert_between(compute_mean(&loads), 0.2 * DEPTH, 0.6 * DEPTH);
    assert_all_between(&loads, 0.0, 0.8 * DEPTH);
}

#[test]
fn overrides_and_paint_reach_the_clumps() {
    let scene = build_named_scene(&[("lawn", build_ground(0.6)), ("spray", build_spray(SPRAY_HEIGHT, 0.0))]);
    let [plain, shallow, painted] = ["", "--override spray:depth=7cm", "--paint spray:fall=0"].map(|flags| {
        compute_mean(&sample_spray_loads(&cover_scene(&scene, &parse_settings(&format!("{FLAGS} --relief 0 {flags}")))))
    });
    assert_between(shallow / plain, 0.5, 0.85);
    assert_eq!(painted, 0.0);
}

#[test]
fn sloping_spray_holds_broken_lumps() {
    let cover = cover_soups(&[build_spray(0.0, 1.2)], FLAGS);
    let volumes = WeldedMesh::new(&cover.snow[0].positions, &cover.snow[0].triangles).compute_volumes();
    let volumes: Vec<f64> = volumes.into_values().collect();
    let loads = sample_thickness_grid(&cover.snow, 0.2, -1.0..1.0);
    assert!(volumes.len() >= 10, "{volumes:?}");
    // Needles show between the lumps.
    assert_between(loads.iter().filter(|&&load| load > 0.0).count() as f64 / loads.len() as f64, 0.1, 0.6);
}

#[test]
fn no_clump_on_a_steep_spray_hangs_like_a_drop() {
    let cover = cover_soups(&[build_spray(0.0, 1.4)], FLAGS);
    let snow = &cover.snow[0];
    let shells = WeldedMesh::new(&snow.positions, &snow.triangles).collect_component_corners();
    assert!(shells.len() >= 3, "{} clumps", shells.len());
    for positions in shells.into_values() {
        let [length, height, width] =
            [0, 1, 2].map(|axis| compute_range(&positions.iter().map(|position| position[axis]).collect::<Vec<_>>()));
        // Decimation may move the extreme vertices by a fraction of the spacing.
        assert!(height < 1.05 * length.max(width) + 0.005, "{height} high, {length} by {width}");
    }
}

#[test]
fn hanging_spray_stays_bare() {
    assert_all_near(&sample_spray_loads(&cover_spray(3.0, "")), 0.0, 0.0);
}

#[test]
fn ground_loses_what_foliage_intercepts() {
    let cover = cover_spray(0.0, "--relief 0 --flutter 0.05 --edges closed");
    // The clump holds 2% of the snowfall, so the tolerance detects a shadow that is too weak by a tenth.
    assert_between(cover.report.volume.fallen / (2.4 * 2.4 * DEPTH), 0.998, 1.002);
    let ground_depth = compute_mean(&sample_thickness_grid(&cover.snow, 0.2, 0.0..0.5));
    // The samples lie in the middle of the clump, which is thicker than its rounded margin.
    assert_between((ground_depth + compute_mean(&sample_spray_loads(&cover))) / DEPTH, 0.9, 1.15);
}

#[test]
fn clumps_hold_the_reported_volume_without_any_site() {
    let cover = cover_soups(&[build_spray(0.0, 0.3)], FLAGS);
    assert_mesh_holds_resting_volume(&cover);
    assert_between(cover.report.loads[0].snow.volume / cover.report.volume.resting, 0.999, 1.001);
}

#[test]
fn foliage_under_a_roof_stays_bare() {
    let parts = [build_spray(SPRAY_HEIGHT, 0.0), build_box([-1.5, 1.3, -1.5], [1.5, 1.35, 1.5])];
    let cover = cover_soups(&parts, "--depth 0.1 --detail 2cm");
    assert_all_near(&sample_thickness_grid(&cover.snow, 0.3, 0.5..1.3), 0.0, 0.0);
}

#[test]
fn deep_snow_buries_grass_without_dimples() {
    let build_blade = |index: i32| {
        let (angle, radius) = (0.382 * TAU * f64::from(index), 0.015 * f64::from(index).sqrt());
        let blade = [[radius, 0.001, -0.003], [radius, 0.001, 0.003], [radius + 0.05, 0.08, 0.0]];
        blade.map(|corner| rotate_about_y(corner, angle.to_degrees()))
    };
    let cover = cover_soups(&[build_ground(1.2), (1..400).map(build_blade).collect()], &format!("{FLAGS} --relief 0"));
    // The meshing error is under 2% of the depth.
    assert_all_near(&CrossSection::from_z(&cover.snow, 0.01).sample_top_profile(-0.5..0.5, 0.0..1.0), DEPTH, 0.002);
}

#[test]
fn snow_under_foliage_is_pocked() {
    let measure_max_curvature = |flags: &str| {
        let cover = cover_spray(0.0, flags);
        let measure_row = |z: f64| {
            let section = CrossSection::from_z(&cover.snow, z);
            let heights: Vec<f64> =
                (-8..=8).map(|step| section.measure_top(0.04 * f64::from(step), 0.0..0.5)).collect();
            heights.windows(3).map(|heights| heights[0] - 2.0 * heights[1] + heights[2]).fold(0.0, f64::max)
        };
        find_max(&[-0.2, -0.1, 0.0, 0.1, 0.2].map(measure_row))
    };
    // A relief of 2 cm has the full roughness, and its own second differences are under 1 mm.
    assert!(measure_max_curvature("--relief 0.02") > 0.008);
    assert!(measure_max_curvature("--relief 0") < 0.005);
}

#[test]
fn parallel_tiles_are_not_foliage() {
    let build_tile = |index: i32| {
        let [x, z] = [index % 10, index / 10].map(|cell| 0.1 * f64::from(cell) - 0.5);
        map_vertices(build_ground(0.049), move |point| [point[0] + x, 1.0, point[2] + z])
    };
    let cover = cover_soups(&[(0..100).flat_map(build_tile).collect()], "--depth 0.1 --relief 0");
    // A clump would hold about half of the depth.
    assert_all_between(&sample_thickness_grid(&cover.snow, 0.2, 1.0..2.0), 0.9 * DEPTH, 1.1 * DEPTH);
}

#[test]
fn clumps_do_not_depend_on_the_thread_count() {
    assert!(are_meshes_identical(&cover_spray(0.3, "--threads 1"), &cover_spray(0.3, "--threads 3")));
}

#[test]
fn total_depth_map_includes_the_clumps() {
    let cover = cover_spray(0.0, "--no-dusting");
    let integrate_map = |surface| {
        let options = DepthMapOptions { surface, cell_size: Some(Length::from_metres(0.1)) };
        let map = snowlay::compute_depth_map(&cover.field, &cover.report, None, &options).unwrap();
        0.01 * map.heights.iter().filter(|depth| !depth.is_nan()).map(|&depth| f64::from(depth)).sum::<f64>()
    };
    let (total, volume) = (integrate_map(DepthSurface::Total), cover.report.volume);
    assert_between(total / (volume.resting + volume.dusting), 0.998, 1.002);
    assert_between(integrate_map(DepthSurface::Ground) / total, 0.9, 0.995);
}

#[test]
fn icicles_hang_under_the_clumps_of_a_spray() {
    let cover = cover_spray(0.0, "--icicles 0.3");
    let heights: Vec<f64> = cover.ice[0].positions.iter().map(|point| point[1] - SPRAY_HEIGHT).collect();
    assert_all_between(&heights, -0.18, 0.03);
    assert!(find_min(&heights) < -0.02);
}
