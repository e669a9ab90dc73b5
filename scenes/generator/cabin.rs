//! The log cabin. Its ridge runs along Z, and its porch faces +X.

use glam::{Vec3, vec3};

use crate::model::Model;
use crate::palette::{BEAM, CREAM, IRON, LAMPLIGHT, LOGS, PLANKS, RED, STONES};
use crate::roof::{PITCH, build_gable_roof};
use crate::shapes::create_transform;

const HALF_WIDTH: f32 = 2.2;
const HALF_LENGTH: f32 = 3.0;
const FLOOR_HEIGHT: f32 = 0.6;
const COURSE_COUNT: usize = 10;
const COURSE_HEIGHT: f32 = 0.26;
const LOG_RADIUS: f32 = 0.15;
/// Where the underside of the roof crosses the side walls.
const WALL_TOP: f32 = FLOOR_HEIGHT + COURSE_COUNT as f32 * COURSE_HEIGHT + 0.05;
const PORCH_FRONT: f32 = 4.1;
const PORCH_HALF_LENGTH: f32 = 2.85;
/// From the door to each post of the porch roof.
const POST_OFFSET: f32 = 1.1;
/// The bottom of the foundations, below 0 so that they intersect uneven ground.
const FOOTING_HEIGHT: f32 = -0.3;

fn compute_ridge_height() -> f32 {
    WALL_TOP + HALF_WIDTH * PITCH.tan()
}

/// Builds the cabin, as several objects, on Y = 0.
pub fn build_cabin(model: &mut Model) {
    model.begin_object("foundation");
    build_masonry(model, [HALF_WIDTH + 0.12, HALF_LENGTH + 0.12], [FOOTING_HEIGHT, FLOOR_HEIGHT], [0.6, 0.3]);
    model.begin_object("walls");
    build_walls(model);
    model.begin_object("roof");
    model.with_transform(create_transform(Vec3::Y * compute_ridge_height(), 0.0), |model| {
        build_gable_roof(model, HALF_WIDTH + 0.65, HALF_LENGTH + 0.7)
    });
    model.begin_object("chimney");
    model.with_transform(create_transform(vec3(0.75, 0.0, -2.0), 0.0), build_chimney);
    model.begin_object("door");
    model.with_transform(create_transform(vec3(HALF_WIDTH, FLOOR_HEIGHT, 0.0), 90.0), build_door);
    model.begin_object("windows");
    build_windows(model);
    model.begin_object("porch");
    build_deck(model);
    build_steps(model);
    model.begin_object("porch_rail");
    build_porch_rail(model);
    model.begin_object("porch_roof");
    build_porch_roof(model);
}

/// Builds a rectangular pier faced with stones of about the given length and height.
fn build_masonry(model: &mut Model, [half_x, half_z]: [f32; 2], [bottom, top]: [f32; 2], [length, height]: [f32; 2]) {
    model.add_box([-half_x, bottom, -half_z], [half_x, top - 0.02, half_z], STONES[1]);
    for [low, high] in model.split_range_randomly(bottom, top, height) {
        for side in 0..4 {
            let (half, face_offset) = if side % 2 == 0 { (half_x, half_z) } else { (half_z, half_x) };
            model.with_transform(create_transform(Vec3::ZERO, 90.0 * side as f32), |model| {
                for [from, to] in model.split_range_randomly(-half - 0.015, half + 0.015, length) {
                    let (protrusion, material) = (model.sample_range(0.015, 0.05), model.choose_material(&STONES));
                    model.add_box(
                        [from + 0.01, low + 0.01, face_offset - 0.05],
                        [to - 0.01, high - 0.01, face_offset + protrusion],
                        material,
                    );
                }
            });
        }
    }
}

fn build_wall_log(model: &mut Model, centre: Vec3, direction: Vec3, half_length: f32) {
    let [from, to] = [-1.0, 1.0].map(|end| centre + direction * end * (half_length + model.sample_range(-0.05, 0.05)));
    let (radius, material) = (LOG_RADIUS + model.sample_range(-0.006, 0.008), model.choose_material(&LOGS));
    model.add_log(from, to, radius, material);
}

fn build_walls(model: &mut Model) {
    for side in [-1.0, 1.0] {
        for course in 0..COURSE_COUNT {
            // The side walls lie half a course above the end walls, so that the corners interlock.
            let height = FLOOR_HEIGHT + course as f32 * COURSE_HEIGHT;
            build_wall_log(
                model,
                vec3(side * HALF_WIDTH, height + COURSE_HEIGHT / 2.0, 0.0),
                Vec3::Z,
                HALF_LENGTH + 0.42,
            );
            build_wall_log(model, vec3(0.0, height, side * HALF_LENGTH), Vec3::X, HALF_WIDTH + 0.42);
        }
        for course in COURSE_COUNT.. {
            let height = FLOOR_HEIGHT + course as f32 * COURSE_HEIGHT;
            let half_length = (compute_ridge_height() - height - LOG_RADIUS + 0.06) / PITCH.tan();
            if half_length < 0.1 {
                break;
            }
            build_wall_log(model, vec3(0.0, height, side * HALF_LENGTH), Vec3::X, half_length);
        }
        // Boards close the notches between the ends of the gable's logs and the roof.
        let corners = [(-HALF_WIDTH, WALL_TOP), (HALF_WIDTH, WALL_TOP), (0.0, compute_ridge_height())];
        model.add_prism(&corners.map(|(x, y)| vec3(x, y + 0.02, side * HALF_LENGTH - 0.05)), Vec3::Z * 0.1, BEAM);
    }
    for x in [-1.15_f32, 0.0, 1.15] {
        let purlin = vec3(x, compute_ridge_height() - x.abs() * PITCH.tan() - 0.19, 0.0);
        build_wall_log(model, purlin, Vec3::Z, HALF_LENGTH + 0.58);
    }
}

fn build_chimney(model: &mut Model) {
    let top = compute_ridge_height() + 0.85;
    build_masonry(model, [0.36, 0.4], [compute_ridge_height() - 0.9, top], [0.36, 0.22]);
    model.add_box([-0.47, top - 0.02, -0.51], [0.47, top + 0.1, 0.51], STONES[2]);
    model.add_lathe(&[(top, 0.17), (top + 0.42, 0.13), (top + 0.44, 0.16), (top + 0.5, 0.16)], 12, RED);
}

/// Builds a casing around an opening in a wall that faces +Z.
fn build_casing(model: &mut Model, half_width: f32, [bottom, top]: [f32; 2]) {
    for x in [-half_width - 0.08, half_width] {
        model.add_box([x, bottom, 0.0], [x + 0.08, top, 0.22], CREAM);
    }
    model.add_box([-half_width - 0.12, top, 0.0], [half_width + 0.12, top + 0.09, 0.24], CREAM);
}

/// Builds upright red boards on a wall that faces +Z, held by two ledges.
fn build_boarding(model: &mut Model, [left, right]: [f32; 2], [bottom, top]: [f32; 2]) {
    for [from, to] in model.split_range_randomly(left, right, 0.16) {
        model.add_box([from + 0.004, bottom, 0.1], [to - 0.004, top, 0.185], RED);
    }
    for fraction in [0.18, 0.82] {
        let height = bottom + (top - bottom) * fraction;
        model.add_box([left + 0.02, height - 0.025, 0.18], [right - 0.02, height + 0.025, 0.2], IRON);
    }
}

fn build_door(model: &mut Model) {
    build_casing(model, 0.46, [0.0, 1.95]);
    build_boarding(model, [-0.46, 0.46], [0.0, 1.95]);
    model.add_tube(&[(vec3(0.33, 0.95, 0.18), 0.02), (vec3(0.33, 0.95, 0.25), 0.04)], 8, IRON, IRON);
}

/// Builds a four-paned window with shutters, about the origin of a wall that faces +Z.
fn build_window(model: &mut Model, half_width: f32, half_height: f32) {
    model.add_box([-half_width, -half_height, 0.0], [half_width, half_height, 0.17], LAMPLIGHT);
    model.add_box([-0.02, -half_height, 0.16], [0.02, half_height, 0.2], CREAM);
    model.add_box([-half_width, -0.02, 0.16], [half_width, 0.02, 0.195], CREAM);
    build_casing(model, half_width, [-half_height, half_height]);
    model.add_box([-half_width - 0.14, -half_height - 0.07, 0.0], [half_width + 0.14, -half_height, 0.32], CREAM);
    for left in [-1.85 * half_width - 0.09, half_width + 0.09] {
        build_boarding(model, [left, left + 0.85 * half_width], [-half_height, half_height]);
    }
}

fn build_windows(model: &mut Model) {
    let centre = FLOOR_HEIGHT + 1.4;
    for side in [0.0, 180.0] {
        model.with_transform(create_transform(Vec3::ZERO, side), |model| {
            model.with_transform(create_transform(vec3(0.0, centre, HALF_LENGTH), 0.0), |model| {
                build_window(model, 0.52, 0.48)
            });
            model.with_transform(create_transform(vec3(0.0, WALL_TOP + 0.38, HALF_LENGTH), 0.0), |model| {
                build_window(model, 0.26, 0.28)
            });
            for z in [-1.9, 1.9] {
                model.with_transform(create_transform(vec3(HALF_WIDTH, centre, z), 90.0), |model| {
                    build_window(model, 0.38, 0.44)
                });
            }
        });
    }
}

fn build_deck(model: &mut Model) {
    let half = PORCH_HALF_LENGTH;
    for [from, to] in model.split_range_randomly(-half, half, 0.22) {
        let (front, material) = (PORCH_FRONT + model.sample_range(0.04, 0.07), model.choose_material(&PLANKS));
        model.add_box([HALF_WIDTH, FLOOR_HEIGHT - 0.045, from + 0.004], [front, FLOOR_HEIGHT, to - 0.004], material);
    }
    model.add_box(
        [HALF_WIDTH, FLOOR_HEIGHT - 0.22, 0.04 - half],
        [PORCH_FRONT, FLOOR_HEIGHT - 0.04, half - 0.04],
        BEAM,
    );
    for z in [0.2 - half, -POST_OFFSET, POST_OFFSET, half - 0.2] {
        model.add_box(
            [PORCH_FRONT - 0.32, FOOTING_HEIGHT, z - 0.15],
            [PORCH_FRONT - 0.02, FLOOR_HEIGHT - 0.2, z + 0.15],
            STONES[0],
        );
    }
}

fn build_steps(model: &mut Model) {
    for (step, material) in PLANKS.into_iter().enumerate() {
        let (back, top) = (PORCH_FRONT + 0.34 * step as f32, FLOOR_HEIGHT - 0.16 * (step + 1) as f32);
        model.add_box([back, top - 0.05, -0.9], [back + 0.38, top, 0.9], material);
        model.add_box([back, FOOTING_HEIGHT, -0.84], [back + 0.34, top - 0.04, 0.84], BEAM);
    }
}

fn build_porch_rail(model: &mut Model) {
    for side in [-1.0, 1.0] {
        let (front, end) = (PORCH_FRONT - 0.1, side * (PORCH_HALF_LENGTH - 0.1));
        let corner = vec3(front, FLOOR_HEIGHT, end);
        model.add_beam(corner, corner + Vec3::Y * 1.02, [0.13, 0.13], BEAM);
        for rail_end in [vec3(front, FLOOR_HEIGHT, side * POST_OFFSET), vec3(HALF_WIDTH, FLOOR_HEIGHT, end)] {
            model.add_beam(corner + Vec3::Y * 0.87, rail_end + Vec3::Y * 0.87, [0.11, 0.06], PLANKS[2]);
            model.add_beam(corner + Vec3::Y * 0.15, rail_end + Vec3::Y * 0.15, [0.06, 0.06], PLANKS[1]);
            for baluster in 1..7 {
                let foot = corner.lerp(rail_end, baluster as f32 / 7.0);
                model.add_beam(foot + Vec3::Y * 0.15, foot + Vec3::Y * 0.87, [0.045, 0.045], PLANKS[0]);
            }
        }
    }
}

/// Builds a smaller gable on two posts, which intersects the main roof and makes two valleys.
fn build_porch_roof(model: &mut Model) {
    let (front, plate) = (PORCH_FRONT - 0.1, WALL_TOP - 0.22);
    let ridge = plate + 0.13 + POST_OFFSET * PITCH.tan();
    let (from, to) = (0.7, PORCH_FRONT + 0.35);
    model.with_transform(create_transform(vec3((from + to) / 2.0, ridge, 0.0), 90.0), |model| {
        build_gable_roof(model, POST_OFFSET + 0.42, (to - from) / 2.0);
    });
    for side in [-1.0, 1.0] {
        let z = side * POST_OFFSET;
        model.add_log(vec3(front, FLOOR_HEIGHT, z), vec3(front, plate, z), 0.1, LOGS[2]);
        model.add_log(vec3(HALF_WIDTH, plate, z), vec3(front + 0.32, plate, z), 0.1, LOGS[0]);
        model.add_beam(vec3(front, plate - 0.55, z), vec3(front, plate - 0.1, z * 0.58), [0.07, 0.07], BEAM);
        model.add_beam(vec3(front, plate - 0.05, 0.0), vec3(front, plate + 0.52, z * 0.5), [0.07, 0.07], LOGS[1]);
    }
    let tie = Vec3::Z * (POST_OFFSET + 0.15);
    model.add_log(vec3(front, plate - 0.1, 0.0) - tie, vec3(front, plate - 0.1, 0.0) + tie, 0.09, LOGS[1]);
    model.add_log(vec3(front, plate - 0.1, 0.0), vec3(front, ridge, 0.0), 0.07, LOGS[2]);
}
