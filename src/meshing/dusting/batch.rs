//! Discards the pieces of a scene that are too small to be drawn, before any time is spent on sampling them.

use rayon::prelude::*;

use super::patch::MIN_PATCH_VISIBILITY;
use super::sample_mesh::SampleMesh;
use crate::simulation::surface_samples::{FaceRun, SiteLookup, SurfaceSampler};

/// A large component is expected to keep this multiple of the square root of its triangle count, as its outline does.
const SIMPLIFIED_COUNT_FACTOR: f32 = 3.0;

/// A connected piece of the faces.
struct Component {
    triangles: Vec<[u32; 3]>,
    /// The estimated triangle count after simplification.
    simplified_count: f32,
    /// The estimated area that snow would hide for each of those triangles if it were exposed, in squared spacings.
    efficiency: f32,
    is_cut_out: bool,
}

/// The welded faces of one run.
pub(super) struct Batch {
    faces: SampleMesh,
    components: Vec<Component>,
}

impl Batch {
    /// Keeps the cut-outs only if `has_cut_outs`.
    pub fn new(sampler: &SurfaceSampler<'_>, sites: &SiteLookup<'_>, run: &FaceRun, has_cut_outs: bool) -> Self {
        let faces = SampleMesh::from_exposed_faces(sampler, sites, run);
        let measure_component = |triangles: Vec<[u32; 3]>| {
            let points = triangles.as_flattened().iter().map(|&vertex| &faces.vertices[vertex as usize].point);
            let point = points.max_by(|a, b| a.normal.y.total_cmp(&b.normal.y))?;
            let area: f32 = triangles.iter().map(|&triangle| faces.compute_area(triangle)).sum();
            let size = area / sites.find_spacing(point.position).powi(2);
            let (count, is_cut_out) = (triangles.len() as f32, point.support.is_cut_out);
            let simplified_count = if is_cut_out { count } else { count.min(SIMPLIFIED_COUNT_FACTOR * count.sqrt()) };
            (size > MIN_PATCH_VISIBILITY && (has_cut_outs || !is_cut_out)).then(|| {
                let efficiency = size * sampler.estimate_coverage(point) / simplified_count;
                Component { triangles, simplified_count, efficiency, is_cut_out }
            })
        };
        let components = faces.split_components().into_par_iter().filter_map(measure_component).collect();
        Self { faces, components }
    }

    pub fn count_card_triangles(&self) -> usize {
        self.components.iter().filter(|component| component.is_cut_out).map(|card| card.triangles.len()).sum()
    }

    /// Returns the faces of the components that have at least `min_efficiency`.
    pub fn into_mesh(self, min_efficiency: f32) -> SampleMesh {
        let components = self.components.into_iter().filter(|component| component.efficiency >= min_efficiency);
        self.faces.extract_submesh(components.flat_map(|component| component.triangles).collect())
    }
}

/// Returns the efficiency from which the components of `batches` are expected to simplify to `triangle_count`.
pub(super) fn find_min_efficiency(batches: &[Batch], triangle_count: f32) -> f32 {
    let components = batches.iter().flat_map(|batch| &batch.components);
    let mut estimates: Vec<(f32, f32)> = components.map(|piece| (piece.efficiency, piece.simplified_count)).collect();
    estimates.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let mut remaining_count = f64::from(triangle_count);
    let last_included = estimates.into_iter().find(|&(_, count)| {
        remaining_count -= f64::from(count);
        remaining_count < 0.0
    });
    last_included.map_or(0.0, |(efficiency, _)| efficiency)
}
