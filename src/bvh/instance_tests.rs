//! Compares a BVH with instances against the flattened BVH of the same scene.

use std::sync::Arc;

use glam::{Vec3, Vec3Swizzles};
use image::{Rgba, RgbaImage};
use nalgebra::{Matrix4, Vector3};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::fixtures::{
    GRID_SIZE, GRID_TRIANGLE_COUNT, LOCAL_TRANSFORM, STORED_OFFSET, build_instanced_bvh, build_instanced_scene,
    sample_cube,
};
use super::{AlphaCutouts, Bvh, PackedXz, RayPacket};
use crate::math::Bounds;
use crate::scene::{Alpha, Material, Texture, TriangleSet, Wrap};

/// Local coordinates are below 8 m, where `f32` has a resolution of 5e-7 m, and a transform rounds about eight times.
const POSITION_TOLERANCE: f32 = 4e-6;

fn collect_triangles(bvh: &Bvh) -> Vec<[Vec3; 3]> {
    (0..bvh.triangle_count() as u32).map(|triangle| bvh.get_triangle(triangle)).collect()
}

#[test]
fn instances_have_the_corners_and_bounds_of_the_flattened_scene() {
    let scene = build_instanced_scene(&mut Pcg32::seed_from_u64(1));
    let extra_triangle = [Vec3::X, Vec3::Y, Vec3::Z];
    let bvh = build_instanced_bvh(&scene).with_extra_triangles(&[extra_triangle]);
    let flat_bvh = Bvh::from_scene(&scene.flatten(), &LOCAL_TRANSFORM, &[extra_triangle]);
    let (triangles, expected) = (collect_triangles(&bvh), collect_triangles(&flat_bvh));
    assert_eq!((triangles.len(), bvh.flat_triangles.len()), (expected.len(), 8));
    for (corner, expected_corner) in triangles.iter().flatten().zip(expected.iter().flatten()) {
        assert!(corner.abs_diff_eq(*expected_corner, POSITION_TOLERANCE), "{corner} is not {expected_corner}");
    }
    assert_eq!(bvh.bounds(), Bounds::from_points(triangles.into_flattened()));

    let small_bvh = Bvh::from_scene(&scene, &LOCAL_TRANSFORM, &[extra_triangle]);
    assert_eq!(*small_bvh.flat_triangles, expected, "a small scene is flattened");
}

#[test]
fn instances_with_cutouts_have_the_hits_of_the_flattened_bvh() {
    let rng = &mut Pcg32::seed_from_u64(2);
    let mut scene = build_instanced_scene(rng);
    let get_texel = |x: u32, y: u32| Rgba([255, 255, 255, if (x + 2 * y).is_multiple_of(3) { 0 } else { 255 }]);
    let texture = Texture::new([Wrap::Clamp; 2], move || Some(RgbaImage::from_fn(13, 11, get_texel)));
    scene.materials.push(Material { opacity: Some(Arc::new(texture)), alpha: Alpha::Mask(0.5), ..Material::default() });
    // Some copies of the mesh stay opaque.
    scene.parts.iter_mut().filter(|_| rng.random_bool(0.7)).for_each(|part| part.material = Some(0));
    let bvh = build_instanced_bvh(&scene);
    // Both have the same corners, so their hits must be equal to the last bit.
    let flat_bvh = Bvh::new(collect_triangles(&bvh), AlphaCutouts::from_scene(&scene.flatten()));
    let opaque_bvh = Bvh::new(collect_triangles(&bvh), AlphaCutouts::default());

    let (mut hit_count, mut hole_count) = (0, 0);
    for _ in 0..100 {
        let mut packet = RayPacket::from_origin(sample_cube(rng, 1.5).with_y(-3.0));
        let displacements = [(); RayPacket::SIZE].map(|()| sample_cube(rng, 1.5).xz());
        packet.advance(&PackedXz::new(&displacements), 3.0);
        let [hits, expected_hits] = [&bvh, &flat_bvh].map(|bvh| packet.find_first_hits(bvh, u32::MAX));
        assert_eq!(hits.mask, expected_hits.mask);
        for ray_index in 0..RayPacket::SIZE {
            assert_eq!(hits.get_hit(ray_index), expected_hits.get_hit(ray_index));
            let (origin, displacement) = packet.get_segment(ray_index);
            let [hit, expected_hit, opaque_hit] =
                [&bvh, &flat_bvh, &opaque_bvh].map(|bvh| bvh.view().find_first_hit(origin, displacement));
            assert_eq!(hit, expected_hit);
            hit_count += usize::from(hit.is_some());
            hole_count += usize::from(hit != opaque_hit);
        }
    }
    assert!(hit_count > 100 && hole_count > 100, "{hit_count} hits and {hole_count} holes");
}

#[test]
fn edges_and_vertices_within_an_instance_are_watertight() {
    let rng = &mut Pcg32::seed_from_u64(3);
    let scene = build_instanced_scene(rng);
    let bvh = build_instanced_bvh(&scene);
    for part in scene.parts.iter().filter(|part| part.triangles.len() == GRID_TRIANGLE_COUNT) {
        // The two triangles of the cell in row 1 and column 1 touch no boundary.
        let first_triangle = part.triangles.start as u32 + 2 * (GRID_SIZE + 1);
        for [a, b, c] in [first_triangle, first_triangle + 1].map(|triangle| bvh.get_triangle(triangle)) {
            let normal = (b - a).cross(c - a).normalize();
            let edge_points = [(a, b), (b, c), (c, a)].map(|(start, end)| start.lerp(end, rng.random()));
            for target in [a, b, c].into_iter().chain(edge_points) {
                // The segment is nearly perpendicular to the mesh, so it is not tangent to a ridge.
                let direction = 0.1 * (normal + sample_cube(rng, 0.2));
                let mut has_hit = false;
                bvh.view().for_each_hit(target - direction, 2.0 * direction, |hit| {
                    has_hit |= part.triangles.contains(&(hit.triangle as usize));
                });
                assert!(has_hit, "no hit at {target}");
            }
        }
    }
}

#[test]
fn a_scene_of_only_singular_instances_is_traced() {
    let mut scene = build_instanced_scene(&mut Pcg32::seed_from_u64(4));
    (scene.placements, scene.parts) = (Vec::new(), Vec::new());
    for height in [3.0, 5.0] {
        let transform = Matrix4::new_nonuniform_scaling(&Vector3::new(1.0, 1.0, 0.0))
            .prepend_translation(&Vector3::repeat(-STORED_OFFSET))
            .append_translation(&Vector3::new(0.0, 0.0, height));
        scene.add_placement(0..GRID_TRIANGLE_COUNT, Some(transform), false);
    }
    let bvh = build_instanced_bvh(&scene);
    assert_eq!((bvh.bounds().min.y, bvh.bounds().max.y), (1.0, 2.0));
    let hit = bvh.view().find_first_hit(Vec3::Y * 4.0, Vec3::NEG_Y * 4.0).expect("the upper copy is below the origin");
    assert_eq!(bvh.compute_hit_point(&hit).y, 2.0);
}

#[test]
fn queries_skip_excluded_triangles_of_instances_and_of_flat_meshes() {
    let instanced_bvh = build_instanced_bvh(&build_instanced_scene(&mut Pcg32::seed_from_u64(5)));
    let flat_bvh = Bvh::new(collect_triangles(&instanced_bvh), AlphaCutouts::default());
    for excluded_count in [5, GRID_TRIANGLE_COUNT] {
        let first_triangles = instanced_bvh.instances.iter().map(|instance| instance.first_triangle as usize);
        let excluded = TriangleSet::from_ranges(first_triangles.map(|first| first..first + excluded_count));
        let expected: Vec<u32> =
            (0..flat_bvh.triangle_count() as u32).filter(|&index| !excluded.contains(index)).collect();
        for bvh in [&instanced_bvh, &flat_bvh] {
            let (filtered_bvh, mut found) =
                (bvh.without_triangles(excluded.clone()).with_extra_triangles(&[]), Vec::new());
            let _ = filtered_bvh.view().for_each_triangle::<()>(bvh.bounds(), |triangle, _| {
                found.push(triangle);
                std::ops::ControlFlow::Continue(())
            });
            found.sort_unstable();
            assert_eq!(found, expected);
            assert_eq!(
                filtered_bvh.bounds(),
                Bounds::from_points(found.iter().flat_map(|&index| bvh.get_triangle(index)))
            );
        }
    }
}
