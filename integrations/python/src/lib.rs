//! `snowlay._engine`, on which the Python package is built. Its types are given in `_engine.pyi`.
//!
//! Options arrive as the words of a command line, so they mean just what they mean there. Arrays leave as bytes,
//! warnings and errors as `snowlay.Message`, and other structured results as JSON.

mod calibration;
mod cover;
mod failure;
mod mesh;
mod message;
mod options;
mod parts;
mod rows;
mod scene;
mod surface;
mod sweep;
mod task;
mod terrain;
mod tiles;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _engine {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        calibration::calibrate,
        cover::{Cover, Prepared, Sites},
        failure::Error,
        options::{Settings, describe},
        scene::{Scene, render},
        sweep::{Sweep, run_packed_group},
        terrain::Terrain,
        tiles::{TiledRun, run_packed_tiles, start_cover},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn command(py: Python<'_>, words: Vec<OsString>) -> u8 {
        py.detach(|| snowlay::cli::run(words))
    }
}
