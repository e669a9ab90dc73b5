//! Weights the snowfall by position: the product of the weights of the sky map, the snowfall map and the snow line,
//! and of the overrides and the paint on the support.

use glam::{Vec2, Vec3, Vec3Swizzles};

use super::snow_line::SnowLine;
use super::snowfall_map::SnowfallMap;
use crate::bvh::Bvh;
use crate::math::{Bounds, from_xz};
use crate::simulation::graph::SiteGraph;
use crate::simulation::sampling::SamplingParameters;
use crate::simulation::support_settings::{SupportPoint, SupportSettings};
use crate::simulation::weight_image::WeightImage;

/// A cell is split while the sky map's variance times the cell's area exceeds this times `spacing²`. Tuned by eye.
const MAX_SKY_MAP_VARIANCE: f32 = 0.02;
/// The minimum number of columns across a scene whose snowfall has gradients. A plane would otherwise get very few.
const MIN_GRADIENT_COLUMN_COUNT: f32 = 64.0;

/// The fraction of the snowfall at each position.
#[derive(PartialEq)]
pub struct SnowfallWeights {
    sky_map: Option<WeightImage>,
    snowfall_map: Option<SnowfallMap>,
    snow_line: Option<SnowLine>,
    /// The minimum half-width of the box filter on the sky map, in metres. It prevents aliasing on the column grid.
    min_filter_radius: f32,
    /// The leg length above which a sampling cell is always split, in metres.
    max_cell_size: f32,
    /// The cosine and the sine of the rotation from local XZ coordinates to those of the maps.
    map_rotor: Vec2,
    pub support_settings: SupportSettings,
}

impl SnowfallWeights {
    /// `scene_bounds` contains all traced geometry, including any added ground.
    pub fn new(
        sky_map: Option<WeightImage>,
        snowfall_map: Option<SnowfallMap>,
        snow_line_height: Option<f32>,
        has_gradients: bool,
        parameters: &SamplingParameters,
        scene_bounds: Bounds,
        seed: u64,
    ) -> Self {
        let snow_line = snow_line_height.map(|height| SnowLine::new(height, parameters, scene_bounds, seed));
        let scene_width = scene_bounds.size().xz().max_element();
        let max_cell_size = if has_gradients { scene_width / MIN_GRADIENT_COLUMN_COUNT } else { f32::INFINITY };
        Self {
            sky_map,
            snowfall_map,
            snow_line,
            min_filter_radius: parameters.spacing,
            max_cell_size,
            map_rotor: Vec2::X,
            support_settings: SupportSettings::default(),
        }
    }

    /// Makes the maps follow a rotated scene. `map_rotor` is the local X axis in their coordinates.
    pub fn with_map_rotation(self, map_rotor: Vec2) -> Self {
        Self { map_rotor, ..self }
    }

    pub fn with_support_settings(self, support_settings: SupportSettings) -> Self {
        Self { support_settings, ..self }
    }

    /// Returns the weight of `site`, whose flakes reach the sky at `exit_offset` from it.
    pub fn compute_site_weight(&self, graph: &SiteGraph, site: usize, exit_offset: Vec2) -> f32 {
        let (position, radius) = (graph.sites[site].position, 0.5 * graph.sites[site].area.sqrt());
        self.compute_position_weight(position, radius, exit_offset) * graph.get_snowfall_factor(site)
    }

    /// Returns the weight at a `point` on a triangle of `bvh` that has no site, such as a wall or a leaf.
    pub fn compute_support_weight(&self, bvh: &Bvh, point: SupportPoint) -> f32 {
        self.compute_position_weight(point.position, point.radius, Vec2::ZERO)
            * self.support_settings.compute_snowfall_factor(bvh, point)
    }

    /// Returns the weight at `point`, with the sky map averaged within `radius` of `point + exit_offset`.
    fn compute_position_weight(&self, point: Vec3, radius: f32, exit_offset: Vec2) -> f32 {
        let sky_weight = self.sky_map.as_ref().map_or(1.0, |sky_map| {
            let (exit_xz, radius) =
                (self.map_rotor.rotate(point.xz() + exit_offset), radius.max(self.min_filter_radius));
            sky_map.compute_mean_and_variance(exit_xz - radius, exit_xz + radius).0
        });
        let map_weight =
            self.snowfall_map.as_ref().map_or(1.0, |map| map.compute_weight(self.map_rotor.rotate(point.xz())));
        sky_weight * map_weight * self.compute_snow_line_weight(point)
    }

    pub fn compute_snow_line_weight(&self, point: Vec3) -> f32 {
        self.snow_line.as_ref().map_or(1.0, |snow_line| snow_line.compute_weight(point))
    }

    /// Whether the weight varies too much within a cell to be interpolated from its `corners`.
    pub fn is_nonuniform(&self, corners: [Vec3; 3], parameters: &SamplingParameters) -> bool {
        let map_corners = corners.map(|corner| from_xz(self.map_rotor.rotate(corner.xz()), corner.y));
        let has_unresolved_detail = |sky_map: &WeightImage| {
            let (cell_bounds, margin) = (Bounds::from_points(map_corners), self.min_filter_radius);
            let (_, variance) =
                sky_map.compute_mean_and_variance(cell_bounds.min.xz() - margin, cell_bounds.max.xz() + margin);
            variance * cell_bounds.size().xz().element_product()
                > MAX_SKY_MAP_VARIANCE * parameters.spacing * parameters.spacing
        };
        corners[0].xz().distance(corners[1].xz()) > self.max_cell_size
            || self.sky_map.as_ref().is_some_and(has_unresolved_detail)
            || self.snowfall_map.as_ref().is_some_and(|map| map.needs_refinement(map_corners))
            || self.snow_line.as_ref().is_some_and(|snow_line| snow_line.needs_refinement(corners, parameters))
    }
}
