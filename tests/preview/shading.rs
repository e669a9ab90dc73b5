//! Light, shadows and materials.

use image::{Rgb, RgbImage, Rgba, RgbaImage};
use nalgebra::Vector3;
use snowlay::preview::{Options, encode_png, render};
use snowlay::scene::{AddedMesh, Alpha, Appearance, Frame, MappedTexture, Material, Part, Scene, UvTransform};

use crate::fixtures::*;

#[test]
fn sunlit_snow_is_white_and_its_shadow_is_blue() {
    let scene = build_canopy_scene(create_material(WHITE));
    for x_offset in [-1.3, 1.3] {
        let colour = render_scene_point(&scene, offset_from_shadow(x_offset));
        assert!(is_close(colour, [235; 3], 12), "{colour:?}");
    }
    for x_offset in [-0.7, 0.0, 0.7] {
        let colour @ [red, _, blue] = render_scene_point(&scene, offset_from_shadow(x_offset));
        assert!((110..160).contains(&red) && blue > red + 50, "{colour:?}");
    }
}

#[test]
fn shadow_rays_and_primary_rays_pass_through_alpha_cutouts() {
    // The western half is transparent.
    let opacity = create_texture(RgbaImage::from_fn(2, 1, |x, _| Rgba([255, 255, 255, 255 * x as u8])));
    let scene = build_canopy_scene(Material { opacity, alpha: Alpha::Mask(0.5), ..create_material(RED) });
    assert!(render_scene_point(&scene, offset_from_shadow(-0.5))[0] > 220);
    assert!(render_scene_point(&scene, offset_from_shadow(0.5))[0] < 160);
    assert!(!is_red(render_scene_point(&scene, [-0.5, 2.0, 0.0])));
    assert!(is_red(render_scene_point(&scene, [0.5, 2.0, 0.0])));
}

#[test]
fn an_outline_hull_does_not_occlude_its_object() {
    let build_cube_faces = |half_side: f64| {
        (0..6).map(move |face_index: usize| {
            // The face is at the positive end of an axis. Reversing it, or negating it, makes it point inward.
            let mut corners = build_square(half_side, half_side);
            corners.iter_mut().for_each(|corner| corner.rotate_right(face_index / 2));
            if face_index.is_multiple_of(2) {
                corners.reverse();
                corners
            } else {
                corners.map(|corner| corner.map(|coordinate| -coordinate))
            }
        })
    };
    let render_object = |double_sided: bool| {
        let hull_material = Material { double_sided, ..create_material([0.0, 0.0, 0.0, 1.0]) };
        let object_faces = build_cube_faces(1.0).map(|face| (face, create_material(RED)));
        let mut scene =
            build_scene(object_faces.chain(build_cube_faces(1.1).map(|face| (face, hull_material.clone()))));
        scene.parts = [(0..12, 0), (12..24, 6)]
            .map(|(triangles, index)| Part { triangles, object: 0, material: Some(index) })
            .into();
        render_scene_point(&scene, [0.0, 1.0, 0.0])
    };
    assert!(is_red(render_object(false)));
    assert!(!is_red(render_object(true)));
}

#[test]
fn the_shadow_of_a_blended_surface_darkens_with_its_alpha() {
    let [transparent, translucent, opaque] = [0.0, 0.5, 1.0].map(|alpha| {
        let scene = build_canopy_scene(Material { alpha: Alpha::Blend, ..create_material([0.9, 0.9, 0.9, alpha]) });
        render_scene_point(&scene, SHADOW_CENTRE)[0]
    });
    assert!(transparent > translucent + 20 && translucent > opaque + 20, "{transparent} {translucent} {opaque}");
}

#[test]
fn textures_have_their_origin_at_the_top_left() {
    let image = RgbaImage::from_fn(8, 8, |x, y| Rgba(if x < 4 && y < 4 { [200, 0, 0, 255] } else { [255; 4] }));
    let scene = build_ground_scene(Material { texture: create_texture(image), ..create_material(WHITE) });
    let points = [[-3.0, 0.0, -3.0], [3.0, 0.0, -3.0], [-3.0, 0.0, 3.0]];
    assert_eq!(points.map(|point| is_red(render_scene_point(&scene, point))), [true, false, false]);
}

#[test]
fn a_minified_checkerboard_is_uniform() {
    let get_texel = |x: u32, y: u32| Rgba(if (x + y).is_multiple_of(2) { [0, 0, 0, 255] } else { [255; 4] });
    let texture = create_texture(RgbaImage::from_fn(1024, 1024, get_texel));
    let image = render_scene(&build_ground_scene(Material { texture, ..create_material(WHITE) }), &create_options());
    assert!((60..100).all(|x| image.get_pixel(x, 60) == image.get_pixel(80, 60)));
}

#[test]
fn dusting_is_blended_by_its_opacity_and_casts_no_shadow() {
    let build_grey_ground = |albedo: f32| build_ground_scene(create_material([albedo, albedo, albedo, 1.0]));
    let appearance = Appearance { name: "snowlay_dusting".into(), blended: true, ..create_appearance(WHITE) };
    let dusting = AddedMesh { opacities: vec![0.0, 0.0, 1.0, 1.0], ..build_layer(0.003, appearance) };
    // The opacity at this point is 0.25, and 0.25 * 0.9 + 0.75 * 0.1 = 0.3.
    let colour = render_point(&build_grey_ground(0.1), &[dusting], [-3.0, 0.0, 0.0], create_options());
    // The dusting has no specular lobe, which changes the radiance by about 1%.
    assert!(is_close(colour, render_scene_point(&build_grey_ground(0.3), [0.0; 3]), 2), "{colour:?}");
}

#[test]
fn a_normal_map_shades_like_the_vertex_normals_that_it_encodes() {
    // The image's right is +X and its top is -Z. Exchanging U and V makes them +Z and -X, which is a mirrored frame.
    let exchanged = UvTransform { rows: [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0]] };
    let render_normal = |normal: [f32; 3]| {
        let layer = AddedMesh { normals: vec![normal; 4], ..build_layer(0.0, create_appearance(GREY)) };
        render_point(&Scene::default(), &[layer], [0.0; 3], create_options())
    };
    let flat_colour = render_normal([0.0, 1.0, 0.0]);
    // 204, 51 and 230 encode 0.6, -0.6 and 0.8.
    for (texel, uv_transform, normal) in [
        ([204, 128, 230], UvTransform::IDENTITY, [0.6, 0.8, 0.0]),
        ([128, 204, 230], UvTransform::IDENTITY, [0.0, 0.8, -0.6]),
        ([128, 51, 230], exchanged, [0.6, 0.8, 0.0]),
        ([51, 128, 230], exchanged, [0.0, 0.8, -0.6]),
    ] {
        let normal_texture = create_uniform_map(texel).map(|map| MappedTexture { uv_transform, ..map });
        let material = Material { normal_texture, ..create_material(GREY) };
        let [colour, unscaled_colour] = [1.0, 0.0].map(|normal_scale| {
            render_scene_point(&build_ground_scene(Material { normal_scale, ..material.clone() }), [0.0; 3])
        });
        // The map's 8 bits leave an error of 0.004 in the normal.
        assert!(is_close(colour, render_normal(normal), 2), "{texel:?}: {colour:?}");
        assert!(!is_close(colour, flat_colour, PIXEL_TOLERANCE) && is_close(unscaled_colour, flat_colour, 1));
    }
}

#[test]
fn an_added_mesh_has_its_normal_map() {
    let normal_png = encode_png(&RgbImage::from_pixel(1, 1, Rgb([51, 128, 230]))).unwrap().into();
    let appearance = Appearance { normal_png: Some(normal_png), normal_scale: 1.0, ..create_appearance(GREY) };
    let colour = render_point(&Scene::default(), &[build_layer(0.0, appearance)], [0.0; 3], create_options());
    let material = Material { normal_texture: create_uniform_map([51, 128, 230]), ..create_material(GREY) };
    assert_eq!(colour, render_scene_point(&build_ground_scene(material), [0.0; 3]));
}

#[test]
fn a_smooth_metal_mirrors_a_wall_and_a_rough_one_does_not() {
    let wall = [[-2.0, 0.0, -1.0], [2.0, 0.0, -1.0], [2.0, 3.0, -1.0], [-2.0, 3.0, -1.0]];
    let shows_wall = |roughness: f32, metallic: f32, metallic_roughness_texture: Option<MappedTexture>| {
        let floor = Material { roughness, metallic, metallic_roughness_texture, ..create_material(WHITE) };
        let scene = build_scene([(build_square(6.0, 0.0), floor), (wall, create_material(RED))]);
        is_red(render_scene_point(&scene, [0.0, 0.0, 1.0]))
    };
    assert!(shows_wall(0.0, 1.0, None));
    assert!(!shows_wall(1.0, 1.0, None) && !shows_wall(0.0, 0.0, None));
    // Green is the roughness, and blue is the metalness.
    assert!(shows_wall(1.0, 1.0, create_uniform_map([255, 0, 255])));
    assert!(!shows_wall(1.0, 1.0, create_uniform_map([255, 0, 0])));
}

#[test]
fn a_glossy_surface_has_a_highlight_in_the_suns_mirror_direction() {
    let compute_direction = |azimuth: f32, elevation: f32| {
        let (azimuth, elevation) = (azimuth.to_radians(), elevation.to_radians());
        Vector3::new(azimuth.sin() * elevation.cos(), elevation.sin(), azimuth.cos() * elevation.cos())
    };
    let half_vector = (compute_direction(0.0, 35.0) + compute_direction(82.0, 32.0)).normalize();
    let render_black_surface = |normal: Vector3<f32>, roughness: f32| {
        let appearance = Appearance { roughness, ..create_appearance([0.0, 0.0, 0.0, 1.0]) };
        let layer = AddedMesh { normals: vec![normal.into(); 4], ..build_layer(0.0, appearance) };
        render_point(&Scene::default(), &[layer], [0.0; 3], create_options())[0]
    };
    assert!(render_black_surface(half_vector, 0.2) > 240);
    assert!(render_black_surface(half_vector, 1.0) < 60 && render_black_surface(Vector3::y(), 0.2) < 60);
}

#[test]
fn an_occlusion_map_removes_only_the_ambient_light() {
    let render_ground = |occlusion_strength: f32, point: [f64; 3]| {
        let mut scene = build_canopy_scene(create_material(WHITE));
        scene.materials[0] = Material {
            occlusion_texture: create_uniform_map([0, 255, 255]),
            occlusion_strength,
            ..create_material(WHITE)
        };
        render_scene_point(&scene, point)
    };
    assert_eq!(render_ground(1.0, SHADOW_CENTRE), [0; 3]);
    assert!(render_ground(0.5, SHADOW_CENTRE)[2] > 100);
    assert!(render_ground(1.0, offset_from_shadow(-2.0))[0] > 200);
}

#[test]
fn only_close_sunlit_snow_has_glints() {
    let measure_glint_fraction = |name: &str, base_colour: [f32; 4], point: [f64; 3], zoom: f32| {
        let snow = build_layer(0.01, Appearance { name: name.into(), ..create_appearance(base_colour) });
        let options = Options { aim: Some(point), zoom, ..create_options() };
        let image = render(&build_canopy_scene(create_material(WHITE)), &[snow], Frame::default(), &options);
        image.pixels().filter(|pixel| pixel.0 == [255; 3]).count() as f32 / (IMAGE_WIDTH * IMAGE_HEIGHT) as f32
    };
    let sunlit_point = [3.0, 0.0, 3.0];
    // A third of 1.5% of the pixels are saturated. That is 0.005, with a standard deviation of 0.0005.
    let fraction = measure_glint_fraction("snowlay_snow", WHITE, sunlit_point, 40.0);
    assert!((0.003..0.007).contains(&fraction), "{fraction}");
    assert_eq!(measure_glint_fraction("snowlay_snow", WHITE, SHADOW_CENTRE, 40.0), 0.0, "in shadow");
    assert_eq!(measure_glint_fraction("snowlay_snow", WHITE, sunlit_point, 0.5), 0.0, "at a distance");
    assert_eq!(measure_glint_fraction("snowlay_snow", GREY, sunlit_point, 40.0), 0.0, "ash");
    assert_eq!(measure_glint_fraction("paint", WHITE, sunlit_point, 40.0), 0.0, "another material");
}

#[test]
fn the_back_of_a_single_sided_face_is_culled_but_casts_a_shadow() {
    for (double_sided, faces_up) in [(true, true), (true, false), (false, true), (false, false)] {
        let mut scene = build_canopy_scene(Material { double_sided, ..create_material(RED) });
        if !faces_up {
            scene.positions[4..].reverse();
        }
        assert_eq!(is_red(render_scene_point(&scene, [0.0, 2.0, 0.0])), double_sided || faces_up);
        assert!(render_scene_point(&scene, SHADOW_CENTRE)[0] < 160);
    }
}

#[test]
fn vertex_colours_multiply_the_base_colour() {
    let scene =
        Scene { colours: vec![[0.5, 0.25, 1.0, 1.0]; 4], ..build_ground_scene(create_material([0.8, 0.8, 0.1, 1.0])) };
    let reference = build_ground_scene(create_material([0.4, 0.2, 0.1, 1.0]));
    let [image, expected] = [scene, reference].map(|scene| render_scene(&scene, &create_options()));
    assert_eq!(count_differing_pixels(&image, &expected), 0);
}
