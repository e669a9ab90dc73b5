//! What a USD stage shows: composition, instances, visibility, materials and cameras.

use image::ImageFormat;
use snowlay::scene::{Alpha, Frame, Up};

use crate::common::assertions::{assert_contains, assert_near, format_warnings};
use crate::common::directory::TestDirectory;
use crate::fixtures::*;
use crate::usd_fixtures::*;

#[test]
fn the_declared_unit_and_up_axis_become_metres_with_y_up_in_gltf() {
    let directory = TestDirectory::new();
    let plane =
        define("Plane \"Floor\"", &format!("double width = 200\ndouble length = 100\n{}", translate([0, 0, 300])));
    directory.write("a.USD", format!("#usda 1.0\n(\nupAxis = \"Z\"\n)\n{plane}"));
    assert_eq!(directory.read_document("a.USD").declared_frame(), Some(Frame { unit: 0.01, up: Up::Z }));
    directory.run_snowlay("cover a.USD -o b.glb --depth 10cm --detail 10cm");
    assert_points_near(
        &directory.read_document("b.glb").scene.bounds().unwrap(),
        &[[-1.0, 3.0, -0.5], [1.0, 3.0, 0.5]],
        1e-6,
    );
    assert_near(directory.read_document_with_snow("b.glb").scene.bounds().unwrap()[1][1], 3.1, 0.03);
}

#[test]
fn sublayers_references_payloads_and_variants_are_composed() {
    let directory = TestDirectory::new();
    let variants = format!(
        "variantSet \"size\" = {{\n\"low\" {{\n{}}}\n\"high\" {{\n{}}}\n}}",
        define_square("Low", ""),
        define_square("High", &translate([0, 5, 0]))
    );
    let asset = define(
        "Xform \"Asset\" (\nvariants = {\nstring size = \"low\"\n}\nprepend variantSets = \"size\"\n)",
        &variants,
    );
    directory.write("parts/asset.usda", format_layer("defaultPrim = \"Asset\"", &asset));
    directory.write(
        "parts/set.usda",
        format_layer(
            "",
            &(define("\"A\" (references = @asset.usda@)", "") + &define("\"B\" (payload = @./asset.usda@)", "")),
        ),
    );
    let opinions = format!("over \"B\" (variants = {{\nstring size = \"high\"\n}}) {{\n{}}}", translate([10, 0, 0]));
    directory.write("a.usda", format_layer("subLayers = [@parts/set.usda@]", &opinions));
    let document = directory.read_document("a.usda");
    assert_eq!(list_object_names(&document.scene), ["/A/Low", "/B/High"]);
    assert_eq!(document.scene.objects[1].groups, ["B", "High"]);
    assert_eq!(document.scene.bounds(), Some([[0.0; 3], [11.0, 5.0, 1.0]]));
}

#[test]
fn only_what_a_final_render_shows_is_read() {
    let body = [
        define_square("Default", ""),
        define_square("Guide", "uniform token purpose = \"guide\""),
        define(
            "Scope \"Proxy\"",
            &[
                "uniform token purpose = \"proxy\"\n",
                &define_square("Inherited", ""),
                &define_square("Render", "uniform token purpose = \"render\""),
            ]
            .concat(),
        ),
        define("Xform \"Hidden\"", &format!("token visibility = \"invisible\"\n{}", define_square("Child", ""))),
        define("Xform \"Inactive\" (active = false)", &define_square("Child", "")),
        format!("class \"Class\" {{\n{0}}}\nover \"Over\" {{\n{0}}}\n", define_square("Child", "")),
        define("BasisCurves \"Grass\"", ""),
    ];
    let document = parse_stage(&body.concat());
    assert_eq!(list_object_names(&document.scene), ["/Default", "/Proxy/Render"]);
    assert_contains(&format_warnings(&document.warnings).concat(), "prim </Grass>: BasisCurves is not a mesh");
}

#[test]
fn native_and_point_instances_share_their_triangles() {
    let instancer = r#"rel prototypes = [</Field/Prototypes/Unused>, </Field/Prototypes/Tile>]
        int[] protoIndices = [1, 1, 1, 1]
        int64[] ids = [5, 6, 7, 8]
        int64[] invisibleIds = [6]
        point3f[] positions = [(0, 0, 0), (1, 0, 0), (2, 0, 0), (3, 0, 0)]
        quath[] orientations = [(1, 0, 0, 0), (1, 0, 0, 0), (1, 0, 0, 0), (0, 0, 1, 0)]
        float3[] scales = [(1, 1, 1), (1, 1, 1), (1, 1, 1), (2, 2, 2)]
    "#;
    let define_instance = |name: &str, offset| {
        define(&format!("Xform \"{name}\" (\ninstanceable = true\nreferences = </Asset>\n)"), &translate(offset))
    };
    let prototypes =
        define("Scope \"Prototypes\"", &(define_square("Unused", "") + &define_instance("Tile", [0, 1, 0])));
    let body = [
        format!("class Xform \"Asset\" {{\n{}}}\n", define_square("Top", "")),
        define_instance("A", [0, 0, 10]),
        define_instance("B", [0, 0, 20]),
        define(
            "PointInstancer \"Field\" (inactiveIds = [7])",
            &[instancer, &translate([100, 0, 0]), &prototypes].concat(),
        ),
    ];
    let directory = TestDirectory::new();
    directory.write("a.usda", format_layer("", &body.concat()));
    let scene = directory.read_document("a.usda").scene;
    assert_eq!(list_object_names(&scene), ["/A/Top", "/B/Top", "/Field/Tile/Top"]);
    assert_eq!((scene.triangles.len(), scene.instances.len()), (2, 4));
    let far_corners: [[f64; 3]; 4] = [0, 2, 4, 6].map(|triangle| scene.corners(triangle)[2].into());
    assert_points_near(
        &far_corners,
        &[[1.0, 0.0, 11.0], [1.0, 0.0, 21.0], [101.0, 1.0, 1.0], [101.0, 2.0, -2.0]],
        1e-9,
    );

    directory.write_with_meshes("a.usda", "b.glb", &[]);
    let converted = directory.read_document("b.glb").scene;
    assert_eq!((converted.triangles.len(), converted.triangle_count()), (2, 8));
    assert_points_near(&converted.bounds().unwrap(), &scene.bounds().unwrap(), 1e-6);
}

#[test]
fn a_transform_stack_can_be_reset_and_a_left_handed_face_is_reversed() {
    let child = define_square(
        "Child",
        "uniform token orientation = \"leftHanded\"\nuniform token[] xformOpOrder = [\"!resetXformStack!\"]",
    );
    let scene = parse_stage(&define("Xform \"Parent\"", &(translate([5, 5, 5]) + &child))).scene;
    assert_eq!(scene.bounds(), Some([[0.0; 3], [1.0, 0.0, 1.0]]));
    let [a, b, c] = scene.corners(0);
    assert_eq!((b - a).cross(&(c - a)).y, -1.0);
}

#[test]
fn a_preview_surface_gives_its_opacity_texture_and_transformed_coordinates() {
    let directory = TestDirectory::new();
    directory.write("leaf.png", encode_image_row(&[RED, [0; 4]], ImageFormat::Png));
    directory.write("a.usda", format_layer("", &define_painted_square(TEXTURED_INPUTS, "./leaf.png")));
    directory.write_with_meshes("a.usda", "b.glb", &[]);
    directory.write_with_meshes("b.glb", "c[1].usdz", &[]);
    for name in ["a.usda", "b.glb", "c[1].usdz"] {
        let scene = directory.read_document(name).scene;
        let material = &scene.materials[0];
        assert_eq!((material.name.as_str(), material.alpha), ("Paint", Alpha::Mask(0.25)), "{name}");
        assert_eq!(material.texture.as_ref().unwrap().sample([0.25, 0.5]), RED, "{name}");
        assert_eq!([0.25, 0.75].map(|u| material.opacity.as_ref().unwrap().sample([u, 0.5])[3]), [255, 0], "{name}");
        assert_eq!([scene.uvs[0], scene.uvs[2]], [[0.0, 1.0], [2.0, -2.0]], "{name}");
    }
    let inputs = "color3f inputs:diffuseColor = (1, 0.5, 0)\nfloat inputs:opacity = 0.5";
    let material = &parse_stage(&define_painted_square(inputs, "unused.png")).scene.materials[0];
    assert_eq!((material.base_colour, material.alpha), ([1.0, 0.5, 0.0, 0.5], Alpha::Blend));
    let single_sided_square =
        define_square("Hull", "rel material:binding = </Paint>\nuniform bool doubleSided = false");
    let materials = parse_stage(&(define_painted_square("", "unused.png") + &single_sided_square)).scene.materials;
    assert_eq!(Vec::from_iter(materials.iter().map(|material| material.double_sided)), [true, false]);
}

#[test]
fn subsets_holes_and_inherited_display_primvars_apply_to_faces() {
    let subset = define("GeomSubset \"Part\"", "int[] indices = [2]\nrel material:binding = </Paint>");
    let mesh = r#"uniform token subdivisionScheme = "none"
        point3f[] points = [(0, 0, 0), (0, 0, 1), (1, 0, 1)]
        int[] faceVertexCounts = [3, 3, 3]
        int[] faceVertexIndices = [0, 1, 2, 0, 1, 2, 0, 1, 2]
        int[] holeIndices = [0]
        float[] primvars:displayOpacity = [1, 0.5, 1] (interpolation = "uniform")
    "#;
    let group = format!(
        "color3f[] primvars:displayColor = [(0, 1, 0)]\n{}",
        define("Mesh \"Faces\"", &format!("{mesh}{subset}"))
    );
    let scene = parse_stage(&(define("Xform \"Group\"", &group) + &define_painted_square("", "unused.png"))).scene;
    let describe_face = |triangle| {
        let material = &scene.materials[scene.get_part(triangle).material.unwrap()];
        (material.alpha, scene.colours[scene.get_vertices(triangle)[0] as usize])
    };
    assert_eq!(scene.triangle_count(), 4);
    assert_eq!([0, 1].map(describe_face), [(Alpha::Opaque, [1.0; 4]), (Alpha::Blend, [0.0, 1.0, 0.0, 0.5])]);
}

#[test]
fn a_camera_has_its_field_of_view_and_path_and_values_are_those_of_the_start_time() {
    let animation = "double3 xformOp:translate.timeSamples = {0: (0, 0, 0), 10: (0, 10, 0)}\nuniform token[] xformOpOrder = [\"xformOp:translate\"]\n";
    let camera = define(
        "Camera \"Shot\"",
        &format!("float focalLength = 12\nfloat verticalAperture = 24\n{}", translate([1, 0, 0])),
    );
    let body = define("Xform \"Lift\"", &[animation, &camera, &define_square("Floor", "")].concat());
    let scene = parse_document("a.usda", format_layer("startTimeCode = 2\nendTimeCode = 10", &body)).scene;
    assert_eq!(scene.bounds().unwrap()[0], [0.0, 2.0, 0.0]);
    let camera = &scene.cameras[0];
    assert_eq!((camera.projection_name.as_str(), camera.position()), ("Shot", [1.0, 2.0, 0.0]));
    assert_near(camera.vertical_field_of_view.unwrap().to_degrees(), 90.0, 1e-9);
    assert_points_near(&camera.path, &Vec::from_iter((0..=10).map(|frame| [1.0, f64::from(frame), 0.0])), 1e-9);
}

#[test]
fn a_skinned_mesh_takes_the_pose_of_its_skeleton() {
    let identity = "((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))";
    let skeleton = format!(
        "uniform token[] joints = [\"base\", \"base/tip\"]\nuniform matrix4d[] bindTransforms = [{identity}, {identity}]\n\
         uniform matrix4d[] restTransforms = [{identity}, {identity}]\nrel skel:animationSource = </Rig/Pose>"
    );
    let pose = "uniform token[] joints = [\"base/tip\"]\nfloat3[] translations = [(0, 4, 0)]\nquatf[] rotations = [(1, 0, 0, 0)]\nhalf3[] scales = [(1, 1, 1)]\n\
                uniform token[] blendShapes = [\"other\", \"bulge\"]\nfloat[] blendShapeWeights = [1, 0.5]";
    let influences = "rel skel:skeleton = </Rig/Bones>\nint[] primvars:skel:jointIndices = [0, 0, 1, 1] (interpolation = \"vertex\")\n\
                      float[] primvars:skel:jointWeights = [1, 1, 1, 1] (interpolation = \"vertex\")\n\
                      uniform token[] skel:blendShapes = [\"bulge\"]\nrel skel:blendShapeTargets = </Rig/Bulge>";
    let schema = "(prepend apiSchemas = [\"SkelBindingAPI\"])";
    let children = [
        define(&format!("Skeleton \"Bones\" {schema}"), &skeleton),
        define("SkelAnimation \"Pose\"", pose),
        define("BlendShape \"Bulge\"", "uniform vector3f[] offsets = [(0, 0, 6)]\nuniform int[] pointIndices = [1]"),
        define(&format!("Mesh \"Skin\" {schema}"), &format!("{SQUARE}{influences}")),
    ];
    let body = define("SkelRoot \"Rig\"", &children.concat());
    let posed_positions = [[0.0; 3], [0.0, 0.0, 4.0], [1.0, 4.0, 1.0], [1.0, 4.0, 0.0]];
    assert_points_near(&parse_stage(&body).scene.positions, &posed_positions, 1e-9);
    let rest_scene = parse_stage(&body.replace("rel skel:animationSource = </Rig/Pose>", "")).scene;
    assert_eq!(rest_scene.bounds(), Some([[0.0; 3], [1.0, 0.0, 1.0]]));
}
