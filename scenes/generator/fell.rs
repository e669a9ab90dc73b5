//! A contour map of a fell with two summits and a tarn.

use serde_json::{Value, json};

use crate::landscape::sample_ridged_noise;
use crate::tracer::trace_isolines;

const NODE_COUNTS: [usize; 2] = [161, 121];
const NODE_SPACING: f64 = 15.0;
const CONTOUR_INTERVAL: f64 = 20.0;
/// The position, width and height of each summit and of the tarn's hollow, in metres.
const MOUNDS: [([f64; 2], f64, f64); 3] =
    [([850.0, 1050.0], 620.0, 330.0), ([1700.0, 1150.0], 420.0, 220.0), ([1400.0, 620.0], 190.0, -130.0)];

fn compute_height(x: f64, y: f64) -> f64 {
    let compute_mound_height = |&([east, north], width, height): &([f64; 2], f64, f64)| {
        height * (-((x - east).hypot(y - north) / width).powi(2)).exp()
    };
    let mound_height: f64 = MOUNDS.iter().map(compute_mound_height).sum();
    210.0
        + 0.02 * y
        + mound_height
        + (40.0 + 0.4 * mound_height.max(0.0)) * sample_ridged_noise(x / 600.0, y / 600.0, 4)
}

pub fn to_geojson() -> String {
    let format_feature = |height: f64, kind: &str, coordinates: Value| {
        let geometry = json!({ "type": kind, "coordinates": coordinates });
        json!({ "type": "Feature", "properties": { "elevation": height.round() as i32 }, "geometry": geometry })
            .to_string()
    };
    let format_line = |(height, points): (f64, Vec<[f64; 2]>)| {
        let mut points: Vec<_> = points
            .iter()
            .map(|point| point.map(|coordinate| (coordinate * NODE_SPACING * 10.0).round() / 10.0))
            .collect();
        points.dedup();
        format_feature(height, "LineString", json!(points))
    };
    let format_spot_height = |&([east, north], width, rise): &([f64; 2], f64, f64)| {
        let offsets = (0..41 * 41).map(|cell| [cell % 41, cell / 41].map(|index| f64::from(index - 20) * width / 40.0));
        let positions = offsets.map(|[x, y]| [east + x, north + y].map(f64::round));
        let [x, y] = positions.max_by_key(|&[x, y]| (rise * compute_height(x, y)) as i64).unwrap_or_default();
        format_feature(compute_height(x, y), "Point", json!([x, y]))
    };
    let lines =
        trace_isolines(NODE_COUNTS, CONTOUR_INTERVAL, |x, y| compute_height(x * NODE_SPACING, y * NODE_SPACING));
    let features: Vec<String> =
        lines.into_iter().map(format_line).chain(MOUNDS.iter().map(format_spot_height)).collect();
    format!("{{\"type\":\"FeatureCollection\",\"features\":[\n{}\n]}}\n", features.join(",\n"))
}
