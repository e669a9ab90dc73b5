//! The cameras of a scene.

use nalgebra::{Matrix4, Rotation3};

/// A camera that a scene file contains.
#[derive(Clone, Debug, PartialEq)]
pub struct Camera {
    /// The name of its node.
    pub name: String,
    /// The name of its projection, which several nodes may share. It may be empty.
    pub projection_name: String,
    /// From the camera's coordinates to the scene's, without animation. The camera looks along -Z, with +Y up.
    pub transform: Matrix4<f64>,
    /// The vertical field of view in radians. `None` if the projection is not a perspective.
    pub vertical_field_of_view: Option<f64>,
    /// Dense samples of the positions that its animations reach, in the scene's coordinates. Empty if it is static.
    pub path: Vec<[f64; 3]>,
}

impl Camera {
    /// The position without animation, in the scene's coordinates.
    pub fn position(&self) -> [f64; 3] {
        self.transform.column(3).xyz().into()
    }

    /// Returns the orientation without scale, shear or reflection. `None` if `transform` is singular.
    pub(crate) fn compute_rotation(&self) -> Option<Rotation3<f64>> {
        let rotation = Rotation3::face_towards(&self.transform.column(2).xyz(), &self.transform.column(1).xyz());
        rotation.matrix().iter().all(|value| value.is_finite()).then_some(rotation)
    }
}
