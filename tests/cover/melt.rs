//! The thaw: its formula on open ground, shadows, wells and patches. Icicles.

use crate::common::assertions::{assert_all_near, assert_between, assert_near};
use crate::common::welded_mesh::WeldedMesh;
use crate::cross_section::{ALL_HEIGHTS, CrossSection, sample_thickness_grid};
use crate::invariants::compute_total_volume;
use crate::runner::{cover_scene, cover_soups, parse_settings};
use crate::selection::build_named_scene;
use crate::shapes::*;
use crate::statistics::*;

#[test]
fn open_ground_loses_the_requested_depth_and_deep_shade_two_fifths_of_it() {
    let scene = [build_ground(8.0), build_box([-0.1, 0.0, -7.0], [0.1, 2.0, 7.0])];
    let cover = cover_soups(&scene, "--depth 0.3 --relief 0 --melt 0.15 --sun-from W --sun-elevation 30 --detail 6cm");
    let section = CrossSection::from_z(&cover.snow, 0.1);
    // The meshing error is under 3% of the depth.
    assert_all_near(&section.sample_thickness_profile(-6.0..-2.0, 0.0..1.0), 0.15, 0.009);
    assert_all_near(&section.sample_thickness_profile(1.2..2.0, 0.0..1.0), 0.3 - 0.4 * 0.15, 0.009);
    // The shadow ends 3.2 m from the wall at every hour.
    assert_all_near(&section.sample_thickness_profile(4.5..6.0, 0.0..1.0), 0.15, 0.009);
    assert_near(cover.report.volume.residual / cover.report.volume.fallen, 0.0, 1e-6);
}

#[test]
fn well_opens_around_a_trunk() {
    let trunk = build_lathe(&[[0.2, 0.0], [0.2, 2.0], [0.0, 2.0]], 24);
    let cover = cover_soups(&[build_ground(3.0), trunk], "--depth 0.2 --relief 0 --melt 0.12");
    let section = CrossSection::from_plane(&cover.snow, [0.0; 2], 90.0);
    assert_between(section.measure_thickness(0.23, 0.0..1.0), 0.0, 0.01);
    assert_near(section.measure_thickness(1.5, 0.0..1.0), 0.08, 0.006);
}

#[test]
fn thaw_of_the_whole_depth_leaves_patches() {
    let cover = cover_soups(&[build_ground(5.0)], "--depth 0.1 --melt 0.09");
    let thicknesses = sample_thickness_grid(&cover.snow, 4.5, ALL_HEIGHTS);
    let coverage: Vec<f64> = thicknesses.iter().map(|&thickness| f64::from(thickness > 0.0)).collect();
    assert_between(compute_mean(&coverage), 0.2, 0.8);
}

#[test]
fn melt_of_zero_changes_nothing() {
    let [plain, thawed] =
        ["", "--melt 0"].map(|flags| cover_soups(&[build_ground(1.0)], &format!("--depth 0.1 {flags}")));
    assert_eq!(format!("{:?}", plain.snow[0].positions), format!("{:?}", thawed.snow[0].positions));
}

/// A gable roof whose eaves are 3 m high at X = ±2, over walls that it overhangs by 40 cm.
fn build_hut() -> Soup {
    [build_ground(4.0), build_box([-1.6, 0.0, -1.6], [1.6, 3.0, 1.6]), build_roof(2.0, 3.0, 30.0, 2.0)].concat()
}

#[test]
fn icicles_hang_from_eaves_and_not_from_gables_at_any_heading() {
    for heading in [0.0, 38.0] {
        let cover = cover_soups(
            &[map_vertices(build_hut(), |point| rotate_about_y(point, heading))],
            "--depth 0.2 --icicles 0.5",
        );
        let [ice] = &cover.ice[..] else { panic!("{} ice meshes", cover.ice.len()) };
        WeldedMesh::new(&ice.positions, &ice.triangles).assert_closed_manifold();
        let distances: Vec<f64> = ice.positions.iter().map(|&point| rotate_about_y(point, -heading)[0].abs()).collect();
        // A corner of the roof drips from both of its edges.
        assert_all_near(&distances, 2.0, 0.2);
        assert_near(ice.positions.iter().map(|point| 3.0 - point[1]).fold(0.0, f64::max), 0.5, 0.05);
        // The budget takes a cone for each icicle, from which the mesh's taper and hexagonal section differ.
        assert_near(compute_total_volume(&cover.ice) * 917.0 / (cover.report.volume.melted * 100.0), 1.0, 0.2);
    }
}

#[test]
fn icicles_end_above_an_obstacle_and_fit_the_triangle_budget() {
    let awning = build_box([1.6, 2.4, -2.5], [2.6, 2.5, 2.5]);
    let cover = cover_soups(&[build_hut(), awning], "--depth 0.1 --icicles 1 --max-triangles 12000");
    let heights =
        cover.ice[0].positions.iter().filter(|[x, _, z]| (1.7..2.3).contains(x) && z.abs() < 2.2).map(|point| point[1]);
    assert_between(heights.fold(f64::INFINITY, f64::min), 2.6, 2.7);
    let triangles = cover.report.triangles;
    assert!(triangles.ice > 0 && triangles.snow + triangles.dusting + triangles.ice <= 12_000, "{triangles:?}");
}

#[test]
fn walls_without_an_overhang_grow_no_icicles() {
    let block = build_box([-1.0, 0.0, -1.0], [1.0, 3.0, 1.0]);
    assert!(cover_soups(&[build_ground(3.0), block], "--depth 0.2 --icicles 0.5").ice.is_empty());
}

#[test]
fn warm_roof_loses_its_melt_and_a_warm_post_opens_a_well() {
    let (deck, post) = (build_box([-3.5, 0.0, -1.5], [-0.5, 1.0, 1.5]), build_box([1.8, 0.0, -0.2], [2.2, 1.0, 0.2]));
    let scene = build_named_scene(&[("lawn", build_ground(5.0)), ("heated", [deck, post].concat())]);
    let cover =
        cover_scene(&scene, &parse_settings("--depth 0.2 --relief 0 --warm heated --warm-melt 0.15 --detail 5cm"));
    let section = CrossSection::from_z(&cover.snow, 0.05);
    assert_near(section.measure_thickness(-2.0, 0.9..2.0), 0.05, 0.006);
    assert_between(section.measure_thickness(2.26, 0.0..0.9), 0.0, 0.09);
    assert_near(section.measure_thickness(4.0, 0.0..0.9), 0.2, 0.006);
}

#[test]
fn remains_of_a_thaw_are_dirty_and_have_a_wet_fringe() {
    let [fresh, thawed] =
        ["", "--melt 0.09"].map(|melt| cover_soups(&[build_ground(3.0)], &format!("--depth 0.1 {melt}")));
    assert!(fresh.wet_fringe.is_empty());
    let [fresh_value, thawed_value] = [&fresh, &thawed].map(|cover| {
        let colours = image::load_from_memory(cover.snow[0].appearance.colour_png.as_ref().unwrap()).unwrap();
        colours.into_luma8().into_raw().into_iter().min().unwrap()
    });
    assert!(fresh_value > 240 && thawed_value < 160, "the darkest texels are {fresh_value} and {thawed_value}");
    let fringe = &thawed.wet_fringe[0];
    assert!(fringe.appearance.blended && fringe.positions.iter().all(|point| (0.0..0.005).contains(&point[1])));
    assert!(
        fringe.opacities.iter().any(|&opacity| opacity > 0.9) && fringe.opacities.iter().any(|&opacity| opacity < 0.1)
    );
}

#[test]
fn edge_of_a_raised_ground_grows_no_icicles() {
    let pedestal = build_box([-1.0, -0.9, -1.0], [1.0, 0.0, 1.0]);
    let mast = build_box([0.0, 3.0, 0.0], [0.1, 6.0, 0.1]);
    let cover = cover_soups(&[build_hut(), pedestal, mast], "--depth 0.1 --detail 6cm --icicles 0.5");
    assert!(cover.ice[0].positions.iter().all(|point| point[1] > 2.0));
}
