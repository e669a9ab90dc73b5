//! A conifer and a bare tree, each standing on the origin.

use std::f32::consts::TAU;

use glam::{Quat, Vec3, vec3};

use crate::model::{Model, Shading};
use crate::palette::{BARK, NEEDLES};
use crate::shapes::{compute_direction, create_transform};

/// Builds a spruce of the given height, with whorls of broad, drooping boughs.
pub fn build_conifer(model: &mut Model, height: f32) {
    model.add_lathe(&[(-0.2, 0.042 * height), (0.04 * height, 0.028 * height), (0.9 * height, 0.01)], 10, BARK);
    // A dark core and a leader fill the crown between the whorls.
    model.add_lathe(&[(0.2 * height, 0.1 * height), (0.88 * height, 0.018 * height), (height, 0.004)], 10, NEEDLES[1]);
    let whorl_count = (4.0 + 0.75 * height).round();
    for whorl in 0..whorl_count as usize {
        let height_fraction = whorl as f32 / (whorl_count - 1.0);
        let level = height * (0.27 + 0.67 * height_fraction.powf(0.92));
        let bough_count = (9.0 - 4.0 * height_fraction).round();
        let start = model.sample_range(0.0, 360.0);
        for index in 0..bough_count as usize {
            let degrees = start + 360.0 * (index as f32 + model.sample_range(-0.15, 0.15)) / bough_count;
            let root = Vec3::Y * (level + height * model.sample_range(-0.012, 0.012));
            let length = height * (0.29 - 0.235 * height_fraction) * model.sample_range(0.86, 1.1);
            model.with_transform(create_transform(root, degrees), |model| build_bough(model, length));
        }
    }
}

/// Builds a serrated bough along +Z that sags and levels out towards its tip.
fn build_bough(model: &mut Model, length: f32) {
    /// The axial distance and the side offset of each outline point, as fractions of `length`.
    const OUTLINE: [(f32, f32); 6] =
        [(0.1, 0.07), (0.56, 0.29), (0.55, 0.19), (0.77, 0.23), (0.75, 0.12), (0.91, 0.12)];
    let sag = model.sample_range(0.55, 0.72);
    let compute_point = |distance: f32, side_offset: f32| {
        vec3(side_offset, -sag * distance * (1.0 - 0.3 * distance) - 0.4 * side_offset.abs(), distance) * length
    };
    let left = OUTLINE.iter().map(|&(distance, side_offset)| compute_point(distance, -side_offset));
    let right = OUTLINE.iter().rev().map(|&(distance, side_offset)| compute_point(distance, side_offset));
    let edge = model.add_vertices(left.chain([compute_point(1.0, 0.0)]).chain(right));
    let [lower_pole, upper_pole] =
        [-0.2, 0.025].map(|lift| model.add_vertices([compute_point(0.5, 0.0) + Vec3::Y * lift * length]));
    let material = model.choose_material(&NEEDLES);
    model.loft_triangles(&[lower_pole, edge, upper_pole], material, Shading::Flat);
}

/// Builds a leafless tree, about 6 m tall.
pub fn build_bare_tree(model: &mut Model) {
    let fork = vec3(0.08, 1.75, 0.0);
    let trunk = [(Vec3::Y * -0.2, 0.42), (Vec3::Y * 0.15, 0.3), (vec3(-0.04, 0.8, 0.02), 0.235), (fork, 0.23)];
    model.add_tube(&trunk, 12, BARK, BARK);
    let leader = Limb { root: fork - Vec3::Y * 0.2, direction: Vec3::Y, length: 1.8, radius: 0.2 };
    build_limb(model, leader, 4);
    for index in 0..4 {
        let direction =
            (compute_direction(index as f32 / 4.0 + 0.1) + Vec3::Y * model.sample_range(0.5, 0.85)).normalize();
        let root = fork - Vec3::Y * (0.15 + 0.08 * index as f32);
        build_limb(model, Limb { root, direction, length: 1.5, radius: 0.135 }, 3);
    }
}

struct Limb {
    root: Vec3,
    direction: Vec3,
    length: f32,
    radius: f32,
}

/// Builds a crooked limb, and recursively `fork_count` levels of branches.
fn build_limb(model: &mut Model, Limb { root, mut direction, length, radius }: Limb, fork_count: usize) {
    let segment_count = if fork_count > 1 { 3 } else { 2 };
    let tip_radius = radius * if fork_count == 0 { 0.35 } else { 0.68 };
    let mut path = vec![(root, radius)];
    for segment in 1..=segment_count {
        let point = path[segment - 1].0 + direction * length / segment_count as f32;
        path.push((point, radius + (tip_radius - radius) * segment as f32 / segment_count as f32));
        direction = (direction + model.sample_offset(0.24) + Vec3::Y * 0.08).normalize();
    }
    model.add_tube(&path, 5 + 2 * fork_count.min(3), BARK, BARK);
    if fork_count == 0 {
        return;
    }
    let start = model.sample_range(0.0, 1.0);
    // Two limbs start at the tip, and a smaller one at the previous node.
    let shoots = [
        (segment_count, 0.0, 0.4, fork_count - 1),
        (segment_count, 0.5, 0.65, fork_count - 1),
        (segment_count - 1, 0.25, 1.0, fork_count / 2),
    ];
    for (node, turns, spread, fork_count) in shoots {
        let side_offset = Quat::from_axis_angle(direction, (start + turns) * TAU) * direction.any_orthonormal_vector();
        let mut direction = direction + side_offset * spread;
        direction.y = direction.y.max(0.1);
        let scale = if node == segment_count { 1.0 } else { 0.7 };
        let limb = Limb {
            root: path[node].0.lerp(path[node - 1].0, 0.08),
            direction: direction.normalize(),
            length: length * model.sample_range(0.66, 0.82) * scale,
            radius: tip_radius * scale * 0.95,
        };
        build_limb(model, limb, fork_count);
    }
}
