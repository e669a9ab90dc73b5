//! The command-line interface: arguments, output files, messages and exit codes.

mod common;

use serde_json::{Value, json};
use snowlay::Report;

use crate::common::assertions::{assert_contains, assert_contains_all};
use crate::common::directory::{CommandOutput, TestDirectory};

/// A ground plane of 4 m by 4 m, and a shelf of 1 m by 1 m above it.
const YARD_OBJ: &str = "o ground\nv -2 0 -2\nv -2 0 2\nv 2 0 2\nv 2 0 -2\nf 1 2 3 4\n\
                    o shelf\nv 0 1 0\nv 0 1 1\nv 1 1 1\nv 1 1 0\nf 5 6 7 8\n";
const YARD_TRIANGLE_COUNT: usize = 4;

fn create_yard_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("yard.obj", YARD_OBJ);
    directory
}

fn count_added_triangles(report: &Report) -> usize {
    report.triangles.snow + report.triangles.dusting
}

#[test]
fn cover_writes_scene_and_snow_in_each_format() {
    let directory = create_yard_directory();
    for name in ["snowy.glb", "snowy.gltf", "snowy.obj"] {
        directory.run_snowlay(&format!("cover yard.obj -o {name} --report report.json"));
        let scene = directory.read_document_with_snow(name).scene;
        assert_eq!(
            scene.triangles.len(),
            YARD_TRIANGLE_COUNT + count_added_triangles(&directory.read_json::<Report>("report.json")),
            "{name}"
        );
        assert!(scene.materials.iter().any(|material| material.name == "snowlay_snow"), "{name}");
    }
}

#[test]
fn report_contains_settings_and_volume_budget() {
    let directory = create_yard_directory();
    directory.run_snowlay("cover yard.obj -o snowy.glb --depth 10cm --material wet --report report.json");
    let report: Value = directory.read_json("report.json");
    assert_eq!([&report["settings"]["depth"], &report["settings"]["material"]], [&json!(0.1), &json!("wet")]);
    let get_volume = |name: &str| report["volume"][name].as_f64().unwrap();
    // 10 cm of snow on 16 m², whose sampled area has an error under 1%.
    assert!((get_volume("fallen") - 1.6).abs() < 0.016, "{}", report["volume"]);
    let accounted_volume: f64 = ["resting", "dusting", "melted", "left_scene"].map(get_volume).iter().sum();
    assert!((accounted_volume / get_volume("fallen") - 1.0).abs() < 1e-6, "{}", report["volume"]);
}

#[test]
fn snow_only_omits_scene_and_keeps_its_coordinates() {
    let directory = create_yard_directory();
    directory.run_snowlay("cover yard.obj -o full.glb --unit ft");
    directory.run_snowlay("cover yard.obj -o snow.glb --unit ft --snow-only");
    let [full_scene, snow_scene] = ["full.glb", "snow.glb"].map(|name| directory.read_document_with_snow(name).scene);
    assert_eq!(snow_scene.triangles.len() + YARD_TRIANGLE_COUNT, full_scene.triangles.len());
    assert_eq!(snow_scene.bounds().unwrap()[1], full_scene.bounds().unwrap()[1]);
}

#[test]
fn second_cover_replaces_existing_snow() {
    let directory = create_yard_directory();
    directory.run_snowlay("cover yard.obj -o once.glb");
    let first_count = directory.read_document_with_snow("once.glb").scene.triangles.len();
    assert!(first_count > YARD_TRIANGLE_COUNT, "the first run added no snow");
    directory.run_snowlay("cover once.glb -o twice.glb --report report.json");
    assert_eq!(
        directory.read_document_with_snow("twice.glb").scene.triangles.len(),
        YARD_TRIANGLE_COUNT + count_added_triangles(&directory.read_json::<Report>("report.json"))
    );
}

#[test]
fn output_file_is_identical_across_thread_counts() {
    let directory = create_yard_directory();
    let [one_thread, three_threads] = [1, 3].map(|threads| {
        directory.run_snowlay(&format!("cover yard.obj -o snowy.glb --threads {threads}"));
        directory.read_bytes("snowy.glb")
    });
    assert!(one_thread == three_threads);
}

#[test]
fn summary_is_written_to_stderr_unless_quiet() {
    let directory = create_yard_directory();
    let CommandOutput { stdout, stderr } = directory.run_snowlay("cover yard.obj -o snowy.glb --depth 0.1");
    assert_eq!(stdout, "");
    for expected_text in ["4 m by 4 m, 1 m high", "10 cm", "m³ fallen", "triangles of snow"] {
        assert_contains(&stderr, expected_text);
    }
    let quiet_output = directory.run_snowlay("cover yard.obj -o snowy.glb --quiet");
    assert_eq!([quiet_output.stdout, quiet_output.stderr], ["", ""]);
}

#[test]
fn scene_without_supports_is_written_with_warning() {
    let directory = create_yard_directory();
    directory.write("wall.obj", "v 0 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\n");
    let stderr = directory.run_snowlay("cover wall.obj -o snowy.glb --quiet").stderr;
    assert_contains(&stderr, "warning: the scene has nowhere for snow to rest");
    assert_eq!(directory.read_document_with_snow("snowy.glb").scene.triangles.len(), 1);
}

#[test]
fn inspect_reports_in_file_units() {
    let directory = create_yard_directory();
    let inspection: Value =
        serde_json::from_str(&directory.run_snowlay("inspect yard.obj --json --unit cm").stdout).unwrap();
    assert_eq!([&inspection["triangles"], &inspection["area"]], [&json!(YARD_TRIANGLE_COUNT), &json!(17.0)]);
    assert_eq!(inspection["bounds"], json!([[-2.0, 0.0, -2.0], [2.0, 1.0, 2.0]]));
    let stdout = directory.run_snowlay("inspect yard.obj").stdout;
    assert_contains_all(&stdout, &["4 m by 4 m, 1 m high", "shelf"]);
}

#[test]
fn render_and_preview_images_include_snow() {
    let directory = create_yard_directory();
    directory.run_snowlay("cover yard.obj -o snowy.glb --preview preview.png --width 64");
    directory.run_snowlay("render snowy.glb -o snowy.png --width 64");
    directory.run_snowlay("render yard.obj -o bare.png --width 64");
    let [preview, snowy, bare] = ["preview.png", "snowy.png", "bare.png"]
        .map(|name| image::load_from_memory(&directory.read_bytes(name)).unwrap().to_rgb8());
    assert_eq!([&preview, &snowy, &bare].map(|image| image.dimensions()), [(64, 36); 3]);
    assert!(preview != bare && snowy != bare);
    directory.run_snowlay("render snowy.glb -o serial.png --width 64 --threads 1");
    assert!(directory.read_bytes("serial.png") == directory.read_bytes("snowy.png"));
    assert_contains_all(
        &directory.run_with_exit_code(1, "render yard.obj -o a.png --threads 0").stderr,
        &["--threads"],
    );
}

#[test]
fn runtime_errors_exit_1_and_usage_errors_exit_2_without_output_files() {
    let directory = create_yard_directory();
    directory.write("points.obj", "v 0 0 0\nv 1 0 0\n");
    for (exit_code, arguments, expected_text) in [
        (1, "cover missing.obj -o snowy.glb", "cannot read missing.obj"),
        (1, "cover points.obj -o snowy.glb", "has no triangles"),
        (1, "cover yard.obj -o snowy.fbx", "must be .glb, .gltf, .obj, .usd"),
        (1, "cover yard.obj -o yard.obj", "will not overwrite"),
        (1, "cover yard.obj -o snowy.glb --report snowy.glb", "--report needs a file of its own"),
        (1, "cover yard.obj -o snowy.glb --aor 120", "aor is 120°, but must be from 0 to 90°"),
        (1, "cover yard.obj -o snowy.glb --show depth", "--show needs --preview"),
        (1, "render yard.obj -o picture.jpg", "the image format must be .png"),
        (1, "inspect missing.glb", "cannot read missing.glb"),
        (2, "cover yard.obj", "--output"),
        (2, "cover yard.obj -o snowy.glb --depth deep", "is not a length"),
        (2, "cover yard.obj -o snowy.glb --material hail", "powder"),
        (2, "shovel yard.obj", "shovel"),
        (2, "yard.obj -o snowy.glb", "'snowlay cover' for a scene"),
        (2, "cover yard.obj -o snowy.glb --aor 15:90:5", "'snowlay sweep' takes ranges"),
        (2, "cover yard.obj -o snowy.glb --wind strong", "a speed such as"),
        (2, "cover yard.obj -o snowy.glb --max-triangles 10k", "a whole number"),
        (2, "terrain contours --erode yard.obj -o hill.tif", "put the file before --erode"),
        (1, "cover yard.blend -o snowy.glb", "Blender extension"),
        (1, "cover map.geojson -o snowy.glb", "snowlay terrain contours"),
        (1, "cover yard.obj -o snowy.png", "--preview"),
        (1, "sweep yard.obj -o results --aor 15 30", "with commas"),
        (1, "sweep yard.obj -o results --depth 2:6:2cm", "give each number its unit"),
    ] {
        let CommandOutput { stdout, stderr } = directory.run_with_exit_code(exit_code, arguments);
        assert!(
            stdout.is_empty() && stderr.starts_with("error: ") && stderr.contains(expected_text),
            "{arguments}: {stderr}"
        );
        assert_eq!(directory.count_entries(), 2, "{arguments}");
    }
    assert_eq!(directory.read_bytes("yard.obj"), YARD_OBJ.as_bytes());
}

#[test]
fn config_file_and_report_are_equivalent_to_flags() {
    let directory = create_yard_directory();
    directory.run_snowlay(
        "cover yard.obj -o flags.glb --depth 8cm --material wet --bare shelf --seed 3 --report report.json",
    );
    directory.write(
        "snow.toml",
        "\u{feff}# café\r\ndepth = \"8 CM\"\r\nmaterial=\"wet\"\r\nbare = [\"Shelf\"]\r\nseed = 9\r\n",
    );
    directory.run_snowlay("cover yard.obj -o config.glb --config snow.toml --seed 3");
    directory.run_snowlay("cover yard.obj -o again.glb --config report.json");
    assert_eq!(
        directory.read_document_with_snow("config.glb").scene.positions,
        directory.read_document_with_snow("flags.glb").scene.positions
    );
    assert!(directory.read_bytes("again.glb") == directory.read_bytes("flags.glb"));
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let directory = create_yard_directory();
    for (arguments, expected_exit_code) in [
        ("inspect yard.obj", 0),
        ("inspect yard.obj --json", 0),
        ("completions bash", 0),
        ("--help", 0),
        ("cover yard.obj -o snowy.glb --detail 0.5 --no-textures --wind-from 0", 0),
        ("terrain diamond-square -o hill.asc --resolution 3", 0),
        ("inspect missing.obj", 1),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = directory.build_command(arguments).stdout(writer.try_clone().unwrap()).stderr(writer).status();
        assert_eq!(status.unwrap().code(), Some(expected_exit_code), "{arguments}");
    }
}

#[test]
fn help_of_calibrate_lists_the_fitted_settings_and_no_tracks() {
    let output = create_yard_directory().build_command("calibrate -h").output().unwrap();
    let help = String::from_utf8(output.stdout).unwrap();
    assert!(help.contains("--snowfall-gradient") && !help.contains("--footprints"), "{help}");
}

#[test]
fn unknown_config_key_error_reports_line_and_suggestion() {
    let directory = create_yard_directory();
    directory.write("snow.toml", "depth = 0.1\ndeepth = 0.2\n");
    let stderr = directory.run_with_exit_code(1, "cover yard.obj -o snowy.glb --config snow.toml").stderr;
    assert_contains_all(&stderr, &["snow.toml", "line 2", "deepth", "did you mean depth?"]);
}

#[test]
fn render_of_stored_depth_matches_preview() {
    let directory = create_yard_directory();
    directory
        .run_snowlay("cover yard.obj -o snowy.obj --depth 0.3 --seed 5 --preview laid.png --show depth --width 160");
    directory.run_snowlay("render snowy.obj -o read.png --show depth --width 160");
    assert!(directory.read_bytes("read.png") == directory.read_bytes("laid.png"));
}

#[test]
fn render_restores_unit_and_up_axis_from_covered_file() {
    let directory = create_yard_directory();
    directory.write("tilted.obj", "v 0 0 0\nv 300 0 0\nv 0 300 100\nf 1 2 3\n");
    for name in ["snowy.obj", "snowy.glb"] {
        directory.run_snowlay(&format!(
            "cover tilted.obj -o {name} --unit cm --up z --preview laid.png --show depth --width 160"
        ));
        directory.run_snowlay(&format!("render {name} -o read.png --show depth --width 160"));
        let [preview_image, rendered_image] =
            ["laid.png", "read.png"].map(|name| image::load_from_memory(&directory.read_bytes(name)).unwrap());
        let differing_byte_count = preview_image
            .as_bytes()
            .iter()
            .zip(rendered_image.as_bytes())
            .filter(|(a, b)| a.abs_diff(**b) > 20)
            .count();
        assert!(differing_byte_count < preview_image.as_bytes().len() / 100, "{name}: {differing_byte_count}");
    }
}

#[test]
fn wind_flags_accept_speed_units_and_compass_points() {
    let directory = create_yard_directory();
    directory.run_snowlay(
        "cover yard.obj -o snowy.glb --wind 9km/h --wind-from nw --wind-model uniform --report report.json",
    );
    let settings = directory.read_json::<Report>("report.json").settings;
    assert_eq!((settings.wind, settings.wind_from.unwrap().degrees()), (Some(2.5), 315.0));
    assert!(directory.run_snowlay("cover yard.obj -o snowy.glb --wind-from 90").stderr.contains("there is no wind"));
}

#[test]
fn implausible_depth_produces_snow_and_unit_hint() {
    let directory = create_yard_directory();
    let stderr = directory.run_snowlay("cover yard.obj -o snowy.glb --depth 200 --report report.json").stderr;
    assert!(
        stderr.contains("use --depth 200cm") && directory.read_json::<Report>("report.json").triangles.snow > 0,
        "{stderr}"
    );
}

#[test]
fn shared_instances_are_stored_once_and_transformed_per_instance() {
    let directory = create_yard_directory();
    directory
        .write("tent.obj", "v -1 0 -1\nv -1 0 1\nv 1 0 1\nv 1 0 -1\nv 0 1 0\nf 1 2 5\nf 2 3 5\nf 3 4 5\nf 4 1 5\n");
    directory.run_snowlay("cover tent.obj -o camp.gltf");
    let mut gltf: Value = directory.read_json("camp.gltf");
    let build_node =
        |index: usize| json!({ "mesh": 0, "translation": [4 * index, 0, 0], "rotation": [0.0, 0.6, 0.0, 0.8] });
    (gltf["nodes"], gltf["scenes"]) = ((0..6).map(build_node).collect(), json!([{ "nodes": [0, 1, 2, 3, 4, 5] }]));
    directory.write("camp.gltf", gltf.to_string());

    let measure_added_bytes = |flags: &str| {
        directory.run_snowlay(&format!(
            "cover camp.gltf --depth 0.1 --no-textures --snow-only --report report.json {flags}"
        ));
        directory.read_json::<Report>("report.json").bytes_added.unwrap()
    };
    assert!(measure_added_bytes("-o shared.glb --share-instances") < measure_added_bytes("-o own.glb") / 4);
    measure_added_bytes("-o shared.obj --share-instances");
    let unshared_bounds = directory.read_document_with_snow("own.glb").scene.bounds().unwrap();
    for name in ["shared.glb", "shared.obj"] {
        let shared_bounds = directory.read_document_with_snow(name).scene.bounds().unwrap();
        // The tolerance allows for the rim overhang, which differs between unshared instances.
        assert!(
            unshared_bounds.as_flattened().iter().zip(shared_bounds.as_flattened()).all(|(a, b)| (a - b).abs() < 0.1),
            "{unshared_bounds:?} {shared_bounds:?}"
        );
    }
}

#[test]
fn detail_larger_than_the_scene_is_refused_before_any_output() {
    let directory = create_yard_directory();
    let stderr = directory.run_with_exit_code(1, "cover yard.obj -o snowy.glb --detail 100000").stderr;
    assert_contains_all(&stderr, &["--detail is 100000 m", "4 m across"]);
    assert!(!directory.join("snowy.glb").exists());
}

#[test]
fn site_cap_beyond_the_memory_is_accepted_for_a_small_scene() {
    create_yard_directory().run_snowlay("cover yard.obj -o snowy.glb --no-textures --detail 0.2 --max-sites 200000000");
}
