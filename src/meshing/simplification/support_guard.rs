//! Rejects collapses and flips that would let a support show through the top of solid snow.
//!
//! The error metric only estimates the accumulated error, so it cannot guarantee this. An edit replaces a patch of
//! triangles, and it exposes a support point if the point is below the old patch and above the new one. Such a point is
//! in the convex hull of the old patch, so a BVH query finds the candidates, and vertical rays classify them.

use std::sync::OnceLock;

use glam::{Vec3, Vec3A};
use parry3d::bounding_volume::Aabb;
use parry3d::math::Vector;
use parry3d::partitioning::{Bvh, BvhBuildStrategy, BvhNode};
use parry3d::query::{Ray, RayCast};
use parry3d::shape::Triangle;

use crate::meshing::layer_mesh::LayerVertex;
use crate::simulation::graph::compute_up;

/// The number of consecutive points in one BVH leaf. Larger leaves make the build faster and the queries slower.
const POINTS_PER_LEAF: usize = 8;
/// Triangles are scaled by this factor for ray casts. Sites lie exactly under edges, where parry's test can miss both
/// adjacent triangles.
const TRIANGLE_INFLATION: f32 = 1.001;

/// The points of the supports that must stay covered. The default has none, and so permits every edit.
#[derive(Clone, Default)]
pub struct SupportGuard {
    points: Vec<Vec3>,
    /// Has one leaf for each chunk of `POINTS_PER_LEAF` points. The first query builds it.
    bvh: OnceLock<Bvh>,
    /// The centre of the planet, if the up direction is radial.
    centre: Option<Vec3>,
}

impl SupportGuard {
    /// Creates a guard for `points`, which should be in a spatially coherent order.
    pub fn new(points: Vec<Vec3>, centre: Option<Vec3>) -> Self {
        Self { bvh: OnceLock::new(), points, centre }
    }

    fn get_bvh(&self) -> &Bvh {
        self.bvh.get_or_init(|| {
            let leaves = self.points.chunks(POINTS_PER_LEAF);
            let leaf_boxes = leaves.map(|chunk| Aabb::from_points(chunk.iter().copied().map(to_parry)));
            Bvh::from_iter(BvhBuildStrategy::Binned, leaf_boxes.enumerate())
        })
    }

    /// Whether replacing `old_patch` by `new_patch`, which uses no other vertices, moves the top below a support point.
    pub(super) fn is_support_exposed(
        &self,
        vertices: &[LayerVertex],
        old_patch: impl Iterator<Item = [u32; 3]> + Clone,
        new_patch: impl Iterator<Item = [u32; 3]> + Clone,
    ) -> bool {
        if self.points.is_empty() {
            return false;
        }
        let bounds = PatchBounds::new(vertices, old_patch.clone());
        let get_corners = |triangle: [u32; 3]| triangle.map(|vertex| vertices[vertex as usize].top);
        let (old_patch, new_patch) = (old_patch.map(get_corners), new_patch.map(get_corners));
        let exposes_point = |&point: &Vec3| {
            let up = compute_up(self.centre, point);
            is_patch_hit(new_patch.clone(), point, -up)
                && !is_patch_hit(new_patch.clone(), point, up)
                && is_patch_hit(old_patch.clone(), point, up)
        };
        let may_intersect_node =
            |node: &BvhNode| bounds.may_intersect_box(node.mins().to_array().into(), node.maxs().to_array().into());
        self.get_bvh().leaves(may_intersect_node).any(|leaf_index| {
            let points = self.points[leaf_index as usize * POINTS_PER_LEAF..].iter().take(POINTS_PER_LEAF);
            points.filter(|&&point| bounds.may_intersect_box(point.into(), point.into())).any(exposes_point)
        })
    }
}

/// A box and a half-space that both contain a patch. On a sloping roof, the box alone would contain much of the roof.
#[derive(Default)]
struct PatchBounds {
    min: Vec3A,
    max: Vec3A,
    /// A corner of the patch, from which heights are measured.
    origin: Vec3A,
    /// The shading normal at `origin`.
    normal: Vec3A,
    /// The height of the lowest corner along `normal`.
    min_height: f32,
}

impl PatchBounds {
    fn new(vertices: &[LayerVertex], patch: impl Iterator<Item = [u32; 3]> + Clone) -> Self {
        let Some([first_vertex, ..]) = patch.clone().next() else { return Self::default() };
        let [origin, normal] =
            [vertices[first_vertex as usize].top, vertices[first_vertex as usize].normal].map(Vec3A::from);
        let (mut min, mut max, mut min_height) = (origin, origin, 0.0_f32);
        for triangle in patch {
            for vertex in triangle {
                let corner = Vec3A::from(vertices[vertex as usize].top);
                (min, max) = (min.min(corner), max.max(corner));
                min_height = min_height.min((corner - origin).dot(normal));
            }
        }
        Self { min, max, origin, normal, min_height }
    }

    #[inline(always)]
    fn may_intersect_box(&self, min: Vec3A, max: Vec3A) -> bool {
        (min.cmple(self.max) & max.cmpge(self.min)).all() && {
            let highest_corner = Vec3A::select(self.normal.cmpgt(Vec3A::ZERO), max, min);
            (highest_corner - self.origin).dot(self.normal) >= self.min_height
        }
    }
}

/// Whether the unbounded ray from `origin` along `direction` intersects a triangle of `patch`.
fn is_patch_hit(mut patch: impl Iterator<Item = [Vec3; 3]>, origin: Vec3, direction: Vec3) -> bool {
    let ray = Ray::new(Vector::ZERO, to_parry(direction));
    patch.any(|corners| {
        // Coordinates relative to `origin` are precise enough for the inflation anywhere in the scene.
        let corners = corners.map(|corner| corner - origin);
        let centroid = corners.iter().sum::<Vec3>() / 3.0;
        let [a, b, c] = corners.map(|corner| to_parry(centroid.lerp(corner, TRIANGLE_INFLATION)));
        Triangle::new(a, b, c).intersects_local_ray(&ray, f32::MAX)
    })
}

/// Converts to the vector type of parry, which depends on another version of glam.
fn to_parry(vector: Vec3) -> Vector {
    vector.to_array().into()
}
