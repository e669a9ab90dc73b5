//! The unit and axes of an FBX file, the transforms of its nodes, and its cameras.

use nalgebra::{Matrix3, Matrix4, Vector3};
use ufbx::{CoordinateAxis, Node, ProjectionMode};

use crate::io::error::Cause;
use crate::io::text::sanitize_text;
use crate::scene::{Camera, Frame, Up};

/// The maximum number of samples along the path of one camera.
const MAX_PATH_SAMPLE_COUNT: usize = 4096;
/// The limit on the node transforms that are evaluated for all cameras of a file. It bounds the reading time.
const MAX_EVALUATION_COUNT: usize = 1 << 20;

pub(super) struct Axes {
    pub frame: Frame,
    /// From the file's coordinates to the scene's. It is the identity for the usual axes with Y or Z up.
    pub matrix: Matrix4<f64>,
}

impl Axes {
    pub fn new(settings: &ufbx::SceneSettings) -> Result<Self, Cause> {
        let unit = settings.unit_meters;
        if !(unit.is_normal() && unit > 0.0) {
            return Err(Cause::malformed(format_args!("UnitScaleFactor gives a unit of {unit} m")));
        }
        let ufbx::CoordinateAxes { right, up, front } = settings.axes;
        // An axis that the file omits has its default.
        let rows = [(right, Vector3::x()), (up, Vector3::y()), (front, Vector3::z())]
            .map(|(axis, default)| to_vector(axis).unwrap_or(default).transpose());
        let to_y_up = Matrix3::from_rows(&rows);
        if to_y_up.determinant() == 0.0 {
            return Err(Cause::malformed("UpAxis, FrontAxis and CoordAxis are not three different axes"));
        }
        let z_up_frame = Frame { unit, up: Up::Z };
        Ok(if to_y_up == z_up_frame.compute_rotation_matrix() {
            Self { frame: z_up_frame, matrix: Matrix4::identity() }
        } else {
            Self { frame: Frame { unit, up: Up::Y }, matrix: to_y_up.to_homogeneous() }
        })
    }
}

fn to_vector(axis: CoordinateAxis) -> Option<Vector3<f64>> {
    Some(match axis {
        CoordinateAxis::PositiveX => Vector3::x(),
        CoordinateAxis::NegativeX => -Vector3::x(),
        CoordinateAxis::PositiveY => Vector3::y(),
        CoordinateAxis::NegativeY => -Vector3::y(),
        CoordinateAxis::PositiveZ => Vector3::z(),
        CoordinateAxis::NegativeZ => -Vector3::z(),
        CoordinateAxis::Unknown => return None,
    })
}

pub(super) fn to_matrix(matrix: &ufbx::Matrix) -> Matrix4<f64> {
    let ufbx::Matrix { m00, m10, m20, m01, m11, m21, m02, m12, m22, m03, m13, m23 } = *matrix;
    Matrix4::from([[m00, m10, m20, 0.0], [m01, m11, m21, 0.0], [m02, m12, m22, 0.0], [m03, m13, m23, 1.0]])
}

pub(super) fn read_cameras(file: &ufbx::Scene, axes: &Axes) -> Vec<Camera> {
    let cameras: Vec<_> = file.nodes.iter().filter_map(|node| Some((&**node, node.camera.as_deref()?))).collect();
    let node_count: usize = cameras.iter().map(|(node, _)| node.node_depth as usize + 1).sum();
    let sample_count = (MAX_EVALUATION_COUNT / node_count.max(1)).min(MAX_PATH_SAMPLE_COUNT);
    let convert_camera = |(node, camera): (&Node, &ufbx::Camera)| Camera {
        name: sanitize_text(&node.element.name),
        projection_name: sanitize_text(&camera.element.name),
        transform: axes.matrix * to_matrix(&node.node_to_world),
        vertical_field_of_view: Some(camera.field_of_view_deg.y)
            .filter(|&angle| camera.projection_mode == ProjectionMode::Perspective && angle > 0.0 && angle < 180.0)
            .map(f64::to_radians),
        path: sample_path(&file.anim, node, axes, sample_count),
    };
    cameras.into_iter().map(convert_camera).collect()
}

/// Returns no positions if `animation` does not move `node`.
fn sample_path(animation: &ufbx::Anim, node: &Node, axes: &Axes, sample_count: usize) -> Vec<[f64; 3]> {
    let duration = animation.time_end - animation.time_begin;
    let sample_position = |index: usize| {
        let time = animation.time_begin + duration * index as f64 / (sample_count - 1).max(1) as f64;
        let transform = std::iter::successors(Some(node), |node| node.parent.as_deref())
            .map(|node| to_matrix(&ufbx::transform_to_matrix(&ufbx::evaluate_transform(animation, node, time))))
            .fold(Matrix4::identity(), |transform, parent_transform| parent_transform * transform);
        (axes.matrix * transform).column(3).xyz().into()
    };
    let mut path: Vec<[f64; 3]> = (0..sample_count).take_while(|_| duration > 0.0).map(sample_position).collect();
    path.dedup();
    if path.len() > 1 { path } else { Vec::new() }
}
