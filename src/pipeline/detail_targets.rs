//! Collects the parts and positions towards which the settings direct the detail.

use super::analyzed_scene::AnalyzedScene;
use super::deformation::resolve_deformers;
use super::parameters::{DetailRole, DetailTargets, PartOverrides, ResolvedParameters, resolve_sharing};
use super::partition::MeshPartition;
use super::sharing::SnowSharing;
use crate::analysis::PatternError;
use crate::bvh::Bvh;
use crate::math::Bounds;
use crate::settings::Settings;

pub(super) fn resolve_parameters(
    analyzed: &AnalyzedScene<'_>,
    bvh: &Bvh,
    settings: &Settings,
) -> Result<ResolvedParameters, PatternError> {
    let selection = &analyzed.selection;
    let viewpoints = analyzed.viewpoints.clone();
    let sharing_parameters = resolve_sharing(settings, &analyzed.metrics, bvh.bounds());
    let overrides = PartOverrides::new(selection, settings)?;
    let sharing = SnowSharing::new(analyzed, bvh, settings, &overrides.set_indices, &sharing_parameters, &viewpoints);
    let partition = MeshPartition::new(&selection.scene, &sharing, false);
    let get_role = |triangle: u32| {
        let part_index = selection.scene.find_part_index(triangle as usize);
        if !MeshPartition::is_visible(partition.get_partition_id(triangle)) {
            DetailRole::HiddenCopy
        } else if selection.is_focused.get(part_index) == Some(&true) {
            DetailRole::Focused
        } else if !settings.only.is_empty() && selection.is_part_bare.get(part_index) == Some(&false) {
            DetailRole::Selected
        } else {
            DetailRole::Default
        }
    };
    let parts = selection.scene.parts.iter().filter(|part| !part.triangles.is_empty());
    let named_parts = parts
        .map(|part| (part, get_role(part.triangles.start as u32)))
        .filter(|(_, role)| matches!(role, DetailRole::Focused | DetailRole::Selected))
        .map(|(part, role)| {
            (Bounds::from_points(part.triangles.clone().flat_map(|triangle| bvh.get_triangle(triangle as u32))), role)
        })
        .collect();
    let targets =
        DetailTargets { get_role: &get_role, named_parts, viewpoints, sharing: &sharing, overrides: &overrides };
    let mut parameters = ResolvedParameters::new(settings, &analyzed.metrics, bvh.bounds(), &targets);
    resolve_deformers(&analyzed.proxies, &mut parameters, bvh);
    Ok(parameters)
}
