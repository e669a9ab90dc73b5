//! Transfers the snow of the sites to points on the scene's surface. The constants are tuned by eye.

use glam::{Vec3, Vec3Swizzles};

use super::point_tree::PointTree;
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::graph::Site;

/// The spacing that resolves thin snow grows by this fraction of the distance from the nearest site.
const SPACING_PER_DISTANCE: f32 = 0.05;
/// A site represents the surface within this many cell widths of it.
const SITE_RADIUS_IN_CELLS: f32 = 1.5;
/// A point is on a site's support within this many spacings of its plane, plus this fraction of their distance.
const PLANE_TOLERANCE: f32 = 0.35;
/// The limit on the gradient (63°) at which a site's plane is extrapolated.
const MAX_PLANE_GRADIENT: f32 = 2.0;
/// A point is buried below this fraction of the depth, which allows for the rounding of the top.
const BURIED_DEPTH_FRACTION: f32 = 0.7;
/// A face whose normal has a smaller Y component (a slope over 37°) can show through the margin of a solid. So it is
/// buried only this many spacings from the boundary.
const MIN_BURIED_NORMAL_Y: f32 = 0.8;
const STEEP_BURIAL_MARGIN: f32 = 4.0;

/// The relation of a surface point to the site that is nearest to it.
pub(super) struct NearestSite<'a> {
    pub site: &'a Site,
    index: usize,
    /// The spacing that resolves thin snow at the point, in metres.
    pub spacing: f32,
    /// Whether the point lies on the surface that the site represents.
    pub is_on_support: bool,
    /// Whether solid snow hides the point.
    pub is_buried: bool,
}

pub struct SiteLookup<'a> {
    shaped: &'a ShapedSnowpack,
    all_sites: PointTree,
    /// The solid sites at which the solid snow ends.
    solid_boundary: PointTree,
}

impl<'a> SiteLookup<'a> {
    /// Returns `None` if there are no sites.
    pub fn new(shaped: &'a ShapedSnowpack) -> Option<Self> {
        let sites = &shaped.graph.sites;
        let is_boundary = |site: usize| {
            shaped.is_solid[site] && (shaped.graph.has_drop_edge(site) || !is_solid_interior(shaped, site))
        };
        let build_tree = |is_included: &dyn Fn(usize) -> bool| {
            let indices = (0..sites.len()).filter(|&site| is_included(site));
            PointTree::new(indices.map(|site| (sites[site].position, site as u32)).collect())
        };
        let (all_sites, solid_boundary) = rayon::join(|| build_tree(&|_| true), || build_tree(&is_boundary));
        (!sites.is_empty()).then_some(Self { shaped, all_sites, solid_boundary })
    }

    /// Returns the spacing that resolves thin snow at `position`, in metres.
    pub fn find_spacing(&self, position: Vec3) -> f32 {
        self.find_nearest(position, Vec3::Y).spacing
    }

    pub(super) fn find_nearest(&self, position: Vec3, normal: Vec3) -> NearestSite<'a> {
        let index = self.all_sites.find_nearest(position, f32::INFINITY).unwrap_or_default() as usize;
        let (shaped, site) = (self.shaped, &self.shaped.graph.sites[index]);
        let offset = position - site.position;
        let height = offset.y - site.gradient.clamp_length_max(MAX_PLANE_GRADIENT).dot(offset.xz());
        let distance = offset.xz().length();
        let is_in_cell = distance < SITE_RADIUS_IN_CELLS * site.voronoi_area.sqrt().max(site.spacing);
        let tolerance = PLANE_TOLERANCE * (site.spacing + distance);
        let is_buried = is_in_cell
            && is_solid_interior(shaped, index)
            && (-tolerance..tolerance.max(BURIED_DEPTH_FRACTION * shaped.snowpack.depths[index])).contains(&height)
            && (normal.y > MIN_BURIED_NORMAL_Y || height < tolerance && !self.is_near_boundary(position, site));
        let spacing = site.spacing + SPACING_PER_DISTANCE * offset.length();
        NearestSite { site, index, spacing, is_on_support: is_in_cell && height.abs() < tolerance, is_buried }
    }

    /// Whether a steep face at `position`, near `site`, could show through the margin of a solid.
    pub(super) fn is_near_boundary(&self, position: Vec3, site: &Site) -> bool {
        self.solid_boundary.find_nearest(position, STEEP_BURIAL_MARGIN * site.spacing).is_some()
    }

    /// Interpolates the thickness at `position` between a site and its neighbours, by inverse distance (Shepard 1968).
    /// Each thickness is first limited to `max_thickness`.
    pub(super) fn interpolate_thickness(&self, nearest: &NearestSite<'_>, position: Vec3, max_thickness: f32) -> f32 {
        self.interpolate(nearest, position, |site| self.shaped.compute_thickness(site).min(max_thickness))
    }

    /// Returns the vertical depth of the snow on a face with `normal` at `position`, in metres.
    pub fn interpolate_depth(&self, position: Vec3, normal: Vec3) -> f32 {
        let nearest = self.find_nearest(position, normal);
        let has_site = nearest.is_on_support || nearest.is_buried;
        if has_site { self.interpolate(&nearest, position, |site| self.shaped.snowpack.depths[site]) } else { 0.0 }
    }

    fn interpolate(&self, nearest: &NearestSite<'_>, position: Vec3, get_value: impl Fn(usize) -> f32) -> f32 {
        let graph = &self.shaped.graph;
        let neighbours = graph.iter_continuous_edges(nearest.index).map(|edge| edge.target as usize);
        let (mut weighted_sum, mut total_weight) = (0.0, 0.0);
        for index in neighbours.chain([nearest.index]) {
            let squared_distance = graph.sites[index].position.distance_squared(position) / nearest.spacing.powi(2);
            let weight = (squared_distance + PLANE_TOLERANCE).powi(-2);
            weighted_sum += weight * get_value(index);
            total_weight += weight;
        }
        weighted_sum / total_weight.max(f32::MIN_POSITIVE)
    }

    /// Returns the distance from `position` to the nearest end of the solid snow, up to `max_distance`, in metres.
    pub(super) fn measure_solid_distance(&self, position: Vec3, max_distance: f32) -> f32 {
        let nearest = self.solid_boundary.find_nearest(position, max_distance);
        nearest.map_or(max_distance, |site| self.shaped.graph.sites[site as usize].position.distance(position))
    }
}

fn is_solid_interior(shaped: &ShapedSnowpack, site: usize) -> bool {
    shaped.is_solid[site] && shaped.graph.iter_continuous_edges(site).all(|edge| shaped.is_solid[edge.target as usize])
}
