//! Builds scenes with named objects and polylines, and measures the snow in them.

use snowlay::Cover;
use snowlay::scene::{Object, Part, Polyline, Scene};

use crate::cross_section::CrossSection;
use crate::runner::{cover_scene, parse_settings};
use crate::shapes::{Point, Soup, build_scene};

/// A calm, level cover, so that every change is a proxy's.
pub const CALM_SNOW: &str = "--depth 0.2 --relief 0 --no-textures";

pub fn build_named_scene(objects: &[(&str, Soup)], polylines: &[(&str, &[Point])]) -> Scene {
    let mut scene = build_scene(&Vec::from_iter(objects.iter().map(|(_, soup)| soup.clone())));
    (scene.objects, scene.parts) = (Vec::new(), Vec::new());
    for (object, (name, soup)) in objects.iter().enumerate() {
        let start = scene.parts.last().map_or(0, |part| part.triangles.end);
        scene.parts.push(Part { triangles: start..start + soup.len(), object, material: None });
        scene.objects.push(Object { name: name.to_string(), ..Object::default() });
    }
    scene.polylines =
        polylines.iter().map(|(name, points)| Polyline { name: name.to_string(), points: points.to_vec() }).collect();
    scene
}

#[track_caller]
pub fn cover_calmly(scene: &Scene, flags: &str) -> Cover {
    cover_scene(scene, &parse_settings(&format!("{CALM_SNOW} {flags}")))
}

/// Returns the height of the highest snow below `max_height` at `[x, z]`, or -100 if there is none.
pub fn measure_top(cover: &Cover, [x, z]: [f64; 2], max_height: f64) -> f64 {
    CrossSection::from_z(&cover.snow, z).measure_top(x, -100.0..max_height)
}

/// Returns the number of separate runs of `profile` that are below `threshold`.
pub fn count_dips(profile: &[f64], threshold: f64) -> usize {
    profile.chunk_by(|a, b| (*a < threshold) == (*b < threshold)).filter(|run| run[0] < threshold).count()
}
