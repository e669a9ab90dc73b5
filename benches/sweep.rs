//! Times a sweep of 16 angles against 16 separate runs of `snowlay cover`, through the command itself.
//!
//! `cargo bench --bench sweep -- [SCENE...]`

use std::ffi::OsStr;
use std::process::Command;
use std::time::Instant;

fn time_command(arguments: &[&str], scene: &str, output: &OsStr) -> f64 {
    let start = Instant::now();
    let mut command = Command::new(env!("CARGO_BIN_EXE_snowlay"));
    let result = command
        .args(arguments)
        .args([scene, "--ground", "3", "-q", "-o"])
        .arg(output)
        .output()
        .expect("snowlay starts");
    assert!(result.status.success(), "{}", String::from_utf8_lossy(&result.stderr));
    start.elapsed().as_secs_f64()
}

fn main() {
    let mut scenes: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    if scenes.is_empty() {
        scenes.push("scenes/cabin.obj".to_owned());
    }
    for (scene, material) in scenes.iter().flat_map(|scene| [(scene, "snow"), (scene, "sand")]) {
        let directory = tempfile::tempdir().expect("a temporary directory");
        let time_run = |arguments: &[&str], output: &str| {
            time_command(
                &[arguments, &["--material", material]].concat(),
                scene,
                directory.path().join(output).as_os_str(),
            )
        };
        let separate_seconds: f64 =
            (15..=90).step_by(5).map(|angle| time_run(&["cover", "--aor", &angle.to_string()], "snowy.glb")).sum();
        println!("{scene}, {material}: 16 runs of cover take {separate_seconds:.2} s");
        for (label, flags, output) in [
            ("no renders", &["--renders", "0"][..], "plain"),
            ("default renders", &[], "rendered"),
            ("resumed when done", &[], "rendered"),
        ] {
            let seconds = time_run(&[&["sweep", "--aor", "15:90:5"], flags].concat(), output);
            println!("  {label:<18} {seconds:6.2} s {:5.2}×", seconds / separate_seconds);
        }
    }
}
