//! Finds the nearest of a set of points with a four-way hierarchy of bounding boxes.
//!
//! The cells of a k-d tree are unbounded, so it visits much of the ground for a point high above it. Tight boxes make
//! such a query as fast as any other.

use glam::{Vec3, Vec3A, Vec4};

use crate::math::Bounds;
use crate::mesh::transpose_points;

const CHILD_COUNT: usize = 4;
/// The halves of a longer range are sorted in parallel, which amortises the cost of scheduling them.
const MIN_PARALLEL_LENGTH: usize = 1 << 13;

/// The bounds of four children, in SIMD lanes. A missing child is empty, and so infinitely far from any point.
struct Node {
    min: [Vec4; 3],
    max: [Vec4; 3],
}

impl Node {
    fn new(children: &[Bounds]) -> Self {
        let children: [Bounds; CHILD_COUNT] =
            std::array::from_fn(|lane| children.get(lane).copied().unwrap_or(Bounds::EMPTY));
        Self {
            min: transpose_points(children.map(|child| child.min)),
            max: transpose_points(children.map(|child| child.max)),
        }
    }

    fn measure_squared_distances(&self, point: Vec3) -> Vec4 {
        let measure_axis = |axis: usize| {
            let gap = (self.min[axis] - point[axis]).max(point[axis] - self.max[axis]).max(Vec4::ZERO);
            gap * gap
        };
        measure_axis(0) + measure_axis(1) + measure_axis(2)
    }
}

pub(super) struct PointTree {
    /// The children of node `i` are the items from `4 * i` of the level before, or of `ids` on level 0.
    levels: Vec<Vec<Node>>,
    ids: Vec<u32>,
}

impl PointTree {
    /// Indexes `points`, each of which has an identifier.
    pub fn new(mut points: Vec<(Vec3, u32)>) -> Self {
        sort_spatially(&mut points);
        let mut boxes: Vec<Bounds> = points.iter().map(|&(point, _)| Bounds::from_points([point])).collect();
        let mut levels = Vec::new();
        while boxes.len() > usize::from(!levels.is_empty()) {
            levels.push(boxes.chunks(CHILD_COUNT).map(Node::new).collect());
            let merge_children = |children: &[Bounds]| children.iter().copied().fold(Bounds::EMPTY, Bounds::union);
            boxes = boxes.chunks(CHILD_COUNT).map(merge_children).collect();
        }
        Self { levels, ids: points.into_iter().map(|(_, id)| id).collect() }
    }

    /// Returns the identifier of the point that is nearest to `point`, if one is within `max_distance`.
    pub fn find_nearest(&self, point: Vec3, max_distance: f32) -> Option<u32> {
        let mut nearest = (max_distance * max_distance, None);
        self.search_node(self.levels.len().checked_sub(1)?, 0, point, &mut nearest);
        nearest.1
    }

    /// Updates `nearest`, a squared distance and an identifier, with the points under a node. Nearer children are first.
    fn search_node(&self, level: usize, index: usize, point: Vec3, nearest: &mut (f32, Option<u32>)) {
        let mut squared_distances = self.levels[level][index].measure_squared_distances(point);
        while let squared_distance = squared_distances.min_element()
            && squared_distance < nearest.0
        {
            let lane = squared_distances.cmpeq(Vec4::splat(squared_distance)).bitmask().trailing_zeros() as usize;
            if level == 0 {
                *nearest = (squared_distance, Some(self.ids[CHILD_COUNT * index + lane]));
                return;
            }
            self.search_node(level - 1, CHILD_COUNT * index + lane, point, nearest);
            squared_distances = Vec4::select(Vec4::AXES[lane].cmpgt(Vec4::ZERO), Vec4::INFINITY, squared_distances);
        }
    }
}

/// Orders `points` so that each aligned range whose length is a power of two is compact in space.
fn sort_spatially(points: &mut [(Vec3, u32)]) {
    if points.len() <= CHILD_COUNT {
        return;
    }
    let size: Vec3A = Bounds::from_points(points.iter().map(|&(point, _)| point)).size();
    let (axis, split_index) = (size.max_position(), points.len().next_power_of_two() / 2);
    points.select_nth_unstable_by(split_index, |a, b| a.0.as_ref()[axis].total_cmp(&b.0.as_ref()[axis]));
    let (first, second) = points.split_at_mut(split_index);
    if split_index >= MIN_PARALLEL_LENGTH {
        rayon::join(|| sort_spatially(first), || sort_spatially(second));
    } else {
        sort_spatially(first);
        sort_spatially(second);
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg32;

    use super::*;

    #[test]
    fn nearest_point_matches_a_linear_search() {
        let mut rng = Pcg32::seed_from_u64(1);
        for count in [0, 1, 4, 5, 17, 1000] {
            let points: Vec<Vec3> = (0..count).map(|_| Vec3::from_array(rng.random()).with_y(0.0)).collect();
            let tree = PointTree::new(points.iter().copied().zip(0..).collect());
            for max_distance in [0.3, f32::INFINITY].into_iter().cycle().take(200) {
                let query = 2.0 * Vec3::from_array(rng.random()) - 0.5;
                let distances = points.iter().map(|point| point.distance(query));
                let expected = distances.filter(|&distance| distance < max_distance).reduce(f32::min);
                let actual = tree.find_nearest(query, max_distance).map(|id| points[id as usize].distance(query));
                assert_eq!(actual, expected, "{query} among {count} points");
            }
        }
    }
}
