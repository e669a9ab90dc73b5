//! `snowlay calibrate`.

use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressFinish};
use snowlay::experiment::{Agreement, Calibration, calibrate};
use snowlay::{Input, Settings};

use super::progress_log::ProgressLog;
use super::{CommandResult, warn};
use crate::runtime::run_in_thread_pool;
use crate::settings::{DIRECTION, MOUNTAIN, OUTPUT, TRACKS};

#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    mut_args = select_help_flag,
    after_help = "A setting that is given is not fitted.\n\n\
                  Example: snowlay calibrate basin.tif --observed depth.tif -o fit.toml"
)]
pub struct Arguments {
    /// The elevation raster, or a mesh that `snowlay terrain` wrote
    terrain: PathBuf,
    /// The measured snow depth in metres, in the terrain's coordinate system: .tif or .asc. It may have gaps
    #[arg(long, value_name = "RASTER")]
    observed: PathBuf,
    /// Where to write the fitted settings: .toml. The report and the maps of measured, modelled and residual depth are
    /// written beside it
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Takes fixed settings from a TOML file. Flags override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Prints only warnings and errors
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    settings: Settings,
}

/// Shows the fitted settings in the short help, and hides those of objects and meshes, which a fit does not have.
fn select_help_flag(flag: clap::Arg) -> clap::Arg {
    match flag.get_help_heading() {
        Some(DIRECTION | TRACKS | OUTPUT) => flag.hide(true),
        Some(MOUNTAIN) => flag.hide_short_help(false),
        _ => flag,
    }
}

pub fn run(arguments: &Arguments) -> CommandResult {
    arguments.settings.validate()?;
    let config = arguments.config.as_deref().map(Settings::from_file).transpose()?;
    let settings = arguments.settings.or(&config.unwrap_or_default());
    let input = Input::open(&arguments.terrain, &settings)?;
    let mut input_paths = Calibration::list_inputs(&input, &arguments.observed, &settings);
    input_paths.extend(arguments.config.clone());
    Calibration::check_output(&arguments.output, &input_paths)?;

    let bar = if arguments.quiet { ProgressBar::hidden() } else { ProgressBar::new(1) };
    let bar = bar.with_finish(ProgressFinish::AndClear);
    let logged_bar = bar.clone();
    let log = ProgressLog::start(arguments.quiet, move || format!("{} simulations finished", logged_bar.position()));
    let show_progress = |finished_count: usize, total_count: usize| {
        bar.set_length(total_count as u64);
        bar.set_position(finished_count as u64);
    };
    let calibration = run_in_thread_pool(settings.threads, || {
        Ok::<_, snowlay::Error>(calibrate(&input, &arguments.observed, &settings, &show_progress))
    })??;
    drop(log);
    bar.finish_and_clear();

    let side_paths = calibration.write(&arguments.output)?;
    warn(&calibration.warnings);
    if !arguments.quiet {
        print_summary(&calibration);
        let paths = [&arguments.output].into_iter().chain(&side_paths).map(|path| path.display().to_string());
        eprintln!("\nWrote {}", paths.collect::<Vec<_>>().join(", "));
    }
    Ok(())
}

fn print_summary(calibration: &Calibration) {
    let report = &calibration.report;
    eprintln!("{}", calibration.format_config());
    if !report.at_bounds.is_empty() {
        eprintln!("At a bound of the search: {}\n", report.at_bounds.join(", "));
    }
    eprintln!(
        "{:16} {:>8} {:>9} {:>9} {:>17} {:>12}",
        "", "Cells", "Bias (m)", "RMSE (m)", "Measured SD (m)", "Correlation"
    );
    for (label, agreement) in [("Held-out blocks", &report.held_out), ("All cells", &report.all_cells)] {
        let Agreement { cell_count, bias, rmse, observed_deviation, correlation, .. } = agreement;
        let correlation = correlation.map_or("none".to_owned(), |correlation| format!("{correlation:.2}"));
        eprintln!("{label:16} {cell_count:8} {bias:9.3} {rmse:9.3} {observed_deviation:17.3} {correlation:>12}");
    }
}
