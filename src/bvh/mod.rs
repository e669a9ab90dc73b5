//! A four-wide bounding volume hierarchy over triangles, with segment, ray packet and box queries.
//!
//! All positions are in local coordinates: metres with Y up, around an origin that is near enough for `f32`. A segment
//! is `origin + t * displacement` for `t` in [0, 1].
//!
//! The upper level holds flat triangles and instances. Each instance refers to the tree of a mesh that its copies share.
//! Queries identify a triangle by its placed index in the scene, in either level.

mod build;
mod cutouts;
#[cfg(test)]
mod fixtures;
mod from_scene;
mod instance;
#[cfg(test)]
mod instance_tests;
mod packet;
mod segment;
mod stack;
#[cfg(test)]
mod tests;
mod tree;
mod view;

use std::borrow::Borrow;
use std::sync::Arc;

use glam::Vec3;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::math::Bounds;
use crate::runtime::check_interrupt;
use crate::scene::TriangleSet;
pub use cutouts::AlphaCutouts;
use instance::{Instance, LeafContent, Level};
pub use packet::{PackedXz, RayPacket};
use tree::{Leaf, Node, NodeRef, Tree};
pub use view::{BvhView, Hit};

/// Two-sided triangles and their acceleration structure.
pub struct Bvh {
    /// The triangles that belong to no instance, in the order of their placed indices.
    flat_triangles: Arc<Vec<[Vec3; 3]>>,
    /// In the order of their placed indices.
    instances: Vec<Instance>,
    cutouts: Arc<AlphaCutouts>,
    /// The placed triangles that no query finds.
    excluded_triangles: Arc<TriangleSet>,
    /// A leaf reference with the index `tree.leaves.len() + i` refers to `instances[i]`.
    tree: Tree,
    bounds: Bounds,
}

impl Bvh {
    /// Builds a hierarchy without instances. Segments pass through the texels that `cutouts` marks as transparent.
    pub fn new(triangles: Vec<[Vec3; 3]>, cutouts: AlphaCutouts) -> Self {
        Self::from_instances(triangles, Vec::new(), cutouts)
    }

    fn from_instances(flat_triangles: Vec<[Vec3; 3]>, instances: Vec<Instance>, cutouts: AlphaCutouts) -> Self {
        Self::from_shared_parts(Arc::new(flat_triangles), instances, Arc::new(cutouts), Arc::default())
    }

    fn from_shared_parts(
        flat_triangles: Arc<Vec<[Vec3; 3]>>,
        instances: Vec<Instance>,
        cutouts: Arc<AlphaCutouts>,
        excluded_triangles: Arc<TriangleSet>,
    ) -> Self {
        let is_included = |index: usize| !excluded_triangles.contains(find_placed_index(&instances, index as u32));
        let (mut tree, mut bounds) = build::build_tree(&flat_triangles, is_included);
        if !instances.is_empty() {
            tree.leaves.par_iter_mut().for_each(|leaf| {
                leaf.triangle_indices = leaf.triangle_indices.map(|index| find_placed_index(&instances, index));
            });
            let instance_bounds: Vec<Bounds> = instances.par_iter().map(Instance::compute_bounds).collect();
            bounds = build::insert_instances(&mut tree, bounds, &instance_bounds);
        }
        let bounds = if bounds == Bounds::EMPTY { Bounds::from_points([Vec3::ZERO]) } else { bounds };
        Self { flat_triangles, instances, cutouts, excluded_triangles, tree, bounds }
    }

    /// Returns a hierarchy of the triangles of `self`, followed by the opaque `extra_triangles`.
    pub fn with_extra_triangles(&self, extra_triangles: &[[Vec3; 3]]) -> Self {
        let flat_triangles = Arc::new([&self.flat_triangles, extra_triangles].concat());
        let (cutouts, excluded_triangles) = (Arc::clone(&self.cutouts), Arc::clone(&self.excluded_triangles));
        Self::from_shared_parts(flat_triangles, self.instances.clone(), cutouts, excluded_triangles)
    }

    /// Returns a hierarchy in which no query finds `excluded_triangles`. All triangles keep their indices.
    ///
    /// The first copy of a shared mesh decides for all of them.
    pub fn without_triangles(&self, excluded_triangles: TriangleSet) -> Self {
        let mut meshes = FxHashMap::default();
        let filter_instance = |instance: &Instance| {
            let is_included = |index: usize| !excluded_triangles.contains(instance.first_triangle + index as u32);
            let mesh = meshes
                .entry(Arc::as_ptr(&instance.mesh))
                .or_insert_with(|| Arc::new(instance.mesh.filter(is_included)));
            Instance { mesh: Arc::clone(mesh), ..instance.clone() }
        };
        let instances = self.instances.iter().map(filter_instance).collect();
        let (flat_triangles, cutouts) = (Arc::clone(&self.flat_triangles), Arc::clone(&self.cutouts));
        Self::from_shared_parts(flat_triangles, instances, cutouts, Arc::new(excluded_triangles))
    }

    /// The number of placed triangles.
    pub fn triangle_count(&self) -> usize {
        find_placed_index(&self.instances, self.flat_triangles.len() as u32) as usize
    }

    /// Returns the corners of a placed triangle.
    #[inline]
    pub fn get_triangle(&self, triangle: u32) -> [Vec3; 3] {
        let Some(instance) = self.find_preceding_instance(triangle) else {
            return self.flat_triangles[triangle as usize];
        };
        let offset = triangle - instance.first_triangle;
        match offset.checked_sub(instance.triangle_count()) {
            Some(flat_offset) => self.flat_triangles[(instance.preceding_flat_count + flat_offset) as usize],
            None => instance.get_triangle(offset),
        }
    }

    /// Whether a placed triangle belongs to an instance.
    pub fn is_instanced(&self, triangle: u32) -> bool {
        self.find_preceding_instance(triangle)
            .is_some_and(|instance| triangle - instance.first_triangle < instance.triangle_count())
    }

    /// Returns the last instance that starts at or before `triangle`.
    #[inline]
    fn find_preceding_instance(&self, triangle: u32) -> Option<&Instance> {
        self.instances[..self.instances.partition_point(|instance| instance.first_triangle <= triangle)].last()
    }

    /// The alpha test of the triangles.
    pub fn cutouts(&self) -> &AlphaCutouts {
        &self.cutouts
    }

    /// The bounding box of all triangles that queries find. Without any, it is the point at the origin.
    pub fn bounds(&self) -> Bounds {
        self.bounds
    }

    /// Returns the unit normal of `triangle`, oriented so that its Y component is not negative.
    pub fn compute_upward_normal(&self, triangle: u32) -> Vec3 {
        let [a, b, c] = self.get_triangle(triangle);
        let normal = (b - a).cross(c - a).normalize_or(Vec3::Y);
        if normal.y < 0.0 { -normal } else { normal }
    }

    /// Interpolates the position of `hit` from its barycentrics, which gives the exact height on a horizontal triangle.
    pub fn compute_hit_point(&self, hit: &Hit) -> Vec3 {
        let [a, b, c] = self.get_triangle(hit.triangle);
        a + (b - a) * hit.barycentrics[0] + (c - a) * hit.barycentrics[1]
    }

    /// Returns a view for queries anywhere in the scene. This is a cancellation point.
    pub fn view(&self) -> BvhView<'_> {
        check_interrupt();
        BvhView::new(self)
    }

    /// Returns a view that accelerates repeated queries inside `region`. This is a cancellation point.
    pub fn view_region(&self, region: Bounds) -> BvhView<'_> {
        self.view().restrict(region)
    }
}

impl Level for Bvh {
    #[inline(always)]
    fn get_node(&self, node_ref: NodeRef) -> impl Borrow<Node> {
        &self.tree.nodes[node_ref.index()]
    }

    #[inline(always)]
    fn get_leaf(&self, node_ref: NodeRef) -> LeafContent<'_, impl Borrow<Leaf>> {
        // The bounds check doubles as the test for an instance, so flat triangles pay nothing for the second level.
        match self.tree.leaves.get(node_ref.index()) {
            Some(leaf) => LeafContent::Triangles(leaf),
            None => LeafContent::Instance(&self.instances[node_ref.index() - self.tree.leaves.len()]),
        }
    }
}

/// Returns the placed index of the flat triangle at `flat_index`.
fn find_placed_index(instances: &[Instance], flat_index: u32) -> u32 {
    let preceding_count = instances.partition_point(|instance| instance.preceding_flat_count <= flat_index);
    instances[..preceding_count].last().map_or(flat_index, |instance| {
        instance.first_triangle + instance.triangle_count() + (flat_index - instance.preceding_flat_count)
    })
}
