//! Lays physically simulated snow on any 3D scene, after Fearing, "Computer Modelling of Fallen Snow" (2000).
//!
//! [`cover_file`] does the whole job from file to file, and [`cover()`] does it for a [`Scene`](scene::Scene) in
//! memory.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let output = folder.path().join("snowy.glb");
//! let report = snowlay::cover_file("scenes/bench.obj".as_ref(), &output, &snowlay::Settings::default())?;
//! assert!(report.volume.resting > 0.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports, reason = "only the command uses some internals"))]

// The command uses the library as any other program would.
#[cfg(feature = "cli")]
extern crate self as snowlay;

mod analysis;
mod bvh;
#[cfg(feature = "cli")]
#[doc(hidden)] // For the binary and the Python package.
pub mod cli;
pub mod experiment;
pub mod io;
mod math;
mod mesh;
mod meshing;
mod pipeline;
pub mod preview;
mod runtime;
pub mod scene;
mod settings;
mod simulation;
pub mod terrain;

pub use analysis::{CameraError, NonSolidObject, PatternError, SceneSize, Visibility};
pub use io::ConfigError;
pub use pipeline::{
    Airflow, CoarseSpacing, Cover, DepthMapOptions, DepthSample, DepthSampler, DepthSurface, Error, Input, Inspection,
    Instances, Job, Load, Mass, ObjectLoad, Prepared, ProxyError, Report, RunOutputs, Sampling, Seconds, Settled,
    Settling, SiteSample, SnowField, StartedRun, Statistics, TiledRun, Tiles, Triangles, Volume, Warning,
    WeatherSummary, check_sites_format, compute_depth_map, cover, cover_file, cover_observed, inspect, select_scene,
    start_run, write_sites,
};
pub use runtime::{Interrupt, Observer, Stage};
pub use settings::{
    Angle, Bake, CameraSelector, Date, Edges, Length, Message, OutOfRange, Override, OverrideValue, Paint, PaintSource,
    PaintTarget, ParseAssignmentError, ParseQuantityError, Point, Preset, Segment, SettingReference, Settings,
    SlideModel, Split, Time, WindModel,
};
pub use simulation::Stop;
pub use simulation::weather::MassBudget;
pub use simulation::wind::FlowConvergence;

/// Internals for the benchmarks and the validation example. This is not part of the API.
#[doc(hidden)]
pub mod internal {
    pub use crate::bvh::{AlphaCutouts, Bvh};
    pub use crate::experiment::report::{Plot, Point, Series, Style};
    pub use crate::math::iter_set_bits;
    pub use crate::scene::transform::LocalTransform;
    pub use crate::simulation::deposition::FlakePaths;
}
