//! Times twenty storms against one, and 120 frames against a still.
//!
//! `cargo bench --bench weather -- [SCENE...]`

mod common;

use common::{measure_fastest_run, read_scenes};
use snowlay::io::WriteOptions;
use snowlay::{Length, Settings, cover};

const RUN_COUNT: usize = 2;
const STORM_COUNT: usize = 20;

fn main() {
    let directory = tempfile::tempdir().expect("a temporary directory");
    let (table_path, output_path) = (directory.path().join("weather.csv"), directory.path().join("snow.glb"));
    for (name, document) in read_scenes() {
        let measure_run = |settings: &Settings| {
            let write_snow = || {
                let meshes = cover(&document.scene, settings).expect("snow").meshes();
                document.write(&output_path, &meshes, &WriteOptions::default()).expect("a file");
                std::fs::metadata(&output_path).expect("a file").len() as f64
            };
            measure_fastest_run(RUN_COUNT, write_snow)
        };
        let print_ratios = |label: &str, single: &Settings, many: &Settings| {
            let [(single_seconds, single_size), (seconds, size)] = [single, many].map(measure_run);
            let (time_ratio, size_ratio) = (seconds / single_seconds, size / single_size);
            println!("{name}, {label}: {seconds:.2} s, {time_ratio:.2}× the time and {size_ratio:.2}× the size");
        };
        let base = Settings { ground: Some(Length::from_metres(3.0)), ..Settings::default() };
        print_ratios("120 frames", &base, &Settings { frames: Some(120), ..base.clone() });
        for speed in [0.0, 10.0] {
            // The storms come from all directions, and compact to about the default depth of 20 cm.
            let rows = (0..STORM_COUNT).map(|index| format!("3d,3cm,{speed},{},-6\n", index * 137 % 360));
            let table = format!("duration,snowfall,wind,wind from,temperature\n{}", String::from_iter(rows));
            std::fs::write(&table_path, table).expect("a table");
            let single = Settings { depth: Some(Length::from_metres(0.2)), wind: Some(speed), ..base.clone() };
            let storms = Settings { weather: Some(table_path.clone()), ..base.clone() };
            print_ratios(&format!("{STORM_COUNT} storms at {speed} m/s"), &single, &storms);
        }
    }
}
