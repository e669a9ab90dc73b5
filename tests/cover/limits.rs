//! Limits on the triangle count, the site count and the run time.

use std::collections::HashSet;

use snowlay::Cover;

use crate::common::assertions::assert_near;
use crate::cross_section::{CrossSection, iter_sample_positions};
use crate::invariants::compute_total_volume;
use crate::runner::{assert_warning_contains, cover_scene, cover_soups, parse_settings};
use crate::selection::build_named_scene;
use crate::shapes::*;

fn count_triangles(cover: &Cover) -> usize {
    cover.report.triangles.snow + cover.report.triangles.dusting
}

#[test]
fn triangle_budget_includes_dusting() {
    let budget = count_triangles(&cover_soups(&[build_yard()], "--depth 0.1")) / 2;
    let simplified = cover_soups(&[build_yard()], &format!("--depth 0.1 --max-triangles {budget}"));
    assert!(simplified.report.triangles.dusting > 0);
    // No simplification step removes half of the triangles.
    assert!(
        (budget / 2..=budget).contains(&count_triangles(&simplified)),
        "{} for {budget}",
        count_triangles(&simplified)
    );
}

#[test]
fn any_triangle_budget_is_met_with_closed_shells() {
    let yard = build_scene(&[build_yard()]);
    for budget in [100, 400] {
        let settings = parse_settings(&format!("--depth 0.2 --detail 8cm --max-triangles {budget}"));
        let triangle_count = count_triangles(&cover_scene(&yard, &settings));
        assert!((budget / 2..=budget).contains(&triangle_count), "{triangle_count} for {budget}");
    }
    let cover = cover_scene(&yard, &parse_settings("--depth 0.2 --detail 8cm --max-triangles 1"));
    assert!(cover.snow.is_empty());
    assert_warning_contains(&cover, "of the snow was left out");
}

fn build_post(index: i32) -> Soup {
    let x = 2.0 + f64::from(index);
    build_box([x, 0.0, 0.0], [x + 0.3, 1.0, 0.3])
}

#[test]
fn triangle_budget_keeps_small_caps_beside_a_large_shell() {
    let parts: Vec<Soup> = (0..8).map(build_post).chain([build_box([-5.0, 0.0, -3.0], [1.0, 1.0, 3.0])]).collect();
    let cover = cover_soups(&parts, "--depth 0.1 --detail 5cm --no-dusting --max-triangles 150");
    let positions = cover.snow.iter().flat_map(|mesh| &mesh.positions).filter(|[x, ..]| *x > 1.7);
    let capped_posts: HashSet<i32> = positions.map(|[x, ..]| x.round() as i32).collect();
    // The budget may omit 5% of the pieces by width, which is one cap.
    assert!(capped_posts.len() >= 7, "{capped_posts:?}");
}

#[test]
fn triangle_budget_omits_the_smallest_shells() {
    let parts: Vec<Soup> = (0..8).map(build_post).chain([build_box([-3.0, 0.0, -2.0], [1.0, 1.0, 2.0])]).collect();
    let cover = cover_soups(&parts, "--depth 0.1 --detail 5cm --no-dusting --max-triangles 200");
    assert!((100..=200).contains(&count_triangles(&cover)), "{}", count_triangles(&cover));
    let section = CrossSection::from_z(&cover.snow, 0.15);
    assert!(section.measure_thickness(-1.0, 0.5..2.0) > 0.05);
}

#[test]
fn triangle_budget_coarsens_the_focus_last() {
    let scene = build_named_scene(&[
        ("hero", build_box([-2.0, 0.0, 0.0], [-1.0, 1.0, 1.0])),
        ("other", build_box([1.0, 0.0, 0.0], [3.0, 1.0, 2.0])),
    ]);
    let flags = "--depth 0.2 --detail 4cm --no-dusting --focus hero";
    let count_hero_top_vertices = |cover: &Cover| {
        let positions = cover.snow[0].positions.iter().filter(|position| position[0] < 0.0 && position[1] > 1.1);
        positions.map(|position| position.map(f64::to_bits)).collect::<HashSet<_>>().len()
    };
    let unconstrained = cover_scene(&scene, &parse_settings(flags));
    let budget = count_triangles(&unconstrained) * 9 / 10;
    let cover = cover_scene(&scene, &parse_settings(&format!("{flags} --max-triangles {budget}")));
    assert!(count_triangles(&cover) <= budget);
    assert_eq!(count_hero_top_vertices(&cover), count_hero_top_vertices(&unconstrained));
}

#[test]
fn support_does_not_penetrate_simplified_snow() {
    let compute_height = |x: f64, z: f64| 0.2 * (2.5 * x).sin() * (2.0 * z).cos();
    let hills = [build_heightfield(2.0, 64, compute_height)];
    for budget in [1500, 4500] {
        let cover = cover_soups(&hills, &format!("--depth 0.06 --max-triangles {budget}"));
        assert!(count_triangles(&cover) <= budget);
        for z in iter_sample_positions(-1.9..1.9) {
            let section = CrossSection::from_z(&cover.snow, z);
            let penetration_x =
                iter_sample_positions(-1.9..1.9).find(|&x| section.measure_top(x, -1.0..1.0) <= compute_height(x, z));
            assert_eq!(penetration_x, None, "at z = {z}, with {budget} triangles");
        }
    }
}

#[test]
fn site_limit_warns_and_coarsens_spacing() {
    let cover = cover_soups(&[build_yard()], "--depth 0.2 --detail 5mm --max-sites 10000");
    assert_warning_contains(&cover, "--max-sites");
    assert!(cover.report.sites.count <= 10_000 && cover.report.sites.spacing > 0.005, "{:?}", cover.report.sites);
    assert_approximate_yard_volume(&cover);
}

#[test]
fn time_limit_warns_and_coarsens_spacing() {
    // This detail needs a million sites, which cannot be sampled in 1 ms.
    let cover = cover_soups(&[build_yard()], "--depth 0.2 --detail 2mm --time-limit 1ms");
    assert_warning_contains(&cover, "time limit");
    assert_approximate_yard_volume(&cover);
}

#[track_caller]
fn assert_approximate_yard_volume(cover: &Cover) {
    // Coarse cells give a large error in the area of the ground.
    assert_near(compute_total_volume(&cover.snow) / (25.0 * 0.2), 1.0, 0.25);
}
