//! A tree and a prop with enough detail for close-ups, each standing on the origin.

use glam::{Vec3, vec3};

use crate::model::{Model, Shading};
use crate::palette::{BARK, BEAM, END_GRAIN, IRON, LOGS, NEEDLES, PLANKS, STONES};
use crate::shapes::{compute_direction, create_transform};

const SPRUCE_HEIGHT: f32 = 2.4;
const WHORL_COUNT: usize = 9;
/// The distance between the side shoots of a branch, in metres.
const SHOOT_INTERVAL: f32 = 0.075;
/// The distance between the tufts of needles on a shoot, and their length and width, in metres.
const TUFT_INTERVAL: f32 = 0.022;
const TUFT_SIZE: [f32; 2] = [0.06, 0.018];

/// Builds a young spruce whose needles are separate triangles, so that it needs no texture.
pub fn build_spruce(model: &mut Model) {
    model.add_lathe(&[(0.0, 0.05), (0.2, 0.036), (SPRUCE_HEIGHT, 0.005)], 8, BARK);
    build_shoot(model, Vec3::Y * (SPRUCE_HEIGHT - 0.25), Vec3::Y * 0.3);
    for whorl in 0..WHORL_COUNT {
        let height_fraction = whorl as f32 / (WHORL_COUNT - 1) as f32;
        let (branch_count, first_degrees) = (if whorl < 5 { 6 } else { 5 }, model.sample_range(0.0, 360.0));
        for branch in 0..branch_count {
            let height = 0.5 + (SPRUCE_HEIGHT - 0.75) * height_fraction + model.sample_range(-0.05, 0.05);
            let degrees = first_degrees + 360.0 * (branch as f32 + model.sample_range(-0.2, 0.2)) / branch_count as f32;
            let length = (0.92 - 0.72 * height_fraction) * model.sample_range(0.85, 1.1);
            let sag = 0.6 - 0.65 * height_fraction + model.sample_range(-0.1, 0.1);
            model.with_transform(create_transform(Vec3::Y * height, degrees), |model| build_branch(model, length, sag));
        }
    }
}

/// Builds a branch along +Z that leaves the trunk with the gradient −`sag` and levels out.
fn build_branch(model: &mut Model, length: f32, sag: f32) {
    let compute_point = |t: f32| vec3(0.0, -sag * t * (1.0 - 0.4 * t), t) * length;
    let path = [0.0, 0.33, 0.66, 1.0].map(|t| (compute_point(t), 0.007 - 0.005 * t));
    model.add_tube(&path, 3, BARK, BARK);
    build_shoot(model, compute_point(0.7), compute_point(1.0) - compute_point(0.7));
    let shoot_count = (0.7 * length / SHOOT_INTERVAL).ceil() as usize;
    for shoot in 0..shoot_count {
        for side in [-1.0, 1.0] {
            let t = 0.25 + 0.68 * (shoot as f32 + model.sample_range(0.0, 1.0)) / shoot_count as f32;
            let direction = vec3(side, model.sample_range(-0.5, -0.15), 0.9).normalize();
            let shoot_length = 0.05 + length * (1.0 - t) * t.min(0.5) * model.sample_range(0.8, 1.2);
            build_shoot(model, compute_point(t), direction * shoot_length);
        }
    }
}

/// Builds tufts of needles in a spiral around the segment from `origin` to `origin + displacement`.
fn build_shoot(model: &mut Model, origin: Vec3, displacement: Vec3) {
    let (axis, material) = (displacement.normalize(), model.choose_material(&NEEDLES));
    let (u, v) = axis.any_orthonormal_pair();
    let tuft_count = (displacement.length() / TUFT_INTERVAL).ceil() as usize;
    for tuft in 0..tuft_count {
        let direction_in_plane = compute_direction(0.382 * tuft as f32 + model.sample_range(0.0, 0.2));
        let radial = u * direction_in_plane.x + v * direction_in_plane.z;
        let root = origin + displacement * tuft as f32 / tuft_count as f32;
        let half_width = (axis.cross(radial) + model.sample_offset(0.5)).normalize() * 0.5 * TUFT_SIZE[1];
        let tip = root + (axis + 0.5 * radial).normalize() * TUFT_SIZE[0];
        let corners = model.add_vertices([root - half_width, root + half_width, tip]);
        model.add_face(corners, material, Shading::Flat);
    }
}

/// Builds a stack of firewood with planks against it, a chopping block and boulders. It has ledges, grooves
/// and faces of every slope.
pub fn build_woodpile(model: &mut Model) {
    for x in [-0.72, 0.72] {
        model.add_beam(vec3(x, 0.0, 0.0), vec3(1.04 * x, 0.95, 0.0), [0.07, 0.07], BEAM);
    }
    for row in 0..6 {
        let log_count = [9, 8, 9, 8, 6, 3][row];
        for column in 0..log_count {
            let x = -0.6 + 0.15 * column as f32 + 0.075 * (row % 2) as f32;
            let centre =
                vec3(x, 0.075 + 0.128 * row as f32, model.sample_range(-0.06, 0.06)) + model.sample_offset(0.006);
            let half_length = vec3(model.sample_range(-0.015, 0.015), 0.0, model.sample_range(0.22, 0.3));
            let (radius, material) = (model.sample_range(0.062, 0.078), model.choose_material(&LOGS));
            model.add_log(centre - half_length, centre + half_length, radius, material);
        }
    }
    model.begin_object("planks");
    for (z, foot_x) in [(-0.2, 1.75), (0.0, 1.2), (0.2, 1.05)] {
        let material = model.choose_material(&PLANKS);
        model.add_beam(vec3(foot_x, 0.0, z), vec3(0.72, 0.85, z), [0.17, 0.025], material);
    }
    model.begin_object("chopping_block");
    model.with_transform(create_transform(vec3(0.25, 0.0, 0.95), 25.0), |model| {
        model.add_tube(&[(Vec3::ZERO, 0.25), (Vec3::Y * 0.1, 0.21), (Vec3::Y * 0.42, 0.2)], 14, BARK, END_GRAIN);
        model.add_prism(&[vec3(0.0, 0.38, 0.0), vec3(0.0, 0.58, 0.02), vec3(0.0, 0.58, -0.02)], Vec3::X * -0.09, IRON);
        model.add_tube(&[(vec3(-0.11, 0.54, 0.0), 0.016), (vec3(0.5, 0.72, 0.0), 0.018)], 8, PLANKS[2], PLANKS[2]);
    });
    model.begin_object("boulders");
    for (centre, size) in
        [(vec3(-0.95, 0.3, 0.7), vec3(0.36, 0.3, 0.3)), (vec3(-0.55, 0.13, 1.05), vec3(0.19, 0.13, 0.16))]
    {
        let material = model.choose_material(&STONES);
        model.add_boulder(centre, size, material);
    }
}
