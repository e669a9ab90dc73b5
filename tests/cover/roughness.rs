//! Steep faces, irregular rims and the surfaces of the materials.

use snowlay::scene::Material;

use crate::common::assertions::{assert_all_between, assert_all_near, assert_between};
use crate::common::welded_mesh::WeldedMesh;
use crate::cross_section::{CrossSection, iter_sample_positions, sample_thickness_grid};
use crate::runner::{cover_scene, cover_soups, parse_settings};
use crate::shapes::*;
use crate::statistics::*;

#[test]
fn smooth_steep_face_is_clear_between_a_top_and_a_ledge() {
    // Two faces of 60° with a ledge of 15 cm between them.
    let profile = [[-1.0, 2.0], [0.0, 2.0], [0.5, 1.134], [0.65, 1.134], [1.3, 0.008]];
    let mut scene = build_scene(&[build_extrusion(&profile, 1.5)]);
    (scene.materials, scene.parts[0].material) = (vec![Material { roughness: 0.1, ..Material::default() }], Some(0));
    let cover = cover_scene(&scene, &parse_settings("--depth 0.12"));
    let sample_depths = |x: f64| {
        let measure_depth = |z| CrossSection::from_z(&cover.snow, z).measure_thickness(x, 0.0..3.0);
        iter_sample_positions(-1.0..1.0).map(measure_depth).collect::<Vec<_>>()
    };
    // The top also holds what its rims retain, and the relief.
    assert_all_between(&sample_depths(-0.4), 0.08, 0.19);
    assert_all_between(&sample_depths(0.57), 0.04, 0.3);
    for depths in [0.25, 1.0].map(sample_depths) {
        // The spread of the angle lets a few patches stay.
        assert_between(depths.iter().filter(|&&depth| depth > 0.0).count() as f64 / depths.len() as f64, 0.0, 0.1);
    }
}

#[test]
fn rough_roof_of_52_degrees_keeps_its_blanket() {
    let cover = cover_soups(&[build_roof(2.0, 3.0, 52.0, 2.0)], "--depth 0.2");
    let thicknesses = sample_thickness_grid(&cover.snow, 1.6, 0.0..9.0);
    // The spread of the angle lets a few patches slide.
    assert_between(
        thicknesses.iter().filter(|&&thickness| thickness > 0.1).count() as f64 / thicknesses.len() as f64,
        0.93,
        1.0,
    );
}

#[test]
fn rim_is_irregular_only_with_relief() {
    let measure_irregularity = |flags: &str| {
        let cover = cover_soups(&[build_box([-1.5, 0.9, -0.5], [1.5, 1.0, 0.5])], &format!("--depth 0.15 {flags}"));
        let section = CrossSection::from_z(&cover.snow, 0.49);
        let heights: Vec<f64> = (-30..30).map(|step| section.measure_top(0.04 * f64::from(step), 1.0..2.0)).collect();
        let second_differences = heights.windows(3).map(|heights| (heights[0] - 2.0 * heights[1] + heights[2]).abs());
        compute_mean(&second_differences.collect::<Vec<_>>())
    };
    // The relief's bands alone are too long to reach 2 mm over a step of 4 cm.
    assert_between(measure_irregularity(""), 0.003, 0.03);
    assert_between(measure_irregularity("--relief 0"), 0.0, 0.001);
}

#[test]
fn surfaces_are_rougher_from_powder_to_wet_snow_and_slush_is_pitted() {
    let cover_ground = |flags: &str| cover_soups(&[build_ground(2.0)], &format!("--depth 0.1 --edges closed {flags}"));
    let measure_curvature = |material: &str| {
        let section = CrossSection::from_z(&cover_ground(&format!("--material {material}")).snow, 0.1);
        let heights: Vec<f64> = (-18..18).map(|step| section.measure_top(0.1 * f64::from(step), 0.0..1.0)).collect();
        heights.windows(3).map(|heights| (heights[0] - 2.0 * heights[1] + heights[2]).abs()).sum::<f64>()
    };
    let [powder, snow, wet, slush] = ["powder", "snow", "wet", "slush"].map(measure_curvature);
    assert!(powder < snow && 1.5 * snow < wet && wet < slush, "{powder}, {snow}, {wet}, {slush}");
    let calm_slush = cover_ground("--material slush --relief 0");
    // The meshing error is under 2% of the depth.
    assert_all_near(&sample_thickness_grid(&calm_slush.snow, 1.8, 0.0..1.0), 0.1, 0.002);
}

#[test]
fn ridge_on_twig_grows_with_the_snowfall() {
    let twig = build_box([-0.5, 0.99, -0.0075], [0.5, 1.0, 0.0075]);
    let [light_height, deep_height] = [0.03, 0.15].map(|depth| {
        let cover = cover_soups(std::slice::from_ref(&twig), &format!("--depth {depth} --detail 5mm --relief 0"));
        compute_mean(&CrossSection::from_z(&cover.snow, 0.0).sample_thickness_profile(-0.4..0.4, 1.0..2.0))
    });
    // The plain rim profile gives a height of about one width at both depths.
    assert_between(deep_height / light_height, 1.5, 2.5);
    assert_between(deep_height, 0.02, 0.04);
}

#[test]
fn face_at_the_sliding_angle_has_no_small_solid_patches() {
    let cover = cover_soups(&[build_roof(1.5, 0.0, 61.0, 3.0)], "--depth 0.04 --detail 3cm");
    let snow = &cover.snow[0];
    let volumes = WeldedMesh::new(&snow.positions, &snow.triangles).compute_volumes();
    let is_small_patch = |&(&vertex, &volume): &(&usize, &f64)| {
        let [x, _, z] = snow.positions[vertex];
        // Patches at the ridge and at the edges of the roof are anchored. 200 cells of 3 cm hold about 4 litres.
        (0.4..1.1).contains(&x.abs()) && z.abs() < 2.4 && volume < 0.002
    };
    assert_eq!(volumes.iter().filter(is_small_patch).count(), 0);
}
