//! Wind. Unless a test sets `--wind-from`, it blows from the west, along +X.

mod accretion;
mod drifts;
mod flow;
mod uniform_model;

use snowlay::{Cover, Prepared};

use crate::common::assertions::assert_near;
use crate::runner::{are_meshes_identical, cover_soups, parse_settings};
use crate::shapes::{build_box, build_ground, build_scene, build_walls};

/// A coarse spacing, to reduce the run time.
const COARSE_FLAGS: &str = "--depth 0.2 --detail 0.12";

fn cover_crate(flags: &str) -> Cover {
    cover_soups(
        &[build_ground(3.0), build_box([-0.5, 0.0, -0.6], [0.5, 1.0, 0.6])],
        &format!("--depth 0.1 --detail 0.08 {flags}"),
    )
}

#[test]
fn wind_flags_have_no_effect_at_zero_speed() {
    let (no_wind, zero_speed) = (cover_crate(""), cover_crate("--wind 0 --wind-from 40 --wind-model uniform"));
    assert_eq!(no_wind.snow[0].positions, zero_speed.snow[0].positions);
    assert!(zero_speed.wind.is_none() && no_wind.report.settings.wind_from.is_none());
}

#[test]
fn wind_output_is_bit_identical_across_thread_counts() {
    let [one_thread, three_threads] =
        [1, 3].map(|threads| cover_crate(&format!("--wind 16 --material wet --layers 2 --threads {threads}")));
    assert!(!one_thread.snow.is_empty() && are_meshes_identical(&one_thread, &three_threads));
}

#[test]
fn prepared_scene_recomputes_wind_field_when_direction_changes() {
    let scene = build_scene(&[build_ground(3.0), build_box([-0.5, 0.0, -0.6], [0.5, 1.0, 0.6])]);
    let prepared = Prepared::new(&scene, &parse_settings("")).unwrap();
    let cover_prepared = |flags: &str| {
        let settings = parse_settings(&format!("--depth 0.1 --detail 0.08 {flags}"));
        prepared.settle(&settings, &|_| {}).unwrap().mesh(&|_| {}).unwrap()
    };
    cover_prepared("--wind 12");
    assert!(are_meshes_identical(
        &cover_prepared("--wind 12 --wind-from 10"),
        &cover_crate("--wind 12 --wind-from 10")
    ));
}

#[test]
fn extreme_winds_and_materials_give_valid_snow() {
    for flags in [
        "--wind 60 --fall-speed 0.01",
        "--wind 1e-30",
        "--wind 3",
        "--wind 60 --fall-speed 0.01 --wind-model uniform",
        "--wind 20 --material sand",
        "--wind 20 --material rain --edges closed",
    ] {
        assert!(cover_crate(flags).report.volume.resting > 0.0, "{flags}");
    }
}

#[test]
fn wind_works_without_ground_or_horizontal_supports() {
    let box_cover = cover_soups(&[build_box([-0.5, 0.0, -0.5], [0.5, 1.0, 0.5])], "--wind 10");
    assert!(box_cover.report.volume.left_scene > 0.0 && box_cover.report.volume.resting > 0.0);
    let wall_cover = cover_soups(&[build_walls([0.0, 0.0, -1.0], [0.0, 1.0, 1.0])], "--wind 10 --material wet");
    assert_near(wall_cover.report.volume.resting, 0.0, 1e-3);
}
