//! Checks draping against the support's analytic height and against the topology of the coarse layer.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::*;

const DEPTH: f32 = 0.2;

/// Triangulates a square grid from X towards Z.
fn build_grid_triangles(side: u32) -> Vec<[u32; 3]> {
    let corners = (0..side - 1).flat_map(|row| (0..side - 1).map(move |column| row * side + column));
    corners.flat_map(|a| [[a, a + 1, a + side + 1], [a, a + side + 1, a + side]]).collect()
}

/// Builds a sheet of 10 m cells with random heights.
fn build_rough_support(seed: u64) -> SheetSupport {
    let mut rng = Pcg32::seed_from_u64(seed);
    let points: Vec<Vec3> = (0..21 * 21)
        .map(|index| Vec3::new((index % 21) as f32 * 10.0, rng.random_range(0.0..6.0), (index / 21) as f32 * 10.0))
        .collect();
    SheetSupport::new(&[build_grid_triangles(21)
        .iter()
        .map(|triangle| triangle.map(|vertex| points[vertex as usize]))
        .collect()])
}

/// Builds a flattened layer of uniform depth on a grid of 5 × 5 vertices.
fn build_flat_layer(origin: Vec2, axis: Vec2) -> LayerMesh {
    let build_vertex = |index: u32| {
        let [column, row] = [index % 5, index / 5];
        let xz = origin + axis * column as f32 + axis.perp() * row as f32;
        LayerVertex {
            top: from_xz(xz, DEPTH),
            bottom: from_xz(xz, 0.0),
            normal: Vec3::Y,
            spacing: 5.0,
            sheet: Some(0),
            is_boundary: column % 4 == 0 || row % 4 == 0,
            ..LayerVertex::default()
        }
    };
    LayerMesh {
        vertices: (0..25).map(build_vertex).collect(),
        triangles: build_grid_triangles(5),
        spacing: 0.05,
        ..LayerMesh::default()
    }
}

#[test]
fn draped_layer_is_manifold_and_follows_the_support_between_its_vertices() {
    // The second layer has its vertices and edges exactly on those of the support.
    for (origin, axis) in [(Vec2::new(61.3, 17.9), Vec2::new(29.0, 11.0)), (Vec2::splat(20.0), Vec2::X * 40.0)] {
        let support = build_rough_support(1);
        let draped = drape_layer(&build_flat_layer(origin, axis), &support);

        let half_edges: FxHashSet<[u32; 2]> = draped.triangles.iter().copied().flat_map(get_half_edges).collect();
        assert_eq!(half_edges.len(), 3 * draped.triangles.len());
        let boundary_vertices: FxHashSet<u32> =
            half_edges.iter().filter(|&&[a, b]| !half_edges.contains(&[b, a])).map(|&[a, _]| a).collect();
        for (index, vertex) in (0..).zip(&draped.vertices) {
            assert_eq!(vertex.is_boundary, boundary_vertices.contains(&index), "{vertex:?}");
        }

        let mut area = 0.0;
        for triangle in &draped.triangles {
            let [a, b, c] = triangle.map(|vertex| draped.vertices[vertex as usize].top);
            area += (b - a).xz().perp_dot((c - a).xz()).abs() / 2.0;
            let centroid = (a + b + c) / 3.0;
            // Crossings move by up to 1.25 cm, across creases whose gradient changes by up to about 1.5.
            let depth = centroid.y - support.sample_surface(centroid.xz(), f32::NAN, 1.0).0;
            assert!((depth - DEPTH).abs() < 0.02, "depth {depth} at {centroid}");
        }
        assert!((area / (16.0 * axis.length_squared()) - 1.0).abs() < 1e-4, "area {area}");
    }
}

#[test]
fn a_sheet_under_another_is_not_part_of_the_support() {
    let build_plane = |height: f32| vec![[Vec2::ZERO, Vec2::X * 100.0, Vec2::Y * 100.0].map(|xz| from_xz(xz, height))];
    let support = SheetSupport::new(&[build_plane(0.0), build_plane(5.0)]);
    assert_eq!(support.find_sheet(Vec3::new(10.0, 5.0, 10.0), 0.01), Some(1));
    assert_eq!(support.find_sheet(Vec3::new(10.0, 0.0, 10.0), 0.01), None);
}
