//! Lifts patches off their support, and merges them into meshes with texture coordinates.

use std::collections::BTreeMap;

use glam::{Vec2, Vec3};

use super::DustingParameters;
use super::patch::Patch;
use super::sample_mesh::SampleVertex;
use crate::mesh::{IndexedMesh, ProjectionAxis, VertexWelder};
use crate::simulation::graph::compute_up;
use crate::simulation::surface_samples::MaskKey;

/// The offset in spacings, at which speckles cast the shadow of a thin layer. Tuned by eye.
const OFFSET_PER_SPACING: f32 = 0.08;
/// The same on a cut-out, whose mask must stay aligned with the edges of its leaves. Tuned by eye.
const CUT_OUT_OFFSET_PER_SPACING: f32 = 0.012;
/// The limit on that offset, in units of `min_solid_thickness`. Below 1, so that the dusting passes under the solid.
const MAX_OFFSET_PER_THICKNESS: f32 = 0.9;
/// The offset per unit of coordinate magnitude, which exceeds the rounding error of a position.
const RELATIVE_OFFSET: f32 = 4.0 * f32::EPSILON;
/// Grains lie on top of a face's roughness, so the shading normal gains this multiple of the up vector. Tuned by eye.
const UPWARD_SHADING_BIAS: f32 = 0.35;

/// The dusting of one partition that has one mask.
pub struct DustingMesh {
    /// The vertex values are coverages.
    pub mesh: IndexedMesh,
    /// The image coordinates in the mask or, without a mask, the coordinates of a planar projection in metres.
    pub uvs: Vec<Vec2>,
    pub mask: Option<MaskKey>,
    /// The area in m², and the area in the image coordinates of the mask.
    pub areas: Vec2,
}

/// Returns the meshes in the order of their partitions and masks.
pub(super) fn merge_patches(patches: &[Patch], parameters: &DustingParameters) -> Vec<DustingMesh> {
    let mut meshes = BTreeMap::new();
    for patch in patches {
        let (partition_id, mask) = (patch.partition_id, patch.get_mask());
        let create_mesh = || {
            let mesh = IndexedMesh { partition_id, ..IndexedMesh::default() };
            DustingMesh { mesh, uvs: Vec::new(), mask, areas: Vec2::ZERO }
        };
        meshes.entry((partition_id, mask)).or_insert_with(create_mesh).append_patch(patch, parameters);
    }
    meshes.into_values().collect()
}

impl DustingMesh {
    fn append_patch(&mut self, patch: &Patch, parameters: &DustingParameters) {
        let (mut welder, first_index) = (VertexWelder::default(), self.uvs.len() as u32);
        for &triangle in &patch.mesh.triangles {
            let normal: Vec3 = triangle.iter().map(|&vertex| patch.mesh.vertices[vertex as usize].point.normal).sum();
            let axis = self.mask.is_none().then(|| ProjectionAxis::from_normal(normal));
            let weld_vertex = |vertex: u32| first_index + welder.get_or_insert_with((vertex, axis), || (vertex, axis));
            self.mesh.triangles.push(triangle.map(weld_vertex));
        }
        let centre = parameters.atlas.map(|atlas| atlas.centre.as_vec3());
        for (vertex, axis) in welder.into_vertices() {
            let SampleVertex { point, uv, sample } = patch.mesh.vertices[vertex as usize];
            let offset_per_spacing =
                if point.support.is_cut_out { CUT_OUT_OFFSET_PER_SPACING } else { OFFSET_PER_SPACING };
            let offset = (offset_per_spacing * sample.spacing)
                .min(MAX_OFFSET_PER_THICKNESS * parameters.min_solid_thickness)
                .max(parameters.surface_offset + patch.error)
                + RELATIVE_OFFSET * (point.position * point.normal).abs().element_sum();
            let normal = (point.normal + UPWARD_SHADING_BIAS * compute_up(centre, point.position)).normalize();
            self.mesh.push_vertex(point.position + point.normal * offset, normal, sample.coverage.clamp(0.0, 1.0));
            self.uvs.push(axis.map_or(uv, |axis| axis.project_point(point.position)));
        }
        self.areas += Vec2::from(patch.measure_areas());
    }
}
