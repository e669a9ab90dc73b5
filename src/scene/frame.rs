//! The conversion between a file's coordinates and metres with Y up.

use nalgebra::{Matrix3, Vector3};
use serde::{Deserialize, Serialize};

/// The direction in a file that points away from the ground.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Up {
    /// +X is up and north is -Z.
    X,
    /// +Y is up and north is -Z, as in glTF.
    #[default]
    Y,
    /// +Z is up and north is +Y, as in most CAD and mapping programs.
    Z,
    /// -X is up and north is -Z.
    #[serde(rename = "-x")]
    #[value(name = "-x")]
    NegativeX,
    /// -Y is up and north is +Z, as in many photogrammetry scans.
    #[serde(rename = "-y")]
    #[value(name = "-y")]
    NegativeY,
    /// -Z is up and north is -Y.
    #[serde(rename = "-z")]
    #[value(name = "-z")]
    NegativeZ,
    /// Up points away from a centre, as on a planet.
    Radial,
}

/// The unit and up axis of a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frame {
    /// The length of one scene unit, in metres.
    pub unit: f64,
    /// The up axis.
    pub up: Up,
}

impl Default for Frame {
    fn default() -> Self {
        Self { unit: 1.0, up: Up::Y }
    }
}

impl Frame {
    /// Rotates a direction from the file's axes to axes with Y up.
    pub fn rotate_to_y_up(&self, direction: Vector3<f64>) -> Vector3<f64> {
        rotate_axis_to_y(self.up, direction)
    }

    /// Returns the matrix of [`Self::rotate_to_y_up`].
    pub(crate) fn compute_rotation_matrix(&self) -> Matrix3<f64> {
        Matrix3::from_columns(&[Vector3::x(), Vector3::y(), Vector3::z()].map(|axis| self.rotate_to_y_up(axis)))
    }

    /// Rotates a direction from axes with Y up to the file's axes.
    pub fn rotate_to_file(&self, direction: Vector3<f64>) -> Vector3<f64> {
        let inverse = match self.up {
            Up::X => Up::NegativeX,
            Up::NegativeX => Up::X,
            Up::Z => Up::NegativeZ,
            Up::NegativeZ => Up::Z,
            up @ (Up::Y | Up::NegativeY | Up::Radial) => up,
        };
        rotate_axis_to_y(inverse, direction)
    }

    /// Converts a position from the file's coordinates to metres with Y up.
    pub fn to_metres(&self, position: [f64; 3]) -> Vector3<f64> {
        self.rotate_to_y_up(position.into()) * self.unit
    }

    /// Converts a position from metres with Y up to the file's coordinates.
    pub fn to_file(&self, position: Vector3<f64>) -> [f64; 3] {
        (self.rotate_to_file(position) / self.unit).into()
    }
}

/// Applies the rotation about X or Z that maps `axis` to +Y.
#[inline]
fn rotate_axis_to_y(axis: Up, vector: Vector3<f64>) -> Vector3<f64> {
    let [x, y, z]: [f64; 3] = vector.into();
    Vector3::from(match axis {
        Up::Y | Up::Radial => [x, y, z],
        Up::NegativeY => [x, -y, -z],
        Up::Z => [x, z, -y],
        Up::NegativeZ => [x, -z, y],
        Up::X => [-y, x, z],
        Up::NegativeX => [y, -x, z],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_axis_has_an_invertible_rotation_with_the_documented_up_and_north() {
        let (x, y, z) = (Vector3::x(), Vector3::y(), Vector3::z());
        for (up, file_up, file_north) in [
            (Up::X, x, -z),
            (Up::Y, y, -z),
            (Up::Z, z, y),
            (Up::NegativeX, -x, -z),
            (Up::NegativeY, -y, z),
            (Up::NegativeZ, -z, -y),
        ] {
            let frame = Frame { unit: 0.5, up };
            let file_axes = [file_north.cross(&file_up), file_up, file_north];
            assert_eq!(file_axes.map(|axis| frame.rotate_to_y_up(axis)), [x, y, -z], "{up:?}");
            assert_eq!(frame.to_file(frame.to_metres([1.0, 2.0, 3.0])), [1.0, 2.0, 3.0], "{up:?}");
        }
    }
}
