//! A scene from a file or from arrays.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use snowlay::io::{self, Document};
use snowlay::scene::Polyline;
use snowlay::{Input, cli};

use crate::failure::{Failure, Outcome};
use crate::message::PythonMessage;
use crate::options::Settings;
use crate::parts::{self, Part};
use crate::rows::Rows;
use crate::surface::Surface;
use crate::task;

#[pyclass(frozen, module = "snowlay._engine")]
pub struct Scene(pub Arc<Input>);

impl Scene {
    pub fn new(document: Document, settings: &snowlay::Settings) -> Self {
        Self(Arc::new(Input::new(document, settings)))
    }
}

#[pymethods]
impl Scene {
    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf, settings: &Settings) -> PyResult<Self> {
        let settings = settings.0.clone();
        task::run(py, settings.threads, None, move |_| Ok(Self(Arc::new(Input::open(&path, &settings)?))))
    }

    #[staticmethod]
    fn assemble(
        py: Python<'_>,
        parts: Vec<Part>,
        surfaces: Vec<Surface>,
        polylines: Vec<(String, Rows<f64, 3>)>,
        settings: &Settings,
    ) -> Outcome<Self> {
        py.detach(|| {
            let mut scene = parts::assemble(&parts, surfaces)?;
            scene.polylines.extend(polylines.into_iter().map(|(name, Rows(points))| Polyline { name, points }));
            Ok(Self::new(Document::from_scene(scene), &settings.0))
        })
    }

    fn warnings(&self) -> Vec<PythonMessage> {
        PythonMessage::from_messages(self.0.document.warnings.clone())
    }

    /// The vertices and the faces.
    fn arrays<'py>(&self, py: Python<'py>) -> [Bound<'py, PyByteArray>; 2] {
        let scene = self.0.document.scene.flatten();
        [array(py, &scene.positions), array(py, &scene.triangles)]
    }

    fn check_output(&self, path: PathBuf) -> Outcome<()> {
        Ok(self.0.document.check_output(&path)?)
    }

    /// Returns the inspection as JSON, and its hints.
    fn inspect(&self, py: Python<'_>, settings: &Settings) -> PyResult<(String, Vec<PythonMessage>)> {
        let (input, settings) = (Arc::clone(&self.0), self.0.resolve_settings(&settings.0));
        task::run(py, settings.threads, None, move |_| {
            let inspection = snowlay::inspect(&input.document.scene, &settings)?;
            Ok((serde_json::to_string(&inspection)?, PythonMessage::from_warnings(&inspection.hints)))
        })
    }

    fn render(&self, py: Python<'_>, path: PathBuf, view: Vec<OsString>, settings: &Settings) -> PyResult<()> {
        let (input, settings) = (Arc::clone(&self.0), self.0.resolve_settings(&settings.0));
        task::run(py, settings.threads, None, move |_| draw(&input, None, &settings, path, view))
    }
}

/// Draws a scene with any snow that was laid on it.
pub fn draw(
    input: &Input,
    cover: Option<&snowlay::Cover>,
    settings: &snowlay::Settings,
    path: PathBuf,
    view: Vec<OsString>,
) -> Outcome<()> {
    let view = parse_view(input, settings, &path, view)?;
    if view.show.is_some() && cover.is_none_or(|cover| cover.snow.len() > 1 || settings.share_instances) {
        return Err(Failure::refusal("`show` needs snow, in one mesh that is neither split nor shared"));
    }
    view.write_image(&path, &input.document.scene, settings, cover).map_err(|error| Failure::of(&*error))
}

/// Parses the flags of a view, and checks that its image can be written to `path`.
pub fn parse_view(
    input: &Input,
    settings: &snowlay::Settings,
    path: &Path,
    words: Vec<OsString>,
) -> Outcome<cli::View> {
    let view = cli::parse_flags(words)?;
    let inputs: Vec<PathBuf> = input.document.inputs().iter().chain(settings.iter_input_files()).cloned().collect();
    io::check_writable(path, &inputs)?;
    cli::View::check_path(path).map_err(|error| Failure::of(&*error))?;
    Ok(view)
}

/// `snowlay render`, which knows how to find the fields of the snow in a file. Returns the warnings.
#[pyfunction]
pub fn render(py: Python<'_>, words: Vec<OsString>) -> PyResult<Vec<PythonMessage>> {
    task::run(py, None, None, move |_| {
        let warnings = cli::render(&cli::parse_flags(words)?).map_err(|error| Failure::of(&*error))?;
        Ok(PythonMessage::from_messages(warnings))
    })
}

/// The bytes of an array, for numpy to look at.
pub fn array<'py, T: bytemuck::Pod>(py: Python<'py>, values: &[T]) -> Bound<'py, PyByteArray> {
    PyByteArray::new(py, bytemuck::cast_slice(values))
}
