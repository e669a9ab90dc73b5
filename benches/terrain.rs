//! Times diamond-square, erosion, meshing and contour interpolation at several grid sizes.
//!
//! `[RAYON_NUM_THREADS=1] [RASTER=PATH] [PYTHON=PATH] cargo bench --bench terrain`. `RASTER` is the input of
//! `mesh_to_1_m`, by default a fractal. If `PYTHON` is set, that interpreter then times numpy, Landlab and pydelatin on
//! the same heights.

use std::error::Error;
use std::ffi::OsStr;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use divan::Bencher;
use snowlay::Length;
use snowlay::terrain::contours::{Contours, Method};
use snowlay::terrain::{DiamondSquare, Erosion, Grid, Heightmap, Meshing, Raster, Source};

/// The allocator of the command and of the Python package.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The larger grid has ten times the cells of the smaller one.
const RESOLUTIONS: [usize; 2] = [1025, 3241];
const EROSION_STEP_COUNT: usize = 5;

static FRACTAL: LazyLock<Heightmap> = LazyLock::new(|| generate_fractal(4097));

/// Generates `resolution`² heights with 30 m cells.
fn generate_fractal(resolution: usize) -> Heightmap {
    let size = Some(Length::from_metres(30.0 * (resolution - 1) as f64));
    DiamondSquare { resolution: Some(resolution), size, ..DiamondSquare::default() }.heightmap(&mut Vec::new()).unwrap()
}

/// Returns `resolution`² heights from a corner of `FRACTAL`.
fn crop_fractal(resolution: usize) -> Heightmap {
    let rows = FRACTAL.heights.chunks(FRACTAL.grid.columns).take(resolution);
    let heights = rows.flat_map(|row| &row[..resolution]).copied().collect();
    Heightmap::new(Grid::centred(resolution, resolution, FRACTAL.grid.cell[0]), heights)
}

fn load_meshing_input() -> Heightmap {
    match std::env::var_os("RASTER") {
        Some(path) => Raster::new(path).heightmap(&mut Vec::new()).unwrap_or_else(|error| panic!("{error}")),
        None => crop_fractal(RESOLUTIONS[0]),
    }
}

/// Triangulates `heightmap` to within `max_error` metres, and returns the triangle count.
fn mesh_heightmap(heightmap: &Heightmap, max_error: f64) -> usize {
    heightmap.triangulate(&Meshing { max_error: Some(Length::from_metres(max_error)) }).unwrap().triangles.len()
}

/// Returns the seconds that the Python `library` takes on `heightmap`, and its triangle count.
fn time_python_library(python: &OsStr, library: &str, heightmap: &Heightmap) -> Result<(f64, usize), Box<dyn Error>> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, bytemuck::cast_slice(&heightmap.heights))?;
    let output = Command::new(python)
        .args(["benches/terrain_peers.py", library, &heightmap.grid.columns.to_string()])
        .arg(file.path())
        .stderr(Stdio::inherit())
        .output()?;
    if !output.status.success() {
        return Err(format!("the {library} benchmark failed with {}", output.status).into());
    }
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    divan::Divan::default().sample_count(3).sample_size(1).config_with_args().main();
    let Some(python) = std::env::var_os("PYTHON") else { return Ok(()) };
    let (seconds, _) = time_python_library(&python, "numpy", &FRACTAL)?;
    println!("numpy: {seconds:.3} s for diamond-square at {}²", FRACTAL.grid.columns);
    let (seconds, _) = time_python_library(&python, "landlab", &crop_fractal(RESOLUTIONS[0]))?;
    println!("Landlab: {seconds:.3} s for one erosion step at {}²", RESOLUTIONS[0]);
    let heightmap = load_meshing_input();
    let (seconds, triangle_count) = time_python_library(&python, "pydelatin", &heightmap)?;
    println!(
        "pydelatin: {seconds:.3} s for {triangle_count} triangles; snowlay has {}",
        mesh_heightmap(&heightmap, 1.0)
    );
    Ok(())
}

#[divan::bench(args = [2049, 4097, 8193])]
fn generate_diamond_square(bencher: Bencher, resolution: usize) {
    bencher.counter(resolution * resolution).bench(|| generate_fractal(resolution));
}

/// The item rate is in erosion steps.
#[divan::bench(args = RESOLUTIONS)]
fn erode_heightmap(bencher: Bencher, resolution: usize) {
    let erosion = Erosion { erode: Some(EROSION_STEP_COUNT), ..Erosion::default() };
    bencher
        .counter(EROSION_STEP_COUNT)
        .with_inputs(|| crop_fractal(resolution))
        .bench_refs(|heightmap| heightmap.erode(&erosion).unwrap());
}

#[divan::bench]
fn mesh_to_1_m(bencher: Bencher) {
    let heightmap = load_meshing_input();
    bencher.counter(heightmap.grid.cell_count()).bench(|| mesh_heightmap(&heightmap, 1.0));
}

#[divan::bench(args = RESOLUTIONS)]
fn mesh_to_5_m(bencher: Bencher, resolution: usize) {
    let heightmap = crop_fractal(resolution);
    bencher.counter(heightmap.grid.cell_count()).bench(|| mesh_heightmap(&heightmap, 5.0));
}

#[divan::bench(args = [1, 3])]
fn interpolate_contours_by_spline(bencher: Bencher, refinement: u32) {
    time_contour_interpolation(bencher, Method::Spline, refinement);
}

#[divan::bench(args = [1, 3])]
fn interpolate_contours_by_nearest_three(bencher: Bencher, refinement: u32) {
    time_contour_interpolation(bencher, Method::NearestThree, refinement);
}

/// Interpolates the example contour map with its default cell size divided by `refinement`.
fn time_contour_interpolation(bencher: Bencher, method: Method, refinement: u32) {
    let map = Contours::new(["scenes/fell.geojson"]).read(&mut Vec::new()).unwrap();
    let cell_size = map.grid(None, None).unwrap().cell[0] / f64::from(refinement);
    let grid = map.grid(Some(Length::from_metres(cell_size)), None).unwrap();
    bencher.counter(grid.cell_count()).bench(|| map.heightmap(grid.clone(), method).unwrap());
}
