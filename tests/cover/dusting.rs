//! Dusting: snow that is too thin to be meshed as a solid.

use std::sync::Arc;

use image::{Rgba, RgbaImage};
use snowlay::Cover;
use snowlay::scene::{AddedMesh, Alpha, Material, Scene, Texture, Wrap};

use crate::common::assertions::{assert_all_between, assert_between, assert_near};
use crate::runner::{cover_scene, cover_soups, parse_settings};
use crate::shapes::*;

#[test]
fn depth_of_3_mm_produces_only_dusting() {
    let cover = cover_soups(&[build_ground(4.0), build_house(30.0)], "--depth 3mm");
    assert_eq!((cover.report.triangles.snow, cover.report.volume.resting), (0, 0.0));
    assert!(cover.report.triangles.dusting > 0);
    // Only the boundary cells can lose volume.
    assert_near(cover.report.volume.dusting / (64.0 * 0.003), 1.0, 0.03);
    let ground_vertices = cover.dusting.iter().flat_map(|mesh| &mesh.positions).filter(|[_, y, _]| *y < 2.0);
    // The offset from the ground is large enough to avoid z-fighting and too small to be visible.
    assert_all_between(&ground_vertices.map(|&[_, y, _]| y).collect::<Vec<_>>(), 1e-5, 0.003);
}

#[test]
fn dusting_and_textures_can_be_disabled() {
    let [default_cover, minimal_cover] =
        ["--depth 0.1", "--depth 0.1 --no-dusting --no-textures"].map(|flags| cover_soups(&[build_yard()], flags));
    assert!(
        default_cover.report.triangles.dusting > 0
            && !default_cover.snow[0].uvs.is_empty()
            && default_cover.snow[0].appearance.normal_png.is_some()
    );
    assert!(
        minimal_cover.report.triangles.dusting == 0
            && minimal_cover.snow[0].uvs.is_empty()
            && minimal_cover.snow[0].appearance.normal_png.is_none()
    );
    assert!(collect_triangles(&minimal_cover.snow[0]) == collect_triangles(&default_cover.snow[0]));
}

/// Returns the area that the dusting hides, in m².
fn measure_covered_area(cover: &Cover) -> f64 {
    let measure_mesh = |mesh: &AddedMesh| -> f64 {
        let measure_triangle = |triangle: &[u32; 3]| {
            let [a, b, c] = triangle.map(|vertex| nalgebra::Vector3::from(mesh.positions[vertex as usize]));
            let coverage = triangle.iter().map(|&vertex| f64::from(mesh.opacities[vertex as usize])).sum::<f64>() / 3.0;
            coverage * (b - a).cross(&(c - a)).norm() / 2.0
        };
        mesh.triangles.iter().map(measure_triangle).sum()
    };
    cover.dusting.iter().map(measure_mesh).sum()
}

/// Returns the texel alphas of the mask of `mesh`.
fn decode_mask(mesh: &AddedMesh) -> image::GrayAlphaImage {
    image::load_from_memory(mesh.appearance.colour_png.as_ref().unwrap()).unwrap().into_luma_alpha8()
}

/// Builds a scene whose first part is `support` with `material`, beside a level ground. U follows Z and V descends Y.
fn build_mapped_scene(support: Soup, material: Material) -> Scene {
    let support_count = support.len();
    let mut scene = build_scene(&[support, build_ground(2.0)]);
    scene.uvs = scene.positions.iter().map(|&[_, y, z]| [z as f32, -y as f32]).collect();
    scene.materials = vec![material];
    scene.parts = [(0..support_count, Some(0)), (support_count..scene.triangles.len(), None)]
        .map(|(triangles, material)| snowlay::scene::Part { triangles, object: 0, material })
        .into();
    scene
}

fn create_row_texture(get_texel: fn(u32) -> [u8; 4]) -> Arc<Texture> {
    Arc::new(Texture::new([Wrap::Repeat; 2], move || Some(RgbaImage::from_fn(128, 128, |_, y| Rgba(get_texel(y))))))
}

#[test]
fn steep_faces_shed_by_slope_and_roughness() {
    let measure_fraction = |degrees: f64, roughness: f32| {
        let mut scene = build_scene(&[build_roof(0.5, 0.0, degrees, 1.0)]);
        (scene.materials, scene.parts[0].material) = (vec![Material { roughness, ..Material::default() }], Some(0));
        // The snowfall is thick enough for a full coverage before shedding, and too thin for a solid.
        measure_covered_area(&cover_scene(&scene, &parse_settings("--depth 3mm"))) / scene.area()
    };
    let [gentle, steep, smooth, wall] = [(30.0, 0.9), (62.0, 0.9), (62.0, 0.05), (87.0, 0.9)]
        .map(|(degrees, roughness)| measure_fraction(degrees, roughness));
    assert!(gentle > 2.0 * steep && steep > 2.0 * smooth && smooth > 0.0, "{gentle}, {steep}, {smooth}");
    assert_eq!(wall, 0.0);
}

#[test]
fn ledges_of_a_normal_map_hold_snow_on_a_flat_wall() {
    // One row in eight is a ledge that faces 55° upwards.
    let normals = create_row_texture(|y| if y % 8 == 0 { [128, 232, 201, 255] } else { [128, 128, 255, 255] });
    let cover_wall = |normal_texture| {
        let wall = build_walls([-0.5, 0.0, -1.0], [0.5, 2.0, 1.0]);
        let scene = build_mapped_scene(wall, Material { normal_texture, ..Material::default() });
        cover_scene(&scene, &parse_settings("--depth 0.2 --detail 5cm"))
    };
    let find_wall_mesh =
        |cover: Cover| cover.dusting.into_iter().find(|mesh| mesh.positions.iter().any(|position| position[1] > 1.0));
    assert!(find_wall_mesh(cover_wall(None)).is_none());
    let mesh = find_wall_mesh(cover_wall(Some(normals.into()))).unwrap();
    let coverage = mesh.opacities.iter().copied().fold(0.0, f32::max);
    assert_between(coverage.into(), 0.08, 0.13);
    let mask = decode_mask(&mesh);
    let is_covered = |alpha: u8| 2.0 * (1.0 - f32::from(alpha) / 255.0) < coverage;
    let covered_rows: Vec<u32> =
        mask.enumerate_pixels().filter(|(.., texel)| is_covered(texel[1])).map(|(_, y, _)| y).collect();
    // The noise puts a few flakes on the flat rows.
    assert!(10 * covered_rows.iter().filter(|&&y| y % 8 == 0).count() > 9 * covered_rows.len());
}

#[test]
fn dusting_of_a_card_is_masked_by_its_cut_out_and_omitted_without_textures() {
    let opacity = Some(create_row_texture(|y| [255, 255, 255, if y < 64 { 255 } else { 0 }]));
    let card = build_extrusion(&[[-0.5, 1.0], [0.5, 2.0]], 0.5);
    let scene = build_mapped_scene(card, Material { alpha: Alpha::Mask(0.5), opacity, ..Material::default() });
    let find_card_mesh = |flags: &str| {
        let meshes = cover_scene(&scene, &parse_settings(flags)).dusting;
        meshes.into_iter().find(|mesh| mesh.positions.iter().any(|position| position[1] > 0.9))
    };
    let mesh = find_card_mesh("--depth 3mm").unwrap();
    assert!(decode_mask(&mesh).enumerate_pixels().all(|(_, y, texel)| (texel[1] == 0) == (y >= 64)));
    // The middle of the leaf is covered before its margin, which stays partly bare.
    let sum_row =
        |y: u32| decode_mask(&mesh).rows().nth(y as usize).unwrap().map(|texel| u32::from(texel[1])).sum::<u32>();
    assert!(20 * sum_row(20) > 21 * sum_row(62), "{} {}", sum_row(20), sum_row(62));
    assert!(mesh.opacities.iter().all(|&coverage| coverage < 0.9));
    // The offset from the card is under 2 mm.
    for (&[_, y, z], &[u, v]) in mesh.positions.iter().zip(&mesh.uvs) {
        assert_near(u.into(), z, 0.002);
        assert_near(v.into(), -y, 0.002);
    }
    assert!(find_card_mesh("--depth 3mm --no-textures").is_none());
}

#[test]
fn steep_needles_hold_more_dusting_than_a_steep_leaf() {
    let measure_max_coverage = |get_texel: fn(u32) -> [u8; 4]| {
        let opacity = Some(create_row_texture(get_texel));
        // The card slopes at 73°.
        let card = build_extrusion(&[[-0.15, 1.0], [0.15, 2.0]], 0.5);
        let scene = build_mapped_scene(card, Material { alpha: Alpha::Mask(0.5), opacity, ..Material::default() });
        let meshes = cover_scene(&scene, &parse_settings("--depth 0.1")).dusting;
        let card_meshes = meshes.iter().filter(|mesh| mesh.positions.iter().any(|position| position[1] > 0.9));
        card_meshes.flat_map(|mesh| &mesh.opacities).copied().fold(0.0, f32::max)
    };
    let needles = measure_max_coverage(|y| [255 * u8::from(y % 2 == 0); 4]);
    let leaf = measure_max_coverage(|y| [255 * u8::from(y < 64); 4]);
    assert!(needles > 0.5 && leaf < 0.25, "{needles}, {leaf}");
}

#[test]
fn bare_objects_have_no_dusting() {
    let scene =
        crate::selection::build_named_scene(&[("roof", build_roof(0.5, 1.0, 50.0, 1.0)), ("lawn", build_ground(2.0))]);
    let has_roof_dusting = |flags: &str| {
        let meshes = cover_scene(&scene, &parse_settings(flags)).dusting;
        meshes.iter().flat_map(|mesh| &mesh.positions).any(|position| position[1] > 0.5)
    };
    assert_eq!(["--depth 3mm", "--depth 3mm --bare roof"].map(has_roof_dusting), [true, false]);
}
