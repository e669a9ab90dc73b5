//! A run from file to file.

use std::path::Path;

use super::bake::check_bake_output;
use super::error::Error;
use super::input::Input;
use super::no_snow::create_no_snow_warning;
use super::prepared::Prepared;
use super::report::Report;
use super::result::Cover;
use super::run::cover_observed;
use super::settled::Settled;
use super::tiled::{RunOutputs, StartedRun, TiledRun, start_run};
use super::warnings::Warning;
use crate::io::{self, Document, WriteOptions, WriteSummary};
use crate::runtime::Observer;
use crate::settings::Settings;
use crate::terrain::Grid;

/// The default limit on the keyframes of numbered files, whose size does not grow with it.
const NUMBERED_KEYFRAME_COUNT: usize = 32;

/// Reads a scene or a raster, lays snow on it, and writes both in the format that the extension of `output` names.
///
/// A scene that outgrows memory is simulated in tiles.
pub fn cover_file(input: &Path, output: &Path, settings: &Settings) -> Result<Report, Error> {
    let job = Job::open(input, Some(output), settings)?;
    match job.start(RunOutputs::default(), &|_| {})? {
        StartedRun::Settled(settled) => Ok(job.write_cover(settled.mesh(&|_| {})?)?.report),
        StartedRun::Tiled(run) => {
            run.simulate_pending_tiles(&|_, _| {})?;
            let report = job.write_tiles(&run)?;
            run.delete_tiles();
            Ok(report)
        }
    }
}

/// [`cover_file`] in two steps, for callers that show progress or use the meshes afterwards.
pub struct Job<'a> {
    /// The scene that was read.
    pub document: Document,
    /// The scene's grid, if it is a terrain.
    pub grid: Option<Grid>,
    /// The requested settings, with a terrain's defaults applied.
    pub settings: Settings,
    output_path: Option<&'a Path>,
}

impl<'a> Job<'a> {
    /// Reads the scene, and validates `settings` and the `output` path before the simulation starts.
    pub fn open(input: &Path, output: Option<&'a Path>, settings: &Settings) -> Result<Self, Error> {
        settings.validate()?;
        output.map(io::check_output_format).transpose()?;
        let input = Input::open(input, settings)?;
        output.map(|path| input.document.check_output(path)).transpose()?;
        output
            .map(|path| io::check_writable(path, &Vec::from_iter(settings.iter_input_files().cloned())))
            .transpose()?;
        output.map(|path| check_bake_output(&input.document, path, settings)).transpose()?;
        let mut settings = input.resolve_settings(settings);
        if let Some((path, frame_count)) = output.zip(settings.frames) {
            for frame_path in (1..=frame_count).map_while(|frame| io::format_frame_path(path, frame)) {
                input.document.check_output(&frame_path)?;
                settings.keyframes.get_or_insert(NUMBERED_KEYFRAME_COUNT);
            }
            if io::format_frame_path(path, 1).is_none() && io::get_extension(path) == "obj" {
                return Err(Error::AnimatedObj(path.to_owned()));
            }
        }
        Ok(Self { settings, document: input.document, grid: input.grid, output_path: output })
    }

    /// Lays the snow in one piece, meshes it, and writes the output if there is one.
    pub fn run(&self, observer: Observer<'_>) -> Result<Cover, Error> {
        self.write_cover(cover_observed(&self.document.scene, &self.settings, observer)?)
    }

    /// Lays the snow in one piece, without meshing it or writing the output.
    pub fn settle(&self, observer: Observer<'_>) -> Result<Settled<'_>, Error> {
        let mut settled = Prepared::settle_uncached(&self.document.scene, &self.settings, observer)?;
        self.complete_unmeshed_report(&mut settled.report);
        Ok(settled)
    }

    /// Calls [`start_run`] with the job's output and grid added to `outputs`.
    pub fn start(&self, outputs: RunOutputs<'_>, observer: Observer<'_>) -> Result<StartedRun<'_>, Error> {
        let outputs = RunOutputs {
            has_meshes: outputs.has_meshes || self.output_path.is_some(),
            terrain_grid: self.grid.as_ref(),
            resume_path: self.output_path.or(outputs.resume_path),
            ..outputs
        };
        start_run(&self.document, &self.settings, &outputs, observer)
    }

    /// Writes the output if there is one, and completes the report of `cover`.
    pub fn write_cover(&self, mut cover: Cover) -> Result<Cover, Error> {
        let written =
            self.output_path.map(|path| cover.write(&self.document, path, &WriteOptions::from(&self.settings)));
        self.add_file_details(&mut cover.report, written.transpose()?);
        Ok(cover)
    }

    /// Writes the output if there is one, and returns the report of `run`, whose tiles must all be stored.
    pub fn write_tiles(&self, run: &TiledRun<'_>) -> Result<Report, Error> {
        let mut report = run.build_report()?;
        let written = self.output_path.map(|path| run.write(path, &WriteOptions::from(&self.settings)));
        self.add_file_details(&mut report, written.transpose()?);
        Ok(report)
    }

    /// Completes the report of snow that has settled in one piece and will not be meshed.
    pub fn complete_unmeshed_report(&self, report: &mut Report) {
        self.add_file_details(report, None);
        if report.volume.resting + report.volume.dusting == 0.0 {
            report.warnings.push(create_no_snow_warning(&report.settings, &report.volume));
        }
    }

    fn add_file_details(&self, report: &mut Report, written: Option<WriteSummary>) {
        report.external_files = self.document.external_files().iter().map(|path| io::format_path(path)).collect();
        report.warnings.splice(0..0, self.document.warnings.iter().cloned().map(Warning::File));
        report.bytes_added = written.as_ref().map(|written| written.bytes_added);
        report.warnings.extend(written.into_iter().flat_map(|written| written.warnings).map(Warning::File));
    }
}
