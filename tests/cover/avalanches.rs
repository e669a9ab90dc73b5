//! Avalanches, piles and obstacles. Most tests use cohesionless grains, whose shapes have analytic solutions.

use snowlay::io::{self, ReadOptions};

use crate::common::assertions::{assert_all_near, assert_between, assert_near};
use crate::cross_section::{ALL_HEIGHTS, CrossSection, iter_sample_positions, sample_thickness_grid};
use crate::runner::{cover_soups, parse_settings};
use crate::shapes::*;
use crate::statistics::*;

/// Directions in degrees that are parallel, diagonal and oblique to the axes of the sampling grid.
const BEARINGS: [f64; 6] = [0.0, 22.0, 45.0, 90.0, 163.0, 250.0];

/// Level ground and a 65° chute that discharges at X = 0. The chute's catchment is 1.2 m² per metre of Z.
fn build_chute() -> Soup {
    [build_ground(2.5), build_extrusion(&[[-1.2, 4.07], [0.0, 1.5]], 2.0)].concat()
}

#[test]
fn roof_below_angle_of_repose_retains_sand() {
    let cover =
        cover_soups(&[build_ground(2.5), build_roof(1.8, 1.5, 18.0, 1.5)], "--depth 0.1 --material sand --aor 36");
    let section = CrossSection::from_z(&cover.snow, 0.1);
    // The meshing error is under 3% of the depth. The range excludes the last 25 cm, which slope down to the eaves.
    assert_all_near(&section.sample_thickness_profile(-1.4..1.4, 1.5..3.0), 0.1, 0.003);
    assert_all_near(&section.sample_thickness_profile(-1.2..1.2, 0.0..1.5), 0.0, 1e-9);
}

#[test]
fn steep_roof_sheds_sand_into_bank_at_angle_of_repose() {
    let cover = cover_soups(&[build_chute()], "--depth 0.15 --material sand --aor 32");
    let section = CrossSection::from_z(&cover.snow, 0.1);
    assert_all_near(&section.sample_thickness_profile(-1.15..-0.05, 1.5..5.0), 0.0, 0.003);
    // The tolerance of 1.5° is a height error of 1 cm over this distance, or a third of a cell.
    assert_near(section.measure_descent_angle(0.1..0.4, 0.0..1.5), 32.0, 1.5);
    // Volume is conserved within the cross-section, up to 3% from meshing and from the scatter along the eave.
    assert_near(compute_mean(&section.sample_thickness_profile(-2.0..2.0, ALL_HEIGHTS)), 0.15, 0.0045);
}

#[test]
fn pile_on_circular_pedestal_is_conical() {
    let pedestal = build_lathe(&[[0.5, 0.0], [0.5, 2.0], [0.0, 2.0]], 72);
    let cover = cover_soups(&[pedestal], "--depth 0.5 --material sand --aor 35 --detail 2cm");
    for bearing in BEARINGS {
        let section = CrossSection::from_plane(&cover.snow, [0.0; 2], bearing);
        let compute_height_error =
            |radius: f64| section.measure_top(radius, 2.0..3.0) - 2.0 - (0.5 - radius) * 35_f64.to_radians().tan();
        // The tolerance is the rise over one cell. An octagonal pyramid would have twice that error.
        assert_all_near(&iter_sample_positions(0.0..0.5).map(compute_height_error).collect::<Vec<_>>(), 0.0, 0.014);
    }
}

#[test]
fn poured_pile_has_angle_of_repose() {
    let hopper = build_lathe(&[[0.06, 1.5], [1.2, 3.8]], 48);
    for aor in [27.0, 38.0] {
        let cover =
            cover_soups(&[build_ground(2.0), hopper.clone()], &format!("--depth 0.15 --material sand --aor {aor}"));
        let measure_slope = |bearing| {
            CrossSection::from_plane(&cover.snow, [0.0; 2], bearing).measure_descent_angle(0.2..0.8, 0.0..1.4)
        };
        // Published angles of repose for sand have a precision of 1°.
        assert_all_near(&BEARINGS.map(measure_slope), aor, 1.0);
    }
}

/// The cross-section of a bin under the chute. Its east wall at X = 0.25 needs a `wall_height` of 55 cm to retain all
/// the sand.
fn cover_bin(wall_height: f64) -> CrossSection {
    let bin = build_extrusion(&[[-0.1, 1.2], [-0.1, 0.0], [0.25, 0.0], [0.25, wall_height]], 2.4);
    CrossSection::from_z(&cover_soups(&[build_chute(), bin], "--depth 0.15 --material sand --aor 32").snow, 0.1)
}

#[test]
fn tall_wall_retains_bank() {
    let section = cover_bin(1.2);
    assert!(section.measure_top(0.24, 0.0..1.4) > 0.5);
    // The meshing error is under 2% of the depth.
    assert_all_near(&section.sample_thickness_profile(0.28..1.5, 0.0..1.4), 0.15, 0.003);
}

#[test]
fn bank_overflows_low_wall() {
    let section = cover_bin(0.47);
    // The tolerance is the rise over one to two cells.
    assert_near(section.measure_top(0.245, 0.0..1.4), 0.47, 0.02);
    // The overflow raises the surface above the 15 cm of direct deposition, but not above the wall.
    assert_between(section.measure_top(0.28, 0.0..1.4), 0.2, 0.45);
}

#[test]
fn open_edges_lose_volume_and_closed_edges_conserve_it() {
    let [open, closed] = ["open", "closed"].map(|edges| {
        cover_soups(&[build_ground(1.0)], &format!("--depth 0.2 --material sand --aor 30 --edges {edges}"))
    });
    // The remaining sand is a square frustum. The sub-cell error of its boundary is 2% of the lost volume.
    let top_side_length = 2.0 - 2.0 * 0.2 / 30_f64.to_radians().tan();
    let frustum_volume = 0.2 / 3.0 * (4.0 + 2.0 * top_side_length + top_side_length * top_side_length);
    assert_near(open.report.volume.left_scene / (0.8 - frustum_volume), 1.0, 0.05);
    assert_eq!(closed.report.volume.left_scene, 0.0);
    assert_all_near(&sample_thickness_grid(&closed.snow, 0.97, ALL_HEIGHTS), 0.2, 0.004);
}

#[test]
fn aor_of_90_degrees_disables_avalanches() {
    let cover = cover_soups(&[build_chute()], "--depth 0.15 --material sand --aor 90");
    let section = CrossSection::from_z(&cover.snow, 0.1);
    assert_eq!(cover.report.volume.left_scene, 0.0);
    // The meshing error is under 3% of the depth.
    assert_all_near(&section.sample_thickness_profile(-1.1..-0.1, 1.5..5.0), 0.15, 0.005);
    assert_all_near(&section.sample_thickness_profile(0.05..2.0, 0.0..1.5), 0.15, 0.005);
}

/// The fraction of the deposited depth that stays on a roof, at an angle of repose of 40°.
fn measure_retained_fraction(pitch_degrees: f64, aor_spread: f64) -> f64 {
    let flags = format!("--depth 0.05 --material sand --aor 40 --aor-spread {aor_spread} --detail 3cm");
    compute_mean(&sample_thickness_grid(
        &cover_soups(&[build_roof(1.5, 0.0, pitch_degrees, 1.5)], &flags).snow,
        0.9,
        ALL_HEIGHTS,
    )) / 0.05
}

#[test]
fn zero_aor_spread_gives_sharp_slope_threshold() {
    // The meshing error is under 3% of the depth.
    assert_near(measure_retained_fraction(36.0, 0.0), 1.0, 0.03);
    assert_near(measure_retained_fraction(44.0, 0.0), 0.0, 0.03);
}

#[test]
fn retained_fraction_equals_stability_probability() {
    for (pitch_degrees, stable_probability) in [(24.0, 0.98), (32.0, 0.84), (36.0, 0.69), (44.0, 0.31), (48.0, 0.16)] {
        // The error is 0.02 from the approximate CDF and 0.03 from meshing, plus the spatial variation of the angle.
        assert_near(measure_retained_fraction(pitch_degrees, 8.0), stable_probability, 0.08);
    }
}

#[test]
fn cohesion_retains_snow_on_steep_roof_only_near_ridge() {
    let cover =
        cover_soups(&[build_roof(1.5, 3.0, 52.0, 1.5)], "--depth 0.2 --relief 0 --aor 40 --aor-spread 0 --pinning 1");
    let section = CrossSection::from_z(&cover.snow, 0.1);
    assert!(section.measure_thickness(0.0, ALL_HEIGHTS) > 0.0, "the ridge is bare");
    // The range starts two depths from the ridge, well outside the cohesive cap.
    assert_all_near(&section.sample_thickness_profile(0.4..1.4, ALL_HEIGHTS), 0.0, 0.01);
}

#[test]
fn avalanche_against_wall_creates_no_sites_behind_it() {
    let sites = cover_soups(
        &[build_ground(5.0), build_box([-2.0, 0.0, -2.5], [2.0, 2.4, 2.5]), build_roof(2.3, 2.4, 45.0, 2.8)],
        "--depth 0.2 --material sand --detail 5cm",
    )
    .sites;
    let is_indoors = |[x, y, z]: [f64; 3]| x.abs() < 1.99 && y < 1.0 && z.abs() < 2.49;
    assert!(sites.iter().any(|site| site.exposure == 0.0 && site.depth > 0.1));
    assert_eq!(sites.iter().filter(|site| is_indoors(site.position.into())).count(), 0);
}

#[test]
fn roof_near_angle_of_repose_retains_a_wedge_at_any_heading() {
    let gradient_margin = 30_f64.to_radians().tan() - 28.5_f64.to_radians().tan();
    // The second heading is midway between two directions of the links.
    for heading in [0.0, 13.3] {
        let roof = map_vertices(build_roof(3.0, 1.0, 28.5, 2.0), |point| rotate_about_y(point, -heading));
        let cover = cover_soups(&[roof], "--depth 0.3 --material sand --aor 30 --detail 5cm");
        let section = CrossSection::from_plane(&cover.snow, [0.0; 2], heading);
        let mean_thickness = compute_mean(&section.sample_thickness_profile(-2.9..2.9, ALL_HEIGHTS));
        // A limit that is 2.7% too steep would add 45%.
        assert_near(mean_thickness / (1.55 * gradient_margin), 1.0, 0.12);
    }
}

#[test]
fn sand_on_a_conifer_converges_with_the_spacing() {
    let scene = io::read("scenes/conifer.obj".as_ref(), &ReadOptions::default()).unwrap().scene;
    let volumes = ["4cm", "2cm", "1cm"].map(|detail| {
        let settings = parse_settings(&format!("--depth 0.1 --material sand --aor 50 --detail {detail}"));
        snowlay::cover(&scene, &settings).unwrap().report.volume.resting
    });
    // Particles that start from the column beyond a lip give an error of 10% at 4 cm.
    assert_all_near(&volumes.map(|volume| volume / volumes[2]), 1.0, 0.03);
}
