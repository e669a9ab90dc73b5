//! Frames of a snowfall, of a thaw and of a weather table.

use snowlay::Cover;
use snowlay::scene::AddedMesh;

use crate::common::assertions::{assert_all_near, assert_between, assert_near};
use crate::common::welded_mesh::WeldedMesh;
use crate::cross_section::{ALL_HEIGHTS, CrossSection, sample_thickness_grid};
use crate::proxy_scenes::{build_named_scene, cover_calmly};
use crate::runner::cover_soups;
use crate::shapes::*;
use crate::statistics::*;
use crate::weather::cover_in_weather;

fn extract_frame(mesh: &AddedMesh, frame: usize) -> AddedMesh {
    let (keyframe, mut still) = (mesh.animation.as_ref().unwrap().sample_frame(frame), mesh.clone());
    let pairs = still.positions.as_flattened_mut().iter_mut().zip(keyframe.offsets.as_flattened());
    pairs.for_each(|(position, &offset)| *position += f64::from(offset));
    AddedMesh { opacities: keyframe.opacities, ..still }
}

/// Returns the height of the snow over `distances` along X, which is negative under the ground.
fn sample_tops(cover: &Cover, frame: usize, distances: std::ops::Range<f64>) -> Vec<f64> {
    CrossSection::from_z(&[extract_frame(&cover.snow[0], frame)], 0.1).sample_top_profile(distances, -1.0..1.0)
}

#[test]
fn each_frame_of_a_fall_has_its_share_and_the_last_is_the_still() {
    let scene = [build_yard()];
    let [still, animated] =
        ["", "--frames 40"].map(|frames| cover_soups(&scene, &format!("--depth 0.2 --detail 6cm {frames}")));
    assert_eq!(
        (&animated.snow[0].positions, &animated.snow[0].triangles),
        (&still.snow[0].positions, &still.snow[0].triangles)
    );
    let final_volume: f64 = crate::invariants::compute_total_volume(&still.snow);
    for frame in [10, 25] {
        let mesh = extract_frame(&animated.snow[0], frame);
        WeldedMesh::new(&mesh.positions, &mesh.triangles).assert_closed_manifold();
        // A rim's overhang grows with its height, so its volume grows faster than the depth.
        assert_near(crate::invariants::compute_total_volume(&[mesh]) / final_volume, frame as f64 / 40.0, 0.02);
    }
}

#[test]
fn snow_fades_in_and_records_its_arrival() {
    let cover = cover_soups(&[build_ground(3.0)], "--depth 0.2 --relief 0 --frames 400");
    let mesh = &cover.snow[0];
    let animation = mesh.animation.as_ref().unwrap();
    assert!(animation.fade_appearance.as_ref().unwrap().speckled && animation.keyframes.len() <= 8);
    let coverages: Vec<f64> = (1..=20)
        .map(|frame| compute_mean(&Vec::from_iter(animation.sample_frame(frame).opacities.into_iter().map(f64::from))))
        .collect();
    let rises: Vec<f64> = coverages.array_windows().map(|[before, after]| after - before).collect();
    assert!(
        coverages[0] < 0.3 && coverages[19] > 0.99 && find_min(&rises) >= 0.0 && find_max(&rises) < 0.25,
        "{coverages:?}"
    );
    // Snow is solid from 4 mm, which is 2% of the fall.
    assert_near(
        compute_mean(&Vec::from_iter(animation.arrival_times.iter().map(|&time| f64::from(time)))),
        0.02,
        0.002,
    );
}

#[test]
fn thaw_follows_the_fall_and_clears_the_sun_before_the_shade() {
    let scene = [build_ground(8.0), build_box([-0.1, 0.0, -7.0], [0.1, 2.0, 7.0])];
    let cover = cover_soups(
        &scene,
        "--depth 0.2 --relief 0 --melt 0.32 --sun-from W --sun-elevation 30 --detail 8cm --frames 40",
    );
    assert_all_near(&sample_tops(&cover, 20, -6.0..-2.0), 0.2, 0.01);
    assert_all_near(&sample_tops(&cover, 30, -6.0..-2.0), 0.04, 0.012);
    assert_all_near(&sample_tops(&cover, 40, 1.2..2.0), 0.2 - 0.4 * 0.32, 0.012);
    let last_frame = extract_frame(&cover.snow[0], 40);
    let mut sunlit_vertices = last_frame.positions.iter().zip(&last_frame.opacities).filter(|([x, ..], _)| *x < -2.0);
    assert!(sunlit_vertices.all(|([_, y, _], &opacity)| *y < 0.0 && opacity < 0.01));
}

#[test]
fn frames_of_a_weather_table_follow_its_clock() {
    let rows = "1d,10cm\n2d,0\n1d,20cm";
    let cover = cover_in_weather(&[build_ground(3.0)], rows, "--compaction 0 --relief 0 --frames 40");
    for (frame, depth) in [(5, 0.05), (10, 0.1), (30, 0.1), (35, 0.2), (40, 0.3)] {
        let thicknesses = sample_thickness_grid(&[extract_frame(&cover.snow[0], frame)], 1.0, ALL_HEIGHTS);
        assert_all_near(&thicknesses, depth, 0.005);
    }
}

#[test]
fn icicles_grow_from_their_roots() {
    let hut = [build_ground(3.0), build_box([-1.6, 0.0, -1.6], [1.6, 3.0, 1.6]), build_roof(2.0, 3.0, 30.0, 2.0)];
    let cover = cover_soups(&hut, "--depth 0.2 --detail 8cm --icicles 0.5 --frames 10");
    let measure_length =
        |frame| extract_frame(&cover.ice[0], frame).positions.iter().map(|point| 3.0 - point[1]).fold(0.0, f64::max);
    assert_between(measure_length(5) / measure_length(10), 0.45, 0.6);
}

#[test]
fn track_advances_with_the_frames_and_a_static_stamp_is_always_there() {
    let objects = [("lawn", build_ground(4.0)), ("crate", build_box([2.9, 0.1, -0.1], [3.3, 0.5, 0.3]))];
    let scene = build_named_scene(&objects, &[("line", &[[-2.0, 0.0, -0.015], [2.0, 0.0, -0.015]])]);
    let cover = cover_calmly(&scene, "--ski-tracks line --stamp crate --frames 20 --stamp-detail 2cm");
    // Frame 10 has half of the depth, and the skier is at X = 0.
    assert_all_near(&sample_tops(&cover, 10, -1.8..-0.3), 0.062, 0.014);
    assert_all_near(&sample_tops(&cover, 10, 0.3..1.8), 0.1, 0.003);
    assert_all_near(&sample_tops(&cover, 10, 3.0..3.2), 0.05, 0.003);
    assert_all_near(&sample_tops(&cover, 20, -1.8..1.8), 0.124, 0.028);
}

#[test]
fn dusting_stays_on_its_support_while_it_fades_in() {
    let cover = cover_soups(&[build_ground(1.0)], "--depth 3mm --frames 20");
    let opacities = [1, 10, 20].map(|frame| {
        let mesh = extract_frame(&cover.dusting[0], frame);
        assert!(mesh.positions.iter().all(|point| point[1] > 0.0), "frame {frame} is under the ground");
        compute_mean(&Vec::from_iter(mesh.opacities.into_iter().map(f64::from)))
    });
    assert!(opacities.is_sorted() && opacities[0] < 0.2 * opacities[2], "{opacities:?}");
}

#[test]
fn thin_snow_hangs_no_curtain_from_a_deck_that_the_peak_buries() {
    let scene = [build_ground(3.0), build_box([-1.0, 0.25, -1.0], [1.0, 0.3, 1.0])];
    let cover = cover_soups(&scene, "--depth 0.5 --relief 0 --melt 0.1 --detail 5cm --frames 100");
    // Frame 5 has a tenth of the fall, so nothing belongs between 0.1 m and the deck.
    let mesh = extract_frame(&cover.snow[0], 5);
    let is_curtain = |triangle: &&[u32; 3]| {
        let heights = triangle.map(|vertex| mesh.positions[vertex as usize][1]);
        find_min(&heights) < 0.1 && find_max(&heights) > 0.25
    };
    assert_eq!(mesh.triangles.iter().filter(is_curtain).count(), 0);
}
