//! Painted weights, the template of a sky map, and the causes of a run without snow.

use snowlay::scene::{Scene, VertexAttribute};
use snowlay::{Cover, Prepared, Settings};

use crate::common::assertions::{assert_contains, assert_near};
use crate::common::directory::TestDirectory;
use crate::overrides::{cover_objects, measure_coverage};
use crate::runner::{assert_warning_contains, cover_scene, parse_settings};
use crate::selection::build_named_scene;
use crate::shapes::*;

/// Grains that stay where they fall.
const GRAIN_FLAGS: &str = "--material sand --aor 90 --depth 0.1 --detail 4cm";

fn sample_fall_fraction(cover: &Cover, x: f64, z: f64) -> f64 {
    f64::from(cover.field.create_depth_sampler().sample_below([x, f64::INFINITY, z]).unwrap().depth) / 0.1
}

fn add_attribute(mut scene: Scene, compute_value: impl Fn(Point) -> f64) -> Scene {
    let values = scene.positions.iter().map(|&position| compute_value(position) as f32).collect();
    scene.attributes.push(VertexAttribute { name: "weight".to_owned(), values });
    scene
}

#[test]
fn weights_are_interpolated_across_a_large_triangle() {
    let scene = add_attribute(build_scene(&[build_ground(4.0)]), |[x, ..]| 1.0 + x / 4.0);
    let cover = cover_scene(&scene, &parse_settings(&format!("{GRAIN_FLAGS} --paint fall=weight")));
    for x in [-3.0, -1.1, 0.4, 3.0] {
        assert_near(sample_fall_fraction(&cover, x, 0.7), 1.0 + x / 4.0, 0.04);
    }
}

#[test]
fn single_painted_vertex_is_resolved_without_refining_the_rest() {
    let scene = build_scene(&[build_heightfield(8.0, 40, |_, _| 0.0)]);
    let scene = add_attribute(scene, |[x, _, z]| f64::from((x - 2.8).hypot(z - 1.2) > 0.01));
    let cover = cover_scene(&scene, &parse_settings(&format!("{GRAIN_FLAGS} --paint fall=weight")));
    for (x, expected) in [(2.8, 0.0), (3.0, 0.5), (3.4, 1.0)] {
        assert_near(sample_fall_fraction(&cover, x, 1.2), expected, 0.15);
    }
    // The finest spacing everywhere would take 160,000.
    assert!(cover.sites.len() < 12_000, "{} sites", cover.sites.len());
}

#[test]
fn image_follows_the_texture_coordinates_and_colour_is_its_srgb_value() {
    let directory = TestDirectory::new();
    let compute_brightness = |x, y| if (60..62).contains(&x) && (10..20).contains(&y) { 0 } else { 255 };
    image::GrayImage::from_fn(80, 80, |x, y| [compute_brightness(x, y)].into()).save(directory.join("a.png")).unwrap();
    let mut scene = build_scene(&[build_ground(4.0)]);
    // The image's right points south.
    scene.uvs = scene.positions.iter().map(|&[x, _, z]| [z, x].map(|value| (value / 8.0 + 0.5) as f32)).collect();
    scene.colours = vec![[0.214, 0.214, 0.214, 0.25]; scene.positions.len()];
    let cover_with_source = |source: &str| {
        let paint = vec![format!("fall={source}").parse().unwrap()];
        cover_scene(&scene, &Settings { paint, ..parse_settings(GRAIN_FLAGS) })
    };
    let cover = cover_with_source(directory.join("a.png").to_str().unwrap());
    for (x, z, expected) in [(-2.5, 2.1, 0.0), (-2.5, 1.9, 1.0), (-1.8, 2.1, 1.0), (2.1, -2.5, 1.0)] {
        assert_near(sample_fall_fraction(&cover, x, z), expected, 0.02);
    }
    assert_near(sample_fall_fraction(&cover_with_source("colour"), 0.0, 0.0), 0.5, 0.01);
    assert_near(sample_fall_fraction(&cover_with_source("colour.a"), 0.0, 0.0), 0.25, 0.01);
}

#[test]
fn melt_is_limited_to_one_object() {
    let objects = [("lawn", build_ground(3.0)), ("deck", build_box([0.5, 0.0, -1.0], [2.5, 0.3, 1.0]))];
    let flags = "--depth 0.1 --relief 0 --melt 6cm --paint melt=0 --paint deck:melt=1";
    let cover = cover_objects(&objects, flags);
    assert_near(sample_fall_fraction(&cover, -2.0, 0.0), 1.0, 0.02);
    assert_near(sample_fall_fraction(&cover, 1.5, 0.0), 0.4, 0.05);
    assert_warning_contains(&cover_objects(&objects, "--paint melt=2"), "--melt gives its depth");
}

#[test]
fn paint_reaches_the_dusting_on_a_wall() {
    let scene =
        build_named_scene(&[("lawn", build_ground(3.0)), ("wall", build_box([0.0, 0.0, -2.0], [0.2, 1.5, 2.0]))]);
    let scene = add_attribute(scene, |[_, _, z]| 0.5 + z / 4.0);
    let cover = cover_scene(&scene, &parse_settings("--depth 0.1 --detail 5cm --wind 12 --paint wall:fall=weight"));
    let [north, south] =
        [-1.0, 1.0].map(|sign| measure_coverage(&cover.dusting, |[_, y, z]| y > 0.5 && z * sign > 0.0));
    // The mean weights are 1/4 and 3/4.
    assert_near(north / south, 1.0 / 3.0, 0.15);
}

#[test]
fn missing_source_is_an_error() {
    let scene = build_named_scene(&[("lawn", build_ground(1.0))]);
    for (flags, expected) in [
        ("--paint fall=weight", "no object has the vertex attribute \"weight\""),
        ("--paint lawn:fall=colour", "no matching object has the vertex attribute \"colour\""),
        ("--paint lawn:fall=a.png", "no matching object has texture coordinates"),
        ("--paint lwan:fall=1", "the nearest names are \"lawn\""),
        ("--paint fall=1 --up radial", "--paint cannot be used with --up radial"),
    ] {
        assert_contains(&snowlay::cover(&scene, &parse_settings(flags)).err().unwrap().to_string(), expected);
    }
}

#[test]
fn sky_map_painted_over_the_template_lands_on_the_same_object() {
    let (directory, table) = (TestDirectory::new(), build_box([1.0, 0.0, -2.0], [2.0, 0.5, -0.5]));
    let scene = build_named_scene(&[("kerb", build_box([-3.0, 0.0, 1.9], [3.0, 0.2, 2.0])), ("table", table)]);
    let (settings, path) = (parse_settings(&format!("{GRAIN_FLAGS} --ground 1")), directory.join("plan.png"));
    Prepared::new(&scene, &settings).unwrap().write_sky_map_template(&path).unwrap();
    let template = image::open(&path).unwrap().into_luma8();
    assert_eq!(template.dimensions(), (1024, 768));
    let outline_columns = Vec::from_iter((512..850).filter(|&x| template.get_pixel(x, 256)[0] < 64));
    let [left, right] = outline_columns[..] else { panic!("the table has the outlines {outline_columns:?}") };
    image::GrayImage::from_fn(1024, 768, |x, _| [255 * u8::from((left..right).contains(&x))].into())
        .save(&path)
        .unwrap();
    let cover = cover_scene(&scene, &Settings { sky_map: Some(path), ..settings });
    for (x, expected) in [(0.88, 0.0), (1.12, 1.0), (1.88, 1.0), (2.12, 0.0)] {
        assert_near(sample_fall_fraction(&cover, x, -1.0), expected, 0.02);
    }
}

#[test]
fn run_without_snow_names_the_settings_that_caused_it() {
    let tile = [("tile", build_ground(0.5))];
    for (flags, expected) in [
        ("--paint fall=0", "no snow fell on any surface; check --paint"),
        ("--override tile:depth=0", "check --override"),
        ("--snow-line 50", "lies below --snow-line"),
        ("--bare tile", "bare because of --bare"),
        ("--depth 5cm --melt 1", "--melt is 1 m and --depth is 5 cm"),
        ("--depth 0.5mm --no-dusting", "which --no-dusting leaves out; raise --depth"),
    ] {
        assert_warning_contains(&cover_objects(&tile, flags), expected);
    }
    let cover = cover_objects(&[("roof", build_roof(1.0, 1.0, 50.0, 1.0))], "--material sand");
    assert_warning_contains(&cover, "it left the scene with --aor 33");
}
