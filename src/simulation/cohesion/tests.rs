//! Checks where cohesion moves snow.

use std::ops::Range;

use glam::Vec2;

use super::ShapedSnowpack;
use super::margins::SteepFaces;
use crate::simulation::graph::fixtures::build_grid_graph;
use crate::simulation::{SnowParameters, Snowpack};

/// A steep site with less snow is a bare face.
const BARE_DEPTH: f32 = 1e-6;

/// Shapes uneven snow on a rough terrain with a site spacing of `spacing_in_depths`. Returns the depths before and after.
fn shape_terrain(spacing_in_depths: f32) -> [Vec<f32>; 2] {
    let snow = SnowParameters { cohesion: 1.0, relief: 0.1, ..SnowParameters::from_repose_degrees(60.0) };
    let spacing = spacing_in_depths * snow.depth;
    let get_height = |xz: Vec2| spacing * (xz.x / spacing).sin().abs() * (0.7 * xz.y / spacing).cos();
    let mut graph = build_grid_graph(24, 24, spacing, get_height);
    graph.sites.iter_mut().for_each(|site| site.terrain_weight = 1.0);
    let depths = graph.map_sites(|site, _| snow.depth * (site % 7) as f32);
    let snowpack = Snowpack { depths: depths.clone(), ..Snowpack::empty(&graph) };
    [depths, ShapedSnowpack::new(graph, snowpack, &snow, |site| site.spacing).snowpack.depths]
}

#[test]
fn cohesion_moves_snow_only_where_the_spacing_resolves_it() {
    let [depths, shaped_depths] = shape_terrain(4.5);
    assert_eq!(shaped_depths, depths);
    let [depths, shaped_depths] = shape_terrain(1.0);
    assert_ne!(shaped_depths, depths);
}

/// Shapes calm snow on a level grid of `side_count`² sites. It starts on the sites whose cell satisfies `has_snow`.
fn shape_level_grid(side_count: usize, has_snow: impl Fn([usize; 2]) -> bool + Sync) -> (ShapedSnowpack, f64) {
    let snow = SnowParameters { cohesion: 1.0, depth: 0.05, ..SnowParameters::from_repose_degrees(60.0) };
    let graph = build_grid_graph(side_count, side_count, 0.02, |_| 0.0);
    let depths = graph.map_sites(|site, _| snow.depth * f32::from(has_snow([site % side_count, site / side_count])));
    let volume = graph.compute_volume(&depths);
    let snowpack = Snowpack { depths, ..Snowpack::empty(&graph) };
    (ShapedSnowpack::new(graph, snowpack, &snow, |site| site.spacing), volume)
}

fn count_solid_sites(shaped: &ShapedSnowpack) -> usize {
    shaped.is_solid.iter().filter(|&&is_solid| is_solid).count()
}

#[test]
fn few_sites_are_solid_only_as_the_cap_of_a_whole_support() {
    let count_in_patch = |side_count: usize, patch: Range<usize>| {
        count_solid_sites(&shape_level_grid(side_count, |cell| cell.iter().all(|index| patch.contains(index))).0)
    };
    assert_eq!([count_in_patch(30, 14..16), count_in_patch(30, 14..17), count_in_patch(2, 0..2)], [0, 9, 4]);
}

#[test]
fn pinholes_are_filled_with_the_snow_around_them_and_larger_holes_stay() {
    for (hole, expected_count) in [(14..15, 900), (14..16, 900), (14..17, 891)] {
        let (shaped, volume) = shape_level_grid(30, |cell| !cell.iter().all(|index| hole.contains(index)));
        assert_eq!(count_solid_sites(&shaped), expected_count, "hole {hole:?}");
        let final_volume = shaped.graph.compute_volume(&shaped.snowpack.depths) + shaped.snowpack.budget.left_scene;
        // The depths are rounded to `f32`.
        assert!((final_volume / volume - 1.0).abs() < 1e-6, "hole {hole:?}: {final_volume} of {volume}");
    }
}

#[test]
fn snow_on_a_narrow_ledge_leans_against_the_face_above_and_forms_no_fin() {
    const SPACING: f32 = 0.02;
    const COLUMN_COUNT: usize = 24;
    const DEPTH: f32 = 0.15;
    // Columns 10 to 12 are level, between two faces of 63°.
    let get_height = |xz: Vec2| 2.0 * (xz.x - xz.x.clamp(9.5 * SPACING, 12.5 * SPACING));
    let graph = build_grid_graph(COLUMN_COUNT, 80, SPACING, get_height);
    let mut depths = graph.map_sites(|_, site| if site.gradient.x < 0.1 { DEPTH } else { 0.0 });
    let is_shaped = vec![true; depths.len()];
    let bare_depths = graph.map_sites(|site, _| if depths[site] == 0.0 { BARE_DEPTH } else { 0.0 });
    let faces = SteepFaces::new(&graph, &is_shaped, bare_depths).unwrap();
    faces.taper_margins(&mut depths);
    faces.restore_banks(&mut depths, &vec![DEPTH; is_shaped.len()]);
    let row = &depths[40 * COLUMN_COUNT..][9..15];
    // The depth rises by 1.5 spacings a column. The face is one spacing higher than the ledge at its first column.
    let expected_depths = [0.0, 0.03, 0.06, 0.05, 0.03, 0.0];
    assert!(row.iter().zip(expected_depths).all(|(actual, expected)| (actual - expected).abs() < 1e-4), "{row:?}");
}

#[test]
fn bare_face_is_covered_only_if_it_is_small_and_enclosed() {
    const SIDE_COUNT: usize = 30;
    let graph = build_grid_graph(SIDE_COUNT, SIDE_COUNT, 0.02, |xz| 2.0 * xz.x);
    // On this slope a site has the area of 2.24 cells.
    for (patch, expected_depth) in [(10..18, 0.1), (10..19, 0.0), (0..3, 0.0)] {
        let is_bare_face =
            graph.map_sites(|site, _| patch.contains(&(site % SIDE_COUNT)) && patch.contains(&(site / SIDE_COUNT)));
        let mut depths = graph.map_sites(|site, _| if is_bare_face[site] { 0.0 } else { 0.1 });
        let is_shaped = vec![true; depths.len()];
        let faces = SteepFaces::new(&graph, &is_shaped, vec![BARE_DEPTH; depths.len()]).unwrap();
        faces.cover_enclosed_patches(&mut depths, 0.01);
        assert!((depths[(SIDE_COUNT + 1) * patch.start] - expected_depth).abs() < 1e-6, "patch {patch:?}");
    }
}

#[test]
fn narrow_strip_of_snow_down_a_bare_face_forms_no_lobe() {
    const SIDE_COUNT: usize = 30;
    const SPACING: f32 = 0.02;
    let graph = build_grid_graph(SIDE_COUNT, SIDE_COUNT, SPACING, |xz| 2.0 * xz.x);
    let mut depths = graph.map_sites(|site, _| if (12..19).contains(&(site / SIDE_COUNT)) { 0.15 } else { 0.0 });
    let is_shaped = vec![true; depths.len()];
    SteepFaces::new(&graph, &is_shaped, vec![BARE_DEPTH; depths.len()]).unwrap().taper_margins(&mut depths);
    // The middle of the strip is four spacings from the bare face, and gains a quarter of that distance.
    let max_depth = depths.iter().copied().fold(0.0, f32::max);
    assert!((max_depth - SPACING).abs() < 1e-4, "{max_depth}");
}
