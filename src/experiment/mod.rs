//! Sweeps: runs over lists of settings, with tables, plots and a report.
//!
//! [`run`] executes a whole sweep on this machine:
//!
//! ```
//! use snowlay::experiment::{self, Experiment};
//!
//! let mut experiment = Experiment { scenes: vec!["scenes/bench.obj".into()], renders: Some(0), ..Default::default() };
//! experiment.settings.insert("aor".into(), "30:90:30".into());
//! # let directory = tempfile::tempdir()?;
//! let results = experiment::run(&experiment, directory.path(), &|_| {})?;
//! assert_eq!(results.records.len(), 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Its steps can also be distributed over machines that share no disk. A [`Sweep`], a [`Group`] and a [`Finished`] run
//! can all be serialised:
//!
//! ```
//! # use snowlay::experiment::{Experiment, Store, Sweep};
//! # let experiment = Experiment { scenes: vec!["scenes/bench.obj".into()], renders: Some(0), ..Default::default() };
//! # let directory = tempfile::tempdir()?;
//! let sweep = Sweep::plan(&experiment)?;
//! let store = Store::open(directory.path(), &sweep)?;
//! for group in store.pending().iter().flat_map(|group| group.split(8)) {
//!     let packed_group = group.packed()?;
//!     let finished = packed_group.run(None); // On any machine.
//!     finished.iter().try_for_each(|finished| store.keep(finished))?;
//! }
//! assert_eq!(store.publish()?.failures().count(), 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod axes;
mod calibration;
mod convergence;
mod error;
mod group;
mod inputs;
mod keys;
mod labels;
mod measures;
mod observations;
mod override_axes;
mod probes;
mod record;
pub(crate) mod report;
mod rows;
mod run;
mod runner;
mod scheduler;
mod spec;
mod store;
mod sweep;
mod table;
mod tables;
mod tile_task;
mod values;

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use calibration::{Calibration, CalibrationReport, calibrate};
pub use convergence::Variation;
pub use error::Error;
pub use group::Group;
pub use observations::{Agreement, Observations, SlopeClass, compute_slope_map};
pub use probes::{Probe, Reading, Transect};
pub use record::{File, Finished, Measured, Record};
pub use run::Run;
pub use spec::{Camera, Experiment};
pub use store::{Results, Store};
pub use sweep::Sweep;
pub use tile_task::TileTask;

/// The progress of a sweep.
#[non_exhaustive]
pub struct Progress<'a> {
    /// The number of finished runs, including those that were already stored.
    pub done: usize,
    /// The number of all runs.
    pub total: usize,
    /// The run that has just finished, or `None` at the start.
    pub record: Option<&'a Record>,
}

/// Executes the runs of `experiment` that `output_directory` lacks, and writes the tables and the report there.
///
/// A run that fails is recorded as such, and does not stop the others.
pub fn run(
    experiment: &Experiment,
    output_directory: &Path,
    observer: &(dyn Fn(Progress<'_>) + Sync),
) -> Result<Results, Error> {
    let sweep = Sweep::plan(experiment)?;
    let store = Store::open(output_directory, &sweep)?;
    let (pending_groups, total) = (store.pending(), sweep.runs().count());
    let stored_count = total - pending_groups.iter().map(|group| group.runs.len()).sum::<usize>();
    observer(Progress { done: stored_count, total, record: None });
    let finished_count = AtomicUsize::new(stored_count);
    for group in pending_groups {
        group.run_each(sweep.threads, &|finished| {
            store.keep(&finished)?;
            let done = finished_count.fetch_add(1, Ordering::Relaxed) + 1;
            observer(Progress { done, total, record: Some(&finished.record) });
            Ok::<_, Error>(())
        })?;
    }
    store.publish()
}
