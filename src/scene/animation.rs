//! The animation of an added mesh: keyframes with one topology, between which it is interpolated linearly.

use nalgebra::Vector3;

use super::appearance::Appearance;

/// The frames in one second of an animated file.
pub(crate) const FRAME_RATE: f64 = 24.0;

/// How an [`AddedMesh`](super::AddedMesh), which is itself the last frame, looks in the earlier ones.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MeshAnimation {
    /// In ascending order, from frame 1 to the last frame.
    pub keyframes: Vec<Keyframe>,
    /// For each vertex, the time at which snow arrived there, as a fraction of the animation.
    pub arrival_times: Vec<f32>,
    /// The speckled material with which solid snow starts as a dusting, in formats that can animate opacities.
    pub fade_appearance: Option<Appearance>,
}

/// The state of a mesh in one frame. Each attribute has one value for each position.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Keyframe {
    /// Its number, from 1.
    pub frame: usize,
    /// The displacements from the mesh's positions. They move absent snow under its support.
    pub offsets: Vec<[f32; 3]>,
    /// Unit normals.
    pub normals: Vec<[f32; 3]>,
    /// As [`AddedMesh::opacities`](super::AddedMesh::opacities). It is empty if the mesh does not fade.
    pub opacities: Vec<f32>,
}

impl MeshAnimation {
    /// Interpolates between the keyframes around `frame`.
    pub fn sample_frame(&self, frame: usize) -> Keyframe {
        let index = self.keyframes.partition_point(|keyframe| keyframe.frame < frame).min(self.keyframes.len() - 1);
        let (start, end) = (&self.keyframes[index.saturating_sub(1)], &self.keyframes[index]);
        if frame >= end.frame || index == 0 {
            return Keyframe { frame, ..end.clone() };
        }
        let t = (frame - start.frame) as f32 / (end.frame - start.frame) as f32;
        let interpolate = |(&start, &end): (&[f32; 3], &[f32; 3])| Vector3::from(start).lerp(&end.into(), t);
        let normalize = |normal: Vector3<f32>| normal.try_normalize(f32::EPSILON).unwrap_or(Vector3::y()).into();
        Keyframe {
            frame,
            offsets: start.offsets.iter().zip(&end.offsets).map(interpolate).map(Into::into).collect(),
            normals: start.normals.iter().zip(&end.normals).map(interpolate).map(normalize).collect(),
            opacities: start
                .opacities
                .iter()
                .zip(&end.opacities)
                .map(|(start, end)| start + t * (end - start))
                .collect(),
        }
    }

    /// Returns the greatest opacity of each vertex in any frame.
    pub(crate) fn compute_peak_opacities(&self) -> Vec<f32> {
        let merge = |peaks: Vec<f32>, other: Vec<f32>| peaks.into_iter().zip(other).map(|(a, b)| a.max(b)).collect();
        self.keyframes.iter().map(|keyframe| keyframe.opacities.clone()).reduce(merge).unwrap_or_default()
    }
}
