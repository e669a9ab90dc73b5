//! The sites near some indenters as a patch, each with the heights from which a proxy refers to it.

use glam::Vec3;
use rayon::prelude::*;

use crate::bvh::Bvh;
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::graph::SiteGraph;
use crate::simulation::indentation::{BoxIndex, Layer, Patch, SnowPoint};

/// The margin around the boxes, in cell widths, which covers the vertices that a site's triangles get.
const MARGIN_IN_CELLS: f32 = 1.5;
/// A proxy between two supports refers to the upper one within this fraction of their distance.
const UPPER_LAYER_FRACTION: f32 = 1.0 / 3.0;

pub(super) struct SitePatch {
    pub patch: Patch,
    /// The site of each point, in ascending order.
    pub sites: Vec<usize>,
}

impl SitePatch {
    /// Selects the sites in `boxes`. `layer_tolerance` is how far below an elevated support its layer starts.
    pub fn new(shaped: &ShapedSnowpack, scene: &Bvh, boxes: &BoxIndex, layer_tolerance: f32) -> Self {
        let graph = &shaped.graph;
        let is_selected = graph.map_sites(|_, site| {
            boxes.iter_boxes(site.xz(), MARGIN_IN_CELLS * site.voronoi_area.sqrt()).next().is_some()
        });
        let sites: Vec<usize> = (0..graph.sites.len()).filter(|&site| is_selected[site]).collect();
        let create_point = |&site_index: &usize| {
            let site = &graph.sites[site_index];
            let upper_site = site_index.checked_sub(1).filter(|&upper| graph.sites[upper].column == site.column);
            let find_min_height = |site: usize| find_min_height(graph, scene, site, layer_tolerance);
            SnowPoint {
                xz: site.xz(),
                floor: site.floor(),
                depth: shaped.snowpack.depths[site_index],
                gradient: shaped.support_gradients[site_index],
                layer: Layer {
                    min_height: find_min_height(site_index),
                    max_height: upper_site.map_or(f32::INFINITY, find_min_height),
                },
                spacing: site.voronoi_area.sqrt(),
            }
        };
        let points = sites.par_iter().map(create_point).collect();
        let mut point_indices = vec![None; graph.sites.len()];
        (0..).zip(&sites).for_each(|(index, &site)| point_indices[site] = Some(index));
        let half_edges = (0..).zip(&sites).flat_map(|(index, &site)| {
            let targets = graph.iter_continuous_edges(site).filter_map(|edge| point_indices[edge.target as usize]);
            targets.map(move |target| [index, target])
        });
        Self { patch: Patch::new(points, half_edges), sites }
    }

    /// Extends each layer over the one above it, if their supports are within `max_gap`. A shovel that clears an open
    /// step then also clears the snow under it, which would remain as a pillar.
    pub fn merge_close_layers(&mut self, graph: &SiteGraph, max_gap: f32) {
        for index in 1..self.sites.len() {
            let [upper, lower] = [index - 1, index].map(|index| &graph.sites[self.sites[index]]);
            if upper.column == lower.column && upper.floor() - lower.floor() < max_gap {
                self.patch.points[index].layer.max_height = self.patch.points[index - 1].layer.max_height;
            }
        }
    }
}

/// Returns the lowest height from which a proxy refers to `site_index`.
fn find_min_height(graph: &SiteGraph, scene: &Bvh, site_index: usize, tolerance: f32) -> f32 {
    let site = &graph.sites[site_index];
    if let Some(lower_site) = graph.sites.get(site_index + 1).filter(|lower| lower.column == site.column) {
        return site.floor() - tolerance.min(UPPER_LAYER_FRACTION * (site.floor() - lower_site.floor()));
    }
    // The ground under a wide roof has no sites, and the underside of a solid ground is no support.
    let [a, b, c] = scene.get_triangle(site.triangle);
    let origin = site.position - Vec3::Y * tolerance;
    let is_above_surface = || scene.view().is_occluded(origin, Vec3::NEG_Y * scene.bounds().size().y);
    let is_elevated = site.is_elevated || (b - a).cross(c - a).y <= 0.0 && is_above_surface();
    if is_elevated { origin.y } else { f32::NEG_INFINITY }
}
