//! The ground height field that the grid follows.
//!
//! The ground is the largest continuous surface visible from above, extrapolated under obstacles and beyond the scene.
//! The constants are tuned by eye.

use glam::{Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;

use super::grid::{ColumnWeights, Grid};
use crate::bvh::Bvh;
use crate::math::{ConnectedComponents, from_xz};
use crate::simulation::wind::parameters::WindParameters;

/// The maximum height difference between adjacent columns of one surface that their gradients do not explain, per unit
/// of distance.
const MAX_STEP_PER_DISTANCE: f32 = 0.35;
/// The limit on the gradient magnitude of a surface sample.
const MAX_GRADIENT: f32 = 1.5;
/// The lower limit on a normal's Y component, which keeps the gradient of a vertical face finite.
const MIN_NORMAL_Y: f32 = 1e-3;
/// The fraction of the scene height that the ground must descend to. A higher surface is a roof or a seat.
const MAX_BASE_HEIGHT_FRACTION: f32 = 0.4;
/// In a higher scene, in obstacle heights, the ground is sought at the height of the obstacles alone.
const MAX_SCENE_HEIGHT: f32 = 4.0;
/// The Gauss-Seidel sweeps that smooth extrapolated columns.
const EXTRAPOLATION_SWEEP_COUNT: usize = 40;
/// The height of the sub-grid relief that counts as ground, per column width.
const RELIEF_PER_WIDTH: f32 = 0.4;

/// One value per grid column, in metres.
#[derive(Clone)]
pub struct Ground {
    pub heights: Vec<f32>,
    /// The distance by which the real ground may rise above `heights`.
    pub relief_heights: Vec<f32>,
}

/// The topmost surface in a column.
#[derive(Clone, Copy)]
struct SurfaceSample {
    xz: Vec2,
    height: f32,
    gradient: Vec2,
}

impl Ground {
    pub fn new(grid: &Grid, bvh: &Bvh, wind: &WindParameters) -> Self {
        let samples = sample_top_surface(grid, bvh, wind);
        let has_outlier = bvh.bounds().size().y > MAX_SCENE_HEIGHT * grid.obstacle_height;
        let bounds = if has_outlier { wind.focus } else { bvh.bounds() };
        let base_fraction = if wind.is_nested() { 1.0 } else { MAX_BASE_HEIGHT_FRACTION };
        let max_base_height = bounds.min.y + base_fraction * bounds.size().y.max(grid.obstacle_height);
        let mut known_heights = find_largest_surface(grid, &samples, max_base_height);

        // Add low surfaces that are disconnected from the largest one, such as a courtyard or a valley floor.
        let estimated_heights = extrapolate_columns(grid, &known_heights, bounds.min.y);
        let get_min_width = |column: usize| get_column_size(grid, column).min_element();
        for (column, known_height) in known_heights.iter_mut().enumerate() {
            let max_height = estimated_heights[column] + RELIEF_PER_WIDTH * get_min_width(column);
            let sampled_height = samples[column].map(|sample| sample.height);
            *known_height = known_height.or(sampled_height.filter(|&height| height < max_height));
        }
        Self {
            heights: extrapolate_columns(grid, &known_heights, bounds.min.y),
            relief_heights: (0..samples.len())
                .map(|column| RELIEF_PER_WIDTH * get_min_width(column).min(grid.obstacle_height))
                .collect(),
        }
    }

    /// Returns the interpolated ground height and relief height.
    pub fn interpolate_heights(&self, weights: &ColumnWeights) -> (f32, f32) {
        let interpolate_field = |field: &[f32]| weights.iter().map(|&(column, weight)| field[column] * weight).sum();
        (interpolate_field(&self.heights), interpolate_field(&self.relief_heights))
    }
}

/// Casts one downward ray through the centre of each column.
fn sample_top_surface(grid: &Grid, bvh: &Bvh, wind: &WindParameters) -> Vec<Option<SurfaceSample>> {
    let ([x_count, z_count], bounds) = (grid.column_counts(), bvh.bounds());
    let ray_vector = Vec3::NEG_Y * (bounds.size().y + 2.0 * grid.obstacle_height);
    let sample_column = |column: usize| {
        let xz = wind.rotate_to_scene_frame(grid.get_cell_centre(get_column_coordinates(grid, column)).xz());
        let hit = bvh.view().find_first_hit(from_xz(xz, bounds.max.y + grid.obstacle_height), ray_vector)?;
        let normal = bvh.compute_upward_normal(hit.triangle);
        let gradient = (-normal.xz() / normal.y.max(MIN_NORMAL_Y)).clamp_length_max(MAX_GRADIENT);
        Some(SurfaceSample { xz, height: bvh.compute_hit_point(&hit).y, gradient })
    };
    (0..x_count * z_count).into_par_iter().with_min_len(256).map(sample_column).collect()
}

/// The heights of the continuous surface with the largest area, or only `None` if it stays above `max_base_height`.
fn find_largest_surface(grid: &Grid, samples: &[Option<SurfaceSample>], max_base_height: f32) -> Vec<Option<f32>> {
    let is_continuous = |&[column, neighbour]: &[usize; 2]| {
        samples[column].zip(samples[neighbour]).is_some_and(|(start, end)| {
            let offset = end.xz - start.xz;
            let step_height = end.height - start.height - start.gradient.midpoint(end.gradient).dot(offset);
            step_height.abs() < MAX_STEP_PER_DISTANCE * offset.length()
        })
    };
    let edges = (0..samples.len())
        .into_par_iter()
        .flat_map_iter(|column| iter_neighbours(grid, column).map(move |neighbour| [column, neighbour]))
        .filter(is_continuous)
        .map(|edge| edge.map(|column| column as u32));
    let components = ConnectedComponents::from_edges(samples.len(), edges);
    let areas = components
        .sum_by_component(|column| samples[column].map_or(0.0, |_| get_column_size(grid, column).element_product()));
    let low_column_counts = components
        .sum_by_component(|column| f32::from(samples[column].is_some_and(|sample| sample.height <= max_base_height)));
    let ground_component = (0..components.count)
        .max_by(|&a, &b| areas[a].total_cmp(&areas[b]))
        .filter(|&component| low_column_counts[component] > 0.0);
    let is_ground = |column: usize| Some(components.labels[column] as usize) == ground_component;
    (0..samples.len()).map(|column| samples[column].filter(|_| is_ground(column)).map(|sample| sample.height)).collect()
}

fn get_column_coordinates(grid: &Grid, column: usize) -> [usize; 3] {
    grid.get_coordinates(column * grid.strides[2])
}

fn get_column_size(grid: &Grid, column: usize) -> Vec2 {
    grid.get_cell_size(get_column_coordinates(grid, column)).xz()
}

fn iter_neighbours(grid: &Grid, column: usize) -> impl Iterator<Item = usize> + use<> {
    let [x_count, z_count] = grid.column_counts();
    let (x, z, x_stride) = (column / z_count, column % z_count, z_count as isize);
    let offsets = [(x > 0, -x_stride), (x + 1 < x_count, x_stride), (z > 0, -1), (z + 1 < z_count, 1)];
    offsets.into_iter().filter(|&(is_in_grid, _)| is_in_grid).map(move |(_, offset)| column.wrapping_add_signed(offset))
}

/// Fills the columns that `known_heights` lacks by a breadth-first copy and Laplacian smoothing. If no height is known,
/// each column gets `default_height`.
fn extrapolate_columns(grid: &Grid, known_heights: &[Option<f32>], default_height: f32) -> Vec<f32> {
    let mut heights: Vec<f32> = known_heights.iter().map(|height| height.unwrap_or(default_height)).collect();
    let mut is_visited: Vec<bool> = known_heights.iter().map(Option::is_some).collect();
    let mut queue: Vec<usize> = (0..heights.len()).filter(|&column| is_visited[column]).collect();
    let (known_count, mut queue_head) = (queue.len(), 0);
    while let Some(&column) = queue.get(queue_head) {
        for neighbour in iter_neighbours(grid, column) {
            if !std::mem::replace(&mut is_visited[neighbour], true) {
                heights[neighbour] = heights[column];
                queue.push(neighbour);
            }
        }
        queue_head += 1;
    }
    for _ in 0..EXTRAPOLATION_SWEEP_COUNT {
        for &column in &queue[known_count..] {
            let add_neighbour = |(sum, count): (f32, f32), neighbour: usize| (sum + heights[neighbour], count + 1.0);
            let (sum, count) = iter_neighbours(grid, column).fold((0.0, 0.0), add_neighbour);
            heights[column] = sum / count;
        }
    }
    heights
}
