//! FBX files, which the tests write in the text encoding.

use base64::Engine;
use image::ImageFormat;
use snowlay::io::WriteOptions;
use snowlay::scene::{Alpha, Frame, Up};

use crate::common::assertions::{assert_contains, assert_contains_all, assert_near, format_warnings};
use crate::common::directory::TestDirectory;
use crate::fixtures::*;

const SQUARE_ID: usize = 10;
const MATERIAL_ID: usize = 20;
/// A square of 2 by 2 units in the plane z = 0.
const SQUARE: &str = r#"Geometry: 10, "Geometry::square", "Mesh" {
    Vertices: *12 { a: 0,0,0,2,0,0,2,2,0,0,2,0 }
    PolygonVertexIndex: *4 { a: 0,1,2,-4 }
    LayerElementUV: 0 {
        MappingInformationType: "ByPolygonVertex"
        ReferenceInformationType: "Direct"
        UV: *8 { a: 0,0,1,0,1,1,0,1 }
    }
}
"#;
const Z_UP: &str = r#"P: "UpAxis", "int", "Integer", "",2
P: "FrontAxis", "int", "Integer", "",1
P: "FrontAxisSign", "int", "Integer", "",-1
"#;

#[derive(Default)]
struct Fbx {
    settings: String,
    objects: String,
    connections: String,
    node_count: usize,
}

impl Fbx {
    fn add_node(&mut self, name: &str, properties: &str, parent_id: usize) -> usize {
        self.node_count += 1;
        let id = 100 + self.node_count;
        self.objects +=
            &format!("Model: {id}, \"Model::{name}\", \"Mesh\" {{\nProperties70: {{\n{properties}\n}}\n}}\n");
        self.connect(id, parent_id);
        id
    }

    fn add_square(&mut self, name: &str, properties: &str, parent_id: usize) -> usize {
        let id = self.add_node(name, properties, parent_id);
        self.connect(SQUARE_ID, id);
        id
    }

    fn connect(&mut self, source_id: usize, target_id: usize) {
        self.connections += &format!("C: \"OO\",{source_id},{target_id}\n");
    }

    fn with_material(properties: &str) -> Self {
        let mut fbx = Self::default();
        let node_id = fbx.add_square("sign", "", 0);
        fbx.objects += &format!(
            "Material: {MATERIAL_ID}, \"Material::paint\", \"\" {{\nShadingModel: \"phong\"\nProperties70: {{\n{properties}\n}}\n}}\n"
        );
        fbx.connect(MATERIAL_ID, node_id);
        fbx
    }

    fn add_texture(&mut self, id: usize, property: &str, file_name: &str, content: Option<&[u8]>) {
        self.objects += &format!("Texture: {id}, \"Texture::map\", \"\" {{\nRelativeFilename: \"{file_name}\"\n}}\n");
        self.connections += &format!("C: \"OP\",{id},{MATERIAL_ID}, \"{property}\"\n");
        if let Some(content) = content {
            let (video_id, text) = (id + 1, base64::engine::general_purpose::STANDARD.encode(content));
            self.objects += &format!(
                "Video: {video_id}, \"Video::map\", \"Clip\" {{\nRelativeFilename: \"{file_name}\"\nContent: , \"{text}\"\n}}\n"
            );
            self.connect(video_id, id);
        }
    }

    fn to_text(&self) -> String {
        let Self { settings, objects, connections, .. } = self;
        format!(
            "; FBX 7.4.0 project file\nFBXHeaderExtension: {{\nFBXVersion: 7400\n}}\n\
             GlobalSettings: {{\nProperties70: {{\n{settings}}}\n}}\n\
             Objects: {{\n{SQUARE}{objects}}}\nConnections: {{\n{connections}}}\n"
        )
    }
}

pub fn format_painted_square() -> String {
    let mut fbx = Fbx::with_material("");
    fbx.add_texture(40, "DiffuseColor", "wood.png", None);
    fbx.add_square("copy", &translate([1, 2, 3]), 0);
    fbx.to_text()
}

fn translate([x, y, z]: [i32; 3]) -> String {
    format!("P: \"Lcl Translation\", \"Lcl Translation\", \"\", \"A\",{x},{y},{z}\n")
}

#[test]
fn the_declared_unit_and_axes_become_metres_with_y_up_in_gltf() {
    let mut fbx =
        Fbx { settings: format!("{Z_UP}P: \"UnitScaleFactor\", \"double\", \"Number\", \"\",50\n"), ..Fbx::default() };
    fbx.add_square("floor", &translate([0, 0, 6]), 0);
    let directory = TestDirectory::new();
    directory.write("a.FBX", fbx.to_text());
    let document = directory.read_document("a.FBX");
    assert_eq!(document.declared_frame(), Some(Frame { unit: 0.5, up: Up::Z }));
    assert_eq!(document.scene.bounds(), Some([[0.0, 0.0, 6.0], [2.0, 2.0, 6.0]]));

    directory.run_snowlay("cover a.FBX -o b.glb --depth 10cm --detail 10cm");
    assert_eq!(directory.read_document("b.glb").scene.bounds(), Some([[0.0, 3.0, -1.0], [1.0, 3.0, 0.0]]));
    assert_near(directory.read_document_with_snow("b.glb").scene.bounds().unwrap()[1][1], 3.1, 0.03);
    directory.run_snowlay("cover a.FBX -o c.glb --depth 10cm --detail 10cm --unit m");
    assert_eq!(directory.read_document("c.glb").scene.bounds(), Some([[0.0, 6.0, -2.0], [2.0, 6.0, 0.0]]));
}

#[test]
fn unusual_axes_are_rotated_to_y_up() {
    let settings = "P: \"UpAxis\", \"int\", \"Integer\", \"\",0\nP: \"CoordAxis\", \"int\", \"Integer\", \"\",1\n\
                    P: \"CoordAxisSign\", \"int\", \"Integer\", \"\",-1\n";
    let mut fbx = Fbx { settings: settings.to_owned(), ..Fbx::default() };
    fbx.add_square("wall", &translate([5, 0, 0]), 0);
    let document = parse_document("a.fbx", fbx.to_text());
    assert_eq!(document.declared_frame(), Some(Frame { unit: 0.01, up: Up::Y }));
    assert_eq!(document.scene.bounds(), Some([[-2.0, 5.0, 0.0], [0.0, 7.0, 0.0]]));
}

#[test]
fn a_repeated_mesh_stays_one_mesh_and_a_geometric_transform_is_not_inherited() {
    let mut fbx = Fbx::default();
    let geometric_offset = "P: \"GeometricTranslation\", \"Vector3D\", \"Vector\", \"\",0,0,7\n";
    let parent_id = fbx.add_square("parent", &(translate([10, 0, 0]) + geometric_offset), 0);
    fbx.add_square("child", &translate([0, 10, 0]), parent_id);
    let directory = TestDirectory::new();
    directory.write("a.fbx", fbx.to_text());
    let document = directory.read_document("a.fbx");
    let scene = &document.scene;
    assert_eq!((scene.triangles.len(), scene.triangle_count(), scene.instances.len()), (2, 4, 2));
    assert_eq!([0, 2].map(|triangle| scene.corners(triangle)[0]), [[10.0, 0.0, 7.0].into(), [10.0, 10.0, 0.0].into()]);
    assert_eq!(scene.objects[1].groups, ["parent"]);

    for name in ["b.glb", "b.obj"] {
        document.write(&directory.join(name), &[], &WriteOptions::default()).unwrap();
        assert_eq!(directory.read_document(name).scene.bounds(), scene.bounds(), "{name}");
    }
    assert_eq!(directory.read_gltf_json("b.glb")["meshes"].as_array().unwrap().len(), 1);
}

#[test]
fn only_the_finest_level_of_detail_is_in_the_scene_and_the_output_keeps_the_rest() {
    let mut fbx = Fbx::default();
    for name in ["rock_LOD1", "rock_LOD0", "UCX_rock_01", "stump_LOD2"] {
        fbx.add_square(name, "", 0);
    }
    let hidden_id = fbx.add_node("spares", "P: \"Visibility\", \"Visibility\", \"\", \"A\",0", 0);
    fbx.add_square("spare", "", hidden_id);
    let group_id = fbx.add_node("tree", "", 0);
    fbx.objects += "NodeAttribute: 30, \"NodeAttribute::\", \"LodGroup\" {\n}\n";
    fbx.connect(30, group_id);
    for name in ["near", "far"] {
        fbx.add_square(name, "", group_id);
    }
    let directory = TestDirectory::new();
    directory.write("a.fbx", fbx.to_text());
    let document = directory.read_document("a.fbx");
    assert_eq!(
        Vec::from_iter(document.scene.objects.iter().map(|object| &object.name)),
        ["rock_LOD0", "stump_LOD2", "near"]
    );
    assert_contains_all(&format_warnings(&document.warnings).concat(), &["\"rock_LOD1\", \"far\"", "\"UCX_rock_01\""]);

    directory.write_with_meshes("a.fbx", "b.glb", &[]);
    assert_eq!(directory.read_gltf_json("b.glb")["nodes"].as_array().unwrap().len(), 7);
    assert_eq!(directory.read_document("b.glb").scene.triangle_count(), 6);
    let summary = directory.write_with_meshes("a.fbx", "b.obj", &[]);
    assert_contains(&format_warnings(&summary.warnings).concat(), "hidden nodes (4)");
}

#[test]
fn a_material_has_its_colour_and_opacity() {
    let colour = "P: \"DiffuseColor\", \"Color\", \"\", \"A\",0.5,0.25,1\n";
    let transparency = |factor: f32, colour: f32| {
        format!(
            "P: \"TransparencyFactor\", \"Number\", \"\", \"A\",{factor}\n\
             P: \"TransparentColor\", \"Color\", \"\", \"A\",{colour},{colour},{colour}\n"
        )
    };
    for (properties, opacity, alpha) in [
        (transparency(1.0, 0.0), 1.0, Alpha::Opaque),
        (transparency(0.75, 1.0), 0.25, Alpha::Blend),
        (transparency(1.0, 1.0) + "P: \"Opacity\", \"double\", \"Number\", \"\",1", 1.0, Alpha::Opaque),
    ] {
        let scene = parse_document("a.fbx", Fbx::with_material(&format!("{colour}{properties}")).to_text()).scene;
        assert_eq!((scene.materials[0].base_colour, scene.materials[0].alpha), ([0.5, 0.25, 1.0, opacity], alpha));
    }
}

#[test]
fn embedded_and_external_textures_reach_the_output() {
    let directory = TestDirectory::new();
    directory.write("textures/mask.png", encode_image_row(&[[0, 0, 0, 255], [255; 4]], ImageFormat::Png));
    let mut fbx = Fbx::with_material("");
    fbx.add_texture(40, "DiffuseColor", "C:\\art\\red.png", Some(&encode_red_png()));
    fbx.add_texture(50, "TransparentColor", "textures\\mask.png", None);
    directory.write("a.fbx", fbx.to_text());
    directory.write_with_meshes("a.fbx", "b.glb", &[]);
    for name in ["a.fbx", "b.glb"] {
        let scene = directory.read_document(name).scene;
        let material = &scene.materials[0];
        assert_eq!(material.texture.as_ref().unwrap().sample([0.75, 0.5]), RED);
        assert_eq!([0.25, 0.75].map(|u| material.opacity.as_ref().unwrap().sample([u, 0.5])[3]), [0, 255]);
        assert_eq!((material.alpha, scene.uvs[0]), (Alpha::Mask(0.5), [0.0, 1.0]));
    }
}

#[test]
fn a_texture_outside_the_scene_directory_is_not_read_and_an_unused_one_is_not_overwritten() {
    let directory = TestDirectory::new();
    directory.write("photos/scan.png", encode_red_png());
    let specular_path = directory.write("scene/specular.png", encode_red_png());
    let mut fbx = Fbx::with_material("");
    fbx.add_texture(40, "DiffuseColor", "../photos/scan.png", None);
    fbx.add_texture(50, "SpecularColor", "specular.png", None);
    directory.write("scene/a.fbx", fbx.to_text());
    let document = directory.read_document("scene/a.fbx");
    assert!(document.scene.materials[0].texture.is_none());
    assert_contains(&format_warnings(&document.warnings).concat(), "outside the scene's directory");
    assert!(document.check_side_output(&specular_path).is_err());
}

#[test]
fn a_camera_looks_along_its_x_axis_and_is_written_to_gltf() {
    let mut fbx = Fbx::default();
    fbx.add_square("floor", "", 0);
    let node_id = fbx.add_node("shot", &translate([1, 2, 3]), 0);
    fbx.objects += "NodeAttribute: 30, \"NodeAttribute::lens\", \"Camera\" {\nProperties70: {\n\
                    P: \"ApertureMode\", \"enum\", \"\", \"\",2\nP: \"FieldOfView\", \"FieldOfView\", \"\", \"A\",30\n}\n}\n";
    fbx.connect(30, node_id);
    let directory = TestDirectory::new();
    directory.write("a.fbx", fbx.to_text());
    directory.write_with_meshes("a.fbx", "b.glb", &[]);
    for name in ["a.fbx", "b.glb"] {
        let camera = &directory.read_document(name).scene.cameras[0];
        assert_eq!((camera.name.as_str(), camera.position()), ("shot", [1.0, 2.0, 3.0]));
        assert_points_near(&[camera.transform.column(2).xyz().into()], &[[-1.0, 0.0, 0.0]], 1e-6);
        assert_near(camera.vertical_field_of_view.unwrap().to_degrees(), 30.0, 1e-4);
    }
}

#[test]
fn damaged_and_oversized_files_are_errors() {
    let mut fbx = Fbx::default();
    fbx.add_square("floor", "", 0);
    let text = fbx.to_text();
    for (content, expected_cause) in [
        (&text[..text.find("2,2,0").unwrap()], "truncated"),
        ("Kaydara FBX Binary  \0\x1a\0\x4c\x1d\0\0\x7f\0\0\0", "truncated"),
        (&text.replace("0,1,2,-4", "0,1,9,-4"), "damaged"),
        (&text.replace("2,2,0", "2,1e30,0"), "node \"floor\": the coordinate 1e30"),
    ] {
        assert_contains_all(&expect_parse_error("a.fbx", content), &["a.fbx", expected_cause]);
    }

    let mut deep = Fbx::default();
    (0..1100).fold(0, |parent_id, _| deep.add_square("link", "", parent_id));
    assert_contains(&expect_parse_error("a.fbx", deep.to_text()), "limit of 1024");

    let mut repeated = Fbx::default();
    (0..1001).for_each(|_| _ = repeated.add_square("copy", "", 0));
    let indices = format!("*150000 {{ a: {} }}", ["0,1,-3"; 50_000].join(","));
    let error = expect_parse_error(
        "a.fbx",
        repeated.to_text().replace("*4 { a: 0,1,2,-4 }", &indices).replace("LayerElementUV", "Unused"),
    );
    assert_contains(&error, "triangles after instancing are more than the limit of 50000000");
}
