//! A sample of the snow surface, as the indenters see it.

use glam::Vec2;

use crate::math::{lerp, smoothstep};

/// The wavelengths, in sample spacings, over which a pattern fades in.
const RESOLVED_WAVELENGTHS: [f32; 2] = [2.0, 3.2];

/// The heights from which a proxy refers to one of the supports above each other.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layer {
    /// Negative infinity on the lowest support.
    pub min_height: f32,
    pub max_height: f32,
}

impl Layer {
    pub(super) fn contains_height(self, height: f32) -> bool {
        (self.min_height..self.max_height).contains(&height)
    }

    pub(super) fn is_lowest(self) -> bool {
        self.min_height == f32::NEG_INFINITY
    }
}

/// The undeformed snow at one horizontal position.
#[derive(Clone, Copy, Debug)]
pub struct SnowPoint {
    pub xz: Vec2,
    /// The height of the support.
    pub floor: f32,
    pub depth: f32,
    /// The support's rise per metre along X and Z.
    pub gradient: Vec2,
    pub layer: Layer,
    /// The distance to the neighbouring samples.
    pub spacing: f32,
}

impl SnowPoint {
    /// Returns the point at `offset` on the plane of the support, with the same depth.
    pub fn translate(&self, offset: Vec2) -> Self {
        Self { xz: self.xz + offset, floor: self.floor + self.gradient.dot(offset), ..*self }
    }

    pub(super) fn interpolate(&self, end: &Self, t: f32) -> Self {
        Self {
            xz: self.xz.lerp(end.xz, t),
            floor: lerp(self.floor, end.floor, t),
            depth: lerp(self.depth, end.depth, t),
            ..*self
        }
    }

    /// Returns 1 if the samples resolve `wavelength`, and 0 if it would alias.
    pub fn compute_resolution_weight(&self, wavelength: f32) -> f32 {
        smoothstep(RESOLVED_WAVELENGTHS[0], RESOLVED_WAVELENGTHS[1], wavelength / self.spacing)
    }
}

/// The intersection of an indenter with the snow at a point.
#[derive(Clone, Copy, Debug)]
pub struct Contact {
    /// The distance from the snow surface down to the indenter's underside. It is positive.
    pub penetration: f32,
    /// From 0 to 1 along the animation or the polyline.
    pub time: f32,
}

impl Contact {
    /// Returns `None` unless `penetration` is positive.
    pub(super) fn new(penetration: f32, time: f32) -> Option<Self> {
        (penetration > 0.0).then_some(Self { penetration, time })
    }
}
