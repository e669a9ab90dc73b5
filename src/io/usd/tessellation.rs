//! Chooses a subdivision level for each mesh, within a budget for the whole stage, and triangulates the meshes.

use rayon::prelude::*;

use super::context::format_prim;
use super::mesh_reader::ControlMesh;
use crate::io::error::ParseError;
use crate::io::limits;
use crate::io::model::compute_extent_and_centre;
use crate::io::model_assembly::MeshObject;
use crate::io::triangle_mesh::TriangleMesh;
use crate::settings::{Length, Message, message};

/// The distance from the limit surface that is accepted, in metres. It is well below any visible depth of snow.
const TOLERANCE: f64 = 0.002;
/// The same for a small mesh, as a fraction of its extent. Tuned by eye.
const RELATIVE_TOLERANCE: f64 = 0.002;
const MAX_LEVEL: u32 = 5;
/// The triangles that levels above the first may give a stage, without and with instances. Tuned for 1 GB of memory.
const MAX_STORED_TRIANGLES: usize = 4_000_000;
const MAX_PLACED_TRIANGLES: usize = 12_000_000;

/// How finely one mesh must be subdivided.
#[derive(Clone, Copy, Default)]
struct Requirement {
    copy_count: usize,
    /// The estimated distance from the limit surface at level 0, in metres, for the largest copy.
    error: f64,
    level: u32,
}

/// `unit` is in metres. Adds a warning if a level had to be lowered.
pub(super) fn tessellate_meshes(
    meshes: Vec<ControlMesh>,
    objects: &[MeshObject],
    unit: f64,
    warnings: &mut Vec<Message>,
) -> Result<Vec<TriangleMesh>, ParseError> {
    let requirements = compute_requirements(&meshes, objects, unit);
    let count_triangles = |levels: &[u32], counts_copies: bool| -> usize {
        let count = |((mesh, requirement), &level): ((&ControlMesh, &Requirement), _)| {
            let count = mesh.subdivision.as_ref().map_or_else(
                || mesh.polygons.count_triangles(),
                |surface| surface.count_triangles(&mesh.polygons, level),
            );
            count * if counts_copies { requirement.copy_count } else { 1 }
        };
        meshes.iter().zip(&requirements).zip(levels).map(count).sum()
    };
    let lower_levels = |reduction: u32| -> Vec<u32> {
        requirements
            .iter()
            .map(|requirement| requirement.level.saturating_sub(reduction).max(requirement.level.min(1)))
            .collect()
    };
    let control_levels = vec![0; meshes.len()];
    let fits_budget = |levels: &Vec<u32>| {
        [(false, MAX_STORED_TRIANGLES), (true, MAX_PLACED_TRIANGLES)].into_iter().all(|(counts_copies, budget)| {
            count_triangles(levels, counts_copies) <= budget + count_triangles(&control_levels, counts_copies)
        })
    };
    let levels = (0..MAX_LEVEL).map(lower_levels).find(fits_budget).unwrap_or_else(|| {
        let levels = lower_levels(MAX_LEVEL);
        if count_triangles(&levels, true) <= limits::MAX_TRIANGLES / 2 { levels } else { control_levels.clone() }
    });
    let errors = requirements
        .iter()
        .zip(&levels)
        .zip(&meshes)
        .filter(|((requirement, level), _)| **level < requirement.level)
        .map(|((requirement, &level), mesh)| (requirement.error / 4_f64.powi(level as i32), &mesh.path));
    if let Some((error, path)) = errors.filter(|(error, _)| *error > TOLERANCE).max_by(|a, b| a.0.total_cmp(&b.0)) {
        let error = Length::from_metres(error);
        warnings.push(message!(
            format_prim(path),
            ": subdivision was limited to save memory, and may be {error} from the limit surface"
        ));
    }

    let triangulate = |(ControlMesh { path, polygons, subdivision }, level)| {
        let polygons = match subdivision {
            Some(surface) => surface.tessellate(polygons, level),
            None => polygons,
        };
        TriangleMesh::from_polygons(&polygons).map_err(|cause| cause.at(format_prim(path)))
    };
    // Collecting all results first makes the reported error independent of the thread count.
    meshes.into_par_iter().zip(levels).map(triangulate).collect::<Vec<_>>().into_iter().collect()
}

fn compute_requirements(meshes: &[ControlMesh], objects: &[MeshObject], unit: f64) -> Vec<Requirement> {
    // For each mesh, its copy count and the maximum length of its unit in metres.
    let mut uses = vec![(0, 0.0_f64); meshes.len()];
    for MeshObject { mesh_index, transforms, .. } in objects {
        let scales = transforms.iter().flat_map(|transform| [0, 1, 2].map(|axis| unit * transform.column(axis).norm()));
        let (copy_count, max_scale) = uses[*mesh_index];
        uses[*mesh_index] = (copy_count + transforms.len(), scales.fold(max_scale, f64::max));
    }
    let compute_requirement = |(mesh, (copy_count, scale)): (&ControlMesh, (usize, f64))| {
        let Some(surface) = &mesh.subdivision else { return Requirement { copy_count, ..Requirement::default() } };
        let error = scale * surface.estimate_error(&mesh.polygons);
        let tolerance =
            TOLERANCE.min(RELATIVE_TOLERANCE * scale * compute_extent_and_centre(&mesh.polygons.positions).0);
        Requirement { copy_count, error, level: ((error / tolerance).log(4.0).ceil() as u32).clamp(1, MAX_LEVEL) }
    };
    meshes.par_iter().zip(uses).map(compute_requirement).collect()
}
