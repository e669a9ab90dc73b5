//! Times `terrain contours` from file to file, against GMT's `surface` and at ten times the cells.
//!
//! GMT is skipped if `gmt` is not installed, or with `-- --no-peer`.

#[path = "../scenes/generator/landscape.rs"]
mod landscape;
#[path = "../scenes/generator/tracer.rs"]
mod tracer;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;
use snowlay::terrain::{Raster, Source};

/// The contour interval in metres. The lines are about 13 cells apart.
const INTERVAL: f64 = 10.0;

fn compute_height(x: f64, y: f64) -> f64 {
    220.0 * landscape::sample_ridged_noise(x / 400.0, y / 400.0, 6)
}

fn main() {
    let directory = tempfile::tempdir().expect("a temporary directory");
    let directory = directory.path();
    let has_peer = !std::env::args().any(|argument| argument == "--no-peer")
        && Command::new("gmt").arg("--version").output().is_ok();
    let mut seconds = Vec::new();
    for resolution in [1025, 2049, 3241] {
        println!("{resolution} x {resolution} cells, {} vertices", write_map(directory, resolution));
        let time_snowlay = |name: &str, flags: &str| {
            let edge = resolution as f64 - 0.5;
            let arguments =
                format!("terrain contours map.geojson -q -o out.tif --cell 1 --bounds -0.5,-0.5,{edge},{edge} {flags}");
            let usage = measure_process(directory, env!("CARGO_BIN_EXE_snowlay"), &arguments);
            let heights = Raster::new(directory.join("out.tif")).heightmap(&mut Vec::new()).expect("a raster").heights;
            print_result(name, usage, &heights, resolution)
        };
        let snowlay_seconds = time_snowlay("snowlay", "");
        seconds.push(snowlay_seconds);
        if resolution == 1025 {
            time_snowlay("nearest-three", "--method nearest-three");
        }
        if resolution == 2049 {
            let single_thread_seconds = time_snowlay("snowlay, one thread", "--threads 1");
            if has_peer {
                let usage =
                    measure_process(directory, "gmt", "surface map.bin -bi3d -R0/2048/0/2048 -I1 -T0.25 -Gout.nc -Vq");
                let table = Command::new("gmt").args(["grd2xyz", "out.nc", "-ZTLf"]).current_dir(directory).output();
                let heights: Vec<f32> = bytemuck::pod_collect_to_vec(&table.expect("GMT's heights").stdout);
                let peer_seconds = print_result("GMT surface", usage, &heights, resolution);
                println!(
                    "  {:.1} times as fast as GMT, and {:.1} times on one thread",
                    peer_seconds / snowlay_seconds,
                    peer_seconds / single_thread_seconds
                );
            }
        }
    }
    println!("ten times the cells take {:.1} times as long", seconds[2] / seconds[0]);
}

/// Writes the lines as GeoJSON, and their vertices as binary for GMT. Returns the vertex count.
fn write_map(directory: &Path, resolution: usize) -> usize {
    let lines = tracer::trace_isolines([resolution; 2], INTERVAL, compute_height);
    let feature = |(height, points): &(f64, Vec<[f64; 2]>)| {
        let geometry = json!({ "type": "LineString", "coordinates": points });
        json!({ "type": "Feature", "properties": { "elev": height }, "geometry": geometry }).to_string()
    };
    let features = lines.iter().map(feature).collect::<Vec<_>>().join(",");
    std::fs::write(directory.join("map.geojson"), format!(r#"{{"type":"FeatureCollection","features":[{features}]}}"#))
        .unwrap();
    let vertices: Vec<[f64; 3]> =
        lines.iter().flat_map(|(z, points)| points.iter().map(|&[x, y]| [x, y, *z])).collect();
    std::fs::write(directory.join("map.bin"), bytemuck::cast_slice(&vertices)).unwrap();
    vertices.len()
}

/// Runs `program`, and returns its wall-clock seconds and, on Linux, its CPU seconds and peak megabytes.
fn measure_process(directory: &Path, program: &str, arguments: &str) -> [f64; 3] {
    let (start, start_cpu_seconds) = (Instant::now(), read_child_cpu_seconds());
    let mut child =
        Command::new(program).args(arguments.split_whitespace()).current_dir(directory).spawn().expect(program);
    let mut peak_megabytes = f64::NAN;
    while child.try_wait().expect(program).is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kilobytes =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        peak_megabytes = kilobytes.map_or(peak_megabytes, |kilobytes: f64| kilobytes * 1024.0 / 1e6);
        std::thread::sleep(Duration::from_millis(5));
    }
    assert!(child.wait().expect(program).success(), "{program} {arguments}");
    [start.elapsed().as_secs_f64(), read_child_cpu_seconds() - start_cpu_seconds, peak_megabytes]
}

/// Returns the user and system time of all finished children, which Linux counts in hundredths of a second.
fn read_child_cpu_seconds() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap_or_default();
    stat.split(' ').skip(15).take(2).filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>() / 100.0
}

fn print_result(name: &str, [seconds, cpu_seconds, megabytes]: [f64; 3], heights: &[f32], resolution: usize) -> f64 {
    let error = |index: usize| {
        f64::from(heights[index])
            - compute_height((index % resolution) as f64, (resolution - 1 - index / resolution) as f64)
    };
    let squared_errors: Vec<f64> = (0..resolution * resolution).step_by(31).map(|index| error(index).powi(2)).collect();
    let error = (squared_errors.iter().sum::<f64>() / squared_errors.len() as f64).sqrt() / INTERVAL;
    println!(
        "  {name:<20} {seconds:6.2} s {cpu_seconds:6.2} s of CPU time {megabytes:5.0} MB   RMSE {error:.3} intervals"
    );
    seconds
}
