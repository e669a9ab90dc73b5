//! Parses the command line, calls the library and prints.

#[macro_use]
mod streams;

mod allocator;
mod calibrate;
mod completions;
mod cover;
mod inspect;
mod progress_log;
mod render;
mod source;
mod summary;
mod sweep;
mod terrain;
mod tips;

use std::error::Error;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::Path;

use clap::{CommandFactory, Parser, Subcommand};

pub use crate::settings::{FlagError, parse_flags};
pub use render::{Arguments as Render, View, run as render};

type CommandResult = Result<(), Box<dyn Error>>;

/// Lays physically simulated snow on any 3D scene.
#[derive(Parser)]
#[command(
    name = "snowlay",
    bin_name = "snowlay",
    version,
    max_term_width = 120,
    after_help = "Example: snowlay cover scenes/cabin.obj -o snowy.glb"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Lays snow on a scene, and writes the scene back with it
    Cover(Box<cover::Arguments>),
    /// Prints a scene's size and objects, as `cover` reads them
    Inspect(inspect::Arguments),
    /// Renders an image of a scene
    Render(render::Arguments),
    /// Makes a terrain from a fractal, contour lines or an elevation model, or makes a planet
    Terrain(Box<terrain::Arguments>),
    /// Varies settings over many runs, and writes tables, plots and a report
    Sweep(Box<sweep::Arguments>),
    /// Fits the physical settings of a terrain's snow to a map of measured depths
    Calibrate(Box<calibrate::Arguments>),
    /// Prints a script with which a shell completes snowlay's commands and flags
    Completions(completions::Arguments),
}

/// Runs a command line, whose first argument is the program name, and returns its exit code.
///
/// `--help` and usage errors exit the process.
pub fn run(command_line: impl IntoIterator<Item = OsString>) -> u8 {
    allocator::keep_freed_pages();
    let parsed = Arguments::try_parse_from(command_line).unwrap_or_else(|error| tips::add_tip(error).exit());
    let result = match parsed.command {
        Command::Cover(arguments) => cover::run(&arguments),
        Command::Inspect(arguments) => inspect::run(&arguments),
        Command::Render(arguments) => render::run(&arguments).map(|warnings| warn(&warnings)),
        Command::Terrain(arguments) => terrain::run(&arguments),
        Command::Sweep(arguments) => sweep::run(&arguments),
        Command::Calibrate(arguments) => calibrate::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments, Arguments::command()),
    };
    let error = result.err().filter(|error| !streams::is_closed_pipe(error.as_ref()));
    error.inspect(|error| eprintln!("error: {error}")).is_some().into()
}

fn warn(warnings: &[impl Display]) {
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}
