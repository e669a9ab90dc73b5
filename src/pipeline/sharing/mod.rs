//! Decides which copies of a repeated mesh have their own snow, and which share that of a prototype.

mod copies;
mod groups;
#[cfg(test)]
mod tests;
mod variants;

use glam::{Vec2, Vec3};
use serde::{Deserialize, Serialize};

use super::analyzed_scene::AnalyzedScene;
use crate::bvh::Bvh;
use crate::settings::Settings;
use copies::{MeshCopy, collect_copies};
pub(super) use groups::InstanceGroup;
use groups::group_similar_instances;
use variants::select_variants;

/// The fraction of `max_sites` that the copies with their own snow may take. The rest is left for the ground.
const SITE_BUDGET_FRACTION: f32 = 1.0 / 3.0;
/// Fewer copies of a mesh than this keep their own snow and do not count against the budget, because they would be
/// divided into almost as many variants.
const MIN_SHARED_COPY_COUNT: usize = 8;

/// Counts of the copies of repeated meshes, without those that have a bare part.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Instances {
    /// The number of copies that have their own snow.
    pub own: usize,
    /// The number of copies that show a shared variant.
    pub shared: usize,
    /// The number of shared variants.
    pub variants: usize,
}

/// The parameters of a run on which automatic sharing depends.
pub(super) struct SharingParameters {
    /// The spacing of the features without focus, cameras or `detail`, in metres.
    pub default_spacing: f32,
    pub max_sites: usize,
    /// The direction of the wind in XZ, if there is wind.
    pub downwind: Option<Vec2>,
}

#[derive(Clone, Default)]
pub(super) struct SnowSharing {
    pub groups: Vec<InstanceGroup>,
    /// The number of copies of all repeated meshes, whether or not they are in a group.
    copy_count: usize,
}

impl SnowSharing {
    /// `viewpoints` are in local coordinates. `override_indices` identifies the overrides of each part, or is empty.
    pub fn new(
        analyzed: &AnalyzedScene<'_>,
        bvh: &Bvh,
        settings: &Settings,
        override_indices: &[usize],
        parameters: &SharingParameters,
        viewpoints: &[Vec3],
    ) -> Self {
        let AnalyzedScene { selection, metrics, .. } = analyzed;
        // Sharing needs one up direction for all copies.
        if metrics.atlas.is_some() {
            return Self::default();
        }
        let get_part_key = |part: usize| {
            (override_indices.get(part).copied(), analyzed.paint.as_ref().map(|paint| paint.get_layer_indices(part)))
        };
        let mut meshes = collect_copies(selection, &metrics.transform, get_part_key);
        let copy_count = meshes.iter().map(Vec::len).sum();
        meshes.iter_mut().for_each(|copies| copies.retain(MeshCopy::is_shareable));
        let frame = settings.frame();
        let groups = if settings.share_instances {
            // The highest copy becomes the prototype, because it is the least likely to be sheltered.
            let group_by_height = |mut copies: Vec<MeshCopy<'_>>| {
                copies.sort_by(|a, b| a.bounds.max.y.total_cmp(&b.bounds.max.y));
                group_similar_instances(copies.iter().map(|copy| copy.instance).collect(), frame)
            };
            meshes.into_iter().flat_map(group_by_height).collect()
        } else {
            // With `only`, every copy that is not bare is named.
            let is_named = |copy: &MeshCopy<'_>| {
                !settings.only.is_empty()
                    || selection.is_focused.get(copy.instance.parts.clone()).is_some_and(|flags| flags.contains(&true))
            };
            let site_budget = SITE_BUDGET_FRACTION * parameters.max_sites as f32;
            find_copies_over_budget(meshes, site_budget * parameters.default_spacing.powi(2), is_named, viewpoints)
                .iter()
                .flat_map(|copies| select_variants(copies, bvh, frame, parameters.downwind))
                .collect()
        };
        Self { groups, copy_count }
    }

    pub fn count_instances(&self) -> Instances {
        let shared = self.groups.iter().map(|group| 1 + group.copies.len()).sum();
        Instances { own: self.copy_count - shared, shared, variants: self.groups.len() }
    }
}

/// Returns the copies of each mesh whose upward area does not fit in `area_budget`, in m².
///
/// Named copies always fit, and the rest of the budget goes to the copies nearest to `viewpoints`. Without any, all
/// other copies fit together or not at all: a cheap mesh, such as a trunk, would still refine the ground around it.
fn find_copies_over_budget<'a>(
    mut meshes: Vec<Vec<MeshCopy<'a>>>,
    mut area_budget: f32,
    is_named: impl Fn(&MeshCopy<'_>) -> bool,
    viewpoints: &[Vec3],
) -> Vec<Vec<MeshCopy<'a>>> {
    meshes.retain(|copies| copies.len() >= MIN_SHARED_COPY_COUNT);
    for copies in &mut meshes {
        area_budget -= copies.extract_if(.., |copy| is_named(copy)).map(|copy| copy.upward_area).sum::<f32>();
    }
    let compute_distance = |copy: &MeshCopy<'_>| copy.bounds.compute_min_distance(viewpoints);
    let mut distances_and_areas: Vec<(f32, f32)> =
        meshes.iter().flatten().map(|copy| (compute_distance(copy), copy.upward_area)).collect();
    distances_and_areas.sort_by(|a, b| a.0.total_cmp(&b.0));
    let Some(&(min_shared_distance, _)) = distances_and_areas.iter().find(|(_, area)| {
        area_budget -= area;
        area_budget < 0.0
    }) else {
        return Vec::new();
    };
    meshes.iter_mut().for_each(|copies| copies.retain(|copy| compute_distance(copy) >= min_shared_distance));
    meshes.retain(|copies| copies.len() >= MIN_SHARED_COPY_COUNT);
    meshes
}
