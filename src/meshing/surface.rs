//! The simplified solid layer of a snowpack, and the output meshes that are built from them.

use std::borrow::Cow;
use std::sync::Arc;

use rayon::prelude::*;

use super::animation::Timeline;
use super::drape::{SheetSupport, drape_layer, find_draped_sites, flatten_layer};
use super::layer_mesh::LayerMesh;
use super::parameters::MeshingParameters;
use super::partition::{build_partition_meshes, exclude_hidden_components};
use super::simplification::simplify_layer;
use super::solid::{SupportGuards, append_clumps, build_shell, build_solid_layer};
use crate::bvh::Bvh;
use crate::math::Bounds;
use crate::mesh::IndexedMesh;
use crate::simulation::SnowParameters;
use crate::simulation::cohesion::ShapedSnowpack;

/// The solid layer of a snowpack. Draped vertices are relative to their support.
#[derive(Clone)]
pub struct SnowSurface<'a> {
    solid: LayerMesh,
    /// Keeps the supports of `solid` covered.
    guards: SupportGuards,
    support: Option<&'a SheetSupport>,
}

impl<'a> SnowSurface<'a> {
    /// Triangulates the sites and simplifies the result. `get_partition_id` maps a scene triangle to its partition.
    ///
    /// `scene` has the supports of the sites in world space, if they are available.
    pub fn new(
        shaped: &ShapedSnowpack,
        snow: &SnowParameters,
        meshing: &MeshingParameters,
        support: Option<&'a SheetSupport>,
        scene: Option<&Bvh>,
        timeline: Option<&Timeline>,
        get_partition_id: impl Fn(u32) -> u32 + Sync,
    ) -> Self {
        let partition_ids = shaped.graph.map_sites(|_, site| get_partition_id(site.triangle));
        let sheets = find_draped_sites(&shaped.graph, snow, support);
        let support = support.filter(|_| sheets.iter().any(Option::is_some));
        let is_meshed = exclude_hidden_components(&shaped.graph, &shaped.is_solid, &partition_ids);
        let mut layer = build_solid_layer(shaped, snow, meshing, &is_meshed, &partition_ids, &sheets, scene);
        layer.ratios = timeline.map(|timeline| Arc::clone(&timeline.ratios));
        let guards = SupportGuards::new(shaped, &is_meshed, &layer, meshing.tolerance);
        let layer = if support.is_some() { flatten_layer(layer) } else { layer };
        let mut solid = simplify_layer(layer, 1.0, guards.select_guard(1.0));
        append_clumps(&mut solid, &shaped.canopy.clumps);
        Self { solid, guards, support }
    }

    /// Simplifies the layer again with `coarseness` times each vertex's tolerance, up to its `max_tolerance`.
    pub fn coarsen(self, coarseness: f32) -> Self {
        Self { solid: simplify_layer(self.solid, coarseness, self.guards.select_guard(coarseness)), ..self }
    }

    /// Makes [`coarsen`](Self::coarsen) keep exactly the vertices whose support is inside one of `regions`.
    pub fn lock_regions(&mut self, regions: &[Bounds]) {
        self.solid.vertices.par_iter_mut().for_each(|vertex| {
            let support_point = vertex.top.with_y(vertex.floor).into();
            vertex.is_locked = regions.iter().any(|region| region.contains_point(support_point));
        });
    }

    /// Multiplies the limits on the solid's tolerances by `factor`. The top stays above the support, but the underside
    /// may enter it.
    pub fn relax_limits(&mut self, factor: f32) {
        for vertex in &mut self.solid.vertices {
            vertex.max_tolerance *= factor;
            vertex.bottom_tolerance *= factor;
        }
    }

    /// Builds a mesh of closed shells for each partition. `coarseness` scales the tolerance of the undersides.
    pub fn build_solid_meshes(&self, coarseness: f32) -> Vec<IndexedMesh> {
        build_partition_meshes(&self.drape(&self.solid), |layer| {
            build_shell(layer, coarseness, self.guards.select_guard(coarseness))
        })
    }

    fn drape<'b>(&self, layer: &'b LayerMesh) -> Cow<'b, LayerMesh> {
        self.support.map_or(Cow::Borrowed(layer), |support| Cow::Owned(drape_layer(layer, support)))
    }
}
