//! Fields, points and lines.

use nalgebra::{Matrix4, Vector3};
use snowlay::preview::{Carrier, Options, render};
use snowlay::scene::{AddedInstance, AddedMesh, Appearance, Frame};

use crate::fixtures::*;

#[test]
fn a_field_has_the_colours_of_its_legend() {
    let field = create_depth_field(Carrier::Added(0), vec![-1.0, -1.0, 2.0, 2.0]);
    let options = Options { width: 640, height: 480, field, ..create_options() };
    let snow = [build_layer(0.2, Appearance::default())];
    let image = render(&build_ground_scene(create_material(RED)), &snow, Frame::default(), &options);
    for (x, expected) in [150, 490].into_iter().zip(COLOUR_MAP_ENDS) {
        assert!(is_close(image.get_pixel(x, 240).0, expected, 3), "{:?}", image.get_pixel(x, 240));
        assert!((0..240).any(|x| is_close(image.get_pixel(x, 441).0, expected, PIXEL_TOLERANCE)), "colour bar");
    }
    let is_text = |x, y| image.get_pixel(x, y).0.iter().all(|&channel| channel > 180);
    assert!((20..80).flat_map(|x| (416..432).filter(move |&y| is_text(x, y))).count() > 30);
}

#[test]
fn a_field_on_all_added_meshes_continues_over_them_and_repeats_on_instances() {
    let build_tile = |x_offset: f64| AddedMesh {
        positions: build_square(1.0, 0.1).map(|[x, y, z]| [x + x_offset, y, z]).into(),
        instances: vec![AddedInstance { transform: Matrix4::new_translation(&(Vector3::z() * 3.0)), parent: None }],
        ..build_layer(0.0, create_appearance(RED))
    };
    let (scene, added) = (build_ground_scene(create_material(WHITE)), [-3.0, 0.0, 3.0].map(build_tile));
    let field = create_depth_field(Carrier::AllAdded, [[0.0; 4], [1.0; 4]].concat());
    let options = Options { width: 320, height: 240, field, ..create_options() };
    for z in [0.0, 3.0] {
        let [first, second, third] =
            [-3.0, 0.0, 3.0].map(|x| render_point(&scene, &added, [x, 0.1, z], options.clone()));
        // Shading changes a sunlit false colour by about 1%.
        assert!(is_close(first, COLOUR_MAP_ENDS[0], 3) && is_close(second, COLOUR_MAP_ENDS[1], 3));
        assert!(is_red(third), "a mesh without values keeps its material");
    }
}

#[test]
fn points_are_drawn_unless_they_are_occluded() {
    let scene = build_canopy_scene(create_material(WHITE));
    let is_drawn = |point| {
        is_red(render_point(&scene, &[], point, Options { elevation: 90.0, points: vec![point], ..create_options() }))
    };
    assert_eq!([[3.0, 0.0, 0.0], [0.0, 2.0, 0.0], [0.0; 3]].map(is_drawn), [true, true, false]);
}

#[test]
fn a_line_is_drawn_between_its_points_unless_it_is_occluded() {
    let scene = build_canopy_scene(create_material(WHITE));
    let lines = vec![vec![[-5.0, 0.5, 0.0], [5.0, 0.5, 0.0]], vec![[5.0, 0.5, 4.0], [5.0, 0.5, 5.0]]];
    let is_drawn_at = |point| {
        let options =
            Options { elevation: 90.0, aim: Some(point), zoom: 10.0, lines: lines.clone(), ..create_options() };
        render_scene(&scene, &options).pixels().any(|pixel| pixel[0] > pixel[1].saturating_add(80))
    };
    assert!(is_drawn_at([3.0, 0.5, 0.0]));
    assert!(!is_drawn_at([0.0, 0.5, 0.0]), "below the canopy");
    assert!(!is_drawn_at([5.0, 0.5, 2.0]), "between two lines");
}
