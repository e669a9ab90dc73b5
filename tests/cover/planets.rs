//! Radial up: gravity points towards a centre.

use std::f64::consts::PI;

use nalgebra::Vector3;
use snowlay::{Cover, Error};

use crate::common::assertions::{assert_all_between, assert_all_near, assert_between, assert_near};
use crate::invariants::compute_total_volume;
use crate::runner::{are_meshes_identical, cover_soups, parse_settings};
use crate::shapes::*;

const RADIUS: f64 = 3.0;

fn build_sphere() -> Soup {
    let meridian: Vec<[f64; 2]> =
        (0..=64).map(|step| (PI * f64::from(step) / 64.0).sin_cos()).map(|(x, y)| [RADIUS * x, RADIUS * y]).collect();
    build_lathe(&meridian, 128)
}

fn compute_radius(point: Point) -> f64 {
    Vector3::from(point).norm()
}

/// The depths of the sites whose support altitude above `RADIUS` satisfies `is_selected`.
fn collect_site_depths(cover: &Cover, is_selected: impl Fn(f64) -> bool) -> Vec<f64> {
    let compute_support_altitude =
        |site: &&snowlay::SiteSample| site.top.coords.norm() - f64::from(site.depth) - RADIUS;
    let selected_sites = cover.sites.iter().filter(|site| is_selected(compute_support_altitude(site)));
    let depths: Vec<f64> = selected_sites.map(|site| site.depth.into()).collect();
    assert!(!depths.is_empty());
    depths
}

#[test]
fn sphere_gets_uniform_seamless_shell() {
    let cover = cover_soups(&[build_sphere()], "--up radial --depth 0.1 --relief 0");
    // The area of the tessellated sphere is 0.2% below the analytic area.
    assert_near(cover.report.volume.fallen, 0.4 * PI * RADIUS * RADIUS, 0.005 * cover.report.volume.fallen);
    assert_near(compute_total_volume(&cover.snow), cover.report.volume.resting, 0.05 * cover.report.volume.resting);
    let compute_altitudes = |corners: [Point; 3]| corners.map(|corner| compute_radius(corner) - RADIUS);
    for altitudes in collect_triangles(&cover.snow[0]).into_iter().map(compute_altitudes) {
        // A seam would have a triangle that joins the top to the underside.
        assert_all_near(&altitudes, if altitudes[0] > 0.05 { 0.1 } else { 0.0 }, 0.006);
    }
}

#[test]
fn roof_occludes_ground_at_any_position_on_planet() {
    for direction in [Vector3::x(), Vector3::new(-1.0, -1.0, 0.4).normalize(), Vector3::new(0.7, 0.6, 0.3).normalize()]
    {
        let rotation = nalgebra::Rotation3::rotation_between(&Vector3::y(), &direction).unwrap();
        let roof = map_vertices(build_box([-0.6, 3.4, -0.6], [0.6, 3.45, 0.6]), |point| {
            (rotation * Vector3::from(point)).into()
        });
        let cover =
            cover_soups(&[build_sphere(), roof], "--up radial --centre 0,0,0 --depth 0.05 --material sand --aor 90");
        assert!(
            cover.sites.iter().all(|site| site.depth == 0.0
                || site.top.coords.norm() > 3.4
                || site.top.coords.angle(&direction) > 0.16)
        );
        assert_all_near(&collect_site_depths(&cover, |altitude| altitude > 0.44), 0.05, 1e-4);
    }
}

#[test]
fn sand_slides_off_steep_peak_and_stays_in_scene() {
    let peak = build_lathe(&[[0.0, 4.2], [0.7, 2.85]], 48);
    let cover =
        cover_soups(&[build_sphere(), peak], "--up radial --centre 0,0,0 --depth 0.05 --material sand --detail 0.04");
    assert_eq!(cover.report.volume.left_scene, 0.0);
    assert_all_near(&collect_site_depths(&cover, |altitude| altitude > 0.5), 0.0, 1e-3);
    assert!(collect_site_depths(&cover, |_| true).into_iter().any(|depth| depth > 0.1));
}

#[test]
fn snow_line_is_distance_from_centre() {
    let ellipsoid = map_vertices(build_sphere(), |[x, y, z]| [1.3 * x, y, z]);
    let cover = cover_soups(&[ellipsoid], "--up radial --depth 0.1 --relief 0 --snow-line 3.6");
    assert_all_between(&collect_site_depths(&cover, |altitude| altitude > 0.7), 0.09, 0.11);
    assert_all_near(&collect_site_depths(&cover, |altitude| altitude < 0.3), 0.0, 1e-4);
}

#[test]
fn geometry_below_the_snow_line_needs_few_sites() {
    let parts = [build_yard(), build_box([3.0, 0.0, 0.0], [3.5, 8.0, 0.5])];
    let [all, high] = ["", "--snow-line 7"].map(|flags| cover_soups(&parts, &format!("--depth 0.1 {flags}")));
    assert!(3 * high.sites.len() < 2 * all.sites.len(), "{} of {} sites", high.sites.len(), all.sites.len());
    let is_on_tower = |site: &&snowlay::SiteSample| site.position[1] > 7.9;
    let [all_count, high_count] = [all, high].map(|cover| cover.sites.iter().filter(is_on_tower).count());
    assert_near(high_count as f64 / all_count as f64, 1.0, 0.1);
}

#[test]
fn distant_centre_approximates_uniform_up() {
    let [flat, radial] = ["", "--up radial --centre 0,-50000,0"]
        .map(|flags| cover_soups(&[build_yard()], &format!("--depth 0.1 {flags}")));
    assert!(!flat.snow.is_empty());
    assert_near(
        compute_total_volume(&radial.snow),
        compute_total_volume(&flat.snow),
        0.02 * compute_total_volume(&flat.snow),
    );
}

#[test]
fn radial_output_is_bit_identical_across_thread_counts() {
    let cover_cube = |threads: usize| {
        cover_soups(
            &[build_box([-1.0; 3], [1.0; 3])],
            &format!("--up radial --depth 0.1 --detail 0.05 --layers 2 --threads {threads}"),
        )
    };
    let [one_thread, three_threads] = [1, 3].map(cover_cube);
    assert!(!one_thread.snow.is_empty() && are_meshes_identical(&one_thread, &three_threads));
}

#[test]
fn flags_incompatible_with_radial_up_are_rejected_by_name() {
    let expect_cover_error =
        |flags: &str| snowlay::cover(&build_scene(&[build_sphere()]), &parse_settings(flags)).err().unwrap();
    for flag in ["--ground 1", "--wind 5", "--sky-map word.png", "--share-instances"] {
        let message = expect_cover_error(&format!("--up radial {flag}")).to_string();
        assert!(message.starts_with(flag.split(' ').next().unwrap()) && message.contains("radial"), "{message}");
    }
    assert!(matches!(expect_cover_error("--centre 0,0,0"), Error::CentreWithoutRadialUp));
}

#[test]
fn seams_that_cohesion_closes_in_a_cave_leave_finite_boundaries() {
    let cave = build_lathe(&[[0.0, 0.0], [4.0, 0.0], [5.0, 1.5], [3.0, 3.0], [0.8, 3.5], [0.8, 4.0], [7.0, 3.0]], 24);
    for seed in 1..=3 {
        let cover = cover_soups(
            std::slice::from_ref(&cave),
            &format!("--up radial --aor-spread 30 --max-sites 10000 --seed {seed}"),
        );
        assert_between(cover.report.triangles.snow as f64, 1e3, 1e5);
    }
}
