//! The camera, the image and its independence of units and threads.

use image::{Rgb, RgbImage};
use nalgebra::{Matrix4, Vector3};
use snowlay::preview::{Carrier, Field, Options, encode_png, render};
use snowlay::scene::{AddedInstance, AddedMesh, Alpha, Frame, Material, Scene, Up};

use crate::common::runners::run_in_thread_pool;
use crate::fixtures::*;

#[test]
fn a_wall_fills_the_image_for_any_size_of_ground() {
    for ground_half_side in [50.0, 1000.0] {
        let image = render_scene(&build_wall_scene(ground_half_side), &create_options());
        let wall_pixels: Vec<_> = image.enumerate_pixels().filter(|(_, _, pixel)| is_red(pixel.0)).collect();
        assert!(wall_pixels.len() as u32 > IMAGE_WIDTH * IMAGE_HEIGHT / 3, "{}", wall_pixels.len());
        let is_inside_margin = |x, y| (2..IMAGE_WIDTH - 2).contains(&x) && (2..IMAGE_HEIGHT - 2).contains(&y);
        assert!(wall_pixels.iter().all(|&(x, y, _)| is_inside_margin(x, y)));
    }
}

#[test]
fn snow_moves_the_camera_only_if_it_would_be_cropped() {
    let scene = build_wall_scene(50.0);
    let render_with_snow = |top_height: f64, fixed_camera: bool| {
        let positions = vec![[9.0, 3.0, 5.0], [13.0, 3.0, 4.0], [13.0, top_height, 4.0], [9.0, top_height, 5.0]];
        let snow = AddedMesh { positions, normals: vec![], ..build_layer(0.0, create_appearance(RED)) };
        render(&scene, &[snow], Frame::default(), &Options { fixed_camera, ..create_options() })
    };
    let get_red_mask = |image: &RgbImage, y| Vec::from_iter((0..IMAGE_WIDTH).map(|x| is_red(image.get_pixel(x, y).0)));
    let bare_image = render_scene(&scene, &create_options());
    for image in [render_with_snow(3.05, false), render_with_snow(5.0, true)] {
        assert_eq!(get_red_mask(&image, 90), get_red_mask(&bare_image, 90));
    }
    assert!(!get_red_mask(&render_with_snow(5.0, false), 0).contains(&true));
}

#[test]
fn the_image_is_independent_of_the_unit_the_up_axis_and_the_origin() {
    let (scene, frame) = (build_wall_scene(20.0), Frame { unit: 0.01, up: Up::Z });
    let transform_positions = |positions: &[[f64; 3]]| -> Vec<_> {
        positions.iter().map(|&[x, y, z]| frame.to_file([x + 4e6, y + 900.0, z - 5e5].into())).collect()
    };
    let snow = build_layer(0.2, create_appearance(WHITE));
    let transformed_snow = AddedMesh {
        positions: transform_positions(&snow.positions),
        normals: vec![[0.0, 0.0, 1.0]; 4],
        ..snow.clone()
    };
    let transformed_scene = Scene { positions: transform_positions(&scene.positions), ..scene.clone() };
    let options = Options { zoom: 0.2, ..create_options() };
    let image = render(&transformed_scene, &[transformed_snow], frame, &options);
    // Rounding can move an edge across a few rays.
    assert!(count_differing_pixels(&image, &render(&scene, &[snow], Frame::default(), &options)) < 10);
}

#[test]
fn instances_of_an_added_mesh_match_their_expanded_copies() {
    // With 150 cells a side, the 25 copies exceed the million triangles above which the BVH shares a tree.
    for cell_count in [4, 150] {
        let create_instance = |index: u32| {
            let translation = Vector3::new(f64::from(index % 5) * 2.0 - 4.0, 0.0, f64::from(index / 5) * 2.0 - 4.5);
            let scale = Vector3::new(if index.is_multiple_of(3) { -1.0 } else { 1.0 }, 2.0, 0.8);
            let rotation = Matrix4::from_euler_angles(0.0, f64::from(index), 0.0);
            let transform = rotation.prepend_nonuniform_scaling(&scale).append_translation(&translation);
            AddedInstance { transform, parent: None }
        };
        let mesh = AddedMesh { instances: (0..24).map(create_instance).collect(), ..build_mound(cell_count) };
        let scene = build_ground_scene(create_material(RED));
        let [expected, image] = [mesh.expand_instances(), vec![mesh]]
            .map(|added| render(&scene, &added, Frame::default(), &create_options()));
        assert!(count_differing_pixels(&image, &render_scene(&scene, &create_options())) > 1000);
        // Rounding can move an edge across a few rays.
        assert!(count_differing_pixels(&image, &expected) < 10, "{cell_count} cells");
    }
}

#[test]
fn edges_are_antialiased() {
    let scene = build_scene([(build_square(1.0, 0.0), create_material(RED))]);
    let image = render_scene(&scene, &Options { azimuth: 30.0, ..create_options() });
    // The blue channel is below 40 on the square and above 150 on the background.
    assert!(image.pixels().filter(|pixel| (60..140).contains(&pixel[2])).count() > 150);
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    let scene = build_canopy_scene(Material { alpha: Alpha::Blend, ..create_material([0.6, 0.2, 0.1, 0.7]) });
    let render_png = |thread_count| {
        run_in_thread_pool(thread_count, || encode_png(&render_scene(&scene, &create_options())).unwrap())
    };
    assert_eq!(render_png(1), render_png(3));
    assert_eq!(image::load_from_memory(&render_png(1)).unwrap().into_rgb8(), render_scene(&scene, &create_options()));
}

#[test]
fn an_empty_or_degenerate_scene_gives_the_background() {
    let background = render_scene(&Scene::default(), &create_options());
    assert!(background.pixels().all(|&Rgb([red, _, blue])| blue > red));
    let degenerate_scene = Scene::from_mesh(vec![[1.0; 3], [2.0; 3]], vec![[0, 0, 0], [0, 1, 1]]);
    assert_eq!(render_scene(&degenerate_scene, &create_options()), background);
}

#[test]
fn tiny_images_have_the_requested_size() {
    let field =
        Field { title: "雪".into(), unit: String::new(), range: [0.0; 2], carrier: Carrier::Scene, values: vec![] };
    for (width, height) in [(0, 0), (1, 1), (3, 50)] {
        let options = Options { width, height, field: Some(field.clone()), points: vec![[0.0; 3]], ..create_options() };
        assert_eq!(render_scene(&build_canopy_scene(create_material(RED)), &options).dimensions(), (width, height));
    }
}
