//! Fits the patches of a dusting into a triangle count. The constants are tuned by eye.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::patch::Patch;

/// The maximum number of simplification passes. Each adds up to one tolerance to a patch's error.
const MAX_PASS_COUNT: usize = 3;
/// Omitting up to this fraction of the visible snow is preferred to another pass.
const MAX_OMITTED_FRACTION: f32 = 0.1;
/// A patch with more than this fraction of the visible snow is simplified further if it does not fit.
const MAJOR_PATCH_FRACTION: f32 = 0.1;
/// The multiple of the tolerance for such a patch. It is large enough to leave the triangle count as the only limit.
const UNLIMITED_COARSENESS: f32 = 1e9;

/// Returns the simplified patches that show the most snow with at most `max_triangle_count` drawn triangles.
pub(super) fn select_patches(patches: &[Patch], min_solid_thickness: f32, max_triangle_count: usize) -> Vec<Patch> {
    let compute_visibility = |patch: &Patch| patch.visibility * patch.copy_count as f32;
    let total_visibility: f32 = patches.iter().map(compute_visibility).sum();
    let simplify_patches = |patches: &mut Vec<Patch>| {
        let pending_patches = patches.par_iter_mut().filter(|patch| !patch.is_minimal);
        pending_patches.for_each(|patch| *patch = patch.simplify(min_solid_thickness, 1.0, 0));
        patches.retain(|patch| !patch.mesh.triangles.is_empty());
    };
    let mut patches = patches.to_vec();
    simplify_patches(&mut patches);
    for _ in 1..MAX_PASS_COUNT {
        let is_selected = sort_and_select(&mut patches, max_triangle_count);
        let omitted_patches = patches.iter().zip(is_selected).filter(|(_, is_selected)| !is_selected);
        if omitted_patches.map(|(patch, _)| compute_visibility(patch)).sum::<f32>()
            <= MAX_OMITTED_FRACTION * total_visibility
        {
            break;
        }
        simplify_patches(&mut patches);
    }
    let is_selected = sort_and_select(&mut patches, max_triangle_count);
    for (patch, is_selected) in patches.iter_mut().zip(is_selected) {
        let fraction = compute_visibility(patch) / total_visibility;
        if !is_selected && fraction > MAJOR_PATCH_FRACTION {
            let max_count = (fraction * max_triangle_count as f32) as usize / patch.copy_count;
            *patch = patch.simplify(min_solid_thickness, UNLIMITED_COARSENESS, max_count);
        }
    }
    let is_selected = sort_and_select(&mut patches, max_triangle_count);
    let selection = patches.into_iter().zip(is_selected);
    selection
        .filter(|(patch, is_selected)| *is_selected && !patch.mesh.triangles.is_empty())
        .map(|(patch, _)| patch)
        .collect()
}

/// Sorts `patches` by their visibility per triangle, and returns whether each still fits in `max_triangle_count`.
fn sort_and_select(patches: &mut [Patch], max_triangle_count: usize) -> Vec<bool> {
    let compute_efficiency = |patch: &Patch| patch.visibility / patch.mesh.triangles.len() as f32;
    // The bits of a non-negative `f32` are ordered as its value.
    patches.sort_by_cached_key(|patch| Reverse(compute_efficiency(patch).to_bits()));
    let mut remaining_count = max_triangle_count;
    let try_select = |patch: &Patch| {
        remaining_count.checked_sub(patch.count_drawn_triangles()).inspect(|&count| remaining_count = count).is_some()
    };
    patches.iter().map(try_select).collect()
}
