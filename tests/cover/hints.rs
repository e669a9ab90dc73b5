//! Hints about the unit and the up axis are given when they are right, and only then.

use snowlay::scene::{Frame, Up};
use snowlay::{Input, Warning};

use crate::common::directory::TestDirectory;
use crate::runner::parse_settings;
use crate::shapes::*;

fn list_hints(soup: &Soup, flags: &str) -> Vec<Warning> {
    snowlay::inspect(&build_scene(std::slice::from_ref(soup)), &parse_settings(flags)).unwrap().hints
}

/// Returns the values that the hints suggest, such as `cm` and `z`.
fn list_suggestions(soup: &Soup) -> Vec<String> {
    list_hints(soup, "").iter().map(|hint| hint.to_string().rsplit(' ').next().unwrap().to_owned()).collect()
}

/// Converts a Y-up `soup` in metres to a file with `unit` and `up`, and translates it by `offset` there.
fn convert_soup(soup: Soup, unit: f64, up: Up, offset: Point) -> Soup {
    map_vertices(soup, |point| {
        let position = Frame { unit, up }.to_file(point.into());
        [0, 1, 2].map(|axis| position[axis] + offset[axis])
    })
}

fn build_house_on_lawn() -> Soup {
    [build_ground(8.0), build_house(35.0), build_box([4.0, 0.0, 4.0], [6.0, 2.0, 7.0])].concat()
}

/// A mountain side of 200 m by 200 m, which is about 110 m high.
fn build_survey_mesh() -> Soup {
    build_heightfield(100.0, 12, |x, z| 0.5 * x + 6.0 * (0.05 * z).sin())
}

#[test]
fn a_yard_gets_its_up_axis_wherever_its_origin_is() {
    for up in [Up::X, Up::Y, Up::Z, Up::NegativeX, Up::NegativeY, Up::NegativeZ] {
        for offset in [[0.0; 3], [8.0, 0.0, 8.0], [8.0, 8.0, 0.0], [-300.0, 70.0, 500.0]] {
            let yard = convert_soup(build_house_on_lawn(), 1.0, up, offset);
            let expected = Vec::from_iter((up != Up::Y).then_some(Warning::UpAxisMismatch { suggested_up: up }));
            assert_eq!(list_hints(&yard, ""), expected, "{up:?} at {offset:?}");
            assert_eq!(list_hints(&yard, "--up y"), []);
        }
    }
}

#[test]
fn upright_scenes_that_resemble_other_axes_get_no_hint() {
    let half_buried_boulder = build_box([3.0, -1.0, 3.0], [5.0, 1.0, 5.0]);
    let boulder_field = [convert_soup(build_ground(10.0), 1.0, Up::Y, [10.0, 0.0, 10.0]), half_buried_boulder].concat();
    let facade = [build_box([0.0; 3], [12.0, 9.0, 0.3]), build_box([4.0, 3.0, 0.3], [8.0, 4.0, 1.6])].concat();
    let carport =
        [build_box([-5.0, 3.0, -5.0], [5.0, 3.2, 5.0]), build_box([-0.2, 0.0, -0.2], [0.2, 3.0, 0.2])].concat();
    for (name, soup) in [
        ("boulder field", boulder_field),
        ("facade", facade),
        ("carport", carport),
        ("apartment block", build_box([0.0; 3], [60.0, 40.0, 12.0])),
        ("fence", build_box([0.0; 3], [20.0, 2.0, 0.1])),
        ("quarry", build_heightfield(20.0, 20, |x, z| (2.0 * x.hypot(z) - 16.0).clamp(-8.0, 0.0))),
        ("reversed winding", build_house_on_lawn().into_iter().map(|[a, b, c]| [a, c, b]).collect()),
        ("backdrop", vec![[[0.0; 3], [90.0, 0.0, 0.0], [0.0, 90.0, 80.0]]]),
        ("mast", build_box([-0.02, 0.0, -0.02], [0.02, 20.0, 0.02])),
    ] {
        assert_eq!(list_hints(&soup, ""), [], "{name}");
    }
}

#[test]
fn a_building_in_centimetres_gets_a_unit_hint() {
    let barn = [build_walls([-6.0, 0.0, -8.0], [6.0, 2.5, 8.0]), build_roof(6.5, 2.5, 45.0, 8.5)].concat();
    let warehouse = build_box([0.0; 3], [60.0, 5.0, 20.0]);
    for building in [barn, warehouse, build_house_on_lawn(), [build_ground(40.0), build_house(30.0)].concat()] {
        assert_eq!(list_hints(&building, ""), []);
        let scaled_building = convert_soup(building, 0.01, Up::Y, [0.0; 3]);
        assert_eq!(list_suggestions(&scaled_building), ["cm"]);
        assert_eq!(list_hints(&scaled_building, "--unit m"), []);
    }
    assert_eq!(list_suggestions(&convert_soup(build_house_on_lawn(), 0.001, Up::Z, [0.0; 3])), ["mm", "z"]);
}

#[test]
fn a_survey_mesh_in_metres_gets_no_unit_hint() {
    assert_eq!(list_hints(&build_survey_mesh(), ""), []);
    // The last northing is as large as the Earth's radius.
    for offset in [[0.0; 3], [6e5, 5.2e6, 900.0], [5e5, 6.35e6, 200.0]] {
        assert_eq!(list_suggestions(&convert_soup(build_survey_mesh(), 1.0, Up::Z, offset)), ["z"], "{offset:?}");
    }
}

#[test]
fn a_raster_gets_no_hint_however_steep_it_is() {
    let directory = TestDirectory::new();
    let path = directory.write("a.asc", "ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 90\n0 5\n300 310\n");
    let scene = Input::open(&path, &parse_settings("")).unwrap().document.scene;
    assert_eq!(snowlay::inspect(&scene, &parse_settings("")).unwrap().hints, []);
}

#[test]
fn degrees_and_earth_centred_coordinates_are_recognised() {
    let in_degrees = map_vertices(build_survey_mesh(), |[x, y, z]| [-105.2 + x / 85e3, 39.7 - z / 111e3, 1800.0 + y]);
    assert_eq!(list_hints(&in_degrees, "--up z"), [Warning::GeographicCoordinates]);
    for (up, offset) in [(Up::Z, [4.3e6, 0.8e6, 4.63e6]), (Up::X, [6.378e6, 0.0, 0.0])] {
        let earth_centred = convert_soup(build_house_on_lawn(), 1.0, up, offset);
        assert_eq!(list_hints(&earth_centred, ""), [Warning::EarthCentredCoordinates]);
        assert_eq!(list_hints(&earth_centred, "--up radial --centre 0,0,0"), []);
    }
}

#[test]
fn later_snow_without_a_track_gets_a_hint() {
    assert_eq!(list_hints(&build_house_on_lawn(), "--later-snow 5cm"), [Warning::MissingProxy]);
    assert_eq!(list_hints(&build_house_on_lawn(), "--later-snow 0"), []);
}
