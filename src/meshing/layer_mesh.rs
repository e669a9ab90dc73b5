//! A layer of snow as one triangulation whose vertices have a top and a bottom position.

use std::sync::Arc;

use glam::{Vec3, Vec3A};
use rayon::prelude::*;

use super::depth_ratios::DepthRatios;
use crate::mesh::{IndexedMesh, compact_indices};
use crate::simulation::graph::{PackedNormal, SiteGraph, compute_up};
use crate::simulation::indentation::SiteDeformation;

/// The minimum number of vertices in one parallel task, which amortises the cost of scheduling it.
pub(super) const MIN_VERTICES_PER_TASK: usize = 4096;

/// Lengths are in metres.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LayerVertex {
    pub top: Vec3,
    /// The position on the underside. It equals `top` at a welded vertex.
    pub bottom: Vec3,
    /// The shading normal of the top.
    pub normal: Vec3,
    /// The support's normal, scaled so that its dot product with a displacement is the height gained over the support.
    pub support_normal: Vec3,
    /// The depth of solid snow, or the opacity of a dusting.
    pub value: f32,
    /// The maximum displacement of `top` by simplification at a coarseness of 1.
    pub tolerance: f32,
    /// The upper limit of `tolerance * coarseness`.
    pub max_tolerance: f32,
    /// The maximum displacement of `bottom` towards the support by simplification.
    pub bottom_tolerance: f32,
    /// The maximum change of `value` by simplification.
    pub value_tolerance: f32,
    /// Scales the displacement of `top` by fairing, from 0 to 1.
    pub fairing_weight: f32,
    /// Preserves sharp features: 0 allows full fairing of position and normal, and 1 allows none.
    pub feature_weight: f32,
    /// The finest site spacing at this position.
    pub spacing: f32,
    /// The height of the support.
    pub floor: f32,
    /// The index of the sheet on which the vertex is draped, if it is.
    pub sheet: Option<u32>,
    pub partition_id: u32,
    /// The site for which a vertex of the solid was built.
    pub site: u32,
    /// Whether the vertex is on the boundary of the layer.
    pub is_boundary: bool,
    /// Whether simplification of the top must keep the vertex.
    pub is_locked: bool,
    /// The upward tangent of the wall or steep face that the vertex rests against, or zero.
    pub wall_tangent: PackedNormal,
    /// The effect of stamps and tracks, which `top` and `value` include.
    pub deformation: SiteDeformation,
}

impl LayerVertex {
    /// Whether the top and the underside share this vertex, so that the shell needs no side wall at it.
    pub fn is_welded(&self) -> bool {
        self.is_boundary && self.bottom == self.top
    }

    pub fn is_draped(&self) -> bool {
        self.sheet.is_some()
    }

    /// Whether the vertex belongs to a clump on foliage, which has no support plane and no underside.
    pub fn is_clump(&self) -> bool {
        self.support_normal == Vec3::ZERO && !self.is_draped()
    }

    /// Transforms the vertex from the local frame of `site` to world space.
    pub fn to_world(self, graph: &SiteGraph, site: usize) -> Self {
        if graph.radial_frames.is_none() {
            return self;
        }
        let [top, bottom] = [self.top, self.bottom].map(|point| graph.point_to_world(site, point));
        let [normal, support_normal, wall_tangent] = [self.normal, self.support_normal, self.wall_tangent.unpack()]
            .map(|direction| graph.direction_to_world(site, direction));
        Self { top, bottom, normal, support_normal, wall_tangent: PackedNormal::pack(wall_tangent), ..self }
    }
}

#[derive(Clone, Default)]
pub(super) struct LayerMesh {
    pub vertices: Vec<LayerVertex>,
    /// Wound from X towards Z, which is clockwise from above. The list is spatially coherent.
    pub triangles: Vec<[u32; 3]>,
    /// The finest site spacing, in metres.
    pub spacing: f32,
    /// Whether the snow is cohesive, and so has a smooth top without creases.
    pub is_cohesive: bool,
    /// The centre of the planet, if the up direction is radial.
    pub centre: Option<Vec3>,
    /// The keyframes that simplification must preserve, if the layer is animated.
    pub ratios: Option<Arc<DepthRatios>>,
}

impl LayerMesh {
    pub fn compute_up(&self, point: Vec3) -> Vec3 {
        compute_up(self.centre, point)
    }

    /// Returns `get_point` of each vertex.
    pub fn collect_points(&self, get_point: impl Fn(&LayerVertex) -> Vec3 + Sync) -> Vec<Vec3A> {
        self.vertices.par_iter().with_min_len(MIN_VERTICES_PER_TASK).map(|vertex| get_point(vertex).into()).collect()
    }

    /// Returns the layer that has `triangles`, and only the vertices that they reference.
    pub fn extract_submesh(&self, mut triangles: Vec<[u32; 3]>) -> Self {
        let indices = compact_indices(&mut triangles).into_par_iter().with_min_len(MIN_VERTICES_PER_TASK);
        let vertices = indices.map(|index| self.vertices[index as usize]).collect();
        self.with_geometry(vertices, triangles)
    }

    pub fn with_geometry(&self, vertices: Vec<LayerVertex>, triangles: Vec<[u32; 3]>) -> Self {
        Self { vertices, triangles, ratios: self.ratios.clone(), ..*self }
    }

    /// Returns the top surface, wound anticlockwise from above.
    pub fn to_top_mesh(&self) -> IndexedMesh {
        IndexedMesh {
            positions: self.vertices.iter().map(|vertex| vertex.top).collect(),
            normals: self.vertices.iter().map(|vertex| vertex.normal).collect(),
            values: self.vertices.iter().map(|vertex| vertex.value).collect(),
            triangles: reverse_winding(&self.triangles),
            ..IndexedMesh::default()
        }
    }
}

pub(super) fn reverse_winding(triangles: &[[u32; 3]]) -> Vec<[u32; 3]> {
    triangles.iter().map(|&[a, b, c]| [a, c, b]).collect()
}
