//! `snowlay sweep`.

mod setting_lists;

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use snowlay::DepthSurface;
use snowlay::experiment::{self, Experiment, Progress};

use super::progress_log::ProgressLog;
use super::{CommandResult, has_extension, warn};
use setting_lists::SettingLists;

const RESULTS_HEADING: &str = "Results";
const MAX_PRINTED_FAILURE_COUNT: usize = 10;

#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Any setting may be a list (--depth 10cm,20cm) or a range (--aor 15:90:5, --flakes 4:64:x2).\n\
                  Example: snowlay sweep scenes/cabin.obj --material sand --aor 15:90:5 -o results/"
)]
pub struct Arguments {
    /// An experiment's .toml file, which flags override, or scenes, or both
    #[arg(required = true, value_name = "EXPERIMENT|SCENE")]
    inputs: Vec<PathBuf>,
    /// The directory for the tables, plots and report. Runs that it already holds are not repeated
    #[arg(short, long, value_name = "DIRECTORY")]
    output: PathBuf,
    /// Repeats each run with this many seeds. Default: 1
    #[arg(long, value_name = "N")]
    seeds: Option<usize>,
    #[command(flatten)]
    settings: SettingLists,
    /// Repeats each run at finer spacings and other headings, and gives each measure an error bar
    #[arg(long, help_heading = RESULTS_HEADING)]
    convergence: bool,
    /// Compares each run on a terrain with this raster of measured snow depth
    #[arg(long, value_name = "RASTER", help_heading = RESULTS_HEADING)]
    observed: Option<PathBuf>,
    /// Keeps each run's scene with its snow, as .glb
    #[arg(long, help_heading = RESULTS_HEADING)]
    meshes: bool,
    /// Keeps each run's depth map, as GeoTIFF
    #[arg(long, help_heading = RESULTS_HEADING)]
    depth_maps: bool,
    /// The surfaces whose snow the depth maps show. Default: top
    #[arg(long, value_name = "SURFACE", ignore_case = true, help_heading = RESULTS_HEADING, hide_short_help = true)]
    depth_map_surface: Option<DepthSurface>,
    /// The number of runs of each scene that are rendered for the report. Default: 3
    #[arg(long, value_name = "N", help_heading = RESULTS_HEADING)]
    renders: Option<usize>,
    /// Prints only warnings and errors
    #[arg(short, long, help_heading = RESULTS_HEADING)]
    quiet: bool,
}

impl Arguments {
    fn build_experiment(&self) -> Result<Experiment, Box<dyn std::error::Error>> {
        let (experiment_files, scenes): (Vec<_>, Vec<_>) =
            self.inputs.iter().cloned().partition(|path| has_extension(path, "toml"));
        let mut experiment = match &experiment_files[..] {
            [] => Experiment::default(),
            [file] => Experiment::from_file(file)?,
            _ => return Err("a sweep takes one experiment file".into()),
        };
        if let Some(number) = scenes.iter().find(|scene| scene.to_string_lossy().parse::<f64>().is_ok()) {
            return Err(format!(
                "{} is a number, not a scene; join the values of a list with commas, as in 15,30,45",
                number.display()
            )
            .into());
        }
        experiment.settings.extend(self.settings.0.clone());
        Ok(Experiment {
            scenes: if scenes.is_empty() { experiment.scenes } else { scenes },
            seeds: self.seeds.or(experiment.seeds),
            convergence: self.convergence || experiment.convergence,
            observed: self.observed.clone().or(experiment.observed),
            depth_map_surface: self.depth_map_surface.or(experiment.depth_map_surface),
            meshes: self.meshes || experiment.meshes,
            depth_maps: self.depth_maps || experiment.depth_maps,
            renders: self.renders.or(experiment.renders),
            ..experiment
        })
    }
}

pub fn run(arguments: &Arguments) -> CommandResult {
    let (start_time, experiment, stored_count) = (Instant::now(), arguments.build_experiment()?, AtomicUsize::new(0));
    let bar = if arguments.quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
    let style = ProgressStyle::with_template("{bar:32} {pos}/{len} runs, {eta} left  {wide_msg}")?;
    let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
    let logged_bar = bar.clone();
    let log = ProgressLog::start(arguments.quiet, move || match logged_bar.length() {
        Some(run_count) => format!("{} of {run_count} runs done", logged_bar.position()),
        None => "reading the scenes".to_owned(),
    });
    let results = experiment::run(&experiment, &arguments.output, &|Progress { done, total, record }| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        match record {
            Some(record) => bar.set_message(record.label.clone()),
            None => {
                stored_count.store(done, Relaxed);
                bar.reset_eta();
            }
        }
    })?;
    drop(log);
    bar.finish_and_clear();

    warn(&results.warnings);
    let (run_count, failure_count) = (results.records.len(), results.failures().count());
    for (record, cause) in results.failures().take(MAX_PRINTED_FAILURE_COUNT) {
        eprintln!("failed: {}: {cause}", record.label);
    }
    if !arguments.quiet {
        let stored_count = stored_count.into_inner();
        eprintln!(
            "runs     {} done now, {stored_count} kept from before, {failure_count} failed",
            run_count - stored_count - failure_count
        );
        eprintln!("report   {}", results.report.display());
        eprintln!("time     {:.2} s", start_time.elapsed().as_secs_f64());
    }
    if failure_count > 0 { Err(format!("{failure_count} of {run_count} runs failed").into()) } else { Ok(()) }
}
