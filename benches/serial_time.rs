//! Measures the wall time of each stage during which only one thread has work. It needs Linux and an idle machine.
//!
//! `cargo bench --bench serial_time -- [SCENE...]`

mod common;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use common::{measure_fastest_run, read_scenes};
use snowlay::{Length, Preset, Settings, Stage, cover_observed};

const SAMPLE_INTERVAL: Duration = Duration::from_millis(1);

/// Returns the number of this process's threads that are running or ready to run, apart from the caller.
fn count_busy_threads() -> usize {
    let tasks = std::fs::read_dir("/proc/self/task").expect("Linux's /proc");
    let statuses = tasks.filter_map(|task| std::fs::read_to_string(task.ok()?.path().join("stat")).ok());
    statuses.filter(|status| status.contains(") R ")).count() - 1
}

/// Returns the total and the serial seconds of each stage of `run`, which must report its stages to the observer.
fn measure_stages(run: impl FnOnce(&(dyn Fn(Stage) + Sync))) -> BTreeMap<Stage, [f64; 2]> {
    let (stage, is_finished) = (Mutex::new(Stage::Prepare), AtomicBool::new(false));
    let sample_threads = || {
        let (mut seconds, mut time) = (BTreeMap::<Stage, [f64; 2]>::new(), Instant::now());
        while !is_finished.load(Ordering::Relaxed) {
            std::thread::sleep(SAMPLE_INTERVAL);
            let interval = std::mem::replace(&mut time, Instant::now()).elapsed().as_secs_f64();
            let [total, serial] = seconds.entry(*stage.lock().unwrap()).or_default();
            *total += interval;
            *serial += if count_busy_threads() <= 1 { interval } else { 0.0 };
        }
        seconds
    };
    std::thread::scope(|scope| {
        let sampler = scope.spawn(sample_threads);
        run(&|next_stage| *stage.lock().unwrap() = next_stage);
        is_finished.store(true, Ordering::Relaxed);
        sampler.join().expect("the sampler's result")
    })
}

fn main() {
    let snow = Settings { ground: Some(Length::from_metres(3.0)), ..Settings::default() };
    let sand = Settings { material: Some(Preset::Sand), ..snow.clone() };
    let wind = Settings { wind: Some(10.0), ..snow.clone() };
    for (name, document) in read_scenes() {
        for (label, settings) in [("snow", &snow), ("sand", &sand), ("wind", &wind)] {
            let (_, stages) = measure_fastest_run(2, || {
                measure_stages(|observer| _ = cover_observed(&document.scene, settings, observer).expect("snow"))
            });
            let [total, serial] = [0, 1].map(|index| stages.values().map(|seconds| seconds[index]).sum::<f64>());
            println!("{name}, {label}: {serial:.2} of {total:.2} s are serial ({:.0}%)", 100.0 * serial / total);
            for (stage, [total, serial]) in stages {
                println!("  {:<12}{serial:6.2} of {total:6.2} s", format!("{stage:?}"));
            }
        }
    }
}
