//! The stability constraints of a site: links to its neighbours, and outlets over which snow falls.
//!
//! Links to second neighbours give sixteen directions, so that piles are nearly circular. Between two of them, a
//! surface could be 2.7% too steep. That decides how much a slope near the angle of repose holds, so the links on a slope
//! are scaled to make the limit exact along its fall line.
//!
//! A link's sill implements Fearing's obstacle test. Snow below the sill is blocked, only the part above the sill can
//! cross, and the snow on the obstacle blocks that part once it is equally high.

use std::ops::Index;

use glam::Vec2;

use crate::math::{lerp, smoothstep};
use crate::simulation::SnowParameters;
use crate::simulation::avalanche::particles::{PARTICLE_COUNT, find_landing_sites, is_free_fall};
use crate::simulation::avalanche::stability::compute_local_repose_angle;
use crate::simulation::graph::{HalfEdge, Site, SiteGraph};
use crate::simulation::parameters::angle_to_gradient;

/// Above this repose gradient (72°), cohesionless piles are too small to need links to second neighbours.
const COHESIONLESS_SECOND_NEIGHBOUR_MAX_GRADIENT: f32 = 3.0;
/// Above this repose gradient (52°), smoothing hides the facets of cohesive piles without those links.
const COHESIVE_SECOND_NEIGHBOUR_MAX_GRADIENT: f32 = 1.3;
/// The tangent of the angular tolerance (11°). Two edges form a link if the turn between them is from 11° to 101°.
const TURN_TOLERANCE: f32 = 0.2;
/// A site can be unstable only if an edge exceeds this fraction of the repose gradient. It is about cos 45°, which
/// allows for a steepest descent between two edge directions.
const CULLING_GRADIENT_FRACTION: f32 = 0.7;
/// The lower bound of the local repose gradient as a fraction of the mean, which limits outliers of the noise.
const MIN_LOCAL_GRADIENT_FRACTION: f32 = 0.3;
/// The upper bound of the local repose gradient, which keeps height differences finite.
const MAX_LOCAL_GRADIENT: f32 = 1e3;
/// The minimum repose gradient on a terrain (0.5°), which keeps the radius of a pile finite.
const MIN_TERRAIN_GRADIENT: f32 = 0.0087;
/// The unit vectors of the link directions from 0° to 45°: an axis, a knight's move and a diagonal.
const OCTANT_DIRECTIONS: [Vec2; 3] =
    [Vec2::X, Vec2::new(0.894_427_2, 0.447_213_6), Vec2::splat(std::f32::consts::FRAC_1_SQRT_2)];
/// The scaling fades in over these ratios of the support's gradient to the repose gradient. Tuned by eye.
const FALL_LINE_GRADIENT_RATIOS: [f32; 2] = [0.3, 0.8];
/// The depth that a wide cell on the scene's border can keep, in snowfall depths. The cell stays too low to dam a slide.
const MAX_BORDER_CELL_DEPTH: f32 = 2.0;

/// The snow on one site. Heights are absolute, in metres.
#[derive(Clone, Copy)]
pub(super) struct SnowColumn {
    pub top: f64,
    /// The top of the pinned snow, below which no snow moves.
    pub base: f64,
    pub ceiling: f64,
    pub area: f64,
    pub inverse_area: f64,
}

impl SnowColumn {
    pub fn new(site: &Site, depth: f32, pinned_depth: f32) -> Self {
        let (floor, area) = (f64::from(site.floor()), f64::from(site.area));
        let (top, base) = (floor + f64::from(depth), floor + f64::from(pinned_depth.min(depth)));
        Self { top, base, ceiling: site.ceiling.into(), area, inverse_area: 1.0 / area }
    }

    pub fn add_volume(&mut self, volume: f64) {
        self.top += volume * self.inverse_area;
    }
}

/// The snow on the sites, or on a range of them.
pub(super) trait ColumnLookup: Index<usize, Output = SnowColumn> {}

impl<T: Index<usize, Output = SnowColumn> + ?Sized> ColumnLookup for T {}

/// Returns the number of low bits in which any of `targets` differs from `site`.
pub(super) fn count_differing_bits(site: usize, targets: impl Iterator<Item = usize>) -> u32 {
    targets.fold(0, |bits, target| bits | site ^ target).bit_width()
}

/// A directed constraint: the source's top is at most `max(target top + max_height_difference, threshold_height)`.
#[derive(Clone, Copy)]
pub(super) struct Link {
    /// The target site. While the edge is an open outlet, this is the source site, which disables the link.
    pub target: u32,
    pub max_height_difference: f32,
    /// The height below which no snow crosses.
    pub threshold_height: f32,
    /// The volume that has crossed and can still flow back: the dual variable of Hildreth's method.
    pub flow: f32,
}

/// An edge over which snow falls freely, melts or leaves the scene.
pub(super) struct Outlet {
    pub site: usize,
    pub edge_index: usize,
    /// The link that replaces the outlet when the snow below has risen too high for a free fall.
    pub link_index: usize,
    /// The height below which no snow crosses.
    pub threshold_height: f64,
    /// The volume that has crossed and has not yet been emitted as particles.
    pub volume: f64,
    cached_landing_sites: Option<[Option<usize>; PARTICLE_COUNT]>,
}

/// Derives links and outlets from the graph and the snow parameters.
pub(super) struct StabilityModel<'a> {
    pub graph: &'a SiteGraph,
    pub snow: &'a SnowParameters,
    repose_gradient: f32,
}

impl<'a> StabilityModel<'a> {
    pub fn new(graph: &'a SiteGraph, snow: &'a SnowParameters) -> Self {
        Self { graph, snow, repose_gradient: snow.repose_gradient() }
    }

    /// Returns the repose gradient on the support of `site`, without its random variation.
    pub fn compute_mean_gradient(&self, site: usize) -> f32 {
        if self.graph.sites[site].terrain_weight == 0.0 && !self.graph.has_modifiers() {
            return self.repose_gradient;
        }
        let snow = self.graph.localize_with_terrain(self.snow, site);
        snow.repose_gradient().clamp(MIN_TERRAIN_GRADIENT, MAX_LOCAL_GRADIENT)
    }

    /// Whether a neighbour of `site` on the same support is too steep to hold snow, so that run-off arrives along a line.
    pub fn is_at_slope_base(&self, site: usize) -> bool {
        let (graph, repose_gradient) = (self.graph, self.compute_mean_gradient(site));
        graph.iter_continuous_edges(site).any(|edge| {
            edge.boundary_height > graph.sites[site].floor()
                && graph.sites[edge.target as usize].gradient.length() > repose_gradient
        })
    }

    /// Returns the number of low bits in which the target of any edge differs from `site`.
    pub fn count_edge_index_bits(&self, site: usize) -> u32 {
        count_differing_bits(site, self.graph.get_edges(site).iter().filter_map(HalfEdge::target_site))
    }

    /// A fast culling test, which avoids building links for most sites.
    pub fn is_potentially_unstable(&self, columns: &[SnowColumn], site: usize) -> bool {
        let (top, min_gradient) = (columns[site].top, CULLING_GRADIENT_FRACTION * self.compute_mean_gradient(site));
        self.graph.get_edges(site).iter().any(|edge| {
            let target_top = edge.target_site().map_or(f64::NEG_INFINITY, |target| columns[target].top);
            edge.target != HalfEdge::BLOCKED
                && top > f64::from(edge.sill)
                && top - target_top > f64::from(min_gradient * edge.offset.length())
        })
    }

    /// Whether snow that crosses `edge` leaves the scene, melts or falls freely.
    pub fn is_outlet(&self, columns: &(impl ColumnLookup + ?Sized), edge: &HalfEdge) -> bool {
        let get_depth = |site: usize| columns[site].top as f32 - self.graph.sites[site].floor();
        edge.target_site().is_none_or(|target| self.graph.sites[target].is_bare)
            || is_free_fall(self.graph, self.snow, edge, get_depth)
    }

    /// Returns the landing site of each particle from `outlet`, or `None` for one that leaves the scene.
    pub fn get_landing_sites(&self, outlet: &mut Outlet) -> [Option<usize>; PARTICLE_COUNT] {
        let edge = &self.graph.edges[outlet.edge_index];
        *outlet.cached_landing_sites.get_or_insert_with(|| find_landing_sites(self.graph, self.snow, outlet.site, edge))
    }

    /// Appends the constraints of `site` to `links` and `outlets`.
    pub fn append_constraints(
        &self,
        columns: &(impl ColumnLookup + ?Sized),
        site: usize,
        links: &mut Vec<Link>,
        outlets: &mut Vec<Outlet>,
    ) {
        let (first_link, gradient) = (links.len(), self.compute_local_gradient(site));
        let max_gradient = if self.snow.cohesion > 0.0 {
            COHESIVE_SECOND_NEIGHBOUR_MAX_GRADIENT
        } else {
            COHESIONLESS_SECOND_NEIGHBOUR_MAX_GRADIENT
        };
        let has_second_neighbours = gradient < max_gradient;
        let link_gradient = if has_second_neighbours {
            compute_link_gradient(self.graph.sites[site].gradient, gradient)
        } else {
            gradient
        };
        let edges = self.graph.sites[site].edge_range().zip(self.graph.get_edges(site));
        for (edge_index, edge) in edges.filter(|(_, edge)| edge.target != HalfEdge::BLOCKED) {
            let (threshold_height, mut target) =
                (edge.sill + self.compute_threshold_depth(site, edge, gradient), edge.target);
            if self.is_outlet(columns, edge) {
                outlets.push(Outlet {
                    site,
                    edge_index,
                    link_index: links.len(),
                    threshold_height: f64::from(threshold_height).max(columns[site].base),
                    volume: 0.0,
                    cached_landing_sites: None,
                });
                target = site as u32;
            }
            let max_height_difference = link_gradient * edge.offset.length();
            links.push(Link { target, max_height_difference, threshold_height, flow: 0.0 });
        }
        if has_second_neighbours {
            self.append_second_neighbour_links(site, link_gradient, first_link, links);
        }
    }

    /// Returns the depth above the sill of `edge` that stays on `site` at the repose gradient `gradient`.
    ///
    /// A site on the scene's border may stand for a cell far wider than the wedge that slides off it. Its depth is then
    /// limited by the cell's mean, because the limit at the site itself would empty the whole cell.
    fn compute_threshold_depth(&self, site: usize, edge: &HalfEdge, gradient: f32) -> f32 {
        let point_depth = gradient * edge.boundary_distance();
        if edge.target != HalfEdge::OUTSIDE {
            return point_depth;
        }
        let outward = edge.offset.normalize();
        let inward_extents = self.graph.iter_continuous_edges(site).map(|other| -0.5 * other.offset.dot(outward));
        let cell_width = inward_extents.fold(f32::MIN_POSITIVE, f32::max);
        let depth = MAX_BORDER_CELL_DEPTH * self.graph.localize(self.snow, site).depth;
        point_depth.max(depth - depth * depth / (2.0 * gradient * cell_width))
    }

    /// Returns the repose gradient at `site`.
    fn compute_local_gradient(&self, site: usize) -> f32 {
        let angle = compute_local_repose_angle(self.graph, &self.graph.localize_with_terrain(self.snow, site), site);
        let gradient = if angle == self.snow.repose_angle { self.repose_gradient } else { angle_to_gradient(angle) };
        gradient.max(MIN_LOCAL_GRADIENT_FRACTION * self.compute_mean_gradient(site)).min(MAX_LOCAL_GRADIENT)
    }

    /// Appends links along pairs of continuous edges. `links[first_link..]` are the existing links of `site`.
    fn append_second_neighbour_links(&self, site: usize, gradient: f32, first_link: usize, links: &mut Vec<Link>) {
        for first_edge in self.graph.iter_continuous_edges(site) {
            for second_edge in self.graph.iter_continuous_edges(first_edge.target as usize) {
                let dot = first_edge.offset.dot(second_edge.offset);
                let cross = first_edge.offset.perp_dot(second_edge.offset).abs();
                let is_new_direction = dot > -TURN_TOLERANCE * cross && cross > TURN_TOLERANCE * dot;
                if is_new_direction && links[first_link..].iter().all(|link| link.target != second_edge.target) {
                    let offset = first_edge.offset + second_edge.offset;
                    let intermediate_distance = first_edge.offset.dot(offset.normalize());
                    links.push(Link {
                        target: second_edge.target,
                        max_height_difference: gradient * offset.length(),
                        threshold_height: first_edge.boundary_height + gradient * intermediate_distance,
                        flow: 0.0,
                    });
                }
            }
        }
    }
}

/// Returns the limit on the gradient along each link at which a plane that descends as `support_gradient` does is stable
/// up to `repose_gradient` exactly.
fn compute_link_gradient(support_gradient: Vec2, repose_gradient: f32) -> f32 {
    let (direction, slope) = support_gradient.abs().normalize_and_length();
    let octant_direction = Vec2::new(direction.max_element(), direction.min_element());
    let cosine = OCTANT_DIRECTIONS.iter().map(|link| link.dot(octant_direction)).fold(0.0, f32::max);
    let [min_ratio, max_ratio] = FALL_LINE_GRADIENT_RATIOS;
    repose_gradient * lerp(1.0, cosine, smoothstep(min_ratio, max_ratio, slope / repose_gradient))
}
