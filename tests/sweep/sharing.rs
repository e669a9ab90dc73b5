//! Runs that share a scene give the results of separate runs, on this machine or on another.

use serde::{Serialize, de::DeserializeOwned};
use snowlay::experiment::{Experiment, Store, Sweep};
use snowlay::{Error, Length, Prepared, Settings, io};

use crate::common::assertions::assert_near;
use crate::common::directory::TestDirectory;
use crate::fixtures::YARD;

#[test]
fn a_prepared_scene_matches_cover_after_any_earlier_run() {
    let scene = io::read(&TestDirectory::with_yard().join("yard.obj"), &Default::default()).unwrap().scene;
    let prepared = Prepared::new(&scene, &Settings::default()).unwrap();
    let changes = [
        "aor = 25",
        "aor = 35",
        "aor = 80",
        "edges = 'closed'",
        "seed = 2",
        "flakes = 8",
        "flutter = 0.3",
        "depth = 0.2",
        "split = 'object'",
        "snow-line = 1.1",
        "wind = 1\nwind-model = 'uniform'",
        "material = 'sand'",
        "cohesion = 0",
        "aor = 20",
        "aor = 40",
        "aor = 50",
        "aor = 65",
        "seed = 3",
        "edges = 'open'",
    ];
    let mut settings = Settings { detail: Some(Length::from_metres(0.06)), ..Settings::default() };
    for change in changes {
        settings = toml::from_str::<Settings>(change).unwrap().or(&settings);
        let shared = prepared.settle(&settings, &|_| {}).unwrap().mesh(&|_| {}).unwrap();
        let standalone = snowlay::cover(&scene, &settings).unwrap();
        assert!(!standalone.snow.is_empty());
        assert!(format!("{:?}", shared.meshes()) == format!("{:?}", standalone.meshes()), "{change}");
    }
    let grounded = Settings { ground: Some(Length::from_metres(1.0)), ..settings };
    let error = prepared.settle(&grounded, &|_| {}).err().unwrap();
    assert!(matches!(&error, Error::PreparationMismatch { name, .. } if name == "ground"));
    assert_eq!(error.to_string(), "--ground is 1.0, but the scene was prepared with the default; prepare it again");
}

#[test]
fn a_sweep_writes_the_bytes_that_cover_writes() {
    let directory = TestDirectory::with_yard();
    directory.run_snowlay("sweep yard.obj -o out --detail 6cm --aor 30,70 --seeds 2 --meshes --renders 0 --threads 3");
    let rows = directory.read_table("out/runs.csv");
    assert_eq!(rows.len(), 4);
    for row in rows {
        directory.run_snowlay(&format!(
            "cover yard.obj -o one.glb --detail 6cm --aor {} --seed {}",
            row.get_text("aor_deg"),
            row.get_text("seed")
        ));
        assert!(directory.read_bytes("one.glb") == directory.read_bytes(&format!("out/{}", row.get_text("mesh_file"))));
    }
}

#[test]
fn the_runs_of_a_scene_share_one_default_depth() {
    let directory = TestDirectory::with_yard();
    directory.write("two.toml", "scene = 'yard.obj'\nignore = [[], ['roof']]\ndetail = 0.1\nrenders = 0");
    directory.run_snowlay("sweep two.toml -o out");
    directory.run_snowlay("cover yard.obj -o one.glb --ignore roof --detail 0.1 --report standalone.json");
    let standalone: snowlay::Report = directory.read_json("standalone.json");
    let depths: Vec<f64> = directory.read_table("out/runs.csv").iter().map(|row| row.get_number("depth_m")).collect();
    assert_eq!(depths[0], depths[1]);
    assert_ne!(depths[1], standalone.settings.depth.unwrap().metres());
}

#[test]
fn the_runs_of_a_weather_table_take_their_depth_from_it() {
    let directory = TestDirectory::with_yard();
    directory.write("storm.csv", "duration,snowfall\n1 h,12 cm\n");
    let experiment = "scene = 'yard.obj'\nignore = [[], ['roof']]\nweather = 'storm.csv'\ndetail = 0.1\nrenders = 0";
    directory.write("two.toml", experiment);
    directory.run_snowlay("sweep two.toml -o out");
    directory.run_snowlay("cover yard.obj -o one.glb --weather storm.csv --detail 0.1 --report standalone.json");
    let standalone: snowlay::Report = directory.read_json("standalone.json");
    // An hour of compaction takes a few percent.
    assert_near(standalone.get_nominal_depth().unwrap().metres(), 0.12, 0.01);
    let fallen_volume = directory.read_table("out/runs.csv")[0].get_number("fallen_m3");
    assert_near(fallen_volume / standalone.volume.fallen, 1.0, 1e-4);
}

fn round_trip_json<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_slice(&serde_json::to_vec(value).unwrap()).unwrap()
}

#[test]
fn packed_groups_run_without_their_input_files() {
    let (inputs, results) = (TestDirectory::with_yard(), TestDirectory::with_yard());
    inputs.write("models/yard.obj", format!("mtllib paint.mtl\n{YARD}"));
    inputs.write("models/paint.mtl", "newmtl red\nKd 1 0 0\n");
    image::GrayImage::from_pixel(2, 2, [51].into()).save(inputs.join("grey.png")).unwrap();
    inputs.write("far.toml", "scene = 'models/yard.obj'\nsky-map = 'grey.png'\nmaterial = 'sand'\naor = '30:50:10'\ndepth = 0.5\ndetail = 0.05\nmeshes = true\nrenders = 0");
    let sweep = round_trip_json(&Sweep::plan(&Experiment::from_file(&inputs.join("far.toml")).unwrap()).unwrap());
    let store = Store::open(&results.join("out"), &sweep).unwrap();
    let packed_groups: Vec<_> =
        store.pending()[0].split(2).iter().map(|group| round_trip_json(&group.packed().unwrap())).collect();
    drop(inputs);

    assert_eq!(packed_groups.len(), 2);
    packed_groups[1].run(Some(1)).iter().for_each(|finished| store.keep(&round_trip_json(finished)).unwrap());
    assert_eq!(
        store.publish().unwrap().failures().map(|(_, cause)| cause.to_string()).collect::<Vec<_>>(),
        ["not run"; 2]
    );
    packed_groups[0].run(None).iter().for_each(|finished| store.keep(&round_trip_json(finished)).unwrap());
    assert!(store.pending().is_empty());
    assert_eq!(store.publish().unwrap().failures().count(), 0);
    // A fifth of 0.5 m on 9 m². The outline is good to a cell.
    results.read_table("out/runs.csv").iter().for_each(|row| assert_near(row.get_number("fallen_m3"), 0.9, 0.03));
}

#[test]
fn a_packed_group_omits_a_file_that_the_scene_may_not_read() {
    let directory = TestDirectory::new();
    directory.write("models/yard.obj", format!("mtllib paint.mtl\nusemtl red\n{YARD}"));
    directory.write("models/paint.mtl", "newmtl red\nmap_Kd ../private/scan.png\n");
    directory.write("private/scan.png", "private");
    directory.write("sweep.toml", "scene = 'models/yard.obj'\naor = [30, 40]");
    let sweep = Sweep::plan(&Experiment::from_file(&directory.join("sweep.toml")).unwrap()).unwrap();
    let inputs = Store::open(&directory.join("out"), &sweep).unwrap().pending()[0].inputs();
    assert_eq!(Vec::from_iter(inputs.iter().filter_map(|path| path.file_name())), ["paint.mtl", "yard.obj"]);
}
