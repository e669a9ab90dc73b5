//! Shapes cohesive snow where it meets the steep faces from which it has slid.
//!
//! The support continues there, so no rim rounds the snow, and its full depth would end within one cell. On a ledge
//! between two such faces it would stand as a fin. The volume is not conserved: the caller restores it.

use glam::Vec2;
use rayon::prelude::*;

use crate::math::{ConnectedComponents, compute_secant, compute_smooth_max};
use crate::simulation::graph::{EdgeKind, HalfEdge, SiteGraph};

/// The maximum gain in depth per unit of distance from a bare face. Tuned by eye.
const MAX_DEPTH_GRADIENT: f32 = 1.5;
/// The same on a steep face and along a drop edge. A small projection would otherwise carry a lobe. Tuned by eye.
const MAX_STEEP_DEPTH_GRADIENT: f32 = 0.25;
/// The snow on a face with a larger gradient (77°) is part of a bank that leans against it, and is no lobe.
const MIN_WALL_GRADIENT: f32 = 4.5;
/// The width of the blend between the taper and the full depth, as a fraction of that depth. Tuned by eye.
const BLEND_WIDTH_FRACTION: f32 = 0.5;
/// The minimum gradient (22°) from a face down to the snow that leans against it. Tuned by eye.
const MIN_BANK_GRADIENT: f32 = 0.4;
/// A smaller patch of bare face, in squared spacings, looks like a hole in the snow. Tuned by eye.
const MAX_ENCLOSED_CELL_COUNT: f32 = 150.0;
/// A steep site is a spike if at least this fraction of its edges lead to bare faces. Tuned by eye.
const MIN_SPIKE_EDGE_FRACTION: f32 = 0.45;
/// The minimum number of sites in one parallel task, which amortises the scheduling overhead.
const MIN_SITES_PER_TASK: usize = 512;

/// A connected component of bare faces.
#[derive(Clone, Copy, Default)]
struct BarePatch {
    /// Its true area in squared spacings, or infinity if it reaches the boundary of its support.
    cell_count: f32,
    /// The sum of the depths of the thick snow across its border, and the number of edges there.
    border_sum: Vec2,
}

/// The sites from which a slab can slide. Each is a *bare face* while its depth is below a threshold.
pub(super) struct SteepFaces<'a> {
    graph: &'a SiteGraph,
    /// Whether cohesion may change the depth of each site.
    is_shaped: &'a [bool],
    /// The threshold of each site, which is 0 for one that is not steep.
    bare_depths: Vec<f32>,
    sites: Vec<usize>,
}

impl<'a> SteepFaces<'a> {
    /// Returns `None` if no site has a threshold in `bare_depths`.
    pub fn new(graph: &'a SiteGraph, is_shaped: &'a [bool], bare_depths: Vec<f32>) -> Option<Self> {
        let sites = graph.filter_sites(|site| bare_depths[site] > 0.0);
        (!sites.is_empty()).then_some(Self { graph, is_shaped, bare_depths, sites })
    }

    fn is_bare(&self, depths: &[f32], site: usize) -> bool {
        depths[site] < self.bare_depths[site]
    }

    /// Whether snow on `site` has only its own steep face to rest on.
    fn is_single_face(&self, site: usize) -> bool {
        self.bare_depths[site] > 0.0 && !self.graph.is_at_fold(site)
    }

    fn collect_bare_sites(&self, depths: &[f32]) -> Vec<usize> {
        self.sites.iter().copied().filter(|&site| self.is_bare(depths, site)).collect()
    }

    /// Replaces the depth of each steep site for which `compute_depth` returns one.
    fn update_depths(&self, depths: &mut [f32], compute_depth: impl Fn(&[f32], usize) -> Option<f32> + Sync) {
        let sites = self.sites.par_iter().with_min_len(MIN_SITES_PER_TASK);
        let updates: Vec<_> = sites.filter_map(|&site| Some((site, compute_depth(depths, site)?))).collect();
        updates.into_iter().for_each(|(site, depth)| depths[site] = depth);
    }

    /// Reduces the outermost site of each spike to `get_residual_depth`. Sites are far apart along a steep face, so
    /// one forms a long tooth.
    pub fn erode_spikes(&self, depths: &mut [f32], get_residual_depth: impl Fn(usize) -> f32 + Sync) {
        self.update_depths(depths, |depths, site| {
            let edges = self.graph.get_edges(site);
            let targets = edges.iter().filter_map(HalfEdge::target_site);
            let bare_count = targets.filter(|&target| self.is_bare(depths, target)).count();
            (self.is_shaped[site]
                && bare_count as f32 >= MIN_SPIKE_EDGE_FRACTION * edges.len() as f32
                && self.is_single_face(site))
            .then(|| depths[site].min(get_residual_depth(site)))
        });
    }

    /// Covers the small patches of bare faces that snow deeper than `min_depth` encloses, at the mean depth around
    /// each. The snow around such a patch holds it, so no slab leaves.
    pub fn cover_enclosed_patches(&self, depths: &mut [f32], min_depth: f32) {
        let (graph, bare_sites) = (self.graph, self.collect_bare_sites(depths));
        let ConnectedComponents { labels, count } = graph.find_components(|site| self.is_bare(depths, site));
        let mut patches = vec![BarePatch::default(); count];
        for &index in &bare_sites {
            let (patch, site) = (&mut patches[labels[index] as usize], &graph.sites[index]);
            patch.cell_count += site.area * compute_secant(site.gradient.length()) / site.spacing.powi(2);
            for edge in graph.get_edges(index) {
                match edge.target_site().filter(|_| edge.kind == EdgeKind::Continuous) {
                    Some(target) if self.is_bare(depths, target) => {}
                    Some(target) if self.is_shaped[target] && depths[target] > min_depth => {
                        patch.border_sum += Vec2::new(depths[target], 1.0)
                    }
                    Some(_) => patch.border_sum += Vec2::Y,
                    None => patch.cell_count = f32::INFINITY,
                }
            }
        }
        for site in bare_sites {
            let BarePatch { cell_count, border_sum } = patches[labels[site] as usize];
            let depth = border_sum.x / border_sum.y;
            if cell_count < MAX_ENCLOSED_CELL_COUNT && depth > min_depth && depth < graph.sites[site].headroom() {
                depths[site] = depth;
            }
        }
    }

    /// Gives each bare face the part of `original_depths` that is below the top of a lower neighbour, which leans
    /// against it.
    pub fn restore_banks(&self, depths: &mut [f32], original_depths: &[f32]) {
        let sites = &self.graph.sites;
        self.update_depths(depths, |depths, site| {
            let compute_submersion = |edge: &HalfEdge| {
                let descent = sites[site].floor() - sites[edge.target as usize].floor();
                (descent > MIN_BANK_GRADIENT * edge.offset.length()).then(|| depths[edge.target as usize] - descent)
            };
            (self.is_bare(depths, site) && original_depths[site] != depths[site]).then(|| {
                let submersions = self.graph.iter_continuous_edges(site).filter_map(compute_submersion);
                submersions.fold(depths[site], f32::max).min(original_depths[site])
            })
        });
    }

    /// Limits `depths` near the bare faces.
    pub fn taper_margins(&self, depths: &mut [f32]) {
        let (graph, bare_sites) = (self.graph, self.collect_bare_sites(depths));
        let mut limits = vec![f32::INFINITY; depths.len()];
        bare_sites.iter().for_each(|&site| limits[site] = depths[site]);
        graph.propagate_bounds(&mut limits, bare_sites, |site, limit, edge| {
            let target = edge.target as usize;
            if !self.is_shaped[target] || self.is_bare(depths, target) {
                return None;
            }
            // Snow that is lower than a face leans against it, and needs no taper.
            let descent = (graph.sites[site].floor() - graph.sites[target].floor()).max(0.0);
            let is_steep = self.is_single_face(target) || graph.has_drop_edge(target) && graph.has_drop_edge(site);
            let is_wall = graph.sites[target].gradient.length() > MIN_WALL_GRADIENT;
            let gradient = if is_steep && !is_wall { MAX_STEEP_DEPTH_GRADIENT } else { MAX_DEPTH_GRADIENT };
            Some(limit + descent + gradient * edge.offset.length())
                .filter(|&limit| limit < (1.0 + BLEND_WIDTH_FRACTION) * depths[target])
        });
        for site in graph.filter_sites(|site| limits[site].is_finite() && !self.is_bare(depths, site)) {
            depths[site] = -compute_smooth_max(-depths[site], -limits[site], BLEND_WIDTH_FRACTION * depths[site]);
        }
    }
}
