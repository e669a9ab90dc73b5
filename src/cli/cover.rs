//! `snowlay cover`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use snowlay::scene::Up;
use snowlay::terrain::Heightmap;
use snowlay::{
    Cover, DepthMapOptions, DepthSurface, Job, Length, Message, Prepared, Report, RunOutputs, Settings, SnowField,
    Split, Stage, StartedRun, TiledRun, io, terrain,
};

use super::progress_log::ProgressLog;
use super::render::View;
use super::{CommandResult, has_extension, summary, warn};
use crate::runtime::{WorkMonitor, read_memory_limit};

const OUTPUT: &str = "Output";
/// The progress at which the preview starts.
const PREVIEW_PERCENTAGE: u64 = 95;

#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example: snowlay cover scenes/cabin.obj -o snowy.glb --depth 30cm --preview snowy.png"
)]
pub struct Arguments {
    /// The scene: .glb, .gltf, .usd, .usda, .usdc, .usdz, .fbx, .obj, .ply or .stl, or an elevation raster: .tif, .asc, .hgt, .png or .exr
    scene: PathBuf,
    /// Where to write it with snow on: .glb, .gltf, .obj, .usd, .usda, .usdc or .usdz. It is optional if another file is requested
    #[arg(short, long, value_name = "FILE", required_unless_present_any = ["report", "depth_map", "sites", "preview", "sky_map_template"])]
    output: Option<PathBuf>,
    /// Takes settings from a TOML file or an earlier report. Flags override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    /// Writes the settings, the volume budget, the masses and the loads as JSON
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    report: Option<PathBuf>,
    /// Writes the mean depth of each cell, in metres: .tif, .exr, .png or .asc. A terrain's is on its own grid and map
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    depth_map: Option<PathBuf>,
    /// Side of a cell of the depth map. Default: the terrain's, or else the spacing of the sites
    #[arg(long, value_name = "LENGTH", requires = "depth_map", value_parser = parse_cell_size, help_heading = OUTPUT, hide_short_help = true)]
    depth_map_cell: Option<Length>,
    /// The surfaces whose snow the depth map shows. Default: top
    #[arg(long, value_name = "SURFACE", requires = "depth_map", ignore_case = true, help_heading = OUTPUT, hide_short_help = true)]
    depth_map_surface: Option<DepthSurface>,
    /// Writes each site's position, area, exposure and depth: .csv or .ply
    #[arg(long, value_name = "FILE", help_heading = OUTPUT, hide_short_help = true)]
    sites: Option<PathBuf>,
    /// Draws the scene from above in the frame of --sky-map, to paint over: .png. Alone, it lays no snow
    #[arg(long, value_name = "FILE", help_heading = OUTPUT, hide_short_help = true)]
    sky_map_template: Option<PathBuf>,
    /// Prints only warnings and errors
    #[arg(short, long, help_heading = OUTPUT)]
    quiet: bool,
    /// Also draws a picture of the result: .png
    #[arg(long, value_name = "FILE", help_heading = "Picture")]
    preview: Option<PathBuf>,
    #[command(flatten)]
    view: View,
}

impl Arguments {
    fn check_paths(&self) -> CommandResult {
        self.preview.as_deref().map(View::check_path).transpose()?;
        if self.preview.is_some() {
            self.view.check_memory(read_memory_limit())?;
        }
        if self.view.show.is_some() && self.preview.is_none() {
            return Err("--show needs --preview to name the picture".into());
        }
        self.depth_map.as_deref().map(terrain::check_raster_format).transpose()?;
        self.sites.as_deref().map(snowlay::check_sites_format).transpose()?;
        let make_absolute = |path: &PathBuf| std::path::absolute(path).ok();
        let config = self.config.iter().filter(|config| !has_extension(config, "json"));
        let mut used_paths: Vec<_> = config.chain(&self.output).map(make_absolute).collect();
        for (flag, path) in self.iter_side_outputs() {
            if used_paths.contains(&make_absolute(path)) {
                return Err(format!("--{flag} needs a file of its own").into());
            }
            used_paths.push(make_absolute(path));
        }
        Ok(())
    }

    fn get_depth_map_options(&self) -> DepthMapOptions {
        DepthMapOptions { surface: self.depth_map_surface.unwrap_or_default(), cell_size: self.depth_map_cell }
    }

    /// Writes the report, the sites and the depth map that were requested, and returns the warnings of the map.
    fn write_data_files(
        &self,
        report: &Report,
        write_sites: impl FnOnce(&Path) -> Result<(), snowlay::Error>,
        build_depth_map: impl FnOnce() -> Result<Heightmap, snowlay::Error>,
        inputs: &[PathBuf],
    ) -> Result<Vec<Message>, Box<dyn Error>> {
        if let Some(path) = &self.report {
            io::write_atomically(path, &serde_json::to_vec_pretty(report)?)?;
        }
        self.sites.as_deref().map(write_sites).transpose()?;
        let Some(path) = &self.depth_map else { return Ok(Vec::new()) };
        Ok(build_depth_map()?.write_sparing(path, inputs)?)
    }

    fn iter_side_outputs(&self) -> impl Iterator<Item = (&'static str, &PathBuf)> {
        let outputs = [
            ("preview", &self.preview),
            ("depth-map", &self.depth_map),
            ("sites", &self.sites),
            ("report", &self.report),
            ("sky-map-template", &self.sky_map_template),
        ];
        outputs.into_iter().filter_map(|(flag, path)| Some((flag, path.as_ref()?)))
    }
}

fn parse_cell_size(text: &str) -> Result<Length, String> {
    let length = text.parse::<Length>().map_err(|error| error.to_string())?;
    if length.metres() > 0.0 { Ok(length) } else { Err("must be larger than 0".to_owned()) }
}

pub fn run(arguments: &Arguments) -> CommandResult {
    let start = Instant::now();
    arguments.settings.validate()?;
    arguments.check_paths()?;
    let settings =
        arguments.settings.or(&arguments.config.as_deref().map(Settings::from_file).transpose()?.unwrap_or_default());
    arguments.view.check_field(&settings)?;
    if arguments.view.show.is_some() && (settings.split == Some(Split::Object) || settings.share_instances) {
        return Err("--show needs the snow in one mesh; use render --show on the output".into());
    }
    if settings.bake.is_some() && arguments.preview.is_some() {
        return Err("--preview cannot show --bake; use render on the output".into());
    }
    let bar = create_progress_bar(arguments.quiet)?;
    let monitor = WorkMonitor::default();
    let log = start_progress_log(arguments.quiet, &bar, &monitor);
    let job = Job::open(&arguments.scene, arguments.output.as_deref(), &settings)?;
    let inputs: Vec<PathBuf> = job.document.inputs().iter().chain(job.settings.iter_input_files()).cloned().collect();
    arguments.iter_side_outputs().try_for_each(|(_, path)| io::check_writable(path, &inputs))?;
    if arguments.depth_map.is_some() && job.settings.frame().up == Up::Radial {
        return Err("--depth-map makes no sense with --up radial; --sites lists a planet's depths".into());
    }

    if let Some(path) = &arguments.sky_map_template {
        Prepared::new(&job.document.scene, &job.settings)?.write_sky_map_template(path)?;
        if arguments.output.is_none() && arguments.iter_side_outputs().count() == 1 {
            return Ok(());
        }
    }

    let (report, map_warnings) =
        Execution { arguments, job: &job, inputs: &inputs, bar: &bar, monitor: &monitor }.run()?;

    drop(log);
    bar.finish_and_clear();
    warn(&map_warnings);
    warn(&report.warnings);
    if !arguments.quiet {
        summary::print(&report, start.elapsed());
    }
    Ok(())
}

/// The report of a run and the warnings of its depth map.
type ExecutionResult = Result<(Report, Vec<Message>), Box<dyn Error>>;

/// Runs an opened job, shows its progress, and writes all of its files.
struct Execution<'a> {
    arguments: &'a Arguments,
    job: &'a Job<'a>,
    /// The files that no output may replace.
    inputs: &'a [PathBuf],
    bar: &'a ProgressBar,
    monitor: &'a WorkMonitor,
}

impl Execution<'_> {
    fn run(&self) -> ExecutionResult {
        let Self { arguments, job, monitor, .. } = *self;
        // A report may go to a device, beside which no directory belongs.
        let is_regular_file = |path: &&Path| path.symlink_metadata().ok().is_none_or(|metadata| metadata.is_file());
        let outputs = RunOutputs {
            has_meshes: arguments.output.is_some() || arguments.preview.is_some(),
            has_sites: arguments.sites.is_some(),
            depth_map: arguments.depth_map.as_ref().map(|_| arguments.get_depth_map_options()),
            terrain_grid: None,
            resume_path: arguments.iter_side_outputs().map(|(_, path)| path.as_path()).find(is_regular_file),
        };
        let show_stage = |stage: Stage| self.show_progress(stage.progress().0, stage.progress().1);
        // A field is drawn from the whole snowpack, which tiles do not keep.
        if arguments.view.show.is_some() {
            return self.finish_cover(monitor.run(job.settings.threads, || job.run(&show_stage))??);
        }
        match monitor.run(job.settings.threads, || job.start(outputs, &show_stage))?? {
            StartedRun::Tiled(run) => self.finish_tiles(*run),
            StartedRun::Settled(settled) if outputs.has_meshes => {
                self.finish_cover(monitor.run(job.settings.threads, || job.write_cover(settled.mesh(&show_stage)?))??)
            }
            StartedRun::Settled(mut settled) => {
                job.complete_unmeshed_report(&mut settled.report);
                let write_sites = |path: &Path| snowlay::write_sites(path, &settled.sites());
                let map_warnings = self.write_field_files(&settled.report, &settled.field, write_sites)?;
                Ok((settled.report, map_warnings))
            }
        }
    }

    fn finish_cover(&self, cover: Cover) -> ExecutionResult {
        let map_warnings =
            self.write_field_files(&cover.report, &cover.field, |path| snowlay::write_sites(path, &cover.sites))?;
        if let Some(path) = &self.arguments.preview {
            self.show_progress(PREVIEW_PERCENTAGE, "rendering the preview");
            self.arguments.view.write_image(path, &self.job.document.scene, &self.job.settings, Some(&cover))?;
        }
        Ok((cover.report, map_warnings))
    }

    fn finish_tiles(&self, run: TiledRun<'_>) -> ExecutionResult {
        let (arguments, job, tile_count) = (self.arguments, self.job, run.count_tiles());
        let show_stage = |stored_count: usize, stage: Stage| {
            let (percentage, activity) = stage.progress();
            let position = (100 * stored_count as u64 + percentage) / tile_count as u64;
            self.show_progress(position, &format!("tile {} of {tile_count}, {activity}", stored_count + 1));
        };
        self.bar.set_position(0);
        self.monitor.run(job.settings.threads, || run.simulate_pending_tiles(&show_stage))??;
        self.show_progress(0, "writing");
        let report = job.write_tiles(&run)?;
        let map_warnings =
            arguments.write_data_files(&report, |path| run.write_sites(path), || run.build_depth_map(), self.inputs)?;
        if let Some(path) = &arguments.preview {
            self.show_progress(PREVIEW_PERCENTAGE, "rendering the preview");
            arguments.view.write_tiled_image(path, &job.document.scene, &run)?;
        }
        run.delete_tiles();
        Ok((report, map_warnings))
    }

    fn write_field_files(
        &self,
        report: &Report,
        field: &SnowField,
        write_sites: impl FnOnce(&Path) -> Result<(), snowlay::Error>,
    ) -> Result<Vec<Message>, Box<dyn Error>> {
        self.show_progress(0, "writing");
        let options = self.arguments.get_depth_map_options();
        let build_depth_map = || snowlay::compute_depth_map(field, report, self.job.grid.as_ref(), &options);
        self.arguments.write_data_files(report, write_sites, build_depth_map, self.inputs)
    }

    /// The bar never moves back to a lower `percentage`.
    fn show_progress(&self, percentage: u64, activity: &str) {
        self.monitor.reset();
        self.bar.set_position(self.bar.position().max(percentage));
        self.bar.set_message(activity.to_owned());
    }
}

/// Logs the state of `bar`, and the work within its stage.
fn start_progress_log(is_quiet: bool, bar: &ProgressBar, monitor: &WorkMonitor) -> Option<ProgressLog> {
    let (bar, monitor) = (bar.clone(), monitor.clone());
    ProgressLog::start(is_quiet, move || {
        let work = monitor.get_work().map(|(count, unit)| format!(", {count} {unit}"));
        format!("{}%, {}{}", bar.position(), bar.message(), work.unwrap_or_default())
    })
}

/// A bar on the standard error, which draws nothing unless that is a terminal.
fn create_progress_bar(is_hidden: bool) -> Result<ProgressBar, indicatif::style::TemplateError> {
    let bar = if is_hidden { ProgressBar::hidden() } else { ProgressBar::new(100) };
    let bar = bar
        .with_style(ProgressStyle::with_template("{bar:32} {elapsed:>3}  {msg}")?)
        .with_message("reading")
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    Ok(bar)
}
