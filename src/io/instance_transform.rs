//! The translation, rotation and scale of one element of an instance array.

use nalgebra::{Matrix3, Matrix4, Rotation3, UnitQuaternion, Vector3};

/// The largest shear that is ignored. It covers the rounding of matrices that were stored in single precision.
const MAX_SHEAR: f64 = 1e-5;

/// It applies before the transform of the array.
pub(super) struct InstanceTransform {
    pub translation: [f32; 3],
    /// A unit quaternion as x, y, z and w.
    pub rotation: [f32; 4],
    pub scale: [f32; 3],
}

impl InstanceTransform {
    pub const IDENTITY: Self = Self { translation: [0.0; 3], rotation: [0.0, 0.0, 0.0, 1.0], scale: [1.0; 3] };

    /// Returns `None` for a shear, which an instance array cannot store, and for a reflection, because one draw call
    /// has one winding order.
    pub fn from_matrix(matrix: &Matrix4<f64>) -> Option<Self> {
        let (basis, scale) = split_basis_and_scale(matrix);
        (basis.is_orthogonal(MAX_SHEAR) && basis.determinant() > 0.0).then(|| {
            let rotation = UnitQuaternion::from_rotation_matrix(&Rotation3::from_matrix_unchecked(basis));
            Self {
                translation: matrix.column(3).xyz().cast::<f32>().into(),
                rotation: rotation.coords.normalize().cast::<f32>().into(),
                scale: scale.cast::<f32>().into(),
            }
        })
    }

    /// Removes the `matrices` that [`Self::from_matrix`] accepts, and returns them relative to `origin`.
    pub fn extract_all(matrices: &mut Vec<Matrix4<f64>>, origin: Vector3<f64>) -> Vec<Self> {
        let mut instances = Vec::new();
        matrices.retain(|matrix| {
            Self::from_matrix(&matrix.append_translation(&-origin)).map(|instance| instances.push(instance)).is_none()
        });
        instances
    }
}

/// Returns the columns of the linear part of `matrix` with unit length, and their lengths.
pub(super) fn split_basis_and_scale(matrix: &Matrix4<f64>) -> (Matrix3<f64>, Vector3<f64>) {
    let linear = matrix.fixed_view::<3, 3>(0, 0).into_owned();
    let scale = Vector3::from_fn(|axis, _| linear.column(axis).norm());
    (linear * Matrix3::from_diagonal(&scale.map(f64::recip)), scale)
}
