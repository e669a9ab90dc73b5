//! Slides on long slopes: even banks, the holding model, and the settings that select a model.

use snowlay::{Settings, SlideModel};

use crate::common::assertions::{assert_all_between, assert_between, assert_near};
use crate::common::directory::TestDirectory;
use crate::cross_section::CrossSection;
use crate::invariants::compute_total_volume;
use crate::runner::{are_meshes_identical, cover_scene, cover_soups};
use crate::shapes::*;

/// A slope that descends along +X from a plateau at X = -150 m to a plain at X = 0.
fn build_ramp(degrees: f64) -> Soup {
    let height = 150.0 * degrees.to_radians().tan();
    build_extrusion(&[[-200.0, height], [-150.0, height], [0.0, 0.0], [400.0, 0.0]], 200.0)
}

/// Integrates the thickness over `distances`, in m².
fn measure_section_area(section: &CrossSection, distances: std::ops::Range<f64>) -> f64 {
    let step_count = 400;
    let step = (distances.end - distances.start) / f64::from(step_count);
    let measure_thickness =
        |index| section.measure_thickness(distances.start + (f64::from(index) + 0.5) * step, -1.0..1e3);
    (0..step_count).map(measure_thickness).sum::<f64>() * step
}

#[test]
fn plane_sheds_an_even_bank_at_any_heading() {
    for heading in [0.0, 27.0] {
        let ramp = map_vertices(build_ramp(45.0), |point| rotate_about_y(point, -heading));
        let cover = cover_soups(&[ramp], "--depth 1 --material sand --aor 30 --edges closed --detail 2");
        let measure_bank = |index: i32| {
            let [x, _, z] = rotate_about_y([0.0, 0.0, 7.3 * f64::from(index)], -heading);
            measure_section_area(&CrossSection::from_plane(&cover.snow, [x, z], heading), -60.0..60.0) - 60.0
        };
        // The slope sheds 150 m² on each metre. The piles are built in increments, which leaves an error of up to 8%.
        assert_all_between(&Vec::from_iter((-15..=15).map(measure_bank)), 138.0, 162.0);
    }
}

#[test]
fn holding_model_leaves_the_holding_depth_and_a_fan() {
    let cover =
        cover_soups(&[build_ramp(45.0)], "--depth 2 --relief 0 --holding-depth 300 --terrain-aor 90 --runout 60");
    let section = CrossSection::from_z(&cover.snow, 0.37);
    let holding_depth = 300.0 * (-0.14_f64 * 45.0).exp();
    // Simplification may move the top by 15% of the depth.
    assert_near(section.measure_thickness(-75.0, 0.0..200.0), holding_depth, 0.15 * holding_depth);

    let released_area = 150.0 * (2.0 - holding_depth);
    // The fan starts on the foot of the slope.
    let area_without_fan = 40.0 * holding_depth + 399.0 * 2.0;
    assert_near(measure_section_area(&section, -40.0..399.0) - area_without_fan, released_area, 0.15 * released_area);
    // A pile at the default angle of repose would be over 20 m high, and end within 30 m.
    assert_between(section.measure_thickness(5.0, 0.0..200.0), 3.0, 12.0);
    assert_between(section.measure_thickness(60.0, 0.0..200.0), 2.3, 5.0);
    assert_near(section.measure_thickness(380.0, 0.0..200.0), 2.0, 0.1);
}

#[test]
fn cliff_is_bare_by_default_and_a_steep_slope_is_not() {
    let [slope_depth, cliff_depth] = [38.0, 65.0].map(|degrees| {
        let cover = cover_soups(&[build_ramp(degrees)], "");
        assert_eq!(cover.report.settings.slide_model, Some(SlideModel::Holding));
        measure_section_area(&CrossSection::from_z(&cover.snow, 0.37), -130.0..-20.0) / 110.0
    });
    // These angles are 2.9 and 3.6 standard deviations from the default of 50°.
    assert_between(slope_depth, 0.18, 0.21);
    assert_between(cliff_depth, 0.0, 0.005);
}

#[test]
fn given_angle_limits_the_snow_on_a_table_for_every_material() {
    let table = [build_box([-0.5, 1.9, -0.5], [0.5, 2.0, 0.5])];
    let pyramid_volume = 30_f64.to_radians().tan() / 6.0;
    for material in ["snow", "wet", "flour"] {
        let flags = format!("--material {material} --depth 0.5 --aor 30 --aor-spread 0 --flutter 0 --relief 0");
        // Cohesion rounds the pyramid, and its rims shed a little.
        assert_between(compute_total_volume(&cover_soups(&table, &flags).snow) / pyramid_volume, 0.75, 1.3);
    }
}

#[test]
fn report_repeats_a_run_with_the_default_angle_also_without_its_pinning() {
    let (directory, table) = (TestDirectory::new(), [build_box([-0.2, 0.9, -0.2], [0.2, 1.0, 0.2])]);
    let cover = cover_soups(&table, "--depth 0.3");
    let mut report = serde_json::to_value(&cover.report).unwrap();
    for is_release_0_2 in [false, true] {
        if is_release_0_2 {
            report["settings"].as_object_mut().unwrap().remove("pinning").unwrap();
        }
        std::fs::write(directory.join("report.json"), report.to_string()).unwrap();
        let settings = Settings::from_file(&directory.join("report.json")).unwrap();
        assert!(are_meshes_identical(&cover_scene(&build_scene(&table), &settings), &cover));
    }
    assert!(
        compute_total_volume(&cover_soups(&table, "--depth 0.3 --aor 60").snow) < compute_total_volume(&cover.snow)
    );
}

#[test]
fn coarse_cells_on_an_open_border_keep_their_snow() {
    let plain = [build_extrusion(&[[-1000.0, 0.0], [1000.0, 0.0]], 1000.0)];
    for detail in [90, 100, 125] {
        let cover = cover_soups(&plain, &format!("--depth 1.5 --material sand --edges open --detail {detail}"));
        // The true loss is a wedge of 1.7 m² along 8 km, or 0.2% of the fall.
        assert_between(cover.report.volume.left_scene / cover.report.volume.fallen, 0.0, 0.005);
    }
}

#[test]
fn bank_leans_on_the_slope_that_feeds_it() {
    let cover = cover_soups(&[build_ramp(45.0)], "--depth 1 --material sand --aor 30 --edges closed --detail 2");
    let section = CrossSection::from_z(&cover.snow, 0.37);
    // A wedge of 150 m² on the ground's own 1 m, from its contact with the slope down to its toe.
    let gradient = 30_f64.to_radians().tan();
    let contact_distance = (2.0 * 150.0 / (1.0 / gradient - 1.0)).sqrt();
    for x in [-15.0, -10.0, -5.0, 0.0, 5.0, 10.0] {
        let expected_top = 1.0 + contact_distance - gradient * (x + contact_distance);
        // The tolerance is the rise over one cell.
        assert_near(section.measure_top(x, 0.0..100.0), expected_top, 1.15);
    }
}
