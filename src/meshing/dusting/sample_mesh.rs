//! Welds the exposed faces of a run into a mesh whose vertices are surface samples. The constants are tuned by eye.

use glam::{Vec2, Vec3, Vec3A};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::math::ConnectedComponents;
use crate::mesh::compact_indices;
use crate::simulation::surface_samples::{Face, FaceRun, SiteLookup, SurfacePoint, SurfaceSample, SurfaceSampler};

const TRIANGLES_PER_TASK: u32 = 1 << 12;
/// Faces that are shorter than this many spacings share one exposure test for each voxel of that size and direction.
const VOXEL_SIZE_IN_SPACINGS: f32 = 3.0;
/// Quantises each component of a normal to three values, so that the two sides of a thin wall are tested separately.
const NORMAL_BIN_SCALE: f32 = 1.2;
/// Faces around a vertex share a normal within this cosine (50°). Sharper edges are creases.
const MIN_SMOOTH_COSINE: f32 = 0.64;

#[derive(Clone, Copy)]
pub(super) struct SampleVertex {
    pub point: SurfacePoint,
    /// The image coordinates in the support's mask, if it has one.
    pub uv: Vec2,
    pub sample: SurfaceSample,
}

#[derive(Clone, Default)]
pub(super) struct SampleMesh {
    pub vertices: Vec<SampleVertex>,
    /// Anticlockwise around the normals.
    pub triangles: Vec<[u32; 3]>,
}

/// The faces that share a normal at one position.
#[derive(Default)]
struct SmoothingGroup {
    first_normal: Vec3,
    /// The sum of their normals, weighted by area.
    normal_sum: Vec3,
    /// The sum of the directions to their centroids.
    direction_sum: Vec3,
    face_count: f32,
    /// The index of another group at the same position.
    next: Option<u32>,
}

impl SampleMesh {
    /// Welds the faces of `run` that snow may reach. The vertices have no samples yet.
    pub fn from_exposed_faces(sampler: &SurfaceSampler<'_>, sites: &SiteLookup<'_>, run: &FaceRun) -> Self {
        let tasks: Vec<FaceRun> = run.split(TRIANGLES_PER_TASK).collect();
        let faces: Vec<Vec<Face>> = tasks.par_iter().map(|task| collect_exposed_faces(sampler, sites, task)).collect();
        let (groups, group_indices) = build_smoothing_groups(&faces);
        // The vertices of a group differ in their masks or their image coordinates, and form a linked list.
        let (mut list_heads, mut successors) = (vec![None; groups.len()], Vec::with_capacity(groups.len()));
        let mut vertices: Vec<SampleVertex> = Vec::with_capacity(groups.len());
        let weld_face = |(face, group_indices): (&Face, [u32; 3])| {
            [0, 1, 2].map(|corner| {
                let (group_index, uv) = (group_indices[corner] as usize, face.uvs[corner]);
                let mut candidates =
                    std::iter::successors(list_heads[group_index], |&index| successors[index as usize]);
                let is_same = |vertex: &SampleVertex| vertex.uv == uv && vertex.point.support.mask == face.support.mask;
                candidates.find(|&index| is_same(&vertices[index as usize])).unwrap_or_else(|| {
                    let group = &groups[group_index];
                    let normal = group.normal_sum.normalize_or(face.normal);
                    let concavity = normal.dot(group.direction_sum) / group.face_count;
                    let point =
                        SurfacePoint { position: face.corners[corner], normal, concavity, support: face.support };
                    successors.push(list_heads[group_index].replace(vertices.len() as u32));
                    vertices.push(SampleVertex { point, uv, sample: SurfaceSample::default() });
                    vertices.len() as u32 - 1
                })
            })
        };
        let triangles = faces.iter().flatten().zip(group_indices).map(weld_face).collect();
        Self { triangles, vertices }
    }

    pub fn get_corners(&self, triangle: [u32; 3]) -> [Vec3; 3] {
        triangle.map(|vertex| self.vertices[vertex as usize].point.position)
    }

    pub fn compute_area(&self, triangle: [u32; 3]) -> f32 {
        let [a, b, c] = self.get_corners(triangle);
        0.5 * (b - a).cross(c - a).length()
    }

    /// Returns the mesh that has `triangles`, and only the vertices that they reference.
    pub fn extract_submesh(&self, mut triangles: Vec<[u32; 3]>) -> Self {
        let vertices = compact_indices(&mut triangles).into_iter().map(|index| self.vertices[index as usize]).collect();
        Self { vertices, triangles }
    }

    /// Returns the triangles of each connected component.
    pub fn split_components(&self) -> Vec<Vec<[u32; 3]>> {
        let ConnectedComponents { labels, count } =
            ConnectedComponents::from_triangles(self.vertices.len(), &self.triangles);
        let mut components = vec![Vec::new(); count];
        self.triangles.iter().for_each(|&triangle| components[labels[triangle[0] as usize] as usize].push(triangle));
        components.retain(|triangles| !triangles.is_empty());
        components
    }
}

/// Most triangles of a dense model are hidden, so nearby small ones share a test. Large ones and cut-outs are left to
/// refinement.
fn collect_exposed_faces(sampler: &SurfaceSampler<'_>, sites: &SiteLookup<'_>, run: &FaceRun) -> Vec<Face> {
    let (mut voxel_size, mut exposed_voxels, mut last_voxel) = (None, FxHashMap::default(), None);
    let mut is_exposed = |face: &Face| {
        let [a, b, c] = face.corners.map(Vec3A::from);
        let voxel_size = *voxel_size.get_or_insert_with(|| VOXEL_SIZE_IN_SPACINGS * sites.find_spacing(a.into()));
        if face.support.is_cut_out || (a.max(b).max(c) - a.min(b).min(c)).max_element() > voxel_size {
            return true;
        }
        let key = [(a + b + c) / (3.0 * voxel_size), Vec3A::from(face.normal) * NORMAL_BIN_SCALE];
        let key = key.map(|key| (key + 0.5).floor().to_array().map(f32::to_bits));
        let voxel = last_voxel.filter(|&(last_key, _)| last_key == key).unwrap_or_else(|| {
            (key, *exposed_voxels.entry(key).or_insert_with(|| sampler.is_exposed(&face.compute_centroid(), sites)))
        });
        last_voxel.insert(voxel).1
    };
    let mut faces = Vec::new();
    sampler.for_each_face(run, f32::INFINITY, |face| {
        faces.extend((sampler.is_near_core(face.corners) && is_exposed(face)).then_some(*face));
    });
    faces
}

/// Returns the groups, and the index of the group of each corner of `faces`.
fn build_smoothing_groups(faces: &[Vec<Face>]) -> (Vec<SmoothingGroup>, Vec<[u32; 3]>) {
    let face_count = faces.iter().map(Vec::len).sum();
    let mut groups: Vec<SmoothingGroup> = Vec::with_capacity(face_count);
    let mut list_heads = FxHashMap::with_capacity_and_hasher(face_count, Default::default());
    let assign_corners = |face: &Face| {
        let centroid = face.compute_centroid().position;
        face.corners.map(|position| {
            let list_head: &mut Option<u32> = list_heads.entry(position.to_array().map(f32::to_bits)).or_default();
            let is_smooth = |&index: &u32| groups[index as usize].first_normal.dot(face.normal) > MIN_SMOOTH_COSINE;
            let mut candidates = std::iter::successors(*list_head, |&index| groups[index as usize].next);
            let index = candidates.find(is_smooth).unwrap_or(groups.len() as u32);
            if index as usize == groups.len() {
                let next = list_head.replace(index);
                groups.push(SmoothingGroup { first_normal: face.normal, next, ..SmoothingGroup::default() });
            }
            let group = &mut groups[index as usize];
            group.normal_sum += face.normal * face.area;
            group.direction_sum += (centroid - position).normalize_or_zero();
            group.face_count += 1.0;
            index
        })
    };
    let group_indices = faces.iter().flatten().map(assign_corners).collect();
    (groups, group_indices)
}
