//! USD output: a layer over a USD input, or a conversion of any other.

use std::fs;

use nalgebra::{Matrix4, Vector3};
use snowlay::io::{self, ReadOptions, WriteOptions};
use snowlay::scene::{AddedInstance, AddedMesh, Frame, Part, Up};

use crate::common::assertions::{assert_contains, assert_contains_all, format_warnings};
use crate::common::directory::TestDirectory;
use crate::fixtures::*;
use crate::usd_fixtures::*;

const ENCODINGS: [&str; 4] = ["usda", "usdc", "usd", "usdz"];

fn assert_snow_equals(directory: &TestDirectory, name: &str, mesh: &AddedMesh) {
    let expected = sort_unique_positions(mesh.expand_instances().into_iter().flat_map(|copy| copy.positions).collect());
    assert_points_near(
        &collect_corners(&directory.read_document_with_snow(name).scene, "snowlay_snow"),
        &expected,
        1e-5,
    );
}

fn create_stage() -> TestDirectory {
    let directory = TestDirectory::new();
    let world = define(
        "Xform \"World\"",
        &[translate([5, 0, 0]), define_square("Roof", ""), define("Scope \"snowlay\"", "")].concat(),
    );
    directory.write(
        "in put/a.usda",
        format_layer("defaultPrim = \"World\"\nupAxis = \"Z\"\ntimeCodesPerSecond = 30", &world),
    );
    directory
}

#[test]
fn a_usd_input_is_sublayered_with_its_stage_metadata_and_snow_below_its_default_prim() {
    let directory = create_stage();
    let mesh = build_snow_mesh([1.0, 2.0, 3.0]);
    directory.write_with_meshes("in put/a.usda", "b.usda", std::slice::from_ref(&mesh));
    let text = directory.read_text("b.usda");
    assert_contains_all(
        &text,
        &["@./in put/a.usda@", "upAxis = \"Z\"", "timeCodesPerSecond = 30", "primvars:snowDepth"],
    );
    assert!(!text.contains("Roof"), "{text}");
    assert_eq!(
        list_object_names(&directory.read_document_with_snow("b.usda").scene),
        ["/World/Roof", "/World/snowlay_2/snow"]
    );
    assert_snow_equals(&directory, "b.usda", &mesh);
}

#[test]
fn covering_an_output_again_replaces_its_snow_unless_that_is_kept() {
    let directory = create_stage();
    let first_mesh = AddedMesh { note: Some("first \"run\"".to_owned()), ..build_snow_mesh([0.0; 3]) };
    directory.write_with_meshes("in put/a.usda", "b.usdc", &[first_mesh]);
    let document = directory.read_document("b.usdc");
    assert_eq!((document.scene.triangle_count(), document.note()), (2, Some("first \"run\"")));
    let meshes = [build_snow_mesh([0.0, 9.0, 0.0])];
    directory.write_with_meshes("b.usdc", "c.usda", &meshes);
    assert_snow_equals(&directory, "c.usda", &meshes[0]);
    directory
        .read_document_with_snow("b.usdc")
        .write(&directory.join("d.usda"), &meshes, &WriteOptions::default())
        .unwrap();
    assert_eq!(directory.read_document_with_snow("d.usda").scene.triangle_count(), 10);
}

#[test]
fn a_package_and_a_snow_only_layer_do_not_depend_on_the_input() {
    let directory = create_stage();
    let meshes = [build_snow_mesh([0.0; 3])];
    let summary = directory.write_with_meshes("in put/a.usda", "b.usdz", &meshes);
    assert_contains(&format_warnings(&summary.warnings).concat(), ".usdc");
    let options = WriteOptions { snow_only: true, ..WriteOptions::default() };
    directory.read_document("in put/a.usda").write(&directory.join("c.usda"), &meshes, &options).unwrap();
    fs::remove_dir_all(directory.join("in put")).unwrap();
    for (name, triangle_count) in [("b.usdz", 6), ("c.usda", 4)] {
        let document = directory.read_document_with_snow(name);
        assert_eq!((document.scene.triangle_count(), document.declared_frame().unwrap().up), (triangle_count, Up::Z));
    }
}

#[test]
fn another_format_keeps_its_coordinates_and_declares_their_frame() {
    let directory = TestDirectory::new();
    directory.write("a.obj", TRIANGLE_OBJ);
    let meshes = [build_snow_mesh([4_000_000.1, 0.0, 0.0])];
    for (extension, up) in ENCODINGS.into_iter().zip([Up::Y, Up::Z].repeat(2)) {
        let (name, frame) = (format!("b.{extension}"), Frame { unit: 0.25, up });
        directory
            .read_document("a.obj")
            .write(&directory.join(&name), &meshes, &WriteOptions { frame, ..WriteOptions::default() })
            .unwrap();
        let document = directory.read_document(&name);
        assert_eq!(
            (document.declared_frame(), document.scene.bounds()),
            (Some(frame), Some([[0.0; 3], [1.0, 1.0, 0.0]]))
        );
        assert_snow_equals(&directory, &name, &meshes[0]);
    }
    let options = WriteOptions { frame: Frame { unit: 1.0, up: Up::NegativeY }, ..WriteOptions::default() };
    directory.read_document("a.obj").write(&directory.join("c.usda"), &[], &options).unwrap();
    assert_eq!(directory.read_document("c.usda").scene.bounds(), Some([[0.0, -1.0, 0.0], [1.0, 0.0, 0.0]]));
}

#[test]
fn shared_snow_is_written_as_instances() {
    let directory = TestDirectory::new();
    directory.write("a.obj", TRIANGLE_OBJ);
    let rotated = Matrix4::new_rotation(Vector3::y() * 0.7).append_translation(&Vector3::new(9.0, 0.0, 0.0));
    let mirrored = Matrix4::new_nonuniform_scaling(&Vector3::new(-1.0, 1.0, 1.0));
    let instances = [rotated, mirrored].map(|transform| AddedInstance { transform, parent: None }).to_vec();
    let meshes = [AddedMesh { instances, ..build_snow_mesh([2.0, 0.0, 0.0]) }];
    for gpu_instancing in [false, true] {
        let options = WriteOptions { gpu_instancing, ..WriteOptions::default() };
        directory.read_document("a.obj").write(&directory.join("b.usda"), &meshes, &options).unwrap();
        let text = directory.read_text("b.usda");
        assert_eq!((text.matches("def Mesh").count(), text.contains("PointInstancer")), (2, gpu_instancing));
        assert_snow_equals(&directory, "b.usda", &meshes[0]);
    }
}

#[test]
fn snow_with_a_parent_follows_its_animation() {
    let directory = TestDirectory::new();
    let animation = "double3 xformOp:translate.timeSamples = {0: (0, 1, 0), 4: (0, 9, 0)}\nuniform token[] xformOpOrder = [\"xformOp:translate\"]\n";
    directory.write(
        "a.usda",
        format_layer("", &define("Xform \"Lift\"", &format!("{animation}{}", define_square("Roof", "")))),
    );
    directory.write_with_meshes(
        "a.usda",
        "b.usda",
        &[AddedMesh { parent: Some(0), ..build_snow_mesh([0.0, 1.0, 0.0]) }],
    );
    directory.write("later.usda", format_layer("subLayers = [@b.usda@]\nstartTimeCode = 3\nendTimeCode = 4", ""));
    assert_snow_equals(&directory, "later.usda", &build_snow_mesh([0.0, 7.0, 0.0]));
}

#[test]
fn speckles_become_subsets_whose_masks_have_their_coverage() {
    let directory = TestDirectory::new();
    directory.write("a.obj", TRIANGLE_OBJ);
    let mut mesh =
        AddedMesh { opacities: vec![0.1, 0.1, 0.1, 1.0], uvs: vec![[0.0; 2]; 4], ..build_snow_mesh([0.0; 3]) };
    // The texels have the ranks 0, 0.2 and 1.
    let mask = encode_image_row(&[255, 230, 128].map(|alpha| [255, 255, 255, alpha]), image::ImageFormat::Png);
    (mesh.appearance.speckled, mesh.appearance.colour_png) = (true, Some(mask.into()));
    directory.write_with_meshes("a.obj", "b.usdz", &[mesh]);
    let scene = directory.read_document_with_snow("b.usdz").scene;
    let describe_part = |part: &Part| {
        let mask = scene.materials[part.material.unwrap()].opacity.as_ref().unwrap();
        (part.triangles.len(), [0.1, 0.5, 0.9].map(|u| mask.sample([u, 0.5])[3]))
    };
    assert_eq!(Vec::from_iter(scene.parts[1..].iter().map(describe_part)), [(1, [255, 0, 0]), (3, [255, 255, 0])]);
}

#[test]
fn names_stay_text() {
    let directory = TestDirectory::new();
    let name = "1 \"é\") { def \"X\" (references = @x.usda@) {} } \\";
    directory.write("a.obj", TRIANGLE_OBJ);
    let mut mesh =
        AddedMesh { name: format!("{name}\n"), note: Some(format!("{name}\n'''")), ..build_snow_mesh([0.0; 3]) };
    mesh.appearance.name = name.to_owned();
    for extension in ENCODINGS {
        let output = format!("b.{extension}");
        directory.write_with_meshes("a.obj", &output, &[mesh.clone(), mesh.clone()]);
        let document = directory.read_document_with_snow(&output);
        assert_eq!((document.scene.objects.len(), document.note()), (3, mesh.note.as_deref()));
    }
    directory.write("a@b.usda", format_layer("", &define_square("Roof", "")));
    directory.write_with_meshes("a@b.usda", "c.usda", &[]);
    assert_eq!(directory.read_document("c.usda").scene.triangle_count(), 2);
    directory.write("a@@@b.usda", format_layer("", &define_square("Roof", "")));
    let error = directory.read_document("a@@@b.usda").check_output(&directory.join("c.usda")).unwrap_err();
    assert_contains(&error.to_string(), "rename the input");
}

#[test]
fn a_texture_replaces_only_that_of_the_previous_output() {
    for name in ["b.usda", "b.usdc"] {
        let directory = TestDirectory::new();
        directory.write("a.obj", TRIANGLE_OBJ);
        let write_with_texel = |texel: [u8; 4]| {
            let mut mesh = build_snow_mesh([0.0; 3]);
            mesh.appearance.colour_png = Some(encode_image_row(&[texel], image::ImageFormat::Png).into());
            directory.write_with_meshes("a.obj", name, &[mesh]);
            let scene = io::read(&directory.join(name), &ReadOptions { keep_snow: true, ..ReadOptions::default() })
                .unwrap()
                .scene;
            assert_eq!(scene.materials[1].texture.as_ref().unwrap().sample([0.5; 2]), texel);
            fs::read_dir(directory.join("b_textures")).unwrap().count()
        };
        assert_eq!([RED, [9; 4]].map(write_with_texel), [1, 1], "{name}");
        directory.write("b_textures/snowlay_snow_colour.png", "edited");
        assert_eq!(write_with_texel(RED), 2, "{name}");
    }
}

#[test]
fn output_bytes_do_not_depend_on_the_thread_count() {
    let directory = TestDirectory::new();
    directory.write(
        "a.usda",
        format_layer(
            "customLayerData = {\nint a = 1\nint b = 2\nint c = 3\nint d = 4\n}",
            &define("Sphere \"Ball\"", ""),
        ),
    );
    for name in ENCODINGS.map(|extension| format!("b.{extension}")) {
        let [first, second] = [1, 3].map(|thread_count| {
            directory.run_snowlay(&format!("cover a.usda -o {name} --detail 20cm --threads {thread_count}"));
            directory.read_bytes(&name)
        });
        assert!(first == second, "{name}");
    }
}
