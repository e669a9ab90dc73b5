//! Traces up to 32 ascending segments as one packet (Wald et al., "Interactive Rendering with Coherent Ray Tracing",
//! 2001).
//!
//! All rays of a packet span the same height interval, so the parameter `t` at a given height is computed once for all
//! of them. The triangle test is the watertight one of [`segment`](super::segment), with Y as the dominant axis.
//!
//! The vector instructions are chosen at run time. Each lane rounds as a scalar does, so all choices give the same hits.

use std::borrow::Borrow;

use fearless_simd::prelude::*;
use fearless_simd::{Simd, dispatch, f32x8, mask32x8, u32x8};
use glam::{Vec2, Vec3, Vec3A, Vec4};

use super::instance::{Instance, LeafContent, Level};
use super::segment::evaluate_edge_functions;
use super::stack::TraversalStack;
use super::tree::{Leaf, Node, NodeRef, iter_lanes};
use super::{AlphaCutouts, Bvh};
use crate::math::{Bounds, from_xz, iter_set_bits};

/// The number of rays in a SIMD group.
const GROUP_SIZE: usize = 8;
const GROUP_COUNT: usize = RayPacket::SIZE / GROUP_SIZE;
/// A bound on the relative rounding error of the box test, which is not watertight.
const BOX_TEST_RELATIVE_ERROR: f32 = 16.0 * f32::EPSILON;

/// One value per ray, indexed by group and then by lane.
type PerRay<T> = [[T; GROUP_SIZE]; GROUP_COUNT];

/// One horizontal vector per ray.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct PackedXz([PerRay<f32>; 2]);

impl PackedXz {
    /// Transposes `vectors`, and pads them with zeros.
    pub fn new(vectors: &[Vec2]) -> Self {
        Self::from_fn(|ray_index| vectors.get(ray_index).copied().unwrap_or_default())
    }

    #[inline]
    pub fn map(&self, transform: impl Fn(Vec2) -> Vec2) -> Self {
        Self::from_fn(|ray_index| transform(self.get(ray_index)))
    }

    #[inline(always)]
    fn from_fn(get_vector: impl Fn(usize) -> Vec2) -> Self {
        let mut packed = Self(Default::default());
        (0..RayPacket::SIZE).for_each(|ray_index| packed.set(ray_index, get_vector(ray_index)));
        packed
    }

    #[inline(always)]
    fn get(&self, ray_index: usize) -> Vec2 {
        Vec2::new(self.0[0].as_flattened()[ray_index], self.0[1].as_flattened()[ray_index])
    }

    #[inline(always)]
    fn set(&mut self, ray_index: usize, vector: Vec2) {
        let [x, z] = &mut self.0;
        (x.as_flattened_mut()[ray_index], z.as_flattened_mut()[ray_index]) = vector.into();
    }

    #[inline(always)]
    fn load_group<S: Simd>(&self, simd: S, group: usize) -> [f32x8<S>; 2] {
        [f32x8::load_array_ref(simd, &self.0[0][group]), f32x8::load_array_ref(simd, &self.0[1][group])]
    }
}

/// Segments from one height to another. Tracing is fastest if each group of eight is coherent.
#[derive(Clone)]
pub struct RayPacket {
    origin_y: f32,
    displacement_y: f32,
    origins: PackedXz,
    displacements: PackedXz,
}

/// The closest hit of each ray in a packet.
#[repr(C, align(32))]
pub struct PacketHits {
    t: PerRay<f32>,
    triangle_indices: PerRay<u32>,
    /// The bit mask of the rays that have a hit.
    pub mask: u32,
}

impl PacketHits {
    /// Returns the parameter `t` and the triangle index of a ray whose bit is set in `mask`.
    pub fn get_hit(&self, ray_index: usize) -> (f32, u32) {
        (self.t.as_flattened()[ray_index], self.triangle_indices.as_flattened()[ray_index])
    }
}

impl RayPacket {
    /// The number of rays in a packet.
    pub const SIZE: usize = 32;

    /// Creates zero-length segments at `origin`. The first [`advance`](Self::advance) starts there.
    pub fn from_origin(origin: Vec3) -> Self {
        Self {
            origin_y: origin.y,
            displacement_y: 0.0,
            origins: PackedXz::from_fn(|_| Vec2::new(origin.x, origin.z)),
            displacements: PackedXz::new(&[]),
        }
    }

    /// Replaces each segment with one from its end to the height `end_y`, with new horizontal `displacements`.
    pub fn advance(&mut self, displacements: &PackedXz, end_y: f32) {
        self.origins = PackedXz::from_fn(|ray_index| self.origins.get(ray_index) + self.displacements.get(ray_index));
        self.origin_y += self.displacement_y;
        (self.displacement_y, self.displacements) = (end_y - self.origin_y, *displacements);
    }

    /// Returns the origin and the displacement of one ray.
    #[inline]
    pub fn get_segment(&self, ray_index: usize) -> (Vec3, Vec3) {
        (
            from_xz(self.origins.get(ray_index), self.origin_y),
            from_xz(self.displacements.get(ray_index), self.displacement_y),
        )
    }

    /// Sets the horizontal displacement of one ray.
    pub fn set_displacement(&mut self, ray_index: usize, displacement: Vec2) {
        self.displacements.set(ray_index, displacement);
    }

    /// Finds the closest hit of each ray in `active_mask`.
    pub fn find_first_hits(&self, bvh: &Bvh, active_mask: u32) -> PacketHits {
        self.find_first_hits_at_level(fearless_simd::Level::new(), bvh, active_mask)
    }

    pub(super) fn find_first_hits_at_level(
        &self,
        level: fearless_simd::Level,
        bvh: &Bvh,
        active_mask: u32,
    ) -> PacketHits {
        let mut hits =
            PacketHits { mask: 0, t: [[1.0; GROUP_SIZE]; GROUP_COUNT], triangle_indices: Default::default() };
        dispatch!(level, simd => {
            PacketQuery::new(simd, self, &bvh.cutouts, active_mask).trace_level(bvh, active_mask, &mut hits)
        });
        hits
    }
}

/// The terms of a packet's traversal that are the same in both levels of the BVH.
struct PacketQuery<'a, S> {
    simd: S,
    rays: &'a RayPacket,
    cutouts: &'a AlphaCutouts,
    inverse_displacement_y: f32,
    /// The bounding box of the active rays, expanded by `margin`.
    region: Bounds,
    /// A bound on the rounding error of the box test, in metres.
    margin: f32,
    /// The level rectangles around the starts and the ends of the active rays. Their convex hull contains the rays.
    caps: [Bounds; 2],
}

// Closures would lack the processor features of their caller unless they were inlined, so these functions use loops.
impl<'a, S: Simd> PacketQuery<'a, S> {
    #[inline(always)]
    fn new(simd: S, rays: &'a RayPacket, cutouts: &'a AlphaCutouts, active_mask: u32) -> Self {
        let infinity = f32x8::splat(simd, f32::INFINITY);
        let (mut min, mut max) = ([infinity; 4], [-infinity; 4]);
        for group in 0..GROUP_COUNT {
            let is_active = mask32x8::from_bitmask(simd, get_group_mask(active_mask, group).into());
            let ([x, z], [dx, dz]) = (rays.origins.load_group(simd, group), rays.displacements.load_group(simd, group));
            for (index, coordinates) in [x, z, x + dx, z + dz].into_iter().enumerate() {
                min[index] = min[index].min(is_active.select(coordinates, infinity));
                max[index] = max[index].max(is_active.select(coordinates, -infinity));
            }
        }
        let mut caps = [Bounds::EMPTY; 2];
        for (cap, y) in [rays.origin_y, rays.origin_y + rays.displacement_y].into_iter().enumerate() {
            caps[cap].min = Vec3A::new(min[2 * cap].reduce_min(), y, min[2 * cap + 1].reduce_min());
            caps[cap].max = Vec3A::new(max[2 * cap].reduce_max(), y, max[2 * cap + 1].reduce_max());
        }
        let (region, inverse_displacement_y) = (caps[0].union(caps[1]), rays.displacement_y.recip());
        // An error in a height becomes a horizontal error in proportion to the inclination of the rays.
        let margin = BOX_TEST_RELATIVE_ERROR
            * region.min.abs().max(region.max.abs()).max_element()
            * (1.0 + region.size().max_element() * inverse_displacement_y);
        Self { simd, rays, cutouts, inverse_displacement_y, region: region.expand(Vec3::splat(margin)), margin, caps }
    }

    /// Not inlined, so that the loop over flat triangles stays small.
    #[inline(never)]
    fn trace_instance(&self, instance: &Instance, active_mask: u32, hits: &mut PacketHits) {
        self.simd.vectorize(
            #[inline(always)]
            || self.trace_level(instance, active_mask, hits),
        );
    }

    /// Updates `hits` with the triangles of `level`, for the rays in `active_mask`.
    #[inline(always)]
    fn trace_level(&self, level: &impl Level, active_mask: u32, hits: &mut PacketHits) {
        let mut stack = TraversalStack::new();
        stack.push_if(true, (NodeRef::ROOT, active_mask));
        while let Some((node_ref, ray_mask)) = stack.pop() {
            if !node_ref.is_leaf() {
                self.push_children(level.get_node(node_ref).borrow(), ray_mask, hits, &mut stack);
                continue;
            }
            match level.get_leaf(node_ref) {
                LeafContent::Triangles(leaf) => {
                    let leaf: &Leaf = leaf.borrow();
                    let overlap_mask = leaf.compute_overlap_mask(&self.region);
                    if overlap_mask == 0 {
                        continue;
                    }
                    for lane in iter_lanes(overlap_mask & !leaf.compute_separation_mask(&self.caps)) {
                        self.intersect_triangle(leaf.triangle_indices[lane], leaf.get_triangle(lane), ray_mask, hits);
                    }
                }
                LeafContent::Instance(instance) => self.trace_instance(instance, ray_mask, hits),
            }
        }
    }

    /// Pushes each child of `node` with those rays of `ray_mask` that may enter it.
    #[inline(always)]
    fn push_children(&self, node: &Node, ray_mask: u32, hits: &PacketHits, stack: &mut TraversalStack<(NodeRef, u32)>) {
        let [min_x, min_y, min_z, max_x, max_y, max_z] = node.planes;
        // A box that is wider than the packet culls too few rays to pay for testing each of them.
        let size = self.region.size();
        let wide_mask =
            ((max_x - min_x).cmpge(Vec4::splat(size.x)) & (max_z - min_z).cmpge(Vec4::splat(size.z))).bitmask();
        let height_t = [min_y - self.margin, max_y + self.margin].map(|y| {
            ((y - self.rays.origin_y) * self.inverse_displacement_y).max(Vec4::ZERO).min(Vec4::ONE).to_array()
        });
        let ranges = [[min_x - self.margin, max_x + self.margin], [min_z - self.margin, max_z + self.margin]];
        for lane in iter_lanes(node.compute_overlap_mask(&self.region)) {
            let child_mask = if wide_mask & 1 << lane != 0 {
                ray_mask
            } else {
                let ranges = [[ranges[0][0][lane], ranges[0][1][lane]], [ranges[1][0][lane], ranges[1][1][lane]]];
                ray_mask & self.intersect_box(ranges, [height_t[0][lane], height_t[1][lane]], hits)
            };
            stack.push_if(child_mask != 0, (node.children[lane], child_mask));
        }
    }

    /// Returns the mask of the rays that have no hit before `entry_t`, and overlap the `ranges` of X and Z between
    /// `entry_t` and `exit_t`.
    #[inline(always)]
    fn intersect_box(&self, ranges: [[f32; 2]; 2], [entry_t, exit_t]: [f32; 2], hits: &PacketHits) -> u32 {
        let mut ray_mask = 0;
        for (group, max_t) in hits.t.iter().enumerate() {
            let origins = self.rays.origins.load_group(self.simd, group);
            let displacements = self.rays.displacements.load_group(self.simd, group);
            let mut is_entered = f32x8::load_array_ref(self.simd, max_t).simd_ge(entry_t);
            for (axis, [min, max]) in ranges.into_iter().enumerate() {
                let entry = origins[axis] + displacements[axis] * entry_t;
                let exit = origins[axis] + displacements[axis] * exit_t;
                is_entered = is_entered & entry.min(exit).simd_le(max) & entry.max(exit).simd_ge(min);
            }
            ray_mask |= (is_entered.to_bitmask() as u32) << (GROUP_SIZE * group);
        }
        ray_mask
    }

    /// Updates `hits` for each ray in `ray_mask` that hits an opaque point of the triangle no later than its current hit.
    #[inline(always)]
    fn intersect_triangle(&self, triangle_index: u32, [a, b, c]: [Vec3; 3], ray_mask: u32, hits: &mut PacketHits) {
        let Self { simd, rays, .. } = *self;
        let corner_t = (Vec3::new(a.y, b.y, c.y) - rays.origin_y) * self.inverse_displacement_y;
        for group in 0..GROUP_COUNT {
            if get_group_mask(ray_mask, group) == 0 {
                continue;
            }
            let ([x, z], [dx, dz]) = (rays.origins.load_group(simd, group), rays.displacements.load_group(simd, group));
            let [u, v, w] = evaluate_edge_functions(
                [a.x - x - dx * corner_t.x, a.z - z - dz * corner_t.x],
                [b.x - x - dx * corner_t.y, b.z - z - dz * corner_t.y],
                [c.x - x - dx * corner_t.z, c.z - z - dz * corner_t.z],
            );
            let is_inside = u.min(v).min(w).simd_ge(0.0) | u.max(v).max(w).simd_le(0.0);
            let mut hit_mask = is_inside.to_bitmask() as u32 & get_group_mask(ray_mask, group);
            if hit_mask == 0 {
                continue;
            }
            let inverse_determinant = 1.0 / (u + v + w);
            let t = (u * corner_t.x + v * corner_t.y + w * corner_t.z) * inverse_determinant;
            let previous_t = f32x8::load_array_ref(simd, &hits.t[group]);
            hit_mask &= (t.simd_ge(0.0) & t.simd_le(previous_t)).to_bitmask() as u32;
            if self.cutouts.is_alpha_tested(triangle_index) {
                let (b_weights, c_weights) = (v * inverse_determinant, w * inverse_determinant);
                for lane in iter_set_bits(hit_mask) {
                    let is_hole = self.cutouts.is_hole(triangle_index, [b_weights[lane], c_weights[lane]]);
                    hit_mask &= !(u32::from(is_hole) << lane);
                }
            }
            let is_hit = mask32x8::from_bitmask(simd, hit_mask.into());
            let previous_indices = u32x8::load_array_ref(simd, &hits.triangle_indices[group]);
            hits.t[group] = is_hit.select(t, previous_t).to_array();
            hits.triangle_indices[group] =
                is_hit.select(u32x8::splat(simd, triangle_index), previous_indices).to_array();
            hits.mask |= hit_mask << (GROUP_SIZE * group);
        }
    }
}

#[inline(always)]
fn get_group_mask(ray_mask: u32, group: usize) -> u32 {
    ray_mask >> (GROUP_SIZE * group) & ((1 << GROUP_SIZE) - 1)
}
