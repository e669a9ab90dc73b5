//! Stamps: their floor, walls and lip, the layer that they press, and the trail of a moving one.

use nalgebra::{Matrix4, Vector3};
use snowlay::scene::{Motion, Pose};

use crate::common::assertions::{assert_all_near, assert_between, assert_contains, assert_near};
use crate::cross_section::CrossSection;
use crate::invariants::compute_total_volume;
use crate::proxy_scenes::*;
use crate::runner::{assert_warning_contains, cover_scene, parse_settings};
use crate::shapes::*;

fn build_boot([x, y, z]: Point) -> Soup {
    build_box([x - 0.15, y, z - 0.07], [x + 0.15, y + 0.4, z + 0.07])
}

#[test]
fn stamp_leaves_its_underside_with_a_lip_and_loses_no_snow() {
    let objects = [("lawn", build_ground(1.5)), ("boot", build_boot([0.0, 0.08, 0.0]))];
    let cover = cover_calmly(&build_named_scene(&objects, &[]), "--stamp boot");
    let section = CrossSection::from_z(&cover.snow, 0.001);
    assert_all_near(&section.sample_top_profile(-0.13..0.13, 0.0..1.0), 0.08, 0.002);
    assert_all_near(&section.sample_top_profile(0.5..1.0, 0.0..1.0), 0.2, 0.003);
    assert_between(section.sample_top_profile(-0.4..0.4, 0.0..1.0).into_iter().fold(0.0, f64::max), 0.204, 0.26);

    let plain = cover_calmly(&build_named_scene(&objects, &[]), "--ignore boot");
    // Other sites at the lawn's rim shed a slightly different volume.
    assert_near(cover.report.volume.resting / plain.report.volume.resting, 1.0, 1e-3);
    assert_near(cover.report.loads[0].mass / cover.report.mass.as_ref().unwrap().resting, 1.0, 1e-5);
    let pressed_volume = 0.3 * 0.14 * 0.12;
    // The walls add to that volume, and the lip returns a part.
    assert_between((compute_total_volume(&plain.snow) - compute_total_volume(&cover.snow)) / pressed_volume, 0.5, 1.5);
}

#[test]
fn tread_with_bars_of_15_millimetres_is_reproduced() {
    let build_bar = |index: i32| {
        let x = 0.03 * f64::from(index);
        build_box([x, 0.09, -0.07], [x + 0.015, 0.11, 0.07])
    };
    let boot = [build_boot([0.0, 0.1, 0.0]), (-4..4).flat_map(build_bar).collect()].concat();
    let cover = cover_calmly(&build_named_scene(&[("lawn", build_ground(6.0)), ("boot", boot)], &[]), "--stamp boot");
    assert_eq!(
        count_dips(&CrossSection::from_z(&cover.snow, 0.001).sample_top_profile(-0.14..0.14, 0.0..1.0), 0.095),
        8
    );
}

#[test]
fn stamp_presses_only_the_layer_that_it_touches() {
    // The shelf is narrow, so that flakes reach the ground under it.
    let objects = [
        ("lawn", build_ground(2.0)),
        ("shelf", build_box([-1.5, 1.5, -0.3], [1.5, 1.55, 0.3])),
        ("boot_above", build_boot([-0.7, 1.62, 0.0])),
        ("boot_below", build_boot([0.7, -0.3, 0.0])),
    ];
    let scene = build_named_scene(&objects, &[]);
    let [plain, cover] =
        ["--ignore boot*", "--stamp boot*"].map(|flags| cover_calmly(&scene, &format!("--flutter 0.5 {flags}")));
    let measure_change =
        |x, max_height| measure_top(&cover, [x, 0.0], max_height) / measure_top(&plain, [x, 0.0], max_height);
    assert_near(measure_top(&cover, [-0.7, 0.0], 3.0), 1.62, 0.003);
    assert_near(measure_change(-0.7, 1.0), 1.0, 0.05);
    assert_near(measure_change(0.7, 3.0), 1.0, 0.003);
    // A stamp that passes through the support leaves a packed floor.
    assert_between(measure_change(0.7, 1.0), 0.12, 0.25);
}

#[test]
fn stamp_works_on_a_slope_in_centimetres_with_z_up_in_wind_and_a_thaw() {
    let convert_point = |[x, y, z]: Point| [100.0 * x, -100.0 * z, 100.0 * (y + 0.3 * x)];
    let objects = [("lawn", build_ground(3.0)), ("boot", build_boot([0.5, 0.05, 0.5]))];
    let scene = build_named_scene(&objects.map(|(name, soup)| (name, map_vertices(soup, convert_point))), &[]);
    let mut cover = cover_calmly(&scene, "--stamp boot --unit cm --up z --wind 6 --melt 3cm");
    for position in &mut cover.snow[0].positions {
        let [x, y, z] = position.map(|coordinate| coordinate / 100.0);
        *position = [x, z - 0.3 * x, -y];
    }
    assert_all_near(&CrossSection::from_z(&cover.snow, 0.5).sample_top_profile(0.4..0.6, 0.0..1.0), 0.05, 0.003);
}

#[test]
fn moving_stamp_leaves_its_whole_trail_except_across_a_jump() {
    let mut scene = build_named_scene(&[("lawn", build_ground(2.5)), ("sledge", build_boot([0.0, 0.1, 1.0]))], &[]);
    let poses = [(0.0, -2.0), (1.0, -0.5), (1.0, 0.5), (2.0, 2.0)]
        .map(|(time, x)| Pose { time, transform: Matrix4::new_translation(&Vector3::new(x, 0.0, 0.0)) });
    scene.motions.push(Motion { object: 1, triangles: build_boot([0.0, 0.1, 0.0]), poses: poses.to_vec() });
    let cover = cover_calmly(&scene, "--stamp sledge");
    let section = CrossSection::from_z(&cover.snow, 0.001);
    for range in [-2.0..-0.5, 0.5..2.0] {
        assert_all_near(&section.sample_top_profile(range, 0.0..1.0), 0.1, 0.003);
    }
    assert_all_near(&[[0.0, 0.0], [0.0, 1.0]].map(|position| measure_top(&cover, position, 1.0)), 0.2, 0.004);
}

#[test]
fn walls_of_sand_stand_at_its_angle_of_repose() {
    let objects = [("lawn", build_ground(1.5)), ("boot", build_boot([0.0, 0.05, 0.0]))];
    let cover = cover_calmly(&build_named_scene(&objects, &[]), "--stamp boot --material sand");
    // The lip on the wall steepens it.
    assert_between(CrossSection::from_z(&cover.snow, 0.001).measure_descent_angle(-0.3..-0.17, 0.0..1.0), 30.0, 40.0);
}

#[test]
fn stamp_that_touches_no_snow_gives_a_warning() {
    let objects = [("lawn", build_ground(1.0)), ("bird", build_boot([0.0, 1.0, 0.0]))];
    assert_warning_contains(&cover_calmly(&build_named_scene(&objects, &[]), "--stamp bird"), "touches no solid snow");
}

#[test]
fn stamps_meet_a_triangle_budget_and_are_refused_on_a_planet() {
    let scene = build_named_scene(&[("lawn", build_ground(1.5)), ("boot", build_boot([0.0, 0.08, 0.0]))], &[]);
    let cover = cover_scene(&scene, &parse_settings("--depth 0.2 --stamp boot --max-triangles 1500"));
    assert!(cover.report.triangles.snow <= 1500, "{:?}", cover.report.triangles);
    assert_near(measure_top(&cover, [0.0, 0.0], 1.0), 0.08, 0.03);
    let error = snowlay::cover(&scene, &parse_settings("--stamp boot --up radial")).err().unwrap();
    assert_contains(&error.to_string(), "--stamp cannot be used");
}
