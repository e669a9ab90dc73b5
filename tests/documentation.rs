//! Runs the `snowlay` commands and parses the TOML samples in `README.md` and `docs/*.md`.

mod common;

use std::fs;
use std::path::{Path, PathBuf};

use snowlay::Settings;
use snowlay::experiment::{Experiment, Sweep};
use snowlay::terrain::contours::ContourLine;
use snowlay::terrain::{Grid, Heightmap};

use crate::common::contour_files::write_contour_shapefile;
use crate::common::directory::TestDirectory;

/// Appended to each command that simulates. At the default site count they take minutes of CPU time in total.
const SITE_LIMIT_FLAG: &str = "--max-sites=10000";

/// Prefixes of the documented commands that do not invoke the `snowlay` binary and are not run. Any other unrecognised
/// command fails the test.
const OTHER_COMMAND_PREFIXES: [&str; 8] = [
    "cargo bench",
    "cargo build",
    "cargo install",
    "cargo run --release --example",
    "cargo test",
    "pip ",
    "python ",
    "python3 ",
];

fn list_pages() -> Vec<PathBuf> {
    let paths = fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    let mut pages: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect();
    pages.push("README.md".into());
    pages.sort();
    pages
}

/// The contents of the fenced code blocks of `page` whose info string is `language`.
fn read_code_blocks(page: &Path, language: &str) -> Vec<String> {
    let markdown = fs::read_to_string(page).unwrap();
    let blocks = markdown.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    blocks.filter(|(info, _)| info.trim() == language).map(|(_, code)| code.to_owned()).collect()
}

/// The arguments that a shell line passes to `snowlay`, or `None` for a comment, a blank line or another program.
fn parse_snowlay_arguments(line: &str) -> Option<Vec<String>> {
    let line = line.trim();
    let command = line.strip_circumfix("source <(", ")").unwrap_or(line);
    let words = shlex::split(command).unwrap_or_else(|| panic!("invalid shell quoting in {line:?}"));
    match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => None,
        ["snowlay", arguments @ ..] | ["cargo", "run", "--release", "--", arguments @ ..] => {
            Some(arguments.iter().map(ToString::to_string).collect())
        }
        _ => {
            let is_listed = OTHER_COMMAND_PREFIXES.iter().any(|prefix| line.starts_with(prefix));
            assert!(is_listed, "{line:?} is neither a snowlay command nor in OTHER_COMMAND_PREFIXES");
            None
        }
    }
}

fn copy_directory(source: &Path, destination: &Path) {
    fs::create_dir_all(destination).unwrap();
    for entry in fs::read_dir(source).unwrap().map(Result::unwrap) {
        let target = destination.join(entry.file_name());
        if entry.path().is_dir() {
            copy_directory(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

/// Writes a small hill under the name of each input file that the documentation uses and the repository lacks.
fn write_stand_in_inputs(directory: &TestDirectory) {
    const SIDE: u32 = 33;
    let compute_height = |column: u32, row: u32| 250.0 - 4.0 * (column as f32 - 16.0).hypot(row as f32 - 16.0);
    let heights: Vec<f32> = (0..SIDE * SIDE).map(|index| compute_height(index % SIDE, index / SIDE)).collect();

    let hgt_bytes: Vec<u8> = heights.iter().flat_map(|&height| (height as i16).to_be_bytes()).collect();
    directory.write("N46W123.hgt", hgt_bytes);
    let image = image::GrayImage::from_fn(SIDE, SIDE, |column, row| [compute_height(column, row) as u8].into());
    image.save(directory.join("picture.png")).unwrap();
    let heightmap = Heightmap::new(Grid::centred(SIDE as usize, SIDE as usize, 10.0), heights);
    for name in ["elevation.tif", "valley.tif"] {
        heightmap.write(&directory.join(name)).unwrap();
    }
    let depths = heightmap.heights.iter().map(|height| height / 200.0).collect();
    Heightmap::new(heightmap.grid, depths).write(&directory.join("survey.tif")).unwrap();

    let [east, north] = [523_000.0, 5_249_000.0];
    let lines = [(900.0, 150.0), (950.0, 100.0), (1000.0, 50.0)].map(|(height, radius)| {
        let offsets = [[radius, 0.0], [0.0, radius], [-radius, 0.0], [0.0, -radius], [radius, 0.0]];
        ContourLine { height, points: offsets.map(|[x, y]| [east + x, north + y]).into() }
    });
    write_contour_shapefile(&directory.join("lines.shp"), &lines);
    directory.write("spots.csv", format!("x,y,ELEV\n{east},{north},1030\n"));
}

fn create_working_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    copy_directory("scenes".as_ref(), &directory.join("scenes"));
    write_stand_in_inputs(&directory);
    directory
}

/// Asserts that the command succeeds and that its `-o` path exists afterwards.
fn run_documented_command(directory: &TestDirectory, arguments: &[String]) {
    let is_simulation = matches!(arguments.first().map(String::as_str), Some("cover" | "sweep" | "calibrate"));
    let words = arguments.iter().map(String::as_str).chain(is_simulation.then_some(SITE_LIMIT_FLAG));
    let command_line = shlex::try_join(words).unwrap();
    directory.run_snowlay(&command_line);
    if let Some([_, output]) = arguments.array_windows().find(|[flag, _]| flag == "-o") {
        assert!(directory.join(output).exists(), "snowlay {command_line} did not write {output}");
    }
}

#[test]
fn documented_commands_succeed_in_page_order() {
    let mut command_count = 0;
    for page in list_pages() {
        let script = read_code_blocks(&page, "sh").concat().replace("\\\n", "");
        // Commands can read the outputs of earlier commands on the same page, but not those of other pages.
        let directory = create_working_directory();
        for arguments in script.lines().filter_map(parse_snowlay_arguments) {
            println!("{}: snowlay {}", page.display(), arguments.join(" "));
            run_documented_command(&directory, &arguments);
            command_count += 1;
        }
    }
    assert!(command_count > 0, "no snowlay command was found in the documentation");
}

#[test]
fn documented_toml_samples_are_valid() {
    let directory = create_working_directory();
    let mut sample_count = 0;
    for page in list_pages() {
        for sample in read_code_blocks(&page, "toml") {
            println!("{}:\n{sample}", page.display());
            let path = directory.write("sample.toml", &sample);
            let table: toml::Table = sample.parse().unwrap();
            if table.contains_key("period") {
                directory.run_snowlay(&format!(
                    "cover scenes/bench.obj --weather sample.toml --report run.json {SITE_LIMIT_FLAG}"
                ));
            } else if table.contains_key("scenes") {
                Sweep::plan(&Experiment::from_file(&path).unwrap()).unwrap();
            } else {
                Settings::from_file(&path).unwrap();
            }
            sample_count += 1;
        }
    }
    assert!(sample_count > 0, "no TOML sample was found in the documentation");
}
