//! Converts points to a structure of arrays, for SIMD arithmetic on four at once.

use glam::{Mat4, Vec3A, Vec4};

/// Returns the X, the Y and the Z coordinates of `points`.
#[inline(always)]
pub fn transpose_points([a, b, c, d]: [Vec3A; 4]) -> [Vec4; 3] {
    let matrix = Mat4::from_cols(a.extend(0.0), b.extend(0.0), c.extend(0.0), d.extend(0.0)).transpose();
    [matrix.x_axis, matrix.y_axis, matrix.z_axis]
}
