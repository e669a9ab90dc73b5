//! Samples the vertices of a mesh, and bisects its edges until they resolve the coverage.
//!
//! Whether an edge is split depends on that edge alone, so the mesh has no T-junctions. The constants are tuned by eye.

use glam::Vec3;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::sample_mesh::{SampleMesh, SampleVertex};
use crate::mesh::{bisect_triangle, get_half_edges};
use crate::simulation::surface_samples::{RayCache, SiteLookup, SurfacePoint, SurfaceSample, SurfaceSampler};

/// An edge is never split below this length, in spacings.
const MIN_EDGE_LENGTH: f32 = 3.2;
/// An edge of a cut-out, or with no visible snow at either end, is not tested below this length, in spacings.
const MIN_COARSE_EDGE_LENGTH: f32 = 10.0;
/// An edge is always split above this length, in spacings.
const MAX_EDGE_LENGTH: f32 = 20.0;
/// An edge is split if the coverage at its midpoint deviates from the mean of its ends by more than this.
const COVERAGE_TOLERANCE: f32 = 0.1;
/// A lower coverage is not drawn.
const MIN_VISIBLE_COVERAGE: f32 = 0.03;
/// Each round halves the edges, so this resolves a face of a million spacings.
const MAX_ROUND_COUNT: usize = 24;
/// The distance by which a sample moves into its triangle, in units of `min_solid_thickness`. Rays from the exact edge
/// of an interior wall would escape through the roof.
const SAMPLE_INSET: f32 = 0.5;
const SAMPLES_PER_TASK: usize = 256;

impl SampleMesh {
    /// Samples and refines the mesh, and removes the triangles that show no snow.
    pub fn refine(&mut self, sampler: &SurfaceSampler<'_>, sites: &SiteLookup<'_>) {
        let sample_vertex = |vertex: SampleVertex, centroid: Vec3, cache: &mut RayCache| {
            let position =
                vertex.point.position.move_towards(centroid, SAMPLE_INSET * sampler.snow.min_solid_thickness);
            SampleVertex {
                sample: sampler.sample_with_cache(&SurfacePoint { position, ..vertex.point }, sites, cache),
                ..vertex
            }
        };
        let mut centroids = vec![Vec3::ZERO; self.vertices.len()];
        for &triangle in &self.triangles {
            let centroid = self.compute_centroid(triangle);
            triangle.iter().for_each(|&vertex| centroids[vertex as usize] = centroid);
        }
        // The chunks are fixed, so the rays that they reuse do not depend on the thread count.
        let chunks = self.vertices.par_chunks_mut(SAMPLES_PER_TASK).zip(centroids.par_chunks(SAMPLES_PER_TASK));
        chunks.for_each(|(vertices, centroids)| {
            let mut cache = RayCache::default();
            for (vertex, &centroid) in vertices.iter_mut().zip(centroids) {
                *vertex = sample_vertex(*vertex, centroid, &mut cache);
            }
        });

        let mut active_triangles = std::mem::take(&mut self.triangles);
        // The vertex that splits each tested edge, if one does.
        let mut midpoints: FxHashMap<[u32; 2], Option<u32>> = FxHashMap::default();
        for _ in 0..MAX_ROUND_COUNT {
            let mut edges = Vec::new();
            for &triangle in &active_triangles {
                for edge in get_half_edges(triangle).map(sort_edge).into_iter().filter(|&edge| self.needs_test(edge)) {
                    midpoints.entry(edge).or_insert_with(|| {
                        edges.push((edge, self.compute_centroid(triangle)));
                        None
                    });
                }
            }
            let test_edge = |&(edge, centroid): &([u32; 2], Vec3)| {
                let ends = edge.map(|vertex| &self.vertices[vertex as usize]);
                let midpoint = sample_vertex(interpolate_midpoint(ends), centroid, &mut RayCache::default());
                needs_split(ends, midpoint.sample).then_some((edge, midpoint))
            };
            let splits: Vec<_> = edges.par_iter().with_min_len(SAMPLES_PER_TASK).filter_map(test_edge).collect();
            if splits.is_empty() {
                break;
            }
            for (edge, midpoint) in splits {
                midpoints.insert(edge, Some(self.vertices.len() as u32));
                self.vertices.push(midpoint);
            }
            active_triangles = self.split_triangles(active_triangles, &midpoints);
        }
        let triangles = std::mem::take(&mut self.triangles).into_iter().chain(active_triangles);
        self.triangles = triangles.filter(|&triangle| self.has_visible_snow(&triangle)).collect();
    }

    /// Returns the parts of the `triangles` that have a split edge, and appends the others to the mesh.
    fn split_triangles(
        &mut self,
        triangles: Vec<[u32; 3]>,
        midpoints: &FxHashMap<[u32; 2], Option<u32>>,
    ) -> Vec<[u32; 3]> {
        let (mut parts, vertices) = (Vec::new(), &self.vertices);
        let select_edge = |triangle: [u32; 3]| {
            let find_split = |(corner, edge): (usize, [u32; 2])| {
                let midpoint = (*midpoints.get(&sort_edge(edge))?)?;
                Some((measure_edge(edge.map(|vertex| &vertices[vertex as usize])), (corner, midpoint)))
            };
            let splits = get_half_edges(triangle).into_iter().enumerate().filter_map(find_split);
            splits.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, split)| split)
        };
        for triangle in triangles {
            bisect_triangle(triangle, &select_edge, &mut |leaf| {
                if leaf == triangle { self.triangles.push(leaf) } else { parts.push(leaf) }
            });
        }
        parts
    }

    fn compute_centroid(&self, triangle: [u32; 3]) -> Vec3 {
        self.get_corners(triangle).into_iter().sum::<Vec3>() / 3.0
    }

    fn has_visible_snow(&self, vertices: &[u32]) -> bool {
        let samples = vertices.iter().map(|&vertex| self.vertices[vertex as usize].sample);
        samples.clone().any(|sample| !sample.is_buried)
            && samples.clone().any(|sample| sample.coverage > MIN_VISIBLE_COVERAGE)
    }

    fn needs_test(&self, edge: [u32; 2]) -> bool {
        let ends @ [a, b] = edge.map(|vertex| &self.vertices[vertex as usize]);
        let is_detailed = self.has_visible_snow(&edge) && !a.point.support.is_cut_out;
        let min_length = if is_detailed { MIN_EDGE_LENGTH } else { MIN_COARSE_EDGE_LENGTH };
        measure_edge(ends) > min_length * a.sample.spacing.min(b.sample.spacing)
    }
}

fn sort_edge([a, b]: [u32; 2]) -> [u32; 2] {
    [a.min(b), a.max(b)]
}

fn measure_edge([a, b]: [&SampleVertex; 2]) -> f32 {
    a.point.position.distance(b.point.position)
}

fn interpolate_midpoint([a, b]: [&SampleVertex; 2]) -> SampleVertex {
    let point = SurfacePoint {
        position: a.point.position.midpoint(b.point.position),
        normal: (a.point.normal + b.point.normal).normalize_or(a.point.normal),
        concavity: a.point.concavity.midpoint(b.point.concavity),
        support: a.point.support,
    };
    SampleVertex { point, uv: a.uv.midpoint(b.uv), ..*a }
}

fn needs_split(ends @ [a, b]: [&SampleVertex; 2], midpoint: SurfaceSample) -> bool {
    let is_nonlinear = (midpoint.coverage - a.sample.coverage.midpoint(b.sample.coverage)).abs() > COVERAGE_TOLERANCE;
    let is_unresolved = if a.sample.is_buried && b.sample.is_buried { !midpoint.is_buried } else { is_nonlinear };
    is_unresolved || measure_edge(ends) > MAX_EDGE_LENGTH * midpoint.spacing
}
