//! Depth maps: the mean depth of the snow in each cell of a grid.

mod rasterisation;
mod tiles;
mod triangulation;

use glam::{DVec2, Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::rasterisation::{Integral, Vertex, integrate_over_cells};
pub(super) use self::tiles::TiledDepthMap;
use self::triangulation::ColumnTriangulation;
use super::error::Error;
use super::field::{DepthSampler, SnowField};
use super::report::Report;
use crate::scene::Up;
use crate::settings::Length;
use crate::simulation::cohesion::Clump;
use crate::simulation::graph::Site;
use crate::terrain::{Grid, Heightmap};

/// The maximum number of cells along the longer side of a depth map, unless a cell size is requested.
const MAX_DEFAULT_SIDE_CELL_COUNT: f64 = 4096.0;
/// Bounds the number of cells along a side so that the total cannot overflow before the grid is validated.
const MAX_SIDE_CELL_COUNT: f64 = 1e9;
/// A length that exceeds a whole number of cells by less than this fraction of a cell gets no further cell.
const CELL_COUNT_TOLERANCE: f64 = 1e-3;
/// A coverage within this distance of 0 or 1 is taken for rounding error.
const COVERAGE_TOLERANCE: f32 = 1e-4;
/// A cell with this coverage has a value even if its centre tests as off the scene. The centres of the border cells lie
/// exactly on the terrain's boundary, and a corner cell has a coverage of 0.25.
const MIN_BORDER_COVERAGE: f32 = 0.2;
/// The minimum number of cells in one parallel task, which amortises the scheduling overhead.
const MIN_CELLS_PER_TASK: usize = 4096;

/// The surfaces whose snow a depth map shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DepthSurface {
    /// The highest surface other than foliage
    #[default]
    Top,
    /// The lowest surface that faces up, also under roofs and trees
    Ground,
    /// The sum over all surfaces and the clumps on foliage
    Total,
}

/// The content and the resolution of a depth map.
#[derive(Clone, Copy, Debug, Default)]
pub struct DepthMapOptions {
    /// The surfaces whose snow is mapped.
    pub surface: DepthSurface,
    /// The side of a cell. The default is that of the terrain's grid, or else the finest spacing of the sites.
    pub cell_size: Option<Length>,
}

/// Computes the mean depth of the solid snow and the dusting in each cell, in metres. Cells off the scene are NaN.
///
/// On `terrain_grid` itself, a cell's mean is over the part that the terrain covers, which ends at the outer cell
/// centres. On any other grid it is over the whole cell, so depth times cell area adds up to the volume.
/// A scene that is not a terrain is mapped in metres east and north of its origin.
pub fn compute_depth_map(
    field: &SnowField,
    report: &Report,
    terrain_grid: Option<&Grid>,
    options: &DepthMapOptions,
) -> Result<Heightmap, Error> {
    if report.settings.frame().up == Up::Radial {
        return Err(Error::RadialDepthMap);
    }
    let triangulation = ColumnTriangulation::new(&field.shaped.graph);
    let compute_corners = || triangulation.compute_bounds(|xz| field.to_world_xz(xz));
    let grid = resolve_grid(terrain_grid, options, report.sites.spacing, compute_corners)?;
    let (layout, columns) =
        (CellLayout::new(&grid, terrain_grid), ColumnField::new(field, triangulation, options.surface));
    let integrals = integrate_over_cells(&columns.build_triangles(&layout), grid.columns, grid.rows);
    let find_boundary_depth = (terrain_grid == Some(&grid)).then(|| columns.create_boundary_lookup(&layout));
    Ok(build_heightmap(grid, &integrals, find_boundary_depth))
}

/// `compute_corners` returns the extent of a scene that is not a terrain, in metres east and south.
fn resolve_grid(
    terrain_grid: Option<&Grid>,
    options: &DepthMapOptions,
    spacing: f64,
    compute_corners: impl FnOnce() -> [DVec2; 2],
) -> Result<Grid, Error> {
    if let Some(size) = options.cell_size.filter(|size| size.metres() <= 0.0) {
        return Err(Error::DepthMapCellSize(size));
    }
    let grid = match (terrain_grid, options.cell_size.map(Length::metres)) {
        (Some(terrain_grid), None) => terrain_grid.clone(),
        (Some(terrain_grid), Some(cell_size)) => resample_grid(terrain_grid, cell_size),
        (None, cell_size) => build_scene_grid(compute_corners(), spacing, cell_size),
    };
    grid.validate()?;
    Ok(grid)
}

/// `find_boundary_depth` is that of [`compute_covered_means`], which applies only to a terrain's own grid.
fn build_heightmap(
    grid: Grid,
    integrals: &[Integral],
    find_boundary_depth: Option<impl Fn(usize) -> Option<f32> + Sync>,
) -> Heightmap {
    let depths = match find_boundary_depth {
        Some(find_boundary_depth) => compute_covered_means(integrals, find_boundary_depth),
        None => integrals.iter().map(|cell| if cell.coverage > 0.0 { cell.depth.max(0.0) } else { f32::NAN }).collect(),
    };
    Heightmap::new(Grid { crs: grid.crs.with_metric_heights(), ..grid }, depths)
}

/// The depth and the coverage of each column.
struct ColumnField<'a> {
    field: &'a SnowField,
    triangulation: ColumnTriangulation<'a>,
    surface: DepthSurface,
    /// Indexed by top site.
    values: Vec<Vec2>,
}

impl<'a> ColumnField<'a> {
    fn new(field: &'a SnowField, triangulation: ColumnTriangulation<'a>, surface: DepthSurface) -> Self {
        let (sites, depths) = (&field.shaped.graph.sites, &field.shaped.snowpack.depths);
        let values =
            triangulation.map_columns(|range| compute_column_value(&sites[range.clone()], &depths[range], surface));
        Self { field, triangulation, surface, values }
    }

    /// Returns triangles in the coordinates of `layout`, whose integrals are the depths.
    fn build_triangles(&self, layout: &CellLayout) -> Vec<[Vertex; 3]> {
        let to_cell_coordinates = |xz| layout.to_cell_coordinates(self.field.to_world_xz(xz));
        let mut triangles = self.triangulation.build_triangles(&self.values, to_cell_coordinates);
        let clumps = self.field.shaped.canopy.clumps.iter().filter(|_| self.surface == DepthSurface::Total);
        triangles.extend(clumps.flat_map(|clump| iter_clump_triangles(clump, to_cell_coordinates)));
        triangles
    }

    /// Returns the function that [`compute_covered_means`] needs.
    fn create_boundary_lookup(&self, layout: &CellLayout) -> impl Fn(usize) -> Option<f32> + Sync {
        let boundary = DepthSampler::new(self.field, self.triangulation.find_boundary_columns());
        move |cell_index| {
            let top_site = boundary.find_top_site(self.field.to_local_xz(layout.get_cell_centre(cell_index)))?;
            Some(self.values[top_site].x / self.values[top_site].y)
        }
    }
}

fn is_covered(cell: &Integral) -> bool {
    (cell.coverage - 1.0).abs() < COVERAGE_TOLERANCE
}

/// Iterates over triangles whose integral is the thickness of `clump`. Its top winds against the cells' axes, and so
/// counts negatively.
fn iter_clump_triangles(
    clump: &Clump,
    to_cell_coordinates: impl Fn(Vec2) -> Vec2,
) -> impl Iterator<Item = [Vertex; 3]> {
    let base_height = clump.positions[clump.contact_vertex].y;
    let to_vertex =
        move |position: Vec3| to_cell_coordinates(position.xz()).extend(base_height - position.y).extend(0.0);
    clump.triangles.iter().map(move |triangle| triangle.map(|vertex| to_vertex(clump.positions[vertex as usize])))
}

/// Returns the mean depth and the coverage over the Voronoi cell of a column, whose `sites` are from the top down.
fn compute_column_value(sites: &[Site], depths: &[f32], surface: DepthSurface) -> Vec2 {
    let get_coverage = |index: usize| sites[index].area / sites[index].voronoi_area;
    let lowest_index = sites.len() - 1;
    let indices = match surface {
        DepthSurface::Top => 0..1,
        DepthSurface::Ground if sites[lowest_index].is_elevated => 0..0,
        DepthSurface::Ground => lowest_index..sites.len(),
        DepthSurface::Total => 0..sites.len(),
    };
    Vec2::new(indices.map(|index| depths[index] * get_coverage(index)).sum(), get_coverage(lowest_index))
}

/// Divides each cell's depth by its coverage. `find_boundary_depth` returns the depth of the boundary column that is
/// nearest to a cell's centre, or `None` if that centre is off the scene.
fn compute_covered_means(
    integrals: &[Integral],
    find_boundary_depth: impl Fn(usize) -> Option<f32> + Sync,
) -> Vec<f32> {
    let compute_mean = |(cell_index, cell): (usize, &Integral)| {
        let mean = (cell.depth / cell.coverage).max(0.0);
        if is_covered(cell) {
            return mean;
        }
        match find_boundary_depth(cell_index) {
            Some(boundary_depth) if cell.coverage <= COVERAGE_TOLERANCE => boundary_depth,
            None if cell.coverage < MIN_BORDER_COVERAGE => f32::NAN,
            _ => mean,
        }
    };
    integrals.par_iter().enumerate().with_min_len(MIN_CELLS_PER_TASK).map(compute_mean).collect()
}

/// The position of a grid in the scene, in metres east and south.
struct CellLayout {
    north_west_corner: DVec2,
    cell_size: DVec2,
    column_count: usize,
}

impl CellLayout {
    fn new(grid: &Grid, terrain_grid: Option<&Grid>) -> Self {
        let convert_to_scene = |grid_position: [f64; 2]| {
            let [x, y] = grid.to_map(grid_position);
            DVec2::from(terrain_grid.map_or([x, -y], |terrain| terrain.to_scene(terrain.locate([x, y]))))
        };
        let cell_counts = DVec2::new(grid.columns as f64, grid.rows as f64);
        let north_west_corner = convert_to_scene([-0.5; 2]);
        let cell_size = (convert_to_scene((cell_counts - 0.5).into()) - north_west_corner) / cell_counts;
        Self { north_west_corner, cell_size, column_count: grid.columns }
    }

    /// Returns the column and row of `xz`, with integers on the borders between cells.
    fn to_cell_coordinates(&self, xz: DVec2) -> Vec2 {
        ((xz - self.north_west_corner) / self.cell_size).as_vec2()
    }

    fn get_cell_centre(&self, cell_index: usize) -> DVec2 {
        let cell = DVec2::new((cell_index % self.column_count) as f64, (cell_index / self.column_count) as f64);
        self.north_west_corner + (cell + 0.5) * self.cell_size
    }
}

fn count_cells(length: f64, cell_size: f64) -> usize {
    (length / cell_size - CELL_COUNT_TOLERANCE).ceil().clamp(2.0, MAX_SIDE_CELL_COUNT) as usize
}

/// Returns a grid that covers `grid` from its north-west corner, with square cells of `cell_size` metres.
fn resample_grid(grid: &Grid, cell_size: f64) -> Grid {
    let [cell_width, cell_height] = grid.cell_metres();
    Grid {
        columns: count_cells(cell_width * grid.columns as f64, cell_size),
        rows: count_cells(cell_height * grid.rows as f64, cell_size),
        cell: [grid.cell[0] * (cell_size / cell_width), grid.cell[1] * (cell_size / cell_height)],
        ..grid.clone()
    }
}

/// Returns a grid that is centred on the rectangle from `min` to `max`, which are in metres east and south.
fn build_scene_grid([min, max]: [DVec2; 2], spacing: f64, cell_size: Option<f64>) -> Grid {
    let (size, centre) = (max - min, min.midpoint(max));
    let cell_size = cell_size.unwrap_or(spacing.max(size.max_element() / MAX_DEFAULT_SIDE_CELL_COUNT));
    let grid = Grid::centred(count_cells(size.x, cell_size), count_cells(size.y, cell_size), cell_size);
    Grid { west: grid.west + centre.x, north: grid.north - centre.y, ..grid }
}
