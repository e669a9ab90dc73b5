//! Wind transport: drifts, scour, cornices and bedforms.

use std::sync::LazyLock;

use snowlay::Cover;

use super::COARSE_FLAGS;
use crate::common::assertions::{assert_between, assert_near};
use crate::cross_section::{ALL_HEIGHTS, CrossSection};
use crate::runner::cover_soups;
use crate::shapes::{
    Soup, build_box, build_ground, build_house, build_roof, collect_triangles, map_vertices, rotate_about_y,
};
use crate::statistics::{compute_mean, compute_mean_absolute_difference, find_max, find_min};

const GROUND_HEIGHTS: std::ops::Range<f64> = 0.0..2.0;
const ROOF_HEIGHTS: std::ops::Range<f64> = 2.3..9.0;

static HOUSE_COVER: LazyLock<Cover> = LazyLock::new(|| {
    // The ceiling blocks the snow that enters through the open gables.
    let ceiling = build_box([-2.0, 2.3, -2.5], [2.0, 2.4, 2.5]);
    cover_soups(&[build_ground(14.0), build_house(35.0), ceiling], "--depth 0.2 --wind 15")
});

/// The depth profile in the lee of a wall 1 m tall. The wall and the wind are both rotated by `degrees`.
fn sample_lee_depths(degrees: f64, flags: &str) -> Vec<f64> {
    let wall = map_vertices(build_box([-0.1, 0.0, -4.0], [0.0, 1.0, 4.0]), |point| rotate_about_y(point, degrees));
    let snow = cover_soups(
        &[build_ground(20.0), wall],
        &format!("{COARSE_FLAGS} --relief 0 --wind-from {} {flags}", 270.0 - degrees),
    )
    .snow;
    CrossSection::from_plane(&snow, [0.0, 0.0], -degrees).sample_thickness_profile(0.5..15.0, ALL_HEIGHTS)
}

#[test]
fn open_field_keeps_depth_up_to_windward_boundary() {
    for edges in ["open", "closed"] {
        let cover = cover_soups(&[build_ground(20.0)], &format!("{COARSE_FLAGS} --relief 0 --wind 15 --edges {edges}"));
        for x_range in [-19.5..-15.0, 10.0..19.5] {
            let sample_depths = |z: i32| {
                CrossSection::from_z(&cover.snow, f64::from(4 * z))
                    .sample_thickness_profile(x_range.clone(), ALL_HEIGHTS)
            };
            assert_near(compute_mean(&(-4..=4).flat_map(sample_depths).collect::<Vec<_>>()), 0.2, 0.015);
        }
        // The outflow equals the inflow, so the resting volume is the 320 m³ that fell.
        let volume = cover.report.volume;
        assert_near(volume.resting, 320.0, 8.0);
        assert_between(volume.left_scene, 320.0, 3200.0);
    }
}

#[test]
fn lee_drift_grows_with_speed_above_threshold() {
    let [peak_below_threshold, peak_at_8, peak_at_15] =
        [2.4, 8.0, 15.0].map(|speed| find_max(&sample_lee_depths(0.0, &format!("--wind {speed}"))));
    assert_between(peak_below_threshold, 0.18, 0.23);
    assert_between(peak_at_8, 0.3, 0.8 * peak_at_15);
    assert_between(peak_at_15, 0.6, 1.4);
}

#[test]
fn drift_is_invariant_to_rotation_of_wall_and_wind() {
    let [aligned_depths, oblique_depths] = [0.0, 38.0].map(|degrees| sample_lee_depths(degrees, "--wind 10"));
    assert_near(compute_mean(&oblique_depths) / compute_mean(&aligned_depths), 1.0, 0.12);
    assert_between(compute_mean_absolute_difference(&aligned_depths, &oblique_depths), 0.0, 0.07);
}

#[test]
fn layered_drift_saturates_near_wall_height() {
    assert_between(find_max(&sample_lee_depths(0.0, "--wind 25 --layers 6 --flutter 0")), 0.8, 1.6);
}

#[test]
fn house_has_scour_hollow_and_windward_and_lee_drifts() {
    let centre_section = CrossSection::from_z(&HOUSE_COVER.snow, 0.0);
    assert_between(find_min(&centre_section.sample_thickness_profile(-2.6..-2.1, GROUND_HEIGHTS)), 0.0, 0.12);
    assert_between(find_max(&centre_section.sample_thickness_profile(-7.0..-3.0, GROUND_HEIGHTS)), 0.35, 1.5);
    assert_between(compute_mean(&centre_section.sample_thickness_profile(3.0..10.0, GROUND_HEIGHTS)), 0.4, 1.5);
    for z in [-3.2, 3.2] {
        assert_between(
            compute_mean(
                &CrossSection::from_z(&HOUSE_COVER.snow, z).sample_thickness_profile(-2.5..-1.0, GROUND_HEIGHTS),
            ),
            0.0,
            0.16,
        );
    }
    assert_near(find_max(&centre_section.sample_thickness_profile(-1.9..1.9, GROUND_HEIGHTS)), 0.0, 0.0);
}

#[test]
fn lee_roof_gains_snow_and_windward_roof_loses_it() {
    let section = CrossSection::from_z(&HOUSE_COVER.snow, 0.0);
    assert_between(compute_mean(&section.sample_thickness_profile(-2.0..-0.3, ROOF_HEIGHTS)), 0.01, 0.12);
    assert_between(compute_mean(&section.sample_thickness_profile(0.3..2.0, ROOF_HEIGHTS)), 0.27, 0.8);
}

#[test]
fn cornice_forms_in_lee_of_ridge() {
    // The roof's pitch is 35°, whereas a cornice face is within 20° of vertical.
    let is_cornice_face = |corners: &[[f64; 3]; 3]| {
        let [a, b, c] = corners.map(nalgebra::Vector3::from);
        let normal = (b - a).cross(&(c - a)).normalize();
        (0.2..1.6).contains(&a.x) && a.z.abs() < 2.0 && a.y > 2.4 && normal.x > 0.94
    };
    assert!(collect_triangles(&HOUSE_COVER.snow[0]).iter().filter(|corners| is_cornice_face(corners)).count() > 20);
}

#[test]
fn ripples_are_perpendicular_to_wind() {
    let sum_second_differences = |depths: Vec<f64>| {
        depths.windows(11).map(|window| (window[0] - 2.0 * window[5] + window[10]).abs()).sum::<f64>()
    };
    let [streamwise_curvature, spanwise_curvature] = [0.0, 90.0].map(|degrees| {
        let origins = [[-3.0, 7.0], [0.0, -7.0], [3.0, 7.0], [-5.0, -6.0]];
        let sections = origins.map(|origin| CrossSection::from_plane(&HOUSE_COVER.snow, origin, degrees));
        sections
            .iter()
            .map(|section| sum_second_differences(section.sample_thickness_profile(-2.0..2.0, GROUND_HEIGHTS)))
            .sum::<f64>()
    });
    assert_between(streamwise_curvature / spanwise_curvature, 1.5, 20.0);
}

/// Adds ground and a tower to `obstacle`. The tower sets the scene scale to that of a house, and is too distant to
/// affect the obstacle.
fn add_ground_and_tower(obstacle: Soup) -> [Soup; 3] {
    [build_ground(8.0), obstacle, build_box([5.0, 0.0, 5.0], [6.5, 4.0, 6.5])]
}

#[test]
fn low_obstacle_is_smoothed_and_has_lee_tail() {
    let snow =
        cover_soups(&add_ground_and_tower(build_box([-0.4, 0.0, -0.4], [0.4, 0.4, 0.4])), "--depth 0.2 --wind 15").snow;
    let section = CrossSection::from_z(&snow, 0.0);
    // Without wind, the rock would have a snow cap with vertical sides.
    let top_heights = section.sample_top_profile(-1.5..2.5, ALL_HEIGHTS);
    assert_between(
        find_max(&top_heights.windows(11).map(|window| (window[10] - window[0]).abs()).collect::<Vec<_>>()),
        0.0,
        0.12,
    );
    let lateral_heights = [-1.5, 1.5].map(|z| CrossSection::from_z(&snow, z).measure_top(1.0, ALL_HEIGHTS));
    assert_between(section.measure_top(1.0, ALL_HEIGHTS) - compute_mean(&lateral_heights), 0.12, 0.6);
}

#[test]
fn wake_drift_has_streamwise_crests() {
    let sum_second_differences = |section: CrossSection| {
        let depths = section.sample_thickness_profile(-2.0..2.0, GROUND_HEIGHTS);
        depths.windows(51).map(|window| (window[0] - 2.0 * window[25] + window[50]).abs()).sum::<f64>()
    };
    let [streamwise_curvature, spanwise_curvature] = [0.0, 90.0].map(|degrees| {
        [[6.0, -1.0], [7.0, 0.0], [8.0, 1.0]]
            .map(|origin| sum_second_differences(CrossSection::from_plane(&HOUSE_COVER.snow, origin, degrees)))
            .iter()
            .sum::<f64>()
    });
    assert_between(spanwise_curvature / streamwise_curvature, 2.0, 50.0);
}

#[test]
fn strong_wind_erodes_snow_on_thin_support() {
    let lamp = [build_box([-0.03, 0.0, -0.03], [0.03, 2.5, 0.03]), build_roof(0.15, 2.5, 30.0, 0.15)].concat();
    let [calm_depth, gale_depth] = ["", "--wind 15"].map(|wind_flag| {
        let snow = cover_soups(&add_ground_and_tower(lamp.clone()), &format!("--depth 0.2 {wind_flag}")).snow;
        CrossSection::from_z(&snow, 0.0).measure_thickness(0.07, ROOF_HEIGHTS)
    });
    assert!(calm_depth > 0.0, "the lamp is bare without wind");
    assert_between(gale_depth, 0.0, 0.15 * calm_depth);
}
