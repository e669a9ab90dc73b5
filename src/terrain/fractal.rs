//! Fractal terrain by the diamond-square algorithm.
//!
//! The standard algorithm leaves creases along the coarse grid lines, because it never moves an existing point. Here a
//! new point is still the mean of its four neighbours, but each step also relaxes the existing points halfway to the
//! mean of theirs, and displaces all points. Each level is a window on an infinite lattice whose displacements depend
//! only on position. So the boundary needs no special case, and a tile only needs periodic displacements.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use glam::Vec2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::error::Error;
use super::grid::Grid;
use super::heightmap::{Heightmap, Tiling};
use super::noise::RandomField;
use super::source::Source;
use crate::math::{lerp, smoothstep};
use crate::settings::{Length, Message, check_range, message, setting};

/// The number of ghost points past each boundary. The two steps have a radius of two points, and then the spacing
/// halves.
const HALO_WIDTH: usize = 4;
/// Both steps process this many rows at a time, for cache locality.
const BLOCK_ROW_COUNT: usize = 24;
const MAX_LEVEL_COUNT: u32 = 14;
/// The amplitude factors of the first levels. At full amplitude they would tilt an island into the sea.
const FIRST_LEVEL_GAINS: [f32; 1] = [0.5];
const ISLAND_LEVEL_GAINS: [f32; 3] = [0.0, 0.0, 0.8];
/// The amplitude factors of the final steps, last step first. Few relaxations follow them, so at full amplitude they
/// would show as high-frequency noise.
const FINAL_STEP_GAINS: [f32; 3] = [0.25, 0.55, 0.8];

/// The options of a fractal terrain. `None` selects the default that each field documents.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct DiamondSquare {
    /// Points along a side, 2^n + 1, from 3 to 16385. More points refine the same landscape. Default: 513
    #[arg(long, value_name = "N")]
    pub resolution: Option<usize>,
    /// Length of a side. Default: 2km
    #[arg(long, value_name = "LENGTH")]
    pub size: Option<Length>,
    /// Initial height: the corners start between 0 and this, and the displacement decays from this. Default: 0.3 of the size
    #[arg(long, value_name = "LENGTH", visible_alias = "initial-height")]
    pub height: Option<Length>,
    /// Factor on the displacement each time the spacing halves, from 0 (smooth) to 1 (jagged). Default: 0.5
    #[arg(long, value_name = "NUMBER")]
    pub roughness: Option<f64>,
    /// Makes opposite borders equal, so that copies tile without a seam
    #[arg(long)]
    pub wrap: bool,
    /// Raises the centre and lowers the border into a sea at height 0
    #[arg(long)]
    pub island: bool,
    /// One seed gives the same terrain on any number of threads. Default: 1
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

impl Source for DiamondSquare {
    fn heightmap(&self, _: &mut Vec<Message>) -> Result<Heightmap, Error> {
        let resolution = self.resolution.unwrap_or(513);
        let level_count = compute_level_count(resolution)?;
        let size = self.size.map_or(2000.0, Length::metres);
        let initial_height = self.height.map_or(0.3 * size, Length::metres);
        let roughness = self.roughness.unwrap_or(0.5);
        check_range("size", Some(size), 0.1..=1e7, " m")?;
        check_range("height", Some(initial_height), 0.0..=1e7, " m")?;
        check_range("roughness", Some(roughness), 0.0..=1.0, "")?;

        let (initial_height, roughness) = (initial_height as f32, roughness as f32);
        let create_displacement = |step: u32| {
            let level = step.div_ceil(2);
            let get_gain = |gains: &[f32], index: u32| gains.get(index as usize).copied().unwrap_or(1.0);
            let gain = get_gain(&FINAL_STEP_GAINS, 2 * level_count - step)
                * get_gain(if self.island { &ISLAND_LEVEL_GAINS } else { &FIRST_LEVEL_GAINS }, level);
            Displacement {
                field: RandomField::new(self.seed.unwrap_or(1), step),
                amplitude: initial_height * roughness.sqrt().powi(step as i32) * gain,
                period_mask: if self.wrap { (1 << level) - 1 } else { u32::MAX },
            }
        };
        let mut lattice = Lattice::new(initial_height / 2.0, create_displacement(0));
        for level in 1..=level_count {
            let halo_width = if level == level_count { 0 } else { HALO_WIDTH };
            lattice = lattice.subdivide(create_displacement(2 * level - 1), create_displacement(2 * level), halo_width);
        }
        let grid = Grid::centred(resolution, resolution, size / (resolution - 1) as f64);
        let mut heightmap = Heightmap::new(grid, lattice.heights);
        heightmap.tiling = if self.wrap { Tiling::Tile } else { Tiling::None };
        if self.island {
            apply_island_falloff(&mut heightmap, initial_height);
        }
        Ok(heightmap)
    }
}

fn compute_level_count(resolution: usize) -> Result<u32, Error> {
    check_range("resolution", Some(resolution as f64), 3.0..=f64::from((1 << MAX_LEVEL_COUNT) + 1), "")?;
    let level_count = (resolution - 1).ilog2();
    if (resolution - 1).is_power_of_two() {
        return Ok(level_count);
    }
    let (lower_resolution, higher_resolution) = ((1 << level_count) + 1, (2 << level_count) + 1);
    Err(Error::Unusable(message!(
        setting("resolution"),
        " is {resolution}, but must be 2^n + 1, such as {lower_resolution} or {higher_resolution}"
    )))
}

/// The random displacements of one diamond or square step.
#[derive(Clone, Copy)]
struct Displacement {
    field: RandomField,
    amplitude: f32,
    period_mask: u32,
}

impl Displacement {
    /// Displaces `heights`, which start at `first_column` of `row` and are `column_stride` columns apart.
    #[inline(always)]
    fn displace_row(self, heights: &mut [f32], row: i32, first_column: i32, column_stride: i32) {
        let row_field = self.field.derive_subfield(row as u32 & self.period_mask);
        for (index, height) in heights.iter_mut().enumerate() {
            let column = first_column + column_stride * index as i32;
            *height += self.amplitude * row_field.sample_uniform(column as u32 & self.period_mask);
        }
    }
}

/// The heights of a square lattice including its halo, or of a block of its rows.
struct Lattice {
    column_count: usize,
    heights: Vec<f32>,
}

impl Lattice {
    /// Creates the coarsest level: four corners and their halo.
    fn new(mean_height: f32, displacement: Displacement) -> Self {
        let column_count = 2 + 2 * HALO_WIDTH;
        let mut heights = vec![mean_height; column_count * column_count];
        let first_index = -(HALO_WIDTH as i32);
        for (row_heights, row) in heights.chunks_mut(column_count).zip(first_index..) {
            displacement.displace_row(row_heights, row, first_index, 1);
        }
        Self { column_count, heights }
    }

    fn get_row_slice(&self, first_column: usize, row: usize) -> &[f32] {
        &self.heights[row * self.column_count + first_column..(row + 1) * self.column_count]
    }

    /// Evaluates `kernel` on the 3 x 3 window of each point in `rows`, north row first, and displaces the results.
    /// `offset` is their position relative to the points, in spacings of the next level.
    fn apply_stencil(
        &self,
        rows: Range<usize>,
        displacement: Displacement,
        offset: i32,
        kernel: impl Fn([[f32; 3]; 3]) -> f32,
    ) -> Self {
        let (column_count, first_index) = (self.column_count, offset - 2 * HALO_WIDTH as i32);
        let mut heights = vec![0.0; column_count * rows.len()];
        // The hash of the displacements needs a vector multiplication that the baseline instruction set lacks.
        dispatch!(Level::new(), _ => {
            for (row, output_row) in rows.zip(heights.chunks_mut(column_count)) {
                let input_rows = [row - 1, row, row + 1].map(|row| &self.get_row_slice(0, row)[..column_count]);
                let output_row = &mut output_row[..column_count];
                for column in 1..column_count - 1 {
                    output_row[column] = kernel(input_rows.map(|row| [row[column - 1], row[column], row[column + 1]]));
                }
                displacement.displace_row(output_row, first_index + 2 * row as i32, first_index, 2);
            }
        });
        Self { column_count, heights }
    }

    /// Returns the lattice of half the spacing, with `halo_width` ghost points past each boundary.
    fn subdivide(&self, diamond_step: Displacement, square_step: Displacement, halo_width: usize) -> Self {
        let column_count = 2 * (self.column_count - 2 * HALO_WIDTH) - 1 + 2 * halo_width;
        let first_index = HALO_WIDTH - halo_width / 2;
        let mut heights = vec![0.0; column_count * column_count];
        heights.par_chunks_mut(2 * BLOCK_ROW_COUNT * column_count).enumerate().for_each(|(block_index, block)| {
            let first_row = first_index + block_index * BLOCK_ROW_COUNT - 1;
            let rows = first_row..(first_row + BLOCK_ROW_COUNT + 2).min(self.column_count - 1);
            // The centre of a square is stored at the index of its north-west corner.
            let centres = self.apply_stencil(rows.clone(), diamond_step, 1, |[_, middle, south]| {
                0.25 * (middle[1] + middle[2] + south[1] + south[2])
            });
            let corners = self.apply_stencil(rows, diamond_step, 0, |[north, middle, south]| {
                relax_height(middle[1], north[1] + middle[0] + middle[2] + south[1])
            });
            let get_centres = |row| centres.get_row_slice(first_index - 1, row);
            let get_corners = |row| corners.get_row_slice(first_index, row);
            let mut height_pairs = vec![[0.0; 2]; column_count.div_ceil(2)];
            dispatch!(Level::new(), _ => for (row, output_row) in block.chunks_mut(column_count).enumerate() {
                // Even rows hold the corners and odd rows the centres. The edge midpoints lie between them.
                let coarse_row = 1 + row / 2;
                if row % 2 == 0 {
                    let input_rows = [get_centres(coarse_row - 1), get_corners(coarse_row), get_centres(coarse_row)];
                    fill_pairs(&mut height_pairs, input_rows, |[north, [west, east], south]| {
                        let diagonal_sum = north[0] + north[1] + south[0] + south[1];
                        [relax_height(west, diagonal_sum), 0.25 * (west + east + north[1] + south[1])]
                    });
                } else {
                    let input_rows = [get_corners(coarse_row), get_centres(coarse_row), get_corners(coarse_row + 1)];
                    fill_pairs(&mut height_pairs, input_rows, |[north, [west, east], south]| {
                        let diagonal_sum = north[0] + north[1] + south[0] + south[1];
                        [0.25 * (west + east + north[0] + south[0]), relax_height(east, diagonal_sum)]
                    });
                }
                output_row.copy_from_slice(&height_pairs.as_flattened()[..column_count]);
                let lattice_row = (2 * BLOCK_ROW_COUNT * block_index + row) as i32 - halo_width as i32;
                square_step.displace_row(output_row, lattice_row, -(halo_width as i32), 1);
            });
        });
        Self { column_count, heights }
    }
}

/// Moves `height` halfway to the mean of its four neighbours.
#[inline]
fn relax_height(height: f32, neighbour_sum: f32) -> f32 {
    0.5 * height + 0.125 * neighbour_sum
}

/// Sets each of `pairs` to `kernel` of a window of two columns in `input_rows`.
#[inline(always)]
fn fill_pairs(pairs: &mut [[f32; 2]], input_rows: [&[f32]; 3], kernel: impl Fn([[f32; 2]; 3]) -> [f32; 2]) {
    let input_rows = input_rows.map(|row| &row[..=pairs.len()]);
    for (column, pair) in pairs.iter_mut().enumerate() {
        *pair = kernel(input_rows.map(|row| [row[column], row[column + 1]]));
    }
}

/// Adds a radial falloff that is below sea level at the boundary. The constants are tuned visually.
fn apply_island_falloff(heightmap: &mut Heightmap, initial_height: f32) {
    let (resolution, height_scale) = (heightmap.grid.columns, initial_height.max(f32::MIN_POSITIVE));
    let to_unit_position =
        |column: usize, row: usize| Vec2::new(column as f32, row as f32) * 2.0 / (resolution - 1) as f32 - 1.0;
    // Subtracting the mean of the central disc keeps the island above sea level.
    let (height_sum, cell_count) = (0..heightmap.heights.len())
        .filter(|cell| to_unit_position(cell % resolution, cell / resolution).length() < 0.6)
        .fold((0.0, 0.0), |(sum, count), cell| (sum + f64::from(heightmap.heights[cell]), count + 1.0));
    let mean_height = (height_sum / cell_count) as f32;
    heightmap.heights.par_chunks_mut(resolution).enumerate().for_each(|(row, row_heights)| {
        for (column, height) in row_heights.iter_mut().enumerate() {
            let position = to_unit_position(column, row);
            let falloff = 0.5 - 0.72 * position.length() - 0.55 * smoothstep(0.65, 1.15, position.length());
            let boundary_weight = smoothstep(0.9, 1.0, position.abs().max_element());
            let relative_height =
                lerp(falloff + 1.9 * (*height - mean_height) / height_scale, -0.4, boundary_weight).max(-0.4);
            // Slopes are reduced near the shore.
            *height = 0.8 * height_scale * relative_height * (0.35 + 0.65 * smoothstep(-0.05, 0.5, relative_height));
        }
    });
    heightmap.sea_level = Some(0.0);
}
