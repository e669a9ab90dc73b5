//! Axis-aligned rectangles in the horizontal plane.

use glam::{Vec2, Vec3Swizzles};
use serde::{Deserialize, Serialize};

use super::bounds::Bounds;
use super::geometry::from_xz;

/// A rectangle in X and Z. It includes `min` and excludes `max`, so adjacent rectangles share no point.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "[[f32; 2]; 2]", into = "[[f32; 2]; 2]")]
pub struct Rectangle {
    pub min: Vec2,
    pub max: Vec2,
}

impl Rectangle {
    /// Returns the horizontal extent of `bounds`.
    pub fn from_bounds(bounds: Bounds) -> Self {
        Self { min: bounds.min.xz(), max: bounds.max.xz() }
    }

    /// Returns the rectangle as a box at height 0.
    pub fn to_bounds(self) -> Bounds {
        Bounds::from_points([from_xz(self.min, 0.0), from_xz(self.max, 0.0)])
    }

    pub fn size(self) -> Vec2 {
        self.max - self.min
    }

    pub fn centre(self) -> Vec2 {
        self.min.midpoint(self.max)
    }

    /// The area, which is 0 if `max` is below `min` on either axis.
    pub fn area(self) -> f32 {
        self.size().max(Vec2::ZERO).element_product()
    }

    pub fn contains_point(self, xz: Vec2) -> bool {
        xz.cmpge(self.min).all() && xz.cmplt(self.max).all()
    }

    /// Whether the rectangles touch or overlap.
    pub fn overlaps(self, other: Self) -> bool {
        self.min.cmple(other.max).all() && self.max.cmpge(other.min).all()
    }

    /// Adds `margin` on every side. A negative value shrinks the rectangle.
    pub fn expand(self, margin: f32) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    pub fn intersect(self, other: Self) -> Self {
        Self { min: self.min.max(other.min), max: self.max.min(other.max) }
    }

    /// Returns the parts below and above `position` on `axis`, which is 0 for X and 1 for Z.
    pub fn split(self, axis: usize, position: f32) -> [Self; 2] {
        let [mut lower, mut upper] = [self; 2];
        (lower.max[axis], upper.min[axis]) = (position, position);
        [lower, upper]
    }
}

impl From<[[f32; 2]; 2]> for Rectangle {
    fn from([min, max]: [[f32; 2]; 2]) -> Self {
        Self { min: min.into(), max: max.into() }
    }
}

impl From<Rectangle> for [[f32; 2]; 2] {
    fn from(rectangle: Rectangle) -> Self {
        [rectangle.min.into(), rectangle.max.into()]
    }
}
