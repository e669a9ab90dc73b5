use serde_json::Value;
use snowlay::terrain::{Build, Crs, Grid, Heightmap, MapUnit};

use crate::common::assertions::{assert_contains, assert_near};
use crate::common::directory::TestDirectory;
use crate::fixtures::{build_heightmap, read_raster};

/// A directory with a bowl in `bowl.tif`, whose centre is at 500105, 3999895.
fn create_bowl_directory() -> TestDirectory {
    let (directory, heightmap) =
        (TestDirectory::new(), build_heightmap(21, 21, 10.0, |x, y| 900.0 + (x - 10.0).hypot(y - 10.0)));
    let grid = Grid { west: 500_000.0, north: 4_000_000.0, crs: Crs::from_epsg(32611).unwrap(), ..heightmap.grid };
    Heightmap { grid, ..heightmap }.write(&directory.join("bowl.tif")).unwrap();
    directory
}

#[test]
fn every_source_writes_meshes_and_rasters() {
    let directory = create_bowl_directory();
    for source in ["diamond-square --resolution 17 --erode", "heightmap bowl.tif --erode 2", "planet --frequency 2"] {
        directory.run_snowlay(&format!("terrain {source} -o out.glb"));
        assert!(directory.run_snowlay("inspect out.glb").stdout.contains("land"));
        directory.run_snowlay(&format!("terrain {source} -o out.exr"));
        assert!(read_raster(&directory.join("out.exr")).unwrap().height_range().is_some_and(|[min, max]| max > min));
    }
}

#[test]
fn a_trace_is_written_in_map_coordinates_and_drawn() {
    let directory = create_bowl_directory();
    directory.run_snowlay("terrain heightmap bowl.tif -o out.asc --trace 500015,3999895 --preview out.png");
    let collection: Value = directory.read_json("out.trace.geojson");
    assert_eq!(collection["crs"]["properties"]["name"], "urn:ogc:def:crs:EPSG::32611");
    assert_eq!(
        collection["features"][0]["geometry"]["coordinates"][9],
        serde_json::json!([500_105.0, 3_999_895.0, 900.0])
    );
    let image = image::open(directory.join("out.png")).unwrap().into_rgb8();
    assert!(image.get_pixel(300, 500)[2] > 200 && image.get_pixel(700, 500)[2] < 200);
}

#[test]
fn the_origin_is_kept_through_covering_and_converting() {
    let directory = create_bowl_directory();
    directory.run_snowlay("terrain heightmap bowl.tif -o a.obj");
    for (input, output) in
        [("a.obj", "b.obj"), ("b.obj", "c.glb"), ("c.glb", "d.gltf"), ("d.gltf", "e.obj"), ("bowl.tif", "f.glb")]
    {
        directory.run_snowlay(&format!("cover {input} -o {output} --depth 2 --detail 8 --no-textures"));
        let summary: Value =
            serde_json::from_str(&directory.run_snowlay(&format!("inspect {output} --json")).stdout).unwrap();
        assert_eq!(summary["terrain"]["origin"], serde_json::json!([500_105.0, 3_999_895.0]), "{output}");
    }
}

#[test]
fn options_are_stored_under_the_names_of_their_flags() {
    let build: Build = toml::from_str("output = 'a.glb'\nerode = 5\nmax-error = '20cm'\ntrace = [[1, 2]]").unwrap();
    assert_eq!(
        (build.erosion.erode, build.meshing.max_error.unwrap().metres(), build.trace),
        (Some(5), 0.2, vec![[1.0, 2.0]])
    );
    assert!(toml::from_str::<Build>("erod = 5").unwrap_err().to_string().contains("erod"));
}

#[test]
fn invalid_arguments_are_rejected_before_anything_is_written() {
    let directory = create_bowl_directory();
    let original_bytes = directory.read_bytes("bowl.tif");
    for (arguments, expected_message) in [
        ("terrain heightmap bowl.tif -o ./bowl.tif", "will not overwrite"),
        ("terrain heightmap bowl.tif -o out.fbx", ".glb, .gltf, .obj, .usd, .tif"),
        ("terrain heightmap bowl.tif -o out.png --preview ./out.png", "a file of their own"),
        ("terrain heightmap bowl.tif -o out.glb --preview missing/out.png", "directory does not exist"),
        ("terrain heightmap bowl.tif -o out.glb --trace 0,0", "X is from 500000"),
        ("terrain heightmap bowl.tif -o out.glb --max-error -1", "max-error is -1 m"),
        ("terrain heightmap missing.tif -o out.glb", "cannot read missing.tif"),
        ("terrain diamond-square -o out.glb --roughness 2", "roughness is 2"),
        ("terrain planet -o out.glb --frequency 5000", "from 1 to 200"),
        ("cover bowl.tif -o out.glb --up z", "--up do not apply"),
        ("cover bowl.tif -o out.glb --report bowl.tif", "will not overwrite"),
    ] {
        assert_contains(&directory.run_with_exit_code(1, arguments).stderr, expected_message);
    }
    assert_eq!(directory.count_entries(), 1);
    assert_eq!(directory.read_bytes("bowl.tif"), original_bytes);
}

/// Writes a slope of 4 x 3 cells of 100 units to `dem.asc`, with `prj` as its CRS.
fn write_slope(directory: &TestDirectory, [west, south]: [f64; 2], prj: &str) {
    let rows = "130 120 110 100\n".repeat(3);
    directory.write("dem.asc", format!("ncols 4\nnrows 3\nxllcorner {west}\nyllcorner {south}\ncellsize 100\n{rows}"));
    directory.write("dem.prj", prj);
}

#[test]
fn a_trace_names_a_crs_that_has_no_code_and_declares_metric_heights() {
    let directory = TestDirectory::new();
    write_slope(&directory, [1000.0, 2000.0], r#"PROJCS["Site",GEOGCS["G"],UNIT["Foot",0.3048]]"#);
    directory.run_snowlay("terrain heightmap dem.asc -o out.tif --trace 1050,2150");
    let collection: Value = directory.read_json("out.trace.geojson");
    let crs = Crs::from_name(collection["crs"]["properties"]["name"].as_str().unwrap()).unwrap();
    assert_eq!((crs.unit, crs.height_unit), (MapUnit::Length(0.3048), Some(1.0)));
    // The tolerance is the rounding of f32.
    assert_near(collection["features"][0]["geometry"]["coordinates"][0][2].as_f64().unwrap(), 130.0 * 0.3048, 1e-5);
}

#[test]
fn a_depth_map_is_in_metres_on_a_map_in_feet() {
    let directory = TestDirectory::new();
    write_slope(&directory, [6e6, 2e6], &Crs::from_epsg(2227).unwrap().to_horizontal_wkt().unwrap());
    directory.run_snowlay(
        "cover dem.asc -o out.glb --material sand --aor 90 --depth 0.5 --detail 10 --no-textures --depth-map depth.asc",
    );
    let text = directory.read_text("depth.asc");
    let stored_depth: f64 = text.lines().nth(7).unwrap().split(' ').nth(1).unwrap().parse().unwrap();
    // Sampling noise is a few percent, and the wrong unit would be a factor of 3.3.
    assert_near(stored_depth, 0.5, 0.05);
    assert_near(read_raster(&directory.join("depth.asc")).unwrap().at(1, 1).into(), stored_depth, 1e-6);
}

#[test]
fn default_trace_file_replaces_only_a_trace() {
    let (directory, arguments) =
        (create_bowl_directory(), "terrain heightmap bowl.tif -o out.asc --trace 500015,3999895");
    let survey = r#"{"type":"FeatureCollection","features":[{"type":"Feature","properties":{"name":"GPS"}}]}"#;
    directory.write("out.trace.geojson", survey);
    assert_contains(&directory.run_with_exit_code(1, arguments).stderr, "--trace-output");
    assert_eq!(directory.read_text("out.trace.geojson"), survey);

    directory.run_snowlay(&format!("{arguments} --trace-output out.trace.geojson"));
    directory.run_snowlay(arguments);
    assert_contains(&directory.read_text("out.trace.geojson"), "LineString");
}
