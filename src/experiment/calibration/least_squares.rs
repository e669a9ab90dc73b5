//! Fits the surrogate's parameters to measured depths by bounded Levenberg-Marquardt iterations.

use rayon::prelude::*;
use rmpfit::{MPConfig, MPFitter, MPPar, MPResult};

use super::surrogate::{IndexCache, Surrogate};
use crate::experiment::Error;
use crate::settings::message;
use crate::terrain::{Grid, Heightmap};

/// The cost of moving a parameter's coordinate by 1 from its initial value, as a fraction of the measured variance.
/// It decides only those parameters that the measurements do not constrain.
const PRIOR_WEIGHT: f64 = 1e-4;
/// The step of the finite differences, in coordinates. It is well above the rounding error of single precision.
const DIFFERENCE_STEP: f64 = 3e-3;
/// The iterations end when one reduces the cost by less than this fraction.
const COST_TOLERANCE: f64 = 1e-4;
const MAX_ITERATION_COUNT: usize = 25;
/// The iteration limit for each start of the search for bearings.
const SEARCH_ITERATION_COUNT: usize = 5;
/// The bound on the first step, relative to the coordinates. The library's default of 100 overshoots the bearings.
const INITIAL_STEP_FACTOR: f64 = 0.1;
/// The initial wind bearings of that search, in degrees. The cost has several minima over the bearing.
const INITIAL_WIND_BEARINGS: [f64; 4] = [45.0, 135.0, 225.0, 315.0];

/// The sum of squared differences between the corrected surrogate and the measurements.
pub(super) struct Objective<'a> {
    pub surrogate: &'a Surrogate,
    /// The grid of the surrogate's cells.
    pub model_grid: &'a Grid,
    pub measured_depths: &'a Heightmap,
    /// The cells of `measured_depths` that are fitted.
    pub cells: &'a [usize],
    /// The simulated minus the surrogate's depth for each cell of `model_grid`, or empty for no correction.
    pub corrections: &'a [f32],
}

struct Problem<'a> {
    objective: &'a Objective<'a>,
    cache: IndexCache,
    prior_scale: f64,
    constraints: Vec<MPPar>,
    config: MPConfig,
}

impl Objective<'_> {
    /// Returns the best coordinates from several initial wind bearings.
    pub fn search_globally(&self) -> Result<Vec<f64>, Error> {
        let create_start = |wind_bearing: f64| -> Vec<f64> {
            let coordinates = self.surrogate.parameters.iter().map(|parameter| {
                parameter.encode_value(if parameter.name == "wind-from" {
                    wind_bearing
                } else {
                    parameter.initial_value
                })
            });
            coordinates.collect()
        };
        self.search_locally(
            self.minimize_from_each(INITIAL_WIND_BEARINGS.map(create_start).into(), SEARCH_ITERATION_COUNT)?,
        )
    }

    /// Returns the minimum nearest to `start`, or to `start` with the sun in the other hemisphere if that is better.
    pub fn search_locally(&self, start: Vec<f64>) -> Result<Vec<f64>, Error> {
        let parameters = self.surrogate.parameters.iter();
        let mirrored_start = parameters.zip(&start).map(|(parameter, &coordinate)| match parameter.name {
            "sun-from" => parameter.encode_value(if coordinate.cos() < 0.0 { 0.0 } else { 180.0 }),
            "melt" => parameter.encode_value(parameter.initial_value),
            _ => coordinate,
        });
        let mirrored_start = mirrored_start.collect();
        self.minimize_from_each(vec![start, mirrored_start], MAX_ITERATION_COUNT)
    }

    /// Returns the coordinates with the least cost that any of `starts` leads to.
    fn minimize_from_each(&self, mut starts: Vec<Vec<f64>>, max_iteration_count: usize) -> Result<Vec<f64>, Error> {
        starts.dedup();
        let minima = starts.into_par_iter().map(|start| self.minimize(start, max_iteration_count));
        let minima: Vec<_> = minima.collect::<Result<_, _>>()?;
        Ok(minima.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there is at least one start").0)
    }

    /// Returns the final coordinates and their cost.
    fn minimize(&self, mut coordinates: Vec<f64>, max_iteration_count: usize) -> Result<(Vec<f64>, f64), Error> {
        let constraints = self.surrogate.parameters.iter().zip(&coordinates).map(|(parameter, &coordinate)| {
            let [limit_low, limit_up] = parameter.encode_bounds(coordinate);
            MPPar { limited_low: true, limited_up: true, limit_low, limit_up, step: DIFFERENCE_STEP, ..MPPar::new() }
        });
        let depths = self.cells.iter().map(|&cell| f64::from(self.measured_depths.heights[cell]));
        let mean_depth = depths.clone().sum::<f64>() / self.cells.len() as f64;
        let mut problem = Problem {
            objective: self,
            cache: IndexCache::default(),
            prior_scale: (PRIOR_WEIGHT * depths.map(|depth| (depth - mean_depth).powi(2)).sum::<f64>()).sqrt(),
            constraints: constraints.collect(),
            config: MPConfig {
                ftol: COST_TOLERANCE,
                max_iter: max_iteration_count,
                step_factor: INITIAL_STEP_FACTOR,
                ..MPConfig::new()
            },
        };
        let status = problem
            .mpfit(&mut coordinates)
            .map_err(|cause| Error::Invalid(message!("the least-squares fit failed: {cause}")))?;
        Ok((coordinates, status.best_norm))
    }

    /// Writes the error of `depths`, which are on `model_grid`, for each of `cells`. It is 0 off the terrain.
    pub fn compute_residuals(&self, depths: Vec<f32>, residuals: &mut [f64]) {
        let (mut depths, measured) = (Heightmap::new(self.model_grid.clone(), depths), self.measured_depths);
        if depths.grid != measured.grid {
            depths = depths.resample_means(&measured.grid);
        }
        for (residual, &cell) in residuals.iter_mut().zip(self.cells) {
            let difference = depths.heights[cell] - measured.heights[cell];
            *residual = if difference.is_nan() { 0.0 } else { difference.into() };
        }
    }
}

impl MPFitter for Problem<'_> {
    fn eval(&mut self, coordinates: &[f64], residuals: &mut [f64]) -> MPResult<()> {
        crate::runtime::check_interrupt();
        let Objective { surrogate, cells, corrections, .. } = self.objective;
        let mut depths = surrogate.compute_depths(coordinates, &self.cache);
        depths.iter_mut().zip(*corrections).for_each(|(depth, correction)| *depth += correction);
        let (cell_residuals, prior_residuals) = residuals.split_at_mut(cells.len());
        self.objective.compute_residuals(depths, cell_residuals);
        for ((residual, parameter), coordinate) in
            prior_residuals.iter_mut().zip(&surrogate.parameters).zip(coordinates)
        {
            let offset = coordinate - parameter.encode_value(parameter.initial_value);
            *residual = if parameter.is_bearing() { 0.0 } else { self.prior_scale * offset };
        }
        Ok(())
    }

    fn number_of_points(&self) -> usize {
        self.objective.cells.len() + self.constraints.len()
    }

    fn config(&self) -> &MPConfig {
        &self.config
    }

    fn parameters(&self) -> &[MPPar] {
        &self.constraints
    }
}
