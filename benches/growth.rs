//! Time and memory for one copy of a scene and for many, side by side at the same depth and detail.
//!
//! `COPIES=100 cargo bench --bench growth -- [SCENE]`. The default is 10 copies.
//!
//! Each run includes writing the snow to a temporary file. A scene that outgrows memory is simulated in tiles.

#[path = "../src/cli/allocator.rs"]
mod allocator;
mod common;

use std::path::Path;

use common::{measure_fastest_run, read_scenes};
use snowlay::io::{Document, WriteOptions};
use snowlay::scene::{Part, Scene};
use snowlay::{Report, RunOutputs, Settings, StartedRun, start_run};

const DEFAULT_COPY_COUNT: usize = 10;
/// The distance between copies, in scene sizes. With the gap, each keeps its outer edge.
const PITCH: f64 = 1.02;

fn main() {
    allocator::keep_freed_pages();
    let copy_count =
        std::env::var("COPIES").map_or(DEFAULT_COPY_COUNT, |text| text.parse().expect("COPIES is a count"));
    let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a temporary directory");
    // One scene a process, since the peak cannot be reset.
    for (name, document) in read_scenes().take(1) {
        let measure_copies = |copy_count: usize, run_count: usize, settings: &Settings| {
            let document = Document::from_scene(repeat_scene(&document.scene, copy_count));
            let (seconds, report) =
                measure_fastest_run(run_count, || cover_document(&document, settings, directory.path()));
            println!(
                "{copy_count} × {name}: {} triangles, {} sites in {} tiles, {seconds:.2} s, {:.0} MB",
                document.scene.triangle_count(),
                report.sites.count,
                report.tiles.map_or(1, |tiles| tiles.count),
                read_peak_megabytes(),
            );
            report.warnings.iter().for_each(|warning| println!("  warning: {warning}"));
            (seconds, report.settings)
        };
        let (seconds, settings) = measure_copies(1, 2, &Settings::default());
        let (total_seconds, _) = measure_copies(copy_count, 1, &Settings { max_sites: None, ..settings });
        println!("  {copy_count} copies take {:.2} times as long as one", total_seconds / seconds);
    }
}

/// Writes the snow as `.gltf`, which has no limit on its size.
fn cover_document(document: &Document, settings: &Settings, directory: &Path) -> Report {
    let (path, options) = (directory.join("snow.gltf"), WriteOptions { snow_only: true, ..WriteOptions::default() });
    let outputs = RunOutputs { has_meshes: true, resume_path: Some(&path), ..RunOutputs::default() };
    match start_run(document, settings, &outputs, &|_| {}).expect("valid settings") {
        StartedRun::Settled(settled) => {
            let cover = settled.mesh(&|_| {}).expect("meshes");
            cover.write(document, &path, &options).expect("a writable directory");
            cover.report
        }
        StartedRun::Tiled(run) => {
            run.simulate_pending_tiles(&|_, _| {}).expect("tiles");
            run.write(&path, &options).expect("a writable directory");
            run.build_report().expect("stored tiles")
        }
    }
}

/// The most memory that the process has held so far, which only Linux reports.
fn read_peak_megabytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok());
    kibibytes.unwrap_or(f64::NAN) * 1024.0 / 1e6
}

/// Places the copies in the full grid that is nearest to a square. They are not instances, so none shares its snow.
fn repeat_scene(scene: &Scene, copy_count: usize) -> Scene {
    let scene = scene.flatten();
    let [min, max] = scene.bounds().expect("triangles");
    let column_count =
        copy_count / (1..=copy_count.isqrt()).rfind(|&rows| copy_count.is_multiple_of(rows)).unwrap_or(1);
    let mut repeated = Scene { objects: scene.objects.clone(), materials: scene.materials.clone(), ..Scene::default() };
    for copy in 0..copy_count {
        let compute_offset = |axis: usize, index: usize| PITCH * (max[axis] - min[axis]) * index as f64;
        let (x_offset, z_offset) = (compute_offset(0, copy % column_count), compute_offset(2, copy / column_count));
        let (first_vertex, first_triangle) = (repeated.positions.len() as u32, repeated.triangles.len());
        repeated.positions.extend(scene.positions.iter().map(|&[x, y, z]| [x + x_offset, y, z + z_offset]));
        repeated.uvs.extend(&scene.uvs);
        repeated.triangles.extend(scene.triangles.iter().map(|corners| corners.map(|vertex| vertex + first_vertex)));
        let offset_part = |part: &Part| Part {
            triangles: part.triangles.start + first_triangle..part.triangles.end + first_triangle,
            ..*part
        };
        repeated.parts.extend(scene.parts.iter().map(offset_part));
    }
    repeated
}
