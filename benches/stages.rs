//! Times each stage of a default run, then other settings, threads and outputs as ratios to it.
//!
//! `cargo bench --bench stages -- [SCENE...]`

mod common;

use common::{measure_fastest_run, read_scenes};
use snowlay::io::WriteOptions;
use snowlay::{Angle, Length, Preset, Settings, cover, preview};

const RUN_COUNT: usize = 2;

fn main() {
    let directory = tempfile::tempdir().expect("a temporary directory");
    for (name, document) in read_scenes() {
        let base = Settings { ground: Some(Length::from_metres(3.0)), ..Settings::default() };
        let measure_run =
            |settings: &Settings| measure_fastest_run(RUN_COUNT, || cover(&document.scene, settings).expect("snow"));
        let (seconds, result) = measure_run(&base);
        println!(
            "{name}: {seconds:.3} s, {} sites, {} triangles",
            result.report.sites.count, result.report.triangles.snow
        );
        println!("  {:.3?}", result.report.seconds);
        let print_ratio = |label: &str, time: f64| println!("  {label:<22} {time:7.3} s {:6.2}×", time / seconds);

        let length = |metres: f64| Some(Length::from_metres(metres));
        for (flags, settings) in [
            ("--threads 1", Settings { threads: Some(1), ..base.clone() }),
            ("--ground 1000", Settings { ground: length(1000.0), ..base.clone() }),
            ("--aor 15", Settings { aor: Some(Angle::from_degrees(15.0)), ..base.clone() }),
            ("--material rain", Settings { material: Some(Preset::Rain), ..base.clone() }),
            ("--material sand", Settings { material: Some(Preset::Sand), ..base.clone() }),
            ("--depth 2m", Settings { depth: length(2.0), ..base.clone() }),
            ("--depth 3mm", Settings { depth: length(0.003), ..base.clone() }),
            ("--flutter 1", Settings { flutter: length(1.0), ..base.clone() }),
            ("--layers 4", Settings { layers: Some(4), ..base.clone() }),
            ("cm without --unit", Settings { unit: length(100.0), ground: length(300.0), ..base.clone() }),
        ] {
            print_ratio(flags, measure_run(&settings).0);
        }

        let meshes = result.meshes();
        for extension in ["glb", "obj"] {
            let path = directory.path().join("snowy").with_extension(extension);
            print_ratio(
                &format!("write .{extension}"),
                measure_fastest_run(RUN_COUNT, || {
                    document.write(&path, &meshes, &WriteOptions::default()).expect("a file")
                })
                .0,
            );
        }
        print_ratio(
            "render",
            measure_fastest_run(1, || {
                preview::render(&document.scene, &meshes, base.frame(), &preview::Options::default())
            })
            .0,
        );
    }
}
