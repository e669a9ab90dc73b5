//! The memory layout of the BVH: nodes with four boxes and leaves with four triangles, one per SIMD lane.

use glam::{Vec3, Vec3A, Vec4};

use crate::math::{Bounds, iter_set_bits};

/// The number of SIMD lanes, which is both the branching factor and the maximum triangle count of a leaf.
pub(super) const LANE_COUNT: usize = 4;
/// A bound on the rounding error of a triple product, relative to the product of the three vectors' 1-norms.
const PLANE_TEST_RELATIVE_ERROR: f32 = 8.0 * f32::EPSILON;

/// The index of an interior node, or the index of a leaf with the top bit set.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct NodeRef(pub u32);

impl NodeRef {
    pub const ROOT: Self = Self(0);
    const LEAF_FLAG: u32 = 1 << 31;

    pub fn from_node_index(index: usize) -> Self {
        Self(index as u32)
    }

    pub fn from_leaf_index(index: usize) -> Self {
        Self(index as u32 | Self::LEAF_FLAG)
    }

    pub fn is_leaf(self) -> bool {
        self.0 & Self::LEAF_FLAG != 0
    }

    pub fn index(self) -> usize {
        (self.0 & !Self::LEAF_FLAG) as usize
    }

    /// Adds `leaf_offset` to the index of a leaf, or `node_offset` to that of an interior node.
    pub fn add_offset(self, node_offset: usize, leaf_offset: usize) -> Self {
        Self(self.0 + if self.is_leaf() { leaf_offset } else { node_offset } as u32)
    }
}

/// An interior node. Unused lanes have empty boxes.
#[derive(Clone, Copy)]
pub(super) struct Node {
    /// The minimum X, Y and Z of the children's boxes, then the maximum X, Y and Z.
    pub planes: [Vec4; 6],
    pub children: [NodeRef; LANE_COUNT],
}

impl Node {
    pub const EMPTY: Self = {
        let (min, max) = (Vec4::INFINITY, Vec4::NEG_INFINITY);
        Self { planes: [min, min, min, max, max, max], children: [NodeRef::ROOT; LANE_COUNT] }
    };

    pub fn set_child(&mut self, lane: usize, bounds: Bounds, child: NodeRef) {
        for axis in 0..3 {
            self.planes[axis][lane] = bounds.min[axis];
            self.planes[axis + 3][lane] = bounds.max[axis];
        }
        self.children[lane] = child;
    }

    pub fn get_child_bounds(&self, lane: usize) -> Bounds {
        let [min_x, min_y, min_z, max_x, max_y, max_z] = self.planes.each_ref().map(|plane| plane[lane]);
        Bounds { min: Vec3A::new(min_x, min_y, min_z), max: Vec3A::new(max_x, max_y, max_z) }
    }

    /// Returns the lane mask of the children whose boxes overlap `region`.
    #[inline(always)]
    pub fn compute_overlap_mask(&self, region: &Bounds) -> u32 {
        let test_axis = |axis: usize| {
            self.planes[axis].cmple(Vec4::splat(region.max[axis]))
                & self.planes[axis + 3].cmpge(Vec4::splat(region.min[axis]))
        };
        (test_axis(0) & test_axis(1) & test_axis(2)).bitmask()
    }
}

/// Up to four triangles. The coordinates in unused lanes are NaN, which fails every comparison.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    /// Indexed by corner, then by axis.
    pub corners: [[Vec4; 3]; 3],
    pub triangle_indices: [u32; LANE_COUNT],
}

impl Leaf {
    pub fn new(indexed_triangles: impl Iterator<Item = (u32, [Vec3; 3])>) -> Self {
        let mut leaf = Self { corners: [[Vec4::NAN; 3]; 3], triangle_indices: [0; LANE_COUNT] };
        for (lane, (triangle_index, corners)) in indexed_triangles.enumerate() {
            leaf.triangle_indices[lane] = triangle_index;
            for ([x, y, z], corner) in leaf.corners.iter_mut().zip(corners) {
                (x[lane], y[lane], z[lane]) = corner.into();
            }
        }
        leaf
    }

    #[inline(always)]
    pub fn get_triangle(&self, lane: usize) -> [Vec3; 3] {
        let extract_lane = |[x, y, z]: &[Vec4; 3]| Vec3::new(x[lane], y[lane], z[lane]);
        [extract_lane(&self.corners[0]), extract_lane(&self.corners[1]), extract_lane(&self.corners[2])]
    }

    /// Returns the lane mask of the triangles whose bounding boxes overlap `region`.
    #[inline(always)]
    pub fn compute_overlap_mask(&self, region: &Bounds) -> u32 {
        let [a, b, c] = &self.corners;
        let test_axis = |axis: usize| {
            a[axis].min(b[axis]).min(c[axis]).cmple(Vec4::splat(region.max[axis]))
                & a[axis].max(b[axis]).max(c[axis]).cmpge(Vec4::splat(region.min[axis]))
        };
        (test_axis(0) & test_axis(1) & test_axis(2)).bitmask()
    }

    /// Returns the lane mask of the triangles whose plane has both of the level rectangles `caps` strictly on one side.
    #[inline(always)]
    pub fn compute_separation_mask(&self, caps: &[Bounds; 2]) -> u32 {
        let [a, b, c] = &self.corners;
        let (u, v) = ([b[0] - a[0], b[1] - a[1], b[2] - a[2]], [c[0] - a[0], c[1] - a[1], c[2] - a[2]]);
        let normal = [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]];
        let compute_norm = |[x, y, z]: [Vec4; 3]| x.abs() + y.abs() + z.abs();
        let (u_norm, v_norm) = (compute_norm(u), compute_norm(v));
        let compute_range = |cap: &Bounds| {
            let compute_terms = |axis: usize| {
                let (first, second) =
                    (normal[axis] * (cap.min[axis] - a[axis]), normal[axis] * (cap.max[axis] - a[axis]));
                (first.min(second), first.max(second))
            };
            let (x, y, z) = (compute_terms(0), normal[1] * (cap.min.y - a[1]), compute_terms(2));
            (x.0 + y + z.0, x.1 + y + z.1)
        };
        let (start, end) = (compute_range(&caps[0]), compute_range(&caps[1]));
        // Only the sign at a point of the triangle matters, and such a point is within this distance of `a`.
        let error = PLANE_TEST_RELATIVE_ERROR * u_norm * v_norm * (u_norm + v_norm);
        (start.0.min(end.0).cmpgt(error) | start.1.max(end.1).cmplt(-error)).bitmask()
    }
}

pub(super) struct Tree {
    /// The root is at index 0.
    pub nodes: Vec<Node>,
    pub leaves: Vec<Leaf>,
}

/// Iterates over the lanes whose bits are set in the low four bits of `mask`.
#[inline(always)]
pub(super) fn iter_lanes(mask: u32) -> impl Iterator<Item = usize> {
    // The modulo lets the compiler remove the caller's bounds checks.
    iter_set_bits(mask & 0b1111).map(|lane| lane % LANE_COUNT)
}
