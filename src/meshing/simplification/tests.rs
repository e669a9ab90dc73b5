//! Compares simplified height fields with the original vertices by brute force.

use std::collections::BTreeSet;

use glam::{Vec2, Vec3, Vec3Swizzles};

use super::{LayerSide, SupportGuard, flip_edges_by_curvature, simplify_layer, simplify_triangles};
use crate::math::from_xz;
use crate::mesh::get_half_edges;
use crate::meshing::layer_mesh::{LayerMesh, LayerVertex};
use crate::meshing::{MeshingParameters, SnowSurface};
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::graph::fixtures::build_grid_graph;
use crate::simulation::{SnowParameters, Snowpack};

/// A grid of this many cells along each axis has 12,800 triangles, so it spans two chunks.
const CELL_COUNT: u32 = 80;
/// A power of two, so that grid coordinates and the areas between them are exact.
const SPACING: f32 = 1.0 / 32.0;
const WIDTH: f32 = CELL_COUNT as f32 * SPACING;
const TOLERANCE: f32 = 0.004;

/// Builds a square layer whose top is the height field `get_height`. Only the top constrains its simplification.
fn build_grid_layer(get_height: impl Fn(Vec2) -> f32) -> LayerMesh {
    let row_length = CELL_COUNT + 1;
    let build_vertex = |index: u32| {
        let cell = [index % row_length, index / row_length];
        let xz = Vec2::from(cell.map(|coordinate| coordinate as f32)) * SPACING;
        let gradient = Vec2::AXES.map(|axis| axis * SPACING).map(|step| get_height(xz + step) - get_height(xz - step));
        LayerVertex {
            top: from_xz(xz, get_height(xz)),
            bottom: from_xz(xz, -1.0),
            normal: from_xz(-Vec2::from(gradient), 2.0 * SPACING).normalize(),
            support_normal: Vec3::Y,
            tolerance: TOLERANCE,
            max_tolerance: f32::INFINITY,
            bottom_tolerance: f32::INFINITY,
            value_tolerance: f32::INFINITY,
            is_boundary: cell.contains(&0) || cell.contains(&CELL_COUNT),
            ..LayerVertex::default()
        }
    };
    let cell_origins = (0..CELL_COUNT).flat_map(|row| (0..CELL_COUNT).map(move |column| row * row_length + column));
    let triangles =
        cell_origins.flat_map(|a| [[a, a + 1, a + row_length + 1], [a, a + row_length + 1, a + row_length]]);
    LayerMesh {
        vertices: (0..row_length * row_length).map(build_vertex).collect(),
        triangles: triangles.collect(),
        spacing: SPACING,
        ..LayerMesh::default()
    }
}

fn get_hill_height(xz: Vec2) -> f32 {
    0.1 * (3.0 * xz.x).sin() * (2.0 * xz.y).cos()
}

fn collect_top_triangles(layer: &LayerMesh) -> Vec<[Vec3; 3]> {
    layer.triangles.iter().map(|triangle| triangle.map(|vertex| layer.vertices[vertex as usize].top)).collect()
}

/// Returns the height of `triangles` at `xz`, by linear search.
fn interpolate_height(triangles: &[[Vec3; 3]], xz: Vec2) -> f32 {
    let interpolate = |triangle: &[Vec3; 3]| {
        let [a, b, c] = triangle.map(|corner| corner.xz() - xz);
        let weights = Vec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b));
        (weights.min_element() >= 0.0)
            .then(|| weights.dot(Vec3::from(triangle.map(|corner| corner.y))) / weights.element_sum())
    };
    triangles.iter().find_map(interpolate).unwrap_or_else(|| panic!("no triangle covers {xz}"))
}

/// Returns the half-edges that have no twin, and asserts that no half-edge occurs twice.
fn collect_boundary_edges(triangles: &[[u32; 3]]) -> BTreeSet<[u32; 2]> {
    let edges: BTreeSet<[u32; 2]> = triangles.iter().copied().flat_map(get_half_edges).collect();
    assert_eq!(edges.len(), 3 * triangles.len(), "the mesh has a non-manifold edge");
    edges.iter().copied().filter(|&[from, to]| !edges.contains(&[to, from])).collect()
}

/// Asserts that `layer` is a manifold disc without flipped triangles, whose boundary is that of the grid.
fn assert_triangulates_grid(layer: &LayerMesh) {
    let areas = collect_top_triangles(layer).into_iter().map(|[a, b, c]| 0.5 * (b - a).xz().perp_dot((c - a).xz()));
    assert_eq!(areas.clone().find(|&area| area <= 0.0), None, "a triangle is flipped or degenerate");
    assert_eq!(areas.sum::<f32>(), WIDTH * WIDTH);
    let boundary_edges = collect_boundary_edges(&layer.triangles);
    for edge in &boundary_edges {
        let [from, to] = edge.map(|vertex| layer.vertices[vertex as usize].top.xz());
        let is_on_grid_boundary = (0..2).any(|axis| from[axis] == to[axis] && [0.0, WIDTH].contains(&from[axis]));
        assert!(is_on_grid_boundary, "boundary edge from {from} to {to}");
    }
    let edge_count = (3 * layer.triangles.len() + boundary_edges.len()) / 2;
    assert_eq!(layer.vertices.len() + layer.triangles.len(), edge_count + 1, "the Euler characteristic is not 1");
}

#[test]
fn the_rms_error_is_within_the_tolerance_and_the_maximum_is_bounded() {
    let original = build_grid_layer(get_hill_height);
    for coarseness in [1.0, 4.0] {
        let triangles = collect_top_triangles(&simplify_layer(original.clone(), coarseness, &SupportGuard::default()));
        assert!(triangles.len() < original.triangles.len() / 4, "{} triangles", triangles.len());
        let compute_error = |vertex: &LayerVertex| {
            (interpolate_height(&triangles, vertex.top.xz()) - vertex.top.y).abs() / (TOLERANCE * coarseness)
        };
        let errors: Vec<f32> = original.vertices.iter().map(compute_error).collect();
        // The collapser's error is an estimate: it is evaluated only at the removed vertex, and accumulates as a root
        // sum of squares. So the tolerance bounds the typical error. The maximum at coarseness 1 is 3 tolerances.
        let max_error = errors.iter().copied().fold(0.0, f32::max);
        assert!(max_error < 4.0, "maximum error {max_error} at coarseness {coarseness}");
        let rms_error = (errors.iter().map(|error| error * error).sum::<f32>() / errors.len() as f32).sqrt();
        assert!(rms_error < 1.0, "RMS error {rms_error} at coarseness {coarseness}");
    }
}

#[test]
fn simplification_keeps_the_topology_the_orientation_and_the_boundary() {
    for coarseness in [1.0, 4.0] {
        assert_triangulates_grid(&simplify_layer(
            build_grid_layer(get_hill_height),
            coarseness,
            &SupportGuard::default(),
        ));
    }
}

#[test]
fn plane_is_decimated_to_few_triangles() {
    let simplified = simplify_layer(build_grid_layer(|xz| 0.25 * xz.x), 1.0, &SupportGuard::default());
    assert_triangulates_grid(&simplified);
    // The optimum is 2, but a deferred vertex is not retried until a neighbour is removed.
    assert!(simplified.triangles.len() < 20, "{} triangles", simplified.triangles.len());
}

#[test]
fn max_tolerance_limits_coarsening() {
    let mut layer = build_grid_layer(get_hill_height);
    layer.vertices.iter_mut().for_each(|vertex| (vertex.max_tolerance, vertex.normal) = (TOLERANCE, Vec3::Y));
    let simplify_at =
        |coarseness| simplify_triangles(&layer, coarseness, LayerSide::Top, &SupportGuard::default()).len();
    // Only the lateral tolerance of the boundary still grows, and the boundary has 5% of the vertices.
    assert!(simplify_at(8.0) > simplify_at(1.0) * 9 / 10);
}

#[test]
fn the_underside_keeps_every_boundary_edge() {
    let layer = build_grid_layer(get_hill_height);
    let triangles = simplify_triangles(&layer, 1.0, LayerSide::Underside, &SupportGuard::default());
    assert!(triangles.len() < layer.triangles.len() / 4, "{} triangles", triangles.len());
    assert_eq!(collect_boundary_edges(&triangles), collect_boundary_edges(&layer.triangles));
}

#[test]
fn flips_align_edges_with_a_ridge() {
    // The ridges run perpendicular to the diagonals of the grid.
    let get_height = |xz: Vec2| 0.03 * (8.0 * (xz.x + xz.y)).sin();
    let compute_total_error = |layer: &LayerMesh| -> f32 {
        let edges = layer.triangles.iter().copied().flat_map(get_half_edges);
        let midpoints = edges.map(|[a, b]| layer.vertices[a as usize].top.midpoint(layer.vertices[b as usize].top));
        midpoints.map(|midpoint| (midpoint.y - get_height(midpoint.xz())).abs()).sum()
    };
    let original = build_grid_layer(get_height);
    let flipped = original.extract_submesh(flip_edges_by_curvature(&original, &SupportGuard::default()));
    assert_triangulates_grid(&flipped);
    // A diagonal across a ridge has four times the error of an axis edge, so flipping all would leave a third.
    let ratio = compute_total_error(&flipped) / compute_total_error(&original);
    assert!(ratio < 0.5, "error ratio {ratio}");
}

fn count_exposed_points(triangles: &[[Vec3; 3]], points: &[Vec3]) -> usize {
    // The margin is a few ULPs of the heights, by which the two interpolations may differ.
    points.iter().filter(|point| interpolate_height(triangles, point.xz()) < point.y - 1e-6).count()
}

#[test]
fn the_guard_keeps_thinly_covered_points_below_the_simplified_top() {
    let layer = build_grid_layer(get_hill_height);
    let points: Vec<Vec3> = layer.vertices.iter().map(|vertex| vertex.top - Vec3::Y * (0.5 * TOLERANCE)).collect();
    let unguarded = simplify_layer(layer.clone(), 1.0, &SupportGuard::default());
    assert!(count_exposed_points(&collect_top_triangles(&unguarded), &points) > 0);
    let guarded = simplify_layer(layer.clone(), 1.0, &SupportGuard::new(points.clone(), None));
    assert_eq!(count_exposed_points(&collect_top_triangles(&guarded), &points), 0);
    assert_triangulates_grid(&guarded);
    assert!(guarded.triangles.len() < layer.triangles.len() / 2, "{} triangles", guarded.triangles.len());
}

#[test]
fn the_guard_ignores_points_that_no_collapse_crosses() {
    let layer = build_grid_layer(get_hill_height);
    // Both offsets exceed the maximum error. The points above the top stand for a second support, such as a shelf.
    let offsets = [-5.0, 5.0].map(|offset| Vec3::Y * offset * TOLERANCE);
    let points: Vec<Vec3> =
        layer.vertices.iter().flat_map(|vertex| offsets.map(|offset| vertex.top + offset)).collect();
    let simplify_with = |guard| simplify_triangles(&layer, 1.0, LayerSide::Top, &guard);
    assert_eq!(simplify_with(SupportGuard::new(points.clone(), None)), simplify_with(SupportGuard::default()));
}

#[test]
fn the_guard_rejects_flips_that_expose_a_point() {
    let layer = build_grid_layer(|xz| 0.03 * (8.0 * (xz.x + xz.y)).sin());
    // In a trough, flipping lowers the centre of a cell by up to 0.9 mm. Every seventh cell keeps the search short.
    let diagonals =
        layer.triangles.iter().step_by(14).map(|&[a, _, c]| [a, c].map(|vertex| layer.vertices[vertex as usize].top));
    let points: Vec<Vec3> = diagonals.map(|[from, to]| from.midpoint(to) - Vec3::Y * 0.0003).collect();
    let flip_with = |guard| collect_top_triangles(&layer.extract_submesh(flip_edges_by_curvature(&layer, &guard)));
    assert!(count_exposed_points(&flip_with(SupportGuard::default()), &points) > 0);
    assert_eq!(count_exposed_points(&flip_with(SupportGuard::new(points.clone(), None)), &points), 0);
}

#[test]
fn a_surface_covers_thinly_covered_crests_at_any_coarseness_and_thread_count() {
    const DEPTH: f32 = 0.3;
    let meshing = MeshingParameters { tolerance: TOLERANCE, surface_offset: 0.01, has_dusting: false };
    let graph = build_grid_graph(120, 120, SPACING, get_hill_height);
    // The wind displaces the top down to 2 mm above the crests. The tolerances still follow from `DEPTH`.
    let displacements = graph.map_sites(|_, site| {
        let cover = 0.002 + 0.3 * (0.1 - site.floor());
        Vec3::Y * (cover - DEPTH - meshing.surface_offset)
    });
    // Coarsening may move the boundary inwards, so the sites next to it are left out.
    let is_interior = |point: &Vec3| point.xz().min_element() > 0.3 && point.xz().max_element() < 3.4;
    let points: Vec<Vec3> = graph.sites.iter().map(|site| site.position).filter(is_interior).collect();
    let shaped = ShapedSnowpack {
        snowpack: Snowpack { depths: vec![DEPTH; graph.sites.len()], ..Snowpack::empty(&graph) },
        rim: None,
        support_gradients: vec![Vec2::ZERO; graph.sites.len()],
        is_solid: vec![true; graph.sites.len()],
        displacements,
        feature_weights: Vec::new(),
        deformations: Vec::new(),
        imprints: None,
        canopy: Default::default(),
        graph,
    };
    let snow = SnowParameters {
        depth: DEPTH,
        repose_angle: std::f32::consts::FRAC_PI_2,
        terrain_repose_angle: std::f32::consts::FRAC_PI_2,
        terrain_centre: Vec3::ZERO,
        runout: None,
        pinning: 0.0,
        repose_spread: 0.0,
        cohesion: 0.0,
        flutter: 0.0,
        relief: 0.0,
        min_solid_thickness: 0.001,
        max_joined_step: f32::INFINITY,
        seed: 0,
    };
    for coarseness in [1.0, 16.0] {
        let build_triangles = || {
            let surface = SnowSurface::new(&shaped, &snow, &meshing, None, None, None, |_| 0);
            let surface = if coarseness > 1.0 { surface.coarsen(coarseness) } else { surface };
            let mesh = surface.build_solid_meshes(coarseness).remove(0);
            // In this winding, `interpolate_height` finds the top and ignores the underside.
            let get_corners = |&[a, b, c]: &[u32; 3]| [a, c, b].map(|vertex| mesh.positions[vertex as usize]);
            mesh.triangles.iter().map(get_corners).collect::<Vec<_>>()
        };
        let [serial, parallel] = [1, 3].map(|thread_count| {
            rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap().install(build_triangles)
        });
        assert_eq!(serial, parallel);
        assert_eq!(count_exposed_points(&serial, &points), 0, "coarseness {coarseness}");
    }
}
