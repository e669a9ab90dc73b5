//! Randomly mutated files are rejected with their name, or are read as a valid scene that can be written.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use snowlay::io::{self, ReadOptions, WriteOptions};
use snowlay::scene::{AddedMesh, Scene};

use crate::common::assertions::assert_contains_all;
use crate::common::directory::TestDirectory;
use crate::common::runners::build_proptest_config;
use crate::fixtures::*;

const MTL: &str = "newmtl wood\nKd 0.5 0.5 0.5\nd 0.5\nillum 2\nmap_Kd -s 2 2 -clamp on wood.png\nmap_d wood.png\n";

/// A glTF file that uses most of the supported features.
fn build_feature_rich_gltf() -> Gltf {
    let mut gltf = Gltf::with_texture("wood.png");
    let (indices, values) = (gltf.add_view(&[2u8]), gltf.add_view(&[0f32, 4.0, 0.0]));
    gltf.json["accessors"][0]["sparse"] = json!({ "count": 1, "indices": { "bufferView": indices, "componentType": 5121 }, "values": { "bufferView": values } });
    gltf.get_primitive_mut()["indices"] = gltf.add_short_accessor(&[[0], [1], [2]]).into();
    gltf.get_primitive_mut()["mode"] = 5.into();
    gltf.get_primitive_mut()["targets"] = json!([{ "POSITION": 0 }]);
    gltf.get_primitive_mut()["attributes"]["NORMAL"] = 0.into();
    gltf.get_primitive_mut()["attributes"]["JOINTS_0"] = gltf.add_short_accessor(&[[0; 4]; 3]).into();
    gltf.get_primitive_mut()["attributes"]["WEIGHTS_0"] = gltf.add_float_accessor(&[[0.25; 4]; 3]).into();
    gltf.json["skins"] = json!([{ "joints": [1] }]);
    let instancing = json!({ "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": 0 } } });
    gltf.json["nodes"] = json!([
        { "mesh": 0, "weights": [0.5], "children": [1], "scale": [1, 2, 3], "rotation": [0, 0.6, 0, 0.8], "extensions": instancing },
        { "mesh": 0, "skin": 0 },
    ]);
    gltf
}

static SAMPLES: LazyLock<Vec<(&str, Vec<u8>)>> = LazyLock::new(|| {
    let directory = TestDirectory::new();
    let document = parse_document("a.obj", TRIANGLE_OBJ);
    let options = WriteOptions { compress: true, ..WriteOptions::default() };
    for name in ["compressed.glb", "compressed.gltf"] {
        document.write(&directory.join(name), &[build_snow_mesh([0.0; 3])], &options).unwrap();
    }
    let mut compressed_json = directory.read_gltf_json("compressed.gltf");
    compressed_json["buffers"][0]["uri"] = encode_data_uri(&directory.read_bytes("compressed.bin")).into();
    #[cfg(feature = "usd")]
    document.write(&directory.join("converted.usdc"), &[build_snow_mesh([0.0; 3])], &options).unwrap();
    vec![
        ("a.gltf", build_feature_rich_gltf().to_text().into()),
        ("a.gltf", Gltf::with_draco_square().to_text().into()),
        ("a.gltf", compressed_json.to_string().into()),
        ("a.glb", directory.read_bytes("compressed.glb")),
        ("a.obj", format!("{TEXTURED_OBJ}v 0.2 0.5 0 1 0 0\ng notch\nf -5 -4 \\\n -1 -3 -2\n").into()),
        ("a.mtl", MTL.into()),
        ("a.ply", build_hexagon_ply("ascii")),
        ("a.ply", build_hexagon_ply("binary_little_endian")),
        ("a.stl", ASCII_STL.into()),
        ("a.stl", build_binary_stl()),
        #[cfg(feature = "fbx")]
        ("a.fbx", crate::fbx::format_painted_square().into()),
        #[cfg(feature = "usd")]
        ("a.usda", include_bytes!("../usd/yard.usda").into()),
        #[cfg(feature = "usd")]
        ("a.usdc", directory.read_bytes("converted.usdc")),
    ]
});

/// Asserts that the file is rejected by name, or gives a valid scene that can be written. Returns whether it was read.
fn check_round_trip(name: &str, content: &[u8], keep_snow: bool) -> bool {
    let directory = TestDirectory::new();
    directory.write("wood.png", encode_red_png());
    directory.write("a.mtl", MTL);
    directory.write("a.obj", TEXTURED_OBJ);
    directory.write(name, content);
    let name = name.replace("mtl", "obj");
    let document = match io::read(&directory.join(&name), &ReadOptions { keep_snow, ..ReadOptions::default() }) {
        Ok(document) => document,
        Err(error) => {
            assert_contains_all(&error.to_string(), &[&name]);
            return false;
        }
    };
    assert_valid_scene(&document.scene);
    for output in ["out.glb", "out.obj"] {
        let mesh = AddedMesh { parent: Some(0), ..build_snow_mesh([0.0; 3]) };
        match document.write(&directory.join(output), &[mesh], &WriteOptions::default()) {
            Ok(_) => {
                let triangle_count = directory.read_document_with_snow(output).scene.triangle_count();
                assert!(triangle_count >= document.scene.triangle_count() + 4);
            }
            // Only a conversion to OBJ decodes the normals.
            Err(error) => assert!(output == "out.obj" && error.to_string().contains(&name), "{error}"),
        }
    }
    true
}

fn assert_valid_scene(scene: &Scene) {
    let vertex_count = scene.positions.len();
    assert!(scene.triangles.as_flattened().iter().all(|&vertex| (vertex as usize) < vertex_count));
    assert!(scene.area().is_finite() && scene.uvs.as_flattened().iter().all(|coordinate| coordinate.is_finite()));
    assert!([scene.uvs.len(), scene.colours.len()].iter().all(|length| [0, vertex_count].contains(length)));
    let mut covered_count = 0;
    for part in &scene.parts {
        assert!(part.triangles.start == covered_count && part.object < scene.objects.len());
        assert!(part.material.is_none_or(|material| material < scene.materials.len()));
        covered_count = part.triangles.end;
    }
    assert_eq!(covered_count, scene.triangle_count());
}

/// The JSON pointers of all values below `value`.
fn list_json_pointers(value: &Value, prefix: &str) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Object(fields) => fields.iter().map(|(key, child)| (format!("{prefix}/{key}"), child)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, child)| (format!("{prefix}/{index}"), child)).collect()
        }
        _ => Vec::new(),
    };
    children
        .into_iter()
        .flat_map(|(pointer, child)| [list_json_pointers(child, &pointer), vec![pointer]].concat())
        .collect()
}

fn generate_insertion() -> impl Strategy<Value = Vec<u8>> {
    let tokens = ["", "-", "0", "9", "99999999999", "nan", "\n", "\r", "\\\n", "/", " ", "#", "\"", "\u{e9}"];
    prop_oneof![select(tokens.map(Vec::from).to_vec()), prop::collection::vec(any::<u8>(), 1..3)]
}

fn generate_replacement() -> impl Strategy<Value = Value> {
    let edge_cases =
        json!([null, -1, 0.5, 1e308, 4_294_967_296_u64, u64::MAX, "", "MAT4", 5121, 5125, true, [], [0], {}, [{}]]);
    prop_oneof![(0..8).prop_map(Value::from), select(edge_cases.as_array().unwrap().clone())]
}

/// Without this test, a reader that rejects every file would pass the mutation tests.
#[test]
fn unmodified_samples_are_accepted() {
    for (name, bytes) in SAMPLES.iter() {
        assert!(check_round_trip(name, bytes, false), "{name} was rejected");
    }
}

proptest! {
    #![proptest_config(build_proptest_config(2000, 2000))]

    #[test]
    fn mutated_bytes_are_rejected_or_valid(
        sample in 0..SAMPLES.len(),
        edits in prop::collection::vec((any::<Index>(), 0..3usize, generate_insertion()), 1..4),
        keep_snow: bool,
    ) {
        let (name, mut bytes) = SAMPLES[sample].clone();
        for (index, removed_count, inserted_bytes) in edits {
            let index = index.index(bytes.len());
            bytes.splice(index..bytes.len().min(index + removed_count), inserted_bytes);
        }
        check_round_trip(name, &bytes, keep_snow);
    }

    #[test]
    fn mutated_json_is_rejected_or_valid(
        sample in 0..3usize,
        edits in prop::collection::vec((any::<Index>(), generate_replacement()), 1..3),
        keep_snow: bool,
    ) {
        let mut json: Value = serde_json::from_slice(&SAMPLES[sample].1).unwrap();
        for (index, value) in edits {
            let pointer = index.get(&list_json_pointers(&json, "")).clone();
            *json.pointer_mut(&pointer).unwrap() = value;
        }
        check_round_trip("a.gltf", json.to_string().as_bytes(), keep_snow);
    }

    #[test]
    fn mutated_buffers_are_rejected_or_valid(is_draco: bool, edits in prop::collection::vec((any::<Index>(), any::<u8>()), 1..4)) {
        let mut gltf = if is_draco { Gltf::with_draco_square() } else { build_feature_rich_gltf() };
        for (index, byte) in edits {
            *index.get_mut(&mut gltf.buffer) = byte;
        }
        check_round_trip("a.gltf", gltf.to_text().as_bytes(), false);
    }
}
