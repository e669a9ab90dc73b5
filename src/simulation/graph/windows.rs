//! A partition of unity over the sites, with which a process conserves a quantity locally.
//!
//! The windows are quadratic B-splines on a horizontal grid, or on a 3D grid if up is radial. The weights of each site
//! sum to 1, and no window spans two components. A correction that is exact in each window is therefore exact in
//! total, varies smoothly, and moves nothing further than the diameter of a window.
//!
//! The grid has levels whose cell sizes double. A site is shared between the two levels that bracket its spacing, so a
//! window contains many sites wherever it lies.

use glam::{IVec3, Vec3A};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::site_graph::SiteGraph;
use crate::math::ConnectedComponents;

/// The radius of the support of a quadratic B-spline, in cells.
const RADIUS_IN_CELLS: f32 = 1.5;
/// The minimum cell size in site spacings. A window with few sites would undo the change of each one.
const MIN_CELL_SIZE_IN_SPACINGS: f32 = 5.0;
/// The number of sites in a block, which is the unit of parallel work.
const BLOCK_SITE_COUNT: usize = 2048;
/// The level of the only window of a component that is smaller than a cell.
const SINGLE_LEVEL: u32 = u32::MAX;

/// A component label, a level and the grid coordinates of a cell or of the window that is centred on it.
type GridKey = (u32, u32, IVec3);

/// The windows that contain a site on one level.
#[derive(Clone, Copy)]
struct Membership {
    /// The index of the site within its block.
    site: u16,
    /// Whether the site is in one window, and not in all of those around a cell.
    is_single: bool,
    /// The index of the first of those windows in the block's `taps`.
    first_tap: u32,
    /// The offset from the cell's centre to the site, in cells.
    offset: [f32; 3],
    level_weight: f32,
}

#[derive(Default)]
struct Block {
    /// One or two entries for each included site.
    memberships: Vec<Membership>,
    /// The indices of the 1, 9 or 27 windows around each cell, with X varying fastest, then Z, then Y.
    taps: Vec<u32>,
}

pub struct Windows {
    site_count: usize,
    window_count: usize,
    blocks: Vec<Block>,
    is_radial: bool,
}

impl Windows {
    /// Covers the sites that satisfy `is_included` with windows of at least `radius`, in metres.
    pub fn new(
        graph: &SiteGraph,
        components: &ConnectedComponents,
        radius: f32,
        is_included: impl Fn(usize) -> bool + Sync,
    ) -> Self {
        let (site_count, is_radial) = (graph.sites.len(), graph.radial_frames.is_some());
        let cell_size = (radius / RADIUS_IN_CELLS).max(MIN_CELL_SIZE_IN_SPACINGS * graph.spacing);
        let scale = Vec3A::new(1.0, f32::from(is_radial), 1.0) / cell_size;
        let get_position = |site: usize| Vec3A::from(graph.get_world_position(site)) * scale;
        let is_large = find_large_components(components, &is_included, get_position);

        let build_block = |first_site: usize| {
            let mut builder = BlockBuilder { is_radial, ..BlockBuilder::default() };
            builder.memberships.reserve(BLOCK_SITE_COUNT);
            for site in (first_site..site_count.min(first_site + BLOCK_SITE_COUNT)).filter(|&site| is_included(site)) {
                let (label, local_site) = (components.labels[site], (site - first_site) as u16);
                if !is_large[label as usize] {
                    builder.add_membership(local_site, (label, SINGLE_LEVEL, IVec3::ZERO), Vec3A::ZERO, 1.0);
                    continue;
                }
                let size_ratio = MIN_CELL_SIZE_IN_SPACINGS * graph.sites[site].spacing / cell_size;
                let fractional_level = if size_ratio > 1.0 { size_ratio.log2() } else { 0.0 };
                let lower_level = fractional_level as u32;
                let upper_weight = fractional_level - lower_level as f32;
                for (level, level_weight) in [(lower_level, 1.0 - upper_weight), (lower_level + 1, upper_weight)] {
                    if level_weight > 0.0 {
                        let position = get_position(site) / (1_u64 << level) as f32;
                        let cell = position.round();
                        builder.add_membership(
                            local_site,
                            (label, level, cell.as_ivec3()),
                            position - cell,
                            level_weight,
                        );
                    }
                }
            }
            (builder.memberships, builder.window_keys)
        };
        let blocks: Vec<_> = (0..site_count).into_par_iter().step_by(BLOCK_SITE_COUNT).map(build_block).collect();
        let mut window_indices: FxHashMap<GridKey, u32> = FxHashMap::default();
        let mut get_window = |key: GridKey| {
            let next_index = window_indices.len() as u32;
            *window_indices.entry(key).or_insert(next_index)
        };
        let blocks = blocks
            .into_iter()
            .map(|(memberships, keys)| Block { memberships, taps: keys.into_iter().map(&mut get_window).collect() })
            .collect();
        Self { site_count, window_count: window_indices.len(), blocks, is_radial }
    }

    /// Sums the weighted `get_terms(site)` in each window, converts the sums with `compute_factors`, and returns the
    /// weighted mean of those factors at each site. They are zero at a site that is not included.
    pub fn interpolate_factors<const TERM_COUNT: usize, const FACTOR_COUNT: usize>(
        &self,
        get_terms: impl Fn(usize) -> [f64; TERM_COUNT] + Sync,
        compute_factors: impl FnMut([f64; TERM_COUNT]) -> [f32; FACTOR_COUNT],
    ) -> Vec<[f32; FACTOR_COUNT]> {
        let sum_block = |(block_index, block): (usize, &Block)| {
            let mut tap_sums = vec![[0.0; TERM_COUNT]; block.taps.len()];
            for membership in &block.memberships {
                let terms = get_terms(block_index * BLOCK_SITE_COUNT + usize::from(membership.site));
                self.for_each_tap(membership, |tap, weight| {
                    tap_sums[tap].iter_mut().zip(terms).for_each(|(sum, term)| *sum += f64::from(weight) * term);
                });
            }
            tap_sums
        };
        let block_sums: Vec<_> = self.blocks.par_iter().enumerate().map(sum_block).collect();
        let mut window_sums = vec![[0.0; TERM_COUNT]; self.window_count];
        for (&window, terms) in self.blocks.iter().flat_map(|block| &block.taps).zip(block_sums.into_iter().flatten()) {
            window_sums[window as usize].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        }
        let window_factors: Vec<[f32; FACTOR_COUNT]> = window_sums.into_iter().map(compute_factors).collect();
        let mut site_factors = vec![[0.0; FACTOR_COUNT]; self.site_count];
        site_factors.par_chunks_mut(BLOCK_SITE_COUNT).zip(&self.blocks).for_each(|(site_factors, block)| {
            for membership in &block.memberships {
                let mut means = site_factors[usize::from(membership.site)];
                self.for_each_tap(membership, |tap, weight| {
                    let factors = window_factors[block.taps[tap] as usize];
                    means.iter_mut().zip(factors).for_each(|(mean, factor)| *mean += weight * factor);
                });
                site_factors[usize::from(membership.site)] = means;
            }
        });
        site_factors
    }

    /// Calls `visit_tap(tap_index, weight)` for each window of `membership`.
    #[inline]
    fn for_each_tap(&self, membership: &Membership, mut visit_tap: impl FnMut(usize, f32)) {
        let first_tap = membership.first_tap as usize;
        if membership.is_single {
            return visit_tap(first_tap, 1.0);
        }
        let [x_weights, y_weights, z_weights] = membership.offset.map(compute_spline_weights);
        let y_weights: &[f32] = if self.is_radial { &y_weights } else { &[1.0] };
        for (layer, y_weight) in y_weights.iter().enumerate() {
            for index in 0..9 {
                let weight = membership.level_weight * y_weight * z_weights[index / 3] * x_weights[index % 3];
                visit_tap(first_tap + 9 * layer + index, weight);
            }
        }
    }
}

/// Lists the windows around the cells of a block, in order of first use.
#[derive(Default)]
struct BlockBuilder {
    is_radial: bool,
    memberships: Vec<Membership>,
    first_taps: FxHashMap<GridKey, u32>,
    /// The last entry of `first_taps` that was used. Consecutive sites mostly share their cell.
    previous_cell: Option<(GridKey, u32)>,
    /// The window of each tap.
    window_keys: Vec<GridKey>,
}

impl BlockBuilder {
    fn add_membership(&mut self, site: u16, key @ (_, level, _): GridKey, offset: Vec3A, level_weight: f32) {
        let is_single = level == SINGLE_LEVEL;
        let previous_tap = self.previous_cell.filter(|&(previous_key, _)| previous_key == key).map(|(_, tap)| tap);
        let first_tap = previous_tap.unwrap_or_else(|| self.get_or_insert_taps(key));
        self.previous_cell = Some((key, first_tap));
        self.memberships.push(Membership { site, is_single, first_tap, offset: offset.to_array(), level_weight });
    }

    /// Returns the index of the first tap around a cell.
    fn get_or_insert_taps(&mut self, key @ (label, level, cell): GridKey) -> u32 {
        *self.first_taps.entry(key).or_insert_with(|| {
            let (first_tap, radius) = (self.window_keys.len() as u32, i32::from(level != SINGLE_LEVEL));
            let y_radius = radius * i32::from(self.is_radial);
            for (y, z) in (-y_radius..=y_radius).flat_map(|y| (-radius..=radius).map(move |z| (y, z))) {
                self.window_keys.extend((-radius..=radius).map(|x| (label, level, cell + IVec3::new(x, y, z))));
            }
            first_tap
        })
    }
}

/// Returns whether each component has an included site more than a cell away from its first. Positions are in cells.
fn find_large_components(
    components: &ConnectedComponents,
    is_included: impl Fn(usize) -> bool,
    get_position: impl Fn(usize) -> Vec3A,
) -> Vec<bool> {
    let (mut first_sites, mut is_large) = (vec![None; components.count], vec![false; components.count]);
    for (site, &label) in components.labels.iter().enumerate() {
        let label = label as usize;
        if !is_large[label] && is_included(site) {
            let first_site = *first_sites[label].get_or_insert(site as u32);
            is_large[label] = get_position(site).distance_squared(get_position(first_site as usize)) > 1.0;
        }
    }
    is_large
}

/// Returns the weights of the previous, the nearest and the next grid point, for an `offset` from −½ to ½.
fn compute_spline_weights(offset: f32) -> [f32; 3] {
    [0.5 * (0.5 - offset).powi(2), 0.75 - offset * offset, 0.5 * (0.5 + offset).powi(2)]
}
