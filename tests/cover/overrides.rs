//! Settings that are overridden on some objects.

use snowlay::scene::{AddedMesh, Instance};
use snowlay::{Cover, Prepared, Settings};

use crate::common::assertions::{assert_all_near, assert_between, assert_contains, assert_near};
use crate::cross_section::CrossSection;
use crate::invariants::compute_total_volume;
use crate::runner::{are_meshes_identical, cover_scene, parse_settings};
use crate::selection::build_named_scene;
use crate::shapes::*;

const CALM_FLAGS: &str = "--depth 0.1 --relief 0 --detail 3cm";

pub fn cover_objects(objects: &[(&str, Soup)], flags: &str) -> Cover {
    cover_scene(&build_named_scene(objects), &parse_settings(flags))
}

fn translate_along_x(soup: Soup, offset: f64) -> Soup {
    map_vertices(soup, |[x, y, z]| [x + offset, y, z])
}

/// Two level squares of 3 m that meet at X = 0.
fn build_adjacent_squares() -> [(&'static str, Soup); 2] {
    [("west", translate_along_x(build_ground(1.5), -1.5)), ("east", translate_along_x(build_ground(1.5), 1.5))]
}

/// Sums the areas of the triangles of `meshes` whose centroid `is_included`, weighted by their opacity.
pub fn measure_coverage(meshes: &[AddedMesh], is_included: impl Fn(Point) -> bool) -> f64 {
    let measure_triangle = |mesh: &AddedMesh, vertices: [u32; 3]| {
        let [a, b, c] = vertices.map(|vertex| nalgebra::Vector3::from(mesh.positions[vertex as usize]));
        let opacity = vertices.iter().map(|&vertex| f64::from(mesh.opacities[vertex as usize])).sum::<f64>() / 3.0;
        f64::from(is_included(((a + b + c) / 3.0).into())) * opacity * (b - a).cross(&(c - a)).norm() / 2.0
    };
    meshes.iter().flat_map(|mesh| mesh.triangles.iter().map(|&vertices| measure_triangle(mesh, vertices))).sum()
}

#[test]
fn depths_blend_across_a_border_without_a_step() {
    // Grains that never slide show the blend itself.
    for material in ["--material snow", "--material sand --aor 90"] {
        let cover =
            cover_objects(&build_adjacent_squares(), &format!("{CALM_FLAGS} {material} --override east:depth=30cm"));
        let section = CrossSection::from_z(&cover.snow, 0.01);
        assert_all_near(&section.sample_top_profile(-2.2..-0.8, 0.0..1.0), 0.1, 0.006);
        assert_all_near(&section.sample_top_profile(0.9..1.8, 0.0..1.0), 0.3, 0.012);
        let tops: Vec<f64> = (-30..30).map(|step| section.measure_top(0.02 * f64::from(step), 0.0..1.0)).collect();
        let max_gradient = tops.array_windows().map(|[a, b]| (b - a).abs() / 0.02).fold(0.0, f64::max);
        assert_between(max_gradient, 0.1, 1.0);
        assert_near(cover.report.volume.fallen, 9.0 * (0.1 + 0.3), 0.08);
    }
}

#[test]
fn small_coplanar_object_between_coarse_columns_is_found() {
    let mat = map_vertices(build_ground(0.4), |[x, _, z]| [x + 3.1, 0.001, z + 1.3]);
    let cover =
        cover_objects(&[("lawn", build_ground(8.0)), ("mat", mat)], &format!("{CALM_FLAGS} --override mat:depth=0"));
    let section = CrossSection::from_z(&cover.snow, 1.31);
    assert_eq!(section.measure_thickness(3.1, 0.0..1.0), 0.0);
    assert_near(section.measure_thickness(4.2, 0.0..1.0), 0.1, 0.005);
}

#[test]
fn one_roof_sheds_onto_the_ground_beside_another_that_holds() {
    let build_pitched_roof = |x| translate_along_x(build_roof(0.8, 1.0, 35.0, 1.0), x);
    let objects =
        [("lawn", build_ground(3.5)), ("metal", build_pitched_roof(-1.6)), ("tiles", build_pitched_roof(1.6))];
    // The scene's own angle may be the lower one, or hold everything.
    for flags in
        ["--override metal_paint:aor=20", "--aor 90 --override metal:aor=20", "--aor 20 --override tiles:aor=60"]
    {
        let cover = cover_objects(&objects, &format!("{CALM_FLAGS} {flags}"));
        let section = CrossSection::from_z(&cover.snow, 0.01);
        assert_eq!(section.measure_thickness(-2.0, 1.0..2.0), 0.0, "{flags}");
        assert_near(section.measure_thickness(2.0, 1.0..2.0), 0.1, 0.01);
        assert!(section.measure_top(-2.5, 0.0..0.9) > section.measure_top(2.5, 0.0..0.9) + 0.03, "{flags}");
    }
}

#[test]
fn cohesion_decides_which_table_has_an_overhanging_rim() {
    let build_table = |x: f64| build_box([x - 0.5, 0.9, -0.5], [x + 0.5, 1.0, 0.5]);
    let objects = [("west", build_table(-1.0)), ("east", build_table(1.0))];
    for flags in ["--aor 40 --override west:cohesion=0", "--material sand --aor 40 --override east:material=wet"] {
        let cover = cover_objects(&objects, &format!("{CALM_FLAGS} {flags}"));
        let section = CrossSection::from_z(&cover.snow, 0.01);
        // A slope of 40° rises 3.4 cm over 4 cm.
        assert_between(section.measure_top(-1.46, 1.0..2.0) - 1.0, 0.02, 0.05);
        let east_height = section.measure_top(1.46, 1.0..2.0) - 1.0;
        assert!(east_height > 0.05 || !flags.contains("wet"), "{flags}: {east_height}");
        assert_near(section.measure_top(1.0, 1.0..2.0) - 1.0, 0.1, 0.01);
    }
}

#[test]
fn material_changes_the_look_and_the_last_override_applies() {
    let flags = format!("{CALM_FLAGS} --no-textures --override *st:material=sand --override west:material=ash");
    let objects =
        [("lawn", build_box([-3.0, -1.0, -3.0], [3.0, -0.5, 3.0]))].into_iter().chain(build_adjacent_squares());
    let cover = cover_objects(&objects.collect::<Vec<_>>(), &flags);
    let colours: Vec<_> = cover.snow.iter().map(|mesh| mesh.appearance.base_colour).collect();
    assert_eq!(colours, ["ash", "sand", "snow"].map(find_material_colour));
    assert!(cover.snow.iter().all(|mesh| mesh.appearance.name == "snowlay_snow"));
    assert!(cover.snow[0].positions.iter().all(|&[x, ..]| x < 0.2), "the ash lies on the west square");
    assert_near(compute_total_volume(&cover.snow) / cover.report.volume.resting, 1.0, 0.05);
}

fn find_material_colour(material: &str) -> [f32; 4] {
    let flags = format!("--depth 0.1 --no-textures --material {material}");
    cover_objects(&[("tile", build_ground(0.3))], &flags).snow[0].appearance.base_colour
}

#[test]
fn overrides_reach_the_dusting_on_walls() {
    let build_wall = |z: f64| build_box([0.0, 0.0, z - 0.7], [0.2, 1.5, z + 0.7]);
    let objects = [("lawn", build_ground(3.0)), ("north", build_wall(-1.2)), ("south", build_wall(1.2))];
    let cover = cover_objects(&objects, "--depth 0.1 --detail 5cm --wind 12 --override north:depth=0");
    let [north, south] =
        [-1.0, 1.0].map(|sign| measure_coverage(&cover.dusting, |[_, y, z]| y > 0.5 && z * sign > 0.0));
    assert!(south > 0.2 && north == 0.0, "{north} m² and {south} m²");
}

#[test]
fn copies_with_different_overrides_do_not_share_their_snow() {
    let build_post = |x: f64| build_box([x - 0.4, 0.0, -0.4], [x + 0.4, 1.0, 0.4]);
    let mut scene = build_named_scene(&[("a", build_post(0.0)), ("b", build_post(2.0)), ("c", build_post(4.0))]);
    let create_instance = |part: usize| {
        let transform = nalgebra::Matrix4::new_translation(&[2.0 * part as f64, 0.0, 0.0].into());
        Instance { mesh_id: 0, transform, parts: part..part + 1 }
    };
    scene.instances = (0..3).map(create_instance).collect();
    let cover = cover_scene(&scene, &parse_settings(&format!("{CALM_FLAGS} --share-instances --override b:depth=5cm")));
    let meshes: Vec<AddedMesh> = cover.snow.iter().flat_map(AddedMesh::expand_instances).collect();
    assert_eq!(cover.report.instances.shared, 2);
    for (x, expected) in [(0.0, 0.1), (2.0, 0.05), (4.0, 0.1)] {
        assert_near(CrossSection::from_z(&meshes, 0.01).measure_thickness(x, 1.0..2.0), expected, 0.005);
    }
}

#[test]
fn report_and_prepared_scene_repeat_a_run() {
    let scene = build_named_scene(&build_adjacent_squares());
    let settings = parse_settings("--depth 0.2 --override east:material=powder --override west:aor=30");
    let cover = cover_scene(&scene, &settings);
    let stored: Settings = serde_json::from_value(serde_json::json!(cover.report.settings)).unwrap();
    let prepared = Prepared::new(&scene, &stored).unwrap();
    prepared.settle(&parse_settings("--unit m --up y --depth 0.2 --override east:aor=10"), &|_| {}).unwrap();
    assert!(are_meshes_identical(&cover, &prepared.settle(&stored, &|_| {}).unwrap().mesh(&|_| {}).unwrap()));
}

#[test]
fn invalid_overrides_are_errors_and_added_ground_has_a_name() {
    let scene = build_named_scene(&build_adjacent_squares());
    for (flags, expected) in [
        ("--override eats:depth=1", "--override eats matches no object or material; the nearest names are \"east\""),
        ("--material rain --override east:aor=30", "only the depth can vary"),
        ("--override east:depth=9km", "--override is 9000 m"),
    ] {
        assert_contains(&snowlay::cover(&scene, &parse_settings(flags)).err().unwrap().to_string(), expected);
    }
    let flags = format!("{CALM_FLAGS} --ground 2 --ignore west --override west:depth=1 --override ground:depth=4cm");
    let cover = cover_scene(&scene, &parse_settings(&flags));
    assert_near(CrossSection::from_z(&cover.snow, 0.01).measure_thickness(4.0, -1.0..1.0), 0.04, 0.003);
}
