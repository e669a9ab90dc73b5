//! Converts normals and keyframes from the simulation's coordinates to the file's.

use std::sync::Arc;

use glam::Vec3;
use nalgebra::Vector3;
use rayon::prelude::*;

use crate::meshing::MeshPoses;
use crate::scene::{AddedMesh, Appearance, Keyframe, LocalTransform, MeshAnimation};

pub(super) fn convert_normals(normals: &[Vec3], transform: &LocalTransform) -> Vec<[f32; 3]> {
    let convert_normal =
        |normal: &Vec3| transform.frame.rotate_to_file(Vector3::from(normal.to_array()).cast()).cast::<f32>().into();
    normals.par_iter().map(convert_normal).collect()
}

/// Moves `mesh` to the last of its poses, and stores all of them as its keyframes at `frames`.
pub(super) fn animate_mesh(
    mut mesh: AddedMesh,
    MeshPoses { poses, arrival_times }: MeshPoses,
    frames: &[usize],
    fade_appearance: Option<Appearance>,
    transform: &LocalTransform,
) -> AddedMesh {
    let last_pose = &poses[poses.len() - 1];
    mesh.positions = last_pose.positions.par_iter().map(|&position| transform.to_file(position)).collect();
    mesh.normals = convert_normals(&last_pose.normals, transform);
    mesh.depths.iter_mut().zip(&last_pose.ratios).for_each(|(depth, ratio)| *depth *= ratio);
    mesh.opacities.iter_mut().zip(&last_pose.opacities).for_each(|(opacity, &last_opacity)| *opacity = last_opacity);
    let has_opacities = fade_appearance.is_some() || !mesh.opacities.is_empty();
    let compute_offset = |(&position, &last_position): (&Vec3, &[f64; 3])| {
        (Vector3::from(transform.to_file(position)) - Vector3::from(last_position)).cast::<f32>().into()
    };
    let keyframes = poses.into_iter().zip(frames).map(|(pose, &frame)| Keyframe {
        frame,
        offsets: pose.positions.par_iter().zip(&mesh.positions).map(compute_offset).collect(),
        normals: convert_normals(&pose.normals, transform),
        opacities: if has_opacities { pose.opacities } else { Vec::new() },
    });
    mesh.animation = Some(Arc::new(MeshAnimation { keyframes: keyframes.collect(), arrival_times, fade_appearance }));
    mesh
}
