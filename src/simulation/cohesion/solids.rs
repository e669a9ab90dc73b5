//! Decides which sites are meshed as a solid. The others are a dusting. The constants are tuned by eye.

use super::ShapedSnowpack;
use crate::simulation::SnowParameters;
use crate::simulation::graph::{EdgeKind, SiteGraph};
use crate::simulation::parameters::angle_to_gradient;

/// The minimum sum of `(thickness / min_solid_thickness)²` over a solid component. Snow that barely exceeds the
/// minimum thickness would otherwise fragment into many small solids.
const MIN_SQUARED_THICKNESS_SUM: f64 = 20.0;
/// The minimum volume of a solid component, in units of `min_solid_thickness * spacing²`.
const MIN_SOLID_VOLUME_IN_CELLS: f64 = 1.5;
/// A support is steep if it exceeds the angle of repose by this many standard deviations.
const STEEP_SUPPORT_MARGIN_IN_DEVIATIONS: f32 = 2.0;
/// The minimum gradient (56°) of a steep support, at any angle of repose.
const MIN_STEEP_SUPPORT_GRADIENT: f32 = 1.5;
/// A support anchors a patch of snow below this fraction of the sliding angle.
const ANCHOR_ANGLE_FRACTION: f32 = 0.88;
/// A patch without an anchor looks like a drip unless it has more sites than this.
const MIN_UNANCHORED_SITE_COUNT: u32 = 400;
/// Columns hit a ledge that is narrower than their spacing only now and then, which gives a row of teeth. So cohesive
/// snow needs this many sites, unless it is a cap that covers the whole of its support.
const MIN_FRAGMENT_SITE_COUNT: u32 = 7;

/// The sums over a connected component of thick sites.
#[derive(Clone, Copy, Default)]
struct Component {
    site_count: u32,
    volume: f64,
    squared_spacing_sum: f64,
    squared_thickness_sum: f64,
    /// Whether any site is not a bridge.
    is_supported: bool,
    /// Whether any site is not steep.
    is_stable: bool,
    is_anchored: bool,
    /// Whether it ends anywhere other than at a drop edge. It is only valid below `MIN_FRAGMENT_SITE_COUNT`.
    is_fragment: bool,
}

impl Component {
    fn is_solid(&self, snow: &SnowParameters) -> bool {
        let min_volume = if self.is_stable {
            MIN_SOLID_VOLUME_IN_CELLS * f64::from(snow.min_solid_thickness) * self.squared_spacing_sum
                / f64::from(self.site_count)
        } else {
            f64::from(snow.depth).powi(3)
        };
        self.is_supported
            && self.volume > min_volume
            && self.squared_thickness_sum > MIN_SQUARED_THICKNESS_SUM
            && (self.is_anchored || self.site_count > MIN_UNANCHORED_SITE_COUNT)
            && (!self.is_fragment || self.site_count >= MIN_FRAGMENT_SITE_COUNT)
    }
}

impl ShapedSnowpack {
    /// Returns whether each site is solid: thicker than `min_solid_thickness`, in a connected component that is large
    /// enough and does not consist of bridge sites alone. A component with only steep supports must be larger.
    pub(in crate::simulation) fn classify_solid_sites(&self, snow: &SnowParameters) -> Vec<bool> {
        let graph = &self.graph;
        let thicknesses = graph.map_sites(|site, _| self.compute_thickness(site));
        let is_thick = |site: usize| thicknesses[site] > snow.min_solid_thickness;
        let steep_angle = snow.repose_angle + STEEP_SUPPORT_MARGIN_IN_DEVIATIONS * snow.repose_spread;
        let steep_gradient = angle_to_gradient(steep_angle).max(MIN_STEEP_SUPPORT_GRADIENT);
        let is_fragment = |site: usize| {
            let mut edges = graph.get_edges(site).iter();
            graph.localize(snow, site).cohesion > 0.0
                && graph.sites[site].terrain_weight == 0.0
                && edges.any(|edge| match edge.kind {
                    EdgeKind::Continuous => !is_thick(edge.target as usize),
                    EdgeKind::Wall => true,
                    EdgeKind::Drop => false,
                })
        };

        let connectivity = graph.find_components(is_thick);
        let mut components = vec![Component::default(); connectivity.count];
        for index in graph.filter_sites(is_thick) {
            let site = &graph.sites[index];
            let component = &mut components[connectivity.labels[index] as usize];
            component.site_count += 1;
            component.volume += f64::from(site.area * self.snowpack.depths[index]);
            component.squared_spacing_sum += f64::from(site.spacing).powi(2);
            component.squared_thickness_sum += f64::from(thicknesses[index] / snow.min_solid_thickness).powi(2);
            component.is_supported |= !site.is_bridge;
            component.is_stable |= site.gradient.length() < steep_gradient;
            component.is_anchored = component.is_anchored || is_anchored(graph, snow, index);
            component.is_fragment |= component.site_count < MIN_FRAGMENT_SITE_COUNT && is_fragment(index);
        }
        graph.map_sites(|site, _| is_thick(site) && components[connectivity.labels[site] as usize].is_solid(snow))
    }
}

/// Whether the snow of a site rests on a gentle support, on a terrain, at a fold or at the boundary of its support.
fn is_anchored(graph: &SiteGraph, snow: &SnowParameters, site_index: usize) -> bool {
    let (site, snow) = (&graph.sites[site_index], graph.localize(snow, site_index));
    snow.pinned_fraction() == 0.0
        || site.terrain_weight > 0.0
        || site.gradient.length().atan() < ANCHOR_ANGLE_FRACTION * snow.compute_sliding_angle(site.is_smooth)
        || graph.get_edges(site_index).iter().any(|edge| edge.kind != EdgeKind::Continuous)
        || graph.is_at_fold(site_index)
}
