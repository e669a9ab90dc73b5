//! Runs in tiles, compared with runs in one piece.

use std::fs;
use std::path::Path;

use nalgebra::Vector3;
use snowlay::experiment::TileTask;
use snowlay::io::{Document, WriteOptions};
use snowlay::scene::{AddedMesh, Scene};
use snowlay::{DepthMapOptions, Interrupt, Report, RunOutputs, StartedRun, TiledRun};

use crate::common::assertions::{assert_contains, assert_near};
use crate::common::directory::TestDirectory;
use crate::common::welded_mesh::WeldedMesh;
use crate::invariants::compute_total_volume;
use crate::runner::parse_settings;
use crate::shapes::{Soup, build_extrusion, build_heightfield, build_house, build_scene, map_vertices};

const FLAGS: &str = "--depth 0.15 --detail 0.06 --no-textures";
const TILE_FLAG: &str = "--sites-per-tile 10000";
const OUTPUTS: RunOutputs<'_> =
    RunOutputs { has_meshes: true, has_sites: true, depth_map: None, terrain_grid: None, resume_path: None };

/// Eight houses in a row, on 56 by 10 m of ground.
fn build_street() -> Vec<Soup> {
    let place_house = |index: u32| {
        let [x_offset, z_offset] = [6.5 * f64::from(index) - 23.0, 0.4 * f64::from(index % 3) - 0.4];
        map_vertices(build_house(30.0 + 8.0 * f64::from(index % 4)), |[x, y, z]| [x + x_offset, y, z + z_offset])
    };
    (0..8).map(place_house).chain([build_extrusion(&[[-28.0, 0.0], [28.0, 0.0]], 5.0)]).collect()
}

fn create_street_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    let document = Document::from_scene(build_scene(&build_street()));
    document.write(&directory.join("street.glb"), &[], &WriteOptions::default()).unwrap();
    directory
}

fn start_tiles<'a>(document: &'a Document, flags: &str, outputs: RunOutputs<'_>) -> TiledRun<'a> {
    match snowlay::start_run(document, &parse_settings(&format!("{flags} {TILE_FLAG}")), &outputs, &|_| {}).unwrap() {
        StartedRun::Tiled(run) => *run,
        StartedRun::Settled(_) => panic!("the run has no tiles"),
    }
}

/// Returns the triangles of the solid snow of all tiles as one mesh.
fn join_solids(run: &TiledRun<'_>) -> AddedMesh {
    let mut joined = AddedMesh::default();
    for mesh in (0..run.count_tiles()).flat_map(|tile| run.load_tile_meshes(tile).unwrap()[0].clone()) {
        let first_vertex = joined.positions.len() as u32;
        joined.triangles.extend(mesh.triangles.iter().map(|triangle| triangle.map(|vertex| first_vertex + vertex)));
        joined.positions.extend(mesh.positions);
        joined.normals.extend(mesh.normals);
    }
    joined
}

/// Compares all outputs of a tiled run with those of a run in one piece, and returns the tiled report and solid.
///
/// `tolerance` is relative to the resting volume and to the depth.
fn compare_with_one_piece(scene: Scene, flags: &str, cell_size: &str, tolerance: f64) -> (Report, AddedMesh) {
    let (whole, document) = (snowlay::cover(&scene, &parse_settings(flags)).unwrap(), Document::from_scene(scene));
    let map_options = DepthMapOptions { cell_size: Some(cell_size.parse().unwrap()), ..DepthMapOptions::default() };
    let run = start_tiles(&document, flags, RunOutputs { depth_map: Some(map_options), ..OUTPUTS });
    run.simulate_pending_tiles(&|_, _| {}).unwrap();
    let (report, solid) = (run.build_report().unwrap(), join_solids(&run));
    assert!(run.count_tiles() >= 2 && report.tiles.unwrap().count == run.count_tiles());

    let (actual, expected, max_error) = (report.volume, whole.report.volume, tolerance * whole.report.volume.resting);
    assert_near(actual.resting, expected.resting, max_error);
    assert_near(actual.melted, expected.melted, max_error);
    assert_near(actual.fallen - actual.left_scene, expected.fallen - expected.left_scene, max_error);
    assert_near(actual.residual, 0.0, max_error);
    let terms = [actual.resting, actual.dusting, actual.melted, actual.left_scene, actual.residual];
    assert_near(terms.iter().sum(), actual.fallen, 1e-9 * actual.fallen);
    assert_near(report.loads[0].snow.volume, actual.resting, 1e-6 * actual.resting);
    assert_near(report.loads[0].snow.open_area / whole.report.loads[0].snow.open_area, 1.0, tolerance);

    let welded = WeldedMesh::new(&solid.positions, &solid.triangles);
    assert_eq!(welded.find_unbalanced_edge(), None);
    let volumes = welded.compute_volumes();
    assert!(volumes.values().all(|&volume| volume > 0.0), "{volumes:?}");
    // Each tile is simplified on its own.
    assert_near(volumes.values().sum(), compute_total_volume(&whole.snow), max_error + 0.003 * expected.resting);
    assert_eq!(report.triangles.snow, solid.triangles.len());

    let sites: Vec<_> = (0..run.count_tiles()).flat_map(|tile| run.load_tile_sites(tile).unwrap()).collect();
    assert_eq!(sites.len(), report.sites.count);
    let tops: Vec<[f64; 3]> = sites.iter().map(|site| site.top.into()).collect();
    let errors = sites.iter().zip(whole.find_nearest_sites(&tops)).map(|(a, b)| f64::from((a.depth - b.depth).abs()));
    assert_near(errors.sum::<f64>() / sites.len() as f64, 0.0, tolerance * report.settings.depth.unwrap().metres());

    let maps = [run.build_depth_map(), snowlay::compute_depth_map(&whole.field, &whole.report, None, &map_options)];
    let [actual_sum, expected_sum] =
        maps.map(|map| map.unwrap().heights.iter().map(|depth| f64::from(depth.max(0.0))).sum::<f64>());
    assert_near(actual_sum / expected_sum, 1.0, tolerance);
    (report, solid)
}

#[test]
fn tiles_match_one_piece_and_their_seams_are_closed_and_level() {
    let (_, solid) = compare_with_one_piece(build_scene(&build_street()), FLAGS, "0.5", 0.003);
    WeldedMesh::new(&solid.positions, &solid.triangles).assert_closed_manifold();
    // The open ground in front of the houses is crossed by every border, and a step would be a steep triangle there.
    let is_on_open_ground = |&vertex: &u32| {
        let [x, y, z] = solid.positions[vertex as usize];
        y > 0.05 && x.abs() < 27.0 && (3.8..4.6).contains(&z.abs())
    };
    let triangles: Vec<_> = solid.triangles.iter().filter(|triangle| triangle.iter().all(is_on_open_ground)).collect();
    assert!(triangles.len() > 10);
    for triangle in triangles {
        let [a, b, c] = triangle.map(|vertex| Vector3::from(solid.positions[vertex as usize]));
        assert!((b - a).cross(&(c - a)).normalize().y > 0.9, "a steep triangle at {a:?}, {b:?}, {c:?}");
    }
}

#[test]
fn sand_slides_across_borders_and_off_the_scene() {
    let flags = "--material sand --aor 20 --depth 0.3 --detail 0.04 --no-textures";
    let (report, _) = compare_with_one_piece(build_scene(&build_street()), flags, "0.5", 0.005);
    assert!(report.volume.left_scene > 0.02 * report.volume.fallen);
}

#[test]
fn wind_and_a_thaw_act_across_borders() {
    let flags = "--depth 0.15 --detail 0.1 --no-textures --wind 10 --melt 0.05";
    let (report, _) = compare_with_one_piece(build_scene(&build_street()), flags, "0.5", 0.02);
    assert!(report.volume.melted > 0.0);
}

#[test]
fn slides_on_a_terrain_cross_borders() {
    let mountain = build_heightfield(600.0, 30, |x, z| 700.0 * (-(x * x + z * z) / 250.0_f64.powi(2)).exp());
    compare_with_one_piece(build_scene(&[mountain]), "--depth 2 --detail 6 --no-textures", "20", 0.005);
}

/// Starts a run beside `output`, and interrupts it once it has stored two tiles.
fn store_two_tiles(document: &Document, flags: &str, output: &Path) {
    let (run, interrupt) = (
        start_tiles(document, flags, RunOutputs { has_sites: false, resume_path: Some(output), ..OUTPUTS }),
        Interrupt::default(),
    );
    let observer = |stored_count: usize, _| {
        if stored_count == 2 {
            interrupt.trigger();
        }
    };
    assert!(interrupt.run(None, || run.simulate_pending_tiles(&observer)).unwrap().is_none());
    assert_eq!(run.list_pending_tiles().len() + 2, run.count_tiles());
    assert_contains(&run.build_report().unwrap_err().to_string(), "have not been simulated");
    let settings = parse_settings(&format!("{flags} {TILE_FLAG}"));
    let outputs = RunOutputs { has_meshes: true, resume_path: Some(output), ..RunOutputs::default() };
    assert_contains(&snowlay::start_run(document, &settings, &outputs, &|_| {}).err().unwrap().to_string(), "in use");
}

#[test]
fn a_resumed_run_has_the_same_bytes_and_uses_only_its_own_intact_tiles() {
    let directory = create_street_directory();
    let run_command = |flags: &str| {
        directory
            .run_snowlay(&format!("cover street.glb -o snowy.glb --report report.json {FLAGS} {TILE_FLAG} {flags}"));
        (directory.read_json::<Report>("report.json").tiles.unwrap().resumed, directory.read_bytes("snowy.glb"))
    };
    let (_, expected_bytes) = run_command("--threads 1");
    assert_eq!(directory.count_entries(), 3);

    store_two_tiles(&directory.read_document("street.glb"), FLAGS, &directory.join("snowy.glb"));
    assert!(directory.read_bytes("snowy.glb") == expected_bytes, "the interrupted run changed the output");
    let entries = fs::read_dir(directory.path()).unwrap().map(|entry| entry.unwrap().path());
    let store = entries.into_iter().find(|path| path.is_dir()).unwrap();
    let record = fs::read(store.join("1.tile")).unwrap();
    fs::write(store.join("1.tile"), &record[..record.len() - 1]).unwrap();
    fs::write(store.join("notes.txt"), "a user's file").unwrap();

    assert_eq!(run_command("--seed 2").0, 0);
    assert!(run_command("--threads 3") == (1, expected_bytes));
    assert_eq!(Vec::from_iter(fs::read_dir(&store).unwrap().map(|entry| entry.unwrap().file_name())), ["notes.txt"]);
}

#[test]
fn packed_tiles_need_no_files_and_every_format_streams_them() {
    let directory = create_street_directory();
    let document = directory.read_document("street.glb");
    let run = start_tiles(&document, FLAGS, OUTPUTS);
    let task = TileTask::pack(&run, Some(&directory.join("street.glb")), &run.list_pending_tiles()).unwrap();
    let other_run = start_tiles(&document, &format!("{FLAGS} --cohesion 0.9"), OUTPUTS);
    fs::remove_file(directory.join("street.glb")).unwrap();
    for record in
        serde_json::from_str::<TileTask>(&serde_json::to_string(&task).unwrap()).unwrap().run(None, None).unwrap()
    {
        assert_contains(&other_run.store_tile(&record).unwrap_err().to_string(), "other inputs");
        run.store_tile(&record).unwrap();
    }

    let (triangles, scene_count) = (run.build_report().unwrap().triangles, document.scene.triangle_count());
    for (name, compress) in [("a.glb", false), ("b.glb", true), ("c.gltf", false), ("d.obj", false), ("e.usdc", false)]
    {
        run.write(&directory.join(name), &WriteOptions { compress, ..WriteOptions::default() }).unwrap();
        let (without_snow, with_snow) = (directory.read_document(name), directory.read_document_with_snow(name));
        assert_eq!(without_snow.scene.triangle_count(), scene_count, "{name}");
        assert!(with_snow.scene.triangle_count() >= scene_count + triangles.snow, "{name}");
        assert_contains(with_snow.note().unwrap(), "\"sites-per-tile\":10000");
    }
    // A companion is replaced only if its recorded checksum is right.
    let entry_count = directory.count_entries();
    run.write(&directory.join("c.gltf"), &WriteOptions { snow_only: true, ..WriteOptions::default() }).unwrap();
    assert_eq!(directory.count_entries(), entry_count);
    run.write_sites(&directory.join("sites.csv")).unwrap();
    assert_eq!(directory.read_text("sites.csv").lines().count(), 1 + run.build_report().unwrap().sites.count);
}

#[test]
fn settings_that_need_the_whole_snowpack_are_refused_by_name() {
    let directory = create_street_directory();
    for flags in
        ["--frames 2", "--lods 2", "--max-triangles 900", "--time-limit 5", "--icicles 0.2", "--up radial", "--aor 0"]
    {
        let output =
            directory.run_with_exit_code(1, &format!("cover street.glb -o snowy.glb {FLAGS} {TILE_FLAG} {flags}"));
        assert_contains(&output.stderr, "--sites-per-tile cannot be used with");
        assert_contains(&output.stderr, flags.split(' ').next().unwrap());
    }
    for (detail, expected) in [("0.0002", "with its halo"), ("0.00001", "at most 4096")] {
        let output =
            directory.run_with_exit_code(1, &format!("cover street.glb -o snowy.glb --detail {detail} {TILE_FLAG}"));
        assert_contains(&output.stderr, expected);
    }
    assert_eq!(directory.count_entries(), 1);
    let error = snowlay::cover(&build_scene(&build_street()), &parse_settings(TILE_FLAG)).err().unwrap();
    assert_contains(&error.to_string(), "--sites-per-tile");
}

#[test]
fn a_scene_that_the_default_cap_would_coarsen_is_planned_in_tiles() {
    let place_street = |index: u32| {
        let (x_offset, z_offset) = (56.0 * f64::from(index % 5), 10.0 * f64::from(index / 5));
        map_vertices(build_street().concat(), |[x, y, z]| [x + x_offset, y, z + z_offset])
    };
    // One street has about 40,000 sites.
    let document = Document::from_scene(build_scene(&Vec::from_iter((0..120).map(place_street))));
    let StartedRun::Tiled(run) = snowlay::start_run(&document, &parse_settings(FLAGS), &OUTPUTS, &|_| {}).unwrap()
    else {
        panic!("the run has no tiles");
    };
    assert!((3..=6).contains(&run.count_tiles()), "{} tiles", run.count_tiles());
    assert_eq!(run.get_settings().sites_per_tile, Some(1_500_000));
}
