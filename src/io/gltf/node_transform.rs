//! Decomposes affine transforms into the translation, rotation and scale of glTF nodes.

use nalgebra::{Matrix3, Matrix4, Rotation3, UnitQuaternion, Vector3};
use serde_json::Value;

use crate::io::instance_transform::split_basis_and_scale;

/// The maximum deviation from orthogonality that is attributed to rounding in `f64`.
const ORTHOGONALITY_TOLERANCE: f64 = 1e-12;

/// A transform that scales, then applies `basis`, then translates.
pub(super) struct NodeTransform {
    pub translation: Vector3<f64>,
    /// Has unit columns. It may contain a reflection, and is orthogonal unless the transform has shear.
    pub basis: Matrix3<f64>,
    pub scale: Vector3<f64>,
}

impl NodeTransform {
    pub fn from_matrix(matrix: &Matrix4<f64>) -> Self {
        let (basis, scale) = split_basis_and_scale(matrix);
        Self { translation: matrix.fixed_view::<3, 1>(0, 3).into_owned(), basis, scale }
    }

    /// Returns the transform of a node, and that of an extra parent if `matrix` has shear, which one node cannot store.
    /// The singular value decomposition U Σ Vᵀ gives U Σ to the parent and Vᵀ to the node.
    pub fn decompose(matrix: &Matrix4<f64>) -> (Self, Option<Self>) {
        let transform = Self::from_matrix(matrix);
        if transform.basis.is_orthogonal(ORTHOGONALITY_TOLERANCE) {
            return (transform, None);
        }
        let svd = matrix.fixed_view::<3, 3>(0, 0).into_owned().svd(true, true);
        let (u, v_t) = svd.u.zip(svd.v_t).expect("both factors were requested");
        let parent_transform = Self { translation: transform.translation, basis: u, scale: svd.singular_values };
        (Self { translation: Vector3::zeros(), basis: v_t, scale: Vector3::repeat(1.0) }, Some(parent_transform))
    }

    /// Sets the properties of `node` that differ from their defaults. `basis` must be orthogonal.
    pub fn write_to(&self, node: &mut Value) {
        let sign = self.basis.determinant().signum();
        if self.basis != Matrix3::identity() {
            let rotation = UnitQuaternion::from_rotation_matrix(&Rotation3::from_matrix_unchecked(self.basis * sign));
            node["rotation"] = rotation.coords.map(|component| component.clamp(-1.0, 1.0)).as_slice().into();
        }
        if self.scale * sign != Vector3::repeat(1.0) {
            node["scale"] = (self.scale * sign).as_slice().into();
        }
        if self.translation != Vector3::zeros() {
            node["translation"] = self.translation.as_slice().into();
        }
    }
}
