//! Animated outputs and numbered files, as the command writes them.

use crate::common::assertions::{assert_contains_all, assert_near};
use crate::common::directory::TestDirectory;
use crate::fixtures::collect_corners;

const FLAGS: &str = "--depth 20cm --relief 0 --frames 4";

/// Holds `deck.obj`, a square of 4 m in centimetres with Z up.
fn create_deck_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("deck.obj", "v 0 0 0\nv 400 0 0\nv 400 400 0\nv 0 400 0\nf 1 2 3 4\n");
    directory
}

fn run_cover(directory: &TestDirectory, input: &str, output: &str) {
    let frame_flags = if input == "deck.obj" { "--unit cm --up z" } else { "" };
    directory.run_snowlay(&format!("cover {input} -o '{output}' {FLAGS} {frame_flags}"));
}

/// Returns the top of the solid snow along `axis`, and the triangle count of the file.
fn measure_snow(directory: &TestDirectory, name: &str, axis: usize) -> (f64, usize) {
    let scene = directory.read_document_with_snow(name).scene;
    (
        collect_corners(&scene, "snowlay_snow").iter().map(|corner| corner[axis]).fold(0.0, f64::max),
        scene.triangles.len(),
    )
}

#[test]
fn numbered_files_have_one_topology_and_their_share_of_the_fall() {
    let directory = create_deck_directory();
    for (extension, axis, depth) in [("glb", 1, 0.2), ("obj", 2, 20.0)] {
        run_cover(&directory, "deck.obj", &format!("snow_##.{extension}"));
        let frames = [1, 2, 4].map(|frame| measure_snow(&directory, &format!("snow_0{frame}.{extension}"), axis));
        for ((top, triangle_count), fraction) in frames.into_iter().zip([0.25, 0.5, 1.0]) {
            assert_near(top / depth, fraction, 0.05);
            assert_eq!(triangle_count, frames[0].1);
        }
    }
}

#[test]
fn morph_targets_are_in_metres_and_a_second_run_replaces_the_animation() {
    let directory = create_deck_directory();
    run_cover(&directory, "deck.obj", "first.glb");
    run_cover(&directory, "first.glb", "second.glb");
    for name in ["first.glb", "second.glb"] {
        let json = directory.read_gltf_json(name);
        assert_eq!(json["animations"].as_array().unwrap().len(), 1);
        let primitive = &json["meshes"][1]["primitives"][0];
        assert!(primitive["attributes"]["_ARRIVAL"].is_u64());
        let offsets = &json["accessors"][primitive["targets"][0]["POSITION"].as_u64().unwrap() as usize];
        assert_near(offsets["min"][1].as_f64().unwrap(), -0.15, 0.01);
        assert_near(measure_snow(&directory, name, 1).0, 0.2, 0.01);
    }
}

#[test]
fn obj_without_a_frame_number_is_refused_before_the_run() {
    let directory = create_deck_directory();
    let output = directory.run_with_exit_code(1, &format!("cover deck.obj -o snow.obj {FLAGS}"));
    assert_contains_all(&output.stderr, &["OBJ cannot hold --frames", "snow_###.obj"]);
    assert_eq!(directory.count_entries(), 1);
}

#[test]
fn no_frame_replaces_the_input() {
    let directory = create_deck_directory();
    let text = directory.read_text("deck.obj");
    directory.write("deck3.obj", &text);
    directory.run_with_exit_code(1, &format!("cover deck3.obj -o 'deck#.obj' {FLAGS}"));
    assert_eq!((directory.read_text("deck3.obj"), directory.count_entries()), (text, 2));
}
