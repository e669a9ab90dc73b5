//! Cohesion shapes the snow after the avalanches: it buries low steps, smooths the top surface and rounds the rims.
//!
//! Each stage conserves the volume locally or records its outflow. The result may be steeper than the angle of repose.

mod burial;
mod canopy;
mod connectivity;
mod edge_edits;
mod margins;
mod patches;
mod pinholes;
mod relief;
mod resolution;
mod rim;
mod seams;
mod smoothing;
mod solids;
#[cfg(test)]
mod tests;
mod thickness;

use glam::{Vec2, Vec3};

use crate::simulation::graph::{NeighbourTable, Site, SiteGraph, Windows};
use crate::simulation::indentation::{Imprints, SiteDeformation};
use crate::simulation::{SnowParameters, Snowpack};
pub use canopy::{Canopy, Clump};
use resolution::compute_resolution_weight;
pub use rim::{Rim, compute_rim_profile};

/// The radius of the windows that conserve volume, in snow depths. It is several times the length of the smoothing, so
/// that the correction digs no visible moat.
const CONSERVATION_RADIUS_IN_DEPTHS: f32 = 12.0;

/// The final snow, as the input to meshing. In its graph, an edge is continuous if the snow surface crosses it.
pub struct ShapedSnowpack {
    pub graph: SiteGraph,
    pub snowpack: Snowpack,
    /// The rounding at drop edges, or `None` for cohesionless snow.
    pub rim: Option<Rim>,
    /// The smoothed gradient of the support at each site.
    pub support_gradients: Vec<Vec2>,
    /// Whether each site's snow is part of a solid, rather than a dusting.
    pub is_solid: Vec<bool>,
    /// The displacement of the top surface by wind at each site, as in a cornice, in metres. Empty without wind.
    pub displacements: Vec<Vec3>,
    /// The sharpness of the wind's features at each site, from 0 to 1. Empty without wind.
    pub feature_weights: Vec<f32>,
    /// The snow on foliage, which has no sites.
    pub canopy: Canopy,
    /// The effect of stamps and tracks at each site, which `snowpack` includes. Empty without them.
    pub deformations: Vec<SiteDeformation>,
    /// The detail of stamps, tracks and banks that is finer than the sites.
    pub imprints: Option<Imprints>,
}

impl ShapedSnowpack {
    /// Applies cohesion and relief to `snowpack`. `get_spacing` returns the site spacing at a horizontal position.
    pub fn new(
        mut graph: SiteGraph,
        mut snowpack: Snowpack,
        snow: &SnowParameters,
        get_spacing: impl Fn(&Site) -> f32 + Sync,
    ) -> Self {
        let snow = &graph.enable_local_processes(snow);
        let max_depths = burial::compute_max_depths(&graph, snow);
        let buried_depths = burial::bury_steps(&graph, snow, &snowpack.depths, &max_depths);
        let bed_heights = connectivity::update_connectivity(&mut graph, snow, &buried_depths, &max_depths);
        let table = (snow.cohesion > 0.0).then(|| NeighbourTable::new(&graph));
        let support_gradients = smoothing::compute_support_gradients(&graph, table.as_ref(), snow);
        let mut rim = None;
        if snow.cohesion > 0.0 || snow.relief > 0.0 {
            let is_shaped = graph.map_sites(|index, site| {
                buried_depths[index] > snow.min_solid_thickness && compute_resolution_weight(site, snow) > 0.0
            });
            let components = graph.find_components(|site| is_shaped[site]);
            let radius = CONSERVATION_RADIUS_IN_DEPTHS * snow.depth;
            let windows = Windows::new(&graph, &components, radius, |site| is_shaped[site]);
            let mut depths = match table {
                Some(table) => {
                    smoothing::smooth_surface(&graph, &table, snow, &buried_depths, &bed_heights, &support_gradients)
                }
                None => buried_depths,
            };
            seams::close_seams_after_smoothing(&mut graph, snow, &depths);
            graph.restore_volume(&windows, &snowpack.depths, &mut depths);
            // Closing the seams has added edges.
            let table = (snow.cohesion > 0.0).then(|| NeighbourTable::new(&graph));
            if let Some(table) = &table {
                depths = patches::break_thin_snow(&graph, table, snow, &is_shaped, radius, depths);
            }
            snowpack.depths = relief::add_relief(&graph, snow, &components, &is_shaped, depths, get_spacing);
            rim =
                table.map(|table| rim::round_rims(&mut graph, &table, snow, &support_gradients, radius, &mut snowpack));
            // Distributing the excess under a ceiling over a window avoids a pile at the crevice's opening.
            let mut clamped_depths = graph.map_sites(|index, site| {
                snowpack.depths[index].min(if is_shaped[index] { site.headroom() } else { f32::INFINITY })
            });
            graph.restore_volume(&windows, &snowpack.depths, &mut clamped_depths);
            snowpack.depths = clamped_depths;
            snowpack.enforce_ceilings(&graph);
        }
        if graph.radial_frames.is_some() {
            graph.block_asymmetric_edges();
        }
        let mut shaped = Self {
            graph,
            snowpack,
            rim,
            support_gradients,
            is_solid: Vec::new(),
            displacements: Vec::new(),
            feature_weights: Vec::new(),
            canopy: Canopy::default(),
            deformations: Vec::new(),
            imprints: None,
        };
        if shaped.rim.is_some() {
            shaped.fill_pinholes(snow);
        }
        shaped.is_solid = shaped.classify_solid_sites(snow);
        shaped
    }

    /// Whether a track or an animated stamp deforms some site only after the start of the run.
    pub fn has_growing_trail(&self) -> bool {
        self.deformations.iter().any(|deformation| deformation.time > 0.0 && deformation.depth_change != 0.0)
    }

    /// Returns the depth of `site` before stamps and tracks pressed it. The layer is meshed from this.
    pub fn get_unpressed_depth(&self, site: usize) -> f32 {
        self.snowpack.depths[site] - self.deformations.get(site).map_or(0.0, |deformation| deformation.depth_change)
    }

    /// Returns the depth of `site` without the part that a rim holds in its bulge.
    pub fn compute_core_depth(&self, site: usize) -> f32 {
        self.divide_rim_depth(site, Rim::compute_bulge_factor)
    }

    /// Returns the depth of `site` before the rims were rounded.
    pub fn compute_unrounded_depth(&self, site: usize) -> f32 {
        self.divide_rim_depth(site, Rim::compute_retained_fraction)
    }

    /// Returns the depth of `site`, with the part above the bed of a rim divided by `compute_divisor(rim, site)`.
    fn divide_rim_depth(&self, site: usize, compute_divisor: impl Fn(&Rim, usize) -> f32) -> f32 {
        let depth = self.get_unpressed_depth(site);
        self.rim.as_ref().filter(|rim| rim.insets[site] < 1.0).map_or(depth, |rim| {
            let bed_offset = rim.bed_offsets[site].max(0.0).min(depth);
            bed_offset + (depth - bed_offset) / compute_divisor(rim, site)
        })
    }

    /// Returns the unrounded depth of `site`, measured along the normal of the support.
    pub fn compute_thickness(&self, site: usize) -> f32 {
        self.compute_unrounded_depth(site) / thickness::compute_depth_per_thickness(&self.graph.sites[site])
    }
}
