//! Compares the interpolated surface with the analytic surface from which its lines were traced.

use snowlay::Length;
use snowlay::terrain::contours::{ContourLine, ContourMap, Contours, Method, SpotHeight};

use crate::common::runners::run_in_thread_pool;
use crate::fixtures::{
    INTERVAL, build_grid, build_map, build_ring, interpolate_spline, measure_errors, read_map, sample_height,
    trace_contours,
};
use crate::landscape::sample_ridged_noise;

const GRID_SIZE: usize = 161;
const CENTRE: [f64; 2] = [80.0; 2];

fn compute_rough_height(x: f64, y: f64) -> f64 {
    130.0 * sample_ridged_noise(x / 110.0, y / 110.0, 4)
}

fn compute_cone_height(x: f64, y: f64) -> f64 {
    127.0 - (x - 80.0).hypot(y - 80.0)
}

/// Returns the parts of the lines on which `is_kept` holds.
fn clip_lines(map: &ContourMap, is_kept: impl Fn([f64; 2]) -> bool) -> ContourMap {
    let split_line = |line: &ContourLine| -> Vec<ContourLine> {
        let parts = line.points.split(|&point| !is_kept(point)).filter(|points| points.len() > 1);
        parts.map(|points| ContourLine { height: line.height, points: points.to_vec() }).collect()
    };
    build_map(map.lines.iter().flat_map(split_line))
}

#[test]
fn plane_is_reconstructed_without_terraces() {
    let compute_plane_height = |x: f64, y: f64| 3.0 + 0.5 * x + 0.2 * y;
    // Near the boundary, the nearest point of a line can be outside the map.
    let compute_interior_height = |x: f64, y: f64| {
        if (x - 80.0).abs().max((y - 80.0).abs()) < 60.0 { compute_plane_height(x, y) } else { f64::NAN }
    };
    let [_, max_error] = measure_errors(
        &interpolate_spline(&trace_contours(GRID_SIZE, compute_plane_height), GRID_SIZE),
        compute_interior_height,
    );
    assert!(max_error < 0.02, "{max_error}");
}

#[test]
fn cone_has_constant_slope_on_and_between_lines() {
    let heightmap = interpolate_spline(&trace_contours(GRID_SIZE, compute_cone_height), GRID_SIZE);
    for (radius, degrees) in (18..70).flat_map(|radius| (0..360).step_by(7).map(move |degrees| (radius, degrees))) {
        let (sin, cos) = f64::from(degrees).to_radians().sin_cos();
        let [inner, outer] =
            [radius, radius + 1].map(f64::from).map(|r| sample_height(&heightmap, [80.0 + r * cos, 80.0 + r * sin]));
        assert!((inner - outer - 1.0).abs() < 0.08, "{} at {radius} m, {degrees}°", inner - outer);
    }
}

#[test]
fn spline_preserves_lines_and_bands_and_has_lower_error_than_nearest_three() {
    let map = trace_contours(GRID_SIZE, compute_rough_height);
    let heightmap = interpolate_spline(&map, GRID_SIZE);
    let [rms_error, max_error] = measure_errors(&heightmap, compute_rough_height);
    let [nearest_three_error, _] =
        measure_errors(&map.heightmap(build_grid(GRID_SIZE), Method::NearestThree).unwrap(), compute_rough_height);
    assert!(
        rms_error < 0.13 && rms_error < 0.5 * nearest_three_error && max_error < 0.8,
        "{rms_error} {nearest_three_error} {max_error}"
    );

    let compute_band_centre = |x, y| ((compute_rough_height(x, y) / INTERVAL).floor() + 0.5) * INTERVAL;
    assert!(measure_errors(&heightmap, compute_band_centre)[1] < 0.501);
    let compute_line_errors = |line: &ContourLine| {
        Vec::from_iter(line.points.iter().map(|&point| sample_height(&heightmap, point) - line.height))
    };
    let line_errors: Vec<f64> =
        map.lines.iter().flat_map(compute_line_errors).map(|error| error.abs() / INTERVAL).collect();
    assert!(
        line_errors.iter().sum::<f64>() < 0.005 * line_errors.len() as f64
            && line_errors.iter().all(|&error| error < 0.1)
    );

    // Terraces would give a peak in the histogram of heights within a band.
    let mut histogram = [0; 10];
    heightmap.heights.iter().for_each(|height| histogram[(height + 0.5) as usize % 10] += 1);
    assert!(histogram.iter().all(|&count| count * 100 < heightmap.heights.len() * 14), "{histogram:?}");
}

#[test]
fn hills_between_lines_of_equal_height_are_not_flat() {
    // A distant peak defines the next level.
    let compute_height = |x: f64, y: f64| {
        20.1 + 6.0 * (x / 5.0).sin() * (y / 6.0).sin() + 3.5 * (x / 9.0 + y / 13.0).cos() + (20.0 - x.hypot(y)).max(0.0)
    };
    let heightmap = interpolate_spline(&trace_contours(GRID_SIZE, compute_height), GRID_SIZE);
    assert!(
        measure_errors(&heightmap, compute_height)[0] < 0.5 * measure_errors(&heightmap, |_, _| 20.0)[0],
        "{:?}",
        measure_errors(&heightmap, compute_height)
    );
}

#[test]
fn summits_pits_and_craters_do_not_depend_on_line_direction() {
    for (heights, expected_range) in
        [([10.0, 20.0, 30.0], 34.0..40.0), ([30.0, 20.0, 10.0], 0.0..6.0), ([10.0, 20.0, 20.0], 10.0..16.0)]
    {
        for reversed_index in 0..3 {
            let mut lines = [0, 1, 2].map(|index| build_ring(heights[index], CENTRE, 70.0 - 20.0 * index as f64));
            lines[reversed_index].points.reverse();
            let centre_height = sample_height(&interpolate_spline(&build_map(lines), GRID_SIZE), CENTRE);
            assert!(expected_range.contains(&centre_height), "{heights:?} gives {centre_height}");
        }
    }
}

#[test]
fn wide_summit_above_steep_slopes_is_dome() {
    let heightmap = interpolate_spline(
        &build_map([build_ring(10.0, CENTRE, 70.0), build_ring(20.0, CENTRE, 65.0), build_ring(30.0, CENTRE, 60.0)]),
        GRID_SIZE,
    );
    let heights = [55.0, 45.0, 30.0, 0.0].map(|radius| sample_height(&heightmap, [80.0 + radius, 80.0]));
    assert!(heights.is_sorted_by(|outer, inner| outer + 0.1 < *inner) && heights[3] < 40.0, "{heights:?}");
}

#[test]
fn spot_height_raises_whole_summit_also_past_next_level() {
    for height in [33.0, 39.0, 47.0] {
        let mut map =
            build_map([build_ring(10.0, CENTRE, 70.0), build_ring(20.0, CENTRE, 50.0), build_ring(30.0, CENTRE, 30.0)]);
        map.spots.push(SpotHeight { height, point: [80.3, 79.6] });
        let heightmap = interpolate_spline(&map, GRID_SIZE);
        assert!((sample_height(&heightmap, [80.3, 79.6]) - height).abs() < 0.05);
        let halfway_fraction = (sample_height(&heightmap, [95.0, 80.0]) - 30.0) / (height - 30.0);
        assert!((0.4..1.2).contains(&halfway_fraction), "{halfway_fraction} for {height}");
    }
}

#[test]
fn single_shoreline_and_spot_height_give_island() {
    let mut map = build_map([build_ring(0.0, CENTRE, 50.0)]);
    map.spots.push(SpotHeight { height: 40.0, point: CENTRE });
    let heightmap = interpolate_spline(&map, GRID_SIZE);
    assert!(sample_height(&heightmap, [105.0, 80.0]) > 15.0 && sample_height(&heightmap, [150.0, 80.0]) < -2.0);
}

#[test]
fn irregular_intervals_and_duplicate_lines_keep_error_small() {
    let mut map = trace_contours(GRID_SIZE, compute_cone_height);
    map.lines.retain(|line| ![70.0, 90.0, 100.0].contains(&line.height));
    map.lines.extend(map.lines.clone().into_iter().step_by(2));
    let [_, max_error] = measure_errors(&interpolate_spline(&map, GRID_SIZE), |x, y| {
        Some(compute_cone_height(x, y)).filter(|z| (50.0..115.0).contains(z)).unwrap_or(f64::NAN)
    });
    assert!(max_error < 0.06, "{max_error}");
}

#[test]
fn gaps_and_split_lines_keep_error_small() {
    let map = trace_contours(GRID_SIZE, compute_rough_height);
    let [reference_error, _] = measure_errors(&interpolate_spline(&map, GRID_SIZE), compute_rough_height);
    let split_into_segments = |line: &ContourLine| {
        Vec::from_iter(line.points.windows(2).map(|pair| ContourLine { points: pair.into(), ..*line }))
    };
    let map_with_gaps = clip_lines(&map, |[x, y]| !(20.0..25.0).contains(&((x + 0.4 * y) % 50.0)));
    for map in [build_map(map.lines.iter().flat_map(split_into_segments)), map_with_gaps] {
        let [rms_error, max_error] = measure_errors(&interpolate_spline(&map, GRID_SIZE), compute_rough_height);
        assert!(
            rms_error < 1.25 * reference_error && max_error < 1.0,
            "RMS {rms_error}, maximum {max_error}, reference RMS {reference_error}"
        );
    }
}

#[test]
fn clipped_lines_keep_interior_error_small_and_extrapolation_bounded() {
    let compute_boundary_distance =
        |x: f64, y: f64| 55.0 + 12.0 * (5.0 * (y - 80.0).atan2(x - 80.0)).sin() - (x - 80.0).hypot(y - 80.0);
    let compute_interior_height =
        |x, y| if compute_boundary_distance(x, y) > 4.0 { compute_rough_height(x, y) } else { f64::NAN };
    let map = trace_contours(GRID_SIZE, compute_rough_height);
    let clipped_map = clip_lines(&map, |[x, y]| compute_boundary_distance(x, y) > 0.0);
    let heightmap = interpolate_spline(&clipped_map, GRID_SIZE);
    let ([reference_error, _], [rms_error, _]) = (
        measure_errors(&interpolate_spline(&map, GRID_SIZE), compute_interior_height),
        measure_errors(&heightmap, compute_interior_height),
    );
    assert!(rms_error < 1.3 * reference_error, "RMS {rms_error}, reference RMS {reference_error}");
    let iter_levels = || clipped_map.lines.iter().map(|line| line.height as f32);
    let [min_height, max_height] = heightmap.height_range().unwrap();
    assert!(
        iter_levels().any(|level| level < min_height + 15.0) && iter_levels().any(|level| level > max_height - 15.0)
    );
}

#[test]
fn both_methods_interpolate_scattered_points() {
    let compute_height = |x: f64, y: f64| 30.0 * (x / 30.0).sin() * (y / 40.0).cos();
    let positions =
        (0..500).map(|index| [0.754_877, 0.569_840].map(|step| (f64::from(index) * step % 1.0 * 160.0).round()));
    let spots = positions.map(|point| SpotHeight { height: compute_height(point[0], point[1]), point });
    let map = ContourMap { spots: spots.collect(), ..ContourMap::default() };
    for (method, max_rms_error) in [(Method::Spline, 0.06), (Method::NearestThree, 0.2)] {
        let heightmap = map.heightmap(build_grid(GRID_SIZE), method).unwrap();
        assert!(map.spots.iter().all(|spot| (sample_height(&heightmap, spot.point) - spot.height).abs() < 0.02));
        assert!(
            measure_errors(&heightmap, compute_height)[0] < max_rms_error,
            "{method:?}: {:?}",
            measure_errors(&heightmap, compute_height)
        );
    }
}

#[test]
fn nearest_three_ignores_points_behind_line() {
    let mut map = build_map([ContourLine { height: 10.0, points: vec![[5.0, -36.0], [5.0, 44.0]] }]);
    let spots = [(99.0, [6.0, 4.0]), (1.0, [4.0, 2.0]), (2.0, [4.0, 8.0]), (4.0, [0.0, 4.0])];
    map.spots.extend(spots.map(|(height, point)| SpotHeight { height, point }));
    let heightmap = map.heightmap(build_grid(9), Method::NearestThree).unwrap();
    assert_eq!(
        sample_height(&heightmap, [4.0, 4.0]),
        (1.0 / 2.0 + 2.0 / 4.0 + 4.0 / 4.0) / (1.0 / 2.0 + 1.0 / 4.0 + 1.0 / 4.0)
    );
}

#[test]
fn tiles_have_no_seams_and_result_is_independent_of_thread_count() {
    let map = trace_contours(441, compute_rough_height);
    let interpolate_in_pool = |thread_count| run_in_thread_pool(thread_count, || interpolate_spline(&map, 441));
    let tiled_heightmap = interpolate_in_pool(1);
    assert_eq!(tiled_heightmap.heights, interpolate_in_pool(3).heights);
    // This grid fits in one tile, and spans the seams of the tiled result.
    let subgrid = map.grid(Some(Length::from_metres(1.0)), Some([149.5, 149.5, 290.5, 290.5])).unwrap();
    let [rms_error, max_error] = measure_errors(&map.heightmap(subgrid, Method::Spline).unwrap(), |x, y| {
        sample_height(&tiled_heightmap, [x, y])
    });
    assert!(rms_error < 0.005 && max_error < 0.06, "{rms_error} {max_error}");
}

#[test]
fn example_map_interpolates_its_spot_heights() {
    let (map, warnings) = read_map(&Contours::new([concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/fell.geojson")]));
    let heightmap = map.heightmap(map.grid(Some(Length::from_metres(10.0)), None).unwrap(), Method::Spline).unwrap();
    assert_eq!((heightmap.grid.columns, heightmap.grid.rows, map.spots.len(), warnings.len()), (240, 180, 3, 0));
    assert!(map.spots.iter().all(|spot| (sample_height(&heightmap, spot.point) - spot.height).abs() < 0.2));
}
