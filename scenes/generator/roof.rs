//! A shingled gable roof.

use glam::{Affine3A, Vec3, vec3};

use crate::model::Model;
use crate::palette::{BEAM, CREAM, SHINGLES};
use crate::shapes::create_transform;

/// The pitch in radians.
pub const PITCH: f32 = 37.0 * std::f32::consts::PI / 180.0;

const DECK_THICKNESS: f32 = 0.1;
const COURSE_LENGTH: f32 = 0.34;

/// Builds a roof whose ridge runs along Z, with its underside at the origin. The eaves are `half_width` to either side.
pub fn build_gable_roof(model: &mut Model, half_width: f32, half_length: f32) {
    for side in [0.0, 180.0] {
        let slope_transform = create_transform(Vec3::ZERO, side) * Affine3A::from_rotation_z(-PITCH);
        model.with_transform(slope_transform, |model| build_slope(model, half_width / PITCH.cos(), half_length));
    }
    let ridge = Vec3::Y * (DECK_THICKNESS / PITCH.cos() + 0.01);
    let half = Vec3::Z * (half_length + 0.08);
    model.add_tube(&[(ridge - half, 0.085), (ridge + half, 0.085)], 10, BEAM, BEAM);
}

/// Builds one side in the XZ plane, with X running from the ridge to the eave.
fn build_slope(model: &mut Model, slope_length: f32, half_length: f32) {
    model.add_box([0.0, 0.0, -half_length], [slope_length, DECK_THICKNESS, half_length], BEAM);
    model.add_box([slope_length, -0.05, -half_length], [slope_length + 0.03, DECK_THICKNESS, half_length], CREAM);
    for end in [-half_length, half_length] {
        // Mitred, so that the two bargeboards meet without sharing a face.
        let compute_ridge_corner = |y: f32| vec3(-y * PITCH.tan(), y, end - 0.025);
        let compute_eave_corner = |y: f32| vec3(slope_length + 0.04, y, end - 0.025);
        model.add_prism(
            &[
                compute_ridge_corner(-0.09),
                compute_eave_corner(-0.09),
                compute_eave_corner(DECK_THICKNESS),
                compute_ridge_corner(DECK_THICKNESS),
            ],
            Vec3::Z * 0.05,
            CREAM,
        );
    }
    let course_count = (slope_length / COURSE_LENGTH).round();
    let step = (slope_length + 0.07) / course_count;
    for course in 0..course_count as usize {
        let head = course as f32 * step - 0.02;
        for [from, to] in model.split_range_randomly(-half_length - 0.05, half_length + 0.05, 0.36) {
            let (butt, thickness) = (head + step + model.sample_range(0.02, 0.06), model.sample_range(0.028, 0.042));
            let wedge =
                [(head, DECK_THICKNESS + 0.002), (butt, DECK_THICKNESS + 0.002), (butt, DECK_THICKNESS + thickness)];
            let material = model.choose_material(&SHINGLES);
            model.add_prism(&wedge.map(|(x, y)| vec3(x, y, from)), Vec3::Z * (to - from), material);
        }
    }
}
