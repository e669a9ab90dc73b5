//! Tiles and levels of detail of the added snow.

use std::collections::HashMap;

use snowlay::scene::AddedMesh;
use snowlay::{Cover, Length, Settings};

use crate::common::directory::TestDirectory;

/// A floor of 4 m with a table top over it.
const YARD_OBJ: &str = "o floor\nv -2 0 -2\nv -2 0 2\nv 2 0 2\nv 2 0 -2\nf 1 2 3 4\n\
    o table\nv 0.5 1 0.5\nv 0.5 1 1.5\nv 1.5 1 1.5\nv 1.5 1 0.5\nf 5 6 7 8\n";

fn create_yard() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("yard.obj", YARD_OBJ);
    directory
}

fn cover_yard(lods: Option<usize>, tile_size: Option<f64>) -> Cover {
    let (depth, tile_size) = (Some(Length::from_metres(0.2)), tile_size.map(Length::from_metres));
    let settings = Settings { depth, lods, tile_size, max_sites: Some(10_000), ..Settings::default() };
    snowlay::cover(&create_yard().read_document("yard.obj").scene, &settings).unwrap()
}

/// Returns the number of edges that are not traversed equally often in both directions.
fn count_open_edges<'a>(meshes: impl Iterator<Item = &'a AddedMesh>) -> usize {
    let mut balances = HashMap::new();
    for mesh in meshes {
        for [a, b, c] in mesh
            .triangles
            .iter()
            .map(|triangle| triangle.map(|vertex| mesh.positions[vertex as usize].map(f64::to_bits)))
        {
            for (start, end) in [(a, b), (b, c), (c, a)] {
                *balances.entry((start.min(end), start.max(end))).or_insert(0) += start.cmp(&end) as i32;
            }
        }
    }
    balances.values().filter(|&&balance| balance != 0).count()
}

#[test]
fn tiles_partition_the_triangles_by_their_centroids() {
    let (whole, tiled) = (cover_yard(None, None), cover_yard(None, Some(3.0)));
    let names: Vec<_> = tiled.snow.iter().map(|mesh| mesh.name.as_str()).collect();
    assert_eq!(names, ["Snow_-1_-1", "Snow_-1_0", "Snow_0_-1", "Snow_0_0"]);
    assert_eq!(tiled.report.triangles.snow, whole.report.triangles.snow);
    assert_eq!(tiled.report.triangles.dusting, whole.report.triangles.dusting);
    let tile = &tiled.snow[1];
    for triangle in &tile.triangles {
        let [x, _, z] =
            [0, 1, 2].map(|axis| triangle.iter().map(|&vertex| tile.positions[vertex as usize][axis]).sum::<f64>());
        assert!(x <= 1e-6 && z >= -1e-6, "{x} {z}");
    }
}

#[test]
fn levels_have_fewer_triangles_and_neighbours_at_different_levels_leave_no_crack() {
    let cover = cover_yard(Some(3), Some(3.0));
    let get_level = |tile: usize, level: usize| {
        level.checked_sub(1).map_or(&cover.snow[tile], |index| &cover.snow[tile].lods[index])
    };
    let counts = [0, 1, 2].map(|level| (0..4).map(|tile| get_level(tile, level).triangles.len()).sum::<usize>());
    assert!(3 * counts[1] < counts[0] && 3 * counts[2] < 2 * counts[1], "{counts:?}");
    for levels in [[0, 0, 0, 0], [0, 2, 1, 2], [2, 1, 0, 0]] {
        assert_eq!(count_open_edges((0..4).map(|tile| get_level(tile, levels[tile]))), 0, "{levels:?}");
    }
}

#[test]
fn gltf_shows_only_the_finest_level_and_reading_removes_all() {
    let (directory, flags) = (create_yard(), "--split object --no-dusting --max-sites 10000 --quiet");
    directory.run_snowlay(&format!("cover yard.obj -o plain.glb {flags}"));
    directory.run_snowlay(&format!("cover yard.obj -o levels.glb {flags} --lods 3"));
    let json = directory.read_gltf_json("levels.glb");
    let nodes = json["nodes"].as_array().unwrap();
    let node = nodes.iter().find(|node| node["name"] == "Snow on table").unwrap();
    let ids = node["extensions"]["MSFT_lod"]["ids"].as_array().unwrap();
    let names: Vec<_> = ids.iter().map(|id| &nodes[id.as_u64().unwrap() as usize]["name"]).collect();
    assert_eq!(names, ["Snow on table_LOD1", "Snow on table_LOD2"]);
    let [plain_count, count] =
        ["plain.glb", "levels.glb"].map(|name| directory.read_document_with_snow(name).scene.triangle_count());
    assert_eq!(count, plain_count);
    directory.run_snowlay(&format!("cover levels.glb -o again.glb {flags}"));
    assert_eq!(
        directory.read_gltf_json("again.glb")["extensionsUsed"],
        directory.read_gltf_json("plain.glb")["extensionsUsed"]
    );
}
