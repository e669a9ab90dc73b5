//! Converts the texture transforms of the formats whose coordinates start at the image's bottom left.

use nalgebra::Matrix3;

use crate::scene::UvTransform;

impl UvTransform {
    /// `rows` are those of a transform of coordinates whose origin is at the image's bottom left.
    pub(super) fn from_bottom_left_rows([[a, b, u], [c, d, v]]: [[f32; 3]; 2]) -> Self {
        Self { rows: [[a, -b, u + b], [-c, d, 1.0 - d - v]] }
    }

    /// Returns the transform that gives the result of `self` from that of `base`.
    pub(super) fn relative_to(self, base: Self) -> Self {
        let to_matrix = |Self { rows: [u_row, v_row] }| Matrix3::from([u_row, v_row, [0.0, 0.0, 1.0]]).transpose();
        match to_matrix(base).try_inverse() {
            Some(inverse) if self != base => {
                let [u_row, v_row, _]: [[f32; 3]; 3] = (to_matrix(self) * inverse).transpose().into();
                Self { rows: [u_row, v_row] }
            }
            _ => Self::IDENTITY,
        }
    }
}
