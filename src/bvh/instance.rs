//! The lower level of the BVH: the tree of a repeated mesh, seen through the transform of one copy.
//!
//! Queries stay in local coordinates, and nodes and leaves are transformed as they are visited. Ray packets therefore
//! keep their shared height interval, and a singular transform needs no special case. Points and boxes are transformed
//! by the same sequence of operations, each of which rounds monotonically. So a transformed box contains its
//! transformed triangles exactly, and triangles that share a vertex stay watertight.

use std::borrow::Borrow;
use std::sync::Arc;

use glam::{Vec3, Vec4};

use super::build::build_tree;
use super::tree::{LANE_COUNT, Leaf, Node, NodeRef, Tree};
use crate::math::Bounds;

/// The triangles of a repeated mesh in its own coordinates, and their tree.
pub(super) struct SharedMesh {
    triangles: Arc<Vec<[Vec3; 3]>>,
    tree: Tree,
}

impl SharedMesh {
    pub fn new(triangles: Vec<[Vec3; 3]>) -> Self {
        Self { tree: build_tree(&triangles, |_| true).0, triangles: Arc::new(triangles) }
    }

    /// Returns the same triangles with a tree of those for whose index `is_included` holds.
    pub fn filter(&self, is_included: impl Fn(usize) -> bool) -> Self {
        Self { tree: build_tree(&self.triangles, is_included).0, triangles: Arc::clone(&self.triangles) }
    }
}

/// One copy of a shared mesh.
#[derive(Clone)]
pub(super) struct Instance {
    pub mesh: Arc<SharedMesh>,
    /// The columns of the affine transform from the mesh's coordinates to local coordinates.
    pub columns: [Vec3; 4],
    /// Whether the second and third corners of each triangle are swapped.
    pub is_winding_reversed: bool,
    /// The placed index of the first triangle.
    pub first_triangle: u32,
    /// The number of flat triangles, which belong to no instance, with a lower placed index.
    pub preceding_flat_count: u32,
}

impl Instance {
    pub fn triangle_count(&self) -> u32 {
        self.mesh.triangles.len() as u32
    }

    /// Returns the local corners of the triangle at `index` in the mesh.
    pub fn get_triangle(&self, index: u32) -> [Vec3; 3] {
        let [x_axis, y_axis, z_axis, translation] = self.columns;
        let corners = self.order_corners(self.mesh.triangles[index as usize]);
        corners.map(|corner| x_axis * corner.x + y_axis * corner.y + z_axis * corner.z + translation)
    }

    /// Returns the exact bounding box of the transformed triangles.
    pub fn compute_bounds(&self) -> Bounds {
        let mut bounds = Bounds::EMPTY;
        let mut stack = vec![(NodeRef::ROOT, None)];
        while let Some((node_ref, node_bounds)) = stack.pop() {
            // A subtree inside the current bounds cannot extend them.
            if node_bounds.is_some_and(|node_bounds| bounds.union(node_bounds) == bounds) {
                continue;
            }
            if node_ref.is_leaf() {
                let leaf = self.transform_leaf(node_ref);
                let triangles = (0..LANE_COUNT).map(|lane| leaf.get_triangle(lane));
                bounds = bounds.union(Bounds::from_points(triangles.flatten().filter(|corner| !corner.is_nan())));
            } else {
                let node = self.transform_node(node_ref);
                stack.extend((0..).zip(node.children).map(|(lane, child)| (child, Some(node.get_child_bounds(lane)))));
            }
        }
        bounds
    }

    /// Returns a node of the mesh's tree with boxes in local coordinates (Arvo, "Transforming Axis-Aligned Bounding
    /// Boxes", 1990).
    #[inline(always)]
    pub fn transform_node(&self, node_ref: NodeRef) -> Node {
        let Node { planes, children } = &self.mesh.tree.nodes[node_ref.index()];
        // The infinite planes of an unused lane would give NaN.
        let is_used = planes[0].cmple(planes[3]);
        let mut node = Node { children: *children, ..Node::EMPTY };
        for axis in 0..3 {
            let compute_term = |source_axis: usize| {
                let factor = self.columns[source_axis][axis];
                let (a, b) = (planes[source_axis] * factor, planes[source_axis + 3] * factor);
                [a.min(b), a.max(b)]
            };
            let (x, y, z) = (compute_term(0), compute_term(1), compute_term(2));
            for (side, plane) in [(0, axis), (1, axis + 3)] {
                let coordinates = x[side] + y[side] + z[side] + self.columns[3][axis];
                node.planes[plane] = Vec4::select(is_used, coordinates, node.planes[plane]);
            }
        }
        node
    }

    /// Returns a leaf of the mesh's tree with local corners and placed indices.
    #[inline(always)]
    fn transform_leaf(&self, node_ref: NodeRef) -> Leaf {
        let leaf = &self.mesh.tree.leaves[node_ref.index()];
        let [x_axis, y_axis, z_axis, translation] = self.columns;
        let transform_corner = |[x, y, z]: [Vec4; 3]| {
            let compute_axis = |axis: usize| x * x_axis[axis] + y * y_axis[axis] + z * z_axis[axis] + translation[axis];
            [compute_axis(0), compute_axis(1), compute_axis(2)]
        };
        let [a, b, c] = self.order_corners(leaf.corners);
        Leaf {
            corners: [transform_corner(a), transform_corner(b), transform_corner(c)],
            triangle_indices: leaf.triangle_indices.map(|index| self.first_triangle + index),
        }
    }

    #[inline(always)]
    fn order_corners<T>(&self, [a, b, c]: [T; 3]) -> [T; 3] {
        if self.is_winding_reversed { [a, c, b] } else { [a, b, c] }
    }
}

/// A level of the BVH, which gives traversals its nodes and leaves in local coordinates.
pub(super) trait Level {
    fn get_node(&self, node_ref: NodeRef) -> impl Borrow<Node>;

    fn get_leaf(&self, node_ref: NodeRef) -> LeafContent<'_, impl Borrow<Leaf>>;
}

/// What a leaf reference refers to.
pub(super) enum LeafContent<'a, L> {
    Triangles(L),
    Instance(&'a Instance),
}

impl Level for Instance {
    #[inline(always)]
    fn get_node(&self, node_ref: NodeRef) -> impl Borrow<Node> {
        self.transform_node(node_ref)
    }

    #[inline(always)]
    fn get_leaf(&self, node_ref: NodeRef) -> LeafContent<'_, impl Borrow<Leaf>> {
        LeafContent::Triangles(self.transform_leaf(node_ref))
    }
}
