//! Draws the scene from above in the frame of a sky map, as a guide for painting one.

use glam::{Vec2, Vec3, Vec3Swizzles};
use image::GrayImage;
use rayon::prelude::*;

use crate::bvh::Bvh;
use crate::math::{from_xz, lerp};
use crate::scene::Scene;

/// The pixel count along the longer side.
const IMAGE_SIZE: f32 = 1024.0;
/// The direction towards the light, which comes from the north-west as on a map.
const LIGHT_DIRECTION: Vec3 = Vec3::new(-0.408, 0.816, -0.408);
/// The brightness of a face that is turned away from the light, and that of an outline. Tuned by eye.
const SHADOW_BRIGHTNESS: f32 = 0.5;
const OUTLINE_BRIGHTNESS: f32 = 0.15;
/// Neighbouring pixels are separated by an outline if their heights differ by more than this many pixel widths.
const MIN_STEP_GRADIENT: f32 = 4.0;

#[derive(Clone, Copy)]
struct TopSurface {
    height: f32,
    part: usize,
    brightness: f32,
}

/// Returns a shaded plan with an outline around each part. It is black where nothing lies below.
pub(super) fn render_template(scene: &Scene, bvh: &Bvh) -> GrayImage {
    let bounds = bvh.bounds();
    let extent = bounds.size().xz();
    let resolution = (IMAGE_SIZE * extent / extent.max_element()).round().max(Vec2::ONE);
    let (pixel_size, [width, height]) = (extent / resolution, resolution.as_uvec2().to_array());
    let margin = bounds.size().max_element();
    let trace_pixel = |index: u32| {
        let xz = bounds.min.xz() + (Vec2::new((index % width) as f32, (index / width) as f32) + 0.5) * pixel_size;
        let hit = bvh.view().find_first_hit(from_xz(xz, bounds.max.y + margin), Vec3::NEG_Y * 3.0 * margin)?;
        let illumination = bvh.compute_upward_normal(hit.triangle).dot(LIGHT_DIRECTION) / LIGHT_DIRECTION.y;
        Some(TopSurface {
            height: bvh.compute_hit_point(&hit).y,
            part: scene.find_part_index(hit.triangle as usize),
            brightness: lerp(SHADOW_BRIGHTNESS, 1.0, illumination.clamp(0.0, 1.0)),
        })
    };
    let surfaces: Vec<Option<TopSurface>> = (0..width * height).into_par_iter().map(trace_pixel).collect();
    let get_surface = |x: u32, y: u32| surfaces[(y.min(height - 1) * width + x.min(width - 1)) as usize];
    GrayImage::from_fn(width, height, |x, y| {
        let brightness = get_surface(x, y).map_or(0.0, |surface| {
            let is_separate = |neighbour: TopSurface| {
                neighbour.part != surface.part
                    || (neighbour.height - surface.height).abs() > MIN_STEP_GRADIENT * pixel_size.max_element()
            };
            let is_outline = [get_surface(x + 1, y), get_surface(x, y + 1)].into_iter().flatten().any(is_separate);
            if is_outline { OUTLINE_BRIGHTNESS } else { surface.brightness }
        });
        [(255.0 * brightness).round() as u8].into()
    })
}
