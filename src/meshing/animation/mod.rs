//! Animates meshes with one topology. They are built for the greatest depth that each site ever has, and each
//! keyframe moves their vertices towards the support by the ratio of its own depth to that one.

mod keyframes;
mod poses;
mod timeline;

pub use poses::{Animator, MeshPoses};
pub use timeline::Timeline;
