//! Footprints, tyre tracks and ski tracks along polylines, and the snow that falls on them later.

use snowlay::scene::Scene;

use crate::common::assertions::{assert_all_between, assert_all_near, assert_between, assert_contains, assert_near};
use crate::cross_section::CrossSection;
use crate::proxy_scenes::*;
use crate::runner::{are_meshes_identical, assert_warning_contains, parse_settings};
use crate::shapes::*;

fn build_lawn_with_line() -> Scene {
    build_named_scene(&[("lawn", build_ground(3.5))], &[("line", &[[-3.0, 0.0, 0.0], [3.0, 0.0, 0.0]])])
}

#[test]
fn footprints_alternate_and_vary_and_do_not_depend_on_the_thread_count() {
    let scene = build_lawn_with_line();
    let [cover, single_threaded] =
        ["", "--threads 1"].map(|flags| cover_calmly(&scene, &format!("--footprints line {flags}")));
    assert!(are_meshes_identical(&cover, &single_threaded));
    let [left, right] =
        [-0.11, 0.11].map(|z| CrossSection::from_z(&cover.snow, z).sample_top_profile(-3.3..3.3, 0.0..1.0));
    // Steps of about 62 cm give five prints on each side.
    assert_all_between(&[&left, &right].map(|profile| count_dips(profile, 0.11) as f64), 4.0, 6.0);
    assert!(left.iter().zip(&right).all(|(left, right)| left.max(*right) > 0.11), "the feet are side by side");
    let prints = right.chunk_by(|a, b| (*a < 0.11) == (*b < 0.11)).filter(|run| run[0] < 0.11);
    let floors: Vec<f64> = prints.map(|run| run.iter().copied().fold(1.0, f64::min)).collect();
    assert_all_between(&floors, 0.03, 0.1);
    assert!(floors.iter().any(|floor| (floor - floors[0]).abs() > 0.003), "{floors:?}");
}

#[test]
fn tyres_and_skis_leave_two_continuous_ruts_at_their_gauge() {
    let scene = build_lawn_with_line();
    for (flags, half_gauge, [min_floor, max_floor]) in
        [("--tyre-tracks line --tyre-gauge 1.2", 0.6, [0.03, 0.11]), ("--ski-tracks line", 0.115, [0.1, 0.15])]
    {
        let cover = cover_calmly(&scene, flags);
        let sample_profile = |z| CrossSection::from_z(&cover.snow, z).sample_top_profile(-2.8..2.8, 0.0..1.0);
        assert_all_between(&[sample_profile(-half_gauge), sample_profile(half_gauge)].concat(), min_floor, max_floor);
        assert_all_between(&sample_profile(0.001), 0.18, 0.25);
    }
}

#[test]
fn later_snow_fills_and_rounds_a_track() {
    let scene = build_lawn_with_line();
    let [[fresh_depth, fresh_rise], [old_depth, old_rise]] = ["0", "8cm"].map(|depth| {
        let cover = cover_calmly(&scene, &format!("--tyre-tracks line --tyre-gauge 0 --later-snow {depth}"));
        let profile = CrossSection::from_plane(&cover.snow, [-1.0, 0.0], 90.0).sample_top_profile(-0.5..0.5, 0.0..1.0);
        let max_rise = profile.array_windows().map(|[a, b]| (a - b).abs()).fold(0.0, f64::max);
        [0.2 - profile.into_iter().fold(1.0, f64::min), max_rise]
    });
    assert_near(old_depth / fresh_depth, 0.6, 0.08);
    assert_between(old_rise / fresh_rise, 0.05, 0.4);
    assert_warning_contains(
        &cover_calmly(&scene, "--footprints line --later-snow 0.2"),
        "no stamp, track or path shows",
    );
}

#[test]
fn line_marks_steps_that_it_passes_through_but_not_a_roof_above_it() {
    let objects = [
        ("lawn", build_ground(3.0)),
        ("step", build_box([-2.2, 0.0, -1.0], [-0.8, 0.35, 1.0])),
        ("awning", build_box([0.5, 2.0, -0.4], [2.0, 2.05, 0.4])),
    ];
    let scene = build_named_scene(&objects, &[("line", &[[-2.8, 0.0, 0.0], [2.8, 0.0, 0.0]])]);
    let flags = ["", "--tyre-tracks line --tyre-gauge 0"];
    let [plain, cover] = flags.map(|flags| cover_calmly(&scene, &format!("--flutter 0.5 {flags}")));
    let measure_ratio = |x: f64, floor: f64| {
        let [expected, actual] = [&plain, &cover].map(|cover| measure_top(cover, [x, 0.0], floor + 1.0) - floor);
        actual / expected
    };
    assert_all_between(&[measure_ratio(-1.5, 0.35), measure_ratio(1.2, 0.0)], 0.17, 0.55);
    assert_near(measure_ratio(1.2, 2.05), 1.0, 0.03);
}

#[test]
fn tracks_are_resolved_on_a_terrain_whose_sites_are_metres_apart() {
    let compute_height = |x: f64, z: f64| 30.0 * (x / 150.0).sin() + 10.0 * (z / 90.0).cos() - 10.0;
    let objects = [("hills", build_heightfield(400.0, 40, compute_height))];
    let scene = build_named_scene(&objects, &[("line", &[[-4.0, -50.0, 0.0], [4.0, -50.0, 0.0]])]);
    let cover = cover_calmly(&scene, "--tyre-tracks line --tyre-gauge 0 --detail 8");
    let sample_profile = |z| CrossSection::from_z(&cover.snow, z).sample_thickness_profile(-3.0..3.0, -9.0..9.0);
    assert_all_between(&sample_profile(0.001), 0.02, 0.11);
    assert_all_near(&sample_profile(1.0), 0.2, 0.02);
}

#[test]
fn unusable_proxies_are_errors_that_name_their_setting() {
    let mut scene = build_lawn_with_line();
    let get_error = |scene: &Scene, flags| snowlay::cover(scene, &parse_settings(flags)).err().unwrap().to_string();
    assert_contains(&get_error(&scene, "--footprints lawn"), "--footprints lawn matches only meshes");
    assert_contains(&get_error(&scene, "--stamp line"), "--stamp line matches only lines");
    assert_contains(&get_error(&scene, "--ski-tracks lien"), "line");
    scene.polylines[0].points[1][0] = 1e6;
    assert_contains(&get_error(&scene, "--shovel line"), "the limit is 50000 m");
    scene.polylines[0].points[1][0] = f64::NAN;
    assert_contains(&get_error(&scene, "--shovel line"), "not finite");
}
