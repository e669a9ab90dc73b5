use std::f32::consts::{PI, TAU};

use glam::Vec2;
use rustc_hash::FxHashMap;

use super::*;
use crate::mesh::get_half_edges;

const HALF_GAP: f32 = 0.002;
const MATCH_RADIUS: f32 = 0.2;

/// Builds a sphere whose tessellation follows from `ring_count`.
fn build_sphere(centre: Vec3, radius: f32, ring_count: u32) -> IndexedMesh {
    let (mut mesh, segment_count) = (IndexedMesh::default(), 2 * ring_count);
    for index in 0..(ring_count + 1) * segment_count {
        let (ring, segment) = (index / segment_count, index % segment_count);
        let (sin, cos) = (PI * ring as f32 / ring_count as f32).sin_cos();
        let direction = Vec2::from_angle(TAU * (segment as f32 + 0.3) / segment_count as f32) * sin;
        let normal = if ring % ring_count == 0 { Vec3::Y * cos } else { Vec3::new(direction.x, cos, direction.y) };
        mesh.push_vertex(centre + radius * normal, normal, 0.1);
        let next = ring * segment_count + (segment + 1) % segment_count;
        mesh.triangles.extend((ring > 0 && ring < ring_count).then_some([index, next, index + segment_count]));
        mesh.triangles.extend((ring + 1 < ring_count).then_some([next, next + segment_count, index + segment_count]));
    }
    mesh
}

/// Clips each mesh to one quadrant around the origin, and stitches them.
fn stitch_quadrants(mut meshes: [IndexedMesh; 4]) -> [IndexedMesh; 4] {
    let halves = Rectangle { min: Vec2::splat(-10.0), max: Vec2::splat(10.0) }.split(0, 0.0);
    let rectangles: Vec<_> =
        halves.iter().flat_map(|half| half.split(1, 0.0)).map(|part| part.expand(-HALF_GAP)).collect();
    let clip_mesh = |(mesh, &rectangle): (&mut IndexedMesh, &Rectangle)| {
        mesh.clip_to_rectangle(&mut Vec::new(), rectangle, 0.5 * HALF_GAP);
        mesh.collect_cut_edges(rectangle)
    };
    let edges: Vec<_> = meshes.iter_mut().zip(&rectangles).map(clip_mesh).collect();
    let seams = stitch_pieces(&Vec::from_iter(edges.iter().map(Vec::as_slice)), MATCH_RADIUS);
    meshes.iter_mut().zip(seams).zip(rectangles).for_each(|((mesh, seam), rectangle)| seam.apply(mesh, rectangle));
    meshes
}

fn iter_triangles(meshes: &[IndexedMesh]) -> impl Iterator<Item = [Vec3; 3]> {
    meshes
        .iter()
        .flat_map(|mesh| mesh.triangles.iter().map(|triangle| triangle.map(|vertex| mesh.positions[vertex as usize])))
}

/// Asserts that each half-edge is unique and has a twin, and returns the enclosed volume.
fn measure_closed_volume(meshes: &[IndexedMesh]) -> f32 {
    let mut counts: FxHashMap<_, u32> = FxHashMap::default();
    for corners in iter_triangles(meshes) {
        for edge in get_half_edges([0, 1, 2]) {
            *counts.entry(edge.map(|corner| corners[corner as usize].to_array().map(f32::to_bits))).or_default() += 1;
        }
    }
    for (&[start, end], &count) in &counts {
        assert_eq!((count, counts.get(&[end, start])), (1, Some(&1)), "at {:?}", start.map(f32::from_bits));
    }
    iter_triangles(meshes).map(|[a, b, c]| a.cross(b).dot(c) / 6.0).sum()
}

#[test]
fn pieces_with_different_tessellations_and_sizes_join_into_a_closed_surface() {
    let centre = Vec3::new(0.21, 0.0, -0.13);
    let spheres = [(1.0, 40), (1.01, 57), (0.995, 33), (1.0, 64)];
    let meshes = stitch_quadrants(spheres.map(|(radius, ring_count)| build_sphere(centre, radius, ring_count)));
    assert!((measure_closed_volume(&meshes) / (4.0 / 3.0 * PI) - 1.0).abs() < 0.02);
    // Without the adjustment, the radii would differ by 0.015 across the gap.
    let is_in_gap =
        |corners: &[Vec3; 3]| corners.iter().any(|a| corners.iter().any(|b| a.x * b.x < 0.0 || a.z * b.z < 0.0));
    let compute_step = |corners: [Vec3; 3]| {
        let radii = Vec3::from_array(corners.map(|corner| corner.distance(centre)));
        radii.max_element() - radii.min_element()
    };
    let is_far_from_junction = |corners: &[Vec3; 3]| corners.iter().all(|corner| corner.xz().length() > 0.1);
    let steps = iter_triangles(&meshes).filter(is_in_gap).filter(is_far_from_junction).map(compute_step);
    assert!(steps.reduce(f32::max).unwrap() < 0.003);
}

#[test]
fn a_piece_without_a_counterpart_is_capped() {
    let mut meshes: [IndexedMesh; 4] = Default::default();
    meshes[0] = build_sphere(Vec3::new(0.0, 0.0, -3.0), 1.0, 40);
    let volume = measure_closed_volume(&stitch_quadrants(meshes));
    assert!((volume / (2.0 / 3.0 * PI) - 1.0).abs() < 0.01, "the hemisphere has a volume of {volume}");
}

#[test]
fn pieces_that_differ_widely_are_still_closed() {
    let spheres = [(0.0, 1.0), (0.5, 0.7), (-0.3, 1.2), (0.1, 0.4)];
    let meshes =
        stitch_quadrants(spheres.map(|(height, radius)| build_sphere(Vec3::new(0.05, height, 0.1), radius, 24)));
    assert!(measure_closed_volume(&meshes) > 0.0);
}
