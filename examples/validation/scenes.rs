//! The validation scenes, which have analytic or published results, as OBJ text.

use std::f64::consts::TAU;

pub const SHEET_HEIGHT: f64 = 2.0;
pub const TABLE_RADIUS: f64 = 0.5;
pub const BOARD_LENGTH: f64 = 2.0;
const SEGMENT_COUNT: usize = 96;

type Polygon = Vec<[f64; 3]>;

pub fn build_scenes() -> [(&'static str, String); 5] {
    let build_ground = |half_extent: f64| {
        ("ground".to_owned(), vec![build_rectangle([-half_extent, 0.0], [half_extent, 0.0], half_extent)])
    };
    let funnel = (0..SEGMENT_COUNT).step_by(2).map(|segment| {
        let (next, [low, high]) = (segment + 2, [(0.05, 1.3), (1.2, 4.5)]);
        vec![
            compute_ring_point(low, segment),
            compute_ring_point(low, next),
            compute_ring_point(high, next),
            compute_ring_point(high, segment),
        ]
    });
    let sheet = vec![build_rectangle([-1.5, SHEET_HEIGHT], [0.0, SHEET_HEIGHT], 1.5)];
    let table = (0..SEGMENT_COUNT).rev().map(|segment| compute_ring_point((TABLE_RADIUS, 0.0), segment)).collect();
    // Each roof and board is named by its pitch in degrees, or by its width in metres.
    let roofs = (0..=16).map(|index| {
        let (pitch, ridge) = (5.0 * f64::from(index), 4.0 * f64::from(index));
        let top = [ridge, 1.5 * pitch.to_radians().tan()];
        (
            pitch.to_string(),
            vec![build_rectangle([ridge - 1.5, 0.0], top, 1.5), build_rectangle(top, [ridge + 1.5, 0.0], 1.5)],
        )
    });
    let boards = (0..8).map(|index| {
        let width = 0.01 * f64::from(1 << index);
        let west = 0.5 * f64::from(index) + width;
        (width.to_string(), vec![build_rectangle([west, 0.0], [west + width, 0.0], BOARD_LENGTH / 2.0)])
    });
    [
        ("hopper", format_obj([build_ground(1.6), ("hopper".to_owned(), funnel.collect())])),
        ("sheet", format_obj([build_ground(1.5), ("sheet".to_owned(), sheet)])),
        ("table", format_obj([("table".to_owned(), vec![table])])),
        ("roofs", format_obj(roofs)),
        ("boards", format_obj(boards)),
    ]
}

/// Returns a rectangle between two XY positions that extends `half_extent` to each side along Z.
fn build_rectangle([west, low]: [f64; 2], [east, high]: [f64; 2], half_extent: f64) -> Polygon {
    vec![[west, low, -half_extent], [west, low, half_extent], [east, high, half_extent], [east, high, -half_extent]]
}

fn compute_ring_point((radius, height): (f64, f64), segment: usize) -> [f64; 3] {
    let (sine, cosine) = (TAU * (segment % SEGMENT_COUNT) as f64 / SEGMENT_COUNT as f64).sin_cos();
    [radius * cosine, height, radius * sine]
}

fn format_obj(objects: impl IntoIterator<Item = (String, Vec<Polygon>)>) -> String {
    let format_face = |corners: &Polygon| {
        let vertices: String = corners.iter().map(|[x, y, z]| format!("v {x:.5} {y:.5} {z:.5}\n")).collect();
        let indices: String = (1..=corners.len()).rev().map(|offset| format!(" -{offset}")).collect();
        format!("{vertices}f{indices}\n")
    };
    objects
        .into_iter()
        .map(|(name, faces)| format!("o {name}\n{}", faces.iter().map(format_face).collect::<String>()))
        .collect()
}
