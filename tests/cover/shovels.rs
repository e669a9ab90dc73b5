//! Shovels: the cleared area, the volume and the angle of the banks, walls and decks.

use crate::common::assertions::{assert_all_between, assert_all_near, assert_between, assert_near};
use crate::cross_section::CrossSection;
use crate::invariants::compute_total_volume;
use crate::proxy_scenes::*;
use crate::shapes::*;
use crate::statistics::compute_mean;

const LINE: [Point; 2] = [[0.0, 0.0, -2.0], [0.0, 0.0, 2.0]];

#[test]
fn mesh_and_line_clear_their_width_into_banks_that_hold_the_snow() {
    let objects = [("lawn", build_ground(4.0)), ("path", build_extrusion(&[[-0.6, 0.01], [0.6, 0.01]], 2.0))];
    let scene = build_named_scene(&objects, &[("line", &LINE)]);
    let plain = cover_calmly(&scene, "--ignore path");
    for flags in ["--shovel path", "--ignore path --shovel line --shovel-width 1.2"] {
        let cover = cover_calmly(&scene, flags);
        let sections = [-0.9, -0.5, -0.1, 0.3, 0.7].map(|z| CrossSection::from_z(&cover.snow, z));
        let sample_profiles = |start: f64, end: f64| -> Vec<f64> {
            sections.iter().flat_map(|section| section.sample_thickness_profile(start..end, 0.0..1.0)).collect()
        };
        assert_all_between(&sample_profiles(-0.5, 0.5), 0.0, 0.035);
        assert_all_between(
            &[sample_profiles(-1.3, -0.8), sample_profiles(0.8, 1.3)].map(|bank| compute_mean(&bank)),
            0.27,
            0.45,
        );
        assert_all_near(&sample_profiles(2.2, 3.2), 0.2, 0.004);
        let [expected, actual] =
            [&plain, &cover].map(|cover| cover.report.volume.resting + cover.report.volume.dusting);
        assert_near(actual / expected, 1.0, 1e-3);
        // A tenth of the snow is thrown, and that loses a fifth of its volume.
        assert_near(compute_total_volume(&cover.snow) / compute_total_volume(&plain.snow), 0.98, 0.012);
    }
}

#[test]
fn banks_of_sand_stand_at_its_angle_of_repose() {
    let scene = build_named_scene(&[("lawn", build_ground(4.0))], &[("line", &LINE)]);
    let cover = cover_calmly(&scene, "--shovel line --shovel-width 2 --material sand");
    let profile = CrossSection::from_z(&cover.snow, 0.1).sample_top_profile(1.0..4.0, 0.0..1.0);
    // Five samples span 15 cm. The outer flank descends.
    let max_gradient =
        profile[..80].array_windows().map(|[start, _, _, _, _, end]| (start - end) / 0.15).fold(0.0, f64::max);
    assert_between(max_gradient.atan().to_degrees(), 27.0, 35.0);
}

#[test]
fn snow_beside_a_wall_is_thrown_to_the_open_side() {
    let objects = [("lawn", build_ground(3.0)), ("wall", build_box([-0.5, 0.0, -2.9], [-0.4, 1.2, 2.9]))];
    let cover = cover_calmly(&build_named_scene(&objects, &[("line", &LINE)]), "--shovel line --flutter 0");
    let section = CrossSection::from_z(&cover.snow, 0.1);
    assert_all_between(&section.sample_thickness_profile(-2.0..-0.8, 0.0..1.0), 0.18, 0.23);
    assert_between(compute_mean(&section.sample_thickness_profile(0.7..1.4, 0.0..1.0)), 0.3, 0.5);
}

#[test]
fn snow_of_a_cleared_deck_lands_on_the_ground_around_it() {
    let deck_plan = map_vertices(build_ground(1.05), |[x, _, z]| [x, 1.01, z]);
    let objects =
        [("lawn", build_ground(3.0)), ("deck", build_box([-1.0, 0.0, -1.0], [1.0, 1.0, 1.0])), ("plan", deck_plan)];
    let scene = build_named_scene(&objects, &[]);
    let [plain, cover] = ["--ignore plan", "--shovel plan"].map(|flags| cover_calmly(&scene, flags));
    let [before, after] = [&plain, &cover].map(|cover| CrossSection::from_z(&cover.snow, 0.1));
    assert_all_between(&after.sample_thickness_profile(-0.9..0.9, 1.0..2.0), 0.0, 0.035);
    let measure_bank = |section: &CrossSection| compute_mean(&section.sample_thickness_profile(1.1..1.8, 0.0..1.0));
    assert_between(measure_bank(&after) - measure_bank(&before), 0.05, 0.3);
    assert_near(cover.report.volume.left_scene, plain.report.volume.left_scene, 0.01);
}

#[test]
fn open_steps_keep_no_snow_between_their_treads() {
    let build_step = |index: i32| {
        let (z, y) = (0.28 * f64::from(index), 0.17 * f64::from(index + 1));
        build_box([-0.8, y - 0.04, z], [0.8, y, z + 0.34])
    };
    let objects = [("lawn", build_ground(2.5)), ("steps", (0..3).flat_map(build_step).collect())];
    let scene = build_named_scene(&objects, &[("line", &[[0.0, 0.6, -1.5], [0.0, 0.6, 1.0]])]);
    let cover = cover_calmly(&scene, "--shovel line");
    for x in [-0.2, 0.0, 0.2] {
        let section = CrossSection::from_plane(&cover.snow, [x, 0.0], 90.0);
        // Where the residue thins out, its top may cross its underside by a fraction of a millimetre.
        assert_all_between(&section.sample_thickness_profile(-0.5..0.55, 0.0..1.0), -2e-4, 0.04);
        // The ground under the last tread is too far below it to be cleared.
        assert_all_between(&section.sample_thickness_profile(0.55..0.85, 0.3..1.0), -2e-4, 0.04);
    }
}
