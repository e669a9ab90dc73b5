//! Props. Each is built at the origin and faces +Z, unless it takes positions.

use glam::{Vec3, vec3};

use crate::model::Model;
use crate::palette::{BARK, END_GRAIN, IRON, LAMPLIGHT, LOGS, PLANKS, RED, STONES};
use crate::shapes::{compute_direction, create_transform};

/// Builds a slatted garden bench, 1.8 m long.
pub fn build_bench(model: &mut Model) {
    let add_slat = |model: &mut Model, y, z, section| model.add_beam(vec3(-0.9, y, z), vec3(0.9, y, z), section, RED);
    for index in 0..5 {
        add_slat(model, 0.45, 0.22 - 0.105 * index as f32, [0.085, 0.035]);
    }
    for index in 0..3 {
        add_slat(model, 0.61 + 0.135 * index as f32, -0.245 - 0.03 * index as f32, [0.035, 0.1]);
    }
    for x in [-0.78, 0.78] {
        // Legs, the bearer of the seat, the stay of the back and the arm, as heights and depths.
        let bars = [
            [(0.0, 0.25), (0.66, 0.21)],
            [(0.0, -0.33), (0.43, -0.24)],
            [(0.41, -0.25), (0.41, 0.24)],
            [(0.41, -0.24), (0.93, -0.355)],
        ];
        for [from, to] in bars.map(|bar| bar.map(|(y, z)| vec3(x, y, z))) {
            model.add_beam(from, to, [0.05, 0.05], IRON);
        }
        model.add_beam(vec3(x, 0.67, -0.3), vec3(x, 0.67, 0.28), [0.08, 0.035], IRON);
    }
}

/// Builds a lantern on an iron post, 2.9 m tall.
pub fn build_lamp_post(model: &mut Model) {
    let post = [(0.0, 0.15), (0.14, 0.15), (0.2, 0.09), (0.7, 0.075), (0.78, 0.045), (2.1, 0.035), (2.2, 0.09)];
    model.add_lathe(&post, 12, IRON);
    model.add_beam(vec3(-0.28, 1.95, 0.0), vec3(0.28, 1.95, 0.0), [0.035, 0.035], IRON);
    model.add_lathe(&[(2.18, 0.15), (2.22, 0.16)], 4, IRON);
    model.add_lathe(&[(2.22, 0.13), (2.62, 0.22)], 4, LAMPLIGHT);
    model.add_lathe(&[(2.62, 0.32), (2.65, 0.32), (2.79, 0.04), (2.92, 0.015)], 4, IRON);
    for corner in (0..4).map(|corner| compute_direction(corner as f32 / 4.0)) {
        model.add_beam(corner * 0.135 + Vec3::Y * 2.21, corner * 0.225 + Vec3::Y * 2.63, [0.025, 0.025], IRON);
    }
}

/// Builds a post-and-rail fence with a post on each of `post_positions`.
pub fn build_fence(model: &mut Model, post_positions: &[Vec3]) {
    for &base in post_positions {
        let top = base + Vec3::Y * 1.12 + model.sample_offset(0.045);
        model.add_tube(&[(base - Vec3::Y * 0.2, 0.095), (top, 0.09)], 10, PLANKS[1], END_GRAIN);
    }
    for pair in post_positions.windows(2) {
        for height in [0.46, 0.88] {
            let [from, to] =
                [pair[0], pair[1]].map(|base| base + Vec3::Y * (height + model.sample_range(-0.035, 0.035)));
            let material = model.choose_material(&PLANKS);
            model.add_beam(from, to, [0.075, 0.11], material);
        }
    }
}

/// Builds a stack of firewood, 1.8 m long.
pub fn build_woodpile(model: &mut Model) {
    const SPACING: f32 = 0.23;
    for row in 0..5 {
        let log_count = 8 - row;
        for index in 0..log_count {
            let x = (index as f32 - (log_count - 1) as f32 / 2.0) * SPACING;
            let centre = vec3(x, 0.1 + 0.195 * row as f32, model.sample_range(-0.06, 0.06));
            let (radius, material) = (model.sample_range(0.1, 0.122), model.choose_material(&[BARK, BARK, LOGS[1]]));
            model.add_log(centre - Vec3::Z * 0.36, centre + Vec3::Z * 0.36, radius, material);
        }
    }
}

/// Builds a chopping block with an axe in it.
pub fn build_chopping_block(model: &mut Model) {
    model.add_tube(&[(Vec3::Y * -0.1, 0.36), (Vec3::Y * 0.12, 0.29), (Vec3::Y * 0.48, 0.27)], 12, BARK, END_GRAIN);
    model.add_beam(vec3(0.04, 0.44, 0.0), vec3(-0.05, 0.64, 0.0), [0.03, 0.11], IRON);
    model.add_tube(&[(vec3(-0.09, 0.57, 0.0), 0.02), (vec3(0.6, 0.9, 0.0), 0.024)], 6, PLANKS[2], END_GRAIN);
}

/// Builds a boulder of about the given radius, with two smaller ones beside it.
pub fn build_rocks(model: &mut Model, radius: f32) {
    let degrees = model.sample_range(0.0, 360.0);
    model.with_transform(create_transform(Vec3::ZERO, degrees), |model| {
        for ((x, z, scale), material) in [(0.0, 0.0, 1.0), (1.2, 0.45, 0.58), (0.3, 1.15, 0.4)].into_iter().zip(STONES)
        {
            model.add_boulder(vec3(x, 0.22 * scale, z) * radius, vec3(1.15, 0.8, 0.9) * scale * radius, material);
        }
    });
}
