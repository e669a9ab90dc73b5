//! Intersects one segment with four boxes or four triangles.
//!
//! The triangle test is Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection" (2013). An edge function of
//! exactly zero counts as inside, instead of being recomputed in double precision, so a segment through a shared edge
//! hits both triangles.

use std::ops::{Mul, Sub};

use glam::{Vec3, Vec3A, Vec4};

use super::tree::{Leaf, Node};

/// Scales the exit parameter to cover the rounding error of the slab test (Ize, "Robust BVH Ray Traversal", 2013).
const SLAB_ERROR_FACTOR: f32 = 1.0 + 8.0 * f32::EPSILON;
/// The limit on the reciprocal of a displacement component. A finite value avoids 0 * ∞ in the slab test for a segment
/// that lies in a face of the box.
const MAX_RECIPROCAL: f32 = 1e30;
/// Moves an exit plane outwards, in metres, so that a segment in that plane is inside the box. Its product with
/// `MAX_RECIPROCAL` must exceed 1.
const EXIT_PLANE_EPSILON: f32 = 1e-20;

/// The permutation of the axes that ends with each axis.
static AXIS_ORDERS: [[usize; 3]; 3] = [[1, 2, 0], [2, 0, 1], [0, 1, 2]];

/// A segment with the precomputed terms of the slab and triangle tests, broadcast to all lanes.
pub(super) struct Segment {
    origin: [Vec4; 3],
    inverse_displacement: [Vec4; 3],
    /// For each axis, the index in [`Node::planes`] of the plane through which the segment enters a box.
    entry_planes: [usize; 3],
    /// For each axis, the index in [`Node::planes`] of the plane through which the segment exits a box.
    exit_planes: [usize; 3],
    /// A permutation of the axes that ends with the dominant axis of the displacement.
    axis_order: [usize; 3],
    /// The shear and scale that map the permuted displacement to (0, 0, 1).
    shear: [Vec4; 3],
}

/// The intersections of a segment with the triangles of a leaf.
pub(super) struct LeafHits {
    /// The lanes that were hit. The other fields are valid only in these lanes.
    pub mask: u32,
    pub t: Vec4,
    pub barycentrics: [Vec4; 2],
}

impl Segment {
    #[inline(always)]
    pub fn new(origin: Vec3, displacement: Vec3) -> Self {
        let (vector, max_inverse) = (Vec3A::from(displacement), Vec3A::splat(MAX_RECIPROCAL));
        let inverse = vector.recip().clamp(-max_inverse, max_inverse).to_array();
        // The dominant axis is unpredictable, so it is found without branches.
        let axis_mask = vector.abs().cmpeq(Vec3A::splat(vector.abs().max_element())).bitmask();
        let axis_order = AXIS_ORDERS[(axis_mask | 0b100).trailing_zeros() as usize];
        let ([x, y, z], displacement) = (axis_order, displacement.to_array());
        Self {
            origin: origin.to_array().map(Vec4::splat),
            inverse_displacement: inverse.map(Vec4::splat),
            entry_planes: [0, 1, 2].map(|axis| if inverse[axis] < 0.0 { axis + 3 } else { axis }),
            exit_planes: [0, 1, 2].map(|axis| if inverse[axis] < 0.0 { axis } else { axis + 3 }),
            axis_order,
            shear: [displacement[x] * inverse[z], displacement[y] * inverse[z], inverse[z]].map(Vec4::splat),
        }
    }

    /// Returns the lane mask of the child boxes that the segment enters up to `max_t`, and the entry parameters.
    #[inline(always)]
    pub fn intersect_boxes(&self, node: &Node, max_t: f32) -> (u32, Vec4) {
        let compute_entry =
            |axis: usize| (node.planes[self.entry_planes[axis]] - self.origin[axis]) * self.inverse_displacement[axis];
        let compute_exit = |axis: usize| {
            let plane = self.exit_planes[axis];
            let epsilon = Vec4::splat(if plane < 3 { -EXIT_PLANE_EPSILON } else { EXIT_PLANE_EPSILON });
            (node.planes[plane] - self.origin[axis] + epsilon) * self.inverse_displacement[axis]
        };
        let entry_t = compute_entry(0).max(compute_entry(1)).max(compute_entry(2).max(Vec4::ZERO));
        let exit_t = compute_exit(0).min(compute_exit(1)).min(compute_exit(2).min(Vec4::splat(max_t)));
        (entry_t.cmple(exit_t * SLAB_ERROR_FACTOR).bitmask(), entry_t)
    }

    /// Returns the hits on the triangles of `leaf` up to `max_t`, if there are any.
    #[inline(always)]
    pub fn intersect_triangles(&self, leaf: &Leaf, max_t: f32) -> Option<LeafHits> {
        let [x, y, z] = self.axis_order;
        let shear_corner = |corner: &[Vec4; 3]| {
            let depth = corner[z] - self.origin[z];
            let sheared_x = corner[x] - self.origin[x] - self.shear[0] * depth;
            let sheared_y = corner[y] - self.origin[y] - self.shear[1] * depth;
            ([sheared_x, sheared_y], depth)
        };
        let (a, a_depth) = shear_corner(&leaf.corners[0]);
        let (b, b_depth) = shear_corner(&leaf.corners[1]);
        let (c, c_depth) = shear_corner(&leaf.corners[2]);
        let [u, v, w] = evaluate_edge_functions(a, b, c);
        let is_inside = u.min(v).min(w).cmpge(Vec4::ZERO) | u.max(v).max(w).cmple(Vec4::ZERO);
        if !is_inside.any() {
            return None;
        }
        let inverse_determinant = (u + v + w).recip();
        let t = (u * a_depth + v * b_depth + w * c_depth) * self.shear[2] * inverse_determinant;
        let mask = (is_inside & t.cmpge(Vec4::ZERO) & t.cmple(Vec4::splat(max_t))).bitmask();
        (mask != 0).then(|| LeafHits { mask, t, barycentrics: [v * inverse_determinant, w * inverse_determinant] })
    }
}

/// Returns the unnormalised barycentrics of the origin in the 2D triangles with corners `a`, `b` and `c`. The origin is
/// inside a triangle of either winding if they have one sign.
#[inline(always)]
pub(super) fn evaluate_edge_functions<T: Copy + Mul<Output = T> + Sub<Output = T>>(
    a: [T; 2],
    b: [T; 2],
    c: [T; 2],
) -> [T; 3] {
    [c[0] * b[1] - c[1] * b[0], a[0] * c[1] - a[1] * c[0], b[0] * a[1] - b[1] * a[0]]
}
