//! Snowfall gradients, snowfall maps and the thaw. The slopes are too gentle for slides.

use snowlay::{Prepared, Settings};

use crate::common::assertions::{assert_contains, assert_near};
use crate::fixtures::{TestTerrain, build_raster, parse_settings, sample_cell};

/// In metres. It covers the relief, which is 1 to 2 cm on average over a cell, and the interpolation between sites.
const DEPTH_TOLERANCE: f64 = 0.03;

fn build_incline() -> TestTerrain {
    TestTerrain::new(|east, _| 2000.0 + 200.0 * east)
}

#[test]
fn snowfall_follows_its_gradients_from_the_mean_elevation() {
    let config = "depth = 2\nsnowfall-gradient = 1\nsnowfall-curvature = -4\nsnowfall-gradient-north = 0.1";
    let (depths, report) = build_incline().simulate_snow(&parse_settings(config));
    assert_eq!(report.settings.snowfall_height.unwrap().metres(), 2000.0);
    for (east, north) in [(0.0, 0.0), (1.5, 0.0), (-1.5, 1.0), (0.5, -1.5)] {
        let height: f64 = 0.2 * east;
        let expected = 2.0 * (height - 2.0 * height * height + 0.1 * north).exp();
        assert_near(sample_cell(&depths, east, north), expected, DEPTH_TOLERANCE);
    }
}

#[test]
fn depth_applies_at_a_given_snowfall_height() {
    let settings = parse_settings("depth = 2\nsnowfall-gradient = 1\nsnowfall-height = 2200");
    assert_near(sample_cell(&build_incline().simulate_snow(&settings).0, 1.0, 0.0), 2.0, DEPTH_TOLERANCE);
}

#[test]
fn snowfall_map_is_placed_by_its_georeferencing_and_divided_by_its_mean() {
    let terrain = build_incline();
    // The raster is shifted 1 km east, so it covers the terrain from -1.05 km, where its mean is at 0.475 km.
    let mut precipitation = build_raster(|east, north| 800.0 + 100.0 * (east + 1.0 - 0.475) + 200.0 * north);
    precipitation.grid.west += 1000.0;
    let path = terrain.directory.join("precipitation.tif");
    precipitation.write(&path).unwrap();
    let (depths, _) = terrain.simulate_snow(&Settings { snowfall_map: Some(path), ..parse_settings("depth = 2") });
    for (east, north) in [(0.0, 0.0), (1.5, 1.0), (-0.5, -1.5)] {
        let expected = 2.0 * (800.0 + 100.0 * (east - 0.475) + 200.0 * north) / 800.0;
        assert_near(sample_cell(&depths, east, north), expected, DEPTH_TOLERANCE);
    }
    assert_near(sample_cell(&depths, -1.6, 1.5), 2.0, DEPTH_TOLERANCE);
}

#[test]
fn snowfall_map_outside_the_terrain_is_rejected() {
    let (terrain, mut precipitation) = (build_incline(), build_raster(|_, _| 800.0));
    precipitation.grid.north += 1e5;
    let path = terrain.directory.join("precipitation.tif");
    precipitation.write(&path).unwrap();
    let settings = Settings { snowfall_map: Some(path), ..Settings::default() };
    let result = Prepared::new(&terrain.input.document.scene, &settings).unwrap().settle(&settings, &|_| {});
    assert_contains(&result.err().unwrap().to_string(), "outside the terrain");
}

#[test]
fn slope_that_faces_the_sun_loses_more_and_the_loss_is_melted() {
    let ridge = TestTerrain::new(|_, north| 2000.0 - 350.0 * north.abs());
    for (config, sunlit_north) in [("", -1.0), ("sun-from = 0\nlayers = 3", 1.0)] {
        let (depths, report) = ridge.simulate_snow(&parse_settings(&format!("depth = 2\nmelt = 0.5\n{config}")));
        // The gradient of 0.35 is half the tangent of the sun's elevation. Both cells are 9 m under the mean elevation.
        let compute_depth = |insolation: f64| 2.0 - 0.5 * 1.01 * (0.4 * 0.35_f64.hypot(1.0) + 0.6 * insolation);
        assert_near(sample_cell(&depths, 0.0, sunlit_north), compute_depth(1.5), DEPTH_TOLERANCE);
        assert_near(sample_cell(&depths, 0.0, -sunlit_north), compute_depth(0.5), DEPTH_TOLERANCE);
        assert_near(report.volume.residual / report.volume.fallen, 0.0, 1e-4);
    }
}

#[test]
fn thaw_weakens_with_height_and_ends_at_the_freezing_level() {
    let settings = parse_settings("depth = 2\nmelt = 0.5\nmelt-temperature = 1.3\nsun-elevation = 90\nsun-from = 90");
    let (depths, _) = build_incline().simulate_snow(&settings);
    // The sun passes overhead along the contours, and the freezing level is 200 m above the centre.
    for (east, relative_temperature) in [(-1.0, 2.0), (0.0, 1.0), (0.5, 0.5), (1.5, 0.0)] {
        assert_near(sample_cell(&depths, east, 0.0), 2.0 - 0.5 * relative_temperature, DEPTH_TOLERANCE);
    }
}
