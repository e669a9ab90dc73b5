//! The cabin in its clearing: the ground, and the positions of the objects on it.

use glam::{Affine3A, Vec2, Vec3, Vec3Swizzles, vec2, vec3};

use crate::model::{Model, Shading};
use crate::palette::{EARTH, GRASS, STONES};
use crate::shapes::{compute_direction, create_transform};
use crate::{cabin, props, trees};

/// The scene is composed for a viewer this many degrees from +Z towards +X. Everything below is laid out as that
/// viewer sees it, with X to the right and Z towards them.
const VIEW_AZIMUTH: f32 = 35.0;
const RADIUS: f32 = 10.0;
const CABIN_POSITION: Vec2 = vec2(-0.9, -1.4);
const CABIN_YAW_DEGREES: f32 = -50.0;

/// Builds the whole scene.
pub fn build_clearing(model: &mut Model) {
    model.with_transform(create_transform(Vec3::ZERO, VIEW_AZIMUTH), |model| {
        model.begin_object("ground");
        build_ground(model);
        model.with_transform(
            create_ground_transform(CABIN_POSITION.x, CABIN_POSITION.y, CABIN_YAW_DEGREES),
            cabin::build_cabin,
        );
        build_trees_and_rocks(model);
        build_props(model);
        model.begin_object("path");
        build_path(model);
        for (name, from, post_count) in [("fence_left", -0.215, 8), ("fence_right", 0.075, 4)] {
            model.begin_object(name);
            let post_positions: Vec<Vec3> = (0..post_count)
                .map(|post| project_to_ground(compute_direction(from + 0.032 * post as f32) * 8.4))
                .collect();
            props::build_fence(model, &post_positions);
        }
    });
}

fn build_trees_and_rocks(model: &mut Model) {
    let conifers = [(-6.4, -3.6, 8.2), (-7.0, 0.3, 4.6), (2.6, -7.2, 7.0)];
    for (index, (x, z, height)) in conifers.into_iter().enumerate() {
        model.begin_object(&format!("conifer_{}", index + 1));
        model.with_transform(create_ground_transform(x, z, 0.0), |model| trees::build_conifer(model, height));
    }
    model.begin_object("bare_tree");
    model.with_transform(create_ground_transform(6.6, -1.9, 0.0), trees::build_bare_tree);
    for (index, (x, z, radius)) in [(-5.6, 3.4, 0.62), (8.3, 1.4, 0.55), (-3.0, -7.6, 0.8)].into_iter().enumerate() {
        model.begin_object(&format!("rocks_{}", index + 1));
        model.with_transform(create_ground_transform(x, z, 0.0), |model| props::build_rocks(model, radius));
    }
}

fn build_props(model: &mut Model) {
    let mut add_prop = |name: &str, transform: Affine3A, build: fn(&mut Model)| {
        model.begin_object(name);
        model.with_transform(transform, build);
    };
    add_prop("bench", create_ground_transform(5.9, 2.5, -22.0), props::build_bench);
    add_prop("lamp_post", create_ground_transform(4.4, 4.7, 20.0), props::build_lamp_post);
    add_prop("woodpile", create_ground_transform(-3.5, 2.1, -32.0), props::build_woodpile);
    add_prop("chopping_block", create_ground_transform(-1.9, 4.3, 10.0), props::build_chopping_block);
}

/// Returns the ground height: a sum of sinusoids and a slope, which fades to 0 around the cabin.
fn compute_height(point: Vec2) -> f32 {
    let Vec2 { x, y: z } = point;
    let undulation = 0.2 * (0.52 * x + 0.21 * z + 3.6).sin()
        + 0.13 * (0.33 * x - 0.71 * z + 1.0).sin()
        + 0.05 * (1.13 * x + 0.94 * z).sin();
    let amplitude = ((point.distance(CABIN_POSITION + vec2(0.6, 0.7)) - 3.8) / 4.2).clamp(0.0, 1.0);
    (undulation - 0.04 * z + 0.08) * amplitude * amplitude * (3.0 - 2.0 * amplitude)
}

fn project_to_ground(point: Vec3) -> Vec3 {
    point.with_y(compute_height(point.xz()))
}

/// Returns a transform 3 cm below the ground, so that an object on a slope leaves no gap.
fn create_ground_transform(x: f32, z: f32, degrees: f32) -> Affine3A {
    create_transform(project_to_ground(vec3(x, 0.0, z)) - Vec3::Y * 0.03, degrees)
}

/// Builds a round slab with a grass top and earth sides.
fn build_ground(model: &mut Model) {
    const SIDE_COUNT: usize = 96;
    const RING_COUNT: usize = 16;
    const BOTTOM: f32 = -1.0;
    let iter_ring = |fraction: f32| {
        (0..SIDE_COUNT).map(move |side| {
            let turns = side as f32 / SIDE_COUNT as f32;
            let lobes = 0.025 * compute_direction(3.0 * turns + 0.2).x + 0.015 * compute_direction(5.0 * turns).x;
            project_to_ground(compute_direction(turns) * RADIUS * fraction * (1.0 + lobes * fraction))
        })
    };
    let bottom_ring = model.add_vertices(iter_ring(0.975).map(|point| point.with_y(BOTTOM)));
    let edge_ring = model.add_vertices(iter_ring(1.0).map(|point| point - Vec3::Y * 0.14));
    let mut top_rings: Vec<_> =
        (1..=RING_COUNT).rev().map(|index| model.add_vertices(iter_ring(index as f32 / RING_COUNT as f32))).collect();
    top_rings.push(model.add_vertices([project_to_ground(Vec3::ZERO)]));
    let underside = model.add_vertices([Vec3::Y * BOTTOM]);
    model.loft_triangles(&[underside, bottom_ring.clone()], EARTH, Shading::Flat);
    model.loft_triangles(&[bottom_ring, edge_ring.clone()], EARTH, Shading::Flat);
    model.loft_triangles(&[edge_ring, top_rings[0].clone()], GRASS, Shading::Flat);
    model.loft_triangles(&top_rings, GRASS, Shading::Smooth);
}

/// Builds stepping stones that curve from the porch steps to the gap in the fence.
fn build_path(model: &mut Model) {
    const STONE_COUNT: usize = 8;
    let [start, bend, end] = [vec3(2.7, 0.0, 2.9), vec3(3.5, 0.0, 4.6), vec3(1.9, 0.0, 9.0)];
    for index in 0..STONE_COUNT {
        let fraction = (index as f32 / (STONE_COUNT - 1) as f32).powf(0.8);
        let centre = project_to_ground(
            start.lerp(bend, fraction).lerp(bend.lerp(end, fraction), fraction) + model.sample_offset(0.08),
        );
        let corners = (0..7).map(|corner| {
            let direction = compute_direction((corner as f32 + model.sample_range(-0.25, 0.25)) / 7.0);
            centre + direction * vec3(0.48, 0.0, 0.34) - Vec3::Y * 0.1
        });
        let outline: Vec<Vec3> = corners.collect();
        let material = model.choose_material(&STONES);
        model.add_prism(&outline, Vec3::Y * 0.145, material);
    }
}
