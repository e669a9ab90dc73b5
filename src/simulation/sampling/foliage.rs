//! Samples foliage with vertical rays on a jittered grid, so that each sample stands for the same horizontal area.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use glam::{IVec2, Vec2, Vec3, Vec3Swizzles};
use rand::RngExt;
use rayon::prelude::*;

use super::context::{FoliageView, SamplingContext};
use crate::bvh::Bvh;
use crate::math::{Bounds, create_point_rng, from_xz};

/// The number of rays along each side of a tile.
const TILE_SIDE_COUNT: i32 = 16;
/// A tile may exceed the spacing field by this factor, which is half a level.
const SPACING_TOLERANCE: f32 = std::f32::consts::SQRT_2;
/// Spacings in this range, in snow depths, just fail to resolve the load on a bough. Their tiles get more rays.
const MARGINAL_SPACINGS: Range<f32> = 0.2..0.6;
const MARGINAL_TILE_SIDE_COUNT: i32 = 23;
/// The width of the jitter in spacings. It prevents aliasing with rows of needles.
const JITTER_WIDTH: f32 = 0.7;
/// A ray meets several leaves, so the rays may number only this fraction of `max_sites`.
const MAX_RAYS_PER_SITE: f32 = 0.5;

/// An opaque point of the foliage.
#[derive(Clone, Copy)]
pub struct FoliageSample {
    pub position: Vec3,
    pub triangle: u32,
}

/// The samples that share one `spacing`, in metres.
pub struct FoliageLevel {
    pub spacing: f32,
    pub samples: Vec<FoliageSample>,
}

/// A node of a quadtree over the plan. Its nominal spacing is the lattice spacing times 2^`level`.
#[derive(Clone, Copy)]
struct Tile {
    level: i32,
    cell: IVec2,
}

impl Tile {
    fn compute_spacing(self, context: &SamplingContext<'_>) -> f32 {
        context.parameters.lattice_spacing * (self.level as f32).exp2()
    }

    /// Returns the number of rays along each side, and their actual spacing.
    fn compute_ray_grid(self, context: &SamplingContext<'_>) -> (i32, f32) {
        let spacing = self.compute_spacing(context);
        let is_marginal = MARGINAL_SPACINGS.contains(&(spacing / context.parameters.cohesive_depth));
        let side_count = if is_marginal { MARGINAL_TILE_SIDE_COUNT } else { TILE_SIDE_COUNT };
        (side_count, spacing * (TILE_SIDE_COUNT as f32 / side_count as f32))
    }

    /// Returns the box over the tile, which is slightly taller than `bvh`.
    fn compute_bounds(self, context: &SamplingContext<'_>, bvh: &Bvh) -> Bounds {
        let spacing = self.compute_spacing(context);
        let [min, max] = [self.cell, self.cell + 1].map(|cell| cell.as_vec2() * (spacing * TILE_SIDE_COUNT as f32));
        Bounds::from_points([from_xz(min, bvh.bounds().min.y - spacing), from_xz(max, bvh.bounds().max.y + spacing)])
    }
}

impl FoliageView<'_> {
    /// Whether the bounding box of any foliage triangle overlaps `region`.
    pub fn overlaps(&self, region: Bounds) -> bool {
        let stop_at_foliage = |triangle: u32, _| {
            if self.triangles.contains(triangle) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        self.bvh.view().for_each_triangle(region, stop_at_foliage).is_break()
    }

    /// Samples the foliage that is not bare, at `coarsening` times the spacing field, or coarser to fit `max_sites`.
    pub fn sample_levels(&self, context: &SamplingContext<'_>, coarsening: f32) -> Vec<FoliageLevel> {
        let max_tile_count =
            (MAX_RAYS_PER_SITE * context.parameters.max_sites as f32) as usize / TILE_SIDE_COUNT.pow(2) as usize;
        let mut tiles_by_level: BTreeMap<i32, Vec<Tile>> = BTreeMap::new();
        for tile in self.list_tiles(context, coarsening, max_tile_count) {
            tiles_by_level.entry(tile.level).or_default().push(tile);
        }
        let sample_level = |tiles: Vec<Tile>| FoliageLevel {
            spacing: tiles[0].compute_ray_grid(context).1,
            samples: tiles.par_iter().with_max_len(1).flat_map_iter(|&tile| self.sample_tile(context, tile)).collect(),
        };
        tiles_by_level.into_values().map(sample_level).collect()
    }

    /// Subdivides the tiles that contain foliage, level by level, while their count stays within `max_count`.
    fn list_tiles(&self, context: &SamplingContext<'_>, coarsening: f32, max_count: usize) -> Vec<Tile> {
        let scene_bounds = self.bvh.bounds();
        let extent = scene_bounds.min.abs().max(scene_bounds.max.abs()).xz().max_element();
        let level = (extent / (TILE_SIDE_COUNT as f32 * context.parameters.lattice_spacing)).log2().ceil().max(0.0);
        let list_quadrants = |level: i32, first_cell: IVec2| {
            let tiles =
                [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE].map(|offset| Tile { level, cell: first_cell + offset });
            tiles.into_iter().filter(|tile| self.overlaps(tile.compute_bounds(context, self.bvh)))
        };
        let is_resolved = |tile: &Tile| {
            let bounds = tile.compute_bounds(context, self.bvh);
            let spacing = context.spacing_field.sample(bounds.centre().xz(), 0.5 * bounds.size().x).coarsen(coarsening);
            tile.level == 0 || tile.compute_spacing(context) < SPACING_TOLERANCE * spacing
        };
        let (mut tiles, mut pending) = (Vec::new(), Vec::from_iter(list_quadrants(level as i32, IVec2::NEG_ONE)));
        while !pending.is_empty() {
            let (resolved, coarse): (Vec<Tile>, Vec<Tile>) = pending.into_iter().partition(is_resolved);
            tiles.extend(resolved);
            pending = coarse.par_iter().flat_map_iter(|tile| list_quadrants(tile.level - 1, 2 * tile.cell)).collect();
            if tiles.len() + pending.len() > max_count {
                return [tiles, coarse].concat();
            }
        }
        tiles
    }

    fn sample_tile(&self, context: &SamplingContext<'_>, tile: Tile) -> Vec<FoliageSample> {
        let (bounds, (side_count, spacing)) = (tile.compute_bounds(context, self.bvh), tile.compute_ray_grid(context));
        let (view, mut rng) = (self.bvh.view_region(bounds), create_point_rng(0, bounds.min.with_y(0.0).into()));
        let mut samples = Vec::new();
        for ray_index in 0..side_count.pow(2) {
            let cell = IVec2::new(ray_index % side_count, ray_index / side_count);
            let jitter = JITTER_WIDTH * (Vec2::new(rng.random(), rng.random()) - 0.5);
            let origin = from_xz(bounds.min.xz() + (cell.as_vec2() + 0.5 + jitter) * spacing, bounds.max.y);
            view.for_each_hit(origin, Vec3::NEG_Y * bounds.size().y, |hit| {
                if self.triangles.contains(hit.triangle) && !context.is_bare_triangle(hit.triangle) {
                    samples.push(FoliageSample { position: self.bvh.compute_hit_point(&hit), triangle: hit.triangle });
                }
            });
        }
        samples
    }
}
