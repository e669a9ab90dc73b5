//! Scenes whose images are known, and comparisons of pixels.

use std::sync::Arc;

use image::{RgbImage, Rgba, RgbaImage};
use nalgebra::Vector3;
use snowlay::preview::{Carrier, Field, Options, render};
use snowlay::scene::{AddedMesh, Appearance, Frame, MappedTexture, Material, Part, Scene, Texture, Wrap};

pub type Quad = [[f64; 3]; 4];

pub const IMAGE_WIDTH: u32 = 160;
pub const IMAGE_HEIGHT: u32 = 120;
pub const QUAD_TRIANGLES: [[u32; 3]; 2] = [[0, 1, 2], [0, 2, 3]];
pub const QUAD_UVS: [[f32; 2]; 4] = [[0.0, 0.0], [0.0, 1.0], [1.0, 1.0], [1.0, 0.0]];
pub const WHITE: [f32; 4] = [0.9, 0.9, 0.9, 1.0];
pub const GREY: [f32; 4] = [0.3, 0.3, 0.3, 1.0];
pub const RED: [f32; 4] = [0.6, 0.0, 0.0, 1.0];
/// The first and last sRGB colours of viridis.
pub const COLOUR_MAP_ENDS: [[u8; 3]; 2] = [[68, 1, 84], [253, 231, 37]];
/// The centre of the canopy's shadow. For a camera in the south, the sun has an elevation of 32° and an azimuth of 82°,
/// so a point at a height of 2 m has its shadow 2 / tan 32° = 3.2 m away.
pub const SHADOW_CENTRE: [f64; 3] = [-3.17, 0.0, -0.45];
/// The difference in 8-bit levels above which two pixels count as different. One ambient ray changes a filtered pixel
/// by less.
pub const PIXEL_TOLERANCE: u8 = 8;

/// Builds a square that faces up.
pub fn build_square(half_side: f64, height: f64) -> Quad {
    [[-1.0, -1.0], [-1.0, 1.0], [1.0, 1.0], [1.0, -1.0]].map(|[x, z]| [x * half_side, height, z * half_side])
}

pub fn create_material(base_colour: [f32; 4]) -> Material {
    Material { base_colour, roughness: 1.0, ..Material::default() }
}

pub fn create_appearance(base_colour: [f32; 4]) -> Appearance {
    Appearance { base_colour, roughness: 1.0, ..Appearance::default() }
}

pub fn create_texture(image: RgbaImage) -> Option<Arc<Texture>> {
    Some(Arc::new(Texture::new([Wrap::Clamp; 2], move || Some(image.clone()))))
}

pub fn create_uniform_map(texel: [u8; 3]) -> Option<MappedTexture> {
    create_texture(RgbaImage::from_pixel(1, 1, Rgba([texel[0], texel[1], texel[2], 255]))).map(Into::into)
}

pub fn create_depth_field(carrier: Carrier, values: Vec<f32>) -> Option<Field> {
    Some(Field { title: "Depth".into(), unit: "m".into(), range: [0.0, 1.0], carrier, values })
}

/// Creates the options of a small image from the south.
pub fn create_options() -> Options {
    Options { width: IMAGE_WIDTH, height: IMAGE_HEIGHT, azimuth: 0.0, elevation: 35.0, ..Options::default() }
}

pub fn build_scene(quads: impl IntoIterator<Item = (Quad, Material)>) -> Scene {
    let mut scene = Scene { objects: vec![Default::default()], ..Scene::default() };
    for (index, (corners, material)) in quads.into_iter().enumerate() {
        scene.positions.extend(corners);
        scene.uvs.extend(QUAD_UVS);
        scene.triangles.extend(QUAD_TRIANGLES.map(|vertices| vertices.map(|vertex| vertex + 4 * index as u32)));
        scene.parts.push(Part { triangles: 2 * index..2 * index + 2, object: 0, material: Some(index) });
        scene.materials.push(material);
    }
    scene
}

/// Builds a ground 12 m wide.
pub fn build_ground_scene(material: Material) -> Scene {
    build_scene([(build_square(6.0, 0.0), material)])
}

/// Builds a white ground below a canopy that is 2 m wide and at a height of 2 m.
pub fn build_canopy_scene(canopy_material: Material) -> Scene {
    build_scene([(build_square(6.0, 0.0), create_material(WHITE)), (build_square(1.0, 2.0), canopy_material)])
}

/// Builds a red wall 3 m high on a white ground.
pub fn build_wall_scene(ground_half_side: f64) -> Scene {
    let wall = [[9.0, 0.0, 5.0], [13.0, 0.0, 4.0], [13.0, 3.0, 4.0], [9.0, 3.0, 5.0]];
    build_scene([(build_square(ground_half_side, 0.0), create_material(WHITE)), (wall, create_material(RED))])
}

/// Builds an added mesh that covers the ground at `height`.
pub fn build_layer(height: f64, appearance: Appearance) -> AddedMesh {
    AddedMesh {
        appearance,
        positions: build_square(6.0, height).into(),
        normals: vec![[0.0, 1.0, 0.0]; 4],
        uvs: QUAD_UVS.into(),
        triangles: QUAD_TRIANGLES.into(),
        ..AddedMesh::default()
    }
}

/// Builds a smooth, asymmetric mound on the unit square, with 2 * `cell_count`² triangles.
pub fn build_mound(cell_count: u32) -> AddedMesh {
    let mut mesh = AddedMesh { appearance: create_appearance(WHITE), ..AddedMesh::default() };
    for row in 0..=cell_count {
        for column in 0..=cell_count {
            let [x, z] = [column, row].map(|index| f64::from(index) / f64::from(cell_count));
            let [x_profile, z_profile] = [x * x * (1.0 - x), 20.0 * z * (1.0 - z)];
            let normal = Vector3::new(-x * (2.0 - 3.0 * x) * z_profile, 1.0, -x_profile * 20.0 * (1.0 - 2.0 * z));
            mesh.positions.push([x, 0.01 + x_profile * z_profile, z]);
            mesh.normals.push(normal.normalize().cast::<f32>().into());
            if row < cell_count && column < cell_count {
                let vertex = row * (cell_count + 1) + column;
                let corners = [vertex, vertex + cell_count + 1, vertex + cell_count + 2, vertex + 1];
                mesh.triangles.extend(QUAD_TRIANGLES.map(|triangle| triangle.map(|corner| corners[corner as usize])));
            }
        }
    }
    mesh
}

pub fn render_scene(scene: &Scene, options: &Options) -> RgbImage {
    render(scene, &[], Frame::default(), options)
}

/// Returns the colour at the centre of a close view of `point`.
pub fn render_point(scene: &Scene, added: &[AddedMesh], point: [f64; 3], options: Options) -> [u8; 3] {
    let image = render(scene, added, Frame::default(), &Options { aim: Some(point), zoom: 6.0, ..options });
    image.get_pixel(image.width() / 2, image.height() / 2).0
}

/// As [`render_point`], without added meshes and with the options of [`create_options`].
pub fn render_scene_point(scene: &Scene, point: [f64; 3]) -> [u8; 3] {
    render_point(scene, &[], point, create_options())
}

pub fn offset_from_shadow(x_offset: f64) -> [f64; 3] {
    [SHADOW_CENTRE[0] + x_offset, 0.0, SHADOW_CENTRE[2]]
}

pub fn is_red([red, green, _]: [u8; 3]) -> bool {
    red > 80 && green < 60
}

pub fn is_close(a: [u8; 3], b: [u8; 3], tolerance: u8) -> bool {
    a.into_iter().zip(b).all(|(a, b)| a.abs_diff(b) <= tolerance)
}

pub fn count_differing_pixels(a: &RgbImage, b: &RgbImage) -> usize {
    a.pixels().zip(b.pixels()).filter(|(a, b)| !is_close(a.0, b.0, PIXEL_TOLERANCE)).count()
}
