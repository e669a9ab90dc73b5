//! Shapes of cohesive snow. They have no analytic solution, so the bounds exclude visible artifacts.

use crate::common::assertions::{assert_all_between, assert_all_near, assert_between, assert_near};
use crate::cross_section::{ALL_HEIGHTS, CrossSection, iter_sample_positions, sample_thickness_grid};
use crate::runner::cover_soups;
use crate::shapes::*;
use crate::statistics::*;

const NO_RELIEF_FLAGS: &str = "--depth 0.2 --relief 0";

#[test]
fn rim_is_rounded_and_follows_oblique_edge() {
    let table = map_vertices(build_box([-1.2, 0.9, -1.2], [1.2, 1.0, 1.2]), |point| rotate_about_y(point, -17.0));
    let cover = cover_soups(&[build_ground(2.5), table], NO_RELIEF_FLAGS);
    let mut overhangs = Vec::new();
    for offset in iter_sample_positions(-0.5..0.5) {
        let [x, _, z] = rotate_about_y([1.2, 0.0, offset], -17.0);
        let section = CrossSection::from_plane(&cover.snow, [x, z], 17.0);
        let [inner_depth, middle_depth, outer_depth] =
            [-0.24, -0.13, -0.02].map(|distance| section.measure_top(distance, 1.0..2.0) - 1.0);
        // A square edge would have the full depth at the boundary, and a bevel would not be convex.
        assert_between(inner_depth, 0.16, 0.21);
        assert_between(outer_depth, 0.1, 0.18);
        assert!(middle_depth > inner_depth.midpoint(outer_depth), "{inner_depth}, {middle_depth}, {outer_depth}");
        overhangs.push(
            iter_sample_positions(-0.05..0.15)
                .filter(|&distance| section.measure_thickness(distance, 0.9..2.0) > 0.0)
                .last()
                .unwrap(),
        );
    }
    // The overhang is less than half the depth. Grid aliasing would vary it by at least one cell (4 cm).
    assert_all_between(&overhangs, 0.0, 0.1);
    assert_near(compute_range(&overhangs), 0.0, 0.015);
}

/// Checks the crest height on `support`, which is 3 m long with its top at Y = 1, at several angles to the sampling
/// grid.
#[track_caller]
fn assert_continuous_crest(support: &Soup, width: f64) {
    for degrees in [0.0, 28.0, 45.0] {
        let cover = cover_soups(
            &[build_ground(2.5), map_vertices(support.clone(), |point| rotate_about_y(point, -degrees))],
            NO_RELIEF_FLAGS,
        );
        // The crest can be off the centre line, so take the maximum across the width.
        let measure_crest_height = |distance: f64| {
            let [x, _, z] = rotate_about_y([distance, 0.0, 0.0], -degrees);
            find_max(
                &CrossSection::from_plane(&cover.snow, [x, z], degrees + 90.0)
                    .sample_top_profile(-width / 2.0..width / 2.0, 1.0..2.0),
            ) - 1.0
        };
        let crest_heights: Vec<f64> = iter_sample_positions(-1.3..1.3).map(measure_crest_height).collect();
        // The lower bound detects gaps and the upper bound a wall of snow. Beading would halve the height between
        // beads.
        assert_all_between(&crest_heights, 0.25 * width, 3.0 * width);
        assert_between(find_min(&crest_heights) / find_max(&crest_heights), 0.5, 1.0);
    }
}

#[test]
fn narrow_rail_has_continuous_crest() {
    assert_continuous_crest(&build_box([-1.5, 0.95, -0.02], [1.5, 1.0, 0.02]), 0.04);
}

#[test]
fn wire_has_continuous_crest() {
    let wire = map_vertices(build_lathe(&[[0.005, -1.5], [0.005, 1.5]], 8), |[x, y, z]| [y, x + 0.995, z]);
    assert_continuous_crest(&wire, 0.01);
}

#[test]
fn wires_closer_than_spacing_both_have_continuous_crests() {
    let wires = [build_box([-1.2, 1.49, -0.005], [1.2, 1.5, 0.005]), build_box([-1.2, 0.99, 0.015], [1.2, 1.0, 0.025])];
    for degrees in [0.0, 20.0] {
        let rotated_wires = map_vertices(wires.concat(), |point| rotate_about_y(point, -degrees));
        let cover = cover_soups(&[build_ground(1.6), rotated_wires], &format!("{NO_RELIEF_FLAGS} --detail 4cm"));
        for (offset, height) in [(0.0, 1.5), (0.02, 1.0)] {
            let [x, _, z] = rotate_about_y([0.0, 0.0, offset], -degrees);
            let section = CrossSection::from_plane(&cover.snow, [x, z], degrees);
            // A gap has no snow, and the upper bound is three widths.
            assert_all_between(
                &section.sample_top_profile(-1.0..1.0, height..height + 0.4),
                height + 0.001,
                height + 0.03,
            );
        }
    }
}

#[test]
fn gaps_between_slats_are_bridged() {
    let build_slat =
        |index: i32| build_box([0.12 * f64::from(index), 0.46, -1.0], [0.12 * f64::from(index) + 0.1, 0.5, 1.0]);
    let cover = cover_soups(&[build_ground(2.0), (-9..9).flat_map(build_slat).collect()], NO_RELIEF_FLAGS);
    let top_heights = CrossSection::from_z(&cover.snow, 0.1).sample_top_profile(-0.5..0.5, 0.5..1.0);
    // The gaps are a sixth of the area, which bounds the loss. Grooves under 10% of the depth are not visible.
    assert_all_between(&top_heights, 0.66, 0.71);
    assert_near(compute_range(&top_heights), 0.0, 0.02);
}

#[test]
fn small_bumps_are_smoothed_out() {
    let bumps = build_heightfield(1.2, 96, |x, z| 0.015 * ((45.0 * x).cos() + (45.0 * z).cos()));
    let cover = cover_soups(&[bumps], NO_RELIEF_FLAGS);
    for z in [0.0, 0.035, 0.07] {
        // The support's amplitude is 3 cm, of which the snow surface may retain a fifth.
        assert_all_near(&CrossSection::from_z(&cover.snow, z).sample_top_profile(-0.5..0.5, 0.0..1.0), 0.2, 0.006);
    }
}

#[test]
fn shallow_tray_is_filled_and_buried() {
    let cover = cover_soups(&[build_ground(2.0), build_tray([-0.4, 0.01, -0.3], [0.4, 0.06, 0.3])], NO_RELIEF_FLAGS);
    // The tolerance excludes a trench or crest as tall as the tray's 5 cm sides.
    assert_all_near(&CrossSection::from_z(&cover.snow, 0.05).sample_top_profile(-0.8..0.8, 0.0..1.0), 0.21, 0.03);
}

#[test]
fn gutter_is_filled_completely() {
    let cover = cover_soups(&[build_ground(2.0), build_tray([-1.5, 1.0, -0.06], [1.5, 1.08, 0.06])], NO_RELIEF_FLAGS);
    // The thickness is at least the gutter's 8 cm and at most the 20 cm that fell.
    assert_all_between(
        &CrossSection::from_z(&cover.snow, 0.0).sample_thickness_profile(-1.2..1.2, 1.0..2.0),
        0.08,
        0.21,
    );
}

#[test]
fn pitched_roof_retains_default_depth_across_ridge() {
    let cover = cover_soups(&[build_house(45.0)], "");
    let depth = cover.report.settings.depth.unwrap().metres();
    let sections: Vec<_> = iter_sample_positions(-2.0..2.0).map(|z| CrossSection::from_z(&cover.snow, z)).collect();
    let sample_relative_depths =
        |x: f64| sections.iter().map(|section| section.measure_thickness(x, 2.4..6.0) / depth).collect::<Vec<_>>();
    // Relief displaces the surface by up to 0.3 depths, and averages out along the roof.
    assert_all_near(&[-1.6, -0.8, 0.8, 1.6].map(|x| compute_mean(&sample_relative_depths(x))), 1.0, 0.15);
    assert_all_between(&sample_relative_depths(0.0), 0.5, 1.3);
}

#[test]
fn relief_conserves_volume() {
    let sample_depths = |relief: f64| {
        let cover = cover_soups(&[build_ground(8.0)], &format!("--depth 0.2 --relief {relief} --edges closed"));
        sample_thickness_grid(&cover.snow, 7.9, ALL_HEIGHTS)
    };
    let (flat_depths, relief_depths) = (sample_depths(0.0), sample_depths(0.08));
    // The meshing error is under 1% of the depth.
    assert_near(compute_mean(&relief_depths), compute_mean(&flat_depths), 0.002);
    // `--relief` is the peak-to-trough height of a typical wave, not of the largest.
    assert_between(compute_range(&relief_depths), 0.04, 0.16);
}

#[test]
fn two_cell_rail_near_grid_diagonal_has_continuous_crest() {
    let rail = map_vertices(build_box([-1.0, 0.97, -0.015], [1.0, 1.0, 0.015]), |point| rotate_about_y(point, -48.7));
    let cover = cover_soups(&[rail], &format!("{NO_RELIEF_FLAGS} --detail 15mm"));
    let crest_heights = CrossSection::from_plane(&cover.snow, [0.0, 0.0], 48.7).sample_top_profile(-0.9..0.9, 1.0..2.0);
    // Without sample columns on the crest, its height drops to a sixth of the rail's width. It should be
    // 1.2 to 1.3 times that width.
    assert_all_between(&crest_heights, 1.02, 1.045);
}
