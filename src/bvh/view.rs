//! Segment and box queries that start at the root of the BVH, or at the few subtrees that overlap a region.

use std::borrow::Borrow;
use std::ops::ControlFlow;

use arrayvec::ArrayVec;
use glam::Vec3;
use parry3d::math::Vector;
use parry3d::query::PointQuery;
use parry3d::shape::Triangle;

use super::instance::{Instance, LeafContent, Level};
use super::segment::Segment;
use super::stack::{DeferredNode, SortedNode, TraversalStack};
use super::tree::{LANE_COUNT, Leaf, Node, NodeRef, iter_lanes};
use super::{AlphaCutouts, Bvh};
use crate::math::Bounds;

/// The maximum number of root nodes in a view. Every query tests all of them.
const MAX_ROOT_COUNT: usize = 2;
const MAX_SUBTREE_COUNT: usize = MAX_ROOT_COUNT * LANE_COUNT;

/// An intersection of a segment with a triangle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// The parameter along the segment, from 0 to 1.
    pub t: f32,
    /// The index of the triangle.
    pub triangle: u32,
    /// The barycentric weights of the triangle's second and third corners.
    pub barycentrics: [f32; 2],
}

/// The subtrees of a [`Bvh`] that queries traverse.
#[derive(Clone)]
pub struct BvhView<'a> {
    bvh: &'a Bvh,
    /// Nodes whose children are the subtrees. Only the first `root_count` are used.
    roots: [Node; MAX_ROOT_COUNT],
    root_count: usize,
}

impl<'a> BvhView<'a> {
    pub(super) fn new(bvh: &'a Bvh) -> Self {
        Self { bvh, roots: [bvh.tree.nodes[NodeRef::ROOT.index()], Node::EMPTY], root_count: 1 }
    }

    /// The underlying BVH.
    pub fn bvh(&self) -> &'a Bvh {
        self.bvh
    }

    /// Returns a view of the subtrees that overlap `region`, descending as far as `MAX_SUBTREE_COUNT` allows.
    pub fn restrict(&self, region: Bounds) -> Self {
        let tree = &self.bvh.tree;
        // Each pending subtree is identified by its parent and its lane in that parent.
        let mut pending: ArrayVec<(&Node, usize), MAX_SUBTREE_COUNT> = ArrayVec::new();
        for root in self.roots() {
            pending.extend(iter_lanes(root.compute_overlap_mask(&region)).map(|lane| (root, lane)));
        }
        let mut roots = [Node::EMPTY; MAX_ROOT_COUNT];
        let mut subtree_count = 0;
        while let Some((parent, lane)) = pending.pop() {
            let child = parent.children[lane];
            if !child.is_leaf() {
                let node = &tree.nodes[child.index()];
                let overlap_mask = node.compute_overlap_mask(&region);
                if subtree_count + pending.len() + overlap_mask.count_ones() as usize <= MAX_SUBTREE_COUNT {
                    pending.extend(iter_lanes(overlap_mask).map(|lane| (node, lane)));
                    continue;
                }
            } else if tree.leaves.get(child.index()).is_some_and(|leaf| leaf.compute_overlap_mask(&region) == 0) {
                continue;
            }
            roots[subtree_count / LANE_COUNT].set_child(
                subtree_count % LANE_COUNT,
                parent.get_child_bounds(lane),
                child,
            );
            subtree_count += 1;
        }
        Self { bvh: self.bvh, roots, root_count: subtree_count.div_ceil(LANE_COUNT) }
    }

    /// Whether the view has no subtree. A view that is not empty may still have no triangle in its region.
    pub fn is_empty(&self) -> bool {
        self.root_count == 0
    }

    fn roots(&self) -> &[Node] {
        &self.roots[..self.root_count]
    }

    /// Finds the closest hit on the segment from `origin` to `origin + displacement`.
    pub fn find_first_hit(&self, origin: Vec3, displacement: Vec3) -> Option<Hit> {
        let mut closest_hit = None;
        self.traverse(origin, displacement, |hit| {
            closest_hit = Some(hit);
            hit.t
        });
        closest_hit
    }

    /// Whether the segment from `origin` to `origin + displacement` has any hit.
    pub fn is_occluded(&self, origin: Vec3, displacement: Vec3) -> bool {
        self.find_any_hit(origin, displacement).is_some()
    }

    /// Finds some hit on the segment from `origin` to `origin + displacement`.
    pub fn find_any_hit(&self, origin: Vec3, displacement: Vec3) -> Option<Hit> {
        let mut any_hit = None;
        self.traverse_unordered(origin, displacement, |hit| {
            any_hit = Some(hit);
            -1.0
        });
        any_hit
    }

    /// Calls `visit_hit` for every hit on the segment from `origin` to `origin + displacement`, in unspecified order.
    pub fn for_each_hit(&self, origin: Vec3, displacement: Vec3, mut visit_hit: impl FnMut(Hit)) {
        self.traverse_unordered(origin, displacement, |hit| {
            visit_hit(hit);
            1.0
        });
    }

    /// Calls `visit_hit` for the hits on a segment. It returns the maximum `t` of further hits, or a negative value to
    /// end the traversal.
    #[inline(always)]
    pub fn traverse(&self, origin: Vec3, displacement: Vec3, visit_hit: impl FnMut(Hit) -> f32) {
        self.traverse_in_order::<SortedNode>(origin, displacement, visit_hit);
    }

    /// As [`traverse`](Self::traverse), but faster if no hit shortens the segment.
    #[inline(always)]
    pub fn traverse_unordered(&self, origin: Vec3, displacement: Vec3, visit_hit: impl FnMut(Hit) -> f32) {
        self.traverse_in_order::<NodeRef>(origin, displacement, visit_hit);
    }

    #[inline(always)]
    fn traverse_in_order<D: DeferredNode>(
        &self,
        origin: Vec3,
        displacement: Vec3,
        mut visit_hit: impl FnMut(Hit) -> f32,
    ) {
        let segment = Segment::new(origin, displacement);
        trace_level::<D>(self.bvh, self.roots(), &segment, &self.bvh.cutouts, 1.0, &mut visit_hit);
    }

    /// Finds the point of any triangle that is nearest to `point`, within `max_distance`. It ignores alpha tests.
    pub fn find_nearest_point(&self, point: Vec3, max_distance: f32) -> Option<Vec3> {
        let (mut nearest, mut min_distance) = (None, max_distance);
        let region = Bounds::from_points([point]).expand(Vec3::splat(max_distance));
        let _ = self.for_each_triangle(region, |_, corners| {
            let [a, b, c] = corners.map(|corner| (corner - point).to_array().into());
            let offset = Triangle::new(a, b, c).project_local_point(Vector::ZERO, true).point;
            if offset.length() < min_distance {
                (nearest, min_distance) = (Some(point + Vec3::from(offset.to_array())), offset.length());
            }
            ControlFlow::<()>::Continue(())
        });
        nearest
    }

    /// Calls `visit_triangle` with the index and the corners of each triangle whose bounding box overlaps `region`,
    /// until it returns `Break`.
    pub fn for_each_triangle<B>(
        &self,
        region: Bounds,
        mut visit_triangle: impl FnMut(u32, [Vec3; 3]) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        query_level(self.bvh, self.roots(), &region, &mut visit_triangle)
    }
}

/// Visits the hits up to `max_t` below the `roots` of `level`, and returns `max_t` as `visit_hit` left it.
#[inline(always)]
fn trace_level<D: DeferredNode>(
    level: &impl Level,
    roots: &[Node],
    segment: &Segment,
    cutouts: &AlphaCutouts,
    mut max_t: f32,
    visit_hit: &mut impl FnMut(Hit) -> f32,
) -> f32 {
    let mut stack = TraversalStack::new();
    for root in roots {
        let (mask, entry_t) = segment.intersect_boxes(root, max_t);
        D::push_children(&mut stack, root.children, mask, entry_t);
    }
    'traversal: while let Some(deferred_node) = stack.pop() {
        let Some(mut node_ref) = deferred_node.resolve(max_t) else { continue };
        while !node_ref.is_leaf() {
            let node = level.get_node(node_ref);
            let node: &Node = node.borrow();
            let (mask, entry_t) = segment.intersect_boxes(node, max_t);
            if mask == 0 {
                continue 'traversal;
            } else if mask & (mask - 1) != 0 {
                D::push_children(&mut stack, node.children, mask, entry_t);
                continue 'traversal;
            }
            // A single child bypasses the stack.
            node_ref = node.children[mask.trailing_zeros() as usize % LANE_COUNT];
        }
        let leaf = match level.get_leaf(node_ref) {
            LeafContent::Triangles(leaf) => leaf,
            LeafContent::Instance(instance) => {
                max_t = trace_instance::<D>(instance, segment, cutouts, max_t, visit_hit);
                if max_t < 0.0 {
                    return max_t;
                }
                continue;
            }
        };
        let leaf: &Leaf = leaf.borrow();
        let Some(leaf_hits) = segment.intersect_triangles(leaf, max_t) else { continue };
        for lane in iter_lanes(leaf_hits.mask) {
            let barycentrics = leaf_hits.barycentrics.map(|weights| weights[lane]);
            let hit = Hit { t: leaf_hits.t[lane], triangle: leaf.triangle_indices[lane], barycentrics };
            if hit.t <= max_t && !cutouts.is_hole(hit.triangle, barycentrics) {
                max_t = visit_hit(hit);
                if max_t < 0.0 {
                    return max_t;
                }
            }
        }
    }
    max_t
}

/// Not inlined, so that the loop over flat triangles stays small.
#[inline(never)]
fn trace_instance<D: DeferredNode>(
    instance: &Instance,
    segment: &Segment,
    cutouts: &AlphaCutouts,
    max_t: f32,
    visit_hit: &mut impl FnMut(Hit) -> f32,
) -> f32 {
    trace_level::<D>(instance, &[instance.transform_node(NodeRef::ROOT)], segment, cutouts, max_t, visit_hit)
}

/// Visits the triangles below the `roots` of `level` whose bounding boxes overlap `region`.
#[inline(always)]
fn query_level<B>(
    level: &impl Level,
    roots: &[Node],
    region: &Bounds,
    visit_triangle: &mut impl FnMut(u32, [Vec3; 3]) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let mut stack = TraversalStack::new();
    for root in roots {
        stack.push_masked(root.compute_overlap_mask(region), root.children);
    }
    while let Some(node_ref) = stack.pop() {
        if !node_ref.is_leaf() {
            let node = level.get_node(node_ref);
            let node: &Node = node.borrow();
            stack.push_masked(node.compute_overlap_mask(region), node.children);
            continue;
        }
        match level.get_leaf(node_ref) {
            LeafContent::Triangles(leaf) => {
                let leaf: &Leaf = leaf.borrow();
                for lane in iter_lanes(leaf.compute_overlap_mask(region)) {
                    visit_triangle(leaf.triangle_indices[lane], leaf.get_triangle(lane))?;
                }
            }
            LeafContent::Instance(instance) => query_instance(instance, region, visit_triangle)?,
        }
    }
    ControlFlow::Continue(())
}

/// Not inlined, so that the loop over flat triangles stays small.
#[inline(never)]
fn query_instance<B>(
    instance: &Instance,
    region: &Bounds,
    visit_triangle: &mut impl FnMut(u32, [Vec3; 3]) -> ControlFlow<B>,
) -> ControlFlow<B> {
    query_level(instance, &[instance.transform_node(NodeRef::ROOT)], region, visit_triangle)
}
