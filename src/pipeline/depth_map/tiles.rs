//! The depth map of a tiled run. Each tile integrates over its core, and the integrals of a cell add up.

use std::collections::BTreeMap;

use glam::{DVec2, UVec2, Vec2};
use serde::{Deserialize, Serialize};

use super::rasterisation::{Integral, clip_triangle, integrate_over_cells};
use super::triangulation::ColumnTriangulation;
use super::{CellLayout, ColumnField, DepthMapOptions, DepthSurface, build_heightmap, is_covered, resolve_grid};
use crate::math::{Bounds, Rectangle};
use crate::pipeline::error::Error;
use crate::pipeline::field::SnowField;
use crate::scene::LocalTransform;
use crate::terrain::{Grid, Heightmap};

/// The depths fall to zero within this many finest spacings beyond the scene's bounds.
const MARGIN_IN_SPACINGS: f32 = 1.0;

#[derive(Clone, Serialize, Deserialize)]
pub struct TiledDepthMap {
    grid: Grid,
    terrain_grid: Option<Grid>,
    surface: DepthSurface,
}

/// The contribution of one tile.
#[derive(Serialize, Deserialize)]
pub struct DepthPatch {
    /// The column and the row of the first of `integrals`.
    first_cell: [usize; 2],
    column_count: usize,
    integrals: Vec<Integral>,
    /// The depth of the nearest boundary column, by the index of each partly covered cell whose centre is in the core.
    boundary_depths: Vec<(usize, f32)>,
}

impl TiledDepthMap {
    /// `bounds` are those of the scene in local coordinates, and `spacing` is the finest.
    pub fn new(
        bounds: Bounds,
        transform: &LocalTransform,
        spacing: f32,
        terrain_grid: Option<&Grid>,
        options: &DepthMapOptions,
    ) -> Result<Self, Error> {
        let Rectangle { min, max } = Rectangle::from_bounds(bounds).expand(MARGIN_IN_SPACINGS * spacing);
        let corners = [min, max].map(|xz| xz.as_dvec2() + DVec2::new(transform.origin.x, transform.origin.z));
        let grid = resolve_grid(terrain_grid, options, spacing.into(), || corners)?;
        Ok(Self { grid, terrain_grid: terrain_grid.cloned(), surface: options.surface })
    }

    pub fn integrate_core(&self, field: &SnowField, core: Rectangle) -> DepthPatch {
        let layout = CellLayout::new(&self.grid, self.terrain_grid.as_ref());
        let grid_size = Vec2::new(self.grid.columns as f32, self.grid.rows as f32);
        let [min, max] = [core.min, core.max]
            .map(|xz| layout.to_cell_coordinates(field.to_world_xz(xz)).clamp(Vec2::ZERO, grid_size));
        let (first_cell, size) = (min.floor(), (max.ceil() - min.floor()).as_uvec2().max(UVec2::ONE).as_usizevec2());

        let columns = ColumnField::new(field, ColumnTriangulation::new(&field.shaped.graph), self.surface);
        let triangles =
            columns.build_triangles(&layout).into_iter().flat_map(|triangle| clip_triangle(triangle, min, max));
        let triangles: Vec<_> =
            triangles.map(|triangle| triangle.map(|vertex| vertex - first_cell.extend(0.0).extend(0.0))).collect();
        let integrals = integrate_over_cells(&triangles, size.x, size.y);

        let mut patch = DepthPatch {
            first_cell: first_cell.as_usizevec2().into(),
            column_count: size.x,
            integrals,
            boundary_depths: Vec::new(),
        };
        if self.is_on_terrain_grid() {
            let find_boundary_depth = columns.create_boundary_lookup(&layout);
            let is_in_core = |cell: usize| core.contains_point(field.to_local_xz(layout.get_cell_centre(cell)));
            let cells =
                patch.iter_cells(&self.grid).filter(|&(cell, integral)| !is_covered(integral) && is_in_core(cell));
            patch.boundary_depths = cells.filter_map(|(cell, _)| Some((cell, find_boundary_depth(cell)?))).collect();
        }
        patch
    }

    pub fn join_patches(&self, patches: impl Iterator<Item = Result<DepthPatch, Error>>) -> Result<Heightmap, Error> {
        let (mut sums, mut boundary_depths) =
            (vec![Integral::default(); self.grid.columns * self.grid.rows], BTreeMap::new());
        for patch in patches {
            let patch = patch?;
            for (cell, integral) in patch.iter_cells(&self.grid) {
                sums[cell].depth += integral.depth;
                sums[cell].coverage += integral.coverage;
            }
            boundary_depths.extend(patch.boundary_depths);
        }
        let find_boundary_depth = |cell: usize| boundary_depths.get(&cell).copied();
        Ok(build_heightmap(self.grid.clone(), &sums, self.is_on_terrain_grid().then_some(find_boundary_depth)))
    }

    fn is_on_terrain_grid(&self) -> bool {
        self.terrain_grid.as_ref() == Some(&self.grid)
    }
}

impl DepthPatch {
    /// Iterates over the integrals that lie in `grid`, each with the index of its cell.
    fn iter_cells(&self, grid: &Grid) -> impl Iterator<Item = (usize, &Integral)> {
        self.integrals.iter().enumerate().filter_map(|(index, integral)| {
            let [column, row] =
                [self.first_cell[0] + index % self.column_count, self.first_cell[1] + index / self.column_count];
            (column < grid.columns && row < grid.rows).then_some((row * grid.columns + column, integral))
        })
    }
}
