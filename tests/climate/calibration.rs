//! `snowlay calibrate`.

use snowlay::Settings;
use snowlay::experiment::{CalibrationReport, calibrate};
use snowlay::terrain::{Crs, Raster, Source};

use crate::common::assertions::{assert_between, assert_contains, assert_near};
use crate::common::directory::TestDirectory;
use crate::fixtures::{SIDE_COUNT, TestTerrain, build_raster, parse_settings};

const TRUE_CONFIG: &str = "depth = 2\nsnowfall-gradient = 0.8\nsnowfall-gradient-east = -0.05\nwind = 11\n\
                           wind-from = 60\nmelt = 0.4\nsun-from = 10";

/// Hills of several wavelengths and headings, with slopes up to about 45°.
fn build_hills() -> TestTerrain {
    TestTerrain::new(|east, north| {
        let ridges = 200.0 * (2.1 * east + 0.7 * north).sin() + 140.0 * (2.9 * north - 0.8 * east).cos();
        2500.0 + ridges + 60.0 * (6.3 * east).sin() * (5.1 * north + 1.0).sin()
    })
}

#[test]
fn calibration_recovers_known_settings_and_its_config_reproduces_the_modelled_map() {
    let terrain = build_hills();
    let (mut depths, _) = terrain.simulate_snow(&parse_settings(TRUE_CONFIG));
    depths.heights[..5 * SIDE_COUNT].fill(f32::NAN);
    depths.write(&terrain.directory.join("depth.asc")).unwrap();
    terrain.directory.run_snowlay("calibrate terrain.tif --observed depth.asc -o fit.toml --detail 50");

    let report: CalibrationReport = terrain.directory.read_json("fit.report.json");
    assert_eq!(report.all_cells.cell_count, depths.heights.iter().filter(|depth| !depth.is_nan()).count());
    // The data have no noise. What remains is the prior's bias and the defect that three corrections leave.
    assert_between(report.held_out.rmse / report.held_out.observed_deviation, 0.0, 0.05);
    let fitted = Settings::from_file(&terrain.directory.join("fit.toml")).unwrap();
    assert_near(fitted.depth.unwrap().metres(), 2.0, 0.1);
    assert_near(fitted.snowfall_gradient.unwrap(), 0.8, 0.08);
    assert_near(fitted.snowfall_gradient_east.unwrap(), -0.05, 0.01);
    assert_near(fitted.wind.unwrap(), 11.0, 1.0);
    assert_near(fitted.wind_from.unwrap().degrees(), 60.0, 5.0);
    assert_near(fitted.melt.unwrap().metres(), 0.4, 0.08);
    assert_near(fitted.sun_from.unwrap().degrees(), 10.0, 9.0);

    let read_map = |name: &str| Raster::new(terrain.directory.join(name)).heightmap(&mut Vec::new()).unwrap().heights;
    let [measured, modelled, residual] = ["fit.measured.tif", "fit.modelled.tif", "fit.residual.tif"].map(read_map);
    let to_bits = |depths: &[f32]| depths.iter().map(|depth| depth.max(-1.0).to_bits()).collect::<Vec<_>>();
    assert_eq!(to_bits(&modelled), to_bits(&terrain.simulate_snow(&fitted).0.heights));
    assert!(residual[0].is_nan() && residual[1000] == modelled[1000] - measured[1000]);
}

#[test]
fn given_settings_are_kept_and_a_coarser_raster_is_fitted() {
    let terrain = TestTerrain::new(|east, _| 2000.0 + 200.0 * east);
    let mut depths = build_raster(|east, _| 1.5 * (0.5 * 0.2 * 2.0 * east).exp());
    // This doubles the raster about its centre, so its depth grows by 0.5 per km of elevation.
    let grid = &mut depths.grid;
    (grid.west, grid.north, grid.cell) = (grid.west - 2050.0, grid.north + 2050.0, [200.0; 2]);
    let path = terrain.directory.join("depth.tif");
    depths.write(&path).unwrap();
    let config =
        "wind = 0\nmelt = 0\nslide-model = 'repose'\nsnowfall-gradient-east = 0\ndetail = 100\nedges = 'closed'";
    let report = calibrate(&terrain.input, &path, &parse_settings(config), &|_, _| {}).unwrap().report;
    assert_eq!(report.fitted, ["depth", "snowfall-gradient", "snowfall-curvature", "snowfall-gradient-north"]);
    assert_eq!(report.settings.wind, Some(0.0));
    // The border cells of the raster overhang the terrain, so their means are centred 25 m off.
    assert_near(report.settings.depth.unwrap().metres(), 1.5, 0.02);
    assert_near(report.settings.snowfall_gradient.unwrap(), 0.5, 0.02);
}

#[test]
fn unusable_inputs_are_rejected_with_their_cause() {
    let terrain = build_hills();
    let write_depths = |name: &str, get_depth: fn(f32, f32) -> f32| {
        build_raster(get_depth).write(&terrain.directory.join(name)).unwrap();
    };
    write_depths("bare.tif", |_, _| 0.0);
    write_depths("strip.tif", |east, _| if east == 0.0 { 1.0 } else { f32::NAN });
    write_depths("fit.measured.tif", |_, _| 1.0);
    terrain.directory.write("plate.obj", "v 0 0 0\nv 1 0 0\nv 0 0 1\nf 1 2 3\n");
    for (arguments, expected) in [
        ("terrain.tif --observed bare.tif -o a.toml", "the mean measured depth is 0.0000 m"),
        ("terrain.tif --observed strip.tif -o a.toml", "41 cells have a measured depth"),
        ("terrain.tif --observed terrain.tif -o a.toml", "snow depths in metres are expected"),
        ("terrain.tif --observed bare.tif -o a.json", "written as .toml"),
        ("terrain.tif --observed fit.measured.tif -o fit.toml", "fit.measured.tif"),
        ("plate.obj --observed bare.tif -o a.toml", "needs an elevation raster"),
    ] {
        assert_contains(&terrain.directory.run_with_exit_code(1, &format!("calibrate {arguments}")).stderr, expected);
    }
}

#[test]
fn latitude_outside_the_tropics_fixes_the_sun() {
    // Northings are measured from the equator in the northern zone, and from 10,000 km south of it in the southern.
    for (epsg, expected_bearing) in [(32611, 180.0), (32711, 0.0)] {
        let directory = TestDirectory::new();
        let rasters = [("terrain.tif", build_raster(|east, _| 50.0 * east)), ("depth.tif", build_raster(|_, _| 1.0))];
        for (name, mut raster) in rasters {
            (raster.grid.north, raster.grid.crs) = (5e6, Crs::from_epsg(epsg).unwrap());
            raster.write(&directory.join(name)).unwrap();
        }
        directory.run_snowlay(
            "calibrate terrain.tif --observed depth.tif -o fit.toml --detail 200 --wind 0 --slide-model repose",
        );
        let report: CalibrationReport = directory.read_json("fit.report.json");
        assert_eq!(report.settings.sun_from.unwrap().degrees(), expected_bearing);
        assert!(!report.fitted.contains(&"sun-from".to_owned()));
    }
}
