//! The wind field of a scene, at one or two scales.
//!
//! One grid cannot resolve both a mountain and a cabin on it. The flow over the terrain is then solved first. Its speed
//! and direction at the obstacles drive a second, nested grid (one-way nesting). The two solutions are blended across
//! the outer part of the nested grid's margins.

use glam::{Vec2, Vec3, Vec3Swizzles};

use super::domain::{DomainColumn, FlowDomain};
use super::solver::FlowConvergence;
use crate::bvh::Bvh;
use crate::math::compute_secant;
use crate::simulation::graph::SiteGraph;
use crate::simulation::wind::parameters::{Topography, WindParameters};

/// The soft limit on a flake's slant in a solved flow. Real flakes follow the air around obstacles, which the long
/// straight segments of a shallower path cannot. Tuned by eye.
const MAX_FLOW_SLANT: f32 = 1.6;
/// The minimum downwind speed ratio that drives a nested grid. In the lee of a ridge, where the mean flow is weak or
/// reversed, gusts from the prevailing direction still shape the drifts. Tuned by eye.
const MIN_NESTED_SPEED_RATIO: f32 = 0.4;

/// The air velocity around a scene.
#[derive(Clone)]
pub struct WindField {
    wind: WindParameters,
    /// The finest grid, around the obstacles.
    pub(super) inner: FlowDomain,
    /// The undisturbed speed of `inner`, in units of the wind speed.
    inner_speed_ratio: f32,
    /// The grid over the terrain, if obstacles stand on one.
    outer: Option<FlowDomain>,
}

/// Samples the wind field on the vertical line through one XZ position.
pub struct ColumnSampler<'a> {
    /// The column of each grid that contributes, with the factor on its velocities.
    columns: [Option<(DomainColumn<'a>, f32)>; 2],
    pub ground_height: f32,
    /// The distance by which the real ground may rise above `ground_height`.
    pub relief_height: f32,
}

impl WindField {
    pub fn new(bvh: &Bvh, wind: WindParameters) -> Self {
        let Some(terrain_wind) = wind.derive_terrain_wind() else {
            return Self { wind, inner: FlowDomain::new(bvh, wind), inner_speed_ratio: 1.0, outer: None };
        };
        let outer = FlowDomain::new(bvh, terrain_wind);
        let height = wind.focus.size().y;
        let velocity = outer.create_column(wind.focus.centre().xz()).sample_relative_velocity(height, height);
        let [downwind_speed, crosswind_speed] = wind.rotate_to_wind_frame(velocity.xz()).to_array();
        let local_velocity = Vec2::new(downwind_speed.max(MIN_NESTED_SPEED_RATIO), crosswind_speed);
        let (direction, inner_speed_ratio) = wind.rotate_to_scene_frame(local_velocity).normalize_and_length();
        let inner = FlowDomain::new(bvh, wind.with_direction(direction));
        Self { wind, inner, inner_speed_ratio, outer: Some(outer) }
    }

    /// Returns the same flow at the speeds of `wind`, which must have its direction. The flow is stored in units of the speed.
    pub fn with_speeds(&self, wind: WindParameters) -> Self {
        Self { wind, ..self.clone() }
    }

    pub fn parameters(&self) -> &WindParameters {
        &self.wind
    }

    /// The convergence of the grid with the largest residual, or `None` if the wind is uniform.
    pub fn get_convergence(&self) -> Option<FlowConvergence> {
        let convergences = self.outer.iter().chain([&self.inner]).filter_map(FlowDomain::get_convergence);
        convergences.max_by(|a, b| a.residual.total_cmp(&b.residual))
    }

    /// Raises the ground by the part of `depths` that exceeds `open_depth`, and solves the flow again.
    pub fn update_ground(&mut self, bvh: &Bvh, graph: &SiteGraph, depths: &[f32], open_depth: f32) {
        // Snow is far thinner than the lowest layer of `outer`, so it does not change that flow.
        self.inner.update_ground(bvh, graph, depths, open_depth);
    }

    pub(in crate::simulation::wind) fn create_column_sampler(&self, xz: Vec2) -> ColumnSampler<'_> {
        let inner_weight = match self.outer {
            Some(_) => self.inner.grid.compute_nesting_weight(self.inner.wind.rotate_to_wind_frame(xz)),
            None => 1.0,
        };
        let (mut ground_height, mut relief_height) = (0.0, 0.0);
        let domains =
            [(Some(&self.inner), inner_weight, self.inner_speed_ratio), (self.outer.as_ref(), 1.0 - inner_weight, 1.0)];
        let columns = domains.map(|(domain, weight, speed_ratio)| {
            let column = domain.filter(|_| weight > 0.0)?.create_column(xz);
            ground_height += weight * column.ground_height;
            relief_height += weight * column.relief_height;
            Some((column, weight * speed_ratio))
        });
        ColumnSampler { columns, ground_height, relief_height }
    }

    /// The minimum downwind coordinate of the obstacles, in metres.
    pub(in crate::simulation::wind) fn get_obstacle_front(&self) -> f32 {
        self.inner.grid.obstacle_bounds[0].x
    }

    /// The air velocity at `point`, in m/s.
    pub fn sample_velocity(&self, point: Vec3) -> Vec3 {
        let sampler = self.create_column_sampler(point.xz());
        sampler.blend_velocities(|column| column.sample_velocity(point.y - sampler.ground_height)) * self.wind.speed
    }

    /// The horizontal travel of a flake at `point` per unit of fall.
    pub fn sample_slant(&self, point: Vec3) -> Vec2 {
        if self.wind.is_uniform() {
            return self.wind.compute_free_stream_slant();
        }
        // Flakes follow the air over a ridge, so a slanted path would cast a false shadow on its lee slope.
        if self.wind.topography == Topography::Terrain {
            return Vec2::ZERO;
        }
        let slant = self.sample_velocity(point).xz() / self.wind.fall_speed;
        slant / compute_secant(slant.length() / MAX_FLOW_SLANT)
    }
}

impl ColumnSampler<'_> {
    /// The velocity at `height` above the ground, divided by the undisturbed speed at `reference_height`.
    pub fn sample_relative_velocity(&self, height: f32, reference_height: f32) -> Vec3 {
        self.blend_velocities(|column| column.sample_relative_velocity(height, reference_height))
    }

    fn blend_velocities(&self, sample_column: impl Fn(&DomainColumn<'_>) -> Vec3) -> Vec3 {
        self.columns.iter().flatten().map(|(column, factor)| sample_column(column) * *factor).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bvh::AlphaCutouts;
    use crate::math::Bounds;
    use crate::simulation::wind::fixtures::build_wind;

    /// A ridge along Z, 150 m high and 4 km wide, with a level strip at its foot and on its crest.
    fn compute_ridge_height(x: f32) -> f32 {
        150.0 * crate::math::smoothstep(700.0, 50.0, x.abs())
    }

    /// Solves the wind along +X over the ridge, with a wall at `wall_x` that is 3 m high and 12 m long.
    fn solve_wall_on_ridge(wall_x: f32) -> WindField {
        let triangulate_quad = |[a, b, c, d]: [Vec3; 4]| [[a, b, c], [a, c, d]];
        let build_strip = |index: i32| {
            let corners = [(index, -1.0), (index, 1.0), (index + 1, 1.0), (index + 1, -1.0)];
            corners.map(|(x, z)| Vec3::new(50.0 * x as f32, compute_ridge_height(50.0 * x as f32), 1000.0 * z))
        };
        let wall = [(0.0, -6.0), (3.0, -6.0), (3.0, 6.0), (0.0, 6.0)]
            .map(|(y, z)| Vec3::new(wall_x, compute_ridge_height(wall_x) + y, z));
        let quads = (-40..40).map(build_strip).chain([wall]);
        let bvh = Bvh::new(quads.flat_map(triangulate_quad).collect(), AlphaCutouts::default());
        let mut wind = build_wind(10.0, 0.0, &bvh);
        (wind.focus, wind.topography) = (Bounds::from_points(wall), Topography::ObstaclesOnTerrain(bvh.bounds()));
        WindField::new(&bvh, wind)
    }

    #[test]
    fn a_wall_on_a_ridge_has_a_wake_in_the_accelerated_flow() {
        let [foot_speeds, crest_speeds] = [-1500.0, 0.0].map(|wall_x| {
            let field = solve_wall_on_ridge(wall_x);
            let sample_speed =
                |z| field.sample_velocity(Vec3::new(wall_x + 4.0, compute_ridge_height(wall_x) + 1.0, z)).x;
            [sample_speed(0.0), sample_speed(18.0)]
        });
        for [wake_speed, open_speed] in [foot_speeds, crest_speeds] {
            // The point lies in the recirculation zone, which extends several wall heights downwind.
            assert!(wake_speed < 0.3 * open_speed, "{wake_speed} m/s in the wake, {open_speed} m/s beside it");
        }
        // Jackson and Hunt (1975) give a speed-up of 2 H / L, which is 0.8 here. The coarse grid resolves part of it.
        assert!(crest_speeds[1] > 1.2 * foot_speeds[1], "{crest_speeds:?} on the crest, {foot_speeds:?} at the foot");
    }
}
