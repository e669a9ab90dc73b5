//! The geometry that only directs the snow: polylines for tracks, and the motion of stamps.

use nalgebra::Matrix4;

/// A named curve along which tracks are pressed or a path is shovelled.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Polyline {
    /// The name that selects it. Several polylines may share one.
    pub name: String,
    /// In the scene's coordinates, in the order of travel. A closed curve repeats its first point.
    pub points: Vec<[f64; 3]>,
}

/// The animation of a rigid piece of an object. A stamp that has motions is pressed through them alone.
#[derive(Clone, Debug, PartialEq)]
pub struct Motion {
    /// Index into [`Scene::objects`](super::Scene::objects).
    pub object: usize,
    /// The corners of the piece's triangles, in its own coordinates.
    pub triangles: Vec<[[f64; 3]; 3]>,
    /// In ascending order of time. They are interpolated, except between two that have the same time.
    pub poses: Vec<Pose>,
}

/// The position of a moving piece at one time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    /// In any unit.
    pub time: f64,
    /// From the piece's coordinates to the scene's.
    pub transform: Matrix4<f64>,
}
