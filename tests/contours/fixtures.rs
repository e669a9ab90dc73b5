//! Contour maps of analytic surfaces, the files that hold them, and error measurements.

use serde_json::{Value, json};
use snowlay::terrain::contours::{ContourLine, ContourMap, Contours, Method};
use snowlay::terrain::{Error, Grid, Heightmap, Source};

use crate::common::assertions::{assert_contains_all, format_warnings};
use crate::common::directory::TestDirectory;
use crate::tracer::trace_isolines;

pub const INTERVAL: f64 = 10.0;

/// Traces the contour lines of `compute_height` from 0 to `size - 1` metres on both axes.
pub fn trace_contours(size: usize, compute_height: impl Fn(f64, f64) -> f64) -> ContourMap {
    build_map(
        trace_isolines([size; 2], INTERVAL, compute_height)
            .into_iter()
            .map(|(height, points)| ContourLine { height, points }),
    )
}

pub fn build_map(lines: impl IntoIterator<Item = ContourLine>) -> ContourMap {
    ContourMap { lines: lines.into_iter().collect(), ..ContourMap::default() }
}

/// Returns a grid of 1 m cells whose centres are the nodes that [`trace_contours`] samples.
pub fn build_grid(size: usize) -> Grid {
    Grid { west: -0.5, north: size as f64 - 0.5, ..Grid::centred(size, size, 1.0) }
}

pub fn interpolate_spline(map: &ContourMap, size: usize) -> Heightmap {
    map.heightmap(build_grid(size), Method::Spline).unwrap()
}

/// Interpolates the height at a `point` in map coordinates bilinearly.
pub fn sample_height(heightmap: &Heightmap, point: [f64; 2]) -> f64 {
    let ([x, y], grid) = (heightmap.grid.locate(point), &heightmap.grid);
    let (column, row) = ((x as usize).min(grid.columns - 2), (y as usize).min(grid.rows - 2));
    let lerp = |[a, b]: [f64; 2], t: f64| a + (b - a) * t;
    let sample_row =
        |row: usize| lerp([column, column + 1].map(|column| heightmap.at(column, row).into()), x - column as f64);
    lerp([row, row + 1].map(sample_row), y - row as f64)
}

/// Returns the RMS and the maximum error in contour intervals, over the cells where the expected height is not NaN.
pub fn measure_errors(heightmap: &Heightmap, compute_expected_height: impl Fn(f64, f64) -> f64) -> [f64; 2] {
    let column_count = heightmap.grid.columns;
    let compute_error = |(cell, &height): (usize, &f32)| {
        assert!(height.is_finite());
        let [x, y] = heightmap.grid.to_map([(cell % column_count) as f64, (cell / column_count) as f64]);
        (f64::from(height) - compute_expected_height(x, y)).abs() / INTERVAL
    };
    let errors: Vec<f64> =
        heightmap.heights.iter().enumerate().map(compute_error).filter(|error| !error.is_nan()).collect();
    let squared_sum: f64 = errors.iter().map(|error| error * error).sum();
    [(squared_sum / errors.len() as f64).sqrt(), errors.into_iter().fold(0.0, f64::max)]
}

pub fn build_ring(height: f64, [x, y]: [f64; 2], radius: f64) -> ContourLine {
    let directions = (0..=90).map(|index| f64::from(index % 90 * 4).to_radians().sin_cos());
    ContourLine { height, points: directions.map(|(sin, cos)| [x + radius * cos, y + radius * sin]).collect() }
}

/// Returns three rings at 990, 1000 and 1010 m in projected coordinates, which are exact in decimal text.
pub fn build_hill() -> Vec<ContourLine> {
    let mut lines = [(990.0, 300.0), (1000.0, 200.0), (1010.0, 100.0)]
        .map(|(height, radius)| build_ring(height, [523_000.0, 5_249_000.0], radius));
    let coordinates = lines.iter_mut().flat_map(|line| &mut line.points).flatten();
    coordinates.for_each(|coordinate| *coordinate = (*coordinate * 4.0).round() / 4.0);
    lines.into()
}

/// Converts `lines` to GeoJSON. `build_properties` gets the index and the height of each line.
pub fn to_geojson(lines: &[ContourLine], build_properties: impl Fn(usize, f64) -> Value) -> Value {
    let to_feature = |(index, line): (usize, &ContourLine)| {
        let geometry = json!({ "type": "LineString", "coordinates": line.points });
        json!({ "type": "Feature", "properties": build_properties(index, line.height), "geometry": geometry })
    };
    json!({ "type": "FeatureCollection", "features": lines.iter().enumerate().map(to_feature).collect::<Vec<_>>() })
}

impl TestDirectory {
    /// Writes a contour file and returns the options that read it.
    pub fn write_contours(&self, name: &str, content: impl AsRef<[u8]>) -> Contours {
        Contours::new([self.write(name, content)])
    }

    /// Writes [`build_hill`] to `a.geojson`.
    pub fn write_hill(&self, build_properties: impl Fn(usize, f64) -> Value) -> Contours {
        self.write_contours("a.geojson", to_geojson(&build_hill(), build_properties).to_string())
    }
}

/// Returns the map and the warnings.
#[track_caller]
pub fn read_map(options: &Contours) -> (ContourMap, Vec<String>) {
    let mut warnings = Vec::new();
    let map = options.read(&mut warnings).unwrap_or_else(|error| panic!("{error}"));
    (map, format_warnings(&warnings))
}

pub fn get_line_heights(map: &ContourMap) -> Vec<f64> {
    map.lines.iter().map(|line| line.height).collect()
}

#[track_caller]
pub fn assert_rejected(options: &Contours, expected_substrings: &[&str]) {
    let error: Error = options.heightmap(&mut Vec::new()).map(drop).unwrap_err();
    assert_contains_all(&error.to_string(), expected_substrings);
}
