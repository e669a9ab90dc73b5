//! Inputs are never overwritten, writes are atomic, and a scene cannot read private files.

use std::fs;

use snowlay::io::{self, Error, ReadOptions, WriteOptions};

use crate::common::assertions::{assert_contains_all, format_warnings};
use crate::common::directory::TestDirectory;
use crate::fixtures::*;

const SECRET: &[u8] = b"password: correct horse battery staple, and some more";

/// Returns whether a scene in `site/download/model` loads the texture `name`, and its warnings.
fn try_load_texture(directory: &TestDirectory, name: &str, asset_root: Option<&str>) -> (bool, String) {
    let path = directory.write("site/download/model/a.obj", TEXTURED_OBJ);
    directory.write("site/download/model/a.mtl", format!("newmtl wood\nmap_Kd {name}"));
    let options = ReadOptions { asset_root: asset_root.map(|root| directory.join(root)), ..ReadOptions::default() };
    let document = io::read(&path, &options).unwrap();
    (document.scene.materials[0].texture.is_some(), format_warnings(&document.warnings).concat())
}

#[test]
fn ordinary_downloads_find_their_textures() {
    let directory = TestDirectory::new();
    directory.write("site/download/textures/wood.png", encode_red_png());
    directory.write("site/download/model/bark.png", encode_red_png());
    for name in ["../textures/wood.png", "..\\Textures\\WOOD.png", "C:\\Users\\ann\\bark.png", "/gone/wood.png"] {
        assert_eq!(try_load_texture(&directory, name, None), (true, String::new()), "{name}");
    }
}

#[test]
fn a_distant_or_hidden_image_needs_an_asset_root() {
    let directory = TestDirectory::new();
    let distant_path = directory.write("site/photos/me.png", encode_red_png());
    directory.write("site/download/.private/me.png", encode_red_png());
    for name in ["../../photos/me.png", distant_path.to_str().unwrap(), "../.private/me.png"] {
        let (is_used, warnings) = try_load_texture(&directory, name, None);
        assert!(!is_used);
        assert_contains_all(&warnings, &["me.png", "--asset-root"]);
        assert_eq!(try_load_texture(&directory, name, Some("site")), (true, String::new()));
    }
}

#[test]
fn a_buffer_outside_the_directory_needs_an_asset_root() {
    let directory = TestDirectory::new();
    let gltf = Gltf::with_triangle();
    directory.write("data.bin", &gltf.buffer);
    for uri in ["../data.bin", "%2e%2e%2fdata.bin"] {
        let path = directory.write("model/a.gltf", gltf.to_text_with_uri(uri));
        assert_contains_all(&expect_read_error(&path), &["buffers[0]", "data.bin", "--asset-root"]);
        let options = ReadOptions { asset_root: Some(directory.join("")), ..ReadOptions::default() };
        assert_eq!(io::read(&path, &options).unwrap().scene.area(), 0.5);
    }
}

#[test]
fn a_url_is_not_fetched() {
    assert_contains_all(
        &expect_parse_error("a.gltf", Gltf::with_triangle().to_text_with_uri("https://example.invalid/a.bin")),
        &["network"],
    );
}

#[test]
fn a_file_that_is_no_image_or_library_is_not_copied() {
    let directory = TestDirectory::new();
    for name in ["key.png", "key.tga", "key.txt"] {
        directory.write(name, SECRET);
    }
    directory.write("a.gltf", Gltf::with_texture("key.png").to_text());
    directory.write("a.obj", format!("mtllib key.txt\n{TEXTURED_OBJ}"));
    directory.write("a.mtl", "newmtl wood\nmap_Kd key.png\nmap_d key.tga");
    for input in ["a.gltf", "a.obj"] {
        let document = directory.read_document(input);
        assert_contains_all(&format_warnings(&document.warnings).concat(), &["\"key.png\" is not an image"]);
        let output = TestDirectory::new();
        for name in ["b.glb", "b.obj"] {
            document.write(&output.join(name), &[], &WriteOptions::default()).unwrap();
        }
        for entry in fs::read_dir(output.path()).unwrap() {
            assert!(!contains_bytes(&fs::read(entry.unwrap().path()).unwrap(), b"horse"));
        }
    }
}

#[test]
fn no_output_replaces_a_part_of_the_input() {
    let directory = TestDirectory::new();
    let mtl = "newmtl wood\nmap_Kd b_textures/wood.png\nnewmtl unused\nmap_Kd spare.png";
    directory.write("a.obj", TEXTURED_OBJ.replace("a.mtl", "b.mtl"));
    directory.write("b.mtl", mtl);
    directory.write("b_textures/wood.png", encode_red_png());
    directory.write("spare.png", encode_red_png());
    let document = directory.read_document("a.obj");
    assert!(matches!(document.check_output(&directory.join("b_textures/../a.obj")), Err(Error::WouldOverwrite { .. })));
    for name in ["b.mtl", "b_textures/wood.png", "spare.png"] {
        assert!(matches!(document.check_side_output(&directory.join(name)), Err(Error::WouldOverwrite { .. })));
    }
    directory.write_with_meshes("a.obj", "b.obj", &[build_snow_mesh([0.0; 3])]);
    assert_eq!(directory.read_text("b.mtl"), mtl);
    assert!(directory.read_document("b.obj").scene.materials[0].texture.is_some());

    let gltf = Gltf::with_triangle();
    directory.write("c.gltf", gltf.to_text_with_uri("d.bin"));
    directory.write("d.bin", &gltf.buffer);
    directory.write_with_meshes("c.gltf", "d.gltf", &[build_snow_mesh([0.0; 3])]);
    assert_eq!(directory.read_bytes("d.bin"), gltf.buffer);
    assert_eq!(directory.read_document_with_snow("d.gltf").scene.triangles.len(), 5);
}

#[cfg(unix)]
#[test]
fn symbolic_links_are_resolved_before_the_checks() {
    use std::os::unix::fs::symlink;
    let directory = TestDirectory::new();
    let gltf = Gltf::with_triangle();
    let path = directory.write("model/a.gltf", gltf.to_text_with_uri("a.bin"));
    symlink(directory.write("elsewhere.bin", &gltf.buffer), directory.join("model/a.bin")).unwrap();
    assert_contains_all(&expect_read_error(&path), &["--asset-root"]);

    symlink(directory.write("a.obj", TRIANGLE_OBJ), directory.join("alias.obj")).unwrap();
    assert!(matches!(
        directory.read_document("a.obj").check_output(&directory.join("alias.obj")),
        Err(Error::WouldOverwrite { .. })
    ));
}

#[test]
fn an_invalid_output_path_is_rejected_without_writing() {
    let directory = TestDirectory::new();
    fs::create_dir(directory.join("taken.glb")).unwrap();
    let document = parse_document("a.obj", TRIANGLE_OBJ);
    for (name, cause) in
        [("b.fbx", ".glb, .gltf, .obj, .usd"), ("gone/b.glb", "directory does not exist"), ("taken.glb", "directory")]
    {
        assert_contains_all(&document.check_output(&directory.join(name)).unwrap_err().to_string(), &[name, cause]);
    }
    document.check_output(&directory.join("b.GLB")).unwrap();
    assert_eq!(directory.count_entries(), 1);
}

#[test]
fn a_failed_write_leaves_the_directory_unchanged() {
    let directory = TestDirectory::new();
    io::write_atomically(&directory.join("b.obj"), b"old").unwrap();
    directory.write("b_textures", "a file where a directory is needed");
    let document = parse_document("a.gltf", Gltf::with_texture(&encode_data_uri(&encode_red_png())).to_text());
    let result = document.write(&directory.join("b.obj"), &[], &WriteOptions::default());
    assert_contains_all(&result.unwrap_err().to_string(), &["cannot write", "b_textures"]);
    assert_eq!((directory.read_text("b.obj").as_str(), directory.count_entries()), ("old", 2));
}

#[test]
fn control_characters_in_names_are_replaced() {
    let directory = TestDirectory::new();
    let name = "x\u{1b}[2J\nf 1 2 3\nmap_Kd ../../up\\";
    let mut gltf = Gltf::with_texture(&encode_data_uri(&encode_red_png()));
    for list in ["nodes", "materials", "images"] {
        gltf.json[list][0]["name"] = name.into();
    }
    gltf.push("images", serde_json::json!({ "uri": name }));
    directory.write("a.gltf", gltf.to_text());
    let document = directory.read_document("a.gltf");
    for text in
        [&document.scene.objects[0].name, &document.scene.materials[0].name, &format_warnings(&document.warnings)[0]]
    {
        assert!(text.contains("[2J") && !text.contains(char::is_control), "{text:?}");
    }
    directory.write_with_meshes("a.gltf", "b.obj", &[]);
    let copy = directory.read_document("b.obj");
    assert_eq!((copy.scene.triangles.len(), copy.warnings), (1, vec![]));
    assert_eq!(fs::read_dir(directory.join("b_textures")).unwrap().count(), 1);
}
