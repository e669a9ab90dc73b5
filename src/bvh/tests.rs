//! Compares the BVH's queries with a brute-force reference in double precision.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use glam::{Vec2, Vec3, Vec3Swizzles};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::fixtures::{build_instanced_bvh, build_instanced_scene, sample_cube};
use super::{AlphaCutouts, Bvh, BvhView, PackedXz, RayPacket};
use crate::math::{Bounds, from_xz};

/// Within this distance of a triangle's edge or a segment's end, in barycentrics or in `t`, rounding in single precision
/// may give either a hit or a miss.
const TOLERANCE: f64 = 1e-3;

/// Builds triangle soups from a single leaf to a deep tree, including horizontal and duplicate triangles, and one
/// scene with instances.
fn build_random_soups(rng: &mut Pcg32) -> Vec<Bvh> {
    let flat_bvhs = [1, 5, 60, 1500].map(|triangle_count| {
        let mut triangles: Vec<[Vec3; 3]> = Vec::new();
        for index in 0..triangle_count {
            let (centre, size) = (sample_cube(rng, 2.0), if index % 20 == 0 { 3.0 } else { 0.4 });
            let corners = [(); 3].map(|()| centre + sample_cube(rng, size));
            triangles.push(match index % 7 {
                3 => corners.map(|corner| corner.with_y(centre.y)),
                6 => triangles[index / 2],
                _ => corners,
            });
        }
        Bvh::new(triangles, AlphaCutouts::default())
    });
    flat_bvhs.into_iter().chain([build_instanced_bvh(&build_instanced_scene(rng))]).collect()
}

/// The intersection of a segment's line with a triangle's plane.
struct Intersection {
    triangle: u32,
    t: f64,
    /// The minimum of the barycentrics, `t` and `1 - t`. It is negative for a miss.
    margin: f64,
}

/// The intersections whose margin exceeds `-TOLERANCE`.
struct ReferenceHits(Vec<Intersection>);

impl ReferenceHits {
    fn new(bvh: &Bvh, origin: Vec3, displacement: Vec3) -> Self {
        let (origin, displacement) = (origin.as_dvec3(), displacement.as_dvec3());
        let intersect_triangle = |triangle: u32| {
            let [a, b, c] = bvh.get_triangle(triangle).map(Vec3::as_dvec3);
            let matrix = glam::DMat3::from_cols(b - a, c - a, -displacement);
            let [u, v, t] = (matrix.determinant() != 0.0).then(|| matrix.inverse() * (origin - a))?.to_array();
            let margin = u.min(v).min(1.0 - u - v).min(t).min(1.0 - t);
            (margin > -TOLERANCE).then_some(Intersection { triangle, t, margin })
        };
        Self((0..bvh.triangle_count() as u32).filter_map(intersect_triangle).collect())
    }

    fn iter_definite_hits(&self) -> impl Iterator<Item = &Intersection> {
        self.0.iter().filter(|intersection| intersection.margin > TOLERANCE)
    }

    fn assert_contains_hit(&self, t: f32, triangle: u32) {
        let intersection = self
            .0
            .iter()
            .find(|intersection| intersection.triangle == triangle)
            .expect("the reference has no hit on this triangle");
        assert!((intersection.t - f64::from(t)).abs() < TOLERANCE, "t is {t}, expected {}", intersection.t);
    }

    fn assert_is_first_hit(&self, first_hit: Option<(f32, u32)>) {
        first_hit.inspect(|&(t, triangle)| self.assert_contains_hit(t, triangle));
        let first_t = first_hit.map_or(f64::INFINITY, |(t, _)| t.into());
        assert!(
            self.iter_definite_hits().all(|intersection| intersection.t > first_t - TOLERANCE),
            "a hit before {first_hit:?} was missed"
        );
    }
}

/// Checks every segment query against the reference, and returns whether the segment has a hit.
fn check_segment_queries(view: &BvhView<'_>, origin: Vec3, displacement: Vec3) -> bool {
    let expected = ReferenceHits::new(view.bvh(), origin, displacement);
    let first_hit = view.find_first_hit(origin, displacement);
    expected.assert_is_first_hit(first_hit.map(|hit| (hit.t, hit.triangle)));
    assert_eq!(view.is_occluded(origin, displacement), first_hit.is_some());

    let mut visited = BTreeSet::new();
    view.for_each_hit(origin, displacement, |hit| {
        expected.assert_contains_hit(hit.t, hit.triangle);
        assert!(f64::from(view.bvh().compute_hit_point(&hit).distance(origin + displacement * hit.t)) < TOLERANCE);
        assert!(visited.insert(hit.triangle), "a triangle was visited twice");
    });
    assert!(
        expected.iter_definite_hits().all(|intersection| visited.contains(&intersection.triangle)),
        "a hit was missed"
    );
    first_hit.is_some()
}

#[test]
fn segment_hits_match_brute_force() {
    let rng = &mut Pcg32::seed_from_u64(1);
    for bvh in build_random_soups(rng) {
        // Zero components are the degenerate case of the slab test.
        let axis_masks =
            [Vec3::ONE, Vec3::X, Vec3::Y, Vec3::Z, Vec3::new(1.0, 0.0, 1.0)].into_iter().cycle().take(3000);
        let hits = axis_masks.filter(|&axis_mask| {
            check_segment_queries(&bvh.view(), sample_cube(rng, 2.5), sample_cube(rng, 4.0) * axis_mask)
        });
        assert!(hits.count() > 0);
    }
}

#[test]
fn restricted_views_match_brute_force() {
    let rng = &mut Pcg32::seed_from_u64(2);
    for bvh in build_random_soups(rng) {
        let hits = (0..3000).filter(|_| {
            let (origin, displacement) = (sample_cube(rng, 2.5), sample_cube(rng, 1.5));
            let region = Bounds::from_points([origin, origin + displacement]);
            let nested_view = bvh.view_region(region.expand(Vec3::ONE)).restrict(region);
            check_segment_queries(&bvh.view_region(region), origin, displacement)
                & check_segment_queries(&nested_view, origin, displacement)
        });
        assert!(hits.count() > 0);
        assert!(bvh.view_region(Bounds::from_points([Vec3::splat(20.0)])).is_empty());
    }
}

#[test]
fn box_query_visits_exactly_the_overlapping_triangles() {
    let rng = &mut Pcg32::seed_from_u64(3);
    for bvh in build_random_soups(rng) {
        for _ in 0..300 {
            let region = Bounds::from_points([sample_cube(rng, 2.5)]).expand(sample_cube(rng, 1.0).abs());
            let overlaps_region = |triangle: &u32| {
                let bounds = Bounds::from_points(bvh.get_triangle(*triangle));
                bounds.min.cmple(region.max).all() && bounds.max.cmpge(region.min).all()
            };
            let expected: Vec<u32> = (0..bvh.triangle_count() as u32).filter(overlaps_region).collect();
            for view in [bvh.view(), bvh.view_region(region)] {
                let mut visited = Vec::new();
                let _ = view.for_each_triangle::<()>(region, |triangle, corners| {
                    assert_eq!(corners, bvh.get_triangle(triangle));
                    visited.push(triangle);
                    ControlFlow::Continue(())
                });
                let first_visit = view.for_each_triangle(region, |triangle, _| ControlFlow::Break(triangle));
                assert_eq!(first_visit.break_value(), visited.first().copied());
                visited.sort_unstable();
                assert_eq!(visited, expected);
            }
        }
    }
}

#[test]
fn packet_hits_match_brute_force() {
    let rng = &mut Pcg32::seed_from_u64(4);
    for bvh in build_random_soups(rng) {
        let mut hit_count = 0;
        for _ in 0..100 {
            let mut packet = RayPacket::from_origin(sample_cube(rng, 2.0).with_y(-2.5));
            for end_y in [-1.0, -0.8, 0.5, 3.0] {
                packet.advance(&PackedXz::new(&[(); RayPacket::SIZE].map(|()| sample_cube(rng, 0.7).xz())), end_y);
                packet.set_displacement(rng.random_range(0..RayPacket::SIZE), Vec2::ZERO);
                let active_mask = rng.random::<u32>() | rng.random::<u32>();
                let hits = packet.find_first_hits(&bvh, active_mask);
                let baseline_hits =
                    packet.find_first_hits_at_level(fearless_simd::Level::baseline(), &bvh, active_mask);
                assert_eq!(hits.mask, baseline_hits.mask);
                assert!((0..RayPacket::SIZE).all(|index| hits.get_hit(index) == baseline_hits.get_hit(index)));
                assert_eq!(hits.mask & !active_mask, 0);
                hit_count += hits.mask.count_ones();
                for ray_index in (0..RayPacket::SIZE).filter(|ray_index| active_mask >> ray_index & 1 == 1) {
                    let (origin, displacement) = packet.get_segment(ray_index);
                    let first_hit = (hits.mask >> ray_index & 1 == 1).then(|| hits.get_hit(ray_index));
                    ReferenceHits::new(&bvh, origin, displacement).assert_is_first_hit(first_hit);
                }
            }
        }
        assert!(hit_count > 0);
    }
}

#[test]
fn nearest_point_is_on_a_face_an_edge_or_a_corner_within_the_distance() {
    let triangles = [0.0, -1.0].map(|y| [Vec3::ZERO, Vec3::X, Vec3::Z].map(|corner| corner.with_y(y)));
    let bvh = Bvh::new(triangles.into(), AlphaCutouts::default());
    for (point, expected) in [
        ([0.25, -0.75, 0.25], Some([0.25, -1.0, 0.25])),
        ([0.5, 0.25, -0.25], Some([0.5, 0.0, 0.0])),
        ([1.5, 0.0, 0.0], Some([1.0, 0.0, 0.0])),
        ([1.0, 0.5, 1.0], None),
    ] {
        assert_eq!(bvh.view().find_nearest_point(point.into(), 0.8), expected.map(Vec3::from), "{point:?}");
    }
}

#[test]
fn empty_bvh_occludes_nothing() {
    let bvh = Bvh::new(Vec::new(), AlphaCutouts::default());
    assert!(!bvh.view().is_occluded(Vec3::NEG_ONE, Vec3::splat(2.0)));
}

/// Builds a grid mesh at `origin` whose vertices are displaced by up to `jitter`. Also returns points on its interior
/// vertices and edges.
fn build_grid_mesh(rng: &mut Pcg32, origin: Vec3, jitter: f32) -> (Bvh, Vec<Vec3>) {
    const GRID_SIZE: usize = 16;
    let mut create_vertex = |i: usize, j: usize| {
        origin + 0.3 * from_xz(Vec2::new(i as f32, j as f32), 0.0) + jitter * sample_cube(rng, 1.0)
    };
    let grid: [[Vec3; GRID_SIZE]; GRID_SIZE] = std::array::from_fn(|i| std::array::from_fn(|j| create_vertex(i, j)));
    let (mut triangles, mut edge_points) = (Vec::new(), Vec::new());
    for (i, j) in (0..GRID_SIZE - 1).flat_map(|i| (0..GRID_SIZE - 1).map(move |j| (i, j))) {
        let [a, b, c, d] = [grid[i][j], grid[i + 1][j], grid[i + 1][j + 1], grid[i][j + 1]];
        triangles.extend([[a, b, c], [a, d, c]]);
        if i > 0 && j > 0 {
            edge_points.extend([a, b, c, d].map(|end| a.lerp(end, rng.random_range(0.0..0.9))));
            edge_points.push(a);
        }
    }
    (Bvh::new(triangles, AlphaCutouts::default()), edge_points)
}

#[test]
fn shared_edges_and_vertices_are_watertight() {
    let rng = &mut Pcg32::seed_from_u64(5);
    for (grid_origin, jitter) in [(Vec3::ZERO, 0.0), (Vec3::ZERO, 0.04), (Vec3::new(900.0, 40.0, -700.0), 0.04)] {
        let (bvh, edge_points) = build_grid_mesh(rng, grid_origin, jitter);
        for target in edge_points {
            // The rays are steeper than the mesh, so none is tangent to a ridge.
            for direction in [Vec3::Y, sample_cube(rng, 0.5).with_y(1.0), sample_cube(rng, 0.5).with_y(1.0)] {
                let (origin, displacement) = (target - direction, 2.0 * direction);
                assert!(bvh.view().is_occluded(origin, displacement), "no upward hit at {target}");
                assert!(bvh.view().is_occluded(origin + displacement, -displacement), "no downward hit at {target}");
                let mut packet = RayPacket::from_origin(origin);
                packet.advance(&PackedXz::new(&[displacement.xz()]), origin.y + displacement.y);
                assert_eq!(packet.find_first_hits(&bvh, 1).mask, 1, "no packet hit at {target}");
            }
        }
    }
}
