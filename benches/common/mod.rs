//! Scene loading and timing for the simulation benchmarks.

use std::path::PathBuf;
use std::time::Instant;

use snowlay::io::{self, Document, ReadOptions};

/// The allocator of the command and of the Python package.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Reads the scene files named on the command line, or else the cabin.
pub fn read_scenes() -> impl Iterator<Item = (String, Document)> {
    let mut paths: Vec<PathBuf> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).map(PathBuf::from).collect();
    if paths.is_empty() {
        paths.push("scenes/cabin.obj".into());
    }
    paths.into_iter().map(|path| {
        let document = io::read(&path, &ReadOptions::default()).unwrap_or_else(|error| panic!("{error}"));
        (path.file_name().unwrap_or_default().to_string_lossy().into_owned(), document)
    })
}

/// Returns the seconds and the result of the fastest of `run_count` calls of `task`.
pub fn measure_fastest_run<T>(run_count: usize, mut task: impl FnMut() -> T) -> (f64, T) {
    let time_run = |_| {
        let start = Instant::now();
        let result = task();
        (start.elapsed().as_secs_f64(), result)
    };
    (0..run_count).map(time_run).min_by(|a, b| a.0.total_cmp(&b.0)).expect("at least one run")
}
