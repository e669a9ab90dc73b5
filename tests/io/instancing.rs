//! Repeated glTF meshes, which a scene stores once.

use serde_json::json;
use snowlay::io::{Document, WriteOptions};
use snowlay::preview::{self, Options};
use snowlay::scene::{Frame, Scene};

use crate::common::directory::TestDirectory;
use crate::fixtures::*;

/// Four nodes that show a triangle. The third is mirrored. `mesh_indices` selects among four equal meshes.
fn build_gltf(mesh_indices: [usize; 4]) -> Gltf {
    let mut gltf = Gltf::with_triangle();
    let mesh = gltf.json["meshes"][0].clone();
    gltf.json["meshes"] = json!([mesh, mesh, mesh, mesh]);
    gltf.json["nodes"] = json!([
        { "mesh": mesh_indices[0], "translation": [2, 0, 0] },
        { "mesh": mesh_indices[1], "scale": [1, 3, 1] },
        { "mesh": mesh_indices[2], "scale": [-1, 2, 1] },
        { "mesh": mesh_indices[3], "rotation": [0.6, 0, 0, 0.8], "translation": [0, 0, 1] },
    ]);
    gltf.json["scenes"][0]["nodes"] = json!([0, 1, 2, 3]);
    gltf
}

const REPEATED_MESHES: [usize; 4] = [0, 1, 0, 0];
const DISTINCT_MESHES: [usize; 4] = [0, 1, 2, 3];

#[test]
fn a_repeated_mesh_is_stored_once_and_placed_like_distinct_meshes() {
    let [scene, expected] = [REPEATED_MESHES, DISTINCT_MESHES].map(|indices| build_gltf(indices).read_scene());
    assert_eq!((scene.triangles.len(), scene.positions.len(), scene.triangle_count()), (2, 6, 4));
    assert!(expected.placements.is_empty());
    assert!((0..4).all(|triangle| scene.corners(triangle) == expected.corners(triangle)));
    assert_eq!((scene.area(), scene.bounds()), (expected.area(), expected.bounds()));
    let flat_scene = scene.flatten();
    assert_eq!((&flat_scene.positions, &flat_scene.triangles), (&expected.positions, &expected.triangles));
}

#[test]
fn outputs_and_previews_show_every_copy() {
    let directory = TestDirectory::new();
    let [outputs, expected_outputs] = [REPEATED_MESHES, DISTINCT_MESHES].map(|indices| {
        let document = parse_document("a.gltf", build_gltf(indices).to_text());
        let in_memory_document = Document::from_scene(document.scene.clone());
        let write_document = |(document, name): (&Document, &str)| {
            document.write(&directory.join(name), &[], &WriteOptions::default()).unwrap();
            directory.read_bytes(name)
        };
        write_document((&in_memory_document, "b.glb"));
        let converted_scene = directory.read_document("b.glb").scene;
        assert_eq!(converted_scene.triangles.len(), document.scene.triangles.len(), "glTF keeps the instances");
        let [actual, expected] = [&converted_scene, &document.scene]
            .map(|scene| Vec::from_iter((0..4).flat_map(|triangle| scene.corners(triangle)).map(Into::into)));
        assert_points_near(&actual, &expected, 1e-5);
        [(&document, "a.obj"), (&in_memory_document, "b.obj")].map(write_document)
    });
    assert!(outputs == expected_outputs);

    let options = Options { width: 48, height: 32, ..Options::default() };
    let render_scene = |scene: Scene| preview::render(&scene, &[], Frame::default(), &options);
    assert!(
        render_scene(build_gltf(REPEATED_MESHES).read_scene())
            == render_scene(build_gltf(DISTINCT_MESHES).read_scene())
    );
}

#[test]
fn the_coordinate_limit_applies_to_every_copy() {
    let [message, expected] = [REPEATED_MESHES, DISTINCT_MESHES].map(|indices| {
        let mut gltf = build_gltf(indices);
        gltf.json["nodes"][3]["translation"] = json!([1e19, 0, 0]);
        gltf.expect_error()
    });
    assert!(message.contains("meshes[0] in nodes[3]"), "{message}");
    assert!(expected.contains("meshes[3] in nodes[3]"), "{expected}");
}
