//! Builds the BVH top-down with the binned surface area heuristic (SAH).
//!
//! Wald, "On fast Construction of SAH-based Bounding Volume Hierarchies" (2007). The builder in parry3d is not used
//! because it is serial and its cost is the box volume, which is zero for floors and other planar geometry.

use glam::{Vec3, Vec3A, Vec4};
use rayon::prelude::*;

use super::tree::{LANE_COUNT, Leaf, Node, NodeRef, Tree};
use crate::math::Bounds;

/// The number of bins along the split axis, which trades build time against tree quality.
const BIN_COUNT: usize = 12;
/// The children of a range with more primitives than this are built in parallel.
const PARALLEL_GRAIN_SIZE: usize = 1 << 14;
/// The split plane of a large range is chosen from at least this many of its primitives.
const MIN_SAMPLE_COUNT: usize = 256;
/// A range of this length tries every axis, and a split by size, which separates a floor from the details on it. That
/// saves 10 to 25% of the visited nodes. The many shorter ranges try only their longest axis.
const MIN_LARGE_RANGE_LENGTH: usize = 64;
/// Deeper ranges are split at the median, which bounds the tree's depth and so the traversal stack for any input.
const MAX_SAH_DEPTH: usize = 24;

/// The index of a triangle or an instance, and its bounding box.
#[derive(Clone, Copy)]
struct Primitive {
    /// The last lane holds the index, combined with the bits of 1.0 because arithmetic on subnormal numbers is slow.
    min: Vec4,
    max: Vec3A,
}

impl Primitive {
    fn new(index: usize, bounds: Bounds) -> Self {
        Self { min: bounds.min.extend(f32::from_bits(index as u32 ^ 1_f32.to_bits())), max: bounds.max }
    }

    fn get_index(&self) -> u32 {
        self.min.w.to_bits() ^ 1_f32.to_bits()
    }

    #[inline(always)]
    fn bounds(&self) -> Bounds {
        Bounds { min: Vec3A::from_vec4(self.min), max: self.max }
    }

    #[inline(always)]
    fn get_doubled_centroid(&self, axis: usize) -> f32 {
        self.min.as_ref()[axis] + self.max.as_ref()[axis]
    }
}

/// The bounds and the count of a set of primitives.
#[derive(Clone, Copy)]
struct Bin {
    bounds: Bounds,
    count: u32,
}

impl Bin {
    const EMPTY: Self = Self { bounds: Bounds::EMPTY, count: 0 };

    #[inline(always)]
    fn union(self, other: Self) -> Self {
        Self { bounds: self.bounds.union(other.bounds), count: self.count + other.count }
    }

    /// The cost counts leaves rather than triangles, because a leaf's triangles are intersected together.
    #[inline(always)]
    fn compute_sah_cost(&self) -> f32 {
        self.bounds.half_area() * self.count.div_ceil(LANE_COUNT as u32) as f32
    }
}

#[derive(Clone, Copy)]
struct Split {
    first_right_bin: usize,
    cost: f32,
}

/// The primitives of one subtree.
struct PrimitiveRange<'a> {
    primitives: &'a mut [Primitive],
    /// The union of all `primitives`.
    total: Bin,
    doubled_centroid_bounds: Bounds,
}

impl<'a> PrimitiveRange<'a> {
    #[inline(always)]
    fn new(primitives: &'a mut [Primitive]) -> Self {
        let (mut bounds, mut doubled_centroid_bounds) = (Bounds::EMPTY, Bounds::EMPTY);
        for primitive in primitives.iter().map(Primitive::bounds) {
            bounds = bounds.union(primitive);
            doubled_centroid_bounds = doubled_centroid_bounds.with_point(primitive.min + primitive.max);
        }
        Self { total: Bin { bounds, count: primitives.len() as u32 }, primitives, doubled_centroid_bounds }
    }

    /// Splits by the SAH where it applies, and otherwise near the median of the longest axis of the centroid bounds.
    fn split_in_two(mut self, depth: usize) -> [Self; 2] {
        let axis = self.doubled_centroid_bounds.size().max_position();
        let left_count = if self.primitives.len() <= 2 * LANE_COUNT {
            sort_small_range(self.primitives, axis);
            LANE_COUNT
        } else if depth <= MAX_SAH_DEPTH
            && let Some(left_count) = self.partition_by_sah(axis)
        {
            left_count
        } else {
            // This index fills the leaves on the left.
            let left_count = (self.primitives.len() / 2).next_multiple_of(LANE_COUNT);
            self.primitives.select_nth_unstable_by(left_count, |a, b| {
                a.get_doubled_centroid(axis).total_cmp(&b.get_doubled_centroid(axis))
            });
            left_count
        };
        let (left, right) = self.primitives.split_at_mut(left_count);
        [Self::new(left), Self::new(right)]
    }

    /// Moves the primitives before the best split to the front and returns their count, unless no split divides them.
    fn partition_by_sah(&mut self, longest_axis: usize) -> Option<usize> {
        let Bounds { min, max } = self.doubled_centroid_bounds;
        let bin_by_axis = |axis: usize| {
            let (origin, bins_per_length) = (min[axis], BIN_COUNT as f32 / (max[axis] - min[axis]));
            move |primitive: &Primitive| ((primitive.get_doubled_centroid(axis) - origin) * bins_per_length) as i32
        };
        // Each bin halves the area, as the difference of the exponents does.
        let total_area_bits = self.total.bounds.half_area().to_bits() as i32;
        let bin_by_size = |primitive: &Primitive| {
            (total_area_bits.wrapping_sub(primitive.bounds().half_area().to_bits() as i32)
                >> (f32::MANTISSA_DIGITS - 1))
                .max(0)
        };
        let is_large = self.primitives.len() >= MIN_LARGE_RANGE_LENGTH;
        let axes = if is_large { 0..3 } else { longest_axis..longest_axis + 1 };
        let axis_splits = axes.filter_map(|axis| Some((self.find_split(bin_by_axis(axis))?, axis)));
        let axis_split = axis_splits.min_by(|(a, _), (b, _)| a.cost.total_cmp(&b.cost));
        let size_split = is_large.then(|| self.find_split(bin_by_size)).flatten();
        let left_count = match size_split.filter(|split| axis_split.is_none_or(|(other, _)| split.cost < other.cost)) {
            Some(split) => self.partition_at(split, bin_by_size),
            None => axis_split.map(|(split, axis)| self.partition_at(split, bin_by_axis(axis)))?,
        };
        (1..self.primitives.len()).contains(&left_count).then_some(left_count)
    }

    /// Bins a sample of the primitives with `get_bin`, and returns the best split between the bins.
    #[inline(always)]
    fn find_split(&self, get_bin: impl Fn(&Primitive) -> i32) -> Option<Split> {
        let mut bins = [Bin::EMPTY; BIN_COUNT];
        // An odd stride does not resonate with the triangles of quads.
        for primitive in self.primitives.iter().step_by((self.primitives.len() / MIN_SAMPLE_COUNT) | 1) {
            let bin = &mut bins[(get_bin(primitive) as usize).min(BIN_COUNT - 1)];
            *bin = bin.union(Bin { bounds: primitive.bounds(), count: 1 });
        }
        find_best_split(&bins)
    }

    /// A branchless Lomuto partition. Returns the number of primitives on the left of `split`.
    #[inline(always)]
    fn partition_at(&mut self, split: Split, get_bin: impl Fn(&Primitive) -> i32) -> usize {
        let mut left_count = 0;
        for index in 0..self.primitives.len() {
            let is_left = get_bin(&self.primitives[index]) < split.first_right_bin as i32;
            self.primitives.swap(left_count, index);
            left_count += usize::from(is_left);
        }
        left_count
    }

    /// Splits the most expensive child range until there is one per lane, or until each fits in a leaf.
    fn split_into_children(self, depth: usize) -> [Option<Self>; LANE_COUNT] {
        let compute_priority = |child: &Option<Self>| match child {
            Some(range) if depth > MAX_SAH_DEPTH => range.primitives.len() as f32,
            Some(range) => range.total.compute_sah_cost(),
            None => 0.0,
        };
        let mut children = [Some(self), None, None, None];
        for free_lane in 1..LANE_COUNT {
            let selected_child = children
                .iter_mut()
                .filter(|child| child.as_ref().is_some_and(|range| range.primitives.len() > LANE_COUNT))
                .max_by(|a, b| compute_priority(a).total_cmp(&compute_priority(b)));
            let Some(child) = selected_child else { break };
            let Some([left, right]) = child.take().map(|range| range.split_in_two(depth)) else { break };
            *child = Some(left);
            children[free_lane] = Some(right);
        }
        children
    }
}

/// Sorts at most two leaves of primitives along `axis`, by ranks, which needs no branch.
fn sort_small_range(primitives: &mut [Primitive], axis: usize) {
    let mut unsorted = [primitives[0]; 2 * LANE_COUNT];
    let mut keys = [i32::MAX; 2 * LANE_COUNT];
    for (index, primitive) in primitives.iter().enumerate() {
        let bits = primitive.get_doubled_centroid(axis).to_bits() as i32;
        // The key orders as the number does, and its lowest bits make it unique.
        let key = (bits ^ (bits >> 31) & i32::MAX) & -(2 * LANE_COUNT as i32) | index as i32;
        (unsorted[index], keys[index]) = (*primitive, key);
    }
    for index in 0..primitives.len() {
        primitives[keys.iter().map(|&key| u32::from(key < keys[index])).sum::<u32>() as usize] = unsorted[index];
    }
}

/// Returns the split with the lowest SAH cost that leaves neither side empty.
fn find_best_split(bins: &[Bin; BIN_COUNT]) -> Option<Split> {
    let (mut right, mut right_costs) = (Bin::EMPTY, [0.0; BIN_COUNT]);
    for index in (1..BIN_COUNT).rev() {
        right = right.union(bins[index]);
        right_costs[index] = if right.count > 0 { right.compute_sah_cost() } else { f32::INFINITY };
    }
    let (mut left, mut best_index, mut min_cost) = (Bin::EMPTY, 0, f32::INFINITY);
    for index in 1..BIN_COUNT {
        left = left.union(bins[index - 1]);
        let cost = left.compute_sah_cost() + right_costs[index];
        let is_better = (left.count > 0) & (cost < min_cost);
        (best_index, min_cost) = std::hint::select_unpredictable(is_better, (index, cost), (best_index, min_cost));
    }
    (best_index > 0).then_some(Split { first_right_bin: best_index, cost: min_cost })
}

/// A tree under construction. Its leaves hold only primitive indices, which are cheap to copy when subtrees are merged.
#[derive(Default)]
struct TreeBuilder {
    nodes: Vec<Node>,
    leaves: Vec<[u32; LANE_COUNT]>,
}

impl TreeBuilder {
    /// The primitive index in an unused lane of a leaf.
    const NO_PRIMITIVE: u32 = u32::MAX;

    /// Builds the subtree of `range` and returns its root. The root at `depth` 0 is always an interior node.
    fn build_subtree(&mut self, range: PrimitiveRange<'_>, depth: usize) -> NodeRef {
        if range.primitives.len() <= LANE_COUNT && depth > 0 {
            self.leaves.push(std::array::from_fn(|lane| {
                range.primitives.get(lane).map_or(Self::NO_PRIMITIVE, Primitive::get_index)
            }));
            return NodeRef::from_leaf_index(self.leaves.len() - 1);
        }
        let node_index = self.nodes.len();
        self.nodes.push(Node::EMPTY);
        let is_parallel = range.primitives.len() > PARALLEL_GRAIN_SIZE;
        let child_ranges = range.split_into_children(depth);
        if is_parallel {
            let build_detached_subtree = |child_range: PrimitiveRange<'_>| {
                let (mut builder, bounds) = (Self::default(), child_range.total.bounds);
                (builder.build_subtree(child_range, depth + 1), builder, bounds)
            };
            let subtrees: Vec<_> = child_ranges.into_par_iter().flatten().map(build_detached_subtree).collect();
            for (lane, (root, builder, bounds)) in subtrees.into_iter().enumerate() {
                let child = self.append_subtree(root, builder);
                self.nodes[node_index].set_child(lane, bounds, child);
            }
        } else {
            for (lane, child_range) in child_ranges.into_iter().flatten().enumerate() {
                let bounds = child_range.total.bounds;
                let child = self.build_subtree(child_range, depth + 1);
                self.nodes[node_index].set_child(lane, bounds, child);
            }
        }
        NodeRef::from_node_index(node_index)
    }

    /// Moves the nodes and leaves of `subtree` into this builder, and returns the relocated `root`.
    fn append_subtree(&mut self, root: NodeRef, subtree: Self) -> NodeRef {
        let (node_offset, leaf_offset) = (self.nodes.len(), self.leaves.len());
        let relocate_child = |child: NodeRef| child.add_offset(node_offset, leaf_offset);
        self.nodes
            .extend(subtree.nodes.iter().map(|node| Node { children: node.children.map(relocate_child), ..*node }));
        self.leaves.extend(subtree.leaves);
        relocate_child(root)
    }

    fn into_tree(self, triangles: &[[Vec3; 3]]) -> Tree {
        let create_leaf = |indices: &[u32; LANE_COUNT]| {
            let valid_indices = indices.iter().filter(|&&index| index != Self::NO_PRIMITIVE);
            Leaf::new(valid_indices.map(|&index| (index, triangles[index as usize])))
        };
        Tree { leaves: self.leaves.par_iter().map(create_leaf).collect(), nodes: self.nodes }
    }
}

/// Returns the tree and the bounding box of those `triangles` for whose index `is_included` holds.
pub(super) fn build_tree(triangles: &[[Vec3; 3]], is_included: impl Fn(usize) -> bool) -> (Tree, Bounds) {
    let mut primitives = Vec::with_capacity(triangles.len());
    let included_triangles = triangles.iter().enumerate().filter(|&(index, _)| is_included(index));
    primitives.extend(included_triangles.map(|(index, &corners)| Primitive::new(index, Bounds::from_points(corners))));
    let root_range = PrimitiveRange::new(&mut primitives);
    let bounds = root_range.total.bounds;
    let mut builder = TreeBuilder::default();
    builder.build_subtree(root_range, 0);
    drop(primitives);
    (builder.into_tree(triangles), bounds)
}

/// Adds instances with the boxes `instance_bounds` to `tree`, whose triangles have the box `triangle_bounds`. Returns
/// the box of both.
///
/// The instances get a subtree of their own beside that of the triangles, with one leaf reference for each instance.
pub(super) fn insert_instances(tree: &mut Tree, triangle_bounds: Bounds, instance_bounds: &[Bounds]) -> Bounds {
    let occupied_bounds = instance_bounds.iter().enumerate().filter(|(_, bounds)| **bounds != Bounds::EMPTY);
    let mut primitives: Vec<Primitive> =
        occupied_bounds.map(|(index, &bounds)| Primitive::new(index, bounds)).collect();
    let root_range = PrimitiveRange::new(&mut primitives);
    let subtree_bounds = root_range.total.bounds;
    let mut builder = TreeBuilder::default();
    builder.build_subtree(root_range, 0);

    // Each leaf of the builder becomes a node whose children are instances.
    let (node_offset, leaf_node_offset) = (tree.nodes.len(), tree.nodes.len() + builder.nodes.len());
    let relocate_child = |child: NodeRef| {
        NodeRef::from_node_index(child.index() + if child.is_leaf() { leaf_node_offset } else { node_offset })
    };
    tree.nodes.extend(builder.nodes.iter().map(|node| Node { children: node.children.map(relocate_child), ..*node }));
    for indices in builder.leaves {
        let mut node = Node::EMPTY;
        for (lane, index) in indices.into_iter().enumerate().filter(|&(_, index)| index != TreeBuilder::NO_PRIMITIVE) {
            let instance_ref = NodeRef::from_leaf_index(tree.leaves.len() + index as usize);
            node.set_child(lane, instance_bounds[index as usize], instance_ref);
        }
        tree.nodes.push(node);
    }

    let mut root = Node::EMPTY;
    root.set_child(0, triangle_bounds, NodeRef::from_node_index(tree.nodes.len()));
    root.set_child(1, subtree_bounds, NodeRef::from_node_index(node_offset));
    let triangle_root = std::mem::replace(&mut tree.nodes[NodeRef::ROOT.index()], root);
    tree.nodes.push(triangle_root);
    triangle_bounds.union(subtree_bounds)
}
