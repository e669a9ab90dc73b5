//! Finds the parts that a renderer does not show as solid surfaces. The simulation and the preview both use the result.
//!
//! Transparency within a visible part is decided for each ray, by [`Material::is_transparent`].

mod decals;
mod hulls;
mod neighbourhood;
mod sampling;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::scene::{Alpha, Frame, LocalTransform, Material, Part, Scene};
use neighbourhood::PartBounds;

/// How a renderer shows a part of a scene. Only visible parts hold or stop snow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Visibility {
    /// As a surface, which may be glass or have holes.
    Visible,
    /// Not at all, because of its material's alpha or its vertex alpha.
    Invisible,
    /// As a soft tint of the surface below it, such as a baked shadow.
    Decal,
    /// As an outline: it is an inward-facing shell around an object, whose near side is culled.
    OutlineHull,
}

/// Returns the visibility of each of the scene's parts. All copies of a repeated part get the result of the first.
pub fn classify_parts(scene: &Scene, frame: Frame) -> Vec<Visibility> {
    let mut visibilities = vec![Visibility::Visible; scene.parts.len()];
    let copy_groups = group_copies(scene);
    let Some(first_group) = copy_groups.first() else { return visibilities };
    let origin = frame.to_metres(scene.corners(scene.parts[first_group[0]].triangles.start)[0].into());
    let transform = LocalTransform { frame, origin };

    let candidates: Vec<Candidate> =
        copy_groups.par_iter().map(|copies| classify_in_isolation(scene, &transform, copies[0])).collect();
    let (mut decal_candidates, mut hull_candidates) = (Vec::new(), Vec::new());
    for (copies, candidate) in copy_groups.iter().zip(candidates) {
        match candidate {
            Candidate::Resolved(visibility) => copies.iter().for_each(|&index| visibilities[index] = visibility),
            Candidate::Decal(candidate) => decal_candidates.push(candidate),
            Candidate::Hull => hull_candidates.push(copies[0]),
        }
    }
    if decal_candidates.is_empty() && hull_candidates.is_empty() {
        return visibilities;
    }
    let bounds = PartBounds::new(scene, transform, |index| visibilities[index] == Visibility::Visible);
    let decal_indices = decals::select_decals(&bounds, &decal_candidates);
    let hull_indices = hulls::select_hulls(&bounds, hull_candidates);
    decal_indices.into_iter().for_each(|index| visibilities[index] = Visibility::Decal);
    hull_indices.into_iter().for_each(|index| visibilities[index] = Visibility::OutlineHull);
    for copies in &copy_groups {
        let visibility = visibilities[copies[0]];
        copies.iter().for_each(|&index| visibilities[index] = visibility);
    }
    visibilities
}

/// The classification of a part before its neighbours are considered.
enum Candidate {
    Resolved(Visibility),
    Decal(decals::DecalCandidate),
    Hull,
}

/// Groups the indices of the parts that have the same stored triangles and material, if the material can hide them.
fn group_copies(scene: &Scene) -> Vec<Vec<usize>> {
    let can_hide = |material: &Material| material.alpha != Alpha::Opaque || hulls::is_hull_material(material);
    let mut group_indices = FxHashMap::default();
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (part_index, part) in scene.parts.iter().enumerate() {
        if part.triangles.is_empty() || !scene.get_material(part).is_some_and(can_hide) {
            continue;
        }
        let stored_triangles = scene.iter_placements(part.triangles.clone()).next().map(|run| run.stored_triangles());
        let group_index =
            *group_indices.entry((stored_triangles, part.triangles.len(), part.material)).or_insert(groups.len());
        if group_index == groups.len() {
            groups.push(Vec::new());
        }
        groups[group_index].push(part_index);
    }
    groups
}

fn classify_in_isolation(scene: &Scene, transform: &LocalTransform, part_index: usize) -> Candidate {
    let part = &scene.parts[part_index];
    match scene.get_material(part) {
        Some(material) if is_invisible(scene, part, material) => Candidate::Resolved(Visibility::Invisible),
        Some(material) if material.is_snow_decal() => Candidate::Resolved(Visibility::Decal),
        Some(material) if scene.parts.len() > 1 => {
            match decals::DecalCandidate::new(scene, transform, part_index, material) {
                Some(candidate) => Candidate::Decal(candidate),
                None if hulls::is_hull_material(material) && hulls::is_inward_facing(scene, part) => Candidate::Hull,
                None => Candidate::Resolved(Visibility::Visible),
            }
        }
        _ => Candidate::Resolved(Visibility::Visible),
    }
}

/// Whether `part` is transparent at every vertex even where its texture is opaque. No texture is decoded.
fn is_invisible(scene: &Scene, part: &Part, material: &Material) -> bool {
    scene.iter_placements(part.triangles.clone()).all(|placement| {
        let vertices = scene.triangles[placement.stored_triangles()].as_flattened();
        vertices.iter().all(|&vertex| material.is_transparent(u8::MAX, scene.get_vertex_colour(vertex)[3]))
    })
}
