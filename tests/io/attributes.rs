//! Named vertex attributes in each format.

use snowlay::io::{self, ReadOptions};
use snowlay::scene::Scene;

use crate::common::directory::TestDirectory;
use crate::fixtures::Gltf;

fn read_scene(file_name: &str, content: &str, names: &[&str]) -> Scene {
    let directory = TestDirectory::new();
    let options =
        ReadOptions { attribute_names: names.iter().map(|&name| name.into()).collect(), ..Default::default() };
    io::read(&directory.write(file_name, content), &options).unwrap().scene
}

/// Returns the values at the corners of a placed `triangle`, or none if no mesh has the attribute.
fn get_corner_values(scene: &Scene, name: &str, triangle: usize) -> Vec<f32> {
    let values = &scene.attributes.iter().find(|attribute| attribute.name == name).unwrap().values;
    scene.get_vertices(triangle).iter().filter_map(|&vertex| values.get(vertex as usize).copied()).collect()
}

#[test]
fn gltf_attributes_match_without_their_underscore_and_are_nan_on_other_meshes() {
    let mut gltf = Gltf::with_triangle();
    let plain_mesh = gltf.json["meshes"][0].clone();
    let weights = gltf.add_float_accessor(&[[0.0], [0.5], [2.0]]);
    let colours = gltf.add_float_accessor(&[[0.0, 0.25, 0.0], [0.0, 0.5, 0.0], [1.0, 0.75, 0.0]]);
    gltf.get_primitive_mut()["attributes"]["_SNOW"] = weights.into();
    gltf.get_primitive_mut()["attributes"]["COLOR_1"] = colours.into();
    let mesh_index = gltf.push("meshes", plain_mesh);
    let node_index = gltf.push("nodes", serde_json::json!({ "mesh": mesh_index }));
    gltf.json["scenes"][0]["nodes"] = serde_json::json!([0, node_index]);
    let scene = read_scene("a.gltf", &gltf.to_text(), &["snow", "COLOR_1.g", "other"]);
    assert_eq!(get_corner_values(&scene, "snow", 0), [0.0, 0.5, 2.0]);
    assert_eq!(get_corner_values(&scene, "COLOR_1.g", 0), [0.25, 0.5, 0.75]);
    assert!(get_corner_values(&scene, "snow", 1)[0].is_nan());
    assert!(get_corner_values(&scene, "other", 0).is_empty());
}

#[test]
fn ply_properties_are_fractions_if_they_are_bytes_and_survive_face_colours() {
    let properties = "property float x\nproperty float y\nproperty float z\nproperty float Snow\nproperty uchar heat";
    let face_properties =
        "property list uchar int vertex_indices\nproperty uchar red\nproperty uchar green\nproperty uchar blue";
    let header = format!("ply\nformat ascii 1.0\nelement vertex 3\n{properties}\nelement face 1\n{face_properties}");
    let content = format!("{header}\nend_header\n0 0 0 0 255\n0 0 1 0.5 51\n1 0 0 2 0\n3 2 1 0 9 9 9\n");
    let scene = read_scene("a.ply", &content, &["snow", "HEAT"]);
    assert_eq!(get_corner_values(&scene, "snow", 0), [2.0, 0.5, 0.0]);
    assert_eq!(get_corner_values(&scene, "HEAT", 0), [0.0, 0.2, 1.0]);
}

#[cfg(feature = "usd")]
#[test]
fn usd_primvars_follow_their_interpolation_through_subdivision() {
    use crate::usd_fixtures::{define_square, format_layer};

    let primvars = "float[] primvars:snow = [0, 0, 1, 1] (interpolation = \"vertex\")\n\
                    color3f[] primvars:mask = [(0, 0.5, 1)] (interpolation = \"uniform\")\n";
    for scheme in ["none", "catmullClark"] {
        let layer = format_layer("", &define_square("a", primvars).replace("\"none\"", &format!("{scheme:?}")));
        let scene = read_scene("a.usda", &layer, &["snow", "mask.g"]);
        assert_eq!(get_corner_values(&scene, "mask.g", 0), [0.5; 3]);
        for (position, &value) in scene.positions.iter().zip(&scene.attributes[0].values) {
            assert_eq!(position[0].total_cmp(&0.5).is_lt(), value < 0.5, "{scheme}: {value} at {position:?}");
        }
        assert_eq!(scene.attributes[0].values.len(), scene.positions.len());
    }
}
