//! Runs, and what they give.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use snowlay::io::WriteOptions;
use snowlay::scene::AddedMesh;
use snowlay::{Input, Prepared as Traced, Report, SiteSample};

use crate::failure::{Failure, Outcome};
use crate::mesh::{Mesh, export_meshes};
use crate::message::PythonMessage;
use crate::options::Settings;
use crate::scene::{Scene, array, draw};
use crate::task;

/// The report as JSON, and its warnings, preceded by those of reading the scene.
pub fn export_report(input: &Input, report: &Report) -> Outcome<(String, Vec<PythonMessage>)> {
    let mut warnings = PythonMessage::from_messages(input.document.warnings.clone());
    warnings.extend(PythonMessage::from_warnings(&report.warnings));
    Ok((serde_json::to_string(report)?, warnings))
}

enum Samples {
    Own(Vec<SiteSample>),
    OfCover(Arc<snowlay::Cover>),
}

#[pyclass(frozen, module = "snowlay._engine")]
pub struct Sites(Samples);

impl From<Vec<SiteSample>> for Sites {
    fn from(sites: Vec<SiteSample>) -> Self {
        Self(Samples::Own(sites))
    }
}

impl Sites {
    fn field<'py, T: bytemuck::Pod>(&self, py: Python<'py>, pick: fn(&SiteSample) -> T) -> Bound<'py, PyByteArray> {
        let sites = match &self.0 {
            Samples::Own(sites) => sites,
            Samples::OfCover(cover) => &cover.sites,
        };
        array(py, &sites.iter().map(pick).collect::<Vec<_>>())
    }
}

#[pymethods]
impl Sites {
    fn positions<'py>(&self, py: Python<'py>) -> Bound<'py, PyByteArray> {
        self.field::<[f64; 3]>(py, |site| site.position.into())
    }

    fn tops<'py>(&self, py: Python<'py>) -> Bound<'py, PyByteArray> {
        self.field::<[f64; 3]>(py, |site| site.top.into())
    }

    fn areas<'py>(&self, py: Python<'py>) -> Bound<'py, PyByteArray> {
        self.field(py, |site| site.area)
    }

    fn exposures<'py>(&self, py: Python<'py>) -> Bound<'py, PyByteArray> {
        self.field(py, |site| site.exposure)
    }

    fn depths<'py>(&self, py: Python<'py>) -> Bound<'py, PyByteArray> {
        self.field(py, |site| site.depth)
    }
}

#[pyclass(frozen, module = "snowlay._engine")]
pub struct Cover {
    input: Arc<Input>,
    cover: Arc<snowlay::Cover>,
}

impl Cover {
    pub fn new(input: Arc<Input>, cover: snowlay::Cover) -> Self {
        Self { input, cover: Arc::new(cover) }
    }

    fn export<'py>(&self, py: Python<'py>, meshes: &[AddedMesh]) -> Vec<Mesh<'py>> {
        export_meshes(py, &self.input.document.scene, meshes)
    }
}

#[pymethods]
impl Cover {
    fn report(&self) -> Outcome<(String, Vec<PythonMessage>)> {
        export_report(&self.input, &self.cover.report)
    }

    fn sites(&self) -> Sites {
        Sites(Samples::OfCover(Arc::clone(&self.cover)))
    }

    fn snow<'py>(&self, py: Python<'py>) -> Vec<Mesh<'py>> {
        self.export(py, &self.cover.snow)
    }

    fn dusting<'py>(&self, py: Python<'py>) -> Vec<Mesh<'py>> {
        self.export(py, &self.cover.dusting)
    }

    fn ice<'py>(&self, py: Python<'py>) -> Vec<Mesh<'py>> {
        self.export(py, &self.cover.ice)
    }

    fn wet_fringe<'py>(&self, py: Python<'py>) -> Vec<Mesh<'py>> {
        self.export(py, &self.cover.wet_fringe)
    }

    fn ground<'py>(&self, py: Python<'py>) -> Vec<Mesh<'py>> {
        self.export(py, self.cover.ground.as_slice())
    }

    /// Gives the bytes that were added, and the warnings.
    fn write(&self, py: Python<'_>, path: PathBuf) -> PyResult<(u64, Vec<PythonMessage>)> {
        let (input, cover) = (Arc::clone(&self.input), Arc::clone(&self.cover));
        task::run(py, cover.report.settings.threads, None, move |_| {
            let options = WriteOptions::from(&cover.report.settings);
            let written = cover.write(&input.document, &path, &options)?;
            Ok((written.bytes_added, PythonMessage::from_messages(written.warnings)))
        })
    }

    /// Gives the depths, their grid as JSON, and the warnings of writing them.
    fn depth_map<'py>(
        &self,
        py: Python<'py>,
        path: Option<PathBuf>,
        cell: Option<&str>,
        surface: &str,
    ) -> PyResult<(Bound<'py, PyByteArray>, String, Vec<PythonMessage>)> {
        let (input, cover) = (Arc::clone(&self.input), Arc::clone(&self.cover));
        let cell_size = cell.map(str::parse).transpose().map_err(Failure::from)?;
        let options = snowlay::DepthMapOptions {
            surface: serde_json::from_value(surface.into()).map_err(Failure::from)?,
            cell_size,
        };
        let (depths, grid, warnings) = task::run(py, cover.report.settings.threads, None, move |_| {
            let map = snowlay::compute_depth_map(&cover.field, &cover.report, input.grid.as_ref(), &options)?;
            let warnings = path.map(|path| map.write_sparing(&path, input.document.inputs())).transpose()?;
            Ok((map.heights, serde_json::to_string(&map.grid)?, warnings.unwrap_or_default()))
        })?;
        Ok((array(py, &depths), grid, PythonMessage::from_messages(warnings)))
    }

    fn render(&self, py: Python<'_>, path: PathBuf, view: Vec<OsString>) -> PyResult<()> {
        let (input, cover) = (Arc::clone(&self.input), Arc::clone(&self.cover));
        task::run(py, cover.report.settings.threads, None, move |_| {
            draw(&input, Some(&cover), &cover.report.settings, path, view)
        })
    }
}

self_cell::self_cell!(
    struct TracedInput {
        owner: Arc<Input>,
        #[not_covariant]
        dependent: Traced,
    }
);

#[pyclass(frozen, module = "snowlay._engine")]
pub struct Prepared(Arc<TracedInput>);

#[pymethods]
impl Prepared {
    #[new]
    fn new(py: Python<'_>, scene: &Scene, settings: &Settings) -> PyResult<Self> {
        let (input, settings) = (Arc::clone(&scene.0), scene.0.resolve_settings(&settings.0));
        task::run(py, settings.threads, None, move |_| {
            Ok(Self(Arc::new(TracedInput::try_new(input, |input| Traced::new(&input.document.scene, &settings))?)))
        })
    }

    fn write_sky_map_template(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        let prepared = Arc::clone(&self.0);
        task::run(py, None, None, move |_| {
            snowlay::io::check_writable(&path, prepared.borrow_owner().document.inputs())?;
            Ok(prepared.with_dependent(|_, traced| traced.write_sky_map_template(&path))?)
        })
    }

    /// Gives the report and the sites.
    fn settle(
        &self,
        py: Python<'_>,
        settings: &Settings,
        progress: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<((String, Vec<PythonMessage>), Sites)> {
        let (prepared, settings) = (Arc::clone(&self.0), self.0.borrow_owner().resolve_settings(&settings.0));
        task::run(py, settings.threads, progress, move |status| {
            prepared.with_dependent(|input, traced| {
                let settled = traced.settle(&settings, &|stage| status.enter(stage))?;
                Ok((export_report(input, &settled.report)?, settled.sites().into()))
            })
        })
    }

    fn cover(&self, py: Python<'_>, settings: &Settings, progress: Option<&Bound<'_, PyAny>>) -> PyResult<Cover> {
        let (prepared, settings) = (Arc::clone(&self.0), self.0.borrow_owner().resolve_settings(&settings.0));
        task::run(py, settings.threads, progress, move |status| {
            prepared.with_dependent(|input, traced| {
                let observer = |stage| status.enter(stage);
                let cover = traced.settle(&settings, &observer)?.mesh(&observer)?;
                Ok(Cover::new(Arc::clone(input), cover))
            })
        })
    }
}
