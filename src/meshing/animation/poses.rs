//! Moves the vertices of finished meshes to each keyframe.
//!
//! Thin snow fades out by its coverage. Where there is none, its vertices also sink under the support, for renderers
//! that animate only positions.

use glam::Vec3;
use rayon::prelude::*;

use super::timeline::Timeline;
use crate::math::{NearestPointIndex, smoothstep};
use crate::mesh::{AnchorKind, IndexedMesh};
use crate::simulation::SnowParameters;
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::surface_samples::thickness_to_coverage;

/// A vertex has risen out of its support at this coverage. Tuned by eye.
const RISEN_COVERAGE: f32 = 0.2;
/// A dusting counts as absent below this depth, in minimum solid thicknesses. Tuned by eye.
const MAX_ABSENT_DEPTH: f32 = 0.01;
/// The distance by which absent dusting sinks, in minimum solid thicknesses. It exceeds the dusting's offset.
const DUSTING_SINK_DEPTH: f32 = 1.5;
/// Dusting that is more than this many spacings from any site lies on foliage or on a wall.
const MAX_SITE_DISTANCE: f32 = 3.0;
/// A face of a clump belongs to its base if its normal has a smaller Y component.
const MAX_BASE_NORMAL_Y: f32 = -0.4;

/// One keyframe of a mesh. `opacities` are coverages, and `ratios` are depths relative to the mesh's own.
pub struct Pose {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    pub opacities: Vec<f32>,
    pub ratios: Vec<f32>,
}

pub struct MeshPoses {
    pub poses: Vec<Pose>,
    /// For each vertex, as a fraction of the run.
    pub arrival_times: Vec<f32>,
}

impl MeshPoses {
    /// Extends the poses to the vertices that were appended to `mesh` since it had `original_triangles`.
    pub fn follow_split(mut self, original_triangles: &[[u32; 3]], mesh: &IndexedMesh) -> Self {
        fn extend_attribute<T: Copy>(values: &mut Vec<T>, sources: &[u32]) {
            sources.iter().for_each(|&source| values.push(values[source as usize]));
        }
        let original_count = self.arrival_times.len();
        let mut sources = vec![0; mesh.positions.len()];
        let corners = mesh.triangles.as_flattened().iter().zip(original_triangles.as_flattened());
        corners.for_each(|(&vertex, &source)| sources[vertex as usize] = source);
        let sources = &sources[original_count..];
        for Pose { positions, normals, opacities, ratios } in &mut self.poses {
            [positions, normals].into_iter().for_each(|values| extend_attribute(values, sources));
            [opacities, ratios].into_iter().for_each(|values| extend_attribute(values, sources));
        }
        extend_attribute(&mut self.arrival_times, sources);
        self
    }
}

enum SinkRule {
    Always,
    WhileThin,
    /// For a dusting, which would otherwise be hidden for most of the time in which it fades in.
    WhileAbsent,
}

/// How one vertex follows the depth.
struct VertexMotion<'a> {
    /// For each keyframe.
    ratios: &'a [f32],
    /// The displacement at a ratio of 0, and per unit of ratio above 1.
    collapse: Vec3,
    growth: Vec3,
    /// The further displacement that hides it.
    sink: Vec3,
    sink_rule: SinkRule,
    /// The depth at a ratio of 1, in minimum solid thicknesses. It is at least 1.
    relative_depth: f32,
    /// The coverage at a ratio of 1.
    opacity: f32,
    arrival_time: f32,
    /// As [`Anchor::imprint`](crate::mesh::Anchor::imprint).
    imprint: (Vec3, f32),
}

impl VertexMotion<'_> {
    /// Returns the fraction of `sink` that applies in `keyframe`, in which the vertex has `coverage`.
    fn compute_sink_weight(&self, keyframe: usize, coverage: f32) -> f32 {
        match self.sink_rule {
            SinkRule::Always => 1.0,
            SinkRule::WhileThin => smoothstep(RISEN_COVERAGE, 0.0, coverage),
            SinkRule::WhileAbsent => f32::from(
                self.ratios[keyframe..].iter().take(2).all(|ratio| ratio * self.relative_depth < MAX_ABSENT_DEPTH),
            ),
        }
    }
}

pub struct Animator<'a> {
    pub timeline: &'a Timeline,
    shaped: &'a ShapedSnowpack,
    snow: &'a SnowParameters,
    site_index: NearestPointIndex,
    /// The points to which the clumps collapse.
    base_points: Vec<Vec3>,
    base_index: NearestPointIndex,
    /// Whether some snow disappears again, which would uncover an underside.
    has_losses: bool,
}

impl<'a> Animator<'a> {
    pub fn new(timeline: &'a Timeline, shaped: &'a ShapedSnowpack, snow: &'a SnowParameters, has_losses: bool) -> Self {
        let faces = shaped.canopy.clumps.iter().flat_map(|clump| {
            clump.triangles.iter().map(|triangle| triangle.map(|vertex| clump.positions[vertex as usize]))
        });
        let base_faces = faces.filter(|&[a, b, c]| (b - a).cross(c - a).normalize_or_zero().y < MAX_BASE_NORMAL_Y);
        let base_points: Vec<Vec3> = base_faces.map(|[a, b, c]| (a + b + c) / 3.0).collect();
        let site_positions = shaped.graph.map_sites(|site, _| shaped.graph.get_world_position(site));
        let (site_index, base_index) = (NearestPointIndex::new(&site_positions), NearestPointIndex::new(&base_points));
        Self { timeline, shaped, snow, site_index, base_points, base_index, has_losses }
    }

    /// `mesh` must have its anchors.
    pub fn pose_solid(&self, mesh: &IndexedMesh) -> MeshPoses {
        self.pose_mesh(mesh, |vertex| {
            let (position, anchor) = (mesh.positions[vertex], mesh.anchors[vertex]);
            let motion = match anchor.kind {
                AnchorKind::Site(site) => self.follow_site(site as usize),
                AnchorKind::NearestSite => self.follow_site(self.site_index.find_nearest(anchor.position).unwrap_or(0)),
                AnchorKind::Foliage => {
                    let base_point =
                        self.base_index.find_nearest(position).map_or(position, |index| self.base_points[index]);
                    return VertexMotion {
                        collapse: base_point - position,
                        ..self.follow_foliage(mesh.values[vertex])
                    };
                }
            };
            VertexMotion {
                collapse: anchor.position - position,
                growth: if anchor.is_underside { Vec3::ZERO } else { motion.growth },
                sink: anchor.sink,
                imprint: anchor.imprint,
                sink_rule: if anchor.is_underside && self.has_losses { SinkRule::Always } else { SinkRule::WhileThin },
                ..motion
            }
        })
    }

    pub fn pose_dusting(&self, mesh: &IndexedMesh) -> MeshPoses {
        self.pose_mesh(mesh, |vertex| {
            let (position, graph) = (mesh.positions[vertex], &self.shaped.graph);
            let is_near = |&site: &usize| {
                let spacing = graph.sites[site].voronoi_area.sqrt().max(graph.sites[site].spacing);
                graph.get_world_position(site).distance(position) < MAX_SITE_DISTANCE * spacing
            };
            let site = self.site_index.find_nearest(position).filter(is_near);
            VertexMotion {
                growth: Vec3::ZERO,
                sink: -mesh.normals[vertex] * DUSTING_SINK_DEPTH * self.snow.min_solid_thickness,
                opacity: mesh.values[vertex],
                ..site.map_or_else(|| self.follow_foliage(0.0), |site| self.follow_site(site))
            }
        })
    }

    /// The anchors of `mesh` are the roots from which the icicles grow.
    pub fn pose_ice(&self, mesh: &IndexedMesh) -> MeshPoses {
        self.pose_mesh(mesh, |vertex| VertexMotion {
            ratios: &self.timeline.ice_ratios,
            collapse: mesh.anchors[vertex].position - mesh.positions[vertex],
            ..self.follow_foliage(0.0)
        })
    }

    fn follow_site(&self, site: usize) -> VertexMotion<'a> {
        let depth = self.shaped.compute_unrounded_depth(site);
        VertexMotion {
            ratios: self.timeline.ratios.get_row(site as u32),
            growth: self.shaped.graph.direction_to_world(site, Vec3::Y) * depth,
            arrival_time: self.timeline.arrival_times[site],
            ..self.follow_foliage(depth)
        }
    }

    fn follow_foliage(&self, depth: f32) -> VertexMotion<'a> {
        let Timeline { frames, retained_ratios, .. } = self.timeline;
        let arrival_index = retained_ratios.iter().position(|&ratio| ratio > 0.0).unwrap_or(0);
        VertexMotion {
            ratios: retained_ratios,
            collapse: Vec3::ZERO,
            growth: Vec3::ZERO,
            sink: Vec3::ZERO,
            sink_rule: SinkRule::WhileAbsent,
            relative_depth: (depth / self.snow.min_solid_thickness).max(1.0),
            opacity: 1.0,
            imprint: (Vec3::ZERO, 0.0),
            arrival_time: frames[arrival_index] as f32 / frames[frames.len() - 1] as f32,
        }
    }

    fn pose_mesh(&self, mesh: &IndexedMesh, get_motion: impl Fn(usize) -> VertexMotion<'a> + Sync + Send) -> MeshPoses {
        let motions: Vec<VertexMotion<'a>> = (0..mesh.positions.len()).into_par_iter().map(get_motion).collect();
        let face_normals = compute_vertex_normals(&mesh.positions, mesh);
        let create_pose = |keyframe: usize| {
            crate::runtime::check_interrupt();
            let ratios: Vec<f32> = motions.iter().map(|motion| motion.ratios[keyframe]).collect();
            let coverages: Vec<f32> = motions
                .iter()
                .zip(&ratios)
                .map(|(motion, ratio)| thickness_to_coverage(ratio * motion.relative_depth))
                .collect();
            let frames = &self.timeline.frames;
            let time = frames[keyframe] as f32 / frames[frames.len() - 1] as f32;
            let get_pending_imprint =
                |motion: &VertexMotion<'_>| if time < motion.imprint.1 { motion.imprint.0 } else { Vec3::ZERO };
            let move_vertex = |(vertex, motion): (usize, &VertexMotion<'_>)| {
                let ratio = ratios[vertex];
                mesh.positions[vertex]
                    + motion.collapse * (1.0 - ratio).max(0.0)
                    + motion.growth * (ratio - 1.0).max(0.0)
                    - get_pending_imprint(motion) * ratio.min(1.0)
            };
            let mut positions: Vec<Vec3> = motions.iter().enumerate().map(move_vertex).collect();
            // The shading normals have detail that the simplified faces lack, and it fades with the depth.
            let bend_normal = |(vertex, normal): (usize, Vec3)| {
                if get_pending_imprint(&motions[vertex]) != Vec3::ZERO {
                    return normal;
                }
                let detail = mesh.normals[vertex] - face_normals[vertex];
                let weight = if motions[vertex].collapse == Vec3::ZERO { 1.0 } else { ratios[vertex].min(1.0) };
                (normal + detail * weight).normalize_or(mesh.normals[vertex])
            };
            let normals = compute_vertex_normals(&positions, mesh).into_iter().enumerate().map(bend_normal).collect();
            for ((position, motion), &coverage) in positions.iter_mut().zip(&motions).zip(&coverages) {
                *position += motion.sink * motion.compute_sink_weight(keyframe, coverage);
            }
            let opacities = motions.iter().zip(coverages).map(|(motion, coverage)| motion.opacity * coverage).collect();
            Pose { positions, normals, opacities, ratios }
        };
        MeshPoses {
            poses: (0..self.timeline.frames.len()).into_par_iter().map(create_pose).collect(),
            arrival_times: motions.iter().map(|motion| motion.arrival_time).collect(),
        }
    }
}

/// Returns the area-weighted normals of the triangles of `mesh` at `positions`. A collapsed vertex keeps its own.
fn compute_vertex_normals(positions: &[Vec3], mesh: &IndexedMesh) -> Vec<Vec3> {
    let mut sums = vec![Vec3::ZERO; positions.len()];
    for triangle in &mesh.triangles {
        let [a, b, c] = triangle.map(|vertex| positions[vertex as usize]);
        triangle.iter().for_each(|&vertex| sums[vertex as usize] += (b - a).cross(c - a));
    }
    sums.into_iter().zip(&mesh.normals).map(|(sum, &normal)| sum.normalize_or(normal)).collect()
}
