//! `snowlay terrain`.

use std::f64::consts::TAU;
use std::time::{Duration, Instant};

use snowlay::Length;
use snowlay::terrain::contours::Contours;
use snowlay::terrain::{Build, BuildOutput, DiamondSquare, Grid, Planet, Raster, Source, Tiling};

use super::summary::format_count;
use super::{CommandResult, warn};

#[derive(clap::Args)]
#[command(after_help = "Example: snowlay terrain diamond-square --island --erode -o island.glb")]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Makes a fractal landscape or island
    DiamondSquare(Options<DiamondSquare>),
    /// Rebuilds the ground from contour lines and spot heights
    Contours(Options<Contours>),
    /// Reads an elevation model or a heightmap image
    Heightmap(Options<Raster>),
    /// Makes a planet of hexagonal cells, from a map or from noise
    Planet(Options<Planet>),
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
struct Options<S: clap::Args> {
    #[command(flatten)]
    source: S,
    #[command(flatten)]
    build: Build,
    /// Prints only warnings and errors
    #[arg(short, long, help_heading = "Output")]
    quiet: bool,
}

pub fn run(arguments: &Arguments) -> CommandResult {
    match &arguments.command {
        Command::DiamondSquare(options) => options.run(),
        Command::Contours(options) => options.run(),
        Command::Heightmap(options) => options.run(),
        Command::Planet(options) => options.run(),
    }
}

impl<S: clap::Args + Source> Options<S> {
    fn run(&self) -> CommandResult {
        let start_time = Instant::now();
        let result = self.build.run(&self.source)?;
        warn(&result.warnings);
        if !self.quiet {
            print_summary(&self.build, &result, start_time.elapsed());
        }
        Ok(())
    }
}

/// Formats the map coordinates of the grid's centre in the syntax of `--trace`.
pub fn format_centre(grid: &Grid) -> String {
    // Adding 0 turns -0 into 0.
    let [x, y] = grid.origin().map(|coordinate| (coordinate * 1e6).round() / 1e6 + 0.0);
    format!("{x},{y}{}", grid.crs.epsg.map(|code| format!(" in EPSG:{code}")).unwrap_or_default())
}

fn print_summary(build: &Build, result: &BuildOutput, elapsed_time: Duration) {
    let (heightmap, grid) = (&result.heightmap, &result.heightmap.grid);
    let Grid { columns, rows, .. } = grid;
    let [width, length] = grid.extent().map(Length::from_metres);
    if heightmap.tiling == Tiling::Globe {
        let radius = Length::from_metres(width.metres() / TAU);
        eprintln!("planet   {radius} in radius, from a map of {columns} x {rows} cells");
    } else {
        let [cell_width, cell_length] = grid.cell_metres().map(|size| Length::from_metres(size).to_string());
        let cell_size = if cell_width == cell_length { cell_width } else { format!("{cell_width} x {cell_length}") };
        eprintln!("grid     {columns} x {rows} cells of {cell_size}, {width} x {length} in all");
    }
    let ([min_height, max_height], no_data_count) =
        (heightmap.height_range().unwrap_or_default(), heightmap.count_no_data_cells());
    let no_data_note = (no_data_count > 0).then(|| format!("; {} cells have no data", format_count(no_data_count)));
    eprintln!("heights  {min_height:.1} to {max_height:.1} m{}", no_data_note.unwrap_or_default());
    if grid.origin().iter().any(|coordinate| coordinate.abs() > 1e-6) {
        eprintln!("middle   {} on the map", format_centre(grid));
    }
    if let Some(triangle_count) = result.triangles {
        let error_note =
            result.max_error.map(|error| format!(", within {} of every height", Length::from_metres(error)));
        eprintln!("mesh     {} triangles{}", format_count(triangle_count), error_note.unwrap_or_default());
    }
    for (descent, path) in result.descents.iter().zip(build.trace_path().iter().cycle()) {
        let [fall, length] = [descent.fall(), descent.length].map(Length::from_metres);
        eprintln!("trace    falls {fall} in {length}, written to {}", path.display());
    }
    eprintln!("time     {:.2} s", elapsed_time.as_secs_f64());
}
