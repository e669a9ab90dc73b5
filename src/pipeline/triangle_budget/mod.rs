//! Meshes the snow within a budget of drawn triangles.
//!
//! The steps are tried in order until the snow fits: raise the tolerances outside the focus, then everywhere, then lift
//! their upper limits. From the end of the second, the least visible pieces may be left out instead.

mod pieces;

use super::parameters::ResolvedParameters;
use super::partition::MeshPartition;
use super::warnings::Warning;
use crate::mesh::IndexedMesh;
use crate::meshing::{Dusting, DustingMesh, SnowSurface, build_icicle_meshes};
use crate::simulation::melt::Icicle;
use pieces::PieceSelection;

/// Each step multiplies the simplification tolerance, or its upper limit, by this factor.
const COARSENING_FACTOR: f32 = 1.35;
const COARSENING_STEP_COUNT: i32 = 18;
const RELAXATION_STEP_COUNT: usize = 8;
/// Omitting up to this fraction of the pieces, weighted by their width, is preferred to lifting the limits. By area,
/// the ground would outweigh every cap on a post. Tuned by eye.
const MAX_OMITTED_WIDTH_FRACTION: f32 = 0.05;
/// A smaller omitted fraction gives no warning.
const MIN_REPORTED_FRACTION: f32 = 0.01;

/// The dusting may use this fraction of the budget, and also what the solid snow does not need. Tuned by eye.
const MIN_DUSTING_FRACTION: f32 = 0.1;
/// The icicles may use one in this many triangles of the budget, up to a fixed count. Tuned by eye.
const TRIANGLES_PER_ICE_TRIANGLE: usize = 6;
const MAX_ICE_TRIANGLES: usize = 500_000;
/// Each keyframe stores the vertices again.
const MAX_ANIMATED_ICE_TRIANGLES: usize = 60_000;

pub(super) struct TriangleBudget<'a> {
    pub partition: &'a MeshPartition<'a>,
    pub parameters: &'a ResolvedParameters,
}

impl TriangleBudget<'_> {
    /// Meshes the visible `icicles` within their part of the budget.
    pub fn build_ice_meshes(&self, icicles: &[Icicle]) -> Vec<IndexedMesh> {
        let max_count =
            self.parameters.settings.max_triangles.map_or(usize::MAX, |count| count / TRIANGLES_PER_ICE_TRIANGLE);
        let icicles = icicles.iter().map(|&icicle| (self.partition.get_partition_id(icicle.triangle), icicle));
        let visible_icicles = icicles.filter(|&(id, _)| MeshPartition::is_visible(id)).collect();
        let limit = if self.parameters.simulation.is_animated { MAX_ANIMATED_ICE_TRIANGLES } else { MAX_ICE_TRIANGLES };
        build_icicle_meshes(visible_icicles, max_count.min(limit), |id| self.partition.count_copies(id))
    }

    /// Returns the meshes in local coordinates, and a warning for each way in which the budget damaged them.
    /// They leave room for `ice`.
    pub fn build_meshes(
        &self,
        surface: SnowSurface<'_>,
        dusting: Option<Dusting>,
        ice: &[IndexedMesh],
    ) -> (Vec<IndexedMesh>, Vec<DustingMesh>, Vec<Warning>) {
        let max_triangles =
            self.parameters.settings.max_triangles.unwrap_or(usize::MAX) - self.count_drawn_triangles(ice);
        let build_dusting =
            |max_count| dusting.as_ref().map(|dusting| dusting.build_meshes(max_count)).unwrap_or_default();
        let (solid, mut dusting) = rayon::join(|| build_shells(&surface, 1.0), || build_dusting(usize::MAX));
        let count_dusting =
            |meshes: &[DustingMesh]| self.count_drawn_triangles(meshes.iter().map(|dusting| &dusting.mesh));
        let max_dusting_count = max_triangles
            .saturating_sub(self.count_drawn_triangles(&solid))
            .max((MIN_DUSTING_FRACTION * max_triangles as f32) as usize);
        if count_dusting(&dusting) > max_dusting_count {
            dusting = build_dusting(max_dusting_count);
        }
        let (solid, warnings) = self.fit_shells(surface, solid, max_triangles - count_dusting(&dusting));
        (solid, dusting, warnings)
    }

    /// Reduces `shells`, which were built from `surface`, to at most `budget` drawn triangles.
    fn fit_shells(
        &self,
        mut surface: SnowSurface<'_>,
        mut shells: Vec<IndexedMesh>,
        budget: usize,
    ) -> (Vec<IndexedMesh>, Vec<Warning>) {
        if self.count_drawn_triangles(&shells) <= budget {
            return (shells, Vec::new());
        }
        let ResolvedParameters { settings, focus_regions, .. } = self.parameters;
        let max_triangles = settings.max_triangles.unwrap_or(budget);
        let mut max_coarseness = 1.0_f32;
        for step in list_steps(!focus_regions.is_empty()) {
            let coarseness = match step {
                Step::Coarsen { coarseness, is_focus_locked } => {
                    surface.lock_regions(if is_focus_locked { focus_regions } else { &[] });
                    coarseness
                }
                Step::RelaxLimits => {
                    let selection = PieceSelection::new(self, &shells, budget);
                    if selection.omitted_width_fraction <= MAX_OMITTED_WIDTH_FRACTION && !selection.is_decimated {
                        return apply_selection(selection, shells, max_triangles);
                    }
                    surface.relax_limits(COARSENING_FACTOR);
                    max_coarseness
                }
            };
            max_coarseness = max_coarseness.max(coarseness);
            surface = surface.coarsen(coarseness);
            let coarser_shells = build_shells(&surface, max_coarseness);
            match self.count_drawn_triangles(&coarser_shells) {
                triangle_count if triangle_count > budget => shells = coarser_shells,
                triangle_count if 2 * triangle_count >= budget => return (coarser_shells, Vec::new()),
                // The step wastes most of the budget, so a part of the finer shells is the better result.
                _ => break,
            }
        }
        apply_selection(PieceSelection::new(self, &shells, budget), shells, max_triangles)
    }

    pub fn count_drawn_triangles<'m>(&self, meshes: impl IntoIterator<Item = &'m IndexedMesh>) -> usize {
        meshes.into_iter().map(|mesh| mesh.triangles.len() * self.partition.count_copies(mesh.partition_id)).sum()
    }
}

enum Step {
    /// Simplifies with `coarseness` times the tolerances.
    Coarsen { coarseness: f32, is_focus_locked: bool },
    /// Raises the upper limits of the tolerances, and simplifies again.
    RelaxLimits,
}

fn list_steps(has_focus: bool) -> impl Iterator<Item = Step> {
    let list_coarsening_steps = |is_focus_locked| {
        (1..=COARSENING_STEP_COUNT)
            .map(move |exponent| Step::Coarsen { coarseness: COARSENING_FACTOR.powi(exponent), is_focus_locked })
    };
    let focus_locks = has_focus.then_some(true).into_iter().chain([false]);
    focus_locks.flat_map(list_coarsening_steps).chain((0..RELAXATION_STEP_COUNT).map(|_| Step::RelaxLimits))
}

fn build_shells(surface: &SnowSurface<'_>, coarseness: f32) -> Vec<IndexedMesh> {
    remove_empty_meshes(surface.build_solid_meshes(coarseness))
}

fn remove_empty_meshes(mut meshes: Vec<IndexedMesh>) -> Vec<IndexedMesh> {
    meshes.retain(|mesh| !mesh.triangles.is_empty());
    meshes
}

fn apply_selection(
    selection: PieceSelection,
    shells: Vec<IndexedMesh>,
    max_triangles: usize,
) -> (Vec<IndexedMesh>, Vec<Warning>) {
    let fraction = selection.omitted_fraction;
    let warnings = [
        (fraction >= MIN_REPORTED_FRACTION)
            .then_some(Warning::SnowOmitted { max_triangles, fraction: fraction.into() }),
        selection.is_decimated.then_some(Warning::SnowDecimated { max_triangles }),
    ];
    (remove_empty_meshes(selection.extract_meshes(shells)), warnings.into_iter().flatten().collect())
}
