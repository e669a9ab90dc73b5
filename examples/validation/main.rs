//! Runs the experiments of the validation page, draws its figures and prints its numbers.
//!
//! `cargo run --release --example validation`, from the project's root.

mod scenes;

use std::error::Error;
use std::f64::consts::PI;

use snowlay::Settings;
use snowlay::experiment::{self, Experiment, Measured, Reading};
use snowlay::internal::{Plot, Point, Series, Style};

type ExampleResult<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> ExampleResult {
    for (name, text) in scenes::build_scenes() {
        std::fs::write(format!("scenes/experiments/{name}.obj"), text)?;
    }
    [validate_pile, validate_edge, validate_detail, validate_roofs, validate_boards]
        .iter()
        .try_for_each(|validate| validate())
}

fn run_experiment(name: &str) -> ExampleResult<Vec<Measured>> {
    let experiment = Experiment::from_file(format!("scenes/experiments/{name}.toml").as_ref())?;
    println!("\n{}", experiment.title.as_deref().unwrap_or(name));
    let results =
        experiment::run(&Experiment { renders: Some(0), ..experiment }, tempfile::tempdir()?.path(), &|_| {})?;
    results.records.into_iter().map(|record| Ok(record.outcome?)).collect()
}

fn write_figure(name: &str, [x_title, y_title]: [&str; 2], series: Vec<Series>) -> ExampleResult {
    let plot = Plot { x_title: x_title.to_owned(), y_title: y_title.to_owned(), series, ..Plot::default() };
    Ok(std::fs::write(format!("docs/images/validation-{name}.svg"), plot.to_svg()?)?)
}

fn create_series(label: &str, style: Style, points: impl IntoIterator<Item = impl Into<Point>>) -> Series {
    Series { label: label.to_owned(), style, points: points.into_iter().map(Into::into).collect() }
}

/// Creates a series of markers, and prints its points.
fn create_printed_series(label: &str, points: impl IntoIterator<Item = impl Into<Point>>) -> Series {
    let series = create_series(label, Style::Markers, points);
    for Point { x, y, spread, .. } in &series.points {
        let spread = spread.map_or(String::new(), |[low, high]| format!(" ({low:.3} to {high:.3})"));
        println!("  {label} {x}: {:.3}{spread}", y.unwrap_or(f64::NAN));
    }
    series
}

fn compute_mean_and_range(x: f64, values: impl Iterator<Item = f64>) -> Point {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    Point { spread: Some([values[0], values[values.len() - 1]]), ..(x, mean).into() }
}

fn get_depth(run: &Measured) -> f64 {
    run.report.settings.depth.map_or(f64::NAN, |depth| depth.metres())
}

fn get_repose_degrees(settings: &Settings) -> f64 {
    settings.aor.map_or(f64::NAN, |angle| angle.degrees())
}

fn iter_profile(readings: &[Reading]) -> impl Iterator<Item = (f64, f64)> + Clone {
    readings.iter().filter_map(|reading| Some((reading.distance, reading.depth?)))
}

/// Returns the angle of the least-squares line through the middle three fifths of a pile's height.
fn fit_flank_angle(readings: &[Reading]) -> f64 {
    let height = iter_profile(readings).map(|(_, depth)| depth).fold(0.0, f64::max);
    let from_top = iter_profile(readings).take_while(|&(_, depth)| depth > 0.2 * height);
    let flank: Vec<_> = from_top.filter(|&(_, depth)| depth < 0.8 * height).collect();
    let mean_distance = flank.iter().map(|(x, _)| x).sum::<f64>() / flank.len() as f64;
    let covariance: f64 = flank.iter().map(|(x, depth)| (mean_distance - x) * depth).sum();
    covariance.atan2(flank.iter().map(|(x, _)| (x - mean_distance).powi(2)).sum()).to_degrees()
}

fn validate_pile() -> ExampleResult {
    let compute_error = |run: &Measured| {
        let requested = get_repose_degrees(&run.report.settings);
        compute_mean_and_range(requested, run.readings.iter().map(|readings| fit_flank_angle(readings) - requested))
    };
    let errors =
        create_printed_series("mean and range of seven bearings", run_experiment("pile")?.iter().map(compute_error));
    let exact = create_series("exact", Style::Reference, [(15.0, 0.0), (60.0, 0.0)]);
    write_figure("pile", ["Requested angle (°)", "Pile angle minus requested (°)"], vec![errors, exact])
}

/// Integrates the standard normal density up to `deviations`, by the midpoint rule.
fn compute_normal_cdf(deviations: f64) -> f64 {
    let step = deviations / 200.0;
    0.5 + (0..200).map(|index| (-0.5 * (step * (f64::from(index) + 0.5)).powi(2)).exp()).sum::<f64>() * step
        / (2.0 * PI).sqrt()
}

fn validate_edge() -> ExampleResult {
    let runs = run_experiment("edge")?;
    let get_flake_count = |run: &Measured| run.report.settings.flakes.unwrap_or_default();
    let deviation =
        runs[0].report.settings.flutter.map_or(f64::NAN, |flutter| flutter.metres()) * scenes::SHEET_HEIGHT.sqrt();
    let compute_fractions = |run: &Measured| -> Vec<(f64, f64)> {
        let half_length = run.readings[0].last().map_or(0.0, |end| end.distance / 2.0);
        iter_profile(&run.readings[0])
            .map(|(distance, depth)| (distance - half_length, depth / get_depth(run)))
            .collect()
    };
    let create_first_seed_series = |count: usize| {
        create_series(
            &format!("{count} flakes"),
            Style::Line,
            runs.iter().find(|run| get_flake_count(run) == count).map(compute_fractions).unwrap_or_default(),
        )
    };
    let expected = compute_fractions(&runs[0]).into_iter().map(|(x, _)| (x, compute_normal_cdf(x / deviation)));
    let curves = vec![
        create_first_seed_series(32),
        create_first_seed_series(128),
        create_series("normal distribution", Style::Reference, expected),
    ];
    write_figure("edge", ["Distance out from under the edge (m)", "Fraction of the fall"], curves)?;

    let compute_max_error = |run: &Measured| {
        compute_fractions(run)
            .iter()
            .map(|(x, fraction)| 100.0 * (fraction - compute_normal_cdf(x / deviation)).abs())
            .fold(0.0, f64::max)
    };
    let errors = runs
        .chunk_by(|a, b| get_flake_count(a) == get_flake_count(b))
        .map(|runs| compute_mean_and_range(get_flake_count(&runs[0]) as f64, runs.iter().map(compute_max_error)));
    write_figure(
        "flakes",
        ["Flakes per site", "Worst error (% of the fall)"],
        vec![create_printed_series("mean and range of five seeds", errors)],
    )
}

fn validate_detail() -> ExampleResult {
    let compute_error = |run: &Measured| {
        let cone =
            PI / 3.0 * scenes::TABLE_RADIUS.powi(3) * get_repose_degrees(&run.report.settings).to_radians().tan();
        (100.0 * run.report.sites.spacing, 100.0 * (run.report.volume.resting / cone - 1.0))
    };
    let curves = vec![
        create_printed_series("sand at 30°", run_experiment("detail")?.iter().map(compute_error)),
        create_series("exact", Style::Reference, [(0.5, 0.0), (8.0, 0.0)]),
    ];
    write_figure("detail", ["Finest spacing of sites (cm)", "Error in the cone's volume (%)"], curves)
}

fn validate_roofs() -> ExampleResult {
    let create_retention_series = |run: &Measured| {
        let mean_depths =
            run.loads.iter().map(|load| (load.name.parse().unwrap_or(f64::NAN), load.volume / load.open_area));
        let flat_depth = run.loads[0].volume / run.loads[0].open_area;
        let material = format!("{:?}", run.report.settings.material.unwrap_or_default()).to_lowercase();
        create_printed_series(
            &format!("{material} ({}°)", get_repose_degrees(&run.report.settings)),
            mean_depths.map(|(pitch, depth)| (pitch, depth / flat_depth)),
        )
    };
    let mut curves: Vec<Series> = run_experiment("roofs")?.iter().map(create_retention_series).collect();
    curves.push(create_series(
        "Eurocode 1991-1-3",
        Style::Reference,
        [(0.0, 1.0), (30.0, 1.0), (60.0, 0.0), (80.0, 0.0)],
    ));
    write_figure("roofs", ["Pitch of the roof (°)", "Snow held, as a fraction of a flat roof's"], curves)
}

fn validate_boards() -> ExampleResult {
    let create_catch_series = |run: &Measured| {
        let catches = run.loads.iter().map(|load| {
            let width: f64 = load.name.parse().unwrap_or(f64::NAN);
            (100.0 * width, load.volume / (width * scenes::BOARD_LENGTH * get_depth(run)))
        });
        create_printed_series(&format!("{} cm fall", 100.0 * get_depth(run)), catches)
    };
    write_figure(
        "boards",
        ["Width of the board (cm)", "Fraction of the fall that it keeps"],
        run_experiment("boards")?.iter().map(create_catch_series).collect(),
    )
}
