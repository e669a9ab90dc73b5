//! Proxies from files: OBJ and glTF lines, GeoJSON, glTF animations, and what the output keeps.

use base64::Engine;
use serde_json::{Value, json};
use snowlay::scene::{Georeference, Scene};
use snowlay::{Cover, Input, Settings};

use crate::common::assertions::{assert_all_between, assert_all_near, assert_contains, assert_near};
use crate::common::directory::TestDirectory;
use crate::cross_section::CrossSection;
use crate::proxy_scenes::*;
use crate::runner::{are_meshes_identical, cover_scene, parse_settings};
use crate::shapes::*;

const LAWN_OBJ: &str = "o lawn\nv -2 0 -2\nv -2 0 2\nv 2 0 2\nv 2 0 -2\nf 1 2 3 4\n";

fn build_lawn() -> Scene {
    build_named_scene(&[("lawn", build_ground(2.0))], &[])
}

fn cover_with_file(scene: &Scene, name: &str, content: &str, flags: &str) -> Cover {
    let directory = TestDirectory::new();
    let proxies = vec![directory.write(name, content)];
    let mut cover = cover_scene(scene, &Settings { proxies, ..parse_settings(&format!("{CALM_SNOW} {flags}")) });
    // The note has the path of the file.
    cover.snow[0].note = None;
    cover
}

/// Returns a glTF document with one accessor of floats for each pair of a type and its values.
fn build_gltf(arrays: &[(&str, &[f32])], mut document: Value) -> String {
    let (mut bytes, mut accessors) = (Vec::new(), Vec::new());
    for (kind, values) in arrays {
        let count = values.len() / kind.strip_prefix("VEC").map_or(1, |size| size.parse().unwrap());
        accessors.push(
            json!({ "bufferView": 0, "byteOffset": bytes.len(), "componentType": 5126, "count": count, "type": kind }),
        );
        bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    }
    let data = base64::engine::general_purpose::STANDARD.encode(&bytes);
    document["asset"] = json!({ "version": "2.0" });
    document["accessors"] = accessors.into();
    document["bufferViews"] = json!([{ "buffer": 0, "byteLength": bytes.len() }]);
    document["buffers"] =
        json!([{ "byteLength": bytes.len(), "uri": format!("data:application/octet-stream;base64,{data}") }]);
    document.to_string()
}

#[test]
fn every_source_of_a_line_gives_the_same_tracks() {
    let points = [[-1.5, 0.0, 0.5], [0.0, 0.0, 0.5], [1.5, 0.0, -1.0]];
    let mut expected =
        cover_calmly(&build_named_scene(&[("lawn", build_ground(2.0))], &[("walk", &points)]), "--footprints walk");
    expected.snow[0].note = None;
    let build_line_gltf = |mode: u32, positions: &[f32]| {
        let document = json!({
            "nodes": [{ "name": "walk", "mesh": 0, "translation": [0, 0, 0.5] }],
            "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "mode": mode }] }],
        });
        build_gltf(&[("VEC3", positions)], document)
    };
    let geometry = json!({ "type": "LineString", "coordinates": [[-1.5, -0.5], [0, -0.5, 7], [1.5, 1]] });
    for (name, content) in [
        ("strip.obj", "o Walk\nv -1.5 0 .5\nv 0 0 .5\nv 1.5 0 -1\nl 1 2 3\n".to_owned()),
        ("walk.obj", "\u{feff}v -1.5 0 .5\r\nv 0 0 .5\r\nv 1.5 0 -1\r\nl -2/1 -1/1\r\nl 1 2\r\n".to_owned()),
        ("strip.gltf", build_line_gltf(3, &[-1.5, 0.0, 0.0, 0.0, 0.0, 0.0, 1.5, 0.0, -1.5])),
        ("pairs.gltf", build_line_gltf(1, &[-1.5, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.5, 0.0, -1.5])),
        (
            "map.geojson",
            json!({ "type": "Feature", "properties": { "Name": "walk" }, "geometry": geometry }).to_string(),
        ),
        ("walk.json", geometry.to_string()),
    ] {
        assert!(
            are_meshes_identical(&cover_with_file(&build_lawn(), name, &content, "--footprints walk"), &expected),
            "{name}"
        );
    }
}

#[test]
fn longitude_and_latitude_are_projected_onto_a_georeferenced_scene() {
    // The central meridian of UTM zone 32 is 9° east, and has an easting of 500 km.
    let georeference = Georeference { origin: [500_001.0, 0.0], metres_per_unit: [1.0; 2], epsg: Some(32632) };
    let content = json!({ "type": "LineString", "coordinates": [[9, -1.5e-5], [9, 1.5e-5]] }).to_string();
    let cover = cover_with_file(
        &Scene { georeference, ..build_lawn() },
        "ride.geojson",
        &content,
        "--tyre-tracks ride --tyre-gauge 0",
    );
    assert_all_between(&[-1.4, 0.0, 1.4].map(|z| measure_top(&cover, [-1.0, z], 1.0)), 0.03, 0.11);
    assert_near(measure_top(&cover, [0.0, 0.0], 1.0), 0.2, 0.004);
}

#[test]
fn node_and_skin_animations_leave_a_trail_and_steps_leave_separate_prints() {
    let sole = [-0.15, 0.1, -0.1, -0.15, 0.1, 0.1, 0.15, 0.1, 0.0];
    let weights = [1.0, 0.0, 0.0, 0.0].repeat(3);
    let arrays: [(&str, &[f32]); 5] = [
        ("VEC3", &sole),
        ("SCALAR", &[0.0, 1.0]),
        ("VEC3", &[-1.0, 0.0, 0.0, 1.0, 0.0, 0.0]),
        ("VEC4", &[0.0; 12]),
        ("VEC4", &weights),
    ];
    let child = json!([{ "children": [1] }, { "name": "boot", "mesh": 0 }]);
    let skinned = json!([{}, { "name": "boot", "mesh": 0, "skin": 0 }]);
    for (nodes, interpolation, expected_middle) in
        [(&child, "LINEAR", 0.1), (&skinned, "LINEAR", 0.1), (&child, "STEP", 0.2)]
    {
        let document = json!({
            "nodes": nodes,
            "skins": [{ "joints": [0] }],
            "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0, "JOINTS_0": 3, "WEIGHTS_0": 4 } }] }],
            "animations": [{
                "channels": [{ "sampler": 0, "target": { "node": 0, "path": "translation" } }],
                "samplers": [{ "input": 1, "output": 2, "interpolation": interpolation }],
            }],
        });
        let cover = cover_with_file(&build_lawn(), "boot.gltf", &build_gltf(&arrays, document), "--stamp boot");
        let section = CrossSection::from_z(&cover.snow, 0.001);
        assert_all_near(&section.sample_top_profile(-0.5..0.5, 0.0..1.0), expected_middle, 0.004);
        assert_all_near(&[-1.0, 1.0].map(|x| section.measure_top(x, 0.0..1.0)), 0.1, 0.004);
    }
}

#[test]
fn lines_of_the_scene_itself_are_read_only_for_a_run_with_proxies() {
    let directory = TestDirectory::new();
    let path = directory.write("lawn.obj", format!("{LAWN_OBJ}o walk\nl 1 3\n"));
    let counts = ["", "--footprints walk"]
        .map(|flags| Input::open(&path, &parse_settings(flags)).unwrap().document.scene.polylines.len());
    assert_eq!(counts, [0, 1]);
}

#[test]
fn proxy_file_is_neither_written_to_the_output_nor_overwritten() {
    let directory = TestDirectory::new();
    directory.write("lawn.obj", LAWN_OBJ);
    directory.write("proxies.obj", "o slab\nv -1 .1 -1\nv -1 .1 1\nv 1 .1 0\nf 1 2 3\n");
    let command = "cover lawn.obj --depth 0.2 --proxies proxies.obj --stamp slab";
    directory.run_snowlay(&format!("{command} -o snowy.obj"));
    assert_eq!(directory.read_document("snowy.obj").scene.triangles.len(), 2);
    assert_contains(
        &directory.run_with_exit_code(1, &format!("{command} -o proxies.obj")).stderr,
        "will not overwrite",
    );
    assert_contains(&directory.run_snowlay("cover lawn.obj -o a.glb --proxies proxies.obj").stderr, "changes nothing");
}

#[test]
fn damaged_proxy_files_are_errors_that_name_the_file() {
    let directory = TestDirectory::new();
    for (name, content, cause) in [
        ("index.obj", "v 0 0 0\nl 1 9\n", "out of range"),
        ("empty.obj", "v 0 0 0\n", "no triangles and no lines"),
        ("cut.geojson", r#"{"type": "LineString", "coordinates": [[0,"#, "EOF"),
    ] {
        let settings = Settings { proxies: vec![directory.write(name, content)], ..parse_settings("--shovel path") };
        let message = snowlay::cover(&build_lawn(), &settings).err().unwrap().to_string();
        assert_contains(&message, name);
        assert_contains(&message, cause);
    }
}
