//! Executes one run of a group: the simulation, the measurements and the output files.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use image::codecs::jpeg::JpegEncoder;

use super::Error;
use super::archive::ExtractedArchive;
use super::group::Group;
use super::inputs::{Fingerprint, create_modified_error};
use super::observations::{Agreement, Observations, compute_slope_map};
use super::probes::SamplePoints;
use super::record::{File, Measured};
use super::run::Run;
use crate::io::{WriteOptions, hash_files};
use crate::pipeline::{Cover, DepthMapOptions, Input, Prepared, Report, Settled, Warning, compute_depth_map};
use crate::preview;
use crate::settings::{Angle, Settings, message, setting};

const JPEG_QUALITY: u8 = 88;

/// The inputs of a group on this machine.
pub(super) struct Workspace<'a> {
    group: &'a Group,
    /// Its directory also holds the output files until they are read back.
    archive: ExtractedArchive,
    input: Arc<Input>,
}

impl<'a> Workspace<'a> {
    /// `group` must have a run.
    pub fn open(group: &'a Group) -> Result<Self, Error> {
        let archive = ExtractedArchive::new(&group.archive)?;
        let input = match &group.input {
            Some(input) => Arc::clone(input),
            None => {
                let (input, fingerprint) = archive.open_scene(&group.scene.path, &group.runs[0].settings)?;
                group.scene.check_unchanged(&fingerprint)?;
                input
            }
        };
        Ok(Self { group, archive, input })
    }

    fn localize_settings(&self, run: &Run) -> Settings {
        self.input.resolve_settings(&self.archive.localize_paths(&run.settings))
    }

    /// Returns the file that `write` creates at a temporary path.
    fn capture_file(&self, name: &str, write: impl FnOnce(&Path) -> Result<(), Error>) -> Result<File, Error> {
        let root = self.archive.directory.path();
        let directory = tempfile::tempdir_in(root).map_err(Error::wrap_write_error(root))?;
        let path = directory.path().join(name.replace('/', "_"));
        write(&path)?;
        File::read(name.to_owned(), &path)
    }
}

/// Reads the observed depths at `path` for the terrain in `input`.
pub(super) fn read_observations(path: &Path, input: &Input) -> Result<Observations, Error> {
    let create_error = || Error::Invalid(message!(setting("observed"), " needs a scene that is a terrain with a grid"));
    Observations::read(path, input.grid.as_ref().ok_or_else(create_error)?)
}

/// A group with its scene prepared.
pub(super) struct Runner<'a> {
    workspace: &'a Workspace<'a>,
    prepared: Prepared<'a>,
    /// The scene at the heading of the group's variation, unless that is 0.
    rotated: Option<Prepared<'a>>,
    sample_points: SamplePoints,
    observations: Option<Observations>,
}

impl<'a> Runner<'a> {
    pub fn new(workspace: &'a Workspace<'a>, thread_count: usize) -> Result<Self, Error> {
        let Workspace { group, input, .. } = workspace;
        let settings = Settings { threads: Some(thread_count), ..workspace.localize_settings(&group.runs[0]) };
        let read_observed_raster = |expected: &Fingerprint| {
            let path = workspace.archive.localize_path(&expected.path);
            expected.check_unchanged(&Fingerprint::from_raster(&path)?)?;
            read_observations(&path, input)
        };
        let heading = group.runs[0].variation.map(|variation| variation.heading).filter(|&heading| heading != 0.0);
        let prepare_rotated =
            |heading| Prepared::new_rotated(&input.document.scene, &settings, Angle::from_degrees(heading));
        Ok(Self {
            workspace,
            sample_points: group.outputs.probe_set.resolve_points(settings.frame(), input.grid.as_ref())?,
            observations: group.outputs.observed.as_ref().map(read_observed_raster).transpose()?,
            prepared: Prepared::new(&input.document.scene, &settings)?,
            rotated: heading.map(prepare_rotated).transpose()?,
        })
    }

    pub fn execute(&self, run: &Run) -> Result<(Measured, Vec<File>), Error> {
        let start_time = Instant::now();
        let settled = self.simulate(run)?;
        let (statistics, agreement) = (settled.field.statistics(), self.compare_with_observations(&settled)?);
        let readings = match &self.sample_points {
            points if points.is_empty() => Vec::new(),
            points => points.sample_depths(&settled.field.create_depth_sampler()),
        };
        let seconds = start_time.elapsed().as_secs_f64();
        let (mut report, files) = self.create_output_files(run, settled)?;

        let file_warnings = self.workspace.input.document.warnings.iter().cloned().map(Warning::File);
        report.warnings.splice(0..0, file_warnings);
        // The sweep derives its own warning on non-convergence from `Measured::has_converged`.
        let is_listed =
            |warning: &&Warning| !matches!(warning, Warning::AvalancheTimeLimit | Warning::AvalanchePassLimit);
        let warnings = Some(report.warnings.iter().filter(is_listed).map(Warning::to_message).collect());
        // A stored run stays valid when the density changes, so it holds nothing that depends on it. The
        // masses of a weather table are simulated, and its key has the density.
        let loads = std::mem::take(&mut report.loads).into_iter().map(|load| load.snow).collect();
        (report.mass, report.settings.density) = (report.mass.filter(|mass| mass.budget.is_some()), None);
        let mut requested = run.settings.clone();
        report
            .settings
            .iter_paths_mut()
            .zip(requested.iter_paths_mut())
            .for_each(|(local, original)| local.clone_from(original));
        Ok((Measured { report, warnings, statistics, loads, readings, agreement, seconds }, files))
    }

    fn simulate(&self, run: &Run) -> Result<Settled<'a>, Error> {
        let mut settings = self.workspace.localize_settings(run);
        if let Some(variation) = run.variation {
            settings = variation.apply(&settings, &self.prepared.resolve_defaults(&settings)?);
        }
        let settled = self.rotated.as_ref().unwrap_or(&self.prepared).settle(&settings, &|_| {})?;
        let files: Vec<PathBuf> = settings.iter_input_files().cloned().collect();
        match &run.setting_files_sha256 {
            Some(expected) if *expected != hash_files(&files)? => Err(create_modified_error(&files[0])),
            _ => Ok(settled),
        }
    }

    fn compare_with_observations(&self, settled: &Settled<'_>) -> Result<Option<Agreement>, Error> {
        let Some((observations, grid)) = self.observations.as_ref().zip(self.workspace.input.grid.as_ref()) else {
            return Ok(None);
        };
        let depths = compute_depth_map(&settled.field, &settled.report, Some(grid), &DepthMapOptions::default())?;
        let agreement = observations.compare(&depths, &compute_slope_map(&settled.field, grid));
        let create_error =
            || Error::Invalid(message!(setting("observed"), " has depths only where the terrain has no data"));
        agreement.ok_or_else(create_error).map(Some)
    }

    /// Returns the run's report, with the triangle counts of a requested mesh, and its files.
    fn create_output_files(&self, run: &Run, settled: Settled<'_>) -> Result<(Report, Vec<File>), Error> {
        let (Workspace { group, input, .. }, mut files) = (self.workspace, Vec::new());
        if let Some(name) = &run.depth_map_file {
            let options = DepthMapOptions { surface: group.outputs.depth_map_surface, cell_size: None };
            let map = compute_depth_map(&settled.field, &settled.report, input.grid.as_ref(), &options)?;
            files.push(self.workspace.capture_file(name, |path| Ok(map.write(path).map(drop)?))?);
        }
        let report = match (&run.mesh_file, &run.render_file) {
            (None, None) => settled.report,
            (None, Some(render_file)) => {
                let report = settled.report.clone();
                files.push(self.render_draft(render_file, &settled.mesh_draft()?)?);
                report
            }
            (Some(mesh_file), render_file) => {
                let cover = settled.mesh(&|_| {})?;
                files.push(self.encode_mesh(mesh_file, &cover)?);
                files.extend(render_file.as_ref().map(|name| self.render_draft(name, &cover)).transpose()?);
                cover.report
            }
        };
        Ok((report, files))
    }

    fn encode_mesh(&self, name: &str, cover: &Cover) -> Result<File, Error> {
        let options = WriteOptions::from(&cover.report.settings);
        let document = &self.workspace.input.document;
        self.workspace.capture_file(name, |path| Ok(cover.write(document, path, &options).map(drop)?))
    }

    fn render_draft(&self, name: &str, cover: &Cover) -> Result<File, Error> {
        let options = self.workspace.group.outputs.camera.to_preview_options();
        let image = preview::render(self.prepared.scene(), &cover.meshes(), cover.report.settings.frame(), &options);
        let mut bytes = Vec::new();
        let encoder = JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY);
        image.write_with_encoder(encoder).map_err(|cause| Error::Layout(cause.to_string()))?;
        Ok(File { name: name.to_owned(), bytes })
    }
}
