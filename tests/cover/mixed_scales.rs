//! Scenes that mix a house with kilometres of terrain. Each part must get the snow that it gets alone.

use snowlay::Cover;

use crate::common::assertions::{assert_between, assert_near};
use crate::cross_section::{CrossSection, iter_sample_positions};
use crate::runner::{cover_scene, cover_soups, parse_settings};
use crate::shapes::*;

const DEPTH: f64 = 0.3;
const FLAGS: &str = "--depth 0.3 --relief 0 --edges closed";
const HALF_WIDTH: f64 = 800.0;
const CELL_COUNT: u32 = 40;
/// The cross-sections avoid the terrain's grid lines.
const SECTION_Z: f64 = 0.37;

/// Ridges along Z with slopes of up to 48°, which is between the angles of repose of a terrain and a roof. Level within 80 m of X = 0.
fn compute_hill_height(x: f64) -> f64 {
    45.0 * (1.0 - ((x.abs() - 80.0).max(0.0) / 40.0).cos())
}

fn build_hills() -> Soup {
    build_heightfield(HALF_WIDTH, CELL_COUNT, |x, _| compute_hill_height(x))
}

/// The height of the triangulated hills.
fn interpolate_hill_height(x: f64) -> f64 {
    let cell_size = 2.0 * HALF_WIDTH / f64::from(CELL_COUNT);
    let cell_start = (x / cell_size).floor() * cell_size;
    let [start_height, end_height] = [cell_start, cell_start + cell_size].map(compute_hill_height);
    start_height + (end_height - start_height) * (x - cell_start) / cell_size
}

fn sample_hill_depths(cover: &Cover, xs: std::ops::Range<f64>) -> Vec<f64> {
    let section = CrossSection::from_z(&cover.snow, SECTION_Z);
    iter_sample_positions(xs).map(|x| section.measure_top(x, -1.0..200.0) - interpolate_hill_height(x)).collect()
}

fn compute_mean_difference(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).map(|(first, second)| (first - second).abs()).sum::<f64>() / first.len() as f64
}

#[test]
fn house_on_hills_matches_its_parts_at_the_sum_of_their_site_counts() {
    let house = cover_soups(&[build_house(30.0), build_ground(8.0)], FLAGS);
    let hills = cover_soups(&[build_hills()], FLAGS);
    let combined = cover_soups(&[build_house(30.0), build_hills()], FLAGS);

    let [expected, actual] = [&house, &combined]
        .map(|cover| CrossSection::from_z(&cover.snow, SECTION_Z).sample_thickness_profile(-5.0..5.0, 0.0..6.0));
    // The lattices differ, which moves each rim by up to one spacing.
    assert_between(compute_mean_difference(&actual, &expected), 0.0, 0.05 * DEPTH);
    let [expected, actual] = [&hills, &combined].map(|cover| sample_hill_depths(cover, 100.0..700.0));
    assert_between(compute_mean_difference(&actual, &expected), 0.0, 0.04 * DEPTH);
    // The grading between the two spacings adds sites.
    assert!(combined.report.sites.count < 2 * (house.report.sites.count + hills.report.sites.count));

    // From the house to the first slope, the terrain never shows and the depth has no step at a change of spacing.
    for depth in sample_hill_depths(&combined, 5.0..90.0) {
        assert_near(depth, DEPTH, 0.5 * DEPTH);
    }
}

#[test]
fn steep_roof_holds_snow_while_an_equally_steep_terrain_sheds_it() {
    let cover = cover_soups(&[build_house(47.0), build_hills()], &format!("{FLAGS} --slide-model repose"));
    let roof_depth = CrossSection::from_z(&cover.snow, SECTION_Z).measure_thickness(1.2, 2.4..8.0);
    assert_near(roof_depth, DEPTH, 0.15 * DEPTH);
    // This cell of the hills has a slope of 46°, which is 1.8 standard deviations above the terrain's angle of repose.
    let hill_depths = CrossSection::from_z(&cover.snow, SECTION_Z).sample_thickness_profile(130.0..150.0, 0.0..200.0);
    assert_between(hill_depths.iter().sum::<f64>() / hill_depths.len() as f64, 0.0, 0.3 * DEPTH);
}

#[test]
fn site_cap_coarsens_a_house_on_hills_without_removing_its_snow() {
    let cover = cover_soups(&[build_house(30.0), build_hills()], &format!("{FLAGS} --max-sites 20000"));
    assert!(cover.report.sites.count <= 20_000);
    let roof_depth = CrossSection::from_z(&cover.snow, SECTION_Z).measure_thickness(1.2, 2.4..8.0);
    assert_near(roof_depth, DEPTH, 0.2 * DEPTH);
}

#[test]
fn house_on_hills_gets_a_drift() {
    let cover =
        cover_scene(&build_scene(&[build_house(30.0), build_hills()]), &parse_settings("--depth 0.3 --wind 12"));
    let depths = CrossSection::from_z(&cover.snow, SECTION_Z).sample_thickness_profile(2.4..12.0, 0.0..2.4);
    // Open ground keeps about the snowfall, so this depth needs the wake of the house.
    assert_between(depths.into_iter().fold(0.0, f64::max), 1.5 * DEPTH, 2.4);
}

#[test]
fn draped_snow_keeps_its_thickness_over_the_creases_of_a_terrain() {
    // The slopes stay below 25°, so nothing slides, and the facets deviate from a plane by more than the depth.
    let hills = build_heightfield(HALF_WIDTH, 64, |x, z| 20.0 * (x / 50.0).sin() * (z / 70.0).sin());
    let cover = cover_soups(&[hills], FLAGS);
    for z in iter_sample_positions(-700.0..700.0) {
        let thicknesses = CrossSection::from_z(&cover.snow, z).sample_thickness_profile(-700.0..700.0, -30.0..30.0);
        // The tolerances of the top and the underside are 15% and 5% of the depth.
        thicknesses.into_iter().for_each(|thickness| assert_near(thickness, DEPTH, 0.2 * DEPTH));
    }
}
