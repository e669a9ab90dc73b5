//! Fits the physical settings of a terrain's snow to measured depths.
//!
//! A simulation takes seconds, so the optimiser works on a surrogate. The difference between a simulation and the
//! surrogate at the fitted settings is then added to the surrogate, and the fit is repeated (defect correction). Every
//! reported statistic comes from a simulation.

mod blocks;
mod least_squares;
mod parameters;
mod result;
mod slide_response;
mod surrogate;

use std::cell::Cell;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::Error;
use super::observations::{Observations, compute_slope_map, sample_elevations};
use crate::pipeline::{DepthMapOptions, Input, Prepared, Settled, compute_depth_map};
use crate::settings::{Message, Settings, SlideModel, WindModel, message};
use crate::terrain::{Grid, Heightmap};
use blocks::BlockSplit;
use least_squares::Objective;
use parameters::{Parameter, SLIDE_SETTINGS, WIND_SETTINGS, decode_settings, fill_settings, list_parameters};
pub use result::{Calibration, CalibrationReport};
use slide_response::SlideResponse;
use surrogate::{IndexCache, Surrogate};

/// A terrain with more cells is fitted on block means of its cells.
const MAX_MODEL_CELL_COUNT: usize = 512 * 512;
/// Fewer measured cells cannot constrain 15 settings and leave blocks to hold out.
const MIN_MEASURED_CELL_COUNT: usize = 100;
/// The minimum mean depth to fit, in metres.
const MIN_MEAN_DEPTH: f64 = 0.005;
/// Beyond this latitude, in degrees, the noon sun is always on the side of the equator.
const TROPIC_LATITUDE: f64 = 23.5;
/// The significant digits of a fitted setting.
const SETTING_DIGIT_COUNT: usize = 4;
/// The corrected fits on the training blocks, and then on all cells. Each costs one simulation.
const TRAINING_CORRECTION_COUNT: usize = 1;
const FINAL_CORRECTION_COUNT: usize = 2;

/// Fits every physical setting that `settings` leaves unset to the depth raster at `observed_path`.
///
/// `input` must be an elevation raster, or a mesh that `snowlay terrain` wrote. `observer` receives the number of
/// finished simulations and their total.
pub fn calibrate(
    input: &Input,
    observed_path: &Path,
    settings: &Settings,
    observer: &(dyn Fn(usize, usize) + Sync),
) -> Result<Calibration, Error> {
    let terrain_grid = input.grid.as_ref().ok_or_else(|| {
        create_error("a calibration needs an elevation raster, or a mesh that `snowlay terrain` wrote, with Y up")
    })?;
    let model_grid = coarsen_grid(terrain_grid);
    let observations = Observations::read(observed_path, &model_grid)?;
    let measured = &observations.depths;
    let cells = list_measured_cells(measured, &model_grid);
    let split = BlockSplit::new(measured, &cells);
    let mean_depth = compute_mean_depth(measured, &cells, &split)?;
    let settings = &fill_settings(settings, find_noon_bearing(terrain_grid).map(|bearing| ("sun-from", bearing)));
    let parameters = select_parameters(settings, mean_depth)?;

    let knot_count: usize = parameters.iter().map(|parameter| parameter.knots.len().saturating_sub(1)).sum();
    let simulator = Simulator {
        input,
        prepared: Prepared::new(&input.document.scene, &input.resolve_settings(settings))?,
        terrain_grid,
        model_grid: &model_grid,
        finished_count: Cell::new(0),
        total_count: 2 + knot_count + TRAINING_CORRECTION_COUNT + FINAL_CORRECTION_COUNT,
        observer,
    };
    let (surrogate, slopes) = build_surrogate(&simulator, settings, parameters, mean_depth)?;
    let training = Objective {
        surrogate: &surrogate,
        model_grid: &model_grid,
        measured_depths: measured,
        cells: &split.training_cells,
        corrections: &[],
    };
    let initial_fit = simulator.simulate_fit(&surrogate, training.search_globally()?)?;
    let training_fit = correct_fit(&simulator, &training, initial_fit, TRAINING_CORRECTION_COUNT)?;
    let no_overlap_error = || create_error("the measured depths lie on cells of the terrain that have no data");
    let held_out = observations.select_cells(&split.held_out_cells).compare(&training_fit.depths, &slopes);
    let fit = correct_fit(&simulator, &Objective { cells: &cells, ..training }, training_fit, FINAL_CORRECTION_COUNT)?;

    let modelled = fit.depths.resample_means(&measured.grid);
    let residuals = modelled.heights.iter().zip(&measured.heights).map(|(modelled, measured)| modelled - measured);
    let is_at_bound =
        |&(parameter, coordinate): &(&Parameter, &f64)| parameter.encode_bounds(*coordinate).contains(coordinate);
    let bounded_parameters = surrogate.parameters.iter().zip(&fit.coordinates).filter(is_at_bound);
    let report = CalibrationReport {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        settings: make_portable(fit.settings),
        fitted: surrogate.parameters.iter().map(|parameter| parameter.name.to_owned()).collect(),
        at_bounds: bounded_parameters.map(|(parameter, _)| parameter.name.to_owned()).collect(),
        block_size: split.block_side as f64 * measured.grid.cell_metres()[0],
        held_out: held_out.ok_or_else(no_overlap_error)?,
        all_cells: observations.compare(&fit.depths, &slopes).ok_or_else(no_overlap_error)?,
    };
    Ok(Calibration {
        report,
        residual: Heightmap::new(measured.grid.clone(), residuals.collect()),
        modelled,
        warnings: [input.document.warnings.as_slice(), &observations.warnings].concat(),
        input_paths: Calibration::list_inputs(input, observed_path, settings),
        measured: observations.depths,
    })
}

impl Calibration {
    /// Returns the files that [`calibrate`] reads with these arguments.
    pub fn list_inputs(input: &Input, observed_path: &Path, settings: &Settings) -> Vec<PathBuf> {
        let paths = input.document.inputs().iter().chain(settings.iter_input_files());
        paths.cloned().chain([observed_path.to_owned()]).collect()
    }
}

/// Runs simulations of one prepared terrain, and reports their progress.
struct Simulator<'a> {
    input: &'a Input,
    prepared: Prepared<'a>,
    terrain_grid: &'a Grid,
    model_grid: &'a Grid,
    finished_count: Cell<usize>,
    total_count: usize,
    observer: &'a (dyn Fn(usize, usize) + Sync),
}

/// Values of the parameters, with the depths that a simulation gave for them.
#[derive(Clone)]
struct SimulatedFit {
    coordinates: Vec<f64>,
    settings: Settings,
    depths: Heightmap,
}

impl<'a> Simulator<'a> {
    /// Also returns the depth map on the model's grid.
    fn run_simulation(&self, settings: &Settings) -> Result<(Settled<'a>, Heightmap), Error> {
        let settled = self.prepared.settle(&self.input.resolve_settings(settings), &|_| {})?;
        let depths =
            compute_depth_map(&settled.field, &settled.report, Some(self.terrain_grid), &DepthMapOptions::default())?;
        self.finished_count.update(|count| count + 1);
        (self.observer)(self.finished_count.get(), self.total_count);
        Ok((settled, depths.resample_means(self.model_grid)))
    }

    fn simulate_fit(&self, surrogate: &Surrogate, coordinates: Vec<f64>) -> Result<SimulatedFit, Error> {
        let settings =
            decode_settings(&surrogate.fixed_settings, &surrogate.parameters, &coordinates, SETTING_DIGIT_COUNT);
        Ok(SimulatedFit { depths: self.run_simulation(&settings)?.1, coordinates, settings })
    }
}

fn create_error(cause: impl Into<Message>) -> Error {
    Error::Invalid(cause.into())
}

/// Returns the bearing of the noon sun in degrees, if the position of `grid` determines it.
fn find_noon_bearing(grid: &Grid) -> Option<f64> {
    let latitude = grid.crs.compute_latitude(grid.origin()).filter(|latitude| latitude.abs() > TROPIC_LATITUDE)?;
    Some(if latitude > 0.0 { 180.0 } else { 0.0 })
}

/// Returns `grid` with its cells merged into the smallest blocks that meet `MAX_MODEL_CELL_COUNT`.
fn coarsen_grid(grid: &Grid) -> Grid {
    let factor = (grid.cell_count() as f64 / MAX_MODEL_CELL_COUNT as f64).sqrt().ceil() as usize;
    let [columns, rows] = [grid.columns, grid.rows].map(|count| count.div_ceil(factor).max(2));
    Grid { columns, rows, cell: grid.cell.map(|side| side * factor as f64), ..grid.clone() }
}

/// Returns the cells of `measured` that have a depth and lie within `model_grid`.
fn list_measured_cells(measured: &Heightmap, model_grid: &Grid) -> Vec<usize> {
    let coverage = Heightmap::new(model_grid.clone(), vec![0.0; model_grid.cell_count()]);
    let coverage = coverage.resample_means(&measured.grid).heights;
    (0..coverage.len()).filter(|&cell| !coverage[cell].is_nan() && !measured.heights[cell].is_nan()).collect()
}

/// Returns the mean depth of the training cells, or an error if `cells` are too few or have no snow.
fn compute_mean_depth(measured: &Heightmap, cells: &[usize], split: &BlockSplit) -> Result<f64, Error> {
    let cell_count = cells.len();
    if cell_count < MIN_MEASURED_CELL_COUNT {
        return Err(create_error(message!(
            "{cell_count} cells have a measured depth, but a calibration needs at least {MIN_MEASURED_CELL_COUNT}"
        )));
    }
    let depth_sum: f64 = split.training_cells.iter().map(|&cell| f64::from(measured.heights[cell])).sum();
    let mean_depth = depth_sum / split.training_cells.len() as f64;
    if mean_depth < MIN_MEAN_DEPTH {
        return Err(create_error(message!(
            "the mean measured depth is {mean_depth:.4} m, but a calibration needs at least {MIN_MEAN_DEPTH} m"
        )));
    }
    Ok(parameters::round_to_digits(mean_depth, SETTING_DIGIT_COUNT))
}

/// Returns the parameters that `settings` leaves unset, and whose process it does not turn off.
fn select_parameters(settings: &Settings, mean_depth: f64) -> Result<Vec<Parameter>, Error> {
    let (values, material) = (json!(settings), settings.material.unwrap_or_default().defaults());
    let can_drift = material.drift_threshold.is_some()
        && settings.wind != Some(0.0)
        && settings.wind_model != Some(WindModel::Uniform);
    let has_runout = settings.slide_model != Some(SlideModel::Repose);
    let has_thaw = settings.melt.is_none_or(|depth| depth.metres() > 0.0);
    let mut parameters = list_parameters(mean_depth);
    parameters.retain(|&Parameter { name, .. }| {
        values[name].is_null()
            && (can_drift || !WIND_SETTINGS.contains(&name))
            && (has_runout || !SLIDE_SETTINGS.contains(&name))
            && (has_thaw || name != "sun-from")
    });
    if parameters.is_empty() {
        return Err(create_error("every setting that a calibration fits is given; leave out those to fit"));
    }
    Ok(parameters)
}

/// Simulates the response of the slides. Also returns the terrain's slopes.
fn build_surrogate(
    simulator: &Simulator<'_>,
    settings: &Settings,
    parameters: Vec<Parameter>,
    mean_depth: f64,
) -> Result<(Surrogate, Heightmap), Error> {
    let calm_settings = SlideResponse::derive_calm_settings(settings, &parameters, mean_depth);
    let (settled, base_depths) = simulator.run_simulation(&calm_settings)?;
    let elevations = sample_elevations(&settled.field, simulator.terrain_grid, simulator.model_grid);
    let slopes = compute_slope_map(&settled.field, simulator.terrain_grid);
    drop(settled);
    let simulate_depths = |settings: &Settings| Ok(simulator.run_simulation(settings)?.1.heights);
    let slides =
        SlideResponse::tabulate(&calm_settings, mean_depth, base_depths.heights, &parameters, simulate_depths)?;
    let fixed_settings = fill_settings(settings, [("snowfall-height", elevations.compute_mean().round())]);
    Ok((Surrogate::new(fixed_settings, parameters, elevations, slides), slopes))
}

/// Refits `correction_count` times with the surrogate's defect corrected. Returns the simulation with the least error.
fn correct_fit(
    simulator: &Simulator<'_>,
    objective: &Objective<'_>,
    mut fit: SimulatedFit,
    correction_count: usize,
) -> Result<SimulatedFit, Error> {
    let compute_cost = |fit: &SimulatedFit| {
        let mut residuals = vec![0.0; objective.cells.len()];
        objective.compute_residuals(fit.depths.heights.clone(), &mut residuals);
        residuals.iter().map(|residual| residual * residual).sum::<f64>()
    };
    let mut best_fit = fit.clone();
    for _ in 0..correction_count {
        let surrogate_depths = objective.surrogate.compute_depths(&fit.coordinates, &IndexCache::default());
        let depth_pairs = fit.depths.heights.iter().zip(surrogate_depths);
        let corrections: Vec<f32> = depth_pairs.map(|(simulated, approximate)| simulated - approximate).collect();
        let coordinates = Objective { corrections: &corrections, ..*objective }.search_locally(fit.coordinates)?;
        fit = simulator.simulate_fit(objective.surrogate, coordinates)?;
        if compute_cost(&fit) < compute_cost(&best_fit) {
            best_fit = fit.clone();
        }
    }
    Ok(best_fit)
}

/// Makes the paths in `settings` independent of the config file's directory, and removes the thread count.
fn make_portable(mut settings: Settings) -> Settings {
    for path in settings.iter_paths_mut() {
        *path = std::path::absolute(&*path).unwrap_or_else(|_| path.clone());
    }
    Settings { threads: None, ..settings }
}
