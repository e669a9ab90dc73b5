//! Writes the example scenes: `cargo run --release --example scenes [DIRECTORY]`.
//!
//! The meshes are in metres with Y up, and every run gives the same files.

mod cabin;
mod clearing;
mod closeups;
mod fell;
mod landscape;
mod model;
mod mountain_cabin;
mod palette;
mod props;
mod roof;
mod shapes;
mod tracer;
mod trees;

use std::path::PathBuf;
use std::{env, fs, io};

use model::Model;

/// The material library of all scenes.
const MATERIAL_LIBRARY: &str = "palette.mtl";

/// Returns the name and the text of each file.
fn generate_files() -> Vec<(String, String)> {
    let generate_scene = |name: &str, build: fn(&mut Model)| {
        let mut model = Model::new(name);
        build(&mut model);
        (format!("{name}.obj"), model.to_obj(MATERIAL_LIBRARY))
    };
    vec![
        (MATERIAL_LIBRARY.to_owned(), palette::to_mtl()),
        generate_scene("cabin", clearing::build_clearing),
        generate_scene("mountain_cabin", mountain_cabin::build_mountain_cabin),
        generate_scene("bench", props::build_bench),
        generate_scene("lamp_post", props::build_lamp_post),
        generate_scene("conifer", |model| trees::build_conifer(model, 5.0)),
        generate_scene("bare_tree", trees::build_bare_tree),
        generate_scene("spruce", closeups::build_spruce),
        generate_scene("woodpile", closeups::build_woodpile),
        ("fell.geojson".to_owned(), fell::to_geojson()),
    ]
}

fn main() -> io::Result<()> {
    let output_directory = env::args_os().nth(1).map_or_else(|| PathBuf::from("scenes"), PathBuf::from);
    fs::create_dir_all(&output_directory)?;
    for (name, text) in generate_files() {
        let path = output_directory.join(name);
        fs::write(&path, &text)?;
        println!("{} ({} kB)", path.display(), text.len() / 1000);
    }
    Ok(())
}
