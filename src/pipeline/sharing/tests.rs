use std::f64::consts::PI;

use nalgebra::{Matrix4, Vector3};

use super::*;
use crate::scene::{Instance, Object, Part, Scene};

/// Returns a row of pyramids with the given yaws, 3 m apart along X. Each is 1 m high and has an upward area of 1 m².
fn build_row(yaws: &[f64]) -> Scene {
    let mut scene = Scene::default();
    for (index, &yaw) in yaws.iter().enumerate() {
        let transform =
            Matrix4::new_rotation(Vector3::y() * yaw).append_translation(&(Vector3::x() * 3.0 * index as f64));
        let corners = [[-0.5, 0.0, -0.5], [-0.5, 0.0, 0.5], [0.5, 0.0, 0.5], [0.5, 0.0, -0.5], [0.0, 1.0, 0.0]];
        let positions = corners.map(|corner| transform.transform_point(&corner.into()).into());
        append_object(&mut scene, &format!("tree{index}"), &positions, &[[0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]]);
        scene.instances.push(Instance { mesh_id: 0, transform, parts: index..index + 1 });
    }
    scene
}

fn append_object(scene: &mut Scene, name: &str, positions: &[[f64; 3]], triangles: &[[u32; 3]]) {
    let (first_vertex, first_triangle) = (scene.positions.len() as u32, scene.triangles.len());
    scene.positions.extend(positions);
    scene.triangles.extend(triangles.iter().map(|corners| corners.map(|vertex| first_vertex + vertex)));
    let triangles = first_triangle..scene.triangles.len();
    scene.parts.push(Part { triangles, object: scene.objects.len(), material: None });
    scene.objects.push(Object { name: name.into(), ..Object::default() });
}

/// Returns the sorted indices of the copies in each group, for a budget of `area_budget` m².
fn find_groups(
    scene: &Scene,
    settings: &Settings,
    area_budget: f32,
    downwind: Option<Vec2>,
    viewpoint: Option<[f64; 3]>,
) -> Vec<Vec<usize>> {
    let analyzed = AnalyzedScene::new(scene, settings).unwrap();
    let default_spacing = 0.01_f32;
    let max_sites = (area_budget / default_spacing.powi(2) / SITE_BUDGET_FRACTION) as usize;
    let parameters = SharingParameters { default_spacing, max_sites, downwind };
    let viewpoint = viewpoint.map(|position| analyzed.metrics.transform.to_local(position));
    let triangles =
        (0..scene.triangle_count()).map(|index| analyzed.metrics.transform.transform_triangle(scene, index));
    let bvh = Bvh::new(triangles.collect(), Default::default());
    let sharing = SnowSharing::new(&analyzed, &bvh, settings, &[], &parameters, viewpoint.as_slice());
    let list_members = |group: &InstanceGroup| {
        let members = group.copies.iter().map(|(copy, _)| copy).chain([&group.prototype]);
        let mut indices: Vec<usize> = members.map(|instance| instance.parts.start).collect();
        indices.sort_unstable();
        indices
    };
    let mut groups: Vec<_> = sharing.groups.iter().map(list_members).collect();
    groups.sort();
    groups
}

#[test]
fn copies_share_only_past_the_budget() {
    let (scene, settings) = (build_row(&[0.0; 12]), Settings::default());
    assert!(find_groups(&scene, &settings, 12.5, None, None).is_empty());
    assert_eq!(find_groups(&scene, &settings, 11.5, None, None), [Vec::from_iter(0..12)]);
}

#[test]
fn copies_near_a_viewpoint_keep_their_own_snow() {
    let groups = find_groups(&build_row(&[0.0; 12]), &Settings::default(), 3.5, None, Some([35.0, 1.0, 0.0]));
    assert_eq!(groups, [Vec::from_iter(0..9)]);
}

#[test]
fn named_copies_keep_their_own_snow() {
    let scene = build_row(&[0.0; 12]);
    let focus = Settings { focus: vec!["tree0".into()], ..Settings::default() };
    assert_eq!(find_groups(&scene, &focus, 0.5, None, None), [Vec::from_iter(1..12)]);
    let only = Settings { only: vec!["tree*".into()], ..Settings::default() };
    assert!(find_groups(&scene, &only, 0.5, None, None).is_empty());
}

#[test]
fn sheltered_copies_form_their_own_variant() {
    let mut scene = build_row(&[0.0; 12]);
    let roof = [[-1.5, 1.5, -2.0], [-1.5, 1.5, 2.0], [10.5, 1.5, 2.0], [10.5, 1.5, -2.0]];
    append_object(&mut scene, "roof", &roof, &[[0, 1, 2], [0, 2, 3]]);
    let groups = find_groups(&scene, &Settings::default(), 0.5, None, None);
    assert_eq!(groups, [Vec::from_iter(0..4), Vec::from_iter(4..12)]);
}

#[test]
fn heading_divides_variants_only_in_wind() {
    let (scene, settings) = (build_row(&[0.0, 0.1, -0.1, 0.2, PI, PI + 0.1, PI - 0.1, PI + 0.2]), Settings::default());
    assert_eq!(find_groups(&scene, &settings, 0.5, None, None), [Vec::from_iter(0..8)]);
    assert_eq!(find_groups(&scene, &settings, 0.5, Some(Vec2::X), None), [[0, 1, 2, 3], [4, 5, 6, 7]]);
}

#[test]
fn a_mesh_with_few_copies_neither_shares_nor_counts_against_the_budget() {
    let mut scene = build_row(&[0.0; 12]);
    scene.instances[8..].iter_mut().for_each(|instance| instance.mesh_id = 1);
    assert!(find_groups(&scene, &Settings::default(), 8.5, None, None).is_empty());
    assert_eq!(find_groups(&scene, &Settings::default(), 7.5, None, None), [Vec::from_iter(0..8)]);
}
