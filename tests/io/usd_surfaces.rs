//! USD's subdivision surfaces and shapes, against their exact positions and volumes.

use std::f64::consts::PI;

use snowlay::scene::Scene;

use crate::common::assertions::assert_near;
use crate::fixtures::assert_points_near;
use crate::usd_fixtures::*;

/// A cube from -1 to 1. Its scheme is the schema's fallback, Catmull-Clark.
const CUBE: &str =
    "point3f[] points = [(-1,-1,-1), (1,-1,-1), (-1,1,-1), (1,1,-1), (-1,-1,1), (1,-1,1), (-1,1,1), (1,1,1)]
    int[] faceVertexCounts = [4, 4, 4, 4, 4, 4]
    int[] faceVertexIndices = [0,2,3,1, 4,5,7,6, 0,1,5,4, 2,6,7,3, 0,4,6,2, 1,3,7,5]
";

fn parse_mesh(attributes: &str) -> Scene {
    parse_stage(&define("Mesh \"Shape\"", attributes)).scene
}

fn compute_volume(scene: &Scene) -> f64 {
    (0..scene.triangle_count())
        .map(|triangle| scene.corners(triangle))
        .map(|[a, b, c]| a.coords.dot(&b.coords.cross(&c.coords)) / 6.0)
        .sum()
}

/// Returns the maximum of the mean of a vertex's coordinates.
fn measure_diagonal(scene: &Scene) -> f64 {
    scene.positions.iter().map(|position| position.iter().sum::<f64>() / 3.0).fold(f64::MIN, f64::max)
}

#[test]
fn a_cube_becomes_its_catmull_clark_limit_surface() {
    let scene = parse_mesh(CUBE);
    // The limit stencil of Halstead, Kass and DeRose (1993) gives 1/2 at a corner, and 68/81 at the centre of a face.
    assert_near(measure_diagonal(&scene), 0.5, 1e-12);
    assert_points_near(&scene.bounds().unwrap(), &[[-68.0 / 81.0; 3], [68.0 / 81.0; 3]], 1e-12);
}

#[test]
fn normals_mark_a_mesh_without_a_scheme_as_polygonal() {
    let normals = "normal3f[] normals = [(0, 1, 0)] (interpolation = \"constant\")\n";
    assert_eq!(parse_mesh(&format!("{CUBE}{normals}")).triangle_count(), 12);
    let scene = parse_mesh(&format!("{CUBE}{normals}uniform token subdivisionScheme = \"catmullClark\""));
    assert_near(measure_diagonal(&scene), 0.5, 1e-12);
}

#[test]
fn creases_and_corners_hold_the_surface_by_their_sharpness() {
    let crease_all_edges = |sharpness: f32| {
        let creases = "int[] creaseIndices = [0,2,3,1,0, 4,5,7,6,4, 0,4, 1,5, 2,6, 3,7]\nint[] creaseLengths = [5, 5, 2, 2, 2, 2]";
        parse_mesh(&format!("{CUBE}{creases}\nfloat[] creaseSharpnesses = {:?}", [sharpness; 6]))
    };
    assert_near(compute_volume(&crease_all_edges(10.0)), 8.0, 1e-9);
    // One sharp level leaves the corner with edge neighbours that sum to 2 and diagonal ones that sum to 1, on each axis.
    let expected_diagonal = (9.0 + 4.0 * 2.0 + 1.0) / 24.0;
    assert_near(measure_diagonal(&crease_all_edges(1.0)), expected_diagonal, 1e-12);
    assert_near(measure_diagonal(&crease_all_edges(0.5)), (0.5 + expected_diagonal) / 2.0, 1e-12);
    let scene = parse_mesh(&format!("{CUBE}int[] cornerIndices = [7]\nfloat[] cornerSharpnesses = [10]"));
    assert_near(measure_diagonal(&scene), 1.0, 1e-12);
}

#[test]
fn a_boundary_keeps_its_corners_unless_only_its_edges_are_interpolated() {
    let square = SQUARE.replace("\"none\"", "\"catmullClark\"");
    assert_near(parse_mesh(&square).area(), 1.0, 1e-12);
    // The area inside the closed cubic B-spline of a unit square is 61/90.
    assert_near(parse_mesh(&format!("{square}token interpolateBoundary = \"edgeOnly\"")).area(), 61.0 / 90.0, 0.005);
}

#[test]
fn an_octahedron_becomes_its_loop_limit_surface() {
    let scene = parse_mesh(
        "uniform token subdivisionScheme = \"loop\"
        point3f[] points = [(1,0,0), (-1,0,0), (0,1,0), (0,-1,0), (0,0,1), (0,0,-1)]
        int[] faceVertexCounts = [3, 3, 3, 3, 3, 3, 3, 3]
        int[] faceVertexIndices = [0,2,4, 2,1,4, 1,3,4, 3,0,4, 2,0,5, 1,2,5, 3,1,5, 0,3,5]",
    );
    // Loop's limit stencil for a valence of 4 gives the vertex a weight of 24/55, and its neighbours cancel.
    assert_points_near(&scene.bounds().unwrap(), &[[-24.0 / 55.0; 3], [24.0 / 55.0; 3]], 1e-12);
}

#[test]
fn shapes_have_their_dimensions_and_face_outward() {
    let dimensions = "double radius = 1\ndouble height = 4\nuniform token axis = ";
    for (type_name, attributes, half_extent, volume) in [
        ("Cube", String::new(), [1.0; 3], 8.0),
        ("Sphere", "double radius = 2".to_owned(), [2.0; 3], 32.0 / 3.0 * PI),
        ("Cylinder", format!("{dimensions}\"X\""), [2.0, 1.0, 1.0], 4.0 * PI),
        ("Cone", format!("{dimensions}\"Y\""), [1.0, 2.0, 1.0], 4.0 / 3.0 * PI),
        ("Capsule", format!("{dimensions}\"Z\""), [1.0, 1.0, 3.0], 16.0 / 3.0 * PI),
        ("Plane", "double width = 4\nuniform token axis = \"Y\"".to_owned(), [2.0, 0.0, 1.0], 0.0),
        ("Plane", "double width = 4\nuniform token axis = \"X\"".to_owned(), [0.0, 1.0, 2.0], 0.0),
    ] {
        let scene = parse_stage(&define(&format!("{type_name} \"Shape\""), &attributes)).scene;
        assert_points_near(&scene.bounds().unwrap(), &[half_extent.map(|value| -value), half_extent], 1e-9);
        assert_near(compute_volume(&scene), volume, 0.005 * volume);
    }
}
