//! A sweep, executed in this process or in packed groups by workers.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use serde_json::{Map, Value, json};
use snowlay::experiment::{self, Experiment, Finished, Group, Progress, Results, Store};

use crate::failure::{Failure, Outcome};
use crate::message::PythonMessage;
use crate::task;

/// The report's file, the label and cause of each failure, and the warnings.
type Summary = (PathBuf, Vec<(String, PythonMessage)>, Vec<PythonMessage>);

fn summarise(results: Results) -> Summary {
    let failures =
        results.failures().map(|(record, cause)| (record.label.clone(), PythonMessage(cause.clone()))).collect();
    (results.report, failures, PythonMessage::from_messages(results.warnings))
}

/// Reads the experiment in `file`, and replaces the keys that the JSON object `overrides` has.
fn load_experiment(file: Option<PathBuf>, overrides: &str) -> Outcome<Experiment> {
    let mut merged = json!(file.as_deref().map(Experiment::from_file).transpose()?.unwrap_or_default());
    for (key, value) in serde_json::from_str::<Map<String, Value>>(overrides)? {
        merged[key] = value;
    }
    Ok(serde_json::from_value(merged)?)
}

self_cell::self_cell!(
    struct Stored {
        owner: experiment::Sweep,
        #[covariant]
        dependent: Store,
    }
);

/// A sweep whose runs are executed by workers.
#[pyclass(frozen, module = "snowlay._engine")]
pub struct Sweep {
    stored: Arc<Stored>,
    pending: Vec<Group>,
}

#[pymethods]
impl Sweep {
    #[staticmethod]
    fn run_locally(
        py: Python<'_>,
        file: Option<PathBuf>,
        overrides: String,
        directory: PathBuf,
        progress: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Summary> {
        task::run(py, None, progress, move |status| {
            let observer = |Progress { done, total, record, .. }: Progress<'_>| {
                status.set(done as f64 / total as f64, record.map_or("", |record| &record.label));
            };
            Ok(summarise(experiment::run(&load_experiment(file, &overrides)?, &directory, &observer)?))
        })
    }

    #[new]
    fn new(py: Python<'_>, file: Option<PathBuf>, overrides: String, directory: PathBuf) -> PyResult<Self> {
        task::run(py, None, None, move |_| {
            let sweep = experiment::Sweep::plan(&load_experiment(file, &overrides)?)?;
            let stored = Stored::try_new(sweep, |sweep| Store::open(&directory, sweep).map_err(Failure::from))?;
            Ok(Self { pending: stored.borrow_dependent().pending(), stored: Arc::new(stored) })
        })
    }

    fn count_items(&self) -> usize {
        self.stored.borrow_owner().runs().count()
    }

    fn threads(&self) -> Option<usize> {
        self.stored.borrow_owner().threads
    }

    /// The number of pending runs in each group that shares a prepared scene.
    fn count_pending_items(&self) -> Vec<usize> {
        self.pending.iter().map(|group| group.runs.len()).collect()
    }

    /// Serialises the runs from `start` to `end` of a pending group, with their input files.
    fn pack_task(&self, py: Python<'_>, group_index: usize, start: usize, end: usize) -> Outcome<Vec<u8>> {
        py.detach(|| {
            let mut group = self.pending[group_index].clone();
            group.runs = group.runs[start..end].to_vec();
            Ok(serde_json::to_vec(&group.packed()?)?)
        })
    }

    /// Stores the output of [`run_packed_group`], and returns the labels of its runs.
    fn store_results(&self, py: Python<'_>, finished: &[u8]) -> Outcome<Vec<String>> {
        py.detach(|| {
            let store_run = |run: Finished| Ok(self.stored.borrow_dependent().keep(&run).map(|()| run.record.label)?);
            serde_json::from_slice::<Vec<Finished>>(finished)?.into_iter().map(store_run).collect()
        })
    }

    fn publish(&self, py: Python<'_>) -> PyResult<Summary> {
        let stored = Arc::clone(&self.stored);
        task::run(py, None, None, move |_| Ok(summarise(stored.borrow_dependent().publish()?)))
    }
}

#[pyfunction]
pub fn run_packed_group(py: Python<'_>, packed_group: &[u8], threads: usize) -> PyResult<Vec<u8>> {
    let packed_group = packed_group.to_vec();
    task::run(py, Some(threads), None, move |_| {
        Ok(serde_json::to_vec(&serde_json::from_slice::<Group>(&packed_group)?.run(Some(threads)))?)
    })
}
