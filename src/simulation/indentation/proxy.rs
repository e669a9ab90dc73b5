//! The meshes and polylines that deform the snow, in local coordinates.

use std::sync::Arc;

use glam::{Affine3A, Vec3};

use crate::bvh::Bvh;

/// What travels along a polyline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TrackKind {
    Footprints,
    Tyres,
    Skis,
    Shovel,
}

#[derive(Clone, Copy, Debug)]
pub struct TimedPose {
    /// From 0 to 1 along the animation. Two poses with the same time are a jump.
    pub time: f32,
    /// From the mesh's coordinates to local coordinates.
    pub transform: Affine3A,
}

pub enum ProxyShape {
    /// Triangles in local coordinates.
    Mesh(Arc<Bvh>),
    /// Triangles around their own origin, with poses in ascending order of time.
    AnimatedMesh(Arc<Bvh>, Vec<TimedPose>),
    /// Points in the order of travel.
    Polyline(TrackKind, Vec<Vec3>),
}

pub struct Proxy {
    pub shape: ProxyShape,
    /// Identifies the name pattern that selected the proxy.
    pub pattern_index: usize,
}

/// The dimensions of the tracks along polylines.
#[derive(Clone, Copy, Debug)]
pub struct TrackParameters {
    /// The size of boots, strides, tyres and skis, relative to those of an adult and a car.
    pub scale: f32,
    /// The distance between the centres of the left and the right tyres.
    pub tyre_gauge: f32,
    pub shovel_width: f32,
    /// The depth on open, level ground.
    pub snow_depth: f32,
    pub seed: u64,
}
