//! USD stages that are damaged or too large, or that refer to files which they may not read.

use snowlay::io::{self, ReadOptions};

use crate::common::assertions::{assert_contains, assert_contains_all, format_warnings};
use crate::common::directory::TestDirectory;
use crate::fixtures::*;
use crate::usd_fixtures::*;

fn format_asset() -> String {
    format_layer("defaultPrim = \"Asset\"", &define_square("Asset", ""))
}

/// Layers that use `path` as a reference, a payload and a sublayer, each with the location of its errors.
fn format_arcs(path: &str) -> [(String, &'static str); 3] {
    let define_user = |arc: &str| format_layer("", &define(&format!("\"User\" ({arc} = @{path}@)"), ""));
    [
        (define_user("references"), "prim </User>"),
        (define_user("payload"), "prim </User>"),
        (format_layer(&format!("subLayers = [@{path}@]"), ""), "layer \"a.usda\""),
    ]
}

#[test]
fn a_layer_outside_the_project_is_an_error_until_an_asset_root_allows_it() {
    let directory = TestDirectory::new();
    let absolute_path = directory.write("private/plan.usda", format_asset());
    directory.write("scene/.cache/plan.usda", format_asset());
    let options = ReadOptions { asset_root: Some(directory.path().to_owned()), ..ReadOptions::default() };
    for name in ["../private/plan.usda", absolute_path.to_str().unwrap(), ".cache/plan.usda"] {
        for (text, location) in format_arcs(name) {
            let path = directory.write("scene/a.usda", text);
            assert_contains_all(&expect_read_error(&path), &[location, "plan.usda", "outside the scene's directory"]);
            assert_eq!(io::read(&path, &options).unwrap().scene.triangle_count(), 2);
        }
    }
}

#[test]
fn the_conventional_directories_of_a_project_are_allowed_and_reported() {
    let directory = TestDirectory::new();
    for (scene_name, asset_name, reference) in [
        ("scenes/a.usda", "assets/tree/tree.usda", "../assets/tree/tree.usda"),
        ("assets/cars/van/a.usda", "materials/red.usda", "../../../materials/red.usda"),
    ] {
        let asset_path = directory.write(asset_name, format_asset()).canonicalize().unwrap();
        directory.write(scene_name, &format_arcs(reference)[0].0);
        assert_eq!(directory.read_document(scene_name).external_files(), [asset_path]);
    }
}

#[test]
fn a_missing_damaged_or_cyclic_arc_is_an_error_that_names_its_prim_or_layer() {
    let directory = TestDirectory::new();
    let asset = format_asset();
    directory.write("cut.usda", &asset[..asset.len() / 2]);
    directory.write("plan.usda", &asset);
    for (name, cause) in [
        ("gone/plan.usda", "was not found"),
        ("cut.usda", "truncated, damaged or not USD (line "),
        ("omniverse://localhost/b.usda", "never fetched"),
    ] {
        for (text, location) in format_arcs(name) {
            assert_contains_all(&expect_read_error(&directory.write("a.usda", text)), &[location, name, cause]);
        }
    }
    directory.write("b.usda", format_layer("defaultPrim = \"B\"", &define("\"B\" (references = @a.usda@</User>)", "")));
    directory.write("c.usda", format_layer("subLayers = [@a.usda@]", ""));
    let ([reference, payload, _], [.., sublayer]) = (format_arcs("b.usda"), format_arcs("c.usda"));
    for (text, location) in [reference, payload, sublayer] {
        assert_contains_all(&expect_read_error(&directory.write("a.usda", text)), &[location, "cycle"]);
    }
    let instancer = "rel prototypes = </Field>\nint[] protoIndices = [0]\npoint3f[] positions = [(0, 0, 0)]";
    assert_contains_all(
        &expect_stage_error(&define("PointInstancer \"Field\"", instancer)),
        &["prim </Field>", "cycle"],
    );
    assert_contains_all(&expect_stage_error(&define("\"User\" (references = </Gone>)", "")), &["/User", "/Gone"]);
}

#[test]
fn a_malformed_mesh_is_an_error_that_names_its_prim() {
    for (valid, invalid, cause) in [
        ("[0, 1, 2, 3]", "[0, 1, 2, 4]", "vertex index 4 is out of range"),
        ("[4]", "[5]", "faceVertexCounts adds up to 5"),
        ("(1, 0, 1)", "(1, nan, 1)", "coordinate NaN"),
    ] {
        let body = define("Xform \"World\"", &define_square("Roof", "").replace(valid, invalid));
        assert_contains_all(&expect_stage_error(&body), &["a.usda: prim </World/Roof>", cause]);
    }
}

#[test]
fn every_truncation_of_a_binary_file_is_an_error() {
    let directory = TestDirectory::new();
    directory.write("a.obj", TRIANGLE_OBJ);
    for name in ["b.usdc", "b.usdz"] {
        directory.write_with_meshes("a.obj", name, &[]);
        let bytes = directory.read_bytes(name);
        for length in (1..bytes.len() - 8).step_by(37) {
            assert_contains_all(&expect_parse_error(name, &bytes[..length]), &[name, "truncated"]);
        }
    }
}

#[test]
fn small_files_that_expand_beyond_the_limits_are_refused() {
    let build_levels = |metadata: &str, level_count: u32| {
        let mut body = format!("class Xform \"Level0\" {{\n{}}}\n", define("Sphere \"Ball\"", ""));
        for level in 0..level_count {
            let copies = (0..10)
                .map(|copy| define(&format!("\"Copy{copy}\" (\nreferences = </Level{level}>\n{metadata}\n)"), ""));
            body += &format!("class Xform \"Level{}\" {{\n{}}}\n", level + 1, copies.collect::<String>());
        }
        body + &define(&format!("\"World\" (references = </Level{level_count}>)"), "")
    };
    let nest_prims = |depth: usize| "def \"A\" {\n".repeat(depth) + &"}\n".repeat(depth);
    for (body, cause) in [
        (build_levels("", 12), "prims are more than the limit of 2000000"),
        (build_levels("", 5), "396800000 triangles after instancing are more than the limit"),
        (build_levels("instanceable = true", 12), "triangles after instancing are more than the limit"),
        (nest_prims(300), "levels of prims are more than the limit of 256"),
        (nest_prims(100_000), "nested brackets"),
        (format!("def \"A\" (inactiveIds = {})", "[".repeat(1_000_000)), "nested brackets"),
    ] {
        assert_contains(&expect_stage_error(&body), cause);
    }
}

#[test]
fn a_texture_outside_the_project_is_skipped() {
    let directory = TestDirectory::new();
    directory.write("photos/scan.png", encode_red_png());
    directory.write("scene/a.usda", format_layer("", &define_painted_square(TEXTURED_INPUTS, "../photos/scan.png")));
    let document = directory.read_document("scene/a.usda");
    assert!(document.scene.materials[0].texture.is_none());
    assert_contains(&format_warnings(&document.warnings).concat(), "outside the scene's directory");
}

#[test]
fn no_output_replaces_a_layer_or_a_texture_even_if_it_is_unused() {
    let directory = TestDirectory::new();
    for name in ["used.usda", "unused.usda"] {
        directory.write(name, format_asset());
    }
    directory.write("unused.png", encode_red_png());
    let variants = "variantSet \"state\" = {\n\"broken\" (references = @unused.usda@) {\n}\n}";
    let body = define("\"User\" (\nreferences = @used.usda@\nvariantSets = \"state\"\n)", variants)
        + &define_painted_square("", "unused.png");
    directory.write("a.usda", format_layer("", &body));
    let document = directory.read_document("a.usda");
    for name in ["a.usda", "used.usda", "unused.usda", "unused.png"] {
        assert_contains(
            &document.check_side_output(&directory.join(name)).unwrap_err().to_string(),
            "will not overwrite",
        );
    }
}
