//! Sweeps that vary an override or a painted image.

use crate::common::assertions::{assert_contains, assert_near};
use crate::common::directory::TestDirectory;
use crate::fixtures::{SAND, YARD};

#[test]
fn range_in_an_override_is_an_axis_with_its_own_column() {
    let directory = TestDirectory::with_yard();
    let flags = "--override ro*:aor=30:60:30 --override shelf:depth=5cm,15cm --override ground:cohesion=0";
    directory.run_snowlay(&format!("sweep yard.obj -o results --renders 0 {SAND} {flags}"));
    let rows = directory.read_table("results/objects.csv");
    let find_volume = |object: &str, angle: f64, depth: f64| {
        let has_settings = |row: &&crate::fixtures::Row| {
            (row.get_text("object"), row.get_number("ro*_aor_deg"), row.get_number("shelf_depth_m"))
                == (object, angle, depth)
        };
        rows.iter().find(has_settings).unwrap().get_number("volume_m3")
    };
    // Both have 1 m². The sand on the shelf is a frustum with sides at 33°.
    assert_near(find_volume("shelf", 30.0, 0.05), 0.043, 0.004);
    assert_near(find_volume("shelf", 60.0, 0.15), 0.091, 0.004);
    assert_near(find_volume("roof", 60.0, 0.05), 0.09, 0.02);
    assert_near(find_volume("roof", 30.0, 0.05), 0.0, 0.005);
    assert_contains(&directory.read_text("results/report.html"), "Angle of repose on ro*");
    let stderr = directory.run_with_exit_code(1, "sweep yard.obj -o other --override roof:aor=10,steep").stderr;
    assert_contains(&stderr, "roof:aor: \"steep\" is not an angle");
}

#[test]
fn painted_images_are_relative_to_the_experiment() {
    let directory = TestDirectory::new();
    let plane =
        "vt 0 0\nvt 0 1\nvt 1 1\nvt 1 0\n".to_owned() + &YARD.replacen("f -4 -3 -2 -1", "f -4/1 -3/2 -2/3 -1/4", 1);
    directory.write("study/yard.obj", plane);
    for (name, brightness) in [("study/dark.png", 51), ("study/light.png", 255)] {
        image::GrayImage::from_pixel(2, 2, [brightness].into()).save(directory.join(name)).unwrap();
    }
    directory.write("study/a.toml", "scenes = 'yard.obj'\npaint = [['fall=dark.png'], ['fall=light.png']]");
    directory.run_snowlay(&format!("sweep study/a.toml -o results --renders 0 {SAND}"));
    let volumes: Vec<f64> =
        directory.read_table("results/runs.csv").iter().map(|row| row.get_number("fallen_m3")).collect();
    // The shelf and the roof have no texture coordinates, and keep the whole fall on their 2 m².
    assert_near(volumes[0], 0.1 * (0.2 * 7.0 + 2.0), 0.02);
    assert_near(volumes[1], 0.1 * 9.0, 0.02);
}
