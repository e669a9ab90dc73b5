//! Small-scale mesh artifacts: jagged boundaries, creases, spikes and stretched textures.

use nalgebra::{Vector2, Vector3};

use crate::common::assertions::{assert_all_between, assert_between};
use crate::cross_section::{ALL_HEIGHTS, CrossSection, iter_sample_positions};
use crate::runner::cover_soups;
use crate::shapes::*;
use crate::statistics::{compute_mean_absolute_difference, compute_range, find_max};

fn merge_and_rotate(parts: &[Soup], degrees: f64) -> [Soup; 1] {
    [map_vertices(parts.concat(), |point| rotate_about_y(point, -degrees))]
}

/// The surface heights along Z at `x`, in the local frame of a scene that was rotated by `degrees`.
fn sample_tops_along_z(snow: &[snowlay::scene::AddedMesh], x: f64, degrees: f64) -> Vec<f64> {
    let [x, _, z] = rotate_about_y([x, 0.0, 0.0], -degrees);
    CrossSection::from_plane(snow, [x, z], 90.0 + degrees).sample_top_profile(-1.0..1.0, ALL_HEIGHTS)
}

/// A ball with a radius of 30 cm, whose sides pass through every slope.
fn build_ball() -> Soup {
    let compute_point = |step: i32| (3.75 * f64::from(step)).to_radians().sin_cos();
    let profile: Vec<[f64; 2]> = (0..=48).map(compute_point).map(|(sin, cos)| [0.3 * sin, 1.0 + 0.3 * cos]).collect();
    build_lathe(&profile, 96)
}

#[test]
fn cap_on_ball_ends_without_teeth() {
    for (flags, max_step) in [("--depth 0.15 --detail 2cm", 0.005), ("--depth 0.04 --detail 1cm", 0.002)] {
        let cover = cover_soups(&[build_ball()], flags);
        let measure_bottom =
            |step| CrossSection::from_plane(&cover.snow, [0.0; 2], 3.0 * f64::from(step) + 0.4).measure_bottom();
        let heights: Vec<f64> = (0..60).map(measure_bottom).collect();
        // The sections are 1.5 cm apart. The raw boundary of the columns has mean steps of 6 mm and 3 mm.
        assert_between(compute_mean_absolute_difference(&heights[1..], &heights[..59]), 0.0, max_step);
    }
}

#[test]
fn cap_on_ball_ends_on_its_support_and_has_no_black_underside() {
    for flags in ["--depth 0.04 --detail 1cm", "--depth 0.015 --detail 6mm"] {
        let cover = cover_soups(&[build_ball()], flags);
        let snow = &cover.snow[0];
        let get_position = |&vertex: &u32| Vector3::from(snow.positions[vertex as usize]) - Vector3::y();
        let mut lowest_points = [Vector3::y(); 36];
        for corners in &snow.triangles {
            let positions @ [a, b, c] = corners.each_ref().map(get_position);
            let face_normal = (b - a).cross(&(c - a)).normalize();
            let normals = corners.map(|corner| Vector3::from(snow.normals[corner as usize]).cast());
            // A renderer draws a triangle black where its shading normal opposes it.
            if normals.contains(&-Vector3::y()) {
                let is_opposed = |normal: &Vector3<f64>| *normal != -Vector3::y() && normal.dot(&face_normal) < -0.31;
                assert!(!normals.iter().any(is_opposed), "{flags}: {normals:?} at {a}");
            }
            for position in positions {
                let point = &mut lowest_points[(position.z.atan2(position.x).to_degrees() / 10.0 + 18.0) as usize % 36];
                *point = if position.y < point.y { position } else { *point };
            }
        }
        // The facets of the ball are within 0.2 mm of its radius.
        assert_all_between(&lowest_points.map(|point| point.norm() - 0.3), -0.003, 0.0002);
    }
}

#[test]
fn uvs_are_not_stretched_on_solid_snow() {
    let snow = &cover_soups(&[build_ball()], "--depth 0.1").snow[0];
    let compute_area_ratio = |corners: &[u32; 3]| {
        let [a, b, c] = corners.map(|corner| Vector3::from(snow.positions[corner as usize]));
        let [u, v, w] = corners.map(|corner| Vector2::from(snow.uvs[corner as usize]).cast::<f64>());
        let area_vector = (b - a).cross(&(c - a));
        let is_top = corners.iter().all(|&corner| snow.normals[corner as usize][1] > -0.99);
        (is_top && area_vector.norm() > 1e-6).then(|| (v - u).perp(&(w - u)).abs() / area_vector.norm())
    };
    let ratios: Vec<f64> = snow.triangles.iter().filter_map(compute_area_ratio).collect();
    // Three projection axes would give down to half of the largest ratio.
    assert_all_between(&ratios, 0.74 * find_max(&ratios), f64::INFINITY);
}

#[test]
fn contact_line_on_leaning_wall_is_level() {
    let ledge = build_extrusion(&[[-0.08, 2.0], [0.0, 1.0], [0.25, 1.0], [0.25, 0.0]], 2.0);
    let cover = cover_soups(&merge_and_rotate(&[ledge], 4.0), "--depth 0.12 --relief 0 --detail 0.017");
    let top_heights = sample_tops_along_z(&cover.snow, 0.0, 4.0);
    // The bound is two spacings. The contact dips where sites on the wall have drop edges, which act as short rims.
    assert!(top_heights[0] > 1.08 && compute_range(&top_heights) < 0.034, "{top_heights:?}");
}

#[test]
fn snow_on_step_merges_with_ground_without_dimples() {
    let tread = build_box([-0.6, 0.13, -2.0], [0.04, 0.18, 2.0]);
    let cover = cover_soups(
        &merge_and_rotate(&[build_ground(3.0), build_box([-0.6, 0.0, -2.0], [0.0, 0.13, 2.0]), tread], 17.0),
        "--depth 0.2 --relief 0",
    );
    let top_heights = sample_tops_along_z(&cover.snow, 0.04, 17.0);
    // The surface must be above the tread, whose top is at 0.18.
    assert!(top_heights[0] > 0.18 && compute_range(&top_heights) < 0.01, "{top_heights:?}");
}

#[test]
fn crevice_overflow_creates_no_spike() {
    let cover = cover_soups(
        &[build_ground(2.0), build_box([-0.5, 0.04, -0.5], [0.5, 0.07, 0.5])],
        "--depth 0.3 --flutter 1 --relief 0",
    );
    for z in iter_sample_positions(-0.7..0.7) {
        assert_all_between(&CrossSection::from_z(&cover.snow, z).sample_top_profile(-0.8..0.8, ALL_HEIGHTS), 0.25, 0.4);
    }
}

#[test]
fn rim_face_normals_match_vertex_normals() {
    let cover = cover_soups(&[build_lathe(&[[0.0, 1.0], [0.4, 1.0], [0.4, 0.0]], 64)], "--depth 0.1 --relief 0");
    let snow = &cover.snow[0];
    let (mut creased_area, mut total_area) = (0.0, 0.0);
    for corners in &snow.triangles {
        let [a, b, c] = corners.map(|corner| Vector3::from(snow.positions[corner as usize]));
        let shading_normal: Vector3<f32> =
            corners.iter().map(|&corner| Vector3::from(snow.normals[corner as usize])).sum();
        let face_normal = (b - a).cross(&(c - a));
        if face_normal.y > 0.0 {
            total_area += face_normal.norm();
            creased_area +=
                face_normal.norm() * f64::from(face_normal.angle(&shading_normal.cast()) > 15_f64.to_radians());
        }
    }
    assert!(creased_area < 0.05 * total_area, "{creased_area} of {total_area}");
}

#[test]
fn uvs_are_not_stretched_on_steep_face() {
    let cover = cover_soups(&[build_roof(0.5, 0.0, 71.0, 1.0)], "--depth 0.2");
    let dusting = &cover.dusting[0];
    let compute_world_and_uv_areas = |corners: &[u32; 3]| {
        let [a, b, c] = corners.map(|corner| Vector3::from(dusting.positions[corner as usize]));
        let [u, v, w] = corners.map(|corner| Vector2::from(dusting.uvs[corner as usize]).cast::<f64>());
        ((b - a).cross(&(c - a)).norm(), (v - u).perp(&(w - u)).abs())
    };
    let (world_area, uv_area) = dusting
        .triangles
        .iter()
        .map(compute_world_and_uv_areas)
        .fold((0.0, 0.0), |sum, areas| (sum.0 + areas.0, sum.1 + areas.1));
    let [min_u, max_u] =
        [f64::min, f64::max].map(|select| dusting.uvs.iter().map(|uv| f64::from(uv[0])).reduce(select).unwrap());
    // U spans the roof's 2 m length. A top-down projection would give cos 71° = 0.33 of the area.
    assert!(uv_area / ((max_u - min_u) / 2.0).powi(2) > 0.8 * world_area);
}

#[test]
fn ridge_through_scene_centre_is_rounded() {
    let cover = cover_soups(&[build_roof(1.5, 1.5, 36.0, 1.5)], "--depth 0.1 --relief 0");
    let section = CrossSection::from_z(&cover.snow, 0.1);
    assert!(section.measure_thickness(0.0, ALL_HEIGHTS) > 0.0, "the ridge is bare");
    // Without rounding, the surface would descend from the ridge at the roof's 36°.
    assert!(section.measure_descent_angle(0.0..0.03, ALL_HEIGHTS) < 15.0);
}

#[test]
fn near_vertical_roof_retains_less_than_steep_roof() {
    let measure_resting_volume = |pitch_degrees: f64| {
        cover_soups(&[build_roof(0.6, 0.0, pitch_degrees, 1.0)], "--depth 0.2 --relief 0").report.volume.resting
    };
    let [volume_at_70, volume_at_80] = [70.0, 80.0].map(measure_resting_volume);
    assert!(volume_at_80 < 0.5 * volume_at_70, "{volume_at_80} at 80° and {volume_at_70} at 70°");
}

#[test]
fn dusting_covers_shingle_steps() {
    let courses = (0..8).flat_map(|course| [[0.25 * f64::from(course), 0.003], [0.25 * f64::from(course + 1), 0.0]]);
    let profile: Vec<[f64; 2]> = courses.collect();
    let cover =
        cover_soups(&merge_and_rotate(&[build_extrusion(&profile, 1.0)], 17.0), "--depth 2mm --detail 3cm --relief 0");
    let section = CrossSection::from_plane(&cover.dusting[..1], [0.0, 0.0], 17.0);
    for step_x in [0.5, 0.75, 1.0, 1.25, 1.5] {
        assert!(section.measure_top(step_x + 0.001, ALL_HEIGHTS) > 0.0029, "{step_x}");
    }
}
