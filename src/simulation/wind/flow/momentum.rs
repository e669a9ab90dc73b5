//! One component of the steady momentum equation (u·∇)u = −∇p + ∇·(ν∇u) − drag, on the faces of the grid.
//!
//! Velocities are in units of the wind speed. The eddy viscosity is that of the undisturbed boundary layer, ν = κ u* y,
//! for which the logarithmic profile is an exact solution. A face with the blocked fraction b has the pressure loss
//! coefficient b / (1 − b)², which is 2 for a fence of 50% porosity. Advection uses first-order upwind differences.
//! Each sweep is one implicit pseudo-time step, Gauss-Seidel along the wind and Jacobi across it.

use fearless_simd::prelude::*;
use fearless_simd::{Level, Simd, dispatch, f32x8};
use rayon::prelude::*;

use super::blockage::Blockage;
use super::grid::Grid;
use super::planes::{LANE_COUNT, load_lanes};
use crate::simulation::wind::parameters::WindParameters;

/// The cells that the undisturbed wind crosses in one pseudo-time step. Tuned for convergence.
const COURANT_NUMBER: f32 = 8.0;
/// The fraction of the eddy viscosity that acts next to a wall, where eddies are small. Tuned by eye.
const WALL_VISCOSITY_FRACTION: f32 = 0.1;
/// The number of columns across the wind in one parallel task.
const STRIP_WIDTH: usize = 8;

/// Finite-difference weights along one axis, indexed by side (lower or upper neighbour) and then by node.
#[derive(Default)]
struct Stencil {
    inverse_distances: [Vec<f32>; 2],
    /// The weights of the second derivative. Along Y they include the viscosity.
    diffusion_weights: [Vec<f32>; 2],
}

/// The discretised equation of the velocity component along `axis`.
pub struct MomentumEquation {
    axis: usize,
    stencils: [Stencil; 3],
    /// The eddy viscosity of each layer.
    viscosities: Vec<f32>,
    /// The velocity change of each face per unit of force, or 0 where the face is closed or prescribed.
    pub mobilities: Vec<f32>,
    /// The inverse pseudo-time step of each face.
    inverse_time_steps: Vec<f32>,
    /// The inverse time step plus the viscous weights, or infinity where the face is closed or prescribed.
    diagonals: Vec<f32>,
    /// The deceleration per squared velocity.
    drag_coefficients: Vec<f32>,
}

/// The fields that a sweep reads.
pub struct SweepInput<'a> {
    /// The velocity through each face. Along Y it is relative to the sloped layer.
    pub face_velocities: &'a [Vec<f32>; 3],
    /// The Cartesian velocity component that the sweep updates.
    pub component: &'a [f32],
    pub pressures: &'a [f32],
    /// The ground slope along the component's axis, at each column's lower face.
    pub ground_slopes: &'a [f32],
}

impl MomentumEquation {
    pub fn new(grid: &Grid, blockage: &Blockage, wind: &WindParameters, axis: usize) -> Self {
        let heights = if axis == 1 { &grid.axes[1].faces } else { &grid.axes[1].centres };
        let viscosities: Vec<f32> =
            heights.iter().map(|&height| wind.compute_eddy_viscosity(height.max(0.0))).collect();
        let profile_speeds: Vec<f32> = heights.iter().map(|&height| wind.compute_profile_speed(height)).collect();
        let stencils = [0, 1, 2].map(|stencil_axis| Stencil::new(grid, wind, axis, stencil_axis));
        let [mut mobilities, mut inverse_time_steps, mut drag_coefficients, mut diagonals] =
            [0.0, 0.0, 0.0, f32::INFINITY].map(|initial_value| vec![initial_value; grid.cell_count()]);
        for cell in 0..grid.cell_count() {
            let coordinates = grid.get_coordinates(cell);
            if blockage.is_closed(cell, axis) || !grid.is_free_face(coordinates, axis) {
                continue;
            }
            let blocked_fraction = blockage.fractions[cell][axis];
            let loss_coefficient = blocked_fraction / (1.0 - blocked_fraction).powi(2);
            let (speed, cell_size) = (profile_speeds[coordinates[1]], grid.get_cell_size(coordinates));
            drag_coefficients[cell] = 0.5 * loss_coefficient / grid.axes[axis].get_centre_distance(coordinates[axis]);
            inverse_time_steps[cell] = speed / (COURANT_NUMBER * cell_size.x.min(cell_size.z))
                + drag_coefficients[cell] * speed / (1.0 + loss_coefficient).sqrt();
            mobilities[cell] = inverse_time_steps[cell].recip();
            diagonals[cell] = inverse_time_steps[cell];
            for (stencil_axis, stencil) in stencils.iter().enumerate() {
                let stride = grid.strides[stencil_axis];
                let viscosity = if stencil_axis == 1 { 1.0 } else { viscosities[coordinates[1]] };
                for (side, neighbour) in [cell - stride, cell + stride].into_iter().enumerate() {
                    let is_beside_wall = stencil_axis != axis && blockage.is_closed(neighbour, axis);
                    let wall_factor = if is_beside_wall { WALL_VISCOSITY_FRACTION } else { 1.0 };
                    diagonals[cell] +=
                        wall_factor * viscosity * stencil.diffusion_weights[side][coordinates[stencil_axis]];
                }
            }
        }
        Self { axis, stencils, viscosities, mobilities, inverse_time_steps, diagonals, drag_coefficients }
    }

    /// Writes the next iterate of the component to the free faces of `output`, which holds the prescribed values.
    pub fn sweep_faces(&self, grid: &Grid, input: &SweepInput<'_>, output: &mut [f32]) {
        let strip_length = STRIP_WIDTH * grid.strides[2];
        let mut strips: Vec<Vec<&mut [f32]>> =
            (0..grid.strides[0].div_ceil(strip_length)).map(|_| Vec::new()).collect();
        for plane in output.chunks_mut(grid.strides[0]) {
            strips.iter_mut().zip(plane.chunks_mut(strip_length)).for_each(|(strip, part)| strip.push(part));
        }
        strips.into_par_iter().enumerate().for_each(|(index, mut strip)| {
            dispatch!(Level::new(), simd => self.sweep_strip(simd, grid, input, index * STRIP_WIDTH, &mut strip));
        });
    }

    /// Sweeps the columns from `first_z` along the wind. `output` has their part of each plane. Every grid has more layers
    /// than lanes.
    #[inline(always)]
    fn sweep_strip<S: Simd>(
        &self,
        simd: S,
        grid: &Grid,
        input: &SweepInput<'_>,
        first_z: usize,
        output: &mut [&mut [f32]],
    ) {
        let (axis, strides, layer_count) = (self.axis, grid.strides, grid.axes[1].cell_count);
        let (first_layer, face_stride, heights) = (if axis == 1 { 2 } else { 1 }, strides[axis], &grid.axes[1].centres);
        // The pressure's vertical gradient is one-sided in the lowest and the highest layer.
        let gradient_weights = [1, layer_count].map(|end_layer| {
            let compute_weight = |y: usize| 0.5 / (heights[(y + 1).min(layer_count)] - heights[y.max(2) - 1]);
            (0..=layer_count).map(|y| if y == end_layer { 0.0 } else { compute_weight(y) }).collect::<Vec<_>>()
        });
        let inverse_centre_distances: Vec<f32> = (0..grid.axes[axis].centres.len())
            .map(|node| grid.axes[axis].get_centre_distance(node.max(1)).recip())
            .collect();

        let x_offset = usize::from(axis == 0);
        for x in 1 + x_offset..=grid.axes[0].cell_count + x_offset {
            for z in first_z.max(1)..(first_z + STRIP_WIDTH).min(grid.axes[2].cell_count + 1 + usize::from(axis == 2)) {
                let slope = if axis == 1 { 0.0 } else { input.ground_slopes[x * grid.column_counts()[1] + z] };
                // The last group of layers overlaps the one before it.
                for group in 0..layer_count.div_ceil(LANE_COUNT) {
                    let y = first_layer + (group * LANE_COUNT).min(layer_count - LANE_COUNT);
                    let (face, nodes) = (x * strides[0] + z * strides[2] + y, [x, y, z]);
                    let output_index = (z - first_z) * strides[2] + y;

                    // Time derivative, pressure gradient and drag.
                    let velocities = load_lanes(simd, input.component, face);
                    let pressures = [
                        load_lanes(simd, input.pressures, face - face_stride),
                        load_lanes(simd, input.pressures, face),
                    ];
                    let pressure_gradients =
                        (pressures[1] - pressures[0]) * load_node_lanes(simd, &inverse_centre_distances, nodes, axis);
                    let mut numerators =
                        load_lanes(simd, &self.inverse_time_steps, face) * velocities - pressure_gradients;
                    let mut denominators = load_lanes(simd, &self.diagonals, face)
                        + load_lanes(simd, &self.drag_coefficients, face) * velocities.abs();

                    // Metric term: along a sloped layer, part of the pressure difference is due to the height difference.
                    if slope != 0.0 {
                        for (side, (neighbour, sign)) in [(face - 1, -slope), (face + 1, slope)].into_iter().enumerate()
                        {
                            let differences = load_lanes(simd, input.pressures, neighbour) - pressures[1]
                                + (load_lanes(simd, input.pressures, neighbour - face_stride) - pressures[0]);
                            numerators += differences * load_lanes(simd, &gradient_weights[side], y) * sign;
                        }
                    }

                    // Advection and diffusion from the two neighbours on each axis.
                    for (stencil_axis, stencil) in self.stencils.iter().enumerate() {
                        let (stride, face_velocities) = (strides[stencil_axis], &input.face_velocities[stencil_axis]);
                        let neighbour_velocities = [
                            match stencil_axis {
                                0 => load_lanes(simd, output[x - 1], output_index),
                                _ => load_lanes(simd, input.component, face - stride),
                            },
                            load_lanes(simd, input.component, face + stride),
                        ];
                        for (side, (side_face, inward_sign)) in
                            [(face, 0.5), (face + stride, -0.5)].into_iter().enumerate()
                        {
                            let inflows = load_lanes(simd, face_velocities, side_face)
                                + load_lanes(simd, face_velocities, side_face - face_stride);
                            let advection = (inflows * inward_sign).max(0.0)
                                * load_node_lanes(simd, &stencil.inverse_distances[side], nodes, stencil_axis);
                            let mut diffusion =
                                load_node_lanes(simd, &stencil.diffusion_weights[side], nodes, stencil_axis);
                            if stencil_axis != 1 {
                                diffusion *= load_lanes(simd, &self.viscosities, y);
                            }
                            numerators += (advection + diffusion) * neighbour_velocities[side];
                            denominators += advection;
                        }
                    }
                    (numerators / denominators).store_slice(&mut output[x][output_index..output_index + LANE_COUNT]);
                }
            }
        }
    }
}

/// Loads `values`, which vary along `axis` alone, for the layers from `nodes[1]` of one column.
#[inline(always)]
fn load_node_lanes<S: Simd>(simd: S, values: &[f32], nodes: [usize; 3], axis: usize) -> f32x8<S> {
    if axis == 1 { load_lanes(simd, values, nodes[1]) } else { f32x8::splat(simd, values[nodes[axis]]) }
}

impl Stencil {
    /// The nodes are faces if `stencil_axis` equals `component_axis`, and cell centres otherwise.
    fn new(grid: &Grid, wind: &WindParameters, component_axis: usize, stencil_axis: usize) -> Self {
        let (axis, is_staggered) = (&grid.axes[stencil_axis], stencil_axis == component_axis);
        let nodes = if is_staggered { &axis.faces } else { &axis.centres };
        let mut stencil = Self::default();
        for node in (0..=axis.cell_count + 1).map(|node| node.max(1)) {
            let control_width = if is_staggered { axis.get_centre_distance(node) } else { axis.get_width(node) };
            for side in 0..2 {
                let (lower, upper) = (nodes[node + side - 1], nodes[node + side]);
                let conductance = if stencil_axis != 1 {
                    (upper - lower).recip()
                } else if component_axis == 1 {
                    wind.compute_eddy_viscosity(lower.midpoint(upper).max(0.0)) / (upper - lower)
                } else {
                    // This makes the shear stress of the logarithmic profile exact at any layer thickness.
                    wind.compute_shear_stress()
                        / (wind.compute_profile_speed(upper) - wind.compute_profile_speed(lower))
                };
                stencil.inverse_distances[side].push((upper - lower).recip());
                stencil.diffusion_weights[side].push(conductance / control_width);
            }
        }
        stencil
    }
}
