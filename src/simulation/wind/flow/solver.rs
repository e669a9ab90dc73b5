//! Solves the steady, incompressible Navier-Stokes equations on a staggered grid.
//!
//! As in SIMPLE (Patankar and Spalding 1972), each iteration relaxes the momentum equations and then projects the
//! velocities to zero divergence. The inputs are the grid, the ground and the blockage. The output is the velocity at
//! each cell centre, in units of the wind speed. Anderson acceleration speeds up the growth of long wakes. The
//! iteration count is bounded, and [`FlowConvergence`] records whether it sufficed.

use glam::{Vec3, Vec4};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::acceleration::AndersonMixer;
use super::blockage::Blockage;
use super::grid::Grid;
use super::ground::Ground;
use super::momentum::{MomentumEquation, SweepInput};
use super::planes::iter_planes_mut;
use super::pressure::Multigrid;
use crate::simulation::wind::parameters::WindParameters;

/// The iteration limit. The wake of a box converges in 100 to 160 iterations, and that of a detailed house often does not.
const MAX_ITERATION_COUNT: usize = 200;
/// The change of a downwind face velocity per iteration, in units of the wind speed, below which the flow is steady.
const CONVERGENCE_TOLERANCE: f32 = 2e-3;
/// The iterations between two steps of Anderson acceleration. Tuned for convergence.
const MIXING_PERIOD: usize = 5;
/// The under-relaxation factor of the pressure correction. Tuned for convergence.
const PRESSURE_RELAXATION: f32 = 0.7;
/// The V-cycles that remove the divergence from the initial guess and from the result.
const PROJECTION_CYCLE_COUNT: usize = 8;
/// The limit on the ground slope in the metric terms of the terrain-following grid.
const MAX_GROUND_SLOPE: f32 = 1.0;

/// The convergence of the last solution of the wind's flow.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FlowConvergence {
    /// The number of iterations.
    pub iterations: usize,
    /// The largest change of a downwind velocity per iteration at the end, as a fraction of the wind speed.
    pub residual: f32,
    /// Whether the residual fell below the tolerance before the iteration limit.
    pub converged: bool,
}

/// The unknowns of the flow, in units of the wind speed.
#[derive(Clone)]
pub struct FlowState {
    /// The velocity through each cell's lower face on each axis. Along Y it is relative to the sloped layer.
    face_velocities: [Vec<f32>; 3],
    pressures: Vec<f32>,
    pub convergence: FlowConvergence,
}

struct FlowSolver<'a> {
    grid: &'a Grid,
    momentum_equations: Vec<MomentumEquation>,
    multigrid: Multigrid,
    /// The sources of the pressure correction, and then that correction. It is 0 in the ghost cells.
    corrections: Vec<f32>,
    /// The ground slope at each column's lower face on each axis. It is 0 on Y.
    ground_slopes: [Vec<f32>; 3],
    /// The change of each face velocity per unit of pressure difference across the face.
    pressure_coefficients: [Vec<f32>; 3],
}

impl FlowState {
    /// The undisturbed boundary layer over open ground.
    pub fn new(grid: &Grid, wind: &WindParameters) -> Self {
        let profile: Vec<f32> = grid.axes[1].centres.iter().map(|&height| wind.compute_profile_speed(height)).collect();
        let x_velocities = profile.repeat(grid.cell_count() / profile.len());
        let [y_velocities, z_velocities, pressures] = std::array::repeat(vec![0.0; grid.cell_count()]);
        Self {
            face_velocities: [x_velocities, y_velocities, z_velocities],
            pressures,
            convergence: FlowConvergence::default(),
        }
    }

    /// Iterates to the steady state. Returns the velocity at each cell centre with `w = 1`, or zero in a solid cell.
    pub fn solve(&mut self, grid: &Grid, ground: &Ground, blockage: &Blockage, wind: &WindParameters) -> Vec<Vec4> {
        let mut solver = FlowSolver::new(grid, ground, blockage, wind);
        for (axis, velocities) in self.face_velocities.iter_mut().enumerate() {
            let closed_faces = (0..velocities.len()).filter(|&cell| blockage.is_closed(cell, axis));
            closed_faces.for_each(|cell| velocities[cell] = 0.0);
        }
        solver.remove_divergence(self);
        let mut back_buffer = self.face_velocities.clone();
        let mut vertical_velocities = vec![0.0; grid.cell_count()];
        let mut mixer = AndersonMixer::default();
        for iterations in (MIXING_PERIOD..=MAX_ITERATION_COUNT).step_by(MIXING_PERIOD) {
            let mut changes = self.face_velocities[0].clone();
            for _ in 0..MIXING_PERIOD {
                crate::runtime::check_interrupt();
                crate::runtime::record_work(1, "wind iterations");
                solver.compute_vertical_velocities(self, &mut vertical_velocities);
                solver.relax_momentum(self, &vertical_velocities, &mut back_buffer);
                std::mem::swap(&mut self.face_velocities, &mut back_buffer);
                solver.project_velocities(self, PRESSURE_RELAXATION);
            }
            let compute_change = |(change, velocity): (&mut f32, &f32)| {
                *change = velocity - *change;
                // The bits of a non-negative `f32` are ordered as its value, and their maximum vectorises.
                change.abs().to_bits()
            };
            let max_bits = changes.iter_mut().zip(&self.face_velocities[0]).map(compute_change).fold(0, u32::max);
            let residual = f32::from_bits(max_bits) / MIXING_PERIOD as f32;
            self.convergence = FlowConvergence { iterations, residual, converged: residual < CONVERGENCE_TOLERANCE };
            if self.convergence.converged {
                break;
            }
            let [x_velocities, y_velocities, z_velocities] = &mut self.face_velocities;
            mixer.mix_iterates([x_velocities, y_velocities, z_velocities, &mut self.pressures], changes);
        }
        solver.remove_divergence(self);

        solver.compute_vertical_velocities(self, &mut vertical_velocities);
        let components = [&self.face_velocities[0], &vertical_velocities, &self.face_velocities[2]];
        let compute_centre_velocity = |cell: usize| {
            let coordinates = grid.get_coordinates(cell);
            let average_faces =
                |axis: usize| components[axis][cell].midpoint(components[axis][cell + grid.strides[axis]]);
            if !grid.is_interior(coordinates) {
                (Vec3::X * wind.compute_profile_speed(grid.get_cell_centre(coordinates).y)).extend(1.0)
            } else if blockage.is_fluid[cell] {
                Vec4::new(average_faces(0), average_faces(1), average_faces(2), 1.0)
            } else {
                Vec4::ZERO
            }
        };
        (0..grid.cell_count()).into_par_iter().with_min_len(4096).map(compute_centre_velocity).collect()
    }
}

/// The ground slope along `axis` at each column's lower face.
fn compute_ground_slopes(grid: &Grid, ground: &Ground, axis: usize) -> Vec<f32> {
    let compute_slope = |column: usize| {
        let first_cell = column * grid.strides[2];
        let index = grid.get_coordinates(first_cell)[axis];
        if index == 0 {
            return 0.0;
        }
        let rise = ground.heights[column] - ground.heights[grid.get_column(first_cell - grid.strides[axis])];
        (rise / grid.axes[axis].get_centre_distance(index)).clamp(-MAX_GROUND_SLOPE, MAX_GROUND_SLOPE)
    };
    (0..ground.heights.len()).map(compute_slope).collect()
}

impl<'a> FlowSolver<'a> {
    fn new(grid: &'a Grid, ground: &Ground, blockage: &Blockage, wind: &WindParameters) -> Self {
        let ground_slopes = [0, 1, 2].map(|axis| compute_ground_slopes(grid, ground, axis));
        let momentum_equations: Vec<MomentumEquation> =
            (0..3).into_par_iter().map(|axis| MomentumEquation::new(grid, blockage, wind, axis)).collect();
        let map_free_faces = |compute_value: &(dyn Fn(usize, usize) -> f32 + Sync)| {
            [0, 1, 2].map(|axis| {
                let mobilities = momentum_equations[axis].mobilities.par_iter().enumerate().with_min_len(4096);
                mobilities
                    .map(|(cell, &mobility)| if mobility > 0.0 { compute_value(axis, cell) } else { 0.0 })
                    .collect::<Vec<f32>>()
            })
        };
        let pressure_coefficients = map_free_faces(&|axis, cell| {
            let column = grid.get_column(cell);
            let squared_slope =
                if axis == 1 { ground_slopes[0][column].powi(2) + ground_slopes[2][column].powi(2) } else { 0.0 };
            let centre_distance = grid.axes[axis].get_centre_distance(grid.get_coordinates(cell)[axis]);
            momentum_equations[axis].mobilities[cell] * (1.0 + squared_slope) / centre_distance
        });
        let conductances = map_free_faces(&|axis, cell| {
            let cell_size = grid.get_cell_size(grid.get_coordinates(cell));
            pressure_coefficients[axis][cell] * cell_size.element_product() / cell_size[axis]
        });
        let multigrid = Multigrid::new(grid.axes.each_ref().map(|axis| axis.cell_count), grid.strides, &conductances);
        let corrections = vec![0.0; grid.cell_count()];
        Self { grid, multigrid, corrections, momentum_equations, ground_slopes, pressure_coefficients }
    }

    /// Yields the planes of `field` that have free faces.
    fn iter_planes<'b>(
        &self,
        field: &'b mut [f32],
    ) -> impl IndexedParallelIterator<Item = (usize, &'b mut [f32])> + use<'b> {
        iter_planes_mut(field, self.grid.strides[0], self.grid.axes[0].cell_count + 1)
    }

    /// Writes the Cartesian Y velocity at each horizontal face to `output`.
    fn compute_vertical_velocities(&self, state: &FlowState, output: &mut [f32]) {
        let [x_velocities, y_velocities, z_velocities] = &state.face_velocities;
        self.iter_planes(output).for_each(|(x, plane)| {
            plane.copy_from_slice(&y_velocities[x * plane.len()..][..plane.len()]);
            self.add_slope_velocities([x_velocities, z_velocities], x, plane, 1.0);
        });
    }

    /// Adds `sign` times the vertical velocity of air that follows its sloped layer to the Y velocities of the plane `x`.
    fn add_slope_velocities(&self, [x_velocities, z_velocities]: [&[f32]; 2], x: usize, plane: &mut [f32], sign: f32) {
        let Grid { axes, strides, .. } = self.grid;
        let row_length = self.grid.column_counts()[1];
        for z in (1..=axes[2].cell_count).filter(|_| x <= axes[0].cell_count) {
            let y_velocities = &mut plane[z * strides[2] + 1..][..=axes[1].cell_count];
            for (axis, velocities, column_stride) in [(0, x_velocities, row_length), (2, z_velocities, 1)] {
                for column in [x * row_length + z, x * row_length + z + column_stride] {
                    // Each horizontal face averages the four vertical faces around it.
                    let (weight, face) = (0.25 * sign * self.ground_slopes[axis][column], column * strides[2]);
                    if weight != 0.0 {
                        let layer_pairs = velocities[face..].iter().zip(&velocities[face + 1..]);
                        y_velocities
                            .iter_mut()
                            .zip(layer_pairs)
                            .for_each(|(y_velocity, (lower, upper))| *y_velocity += weight * (lower + upper));
                    }
                }
            }
        }
    }

    /// Sweeps the three momentum equations once, and writes the new face velocities to `output`.
    fn relax_momentum(&self, state: &FlowState, vertical_velocities: &[f32], output: &mut [Vec<f32>; 3]) {
        output.par_iter_mut().enumerate().for_each(|(axis, output)| {
            let input = SweepInput {
                face_velocities: &state.face_velocities,
                component: if axis == 1 { vertical_velocities } else { &state.face_velocities[axis] },
                pressures: &state.pressures,
                ground_slopes: &self.ground_slopes[axis],
            };
            self.momentum_equations[axis].sweep_faces(self.grid, &input, output);
        });
        let [x_velocities, y_velocities, z_velocities] = output;
        self.iter_planes(y_velocities).for_each(|(x, plane)| {
            self.add_slope_velocities([x_velocities, z_velocities], x, plane, -1.0);
            let coefficients = &self.pressure_coefficients[1][x * plane.len()..];
            for (velocity, &coefficient) in plane.iter_mut().zip(coefficients) {
                *velocity = if coefficient > 0.0 { *velocity } else { 0.0 };
            }
        });
    }

    /// Projects the velocities `PROJECTION_CYCLE_COUNT` times without changing the pressures.
    fn remove_divergence(&mut self, state: &mut FlowState) {
        (0..PROJECTION_CYCLE_COUNT).for_each(|_| self.project_velocities(state, 0.0));
    }

    /// Reduces the divergence by one V-cycle, and adds `pressure_relaxation` times the correction to the pressures.
    fn project_velocities(&mut self, state: &mut FlowState, pressure_relaxation: f32) {
        self.set_pressure_sources(state);
        self.multigrid.run_cycle(&mut self.corrections);
        let [x_planes, y_planes, z_planes] = state.face_velocities.each_mut().map(|field| self.iter_planes(field));
        let planes = (x_planes, y_planes, z_planes, self.iter_planes(&mut state.pressures)).into_par_iter();
        planes.for_each(|((x, x_velocities), (_, y_velocities), (_, z_velocities), (_, pressures))| {
            let first_cell = x * pressures.len();
            let corrections = &self.corrections[first_cell..];
            for (axis, velocities) in [x_velocities, y_velocities, z_velocities].into_iter().enumerate() {
                let lower_corrections = &self.corrections[first_cell - self.grid.strides[axis]..];
                let differences = corrections.iter().zip(lower_corrections).map(|(upper, lower)| upper - lower);
                let faces = velocities.iter_mut().zip(&self.pressure_coefficients[axis][first_cell..]);
                faces
                    .zip(differences)
                    .for_each(|((velocity, coefficient), difference)| *velocity -= coefficient * difference);
            }
            for (pressure, correction) in pressures.iter_mut().zip(corrections) {
                *pressure += pressure_relaxation * correction;
            }
        });
    }

    /// Sets the sources of the pressure equation to the net inflow of each cell.
    fn set_pressure_sources(&mut self, state: &FlowState) {
        let Grid { axes, strides, .. } = self.grid;
        let layer_count = axes[1].cell_count;
        let thicknesses: Vec<f32> = (1..=layer_count).map(|y| axes[1].get_width(y)).collect();
        iter_planes_mut(&mut self.corrections, strides[0], axes[0].cell_count).for_each(|(x, plane)| {
            let thicknesses = &thicknesses[..layer_count];
            for z in 1..=axes[2].cell_count {
                let first_cell = x * strides[0] + z * strides[2] + 1;
                let (x_width, z_width) = (axes[0].get_width(x), axes[2].get_width(z));
                let sources = &mut plane[z * strides[2] + 1..][..layer_count];
                let get_faces = |axis: usize| {
                    let velocities = &state.face_velocities[axis];
                    (&velocities[first_cell..][..layer_count], &velocities[first_cell + strides[axis]..][..layer_count])
                };
                let ((lower_x, upper_x), (lower_y, upper_y), (lower_z, upper_z)) =
                    (get_faces(0), get_faces(1), get_faces(2));
                for y in 0..layer_count {
                    let horizontal_inflow = (lower_x[y] - upper_x[y]) * z_width + (lower_z[y] - upper_z[y]) * x_width;
                    sources[y] = horizontal_inflow * thicknesses[y] + (lower_y[y] - upper_y[y]) * x_width * z_width;
                }
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulation::wind::fixtures::{build_wall_scene, build_wind};

    fn solve_flow(wall_height: f32) -> (Grid, Blockage, FlowState) {
        let bvh = build_wall_scene(wall_height);
        let wind = build_wind(10.0, 0.4, &bvh);
        let grid = Grid::new(&bvh, &wind);
        let ground = Ground::new(&grid, &bvh, &wind);
        let blockage = Blockage::new(&bvh, &grid, &ground, &wind, |_| false);
        let mut state = FlowState::new(&grid, &wind);
        state.solve(&grid, &ground, &blockage, &wind);
        assert!(state.convergence.converged, "{:?}", state.convergence);
        (grid, blockage, state)
    }

    fn iter_interior_cells(grid: &Grid) -> impl Iterator<Item = usize> {
        (0..grid.cell_count()).filter(|&cell| grid.is_interior(grid.get_coordinates(cell)))
    }

    #[test]
    fn flow_around_a_wall_is_divergence_free() {
        let (grid, blockage, state) = solve_flow(1.0);
        let closed_faces: Vec<usize> = iter_interior_cells(&grid).filter(|&cell| blockage.is_closed(cell, 0)).collect();
        assert!(!closed_faces.is_empty());
        assert!(closed_faces.iter().all(|&cell| state.face_velocities[0][cell] == 0.0));
        for cell in iter_interior_cells(&grid) {
            let cell_size = grid.get_cell_size(grid.get_coordinates(cell));
            let differences = Vec3::from_array([0, 1, 2].map(|axis| {
                state.face_velocities[axis][cell + grid.strides[axis]] - state.face_velocities[axis][cell]
            }));
            // Unprojected, this is about 1 at the wall. It must be below the velocity error that the solver accepts.
            let scaled_divergence = (differences / cell_size).element_sum() * cell_size.min_element();
            assert!(
                scaled_divergence.abs() < CONVERGENCE_TOLERANCE,
                "scaled divergence of cell {cell} is {scaled_divergence}"
            );
        }
    }

    #[test]
    fn open_ground_preserves_the_logarithmic_profile() {
        let (grid, _, state) = solve_flow(0.0);
        for cell in iter_interior_cells(&grid) {
            // The log law for a roughness length of 1 mm and a unit speed at a height of 10 m.
            let height = grid.get_cell_centre(grid.get_coordinates(cell)).y;
            let expected = Vec3::X * (height / 1e-3).ln_1p() / (10.0_f32 / 1e-3).ln_1p();
            let actual = Vec3::from_array([0, 1, 2].map(|axis| state.face_velocities[axis][cell]));
            // The profile solves the discrete equations exactly, so only single-precision rounding remains.
            assert!(actual.abs_diff_eq(expected, 1e-5), "velocity at height {height} is {actual}, expected {expected}");
        }
    }
}
