//! Snow that is baked into materials, masks and vertex attributes.

use image::{ImageFormat, RgbaImage};
use nalgebra::{Matrix3, Point3, Vector3};
use serde_json::{Value, json};
use snowlay::scene::{Material, Scene};

use crate::common::assertions::{assert_between, assert_contains, assert_contains_all};
use crate::common::directory::TestDirectory;
use crate::fixtures::{Gltf, RED, encode_data_uri, encode_image_row, encode_red_png};

const FLAGS: &str = "--depth 0.1 --flutter 0 --relief 0 --max-sites 10000 --quiet";
const BLUE: [u8; 4] = [0, 0, 255, 255];
const UNIT_UVS: [[f32; 2]; 4] = [[0.0, 0.0], [0.0, 1.0], [1.0, 1.0], [1.0, 0.0]];
const TILED_UVS: [[f32; 2]; 4] = [[0.0, 0.0], [0.0, 2.0], [2.0, 2.0], [2.0, 0.0]];
/// Points of the floor of [`build_shelter`].
const SHELTERED_POINT: [f64; 3] = [0.4, 0.0, 0.6];
const OPEN_POINT: [f64; 3] = [3.0, 0.0, 0.6];

/// Builds a floor of 4 m with `uvs` and a texture of red and blue halves, and a roof over the quarter at its origin.
fn build_shelter(uvs: [[f32; 2]; 4]) -> Gltf {
    let mut gltf =
        Gltf::with_texture(&encode_data_uri(&encode_image_row(&[[RED; 8], [BLUE; 8]].concat(), ImageFormat::Png)));
    let indices = gltf.add_short_accessor(&[[0], [1], [2], [0], [2], [3]]);
    let floor = gltf.add_float_accessor(&UNIT_UVS.map(|[u, v]| [4.0 * u, 0.0, 4.0 * v]));
    let roof = gltf.add_float_accessor(&UNIT_UVS.map(|[u, v]| [2.0 * u, 1.0, 2.0 * v]));
    let attributes = json!({ "POSITION": floor, "TEXCOORD_0": gltf.add_float_accessor(&uvs) });
    gltf.json["meshes"] = json!([
        { "primitives": [{ "attributes": attributes, "indices": indices, "material": 0 }] },
        { "primitives": [{ "attributes": { "POSITION": roof }, "indices": indices }] },
    ]);
    gltf.json["nodes"] = json!([{ "name": "floor", "mesh": 0 }, { "name": "roof", "mesh": 1 }]);
    gltf.json["scenes"][0]["nodes"] = json!([0, 1]);
    gltf
}

/// Writes `gltf` as `scene.gltf`, and covers it with `flags` as `snowy.glb`.
fn cover_gltf(gltf: &Gltf, flags: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("scene.gltf", gltf.to_text());
    directory.run_snowlay(&format!("cover scene.gltf -o snowy.glb {FLAGS} {flags}"));
    directory
}

fn read_snowy_scene(directory: &TestDirectory) -> Scene {
    directory.read_document_with_snow("snowy.glb").scene
}

/// Returns the material and the texture coordinates at `point`, which must lie on a level triangle.
fn locate_point(scene: &Scene, point: [f64; 3]) -> (&Material, [f32; 2]) {
    let find_weights = |triangle| {
        let corners = scene.corners(triangle);
        let to_plan = |point: Point3<f64>| Vector3::new(point.x, point.z, 1.0);
        let weights = Matrix3::from_columns(&corners.map(to_plan)).try_inverse()? * to_plan(point.into());
        (weights.min() >= 0.0 && corners.iter().all(|corner| (corner.y - point[1]).abs() < 1e-4))
            .then_some((triangle, weights))
    };
    let (triangle, weights) =
        (0..scene.triangle_count()).find_map(find_weights).expect("no triangle contains the point");
    let uvs = scene.get_vertices(triangle).map(|vertex| scene.uvs[vertex as usize]);
    let uv = [0, 1].map(|axis| (0..3).map(|corner| weights[corner] as f32 * uvs[corner][axis]).sum());
    (&scene.materials[scene.get_part(triangle).material.unwrap()], uv)
}

fn sample_colour(scene: &Scene, point: [f64; 3]) -> [u8; 4] {
    let (material, uv) = locate_point(scene, point);
    material.texture.as_ref().unwrap().sample(uv)
}

/// Returns the X and Z components of the shading normal at `point`.
fn sample_tilt(scene: &Scene, point @ [x, y, z]: [f64; 3]) -> [f32; 2] {
    let (material, uv) = locate_point(scene, point);
    let [right, up, ..] =
        material.normal_texture.as_ref().unwrap().texture.sample(uv).map(|byte| f32::from(byte) / 127.5 - 1.0);
    [[x + 0.05, y, z], [x, y, z + 0.05]].map(|neighbour| {
        let [u, v] = locate_point(scene, neighbour).1;
        let (u_step, v_step) = (u - uv[0], v - uv[1]);
        (right * u_step - up * v_step) / u_step.hypot(v_step)
    })
}

#[track_caller]
fn assert_white(colour: [u8; 4]) {
    assert!(colour.iter().all(|&channel| channel > 230), "{colour:?} is not snow");
}

fn get_item<'a>(json: &'a Value, key: &str, index: &Value) -> &'a Value {
    &json[key][index.as_u64().unwrap() as usize]
}

fn get_primitive(json: &Value, node_index: usize) -> &Value {
    &get_item(json, "meshes", &json["nodes"][node_index]["mesh"])["primitives"][0]
}

/// Returns the buffer view of an accessor or an image of `snowy.glb`.
fn read_view(directory: &TestDirectory, json: &Value, item: &Value) -> Vec<u8> {
    let view = get_item(json, "bufferViews", &item["bufferView"]);
    let [offset, length] = ["byteOffset", "byteLength"].map(|key| view[key].as_u64().unwrap() as usize);
    gltf::Glb::from_slice(&directory.read_bytes("snowy.glb")).unwrap().bin.unwrap()[offset..][..length].to_vec()
}

fn read_floats(directory: &TestDirectory, json: &Value, accessor_index: &Value) -> Vec<f32> {
    bytemuck::pod_collect_to_vec(&read_view(directory, json, get_item(json, "accessors", accessor_index)))
}

fn read_texture(directory: &TestDirectory, json: &Value, texture_info: &Value) -> RgbaImage {
    let item = get_item(json, "images", &get_item(json, "textures", &texture_info["index"])["source"]);
    image::load_from_memory(&read_view(directory, json, item)).unwrap().into_rgba8()
}

#[test]
fn materials_show_snow_in_the_open_and_the_original_texture_under_cover() {
    for (uvs, expected_set, expected_colour) in [(UNIT_UVS, Value::Null, RED), (TILED_UVS, json!(1), BLUE)] {
        let directory = cover_gltf(&build_shelter(uvs), "--bake materials --bake-size 128");
        let (scene, json) = (read_snowy_scene(&directory), directory.read_gltf_json("snowy.glb"));
        assert_eq!(scene.triangle_count(), 4);
        assert_white(sample_colour(&scene, OPEN_POINT));
        assert_white(sample_colour(&scene, [1.0, 1.0, 0.7]));
        assert_eq!(sample_colour(&scene, SHELTERED_POINT), RED);
        assert_eq!(sample_colour(&scene, [1.4, 0.0, 0.6]), expected_colour);
        let material = get_item(&json, "materials", &get_primitive(&json, 0)["material"]);
        assert_eq!(material["pbrMetallicRoughness"]["baseColorTexture"]["texCoord"], expected_set);
    }
}

#[test]
fn every_texel_of_an_atlas_is_padded_and_snow_is_not_metallic() {
    let directory = cover_gltf(&build_shelter(TILED_UVS), "--bake materials --bake-size 128");
    let json = directory.read_gltf_json("snowy.glb");
    let pbr = &get_item(&json, "materials", &get_primitive(&json, 0)["material"])["pbrMetallicRoughness"];
    let [colours, factors] =
        ["baseColorTexture", "metallicRoughnessTexture"].map(|key| read_texture(&directory, &json, &pbr[key]));
    assert!(colours.pixels().all(|texel| texel[3] == u8::MAX));
    assert!(factors.pixels().all(|texel| texel[0] == texel[2]), "a metal shows where the support does");
    assert!([0, u8::MAX].iter().all(|&metalness| factors.pixels().any(|texel| texel[2] == metalness)));
}

#[test]
fn a_normal_map_keeps_its_direction_in_an_atlas_and_is_flat_under_snow() {
    let mut gltf = build_shelter(TILED_UVS);
    gltf.push(
        "images",
        json!({ "uri": encode_data_uri(&encode_image_row(&[[166, 191, 231, 255]], ImageFormat::Png)) }),
    );
    gltf.json["materials"][0]["normalTexture"] = json!({ "index": gltf.push("textures", json!({ "source": 1 })) });
    let directory = cover_gltf(&gltf, "--bake materials --bake-size 128");
    let scene = read_snowy_scene(&directory);
    let original_tilt = sample_tilt(&directory.read_document("scene.gltf").scene, SHELTERED_POINT);
    assert!(original_tilt[0] > 0.29 && original_tilt[1] < -0.49, "{original_tilt:?}");
    for (point, expected) in [(SHELTERED_POINT, original_tilt), (OPEN_POINT, [0.0; 2])] {
        let tilt = sample_tilt(&scene, point);
        assert!((0..2).all(|axis| (tilt[axis] - expected[axis]).abs() < 0.02), "{tilt:?} is not {expected:?}");
    }
}

#[test]
fn copies_of_a_mesh_have_their_own_snow_even_if_mirrored() {
    let mut gltf = build_shelter(UNIT_UVS);
    gltf.push("nodes", json!({ "mesh": 0, "translation": [9, 0, 0], "scale": [-1, 1, 1] }));
    gltf.push("nodes", json!({ "mesh": 1, "translation": [5, 0, 0] }));
    gltf.json["scenes"][0]["nodes"] = json!([0, 1, 2, 3]);
    let scene = read_snowy_scene(&cover_gltf(&gltf, "--bake materials --bake-size 256"));
    assert_eq!(sample_colour(&scene, SHELTERED_POINT), RED);
    assert_white(sample_colour(&scene, OPEN_POINT));
    assert_white(sample_colour(&scene, [8.6, 0.0, 0.6]));
    assert_eq!(sample_colour(&scene, [6.0, 0.0, 0.6]), BLUE);
}

#[test]
fn ignored_and_bare_objects_keep_their_meshes() {
    for flag in ["--ignore", "--bare"] {
        let directory = cover_gltf(&build_shelter(UNIT_UVS), &format!("--bake materials --bake-size 64 {flag} floor"));
        assert_eq!(directory.read_gltf_json("snowy.glb")["nodes"][0]["mesh"], 0);
        assert_white(sample_colour(&read_snowy_scene(&directory), [1.0, 1.0, 0.7]));
    }
}

#[test]
fn a_mask_has_the_coverage_and_the_depth_in_unique_coordinates() {
    let directory = cover_gltf(&build_shelter(UNIT_UVS), "--bake textures --bake-size 64");
    let json = directory.read_gltf_json("snowy.glb");
    let material = get_item(&json, "materials", &get_primitive(&json, 0)["material"]);
    assert_eq!(material["pbrMetallicRoughness"], json["materials"][0]["pbrMetallicRoughness"]);
    let info = &material["extras"]["snowlay_mask"];
    let mask = read_texture(&directory, &json, info);
    assert_eq!((&info["texCoord"], mask.dimensions()), (&Value::Null, (64, 64)));
    assert_eq!(mask[(10, 10)].0, [0, 0, 0, 255]);
    let [coverage, depth, ..] = mask[(48, 48)].0;
    assert_eq!(coverage, u8::MAX);
    assert_between(f64::from(depth) / 255.0 * info["maxDepth"].as_f64().unwrap(), 0.09, 0.11);
}

#[test]
fn vertices_get_the_coverage_and_keep_their_attributes_and_morph_targets() {
    let mut gltf = build_shelter(UNIT_UVS);
    let offsets = gltf.add_float_accessor(&[[0.0, 0.5, 0.0]; 4]);
    gltf.get_primitive_mut()["targets"] = json!([{ "POSITION": offsets }]);
    gltf.json["nodes"][1]["translation"] = json!([-0.5, 0, -0.5]);
    let directory = cover_gltf(&gltf, "--bake vertices --edges closed");
    let json = directory.read_gltf_json("snowy.glb");
    let primitive = get_primitive(&json, 0);
    let [uvs, coverages, depths] = ["TEXCOORD_0", "_SNOW_COVERAGE", "_SNOW_DEPTH"]
        .map(|name| read_floats(&directory, &json, &primitive["attributes"][name]));
    assert_eq!(uvs, UNIT_UVS.as_flattened());
    assert_eq!(read_floats(&directory, &json, &primitive["targets"][0]["POSITION"]), [0.0, 0.5, 0.0].repeat(4));
    assert_eq!((coverages[0], depths[0], &primitive["material"]), (0.0, 0.0, &json!(0)));
    assert!(coverages[1..].iter().all(|&coverage| coverage > 0.9), "{coverages:?}");
    assert!(depths[1..].iter().all(|depth| (0.01..0.12).contains(depth)), "{depths:?}");
}

#[test]
fn cards_that_repeat_a_texture_keep_their_coordinates_and_their_holes() {
    let mut gltf = build_shelter(TILED_UVS);
    let leaf_png = encode_image_row(&[[[0, 80, 0, 255]; 8], [[0; 4]; 8]].concat(), ImageFormat::Png);
    (gltf.json["images"][0]["uri"], gltf.json["materials"][0]["alphaMode"]) =
        (encode_data_uri(&leaf_png).into(), "MASK".into());
    gltf.json["nodes"][0]["scale"] = json!([0.1, 0.1, 0.1]);
    gltf.json["nodes"][0]["translation"] = json!([1, 2, 1]);
    let directory = cover_gltf(&gltf, "--bake materials --bake-size 64 --detail 5cm");
    let json = directory.read_gltf_json("snowy.glb");
    let material = get_item(&json, "materials", &get_primitive(&json, 0)["material"]);
    assert_eq!(
        (&material["alphaMode"], &get_primitive(&json, 0)["attributes"]["TEXCOORD_1"]),
        (&json!("MASK"), &Value::Null)
    );
    let colours = read_texture(&directory, &json, &material["pbrMetallicRoughness"]["baseColorTexture"]);
    assert_eq!([colours[(16, 32)][3], colours[(48, 32)][3]], [u8::MAX, 0]);
    assert!(colours.pixels().any(|texel| texel[0] > 230 && texel[3] == u8::MAX));
}

#[test]
fn covering_a_baked_file_again_equals_covering_its_input() {
    let directory = cover_gltf(&build_shelter(TILED_UVS), "--bake hybrid --bake-size 64 --ground 1 --compress");
    for flags in ["--bake materials --bake-size 64", "--no-textures"] {
        directory.run_snowlay(&format!("cover scene.gltf -o first.glb {FLAGS} {flags} --threads 1"));
        let output = directory.run_snowlay(&format!("cover snowy.glb -o second.glb {FLAGS} {flags} --threads 3"));
        assert_eq!(output.stderr, "");
        assert_eq!(directory.read_gltf_json("first.glb"), directory.read_gltf_json("second.glb"));
        assert!(directory.read_bytes("first.glb") == directory.read_bytes("second.glb"));
    }
}

#[test]
fn an_edited_file_gets_its_original_meshes_back_or_a_warning() {
    let directory = TestDirectory::new();
    directory.write("scene.gltf", build_shelter(UNIT_UVS).to_text());
    directory.run_snowlay(&format!("cover scene.gltf -o snowy.gltf {FLAGS} --bake materials --bake-size 64"));
    let mut json = directory.read_gltf_json("snowy.gltf");
    json["nodes"][0]["name"] = "terrace".into();
    directory.write("renamed.gltf", json.to_string());
    assert_eq!(sample_colour(&directory.read_document("renamed.gltf").scene, OPEN_POINT), BLUE);
    json["meshes"][0] = json["meshes"][1].clone();
    directory.write("pruned.gltf", json.to_string());
    assert_contains(&directory.read_document("pruned.gltf").warnings[0].to_string(), "cannot be removed");
}

#[test]
fn a_hybrid_has_solid_snow_and_no_dusting() {
    let scene = read_snowy_scene(&cover_gltf(&build_shelter(UNIT_UVS), "--bake hybrid --bake-size 64"));
    let has_material = |name: &str| scene.materials.iter().any(|material| material.name == name);
    assert!(has_material("snowlay_snow") && !has_material("snowlay_dusting"));
    assert_white(sample_colour(&scene, OPEN_POINT));
}

#[test]
fn a_converted_scene_and_its_added_ground_are_baked() {
    let directory = TestDirectory::new();
    directory.write("a.png", encode_red_png());
    directory.write("a.mtl", "newmtl red\nmap_Kd a.png\nnewmtl blue\nKd 0 0 1\n");
    let list_corners =
        |size: f32, height: f32| UNIT_UVS.map(|[u, v]| format!("v {} {} {height}\n", size * u, -size * v)).concat();
    let faces = "usemtl blue\nf 1 2 3\nusemtl red\nf 5 6 7 8\nusemtl blue\nf 1 3 4\n";
    directory.write(
        "a.obj",
        format!(
            "mtllib a.mtl\n{}{}v 0 0 -1\nv 0.1 0 -1\nv 0 0.1 -1\n{faces}f 9 10 11\n",
            list_corners(4.0, 0.0),
            list_corners(2.0, 1.0)
        ),
    );
    directory
        .run_snowlay(&format!("cover a.obj -o snowy.glb {FLAGS} --up z --ground 2 --bake materials --bake-size 256"));
    let scene = read_snowy_scene(&directory);
    for point in [SHELTERED_POINT, [0.6, 0.0, 0.4]] {
        assert_eq!(sample_colour(&scene, point), BLUE);
    }
    let ground_height = scene.bounds().unwrap()[0][1];
    for point in [OPEN_POINT, [1.0, 1.0, 0.7], [5.0, ground_height, 1.0]] {
        assert_white(sample_colour(&scene, point));
    }
    assert!(sample_colour(&scene, [2.5, ground_height, 1.5])[2] < 128);
}

#[test]
fn a_draco_mesh_is_baked_without_its_extension() {
    let mut gltf = Gltf::with_draco_square();
    gltf.json["nodes"][0]["rotation"] = json!([-1, 0, 0, 1]);
    let directory = cover_gltf(&gltf, "--bake materials --bake-size 64");
    assert_eq!(get_primitive(&directory.read_gltf_json("snowy.glb"), 0)["extensions"], Value::Null);
    assert_white(sample_colour(&read_snowy_scene(&directory), [0.5, 0.0, -0.4]));
}

#[test]
fn a_material_without_dusting_is_baked_from_its_depth() {
    let scene =
        read_snowy_scene(&cover_gltf(&build_shelter(UNIT_UVS), "--bake materials --bake-size 64 --material sand"));
    let [red, green, blue, _] = sample_colour(&scene, OPEN_POINT);
    assert!(red > green && green > blue && blue > 100, "{red} {green} {blue}");
    assert_eq!(sample_colour(&scene, SHELTERED_POINT), RED);
}

#[test]
fn impossible_combinations_name_their_cause_and_write_nothing() {
    let (directory, mut gltf) = (TestDirectory::new(), build_shelter(UNIT_UVS));
    directory.write("scene.gltf", gltf.to_text());
    gltf.json["extensionsUsed"] = json!(["EXT_mesh_gpu_instancing"]);
    directory.write("instanced.gltf", gltf.to_text());
    for (arguments, expected) in [
        ("scene.gltf -o a.obj --bake materials", ["a.obj", "only .glb and .gltf can hold --bake"]),
        ("scene.gltf -o a.obj --lods 2", ["a.obj", "--lods"]),
        ("instanced.gltf -o a.glb --bake vertices", ["--bake", "EXT_mesh_gpu_instancing"]),
        ("scene.gltf -o a.glb --bake hybrid --frames 4", ["--frames", "cannot be animated"]),
        ("scene.gltf -o a.glb --bake textures --snow-only", ["--snow-only", "--bake textures"]),
        ("scene.gltf -o a.glb --bake materials --up radial", ["--up radial", "--bake materials"]),
        ("scene.gltf -o a.glb --bake materials --no-textures", ["--no-textures", "writes textures"]),
        ("scene.gltf -o a.glb --bake materials --lods 3", ["--lods", "adds no meshes"]),
        ("scene.gltf -o a.glb --bake materials --preview a.png", ["--preview", "--bake"]),
        ("scene.gltf -o a.glb --bake-size 256", ["--bake-size", "needs --bake"]),
        ("scene.gltf -o a.glb --lods 2 --frames 4", ["--lods", "--frames"]),
        ("scene.gltf -o a.glb --tile-size 1mm", ["--tile-size", "at least"]),
    ] {
        assert_contains_all(&directory.run_with_exit_code(1, &format!("cover {arguments}")).stderr, &expected);
    }
    assert_eq!(directory.count_entries(), 2);
}
