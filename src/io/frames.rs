//! Names the numbered files of an animation, and prepares animated meshes for what a format can store.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use crate::scene::AddedMesh;

/// Returns `pattern` with the last run of `#` in its file name replaced by `frame`, or `None` if it has no `#`.
pub(crate) fn format_frame_path(pattern: &Path, frame: usize) -> Option<PathBuf> {
    let name = pattern.file_name()?.to_str()?;
    let (start, suffix) = name.split_at(name.rfind('#')? + 1);
    let prefix = start.trim_end_matches('#');
    Some(pattern.with_file_name(format!("{prefix}{frame:0width$}{suffix}", width = start.len() - prefix.len())))
}

/// Returns `mesh` with the material and the opacities that all its frames share: the greatest of each vertex.
/// Solid snow keeps its own material unless the format `can_fade` it.
pub(super) fn resolve_fading(mesh: &AddedMesh, can_fade: bool) -> Cow<'_, AddedMesh> {
    let Some(animation) = &mesh.animation else { return Cow::Borrowed(mesh) };
    let fade_appearance = animation.fade_appearance.as_ref().filter(|_| can_fade);
    if fade_appearance.is_none() && mesh.opacities.is_empty() {
        return Cow::Borrowed(mesh);
    }
    let appearance = fade_appearance.unwrap_or(&mesh.appearance).clone();
    Cow::Owned(AddedMesh { appearance, opacities: animation.compute_peak_opacities(), ..mesh.clone() })
}

/// Returns one frame of a mesh from [`resolve_fading`]. A format that cannot fade keeps the opacities, since they
/// decide the order of its triangles.
pub(super) fn extract_frame(mesh: &AddedMesh, frame: usize, can_fade: bool) -> AddedMesh {
    let mut still = AddedMesh { animation: None, ..mesh.clone() };
    if let Some(keyframe) = mesh.animation.as_ref().map(|animation| animation.sample_frame(frame)) {
        let offsets = keyframe.offsets.as_flattened().iter();
        still
            .positions
            .as_flattened_mut()
            .iter_mut()
            .zip(offsets)
            .for_each(|(position, &offset)| *position += f64::from(offset));
        still.normals = keyframe.normals;
        if can_fade && !still.opacities.is_empty() {
            still.opacities = keyframe.opacities;
        }
    }
    still
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn last_run_of_hashes_in_the_file_name_is_the_frame() {
        for (pattern, expected) in
            [("a#/shot#2_###.glb", Some("a#/shot#2_012.glb")), ("#.obj", Some("12.obj")), ("a#/b.glb", None)]
        {
            assert_eq!(format_frame_path(pattern.as_ref(), 12), expected.map(PathBuf::from));
        }
    }
}
