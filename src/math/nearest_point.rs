//! Nearest-neighbour queries on a fixed set of points.

use glam::Vec3;
use kiddo::{ImmutableKdTree, SquaredEuclidean};

pub struct NearestPointIndex(Option<ImmutableKdTree<f32, 3>>);

impl NearestPointIndex {
    pub fn new(points: &[Vec3]) -> Self {
        let points: Vec<[f32; 3]> = points.iter().map(Vec3::to_array).collect();
        Self(ImmutableKdTree::new_from_slice(&points).ok().filter(|_| !points.is_empty()))
    }

    /// Returns the index of the point that is nearest to `point`, or `None` if there are no points.
    pub fn find_nearest(&self, point: Vec3) -> Option<usize> {
        Some(self.0.as_ref()?.query(&point.to_array()).nearest_one::<SquaredEuclidean<f32>>().execute().item as usize)
    }
}
