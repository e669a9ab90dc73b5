//! Finds the boxes that contain a horizontal position.

use glam::Vec2;
use parry3d::bounding_volume::Aabb;
use parry3d::math::Vector;
use parry3d::partitioning::{Bvh, BvhBuildStrategy, BvhNode};

use crate::math::Bounds;

pub struct BoxIndex(Bvh);

impl BoxIndex {
    /// The heights of `boxes` are ignored.
    pub fn new(boxes: impl Iterator<Item = Bounds>) -> Self {
        let flatten_box =
            |Bounds { min, max }| Aabb::new(Vector::new(min.x, 0.0, min.z), Vector::new(max.x, 1.0, max.z));
        Self(Bvh::from_iter(BvhBuildStrategy::Binned, boxes.map(flatten_box).enumerate()))
    }

    /// Iterates over the indices of the boxes that are within `margin` of `xz` along both axes.
    pub fn iter_boxes(&self, xz: Vec2, margin: f32) -> impl Iterator<Item = usize> {
        let (min, max) = (xz - margin, xz + margin);
        let overlaps_node = move |node: &BvhNode| {
            node.mins().x <= max.x && node.maxs().x >= min.x && node.mins().z <= max.y && node.maxs().z >= min.y
        };
        self.0.leaves(overlaps_node).map(|index| index as usize)
    }
}
