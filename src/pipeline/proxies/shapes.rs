//! Converts selected parts, motions and polylines to the shapes of the simulation. `None` stands for invalid geometry.

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::{Affine3A, DMat4, DVec3, Vec3, Vec3Swizzles};
use nalgebra::Matrix4;

use crate::bvh::{AlphaCutouts, Bvh};
use crate::scene::{Motion, Part, Scene, apply_affine_transform};
use crate::simulation::indentation::{ProxyShape, TimedPose};

/// Each of `parts` has the index of its scene and of that scene's matrix to local coordinates.
/// If `is_animated`, an object with motions gives those instead of its triangles.
pub(super) fn convert_parts(
    parts: &[(usize, &Part)],
    scenes: &[&Scene],
    matrices: &[Matrix4<f64>],
    is_animated: bool,
) -> Option<Vec<ProxyShape>> {
    let objects: BTreeSet<(usize, usize)> =
        parts.iter().map(|&(scene_index, part)| (scene_index, part.object)).collect();
    let mut motions: Vec<((usize, usize), &Motion)> = Vec::new();
    for (scene_index, scene) in scenes.iter().enumerate().filter(|_| is_animated) {
        let keyed_motions = scene.motions.iter().map(|motion| ((scene_index, motion.object), motion));
        motions.extend(keyed_motions.filter(|(key, motion)| objects.contains(key) && !motion.triangles.is_empty()));
    }
    motions.sort_by_key(|&(key, _)| key);

    let mut shapes = Vec::new();
    for object_motions in motions.chunk_by(|a, b| a.0 == b.0) {
        let times = object_motions.iter().flat_map(|(_, motion)| &motion.poses).map(|pose| pose.time);
        let time_range = [times.clone().fold(f64::INFINITY, f64::min), times.fold(f64::NEG_INFINITY, f64::max)];
        for &((scene_index, _), motion) in object_motions {
            shapes.push(convert_motion(motion, &matrices[scene_index], time_range)?);
        }
    }
    let mut triangles = Vec::new();
    for &(scene_index, part) in parts {
        if motions.binary_search_by_key(&(scene_index, part.object), |&(key, _)| key).is_err() {
            let corners: Vec<_> = scenes[scene_index].iter_corners(part.triangles.clone()).flatten().collect();
            triangles.extend_from_slice(convert_points(&corners, &matrices[scene_index])?.as_chunks().0);
        }
    }
    shapes.extend((!triangles.is_empty()).then(|| ProxyShape::Mesh(build_bvh(triangles))));
    Some(shapes)
}

pub(super) fn convert_points(points: &[[f64; 3]], matrix: &Matrix4<f64>) -> Option<Vec<Vec3>> {
    let convert_point =
        |&point| Some(DVec3::from(apply_affine_transform(matrix, point)).as_vec3()).filter(|point| point.is_finite());
    points.iter().map(convert_point).collect()
}

/// Returns the horizontal length of a polyline.
pub(super) fn measure_length(points: &[Vec3]) -> f64 {
    points.array_windows().map(|[start, end]| start.xz().as_dvec2().distance(end.xz().as_dvec2())).sum()
}

/// Centres the triangles on their origin, which keeps them precise, and about which their poses are interpolated.
fn convert_motion(motion: &Motion, to_local: &Matrix4<f64>, [start_time, end_time]: [f64; 2]) -> Option<ProxyShape> {
    let corners = motion.triangles.as_flattened();
    let centroid = corners.iter().map(|&corner| nalgebra::Vector3::from(corner)).sum::<nalgebra::Vector3<f64>>()
        / corners.len() as f64;
    let triangles = convert_points(corners, &Matrix4::new_translation(&-centroid))?.as_chunks().0.to_vec();
    let convert_pose = |pose: &crate::scene::Pose| {
        let matrix = (to_local * pose.transform).prepend_translation(&centroid);
        let transform = Affine3A::from_mat4(DMat4::from_cols_slice(matrix.as_slice()).as_mat4());
        let time = if end_time > start_time { (pose.time - start_time) / (end_time - start_time) } else { 0.0 };
        (transform.is_finite() && pose.time.is_finite()).then_some(TimedPose { time: time as f32, transform })
    };
    let poses = motion.poses.iter().map(convert_pose).collect::<Option<Vec<_>>>()?;
    poses.is_sorted_by_key(|pose| pose.time).then(|| ProxyShape::AnimatedMesh(build_bvh(triangles), poses))
}

fn build_bvh(triangles: Vec<[Vec3; 3]>) -> Arc<Bvh> {
    Arc::new(Bvh::new(triangles, AlphaCutouts::default()))
}
