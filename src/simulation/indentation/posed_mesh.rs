//! A mesh in one pose, which presses the snow down to its underside or clears the snow over it.

use std::ops::ControlFlow;
use std::sync::Arc;

use glam::{Affine3A, Vec2, Vec3, Vec3A, Vec3Swizzles};

use super::contact::{Contact, SnowPoint};
use super::proxy::TimedPose;
use crate::bvh::Bvh;
use crate::math::{Bounds, from_xz, lerp};

/// A stamp that lies wholly under a support still presses its snow if it is within this many snow depths of it.
const MAX_SUNKEN_DEPTH: f32 = 0.5;
/// The margin of a query segment around the mesh, as a fraction of its diagonal. It gives a level plane a thickness.
const SEGMENT_MARGIN: f32 = 0.01;
/// The displacement between consecutive poses, as a fraction of the mesh's diagonal.
const POSE_STEP: f32 = 1.0 / 40.0;
/// The limit on the poses that are interpolated for one mesh. A longer trail gets larger steps.
const MAX_POSE_COUNT: f32 = 100_000.0;
/// The limit on triangles times poses up to which each pose gets exact bounds, which reject far more queries.
const MAX_EXACT_BOUNDS_COST: usize = 20_000_000;
/// The limit on tiles along a mesh.
const MAX_TILES_PER_SIDE: f32 = 512.0;

pub(super) struct PosedMesh {
    bvh: Arc<Bvh>,
    /// From local coordinates to the mesh's.
    inverse_transform: Affine3A,
    /// In local coordinates.
    pub bounds: Bounds,
    time: f32,
}

impl PosedMesh {
    pub fn from_static(bvh: &Arc<Bvh>) -> Self {
        Self { bvh: Arc::clone(bvh), inverse_transform: Affine3A::IDENTITY, bounds: bvh.bounds(), time: 0.0 }
    }

    /// Samples the motion through `poses` densely enough for a continuous trail.
    pub fn sample_motion(bvh: &Arc<Bvh>, poses: &[TimedPose]) -> Vec<Self> {
        let Bounds { min, max } = bvh.bounds();
        let corners: [Vec3; 8] = std::array::from_fn(|index| {
            Vec3A::select(glam::BVec3A::new(index & 1 > 0, index & 2 > 0, index & 4 > 0), max, min).into()
        });
        let place_corners = |pose: &TimedPose| corners.map(|corner| pose.transform.transform_point3(corner));
        // The largest displacement of a corner, in steps.
        let count_steps = |start: &TimedPose, end: &TimedPose| {
            let [start, end] = [start, end].map(place_corners);
            let diagonal = start[0].distance(start[7]).max(end[0].distance(end[7]));
            let displacement = start.iter().zip(end).map(|(start, end)| start.distance(end)).fold(0.0, f32::max);
            displacement / (POSE_STEP * diagonal).max(f32::MIN_POSITIVE)
        };
        let count_interval_steps =
            |[start, end]: &[TimedPose; 2]| if start.time < end.time { count_steps(start, end) } else { 0.0 };
        let coarsening = (poses.array_windows().map(count_interval_steps).sum::<f32>() / MAX_POSE_COUNT).max(1.0);

        let mut samples = Vec::from_iter(poses.first().copied());
        for interval @ [start, end] in poses.array_windows() {
            let step_count = (count_interval_steps(interval) / coarsening).ceil().max(1.0) as usize;
            samples.extend((1..step_count).map(|step| interpolate_pose(start, end, step as f32 / step_count as f32)));
            if count_steps(&samples[samples.len() - 1], end) > 0.5 * coarsening {
                samples.push(*end);
            }
        }
        samples.extend(poses.last().filter(|_| poses.len() > 1));
        let hull_points: Vec<Vec3> = if bvh.triangle_count() * samples.len() <= MAX_EXACT_BOUNDS_COST {
            (0..bvh.triangle_count() as u32).flat_map(|triangle| bvh.get_triangle(triangle)).collect()
        } else {
            corners.to_vec()
        };
        let create_mesh = |pose: &TimedPose| Self {
            bvh: Arc::clone(bvh),
            inverse_transform: pose.transform.inverse(),
            bounds: Bounds::from_points(hull_points.iter().map(|&point| pose.transform.transform_point3(point))),
            time: pose.time,
        };
        // An animation may hide an object by a scale of zero.
        samples.iter().map(create_mesh).filter(|mesh| mesh.inverse_transform.is_finite()).collect()
    }

    /// Returns the contact of a stamp, which presses only the snow that it intersects.
    pub fn find_stamp_contact(&self, point: &SnowPoint) -> Option<Contact> {
        let top = point.floor + point.depth;
        let min_sunken_height = (point.floor - MAX_SUNKEN_DEPTH * point.depth).max(point.layer.min_height);
        if self.bounds.min.y >= top || self.bounds.max.y < min_sunken_height {
            return None;
        }
        let (mut underside, mut min_height, mut lower_count) = (f32::INFINITY, f32::INFINITY, 0);
        // What is above the snow matters only if the stamp reaches the support.
        let max_height = if self.bounds.min.y > point.floor { top } else { f32::INFINITY };
        self.for_each_height(point.xz, max_height, |height| {
            min_height = min_height.min(height);
            if height > point.floor { underside = underside.min(height) } else { lower_count += 1 }
        });
        let encloses_support = underside.is_finite() && (lower_count % 2 == 1 || point.layer.is_lowest());
        let reaches_support = lower_count > 0 && (encloses_support || min_height >= min_sunken_height);
        Contact::new(if reaches_support { point.depth } else { top - underside }, self.time)
    }

    /// Returns the contact of a shovel, which clears the layer that the mesh lies on or above.
    pub fn find_shovel_contact(&self, point: &SnowPoint) -> Option<Contact> {
        let mut is_in_layer = false;
        self.for_each_height(point.xz, f32::INFINITY, |height| is_in_layer |= point.layer.contains_height(height));
        is_in_layer.then_some(Contact { penetration: f32::INFINITY, time: self.time })
    }

    fn for_each_height(&self, xz: Vec2, max_height: f32, mut visit_height: impl FnMut(f32)) {
        let margin = SEGMENT_MARGIN * self.bounds.size().length();
        let (start, end) = (self.bounds.min.y - margin, self.bounds.max.y.min(max_height) + margin);
        let origin = self.inverse_transform.transform_point3(from_xz(xz, start));
        let displacement = self.inverse_transform.transform_vector3(Vec3::Y * (end - start));
        self.bvh.view().for_each_hit(origin, displacement, |hit| visit_height(lerp(start, end, hit.t)));
    }
}

fn interpolate_pose(start: &TimedPose, end: &TimedPose, t: f32) -> TimedPose {
    let [(start_scale, start_rotation, start_translation), (end_scale, end_rotation, end_translation)] =
        [start, end].map(|pose| pose.transform.to_scale_rotation_translation());
    let transform = Affine3A::from_scale_rotation_translation(
        start_scale.lerp(end_scale, t),
        start_rotation.slerp(end_rotation, t),
        start_translation.lerp(end_translation, t),
    );
    TimedPose { time: lerp(start.time, end.time, t), transform }
}

/// Returns boxes of about `tile_size` that together cover the plan of the triangles of `bvh`.
pub(super) fn cover_with_tiles(bvh: &Bvh, tile_size: f32) -> Vec<Bounds> {
    let tile_size = tile_size.max(bvh.bounds().size().max_element() / MAX_TILES_PER_SIDE);
    let (mut tiles, mut pending_tiles) = (Vec::new(), vec![bvh.bounds()]);
    while let Some(tile) = pending_tiles.pop() {
        let mut content = Bounds::EMPTY;
        let _ = bvh.view().for_each_triangle(tile, |_, corners| {
            if overlaps_in_plan(corners.map(|corner| corner.xz()), tile) {
                content = content.union(Bounds::from_points(corners));
            }
            ControlFlow::<()>::Continue(())
        });
        let tile = Bounds { min: tile.min.max(content.min), max: tile.max.min(content.max) };
        let axis = if tile.size().x > tile.size().z { 0 } else { 2 };
        let middle = tile.centre()[axis];
        if tile.size()[axis] > tile_size && middle > tile.min[axis] && middle < tile.max[axis] {
            let (mut first, mut second) = (tile, tile);
            (first.max[axis], second.min[axis]) = (middle, middle);
            pending_tiles.extend([first, second]);
        } else if content != Bounds::EMPTY {
            tiles.push(tile);
        }
    }
    tiles
}

/// Whether no edge of the triangle separates it from `tile`. Their bounding boxes are known to overlap.
fn overlaps_in_plan(corners: [Vec2; 3], tile: Bounds) -> bool {
    let [a, b, c] = corners.map(|corner| corner - tile.centre().xz());
    [[a, b, c], [b, c, a], [c, a, b]].into_iter().all(|[start, end, opposite]| {
        let normal = (end - start).perp();
        let (radius, [edge, apex]) =
            (0.5 * tile.size().xz().dot(normal.abs()), [start, opposite].map(|point| point.dot(normal)));
        edge.min(apex) <= radius && edge.max(apex) >= -radius
    })
}
