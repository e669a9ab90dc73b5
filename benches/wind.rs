//! Times runs in a wind as ratios to a calm one, on the scenes that are named and on a mountain.
//!
//! `cargo bench --bench wind -- [SCENE...]`, or `cargo bench --bench wind -- --fence` for the snow fence's drift.

mod common;
mod fence;

use common::{measure_fastest_run, read_scenes};
use snowlay::scene::Scene;
use snowlay::terrain::{DiamondSquare, Meshing, Source};
use snowlay::{Angle, Edges, Length, Preset, Settings, WindModel, cover};

const RUN_COUNT: usize = 2;

fn main() {
    if std::env::args().any(|argument| argument == "--fence") {
        return fence::run();
    }
    for (name, document) in read_scenes() {
        compare_with_calm(
            &name,
            &document.scene,
            &Settings { ground: Some(Length::from_metres(3.0)), ..Settings::default() },
        );
    }
    let heightmap = DiamondSquare { resolution: Some(257), ..DiamondSquare::default() }.heightmap(&mut Vec::new());
    let mountain = heightmap.and_then(|heightmap| heightmap.model(&Meshing::default())).expect("a terrain");
    compare_with_calm("mountain", &mountain.scene, &Settings { edges: Some(Edges::Closed), ..Settings::default() });
}

fn compare_with_calm(name: &str, scene: &Scene, calm: &Settings) {
    let measure_run = |settings: &Settings| {
        measure_fastest_run(RUN_COUNT, || cover(scene, settings).expect("snow").report.sites.count)
    };
    let (calm_seconds, site_count) = measure_run(calm);
    println!("{name}: {calm_seconds:.2} s, {site_count} sites");
    let gale = Settings { wind: Some(15.0), wind_from: Some(Angle::from_degrees(250.0)), ..calm.clone() };
    for (flags, settings) in [
        ("--wind 15", gale.clone()),
        ("--wind 15 --material wet", Settings { material: Some(Preset::Wet), ..gale.clone() }),
        (
            "--wind 2 --wind-model uniform",
            Settings { wind: Some(2.0), wind_model: Some(WindModel::Uniform), ..gale.clone() },
        ),
    ] {
        let (seconds, site_count) = measure_run(&settings);
        println!("  {flags:<30} {seconds:6.2} s {:5.2}× {site_count:>8} sites", seconds / calm_seconds);
    }
}
