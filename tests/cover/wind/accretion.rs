//! Accretion of wind-driven snow on walls.

use snowlay::Cover;

use super::COARSE_FLAGS;
use crate::common::assertions::{assert_all_between, assert_between, assert_near};
use crate::runner::cover_soups;
use crate::shapes::{build_box, build_ground};
use crate::statistics::find_max;

/// Covers a closed room that contains a second box, in a wind of 10 m/s.
fn cover_room(flags: &str) -> Cover {
    let parts = [
        build_ground(5.0),
        build_box([-2.0, 0.0, -2.0], [2.0, 3.0, 2.0]),
        build_box([-1.0, 0.0, -1.0], [0.0, 2.0, 1.0]),
    ];
    cover_soups(&parts, &format!("{COARSE_FLAGS} --wind 10 {flags}"))
}

/// Returns the X coordinates and the coverages of the dusting's vertices between the drifts and the roof.
fn collect_wall_vertices(cover: &Cover) -> (Vec<f64>, Vec<f64>) {
    let vertices = cover.dusting.iter().flat_map(|mesh| mesh.positions.iter().zip(&mesh.opacities));
    let wall_vertices = vertices.filter(|(position, _)| (0.1..2.99).contains(&position[1]));
    wall_vertices.map(|(position, &coverage)| (position[0], f64::from(coverage))).unzip()
}

#[test]
fn wet_snow_accretes_only_on_outside_of_windward_wall() {
    let cover = cover_room("--material wet");
    let (x_coordinates, coverages) = collect_wall_vertices(&cover);
    assert_all_between(&x_coordinates, -2.02, -2.0);
    assert_between(find_max(&coverages), 0.6, 1.0);
    // The bounds are a thickness of 1 to 8 mm on the 12 m² of the windward wall.
    assert_between(cover.report.volume.dusting, 0.012, 0.1);
}

#[test]
fn accretion_grows_with_cohesion() {
    let [powder, snow, wet] = ["powder", "snow", "wet"]
        .map(|material| find_max(&collect_wall_vertices(&cover_room(&format!("--material {material}"))).1));
    assert!(0.0 < powder && 2.0 * powder < snow && snow < wet, "{powder}, {snow}, {wet}");
}

#[test]
fn no_dusting_omits_the_accretion_and_keeps_its_volume() {
    let [drawn, omitted] = ["--material wet", "--material wet --no-dusting"].map(cover_room);
    assert!(omitted.dusting.is_empty());
    assert_near(omitted.report.volume.dusting, drawn.report.volume.dusting, 0.0);
}
